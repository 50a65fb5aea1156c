import assert from 'node:assert/strict';
import { it } from 'node:test';

import { waitUntil } from '../../support/server.js';
import { AMSTERDAM_VIEW, assertNear, openApp } from '../../support/page-object.js';

const [WEST, EAST] = [
    [-15, 0, 0],
    [15, 0, 0],
];
const FROM_NORTH = {
    position: [0, 70, -60],
    target: [0, 0, 0],
    up: [0, 1, 0],
    fov: 50,
    projection: 'perspective',
};
/** Steps of two hours keep the software renderer's work small. */
export const COARSE_DAY = {
    start: '2027-03-21T00:00:00+01:00',
    end: '2027-03-22T00:00:00+01:00',
    step_minutes: 120,
};

export function registerSunTests() {
    it('moves the shadow with the slider, and accepts a location, date and time', async () => {
        const app = await openApp();
        const readBrightnessDifference = async () =>
            (await app.readBrightness(WEST)) - (await app.readBrightness(EAST));
        await app.getControl('Sun direction').fill('90');
        await app.waitForView(({ sun }) => sun?.azimuth === 90);
        await waitUntil(async () => (await readBrightnessDifference()) < -25);
        await app.getControl('Sun direction').fill('270');
        await app.waitForView(({ sun }) => sun.azimuth === 270);
        await waitUntil(async () => (await readBrightnessDifference()) > 25);

        await app.getButton('Real sun').click();
        await app.enterText(app.getField('Place'), 'sydney');
        await app.waitForText('Australia/Sydney');
        await app.getField('Date').fill('2027-12-21');
        await app.getControl('Time').fill('09:00');
        await app.waitForView(({ sun }) => sun.time === '2027-12-21T09:00:00+11:00');
        assert.equal(await app.getField('Time zone').inputValue(), 'Australia/Sydney');
        await app.waitForText(/↑ 05:4\d/);
        await app.page.locator('.sun-path .today').waitFor();

        await app.getControl('Time of day').press('End');
        await app.waitForView(({ sun }) => /T20:0/.test(sun.time));
        await app.getButton('Play').click();
        await waitUntil(async () => /T0[5-9]/.test((await app.getView()).sun.time));
        await app.getField('Date').fill('2027-06-21');
        await app.waitForDocument(({ view }) => /^2027-06-21T/.test(view.sun.time));
        await app.enterText(app.getField('Place'), '39.9, 116.4');
        await waitUntil(() =>
            /"2027-06-21T[^"]*\+08:00"/.test(Buffer.from(app.page.url().split('=')[1], 'base64url')),
        );
        await app.getButton('Pause').click();
        assert.equal(await app.getField('Time zone').inputValue(), 'Asia/Shanghai');

        const { time } = (await app.getView()).sun;
        await app.getButton('Angles').click();
        await app.waitForView(({ sun }) => !sun.time);
        await app.page.getByRole('region').getByRole('button', { name: 'Real sun' }).click();
        await app.waitForView(({ sun }) => sun.time === time);

        await app.enterText(app.getField('Place'), '48,137');
        await app.waitForText('could be one number or two');
        await app.getField('Place').fill('sydn');
        await app.page.getByRole('button', { name: /^Sydney.*Australia/ }).click();
        await app.getControl('Time').fill('09:00');

        await app.getField('Date').fill('2027-10-03');
        await app.getControl('Time').fill('02:30');
        await app.waitForText('the clocks go forward');
        assert.equal(await app.getControl('Time').inputValue(), '09:00');
        await app.enterText(app.getField('Date'), '1066-10-14');
        assert.equal(await app.getField('Date').inputValue(), '2027-10-03');
    });

    it('reports the sunlit intervals at a point', async () => {
        const app = await openApp({ ...AMSTERDAM_VIEW, camera: FROM_NORTH });
        await app.clickWorldPoint([0, 0, -15]);
        await app.waitForText(/h of sun here on 21 March/);
        // North of the tower, the sun is hidden while it is within atan(5 / 10) of south: 11:22 to 14:14.
        const spans = await app.page
            .getByLabel('Sun at the pin')
            .getByRole('button', { name: / to / })
            .allTextContents();
        const times = spans
            .flatMap((span) => span.split(' to '))
            .map((clock) => Date.parse(`1970-01-01T${clock}Z`) / 3.6e6);
        assert.equal(times.length, 4);
        assertNear(times, [6.7, 11.37, 14.23, 18.9], 0.5);
        await app.getControl('Sun at the pin').getByText('CET').waitFor();
        assert.match(
            await app.page.locator('.ramp.day').evaluate((strip) => getComputedStyle(strip).backgroundImage),
            /gradient/,
        );

        await app.openPanel('Sun');
        await app.enterText(app.getField('Time zone'), 'europe/london');
        await app.getButton('21 Dec').click();
        // In December the sun is up for 7.7 h, and behind the tower for 3.8 h of them.
        await app.waitForText('of sun here on 21 December');
        assertNear(parseFloat(await app.getControl('Sun at the pin').innerText()), 3.8, 0.4);
        assert.equal(await app.getField('Time zone').inputValue(), 'Europe/London');
    });

    it('maps sun hours, with a value tooltip and a scale only for the final frame', async () => {
        const app = await openApp({ ...AMSTERDAM_VIEW, period: COARSE_DAY }, { isAdaptive: true });
        await app.getButton('Study').click();
        // Records whether the scale is ever displayed over another frame than a final one of sun hours.
        await app.page.evaluate(async () => {
            const { displayedFrame } = await import('./js/viewport/canvas.js');
            window.legendStates = new Set();
            new MutationObserver(() => {
                const { final, legend } = displayedFrame.value;
                if (document.querySelector('.legend .ramp'))
                    window.legendStates.add(final && legend ? 'final' : 'stale');
                else if (document.querySelector('.legend')?.textContent.includes('Draft'))
                    window.legendStates.add('draft');
            }).observe(document.body, { childList: true, subtree: true });
        });
        await app.getButton('Sun hours').click();
        await app.waitForView(({ output }) => output === 'sun_hours');
        await app.waitForText('Hours of sun, 21 March');
        await app.page.mouse.move(...(await app.projectToScreen([0, 0, 30])));
        await app.page.locator('.probe', { hasText: '12 h' }).waitFor();
        await app.page.locator('.legend .ramp').waitFor();
        await app.getButton('21 Dec').click();
        await app
            .getControl('Legend')
            .getByText(/^7\.\d h|^8 h/)
            .waitFor();
        assert.deepEqual(await app.page.evaluate(() => [...window.legendStates]), ['draft', 'final']);
    });

    it('maps the ground beneath a roof, and reads a change on the existing surface', async () => {
        const canopy = { scene: 'box', scale: [12, 1, 12], position: [20, 3, 30] };
        const beneathCanopy = [20, 0, 29];
        const app = await openApp({
            ...AMSTERDAM_VIEW,
            output: 'sun_hours',
            period: COARSE_DAY,
            layers: { canopy },
        });
        const readHours = async () => {
            await app.page.mouse.move(...(await app.projectToScreen(beneathCanopy)));
            return parseFloat((await app.page.locator('.probe:visible').innerText()).replace('−', '-'));
        };
        await app.openPanel('Study');
        await app.getField('Ground only').click();
        await app.waitForView(
            ({ camera }) => camera.surface === 'ground' && camera.projection === 'orthographic',
        );
        await app.waitForText('Hours of sun on the ground');
        // Of the six daylight steps, the sun is low enough to reach beneath the canopy at 7:00, 9:00 and 17:00.
        assert.equal(await readHours(), 6);
        await app.getField('Ground only').click();
        await app.waitForView(({ camera }) => !camera.surface);
        assert.equal(await readHours(), 12);

        await app.openPanel('Proposal');
        await app.getButton('Change').click();
        await app.waitForView(({ compare }) => compare);
        assert.equal(await readHours(), -6);

        await app.openPanel('Study');
        await app.getField('Ground only').click();
        await app.getButton('Back to the picture').click();
        const { camera, output } = await app.getView();
        assert.deepEqual([camera.surface, output], [undefined, undefined]);
    });
}
