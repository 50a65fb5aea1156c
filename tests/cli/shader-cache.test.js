// llvmpipe compiles a program again whenever the state of its textures changes, which stalls a frame.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';

import { connectClient } from '../support/rpc-client.js';
import { createTempDirectory, startServer } from '../support/server.js';

/** Captures a view of each width, and returns the number of entries in Mesa's shader cache after the exit. */
async function countCacheEntries(widths) {
    const cacheDirectory = createTempDirectory();
    const env = { MESA_SHADER_CACHE_DIR: cacheDirectory, MESA_DISK_CACHE_MULTI_FILE: 'true' };
    const server = await startServer(['--gpu', 'software'], { env });
    try {
        const client = await connectClient(server);
        for (const width of widths) await client.call('capture', { view: { image: { width, height: 90 } } });
    } finally {
        await server.stop();
    }
    return execFileSync('find', [cacheDirectory, '-type', 'f'], { encoding: 'utf8' }).split('\n').length;
}

test('later frames of any size reuse the shaders of the first', async () => {
    const counts = await Promise.all([[160], [160, 160, 100, 300, 600]].map(countCacheEntries));
    assert.ok(counts[0] > 20, `${counts[0]} entries`);
    // The second frame adds two entries, outside the compute shaders.
    assert.ok(counts[1] <= counts[0] + 2, `${counts[0]} entries grew to ${counts[1]}`);
});
