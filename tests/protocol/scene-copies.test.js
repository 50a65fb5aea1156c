// Files and objects that a layer repeats, through the socket.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';

import { writeCityJson } from '../support/cityjson.js';
import { writeGlb } from '../support/glb.js';
import { connectClient } from '../support/rpc-client.js';
import { createTempDirectory, startServer } from '../support/server.js';
import { createBox } from '../support/sites.js';

/** Returns a cube of 10 m for writeCityJson. */
const buildHouse = (east, north = 0) => ({
    box: [
        [east, north, 0],
        [east + 10, north + 10, 10],
    ],
});

test('a download with an empty first tile, a copy and a stray file gives the clean scene', async () => {
    const directory = createTempDirectory();
    const buildings = { house: buildHouse(0) };
    for (const name of ['clean', 'untidy']) {
        mkdirSync(join(directory, name));
        // Two UTM zones meet between the tiles, at 12 degrees east.
        writeCityJson(join(directory, name, 'b.city.json'), 25832, [705000, 5765000], buildings);
        writeCityJson(join(directory, name, 'c.city.json'), 25833, [294200, 5765000], buildings);
        writeFileSync(
            join(directory, `${name}.scene.json`),
            JSON.stringify({ layers: { city: { model: name } } }),
        );
    }
    writeCityJson(join(directory, 'untidy', 'a.city.json'), 25832, [705000, 5765000], {});
    copyFileSync(join(directory, 'untidy', 'c.city.json'), join(directory, 'untidy', 'c2.city.json'));
    writeFileSync(join(directory, 'untidy', 'stray.obj'), 'v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3');
    const server = await startServer(
        ['clean', 'untidy'].map((name) => join(directory, `${name}.scene.json`)),
    );
    const client = await connectClient(server);
    const [clean, untidy] = await Promise.all(
        ['clean', 'untidy'].map((scene) => client.call('scene.info', { scene })),
    );
    assert.ok(clean.bounds.max[0] - clean.bounds.min[0] < 5000);
    assert.deepEqual(
        [untidy.bulk_bounds, untidy.site, untidy.crs, untidy.objects],
        [clean.bounds, clean.site, 'EPSG:25832', 3],
    );
    assert.match(
        untidy.report.warnings.join(),
        /a\.city\.json: skipped.*copy skipped: c2\.city\.json.*stray\.obj: outliers/,
    );
    await server.stop();
});

test('a file with the bounds and triangle count of another is kept if its geometry differs', async (context) => {
    const directory = createTempDirectory();
    const tiles = {
        a: { southwest: buildHouse(0, 0), northeast: buildHouse(50, 50) },
        b: { southeast: buildHouse(50, 0), northwest: buildHouse(0, 50) },
    };
    for (const [name, buildings] of Object.entries(tiles))
        writeCityJson(join(directory, `${name}.city.json`), 25832, [500000, 5765000], buildings);
    const server = await startServer([directory, '--merge']);
    context.after(() => server.stop());
    const { objects, report } = await (await connectClient(server)).call('scene.info');
    assert.deepEqual([objects, report.warnings], [4, []]);
});

test('a shared id names the same building after tiles and layers are added or removed', async (context) => {
    const directory = createTempDirectory();
    for (const [name, east] of Object.entries({ a: 0, b: 100, c: 200 }))
        writeCityJson(join(directory, `${name}.city.json`), 25832, [500000, 5765000], {
            1: buildHouse(east),
        });
    const createLayer = (name) => ({ model: `${name}.city.json` });
    for (const name of ['b', 'c'])
        copyFileSync(join(directory, `${name}.city.json`), join(directory, `old-${name}.city.json`));
    const scenes = {
        old: { city: createLayer('old-*') },
        extended: { city: createLayer('?') },
        reduced: { city: createLayer('c') },
        designs: { first: createLayer('c'), second: createLayer('old-c') },
        reordered: { second: createLayer('old-c'), added: createLayer('c'), first: createLayer('c') },
    };
    const paths = Object.entries(scenes).map(([name, layers]) => {
        writeFileSync(join(directory, `${name}.scene.json`), JSON.stringify({ layers }));
        return join(directory, `${name}.scene.json`);
    });
    const server = await startServer(paths);
    context.after(() => server.stop());
    const client = await connectClient(server);
    const listObjects = async (scene, ids) => (await client.call('scene.objects', { scene, ids })).objects;
    const [, { id }] = await listObjects('old');
    for (const scene of ['old', 'extended', 'reduced'])
        assert.equal((await listObjects(scene, [id]))[0].bounds.min[0], 500200, scene);
    for (const { id, layer } of await listObjects('designs'))
        assert.equal((await listObjects('reordered', [id]))[0].layer, layer);
});

test('layers that place one file twice have objects of their own', async (context) => {
    const directory = createTempDirectory();
    // The objects of CityJSON belong to triangles, and those of glTF to instances.
    writeCityJson(join(directory, 'house.city.json'), 25832, [500000, 5765000], { house: buildHouse(0) });
    writeGlb(directory, 'house', [createBox(0, 0, 0, 10, 10, 10)]);
    const paths = ['house.city.json', 'house.glb'].map((model, i) => {
        const layers = {
            west: { model, position: [-20, 0, 0], class: 'building' },
            east: { model, position: [20, 0, 0], class: 'building' },
        };
        writeFileSync(join(directory, `twins${i}.scene.json`), JSON.stringify({ layers }));
        return join(directory, `twins${i}.scene.json`);
    });
    const server = await startServer(paths);
    context.after(() => server.stop());
    const client = await connectClient(server);
    for (const scene of ['twins0', 'twins1']) {
        const { objects } = await client.call('scene.objects', { scene });
        assert.deepEqual(
            objects.map(({ layer, bounds }) => [layer, bounds.min[0], bounds.max[0]]),
            [
                ['west', -25, -15],
                ['east', 15, 25],
            ],
        );
        const view = {
            scene,
            objects: { hidden: [objects[0].id] },
            camera: { projection: 'orthographic', height: 40, position: [0, 100, 0], target: [0, 0, 0] },
            image: { width: 2, height: 1 },
        };
        assert.deepEqual([...(await client.captureArray(view, 'depth')).values].map(Math.round), [100, 90]);
    }
});

describe('objects that several tiles have', () => {
    // From west to east. The ids 1, 2 and 3 are row numbers of the files c and d.
    const tiles = {
        a: { repeated: buildHouse(0), cut: buildHouse(20) },
        b: { repeated: buildHouse(0), cut: buildHouse(30), other: buildHouse(50) },
        c: { 1: buildHouse(70), 2: buildHouse(0, 50), 3: buildHouse(0, 70) },
        d: { 1: buildHouse(80), 2: buildHouse(50, 50), 3: buildHouse(50, 70) },
    };
    const [WEST_ID, EAST_ID] = ['1#d0f33693', '1#7e137f2c'];
    const EXPECTED_IDS = ['repeated', 'cut', 'cut', 'other', WEST_ID, EAST_ID];
    const target = [500045, 0, -5765005];
    const view = {
        image: { width: 90, height: 10 },
        ground: { visible: false },
        camera: { projection: 'orthographic', height: 10, position: target.with(1, 100), target },
    };
    const COLUMNS = [5, 25, 35, 55, 75, 85];
    let server, client;
    before(async () => {
        const directory = createTempDirectory();
        const paths = Object.entries(tiles).map(([name, buildings]) =>
            writeCityJson(join(directory, `${name}.city.json`), 25832, [500000, 5765000], buildings),
        );
        const [manifest, archive] = ['tiled.scene.json', 'zipped.zip'].map((name) => join(directory, name));
        writeFileSync(manifest, JSON.stringify({ layers: { city: { model: '*.city.json' } } }));
        execFileSync('/usr/bin/python3', ['-m', 'zipfile', '-c', archive, ...paths]);
        server = await startServer([manifest, archive]);
        client = await connectClient(server);
    });
    after(() => server.stop());

    /** Returns the id that the object_index output gives for each of COLUMNS. */
    async function listVisibleIds(patch) {
        const { objects } = await client.call('scene.objects', { view: patch });
        const { payload } = await client.call('capture', {
            view: { ...view, ...patch, output: 'object_index' },
            format: 'npy',
        });
        const lastRows = payload.subarray(-4 * 5 * view.image.width);
        return COLUMNS.map(
            (column) => objects.find(({ index }) => index === lastRows.readUInt32LE(4 * column))?.id,
        );
    }

    for (const scene of ['tiled', 'zipped']) {
        test(`${scene}: a repeated or cut building is listed, picked and indexed once`, async () => {
            const { objects, total } = await client.call('scene.objects', { scene });
            assert.deepEqual([total, (await client.call('scene.info', { scene })).objects], [9, 9]);
            const { bounds } = objects.find(({ id }) => id === 'cut');
            assert.deepEqual([bounds.min[0], bounds.max[0]], [500020, 500040]);
            assert.deepEqual(await listVisibleIds({ scene }), EXPECTED_IDS);
            const { object } = await client.call('pick', { x: 35, y: 5, view: { ...view, scene } });
            assert.equal(object.id, 'cut');
        });

        test(`${scene}: an id hides every copy, but no neighbor with the same row number`, async () => {
            const ids = await listVisibleIds({ scene, objects: { hidden: ['repeated', 'cut', WEST_ID] } });
            assert.deepEqual(ids, [undefined, undefined, undefined, 'other', undefined, EAST_ID]);
        });

        test(`${scene}: sensors cover each piece, and a repeated roof once`, async () => {
            const { objects } = await client.call('sensors.evaluate', {
                view: { scene },
                objects: ['repeated', 'cut'],
                surfaces: 'roofs',
                spacing: 5,
                metrics: ['sky_view'],
            });
            assert.deepEqual(
                objects.map(({ area }) => Math.round(area)),
                [100, 200],
            );
        });
    }

    test('an added layer keeps its copies together', async () => {
        const layers = { city: { visible: false }, added: { scene: 'tiled' } };
        const ids = await listVisibleIds({ scene: 'tiled', layers, objects: { hidden: ['added/repeated'] } });
        assert.deepEqual(ids, EXPECTED_IDS.map((id) => `added/${id}`).with(0, undefined));
    });
});
