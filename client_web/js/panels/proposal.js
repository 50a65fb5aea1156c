/** The Proposal panel: scenarios, what each adds and demolishes, and comparing one with the existing site. */
import { BOX_SCENE } from '../document/format.js';
import { createElement } from '../lib/dom.js';
import { createComputed } from '../lib/signal.js';
import { SCREEN_CENTER, getFocusDistance, getHalfViewHeight } from '../math/camera.js';
import { callMethod, hasWriteAccess } from '../net/connection.js';
import { watchForReplacement } from '../state/document.js';
import { describeError } from '../state/error-text.js';
import { resolvedScenarios } from '../state/ground-placement.js';
import { getLayerPlacement } from '../state/layers.js';
import { selectObject } from '../state/objects.js';
import {
    addAddition,
    addScenario,
    createGroundPosition,
    findAddition,
    getAdditions,
    getPresentation,
    getScenario,
    getScenarioIndex,
    getScenarios,
    removeScenario,
    selectScenario,
    selectedLayer,
    setPresentation,
    toggleDemolition,
    transformLayer,
    updateAddition,
    updateScenario,
} from '../state/proposals.js';
import { getCamera, sceneList } from '../state/scene.js';
import { runTask, showToast } from '../state/toasts.js';
import { getMissingReferences, getSetting, getSettingGroups } from '../state/view.js';
import { findGroundPoint } from '../viewport/pick.js';
import { createComparisonControl } from '../widgets/comparison-control.js';
import {
    createButton,
    createConditional,
    createField,
    createIconButton,
    createInput,
    createListButton,
    createNote,
    createRow,
    createSection,
    createSelect,
} from '../widgets/controls.js';
import { openDialog } from '../widgets/dialog.js';
import { chooseFiles, uploadFiles } from '../widgets/uploads.js';
import { WALL_OFFSET, createLayerButton, createPlacementFields } from './placement.js';

const MAX_INITIAL_BOX_SIZE = 30;
/** A model farther than this many metres from the origin is assumed to use map coordinates. */
const GEOREFERENCED_DISTANCE = 10_000;
/** The layer name under which a model is measured before it is added. */
const PROBE_LAYER = 'model to add';

/** Adds an addition on the ground at the center of the viewport. @param {string} title @param {object} shape */
async function addAtCenter(title, shape) {
    const isReplaced = watchForReplacement();
    const point = (await findGroundPoint(SCREEN_CENTER, WALL_OFFSET)) ?? getCamera()?.target;
    if (point && !isReplaced()) addAddition(title, { ...shape, ...createGroundPosition(point) });
}

/** Adds a box twice as high as it is wide, sized to be visible at the current distance. */
async function addBox() {
    const camera = getCamera();
    if (!camera) return;
    const side = Number(
        Math.min(getHalfViewHeight(camera, getFocusDistance(camera)) / 5, MAX_INITIAL_BOX_SIZE).toPrecision(
            1,
        ),
    );
    await addAtCenter('Box', { box: [side, side, 2 * side] });
}

/**
 * Resolves to whether `scene` is georeferenced and overlaps the open scene, or to null if it fails to load or
 * the document is replaced meanwhile.
 * @param {string} scene
 */
async function checkOwnCoordinates(scene) {
    const isReplaced = watchForReplacement();
    // Only as a layer is the model in the scene's coordinate reference system.
    const view = { ...getSettingGroups(['scene', 'model']), layers: { [PROBE_LAYER]: { scene } } };
    const metadata = await runTask(`Loading ${scene}`, ({ controller }) =>
        callMethod('scene.info', { view }, { signal: controller.signal }),
    );
    if (!metadata || isReplaced()) return null;
    const layer = metadata.layers.at(-1);
    const { min, max } = layer.bounds;
    const isInside = [0, 2].every(
        (axis) => min[axis] < metadata.bounds.max[axis] && max[axis] > metadata.bounds.min[axis],
    );
    return !layer.recentered && isInside && Math.hypot(...min) > GEOREFERENCED_DISTANCE;
}

/** @param {string} scene */
async function addModel(scene) {
    const hasOwnCoordinates = await checkOwnCoordinates(scene);
    if (hasOwnCoordinates) addAddition(scene, { scene });
    else if (hasOwnCoordinates === false) await addAtCenter(scene, { scene });
}

/** The addition `name` keeps its position, and takes the size of its new model. @param {string} name @param {string} scene */
export async function replaceModel(name, scene) {
    const position = findAddition(name)?.at ? undefined : getLayerPlacement(name)?.position;
    const hasOwnCoordinates = await checkOwnCoordinates(scene);
    if (hasOwnCoordinates === null) return;
    updateAddition(name, { scene, scale: null });
    if (position && !hasOwnCoordinates) transformLayer(name, { position });
}

/** An upload that replaced a model in the proposal is its revision, not a second building. @param {string} scene */
export async function addUploadedModel(scene) {
    const revised = getScenario()?.add?.find((addition) => addition.scene === scene);
    if (!revised) return addModel(scene);
    selectedLayer.value = revised.name;
    // A scale is a factor, so it would resize the revision to something that nobody typed.
    const scaledAdditions = getAdditions().filter((addition) => addition.scene === scene && addition.scale);
    for (const { name } of scaledAdditions) updateAddition(name, { scale: null });
    showToast(
        `${revised.name} now has the revised model${scaledAdditions.length > 0 ? ', at the size of its file' : ''}.`,
    );
}

async function chooseModel() {
    const names = (sceneList.value ?? [])
        .map(({ name }) => name)
        .filter((name) => name !== BOX_SCENE && name !== getSetting('scene'));
    let isUploadChosen = false;
    const name = await openDialog('Add a model to this scene', (close) => [
        createElement(
            'div',
            { class: 'list scrolls' },
            names.map((item) =>
                createButton(createElement('span', { class: 'clip' }, item), () => close(item)),
            ),
        ),
        hasWriteAccess() &&
            createButton(
                'Upload a model',
                () => {
                    isUploadChosen = true;
                    close('');
                },
                { icon: 'upload', class: 'primary' },
            ),
        createButton('Cancel', close, { class: 'plain' }),
    ]);
    if (name) return addModel(name);
    const uploadedName = isUploadChosen && (await uploadFiles(await chooseFiles(false)));
    if (uploadedName) await addUploadedModel(uploadedName);
}

/** @param {string} name */
function createAdditionItem(name) {
    const getMissingScene = () =>
        getScenario()?.add?.find(
            (addition) =>
                addition.name === name && getMissingReferences().scenes.includes(addition.scene ?? ''),
        )?.scene;
    return createElement(
        'li',
        {},
        createRow(
            createLayerButton(name),
            createIconButton('delete', `Remove ${name}`, () => updateAddition(name, null)),
        ),
        () =>
            getMissingScene() &&
            createElement(
                'p',
                { class: 'danger' },
                `The model “${getMissingScene()}” is no longer on the server. Upload it again to bring it back.`,
            ),
        createConditional(() => !getMissingScene(), createPlacementFields(name)),
    );
}

/** @param {string} id */
const createDemolitionItem = (id) =>
    createElement(
        'li',
        { class: 'row' },
        createListButton(
            id,
            getMissingReferences().objects.includes(id) ? 'No longer in the model' : '',
            () => selectObject(id),
        ),
        createIconButton('reset', `Keep ${id}`, () => toggleDemolition(id)),
    );

function createScenarioSection() {
    const names = createComputed(() => JSON.stringify(getScenarios().map(({ name }) => name)));
    function createScenarioChoice() {
        /** @type {[number, string][]} */
        const options = [...JSON.parse(names.value).entries()];
        return (
            options.length > 1 && createField('Show', createSelect(options, getScenarioIndex, selectScenario))
        );
    }
    /** @param {string} text */
    function renameScenario(text) {
        const name = text.trim();
        if (
            name === 'Existing' ||
            getScenarios().some((other) => other !== getScenario() && other.name === name)
        )
            throw new Error(`The name “${name}” is taken.`);
        if (name) updateScenario({ name });
    }
    const section = createSection(
        null,
        createComparisonControl(
            'Existing against proposed',
            [
                ['existing', 'Existing'],
                ['proposed', 'Proposed'],
                ['split', 'Side by side'],
                ['difference', 'Change'],
            ],
            getPresentation,
            setPresentation,
        ),
        createScenarioChoice,
        createField(
            'Name',
            createInput('text', () => getScenario()?.name, renameScenario, { maxlength: 60 }),
            createIconButton('plus', 'Start another proposal', addScenario),
            createIconButton('delete', 'Remove this proposal', removeScenario),
        ),
    );
    return createConditional(getScenario, section);
}

function createPlacementWarnings() {
    const { value, error } = resolvedScenarios;
    /** @type {string[]} */
    const texts = error ? [describeError(error)] : (value?.warnings ?? []);
    return texts.map((text) => createElement('p', { class: 'danger' }, text));
}

export function createProposalPanel() {
    const additionNames = createComputed(() =>
        JSON.stringify(getScenario()?.add?.map(({ name }) => name) ?? []),
    );
    return [
        createScenarioSection(),
        createSection(
            'Build',
            createElement('ul', { class: 'list' }, () =>
                JSON.parse(additionNames.value).map(createAdditionItem),
            ),
            createRow(
                createButton('Add a box', addBox, { icon: 'box', class: 'grow' }),
                createButton('Add a model', chooseModel, { icon: 'plus', class: 'grow' }),
            ),
            createPlacementWarnings,
        ),
        createSection(
            'Demolish',
            createElement('ul', { class: 'list scrolls' }, () =>
                getScenario()?.remove?.map(createDemolitionItem),
            ),
            createNote('Click a building in the picture, then Demolish.'),
        ),
    ];
}
