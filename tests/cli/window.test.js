import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { writeGlb } from '../support/glb.js';
import { TINY_VIEW, runCommand, startServer, createTempDirectory, waitUntil } from '../support/server.js';
import { connectClient } from '../support/rpc-client.js';

const [WIDTH, HEIGHT] = [1280, 720];

/** Starts Xvfb. `readPixel` reads its framebuffer, which is the tail of an XWD file. */
async function startXvfb(t) {
    const directory = createTempDirectory();
    const args = [
        '-displayfd',
        1,
        '-noreset', // a reset after the last client disconnects would refuse the next one
        '-nolisten',
        'tcp',
        '-fbdir',
        directory,
        '-screen',
        0,
        `${WIDTH}x${HEIGHT}x24`,
    ];
    const xvfb = spawn('Xvfb', args, { stdio: ['ignore', 'pipe', 'ignore'] });
    t.after(() => xvfb.kill());
    const [displayNumber] = await once(xvfb.stdout, 'data');
    const readPixel = (x, y) => {
        const screen = readFileSync(join(directory, 'Xvfb_screen0')).subarray(-4 * WIDTH * HEIGHT);
        const [blue, green, red] = screen.subarray(4 * (y * WIDTH + x));
        return { red, green, blue };
    };
    return { display: `:${Number(displayNumber)}`, readPixel };
}

test('--window shows the newest frame, with the sky at the top', async (t) => {
    const { display, readPixel } = await startXvfb(t);
    const server = await startServer([writeGlb(createTempDirectory()), '--window'], {
        env: { DISPLAY: display },
    });
    const client = await connectClient(server);
    const isSky = ({ red, blue }) => blue > red + 50;
    const camera = { position: [0, 2, 500], target: [0, 2, 1000] };
    await client.call('view.set', { view: { ...TINY_VIEW, camera, ground: { visible: true } } });
    await client.call('stream.start', { adaptive: false });
    await client.receiveFrame();
    const isGround = (pixel) => !isSky(pixel) && pixel.red > 50;
    // Xvfb copies a frame in parts, so the top can be visible before the bottom.
    await waitUntil(() => isSky(readPixel(640, 20)) && isGround(readPixel(640, 700)));

    await client.call('view.set', { view: { sun: { elevation: -30 } } });
    await waitUntil(() => readPixel(640, 20).blue < 100);
    await client.close();
    await server.stop();
});

test('--window fails without a display', async () => {
    const env = { DISPLAY: undefined, WAYLAND_DISPLAY: undefined };
    const { status, stderr } = await runCommand(['serve', '--port', 0, '--window'], { env });
    assert.equal(status, 1);
    assert.match(stderr, /needs a desktop/);
});
