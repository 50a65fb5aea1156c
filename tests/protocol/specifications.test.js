// Conformance to JSON-RPC 2.0, RFC 6455 (WebSocket), and RFC 9110 and 9112 (HTTP).
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { after, before, test } from 'node:test';
import { writeGlb } from '../support/glb.js';
import { formatRequestHead, openTcpConnection, requestStatus } from '../support/http.js';
import { createTempDirectory, startServer, TINY_VIEW } from '../support/server.js';
import { connectClient, encodeMessage } from '../support/rpc-client.js';

let server;
before(async () => (server = await startServer([writeGlb(createTempDirectory())])));
after(() => server.stop());

const createRequest = (id, method, params) => ({ jsonrpc: '2.0', id, method, params });

/** Sends `value` and resolves to the next text message that is not a notification. */
function exchangeJson(client, value) {
    client.socket.send(JSON.stringify(value));
    return new Promise((resolve) =>
        client.socket.on('message', (data, isBinary) => {
            if (!isBinary && !JSON.parse(data).method) resolve(JSON.parse(data));
        }),
    );
}

test('an empty array is valid params, and positional params are rejected', async () => {
    const client = await connectClient(server);
    assert.equal((await client.call('server.info', [])).rights, 'full');
    await assert.rejects(client.call('cancel', []), { code: -32602, message: /id/ });
    await assert.rejects(client.call('cancel', [1]), { code: -32602, message: /named/ });
});

test('a batch runs in order, and gets one array with a response for each request', async () => {
    const client = await connectClient(server);
    const responses = await exchangeJson(client, [
        createRequest(undefined, 'view.set', { view: { ...TINY_VIEW, sun: { azimuth: 123 } } }),
        createRequest('view', 'view.get'),
        { foo: 'boo' },
        createRequest(5, 'no.such.method'),
        createRequest('saved', 'saved.list'),
        createRequest('pick', 'pick', { x: 80, y: 45 }),
    ]);
    const responsesById = new Map(responses.map((response) => [response.id, response]));
    assert.equal(responses.length, 5);
    assert.equal(responsesById.get('view').result.view.sun.azimuth, 123);
    assert.equal(responsesById.get(null).error.code, -32600);
    assert.equal(responsesById.get(5).error.code, -32601);
    assert.deepEqual(responsesById.get('saved').result, []);
    assert.equal(typeof responsesById.get('pick').result.hit, 'boolean');
});

test('invalid batches get the responses of the specification’s examples', async () => {
    const client = await connectClient(server);
    const summarize = ({ id, error }) => [id, error.code];
    assert.deepEqual(summarize(await exchangeJson(client, [])), [null, -32600]);
    assert.deepEqual((await exchangeJson(client, [1, 2, []])).map(summarize), Array(3).fill([null, -32600]));
    assert.deepEqual(summarize(await exchangeJson(client, Array(4097).fill(1))), [null, -32003]);

    client.socket.send(JSON.stringify([createRequest(undefined, 'stream.stop')]));
    assert.equal((await exchangeJson(client, createRequest('next', 'server.info'))).id, 'next');
});

test('a response with a payload arrives outside its batch', async () => {
    const client = await connectClient(server);
    const batch = [createRequest('image', 'capture', { view: TINY_VIEW }), createRequest(2, 'stream.stop')];
    assert.deepEqual(await exchangeJson(client, batch), [{ jsonrpc: '2.0', id: 2, result: {} }]);
    const { id, payload } = await client.receiveNotification('reply');
    assert.deepEqual([id, payload.readUInt16BE(0)], ['image', 0xffd8]);
});

test('a binary request is reassembled from fragments of any size', async () => {
    const client = await connectClient(server);
    for (const payloadSize of [0, 5]) {
        const message = encodeMessage(createRequest('split', 'stream.stop'), Buffer.alloc(payloadSize));
        for (let fragmentSize = 1; fragmentSize < 8; fragmentSize++) {
            for (let offset = 0; offset < message.length; offset += fragmentSize)
                client.socket.send(message.subarray(offset, offset + fragmentSize), { fin: false });
            client.socket.send(Buffer.alloc(0));
            const { id, error } = await client.receiveNotification('reply');
            assert.equal(id, 'split');
            assert.equal(
                error?.message.split(';')[0],
                payloadSize ? 'stream.stop takes no payload' : undefined,
            );
        }
    }
    for (const bytes of [[], [0, 0], [9, 0, 0, 0, 123], [255, 255, 255, 255, 123]]) {
        client.socket.send(Buffer.from(bytes));
        assert.match((await client.receiveNotification('reply')).error.message, /length of its JSON/);
    }
});

test('a text message that is not UTF-8 closes the connection with 1007', async () => {
    for (const bytes of [
        [0x22, 0xff, 0x22],
        [0x22, 0xed, 0xa0, 0x80, 0x22],
        [0, 0xc0, 0x80],
        [0x31, 0xc3],
    ]) {
        const client = await connectClient(server);
        client.socket.send(Buffer.from(bytes), { binary: false });
        assert.equal(await client.closed, 1007);
    }
    const client = await connectClient(server);
    const request = Buffer.from(JSON.stringify(createRequest('é', 'stream.stop')));
    const splitIndex = request.indexOf(0xc3) + 1;
    client.socket.send(request.subarray(0, splitIndex), { binary: false, fin: false });
    client.socket.send(request.subarray(splitIndex));
    assert.equal((await client.receiveNotification('reply')).id, 'é');
    client.socket.send('\0');
    assert.equal((await client.receiveNotification('reply')).error.code, -32700);
});

test('HTTP responses have a Date header', async () => {
    for (const path of ['/', '/healthz', '/missing', '/ws']) {
        const startTime = Math.floor(Date.now() / 1000) * 1000;
        const header = (await server.fetch(path)).headers.get('date');
        assert.equal(new Date(header).toUTCString(), header);
        assert.ok(Date.parse(header) >= startTime && Date.parse(header) <= Date.now());
    }
});

test('absolute-form targets are routed and authenticated by their path', async () => {
    assert.equal(await requestStatus(server, `GET ${server.url}/metrics`), 200);
    assert.equal(await requestStatus(server, `GET ${server.url}/metrics`, { Authorization: null }), 401);
    assert.equal(await requestStatus(server, `GET ${server.url.toUpperCase()}`), 200);
    assert.equal(await requestStatus(server, `GET ${server.url}/missing?query`), 404);

    const { socket, getReceivedText } = await openTcpConnection(server);
    socket.write(
        formatRequestHead(server, `GET ${server.url}/ws`, {
            Connection: 'Upgrade',
            Upgrade: 'websocket',
            'Sec-WebSocket-Key': 'AAAAAAAAAAAAAAAAAAAAAA==',
            'Sec-WebSocket-Version': 13,
        }),
    );
    await once(socket, 'data');
    socket.destroy();
    assert.match(getReceivedText(), /^HTTP\/1.1 101/);
});
