/** Stream statistics: frame rate, latency, bandwidth and server stage times. Idle time is excluded. */
import { Signal } from '../lib/signal.js';

/**
 * @typedef {import('../lib/merge-patch.js').Json} Json
 * @typedef {{rate: number, latency: number | null, megabits: number}} StatsSample
 */

export const MAX_STATS_SAMPLES = 60;
const SAMPLE_INTERVAL_MS = 250;

/** Oldest first. @type {Signal<StatsSample[]>} */
export const statsSamples = new Signal([]);

/**
 * The latest single-sample frame, whose stage times represent interactive rendering.
 * @type {Signal<Json | null>}
 */
export const timedFrame = new Signal(null);

/** @type {{busyMs: number, latency: number | undefined, frame: Json}[]} */
let recentFrames = [];
/** @type {Json | null} */
let latestTimedFrame = null;
let lastShownAt = 0;
let timer = 0;

/** @param {number[]} values */
const sumValues = (values) => values.reduce((total, value) => total + value, 0);

function recordSample() {
    timer = 0;
    timedFrame.value = latestTimedFrame;
    if (recentFrames.length === 0) return;
    const busyMs = Math.max(1, sumValues(recentFrames.map((item) => item.busyMs)));
    const latencies = recentFrames.flatMap(({ latency }) => latency ?? []);
    const sample = {
        rate: (1000 * recentFrames.length) / busyMs,
        latency: latencies.length > 0 ? sumValues(latencies) / latencies.length : null,
        megabits: (8 * sumValues(recentFrames.map(({ frame }) => frame.bytes))) / busyMs / 1000,
    };
    recentFrames = [];
    statsSamples.value = [...statsSamples.peek(), sample].slice(-MAX_STATS_SAMPLES);
}

/**
 * Records a frame that has just been presented.
 * @param {Json} frame
 * @param {boolean} isNewView False for a refinement, which does not count toward the frame rate.
 * @param {number} [sentAt] When its view was sent, if this page sent it.
 */
export function recordFrame(frame, isNewView, sentAt) {
    const now = performance.now();
    const busyMs = now - Math.max(lastShownAt, sentAt ?? 0);
    lastShownAt = now;
    if (frame.samples <= 1) latestTimedFrame = frame;
    if (isNewView) recentFrames.push({ busyMs, latency: sentAt && now - sentAt, frame });
    timer ||= setTimeout(recordSample, SAMPLE_INTERVAL_MS);
}
