import assert from 'node:assert/strict';
import { it } from 'node:test';
import { isDeepStrictEqual } from 'node:util';

import { connectClient } from '../../support/rpc-client.js';
import { waitUntil } from '../../support/server.js';
import {
    AMSTERDAM_VIEW,
    VIEW,
    assertNear,
    fixture,
    formatFragment,
    openApp,
    openTab,
} from '../../support/page-object.js';

const GARDEN = [
    [10, 0, 15],
    [25, 0, 15],
    [25, 0, 25],
];
const BOX_LAYERS = { Box: { scene: 'box', scale: [8, 30, 8], position: [20, 0, 35] } };
/** Set PAGE_SEED and PAGE_ACTIONS for other or longer sequences. */
const SEED = Number(process.env.PAGE_SEED ?? 1);
const ACTION_COUNT = Number(process.env.PAGE_ACTIONS ?? 20);

/** Returns the page's actions. `choose` returns a seeded random element of an array. */
function createActions(app, choose) {
    const inPanel = (panel, action) => async () => {
        await app.openPanel(panel);
        await action();
    };
    const clickAny =
        (...names) =>
        () =>
            app.getButton(choose(names)).click();
    return {
        pin: () => app.page.getByRole('application').press('Enter'),
        zoom: clickAny('Zoom in', 'Zoom out'),
        date: inPanel('Study', clickAny('21 Mar', '21 Jun', '21 Dec')),
        time: () => app.getControl('Time').fill(choose(['10:00', '13:30', '15:00'])),
        zone: inPanel('Sun', () =>
            app.enterText(app.getField('Time zone'), choose(['europe/london', 'Europe/Kyiv'])),
        ),
        addBox: inPanel('Proposal', clickAny('Add a box')),
        presentation: inPanel('Proposal', clickAny('Existing', 'Proposed', 'Side by side', 'Change')),
        compare: inPanel('Lab', clickAny('Single', 'Compare A | B')),
        hours: inPanel('Study', () => app.enterText(app.getField('Hours a day'), choose(['1', '5', '9']))),
        rename: inPanel('Study', () =>
            app.enterText(app.getControl('Name of area 1'), choose(['Yard', 'Lawn'])),
        ),
    };
}

/** Logs the figures that are displayed together with each document, after every change to the DOM. */
const logFigures = (app) =>
    app.page.evaluate(async () => {
        const { peekDocument } = await import('./js/state/document.js');
        const { buildStudy } = await import('./js/state/study.js');
        window.figureLog = new Set();
        function recordFigures() {
            const pinHours = /^[\d.]+(?= h of sun)|^No(?= sun)/.exec(
                document.querySelector('[aria-label="Sun at the pin"] h2').textContent,
            )?.[0];
            const shares = [...document.querySelectorAll('table.results:has(button) td')].map((cell) =>
                parseFloat(cell.textContent),
            );
            const { pin, presentation, view } = peekDocument();
            const study = buildStudy();
            if (pinHours)
                window.figureLog.add(
                    JSON.stringify({
                        study,
                        pin,
                        isExisting: presentation === 'existing',
                        pinHours,
                        date: view.sun.time.slice(0, 10),
                    }),
                );
            if (shares.length > 0) window.figureLog.add(JSON.stringify({ study, shares }));
        }
        // A timer task runs after the reactive updates of the same change, as a paint does.
        const scheduleRecord = () => setTimeout(recordFigures);
        new MutationObserver(scheduleRecord).observe(document.body, {
            childList: true,
            subtree: true,
            attributes: true,
        });
    });

/** Asks the server each logged question again, and compares its answer with the displayed figure. */
async function checkFigures(app, client) {
    // An action can supersede a question before its answer, so only the last figures are certain to appear.
    const entries = await waitUntil(async () => {
        const logged = (await app.page.evaluate(() => [...window.figureLog])).map((text) => JSON.parse(text));
        return logged.some(({ shares }) => shares) && logged.some(({ pinHours }) => pinHours) && logged;
    });
    for (const { study, pin, isExisting, pinHours, date, shares } of entries) {
        if (shares) {
            const [{ former, value }] = (await client.call('study.run', { study, files: false })).verdicts;
            assert.deepEqual(shares.slice(0, 2), [former, value]);
            continue;
        }
        const { start, end } = await client.call('sun.day', {
            date,
            zone: study.zone,
            site: study.view.site,
        });
        const { view } = (await client.call('study.resolve', { study })).scenarios[isExisting ? 0 : 1];
        const { sun_hours: hours } = await client.call('sensors.evaluate', {
            view: { ...study.view, ...view, period: { start, end } },
            metrics: ['sun_hours'],
            sensors: [[...pin.position, ...pin.normal]],
        });
        assertNear(Number(pinHours) || 0, hours[0], 0.051);
    }
    return entries.length;
}

export function registerDocumentTests() {
    it('keeps the work through a reload, another scene, a saved view, a link and a displacing link', async () => {
        const app = await openApp({ ...AMSTERDAM_VIEW, layers: BOX_LAYERS });
        await app.openPanel('Study');
        await app.drawArea(GARDEN);
        await app.clickWorldPoint([-10, 0, 20]);
        const work = await app.waitForDocument(({ pin }) => pin);
        const waitForWork = (tab) =>
            tab
                .waitForDocument((actual) => isDeepStrictEqual(actual, work))
                .catch(async () => assert.deepEqual(await tab.getDocument(), work));
        await app.reload();
        await waitForWork(app);

        await app.openPanel('Team');
        await app.enterText(app.getControl('Name this view'), 'Garden');
        const link = await app.copyText('Share');
        await app.openPanel('Scene');
        await app.page.getByRole('button', { name: /^street/ }).click();
        await app.waitForDocument(({ view, study }) => view.scene === 'street' && !study);
        await app.page.getByRole('button', { name: /^tower On/ }).click();
        await waitForWork(app);

        await app.page.goto(`${fixture.server.url}/#${formatFragment(VIEW)}`);
        await app.page.getByRole('button', { name: /1 proposal, 1 area/ }).click();
        await waitForWork(app);
        await waitUntil(() => app.page.url() === link);
        await waitForWork(await openTab(app.page.context(), fixture.server.url));

        const teammate = await openApp();
        await teammate.openPanel('Team');
        await teammate.page.getByRole('button', { name: /^Garden/ }).click();
        await waitForWork(teammate);
        await teammate.getButton('Undo').click();
        await teammate.waitForDocument(({ study }) => !study);
        await waitUntil(() => teammate.page.url() !== link);
        await teammate.page.goto(link);
        await waitForWork(teammate);

        // A saved view without a document, as version 0.1 and scripts store it.
        const client = await connectClient(fixture.server);
        await client.call('saved.put', {
            name: 'Plain',
            view: { ...VIEW, ...AMSTERDAM_VIEW, layers: BOX_LAYERS },
        });
        await client.close();
        await teammate.page.getByRole('button', { name: /^Plain/ }).click();
        const plain = await teammate.waitForDocument(({ pin, zone }) => !pin && zone === 'Europe/Amsterdam');
        assert.deepEqual(plain.study, { scenarios: work.study.scenarios });
    });

    it(`undoes, redoes and reloads random actions, and shows only current figures (seed ${SEED})`, async () => {
        let state = SEED;
        const choose = (items) => items[(state = (state * 48271) % 2147483647) % items.length];
        const app = await openApp({ ...AMSTERDAM_VIEW, layers: BOX_LAYERS, period: { step_minutes: 60 } });
        const client = await connectClient(fixture.server);
        await app.openPanel('Study');
        await app.drawArea(GARDEN);
        await app.clickWorldPoint([15, 0, 20]);
        await app.waitForText('of sun here');
        await logFigures(app);

        const actions = createActions(app, choose);
        let figureCount = 0;
        for (let step = 1; step <= ACTION_COUNT; step++) {
            const [name, before] = [choose(Object.keys(actions)), await app.getDocument()];
            await actions[name]();
            await app.waitForReplies();
            const after = await app.getDocument();
            if (!isDeepStrictEqual(before, after)) {
                await app.getButton('Undo').click();
                assert.deepEqual(await app.getDocument(), before, `undo of ${name} at step ${step}`);
                await app.page.keyboard.press('Control+Shift+Z');
                assert.deepEqual(await app.getDocument(), after, `redo of ${name} at step ${step}`);
            }
            if (step % 10 === 0) {
                await app.openPanel('Study');
                await app.page.locator('table.results').first().waitFor();
                figureCount += await checkFigures(app, client);
                await app.reload();
                assert.deepEqual(await app.getDocument(), after, `reload at step ${step}`);
                await logFigures(app);
            }
        }
        assert.ok(figureCount >= 4, `only ${figureCount} figures were checked`);
        await client.close();
    });
}
