/** Projects overlays with the displayed frame's camera, so that they stay aligned during motion. */
import {
    getCameraBasis,
    getHalfViewHeight,
    getOrientation,
    getViewDepth,
    projectPoint,
    projectPolygon,
} from '../math/camera.js';
import { addVectors, getDirection, scaleVector } from '../math/vector.js';
import { getCamera, isCompleteCamera } from '../state/scene.js';
import { displayedView, toPixels } from '../viewport/canvas.js';

/** @typedef {import('../math/vector.js').Vector} Vector */

/** The movement of a handle per key press, in ScreenPoint units. */
const KEY_STEP = 0.02;
/** @type {Record<string, number[]>} */
export const ARROW_DIRECTIONS = {
    ArrowLeft: [-1, 0],
    ArrowRight: [1, 0],
    ArrowUp: [0, 1],
    ArrowDown: [0, -1],
};

/** @returns {import('../math/camera.js').Camera | null} */
export const getDisplayedCamera = () =>
    isCompleteCamera(displayedView.value?.camera) ? displayedView.value?.camera : getCamera();

/**
 * Returns properties that position an element of class `marker` at a world-space point.
 * @param {() => Vector | null | undefined} getPosition
 */
export function bindToWorldPoint(getPosition) {
    function getPixel() {
        const [camera, position] = [getPosition() && getDisplayedCamera(), getPosition()];
        const screenPoint = camera && position && projectPoint(camera, position);
        return screenPoint && toPixels(screenPoint);
    }
    return {
        hidden: () => !getPixel(),
        '--at': () => (getPixel() || [0, 0]).map((value) => `${value.toFixed(1)}px`).join(' '),
    };
}

/** Returns a closed SVG subpath. @param {Vector[]} vertices */
export function formatPolygonPath(vertices) {
    const camera = vertices.length > 0 && getDisplayedCamera();
    const pixels = camera
        ? projectPolygon(camera, vertices).map((screenPoint) =>
              toPixels(screenPoint).map((value) => value.toFixed(1)),
          )
        : [];
    return pixels.length > 0 ? `M${pixels.join(' ')}Z` : '';
}

/** Returns the metres per ScreenPoint unit at `position`. @param {Vector} position */
export function getWorldScale(position) {
    const camera = getCamera();
    return camera ? getHalfViewHeight(camera, Math.abs(getViewDepth(camera, position))) : 0;
}

/** Returns the horizontal movement of a handle for an arrow key. @param {Vector} position @param {string} key */
export function getArrowMovement(position, key) {
    const [camera, [right, forward]] = [getCamera(), ARROW_DIRECTIONS[key]];
    if (!camera) return [0, 0, 0];
    const direction = addVectors(
        scaleVector(getCameraBasis(camera).right, right),
        getDirection(getOrientation(camera).heading),
        forward,
    );
    return scaleVector(direction, KEY_STEP * getWorldScale(position));
}
