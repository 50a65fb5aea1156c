/**
 * The format of the page's document, which holds all of the user's work on one scene, and its conversion from
 * a plain view. Each member has one owner, and compose.js derives the rendered view from them.
 */
import { applyMergePatch, isObject, listLeaves, pickMembers } from '../lib/merge-patch.js';
import { toMapPoint } from '../math/vector.js';
import { normalizeZone } from '../time/zones.js';

/**
 * @typedef {import('../lib/merge-patch.js').Json} Json
 * @typedef {import('../math/vector.js').Vector} Vector
 *
 * @typedef {object} Addition A building that a scenario adds, as in a study document.
 * @property {string} name Also the name of its layer.
 * @property {Vector} [box] Width, depth and height in metres.
 * @property {string} [scene]
 * @property {Vector} [scale] Width, depth and height factors.
 * @property {number} [unit]
 * @property {string} [up]
 * @property {Vector} [at] Map coordinates of the center of its base, before `height_offset`. Without a
 *     height it stands on the ground, and without `at` it keeps its model's coordinates.
 * @property {Vector} [own_position] Not part of a study: the last known `at` of a model that keeps its
 *     coordinates, if it has a `height_offset`.
 * @property {{floor: number, extension?: number}} [ground] Not part of a study: the last known height of its lowest
 *     point when it stands on the ground, and how far a box is extended down a slope.
 * @property {number} [height_offset]
 * @property {number} [turn]
 *
 * @typedef {{name: string, add?: Addition[], remove?: string[]}} Scenario
 *
 * @typedef {object} WorkDocument
 * @property {number} version
 * @property {Json} view The existing site, the camera and side A's settings. It has no `compare` and no added
 *     layer, and may have both sun angles and a time.
 * @property {string} [zone] The site's IANA time zone.
 * @property {string} [place] The name of the site's city, if one was chosen.
 * @property {boolean} [use_angles] Whether the sun angles override `view.sun.time`.
 * @property {Json} [study] A study document without `version`, `view`, `zone` and `dates`.
 * @property {number} [scenario] The index of the displayed scenario.
 * @property {'existing' | 'split' | 'difference'} [presentation] By default only the scenario is displayed.
 * @property {{mode?: string, b?: Json}} [lab] The A/B comparison. `b` has complete `shadow` and `lod` groups.
 * @property {number} [divider]
 * @property {{position: Vector, normal: Vector, object?: string, class?: string, layer?: string}} [pin] The
 *     last three identify the object that it is on.
 * @property {string} [selection] An object id.
 * @property {'walk'} [navigation]
 */

export const DOCUMENT_VERSION = 1;
/** The view groups that each side of an A/B comparison has its own copy of. */
export const LAB_GROUPS = ['shadow', 'lod'];
export const BOX_SCENE = 'box';

/** Converts between [x, y, z] and [width, depth, height]. @type {(size: Vector) => Vector} */
export const swapDepthAndHeight = ([x, y, z]) => [x, z, y];

/** @type {(value: unknown, isItem: (item: any) => boolean) => boolean} */
const isOptionalList = (value, isItem) =>
    value === undefined || (Array.isArray(value) && value.every(isItem));
/** @type {(value: unknown) => boolean} */
const isVector = (value) => Array.isArray(value) && value.length >= 2 && value.every(Number.isFinite);
/** @type {(value: any) => boolean} */
const isNamed = (value) => typeof value?.name === 'string';

/** @param {Json} addition */
const isAddition = (addition) =>
    isNamed(addition) &&
    (isVector(addition.box) || typeof addition.scene === 'string') &&
    [addition.at, addition.own_position, addition.scale].every(
        (vector) => vector === undefined || isVector(vector),
    );

/** Checks the structure that the page relies on. The server validates the values. @param {Json} json */
function hasValidStructure({ view, study = {}, pin }) {
    return (
        isObject(view) &&
        isObject(study) &&
        (pin === undefined || (isVector(pin?.position) && isVector(pin.normal))) &&
        isOptionalList(view.objects?.hidden, () => true) &&
        isOptionalList(study.windows, (entry) => isNamed(entry) && isVector(entry.position)) &&
        isOptionalList(
            study.areas,
            (area) =>
                isNamed(area) && isOptionalList(area.rings ?? 0, (ring) => isOptionalList(ring, isVector)),
        ) &&
        isOptionalList(
            study.scenarios,
            (entry) =>
                isNamed(entry) &&
                isOptionalList(entry.add, isAddition) &&
                isOptionalList(entry.remove, () => true),
        )
    );
}

/**
 * Throws a RangeError if `json` has a later version, and a TypeError if it is malformed.
 * @param {any} json
 * @returns {WorkDocument}
 */
export function parseDocument(json) {
    if (json?.version > DOCUMENT_VERSION)
        throw new RangeError(`document version ${json.version} exceeds ${DOCUMENT_VERSION}`);
    if (json?.version !== DOCUMENT_VERSION || !hasValidStructure(json))
        throw new TypeError('the document is malformed');
    return /** @type {WorkDocument} */ (applyMergePatch(json, { zone: normalizeZone(json.zone) }));
}

/** @type {(name: string, layer: Json) => Addition} */
function convertLayer(name, { scene, scale, position, turn, unit, up }) {
    const size = scale && swapDepthAndHeight(scale);
    const shape = scene === BOX_SCENE ? { box: size ?? [1, 1, 1] } : { scene, scale: size, unit, up };
    return JSON.parse(JSON.stringify({ name, ...shape, at: position && toMapPoint(position), turn }));
}

/**
 * Converts a view, as links and saved views of version 0.1 and followed teammates supply it. Its added layers
 * become scenarios, and composeView() of the result draws the same image.
 * @param {Json} inputView
 * @param {string | null} [zone]
 * @returns {WorkDocument}
 */
export function convertView(inputView, zone) {
    const { compare = {}, weather = null, ...view } = applyMergePatch({}, inputView);
    const { mode, divider, with: other = {} } = compare;
    const addedLayers = Object.entries(view.layers ?? {}).filter(([, layer]) => layer.scene);
    const addedNames = addedLayers.map(([name]) => name);
    const isComparing = mode === 'split' || mode === 'difference';

    // A comparison of existing and proposed only shows added layers and hides objects.
    const changes = listLeaves(other);
    const comparesScenario =
        isComparing &&
        changes.length > 0 &&
        addedLayers.every(([, layer]) => layer.visible === false) &&
        changes.every(({ path, value }) =>
            path[0] === 'layers'
                ? addedNames.includes(path[1]) && path[2] === 'visible' && value
                : path.join('.') === 'objects.hidden' &&
                  (view.objects?.hidden ?? []).every((/** @type {string} */ id) => value.includes(id)),
        );
    /** @param {boolean} isVisible */
    const listAdditions = (isVisible) =>
        addedLayers
            .filter(
                ([name, layer]) =>
                    (comparesScenario ? Boolean(other.layers?.[name]) : layer.visible !== false) ===
                    isVisible,
            )
            .map(([name, layer]) => convertLayer(name, layer));
    const existingHiddenIds = new Set(view.objects?.hidden);
    /** @type {string[]} */
    const proposedHiddenIds = (comparesScenario && other.objects?.hidden) || [];
    const displayed = {
        add: listAdditions(true),
        remove: proposedHiddenIds.filter((id) => !existingHiddenIds.has(id)),
    };
    const scenarios = [displayed, { add: listAdditions(false), remove: [] }]
        .filter(({ add, remove }) => add.length + remove.length > 0)
        .map((scenario, index) => ({ name: index === 0 ? 'Proposal' : 'Proposal 2', ...scenario }));
    const showsExisting = scenarios.length > 0 && displayed.add.length === 0;

    const hasOneSelection = view.objects?.selected?.length === 1;
    const sideB = applyMergePatch(
        applyMergePatch(pickMembers(view, LAB_GROUPS), { shadow: { frozen: null } }),
        other,
    );
    return /** @type {WorkDocument} */ (
        applyMergePatch(
            { version: DOCUMENT_VERSION, view },
            {
                view: {
                    objects: { selected: hasOneSelection ? null : (view.objects?.selected ?? null) },
                    layers: Object.fromEntries(addedNames.map((name) => [name, null])),
                },
                zone: normalizeZone(zone),
                selection: hasOneSelection ? view.objects.selected[0] : null,
                study: { weather, scenarios: scenarios.length > 0 ? scenarios : null },
                presentation: comparesScenario ? mode : showsExisting ? 'existing' : null,
                lab:
                    comparesScenario || !compare.with
                        ? { mode: isComparing && !comparesScenario ? mode : null }
                        : { mode: isComparing ? mode : null, b: sideB },
                divider: divider ?? null,
            },
        )
    );
}
