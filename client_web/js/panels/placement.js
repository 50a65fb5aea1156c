/** The fields that size and place an addition or one of the scene's layers. */
import { swapDepthAndHeight } from '../document/format.js';
import { createElement } from '../lib/dom.js';
import { createComputed } from '../lib/signal.js';
import { subtractVectors, toMapPoint, toWorldPoint } from '../math/vector.js';
import { callMethod } from '../net/connection.js';
import { getLayerPlacement } from '../state/layers.js';
import {
    findAddition,
    getHeightOffset,
    selectedLayer,
    transformLayer,
    updateAddition,
} from '../state/proposals.js';
import { createQuery } from '../state/query.js';
import { registryVersion } from '../state/scene.js';
import { showToast } from '../state/toasts.js';
import { activeTool, isToolActive, toggleTool } from '../state/tool.js';
import { getSetting, patchView } from '../state/view.js';
import { findGroundPoint } from '../viewport/pick.js';
import { createButton, createField, createNumberField, createSelect } from '../widgets/controls.js';

/** @typedef {import('../math/vector.js').Vector} Vector */

export const WALL_OFFSET = 0.1;
/** @type {[number, string][]} */
export const UNITS = [
    [1, 'metres'],
    [0.01, 'centimetres'],
    [0.001, 'millimetres'],
    [0.3048, 'feet'],
    [0.0254, 'inches'],
];
/** @type {[string, string][]} */
const UP_AXES = [
    ['y', 'Y'],
    ['z', 'Z'],
];
const SIZE_LIMITS = { min: 0.001, max: 100_000, required: true };
const COORDINATE_LIMITS = { min: -1e9, max: 1e9, required: true };

/** @param {string} name @param {Vector} position Of the ground. */
function moveToGround(name, position) {
    transformLayer(name, { position: position.with(1, position[1] + getHeightOffset(name)) });
}

/** @param {string} name */
function togglePlacementTool(name) {
    /** @param {import('../math/camera.js').ScreenPoint} screenPoint */
    async function onClick(screenPoint) {
        const position = await findGroundPoint(screenPoint, WALL_OFFSET, name);
        if (!position) return showToast('There is nothing to stand on there.');
        activeTool.value = null;
        moveToGround(name, position);
    }
    toggleTool({ name: 'place', hint: `Click where ${name} should stand`, onClick });
}

/** Width, depth and height in metres, before the turn. @param {string} name */
function createSizeFields(name) {
    /** @returns {Vector | undefined} */
    function getUnscaledSize() {
        if (findAddition(name)?.box) return [1, 1, 1];
        const bounds = getLayerPlacement(name)?.bounds;
        return bounds && swapDepthAndHeight(subtractVectors(bounds.max, bounds.min));
    }
    const getFactors = () =>
        findAddition(name)?.box ?? swapDepthAndHeight(getSetting('layers', name, 'scale') ?? [1, 1, 1]);
    /** @param {number} axis @param {number} length */
    function setLength(axis, length) {
        const unscaledLength = getUnscaledSize()?.[axis];
        if (!unscaledLength) return;
        const [factors, addition] = [getFactors().with(axis, length / unscaledLength), findAddition(name)];
        if (addition) updateAddition(name, { [addition.box ? 'box' : 'scale']: factors });
        else patchView({ layers: { [name]: { scale: swapDepthAndHeight(factors) } } });
    }
    return ['Width', 'Depth', 'Height'].map((label, axis) =>
        createNumberField(
            label,
            'm',
            () => getUnscaledSize()?.map((length, index) => length * getFactors()[index])[axis],
            (length) => setLength(axis, Number(length)),
            SIZE_LIMITS,
        ),
    );
}

/** @param {string} name @param {boolean} isAddition An addition's height follows the ground. */
function createPositionFields(name, isAddition) {
    function getMapPosition() {
        const position = getLayerPlacement(name)?.position;
        return position && toMapPoint(position);
    }
    /** @param {number} axis @param {number} value */
    function setCoordinate(axis, value) {
        const mapPosition = getMapPosition();
        const at = findAddition(name)?.at;
        if (at) updateAddition(name, { at: at.with(axis, value) });
        else if (mapPosition) transformLayer(name, { position: toWorldPoint(mapPosition.with(axis, value)) });
    }
    return ['Easting', 'Northing', ...(isAddition ? [] : ['Base height'])].map((label, axis) =>
        createNumberField(
            label,
            'm',
            () => getMapPosition()?.[axis],
            (value) => setCoordinate(axis, Number(value)),
            COORDINATE_LIMITS,
        ),
    );
}

/** @param {string} name */
function createHeightOffsetField(name) {
    /** @param {number | null} offset */
    const setOffset = (offset) => updateAddition(name, { height_offset: offset || null });
    return createNumberField('Above ground', 'm', () => getHeightOffset(name), setOffset, {
        min: -10_000,
        max: 10_000,
    });
}

/** @param {string} name @param {string} scene */
function createImportFields(name, scene) {
    const metadata = createQuery(
        () => ({ scene }),
        (params) => callMethod('scene.info', params),
        { getRevision: () => registryVersion.value },
    );
    /** @param {string} label @param {'unit' | 'up'} member @param {[any, string][]} choices */
    function createImportField(label, member, choices) {
        const getAutomaticLabel = () =>
            choices.find(([value]) => value === metadata.value?.report[member])?.[1];
        const control = createSelect(
            [[null, () => (getAutomaticLabel() ? `auto (${getAutomaticLabel()})` : 'auto')], ...choices],
            () => findAddition(name)?.[member] ?? null,
            (value) => {
                updateAddition(name, { [member]: value, scale: null });
            },
        );
        return createField(label, control);
    }
    return [createImportField('Unit', 'unit', UNITS), createImportField('Up axis', 'up', UP_AXES)];
}

/** Shows the fields of layer `name` while it is selected. @param {string} name */
export function createPlacementFields(name) {
    const isAddition = createComputed(() => findAddition(name) !== undefined);
    const scene = createComputed(() => findAddition(name)?.scene);
    return () =>
        selectedLayer.value === name &&
        createElement(
            'div',
            { class: 'stack placement' },
            scene.value ? createImportFields(name, scene.value) : null,
            createSizeFields(name),
            createNumberField(
                'Turn',
                '°',
                () => getSetting('layers', name, 'turn') ?? 0,
                (turn) => transformLayer(name, { turn: turn ?? 0 }),
                { min: -720, max: 720 },
            ),
            createPositionFields(name, isAddition.value),
            isAddition.value
                ? createHeightOffsetField(name)
                : createButton(
                      'Put it back',
                      () => patchView({ layers: { [name]: { position: null, turn: null, scale: null } } }),
                      { icon: 'reset' },
                  ),
            createButton('Place it with a click', () => togglePlacementTool(name), {
                icon: 'pin',
                'aria-pressed': () => isToolActive('place'),
            }),
        );
}

/** A button that toggles the selection of layer `name`. @param {string} name */
export const createLayerButton = (name) =>
    createButton(
        createElement('span', { class: 'clip' }, name),
        () => (selectedLayer.value = selectedLayer.value === name ? null : name),
        { class: 'entry plain grow', 'aria-expanded': () => selectedLayer.value === name },
    );
