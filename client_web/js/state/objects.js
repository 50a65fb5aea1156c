/** The selected object, and hiding objects. */
import { getAtPath } from '../lib/merge-patch.js';
import { callMethod } from '../net/connection.js';
import { editDocument, getMember } from './document.js';
import { createQuery } from './query.js';
import { sceneMetadata } from './scene.js';
import { getSettingGroups, patchView } from './view.js';

/** @typedef {{id: string, class: string, layer: string, bounds: {min: number[], max: number[]}, attributes: Record<string, unknown>}} SceneObject */

/** @param {string | null} id */
export const selectObject = (id) => editDocument({ selection: id });

/**
 * Queries scene.objects for the open scene, once for each filter.
 * @param {() => object[] | null} getFilters
 * @param {number} [debounceMs]
 * @returns {{value: {total: number, objects: SceneObject[]}[] | null, error: Error | null}}
 */
export const createObjectQuery = (getFilters, debounceMs) =>
    createQuery(
        () =>
            getFilters() &&
            sceneMetadata.value && {
                filters: getFilters(),
                view: getSettingGroups(['scene', 'model']),
                sceneHash: sceneMetadata.value.hash,
            },
        ({ filters, view }, signal) =>
            Promise.all(
                filters.map((/** @type {object} */ filter) =>
                    callMethod('scene.objects', { view, ...filter }, { signal }),
                ),
            ),
        { debounceMs },
    );

const selectionQuery = createObjectQuery(() =>
    getMember('selection') ? [{ ids: [getMember('selection')] }] : null,
);
export const getSelectedObject = () => selectionQuery.value?.[0].objects[0];

/** @param {'hidden' | 'hidden_classes'} list @returns {string[]} */
export const getHiddenList = (list) => getMember('view', 'objects', list) ?? [];

/**
 * Whether `view` hides the object itself, its class or its layer.
 * @type {(object: Pick<SceneObject, 'id' | 'class' | 'layer'>, view: import('../lib/merge-patch.js').Json) => boolean}
 */
export const isObjectHidden = (object, view) =>
    view.objects?.hidden?.includes(object.id) ||
    view.objects?.hidden_classes?.includes(object.class) ||
    getAtPath(view, ['layers', object.layer, 'visible']) === false;

/** @param {'hidden' | 'hidden_classes'} list @param {string} item */
export function toggleHidden(list, item) {
    const items = getHiddenList(list);
    const next = items.includes(item) ? items.filter((other) => other !== item) : [...items, item];
    patchView({ objects: { [list]: next.length > 0 ? next : null } });
}
