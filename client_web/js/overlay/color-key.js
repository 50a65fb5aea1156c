/** The keys of the outputs that tint the image. Their colors are those of shaders/shading/debug_views.glsl. */
import { countShadowMaps } from '../document/shadow-settings.js';
import { createElement } from '../lib/dom.js';
import { getDisplayedSides, getEffectiveShadow } from '../state/lab-settings.js';

/** The Okabe-Ito palette. */
const PALETTE = ['#e69f00', '#56b4e9', '#009e73', '#f0e442', '#0072b2', '#d55e00', '#cc79a7', '#e7e7e7'];

/** @param {string[]} colors @param {string[]} labels @param {string} note */
export const createRamp = (colors, labels, note = '') => [
    createElement('div', { class: 'ramp', '--colors': colors.join() }),
    createElement(
        'div',
        { class: 'row ticks quiet' },
        labels.map((label) => createElement('span', {}, label)),
    ),
    note ? createElement('p', { class: 'quiet' }, note) : null,
];

/** @param {number} count @param {number} firstLabel @param {string} note */
const createSwatches = (count, firstLabel, note) => [
    createElement(
        'div',
        { class: 'row swatches' },
        PALETTE.slice(0, count).map((color, index) =>
            createElement('span', { '--color': color }, String(firstLabel + index)),
        ),
    ),
    createElement('p', { class: 'quiet' }, note),
];

function createCascadeKey() {
    const count = Math.max(...getDisplayedSides().map((side) => countShadowMaps(getEffectiveShadow(side))));
    return createSwatches(
        count,
        1,
        count > 0 ? 'The first is nearest to the camera.' : 'This technique has no shadow map.',
    );
}

/** @type {Record<string, {title: string, createKey: () => (HTMLElement | null)[]}>} */
export const COLOR_KEYS = {
    cascades: {
        title: 'Shadow cascades',
        createKey: createCascadeKey,
    },
    lod: {
        title: 'Level of detail',
        createKey: () =>
            createSwatches(PALETTE.length, 0, '0 is full detail. The colours repeat from level 8.'),
    },
    density: {
        title: 'Shadow texels for each pixel',
        createKey: () =>
            createRamp(
                ['#f33027', '#59da6c', '#306cf3'],
                ['¼: coarse', '1', '4: fine'],
                'Grey needs no shadow map.',
            ),
    },
};
