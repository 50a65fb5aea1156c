/** The study's scenarios, which the page calls proposals: what each adds and demolishes, and which is shown. */
import { composeExistingView, composeScenarioView, selectSiteSettings } from '../document/compose.js';
import { applyMergePatch } from '../lib/merge-patch.js';
import { generateUniqueName } from '../lib/format.js';
import { Signal, watchValue } from '../lib/signal.js';
import { roundToMillimeters, toMapPoint } from '../math/vector.js';
import { editDocument, getDocument, getMember } from './document.js';
import { sceneMetadata } from './scene.js';
import { getMissingReferences, getSetting, patchView } from './view.js';

/**
 * @typedef {import('../lib/merge-patch.js').Json} Json
 * @typedef {import('../document/format.js').Addition} Addition
 * @typedef {import('../document/format.js').Scenario} Scenario
 */

/** The name of the layer that shows the gizmo. @type {Signal<string | null>} */
export const selectedLayer = new Signal(null);

/** @returns {Scenario[]} */
export const getScenarios = () => getMember('study', 'scenarios') ?? [];
/** @returns {number} */
export const getScenarioIndex = () => getMember('scenario') ?? 0;
/** @returns {Scenario | undefined} */
export const getScenario = () => getScenarios()[getScenarioIndex()];
/** The scenarios as a study document has them. @returns {Scenario[]} */
export const getStudyScenarios = () =>
    getScenarios().map((scenario) => ({
        ...scenario,
        add: scenario.add?.map((addition) => ({ ...addition, ground: undefined, own_position: undefined })),
    }));
/** The additions of all scenarios. */
export const getAdditions = () => getScenarios().flatMap(({ add }) => add ?? []);
/** @param {string} name */
export const findAddition = (name) => getAdditions().find((addition) => addition.name === name);

/** @returns {'proposed' | 'existing' | 'split' | 'difference'} */
export const getPresentation = () => (getScenario() && getMember('presentation')) || 'proposed';
export const isComparingProposals = () => ['split', 'difference'].includes(getPresentation());

/** The image has two sides, so this comparison suspends the Lab's. @param {string} presentation */
export const setPresentation = (presentation) =>
    editDocument({
        presentation: presentation === 'proposed' ? null : presentation,
        lab: ['split', 'difference'].includes(presentation) ? { mode: null } : {},
    });

/** @param {Scenario[]} scenarios @param {number} displayedIndex */
const setScenarios = (scenarios, displayedIndex = getScenarioIndex()) =>
    editDocument({
        study: { scenarios: scenarios.length > 0 ? scenarios : null },
        scenario: displayedIndex || null,
        ...(scenarios.length === 0 && { presentation: null }),
    });

/** @param {number} index */
export const selectScenario = (index) => setScenarios(getScenarios(), index);

export function addScenario() {
    const name = generateUniqueName(
        'Proposal',
        getScenarios().map((scenario) => scenario.name),
    );
    setScenarios([...getScenarios(), { name }], getScenarios().length);
}

export const removeScenario = () =>
    setScenarios(getScenarios().toSpliced(getScenarioIndex(), 1), Math.max(getScenarioIndex() - 1, 0));

/** Edits the displayed scenario, after creating one if there is none. @param {Partial<Scenario>} members */
export function updateScenario(members) {
    if (!getScenario()) addScenario();
    setScenarios(
        getScenarios().with(getScenarioIndex(), { .../** @type {Scenario} */ (getScenario()), ...members }),
    );
    if (getPresentation() === 'existing') setPresentation('proposed');
}

/** @param {string} title @param {Omit<Addition, 'name'>} members */
export function addAddition(title, members) {
    const layers = [...getAdditions(), ...(sceneMetadata.value?.layers ?? [])];
    const name = generateUniqueName(
        title,
        layers.map((layer) => layer.name),
    );
    updateScenario({ add: [...(getScenario()?.add ?? []), { name, ...members }] });
    selectedLayer.value = name;
}

/** @param {string} name @param {Json | null} patch A merge patch; null removes the addition. */
export function updateAddition(name, patch) {
    /** @param {Addition} addition */
    function applyPatch(addition) {
        if (addition.name !== name) return [addition];
        return patch ? [/** @type {Addition} */ (applyMergePatch(addition, patch))] : [];
    }
    setScenarios(
        getScenarios().map((scenario) =>
            scenario.add ? { ...scenario, add: scenario.add.flatMap(applyPatch) } : scenario,
        ),
    );
}

/** Returns the members that stand an addition on the ground at `point`. @param {number[]} point In world space. */
export function createGroundPosition(point) {
    const [easting, northing, floor] = roundToMillimeters(toMapPoint(point));
    return { at: [easting, northing], ground: { floor } };
}

/** @param {string} name @returns {number} */
export const getHeightOffset = (name) => findAddition(name)?.height_offset ?? 0;

/**
 * Moves or turns an addition or one of the scene's own layers.
 * @param {string} name
 * @param {{position?: number[], turn?: number}} transform `position` includes the height offset.
 */
export function transformLayer(name, transform) {
    if (!findAddition(name)) return patchView({ layers: { [name]: transform } });
    const { position, ...others } = transform;
    const placement = position && createGroundPosition(position.with(1, position[1] - getHeightOffset(name)));
    updateAddition(name, { ...others, ...placement });
}

/** @param {string} id */
export const isDemolished = (id) => getScenario()?.remove?.includes(id) ?? false;

/** @param {string} id */
export function toggleDemolition(id) {
    const ids = getScenario()?.remove ?? [];
    updateScenario({ remove: isDemolished(id) ? ids.filter((other) => other !== id) : [...ids, id] });
}

/** The existing site, without camera or display settings. */
export const getExistingView = () =>
    selectSiteSettings(composeExistingView(getDocument(), getMissingReferences()));

/** The site with the displayed scenario built, without camera or display settings. */
export const getProposedView = () =>
    selectSiteSettings(composeScenarioView(getDocument(), getScenario(), getMissingReferences()));

watchValue(
    () => getSetting('scene'),
    () => (selectedLayer.value = null),
);
