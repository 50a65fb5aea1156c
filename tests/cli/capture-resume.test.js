// What a later run of `shadecast capture` keeps, redoes and refuses to replace.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { linkSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { test } from 'node:test';
import { buildGlb } from '../support/glb.js';
import { runCommand, spawnCommand, createTempDirectory, waitUntil } from '../support/server.js';
import { buildEpw } from '../support/weather.js';
import {
    formatViews,
    hashFiles,
    listImages,
    readManifest,
    formatSummary,
    buildArgs,
    startCaptureServer,
    runCapture,
} from '../support/capture.js';

const { server, url } = await startCaptureServer();

const listStaleFiles = (...args) => readManifest(...args).flatMap(({ file, stale }) => (stale ? [file] : []));

async function uploadFile(route, body) {
    const response = await server.fetch(`${route}?replace=true`, { method: 'PUT', body });
    assert.ok(response.ok, await response.text());
}
const uploadBox = (name, height) =>
    uploadFile(
        `/scenes/${name}.glb`,
        buildGlb([
            [
                [-5, 0, -5],
                [5, height, 5],
            ],
        ]),
    );

test('a second run captures only missing, corrupt or changed views', async () => {
    const outputDirectory = createTempDirectory();
    await runCapture(server, formatViews(5), outputDirectory);
    const first = hashFiles(outputDirectory);
    assert.equal((await runCapture(server, formatViews(5), outputDirectory)).stdout, formatSummary(0, 5));
    rmSync(join(outputDirectory, '000001.jpg'));
    writeFileSync(join(outputDirectory, '000002.jpg'), '');
    writeFileSync(join(outputDirectory, '.000002.jpg.part'), Buffer.alloc(99999));
    writeFileSync(join(outputDirectory, 'manifest.jsonl'), '{"version":1,"fi', { flag: 'a' });
    assert.equal((await runCapture(server, formatViews(5), outputDirectory)).stdout, formatSummary(2, 3));
    assert.deepEqual(hashFiles(outputDirectory), first);
    assert.equal(
        (await runCapture(server, formatViews(5).replace('7.31', '9'), outputDirectory)).stdout,
        formatSummary(1, 4),
    );
});

test('a second run captures the views whose weather, compared weather or added scene changed', async () => {
    const outputDirectory = createTempDirectory();
    const base = {
        output: 'irradiation',
        site: { latitude: 52, longitude: 0 },
        period: { start: '2027-06-21T11:00:00Z', end: '2027-06-21T12:00:00Z', step_minutes: 60 },
    };
    const views = [
        { ...base, weather: 'first', compare: { mode: 'difference', with: { weather: 'second' } } },
        { ...base, weather: 'second' },
        { layers: { annex: { scene: 'annex' } } },
        { weather: 'second' },
    ];
    const input = views.map((view) => JSON.stringify(view)).join('\n');
    // Diffuse light would take hundreds of passes.
    const buildDirectEpw = (latitude) => buildEpw(latitude).replace(/,\d+$/gm, ',0');
    const uploadInputs = (latitude, height) =>
        Promise.all([
            uploadFile('/weather/second.epw', buildDirectEpw(latitude)),
            uploadBox('annex', height),
        ]);
    await uploadFile('/weather/first.epw', buildDirectEpw(52));
    await uploadInputs(52, 10);
    assert.equal((await runCapture(server, input, outputDirectory)).stdout, formatSummary(4, 0));
    await uploadInputs(52, 10);
    assert.equal((await runCapture(server, input, outputDirectory)).stdout, formatSummary(0, 4));
    await uploadInputs(50, 20);
    assert.equal((await runCapture(server, input, outputDirectory)).stdout, formatSummary(3, 1));
});

test('a second run with the same --outputs captures nothing', async () => {
    const args = [formatViews(1), createTempDirectory(), '--outputs', 'normal,depth'];
    await runCapture(server, ...args);
    assert.equal((await runCapture(server, ...args)).stdout, formatSummary(0, 1));
});

test('a scene that changes stops the run, even as an added layer, and a second run completes it', async () => {
    const outputDirectory = createTempDirectory();
    const lines = ['{"scene":"edited"}\n', '{"layers":{"annex":{"scene":"edited"}}}\n'];
    await uploadBox('edited', 10);
    const { child, exited } = spawnCommand(buildArgs(outputDirectory, '--url', url));
    child.stdin.write(lines[0]);
    await waitUntil(() => listImages(outputDirectory).length);
    await uploadBox('edited', 20);
    child.stdin.end(lines[1]);
    const { status, stderr } = await exited;
    assert.deepEqual([status, listImages(outputDirectory)], [1, ['000000.jpg']]);
    assert.match(stderr, /scene "edited" changed during the run/);
    assert.equal((await runCapture(server, lines.join(''), outputDirectory)).stdout, formatSummary(2, 0));
});

test('a views file that is rewritten before it is read completely stops the run', async () => {
    const [outputDirectory, path] = [createTempDirectory(), join(createTempDirectory(), 'views.jsonl')];
    writeFileSync(path, formatViews(1));
    // The command opens the file before it connects, and reads it after the handshake.
    const proxy = createServer((socket) => {
        writeFileSync(path, formatViews(2));
        pipeline(socket, connect(server.port, '127.0.0.1'), socket, () => {});
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    const proxyUrl = `http://127.0.0.1:${proxy.address().port}/#token=${server.token}`;
    const { status, stderr } = await runCommand(
        buildArgs(outputDirectory, '--url', proxyUrl, '--views', path),
    );
    proxy.close();
    assert.deepEqual([status, listImages(outputDirectory)], [1, []]);
    assert.match(stderr, /views.jsonl changed during the run/);
});

test('entries of an earlier scene, or beyond the last view, are marked stale and keep their images', async () => {
    const outputDirectory = createTempDirectory();
    const captureViews = (count, ...args) =>
        runCapture(server, formatViews(count), outputDirectory, '--scene', 'stale', ...args);
    await uploadBox('stale', 10);
    await captureViews(3);
    await captureViews(1, '--format', 'png');
    assert.deepEqual(listStaleFiles(outputDirectory), []);
    await captureViews(2);
    assert.deepEqual(listStaleFiles(outputDirectory), ['000002.jpg']);
    assert.equal((await captureViews(3)).stdout, formatSummary(0, 3));
    assert.deepEqual(listStaleFiles(outputDirectory), []);

    await uploadBox('stale', 20);
    const { status, stderr } = await captureViews(2);
    assert.deepEqual([status, listStaleFiles(outputDirectory)], [0, ['000000.png', '000002.jpg']]);
    assert.match(stderr, /manifest.jsonl: .* marked "stale" \(2, starting with 000000.png/);
    assert.equal(listImages(outputDirectory).length, 4);
    rmSync(join(outputDirectory, '000000.png'));
    await captureViews(2);
    assert.deepEqual(listStaleFiles(outputDirectory), ['000002.jpg']);
});

test("a run corrects the manifests of the directory's other shardings", async () => {
    const outputDirectory = createTempDirectory();
    const captureViews = (...args) =>
        runCapture(server, formatViews(2), outputDirectory, '--scene', 'sharded', ...args);
    const shardNames = ['manifest-0-of-2.jsonl', 'manifest-1-of-2.jsonl'];
    await uploadBox('sharded', 10);
    await Promise.all([captureViews('--shard', '0/2'), captureViews('--shard', '1/2')]);
    const backup = readFileSync(join(outputDirectory, shardNames[0]));
    writeFileSync(join(outputDirectory, 'manifest-backup.jsonl'), backup);

    await uploadBox('sharded', 20);
    assert.equal((await captureViews()).stderr, '');
    assert.deepEqual(
        shardNames.flatMap((name) => readManifest(outputDirectory, name)),
        readManifest(outputDirectory),
    );
    assert.deepEqual(readFileSync(join(outputDirectory, 'manifest-backup.jsonl')), backup);

    await uploadBox('sharded', 30);
    assert.match((await captureViews('--shard', '0/2')).stderr, /manifest-1-of-2.jsonl: .*"stale"/);
    assert.deepEqual(listStaleFiles(outputDirectory), ['000001.jpg']);
    assert.equal((await captureViews('--shard', '1/2')).stderr, '');
    assert.deepEqual(listStaleFiles(outputDirectory), []);
});

test('a file that no capture wrote is replaced only with --overwrite', async () => {
    const cases = [
        ['000001.jpg', 'a photograph', /000001.jpg is in no manifest.*--overwrite/],
        ['000001.jpg', '', /000001.jpg is in no manifest/],
        ['manifest.jsonl', 'notes, not JSON\n', /not a manifest.*--overwrite/],
        ['manifest.jsonl', '{"version":1,"file":"a.csv"}\n', /not a manifest/],
    ];
    for (const [name, content, pattern] of cases) {
        const outputDirectory = createTempDirectory();
        writeFileSync(join(outputDirectory, name), content);
        const { status, stderr } = await runCapture(server, formatViews(2), outputDirectory);
        assert.deepEqual([status, readFileSync(join(outputDirectory, name), 'utf8')], [1, content]);
        assert.match(stderr, pattern);
        assert.equal((await runCapture(server, formatViews(2), outputDirectory, '--overwrite')).status, 0);
        assert.equal((await runCapture(server, formatViews(2), outputDirectory)).stdout, formatSummary(0, 2));
    }
});

test('an image that was edited after its capture is kept', async () => {
    const outputDirectory = createTempDirectory();
    await runCapture(server, formatViews(1), outputDirectory);
    writeFileSync(join(outputDirectory, '000000.jpg'), 'annotated');
    const { status, stderr } = await runCapture(server, formatViews(1), outputDirectory);
    assert.deepEqual([status, readFileSync(join(outputDirectory, '000000.jpg'), 'utf8')], [1, 'annotated']);
    assert.match(stderr, /has changed since it was captured/);
});

test('a run with another output keeps the arrays of the first', async () => {
    const outputDirectory = createTempDirectory();
    await runCapture(server, '{"output":"shadow"}', outputDirectory, '--format', 'npy');
    const first = hashFiles(outputDirectory);
    const { status, stderr } = await runCapture(
        server,
        '{"output":"depth"}',
        outputDirectory,
        '--format',
        'npy',
    );
    assert.deepEqual([status, hashFiles(outputDirectory)], [1, first]);
    assert.match(stderr, /000000.npy holds the output shadow, not depth/);
});

test('a changed line is redone under another sharding', async () => {
    const outputDirectory = createTempDirectory();
    await runCapture(server, formatViews(2), outputDirectory);
    const { stdout } = await runCapture(
        server,
        formatViews(2).replace('7.31', '200'),
        outputDirectory,
        '--shard',
        '1/2',
    );
    assert.equal(stdout, formatSummary(1, 0));
});

test('a manifest that is a link is replaced, and its target is unchanged', async () => {
    const source = createTempDirectory();
    await runCapture(server, formatViews(1), source);
    writeFileSync(join(source, 'notes.txt'), 'foreign');
    for (const createLink of [symlinkSync, linkSync])
        for (const name of ['manifest.jsonl', 'notes.txt']) {
            const [target, outputDirectory] = [join(source, name), createTempDirectory()];
            const expected = readFileSync(target, 'utf8');
            createLink(target, join(outputDirectory, 'manifest.jsonl'));
            const { status, stderr } = await runCapture(
                server,
                formatViews(2),
                outputDirectory,
                '--overwrite',
            );
            assert.deepEqual([status, readFileSync(target, 'utf8')], [0, expected], stderr);
        }
});
