/** The Team panel: members, following, saved views and the share link. */
import { createElement } from '../lib/dom.js';
import { getInitials } from '../lib/format.js';
import { Signal } from '../lib/signal.js';
import {
    ERROR_CODES,
    callMethod,
    hasErrorCode,
    hasWriteAccess,
    setNotificationHandler,
    signOut,
} from '../net/connection.js';
import { convertView, parseDocument } from '../document/format.js';
import { openDocument } from '../state/open.js';
import { createQuery } from '../state/query.js';
import { getDocumentWithCamera, getViewWithCamera } from '../state/scene.js';
import { runUserAction } from '../state/user-action.js';
import { displayName, getOwnMember, getTeammates, leaderId, setDisplayName } from '../state/team.js';
import { showToast } from '../state/toasts.js';
import { removeDefaults } from '../state/view.js';
import {
    createButton,
    createConditional,
    createField,
    createIconButton,
    createInput,
    createListButton,
    createNote,
    createSection,
} from '../widgets/controls.js';
import { askConfirmation } from '../widgets/dialog.js';
import { copyShareLink, getMemberHue, toggleFollow } from '../widgets/presence-bar.js';

/**
 * @typedef {import('../state/team.js').Member} Member
 * @typedef {import('../lib/merge-patch.js').Json} Json
 */

const savedVersion = new Signal(0);
setNotificationHandler('saved.changed', () => (savedVersion.value = savedVersion.peek() + 1));

/** @param {Member} member */
const createMemberItem = (member) =>
    createElement(
        'li',
        { class: 'row' },
        createElement(
            'span',
            { class: 'avatar', '--hue': getMemberHue(member), 'aria-hidden': true },
            getInitials(member.name),
        ),
        createElement(
            'span',
            { class: 'grow' },
            createElement('span', { class: 'clip' }, member.name),
            createElement(
                'span',
                { class: 'clip quiet' },
                member.following === getOwnMember()?.id ? 'Following you' : member.scene,
            ),
        ),
        createButton('Follow', () => toggleFollow(member), {
            'aria-label': `Follow ${member.name}`,
            'aria-pressed': () => leaderId.value === member.id,
        }),
    );

/** @param {string} name */
async function saveView(name) {
    const params = { name, view: getViewWithCamera(), document: getDocumentWithCamera() };
    try {
        await callMethod('saved.put', params);
    } catch (error) {
        if (!hasErrorCode(error, ERROR_CODES.exists)) throw error;
        if (!(await askConfirmation(`Replace ${name}?`, 'A saved view has that name already.', 'Replace')))
            return;
        await callMethod('saved.put', { ...params, replace: true });
    }
    showToast(`Saved ${name}`);
}

/** @param {string} name */
async function deleteView(name) {
    if (await askConfirmation(`Delete ${name}?`, 'The saved view is removed for everyone.', 'Delete'))
        await callMethod('saved.delete', { name });
}

/** A view that a script or version 0.1 saved has no document. @param {string} name */
async function openSavedView(name) {
    const saved = await callMethod('saved.get', { name });
    openDocument(parseDocument(saved.document ?? convertView(removeDefaults(saved.view))));
}

/** @param {Json} saved */
const createSavedViewItem = ({ name, author, view }) =>
    createElement(
        'li',
        { class: 'row' },
        createListButton(name, [view.scene, author].filter(Boolean).join(' · '), () => openSavedView(name)),
        hasWriteAccess() && createIconButton('delete', `Delete ${name}`, () => deleteView(name)),
    );

function createSavedViewsSection() {
    const saved = createQuery(
        () => ({}),
        (params) => callMethod('saved.list', params),
        { getRevision: () => savedVersion.value },
    );
    const name = createElement('input', {
        class: 'grow',
        required: true,
        placeholder: 'Name this view',
        'aria-label': 'Name this view',
    });
    /** @param {Event} event */
    function handleSubmit(event) {
        event.preventDefault();
        runUserAction(() => saveView(name.value.trim()).then(() => (name.value = '')));
    }
    return createSection(
        'Saved views',
        createConditional(
            hasWriteAccess,
            createElement(
                'form',
                { class: 'row', onsubmit: handleSubmit },
                name,
                createElement('button', {}, 'Save'),
            ),
        ),
        createElement('ul', { class: 'list' }, () => saved.value?.map(createSavedViewItem)),
    );
}

export const createTeamPanel = () => [
    createSection(
        'Here now',
        createField(
            'Your name',
            createInput(
                'text',
                () => displayName.value,
                (name) => name.trim() && setDisplayName(name.trim()),
                { placeholder: () => getOwnMember()?.name, autocomplete: 'name' },
            ),
        ),
        createElement('ul', { class: 'list spaced' }, () => getTeammates().map(createMemberItem)),
        createConditional(() => getTeammates().length === 0, createNote('Nobody else is connected.')),
    ),
    createSavedViewsSection(),
    createSection(
        'Share',
        createButton('Copy a link to this view', copyShareLink, { icon: 'link' }),
        createNote('The link holds your whole study, but no token. A teammate who has none is asked for it.'),
        createButton('Sign out', signOut, { class: 'plain' }),
    ),
];
