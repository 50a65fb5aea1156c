// Tests each documented limit against a memory-capped server, so that an unenforced limit fails.
import assert from 'node:assert/strict';
import { writeFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { buildGlb, writeGlb } from '../support/glb.js';
import { formatRequestHead, openTcpConnection, requestStatus } from '../support/http.js';
import { MEMORY_CAP_OPTIONS, startServer, createTempDirectory, waitUntil } from '../support/server.js';
import { LONG_RUNNING_VIEW } from '../support/long-requests.js';
import { connectClient } from '../support/rpc-client.js';

const MIB = 2 ** 20;

describe('limits', () => {
    let server, client, limits;
    before(async () => {
        const args = [
            writeGlb(createTempDirectory()),
            '--max-connections',
            12,
            '--max-upload',
            '1M',
            '--max-disk',
            '1.5MiB',
        ];
        server = await startServer(args, MEMORY_CAP_OPTIONS);
        client = await connectClient(server);
        ({ limits } = await client.call('server.info'));
    });
    after(() => server.stop());

    const requestPutStatus = (path, size) => requestStatus(server, `PUT ${path}`, { 'Content-Length': size });
    const putBytes = async (path, size) =>
        (await server.fetch(path, { method: 'PUT', body: Buffer.alloc(size) })).status;

    test('server.info reports the limits', () => {
        assert.deepEqual([limits.connections, limits.upload_bytes, limits.disk_bytes], [12, MIB, 1.5 * MIB]);
    });

    test('an oversized message is rejected before its last fragment, and the connection stays usable', async () => {
        const request = JSON.stringify({ jsonrpc: '2.0', id: 'full', method: 'server.info' });
        client.socket.send(request.padEnd(limits.message_bytes));
        assert.equal(
            (await client.receiveNotification('reply')).result.limits.message_bytes,
            limits.message_bytes,
        );
        client.socket.send(request.padEnd(limits.message_bytes + 1), { fin: false });
        assert.match((await client.receiveNotification('reply')).error.message, /at most 1048576 bytes/);
        client.socket.send(' '.repeat(8 * MIB));
        assert.ok(await client.call('server.info'));
        assert.equal(await requestStatus(server, 'POST /capture', { 'Content-Length': 2 ** 40 }), 413);
    });

    test('JSON nested deeper than json_depth is rejected', async () => {
        for (const depth of [limits.json_depth + 1, 500000]) {
            client.socket.send('['.repeat(depth) + ']'.repeat(depth));
            assert.match((await client.receiveNotification('reply')).error.message, /nest at most 32/);
        }
    });

    test('image size, sample count and name length are limited', async () => {
        for (const [field, limit] of [
            ['width', 'image_side'],
            ['height', 'image_side'],
            ['samples', 'samples'],
        ]) {
            const view = { image: { [field]: limits[limit] + 1 } };
            await assert.rejects(client.call('capture', { view }), new RegExp(`${field}.*${limits[limit]}`));
        }
        await assert.rejects(client.call('saved.put', { name: 'n'.repeat(limits.name_bytes + 1) }), /127/);
        assert.equal(await requestPutStatus(`/scenes/${'n'.repeat(limits.name_bytes + 1)}.glb`, 9), 400);
    });

    test('period length and polygon vertex count are limited', async () => {
        const site = { latitude: 52, longitude: 4 };
        const period = { start: '2000-01-01T00:00:00Z', end: '2090-01-01T00:00:00Z', step_minutes: 1 };
        await assert.rejects(
            client.call('capture', { view: { output: 'sun_hours', site, period } }),
            /110,?000/,
        );
        const polygon = Array.from({ length: limits.polygon_corners + 1 }, (_, i) => [
            Math.cos(i / 200),
            Math.sin(i / 200),
        ]);
        const view = { site, period: { ...period, end: '2000-01-02T00:00:00Z' } };
        await assert.rejects(client.call('sun.area', { view, polygon }), /10,?000/);
    });

    test('request bytes in flight are limited', async () => {
        const floodClient = await connectClient(server);
        const view = LONG_RUNNING_VIEW;
        for (let id = 0; id < limits.request_bytes_in_flight / MIB + 4; id++)
            floodClient.socket.send(
                JSON.stringify({ jsonrpc: '2.0', id, method: 'capture', params: { view } }).padEnd(MIB),
            );
        assert.equal((await floodClient.receiveNotification('reply')).error.code, -32004);
        await floodClient.close();
    });

    test('requests in flight are limited, and cancel works while the queue is full', async () => {
        const floodClient = await connectClient(server);
        const view = LONG_RUNNING_VIEW;
        for (let i = 0; i < limits.requests_in_flight; i++)
            floodClient.call('capture', { view }).catch(() => {});
        await assert.rejects(floodClient.call('capture', { view }), { code: -32004, message: /retry/i });
        floodClient.notify('cancel', { id: 2000 });
        const queuedCall = floodClient.call('capture', { view });
        floodClient.notify('cancel', { id: floodClient.lastId });
        await assert.rejects(queuedCall, { code: -32007 });
        await floodClient.close();
    });

    test('a client that exceeds unread_bytes is disconnected', async () => {
        const stalledClient = await connectClient(server);
        stalledClient.socket.pause();
        const request = JSON.stringify({ jsonrpc: '2.0', id: 'i'.repeat(MIB / 2), method: 'server.info' });
        for (
            let sent = 0;
            sent < 2 * limits.unread_bytes && !server.getLog().includes('unread');
            sent += request.length
        )
            await new Promise((resolve) => stalledClient.socket.send(request, resolve));
        await waitUntil(() => server.getLog().includes('unread'));
        stalledClient.socket.terminate();
    });

    test('upload size, file count and disk quota are enforced from the request headers', async () => {
        assert.equal(await requestPutStatus('/scenes/big.glb', 2n ** 63n - 1n), 413);
        assert.equal(await putBytes('/uploads/first-one/a.bin', MIB - 10), 204);
        assert.equal(await requestPutStatus('/uploads/first-one/b.bin', 11), 413);
        assert.equal(await requestPutStatus('/scenes/second.glb', MIB), 507);
        assert.equal(await putBytes('/scenes/second.glb', 20 * MIB), 413); // the status arrives even if the body is sent
        writeFileSync(join(server.data, 'incoming/first-one/tally'), `0 ${limits.upload_files}`);
        assert.equal(await requestPutStatus('/uploads/first-one/c.bin', 1), 413);
        await server.fetch('/uploads/first-one', { method: 'DELETE' });
    });

    test('an aborted upload releases its disk reservation', async () => {
        const { socket } = await openTcpConnection(server);
        socket.write(`${formatRequestHead(server, 'PUT /scenes/half.glb', { 'Content-Length': MIB })}some`);
        await waitUntil(() => readdirSync(join(server.data, 'incoming')).length);
        assert.equal(await requestPutStatus('/scenes/other.glb', MIB), 507);
        socket.destroy();
        await waitUntil(() => readdirSync(join(server.data, 'incoming')).length === 0);
        assert.equal(
            (await server.fetch('/scenes/half.glb', { method: 'PUT', body: buildGlb() })).status,
            201,
        );
    });

    test('the saved view count is limited', async () => {
        for (let i = 1; i < limits.saved_views; i++)
            writeFileSync(join(server.data, 'views', `${i}.json`), '');
        await client.call('saved.put', { name: 'last' });
        await assert.rejects(client.call('saved.put', { name: 'one more' }), { code: -32003 });
        await client.call('saved.put', { name: 'last', replace: true });
    });

    test('connections over the limit get 503 while the health check passes', async () => {
        const attempts = await Promise.allSettled(
            Array.from({ length: limits.connections }, () => connectClient(server)),
        );
        const admitted = attempts.filter(({ value }) => value).map(({ value }) => value);
        assert.match(attempts.find(({ reason }) => reason).reason.message, /503/);
        assert.equal(await requestStatus(server, 'GET /healthz'), 200);
        await Promise.all(admitted.map((other) => other.close()));
        await waitUntil(async () => (await requestStatus(server, 'GET /metrics')) === 200);
    });
});
