/** Plays the day, or turns the sun once around. */
import { Signal, createEffect, watchValue } from '../lib/signal.js';
import { normalizeAngle } from '../math/vector.js';
import { isConnected } from '../net/connection.js';
import { MINUTE } from '../time/zones.js';
import { amendDocument, documentEpoch, editDocument } from './document.js';
import { createSunTimePatch, getSunAngle, getSunTimestamp, isRealSun, sunDay } from './sun.js';
import { getSetting } from './view.js';

/** The playback duration from sunrise to sunset, or for 360° of azimuth. */
const PLAYBACK_DURATION_MS = 20_000;
const MAX_STEP_MS = 100;
/** These outputs accumulate many sun positions, so the time of day does not affect them. */
export const ACCUMULATED_OUTPUTS = ['sun_hours', 'sky_view', 'irradiation'];

export const isPlaying = new Signal(false);
export const togglePlayback = () => (isPlaying.value = !isPlaying.value && !isAccumulatedOutput());
export const isAccumulatedOutput = () => ACCUMULATED_OUTPUTS.includes(getSetting('output'));

/**
 * Returns the sunrise and sunset timestamps, or the bounds of the day during polar day and night. Returns null
 * while they are unknown.
 */
export function getDaylightRange() {
    const solarDay = sunDay.value;
    if (!solarDay) return null;
    const [sunrise, sunset] = [Date.parse(solarDay.sunrise ?? solarDay.start), Date.parse(solarDay.sunset)];
    return [sunrise, sunset > sunrise ? sunset : Date.parse(solarDay.end) - MINUTE];
}

/** Returns the document patch that advances the sun. @param {number} fraction Of the playback duration. */
function createAdvancePatch(fraction) {
    if (!isRealSun.value)
        return { view: { sun: { azimuth: normalizeAngle(getSunAngle('azimuth') + 360 * fraction) } } };
    const range = getDaylightRange();
    if (!range) return null;
    const [sunrise, sunset] = range;
    const next = getSunTimestamp() + (sunset - sunrise) * fraction;
    return createSunTimePatch(next < sunrise || next > sunset ? sunrise : next);
}

let animationId = 0;

/** Only the first step is recorded, so that undo returns to the time before playback. */
function startAnimation() {
    let previousTime = 0;
    let applyPatch = editDocument;
    /** @param {number} now */
    function stepAnimation(now) {
        const patch =
            previousTime &&
            createAdvancePatch(Math.min(now - previousTime, MAX_STEP_MS) / PLAYBACK_DURATION_MS);
        if (patch) {
            applyPatch(patch);
            applyPatch = amendDocument;
        }
        previousTime = now;
        animationId = requestAnimationFrame(stepAnimation);
    }
    animationId = requestAnimationFrame(stepAnimation);
}

createEffect(() => {
    cancelAnimationFrame(animationId);
    if (isPlaying.value) startAnimation();
});
watchValue(
    () => `${isConnected()} ${isAccumulatedOutput()} ${documentEpoch.value}`,
    () => (isPlaying.value = false),
);
