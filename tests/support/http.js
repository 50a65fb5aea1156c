// Low-level HTTP for what fetch does not allow: arbitrary headers and partial writes.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createTempDirectory } from './server.js';

/** Opens a TCP connection. `getReceivedText()` returns the data so far; `closed` resolves to all of it. */
export async function openTcpConnection(server) {
    const socket = connect(server.port, '127.0.0.1');
    let text = '';
    socket.on('data', (data) => (text += data.toString('latin1'))).on('error', () => {});
    const closed = new Promise((resolve) => socket.on('close', () => resolve(text)));
    await once(socket, 'connect');
    return { socket, getReceivedText: () => text, closed };
}

/** Formats a request head with Host and Authorization. `headers` overrides them; null removes one. */
export function formatRequestHead(server, requestLine, headers = {}) {
    const allHeaders = {
        Host: `127.0.0.1:${server.port}`,
        Authorization: `Bearer ${server.token}`,
        ...headers,
    };
    const lines = Object.entries(allHeaders).filter(([, value]) => value !== null);
    return `${requestLine} HTTP/1.1\r\n${lines.map(([name, value]) => `${name}: ${value}\r\n`).join('')}\r\n`;
}

/** Sends a request head without a body and returns the response status code. */
export async function requestStatus(server, requestLine, headers) {
    const { socket, getReceivedText, closed } = await openTcpConnection(server);
    socket.write(formatRequestHead(server, requestLine, headers));
    await Promise.race([once(socket, 'data'), closed]);
    socket.destroy();
    return Number(getReceivedText().split(' ')[1]);
}

/** Creates a self-signed certificate for 127.0.0.1 and returns the paths {cert, key}. */
export function createCertificate() {
    const directory = createTempDirectory();
    const [cert, key] = [join(directory, 'cert.pem'), join(directory, 'key.pem')];
    const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test';
    const outputArgs = ['-addext', 'subjectAltName=IP:127.0.0.1', '-out', cert, '-keyout', key];
    execFileSync('openssl', [...request.split(' '), ...outputArgs], { stdio: 'pipe' });
    return { cert, key };
}
