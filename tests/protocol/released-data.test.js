// Each directory of released/ holds a data directory that a released build wrote, and that build's renders of its views.
import assert from 'node:assert/strict';
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { connectClient, parseNpy } from '../support/rpc-client.js';
import { createTempDirectory, startServer } from '../support/server.js';

const RELEASES_DIRECTORY = fileURLToPath(new URL('released', import.meta.url));

/** For each output, the error of one pixel. The mean over the image may be at most 0.01. */
const ERROR_FUNCTIONS = {
    depth: (actual, expected) => Number(!(actual === expected || Math.abs(actual / expected - 1) <= 1e-3)),
    shadow: (actual, expected) => Math.abs(actual - expected),
};

for (const version of readdirSync(RELEASES_DIRECTORY)) {
    test(`the data directory of ${version} opens, and its saved views render as they did`, async () => {
        const directory = join(RELEASES_DIRECTORY, version);
        const data = createTempDirectory();
        cpSync(join(directory, 'data'), data, { recursive: true });
        const server = await startServer([], { data });
        const client = await connectClient(server);

        const names = JSON.parse(readFileSync(join(directory, 'saved-view-names.json'), 'utf8'));
        assert.deepEqual((await client.call('saved.list')).map(({ name }) => name).sort(), [...names].sort());
        for (const [index, name] of names.entries()) {
            const { view } = await client.call('saved.get', { name });
            for (const [output, getError] of Object.entries(ERROR_FUNCTIONS)) {
                const expected = parseNpy(
                    gunzipSync(readFileSync(join(directory, `${index}-${output}.npy.gz`))),
                ).values;
                const actual = (await client.captureArray(view, output)).values;
                assert.equal(actual.length, expected.length);
                const meanError =
                    actual.reduce((sum, value, i) => sum + getError(value, expected[i]), 0) / actual.length;
                assert.ok(meanError <= 0.01, `${name}: the mean error of ${output} is ${meanError}`);
            }
        }
        await server.stop();
    });
}
