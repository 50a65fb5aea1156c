import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { writeGlb } from '../support/glb.js';
import { runCommand, createTempDirectory } from '../support/server.js';

const directory = createTempDirectory();
const FAST_ARGS = [
    writeGlb(directory),
    '--size',
    '64x36',
    '--seconds',
    0.2,
    '--set',
    '{"shadow":{"resolution":256}}',
];

test('bench compares techniques, as a table and as JSON', async () => {
    const path = join(directory, 'figures.json');
    const { status, stdout, stderr } = await runCommand([
        'bench',
        ...FAST_ARGS,
        '--techniques',
        'pssm,none',
        '--viewers',
        2,
        '--json',
        path,
    ]);
    assert.equal(status, 0, stderr);
    assert.match(
        stdout,
        /^tower, 24 triangles, at 64x36\n.*rasteriser\n\n +pssm +none\nCaptures a second +[\d.]+ +[\d.]+$/m,
    );
    const { techniques, memory } = JSON.parse(readFileSync(path));
    for (const results of Object.values(techniques)) {
        assert.ok(results.captures_per_s > 0 && results.gpu_ms > 0 && Object.keys(results.passes).length > 1);
        assert.ok(results.latency_ms.p99 >= results.latency_ms.median && results.latency_ms.median > 0);
        assert.ok(results.viewer_fps.mean >= results.viewer_fps.slowest);
    }
    assert.ok(techniques.pssm.caster_triangles > techniques.none.caster_triangles);
    assert.ok(memory.resident_bytes > 0);
});

test('bench uses a views file as its camera path, and reports an invalid line', async () => {
    const views = join(directory, 'views.jsonl');
    writeFileSync(views, '{"shadow":{"technique":"none"}}\n');
    const { stdout } = await runCommand([
        'bench',
        ...FAST_ARGS,
        '--views',
        views,
        '--viewers',
        0,
        '--json',
        '-',
    ]);
    assert.deepEqual(Object.keys(JSON.parse(stdout).techniques), ['none']);
    writeFileSync(views, '{}\n{\n');
    assert.match(
        (await runCommand(['bench', ...FAST_ARGS, '--views', views])).stderr,
        /views.jsonl, line 2: invalid JSON/,
    );
});

test('bench --sensors measures a year of sun hours', async () => {
    const { status, stdout, stderr } = await runCommand(['bench', ...FAST_ARGS, '--sensors']);
    assert.equal(status, 0, stderr);
    assert.match(stdout, /^1024 sensors and 44\d\d suns: [\d.]+ M pairs a second/);
});
