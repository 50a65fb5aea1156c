// Heights above the ground stand on the terrain as it is drawn, however either layer is placed or divided.
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { after, before, test } from 'node:test';

import { connectClient } from '../support/rpc-client.js';
import { createTempDirectory, startServer } from '../support/server.js';

const EAST = 500000;
const NORTH = 5700000;

/** One row of cells of 100 m. */
const buildGrid = (x, heights) =>
    `ncols ${heights.length}\nnrows 1\nxllcorner ${EAST + x}\nyllcorner ${NORTH}\ncellsize 100\n${heights.join(' ')}\n`;

/** A building of 10 x 10 x 10 m for each id, centered on its x. */
function buildFootprints(centers) {
    const buildRing = (x) =>
        [-5, 5, 5, -5, -5].map((offset, i) => [EAST + x + offset, NORTH + (i & 2 ? 55 : 45)]);
    return JSON.stringify({
        type: 'FeatureCollection',
        crs: { type: 'name', properties: { name: 'EPSG:25833' } },
        features: Object.entries(centers).map(([id, x]) => ({
            type: 'Feature',
            properties: { id, height: 10 },
            geometry: { type: 'Polygon', coordinates: [buildRing(x)] },
        })),
    });
}

const buildWall = (x) =>
    `o wall${x}\nv ${EAST + x} 0 -${NORTH}\nv ${EAST + x + 5} 0 -${NORTH}\nv ${EAST + x} 10 -${NORTH}\nf 1 2 3\n`;

// The terrain is at 100 m for x from 0 to 200, and at 120 m from there to 500.
const FILES = {
    'dtm/1.asc': buildGrid(0, [100, 100]),
    'dtm/2.asc': buildGrid(200, [120, 120, 120]),
    'pair.geojson': buildFootprints({ a: 100, b: 400 }),
    'pair/1.geojson': buildFootprints({ a: 100 }),
    'pair/2.geojson': buildFootprints({ b: 400 }),
    'beyond.geojson': buildFootprints({ a: 100, b: -300 }),
    'beyond/1.geojson': buildFootprints({ a: 100 }),
    'beyond/2.geojson': buildFootprints({ b: -300 }),
    'download/buildings.geojson': buildFootprints({ a: 100, b: 400 }),
    'download/dtm1.asc': buildGrid(0, [100, 100]),
    'download/dtm2.asc': buildGrid(200, [120, 120, 120]),
    'walls/1.obj': buildWall(100),
    'walls/2.obj': buildWall(400),
};
const CENTER = [EAST + 250, 0, -NORTH - 50];

// The fields of the standing layer, those of the terrain, and the expected floors from west to east.
const CASES = {
    terrain_position: [{ model: 'pair' }, { position: CENTER }, [0, 20]],
    terrain_turn: [{ model: 'pair' }, { turn: 180 }, [120, 100]],
    terrain_scale: [{ model: 'pair' }, { scale: [1, 2, 1] }, [100, 140]],
    file_turn: [{ model: 'pair.geojson', turn: 180 }, {}, [100, 120]],
    tiles_turn: [{ model: 'pair', turn: 180 }, {}, [100, 120]],
    tiles_scale: [{ model: 'pair', scale: [0.1, 2, 1] }, {}, [120, 120]],
    tiles_position: [{ model: 'pair', position: CENTER, turn: 180 }, {}, [100, 120]],
    explicit_height: [{ model: 'pair', position: CENTER.with(1, 7) }, {}, [7, 7]],
    own_terrain: [{ model: 'download', position: [0, 7, 0], scale: [1, 2, 1] }, null, [7, 47]],
    mesh_tiles: [{ model: 'walls', up: 'y', heights: 'above_ground', class: 'building' }, {}, [100, 120]],
    file_beyond_terrain: [{ model: 'beyond.geojson' }, {}, [120, 100]],
    tile_beyond_terrain: [{ model: 'beyond' }, {}, [120, 100]],
};

let server, client;
before(async () => {
    const directory = createTempDirectory();
    const writeFile = (name, text) => {
        const path = join(directory, name);
        mkdirSync(dirname(path), { recursive: true });
        writeFileSync(path, text);
        return path;
    };
    for (const [name, text] of Object.entries(FILES)) writeFile(name, text);
    server = await startServer(
        Object.entries(CASES).map(([name, [buildings, terrain]]) => {
            const layers = { buildings, ...(terrain && { terrain: { model: 'dtm', ...terrain } }) };
            return writeFile(`${name}.scene.json`, JSON.stringify({ crs: 'EPSG:25833', layers }));
        }),
    );
    client = await connectClient(server);
});
after(() => server.stop());

for (const [scene, [, , expectedFloors]] of Object.entries(CASES))
    test(`buildings have the expected floors: ${scene}`, async () => {
        const { report } = await client.call('scene.info', { scene });
        const { objects } = await client.call('scene.objects', { scene, class: 'building' });
        const corners = objects.map(({ bounds }) => bounds.min).sort((a, b) => a[0] - b[0]);
        assert.deepEqual(
            corners.map((corner) => Math.round(corner[1] * 100) / 100 + 0),
            expectedFloors,
        );
        assert.equal(
            report.warnings.some((text) => /no terrain under .* 120\.0 m, the median terrain/.test(text)),
            scene.endsWith('beyond_terrain'),
        );
    });
