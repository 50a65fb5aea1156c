// Concurrent clients, some of which stall or disconnect mid-frame. Scale with SOAK_SECONDS and SOAK_CLIENTS.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { writeGlb } from '../support/glb.js';
import { fetchMetrics } from '../support/observe.js';
import { startServer, createTempDirectory, waitUntil } from '../support/server.js';
import { connectClient } from '../support/rpc-client.js';

const DURATION_SECONDS = Number(process.env.SOAK_SECONDS ?? 5);
const CLIENT_COUNT = Number(process.env.SOAK_CLIENTS ?? 200);
const SMALL_VIEW = { image: { width: 48, height: 32 }, shadow: { technique: 'map', resolution: 256 } };
const AZIMUTH_COUNT = 8;
const SANITIZER_ENV = {
    G_SLICE: 'always-malloc', // GSlice hides leaks from ASan and causes false positives in TSan
    TSAN_OPTIONS: `suppressions=${fileURLToPath(new URL('../support/tsan.supp', import.meta.url))}`,
};

let seed = 1;
const getRandomInt = (upperBound) => (seed = (seed * 48271) % 2147483647) % upperBound;
const createRandomView = () => ({ ...SMALL_VIEW, sun: { azimuth: 45 * getRandomInt(AZIMUTH_COUNT) } });

async function startStream(client) {
    client.notify('view.set', { view: createRandomView() });
    await client.call('stream.start', { adaptive: getRandomInt(2) === 0 });
}

/** Each scenario uses one connection, and throws if the server responds incorrectly. */
const scenarios = {
    async captureViews(client, run) {
        const views = [createRandomView(), createRandomView()];
        const results = await Promise.all(views.map((view) => client.call('capture', { view })));
        results.forEach(({ payload }, i) =>
            assert.deepEqual(payload, run.expectedImages.get(views[i].sun.azimuth)),
        );
    },
    async streamFrames(client) {
        await startStream(client);
        for (let tag = 1; tag <= 3; tag++) {
            client.notify('view.set', { view: createRandomView(), tag });
            while ((await client.receiveFrame()).tag !== tag);
            await sleep(getRandomInt(400));
        }
    },
    async followMember(client) {
        await startStream(client);
        const { members } = await client.call('team.list');
        client.notify('team.follow', { id: members[getRandomInt(members.length)].id });
        await client.receiveFrame();
        await sleep(getRandomInt(500));
    },
    async stallReads(client) {
        await startStream(client);
        client.socket.pause();
        for (let i = 0; i < 10; i++) {
            client.notify('view.set', { view: createRandomView() });
            await sleep(getRandomInt(300));
        }
    },
    async disconnectEarly(client) {
        await startStream(client);
        client.notify('capture', { view: createRandomView() });
        client.notify('saved.list');
        client.notify('view.get');
        await sleep(getRandomInt(30));
    },
    async cancelCapture(client) {
        const view = { ...SMALL_VIEW, image: { ...SMALL_VIEW.image, samples: 64 } };
        const call = client.call('capture', { view }).then(
            () => 0,
            (error) => error.code,
        );
        const id = client.lastId;
        await sleep(getRandomInt(100));
        const { cancelled } = await client.call('cancel', { id });
        assert.equal(await call, cancelled ? -32007 : 0);
    },
};

async function runScenarios(server, run) {
    while (Date.now() < run.deadline) {
        const kind = Object.keys(scenarios)[getRandomInt(Object.keys(scenarios).length)];
        const client = await connectClient(server);
        await scenarios[kind](client, run);
        client.socket.terminate();
        run.counts[kind] = (run.counts[kind] ?? 0) + 1;
        await sleep(getRandomInt(200));
    }
}

test(`${CLIENT_COUNT} clients for ${DURATION_SECONDS} s: every capture is correct, and no resource leaks`, async (t) => {
    const server = await startServer([writeGlb(createTempDirectory())], { env: SANITIZER_ENV });
    const run = { expectedImages: new Map(), counts: {} };
    const first = await connectClient(server);
    for (let azimuth = 0; azimuth < 45 * AZIMUTH_COUNT; azimuth += 45) {
        run.expectedImages.set(
            azimuth,
            (await first.call('capture', { view: { ...SMALL_VIEW, sun: { azimuth } } })).payload,
        );
    }
    await first.close();

    run.deadline = Date.now() + DURATION_SECONDS * 1000;
    const megabytes = [];
    const sampleMemory = async () => {
        for (let i = 0; i < 10; i++) {
            await sleep(DURATION_SECONDS * 100);
            megabytes.push(Math.round((await fetchMetrics(server)).resident_memory_bytes / 1e6));
        }
    };
    await Promise.all([
        sampleMemory(),
        ...Array.from({ length: CLIENT_COUNT }, () => runScenarios(server, run)),
    ]);
    t.diagnostic(`scenarios: ${JSON.stringify(run.counts)}; resident MB: ${megabytes.join(' ')}`);

    const gaugeNames = [
        'clients',
        'streams',
        'requests_in_flight',
        'jobs',
        'job_memory_bytes',
        'backlog_memory_bytes',
    ];
    await waitUntil(async () => {
        const now = await fetchMetrics(server);
        return gaugeNames.every((name) => now[name] === 0);
    });
    await server.stop();
});

test('an idle viewer uses less than 1 MB', async (t) => {
    const env = { ...SANITIZER_ENV, ASAN_OPTIONS: 'quarantine_size_mb=0' }; // exclude freed memory from RSS
    const server = await startServer([writeGlb(createTempDirectory())], { env });
    const addViewers = async (count) => {
        for (let i = 0; i < count; i++) {
            const client = await connectClient(server);
            client.notify('view.set', { view: SMALL_VIEW });
            client.notify('stream.start', { adaptive: false });
            await client.receiveFrame();
        }
        return (await fetchMetrics(server)).resident_memory_bytes;
    };
    const before = await addViewers(5);
    const bytesPerViewer = ((await addViewers(100)) - before) / 100;
    t.diagnostic(`${Math.round(bytesPerViewer / 1000)} KB each`);
    assert.ok(bytesPerViewer < 1e6);
    await server.stop();
});
