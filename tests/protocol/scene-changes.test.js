// What a viewer that sends no requests receives when its scene changes.
import assert from 'node:assert/strict';
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { TOWER, buildGlb } from '../support/glb.js';
import { connectClient } from '../support/rpc-client.js';
import { createTempDirectory, startServer, TINY_VIEW } from '../support/server.js';
import { buildTile } from '../support/tiles.js';

describe('an idle stream', { concurrency: true, timeout: 120000 }, () => {
    const directory = createTempDirectory();
    const manifest = join(createTempDirectory(), 'tiled.scene.json');
    let server, replica;

    function writeTile(name, text) {
        writeFileSync(`${manifest}.tmp`, text);
        renameSync(`${manifest}.tmp`, join(directory, name));
    }

    async function startViewer(scene) {
        const client = await connectClient(server);
        await client.call('view.set', { view: { ...TINY_VIEW, scene } });
        await client.call('stream.start', { adaptive: false });
        return { client, firstImage: (await client.receiveFrame()).payload };
    }

    before(async () => {
        writeTile('0.obj', buildTile(0, 0));
        writeTile('1.obj', buildTile(1, 0));
        writeFileSync(manifest, JSON.stringify({ layers: { city: { model: directory, up: 'y' } } }));
        const data = createTempDirectory();
        [server, replica] = await Promise.all([0, 1].map(() => startServer([manifest], { data })));
    });
    after(() => Promise.all([server.stop(), replica.stop()]));

    test('shows a changed tile, reports a corrupt one once, and resumes', async () => {
        const { client, firstImage } = await startViewer('tiled');
        writeTile('1.obj', buildTile(1, 0, 60));
        assert.notDeepEqual((await client.receiveFrame()).payload, firstImage);
        assert.equal(client.getUnread('scene.changed').length, 1);

        writeTile('1.obj', '');
        assert.match((await client.receiveNotification('error')).message, /1\.obj: the file is empty/);
        await sleep(1200);
        writeTile('1.obj', buildTile(1, 0));
        assert.deepEqual((await client.receiveFrame()).payload, firstImage);
        assert.deepEqual(client.getUnread('error'), []);
    });

    test('follows an upload that another replica replaces, deletes and restores', async () => {
        const putModel = (boxes) =>
            replica.fetch('/scenes/block.glb?replace=true', { method: 'PUT', body: buildGlb(boxes) });
        await putModel(TOWER);
        const { client, firstImage } = await startViewer('block');
        await putModel([TOWER[1]]);
        assert.notDeepEqual((await client.receiveFrame()).payload, firstImage);
        await replica.fetch('/scenes/block', { method: 'DELETE' });
        assert.equal((await client.receiveNotification('error')).code, -32001);
        await putModel(TOWER);
        assert.deepEqual((await client.receiveFrame()).payload, firstImage);
    });
});
