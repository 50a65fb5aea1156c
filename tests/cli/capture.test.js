// SHADECAST_VIEWS=10000 runs the failover test with a larger batch.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { TOWER, writeGlb } from '../support/glb.js';
import {
    BIN,
    runCommand,
    spawnCommand,
    startServer,
    createTempDirectory,
    waitUntil,
} from '../support/server.js';
import { connectClient } from '../support/rpc-client.js';
import {
    SMALL_VIEW,
    formatView,
    formatViews,
    computeSha256,
    hashFiles,
    listImages,
    formatSummary,
    buildArgs,
    startCaptureServer,
    runCapture,
} from '../support/capture.js';

const { server, url, model } = await startCaptureServer();

test('writes the bytes of each view, and a manifest', async () => {
    const outputDirectory = join(createTempDirectory(), 'new/folder');
    const { status, stdout, stderr } = await runCapture(
        server,
        formatViews(2),
        outputDirectory,
        '--format',
        'png',
    );
    assert.deepEqual([status, stdout, stderr], [0, formatSummary(2, 0), '']);
    assert.deepEqual(readdirSync(outputDirectory), ['000000.png', '000001.png', 'manifest.jsonl']);
    const entry = JSON.parse(readFileSync(join(outputDirectory, 'manifest.jsonl'), 'utf8').split('\n')[1]);
    const client = await connectClient(server);
    const { payload } = await client.call('capture', {
        view: { ...SMALL_VIEW, ...JSON.parse(formatView(1)) },
        format: 'png',
    });
    assert.deepEqual(readFileSync(join(outputDirectory, entry.file)), payload);
    assert.deepEqual([entry.sha256, entry.view.sun], [computeSha256(payload), { azimuth: 7.31 }]);
    await client.close();
});

test('50 kills at random moments change no foreign file, and leave only whole images', async () => {
    const views = [formatViews(4), formatViews(8).split('\n').slice(4).join('\n')];
    const expected = [];
    const startTime = performance.now();
    for (const text of views) {
        const directory = createTempDirectory();
        await runCapture(server, text, directory);
        expected.push(new Map(hashFiles(directory)));
    }
    const runMilliseconds = (performance.now() - startTime) / views.length;
    const outputDirectory = createTempDirectory();
    writeFileSync(join(outputDirectory, '000004.jpg'), 'foreign');
    for (let round = 0; round < 50; round++) {
        const { child, exited } = spawnCommand(buildArgs(outputDirectory, '--url', url));
        child.stdin.end(views[round % 2]);
        await sleep(runMilliseconds * ((round * 0.618034) % 1));
        child.kill('SIGKILL');
        await exited;
        for (const [name, hash] of hashFiles(outputDirectory).filter(([name]) => /^00000[0-3]/.test(name)))
            assert.ok(
                expected.some((hashes) => hashes.get(name) === hash),
                `round ${round}: ${name}`,
            );
        const { status, stderr } = await runCapture(server, views[round % 2], outputDirectory);
        assert.equal(status, 0, stderr);
        const actual = new Map(hashFiles(outputDirectory));
        assert.equal(actual.get('000004.jpg'), computeSha256('foreign'));
        actual.delete('000004.jpg');
        assert.deepEqual(actual, expected[round % 2]);
    }
});

test("the importer's warnings reach the terminal once", async () => {
    const path = join(createTempDirectory(), 'house.obj');
    writeFileSync(path, 'mtllib absent.mtl\nv 0 0 0\nv 9 0 0\nv 0 9 0\nf 1 2 3\n');
    const args = buildArgs(createTempDirectory(), '--scene', path);
    const { status, stderr } = await runCommand(args, { input: formatViews(3) });
    assert.deepEqual([status, stderr.match(/warning: house: .*absent\.mtl/g)?.length], [0, 1], stderr);
});

test('an invalid line is reported by line number, and the other lines are captured', async () => {
    const outputDirectory = createTempDirectory();
    const lines = [
        formatView(0),
        '',
        '{"sun":',
        '{"sun":{"azimut":1}}',
        '[]',
        ' '.repeat(6e5),
        formatView(1),
    ];
    const { status, stdout, stderr } = await runCapture(server, lines.join('\r\n'), outputDirectory);
    assert.deepEqual([status, stdout], [1, formatSummary(2, 0, 4)]);
    for (const pattern of [
        /line 3: invalid JSON/,
        /line 4: .*azimut/,
        /line 5: .*object/,
        /line 6: .*exceeds the limit/,
    ])
        assert.match(stderr, pattern);
    assert.deepEqual(listImages(outputDirectory), ['000000.jpg', '000005.jpg']);
});

test('line endings, blank lines, a byte-order mark and sharding do not change the output', async () => {
    const [clean, irregular, sharded] = [createTempDirectory(), createTempDirectory(), createTempDirectory()];
    await runCapture(server, formatViews(3), clean);
    await runCapture(
        server,
        `\ufeff\r\n${formatView(0)}\r \t\r${formatView(1)} \n\n${formatView(2)}`,
        irregular,
    );
    assert.deepEqual(hashFiles(irregular), hashFiles(clean));
    assert.equal(
        (await runCapture(server, formatViews(3), sharded, '--shard', '1/2')).stdout,
        formatSummary(1, 0),
    );
    await runCapture(server, formatViews(3), sharded, '--shard', '0/2');
    assert.deepEqual(hashFiles(sharded).slice(0, 3), hashFiles(clean).slice(0, 3));
});

test('piped views are captured incrementally, and the output directory is locked', async () => {
    const outputDirectory = createTempDirectory();
    const address = `${server.url.replace('http', 'ws')}/ws`;
    const { child, exited } = spawnCommand(buildArgs(outputDirectory, '--url', address), {
        env: { SHADECAST_TOKEN: server.token },
    });
    child.stdin.write(formatViews(1));
    await waitUntil(() => listImages(outputDirectory).length);
    assert.match(
        (await runCapture(server, formatViews(1), outputDirectory)).stderr,
        /another capture is writing/,
    );
    child.stdin.end();
    assert.equal((await exited).status, 0);
});

test('a terminal gets a progress bar', () => {
    const directory = createTempDirectory();
    writeFileSync(join(directory, 'views'), formatViews(2));
    const command = '"$BIN" capture --views views --out . --url "$URL" --set "$SET"';
    const env = { ...process.env, BIN, URL: url, SET: JSON.stringify(SMALL_VIEW) };
    assert.match(
        execFileSync('script', ['-qec', command, '/dev/null'], { cwd: directory, env }).toString(),
        /█░+ 1 of 2/,
    );
});

test("a line's sun replaces that of --set, whether it is a time or angles", async () => {
    const [timeSun, angleSun] = [{ time: '2027-03-21T12:00:00Z' }, { azimuth: 100 }];
    for (const [baseSun, sun] of [
        [timeSun, angleSun],
        [angleSun, timeSun],
    ]) {
        const outputDirectory = createTempDirectory();
        const base = { ...SMALL_VIEW, site: { latitude: 52, longitude: 4 }, sun: baseSun };
        const { stderr } = await runCapture(
            server,
            JSON.stringify({ sun }),
            outputDirectory,
            '--set',
            JSON.stringify(base),
        );
        assert.equal(stderr, '');
        const entry = readFileSync(join(outputDirectory, 'manifest.jsonl'), 'utf8').trim().split('\n').at(-1);
        assert.deepEqual(JSON.parse(entry).view.sun, sun);
    }
});

test("a missing model's error is printed once", async () => {
    const args = buildArgs(createTempDirectory(), '--scene', 'absent.glb');
    const { status, stderr } = await runCommand(args, { input: '{}' });
    assert.deepEqual([status, stderr.match(/absent\.glb/g)?.length], [1, 1], stderr);
});

test('with --url, a local model is reported as unread', async () => {
    const { status, stderr } = await runCapture(server, '{}', createTempDirectory(), '--scene', model);
    assert.equal(status, 0);
    assert.match(stderr, /tower\.glb is not read or uploaded/);
});

test('error messages name the cause', async () => {
    const foreign = createTempDirectory();
    writeFileSync(join(foreign, 'manifest.jsonl'), '{"mine":1}\n');
    const cases = [
        [runCommand(buildArgs(createTempDirectory(), '--url', server.url)), /token is missing or wrong/],
        [
            runCommand(buildArgs(createTempDirectory(), '--url', 'ftp://127.0.0.1/#token=secret')),
            /"ftp:\/\/127.0.0.1\/" is not/,
        ],
        [runCapture(server, '\n', createTempDirectory()), /has no views/],
        [runCapture(server, '{}', createTempDirectory(), '--scene', 'absent.glb'), /absent/],
        [runCapture(server, '{}', createTempDirectory(), '--shard', '2/2'), /--shard takes/],
        [
            runCapture(server, '{}', createTempDirectory(), '--url', url, '--scene', 'absent'),
            /127\.0\.0\.1:\d+\S*: .*no scene named/,
        ],
        [runCapture(server, '{}', createTempDirectory(), '--merge'), /--merge needs model files/],
        [runCapture(server, '{}', model), /cannot create the directory/],
        [runCapture(server, '{}', foreign), /not a manifest/],
        [
            runCapture(server, Buffer.from('\ufeff{}', 'utf16le'), createTempDirectory()),
            /save the file as UTF-8/,
        ],
    ];
    for (const [exited, pattern] of cases) {
        const { status, stderr } = await exited;
        assert.notEqual(status, 0);
        assert.match(stderr, pattern);
    }
});

test('an embedded server reloads a changed model, and exits with its parent process', async () => {
    const [directory, outputDirectory] = [createTempDirectory(), createTempDirectory()];
    const args = buildArgs(outputDirectory, '--scene', writeGlb(directory, 'mine'));
    assert.equal((await runCommand(args, { input: formatViews(1) })).stdout, formatSummary(1, 0));
    const [first] = hashFiles(outputDirectory);
    writeGlb(directory, 'mine', [TOWER[1]]);
    const { child, exited } = spawnCommand(args);
    child.stdin.write(formatViews(1));
    await waitUntil(() => computeSha256(readFileSync(join(outputDirectory, first[0]))) !== first[1]);
    child.kill('SIGKILL');
    await exited; // resolves only after the server has also closed standard error
});

test('a batch fails over when a server is killed, and resumes after being killed itself', async () => {
    const count = Number(process.env.SHADECAST_VIEWS ?? 300);
    const [expectedDirectory, actualDirectory] = [createTempDirectory(), createTempDirectory()];
    assert.equal(
        (await runCapture(server, formatViews(count), expectedDirectory)).stdout,
        formatSummary(count, 0),
    );

    const failingServer = await startServer([model], { token: server.token });
    const args = buildArgs(actualDirectory, '--url', url, '--url', failingServer.url);
    const options = { env: { SHADECAST_TOKEN: server.token }, input: formatViews(count) };
    const first = spawnCommand(args, options);
    first.child.stdin.write(formatViews(Math.floor(count * 0.9))); // stdin stays open so the batch cannot finish
    const fetchMetricsText = async () => (await failingServer.fetch('/metrics')).text();
    await waitUntil(async () => /^shadecast_captures_total [1-9]/m.test(await fetchMetricsText()));
    await waitUntil(() => listImages(actualDirectory).length >= count / 2, count);

    await failingServer.kill();
    await waitUntil(
        () =>
            listImages(actualDirectory).length >= count * 0.8 &&
            first.output.stderr.includes(failingServer.url),
        count,
    );
    first.child.kill('SIGKILL');
    await first.exited;

    const second = await runCommand(args, options);
    assert.equal(second.status, 0, second.stderr);
    assert.ok(parseInt(second.stdout) < count / 2, second.stdout);
    assert.deepEqual(hashFiles(actualDirectory), hashFiles(expectedDirectory));
});

test('a batch waits for a server that restarts, and loses none of its requests', async () => {
    const outputDirectory = createTempDirectory();
    const first = await startServer([model]);
    const { child, exited } = spawnCommand(buildArgs(outputDirectory, '--url', first.url), {
        env: { SHADECAST_TOKEN: first.token },
    });
    child.stdin.write(formatViews(1));
    await waitUntil(() => listImages(outputDirectory).length);
    await first.suspend();
    await new Promise((resolve) => child.stdin.end(formatViews(5), resolve));
    await first.kill();
    const second = await startServer([model], { port: first.port, token: first.token });
    assert.equal((await exited).stdout, formatSummary(6, 0));
    await second.stop();
});
