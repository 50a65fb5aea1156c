/** The selected layer's gizmo: its footprint, a translation handle and a rotation handle. */
import { createElement, createIcon, createSvgElement } from '../lib/dom.js';
import { listBaseCorners, transformPoint } from '../math/bounds.js';
import { intersectHorizontalPlane } from '../math/camera.js';
import { addVectors, getAzimuth, getDirection, normalizeAngle, subtractVectors } from '../math/vector.js';
import { getLayerPlacement } from '../state/layers.js';
import { findAddition, selectedLayer, transformLayer } from '../state/proposals.js';
import { getCamera, getSceneSize } from '../state/scene.js';
import { showError } from '../state/toasts.js';
import { getScreenPoint } from '../viewport/canvas.js';
import { findSurfaceBelow } from '../viewport/pick.js';
import { addDragHandler } from '../widgets/drag.js';
import {
    ARROW_DIRECTIONS,
    bindToWorldPoint,
    formatPolygonPath,
    getArrowMovement,
    getWorldScale,
} from './projection.js';

/**
 * @typedef {import('../math/vector.js').Vector} Vector
 * @typedef {import('../state/layers.js').LayerPlacement & {name: string}} Footprint
 */

/** The offset of the rotation handle, in ScreenPoint units. */
const HANDLE_GAP = 0.12;
const KEY_ROTATION_DEGREES = 5;
/** As a multiple of the scene size: about a metre for a city district. */
const GROUND_SEARCH_OFFSET = 0.001;

/** @returns {Footprint | null} */
function getFootprint() {
    const name = selectedLayer.value;
    const placement = name && getLayerPlacement(name);
    return placement ? { ...placement, name } : null;
}

function getFootprintVertices() {
    const footprint = getFootprint();
    return footprint
        ? listBaseCorners(footprint.bounds).map((corner) => transformPoint(corner, footprint))
        : [];
}

function getRotationHandlePosition() {
    const footprint = getFootprint();
    return (
        footprint &&
        addVectors(
            transformPoint(footprint.pivot.with(0, footprint.bounds.max[0]), footprint),
            getDirection(footprint.turn + 90),
            HANDLE_GAP * getWorldScale(footprint.position),
        )
    );
}

/**
 * @param {string} iconName
 * @param {string} label
 * @param {() => Vector | null | undefined} getPosition
 * @param {(footprint: Footprint, planePoint: Vector) => object} getDragPatch The layer's patch for a pointer
 *     at this point.
 * @param {(footprint: Footprint, key: string) => object} getKeyPatch Its patch for an arrow key.
 * @param {() => unknown} [onEnd]
 */
function createHandle(iconName, label, getPosition, getDragPatch, getKeyPatch, onEnd) {
    /** @param {KeyboardEvent} event */
    function handleKeyDown(event) {
        const footprint = getFootprint();
        if (footprint && Object.hasOwn(ARROW_DIRECTIONS, event.key))
            transformLayer(footprint.name, getKeyPatch(footprint, event.key));
    }
    /** @param {PointerEvent} event */
    function handleDragMove(event) {
        const [footprint, camera] = [getFootprint(), getCamera()];
        const planePoint =
            footprint &&
            camera &&
            intersectHorizontalPlane(camera, getScreenPoint(event), footprint.position[1]);
        if (footprint && planePoint) transformLayer(footprint.name, getDragPatch(footprint, planePoint));
    }
    const element = createElement(
        'button',
        {
            class: 'marker handle',
            title: label,
            'aria-label': label,
            onkeydown: handleKeyDown,
            onkeyup: (/** @type {KeyboardEvent} */ { key }) =>
                Object.hasOwn(ARROW_DIRECTIONS, key) && onEnd?.(),
            ...bindToWorldPoint(getPosition),
        },
        createIcon(iconName),
    );
    return addDragHandler(element, () => ({ onMove: handleDragMove, onEnd }));
}

/**
 * Snaps one of the scene's own layers to the ground after a drag. Searches from just above its base, so that it does not snap to
 * a roof, and then from above the scene, in case it is inside terrain.
 */
async function snapLayerToGround() {
    const footprint = getFootprint();
    if (!footprint || findAddition(footprint.name)) return;
    const { name, position: from } = footprint;
    const position =
        (await findSurfaceBelow(from, GROUND_SEARCH_OFFSET * getSceneSize(), name)) ??
        (await findSurfaceBelow(from, getSceneSize(), name));
    if (position && getFootprint()?.position === from) transformLayer(name, { position });
}

export const createLayerGizmo = () => [
    createSvgElement(
        'svg',
        { class: 'overlay', 'aria-hidden': true },
        createSvgElement('path', { class: 'footprint', d: () => formatPolygonPath(getFootprintVertices()) }),
    ),
    createHandle(
        'move',
        'Move the layer',
        () => getFootprint()?.position,
        (_, position) => ({ position }),
        ({ position }, key) => ({ position: addVectors(position, getArrowMovement(position, key)) }),
        () => snapLayerToGround().catch(showError),
    ),
    createHandle(
        'turn',
        'Turn the layer',
        getRotationHandlePosition,
        (footprint, planePoint) => ({
            turn: Math.round(
                normalizeAngle(
                    getAzimuth(subtractVectors(planePoint, footprint.position)) - 90 - footprint.northTurn,
                ),
            ),
        }),
        (footprint, key) => ({
            turn: normalizeAngle(
                footprint.turn -
                    footprint.northTurn +
                    KEY_ROTATION_DEGREES * (ARROW_DIRECTIONS[key][0] + ARROW_DIRECTIONS[key][1]),
            ),
        }),
    ),
];
