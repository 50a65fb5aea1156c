/** Derives views from a document. This is the only code that writes `compare` and added layers. */
import { applyMergePatch, getAtPath, isEqualJson, pickMembers } from '../lib/merge-patch.js';
import { toWorldPoint } from '../math/vector.js';
import { BOX_SCENE, LAB_GROUPS, swapDepthAndHeight } from './format.js';

/**
 * @typedef {import('../lib/merge-patch.js').Json} Json
 * @typedef {import('./format.js').WorkDocument} WorkDocument
 * @typedef {import('./format.js').Scenario} Scenario
 * @typedef {{scenes: string[], layers: string[], objects: string[]}} MissingReferences Names that a document
 *     uses and the server does not have. They stay in the document, and are omitted from views.
 * @typedef {{missing: MissingReferences, sideBDefaults: Json}} ComposeContext `sideBDefaults` has the value
 *     of each setting that side B leaves unset.
 */

/** The view groups that determine measurements. */
const SITE_GROUPS = ['scene', 'model', 'site', 'ground', 'layers', 'objects'];
/** The outputs that the server can subtract. */
const DIFFERENCE_OUTPUTS = ['color', 'shadow', 'sun_hours', 'sky_view', 'irradiation'];

/** Returns the comparison mode that is displayed when `mode` is requested. @type {(mode: string, output: string | undefined) => string} */
export const getDisplayedMode = (mode, output) =>
    mode === 'difference' && !DIFFERENCE_OUTPUTS.includes(output ?? 'color') ? 'split' : mode;

/** @param {import('./format.js').Addition} addition */
function composeLayer(addition) {
    const { box, scene, scale, ground, height_offset: heightOffset = 0, turn, unit, up } = addition;
    const at = addition.at ?? addition.own_position;
    const size = box?.with(2, box[2] + (ground?.extension ?? 0)) ?? scale;
    return {
        scene: scene ?? BOX_SCENE,
        scale: size ? swapDepthAndHeight(size) : null,
        position: at ? toWorldPoint([at[0], at[1], (at[2] ?? ground?.floor ?? 0) + heightOffset]) : null,
        turn: turn ?? null,
        unit: unit ?? null,
        up: up ?? null,
    };
}

/** @type {(ids: string[], missing: MissingReferences) => string[] | null} */
function filterKnownIds(ids, missing) {
    const knownIds = [...new Set(ids)].filter((id) => !missing.objects.includes(id));
    return knownIds.length > 0 ? knownIds : null;
}

/** Returns the view of the existing site, with no added layer. @type {(work: WorkDocument, missing: MissingReferences) => Json} */
export const composeExistingView = ({ view, use_angles: useAngles }, missing) =>
    applyMergePatch(view, {
        sun: view.sun?.time && !useAngles ? { azimuth: null, elevation: null } : { time: null },
        layers: Object.fromEntries(missing.layers.map((name) => [name, null])),
        objects: { hidden: filterKnownIds(view.objects?.hidden ?? [], missing) },
    });

/**
 * Returns the view with `scenario` built. The other scenarios' layers are present but hidden.
 * @type {(work: WorkDocument, scenario: Scenario | undefined, missing: MissingReferences) => Json}
 */
export function composeScenarioView(work, scenario, missing) {
    /** @type {Scenario[]} */
    const scenarios = work.study?.scenarios ?? [];
    const layers = scenarios.flatMap((owner) =>
        (owner.add ?? [])
            .filter(({ scene }) => !scene || !missing.scenes.includes(scene))
            .map((addition) => [
                addition.name,
                { ...composeLayer(addition), visible: owner === scenario ? null : false },
            ]),
    );
    const hiddenIds = [...(work.view.objects?.hidden ?? []), ...(scenario?.remove ?? [])];
    return applyMergePatch(composeExistingView(work, missing), {
        layers: Object.fromEntries(layers),
        objects: { hidden: filterKnownIds(hiddenIds, missing) },
    });
}

/** Removes the settings that cannot affect a measurement. @param {Json} view */
export const selectSiteSettings = (view) =>
    applyMergePatch(pickMembers(view, SITE_GROUPS), { objects: { selected: null } });

/**
 * Returns the patch from side A to side B. A patch cannot unset a value, so B's defaults are explicit.
 * @type {(view: Json, sideB: Json, defaults: Json) => Json}
 */
function composeSideBPatch(view, sideB, defaults) {
    const groups = LAB_GROUPS.map((group) => {
        const differences = Object.keys({ ...view[group], ...sideB[group] }).map((name) => {
            const value = getAtPath(sideB, [group, name]) ?? getAtPath(defaults, [group, name]) ?? null;
            return [name, isEqualJson(value, getAtPath(view, [group, name])) ? null : value];
        });
        return [group, Object.fromEntries(differences)];
    });
    return { ...sideB, ...Object.fromEntries(groups) };
}

/** Returns the view to display. @type {(work: WorkDocument, context: ComposeContext) => Json} */
export function composeView(work, { missing, sideBDefaults }) {
    const scenario = work.study?.scenarios?.[work.scenario ?? 0];
    const presentation = scenario && work.presentation;
    const proposedView = composeScenarioView(work, scenario, missing);
    const view = presentation ? composeScenarioView(work, undefined, missing) : proposedView;

    let compare = null;
    if (presentation === 'split' || presentation === 'difference') {
        const layers = Object.keys(view.layers ?? {})
            .filter((name) => view.layers[name].visible !== proposedView.layers[name].visible)
            .map((name) => [name, { visible: true }]);
        const hidden = scenario.remove?.length ? (proposedView.objects?.hidden ?? null) : null;
        compare = { mode: presentation, with: { layers: Object.fromEntries(layers), objects: { hidden } } };
    } else if (work.lab?.mode) {
        compare = { mode: work.lab.mode, with: composeSideBPatch(view, work.lab.b ?? {}, sideBDefaults) };
    }
    if (compare) compare.mode = getDisplayedMode(compare.mode, view.output);
    return applyMergePatch(view, {
        // The study owns the choice of weather, which only this output needs.
        ...(view.output === 'irradiation' && {
            output: work.study?.weather ? view.output : null,
            weather: work.study?.weather ?? null,
        }),
        compare: compare && { ...compare, divider: work.divider ?? null },
        objects: work.selection ? { selected: filterKnownIds([work.selection], missing) } : {},
    });
}
