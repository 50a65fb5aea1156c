// A planner's session from a place to a report, written against a driver that any browser can implement.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';

import { VIEW, formatFragment } from './page-object.js';
import { createTempDirectory, waitUntil } from './server.js';

/** Firefox starts a download under a random name of eight characters. */
const TEMPORARY_DOWNLOAD = /\.part$|^[\w-]{8}\.\w+$/;

/** Adapts a Playwright page object to the interface of launchFirefox(). */
export function createChromiumDriver({ page, errors }) {
    const downloadDirectory = createTempDirectory();
    page.on('download', async (file) => {
        // As in Firefox, a file has its final name only once it is complete.
        const path = join(downloadDirectory, file.suggestedFilename());
        await file.saveAs(`${path}.part`);
        renameSync(`${path}.part`, path);
    });
    return {
        errors,
        downloadDirectory,
        navigate: (url) => page.goto(url),
        reload: () => page.reload(),
        evaluate: (callback, argument) => page.evaluate(callback, argument),
        click: (x, y) => page.mouse.click(x, y),
        typeLine: (text) => page.keyboard.type(`${text}\n`),
    };
}

/**
 * Runs in the page. Returns the center of the visible control named `name`, after scrolling to it. A reply
 * from the server can move it before the click, so until finishClick() no other element receives one.
 */
function prepareClick(name) {
    const control = [...document.querySelectorAll('button:enabled, input')].find(
        (element) =>
            element.checkVisibility() &&
            [element.ariaLabel, element.textContent, element.labels[0]?.textContent].includes(name),
    );
    if (!control) return null;
    control.scrollIntoView({ block: 'center' });
    const controller = new AbortController();
    let wasClicked = false;
    function filterEvent(event) {
        if (event.composedPath().includes(control)) wasClicked ||= event.type === 'click';
        else if (event.isTrusted) {
            event.preventDefault();
            event.stopImmediatePropagation();
        }
    }
    for (const type of ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click'])
        addEventListener(type, filterEvent, { capture: true, signal: controller.signal });
    window.finishClick = () => {
        controller.abort();
        return wasClicked;
    };
    const box = control.getBoundingClientRect();
    return [box.x + box.width / 2, box.y + box.height / 2];
}

/** Runs in the page. Returns whether the select with `label` exists. */
function setSelectValue({ label, value }) {
    const select = [...document.querySelectorAll('select')].find(
        ({ labels }) => labels[0].textContent === label,
    );
    return Boolean(select) && Object.assign(select, { value }).dispatchEvent(new Event('change'));
}

/** Needs the `tower` scene at `url`, and a window of 1200 by 800 CSS pixels. */
export async function runMainPath(driver, url, token, { recordsVideo = false } = {}) {
    const clickControl = (name) =>
        waitUntil(async () => {
            const position = await driver.evaluate(prepareClick, name);
            if (!position) return false;
            await driver.click(...position);
            return driver.evaluate(() => window.finishClick());
        });
    const selectOption = (label, value) => waitUntil(() => driver.evaluate(setSelectValue, { label, value }));
    const waitForText = (pattern) =>
        waitUntil(async () => pattern.test(await driver.evaluate(() => document.body.innerText))).catch(
            async () => assert.match(await driver.evaluate(() => document.body.innerText), pattern),
        );
    const waitForDownload = (pattern) =>
        waitUntil(() => {
            const names = readdirSync(driver.downloadDirectory);
            const name =
                !names.some((item) => TEMPORARY_DOWNLOAD.test(item)) &&
                names.find((item) => pattern.test(item));
            const bytes = name && readFileSync(join(driver.downloadDirectory, name));
            return bytes?.length > 0 && bytes;
        }, 180);

    await driver.navigate(
        `${url}/#token=${token}&${formatFragment({ ...VIEW, period: { step_minutes: 60 } })}`,
    );
    await waitUntil(() =>
        driver.evaluate(
            () =>
                document.querySelector('canvas').className === '' && document.querySelector('.dock') !== null,
        ),
    );
    await clickControl('Sun');
    await clickControl('Place');
    await driver.typeLine('Rotterdam');
    await waitForText(/Europe\/Amsterdam \(CET\)/);
    await driver.click(600, 500);
    await waitForText(/12(\.\d)? h of sun here on 21 March/);

    await clickControl('Proposal');
    await clickControl('Add a box');
    await clickControl('Side by side');
    await waitForText(/As existing: 12/);
    await clickControl('Study');
    await clickControl('Draw an area');
    for (const corner of [
        [700, 420],
        [850, 420],
        [850, 500],
    ])
        await driver.click(...corner);
    await clickControl('Done');
    await waitForText(/1 tested, no failure/);

    await driver.reload();
    await clickControl('Undo');
    await clickControl('Study');
    await waitForText(/Draw an area or place a window/);
    await clickControl('Redo');
    await selectOption('Plans', '500');
    await clickControl('Download the report');
    assert.match(String(await waitForDownload(/\.html$/)), /Area 1/);

    if (recordsVideo) {
        await clickControl('Proposal');
        await clickControl('Proposed');
        await clickControl('Capture');
        await selectOption('Length', '3');
        await clickControl('Download the day as a video');
        assert.ok((await waitForDownload(/\.(webm|mp4)$/)).length > 5000);
    }
    assert.deepEqual(driver.errors, []);
}
