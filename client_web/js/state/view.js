/** The view that the document composes, as overrides of the server's defaults. It has no image size. */
import { composeView } from '../document/compose.js';
import { JsonStore } from '../lib/json-store.js';
import { applyMergePatch, getAtPath, isObject } from '../lib/merge-patch.js';
import { Signal } from '../lib/signal.js';
import { viewSchema } from '../net/connection.js';
import { addDocumentListener, editDocument, peekDocument } from './document.js';

/**
 * @typedef {import('../lib/merge-patch.js').Json} Json
 * @typedef {import('../document/compose.js').ComposeContext} ComposeContext
 */

/** Has no `scene` until one has been opened. Only this module assigns it. */
export const view = new JsonStore();
/** In device pixels. */
export const imageSize = new Signal({ width: 1, height: 1 });
/** The last view received from a followed member, which need not be sent back. @type {Signal<Json | null>} */
export const followedView = new Signal(null);

const composeContext = new JsonStore();
composeContext.value = { missing: { scenes: [], layers: [], objects: [] }, sideBDefaults: {} };

/** @returns {import('../document/compose.js').MissingReferences} */
export const getMissingReferences = () => composeContext.readPath(['missing']);

function recomposeView() {
    if (peekDocument().view)
        view.value = composeView(peekDocument(), /** @type {ComposeContext} */ (composeContext.peek()));
}
addDocumentListener(recomposeView);

/** @param {Partial<ComposeContext>} members */
export function updateComposeContext(members) {
    composeContext.value = { ...composeContext.peek(), ...members };
    recomposeView();
}

/** Returns the view's value at `path`, and subscribes to that path only. @param {string[]} path */
export const getSetting = (...path) => view.readPath(path);

/** Returns the view's defined groups among `names`. @type {(names: string[]) => Json} */
export const getSettingGroups = (names) =>
    Object.fromEntries(
        names.map((name) => [name, getSetting(name)]).filter(([, group]) => group !== undefined),
    );

/** Edits the document's own view. @param {Json} patch */
export const patchView = (patch) => editDocument({ view: patch });

/** @param {Json} viewJson */
export const addImageSize = (viewJson) => applyMergePatch(viewJson, { image: imageSize.value });

/** @type {(schema: Json | null | undefined, key: string) => Json | undefined} */
const getMemberSchema = (schema, key) =>
    getAtPath(schema, ['properties', key]) ?? (schema?.additionalProperties || undefined);

/** @param {string[]} path @returns {Json} */
export const getSchema = (...path) => path.reduce(getMemberSchema, viewSchema.value ?? undefined) ?? {};

/** @type {(viewJson: Json, path: string[]) => Json} */
const replaceDefaultsWithNull = (viewJson, path) =>
    Object.fromEntries(
        Object.entries(viewJson).map(([key, value]) => {
            if (isObject(value)) return [key, replaceDefaultsWithNull(value, [...path, key])];
            return [
                key,
                JSON.stringify(value) === JSON.stringify(getSchema(...path, key).default) ? null : value,
            ];
        }),
    );

/** Reduces a fully populated view from the server to its non-default settings. @param {Json} fullView */
export function removeDefaults(fullView) {
    const preserved = { scene: fullView.scene, camera: fullView.camera?.position ? fullView.camera : {} };
    return applyMergePatch(applyMergePatch({}, replaceDefaultsWithNull(fullView, [])), {
        ...preserved,
        image: { width: null, height: null },
    });
}
