import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { TOWER, writeGlb } from '../support/glb.js';
import { launchChromium } from '../support/page-object.js';
import { connectClient } from '../support/rpc-client.js';
import { createTempDirectory, runCommand, spawnCommand, startServer, waitUntil } from '../support/server.js';

const [WIDTH, HEIGHT] = [160, 90];
const BASE_VIEW = { image: { width: WIDTH, height: HEIGHT }, shadow: { resolution: 256, cascades: 1 } };
const SITE = { latitude: 52, longitude: 4.4 };
const ZONE_ARGS = ['--zone', 'Europe/Amsterdam', '--site', '52,4.4'];
const DAY_ARGS = [...ZONE_ARGS, '--date', '2027-03-21', '--from', '9:00', '--to', '17:00', '--step', 120];
const PILLOW_DECODER = `import sys
from PIL import Image, ImageSequence
for frame in ImageSequence.Iterator(Image.open(sys.argv[1])): sys.stdout.buffer.write(frame.convert("RGB").tobytes())`;

/** Returns the RGB frames of a video or an image. */
function decodeFrames(path) {
    const bytes = /\.(mp4|webm)$/.test(path)
        ? execFileSync('ffmpeg', [
              '-v',
              'error',
              '-i',
              `file:${path}`,
              '-f',
              'rawvideo',
              '-pix_fmt',
              'rgb24',
              '-',
          ])
        : execFileSync('/usr/bin/python3', ['-c', PILLOW_DECODER, path]);
    const size = 3 * WIDTH * HEIGHT;
    return Array.from({ length: bytes.length / size }, (_, i) => bytes.subarray(i * size, (i + 1) * size));
}

const computeMeanDifference = (a, b) =>
    a.reduce((sum, value, i) => sum + Math.abs(value - b[i]), 0) / a.length;

describe('timelapse', () => {
    let server, client;
    before(async () => {
        server = await startServer([writeGlb(createTempDirectory())]);
        client = await connectClient(server);
    });
    after(() => server.stop());

    const buildArgs = (path, ...args) => [
        'timelapse',
        '--url',
        `${server.url}/#token=${server.token}`,
        '--set',
        JSON.stringify(BASE_VIEW),
        '--out',
        path,
        ...args,
    ];

    async function writeVideo(name, ...args) {
        const path = join(createTempDirectory(), name);
        const { status, stderr } = await runCommand(buildArgs(path, ...args));
        assert.deepEqual([status, stderr], [0, '']);
        return path;
    }

    /** Asserts that frame `index` is close to the capture of `view`, and closer than every other frame. */
    async function assertFrameShows(frames, index, view) {
        const path = join(createTempDirectory(), 'expected.png');
        writeFileSync(
            path,
            (await client.call('capture', { view: { ...BASE_VIEW, ...view }, format: 'png' })).payload,
        );
        const [expected] = decodeFrames(path);
        const differences = frames.map((frame) => computeMeanDifference(frame, expected));
        assert.ok(
            differences[index] < 4 && differences[index] === Math.min(...differences),
            `${index}: ${differences}`,
        );
    }

    for (const extension of ['mp4', 'webm', 'webp']) {
        test(`a day as ${extension} has each step's frame, in order`, async () => {
            const frames = decodeFrames(await writeVideo(`-a: %d.${extension}`, ...DAY_ARGS));
            assert.equal(frames.length, 5);
            for (const [index, hour] of ['09', '11', '13', '15', '17'].entries())
                await assertFrameShows(frames, index, {
                    site: SITE,
                    sun: { time: `2027-03-21T${hour}:00:00+01:00` },
                });
        });
    }

    test('Chromium plays an MP4 of odd dimensions to its end', async () => {
        const path = await writeVideo('day.mp4', ...DAY_ARGS, '--size', '81x45', '--fps', 10);
        const browser = await launchChromium();
        try {
            const actual = await (
                await browser.newPage()
            ).evaluate(
                async (source) => {
                    const video = Object.assign(globalThis.document.createElement('video'), {
                        src: source,
                        muted: true,
                    });
                    await Promise.all([video.play(), new Promise((resolve) => (video.onended = resolve))]);
                    return [video.videoWidth, video.videoHeight, video.duration];
                },
                `data:video/mp4;base64,${readFileSync(path, 'base64')}`,
            );
            assert.deepEqual(actual, [82, 46, 0.5]);
        } finally {
            await browser.close();
        }
    });

    test('a path passes through its saved views, and turns the sun by the shorter arc', async () => {
        const createView = (x, azimuth) => ({
            camera: { position: [x, 60, 90], target: [0, 0, 0] },
            sun: { azimuth },
        });
        await client.call('saved.put', { name: 'start', view: createView(-60, 320) });
        await client.call('saved.put', { name: 'end', view: createView(40, 60) });
        const frames = decodeFrames(
            await writeVideo('path.webp', '--saved', 'start', '--saved', 'end', '--seconds', 1, '--fps', 4),
        );
        assert.equal(frames.length, 5);
        await assertFrameShows(frames, 0, createView(-60, 320));
        await assertFrameShows(frames, 2, createView(-10, 10));
        await assertFrameShows(frames, 4, createView(40, 60));
    });

    test('a path between opposite views orbits their target, or pans on the spot', async () => {
        const createView = (position, target) => ({ camera: { position, target } });
        const path = join(createTempDirectory(), 'views.jsonl');
        const views = [
            createView([60, 60, 80], [0, 0, 0]),
            createView([-80, 60, -60], [0, 0, 0]),
            createView([-80, 60, -60], [-140, 0, -140]),
        ];
        writeFileSync(path, views.map((view) => JSON.stringify(view)).join('\n'));
        const frames = decodeFrames(
            await writeVideo('turn.webp', '--views', path, '--seconds', 1, '--fps', 2),
        );
        const offset = 100 * Math.SQRT1_2;
        await assertFrameShows(frames, 1, createView([-offset, 60, offset], [0, 0, 0]));
        await assertFrameShows(frames, 3, createView([-80, 60, -60], [-80 + offset, 0, -60 - offset]));
    });

    test('the time stamp changes only the bottom of a frame', async () => {
        const [plain] = decodeFrames(await writeVideo('plain.webp', ...DAY_ARGS));
        const [stamped] = decodeFrames(await writeVideo('stamped.webp', ...DAY_ARGS, '--stamp'));
        const compareRows = (...rows) =>
            computeMeanDifference(
                ...[plain, stamped].map((frame) => frame.subarray(...rows.map((row) => 3 * WIDTH * row))),
            );
        assert.ok(compareRows(0, 48) < 2 && compareRows(68, 80) > 20);
    });

    test('a day ends at the sunset after its sunrise, even on the next date', async () => {
        // At the equinox, the equator's sun is up from 06:04 to 18:11 UTC, which is 20:04 to 08:11 at UTC+14.
        const args = ['--zone', 'Pacific/Kiritimati', '--site', '0,0', '--date', '2027-03-21', '--step', 240];
        assert.equal(decodeFrames(await writeVideo('day.webp', ...args)).length, 4);
    });

    test("the sun of --set replaces a saved view's time", async () => {
        await client.call('saved.put', {
            name: 'noon',
            view: { site: SITE, sun: { time: '2027-03-21T12:00:00Z' } },
        });
        const sun = { azimuth: 270, elevation: 15 };
        const args = ['--saved', 'noon', '--saved', 'noon', '--seconds', 1, '--fps', 1];
        const path = await writeVideo('path.webp', ...args, '--set', JSON.stringify({ ...BASE_VIEW, sun }));
        await assertFrameShows(decodeFrames(path), 0, { sun });
    });

    test('--merge shows every model', async () => {
        const directory = createTempDirectory();
        const models = TOWER.map((box, index) => writeGlb(directory, `part${index}`, [box]));
        const path = join(directory, 'day.webp');
        const view = { camera: { position: [20, 15, 30], target: [0, 10, 0] } };
        const args = ['--set', JSON.stringify({ ...BASE_VIEW, ...view }), '--out', path, ...DAY_ARGS];
        const { status, stderr } = await runCommand(['timelapse', ...models, '--merge', ...args]);
        assert.equal(status, 0, stderr);
        await assertFrameShows(decodeFrames(path), 2, {
            ...view,
            site: SITE,
            sun: { time: '2027-03-21T13:00:00+01:00' },
        });
    });

    test('a leap year has 366 frames', async () => {
        const view = JSON.stringify({ shadow: { technique: 'none' } });
        const args = buildArgs(
            join(createTempDirectory(), 'year.webp'),
            ...ZONE_ARGS,
            '--year',
            2028,
            '--size',
            '16x16',
            '--set',
            view,
        );
        assert.match((await runCommand(args)).stdout, /366 frames/);
    });

    test('an existing file survives a failure, SIGINT, SIGKILL, and a run without --overwrite', async () => {
        const directory = createTempDirectory();
        const path = join(directory, 'day.mp4');
        writeFileSync(path, 'earlier');
        assert.match((await runCommand(buildArgs(path, ...DAY_ARGS))).stderr, /exists.*--overwrite/);
        assert.equal((await runCommand(buildArgs(path, '--overwrite', '--saved', 'absent'))).status, 1);
        const hasJobs = async () =>
            /^shadecast_jobs [1-9]/m.test(await (await server.fetch('/metrics')).text());
        for (const signal of ['SIGINT', 'SIGKILL']) {
            await waitUntil(async () => !(await hasJobs()));
            const { child, exited } = spawnCommand(
                buildArgs(path, ...DAY_ARGS, '--step', 0.05, '--overwrite'),
            );
            await waitUntil(hasJobs);
            child.kill(signal);
            await exited;
            assert.deepEqual([readdirSync(directory), readFileSync(path, 'utf8')], [['day.mp4'], 'earlier']);
        }
        assert.equal((await runCommand(buildArgs(path, ...DAY_ARGS, '--overwrite'))).status, 0);
        assert.equal(decodeFrames(path).length, 5);
    });

    test('an existing file survives a write error in ffmpeg', async () => {
        for (const name of ['day.mp4', 'day.webm']) {
            const directory = createTempDirectory();
            const path = join(directory, name);
            writeFileSync(path, 'earlier');
            // With SIGXFSZ ignored, a write beyond the limit fails as on a full disk.
            const { status, stderr } = await runCommand(buildArgs(path, ...DAY_ARGS, '--overwrite'), {
                wrapper: ['env', '--ignore-signal=XFSZ', 'prlimit', '--fsize=1000'],
            });
            assert.deepEqual([status, readdirSync(directory)], [1, [name]]);
            assert.equal(readFileSync(path, 'utf8'), 'earlier');
            assert.match(stderr, /File too large[^]*ffmpeg could not write/);
        }
    });

    test('a model that is edited during the run gives an error, and no video', async () => {
        const [modelDirectory, directory] = [createTempDirectory(), createTempDirectory()];
        const editedServer = await startServer([writeGlb(modelDirectory)]);
        const { exited } = spawnCommand([
            ...['timelapse', '--url', `${editedServer.url}/#token=${editedServer.token}`],
            ...['--set', JSON.stringify(BASE_VIEW), '--out', join(directory, 'day.mp4')],
            ...[...DAY_ARGS, '--step', 0.5, '--size', '32x18'],
        ]);
        await waitUntil(async () =>
            /^shadecast_captures_total [1-9]/m.test(await (await editedServer.fetch('/metrics')).text()),
        );
        renameSync(writeGlb(directory, 'tower', [TOWER[1]]), join(modelDirectory, 'tower.glb'));
        const { status, stderr } = await exited;
        await editedServer.stop();
        assert.deepEqual([status, readdirSync(directory)], [1, []]);
        assert.match(stderr, /scene "tower" changed during the run/);
    });

    test('an ffmpeg that opens its output after the interrupt leaves no file', async () => {
        const [directory, programDirectory] = [createTempDirectory(), createTempDirectory()];
        const script = `#!/bin/sh
            head -c 100000 > "$0.y4m"
            kill -INT $PPID
            while kill -0 $PPID; do sleep 0.02; done 2> /dev/null
            PATH=\${PATH#*:} ffmpeg "$@" < "$0.y4m"
            touch "$0.exited"`;
        writeFileSync(join(programDirectory, 'ffmpeg'), script, { mode: 0o755 });
        await runCommand(buildArgs(join(directory, 'day.mp4'), ...DAY_ARGS, '--step', 0.05), {
            env: { PATH: `${programDirectory}:${process.env.PATH}` },
        });
        await waitUntil(() => existsSync(join(programDirectory, 'ffmpeg.exited')));
        assert.deepEqual(readdirSync(directory), []);
    });

    test('error messages name the cause, and leave no file', async () => {
        const directory = createTempDirectory();
        const cases = [
            ['a.avi', DAY_ARGS, /must end in .mp4, .webm or .webp/],
            ['a.mp4', [], /time zone/],
            ['a.mp4', ['--zone', 'UTC'], /give --site/],
            ['a.mp4', [...DAY_ARGS, '--site', '52;4'], /--site takes/],
            ['a.mp4', [...DAY_ARGS, '--to', '8:00'], /must be later than --from/],
            ['a.mp4', ['--zone', 'UTC', '--site', '78,15', '--date', '2027-12-21'], /does not rise/],
            ['a.mp4', [...DAY_ARGS, '--year', 2027], /either --date/],
            ['a.mp4', [...ZONE_ARGS, '--year', 2027, '--step', 5], /either --date.* --step/],
            ['a.mp4', [...ZONE_ARGS, '--from', '23:00'], /sunset .* must be later than --from/],
            ['a.mp4', [...DAY_ARGS, '--seconds', 10], /--seconds is for a path/],
            ['a.mp4', [...DAY_ARGS, '--set', '{"sun": {"azimuth": 9}}'], /--zone sets the sun/],
            ['a.mp4', [...DAY_ARGS, 'tower', 'trees.gml'], /no view shows trees.gml; give --merge/],
            ['a.mp4', [...DAY_ARGS, '--fps', 0], /--fps takes/],
            ['absent/a.mp4', DAY_ARGS, /cannot write .*absent/],
            ['a.mp4', DAY_ARGS, /install the package ffmpeg/, { PATH: directory }],
        ];
        for (const [name, args, pattern, env] of cases) {
            const { status, stderr } = await runCommand(buildArgs(join(directory, name), ...args), { env });
            assert.notEqual(status, 0);
            assert.match(stderr, pattern);
        }
        assert.deepEqual(readdirSync(directory), []);
    });
});
