// The cache of prepared models, through the socket.
import assert from 'node:assert/strict';
import {
    readdirSync,
    readFileSync,
    readlinkSync,
    rmSync,
    statSync,
    truncateSync,
    writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';

import { buildGlb, writeGlb } from '../support/glb.js';
import { connectClient } from '../support/rpc-client.js';
import { createTempDirectory, listCacheFiles, startServer, TINY_VIEW, waitUntil } from '../support/server.js';
import { buildTile } from '../support/tiles.js';

describe('the cache', () => {
    test('a corrupt page under a merged tile is prepared again', async () => {
        const directory = createTempDirectory();
        const writeTile = (index, roofHeight) =>
            writeFileSync(
                join(directory, `${index}.obj`),
                buildTile(index % 3, Math.floor(index / 3), roofHeight),
            );
        for (let index = 0; index < 8; index++) writeTile(index, 30);
        const manifest = join(directory, 'tiled.scene.json');
        writeFileSync(manifest, JSON.stringify({ layers: { city: { model: '*.obj', up: 'y' } } }));
        const server = await startServer([manifest]);
        const client = await connectClient(server);
        await client.call('scene.info');

        // A file has the object details in its first 100 bytes, and then the pages.
        const path = listCacheFiles(server).find((file) => readFileSync(file).includes('ground-0-0\0'));
        writeFileSync(path, readFileSync(path).fill(0x55, 150, 160), { flag: 'r+' });
        const { ino } = statSync(path);
        writeTile(7, 45);
        await waitUntil(async () => (await client.call('scene.info')).bounds.max[1] === 45);
        assert.notEqual(statSync(path).ino, ino);
        await server.stop();
    });

    test('tiles that are evicted before they are merged still load', async () => {
        const server = await startServer([writeGlb(createTempDirectory())]);
        const client = await connectClient(server);
        await client.call('scene.info');
        for (let index = 0; index < 8; index++)
            await server.fetch(`/uploads/tile-set/${index}.obj`, {
                method: 'PUT',
                body: buildTile(index % 3, Math.floor(index / 3)),
            });
        const timer = setInterval(() => {
            for (const path of listCacheFiles(server))
                if (path.endsWith('.prepared')) rmSync(path, { force: true });
        }, 1);
        const response = await server
            .fetch('/scenes/tiled.scene.json?upload=tile-set', {
                method: 'PUT',
                body: JSON.stringify({ layers: { city: { model: '*.obj', up: 'y' } } }),
            })
            .finally(() => clearInterval(timer));
        assert.deepEqual(await response.json(), { name: 'tiled' });
        await server.stop();
    });

    test('a file that is truncated under a running server is prepared again', async () => {
        const server = await startServer([writeGlb(createTempDirectory())]);
        const client = await connectClient(server);
        await client.call('scene.info');
        for (const path of listCacheFiles(server)) truncateSync(path, 100);
        const depths = await waitUntil(() =>
            client
                .captureArray(TINY_VIEW, 'depth')
                .catch((error) => assert.match(error.message, /cache file is damaged/)),
        );
        assert.ok(depths.values.some(Number.isFinite));
        await server.stop();
    });

    test('evicted files are closed', async () => {
        const server = await startServer([writeGlb(createTempDirectory()), '--max-cache', '5K']);
        const client = await connectClient(server);
        for (let unit = 2; unit < 8; unit++) await client.call('scene.info', { view: { model: { unit } } });
        assert.ok(listCacheFiles(server).length <= 3);
        const descriptors = `/proc/${server.process.pid}/fd`;
        const isDeletedCacheFile = (name) => {
            try {
                return /\/cache\/.*\(deleted\)$/.test(readlinkSync(join(descriptors, name)));
            } catch {
                return false; // closed since the listing
            }
        };
        await waitUntil(() => !readdirSync(descriptors).some(isDeletedCacheFile));
        await server.stop();
    });

    test('a model with the name of a built-in scene keeps its extension', async () => {
        const server = await startServer([writeGlb(createTempDirectory(), 'box')]);
        const client = await connectClient(server);
        const response = await server.fetch('/scenes/demo.glb', { method: 'PUT', body: buildGlb() });
        assert.equal(response.status, 201);
        const { name, layers } = await client.call('scene.info', {
            view: { layers: { cube: { scene: 'box' } } },
        });
        assert.deepEqual([name, layers.map((layer) => layer.triangles)], ['box.glb', [24, 12]]);
        assert.equal((await client.call('scene.info', { scene: 'demo.glb' })).triangles, 24);
        await server.stop();
    });
});
