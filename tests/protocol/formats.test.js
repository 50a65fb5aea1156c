// End-to-end tests of the model readers, from the sandboxed importer to the rendered image.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, before, describe, test } from 'node:test';

import { buildGltf } from '../support/glb.js';
import { startServer, TINY_VIEW } from '../support/server.js';
import { connectClient } from '../support/rpc-client.js';

const SAMPLE_DIRECTORIES = {
    dae: 'assimp_input_seeds',
    fbx: 'assimp_input_seeds',
    ifc: '../support/samples',
};

const readFixture = (name) => readFileSync(new URL(`../fuzz/${name}`, import.meta.url), 'utf8');

describe('formats', () => {
    let server, client;
    before(async () => {
        server = await startServer();
        client = await connectClient(server);
    });
    after(() => server.stop());

    async function uploadScene(file, body) {
        const response = await server.fetch(`/scenes/${file}`, { method: 'PUT', body });
        assert.equal(response.status, 201, await response.text());
    }

    const countMismatches = (a, b, tolerance) =>
        a.values.filter((v, i) => v !== b.values[i] && !(Math.abs(v - b.values[i]) <= tolerance)).length;

    test('scene.objects ends a result early if the attributes are large', async () => {
        const { document, buffer } = buildGltf();
        const extras = { note: 'x'.repeat(60000) };
        document.buffers[0].uri = `data:application/octet-stream;base64,${buffer.toString('base64')}`;
        document.nodes = Array.from({ length: 150 }, (_, index) => ({
            name: `n${index}`,
            mesh: 0,
            extras,
            translation: [100 * index, 0, 0],
        }));
        document.scenes[0].nodes = [...document.nodes.keys()];
        await uploadScene('notes.gltf', JSON.stringify(document));
        const first = await client.call('scene.objects', { scene: 'notes' });
        const rest = await client.call('scene.objects', { scene: 'notes', offset: first.objects.length });
        assert.deepEqual([first.total, first.objects.length, rest.objects.length], [150, 140, 10]);
    });

    test('a quad 5,400 km from the origin renders the same depth in every format', async () => {
        const buildView = (scene, x, z) => ({
            ...TINY_VIEW,
            scene,
            camera: { position: [x + 4, 13, z + 4], target: [x + 1, 11, z] },
        });
        await uploadScene(
            'home.obj',
            'v .001 10 -.002\nv 2.003 10 -.002\nv 2.003 13.003 -.002\nv .001 13.003 -.002\nf 1 2 3 4\n',
        );
        const expected = await client.captureArray(buildView('home', 0, 0), 'depth');
        assert.ok(expected.values.filter((depth) => depth < 6).length > 1000);
        for (const format of ['obj', 'ply', 'stl', 'dae', 'fbx', 'ifc']) {
            await uploadScene(
                `${format}.${format}`,
                readFixture(`${SAMPLE_DIRECTORIES[format] ?? 'model_seeds'}/quad.${format}`),
            );
            assert.equal(
                countMismatches(
                    await client.captureArray(buildView(format, 500000, -5400000), 'depth'),
                    expected,
                    0.001,
                ),
                0,
                format,
            );
        }
    });

    test('the coordinate reference system of an upload determines its site', async () => {
        const city = JSON.parse(readFixture('cityjson_seeds/house.city.json'));
        await uploadScene(
            'house.city.json',
            JSON.stringify({ ...city, metadata: { referenceSystem: 'EPSG:7415' } }),
        );
        const info = await client.call('scene.info', { scene: 'house' });
        assert.equal(info.triangles, 13);
        assert.deepEqual([info.site.latitude.toFixed(2), info.site.longitude.toFixed(2)], ['52.00', '4.37']);
        assert.equal(info.report.crs, 'EPSG:7415');
    });
});
