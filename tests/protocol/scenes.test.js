// Objects, and layers of many tiles, through the socket.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';

import { connectClient } from '../support/rpc-client.js';
import { createTempDirectory, listCacheFiles, startServer, TINY_VIEW, waitUntil } from '../support/server.js';
import { buildTile, EAST, TILE_SIZE } from '../support/tiles.js';

const COARSE_LOD_ERROR = 1.01; // up to 1, a scene of this size is not simplified
const TILES_PER_SIDE = 3;

/** A plan of the tiles, with `pixelSize` meters for each pixel. */
function buildPlanView(pixelSize, patch = {}) {
    const middle = (TILE_SIZE * TILES_PER_SIDE) / 2;
    const side = (2 * middle) / pixelSize;
    return {
        ...TINY_VIEW,
        scene: 'tiled',
        image: { width: side, height: side },
        ground: { visible: false },
        camera: {
            projection: 'orthographic',
            height: 2 * middle,
            position: [EAST + middle, 100, middle],
            target: [EAST + middle, 0, middle],
        },
        ...patch,
    };
}

describe('a layer of many tiles', () => {
    const directory = createTempDirectory();
    const getTilePath = (column, row) => join(directory, 'tiles', `tile-${column}-${row}.obj`);
    const writeManifest = (name, layer) => {
        const path = join(directory, `${name}.scene.json`);
        writeFileSync(path, JSON.stringify({ version: 1, layers: { city: { up: 'y', ...layer } } }));
        return path;
    };
    let server, client;
    before(async () => {
        mkdirSync(join(directory, 'tiles'));
        for (let column = 0; column < TILES_PER_SIDE; column++)
            for (let row = 0; row < TILES_PER_SIDE; row++)
                writeFileSync(getTilePath(column, row), buildTile(column, row));
        writeFileSync(join(directory, 'tiles', 'readme.txt'), 'not a model');
        mkdirSync(join(directory, 'rasters'));
        const header = 'ncols 2\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 10\n';
        writeFileSync(join(directory, 'rasters', 'hill.asc'), `${header}100 100\n100 100\n`);
        writeFileSync(join(directory, 'rasters', 'ndsm.asc'), `${header}0 8\n0 0\n`);
        mkdirSync(join(directory, 'citygml'));
        const citygml = readFileSync(new URL('../fuzz/model_seeds/house.gml', import.meta.url));
        for (const name of ['a.gml', 'b.xml']) writeFileSync(join(directory, 'citygml', name), citygml);
        writeFileSync(join(directory, 'citygml', 'metadata.xml'), '<metadata/>');
        server = await startServer([
            writeManifest('rasters', { model: 'rasters', up: 'z' }),
            writeManifest('citygml', { model: 'citygml', up: 'z' }),
            writeManifest('tiled', { model: 'tiles/*.OBJ' }),
            writeManifest('directory', { model: 'tiles' }),
            writeManifest('placed', { model: 'tiles/tile-?-0.obj', position: [10, 0, 20], turn: 90 }),
            writeManifest('empty', { model: 'tiles/*.glb' }),
        ]);
        client = await connectClient(server);
        await client.call('scene.list');
    });
    after(() => server.stop());

    test('a pattern and a directory give the same scene', async () => {
        const info = await client.call('scene.info', { scene: 'tiled' });
        assert.deepEqual([info.tiles, info.objects, info.triangles, info.crs], [9, 18, 9 * 130, null]);
        assert.deepEqual(info.bounds, { min: [EAST, 0, 0], max: [EAST + 300, 30, 300] });
        assert.deepEqual([info.layers.length, info.ground.own, info.report.models.city.files], [1, true, 9]);
        assert.equal((await client.call('scene.info', { scene: 'directory' })).hash, info.hash);
        await assert.rejects(
            client.call('scene.info', { scene: 'empty' }),
            /layer "city".*matches no model file/,
        );
    });

    test('heights above the ground stand on a terrain raster of the same directory', async () => {
        const { bounds } = await client.call('scene.info', { scene: 'rasters' });
        assert.deepEqual([bounds.min[1], bounds.max[1]], [99.5, 108]);
    });

    test('a directory of .gml files includes CityGML named .xml, but not metadata', async () => {
        const { report } = await client.call('scene.info', { scene: 'citygml' });
        assert.equal(report.models.city.files, 2);
    });

    test('position and turn move the tiles as one', async () => {
        const { objects } = await client.call('scene.objects', { scene: 'placed', ids: ['ground-0-0'] });
        const { min, max } = objects[0].bounds;
        // The western tile turns to the north.
        assert.deepEqual(
            [...min, ...max].map((value) => Math.round(value * 1000) / 1000 + 0),
            [-40, 0, -130, 60, 2, -30],
        );
    });

    test('scene.objects filters and pages', async () => {
        const query = (params) => client.call('scene.objects', { scene: 'tiled', ...params });
        const all = await query({});
        assert.deepEqual(
            all.objects.map((object) => object.index),
            Array.from({ length: 18 }, (_, i) => i + 1),
        );
        assert.equal(new Set(all.objects.map((object) => object.id)).size, 18);
        const roofs = await query({ search: 'ROOF', offset: 7, limit: 5 });
        assert.deepEqual(
            [roofs.total, roofs.objects.map((object) => object.id)],
            [9, [all.objects[15].id, all.objects[17].id]],
        );
        assert.match(roofs.objects[0].id, /^roof#[0-9a-f]{8}$/);
        await assert.rejects(query({ ids: ['roof'] }), /several objects.*needs a suffix, as in "roof#/);
        assert.deepEqual(
            [(await query({ ids: [] })).total, (await query({ class: 'bridge' })).total],
            [0, 0],
        );
        await assert.rejects(query({ ids: ['ground-0-0', 'nothing'] }), /ids\[1\].*"nothing"/);
        await assert.rejects(query({ class: 'house' }), /class must be one of/);
        await assert.rejects(
            client.call('view.resolve', { view: { scene: 'tiled', objects: { hidden: ['nothing'] } } }),
            /objects\.hidden\[0\].*"nothing"/,
        );
    });

    test('distant tiles merge without cracks, and keep their objects', async () => {
        const capture = (lodError, output, patch) =>
            client.captureArray(buildPlanView(5, { lod: { error: lodError }, ...patch }), output);
        const [exact, merged] = [await capture(0, 'depth'), await capture(COARSE_LOD_ERROR, 'depth')];
        assert.ok(exact.values.every((depth, i) => Math.abs(depth - merged.values[i]) < 0.01));
        const readIndices = async (lodError) =>
            (
                await client.call('capture', {
                    view: buildPlanView(5, { lod: { error: lodError }, output: 'object_index' }),
                    format: 'npy',
                })
            ).payload;
        assert.deepEqual(await readIndices(COARSE_LOD_ERROR), await readIndices(0));

        const { objects } = await client.call('scene.objects', { scene: 'tiled', search: 'roof' });
        const hidden = await capture(COARSE_LOD_ERROR, 'depth', { objects: { hidden: [objects[4].id] } });
        assert.equal(
            hidden.values.filter((depth, i) => Math.abs(depth - exact.values[i]) > 1).length,
            (40 / 5) ** 2,
        );
    });

    test('a merged tile hides the objects of a class', async () => {
        const capture = (lodError) =>
            client.captureArray(
                buildPlanView(5, { lod: { error: lodError }, objects: { hidden_classes: ['terrain'] } }),
                'depth',
            );
        const [exact, merged] = [await capture(0), await capture(COARSE_LOD_ERROR)];
        assert.equal(merged.values.filter(Number.isFinite).length, 9 * (40 / 5) ** 2);
        assert.deepEqual(merged.values.map(Math.round), exact.values.map(Math.round));
    });

    test('an added layer prefixes its ids', async () => {
        const view = { scene: 'tiled', layers: { annex: { scene: 'box' } } };
        const { objects } = await client.call('scene.objects', { view, ids: ['annex/box'] });
        assert.deepEqual([objects[0].index, objects[0].layer, objects[0].class], [19, 'annex', 'building']);
    });

    test('a changed tile is prepared alone, and a deleted or corrupt one is noticed', async () => {
        const listInodes = () => listCacheFiles(server).map((path) => statSync(path).ino);
        const getInfo = () => client.call('scene.info', { scene: 'tiled' });
        const previousInodes = listInodes();
        writeFileSync(getTilePath(2, 2), buildTile(2, 2, 45));
        await waitUntil(async () => (await getInfo()).bounds.max[1] === 45);
        // The tile, and the merged tile above it.
        assert.equal(listInodes().filter((inode) => !previousInodes.includes(inode)).length, 2);

        writeFileSync(getTilePath(2, 2), 'v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 9\n');
        const error = await waitUntil(() =>
            getInfo().then(
                () => null,
                (reason) => reason,
            ),
        );
        assert.match(error.message, /tiled\.scene\.json: layer "city": tile-2-2\.obj/);
        rmSync(getTilePath(2, 2));
        await waitUntil(async () => (await getInfo().catch(() => ({}))).tiles === 8);
    });
});

test('a stray triangle changes neither the site, the default camera nor the shadows', async () => {
    const directory = createTempDirectory();
    const models = {
        clean: buildTile(0, -57000),
        stray: `${buildTile(0, -57000)}\nv 0 0 0\nv 1 0 0\nv 0 0 1\nf -3 -2 -1`,
    };
    const manifests = Object.entries(models).map(([name, text]) => {
        writeFileSync(join(directory, `${name}.obj`), text);
        const layers = { city: { model: `${name}.obj`, up: 'y', crs: 'EPSG:32632' } };
        writeFileSync(join(directory, `${name}.scene.json`), JSON.stringify({ layers }));
        return join(directory, `${name}.scene.json`);
    });
    const server = await startServer(manifests);
    const client = await connectClient(server);
    const [clean, stray] = await Promise.all(
        ['clean', 'stray'].map((scene) => client.call('scene.info', { scene })),
    );
    assert.deepEqual(stray.bulk_bounds, clean.bounds);
    assert.ok(Math.abs(stray.site.latitude - clean.site.latitude) < 1e-3);
    assert.match(stray.report.warnings.join(), /outliers/);
    const [expected, actual] = await Promise.all(
        ['clean', 'stray'].map((scene) => client.captureArray({ ...TINY_VIEW, scene }, 'shadow')),
    );
    assert.ok(expected.values.filter((value) => value < 0.5).length > 100);
    assert.ok(expected.values.filter((value, i) => Math.abs(value - actual.values[i]) > 0.1).length < 5);
    await server.stop();
});

test('tiles with different origins close a straight border, and leave under 1 mm at a ragged one', async (context) => {
    const [size, cellCount] = [2560, 16];
    const getHeight = (x, z) => 60 + 40 * Math.sin(x / 2900) * Math.cos(z / 2300);
    const directory = createTempDirectory();
    for (let tile = 0; tile < 4; tile++) {
        const lines = [];
        for (let i = 0; i <= cellCount; i++)
            for (let j = 0; j <= cellCount; j++) {
                const [x, z] = [(tile & 1) + i / cellCount, (tile >> 1) + j / cellCount].map(
                    (value) => value * size,
                );
                lines.push(`v ${EAST + x} ${getHeight(x, z)} ${z}`);
                const isEnclave = tile === 1 && i === 2 && j === 1;
                if (i > 0 && j > 0 && !isEnclave) lines.push(`f -1 -2 ${-cellCount - 3} ${-cellCount - 2}`);
            }
        if (tile === 0) {
            for (const [i, j] of [
                [1, 0],
                [1, 1],
                [2, 1],
                [2, 0],
            ]) {
                const [x, z] = [size + (i * size) / cellCount, (j * size) / cellCount];
                lines.push(`v ${EAST + x} ${getHeight(x, z)} ${z}`);
            }
            lines.push('f -4 -3 -2 -1');
        }
        writeFileSync(join(directory, `${tile}.obj`), lines.join('\n'));
    }
    const manifest = join(directory, 'tiled.scene.json');
    writeFileSync(manifest, JSON.stringify({ layers: { terrain: { model: '*.obj', up: 'y' } } }));
    const server = await startServer([manifest]);
    context.after(() => server.stop());
    const client = await connectClient(server);
    // From 1 m, a pixel is about as wide as the rounding error. Each view looks at a vertex on a border.
    const openCounts = [];
    for (let i = 0; i < 24; i++) {
        const along = ((4 + i) * size) / cellCount;
        const [x, z] = i % 2 ? [size, along] : [along, size];
        const target = [EAST + x, getHeight(x, z), z];
        const offset = [Math.sin(2.4 * i), 0.2 + (i % 5) / 2, Math.cos(2.4 * i)];
        const camera = { target, position: target.map((value, axis) => value + offset[axis]), fov: 5 };
        const { values } = await client.captureArray(
            { ...TINY_VIEW, ground: { visible: false }, camera },
            'depth',
        );
        openCounts.push(values.filter((depth) => !Number.isFinite(depth)).length);
    }
    assert.deepEqual(openCounts, Array(24).fill(0));

    // One cell of tile 0 lies within tile 1. Its western edge faces the origin of tile 0. A pixel is 0.1 mm.
    const target = [EAST + size + size / cellCount, 0, size / cellCount / 2];
    const camera = { projection: 'orthographic', height: 0.009, target, position: target.with(1, 110) };
    const { values } = await client.captureArray(
        { ...TINY_VIEW, ground: { visible: false }, camera },
        'depth',
    );
    const gapMillimeters =
        (0.1 * values.filter((depth) => !Number.isFinite(depth)).length) / TINY_VIEW.image.height;
    assert.ok(gapMillimeters < 1, `the gap is ${gapMillimeters} mm`);
});

test('a turned and moved layer has the same added ground as one file and as tiles', async (t) => {
    const directory = createTempDirectory();
    const walls = Array.from({ length: 36 }, (_, i) => {
        const [x, y, z] = [EAST + 13.3 * (i % 6), 0.3 * ((i * 5) % 7), 17.7 * Math.floor(i / 6)];
        return `v ${x} ${y} ${z}\nv ${x + 9} ${y} ${z + 2}\nv ${x} ${y + 9} ${z}\nf -3 -2 -1\n`;
    });
    writeFileSync(join(directory, 'whole.obj'), walls.join(''));
    for (let i = 0; i < 3; i++)
        writeFileSync(join(directory, `tile-${i}.obj`), walls.slice(12 * i, 12 * i + 12).join(''));
    const paths = Object.entries({ whole: 'whole.obj', tiles: 'tile-*.obj' }).map(([name, model]) => {
        const path = join(directory, `${name}.scene.json`);
        const layer = { model, up: 'y', unit: 'm', position: [10.3, 5, 20.9], turn: 20 };
        writeFileSync(path, JSON.stringify({ version: 1, layers: { city: layer } }));
        return path;
    });
    const server = await startServer(paths);
    t.after(() => server.stop());
    const client = await connectClient(server);
    const captureDepths = async (scene) => {
        const camera = {
            projection: 'orthographic',
            height: 100,
            position: [10, 50, 20],
            target: [10, 0, 20],
        };
        const view = { ...TINY_VIEW, scene, camera, objects: { hidden_classes: ['other'] } };
        return (await client.captureArray(view, 'depth')).values;
    };
    const [whole, tiles] = [await captureDepths('whole'), await captureDepths('tiles')];
    assert.ok(Math.max(...whole) - Math.min(...whole) > 1);
    assert.ok(whole.every((depth, i) => Math.abs(depth - tiles[i]) < 0.002));
});
