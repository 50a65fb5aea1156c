import assert from 'node:assert/strict';
import { it } from 'node:test';

import { AMSTERDAM_VIEW, MARKUP, openUrl, openApp, fixture } from '../../support/page-object.js';

export function registerTeamTests() {
    it('lets two teammates see and follow each other, and share saved views', async () => {
        const [leader, follower] = [await openApp(), await openApp({}, { isAdaptive: true })];
        await leader.getButton('Team').click();
        await leader.enterText(leader.getField('Your name'), MARKUP);
        await follower.getButton('Team').click();
        await follower.waitForText(MARKUP);
        assert.equal(await follower.page.locator('img[src=x]').count(), 0);

        await follower.getButton(`Follow ${MARKUP}`).first().click();
        await follower.waitForText(`Following ${MARKUP}`);
        await follower.page.setViewportSize({ width: 1150, height: 800 });
        await leader.waitForText('Following you');
        const leaderCamera = await leader.waitForCameraMove(() => leader.getButton('Zoom in').click());
        await follower.page.setViewportSize({ width: 1100, height: 800 });
        await leader.getControl('Sun height').fill('20');
        const followed = await follower.waitForView(({ sun }) => sun?.elevation === 20);
        assert.deepEqual(followed.camera.position, leaderCamera.position);

        await leader.reload();
        await leader.openPanel('Team');
        await leader.waitForText('Following you');

        await leader.enterText(leader.getControl('Name this view'), 'Evening');
        await follower.waitForCameraMove(async () => {
            await follower.getButton('Zoom out').click();
            await follower.waitForText('You no longer follow'); // a toast, which may expire before a slow frame
        });
        assert.deepEqual((await leader.getView()).camera, leaderCamera);
        const restored = await follower.waitForCameraMove(() =>
            follower.page.getByRole('button', { name: /^Evening/ }).click(),
        );
        assert.deepEqual(restored.position, leaderCamera.position);

        await follower.getButton('Delete Evening').click();
        await follower.getButton('Delete').click();
        await leader.getButton('Delete Evening').waitFor({ state: 'detached' });
    });

    it('shares a link with the view and no token, and prompts the recipient for one', async () => {
        const sender = await openApp(AMSTERDAM_VIEW);
        assert.ok(!sender.page.url().includes('token'));
        const link = await sender.copyText('Share');
        assert.ok(!link.includes(fixture.server.token));

        const receiver = await openUrl(link);
        await receiver.enterText(receiver.getControl('Access token'), fixture.server.token);
        assert.deepEqual(await receiver.waitForView(), await sender.getView());
        assert.equal(await receiver.getControl('Time').inputValue(), '12:00');

        await receiver.page.goto(link.slice(0, link.indexOf('document=') + 30));
        await receiver.waitForText('cut short');
    });
}
