import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';
import { promisify } from 'node:util';

import { createTempDirectory } from '../../support/server.js';
import { AMSTERDAM_VIEW, VIEW, openApp, fixture } from '../../support/page-object.js';

export function registerCaptureTests() {
    it('downloads a capture, and copies JSON and a curl command that reproduce it', async () => {
        const app = await openApp();
        await app.getButton('Capture').click();
        await app.enterText(app.getField('Width'), '200.4');
        await app.enterText(app.getField('Height'), '100');
        const png = await app.download('Download');
        assert.deepEqual(
            [png.name, png.bytes.readUInt32BE(16), png.bytes.readUInt32BE(20)],
            ['tower-200x100.png', 200, 100],
        );

        await app.getField('Format').selectOption('jpeg');
        const jpeg = await app.download('Download');
        assert.equal(jpeg.bytes.readUInt16BE(0), 0xffd8);

        assert.deepEqual(JSON.parse(await app.copyText('Copy as JSON')).camera, VIEW.camera);
        await app.waitForText('View copied');

        const command = await app.copyText('Copy as curl');
        assert.match(command, /^curl/);
        assert.ok(!command.includes(fixture.server.token));
        const cwd = createTempDirectory();
        const runCurl = (token) =>
            promisify(execFile)('sh', ['-c', command], {
                cwd,
                env: { PATH: process.env.PATH, SHADECAST_TOKEN: token },
            });
        await runCurl(fixture.server.token);
        await assert.rejects(runCurl('wrong'), ({ stderr }) => /401.*"error"/s.test(stderr));
        assert.deepEqual(readdirSync(cwd), [jpeg.name]);
        assert.ok(readFileSync(join(cwd, jpeg.name)).equals(jpeg.bytes));

        // Simulate an insecure context, which has no Clipboard API.
        await app.page.evaluate(() => delete Navigator.prototype.clipboard);
        await app.getButton('Copy as curl').click();
        assert.equal(await app.page.getByRole('textbox', { name: 'Command' }).inputValue(), command);
    });

    it('downloads a time-lapse in which the shadow moves from west to east', async () => {
        const app = await openApp({ ...AMSTERDAM_VIEW, shadow: { ...VIEW.shadow, technique: 'map' } });
        const pixels = await Promise.all(
            [
                [-14, 0, -6],
                [14, 0, -6],
            ].map((point) => app.projectToScreen(point)),
        );
        await app.openPanel('Capture');
        await app.getField('Length').selectOption('3');
        const video = await app.download('Download the day as a video');
        assert.match(video.name, /^tower-2027-03-21\.(mp4|webm)$/);

        // The page's content security policy forbids media, so a blank page plays the file.
        const player = await app.page.context().newPage();
        const differences = await player.evaluate(
            async ([bytes, points]) => {
                const element = Object.assign(document.createElement('video'), { muted: true });
                element.src = URL.createObjectURL(new Blob([Uint8Array.from(bytes)]));
                await new Promise((resolve, reject) =>
                    Object.assign(element, { onloadeddata: resolve, onerror: reject }),
                );
                const context = new OffscreenCanvas(1200, 800).getContext('2d');
                const samples = [];
                for (let step = 1; step < 12; step++) {
                    element.currentTime = (element.duration * step) / 12;
                    await new Promise((resolve) => (element.onseeked = resolve));
                    context.drawImage(element, 0, 0, 1200, 800);
                    const [west, east] = points.map((point) => context.getImageData(...point, 1, 1).data[0]);
                    samples.push(west - east);
                }
                return samples;
            },
            [[...video.bytes], pixels],
        );
        const [morningIndex, afternoonIndex] = [(value) => value < -15, (value) => value > 15].map((test) =>
            differences.findIndex(test),
        );
        assert.ok(morningIndex >= 0 && afternoonIndex > morningIndex, String(differences));
    });
}
