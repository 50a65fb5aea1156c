// Finds the glass of a product. Surface styles are optional in IFC, and their transparency is chosen for display.

/**
 * One representation item of a product. `vertices` has a position and a normal for each vertex, and `matrix` is
 * column-major and gives meters.
 * @typedef {{id: number, vertices: Float32Array, indices: Uint32Array, matrix: number[], color: number[]}} Item
 */

export const FLOATS_PER_VERTEX = 6;
const GLAZED_TYPES = /^Ifc(Window|Door|Plate|CurtainWall)/;
const GLASS_MATERIAL = /(?<![a-z])(glass?|glazing|verre|vidrio|vetro)(?![a-z])/i;
const OPAQUE_MATERIAL = /wool|fib(er|re)|foam|cellular|insulation|spandrel|opaque|mirror|frame|laine|lana/i;
const UNSTYLED_COLOR = [1, 1, 1, 1]; // web-ifc's default
const GLASS_COLOR = [0.6, 0.75, 0.85, 0.3];
const MAX_GLASS_OPACITY = 0.9;
/** In meters. No triangle on a frame member that is up to twice as wide has this inradius. */
const MIN_PANE_INRADIUS = 0.08;
const MIN_PARALLEL_COSINE = 0.9;

/**
 * Returns the unit normal and the inradius of each triangle that is wide enough for a pane.
 * @param {Item} item
 */
function listWideTriangles({ vertices, indices, matrix }) {
    const triangles = [];
    for (let first = 0; first + 2 < indices.length; first += 3) {
        const [a, b, c] = [0, 1, 2].map((corner) => {
            const [from, to] = [corner, (corner + 1) % 3].map((k) => indices[first + k] * FLOATS_PER_VERTEX);
            const [x, y, z] = [0, 1, 2].map((axis) => vertices[to + axis] - vertices[from + axis]);
            return [0, 1, 2].map((row) => matrix[row] * x + matrix[4 + row] * y + matrix[8 + row] * z);
        });
        const cross = [1, 2, 0].map((axis) => a[axis] * b[(axis + 1) % 3] - a[(axis + 1) % 3] * b[axis]);
        const length = Math.hypot(...cross);
        const inradius = length / (Math.hypot(...a) + Math.hypot(...b) + Math.hypot(...c));
        if (inradius >= MIN_PANE_INRADIUS)
            triangles.push({ normal: cross.map((value) => value / length), inradius });
    }
    return triangles;
}

/**
 * Returns the items with a wide triangle that is parallel to the widest one. A sill or a lining has none.
 * @param {Item[]} items
 */
function findPanes(items) {
    const triangles = items.map(listWideTriangles);
    const [widest] = triangles.flat().sort((a, b) => b.inradius - a.inradius);
    return items.filter((_, index) =>
        triangles[index].some(
            ({ normal }) =>
                Math.abs(normal.reduce((sum, value, axis) => sum + value * widest.normal[axis], 0)) >=
                MIN_PARALLEL_COSINE,
        ),
    );
}

/**
 * Changes the `color` of the items that are glass to one that the importer draws as glass.
 * @param {Item[]} items
 * @param {import('./attributes.js').ProductAttributes} attributes
 */
export function markGlass(items, { type, materials }) {
    const translucentItems = items.filter(({ color }) => color[3] <= MAX_GLASS_OPACITY);
    for (const { color } of GLAZED_TYPES.test(type) ? translucentItems : [])
        color[3] = Math.min(color[3], GLASS_COLOR[3]);
    const isGlass =
        materials?.length &&
        materials.every((name) => GLASS_MATERIAL.test(name) && !OPAQUE_MATERIAL.test(name));
    if (translucentItems.length || !(type.startsWith('IfcWindow') || isGlass)) return;
    const unstyledItems = items.filter(({ color }) => String(color) === String(UNSTYLED_COLOR));
    for (const pane of findPanes(unstyledItems)) pane.color = [...GLASS_COLOR];
}
