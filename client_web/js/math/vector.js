/** Vector operations on plain arrays, as stored in a view. Angles are in degrees. */

/** @typedef {number[]} Vector */

export const UP = [0, 1, 0];

/** @type {(degrees: number) => number} */
export const toRadians = (degrees) => (degrees * Math.PI) / 180;

/** @type {(radians: number) => number} */
export const toDegrees = (radians) => (radians * 180) / Math.PI;

/** @type {(value: number, min: number, max: number) => number} */
export const clampValue = (value, min, max) => Math.min(Math.max(value, min), max);

/** @type {(from: number, to: number, fraction: number) => number} */
export const lerpScalars = (from, to, fraction) => from + (to - from) * fraction;

/** Wraps `angle` to [0, 360). @type {(angle: number) => number} */
export const normalizeAngle = (angle) => ((angle % 360) + 360) % 360;

/** Returns the shortest signed rotation, in [-180, 180). @type {(from: number, to: number) => number} */
export const getAngleDelta = (from, to) => normalizeAngle(to - from + 180) - 180;

/** @type {(a: Vector, b: Vector, factor?: number) => Vector} */
export const addVectors = (a, b, factor = 1) => a.map((value, axis) => value + b[axis] * factor);

/** @type {(a: Vector, b: Vector) => Vector} */
export const subtractVectors = (a, b) => addVectors(a, b, -1);

/** @type {(a: Vector, factor: number) => Vector} */
export const scaleVector = (a, factor) => a.map((value) => value * factor);

/** @type {(from: Vector, to: Vector, fraction: number) => Vector} */
export const lerpVectors = (from, to, fraction) => addVectors(from, subtractVectors(to, from), fraction);

/** @type {(a: Vector, b: Vector) => number} */
export const computeDotProduct = (a, b) => a.reduce((sum, value, axis) => sum + value * b[axis], 0);

/** @type {(a: Vector, b: Vector) => number} */
export const computeDistance = (a, b) => Math.hypot(...subtractVectors(a, b));

/** @type {(a: Vector) => Vector} */
export const normalizeVector = (a) => scaleVector(a, 1 / Math.hypot(...a));

/** @type {(a: Vector, b: Vector) => Vector} */
export const computeCrossProduct = (a, b) => [
    a[1] * b[2] - a[2] * b[1],
    a[2] * b[0] - a[0] * b[2],
    a[0] * b[1] - a[1] * b[0],
];

/** Returns the angle clockwise from -Z. @type {(direction: Vector) => number} */
export const getAzimuth = (direction) => normalizeAngle(toDegrees(Math.atan2(direction[0], -direction[2])));

/** @type {(azimuth: number, elevation?: number) => Vector} */
export function getDirection(azimuth, elevation = 0) {
    const horizontal = Math.cos(toRadians(elevation));
    return [
        Math.sin(toRadians(azimuth)) * horizontal,
        Math.sin(toRadians(elevation)),
        -Math.cos(toRadians(azimuth)) * horizontal,
    ];
}

/** Converts [x, y, z] to [easting, northing, height]. @type {(point: Vector) => Vector} */
export const toMapPoint = ([x, y, z]) => [x, 0 - z, y];

/** The inverse of toMapPoint. @type {(point: Vector) => Vector} */
export const toWorldPoint = ([easting, northing, height]) => [easting, height, 0 - northing];

/** @type {(point: Vector) => Vector} */
export const roundToMillimeters = (point) => point.map((value) => Math.round(value * 1000) / 1000 + 0);
