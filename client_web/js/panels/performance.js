/** Charts of recent stream statistics, and the duration of each frame stage. */
import { createElement, createSvgElement } from '../lib/dom.js';
import { formatCompact, formatDecimal, formatTitle } from '../lib/format.js';
import { serverInfo } from '../net/connection.js';
import { getLabMode } from '../state/lab.js';
import { getSetting } from '../state/view.js';
import { MAX_STATS_SAMPLES, statsSamples, timedFrame } from '../viewport/stream-stats.js';
import { createNote, createSection } from '../widgets/controls.js';

/** @typedef {import('../viewport/stream-stats.js').StatsSample} StatsSample */

/** @param {string} title @param {string} unit @param {(sample: StatsSample) => number | null} getValue */
function createChart(title, unit, getValue) {
    const getValues = () => statsSamples.value.flatMap((sample) => getValue(sample) ?? []);
    function formatChartPath() {
        const values = getValues();
        if (values.length === 0) return '';
        const [start, top] = [MAX_STATS_SAMPLES - values.length, 1.1 * Math.max(...values, 1e-9)];
        return `M${start} 1${values.map((value, index) => `V${1 - value / top}H${start + index + 1}`).join('')}V1`;
    }
    return createElement(
        'figure',
        { class: 'chart' },
        createElement('figcaption', { class: 'quiet' }, title),
        createElement('strong', {}, () =>
            getValues().length > 0 ? `${formatCompact(getValues()[getValues().length - 1])} ${unit}` : '–',
        ),
        createSvgElement(
            'svg',
            { viewBox: `0 0 ${MAX_STATS_SAMPLES} 1`, preserveAspectRatio: 'none', 'aria-hidden': true },
            createSvgElement('path', { d: formatChartPath }),
        ),
    );
}

function createFrameBreakdown() {
    if (!timedFrame.value) return null;
    const { stats, width, height } = timedFrame.value;
    /** @type {[string, number][]} */
    const stages = Object.entries({ queue: stats.queue_ms, ...stats.passes, encode: stats.encode_ms });
    const maxTime = Math.max(...stages.map(([, time]) => time));
    return [
        createElement(
            'table',
            { class: 'stages', 'aria-label': 'Time of each stage' },
            stages.map(([name, time]) =>
                createElement(
                    'tr',
                    {},
                    createElement('th', { scope: 'row' }, formatTitle(name)),
                    createElement('td', { class: 'bar', '--fraction': `${(100 * time) / maxTime}%` }),
                    createElement('td', {}, `${time.toFixed(time < 10 ? 2 : 0)} ms`),
                ),
            ),
        ),
        createNote(
            `${width}×${height}: ${formatCompact(stats.camera_triangles)} triangles in view, ${formatCompact(stats.caster_triangles)} casting.`,
        ),
        // The server reports the splits of the side that it draws last.
        stats.splits.length > 0 &&
            createNote(
                `Splits${getLabMode() === 'none' ? '' : ' of B'} at ${stats.splits.map((/** @type {number} */ depth) => formatDecimal(depth)).join(' · ')} m.`,
            ),
    ];
}

export const createPerformanceSection = () =>
    createSection(
        () => (getSetting('compare') ? 'Performance of both sides together' : 'Performance'),
        createElement(
            'div',
            { class: 'row' },
            createChart('Frame rate', '/s', ({ rate }) => rate),
            createChart('Latency', 'ms', ({ latency }) => latency),
            createChart('Bandwidth', 'Mb/s', ({ megabits }) => megabits),
        ),
        createFrameBreakdown,
        () =>
            getSetting('compare') &&
            createNote('Each frame draws both sides. Choose Single to time side A alone.'),
        createNote(() => `${serverInfo.value.renderer}, ${serverInfo.value.raster} rasteriser.`),
    );
