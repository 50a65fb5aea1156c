// A reverse proxy in front of the fixture's server, which can interrupt the page's connection.
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { connect } from 'node:net';

import { fixture } from './page-object.js';

const PREFIX = '/team/shadows';

/** Starts a reverse proxy that serves only under PREFIX. `setOnline(false)` destroys and refuses WebSockets. */
export async function startProxy() {
    const { port } = fixture.server;
    const sockets = [];
    let isOnline = true;
    const proxy = createServer((incoming, outgoing) => {
        if (!incoming.url.startsWith(PREFIX)) return outgoing.writeHead(404).end();
        const { method, headers, url } = incoming;
        const forwardResponse = (response) =>
            response.pipe(outgoing.writeHead(response.statusCode, response.headers));
        incoming.pipe(
            request(
                { host: '127.0.0.1', port, method, headers, path: url.slice(PREFIX.length) },
                forwardResponse,
            ),
        );
    });
    proxy.on('upgrade', ({ url, headers }, downstream) => {
        if (!isOnline) return downstream.destroy();
        const upstream = connect(port, '127.0.0.1');
        const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
        upstream.write(`GET ${url.slice(PREFIX.length)} HTTP/1.1\r\n${lines.join('')}\r\n`);
        downstream.pipe(upstream).pipe(downstream);
        for (const socket of [downstream, upstream]) sockets.push(socket.on('error', () => {}));
    });
    await once(proxy.listen(0, '127.0.0.1').unref(), 'listening');
    return {
        url: `http://127.0.0.1:${proxy.address().port}${PREFIX}`,
        setOnline(value) {
            isOnline = value;
            if (!value) sockets.splice(0).forEach((socket) => socket.destroy());
        },
    };
}
