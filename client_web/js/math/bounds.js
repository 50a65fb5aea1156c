/** Axis-aligned bounding boxes, and the transform that a view applies to a layer. */
import { addVectors, getDirection, lerpVectors, subtractVectors } from './vector.js';

/**
 * @typedef {import('./vector.js').Vector} Vector
 * @typedef {{min: Vector, max: Vector}} Bounds
 * @typedef {{pivot: Vector, position: Vector, scale: Vector, turn: number}} Transform Scales about `pivot`, rotates
 *     by `turn` degrees clockwise about Y, and moves `pivot` to `position`.
 */

/** @type {(bounds: Bounds) => Vector} */
export const getBaseCenter = ({ min, max }) => lerpVectors(min, max, 0.5).with(1, min[1]);

/** Returns the four corners of the base, in order around it. @type {(bounds: Bounds) => Vector[]} */
export const listBaseCorners = ({ min, max }) => [
    min,
    min.with(0, max[0]),
    max.with(1, min[1]),
    min.with(2, max[2]),
];

/** @type {(points: Vector[]) => Bounds} */
export function enclosePoints(points) {
    const [min, max] = [Math.min, Math.max].map((select) =>
        [0, 1, 2].map((axis) => select(...points.map((point) => point[axis]))),
    );
    return { min, max };
}

/** @type {(boundsList: Bounds[]) => Bounds} */
export const uniteBounds = (boundsList) => enclosePoints(boundsList.flatMap(({ min, max }) => [min, max]));

/** @type {(point: Vector, transform: Transform) => Vector} */
export function transformPoint(point, { pivot, position, scale, turn }) {
    const [x, y, z] = subtractVectors(point, pivot).map((offset, axis) => offset * scale[axis]);
    const raised = position.with(1, position[1] + y);
    return addVectors(addVectors(raised, getDirection(turn + 90), x), getDirection(turn), -z);
}

/** @type {(bounds: Bounds, transform: Transform) => Bounds} */
export const transformBounds = (bounds, transform) =>
    enclosePoints([...listBaseCorners(bounds), bounds.max].map((point) => transformPoint(point, transform)));
