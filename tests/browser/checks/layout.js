import assert from 'node:assert/strict';
import { it } from 'node:test';

import { AMSTERDAM_VIEW, openApp } from '../../support/page-object.js';
import { PANELS } from './accessibility.js';

const WINDOW_SIZES = [
    [390, 844],
    [768, 1024],
    [961, 700],
    [1024, 768],
    [1920, 1080],
];

/** Runs in the page. Lists cards that overlap, leave the window, are squeezed or cut off their controls. */
function findLayoutFaults() {
    const getName = (element) => element.ariaLabel ?? (element.textContent.slice(0, 20) || element.className);
    const listBoxes = (selector, root = document) =>
        [...root.querySelectorAll(selector)]
            .filter((element) => element.checkVisibility())
            .map((element) =>
                Object.assign(element.getBoundingClientRect(), { element, name: getName(element) }),
            );
    const faults = [];
    const cards = listBoxes('.app-shell .card:not(.notice)');
    for (const [index, card] of cards.entries()) {
        if (card.left < 0 || card.top < 0 || card.right > innerWidth || card.bottom > innerHeight)
            faults.push(`${card.name} leaves the window`);
        for (const other of cards.slice(index + 1))
            if (
                card.left < other.right &&
                other.left < card.right &&
                card.top < other.bottom &&
                other.top < card.bottom
            )
                faults.push(`${card.name} overlaps ${other.name}`);
        for (const control of listBoxes('button, input, select, table', card.element)) {
            const isOverflowing =
                control.element.matches('button') && control.element.scrollWidth > control.width + 1;
            if (control.left < card.left || control.right > card.right || isOverflowing)
                faults.push(`${control.name} is cut off`);
        }
    }
    for (const [selector, minWidth] of [
        ['[aria-label="Time of day"]', 200],
        ['[aria-label="Sun at the pin"]', 280],
        ['.sunbar [type=date]', 100],
    ])
        if (!(listBoxes(selector)[0]?.width >= minWidth))
            faults.push(`${selector} is narrower than ${minWidth} px`);
    return faults;
}

export function registerLayoutTests() {
    it('lays out every panel without overlaps, from a phone to a wide window', async () => {
        const app = await openApp(
            { ...AMSTERDAM_VIEW, layers: { Box: { scene: 'box' } } },
            { hasTouch: true, deviceScaleFactor: 0.05 },
        );
        await app.clickWorldPoint([0, 10, 5]);
        await app.waitForText('of sun here');
        for (const panel of PANELS) {
            await app.openPanel(panel);
            for (const [width, height] of WINDOW_SIZES) {
                await app.page.setViewportSize({ width, height });
                assert.deepEqual(await app.page.evaluate(findLayoutFaults), [], `${panel} at ${width} px`);
            }
        }
    });
}
