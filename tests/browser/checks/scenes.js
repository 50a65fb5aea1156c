import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';

import { buildGltf, writeGlb } from '../../support/glb.js';
import { createTempDirectory, waitUntil } from '../../support/server.js';
import { MARKUP, VIEW_TOKEN, assertNear, openApp } from '../../support/page-object.js';

const SHED = [
    [
        [0, 0, 0],
        [8, 3, 5],
    ],
];

async function dropAsScene(app, ...files) {
    await app.dropFiles(...files);
    await app.getButton('Open as a scene').click();
}

function writeGltfDirectory() {
    const directory = join(createTempDirectory(), 'site plan');
    const { document, buffer } = buildGltf(SHED, 'data/mesh%20%231.bin');
    mkdirSync(join(directory, 'data'), { recursive: true });
    writeFileSync(join(directory, 'barn.gltf'), JSON.stringify(document));
    writeFileSync(join(directory, 'data', 'mesh #1.bin'), buffer);
    return directory;
}

export function registerSceneTests() {
    it('opens the tiles of a download without its metadata and its other themes', async () => {
        const directory = join(createTempDirectory(), 'download');
        mkdirSync(directory);
        const files = [
            writeGlb(directory, 'tile1', SHED),
            writeGlb(directory, 'tile2', [
                [
                    [10, 0, 0],
                    [12, 4, 5],
                ],
            ]),
        ];
        const polygon = {
            type: 'Polygon',
            coordinates: [
                [
                    [0, 0],
                    [0, 1e-3],
                    [1e-3, 1e-3],
                    [0, 0],
                ],
            ],
        };
        for (const [name, content] of [
            ['metadata.json', { title: 'Tiles' }],
            ['landuse.geojson', { type: 'Feature', geometry: polygon }],
        ]) {
            files.push(join(directory, name));
            writeFileSync(files.at(-1), JSON.stringify(content));
        }
        const app = await openApp();
        await app.openPanel('Scene');
        for (const [dropped, expected] of [
            [[directory], 'download'],
            [files, 'landuse and 2 more'],
        ]) {
            await dropAsScene(app, ...dropped);
            await app.waitForView(({ scene }) => scene === expected);
            await app.waitForText('12 m by 5 m, and 4 m high');
        }
    });

    it('opens a dropped file or directory, confirms replacement, and reports a rejected model', async () => {
        const app = await openApp();
        app.expectedErrors = /status of (409|422)/;
        const shed = writeGlb(createTempDirectory(), 'shed', SHED);
        await dropAsScene(app, shed);
        await app.waitForView(({ scene }) => scene === 'shed');
        await dropAsScene(app, writeGltfDirectory());
        await app.waitForView(({ scene }) => scene === 'barn');
        await dropAsScene(app, shed);
        await app.getButton('Replace').click();
        await app.waitForView(({ scene }) => scene === 'shed');

        await dropAsScene(app, writeGlb(createTempDirectory(), 'tower', SHED));
        await app.waitForText('needs another name');
        assert.equal(await app.getButton('Replace').count(), 0);
        await app.getControl('New name').fill('my tower & co');
        await app.getButton('Keep both').click();
        await app.waitForView(({ scene }) => scene === 'my tower & co');

        const directory = createTempDirectory();
        await dropAsScene(app, writeGlb(directory, 'annex', SHED), writeGlb(directory, 'site'));
        await app.waitForView(({ scene }) => scene === 'annex and 1 more');
        await app.openPanel('Scene');
        for (const layer of ['annex', 'site']) await app.getControl(`Show ${layer}`).waitFor();
        await app.page.getByRole('button', { name: /^shed Uploaded/ }).click();

        const broken = join(createTempDirectory(), 'broken.glb');
        writeFileSync(broken, 'glTF, but no more');
        await dropAsScene(app, broken);
        await app.page.getByRole('alert').getByText('broken.glb').waitFor();

        await app.waitForText('8 m by 5 m, and 3 m high');
        await app.getField('Up axis').selectOption('z');
        await app.waitForText('8 m by 3 m, and 5 m high');
        await app.getField('Unit').selectOption({ label: 'centimetres' });
        await app.waitForText('0.08 m by 0.03 m');

        // Neither a click on the open scene nor its replacement discards the work on it.
        const work = await app.getDocument();
        await app.page.getByRole('button', { name: /^shed Uploaded/ }).click();
        await app.dropFiles(writeGlb(createTempDirectory(), 'shed'));
        await app.getButton('Replace').click();
        await app.waitForText('1 m by 0.21 m');
        assert.deepEqual(await app.getDocument(), work);

        await app.getButton('Delete barn').click();
        await app.getButton('Delete').click();
        await app.getButton('Delete barn').waitFor({ state: 'detached' });
        await app.page.getByRole('button', { name: MARKUP }).click();
        await app.waitForView(({ scene }) => scene === MARKUP);
        await app.getControl(`Show ${MARKUP}`).uncheck();
        await app.waitForView(({ layers }) => layers?.[MARKUP].visible === false);
        assert.equal(await app.page.locator('img[src=x]').count(), 0);
    });

    it('falls back from a link to a missing scene, and disables uploads for the view token', async () => {
        const app = await openApp({ scene: 'atlantis' }, { token: VIEW_TOKEN });
        await app.page
            .getByRole('alert')
            .getByText('This server has no scene named “atlantis”.', { exact: true })
            .waitFor();
        assert.equal((await app.getView()).scene, 'tower');
        await app.getButton('Scene').click();
        await app.waitForText('Built in');
        assert.equal(await app.getButton('Upload files').count(), 0);
        await app.dropFiles(writeGlb(createTempDirectory(), 'hut', SHED));
        await app.waitForText('but not upload');
    });

    it('places, moves and rotates a proposal, and compares it with the existing scene', async () => {
        const app = await openApp({ sun: { azimuth: 270 } });
        const [site, shadowPoint] = [
            [15, 0, 25],
            [27, 0, 25],
        ];
        const sunlit = await waitUntil(() => app.readBrightness(shadowPoint));
        await app.openPanel('Proposal');
        await app.getButton('Add a box').click();
        await app.enterText(app.getField('Height'), '15');
        await app.getButton('Place it with a click').click();
        await app.clickWorldPoint([3, 10, 5]);
        const isAtWallBase = ({ layers }) =>
            layers.Box.position[0] > 2 && Math.abs(layers.Box.position[1]) < 0.01;
        assertNear((await app.waitForView(isAtWallBase)).layers.Box.position, [3, 0, 5], 1);
        await app.getButton('Place it with a click').click();
        await app.clickWorldPoint([-15, 0, 25]);
        assertNear(
            (await app.waitForView(({ layers }) => layers.Box.position[0] < -10)).layers.Box.position,
            [-15, 0, 25],
            1,
        );

        await app.enterText(app.getField('Width'), '0');
        await app.page
            .getByRole('alert')
            .getByText(/^Width/)
            .waitFor();
        // A change that arrives during typing, as the server's ground level does, leaves the text alone.
        await app.getField('Above ground').fill('0.5');
        await app.page.evaluate(async () =>
            (await import('./js/state/proposals.js')).updateAddition('Box', { turn: 1 }),
        );
        assert.equal(await app.getField('Above ground').inputValue(), '0.5');
        await app.getField('Above ground').press('Enter');
        await app.dragElement(app.getButton('Move the layer'), await app.projectToScreen(site.with(1, 0.5)));
        assertNear(
            (await app.waitForView(({ layers }) => layers.Box.position[0] > 14)).layers.Box.position,
            site,
            1,
        );
        await app.waitForReplies();
        assertNear((await app.getView()).layers.Box.position[1], 0.5, 0.001);
        await waitUntil(async () => (await app.readBrightness(shadowPoint)) < sunlit - 25);
        await app.dragElement(app.getButton('Turn the layer'), await app.projectToScreen([15, 0, 10]));
        assertNear((await app.waitForView(({ layers }) => layers.Box.turn > 200)).layers.Box.turn, 270, 4);

        await app.getButton('Side by side').click();
        await app.waitForText('Existing');
        await app.getControl('Divider').press('End');
        await app.waitForView(({ compare }) => compare.divider === 1);
        await waitUntil(async () => (await app.readBrightness(shadowPoint)) > sunlit - 10);

        await app.getButton('Add a model').click();
        await app.getButton(MARKUP).click();
        await app.waitForView(
            ({ layers, compare }) => layers[MARKUP]?.scene === MARKUP && compare.with.layers[MARKUP].visible,
        );
    });

    it('revises a dropped proposal in place, and keeps it while its model is deleted', async () => {
        const app = await openApp();
        app.expectedErrors = /status of 409/;
        const writeWing = (height) =>
            writeGlb(createTempDirectory(), 'wing', [
                [
                    [0, 0, 0],
                    [800, 500, height],
                ],
            ]);
        await app.dropFiles(writeWing(300));
        await app.getButton('Add as a proposal').click();
        await app.getField('Unit').selectOption({ label: 'centimetres' });
        await app.getField('Up axis').selectOption('z');
        const readSize = async () =>
            String(
                await Promise.all(
                    ['Width', 'Depth', 'Height'].map((label) => app.getField(label).inputValue()),
                ),
            );
        await waitUntil(async () => (await readSize()) === '8,5,3');
        await app.waitForReplies();
        const { study } = await app.getDocument();

        await app.enterText(app.getField('Height'), '6');
        await app.dropFiles(writeWing(900));
        await app.getButton('Replace').click();
        await waitUntil(async () => (await readSize()) === '8,5,9');
        assert.deepEqual((await app.getDocument()).study, study);

        await app.openPanel('Scene');
        await app.getButton('Delete wing').click();
        await app.getButton('Delete').click();
        await app.waitForText('The server no longer has “wing”');
        await app.reload();
        await app.waitForView(({ scene, layers }) => scene === 'tower' && !layers);
        await app.dropFiles(writeWing(300));
        await app.waitForView(({ layers }) => layers?.wing.unit === 0.01);
        assert.deepEqual((await app.getDocument()).study, study);
    });
}
