import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { after, before, describe, test } from 'node:test';
import { buildGlb, writeGlb } from '../support/glb.js';
import { formatRequestHead, openTcpConnection, createCertificate, requestStatus } from '../support/http.js';
import { TINY_VIEW, runCommand, startServer, createTempDirectory, waitUntil } from '../support/server.js';
import { connectClient } from '../support/rpc-client.js';

const TOKEN = `?>~${'k'.repeat(77)}`; // maximum length, with characters that differ in base64url
const VIEW_TOKEN = 'view-only-token';
const UPGRADE = {
    Connection: 'Upgrade',
    Upgrade: 'websocket',
    'Sec-WebSocket-Version': 13,
    'Sec-WebSocket-Key': 'AAAAAAAAAAAAAAAAAAAAAA==',
};
const buildSubprotocols = (token) => ['shadecast', `bearer.${Buffer.from(token).toString('base64url')}`];

describe('access', () => {
    let server;
    before(async () => {
        const args = [writeGlb(createTempDirectory()), '--allow-origin', 'https://Maps.example.org/'];
        server = await startServer(args, { token: TOKEN, env: { SHADECAST_VIEW_TOKEN: VIEW_TOKEN } });
    });
    after(() => server.stop());

    test('static files and the health check require no token', async () => {
        const page = await fetch(server.url);
        assert.match(await page.text(), /<html/);
        assert.match(page.headers.get('content-security-policy'), /default-src 'none'; script-src 'self'/);
        assert.equal(
            await requestStatus(server, 'GET /', { 'If-None-Match': page.headers.get('etag') }),
            304,
        );
        assert.equal((await fetch(`${server.url}/healthz`, { method: 'HEAD' })).status, 200);
        assert.equal((await fetch(`${server.url}/missing.js`)).status, 404);
        assert.equal(await requestStatus(server, 'GET /capture'), 405);
    });

    test('all other routes require the token in the Authorization header', async () => {
        const lines = ['GET /metrics', 'GET /ws', 'POST /capture', 'PUT /scenes/a.glb', 'DELETE /scenes/a'];
        for (const line of [...lines, 'PUT /uploads/12345678/a', 'DELETE /uploads/12345678'])
            for (const invalidHeader of [
                null,
                'Bearer',
                'Bearer x',
                `Bearer ${TOKEN}k`,
                `Bearer ${TOKEN.slice(0, -1)}`,
                TOKEN,
            ])
                assert.equal(
                    await requestStatus(server, line, { Authorization: invalidHeader }),
                    401,
                    `${line} with ${invalidHeader}`,
                );
        const cookieHeaders = { Authorization: null, Cookie: `token=${TOKEN}` };
        assert.equal(
            await requestStatus(server, `GET /metrics?token=${encodeURIComponent(TOKEN)}`, cookieHeaders),
            401,
        );
        assert.match(await (await server.fetch('/metrics')).text(), /^shadecast_net_refusals_total [1-9]/m);
        assert.equal(await requestStatus(server, 'GET /ws', { Authorization: `bearer ${TOKEN}` }), 204);
    });

    test('the token is accepted as a subprotocol and is not echoed', async () => {
        const client = await connectClient(server, { token: null, protocols: buildSubprotocols(TOKEN) });
        assert.equal(client.socket.protocol, 'shadecast');
        assert.equal((await client.call('server.info')).rights, 'full');
        await client.close();
        await assert.rejects(
            connectClient(server, { token: null, protocols: buildSubprotocols('wrong') }),
            /401/,
        );
        await assert.rejects(connectClient(server, { token: null }), /401/);
        await assert.rejects(connectClient(server, { protocols: ['chat'] }), /400/);
        assert.equal(await requestStatus(server, 'GET /other', UPGRADE), 404);
    });

    test('the view token allows captures and rejects writes', async () => {
        const headers = { Authorization: `Bearer ${VIEW_TOKEN}` };
        const response = await server.fetch('/capture', {
            method: 'POST',
            headers,
            body: JSON.stringify({ view: TINY_VIEW }),
        });
        assert.equal(response.headers.get('content-type'), 'image/jpeg');
        assert.equal(
            (await server.fetch('/scenes/a.glb', { method: 'PUT', headers, body: buildGlb() })).status,
            403,
        );
        for (const line of ['DELETE /scenes/a', 'PUT /uploads/12345678/a', 'DELETE /uploads/12345678'])
            assert.equal(await requestStatus(server, line, headers), 403, line);
        const client = await connectClient(server, { token: null, protocols: buildSubprotocols(VIEW_TOKEN) });
        await assert.rejects(client.call('saved.put', { name: 'mine' }), { code: -32005 });
        await client.close();
    });

    test('only same-origin requests and allowed origins are accepted', async () => {
        const serverHost = `127.0.0.1:${server.port}`;
        const cases = [
            [101, { Origin: `http://${serverHost}` }],
            [101, { Origin: 'https://maps.example.org' }],
            [101, { Origin: 'https://gpu.example.org', Host: 'GPU.example.org:443' }],
            [101, { Origin: 'https://gpu.example.org:8443', 'X-Forwarded-Host': 'gpu.example.org:8443' }],
            [101, { Cookie: `other=${'x'.repeat(12000)}` }],
            [403, { Origin: 'http://maps.example.org' }],
            [403, { Origin: 'http://127.0.0.1:1' }],
            [403, { Origin: `http://${serverHost}.example.org` }],
            [403, { Origin: `http://${serverHost}@example.org` }],
            [403, { Origin: 'null' }],
            [403, { Origin: `http://${'a'.repeat(9000)}.example.org` }],
        ];
        for (const [status, headers] of cases) {
            const label = JSON.stringify(headers).slice(0, 99);
            assert.equal(await requestStatus(server, 'GET /ws', { ...UPGRADE, ...headers }), status, label);
            assert.equal(
                await requestStatus(server, 'GET /metrics', headers),
                status === 101 ? 200 : 403,
                label,
            );
        }
    });

    test('an allowed origin passes the CORS preflight', async () => {
        const { socket, getReceivedText } = await openTcpConnection(server);
        socket.write(
            formatRequestHead(server, 'OPTIONS /capture', {
                Authorization: null,
                Origin: 'https://maps.example.org',
            }),
        );
        await waitUntil(getReceivedText);
        assert.match(
            getReceivedText(),
            /^HTTP\/1.1 204.*Allow-Origin: https:\/\/maps.example.org\r.*Allow-Methods: POST\r/s,
        );
        socket.destroy();
    });

    test('upgrades to protocols other than WebSocket are not performed', async () => {
        const h2c = {
            Connection: 'Upgrade, HTTP2-Settings',
            Upgrade: 'h2c',
            'HTTP2-Settings': 'AAMAAABkAAQAAP__',
        };
        assert.equal(await requestStatus(server, 'GET /healthz', h2c), 200);
        const { socket, getReceivedText, closed } = await openTcpConnection(server);
        socket.write(formatRequestHead(server, 'GET /healthz'));
        await waitUntil(() => getReceivedText().endsWith('ok\n'));
        socket.write(formatRequestHead(server, 'GET /ws', { ...UPGRADE, Upgrade: 'other' }));
        assert.match(await closed, /ok\nHTTP\/1.. 403/);
    });

    test('a chunked body or a negative Content-Length returns 411', async () => {
        assert.equal(await requestStatus(server, 'POST /capture', { 'Transfer-Encoding': 'chunked' }), 411);
        assert.equal(await requestStatus(server, 'POST /capture', { 'Content-Length': '-5' }), 411);
    });

    test('pipelined requests are served or close the connection, and are never misparsed', async () => {
        const health = formatRequestHead(server, 'GET /healthz');
        const gets = await openTcpConnection(server);
        gets.socket.write((formatRequestHead(server, 'GET /') + health).repeat(3));
        await waitUntil(() => gets.getReceivedText().split('\r\n\r\nok\n').length === 4);
        assert.equal(gets.getReceivedText().split('</html>').length, 4);
        gets.socket.destroy();

        const put = `${formatRequestHead(server, 'PUT /uploads/pipelined/a.bin', { 'Content-Length': 4 })}1234`;
        for (const text of [put + health, health + put, formatRequestHead(server, 'CONNECT /')]) {
            const { socket, closed } = await openTcpConnection(server);
            socket.write(text);
            assert.doesNotMatch(await closed, / 204 /);
        }
        assert.ok(!existsSync(join(server.data, 'incoming/pipelined/files')));
    });

    test('a request sent immediately after a large response is served', async () => {
        const view = {
            ...TINY_VIEW,
            output: 'depth',
            shadow: { technique: 'none' },
            image: { width: 400, height: 320 },
        };
        const body = JSON.stringify({ view, format: 'npy' });
        const request = formatRequestHead(server, 'POST /capture', { 'Content-Length': body.length }) + body;
        const countKeepAliveReplies = async () => {
            const { socket, getReceivedText, closed } = await openTcpConnection(server);
            let [replies, end] = [0, 0];
            // Delayed reading leaves the end of the first response in the server's send buffer.
            socket.pause().write(request);
            await waitUntil(() => socket.readableLength > 0);
            socket.resume().on('data', () => {
                end ||=
                    getReceivedText().indexOf('\r\n\r\n') +
                    4 +
                    Number(/Content-Length: (\d+)/.exec(getReceivedText())[1]);
                if (getReceivedText().length % end > 0) return;
                if (++replies === 2) socket.destroy();
                else socket.write(request);
            });
            await closed;
            return replies;
        };
        for (let iteration = 0; iteration < 5; iteration++)
            assert.deepEqual(
                await Promise.all(Array.from({ length: 12 }, countKeepAliveReplies)),
                Array(12).fill(2),
            );
    });

    test(
        'an unauthenticated client that never reads is disconnected before any timeout',
        { timeout: 20000 },
        async () => {
            const requests = formatRequestHead(server, 'GET /').repeat(500);
            const writeUntilError = async () => {
                const { socket } = await openTcpConnection(server);
                socket.pause();
                await waitUntil(() => new Promise((resolve) => socket.write(requests, resolve))); // resolves to the write error
            };
            // The send buffer fills at a different offset of a response on each connection.
            await Promise.all(Array.from({ length: 16 }, writeUntilError));
        },
    );

    test(
        'responses that stall before a pipelined request leave the event loop idle, and resume',
        { timeout: 25000 },
        async () => {
            const connections = await Promise.all(Array.from({ length: 8 }, () => openTcpConnection(server)));
            const requestLine = 'GET /data/cities.tsv.gz';
            for (const { socket } of connections)
                socket.pause().write(formatRequestHead(server, requestLine).repeat(2000));
            const { pid } = server.process;
            const readCpuTicks = () => {
                const fields = readFileSync(`/proc/${pid}/task/${pid}/stat`, 'utf8').split(' ');
                return Number(fields[13]) + Number(fields[14]);
            };
            await waitUntil(async () => {
                const startTicks = readCpuTicks();
                await sleep(500);
                return readCpuTicks() - startTicks < 5;
            });
            // Each connection either was closed after a whole response, or goes on beyond what its buffers held.
            for (const { socket, getReceivedText } of connections) {
                socket.resume();
                await waitUntil(() => socket.destroyed || getReceivedText().length > 16e6);
                socket.destroy();
            }
        },
    );

    test('POST /capture returns the same bytes as the WebSocket method, or a JSON error', async () => {
        const postCapture = (body) => server.fetch('/capture', { method: 'POST', body });
        const client = await connectClient(server);
        const params = {
            view: { ...TINY_VIEW, output: 'depth', image: { width: 640, height: 480 } },
            format: 'npy',
        };
        const { payload } = await client.call('capture', params); // more than one fragment
        assert.ok(
            payload.equals(Buffer.from(await (await postCapture(JSON.stringify(params))).arrayBuffer())),
        );
        assert.ok(payload.length > 640 * 480 * 4);
        await client.close();
        const errorCases = [
            ['{"view":', 400, /invalid JSON/],
            ['[]', 400, /object/],
            ['{"view":{"sunn":1}}', 400, /sunn/],
            ['{"view":{"scene":"nowhere"}}', 404, /nowhere/],
        ];
        for (const [body, status, message] of errorCases) {
            const response = await postCapture(body);
            assert.equal(response.status, status, body);
            assert.match((await response.json()).error.message, message);
        }
    });

    test('tokens appear in neither the log nor the printed URL', () => {
        assert.equal(server.printedUrl, `${server.url}/`);
        for (const token of [TOKEN, VIEW_TOKEN]) assert.ok(!server.getLog().includes(token));
    });
});

test('the WebSocket works over TLS, and commands verify the certificate', async () => {
    const { cert, key } = createCertificate();
    const server = await startServer([writeGlb(createTempDirectory()), '--tls-cert', cert, '--tls-key', key]);
    assert.match(server.url, /^https:/);
    const ca = readFileSync(cert);
    const client = await connectClient(server, { ca, origin: server.url });
    const { values } = await client.captureArray(
        { ...TINY_VIEW, image: { width: 640, height: 480 } },
        'depth',
    );
    assert.equal(values.length, 640 * 480);
    await assert.rejects(connectClient(server, { ca, origin: server.url.replace('https', 'http') }), /403/);

    const runCapture = (url, ...extraArgs) =>
        runCommand(
            [
                'capture',
                '--url',
                `${url}/#token=${server.token}`,
                '--views',
                '-',
                '--out',
                createTempDirectory(),
                ...extraArgs,
            ],
            {
                input: JSON.stringify(TINY_VIEW),
            },
        );
    assert.equal(
        (await runCapture(server.url, '--ca-file', cert)).stdout,
        '1 captured, 0 up to date, 0 failed\n',
    );
    assert.match((await runCapture(server.url)).stderr, /certificate/);
    assert.match(
        (await runCapture(server.url.replace('127.0.0.1', 'localhost'), '--ca-file', cert)).stderr,
        /certificate/,
    );
    await server.stop();

    const mismatched = await runCommand([
        'serve',
        '--port',
        0,
        '--tls-cert',
        cert,
        '--tls-key',
        createCertificate().key,
    ]);
    assert.equal(mismatched.status, 1);
    assert.match(mismatched.stderr, /not a PEM certificate and its/);
});
