// Crash recovery of uploads and saved views. SHADECAST_KILLS=50 runs more iterations.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { TOWER, buildGlb, writeGlb } from '../support/glb.js';
import { startServer, createTempDirectory, waitUntil } from '../support/server.js';
import { connectClient } from '../support/rpc-client.js';

const KILL_COUNT = Number(process.env.SHADECAST_KILLS ?? 3);
const NAME_COUNT = 4;

/** Writes increasing sequence numbers under NAME_COUNT names until a write fails. */
async function writeUntilFailure(writeLog, write) {
    for (;;) {
        const sequence = ++writeLog.sent;
        const name = `name${sequence % NAME_COUNT}`;
        if (!(await write(name, sequence).catch(() => false))) return;
        writeLog.acknowledged.set(name, sequence);
    }
}

function assertWritesPersisted(writeLog, stored) {
    for (const [name, sequence] of writeLog.acknowledged)
        assert.ok(stored.get(name) >= sequence, `${name} lost ${sequence}`);
    for (const [name, sequence] of stored) assert.equal(name, `name${sequence % NAME_COUNT}`);
}

test('SIGKILL loses no acknowledged write and exposes no partial write', async (t) => {
    const [model, data] = [writeGlb(createTempDirectory()), createTempDirectory()];
    const [scenes, views] = [0, 1].map(() => ({ sent: 0, acknowledged: new Map() }));
    for (let iteration = 0; ; iteration++) {
        const server = await startServer([model], { data });
        const client = await connectClient(server);
        const uploads = (await client.call('scene.list')).filter(({ origin }) => origin === 'upload');
        assertWritesPersisted(
            scenes,
            new Map(uploads.map(({ name, bounds }) => [name, Math.round(bounds.max[1])])),
        );
        assertWritesPersisted(
            views,
            new Map((await client.call('saved.list')).map(({ name, view }) => [name, view.camera.height])),
        );
        assert.doesNotMatch(server.getLog(), /damaged|skipping/);
        if (iteration === KILL_COUNT) {
            t.diagnostic(`${KILL_COUNT} kills during ${scenes.sent} uploads and ${views.sent} saves`);
            return server.stop();
        }

        const before = scenes.sent;
        const writers = [
            writeUntilFailure(views, (name, height) =>
                client.call('saved.put', { name, view: { camera: { height } }, replace: true }),
            ),
            writeUntilFailure(scenes, async (name, height) => {
                const body = buildGlb([
                    TOWER[0],
                    [
                        [0, 0, 0],
                        [1, height, 1],
                    ],
                ]);
                return (
                    (await server.fetch(`/scenes/${name}.glb?replace=true`, { method: 'PUT', body }))
                        .status === 201
                );
            }),
        ];
        await waitUntil(() => scenes.sent > before + 1 && views.acknowledged.size);
        await sleep((iteration * 37) % 150);
        await server.kill();
        await Promise.all(writers);
    }
});
