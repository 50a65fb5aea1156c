// The ground, as sun.area, ground.sample, pick and the images find it.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';

import { writeGlb } from '../support/glb.js';
import { connectClient } from '../support/rpc-client.js';
import { createTempDirectory, startServer } from '../support/server.js';
import { assertNear, createBox, createRectangle, GROUND, SITE } from '../support/sites.js';

const PERIOD = { start: '2027-03-21T00:00:00Z', end: '2027-03-22T00:00:00Z', step_minutes: 120 };
const LAWN = createRectangle(-10, -10, 10, 10);
const NORTH_HOUSE = createBox(-10, 0, -90, 10, 9, -80);
const MAP_ORIGIN = [32691234.567, 500, -5334567.891];
const MODELS = {
    thick: [createBox(-100, -3, -100, 100, 0, 100), NORTH_HOUSE],
    paved: [GROUND, createBox(-20, 0, -20, 20, 0.12, 20), NORTH_HOUSE],
    garage: [GROUND, createBox(-20, -5, -20, 20, -4.7, 20), NORTH_HOUSE],
    distant: [createBox(-100, 2, -100, 100, 3, 100), createBox(500, 0, -600, 510, 60, -590)],
    podium: [GROUND, createBox(-15, 0, -15, 15, 6, 15)],
    hillside: [createBox(-5, 122, -5, 5, 130, 5), createBox(0, 0, -700, 10, 8, -690)],
    // Houses on a slope of 1 in 5, with no terrain.
    terraces: [0, 1, 2, 3, 4, 5].map((i) => {
        const [x, z] = [30 * (i % 2), -30 * (i >> 1)];
        return createBox(x, 100 - z / 5, z, x + 12, 112 - z / 5, z + 10);
    }),
    // Houses on ridges that hide each other, with no terrain.
    hills: Array.from({ length: 400 }, (_, i) => {
        const [x, z] = [25 * (i % 20), 25 * Math.floor(i / 20)];
        const y = 8 * Math.sin(x / 40) + z / 20;
        return createBox(x, y, z, x + 10, y + 9, z + 10);
    }),
    // A house without a floor, whose walls start 0.3 m above the ground of a shed.
    shell: [
        createBox(-5, 0.3, -5, 5, 6, -4.9),
        createBox(-5, 0.3, 4.9, 5, 6, 5),
        createBox(-5, 0.3, -5, -4.9, 6, 5),
        createBox(4.9, 0.3, -5, 5, 6, 5),
        createBox(-5, 6, -5, 5, 6.1, 5),
        createBox(20, 0, 0, 22, 3, 2),
    ],
    // A house whose floor is 0.6 m above the ground of a shed.
    floored: [
        createBox(-10, 0.4, -10, 10, 0.6, 10),
        createBox(-10, 0, -10.2, 10, 6, -10),
        createBox(-10, 0, 10, 10, 6, 10.2),
        createBox(-10.2, 0, -10, -10, 6, 10),
        createBox(10, 0, -10, 10.2, 6, 10),
        createBox(-10, 6, -10, 10, 6.2, 10),
        createBox(20, 0, 0, 22, 3, 2),
    ],
    // A penthouse in the middle of a wide roof.
    hall: [createBox(-50, 0, -50, 50, 6, 50), createBox(-5, 6, -5, 5, 10, 5)],
    // A ground at a height of 7 m with a hole, and a lower quay.
    holed: [
        createBox(-100, 6.9, -100, 100, 7, -10),
        createBox(-100, 6.9, 10, 100, 7, 100),
        createBox(-100, 6.9, -10, -10, 7, 10),
        createBox(10, 6.9, -10, 100, 7, 10),
        createBox(-100, 5, 100, 100, 5.1, 110),
        createBox(-10, 7, -90, 10, 16, -80),
    ],
};

let server, client;
before(async () => {
    const directory = createTempDirectory();
    const paths = Object.entries(MODELS).map(([name, boxes]) => writeGlb(directory, name, boxes));
    // A roof at a height of 6 m, with one wall and no floor.
    writeFileSync(
        join(directory, 'roof.obj'),
        'v -5 6 -5\nv -5 6 5\nv 5 6 5\nv 5 6 -5\nv -5 0 -5\nf 1 2 3 4\nf 1 2 5\n',
    );
    // Vegetation beside a terrain: a sheet at a height of 2 m, and a hedge of 8 m that has no bottom face.
    writeFileSync(
        join(directory, 'plants.obj'),
        `v 200 2 0\nv 200 2 10\nv 210 2 10\nv 210 2 0\nf 1 2 3 4
         v 300 8 0\nv 300 8 10\nv 310 8 10\nv 310 8 0\nv 300 0 0\nv 300 0 10\nv 310 0 10\nv 310 0 0
         f 5 6 7 8\nf 9 10 6 5\nf 10 11 7 6\nf 11 12 8 7\nf 12 9 5 8\n`,
    );
    const planted = {
        terrain: { model: 'thick.glb', class: 'terrain' },
        plants: { model: 'plants.obj', class: 'vegetation', up: 'y', unit: 'm' },
    };
    paths.push(join(directory, 'planted.scene.json'));
    writeFileSync(paths.at(-1), JSON.stringify({ layers: planted }));
    const layers = {
        mapped: { model: 'hills.glb', origin: MAP_ORIGIN },
        floorless: { model: 'shell.glb', class: 'building' },
        roofed: { model: 'roof.obj', class: 'building', up: 'y', unit: 'm' },
    };
    for (const [name, layer] of Object.entries(layers)) {
        paths.push(join(directory, `${name}.scene.json`));
        writeFileSync(paths.at(-1), JSON.stringify({ version: 1, layers: { [name]: layer } }));
    }
    server = await startServer(paths);
    client = await connectClient(server);
});
after(async () => {
    await client.close();
    await server.stop();
});

const createView = (scene, period = {}) => ({ scene, site: SITE, period: { ...PERIOD, ...period } });
const measureArea = (scene, polygon, params = {}) =>
    client.call('sun.area', { view: createView(scene), polygon, ...params });
const evaluate = (view, metrics, sensors, params = {}) =>
    client.call('sensors.evaluate', { view, metrics, sensors, ...params });

test('an open lawn gets the whole day, whatever lies beneath it', async () => {
    for (const [scene, height] of Object.entries({ thick: 0, paved: 0.12, garage: 0, distant: 3 })) {
        const { min_hours, surface, built_area } = await measureArea(scene, LAWN);
        assert.deepEqual([min_hours, surface, built_area], [12, 'ground', 0], scene);
        assert.deepEqual(
            (await client.call('ground.sample', { view: { scene }, points: [[1, 2]] })).heights,
            [height],
        );
    }
});

const createPlanCamera = (x, z, height) => ({
    position: [x, 300, z],
    target: [x, 0, z],
    projection: 'orthographic',
    height,
    surface: 'ground',
});

test('a heat map of the ground shows the whole day on an open lawn', async () => {
    const captureHours = async (scene, x, z) => {
        const view = {
            ...createView(scene, { step_minutes: 240 }),
            camera: createPlanCamera(x, z, 2),
            image: { width: 1, height: 1 },
        };
        const [hours] = (await client.captureArray(view, 'sun_hours')).values;
        assertNear(
            hours,
            (await client.call('pick', { view: { ...view, output: 'sun_hours' }, x: 0, y: 0 })).hours,
            0.1,
            scene,
        );
        return hours;
    };
    for (const scene of ['thick', 'paved', 'garage', 'distant'])
        assertNear(await captureHours(scene, 1, 2), 12, 0.1, scene);
    assert.ok((await captureHours('demo', 21, 131)) > 3.9);
});

test('pick describes the surface that a ground view shows: a floor, the foot of a wall or the added ground', async () => {
    const image = { width: 12, height: 9 };
    const plan = { scene: 'floored', camera: createPlanCamera(0, 0, 31), image };
    const oblique = { ...plan, camera: { ...plan.camera, position: [30, 40, 50] } };
    const views = {
        plan,
        oblique,
        lowered: { ...plan, ground: { height: -0.5 } },
        split: { ...plan, compare: { mode: 'split', with: { camera: oblique.camera } } },
        framed: { ...plan, camera: { projection: 'orthographic', surface: 'ground' } },
    };
    for (const [name, view] of Object.entries(views)) {
        const depths = (await client.captureArray(view, 'depth')).values;
        const indices = new Uint32Array((await client.captureArray(view, 'object_index')).values.buffer);
        assert.ok(indices.includes(0) && indices.some(Boolean), name);
        for (const [i, depth] of depths.entries()) {
            const pixel = { x: i % image.width, y: Math.floor(i / image.width) };
            const picked = await client.call('pick', { view, ...pixel });
            assertNear(picked.depth, depth, 0.01, `${name}, pixel ${i}`);
            assert.equal(picked.object?.index ?? 0, indices[i], `${name}, pixel ${i}`);
        }
    }
});

test('the paving of a block of the demo city is ground', async () => {
    const { surface, mean_hours } = await measureArea('demo', createRectangle(20, 130, 22, 132));
    assert.equal(surface, 'ground');
    assertNear(mean_hours, 8, 2);
});

test('an area on a roof is measured there, and other built-over cells are left out', async () => {
    const roof = await measureArea('podium', LAWN);
    assert.deepEqual([roof.surface, roof.mean_hours], ['roof', 12]);
    const mixed = await measureArea('podium', createRectangle(-10, 5, 10, 25));
    assert.deepEqual([mixed.surface, mixed.ground_area, mixed.built_area], ['ground', 200, 200]);
    assert.ok(mixed.mean_hours > 11.5);
    const level = await client.call('ground.sample', { view: { scene: 'podium' }, points: [[0, 0]] });
    assert.deepEqual([level.heights, level.built], [[0], [true]]);
});

test('an added ground follows the bases of nearby buildings', async () => {
    const points = [
        [15, 0],
        [5, -680],
    ];
    const { heights, assumed } = await client.call('ground.sample', { view: { scene: 'hillside' }, points });
    assert.deepEqual([...heights, ...assumed], [122, 0, true, true]);
});

test('images show the added ground of a hillside where rays find it', async () => {
    const image = { width: 16, height: 16 };
    const plan = {
        ...createView('terraces', { step_minutes: 240 }),
        camera: createPlanCamera(21, -25, 80),
        image,
    };
    const points = Array.from({ length: 256 }, (_, i) => [
        21 + 5 * ((i % 16) - 7.5),
        -25 + 5 * ((i >> 4) - 7.5),
    ]);
    const { heights, built } = await client.call('ground.sample', { view: plan, points });
    const sensors = points.map(([x, z], i) => [x, heights[i], z, 0, 1, 0]);
    const expected = (await evaluate(plan, ['sun_hours'], sensors)).sun_hours;
    const depths = (await client.captureArray(plan, 'depth')).values;
    const hours = (await client.captureArray(plan, 'sun_hours')).values;
    const openIndices = [...points.keys()].filter((i) => !built[i]);
    for (const i of openIndices) assertNear(300 - depths[i], heights[i], 0.01, `point ${i}`);
    assertNear(Math.max(...heights) - Math.min(...heights), 12, 0.5);
    assertNear(
        openIndices.reduce((sum, i) => sum + Math.abs(hours[i] - expected[i]), 0) / openIndices.length,
        0,
        0.1,
    );

    // From the foot of the hill, whose slope hides part of the houses.
    const oblique = { scene: 'terraces', camera: { position: [20, 106, 40], target: [20, 100, -25] }, image };
    const obliqueDepths = (await client.captureArray(oblique, 'depth')).values;
    for (let y = 6; y < 16; y++)
        for (const x of [3, 8]) {
            const { depth } = await client.call('pick', { view: oblique, x, y });
            assertNear(obliqueDepths[16 * y + x], depth, 0.01, `pixel ${x}, ${y}`);
        }

    const level = { ...plan, ground: { height: 90 } };
    assertNear((await client.captureArray(level, 'depth')).values[0], 210, 0.01);
});

// shaders/geometry/added_ground.glsl and server/scene/ground_relief.c each have a copy of the ray march.
test('the shader and the rays march the added ground alike, at map coordinates', async () => {
    const toWorld = (point) => point.map((value, axis) => value + MAP_ORIGIN[axis]);
    const [width, height] = [9, 15]; // odd, so that a level camera has exactly horizontal rays
    const cameras = {
        level: { position: [190, 4, 50], target: [400, 4, 300], fov: 30 },
        grazing: { position: [-200, 40, 100], target: [250, 12, 250], fov: 8 },
        steep: { position: [250, 400, 100], target: [250, 0, 250], fov: 60 },
    };
    for (const [name, { position, target, fov }] of Object.entries(cameras)) {
        const view = {
            scene: 'mapped',
            objects: { hidden_classes: ['other'] },
            camera: { position: toWorld(position), target: toWorld(target), fov },
            image: { width, height },
        };
        const depths = (await client.captureArray(view, 'depth')).values;
        assert.ok(depths.filter(Number.isFinite).length > depths.length / 3, name);
        for (const [i, depth] of depths.entries()) {
            const picked = await client.call('pick', { view, x: i % width, y: Math.floor(i / width) });
            assert.equal(Number.isFinite(depth), picked.hit, `${name}, pixel ${i}`);
            if (picked.hit) assertNear(depth, picked.depth, 0.01, `${name}, pixel ${i}`);
        }
    }
});

test('a gap beneath its walls does not make the inside of a building open ground', async () => {
    const { built_area, ground_area } = await measureArea('floorless', createRectangle(0, -4, 10, 4));
    assertNear(built_area, 40, 0.5);
    assertNear(ground_area, 40, 0.5);
});

test('the roof of a building is not the ground where the added ground is hidden', async () => {
    const view = { ...createView('roofed'), ground: { visible: false } };
    const { surface } = await client.call('sun.area', { view, polygon: createRectangle(-2, -2, 2, 2) });
    assert.equal(surface, 'roof');
    const plan = { ...view, camera: createPlanCamera(0, 0, 2), image: { width: 1, height: 1 } };
    assert.equal((await client.call('pick', { view: plan, x: 0, y: 0 })).hit, false);
    assert.equal((await client.captureArray(plan, 'depth')).values[0], Infinity);
});

test('beyond the terrain, a lawn is ground and the top of a hedge is not', async () => {
    const params = { view: { ...createView('planted'), ground: { visible: false } } };
    assert.equal((await measureArea('planted', createRectangle(202, 2, 208, 8), params)).ground_area, 36);
    await assert.rejects(measureArea('planted', createRectangle(302, 2, 308, 8), params), /no ground/);
});

test('the walls on a wide roof do not raise the added ground', async () => {
    const view = { scene: 'hall', layers: { hall: { visible: false } } };
    assert.deepEqual((await client.call('ground.sample', { view, points: [[5, 5]] })).heights, [0]);
});

test('a hole in the ground is measured at the level of its edge, and nothing beyond the model is', async () => {
    const { heights, assumed } = await client.call('ground.sample', {
        view: { scene: 'holed' },
        points: [[3, 3]],
    });
    assert.deepEqual([...heights, ...assumed], [7, true]);
    const strip = await measureArea('holed', createRectangle(-120, -1, 20, 1));
    assertNear(strip.ground_area, 2 * 120, 2);
    assert.equal(strip.min_hours, 12);
});

test('sun.area tests a range of days by the daily mean, and ignores a low sun', async () => {
    const view = createView('thick', { end: '2027-03-24T00:00:00Z', min_elevation: 15 });
    const result = await measureArea('thick', LAWN, { view, hours: 9, holes: [createRectangle(0, 0, 5, 5)] });
    assert.deepEqual([result.area, result.days, result.mean_hours, result.share], [375, 3, 24, 1]);
    assert.deepEqual(result.daily, { mean_hours: 8, min_hours: 8, max_hours: 8, share_percent: 0 });
});

test('sun.area rejects a polygon that is far away, crosses itself at a vertex, or is in degrees', async () => {
    const parseRing = (text) => text.split(' ').map((vertex) => vertex.split(',').map(Number));
    await assert.rejects(measureArea('thick', createRectangle(0, 870000, 9, 870009)), /far from the model/);
    await assert.rejects(measureArea('thick', parseRing('0,0 5,5 12,12 12,-2 5,5 0,10')), /crosses itself/);
    await assert.rejects(measureArea('thick', createRectangle(4.4, 52, 4.401, 52.001)), /in degrees/);
    const keyhole = parseRing('0,0 9,0 9,9 0,9 0,0 3,3 3,6 6,6 6,3 3,3');
    assertNear((await measureArea('thick', keyhole)).area, 72, 1e-9);
});
