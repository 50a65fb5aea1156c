// Helpers for small sites that are made of boxes. A box is [min, max], each [x, y, z].
import assert from 'node:assert/strict';

export const SITE = { latitude: 52, longitude: 0 };

export const createBox = (x0, y0, z0, x1, y1, z1) => [
    [x0, y0, z0],
    [x1, y1, z1],
];

export const createRectangle = (x0, y0, x1, y1) => [
    [x0, y0],
    [x1, y0],
    [x1, y1],
    [x0, y1],
];

export const GROUND = createBox(-100, -1, -100, 100, 0, 100);

export function assertNear(actual, expected, tolerance, label = '') {
    assert.ok(
        Math.abs(actual - expected) <= tolerance,
        `${label} ${actual} is not within ${tolerance} of ${expected}`,
    );
}
