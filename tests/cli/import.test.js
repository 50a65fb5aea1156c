import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, watch, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { writeGlb } from '../support/glb.js';
import { runCommand, spawnCommand, startServer, createTempDirectory } from '../support/server.js';
import { connectClient } from '../support/rpc-client.js';

test('import processes a directory, reports invalid models, and fills the scene cache', async () => {
    const [models, data] = [createTempDirectory(), createTempDirectory()];
    const tower = writeGlb(models);
    writeFileSync(join(models, 'broken.glb'), 'glTF');
    writeFileSync(join(models, 'notes.txt'), 'not a model');

    const { status, stdout, stderr } = await runCommand(['import', '--data', data, models]);
    assert.equal(status, 1);
    assert.equal(stdout, 'tower: 24 triangles, 100 m wide, 100 m deep, 21 m high\n');
    assert.match(stderr, /tower: prepared 24 triangles/);
    assert.match(stderr, /error: broken\.glb: /);

    const server = await startServer([tower], { data });
    const client = await connectClient(server);
    assert.equal((await client.call('scene.info', { scene: 'tower' })).triangles, 24);
    await client.close();
    await server.stop();
    assert.doesNotMatch(server.getLog(), /prepared/);
});

test('an interrupted import leaves no unfinished file in the cache', async () => {
    const data = createTempDirectory();
    const cache = join(data, 'cache');
    mkdirSync(cache);
    const watcher = watch(cache, () => child.kill('SIGINT'));
    const { child, exited } = spawnCommand(['import', '--data', data, 'demo']);
    const { status, signal, stderr } = await exited;
    watcher.close();
    assert.ok(signal === 'SIGINT' || status === 0, stderr);
    assert.deepEqual(
        readdirSync(cache).filter((name) => !name.endsWith('.prepared')),
        [],
    );
});

test('import requires a supported model path', async () => {
    assert.equal((await runCommand(['import'])).status, 2);
    const { status, stderr } = await runCommand(['import', 'plan.dwg']);
    assert.equal(status, 1);
    assert.match(stderr, /plan\.dwg is neither a directory nor a model: .*export FBX, OBJ/);
});
