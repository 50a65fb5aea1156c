// Uploads after a crash, and on a full disk.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { buildGlb, writeGlb } from '../support/glb.js';
import { formatRequestHead, openTcpConnection } from '../support/http.js';
import { connectClient } from '../support/rpc-client.js';
import { createTempDirectory, startServer, waitUntil } from '../support/server.js';

const MODEL = buildGlb();
const QUOTA_ARGS = [writeGlb(createTempDirectory()), '--max-disk', Math.floor(1.5 * MODEL.length)];

const putModel = (server, name, body = MODEL) => server.fetch(`/scenes/${name}.glb`, { method: 'PUT', body });
const listDirectory = (server, name) => readdirSync(join(server.data, name));

test('the upload of a killed server releases its quota, but that of a running replica does not', async () => {
    const data = createTempDirectory();
    const [killed, replica] = await Promise.all([0, 1].map(() => startServer(QUOTA_ARGS, { data })));
    const { socket } = await openTcpConnection(killed);
    socket.write(formatRequestHead(killed, 'PUT /scenes/first.glb', { 'Content-Length': MODEL.length }));
    await waitUntil(() =>
        listDirectory(killed, 'incoming').some((id) =>
            listDirectory(killed, `incoming/${id}`).includes('lease'),
        ),
    );
    assert.equal((await putModel(replica, 'second')).status, 507);

    await killed.kill();
    assert.equal((await putModel(replica, 'second')).status, 201);
    assert.deepEqual(listDirectory(replica, 'incoming'), []);
    await replica.stop();
});

test('a replacement may use the quota of the upload that it replaces', async () => {
    const server = await startServer(QUOTA_ARGS);
    const replaceModel = async (name, body = MODEL) =>
        (await server.fetch(`/scenes/${name}.glb?replace=true`, { method: 'PUT', body })).status;
    assert.equal(await replaceModel('first'), 201);
    assert.equal(await replaceModel('first'), 201);
    assert.equal(await replaceModel('second'), 507);
    assert.equal(await replaceModel('first', Buffer.concat([MODEL, MODEL])), 507);

    const putFile = async (path, body) => (await server.fetch(path, { method: 'PUT', body })).status;
    const manifest = JSON.stringify({ layers: { city: { model: '*.glb' } } });
    const putManifest = (name) =>
        putFile(`/scenes/${name}.scene.json?upload=tile-set&replace=true`, manifest);
    assert.equal(await putFile('/uploads/tile-set/a.glb', MODEL), 204);
    assert.equal(await putFile('/uploads/tile-set/b.glb', MODEL), 507);
    assert.equal(await putManifest('second'), 507);
    assert.equal(await putManifest('first'), 201);
    await server.stop();
});

test('an unfinished cache file is removed once its process has died, and not before', async () => {
    const data = createTempDirectory();
    const listDrafts = () => readdirSync(join(data, 'cache')).filter((name) => name.endsWith('.draft'));
    const killed = await startServer([], { data });
    const [draft] = await waitUntil(
        () => existsSync(join(data, 'cache')) && listDrafts().length > 0 && listDrafts(),
    );
    await killed.suspend();
    const replica = await startServer(QUOTA_ARGS, { data });
    assert.equal((await putModel(replica, 'first')).status, 201);
    assert.ok(listDrafts().includes(draft));

    await killed.kill();
    const restarted = await startServer(QUOTA_ARGS, { data });
    await waitUntil(() => listDrafts().length === 0);
    await Promise.all([replica.stop(), restarted.stop()]);
});

test('a kill during the first upload’s import leaves no orphan', async () => {
    // A large OBJ keeps the importer busy for long enough.
    const faces = Array.from(
        { length: 100000 },
        (_, i) => `v ${i} 0 0\nv ${i} 1 0\nv ${i} 0 1\nf -3 -2 -1\n`,
    );
    const killed = await startServer([QUOTA_ARGS[0]]);
    killed.fetch('/scenes/first.obj', { method: 'PUT', body: faces.join('') }).catch(() => {});
    await waitUntil(() => listDirectory(killed, 'uploads').length > 0);
    await killed.kill();
    assert.deepEqual(listDirectory(killed, 'scenes'), []);

    // Version 0.1.0 wrote no lease, so its orphans are recognized by their age.
    const oldOrphan = join(killed.data, 'uploads', 'old-orphan');
    mkdirSync(oldOrphan);
    writeFileSync(join(oldOrphan, 'tally'), '1000000 1');
    utimesSync(oldOrphan, 0, 0);

    const restarted = await startServer(QUOTA_ARGS, { data: killed.data });
    assert.equal((await putModel(restarted, 'first')).status, 201);
    await waitUntil(() => listDirectory(restarted, 'uploads').length === 1);
    await restarted.stop();
});

const UNSHARE = ['unshare', '--map-root-user', '--mount'];
const canMount =
    spawnSync(UNSHARE[0], [...UNSHARE.slice(1), 'mount', '-t', 'tmpfs', 'tmpfs', '/mnt']).status === 0;

test(
    'a full disk gives 507 at every step of an upload',
    { skip: !canMount && 'needs a mount namespace' },
    async (t) => {
        const data = createTempDirectory();
        const mountScript = 'mount -t tmpfs -o size=1m tmpfs "$0" && exec "$@"';
        const server = await startServer([QUOTA_ARGS[0]], {
            data,
            wrapper: [...UNSHARE, 'sh', '-c', mountScript, data],
        });
        t.after(() => server.kill());
        const client = await connectClient(server);
        await client.call('scene.info');
        assert.equal((await putModel(server, 'large', Buffer.alloc(2 << 20))).status, 507);

        // Frees one page at a time, so that each write in turn is the first to fail.
        const fillerPath = (index) => `/proc/${server.process.pid}/root${data}/filler${index}`;
        let fillerCount = 0;
        assert.throws(() => {
            for (;;) writeFileSync(fillerPath(fillerCount++), Buffer.alloc(4096));
        }, /ENOSPC/);
        await assert.rejects(client.call('saved.put', { name: 'view' }), { code: -32010 });
        let response;
        for (let attempt = 0; (response = await putModel(server, 'small')).status === 507; attempt++) {
            rmSync(fillerPath(--fillerCount));
            // An attempt that fails after the import leaves a page in the cache.
            if (attempt > 8) rmSync(fillerPath(--fillerCount));
        }
        assert.equal(response.status, 201, await response.text());
        await server.stop();
    },
);
