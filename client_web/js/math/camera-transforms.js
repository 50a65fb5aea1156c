/** Camera transformations. Each returns a new camera and introduces no roll. */
import {
    getCameraBasis,
    getFocusDistance,
    getHalfViewHeight,
    getOrientation,
    getViewDepth,
    intersectHorizontalPlane,
    isOrthographic,
    orientCamera,
    translateCamera,
    unprojectPoint,
} from './camera.js';
import {
    addVectors,
    clampValue,
    computeDotProduct,
    getAngleDelta,
    getDirection,
    lerpScalars,
    lerpVectors,
    normalizeVector,
    scaleVector,
    subtractVectors,
    toRadians,
} from './vector.js';

/**
 * @typedef {import('./vector.js').Vector} Vector
 * @typedef {import('./camera.js').Camera} Camera
 * @typedef {import('./camera.js').ScreenPoint} ScreenPoint
 */

const MAX_PITCH = 85;
/** Rays with a smaller downward sine hit the ground too far away for stable panning. */
const MIN_RAY_SINE = 0.15;

/**
 * Rotates the camera about its own position.
 * @type {(camera: Camera, yawDelta: number, pitchDelta: number) => Camera}
 */
export function rotateCamera(camera, yawDelta, pitchDelta) {
    const { heading, pitch } = getOrientation(camera);
    return orientCamera(camera, {
        heading: heading + yawDelta,
        pitch: clampValue(pitch + pitchDelta, -90, MAX_PITCH),
    });
}

/**
 * Rotates the camera about `pivot`, which keeps its screen position.
 * @type {(camera: Camera, pivot: Vector, yawDelta: number, pitchDelta: number) => Camera}
 */
export function orbitCamera(camera, pivot, yawDelta, pitchDelta) {
    const rotated = rotateCamera(camera, yawDelta, pitchDelta);
    const [before, after] = [getCameraBasis(camera), getCameraBasis(rotated)];
    const pivotOffset = subtractVectors(pivot, camera.position);
    const lateral = addVectors(
        scaleVector(after.right, computeDotProduct(pivotOffset, before.right)),
        after.up,
        computeDotProduct(pivotOffset, before.up),
    );
    return translateCamera(
        rotated,
        subtractVectors(
            pivotOffset,
            addVectors(lateral, after.forward, computeDotProduct(pivotOffset, before.forward)),
        ),
    );
}

/**
 * Translates the camera horizontally so that `anchorPoint` follows the pointer.
 * @type {(camera: Camera, anchorPoint: Vector, from: ScreenPoint, to: ScreenPoint) => Camera}
 */
export function panCamera(camera, anchorPoint, from, to) {
    const [start, end] = [from, to].map((screenPoint) => {
        const ray = normalizeVector(
            subtractVectors(unprojectPoint(camera, screenPoint, 1), unprojectPoint(camera, screenPoint, 0)),
        );
        return ray[1] < -MIN_RAY_SINE ? intersectHorizontalPlane(camera, screenPoint, anchorPoint[1]) : null;
    });
    if (start && end) return translateCamera(camera, subtractVectors(start, end));

    // Near the horizon, pan by the screen-space delta at the anchor depth instead.
    const halfHeight = getHalfViewHeight(camera, Math.abs(getViewDepth(camera, anchorPoint)));
    const lateral = scaleVector(getCameraBasis(camera).right, (from[0] - to[0]) * halfHeight);
    return translateCamera(
        camera,
        addVectors(lateral, getDirection(getOrientation(camera).heading), 2 * (from[1] - to[1]) * halfHeight),
    );
}

/**
 * Scales the distance to `point` by `factor`. The point keeps its screen position and sets the focus depth.
 * @type {(camera: Camera, point: Vector, factor: number) => Camera}
 */
export function zoomCamera(camera, point, factor) {
    const offset = scaleVector(subtractVectors(point, camera.position), 1 - factor);
    if (!isOrthographic(camera)) {
        return orientCamera(
            translateCamera(camera, offset),
            getOrientation(camera),
            getViewDepth(camera, point) * factor,
        );
    }
    const { forward } = getCameraBasis(camera);
    return {
        ...translateCamera(camera, addVectors(offset, forward, -computeDotProduct(offset, forward))),
        height: camera.height * factor,
    };
}

/**
 * Returns a camera that looks at `point` with the given orientation from distance `range`.
 * @type {(camera: Camera, point: Vector, orientation: import('./camera.js').Orientation, range: number) => Camera}
 */
export function aimCameraAt(camera, point, { heading, pitch }, range) {
    const position = addVectors(point, getDirection(heading, pitch), -range);
    return orientCamera({ ...camera, position }, { heading, pitch }, range);
}

/**
 * Returns the distance at which a perspective camera has the same view height as `camera` has at its target.
 * @type {(camera: Camera) => number}
 */
export const getEquivalentDistance = (camera) =>
    getHalfViewHeight(camera, getFocusDistance(camera)) / Math.tan(toRadians(camera.fov / 2));

/**
 * Interpolates between cameras for `fraction` in [0, 1]. Distance is interpolated geometrically and the
 * target in proportion to it, for uniform screen-space motion. Mixed projections interpolate in perspective.
 * @type {(from: Camera, to: Camera, fraction: number) => Camera}
 */
export function interpolateCameras(from, to, fraction) {
    if (fraction >= 1) return to;
    const [start, end] = [getOrientation(from), getOrientation(to)];
    const pose = {
        heading: start.heading + getAngleDelta(start.heading, end.heading) * fraction,
        pitch: lerpScalars(start.pitch, end.pitch, fraction),
    };
    const ratio = getEquivalentDistance(to) / getEquivalentDistance(from);
    const rangeScale = ratio ** fraction;
    const point = lerpVectors(
        from.target,
        to.target,
        Math.abs(ratio - 1) < 1e-6 ? fraction : (rangeScale - 1) / (ratio - 1),
    );
    if (isOrthographic(from) && isOrthographic(to)) {
        return aimCameraAt({ ...to, height: from.height * rangeScale }, point, pose, getFocusDistance(to));
    }
    return aimCameraAt(
        { ...to, projection: 'perspective' },
        point,
        pose,
        getEquivalentDistance(from) * rangeScale,
    );
}
