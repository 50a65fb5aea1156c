import assert from 'node:assert/strict';
import { createHash, randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, readdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { TOWER, buildGlb, buildGltf, writeGlb } from '../support/glb.js';
import { formatRequestHead, openTcpConnection, requestStatus } from '../support/http.js';
import { startServer, createTempDirectory, waitUntil } from '../support/server.js';
import { connectClient } from '../support/rpc-client.js';

const ONE_BOX = [TOWER[1]];

describe('uploads', () => {
    let server, client;
    const model = writeGlb(createTempDirectory());
    before(async () => {
        server = await startServer([model]);
        client = await connectClient(server);
    });
    after(() => server.stop());

    const putFile = (path, body) => server.fetch(path, { method: 'PUT', body });
    const putAndGetStatus = async (path, body) => (await putFile(path, body)).status;
    const deleteResource = async (path) => (await server.fetch(path, { method: 'DELETE' })).status;
    const getTriangleCount = async (scene, connection = client) =>
        (await connection.call('scene.info', { scene })).triangles;
    const listEntries = (subdirectory) => readdirSync(join(server.data, subdirectory));

    test('a scene is overwritten only with replace=true, and deleting it removes all its files', async () => {
        const created = await putFile('/scenes/block.GLB', buildGlb());
        assert.deepEqual([created.status, await created.json()], [201, { name: 'block' }]);
        assert.equal(await putAndGetStatus('/scenes/block.glb', buildGlb(ONE_BOX)), 409);
        assert.equal(await putAndGetStatus('/scenes/block.glb?replace=true', 'not a model'), 422);
        assert.equal(await getTriangleCount('block'), 24);
        assert.equal(await putAndGetStatus('/scenes/block.glb?replace=true', buildGlb(ONE_BOX)), 201);
        assert.equal(await getTriangleCount('block'), 12);
        assert.equal(listEntries('uploads').length, 1);

        assert.deepEqual(
            [await deleteResource('/scenes/block'), await deleteResource('/scenes/block')],
            [204, 404],
        );
        await assert.rejects(getTriangleCount('block'), { code: -32001 });
        assert.deepEqual(
            [...listEntries('uploads'), ...listEntries('incoming'), ...listEntries('scenes')],
            [],
        );
    });

    test('upload errors name the cause and contain no server path', async () => {
        const cases = [
            ['/scenes/notes.txt', 'x', 415, /\.glb/],
            ['/scenes/empty.glb', '', 422, /empty/],
            ['/scenes/cut.glb', buildGlb().subarray(0, 99), 422, /cut\.glb/],
            ['/scenes/tower.glb', buildGlb(), 409, /server's own/],
            ['/scenes/a.glb?force', buildGlb(), 400, /force/],
            ['/scenes/a%07.glb', buildGlb(), 400, /control/],
            ...['/a', 'a//b', 'a/../b', './a', '..'].map((name) => [
                `/scenes/a.glb?name=${encodeURIComponent(name)}`,
                buildGlb(),
                400,
                /cannot be part of a URL/,
            ]),
            ['/uploads/short/a.bin', 'x', 400, /8 to 64/],
        ];
        for (const [path, body, expected, pattern] of cases) {
            const response = await putFile(path, body);
            const { message } = (await response.json()).error;
            assert.equal(response.status, expected, `${path}: ${message}`);
            assert.match(message, pattern);
            assert.ok(!message.includes(server.data), message);
        }
        assert.equal(await deleteResource('/scenes/tower'), 403);
    });

    test('path traversal in an upload is rejected', async () => {
        const paths = [
            '/uploads/12345678/../../x',
            '/uploads/12345678/%2e%2e%2f%2e%2e%2fx',
            '/uploads/12345678/a/..',
        ];
        for (const path of [...paths, '/scenes/a.glb?upload=..%2f..%2fviews', '/uploads/12345678/'])
            assert.ok((await requestStatus(server, `PUT ${path}`, { 'Content-Length': 0 })) >= 400, path);
        assert.deepEqual(listEntries('incoming'), []);
    });

    test('names with special characters are stored literally', async () => {
        const name = '<b>$(x) "Straße" 100%+&;';
        assert.equal(await putAndGetStatus(`/scenes/${encodeURIComponent(name)}.glb`, buildGlb()), 201);
        assert.equal(await getTriangleCount(name), 24);
        await client.call('saved.put', { name: '../token' });
        assert.equal((await client.call('saved.get', { name: '../token' })).name, '../token');
        assert.ok(!existsSync(join(server.data, 'token')));
    });

    test('DELETE selects a scene whose name has slashes and dots', async () => {
        const name = encodeURIComponent('2027/.a/..b/c../');
        assert.equal(await putAndGetStatus(`/scenes/a.glb?name=${name}`, buildGlb()), 201);
        assert.equal(await deleteResource(`/scenes/${name}`), 204);
    });

    test('the composed and the decomposed form of a name select the same record', async () => {
        for (const forms of [
            ['NFC', 'NFD'],
            ['NFD', 'NFC'],
        ]) {
            const [name, alias] = forms.map((form) => 'München'.normalize(form));
            assert.equal(await putAndGetStatus(`/scenes/${name}.glb`, buildGlb()), 201);
            assert.equal(await getTriangleCount(name), 24);
            assert.equal(await putAndGetStatus(`/scenes/${alias}.glb`, buildGlb(ONE_BOX)), 409);
            assert.equal(await putAndGetStatus(`/scenes/${alias}.glb?replace=true`, buildGlb(ONE_BOX)), 201);
            assert.deepEqual([await getTriangleCount(name), await getTriangleCount(alias)], [12, 12]);
            const scenes = await client.call('scene.list', { wait: false });
            assert.deepEqual(
                scenes.map((scene) => scene.name).filter((other) => other.endsWith('nchen')),
                [name],
            );
            assert.equal(await deleteResource(`/scenes/${alias}`), 204);
        }
    });

    test('a multi-file upload is stored intact, and its staged files survive a name conflict', async () => {
        const { document, buffer } = buildGltf(TOWER, 'parts/the%20mesh.bin');
        const large = randomBytes(9e6); // enough to pause the socket
        assert.equal(await putAndGetStatus('/uploads/my-upload/site/parts/the%20mesh.bin', buffer), 204);
        assert.equal(await putAndGetStatus('/uploads/my-upload/large.bin', large), 204);
        assert.equal(await putAndGetStatus('/uploads/my-upload/empty', ''), 204);
        assert.equal(await putAndGetStatus('/scenes/taken.glb', buildGlb()), 201);
        assert.equal(
            await putAndGetStatus('/scenes/site/taken.gltf?upload=my-upload', JSON.stringify(document)),
            409,
        );
        assert.equal(
            await putAndGetStatus('/scenes/site/several.gltf?upload=my-upload', JSON.stringify(document)),
            201,
        );
        assert.equal(await getTriangleCount('several'), 24);
        const stored = listEntries('uploads').map((id) =>
            join(server.data, 'uploads', id, 'files/large.bin'),
        );
        assert.ok(readFileSync(stored.find(existsSync)).equals(large));
    });

    test('Expect: 100-continue receives an interim response', async () => {
        const { socket, getReceivedText } = await openTcpConnection(server);
        socket.write(
            formatRequestHead(server, 'PUT /scenes/polite.glb', {
                'Content-Length': buildGlb().length,
                Expect: '100-continue',
            }),
        );
        await waitUntil(() => getReceivedText().startsWith('HTTP/1.1 100'));
        socket.write(buildGlb());
        await waitUntil(() => getReceivedText().includes('HTTP/1.1 201'));
        socket.destroy();
    });

    test('replicas share a data directory, and exactly one of two concurrent uploads gets a name', async () => {
        const replica = await startServer([model], { data: server.data });
        const other = await connectClient(replica);
        const concurrentUploads = [
            putFile('/scenes/rival.glb', buildGlb()),
            replica.fetch('/scenes/rival.glb', { method: 'PUT', body: buildGlb(ONE_BOX) }),
        ];
        const statuses = (await Promise.all(concurrentUploads)).map((response) => response.status);
        assert.deepEqual([...statuses].sort(), [201, 409]);
        for (const connection of [client, other])
            assert.equal(await getTriangleCount('rival', connection), statuses[0] === 201 ? 24 : 12);
        await client.call('saved.put', { name: 'shared', view: { sun: { azimuth: 77 } } });
        assert.equal((await other.call('saved.get', { name: 'shared' })).view.sun.azimuth, 77);
        await deleteResource('/scenes/rival');
        await waitUntil(() =>
            getTriangleCount('rival', other).then(
                () => false,
                (error) => error.code === -32001,
            ),
        );
        await replica.stop();
    });

    test('a record with a newer format version is reported and preserved', async () => {
        const path = join(server.data, 'views', `${createHash('sha256').update('later').digest('hex')}.json`);
        writeFileSync(path, '{"version":2,"name":"later"}');
        await assert.rejects(client.call('saved.get', { name: 'later' }), /newer shadecast/);
        await assert.rejects(client.call('saved.put', { name: 'later' }), { code: -32006 });
    });

    test('startup removes stale upload directories and nothing else', async () => {
        const createUploadDirectory = (path, file) => {
            mkdirSync(join(server.data, path));
            writeFileSync(join(server.data, path, file), '5 1');
        };
        ['incoming/old', 'uploads/old'].forEach((path) => createUploadDirectory(path, 'tally'));
        createUploadDirectory('uploads/not-ours', 'letter.txt');
        for (const subdirectory of ['incoming', 'uploads'])
            for (const id of listEntries(subdirectory)) utimesSync(join(server.data, subdirectory, id), 1, 1);
        createUploadDirectory('uploads/recent', 'tally');
        const expected = listEntries('uploads').filter((id) => id !== 'old');
        const replica = await startServer([model], { data: server.data });
        await replica.stop();
        assert.deepEqual([listEntries('incoming'), listEntries('uploads')], [[], expected]);
    });
});
