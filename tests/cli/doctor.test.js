import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runCommand } from '../support/server.js';

test('doctor lists the devices and renders a test frame', async () => {
    const { status, stdout, stderr } = await runCommand(['doctor']);
    assert.equal(status, 0, stderr);
    assert.match(stdout, /software +llvmpipe.*\n +OpenGL 4\.\d.*\n +UUID /);
    assert.match(stdout, /GeoTIFF +\.tif, \.tiff\n/);
    assert.match(stdout, /Test frame: correct/);
});

test('doctor --time times both rasterizers', async () => {
    const { status, stdout, stderr } = await runCommand(['doctor', '--time']);
    assert.equal(status, 0, stderr);
    assert.match(stdout, /--raster fixed +[\d.]+ ms\n +--raster compute +[\d.]+ ms/);
});

const failures = [
    ['a nonexistent GPU', ['--gpu', 63], {}, /there is no GPU 63/],
    ['no vendor file', [], { __EGL_VENDOR_LIBRARY_FILENAMES: '/dev/null' }, /no EGL driver: install/],
    ['an old OpenGL', ['--gpu', 'software'], { MESA_GL_VERSION_OVERRIDE: '3.3' }, /OpenGL 4\.5.*update/],
];
for (const [name, args, env, expectedMessage] of failures) {
    test(`doctor fails with a diagnostic for ${name}`, async () => {
        const { status, stdout, stderr } = await runCommand(['doctor', ...args], { env });
        assert.equal(status, 1);
        assert.match(stderr, expectedMessage);
        assert.doesNotMatch(stdout, /Test frame/);
    });
}
