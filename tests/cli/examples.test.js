// Runs the examples in docs/captures.md verbatim, and checks the limits in docs/security.md.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { promisify } from 'node:util';
import { writeGlb } from '../support/glb.js';
import { BIN, startServer, createTempDirectory } from '../support/server.js';
import { connectClient } from '../support/rpc-client.js';

const blocks = [...readFileSync('docs/captures.md', 'utf8').matchAll(/^```(\w+)\n(.*?)^```/gms)];

describe('the docs', () => {
    const directory = createTempDirectory();
    let server, client;
    before(async () => {
        server = await startServer([writeGlb(directory, 'city')]);
        client = await connectClient(server);
        symlinkSync(resolve('node_modules'), join(directory, 'node_modules'));
    });
    after(() => server.stop());

    async function runExamples(language, program, file) {
        const env = {
            ...process.env,
            PATH: `${dirname(BIN)}:${process.env.PATH}`,
            XDG_DATA_HOME: directory,
            SHADECAST_URL: server.url,
            SHADECAST_TOKEN: server.token,
        };
        const code = blocks.filter((block) => block[1] === language).map((block) => block[2]);
        writeFileSync(join(directory, file), code.join(''));
        return (await promisify(execFile)(program[0], [...program.slice(1), file], { cwd: directory, env }))
            .stdout;
    }
    const readMagicBytes = (file) => readFileSync(join(directory, file)).toString('hex', 0, 2);

    test('the shell examples run', async () => {
        await runExamples('sh', ['sh', '-e'], 'example.sh');
        assert.deepEqual(['shots/000001.jpg', 'evening.png'].map(readMagicBytes), ['ffd8', '8950']);
        assert.equal((await client.call('scene.info', { scene: 'my-city' })).triangles, 24);
    });

    test('the Node example runs', async () => {
        await runExamples('js', [process.execPath], 'example.mjs');
        assert.deepEqual(['sun-90.jpg', 'sun-270.jpg'].map(readMagicBytes), ['ffd8', 'ffd8']);
    });

    test('the table of limits matches server.info', async () => {
        const rows = readFileSync('docs/security.md', 'utf8').matchAll(
            /^\| `(\w+)` \| ([\d,.]+)(?: (.iB))? \|/gm,
        );
        const units = { MiB: 2 ** 20, GiB: 2 ** 30 };
        const documented = [...rows].map(([, name, value, unit]) => [
            name,
            value.replaceAll(',', '') * (units[unit] ?? 1),
        ]);
        assert.deepEqual(Object.fromEntries(documented), (await client.call('server.info')).limits);
    });
});
