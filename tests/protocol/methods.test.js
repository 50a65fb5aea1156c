// The results and errors of each method.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { buildGlb, writeGlb } from '../support/glb.js';
import { parseJpeg } from '../support/observe.js';
import { startServer, createTempDirectory, TINY_VIEW } from '../support/server.js';
import { connectClient } from '../support/rpc-client.js';

const VIEW_TOKEN = 'only-for-viewing-0123456789';
const SITE = { latitude: 52, longitude: 0 };
const EQUINOX = { start: '2027-03-21T00:00:00Z', end: '2027-03-22T00:00:00Z', step_minutes: 120 };
/** One pixel per metre. The sun is due south, so the tower's shadow extends to z = -25. */
const PLAN_VIEW = {
    ...TINY_VIEW,
    image: { width: 120, height: 120 },
    camera: {
        projection: 'orthographic',
        height: 120,
        position: [0, 100, 0],
        target: [0, 0, 0],
        up: [0, 0, -1],
    },
    sun: { azimuth: 180, elevation: 45 },
    ground: { visible: false },
};

let server, client;
before(async () => {
    const directory = createTempDirectory();
    writeFileSync(join(directory, 'broken.glb'), buildGlb().subarray(0, 100));
    const env = { SHADECAST_VIEW_TOKEN: VIEW_TOKEN };
    server = await startServer([writeGlb(directory), join(directory, 'broken.glb')], { env });
    client = await connectClient(server);
});
after(() => server.stop());

const assertNear = (actual, expected, tolerance) =>
    assert.ok(
        Math.abs(actual - expected) <= tolerance,
        `${actual} is not within ${tolerance} of ${expected}`,
    );

function formatMethodRow({ name, summary, params, result, 'x-changes-server': changes }) {
    const formatParam = ({ name, required, schema }) => {
        const fallback = schema.default == null ? 'optional' : `\`${schema.default}\``;
        return required ? `\`${name}\`` : `\`${name}\` (${fallback})`;
    };
    const cells = [
        `\`${name}\`${changes ? ' †' : ''}`,
        summary,
        params.map(formatParam).join(', '),
        result.description ?? '',
    ];
    return `| ${cells.join(' | ')} |`;
}

test('the docs list the methods of rpc.discover (UPDATE_DOCS=1 rewrites them)', async () => {
    const { methods, components } = await client.call('rpc.discover');
    assert.equal(components.schemas.view.properties.shadow.properties.cascades.default, 4);
    const heading = '| Method | Purpose | Params | Result |\n|---|---|---|---|';
    const table = [heading, ...methods.map(formatMethodRow)].join('\n');
    const path = new URL('../../docs/protocol.md', import.meta.url);
    const expected = readFileSync(path, 'utf8').replace(
        /(<!-- methods -->\n).*(\n<!-- \/methods -->)/s,
        `$1${table}$2`,
    );
    if (process.env.UPDATE_DOCS) writeFileSync(path, expected);
    assert.ok(readFileSync(path, 'utf8').includes(table));
});

test('every method rejects unknown and missing params by name', async () => {
    for (const { name, params } of (await client.call('rpc.discover')).methods) {
        await assert.rejects(client.call(name, { colour: 1 }), { code: -32602, message: /colour/ }, name);
        const requiredName = params.find((param) => param.required)?.name;
        if (requiredName)
            await assert.rejects(
                client.call(name, {}),
                { code: -32602, message: new RegExp(requiredName) },
                name,
            );
    }
    await assert.rejects(client.call('view.sett'), { code: -32601, message: /view\.sett/ });
});

test('every param rejects a value of the wrong type by name', async () => {
    const validParams = {
        id: 1,
        seq: 0,
        x: 0,
        y: 0,
        name: 'n',
        scene: 'tower',
        view: { ...TINY_VIEW, site: SITE, period: EQUINOX },
        time: EQUINOX.start,
        date: '2027-03-21',
        zone: 'UTC',
        site: SITE,
        metrics: ['sky_view'],
        points: [[0, 0]],
        kind: 'areas',
        study: { version: 1, zone: 'UTC', view: { site: SITE } },
        polygon: [
            [0, 0],
            [1, 0],
            [0, 1],
        ],
    };
    for (const method of (await client.call('rpc.discover')).methods) {
        const required = method.params
            .filter((param) => param.required)
            .map(({ name }) => [name, validParams[name]]);
        for (const { name, schema } of method.params) {
            const values =
                method.name === 'cancel' ? [[], {}] : [[], [[[]]], -1e300, '', 'a\nb', 'x'.repeat(5000)];
            // An empty array is a value of the right type for a list.
            const acceptsEmptyList = [schema.type].flat().includes('array') && !schema.minItems;
            for (const value of values.slice(acceptsEmptyList ? 1 : 0)) {
                if (name === 'text' && typeof value === 'string') continue; // a file's content may be any string
                const call = client.call(method.name, { ...Object.fromEntries(required), [name]: value });
                await assert.rejects(
                    call,
                    { code: -32602, message: new RegExp(name) },
                    `${method.name}: ${name}`,
                );
            }
        }
    }
});

test('server.info describes the server and the connection', async () => {
    const info = await client.call('server.info');
    assert.equal(info.default_scene, 'tower');
    assert.equal(info.rights, 'full');
    assert.equal(info.limits.requests_in_flight, 4096);
    assert.ok(server.getLog().includes(info.renderer));
    assert.equal(server.getLog().includes('in software'), info.software);
    assert.match(info.raster, /^(compute|fixed)$/);
    assert.ok(info.endings.includes('.glb') && !info.endings.includes('.json'));
});

test('scene.info and scene.list return metadata, or the import error', async () => {
    const bounds = { min: [-50, -1, -50], max: [50, 20, 50] };
    const info = await client.call('scene.info', { scene: 'tower' });
    assert.deepEqual([info.triangles, info.bounds, info.site, info.layers.length], [24, bounds, null, 1]);
    await assert.rejects(client.call('scene.info', { scene: 'broken' }), {
        code: -32002,
        message: /broken\.glb/,
    });
    await assert.rejects(client.call('capture', { view: { scene: 'nowhere' } }), {
        code: -32001,
        message: /nowhere/,
    });

    const [tower, broken, demo] = await client.call('scene.list');
    assert.deepEqual(tower, {
        name: 'tower',
        origin: 'added',
        state: 'ready',
        error: null,
        triangles: 24,
        bounds,
    });
    assert.deepEqual([broken.state, broken.triangles], ['failed', null]);
    assert.match(broken.error, /broken\.glb/);
    assert.ok(demo.name === 'demo' && demo.triangles > 1000);
    assert.deepEqual(await client.call('scene.list', { wait: false }), [tower, broken, demo]);
});

test('view.set patches, restores and replaces, for its own connection only', async () => {
    const otherClient = await connectClient(server);
    const getSun = async (connection) => (await connection.call('view.get')).resolved.sun;
    otherClient.notify('view.set', { view: { sun: { azimuth: 10, elevation: 20 } } });
    otherClient.notify('view.set', { view: { sun: { azimuth: null }, lod: { error: 7 } } });
    assert.deepEqual([(await getSun(otherClient)).azimuth, (await getSun(otherClient)).elevation], [135, 20]);
    assert.equal((await getSun(client)).elevation, 35);
    await otherClient.call('view.set', { view: {}, replace: true });
    assert.deepEqual(await otherClient.call('view.get'), await otherClient.call('view.resolve'));
});

test('a rejected view.set changes nothing, and reports the same error as a notification', async () => {
    const otherClient = await connectClient(server);
    const before = await otherClient.call('view.get');
    const layers = { ghost: { visible: false } };
    const invalidPatches = [
        { shadow: { cascades: 9 } },
        { scene: 'nowhere' },
        { scene: 'broken' },
        { layers },
    ];
    for (const patch of invalidPatches) {
        const params = { view: { sun: { azimuth: 1 }, ...patch } };
        const { code, message } = await otherClient
            .call('view.set', params)
            .then(assert.fail, (error) => error);
        otherClient.notify('view.set', params);
        assert.deepEqual(await otherClient.receiveNotification('error'), { code, message });
    }
    assert.deepEqual(await otherClient.call('view.get'), before);
});

test('calls stay ordered after a view.set that waits for a scene to load', async () => {
    const otherClient = await connectClient(server);
    otherClient.notify('view.set', { view: { layers: { extra: { scene: 'box' } }, sun: { azimuth: 1 } } });
    const first = otherClient.call('view.get');
    otherClient.notify('view.set', { view: { layers: { extra: { turn: 30 } }, sun: { azimuth: 2 } } });
    const { view } = await otherClient.call('view.get');
    assert.deepEqual([(await first).view.sun.azimuth, view.sun.azimuth, view.layers.extra.turn], [1, 2, 30]);
});

test('a capture is independent of connection state, and its returned view reproduces it', async () => {
    const first = await client.call('capture', { view: TINY_VIEW });
    assert.equal(parseJpeg(first.payload).width, 160);
    assert.ok(first.stats.camera_triangles > 0 && first.stats.splits.length === 5);
    const otherClient = await connectClient(server);
    await otherClient.call('view.set', { view: { sun: { azimuth: 300 } } });
    assert.deepEqual((await otherClient.call('capture', { view: TINY_VIEW })).payload, first.payload);
    assert.deepEqual((await otherClient.call('capture', { view: first.view })).payload, first.payload);
    await assert.rejects(otherClient.call('capture', { view: TINY_VIEW, format: 'npy' }), { code: -32602 });
});

test('pick reports a lit surface, a shadowed surface and a miss', async () => {
    const roof = await client.call('pick', { view: PLAN_VIEW, x: 60, y: 60 });
    [0.5, 20, 0.5].forEach((value, axis) => assertNear(roof.position[axis], value, 0.01));
    assertNear(roof.normal[1], 1, 0.01);
    assertNear(roof.depth, 80, 0.01);
    assertNear(roof.sunlight, 1, 0.01);
    assert.equal(roof.layer, (await client.call('scene.info')).layers[0].name);
    const otherClient = await connectClient(server);
    otherClient.notify('view.set', { view: PLAN_VIEW });
    assertNear((await otherClient.call('pick', { x: 60, y: 45 })).sunlight, 0, 0.01);
    const nulls = { position: null, normal: null, depth: null, layer: null, object: null, sunlight: null };
    const { input_hashes } = await client.call('scene.info');
    assert.deepEqual(await otherClient.call('pick', { x: 1, y: 1 }), { hit: false, ...nulls, input_hashes });
    await assert.rejects(otherClient.call('pick', { x: 120, y: 0 }), { code: -32602, message: /119/ });
});

test('the sun methods return the expected values at an equinox', async () => {
    const noon = await client.call('sun.position', { time: '2027-03-21T12:07:00Z', site: SITE });
    assertNear(noon.azimuth, 180, 0.3);
    assertNear(noon.elevation, 38.3, 0.2);
    assert.match(
        (await client.call('sun.day', { date: '2027-03-21', zone: 'UTC', site: SITE })).sunrise,
        /T06:0/,
    );

    const view = { ...PLAN_VIEW, output: 'sun_hours', site: SITE, period: EQUINOX };
    assertNear((await client.call('pick', { view, x: 60, y: 60 })).hours, 12, 0.1);
    const polygon = [
        [-4, -8],
        [4, -8],
        [4, -6],
        [-4, -6],
    ];
    const proposal = { scene: 'box', position: [0, 0, 30], scale: [1, 1, 1] };
    const params = { view: { ...view, layers: { proposal } }, polygon, hours: 11, without: 'proposal' };
    const north = await client.call('sun.area', params);
    assertNear(north.area, 16, 1e-6);
    assert.ok(north.mean_hours > 0 && north.mean_hours < 6);
    assert.equal(north.share, 0);
    assertNear(north.hours_lost, 0, 0.05);
});

test('saved.put overwrites only with replace: true', async () => {
    const name = '../<b>ünter</b>';
    const otherClient = await connectClient(server);
    await otherClient.call('team.name', { name: 'Planner' });
    otherClient.notify('view.set', { view: { sun: { azimuth: 77 } } });
    await otherClient.call('saved.put', { name });
    await client.receiveNotification('saved.changed');
    await assert.rejects(client.call('saved.put', { name, view: {} }), { code: -32006 });
    await assert.rejects(client.call('saved.put', { name: 'lost', view: { scene: 'nowhere' } }), {
        code: -32001,
    });
    const saved = await client.call('saved.get', { name });
    assert.deepEqual([saved.name, saved.author, saved.view.sun.azimuth], [name, 'Planner', 77]);
    assert.deepEqual(await client.call('saved.list'), [saved]);

    await client.call('saved.put', { name, view: {}, replace: true });
    assert.notEqual((await otherClient.call('saved.get', { name })).view.sun.azimuth, 77);
    await client.call('saved.delete', { name });
    await assert.rejects(client.call('saved.get', { name }), { code: -32001 });
});

test('the view token can capture but not change the server', async () => {
    const viewOnlyClient = await connectClient(server, { token: VIEW_TOKEN });
    assert.equal((await viewOnlyClient.call('server.info')).rights, 'view');
    assert.ok((await viewOnlyClient.call('capture', { view: TINY_VIEW })).payload.length > 0);
    await assert.rejects(viewOnlyClient.call('saved.put', { name: 'mine' }), { code: -32005 });
    await assert.rejects(viewOnlyClient.call('saved.delete', { name: 'mine' }), { code: -32005 });
    await assert.rejects(viewOnlyClient.call('scene.delete', { scene: 'mine' }), { code: -32005 });
    await assert.rejects(client.call('scene.delete', { scene: 'tower' }), {
        code: -32005,
        message: /only uploads/,
    });
});
