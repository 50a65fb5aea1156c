// Chromium and scripts -> nginx (TLS, sub-path) -> HAProxy -> two servers that share a data directory.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { closePages, launchChromium, openApp, openUrl, fixture } from '../support/page-object.js';
import { createChromiumDriver, runMainPath } from '../support/main-path.js';
import { buildGlb, writeGlb } from '../support/glb.js';
import {
    runCommand,
    spawnCommand,
    startServer,
    createTempDirectory,
    TINY_VIEW,
    waitUntil,
} from '../support/server.js';
import { connectClient } from '../support/rpc-client.js';
import { createRsaCertificate, runProgram, findFreePort, copyConfig, startDaemon } from './daemons.js';

const token = randomUUID();
const data = createTempDirectory();
const model = writeGlb(createTempDirectory());
const { certificate, key } = createRsaCertificate();
const startReplica = (port) => startServer([model], { token, data, port });

async function startHaproxy(t, replicas) {
    const port = await findFreePort();
    const configuration = copyConfig('haproxy/haproxy.cfg', {
        '    user haproxy\n    group haproxy\n': '',
        'maxconn 4000': 'maxconn 100',
        ':8000\n': `:${port}\n`,
        ':8080\n': `:${replicas[0].port}\n`,
        ':8081\n': `:${replicas[1].port}\n`,
    });
    await startDaemon(t, port, 'haproxy', ['-f', configuration]);
    return port;
}

async function startNginx(t, upstream) {
    const port = await findFreePort();
    const site = copyConfig('nginx/shadecast.conf', {
        'listen 443': `listen 127.0.0.1:${port}`,
        '/etc/shadecast/certificate.pem': certificate,
        '/etc/shadecast/key.pem': key,
        ':8080/': `:${upstream}/`,
    });
    const directory = createTempDirectory();
    const tempPaths = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
        (name) => `${name}_temp_path ${name};`,
    );
    writeFileSync(
        join(directory, 'nginx.conf'),
        `daemon off; master_process off; pid pid; events {}
         http { access_log off; ${tempPaths.join(' ')} include ${site}; }`,
    );
    await startDaemon(t, port, 'nginx', ['-p', directory, '-c', 'nginx.conf', '-e', 'stderr']);
    return `https://127.0.0.1:${port}/shadecast`;
}

async function checkSharedStorage(url, replicas) {
    const curl = [
        '-sS',
        '--cacert',
        certificate,
        '-H',
        `Authorization: Bearer ${token}`,
        '-w',
        '%{http_code}',
    ];
    const upload = [...curl, '-X', 'PUT', '--data-binary', '@-', `${url}/scenes/annex.glb`];
    assert.match(runProgram('curl', upload, { input: buildGlb() }), /201$/);

    const clients = await Promise.all(replicas.map((replica) => connectClient(replica)));
    const view = { ...TINY_VIEW, scene: 'annex' };
    const [first, second] = await Promise.all(clients.map((client) => client.call('capture', { view })));
    assert.deepEqual(first.payload, second.payload);

    await clients[0].call('saved.put', { name: 'noon', view });
    assert.match(JSON.stringify(await clients[1].call('saved.list')), /"noon"/);
    await Promise.all(clients.map((client) => client.close()));
}

async function fetchMetric(replica, name) {
    const text = await (await replica.fetch('/metrics')).text();
    return Number(new RegExp(`^shadecast_${name} (\\d+)`, 'm').exec(text)[1]);
}
const fetchStreamCount = (replica) => fetchMetric(replica, 'streams');
const fetchCaptureCount = (replica) => fetchMetric(replica, 'captures_total');

/** Kills replica `index`, runs `callback`, then restarts the replica on the same port. */
async function withReplicaStopped(replicas, index, callback) {
    await replicas[index].kill();
    await callback();
    replicas[index] = await startReplica(replicas[index].port);
}

async function checkViewerFailover(t, url, replicas) {
    const app = await openApp({}, { url, token, ignoreHTTPSErrors: true });
    app.expectedErrors = /WebSocket/;
    await app.waitForCameraMove(() => app.page.keyboard.press('+'));
    const view = await app.getView();

    const index = (await Promise.all(replicas.map(fetchStreamCount))).indexOf(1);
    const newFrame = app.page
        .waitForEvent('websocket')
        .then((socket) => socket.waitForEvent('framereceived', ({ payload }) => Buffer.isBuffer(payload)));
    const killTime = performance.now();
    await withReplicaStopped(replicas, index, async () => {
        await newFrame;
        t.diagnostic(`a frame arrived ${Math.round(performance.now() - killTime)} ms after the kill`);
        assert.deepEqual(await app.waitForView(), view);
        assert.equal(await fetchStreamCount(replicas[1 - index]), 1);
    });
    await closePages();
}

async function checkBatchFailover(url, replicas) {
    const lines = Array.from(
        { length: 40 },
        (_, i) => `${JSON.stringify({ ...TINY_VIEW, sun: { azimuth: 9 * i } })}\n`,
    );
    const buildCaptureArgs = (outputDirectory, address) => [
        'capture',
        '--views',
        '-',
        '--out',
        outputDirectory,
        '--url',
        `${address}/#token=${token}`,
    ];
    const listImages = (directory) => readdirSync(directory).filter((name) => name.endsWith('.jpg'));
    const readImages = (directory) =>
        listImages(directory).map((name) => readFileSync(join(directory, name)));

    const [actualDirectory, expectedDirectory] = [createTempDirectory(), createTempDirectory()];
    const before = await Promise.all(replicas.map(fetchCaptureCount));
    const { child, exited } = spawnCommand([
        ...buildCaptureArgs(actualDirectory, url),
        '--ca-file',
        certificate,
    ]);
    child.stdin.write(lines.slice(0, 20).join(''));
    await waitUntil(() => listImages(actualDirectory).length > 0);
    const activeIndex = (await Promise.all(replicas.map(fetchCaptureCount))).findIndex(
        (count, i) => count > before[i],
    );
    // The replica cannot answer the remaining views, so the batch cannot end before the kill.
    await replicas[activeIndex].suspend();
    await new Promise((resolve) => child.stdin.end(lines.slice(20).join(''), resolve));
    await replicas[activeIndex].kill();
    assert.ok(listImages(actualDirectory).length < lines.length, 'the batch ended before the kill');
    const { status, stderr } = await exited;
    assert.equal(status, 0, stderr);

    assert.equal(
        (
            await runCommand(buildCaptureArgs(expectedDirectory, replicas[1 - activeIndex].url), {
                input: lines.join(''),
            })
        ).status,
        0,
    );
    assert.equal(listImages(actualDirectory).length, lines.length);
    assert.deepEqual(readImages(actualDirectory), readImages(expectedDirectory));
}

test('behind nginx and HAProxy', async (t) => {
    const replicas = await Promise.all([startReplica(), startReplica()]);
    t.after(() => Promise.all(replicas.map((replica) => replica.kill())));
    const url = await startNginx(t, await startHaproxy(t, replicas));

    await t.test('replicas share uploads and saved views', () => checkSharedStorage(url, replicas));
    fixture.browser = await launchChromium();
    t.after(() => fixture.browser.close());
    await t.test('the page takes a study from a place to a report', async () => {
        const app = await openUrl('about:blank', { ignoreHTTPSErrors: true });
        await runMainPath(createChromiumDriver(app), url, token);
        await closePages();
    });
    await t.test('the page reconnects with the same view when its replica is killed', (t) =>
        checkViewerFailover(t, url, replicas),
    );
    await t.test('a batch completes when its replica is killed', () => checkBatchFailover(url, replicas));
});
