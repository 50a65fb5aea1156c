import assert from 'node:assert/strict';
import { it } from 'node:test';
import { isDeepStrictEqual } from 'node:util';

import { listIgnoredShadowSettings } from '../../../client_web/js/document/shadow-settings.js';
import { pickMembers } from '../../../client_web/js/lib/merge-patch.js';
import { computeDistance } from '../../../client_web/js/math/vector.js';
import { waitUntil } from '../../support/server.js';
import { connectClient } from '../../support/rpc-client.js';
import { VIEW, openApp, fixture } from '../../support/page-object.js';

const SHADED = [-15, 0, 0];
const KEY_TEXTS = { cascades: 'nearest to the camera', lod: '0 is full detail', density: 'coarse' };
const SAMPLE_POINTS = [SHADED, [10, 0, 35], [30, 0, -45]];
const TWO_CASCADES = { resolution: 256, cascades: 2 };

export function registerLabTests() {
    it('shows every shadow and LOD setting with help text, a reset button and the charts', async () => {
        const client = await connectClient(fixture.server);
        const { shadow, lod } = (await client.call('rpc.discover')).components.schemas.view.properties;
        await client.close();

        const app = await openApp({ shadow: TWO_CASCADES }, { isAdaptive: true });
        await app.openPanel('Lab');
        await app.getButton('Explain').click();
        const panel = await app.page.getByRole('region').innerText();
        for (const { title, description, properties } of Object.values({
            ...shadow.properties,
            ...lod.properties,
        })) {
            assert.ok(properties || (panel.includes(title) && panel.includes(description)), title);
        }

        await app.getField('Split scheme').selectOption('uniform');
        await app.waitForView((view) => view.shadow.split === 'uniform');
        await app.getButton('Reset Split scheme').click();
        await app.waitForView((view) => !view.shadow.split);
        await app.getField('Freeze cascades').check();
        await app.waitForView((view) => view.shadow.frozen?.position[2] === 80);

        await app.enterText(app.getControl('Cascades, exact value'), '99');
        await app.waitForText(/Cascades.*\b8\b/);
        await app.waitForView((view) => view.shadow.cascades === 2);

        for (const text of [/[\d.]+ \/s/, /[\d.]+ Mb\/s/, 'Latency', 'Encode', 'triangles in view'])
            await app.waitForText(text);
    });

    it('shows the debug outputs, and two settings on either side of a divider', async () => {
        const app = await openApp({ sun: { azimuth: 90 }, shadow: TWO_CASCADES });
        await app.openPanel('Lab');
        const readColors = async () =>
            (await Promise.all(SAMPLE_POINTS.map((point) => app.readColor(point)))).flat();
        const seen = [await readColors()];
        for (const output of ['cascades', 'lod', 'density', 'maps', 'depth', 'shadow']) {
            await app.getField('Output').selectOption(output);
            await app.waitForView((view) => view.output === output);
            if (KEY_TEXTS[output]) await app.getControl('Legend').getByText(KEY_TEXTS[output]).waitFor();
            await waitUntil(async () => {
                const now = await readColors();
                return seen.every((earlier) => computeDistance(earlier, now) > 30) && seen.push(now);
            });
        }

        await app.getButton('Compare A | B').click();
        await app.waitForText('B · pssm');
        await app.getField('Technique').selectOption('none');
        await app.waitForView(
            ({ compare, shadow }) => compare.with.shadow.technique === 'none' && !shadow.technique,
        );
        await waitUntil(async () => (await app.readBrightness(SHADED)) < 50);
        await app.dragElement(app.getControl('Divider'), [300, 320]);
        await app.waitForView(({ compare }) => compare.divider === 0.25);
        await waitUntil(async () => (await app.readBrightness(SHADED)) > 200);

        // The output `cascades` has no difference, and its key has one swatch for each map.
        await app.getButton('Difference').click();
        await app.getField('Output').selectOption('cascades');
        await app.page.getByRole('button', { name: 'Compare A | B', pressed: true }).waitFor();
        assert.ok(await app.getButton('Difference').isDisabled());
        const swatches = app.page.locator('.swatches span');
        assert.equal(await swatches.count(), 2);
        await app.getButton('Settings of A').click();
        await app.getField('Technique').selectOption('map');
        assert.equal(await swatches.count(), 1);
    });

    it('disables ignored settings, shows the automatic values of each side, and resets one side', async () => {
        const app = await openApp({
            shadow: { ...TWO_CASCADES, fit: 'frustum', blur: 2, bias: 2 },
            compare: { mode: 'split', with: { shadow: { technique: 'volume', blur: 3, bias: 3 } } },
        });
        await app.openPanel('Lab');
        const readAutomaticLabel = (label) => app.getField(label).locator('option').first().innerText();
        await waitUntil(async () => (await readAutomaticLabel('Fit')) === 'auto (visible)');
        const captions = app.page.locator('.divider .tag');
        assert.deepEqual(await captions.allInnerTexts(), ['A · hybrid · bias 2', 'B · volume · bias 3']);
        await app.enterText(app.getControl('Allowed error, exact value'), '0.5');
        const [caption, dock] = await Promise.all(
            [captions.first(), app.page.locator('.dock')].map((item) => item.boundingBox()),
        );
        assert.ok(caption.x >= dock.x + dock.width, 'the panel covers the caption of side A');

        await app.getButton('Settings of B').click();
        assert.ok(await app.getField('Edges').isDisabled());
        await app.getButton('Reset B').click();
        const { view, lab } = await app.getDocument();
        assert.deepEqual([view.shadow.fit, lab], ['frustum', { mode: 'split' }]);

        // Side A sets a resolution, so side B's automatic one is explicit in the view.
        await app.enterText(app.getControl('Cascades, exact value'), '1');
        await app.getField('Edges').selectOption('filtered');
        await waitUntil(async () => (await app.getView()).compare.with.shadow.resolution === 2048);
        assert.equal(await readAutomaticLabel('Resolution'), 'auto (2048)');
    });

    it('lists as ignored only the shadow settings that leave the image unchanged', async () => {
        const client = await connectClient(fixture.server);
        const defaults = { resolution: 256, cascades: 2, split: 'penumbra', filter: 'contact' };
        const changes = {
            split: 'uniform',
            lambda: 0.1,
            cascades: 3,
            overlap: 0.5,
            resolution: 512,
            preset: 'thesis',
            fit: 'frustum',
            frozen: { position: [0, 9, 9] },
            moments: 'classic',
            bleed: 0.6,
            anisotropy: 1,
            filter: 'fixed',
            blur: 6,
            edges: 'filtered',
            bias: 8,
        };
        for (const overrides of [
            ...['hybrid', 'pssm', 'vsm', 'map', 'volume', 'none'].map((technique) => ({ technique })),
            { technique: 'hybrid', filter: 'fixed', cascades: 1 },
        ]) {
            const view = { ...VIEW, image: { width: 96, height: 64 }, shadow: { ...defaults, ...overrides } };
            const shadow = { ...view.shadow, ...pickMembers(changes, listIgnoredShadowSettings(view)) };
            const [actual, expected] = await Promise.all(
                [{ ...view, shadow }, view].map((item) => client.captureArray(item, 'shadow')),
            );
            assert.ok(isDeepStrictEqual(actual, expected), JSON.stringify(shadow));
        }
        await client.close();
    });

    it('keeps side B independent of side A, and leaves the proposal alone', async () => {
        const app = await openApp({
            shadow: TWO_CASCADES,
            layers: { Box: { scene: 'box', scale: [5, 5, 5], position: [20, 0, 20] } },
        });
        await app.openPanel('Lab');
        await app.getButton('Compare A | B').click();
        await app.getField('Technique').selectOption('hybrid');
        await app.getButton('Settings of A').click();
        await app.getField('Split scheme').selectOption('uniform');
        await app.getField('Preset').selectOption('thesis');
        await app.getField('Moments').selectOption('classic');
        for (const text of ['both sides together', 'Splits of B at']) await app.waitForText(text);
        const expectedB = { split: 'penumbra', preset: 'default', moments: 'exponential' };
        await app.waitForView(({ compare }) => isDeepStrictEqual(compare.with?.shadow, expectedB));
        const hasOption = async (text) => (await app.page.locator('option', { hasText: text }).count()) > 0;
        await waitUntil(() => hasOption('auto (frustum)'));
        await app.getButton('Settings of B').click();
        await waitUntil(() => hasOption('auto (visible)'));

        await app.getButton('Single').click();
        await app.waitForView(({ compare }) => !compare);
        await app.getButton('Compare A | B').click();
        await app.waitForView(({ compare }) => isDeepStrictEqual(compare?.with.shadow, expectedB));

        await app.openPanel('Proposal');
        await app.getButton('Change').click();
        await app.openPanel('Scene');
        await app.getControl('Show tower').uncheck();
        await app.getControl('Show tower').check();
        await app.openPanel('Lab');
        await app.getButton('Reset all').click();
        const { compare, layers, shadow } = await app.getView();
        assert.deepEqual(
            [compare, layers.Box.visible, shadow],
            [{ mode: 'difference', with: { layers: { Box: { visible: true } } } }, false, undefined],
        );
    });
}
