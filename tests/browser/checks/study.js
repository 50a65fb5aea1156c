import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';
import { isDeepStrictEqual } from 'node:util';

import { writeCityJson } from '../../support/cityjson.js';
import { writeGlb } from '../../support/glb.js';
import { connectClient } from '../../support/rpc-client.js';
import { createTempDirectory, runCommand, waitUntil } from '../../support/server.js';
import {
    MARKUP,
    STREET_ORIGIN,
    STREET_VIEW,
    assertNear,
    fixture,
    openApp,
    toStreetPoint,
} from '../../support/page-object.js';

/** Metres from STREET_ORIGIN: a yard that overlaps the mill by 32 m², and a lawn south of both buildings. */
const YARD = [
    [2, 8],
    [18, 8],
    [18, 16],
    [2, 16],
];
const LAWN = [
    [25, -20],
    [45, -20],
    [45, -10],
    [25, -10],
];

function writeYard() {
    const path = join(createTempDirectory(), 'yard.geojson');
    const ring = [...YARD, YARD[0]].map(([east, north]) => [
        STREET_ORIGIN[0] + east,
        STREET_ORIGIN[1] + north,
    ]);
    const feature = {
        type: 'Feature',
        properties: { name: MARKUP },
        geometry: { type: 'Polygon', coordinates: [ring] },
    };
    writeFileSync(path, JSON.stringify({ type: 'FeatureCollection', features: [feature] }));
    return path;
}

export function registerStudyTests() {
    it('shows, finds, hides and demolishes an object', async () => {
        const app = await openApp(STREET_VIEW);
        await app.clickWorldPoint(toStreetPoint(10, 0, 10));
        const card = app.getControl('Selected object');
        await card.getByText('Building, 20 m high').waitFor();
        assert.ok((await card.innerText()).includes(MARKUP));
        await app.getControl('Sun at the pin').waitFor();
        await app.getButton('Demolish').click();
        await app.waitForView(({ objects }) => objects.hidden?.[0] === 'mill');
        await app.getControl('Sun at the pin').waitFor({ state: 'hidden' });

        await app.openPanel('Scene');
        await app.getControl('Find an object').fill('educ');
        await app.waitForCameraMove(() => app.page.getByRole('button', { name: /^school/ }).click());
        await app.getButton('Hide').click();
        await app.openPanel('Proposal');
        await app.getButton('Side by side').click();
        const { objects, compare } = await app.waitForView((view) => view.compare);
        assert.deepEqual([objects.hidden, compare.with.objects.hidden], [['school'], ['school', 'mill']]);
    });

    it('keeps the position of a georeferenced proposal, and counts the step of sunrise at the pin', async () => {
        const app = await openApp(STREET_VIEW);
        await app.clickWorldPoint(toStreetPoint(28, -10));
        await app.waitForText(/^12\.2 h of sun here/);

        const directory = createTempDirectory();
        const writeAnnex = (west) =>
            writeCityJson(join(directory, 'annex.city.json'), 7415, STREET_ORIGIN, {
                annex: {
                    box: [
                        [west, -8, 0],
                        [55, 10, 40],
                    ],
                },
            });
        await app.dropFiles(writeAnnex(35));
        await app.getButton('Add as a proposal').click();
        await app.waitForView(({ layers }) => layers?.annex);
        await app.waitForReplies();
        const getAddition = (work) => work.study.scenarios[0].add[0];
        const waitForPosition = (expected) =>
            app.waitForView(({ layers }) => isDeepStrictEqual(layers.annex.position, expected));
        await app.enterText(app.getField('Above ground'), '1');
        await waitForPosition(toStreetPoint(45, 1, 1));

        // The revision extends less far west, so its center moves and its east wall does not.
        app.expectedErrors = /status of 409/;
        await app.dropFiles(writeAnnex(45));
        await app.getButton('Replace').click();
        await waitForPosition(toStreetPoint(50, 1, 1));
        await app.enterText(app.getField('Above ground'), '0');
        await waitForPosition(undefined);
        assert.deepEqual(getAddition(await app.getDocument()), { name: 'annex', scene: 'annex' });

        await app.dropFiles(writeGlb(directory, 'local annex'));
        await app.getButton('Use in place of annex').click();
        const work = await app.waitForDocument((work) => getAddition(work).scene !== 'annex');
        assertNear(getAddition(work).at, [STREET_ORIGIN[0] + 50, STREET_ORIGIN[1] + 1], 0.002);
    });

    it('takes a study from areas and windows to the same report as the command', async () => {
        const app = await openApp({ ...STREET_VIEW, period: { step_minutes: 30 } });
        await app.openPanel('Study');
        await app.drawArea(LAWN.map((vertex) => toStreetPoint(...vertex)));
        await app.chooseFiles('Import areas', writeYard());
        await app.waitForText('Added 1 area');
        await app.getButton('Draw an area').click();
        await app.clickWorldPoint(toStreetPoint(30, -5));
        await app.getButton('Cancel').click();
        await app.enterText(app.getControl('Name of area 1'), 'Lawn');
        await app.waitForText(/^Lawn, (19|20)\d m²/);
        await app.getButton('Reshape Lawn').click();
        await app.dragElement(app.getButton('Corner 2'), await app.projectToScreen(toStreetPoint(65, -20)));
        await app.waitForText(/^Lawn, (29|30)\d m²/);

        await app.getButton('Place windows').click();
        await app.clickWorldPoint(toStreetPoint(50, 0, 3));
        const { study } = await app.waitForDocument((work) => work.study.windows);
        await app.getButton('Done').click();
        assert.deepEqual([study.areas.length, study.windows[0].azimuth], [2, 180]);
        assertNear(study.windows[0].position, [STREET_ORIGIN[0] + 50, STREET_ORIGIN[1], 3], 1);

        // The page and the server place a proposal identically.
        await app.openPanel('Proposal');
        await app.getButton('Add a box').click();
        const box = {
            Width: 30,
            Depth: 5,
            Height: 25,
            Turn: 5,
            'Above ground': 0.25,
            Easting: STREET_ORIGIN[0] + 50,
            Northing: STREET_ORIGIN[1] - 6,
        };
        for (const [label, value] of Object.entries(box))
            await app.enterText(app.getField(label), String(value));
        await app.waitForReplies();
        const client = await connectClient(fixture.server);
        const builtStudy = await app.page.evaluate(async () =>
            (await import('./js/state/study.js')).buildStudy(),
        );
        const { view, additions } = (await client.call('study.resolve', { study: builtStudy })).scenarios[1];
        await client.close();
        const [actual, expected] = [(await app.getView()).layers.Box, view.layers[additions[0].layer]];
        for (const member of ['position', 'scale', 'turn'])
            assertNear(actual[member], expected[member], 0.002);

        await app.openPanel('Study');
        await app.getField('Standard').selectOption('bre209');
        // An unobstructed vertical window has a sky component of 39.6 %.
        const row = app.page.getByRole('row', { name: /^Window 1.* 39\.\d\s%/ });
        await row.locator('.verdict.fail').waitFor();
        const verdict = await row.locator('.verdict').innerText();
        await app.waitForText('Sunlight on open space counts the sun only above 10°.');
        await app.waitForText(
            /\(128 m²\) is partly built over.* 3[123] m² in Existing, 3[123] m² in Proposal/,
        );

        await app.enterText(app.getField('Title'), 'Mill Street');
        await app.getField('Plans').selectOption('500');
        const report = await app.download('Download the report');
        assert.equal(report.name, 'Mill Street.html');
        assert.ok(String(report.bytes).includes(verdict));
        const directory = createTempDirectory();
        const [studyPath, outputDirectory] = ['mill.study.json', 'out'].map((name) => join(directory, name));
        writeFileSync(studyPath, (await app.download('study.json')).bytes);
        const { status, stderr } = await runCommand([
            'study',
            studyPath,
            '--out',
            outputDirectory,
            '--url',
            `${fixture.server.url}/#token=${fixture.server.token}`,
        ]);
        assert.equal(status, 0, stderr);
        for (const name of ['verdicts.csv', 'areas.geojson'])
            assert.equal(
                String((await app.download(name)).bytes),
                readFileSync(join(outputDirectory, name), 'utf8'),
            );

        await app.getButton('Remove Lawn').click();
        await waitUntil(async () => (await app.getButton('verdicts.csv').count()) === 0);
        await app.getField('Standard').selectOption('en17037');
        await app.waitForText('in degrees above 0: set “Lowest sun” under Test.');
    });
}
