/** The card of the selected object: its id, class and attributes, and hiding or demolishing it. */
import { createElement } from '../lib/dom.js';
import { formatLength, formatTitle } from '../lib/format.js';
import { getWorldBounds } from '../state/layers.js';
import { getHiddenList, getSelectedObject, selectObject, toggleHidden } from '../state/objects.js';
import { isDemolished, toggleDemolition } from '../state/proposals.js';
import { createButton, createIconButton, createNote, createRow } from '../widgets/controls.js';

/** @param {Record<string, unknown>} attributes */
function createAttributeList(attributes) {
    const entries = Object.entries(attributes ?? {});
    return (
        entries.length > 0 &&
        createElement(
            'details',
            { open: entries.length <= 4 && matchMedia('(min-width: 1081px)').matches },
            createElement(
                'summary',
                {},
                entries.length === 1 ? 'One attribute' : `${entries.length} attributes`,
            ),
            createElement(
                'dl',
                { class: 'attributes' },
                entries.flatMap(([name, value]) => [
                    createElement('dt', { class: 'quiet' }, name),
                    createElement('dd', {}, typeof value === 'string' ? value : JSON.stringify(value)),
                ]),
            ),
        )
    );
}

export function createObjectCard() {
    const object = getSelectedObject();
    if (!object) return null;
    const { id, class: objectClass, attributes } = object;
    function formatSummary() {
        const { min, max } = getWorldBounds(
            /** @type {import('../state/objects.js').SceneObject} */ (object),
        );
        return `${objectClass === 'other' ? 'Object' : formatTitle(objectClass)}, ${formatLength(max[1] - min[1])} high`;
    }
    return createElement(
        'section',
        { class: 'card stack', 'aria-label': 'Selected object' },
        createRow(
            createElement('h2', { class: 'grow' }, id),
            createIconButton('close', 'Clear the selection', () => selectObject(null)),
        ),
        createRow(
            createElement('div', { class: 'grow' }, createNote(formatSummary)),
            createButton(
                () => (getHiddenList('hidden').includes(id) ? 'Show' : 'Hide'),
                () => toggleHidden('hidden', id),
                {
                    title: 'A hidden object is left out of both the existing site and the proposals',
                },
            ),
            createButton(
                () => (isDemolished(id) ? 'Keep' : 'Demolish'),
                () => toggleDemolition(id),
                {
                    title: 'A demolished object is left out of this proposal only',
                },
            ),
        ),
        createAttributeList(attributes),
    );
}
