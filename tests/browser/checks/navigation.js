import assert from 'node:assert/strict';
import { it } from 'node:test';

import { getOrientation } from '../../../client_web/js/math/camera.js';
import { computeDistance, getAngleDelta } from '../../../client_web/js/math/vector.js';
import { SCREEN_CENTER, VIEW, assertNear, openApp } from '../../support/page-object.js';

const ROOF = [0, 20, 0];
/** A ground point from which the initial heading faces the tower's wall. */
const GROUND = [0, 0, 20];

export function registerNavigationTests() {
    it('pans, orbits and zooms about the surface under the pointer, and focuses on a double click', async () => {
        const app = await openApp({}, { isAdaptive: true });
        const { mouse } = app.page;
        const [dragStart, dragEnd] = [await app.projectToScreen(ROOF), [750, 350]];
        await app.waitForCameraMove(() => app.dragMouse(dragStart, dragEnd));
        assertNear(await app.projectToScreen(ROOF), dragEnd, 2);

        const rotated = await app.waitForCameraMove(() => app.dragMouse(dragEnd, [950, 380], 'right'));
        assertNear(getOrientation(rotated).heading, 45, 1);
        assertNear(await app.projectToScreen(ROOF), dragEnd, 6);

        await mouse.move(...dragEnd);
        const closer = await app.waitForCameraMove(() => mouse.wheel(0, -30));
        assert.ok(computeDistance(closer.position, ROOF) < computeDistance(rotated.position, ROOF));
        assertNear(await app.projectToScreen(ROOF), dragEnd, 8);

        await app.waitForCameraMove(() => mouse.dblclick(...dragEnd));
        assertNear(await app.projectToScreen(ROOF), SCREEN_CENTER, 20);
    });

    it('moves by keyboard, faces north, toggles the plan view, frames the scene and enters walk mode', async () => {
        const app = await openApp();
        const { keyboard } = app.page;
        const moved = await app.waitForCameraMove(() => keyboard.press('d', { delay: 100 }));
        assert.ok(moved.position[0] > 1 && moved.position[0] < 100);
        const rotated = await app.waitForCameraMove(() => keyboard.press('ArrowRight', { delay: 100 }));
        assert.ok(getAngleDelta(0, getOrientation(rotated).heading) > 1);
        const northward = await app.waitForCameraMove(() => app.getButton('Face north').click());
        assertNear(getAngleDelta(0, getOrientation(northward).heading), 0, 1e-6);

        // After a click on a map button, the keys still act on the map.
        await app.waitForCameraMove(() => keyboard.press('ArrowLeft', { delay: 100 }));
        await keyboard.press('Space');
        await app.getButton('Pause').waitFor();
        await keyboard.press('Space');
        await app.getButton('Play').waitFor();

        const plan = await app.waitForCameraMove(() => app.getButton('Plan view').click());
        assert.equal(plan.projection, 'orthographic');
        assertNear(getOrientation(plan).pitch, -90, 1e-3);
        await app.waitForCameraMove(() => keyboard.press('p'));
        await app.waitForCameraMove(() => app.getButton('Frame all').click());
        for (const corner of [
            [-50, 0, 50],
            [50, 0, 50],
            [50, 20, -50],
        ]) {
            const [x, y] = await app.projectToScreen(corner);
            assert.ok(x > 0 && x < 1200 && y > 0 && y < 800);
        }

        await app.getButton('Walk at eye height').click();
        const standing = await app.waitForCameraMove(() => app.clickWorldPoint(GROUND));
        assertNear(standing.position, [0, 1.7, 20], 2);
        assert.ok(Math.abs(getAngleDelta(0, getOrientation(standing).heading)) > 18);
        const walked = await app.waitForCameraMove(() => keyboard.press('w', { delay: 100 }));
        assertNear(walked.position[1], 1.7, 0.01);
        assert.ok(walked.position[2] < standing.position[2]);

        await app.reload();
        assert.equal(await app.getButton('Walk at eye height').getAttribute('aria-pressed'), 'true');
        await app.getButton('Face north').click();
        await app.waitForReplies();
        await keyboard.press('Escape');
        await app.waitForView(({ camera }) => camera.position[1] > 10);

        await keyboard.press('?');
        await app.waitForText('Orbit about a point');
    });

    it('zooms with a pinch on a phone', async () => {
        const app = await openApp(
            {},
            { viewport: { width: 390, height: 844 }, hasTouch: true, reducedMotion: 'no-preference' },
        );
        const devtools = await app.page.context().newCDPSession(app.page);
        const dispatchTouch = (type, ...xs) =>
            devtools.send('Input.dispatchTouchEvent', {
                type,
                touchPoints: xs.map((x, id) => ({ x, y: 500, id })),
            });
        const before = await app.projectToScreen([10, 0, 10]);
        const pinched = await app.waitForCameraMove(async () => {
            await dispatchTouch('touchStart', 155, 235);
            await dispatchTouch('touchMove', 115, 275);
            await dispatchTouch('touchEnd');
        });
        assertNear(pinched.position[1], VIEW.camera.position[1] / 2, 5);
        assert.ok((await app.projectToScreen([10, 0, 10]))[0] > before[0]);

        const sentBefore = app.sent.length;
        await app.getButton('Plan view').tap();
        await app.waitForView(({ camera }) => camera.projection === 'orthographic');
        assert.ok(
            app.sent.slice(sentBefore).filter(({ method }) => method === 'view.set').length > 1,
            'the transition is animated',
        );
    });
}
