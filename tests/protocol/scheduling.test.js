// Scheduling of clients on one GPU: long jobs, full queues, backpressure and shutdown.
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { writeGlb } from '../support/glb.js';
import { LONG_RUNNING_VIEW } from '../support/long-requests.js';
import { fetchMetrics } from '../support/observe.js';
import { startServer, createTempDirectory, TINY_VIEW, waitUntil } from '../support/server.js';
import { connectClient } from '../support/rpc-client.js';

let server;
before(async () => (server = await startServer([writeGlb(createTempDirectory())])));
after(() => server.stop());

const getOutcome = (call) =>
    call.then(
        () => 'answered',
        (error) => error.code ?? 'closed',
    );
const waitUntilIdle = () => waitUntil(async () => (await fetchMetrics(server)).jobs === 0);

test('a long request reports progress, does not block or alter other requests, and can be cancelled', async () => {
    const [client, other] = [await connectClient(server), await connectClient(server)];
    const { payload } = await client.call('capture', { view: TINY_VIEW });
    const longCall = getOutcome(client.call('capture', { view: LONG_RUNNING_VIEW }));
    const id = client.lastId;
    const progress = await client.receiveNotification('progress');
    assert.ok(progress.id === id && progress.fraction > 0 && progress.fraction < 1);

    for (const connection of [client, other])
        assert.deepEqual((await connection.call('capture', { view: TINY_VIEW })).payload, payload);
    other.notify('view.set', { view: TINY_VIEW });
    await other.call('stream.start', { adaptive: false });
    await other.receiveFrame();

    assert.deepEqual(await other.call('cancel', { id }), { cancelled: false });
    assert.deepEqual(await client.call('cancel', { id }), { cancelled: true });
    assert.equal(await longCall, -32007);
    await waitUntilIdle();
});

test('request 4,097 is rejected as retryable, and a full queue still accepts view.set and cancel', async () => {
    const client = await connectClient(server);
    const calls = Array.from({ length: 4096 }, () =>
        getOutcome(client.call('capture', { view: LONG_RUNNING_VIEW })),
    );
    await assert.rejects(client.call('capture', { view: TINY_VIEW }), {
        code: -32004,
        message: /4096.*retry/,
    });
    assert.ok((await fetchMetrics(server)).jobs <= 48);
    await client.call('view.set', { view: TINY_VIEW });
    assert.deepEqual(await client.call('cancel', { id: 4000 }), { cancelled: true });
    assert.equal(await calls[3999], -32007);

    client.socket.terminate();
    await waitUntilIdle();
    const { requests_in_flight: requests } = await fetchMetrics(server);
    assert.equal(requests, 0);
    await waitUntil(async () => (await fetchMetrics(server)).job_memory_bytes === 0);
});

test('requests in flight are bounded in bytes too', async () => {
    const client = await connectClient(server);
    const padding = ' '.repeat(1_000_000);
    for (let id = 1000; id < 1034; id++) {
        client.socket.send(
            JSON.stringify({ jsonrpc: '2.0', id, method: 'capture', params: { view: LONG_RUNNING_VIEW } }) +
                padding,
        );
    }
    const { id, error } = await client.receiveNotification('reply');
    assert.deepEqual([id, error.code], [1033, -32004]);
    await client.close();
    await waitUntilIdle();
});

test('backpressure pauses rendering for a client without dropping its requests', async () => {
    const [stalled, other] = [await connectClient(server), await connectClient(server)];
    const view = { output: 'depth', shadow: { technique: 'none' }, image: { width: 2048, height: 2048 } };
    stalled.socket.pause();
    const before = await fetchMetrics(server);
    const large = stalled.call('capture', { view, format: 'npy' });
    await waitUntil(async () => (await fetchMetrics(server)).captures_total > before.captures_total);

    const small = Array.from({ length: 5 }, () => stalled.call('capture', { view: TINY_VIEW }));
    await waitUntil(async () => (await fetchMetrics(server)).requests_in_flight === 5);
    await other.call('capture', { view: TINY_VIEW });
    const { jobs, requests_in_flight: waiting } = await fetchMetrics(server);
    assert.deepEqual([jobs, waiting], [0, 5]);

    stalled.socket.resume();
    assert.ok((await large).payload.length > 2048 * 2048 * 4);
    await Promise.all(small);
});

test('concurrent jobs with large replies are bounded', async () => {
    const client = await connectClient(server);
    const view = { ...LONG_RUNNING_VIEW, image: { width: 1024, height: 1024 } };
    for (let i = 0; i < 40; i++) getOutcome(client.call('capture', { view, format: 'npy' }));
    await waitUntil(async () => (await fetchMetrics(server)).requests_in_flight === 40);
    assert.ok((await fetchMetrics(server)).jobs <= 17);
    await client.close();
    await waitUntilIdle();
});

test('unused scenes are evicted from the GPU and reloaded on demand', async () => {
    const client = await connectClient(server);
    const captureLayerDepth = async (layer) => {
        const layers = { [layer]: { scene: 'box' } };
        const view = { image: { width: 16, height: 16 }, shadow: { technique: 'none' }, layers };
        return (await client.captureArray(view, 'depth')).values;
    };
    const measureSceneMemory = async (prefix) => {
        for (let i = 0; i < 18; i++) await captureLayerDepth(prefix + i);
        return (await fetchMetrics(server)).scene_memory_bytes;
    };
    const first = await captureLayerDepth('first');
    const full = await measureSceneMemory('a');
    assert.ok((await measureSceneMemory('b')) < 1.2 * full);
    assert.deepEqual(await captureLayerDepth('first'), first);
});

test('running out of GPU memory fails that request only', async (context) => {
    const cap = process.env.SHADECAST_SANITIZE
        ? { env: { ASAN_OPTIONS: 'allocator_may_return_null=1:max_allocation_size_mb=200' } }
        : { wrapper: ['prlimit', `--data=${500 << 20}:`], env: { LP_NUM_THREADS: 2 } };
    const cappedServer = await startServer([writeGlb(createTempDirectory()), '--gpu', 'software'], cap);
    context.after(() => cappedServer.stop());
    const client = await connectClient(cappedServer);
    const { payload } = await client.call('capture', { view: TINY_VIEW });
    const oversizedView = { ...TINY_VIEW, shadow: { resolution: 4096, cascades: 8 } };
    await assert.rejects(client.call('capture', { view: oversizedView }), {
        code: -32008,
        message: /memory/,
    });
    assert.deepEqual((await client.call('capture', { view: TINY_VIEW })).payload, payload);
});

test('the health check passes, and a capture increments the metrics', async () => {
    assert.equal((await fetch(`${server.url}/healthz`)).status, 200);
    const before = await fetchMetrics(server);
    await (await connectClient(server)).call('capture', { view: TINY_VIEW });
    const now = await fetchMetrics(server);
    const counts = [
        'captures_total',
        'queue_seconds_count{kind="batch"}',
        'gpu_seconds_bucket{kind="batch",le="+Inf"}',
    ];
    for (const name of counts) assert.equal(now[name], before[name] + 1, name);
    assert.ok(now['stage_seconds_total{stage="shade"}'] > before['stage_seconds_total{stage="shade"}']);
    assert.ok(now.clients >= 1 && now.resident_memory_bytes > 1e6);
});

test('SIGTERM finishes the accepted captures, then closes with 1001', async () => {
    const client = await connectClient(server);
    const view = { ...TINY_VIEW, shadow: { technique: 'none' } };
    const calls = Array.from({ length: 60 }, () => getOutcome(client.call('capture', { view })));
    await client.call('server.info');
    const stopped = server.stop();
    assert.deepEqual(new Set(await Promise.all(calls)), new Set(['answered']));
    assert.equal(await client.closed, 1001);
    await stopped;
});
