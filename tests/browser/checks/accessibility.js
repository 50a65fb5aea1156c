import assert from 'node:assert/strict';
import { it } from 'node:test';

import {
    AMSTERDAM_VIEW,
    VIEW,
    formatFragment,
    openApp,
    openUrl,
    fixture,
} from '../../support/page-object.js';

export const PANELS = ['Scene', 'Sun', 'Proposal', 'Study', 'Lab', 'Team', 'Capture'];
const CONTROL_ROLES = /^(button|slider|switch|textbox|combobox|spinbutton|Date|InputTime)$/;

export function registerAccessibilityTests() {
    it('gives every control an accessible name, opens each panel by keyboard, and follows the color scheme', async () => {
        const app = await openApp(AMSTERDAM_VIEW);
        const { page } = app;
        const devtools = await page.context().newCDPSession(page);
        await page.getByRole('application').focus();
        await page.keyboard.press('Tab');
        for (const name of PANELS) {
            await page.keyboard.press('Enter');
            await page.getByRole('region', { name, exact: true }).waitFor();
            const { nodes } = await devtools.send('Accessibility.getFullAXTree');
            const controls = nodes.filter((node) => !node.ignored && CONTROL_ROLES.test(node.role?.value));
            assert.ok(controls.length > 15);
            assert.deepEqual(
                controls.filter((node) => !node.name?.value).map((node) => `${node.role.value} in ${name}`),
                [],
            );
            await page.keyboard.press('Tab');
        }

        const readDockRed = () =>
            page
                .locator('.dock')
                .evaluate((dock) => parseInt(getComputedStyle(dock).backgroundColor.slice(4)));
        assert.ok((await readDockRed()) > 200);
        await page.emulateMedia({ colorScheme: 'dark' });
        assert.ok((await readDockRed()) < 60);
    });

    it('loads under 350 KB, all same-origin, under a strict content security policy', async (t) => {
        const policy = (await fixture.server.fetch('/')).headers.get('content-security-policy');
        assert.match(policy, /default-src 'none'/);
        assert.doesNotMatch(policy, /unsafe|\*/);

        // The worst case: a georeferenced scene without a zone also loads the table of zone boundaries.
        const view = { ...VIEW, ...AMSTERDAM_VIEW };
        const app = await openUrl(
            `${fixture.server.url}/#token=${fixture.server.token}&${formatFragment(view, '')}`,
        );
        await app.waitForText('Europe/Amsterdam');
        const loaded = await app.page.evaluate(() =>
            ['navigation', 'resource']
                .flatMap((type) => performance.getEntriesByType(type))
                .map((entry) => [entry.name, entry.decodedBodySize]),
        );
        assert.ok(loaded.every(([url]) => url.startsWith(fixture.server.url)));
        const bytes = loaded.reduce((sum, [, size]) => sum + size, 0);
        t.diagnostic(`the first load is ${bytes} bytes`);
        assert.ok(bytes > 50_000 && bytes < 350_000, `${bytes} bytes`);
        await app.waitForText('No GPU');
    });
}
