import assert from 'node:assert/strict';
import { join } from 'node:path';
import { it } from 'node:test';

import { addVectors, getDirection } from '../../../client_web/js/math/vector.js';
import { writeCityJson } from '../../support/cityjson.js';
import { connectClient } from '../../support/rpc-client.js';
import { createTempDirectory, waitUntil } from '../../support/server.js';
import {
    SCREEN_CENTER,
    STREET_VIEW,
    assertNear,
    fixture,
    openApp,
    toStreetPoint,
} from '../../support/page-object.js';

/** Returns the server's hit at a world-space point's pixel. */
const pickWorldPoint = async (app, point) =>
    app.page.evaluate(
        async ([clientX, clientY]) => {
            const [{ pickScreenPoint }, { getScreenPoint }] = await Promise.all([
                import('./js/viewport/pick.js'),
                import('./js/viewport/canvas.js'),
            ]);
            return pickScreenPoint(getScreenPoint({ clientX, clientY }));
        },
        await app.projectToScreen(point),
    );

export function registerLayerTests() {
    it('frames the objects of a moved, rotated and scaled layer, and hides its pin with it', async () => {
        const street = { position: toStreetPoint(400, 300, 0), turn: 90, scale: [2, 3, 1] };
        const app = await openApp({ ...STREET_VIEW, layers: { street } });
        await app.openPanel('Scene');
        await app.getControl('Find an object').fill('school');
        const { target } = await app.waitForCameraMove(() =>
            app.page.getByRole('button', { name: /^school/ }).click(),
        );
        // The school's center is 20 m east of the layer's, which becomes 40 m south.
        assertNear(target, toStreetPoint(400, 260, 15), 0.01);
        await app.waitForText('Building, 30 m high');
        await app.page.mouse.click(...SCREEN_CENTER);
        await app.waitForDocument(({ pin }) => pin?.object === 'school');

        const framed = await app.waitForCameraMove(() => app.getButton('Frame all').click());
        assertNear(framed.target, toStreetPoint(400, 300, 30), 0.01);

        await app.getControl('Sun at the pin').waitFor();
        await app.getControl('Show street').uncheck();
        await app.getControl('Sun at the pin').waitFor({ state: 'hidden' });
        await app.page.getByRole('button', { name: /^school Hidden/ }).waitFor();
    });

    it('aligns the gizmo with a layer that the server turns to true north, also during a drag', async () => {
        // A georeferenced model states its north, and is recentered in a scene without a reference system.
        const path = writeCityJson(join(createTempDirectory(), 'hall.city.json'), 7415, [155000, 463000], {
            hall: {
                box: [
                    [0, 0, 0],
                    [30, 6, 2],
                ],
            },
        });
        const position = [15, 0, 25];
        const app = await openApp({ site: { north: 40 } });
        await app.dropFiles(path);
        await app.getButton('Add as a proposal').click();
        await app.enterText(app.getField('Easting'), String(position[0]));
        await app.enterText(app.getField('Northing'), String(-position[2]));
        await app.waitForReplies();
        const view = await app.waitForView();
        const client = await connectClient(fixture.server);
        const { north_turn: northTurn } = (await client.call('view.resolve', { view })).resolved.layers.hall;
        await client.close();
        assertNear(northTurn, 40, 0.1);

        const handle = app.getButton('Turn the layer');
        const getAxisPoint = (azimuth, distance) => addVectors(position, getDirection(azimuth), distance);
        /** Asserts that the model's long axis and its footprint both have `azimuth`. */
        async function assertAxis(azimuth) {
            assert.equal((await pickWorldPoint(app, getAxisPoint(azimuth, 13).with(1, 2))).layer, 'hall');
            const pixel = await app.projectToScreen(getAxisPoint(azimuth, 14));
            const isInFootprint = ([x, y]) =>
                document.querySelector('.footprint').isPointInFill(new DOMPoint(x, y));
            await waitUntil(() => app.page.evaluate(isInFootprint, pixel), 10);
        }
        await assertAxis(130);

        await app.dragElement(handle, await app.projectToScreen(getAxisPoint(60, 20)));
        assertNear((await app.waitForView()).layers.hall.turn, 290, 1);
        await assertAxis(60);
        const { turn } = (await app.getView()).layers.hall;
        // The footprint keeps the north turn before any reply to the edit has arrived.
        const isAligned = await handle.evaluate(
            async (element, [x, y]) => {
                element.dispatchEvent(new KeyboardEvent('keydown', { key: 'ArrowRight' }));
                await Promise.resolve();
                return document.querySelector('.footprint').isPointInFill(new DOMPoint(x, y));
            },
            await app.projectToScreen(getAxisPoint(65, 14)),
        );
        assert.ok(isAligned, 'the footprint lost the north turn');
        assertNear((await app.getView()).layers.hall.turn, turn + 5, 1e-9);
    });
}
