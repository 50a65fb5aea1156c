// The page's document format, without a browser.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { composeView } from '../../client_web/js/document/compose.js';
import { convertView, parseDocument } from '../../client_web/js/document/format.js';
import { applyMergePatch } from '../../client_web/js/lib/merge-patch.js';

const CONTEXT = { missing: { scenes: [], layers: [], objects: [] }, sideBDefaults: {} };
const BOX = { scene: 'box', scale: [10, 30, 20], position: [1, 2, -3], turn: 15 };
const HIDDEN_BOX = { ...BOX, visible: false };
const SHOW_BOX = { layers: { Box: { visible: true } } };

/** Parts of the views that version 0.1 of the page, and scripts, could put in links and saved views. */
const VIEW_PARTS = [
    {},
    {
        sun: { time: '2027-03-21T12:00:00+01:00', diameter: 1 },
        site: { latitude: 52, longitude: 4, north: 3 },
    },
    { output: 'sun_hours', period: { start: '2027-03-21T09:00:00Z', end: '2027-03-21T15:00:00Z' } },
    { layers: { trees: { visible: false } }, model: { unit: 0.01 }, shadow: { cascades: 2 } },
];
const COMPARISONS = [
    {},
    { layers: { Box: BOX, model: { scene: 'wing' } } },
    { layers: { Box: HIDDEN_BOX } },
    { layers: { Box: BOX, Other: HIDDEN_BOX } },
    { layers: { Box: HIDDEN_BOX }, compare: { mode: 'split', divider: 0.3, with: SHOW_BOX } },
    { layers: { Box: HIDDEN_BOX, Other: HIDDEN_BOX }, compare: { mode: 'difference', with: SHOW_BOX } },
    { layers: { Box: HIDDEN_BOX, Other: BOX }, compare: { mode: 'split', with: SHOW_BOX } },
    { layers: { Box: BOX }, compare: { mode: 'split', with: { shadow: { technique: 'pssm' } } } },
    { compare: { mode: 'difference', with: { sun: { azimuth: 10 }, layers: { trees: { visible: true } } } } },
    { objects: { hidden: ['a'] }, compare: { mode: 'split', with: { objects: { hidden: ['a', 'b'] } } } },
];

test('a converted view composes to the same view', () => {
    for (const part of VIEW_PARTS)
        for (const comparison of COMPARISONS) {
            const view = applyMergePatch({ scene: 'tower', ...part }, comparison);
            assert.deepEqual(composeView(parseDocument(convertView(view, 'Europe/Oslo')), CONTEXT), view);
        }
});

test('a converted box has map coordinates, and its height last', () => {
    const { study, presentation } = convertView({ scene: 'tower', ...COMPARISONS[4] });
    assert.deepEqual(study.scenarios[0].add, [{ name: 'Box', box: [10, 20, 30], at: [1, 3, 2], turn: 15 }]);
    assert.equal(presentation, 'split');
});

test('parseDocument rejects later versions and malformed structure', () => {
    assert.throws(() => parseDocument({ version: 2, view: {} }), RangeError);
    for (const members of [
        { view: 3 },
        { pin: {} },
        { study: { areas: [{ name: 'a' }] } },
        { study: { scenarios: [{ name: 'a', add: [{}] }] } },
    ])
        assert.throws(() => parseDocument({ version: 1, view: {}, ...members }), TypeError);
});
