/** The bar in the corner: the renderer badge, teammates, undo and redo, and the share link. */
import { createElement } from '../lib/dom.js';
import { getInitials } from '../lib/format.js';
import { serverInfo } from '../net/connection.js';
import { buildDocumentUrl } from '../net/url-state.js';
import { getDocumentWithCamera } from '../state/scene.js';
import { followMember, getTeammates, leaderId } from '../state/team.js';
import { createButton } from './controls.js';
import { copyToClipboard } from './dialog.js';
import { createHistoryButtons } from './history-buttons.js';

/** @typedef {import('../state/team.js').Member} Member */

const MAX_AVATARS = 4;
/** Golden-angle increments give consecutive ids well-separated hues. */
const GOLDEN_ANGLE = 137.5;

export function copyShareLink() {
    const url = buildDocumentUrl(getDocumentWithCamera());
    if (!url) throw new Error('This study is too large for a link. Save the view in Team instead.');
    return copyToClipboard('Link', url);
}

/** @param {Member} member */
export const toggleFollow = ({ id }) => followMember(leaderId.value === id ? null : id);

/** @param {Member} member */
export const getMemberHue = ({ id }) => (id * GOLDEN_ANGLE) % 360;

/** @param {Member} member */
const createAvatar = (member) =>
    createButton(getInitials(member.name), () => toggleFollow(member), {
        class: 'avatar',
        '--hue': getMemberHue(member),
        title: `Follow ${member.name}`,
        'aria-label': `Follow ${member.name}`,
        'aria-pressed': () => leaderId.value === member.id,
    });

export const createPresenceBar = () =>
    createElement(
        'div',
        { class: 'corner row' },
        createElement(
            'span',
            {
                class: 'card badge quiet',
                hidden: () => !serverInfo.value.software,
                title: 'The server renders in software, so pictures come slowly.',
            },
            'No GPU',
        ),
        () => getTeammates().slice(0, MAX_AVATARS).map(createAvatar),
        createHistoryButtons(),
        createButton('Share', copyShareLink, { icon: 'link', class: 'card' }),
    );
