/** The legend of a numeric output, and a tooltip with its value under the pointer. */
import { LAB_GROUPS } from '../document/format.js';
import { createElement } from '../lib/dom.js';
import { formatDecimal, formatHours, formatLength, formatLongDate, formatPercent } from '../lib/format.js';
import { isEqualJson } from '../lib/merge-patch.js';
import { Signal, createComputed, watchValue } from '../lib/signal.js';
import { isGroundSurface, setOutput } from '../state/output.js';
import { isAccumulatedOutput } from '../state/playback.js';
import { isComparingProposals } from '../state/proposals.js';
import { coalesceCalls } from '../state/query.js';
import { getStudyDays } from '../state/sun.js';
import { getSetting, view } from '../state/view.js';
import { displayedFrame, displayedView, getScreenPoint, viewport } from '../viewport/canvas.js';
import { pickScreenPoint } from '../viewport/pick.js';
import { createIconButton, createRow } from '../widgets/controls.js';
import { COLOR_KEYS, createRamp } from './color-key.js';

/** @typedef {import('../viewport/pick.js').Hit} Hit */

/**
 * @type {Record<string, {title: string, getValue?: (hit: Hit) => number, formatValue?: (value: number) => string}>}
 */
const QUANTITIES = {
    sun_hours: { title: 'Hours of sun', getValue: (hit) => hit.hours ?? 0, formatValue: formatHours },
    shadow: {
        title: 'Share of the sun in sight',
        getValue: (hit) => hit.sunlight ?? 0,
        formatValue: (value) => `${formatPercent(value)} by rays`,
    },
    depth: { title: 'Depth', getValue: (hit) => hit.depth, formatValue: formatLength },
    sky_view: { title: 'Share of the sky in sight' },
    irradiation: { title: 'Solar energy' },
};
const TICKS = [0, 0.25, 0.5, 0.75, 1];

const getQuantity = () => QUANTITIES[getSetting('output')];
const isDifference = () => getSetting('compare', 'mode') === 'difference';

function formatLegendTitle() {
    const hasPeriod =
        ['sun_hours', 'irradiation'].includes(getSetting('output')) && getSetting('period', 'start');
    const days = hasPeriod ? [...new Set(getStudyDays())].map(formatLongDate) : [];
    const difference = isDifference() && (isComparingProposals() ? 'change by the proposal' : 'B minus A');
    const title = (getQuantity() ?? COLOR_KEYS[getSetting('output')])?.title;
    return [
        isGroundSurface() ? `${title} on the ground` : title,
        days.join(' to '),
        days.length > 1 && 'in all',
        difference,
    ]
        .filter(Boolean)
        .join(', ');
}

/** Whether the displayed frame shows the current view's values, from any camera. */
const isFrameCurrent = createComputed(() => {
    if (!getQuantity() || !displayedView.value) return false;
    const [displayed, current] = [displayedView.value, view.value].map((item) => ({
        ...item,
        camera: null,
        compare: { ...item.compare, divider: null },
        sun: isAccumulatedOutput() && item.sun?.diameter,
    }));
    return isEqualJson(displayed, current);
});

/** The color output has no scale, so its difference mode gets a text legend. */
const createTintLegend = () =>
    createElement(
        'p',
        { class: 'tag hint', hidden: () => !isDifference() || getSetting('output') !== undefined },
        () => `Blue loses sunlight ${isComparingProposals() ? 'to the proposal' : 'in B'}; orange gains it`,
    );

/** A frame of an accumulated output uses only a few sun positions until it is final. */
function createScale() {
    const frame = isFrameCurrent.value && displayedFrame.value;
    if (!frame || !frame.legend || (isAccumulatedOutput() && !frame.final))
        return [
            createElement('progress', { 'aria-label': 'Finishing the map' }),
            createElement('p', { class: 'quiet' }, 'Draft: these colours are not the result yet.'),
        ];
    const { low, high, unit, colors } = frame.legend;
    // The depth ramp is logarithmic, so only its ends are labelled.
    const ticks = unit === 'm' ? [0, 1] : TICKS;
    return createRamp(
        colors,
        ticks.map((fraction) => `${formatDecimal(low + (high - low) * fraction, high > 1 ? 1 : 2)} ${unit}`),
    );
}

function createLegend() {
    const colorKey = COLOR_KEYS[getSetting('output')];
    return (
        (colorKey || getQuantity()) &&
        createElement(
            'figure',
            { class: 'card stack legend', 'aria-label': 'Legend' },
            createRow(
                createElement('h2', { class: 'grow' }, formatLegendTitle),
                createIconButton('close', 'Back to the picture', () => setOutput(null)),
            ),
            colorKey?.createKey ?? createScale,
        )
    );
}

export const createLegends = () => [createTintLegend(), createLegend];

/**
 * Formats the value under the pointer: that of one comparison side, or their difference.
 * @param {PointerEvent} event
 */
async function formatValueAtPointer(event) {
    const { getValue, formatValue } = getQuantity();
    if (!getValue || !formatValue) return null;
    // `pick` traces rays, so it cannot measure a difference between shadow or LOD settings.
    const changedGroups = Object.keys(getSetting('compare', 'with') ?? {});
    if (isDifference() && changedGroups.every((group) => LAB_GROUPS.includes(group))) return null;
    const hit = await pickScreenPoint(getScreenPoint(event), isDifference() ? {} : { compare: null });
    return hit && `${isDifference() && getValue(hit) > 0 ? '+' : ''}${formatValue(getValue(hit))}`;
}

export function createValueTooltip() {
    const tooltip = new Signal(/** @type {{text: string | null, at: string} | null} */ (null));
    let isHovering = false;
    const updateTooltip = coalesceCalls(async (/** @type {PointerEvent} */ event) => {
        const requestedView = view.peek();
        const text = isHovering && getQuantity() ? await formatValueAtPointer(event) : null;
        tooltip.value = {
            text: isHovering && requestedView === view.peek() ? text : null,
            at: `${event.clientX}px ${event.clientY}px`,
        };
    });
    /** @param {PointerEvent} event */
    function handlePointerEvent(event) {
        isHovering = event.type === 'pointermove' && event.buttons === 0;
        if (isHovering && getQuantity()) updateTooltip(event);
        else tooltip.value = null;
    }
    viewport.addEventListener('pointermove', handlePointerEvent);
    viewport.addEventListener('pointerleave', handlePointerEvent);
    watchValue(
        () => view.value,
        () => (tooltip.value = null),
    );
    return createElement(
        'output',
        {
            class: 'marker tag probe',
            hidden: () => !tooltip.value?.text,
            '--at': () => tooltip.value?.at ?? '0 0',
        },
        () => tooltip.value?.text,
    );
}
