/** Camera orientation, and projection between world space and screen space. */
import {
    UP,
    addVectors,
    clampValue,
    computeCrossProduct,
    computeDistance,
    computeDotProduct,
    getAzimuth,
    getDirection,
    normalizeVector,
    scaleVector,
    subtractVectors,
    toDegrees,
    toRadians,
} from './vector.js';

/**
 * @typedef {import('./vector.js').Vector} Vector
 * @typedef {{position: Vector, target: Vector, up: Vector, fov: number, projection: string, height: number}} Camera
 * @typedef {number[]} ScreenPoint [x right, y up] from the viewport center, in units of half its height.
 * @typedef {{heading: number, pitch: number}} Orientation
 */

export const SCREEN_CENTER = [0, 0];
const STEEP_PITCH = 89;

/** @type {(camera: Camera) => boolean} */
export const isOrthographic = (camera) => camera.projection === 'orthographic';

/** @type {(camera: Camera) => number} */
export const getFocusDistance = (camera) => computeDistance(camera.position, camera.target);

/** @param {Camera} camera */
export function getCameraBasis(camera) {
    const forward = normalizeVector(subtractVectors(camera.target, camera.position));
    const right = normalizeVector(computeCrossProduct(forward, camera.up));
    return { forward, right, up: computeCrossProduct(right, forward) };
}

/**
 * Derives the heading from the right axis, so that it is defined when looking straight down.
 * @type {(camera: Camera) => Orientation}
 */
export function getOrientation(camera) {
    const { forward, right } = getCameraBasis(camera);
    return {
        heading: getAzimuth(computeCrossProduct(UP, right)),
        pitch: toDegrees(Math.asin(clampValue(forward[1], -1, 1))),
    };
}

/**
 * Sets the orientation without changing the position.
 * @type {(camera: Camera, getOrientation: Orientation, focus?: number) => Camera}
 */
export function orientCamera(camera, { heading, pitch }, focus = getFocusDistance(camera)) {
    return {
        ...camera,
        target: addVectors(camera.position, getDirection(heading, pitch), focus),
        up: Math.abs(pitch) > STEEP_PITCH ? getDirection(heading, pitch + 90) : UP,
    };
}

/** @type {(camera: Camera, offset: Vector) => Camera} */
export const translateCamera = (camera, offset) => ({
    ...camera,
    position: addVectors(camera.position, offset),
    target: addVectors(camera.target, offset),
});

/** Returns the metres per ScreenPoint unit at `depth`. @type {(camera: Camera, depth: number) => number} */
export const getHalfViewHeight = (camera, depth) =>
    isOrthographic(camera) ? camera.height / 2 : Math.tan(toRadians(camera.fov / 2)) * depth;

/** Returns the distance along the view axis, in metres. @type {(camera: Camera, point: Vector) => number} */
export const getViewDepth = (camera, point) =>
    computeDotProduct(subtractVectors(point, camera.position), getCameraBasis(camera).forward);

/** @type {(camera: Camera, screenPoint: ScreenPoint, depth: number) => Vector} */
export function unprojectPoint(camera, [x, y], depth) {
    const { forward, right, up } = getCameraBasis(camera);
    const lateral = addVectors(scaleVector(right, x), up, y);
    return addVectors(addVectors(camera.position, forward, depth), lateral, getHalfViewHeight(camera, depth));
}

/**
 * Returns a function that projects points, and gives null for those behind the camera.
 * @type {(camera: Camera) => (point: Vector) => ScreenPoint | null}
 */
export function createProjector(camera) {
    const { forward, right, up } = getCameraBasis(camera);
    const { position } = camera;
    // This runs for every marker in every frame, so it allocates no intermediate vectors.
    /** @type {(point: Vector, axis: Vector) => number} */
    const getOffsetAlong = (point, axis) =>
        (point[0] - position[0]) * axis[0] +
        (point[1] - position[1]) * axis[1] +
        (point[2] - position[2]) * axis[2];
    return (point) => {
        const depth = getOffsetAlong(point, forward);
        if (depth <= 0) return null;
        const halfHeight = getHalfViewHeight(camera, depth);
        return [getOffsetAlong(point, right) / halfHeight, getOffsetAlong(point, up) / halfHeight];
    };
}

/** @type {(camera: Camera, point: Vector) => ScreenPoint | null} */
export const projectPoint = (camera, point) => createProjector(camera)(point);

/**
 * Intersects the ray through `screenPoint` with the plane y = `height`. Returns null on a miss.
 * @type {(camera: Camera, screenPoint: ScreenPoint, height: number) => Vector | null}
 */
export function intersectHorizontalPlane(camera, screenPoint, height) {
    const start = unprojectPoint(camera, screenPoint, 0)[1];
    const depth = (height - start) / (unprojectPoint(camera, screenPoint, 1)[1] - start);
    return depth > 0 && Number.isFinite(depth) ? unprojectPoint(camera, screenPoint, depth) : null;
}

/**
 * Clips a polygon to the near plane (Sutherland-Hodgman) and projects it to screen space.
 * @type {(camera: Camera, vertices: Vector[]) => ScreenPoint[]}
 */
export function projectPolygon(camera, vertices) {
    const near = getFocusDistance(camera) / 1000;
    const distances = vertices.map((vertex) => getViewDepth(camera, vertex) - near);
    const clipped = vertices.flatMap((vertex, index) => {
        const next = vertices[(index + 1) % vertices.length];
        const [startDistance, endDistance] = [distances[index], distances[(index + 1) % vertices.length]];
        const intersection =
            startDistance * endDistance < 0
                ? [
                      addVectors(
                          vertex,
                          subtractVectors(next, vertex),
                          startDistance / (startDistance - endDistance),
                      ),
                  ]
                : [];
        return startDistance >= 0 ? [vertex, ...intersection] : intersection;
    });
    return /** @type {ScreenPoint[]} */ (clipped.map(createProjector(camera)));
}
