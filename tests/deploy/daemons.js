// Runs third-party daemons on loopback with the configuration files in deploy/.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { basename, delimiter, join, resolve } from 'node:path';
import { createTempDirectory, waitUntil } from '../support/server.js';

// The installation directories of deploy/packages/install-test-tools.
const toolDirectories = ['usr/sbin', 'kubernetes/bin'].map((directory) => resolve('build/tools', directory));
process.env.PATH = [...toolDirectories, process.env.PATH].join(delimiter);

/** Runs `program` to completion and returns its standard output. */
export function runProgram(program, args, options = {}) {
    return execFileSync(program, args, { encoding: 'utf8', stdio: 'pipe', ...options });
}

const returnedPorts = new Set();

/** Never returns a port twice, because its first user may not be listening yet. */
export async function findFreePort() {
    const server = createServer().listen(0, '127.0.0.1');
    await once(server, 'listening');
    const { port } = server.address();
    await once(server.close(), 'close');
    if (returnedPorts.has(port)) return findFreePort();
    returnedPorts.add(port);
    return port;
}

async function isListening(port) {
    const socket = connect(port, '127.0.0.1');
    const open = await once(socket, 'connect').then(Boolean, () => false);
    socket.destroy();
    return open;
}

/** Starts `program` for the duration of test `t`, and waits until it listens on `port`. */
export async function startDaemon(t, port, program, args, stopSignal = 'SIGKILL') {
    const child = spawn(program, args, { stdio: ['ignore', 'ignore', 'pipe'] });
    let log = '';
    child.stderr.on('data', (text) => (log += text));
    await once(child, 'spawn');
    t.after(() => child.kill(stopSignal));
    await waitUntil(() => {
        assert.equal(child.exitCode, null, `${program} exited:\n${log}`);
        return isListening(port);
    });
}

/** Copies deploy/`path` with `replacements` applied, and returns the copy's path. Each must match. */
export function copyConfig(path, replacements) {
    let text = readFileSync(join('deploy', path), 'utf8');
    for (const [from, to] of Object.entries(replacements)) {
        assert.ok(text.includes(from), `${path} does not contain "${from}"`);
        text = text.replaceAll(from, to);
    }
    const copy = join(createTempDirectory(), basename(path));
    writeFileSync(copy, text);
    return copy;
}

/** Creates a self-signed certificate for 127.0.0.1 and returns the paths {certificate, key}. */
export function createRsaCertificate() {
    const directory = createTempDirectory();
    const [certificate, key] = [join(directory, 'certificate.pem'), join(directory, 'key.pem')];
    const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1';
    runProgram('openssl', [...request.split(' '), '-out', certificate, '-keyout', key]);
    return { certificate, key };
}
