import assert from 'node:assert/strict';
import { it } from 'node:test';

import { waitUntil } from '../../support/server.js';
import { startProxy } from '../../support/proxy.js';
import {
    AMSTERDAM_VIEW,
    VIEW,
    fixture,
    formatFragment,
    openApp,
    openTab,
    openUrl,
    startFixtureServer,
} from '../../support/page-object.js';

const countSent = ({ sent }, name) => sent.filter(({ method }) => method === name).length;

/** Simulates visibilitychange, because Playwright keeps every tab visible. */
const setHidden = ({ page }, value) =>
    page.evaluate((hidden) => {
        Object.defineProperty(document, 'hidden', { value: hidden, configurable: true });
        document.dispatchEvent(new Event('visibilitychange'));
    }, value);

export function registerConnectionTests() {
    it('renders at device resolution, acknowledges frames, and stops the stream while hidden', async () => {
        const app = await openApp(
            {},
            { viewport: { width: 80, height: 60 }, deviceScaleFactor: 2, isAdaptive: true },
        );
        await app.page.setViewportSize({ width: 71, height: 50 });
        const last = await waitUntil(() => app.frames.find(({ width, final }) => width === 142 && final));
        await waitUntil(() =>
            app.sent.some(({ method, params }) => method === 'stream.ack' && params.seq === last.seq),
        );
        await waitUntil(() =>
            app.page.locator('canvas').evaluate(({ width, height }) => width === 142 && height === 100),
        );
        assert.equal(app.page.workers().length, 1);

        await setHidden(app, true);
        await waitUntil(() => countSent(app, 'stream.stop') === 1);

        await app.page.keyboard.press('+');
        await waitUntil(async () => (await app.getView()).camera.position[1] < 60);
        await app.waitForPicks();
        assert.equal(app.frames.at(-1), last);
        await setHidden(app, false);
        await app.waitForView();
    });

    it('works under a proxy sub-path, and neither drops an action nor keeps a stale figure while disconnected', async () => {
        const proxy = await startProxy();
        const app = await openApp(AMSTERDAM_VIEW, { url: proxy.url });
        app.expectedErrors = /net::ERR_|WebSocket connection|status of 4\d\d/;
        await app.clickWorldPoint([0, 0, 30]);
        await app.waitForText('of sun here on 21 March');
        await app.openPanel('Team');
        await app.enterText(app.getControl('Name this view'), 'Online');
        await app.getButton('Delete Online').waitFor();

        proxy.setOnline(false);
        await app.waitForText('Reconnecting');
        await app.getControl('Date').fill('2027-12-21');
        await app.waitForText('Waiting for the server');
        assert.doesNotMatch(await app.getControl('Sun at the pin').innerText(), /\d/);
        await app.enterText(app.getControl('Name this view'), 'Offline');
        await app.waitForText('That was not done');
        assert.equal(await app.getControl('Name this view').inputValue(), 'Offline');
        await app.getButton('Delete Online').click();
        await app.getButton('Delete').click();
        await app.waitForText('That was not done');
        await app.enterText(app.getField('Your name'), 'Ada');
        await app.page.goto(`${proxy.url}/#${formatFragment({ ...VIEW, sun: { azimuth: 33 } })}`);

        proxy.setOnline(true);
        await app.waitForView(({ sun }) => sun.azimuth === 33);
        await waitUntil(() =>
            app.sent.some(({ method, params }) => method === 'team.name' && params.name === 'Ada'),
        );
        assert.ok((await app.copyText('Share')).startsWith(`${proxy.url}/#document=`));
    });

    it('cleans a pasted token, keeps a good one despite an old link, and signs out every tab', async () => {
        const { url, token } = fixture.server;
        const app = await openUrl(`${url}/#${formatFragment(VIEW)}`);
        app.expectedErrors = /401|Authentication failed/;
        for (const wrongToken of ['pässword→', 'wrong']) {
            await app.enterText(app.getControl('Access token'), wrongToken);
            await app.waitForText('did not accept that token');
        }
        await app.enterText(app.getControl('Access token'), ` “${token}\u200b” `);
        await app.waitForView();

        const otherTab = await openTab(app.page.context(), `${url}/#token=obsolete&${formatFragment(VIEW)}`);
        otherTab.expectedErrors = app.expectedErrors;
        await otherTab.waitForView();
        await otherTab.openPanel('Team');
        await otherTab.getButton('Sign out').click();
        for (const tab of [otherTab, app]) await tab.getControl('Access token').waitFor();
        assert.ok(!JSON.stringify(await app.page.context().storageState()).includes(token));
    });

    it('reports a lost connection, and restores the view after a server restart', async () => {
        const app = await openApp();
        app.expectedErrors = /net::ERR_|WebSocket connection/;
        const camera = await app.waitForCameraMove(() => app.getButton('Zoom in').click());
        const { port, token, data } = fixture.server;
        await fixture.server.kill();
        await app.waitForText('Reconnecting');
        fixture.server = await startFixtureServer({ port, token, data });
        await app.page.locator('canvas:not(.stale)').waitFor();
        assert.deepEqual((await app.waitForView()).camera, camera);
        assert.equal(await app.page.getByText('Reconnecting').count(), 0);

        await waitUntil(() => app.page.url().includes('document='));
        await app.page.reload();
        assert.deepEqual((await app.waitForView()).camera, camera);
    });
}
