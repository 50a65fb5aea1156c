// Generated tiles at map coordinates.

export const EAST = 499712; // a multiple of 512, so that the tiles share a cell of the quadtree
export const TILE_SIZE = 100;
const CELLS_PER_TILE = 8;

/** Returns an OBJ file with a sloping ground and, at its center, a flat roof at `roofHeight`. */
export function buildTile(column, row, roofHeight = 30) {
    const lines = [`o ground-${column}-${row}`];
    const addQuad = (x, z, size, getHeight) => {
        for (const [i, j] of [
            [0, 0],
            [0, 1],
            [1, 1],
            [1, 0],
        ])
            lines.push(`v ${EAST + x + i * size} ${getHeight(x + i * size)} ${z + j * size}`);
        lines.push('f -4 -3 -2 -1');
    };
    const step = TILE_SIZE / CELLS_PER_TILE;
    for (let i = 0; i < CELLS_PER_TILE ** 2; i++)
        addQuad(
            column * TILE_SIZE + (i % CELLS_PER_TILE) * step,
            row * TILE_SIZE + Math.floor(i / CELLS_PER_TILE) * step,
            step,
            (x) => x / 50,
        );
    lines.push('o roof');
    addQuad(column * TILE_SIZE + 30, row * TILE_SIZE + 30, 40, () => roofHeight);
    return lines.join('\n');
}
