/**
 * @typedef {{start: number, end: number, sunlight: number}} Step Timestamps, and the visible fraction of the
 *     sun.
 */

/** Merges consecutive steps in which at least half of the sun is visible. @param {Step[]} steps In order. */
export function findSunlitSpans(steps) {
    /** @type {{start: number, end: number}[]} */
    const spans = [];
    for (const { start, end } of steps.filter(({ sunlight }) => sunlight >= 0.5)) {
        const last = spans.at(-1);
        if (last?.end === start) last.end = end;
        else spans.push({ start, end });
    }
    return spans;
}
