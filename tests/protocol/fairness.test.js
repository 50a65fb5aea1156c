// One client's load against another client's frame, capture and upload, on a server with capped memory. The
// rendering loads do not end by themselves, so a request that waits behind one never completes.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { constants, getPriority } from 'node:os';
import { after, afterEach, before, describe, test } from 'node:test';
import { buildGlb, writeGlb } from '../support/glb.js';
import { formatRequestHead, openTcpConnection } from '../support/http.js';
import { startLongEvaluation } from '../support/long-requests.js';
import { fetchMetrics } from '../support/observe.js';
import { connectClient, encodeMessage } from '../support/rpc-client.js';
import { writeSavedViews } from '../support/saved-views.js';
import {
    createTempDirectory,
    MEMORY_CAP_OPTIONS,
    startServer,
    TINY_VIEW,
    waitUntil,
} from '../support/server.js';

const MIB = 2 ** 20;
/** For requests and replies, which get a quarter of --host-memory. */
const BUDGET_BYTES = 72 * MIB;
const VIEW_TOKEN = 'view-only-token';
const SMALL_VIEW = { image: { width: 64, height: 48 }, shadow: { resolution: 256 } };
const ENDLESS_VIEW = {
    ...SMALL_VIEW,
    output: 'sun_hours',
    image: { ...SMALL_VIEW.image, samples: 1024 },
    site: { latitude: 52, longitude: 4 },
    period: { start: '2027-01-01T00:00:00Z', end: '2028-01-01T00:00:00Z', step_minutes: 360 },
};
/** A reply of 16 MiB, of which the budget holds two. */
const LARGE_CAPTURE = {
    view: { output: 'depth', shadow: { technique: 'none' }, image: { width: 2048, height: 2048 } },
    format: 'npy',
};

const listThreadIds = (pid) => readdirSync(`/proc/${pid}/task`).map(Number);

/** Returns whether a thread's niceness exceeds that of its process, or cannot be raised further. */
function hasLowPriority(threadId, pid) {
    try {
        return getPriority(threadId) >= Math.min(getPriority(pid) + 1, constants.priority.PRIORITY_LOW);
    } catch {
        return false; // the thread has exited
    }
}

describe('fairness', () => {
    let server, owner;
    let loadClients = [];
    let uploadCount = 0;

    before(async () => {
        const env = { ...MEMORY_CAP_OPTIONS.env, SHADECAST_VIEW_TOKEN: VIEW_TOKEN };
        const args = [writeGlb(createTempDirectory()), '--host-memory', 4 * BUDGET_BYTES, '--until-eof'];
        server = await startServer(args, { ...MEMORY_CAP_OPTIONS, env });
        owner = await connectClient(server);
        await owner.call('capture', { view: SMALL_VIEW });
    });
    after(() => server.stop());

    afterEach(async () => {
        for (const client of loadClients) client.socket.terminate();
        loadClients = [];
        await waitForMetrics((now) => now.jobs + now.backlog_memory_bytes + now.request_memory_bytes === 0);
    });

    const ignoreOutcome = (call) => call.catch(() => {});

    /** Also asserts at each poll that the memory is within the budget. */
    function waitForMetrics(predicate) {
        return waitUntil(async () => {
            const metrics = await fetchMetrics(server);
            assert.ok(metrics.backlog_memory_bytes + metrics.request_memory_bytes <= BUDGET_BYTES);
            return predicate(metrics) && metrics;
        }, 120);
    }

    async function connectLoadClients(count) {
        const connect = () => connectClient(server, { token: VIEW_TOKEN });
        loadClients = await Promise.all(Array.from({ length: count }, connect));
        return loadClients;
    }

    async function uploadModel() {
        const body = buildGlb([
            [
                [0, 0, 0],
                [1, ++uploadCount, 1],
            ],
        ]);
        const response = await server.fetch(`/scenes/upload${uploadCount}.glb`, { method: 'PUT', body });
        assert.equal(response.status, 201, await response.text());
    }

    async function assertOthersAreServed() {
        const viewer = await connectClient(server);
        viewer.notify('view.set', { view: SMALL_VIEW });
        viewer.notify('stream.start', { adaptive: false });
        assert.equal((await viewer.receiveFrame()).width, SMALL_VIEW.image.width);
        await viewer.close();
        const view = { ...SMALL_VIEW, image: { ...SMALL_VIEW.image, samples: 2 } };
        assert.ok((await owner.call('capture', { view })).payload.length > 0);
        await uploadModel();
    }

    test('34 long captures on one socket, each smaller than the last', async () => {
        const [client] = await connectLoadClients(1);
        for (let index = 0; index < 34; index++) {
            const image = { ...ENDLESS_VIEW.image, width: 64 - index };
            ignoreOutcome(client.call('capture', { view: { ...ENDLESS_VIEW, image } }));
        }
        await client.receiveNotification('progress');
        await assertOthersAreServed();
        const period = { ...ENDLESS_VIEW.period, end: '2027-01-02T00:00:00Z' };
        await owner.call('capture', { view: { ...ENDLESS_VIEW, image: SMALL_VIEW.image, period } });
    });

    test('eight sockets with four long picks each', async () => {
        for (const client of await connectLoadClients(8))
            for (let index = 0; index < 4; index++)
                ignoreOutcome(client.call('pick', { x: 32, y: 30, view: ENDLESS_VIEW }));
        await Promise.all(loadClients.map((client) => client.call('server.info')));
        await assertOthersAreServed();
    });

    test('a long analysis runs only on threads of low priority', async () => {
        const { pid } = server.process;
        const [client] = await connectLoadClients(1);
        const earlierThreadIds = listThreadIds(pid);
        ignoreOutcome(startLongEvaluation(client));
        await client.receiveNotification('progress');
        await waitUntil(() => {
            const threadIds = listThreadIds(pid).filter((id) => !earlierThreadIds.includes(id));
            return threadIds.length > 0 && threadIds.every((id) => hasLowPriority(id, pid));
        });
        await assertOthersAreServed();
    });

    test('a comparison with many samples is not scheduled as interactive', async () => {
        const [client] = await connectLoadClients(1);
        const before = await fetchMetrics(server);
        const compare = { mode: 'split', with: { image: { samples: 17 } } };
        client.notify('view.set', { view: { ...SMALL_VIEW, compare } });
        await client.call('stream.start', { adaptive: false });
        await client.receiveFrame();
        const name = 'gpu_seconds_count{kind="batch"}';
        assert.equal((await fetchMetrics(server))[name], before[name] + 1);
    });

    test('300 imports on one socket', async () => {
        const [client] = await connectLoadClients(1);
        let importCount = 0;
        for (let index = 0; index < 300; index++) {
            const view = { model: { unit: 2 + index } };
            ignoreOutcome(client.call('scene.info', { view }).then(() => importCount++));
        }
        await client.call('server.info');
        const countBefore = importCount;
        await uploadModel();
        assert.ok(
            importCount - countBefore < 40,
            `the upload waited for ${importCount - countBefore} imports`,
        );
        await assertOthersAreServed();
    });

    test('sockets that leave large replies unread are evicted when the memory is needed', async () => {
        const before = await fetchMetrics(server);
        const { socket } = await openTcpConnection(server);
        const body = JSON.stringify(LARGE_CAPTURE);
        socket
            .pause()
            .write(formatRequestHead(server, 'POST /capture', { 'Content-Length': body.length }) + body);
        await waitForMetrics((now) => now.captures_total === before.captures_total + 1);
        for (const client of await connectLoadClients(2)) {
            client.socket.pause();
            ignoreOutcome(client.call('capture', LARGE_CAPTURE));
        }
        await waitForMetrics((now) => now.captures_total >= before.captures_total + 2);
        await assertOthersAreServed();

        assert.ok((await owner.call('capture', LARGE_CAPTURE)).payload.length > 16 * MIB);
        await waitForMetrics((now) => now.evictions_total >= before.evictions_total + 2);
        socket.destroy();
    });

    test('a reply or payload that can never fit is rejected with its request’s id', async () => {
        const view = { ...LARGE_CAPTURE.view, image: { width: 4096, height: 4096 } };
        await assert.rejects(owner.call('capture', { ...LARGE_CAPTURE, view }), {
            code: -32003,
            message: /--max-memory/,
        });
        const { limits } = await owner.call('server.info');
        await assert.rejects(owner.call('server.info', {}, Buffer.alloc(limits.payload_bytes + 1)), {
            code: -32003,
            message: /payload_bytes/,
        });
    });

    test('sockets that leave large payloads incomplete', async () => {
        const message = encodeMessage({ jsonrpc: '2.0', id: 1, method: 'capture' }, Buffer.alloc(16 * MIB));
        const [first, second] = await connectLoadClients(2);
        first.socket.send(message, { fin: false });
        await waitForMetrics((now) => now.request_memory_bytes > 16 * MIB);
        second.socket.send(message, { fin: false });
        assert.equal((await second.receiveNotification('reply')).error.code, -32004);
        await assertOthersAreServed();
        await first.closed;
    });

    test('sockets that queue thousands of requests', async () => {
        const outcomes = new Set();
        for (const client of await connectLoadClients(4)) {
            for (let index = 0; index < 4000; index++)
                client.call('capture', { view: ENDLESS_VIEW }).catch(({ code }) => outcomes.add(code));
            await client.call('server.info');
        }
        assert.deepEqual([...outcomes], [-32004]);
        await waitForMetrics((now) => now.requests_in_flight > 1000);
        await assertOthersAreServed();
    });

    test('a flood of cheap requests takes turns with another client’s', async () => {
        const [client] = await connectLoadClients(1);
        const calls = Array.from({ length: 3000 }, () => client.call('stream.stop'));
        client.socket.send(JSON.stringify(Array(1400).fill({ jsonrpc: '2.0', method: 'rpc.discover' })));
        await Promise.all(calls);
        const before = await fetchMetrics(server);
        await owner.call('view.set', { view: TINY_VIEW });
        const now = await fetchMetrics(server);
        assert.ok(now.requests_total - before.requests_total < 1400 && now.request_memory_bytes > 0);
        assert.ok(
            now['loop_delay_seconds_count{clock="wall"}'] > before['loop_delay_seconds_count{clock="wall"}'],
        );
    });

    test('simultaneous disconnects are spread over several loop iterations', async () => {
        const clients = await connectLoadClients(400);
        const before = await fetchMetrics(server);
        await server.suspend();
        for (const client of clients) client.socket.terminate();
        await Promise.all(clients.map((client) => client.closed));
        const call = owner.call('team.list');
        server.process.kill('SIGCONT');
        const { members } = await call;
        assert.ok(
            members.length > 200,
            `the request waited for ${before.clients - members.length} disconnects`,
        );
        await waitForMetrics((now) => now.clients === before.clients - clients.length);
    });

    test('forty sockets that list 2,000 saved views', async () => {
        writeSavedViews(server, (await owner.call('view.get')).view, 2000);
        let listCount = 0;
        const calls = (await connectLoadClients(40)).map((client) =>
            client.call('saved.list').finally(() => listCount++),
        );
        calls.forEach(ignoreOutcome);
        await waitForMetrics((now) => now.requests_in_flight > 20);
        await assertOthersAreServed();
        assert.ok(listCount < 40);
        const names = (await Promise.race(calls)).map(({ name }) => name);
        assert.deepEqual([names.length, names], [2000, names.toSorted()]);
    });
});
