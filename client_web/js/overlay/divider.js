/** The divider of a split comparison, labelled with the settings that differ. */
import { createElement, createIcon } from '../lib/dom.js';
import { listLeaves } from '../lib/merge-patch.js';
import { clampValue } from '../math/vector.js';
import { editDocument } from '../state/document.js';
import { isSettingIgnored } from '../state/lab-settings.js';
import { getScenario, isComparingProposals } from '../state/proposals.js';
import { getSchema, getSetting } from '../state/view.js';
import { viewportSize } from '../viewport/canvas.js';
import { addDragHandler } from '../widgets/drag.js';

/** @type {Record<string, number>} */
const KEY_STEPS = { ArrowLeft: -0.02, ArrowRight: 0.02, Home: -1, End: 1 };

const getDividerFraction = () =>
    getSetting('compare', 'divider') ?? getSchema('compare', 'divider').default ?? 0;

/** @param {number} value */
const moveDivider = (value) => editDocument({ divider: Number(clampValue(value, 0, 1).toFixed(4)) });

/** Lists the differing settings that affect `side`, the technique first. @param {import('../state/lab.js').Side} side */
function formatCaption(side) {
    if (isComparingProposals()) return side === 'A' ? 'Existing' : (getScenario()?.name ?? '');
    const differences = listLeaves(getSetting('compare', 'with') ?? {}).filter(
        ({ path }) => !isSettingIgnored(side, path),
    );
    const parts = [/** @type {string} */ (side)];
    for (const { path, value: sideBValue } of differences) {
        const { title, default: initial } = getSchema(...path);
        const value = side === 'A' ? (getSetting(...path) ?? initial ?? 'auto') : sideBValue;
        if (path.at(-1) === 'technique') parts.splice(1, 0, value);
        else parts.push(`${title?.toLowerCase()} ${value}`);
    }
    return parts.join(' · ');
}

export function createDivider() {
    const handle = createElement(
        'button',
        {
            class: 'handle',
            role: 'slider',
            'aria-label': 'Divider',
            'aria-valuenow': () => Math.round(100 * getDividerFraction()),
            onkeydown: (/** @type {KeyboardEvent} */ { key }) =>
                Object.hasOwn(KEY_STEPS, key) && moveDivider(getDividerFraction() + KEY_STEPS[key]),
        },
        createIcon('sides'),
    );
    return createElement(
        'div',
        {
            class: 'divider',
            hidden: () => getSetting('compare', 'mode') !== 'split',
            '--fraction': () => `${100 * getDividerFraction()}vw`,
        },
        /** @type {const} */ (['A', 'B']).map((side) =>
            createElement('span', { class: 'tag' }, () => formatCaption(side)),
        ),
        addDragHandler(handle, () => ({
            onMove: ({ clientX }) => moveDivider(clientX / viewportSize.value.width),
        })),
    );
}
