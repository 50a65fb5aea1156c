// `serve --gpu-memory`: concurrent clients get the same bytes from a cache that keeps evicting.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { writeGlb } from '../support/glb.js';
import { connectClient } from '../support/rpc-client.js';
import { createTempDirectory, runCommand, startServer } from '../support/server.js';

const DISTRICT_COUNT = 6;
const DISTRICT_SPACING = 1000;

/** Districts of 1,600 boxes along the x axis. Each takes about 0.4 MiB of the GPU's memory. */
const BOXES = Array.from({ length: DISTRICT_COUNT * 1600 }, (_, i) => {
    const [x, z] = [DISTRICT_SPACING * Math.floor(i / 1600) + 3 * (i % 40), 3 * (Math.floor(i / 40) % 40)];
    return [
        [x, 0, z],
        [x + 2, 3 + ((i * i) % 17), z + 2],
    ];
});

const buildView = (x, width) => ({
    camera: { position: [x, 100, 60], target: [x, 0, 60], projection: 'orthographic', height: width / 2 },
    image: { width: 64, height: 32 },
    lod: { error: 0 },
    shadow: { technique: 'none' },
});

async function captureDistricts(server) {
    const clients = await Promise.all([connectClient(server), connectClient(server)]);
    const captures = Array.from({ length: 3 * DISTRICT_COUNT }, (_, i) =>
        clients[i % 2].captureArray(buildView(DISTRICT_SPACING * (i % DISTRICT_COUNT) + 60, 240), 'depth'),
    );
    return { client: clients[0], depths: (await Promise.all(captures)).map(({ values }) => values) };
}

test('--gpu-memory changes no capture, and rejects only a view that exceeds it', async () => {
    const model = writeGlb(createTempDirectory(), 'districts', BOXES);
    const [unlimited, limited] = await Promise.all([
        startServer([model]),
        startServer([model, '--gpu-memory', '1M']),
    ]);
    try {
        const expected = await captureDistricts(unlimited);
        const { client, depths } = await captureDistricts(limited);
        assert.deepEqual(depths, expected.depths);
        assert.ok(depths.every((values) => values.filter((depth) => depth < 98).length > 100));
        assert.ok((await expected.client.call('server.info')).memory.scene_bytes > 2 ** 21);
        assert.ok((await client.call('server.info')).memory.scene_bytes <= 2 ** 20);

        await assert.rejects(client.captureArray(buildView(2500, 6000), 'depth'), {
            code: -32003,
            message: /needs at least [\d.]+ MiB.*--gpu-memory is 1.0 MiB/,
        });
        assert.deepEqual((await client.captureArray(buildView(60, 240), 'depth')).values, depths[0]);
    } finally {
        await Promise.all([unlimited.stop(), limited.stop()]);
    }
});

test('--gpu-memory rejects a size that no view fits', async () => {
    const { status, stderr } = await runCommand(['serve', '--gpu-memory', '64']);
    assert.notEqual(status, 0);
    assert.match(stderr, /--gpu-memory must be at least 1M/);
});
