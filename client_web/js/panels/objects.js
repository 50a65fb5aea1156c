/** The Scene panel's section for finding objects, and for showing hidden ones again. */
import { frameBounds } from '../input/navigation.js';
import { createElement } from '../lib/dom.js';
import { formatCount, formatTitle } from '../lib/format.js';
import { Signal } from '../lib/signal.js';
import { describeError } from '../state/error-text.js';
import { getWorldBounds } from '../state/layers.js';
import {
    createObjectQuery,
    getHiddenList,
    isObjectHidden,
    selectObject,
    toggleHidden,
} from '../state/objects.js';
import { sceneMetadata } from '../state/scene.js';
import { getSettingGroups } from '../state/view.js';
import {
    createButton,
    createConditional,
    createListButton,
    createNote,
    createSection,
} from '../widgets/controls.js';

const MAX_RESULTS = 20;
const DEBOUNCE_MS = 200;
const CLASSES = ['building', 'vegetation', 'bridge', 'terrain', 'road', 'water', 'other'];

/** @param {import('../state/objects.js').SceneObject} object @param {string} search */
function createResultItem(object, search) {
    const { id, class: objectClass, attributes } = object;
    const getVisibilityLabel = () =>
        isObjectHidden(object, getSettingGroups(['objects', 'layers'])) && 'Hidden';
    const match = Object.entries(attributes ?? {}).find(([, value]) =>
        String(value).toLowerCase().includes(search.toLowerCase()),
    );
    function showObject() {
        selectObject(id);
        frameBounds(getWorldBounds(object));
    }
    return createElement(
        'li',
        { class: 'row' },
        createListButton(
            id,
            () =>
                [getVisibilityLabel(), formatTitle(objectClass), match?.join(': ')]
                    .filter(Boolean)
                    .join(' · '),
            showObject,
        ),
    );
}

/** Shows a chip for each class that the scene has, if it has several. */
function createClassChips() {
    const counts = createObjectQuery(() => CLASSES.map((name) => ({ class: name, limit: 0 })));
    const getPresentClasses = () => CLASSES.filter((_, index) => counts.value?.[index].total);
    /** @param {string} name */
    const createChip = (name) =>
        createButton(formatTitle(name), () => toggleHidden('hidden_classes', name), {
            class: 'chip toggle',
            'aria-pressed': () => !getHiddenList('hidden_classes').includes(name),
        });
    return createConditional(
        () => getPresentClasses().length > 1 || getHiddenList('hidden_classes').length > 0,
        createElement(
            'div',
            { class: 'row wraps', role: 'group', 'aria-label': 'Kinds of object to show' },
            () => getPresentClasses().map(createChip),
        ),
    );
}

export function createObjectsSection() {
    const search = new Signal('');
    const results = createObjectQuery(
        () => (search.value ? [{ search: search.value, limit: MAX_RESULTS }] : null),
        DEBOUNCE_MS,
    );
    const input = createElement('input', {
        type: 'search',
        'aria-label': 'Find an object',
        placeholder: () =>
            `Find among ${formatCount(sceneMetadata.value?.objects ?? 0, 'object')}, by id or attribute`,
        oninput: () => (search.value = input.value.trim()),
    });
    function createResultNote() {
        if (results.error) return createNote(describeError(results.error));
        if (!results.value) return null;
        const [{ total }] = results.value;
        return total === 0
            ? createNote('Nothing matches.')
            : total > MAX_RESULTS &&
                  createNote(`The first ${MAX_RESULTS} of ${formatCount(total, 'object')}.`);
    }
    /** @param {string} id */
    const createHiddenItem = (id) =>
        createElement(
            'li',
            { class: 'row' },
            createListButton(id, 'Hidden', () => selectObject(id)),
            createButton('Show', () => toggleHidden('hidden', id), { 'aria-label': `Show ${id}` }),
        );
    return createSection(
        'Objects',
        input,
        createElement('ul', { class: 'list scrolls' }, () =>
            results.value?.[0].objects.map((object) => createResultItem(object, search.value)),
        ),
        createResultNote,
        createClassChips(),
        createElement('ul', { class: 'list scrolls' }, () => getHiddenList('hidden').map(createHiddenItem)),
    );
}
