import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { writeGlb } from '../support/glb.js';
import { openTcpConnection } from '../support/http.js';
import { TINY_VIEW, runCommand, startServer, createTempDirectory, waitUntil } from '../support/server.js';
import { connectClient } from '../support/rpc-client.js';

const model = writeGlb(createTempDirectory());

/** Returns the hexadecimal addresses that listen on `port`, from /proc/net/tcp. */
function getListenAddresses(port) {
    const rows = execFileSync('sh', ['-c', 'cat /proc/net/tcp*'], { encoding: 'utf8' }).split('\n');
    const listening = rows.map((row) => row.trim().split(/\s+/)).filter((cells) => cells[3] === '0A');
    return listening
        .map((cells) => cells[1].split(':'))
        .filter(([, hex]) => parseInt(hex, 16) === port)
        .map(([host]) => host);
}

test('--help and --version print usage and the version', async () => {
    assert.match((await runCommand(['--version'])).stdout, /^shadecast \d+\.\d+\.\d+/);
    const { stdout } = await runCommand(['--help']);
    for (const command of ['serve', 'capture', 'bench']) {
        assert.match(stdout, new RegExp(`^  ${command} `, 'm'));
        const help = await runCommand([command, '--help']);
        assert.equal(help.status, 0);
        assert.match(help.stdout, /--gpu/);
    }
});

test('invalid arguments are reported with their cause', async () => {
    const cases = [
        [['paint'], 2, /unknown command "paint"/],
        [['serve', '--prot', '1'], 2, /--prot/],
        [['serve', '--port', '70000'], 2, /0 to 65535/],
        [['serve', '--raster', 'fast'], 2, /auto, compute or fixed/],
        [['serve', '--max-upload', '5Q'], 2, /such as 500M/],
        [['serve', '--import-memory', 'lots'], 2, /--import-memory takes a size/],
        [['serve', '--tls-key', model], 2, /both/],
        [['serve', '--allow-origin', '*'], 1, /not an origin/],
        [['serve', '--token-file', join(createTempDirectory(), 'none')], 1, /cannot read the token/],
        [['serve', '--token-file', model], 1, /ASCII characters/],
        [['serve', '--data', model], 1, /data directory/],
    ];
    for (const [args, status, pattern] of cases) {
        const result = await runCommand(args);
        assert.deepEqual([result.status, result.stdout], [status, ''], result.stderr);
        assert.match(result.stderr, pattern);
    }
});

test('serve binds to loopback by default, and stores its generated token with mode 0600', async () => {
    const first = await startServer([model], { token: null });
    assert.match(first.printedUrl, /^http:\/\/127\.0\.0\.1:\d+\/#token=[0-9a-f]{48}$/);
    assert.deepEqual(getListenAddresses(first.port), ['0100007F']);
    const path = join(first.data, 'token');
    assert.deepEqual([readFileSync(path, 'utf8').trim(), statSync(path).mode & 0o777], [first.token, 0o600]);
    assert.doesNotMatch(first.getLog(), /beyond loopback/);

    const duplicate = await runCommand(['serve', '--port', first.port, model]);
    assert.equal(duplicate.status, 1);
    assert.match(duplicate.stderr, /already in use/);
    await first.stop();

    const second = await startServer([model, '--host', 'localhost'], {
        token: null,
        data: first.data,
        port: first.port,
    });
    assert.equal(second.token, first.token);
    assert.deepEqual(getListenAddresses(second.port), ['0100007F']);
    await second.stop();
});

test('a non-loopback host logs a warning, and a token file may have a BOM and CRLF', async () => {
    const file = join(createTempDirectory(), 'token');
    const token = 'a-token-that-is-long-enough';
    writeFileSync(file, `\ufeff${token}\r\n`, { mode: 0o600 });
    const server = await startServer([model, '--host', '0.0.0.0', '--token-file', file]);
    assert.deepEqual(getListenAddresses(server.port), ['00000000']);
    await waitUntil(() => server.getLog().includes('beyond loopback without TLS'));
    await connectClient({ url: `http://127.0.0.1:${server.port}`, token });
    await server.stop();
});

test('heartbeats keep an idle connection open and close an unresponsive one', async () => {
    const server = await startServer([model, '--heartbeat', 1]);
    const idleClient = await connectClient(server);
    const unresponsiveClient = await connectClient(server, { autoPong: false });
    await once(idleClient.socket, 'ping');
    assert.equal(await unresponsiveClient.closed, 1006);
    await once(idleClient.socket, 'ping');
    assert.ok(await idleClient.call('server.info'));
    await server.stop();
});

test('SIGTERM finishes accepted captures and closes with 1001 despite stalled clients', async () => {
    const server = await startServer([model]);
    const [client, stalled] = [await connectClient(server), await connectClient(server)];
    const large = {
        view: { ...TINY_VIEW, output: 'depth', image: { width: 1500, height: 1500 } },
        format: 'npy',
    };
    stalled.call('capture', large).catch(() => {});
    await stalled.call('server.info');
    stalled.socket.pause();
    await openTcpConnection(server);

    const view = { ...TINY_VIEW, image: { ...TINY_VIEW.image, samples: 2 } };
    const captures = Array.from({ length: 8 }, () => client.call('capture', { view }));
    await client.call('server.info');
    const stopped = server.stop();
    for (const { payload } of await Promise.all(captures)) assert.equal(payload.readUInt16BE(0), 0xffd8);
    assert.equal(await client.closed, 1001);
    await stopped;
    stalled.socket.terminate();
});

test('--merge stands footprints on the terrain of another file', async () => {
    const directory = createTempDirectory();
    const corners = [
        [500005, 5700005],
        [500015, 5700005],
        [500015, 5700015],
        [500005, 5700005],
    ];
    const footprints = {
        type: 'FeatureCollection',
        crs: { type: 'name', properties: { name: 'EPSG:25833' } },
        features: [
            {
                type: 'Feature',
                properties: { id: 'hall', height: 12 },
                geometry: { type: 'Polygon', coordinates: [corners] },
            },
        ],
    };
    const files = {
        'town.geojson': JSON.stringify(footprints),
        'town.asc': 'ncols 2\nnrows 2\nxllcorner 500000\nyllcorner 5700000\ncellsize 10\n40 40\n40 40\n',
    };
    for (const [name, text] of Object.entries(files)) writeFileSync(join(directory, name), text);
    const data = createTempDirectory();
    for (const name of ['recent', 'unused']) mkdirSync(join(data, 'merged', name), { recursive: true });
    utimesSync(join(data, 'merged', 'unused'), 0, 0);
    const server = await startServer(
        [...Object.keys(files).map((name) => join(directory, name)), '--merge'],
        { data },
    );
    try {
        assert.deepEqual(
            ['recent', 'unused'].map((name) => existsSync(join(data, 'merged', name))),
            [true, false],
        );
        const client = await connectClient(server);
        assert.equal((await client.call('scene.info', { scene: 'town' })).crs, 'EPSG:25833');
        const { objects } = await client.call('scene.objects', { scene: 'town' });
        assert.deepEqual(
            objects.map(({ id, layer, bounds }) => [id, layer, bounds.min[1], bounds.max[1]]),
            [
                ['hall', 'town', 40, 52],
                ['town', 'town-2', 40, 40],
            ],
        );
    } finally {
        await server.stop();
    }
});
