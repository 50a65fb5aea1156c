/** Ray queries through the server's `pick` method. */
import { applyMergePatch } from '../lib/merge-patch.js';
import { UP, addVectors, clampValue, scaleVector } from '../math/vector.js';
import { callMethod } from '../net/connection.js';
import { getViewWithCamera } from '../state/scene.js';
import { addImageSize, imageSize, view } from '../state/view.js';
import { toPixels } from './canvas.js';

/**
 * @typedef {import('../lib/merge-patch.js').Json} Json
 * @typedef {import('../math/vector.js').Vector} Vector
 * @typedef {import('../math/camera.js').ScreenPoint} ScreenPoint
 * @typedef {{position: Vector, normal: Vector, depth: number, layer: string | null, object?: import('../state/objects.js').SceneObject | null, sunlight?: number, hours?: number}} Hit
 */

/** Odd, so that the center pixel lies on the ray. */
const RAY_IMAGE_SIZE = 9;
const MAX_RAY_VIEW_HEIGHT = 1;
/** A view patch that disables shadow rendering. */
const SURFACE_ONLY = { output: null, compare: null, shadow: { technique: 'none' }, image: { samples: null } };

/** A view patch that selects the comparison side under `screenPoint`. @param {ScreenPoint} screenPoint */
function createSidePatch(screenPoint) {
    const { mode, divider = 0.5, with: other = {} } = view.peek().compare ?? {};
    const size = imageSize.peek();
    return mode === 'split' && toPixels(screenPoint, size)[0] > divider * size.width ? other : {};
}

/** @param {Json} params @returns {Promise<Hit | null>} */
async function requestPick(params) {
    const result = await callMethod('pick', params);
    return result.hit ? result : null;
}

/**
 * Resolves to null on a miss.
 * @param {ScreenPoint} screenPoint
 * @param {Json} patch A view patch for this request only.
 */
export function pickScreenPoint(screenPoint, patch = SURFACE_ONLY) {
    const sideView = applyMergePatch(addImageSize(getViewWithCamera()), createSidePatch(screenPoint));
    const size = imageSize.peek();
    const [x, y] = toPixels(screenPoint, size).map(Math.floor);
    return requestPick({
        view: applyMergePatch(sideView, patch),
        x: clampValue(x, 0, size.width - 1),
        y: clampValue(y, 0, size.height - 1),
    });
}

/**
 * Picks `point` with a small orthographic camera placed `clearance` metres along `normal`.
 * @param {Json} viewJson
 * @param {Vector} point
 * @param {Vector} normal
 * @param {number} clearance
 */
function pickAlongNormal(viewJson, point, normal, clearance) {
    const up = Math.abs(normal[1]) > 0.5 ? [0, 0, -1] : UP;
    const camera = {
        position: addVectors(point, scaleVector(normal, clearance)),
        target: point,
        up,
        projection: 'orthographic',
        height: Math.min(clearance, MAX_RAY_VIEW_HEIGHT),
    };
    const image = { width: RAY_IMAGE_SIZE, height: RAY_IMAGE_SIZE };
    const centerPixel = Math.floor(RAY_IMAGE_SIZE / 2);
    return requestPick({ view: { ...viewJson, camera, image }, x: centerPixel, y: centerPixel });
}

/** @param {string} [ignoredLayer] A layer to hide. */
const createSurfacePatch = (ignoredLayer) =>
    ignoredLayer ? { ...SURFACE_ONLY, layers: { [ignoredLayer]: { visible: false } } } : SURFACE_ONLY;

/**
 * Finds the first surface below `point` raised by `heightOffset` metres.
 * @param {Vector} point
 * @param {number} heightOffset
 * @param {string} [ignoredLayer]
 */
export async function findSurfaceBelow(point, heightOffset, ignoredLayer) {
    return (
        await pickAlongNormal(
            applyMergePatch(view.peek(), createSurfacePatch(ignoredLayer)),
            point,
            UP,
            heightOffset,
        )
    )?.position;
}

/**
 * Returns the metres from `eye` to the first surface along `direction`, or Infinity.
 * @param {Vector} eye
 * @param {Vector} direction
 */
export async function measureRayDistance(eye, direction) {
    const hit = await pickAlongNormal(
        applyMergePatch(view.peek(), SURFACE_ONLY),
        addVectors(eye, direction),
        scaleVector(direction, -1),
        1,
    );
    return hit?.depth ?? Infinity;
}

/**
 * Finds the surface at `screenPoint` or, if that is a wall, the ground `wallOffset` metres from its base.
 * @param {ScreenPoint} screenPoint
 * @param {number} wallOffset
 * @param {string} [ignoredLayer]
 */
export async function findGroundPoint(screenPoint, wallOffset, ignoredLayer) {
    const hit = await pickScreenPoint(screenPoint, createSurfacePatch(ignoredLayer));
    if (!hit || hit.normal[1] > 0.5) return hit?.position;
    return findSurfaceBelow(addVectors(hit.position, hit.normal, wallOffset), wallOffset, ignoredLayer);
}
