// sensors.evaluate and weather, against closed-form values and a brute-force tracer.
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';

import { writeGlb } from '../support/glb.js';
import { startLongEvaluation } from '../support/long-requests.js';
import { connectClient } from '../support/rpc-client.js';
import { createTempDirectory, startServer } from '../support/server.js';
import { assertNear, createBox, createRectangle, GROUND, SITE } from '../support/sites.js';
import { buildEpw, computeSunDirection, listClearHours } from '../support/weather.js';

const PERIOD = { start: '2027-03-21T00:00:00Z', end: '2027-03-22T00:00:00Z', step_minutes: 120 };
const BLOCKS = Array.from({ length: 16 }, (_, i) => {
    const [x, z] = [-60 + 30 * (i % 4), -60 + 30 * (i >> 2)];
    return createBox(x, 0, z, x + 12 + (i % 5), 6 + ((i * 7) % 23), z + 15);
});
const createObstruction = (degrees) => [
    createBox(-3000, -1, 10, 3000, 10 * Math.tan((degrees * Math.PI) / 180), 11),
];
const MODELS = {
    thick: [createBox(-100, -3, -100, 100, 0, 100), createBox(-10, 0, -90, 10, 9, -80)],
    blocks: [GROUND, ...BLOCKS],
    obstruction25: createObstruction(25),
    obstruction45: createObstruction(45),
};

let server, client;
const putWeather = (name, body) => server.fetch(`/weather/${name}.epw`, { method: 'PUT', body });
before(async () => {
    const directory = createTempDirectory();
    server = await startServer(
        Object.entries(MODELS).map(([name, boxes]) => writeGlb(directory, name, boxes)),
    );
    client = await connectClient(server);
    assert.equal((await putWeather('clear', buildEpw(52))).status, 201);
});
after(async () => {
    await client.close();
    await server.stop();
});

const createView = (scene, period = {}) => ({ scene, site: SITE, period: { ...PERIOD, ...period } });
const evaluate = (view, metrics, sensors, params = {}) =>
    client.call('sensors.evaluate', { view, metrics, sensors, ...params });

test('the vertical sky component and the sky view have their reference values', async () => {
    for (const [scene, vsc, skyView] of [
        ['obstruction25', 27.31, (1 - Math.sin((25 * Math.PI) / 180)) / 2],
        ['obstruction45', 15.37, (1 - Math.SQRT1_2) / 2],
    ]) {
        const result = await evaluate(
            { scene },
            ['vsc', 'sky_view'],
            [
                [0, 0, 0, 0, 0, 1],
                [0, 1, 11, 0, 0, 7],
            ],
        );
        assertNear(result.vsc[0], vsc, 0.2);
        assertNear(result.sky_view[0], skyView, 0.003);
        assertNear(result.vsc[1], 39.62, 0.05, 'on the surface');
    }
});

test('a vertical sensor that stands on the ground is not shaded by it', async () => {
    assertNear((await evaluate({ scene: 'thick' }, ['vsc'], [[0, 0, 0, 0, 0, 1]])).vsc[0], 39.62, 0.05);
});

function isOccluded(origin, direction) {
    return BLOCKS.some(([min, max]) => {
        const slabs = [0, 1, 2].map((axis) =>
            [min, max].map((corner) => (corner[axis] - origin[axis]) / direction[axis]),
        );
        const entry = Math.max(1e-6, ...slabs.map((slab) => Math.min(...slab)));
        return entry < Math.min(...slabs.map((slab) => Math.max(...slab)));
    });
}

test('sensors on facades and roofs agree with brute-force rays, as JSON and as a payload', async () => {
    const view = createView('blocks', {
        start: '2027-06-21T00:00:00Z',
        end: '2027-06-22T00:00:00Z',
        step_minutes: 20,
        min_elevation: 11,
    });
    const [{ id }] = (await client.call('scene.objects', { scene: 'blocks' })).objects;
    const result = await evaluate(view, ['sun_hours'], undefined, {
        objects: [id],
        surfaces: 'facades',
        spacing: 4,
    });
    const suns = Array.from({ length: 72 }, (_, step) => computeSunDirection(52, 171, (step + 0.5) / 3));
    const errors = result.sensors.map((sensor, i) => {
        const isLit = (sun) =>
            sun[1] > Math.sin((11 * Math.PI) / 180) &&
            sun[0] * sensor[3] + sun[2] * sensor[5] > 0 &&
            !isOccluded(sensor, sun);
        return Math.abs(result.sun_hours[i] - suns.filter(isLit).length / 3);
    });
    assertNear(errors.reduce((sum, error) => sum + error) / errors.length, 0, 0.02);
    const wallArea = BLOCKS.reduce((sum, [min, max]) => sum + 2 * max[1] * (max[0] - min[0] + 15), 4 * 200);
    assertNear(result.objects[0].area, wallArea, 0.01);

    const payload = Buffer.from(Float64Array.from(result.sensors.flat()).buffer);
    const repeated = await client.call('sensors.evaluate', { view, metrics: ['sun_hours'] }, payload);
    assert.deepEqual(repeated.sun_hours, result.sun_hours);
});

test('a long period, whose rays are culled by occluders, is the sum of its parts', async () => {
    const sensors = Array.from({ length: 200 }, (_, i) => [
        -62 + ((i * 7.3) % 110),
        0.5 + (i % 7),
        -62 + ((i * 3.7) % 110),
        i % 3,
        1,
        0,
    ]);
    const evaluateDays = async (first, count) => {
        const [start, end] = [first, first + count].map((day) =>
            new Date(Date.UTC(2027, 2, day)).toISOString(),
        );
        return (
            await evaluate(createView('blocks', { start, end, step_minutes: 30 }), ['sun_hours'], sensors)
        ).sun_hours;
    };
    const parts = await Promise.all([1, 6, 11, 16].map((first) => evaluateDays(first, 5)));
    const expected = sensors.map((_, i) => parts.reduce((sum, part) => sum + part[i], 0));
    assert.ok(new Set(expected).size > 50);
    assert.deepEqual(await evaluateDays(1, 20), expected);
});

test('irradiation and probable sunlight follow the weather, even if its header has the wrong zone', async () => {
    const response = await putWeather('shifted', buildEpw(52, 1));
    assert.match((await response.json()).warnings[0], /60 minutes later/);
    const normals = [
        [0, 1, 0],
        [0, 0, 1],
        [1, 0, 0],
    ];
    const hours = listClearHours(52);
    for (const weather of ['clear', 'shifted']) {
        const sensors = normals.map((normal) => [0, 100, 0, ...normal]);
        const result = await evaluate(
            { scene: 'thick', site: SITE },
            ['irradiation', 'apsh', 'apsh_winter'],
            sensors,
            { weather },
        );
        normals.forEach((normal, i) => {
            const getCosine = (sun) =>
                Math.max(0, sun[0] * normal[0] + sun[1] * normal[1] + sun[2] * normal[2]);
            const expected = hours.reduce(
                (sum, { sun, direct }) => sum + (direct * getCosine(sun)) / 1000,
                0,
            );
            assertNear(result.irradiation_direct[i], expected, 0.01 * expected, weather);
        });
        const diffuse = hours.reduce((sum, hour) => sum + hour.diffuse / 1000, 0);
        assertNear(result.irradiation_diffuse[0], diffuse, 0.02 * diffuse);
        assertNear(result.apsh[0], 100, 1e-6);
        assertNear(result.apsh[2], 50, 1.5);
        assertNear(result.apsh_winter[0], 36, 3);
    }
    await client.call('weather.delete', { name: 'shifted' });
    assert.deepEqual(
        (await client.call('weather.list')).map(({ name }) => name),
        ['clear'],
    );
});

test('a sun under min_elevation counts only in the total of probable sunlight', async () => {
    const view = { scene: 'thick', site: SITE, period: { min_elevation: 30 } };
    const { apsh } = await evaluate(view, ['apsh'], [[0, 100, 0, 0, 1, 0]], { weather: 'clear' });
    const sunnyHours = listClearHours(52).filter(({ direct }) => direct >= 120);
    assertNear(apsh[0], (100 * sunnyHours.filter(({ sun }) => sun[1] > 0.5).length) / sunnyHours.length, 1);
});

test('the directions of an irradiation heat map sum to what a sensor receives', async () => {
    const camera = { position: [0, 50, 0], target: [0, 0, 0], projection: 'orthographic', height: 10 };
    const view = {
        scene: 'thick',
        site: SITE,
        weather: 'clear',
        output: 'irradiation',
        camera,
        image: { width: 1, height: 1 },
    };
    const { irradiation, object } = await client.call('pick', { view, x: 0, y: 0 });
    const [expected] = (await evaluate(view, ['irradiation'], [[0, 0, 0, 0, 1, 0]])).irradiation;
    assertNear(irradiation, expected, 0.005 * expected);
    assert.equal(object.index, 1);
    assert.equal((await client.call('view.resolve', { view })).resolved.scale.unit, 'kWh/m²');
});

test('a bad weather file or sensor gets an error that names it', async () => {
    const lines = buildEpw(52).split('\n');
    for (const [body, message] of [
        [
            lines.map((line, i) => (i === 99 ? line.replace(/\d+$/, '9999') : line)).join('\n'),
            /line 100: the diffuse/,
        ],
        [lines.slice(0, 50).join('\n'), /line 50 with no record for month 1, day 3, hour 1/],
        [lines.join('\n').replace(/,\d+,\d+$/gm, ',0,0'), /direct and diffuse radiation .* sum to 0 kWh/],
        ['not weather', /LOCATION/],
    ])
        assert.match((await (await putWeather('bad', body)).json()).error.message, message);
    const view = { scene: 'thick' };
    await assert.rejects(evaluate(view, ['vsc'], [[0, 0, 0, 0, 0, 0]]), /sensors\[0\].*normal/);
    await assert.rejects(evaluate(view, ['apsh'], []), /apsh needs weather/);
    await putWeather('overcast', lines.join('\n').replace(/,[\d.]+,\d+,(\d+)$/gm, ',$1,0,$1'));
    await assert.rejects(
        evaluate(view, ['apsh'], [[0, 50, 0, 0, 1, 0]], { weather: 'overcast' }),
        /need sunshine/,
    );
    await assert.rejects(evaluate(view, ['lux'], []), /metrics\[0\] must be one of/);
});

test('a long evaluation reports progress, lets another client through, and can be cancelled', async () => {
    const pending = startLongEvaluation(client, 'blocks');
    while ((await client.receiveNotification('progress')).id !== client.lastId);
    const other = await connectClient(server);
    assert.equal(
        (
            await other.call('sun.area', {
                view: createView('thick'),
                polygon: createRectangle(-10, -10, 10, 10),
            })
        ).mean_hours,
        12,
    );
    await other.close();
    client.notify('cancel', { id: client.lastId });
    await assert.rejects(pending, { code: -32007 });
});
