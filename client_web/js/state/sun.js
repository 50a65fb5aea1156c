/** Sun state: site, time zone, local date and time, and the study period. */
import { formatLongDate } from '../lib/format.js';
import { createComputed, watchValue } from '../lib/signal.js';
import { getAzimuth, getDirection, lerpVectors, normalizeVector, toDegrees } from '../math/vector.js';
import { callMethod } from '../net/connection.js';
import { findZoneForSite } from '../places/zone-lookup.js';
import {
    addDays,
    formatDate,
    formatDateTime,
    formatTime,
    formatZoneAbbreviation,
    getDayStart,
    normalizeZone,
    resolveLocalTime,
} from '../time/zones.js';
import { amendDocument, editDocument, getMember } from './document.js';
import { createQuery } from './query.js';
import { sceneMetadata } from './scene.js';
import { showError, showToast } from './toasts.js';
import { getSchema, getSetting, patchView } from './view.js';

/** @typedef {import('../places/coordinates.js').Site} Site */

/** The March equinox: the date of most planning criteria, with daylight at every latitude. */
const DEFAULT_DATE = `${new Date().getFullYear()}-03-21`;
const DEFAULT_TIME = '15:00';
const BROWSER_ZONE = normalizeZone(Intl.DateTimeFormat().resolvedOptions().timeZone) ?? 'UTC';

/** The browser's zone applies only until the site's is known. @returns {string} */
export const getZone = () => getMember('zone') ?? BROWSER_ZONE;

/** @param {string} name @returns {number | undefined} */
const getSiteField = (name) => getSetting('site', name) ?? sceneMetadata.value?.site?.[name];

/** @returns {Site | null} */
export function getSite() {
    const [latitude, longitude] = ['latitude', 'longitude'].map(getSiteField);
    return latitude === undefined || longitude === undefined ? null : { latitude, longitude };
}

export const hasSite = createComputed(() => getSite() !== null);
export const isRealSun = createComputed(() => getSetting('sun', 'time') !== undefined);
/** The azimuth of true north in the model. */
export const getNorthAzimuth = () => getSetting('site', 'north') ?? sceneMetadata.value?.north ?? 0;

/** The document keeps the time while angles override it. NaN if it has none. */
export const getSunTimestamp = () => Date.parse(getMember('view', 'sun', 'time'));

export function getSunDate() {
    const time = getSunTimestamp() || Date.parse(getSetting('period', 'start'));
    return time ? formatDate(time, getZone()) : DEFAULT_DATE;
}

export const getSunTime = () => (getSunTimestamp() ? formatTime(getSunTimestamp(), getZone()) : DEFAULT_TIME);

/** Returns the zone's short name at the sun's time, such as "CEST". */
export const getZoneLabel = () =>
    formatZoneAbbreviation(getSunTimestamp() || Date.parse(`${getSunDate()}T12:00Z`), getZone());

/** The result of sun.day for the sun's date. */
export const sunDay = createQuery(
    () => getSite() && { date: getSunDate(), zone: getZone(), site: getSite() },
    (params, signal) => callMethod('sun.day', params, { signal }),
);

/** @param {'azimuth' | 'elevation'} name @returns {number} */
export const getSunAngle = (name) => getSetting('sun', name) ?? getSchema('sun', name).default ?? 0;

/** Returns the sun's angles in the model, or null while the day's path is unknown. */
export function getSunPosition() {
    if (!isRealSun.value) return { azimuth: getSunAngle('azimuth'), elevation: getSunAngle('elevation') };
    /** @type {{time: string, azimuth: number, elevation: number}[]} */
    const path = sunDay.value?.path ?? [];
    const nextIndex = path.findIndex(({ time }) => Date.parse(time) > getSunTimestamp());
    if (nextIndex < 1) return null;
    const [before, after] = path.slice(nextIndex - 1);
    const fraction =
        (getSunTimestamp() - Date.parse(before.time)) / (Date.parse(after.time) - Date.parse(before.time));
    const [from, to] = [before, after].map(({ azimuth, elevation }) => getDirection(azimuth, elevation));
    const direction = normalizeVector(lerpVectors(from, to, fraction));
    return {
        azimuth: getAzimuth(direction) + getNorthAzimuth(),
        elevation: toDegrees(Math.asin(direction[1])),
    };
}

/** @param {number} timestamp */
export const createSunTimePatch = (timestamp) => ({
    view: { sun: { time: formatDateTime(timestamp, getZone()) } },
    use_angles: null,
});

/** @param {number} timestamp */
export const setSunTimestamp = (timestamp) => editDocument(createSunTimePatch(timestamp));

/**
 * Sets one or both model-space angles. The others start at the real sun's.
 * @param {{azimuth?: number, elevation?: number}} angles
 */
export function setSunAngles(angles) {
    const position = isRealSun.value && getSunPosition();
    const currentAngles = position
        ? { azimuth: Math.round(position.azimuth), elevation: Math.round(position.elevation) }
        : {};
    editDocument({
        view: { sun: { ...currentAngles, ...angles } },
        use_angles: getSunTimestamp() ? true : null,
    });
}

/** Throws if the local time does not exist. @param {string} date @param {string} time @param {string} zone */
function resolveTimestamp(date, time, zone) {
    const timestamps = resolveLocalTime(date, time, zone);
    const subject = `${time} on ${formatLongDate(date)} in ${zone}`;
    if (timestamps.length === 0) throw new Error(`There is no ${subject}: the clocks go forward.`);
    if (timestamps.length > 1) showToast(`${subject} comes twice, as the clocks go back. This is the first.`);
    return Math.min(...timestamps);
}

/** @param {string} date @param {string} time */
export const setLocalTime = (date, time) => setSunTimestamp(resolveTimestamp(date, time, getZone()));

/** Returns the first and last date of the study period. */
export function getStudyDays() {
    const [start, end] = ['start', 'end'].map((name) => Date.parse(getSetting('period', name)));
    return start && end
        ? [formatDate(start, getZone()), formatDate(end - 1, getZone())]
        : [getSunDate(), getSunDate()];
}

/** @param {string[]} days The first and last date. @param {string} zone */
export function createPeriod([first, last], zone = getZone()) {
    const [start, end] = [first, addDays(last, 1)].map((date) =>
        formatDateTime(getDayStart(date, zone), zone),
    );
    return { start, end };
}

/** @param {string} first @param {string} last */
export const setStudyDays = (first, last) => patchView({ period: createPeriod([first, last]) });

/** Sets the sun's date, and moves a single-day study period to it. @param {string} date */
export function setDate(date) {
    const [first, last] = getStudyDays();
    setLocalTime(date, getSunTime());
    if (getSetting('period', 'start') && first === last) setStudyDays(date, date);
}

/** Changes the time zone while preserving local dates and times. @param {string} zone */
export function setZone(zone) {
    const time = getSunTimestamp()
        ? formatDateTime(resolveTimestamp(getSunDate(), getSunTime(), zone), zone)
        : null;
    const period = getSetting('period', 'start') ? createPeriod(getStudyDays(), zone) : {};
    editDocument({ zone, view: { sun: { time }, period } });
}

/**
 * Sets the site and its time zone, and switches to the real sun position.
 * @param {Site} site
 * @param {string} zone
 * @param {string | null} place The site's name.
 */
export function setSite({ latitude, longitude }, zone, place) {
    setZone(zone);
    editDocument({ place, view: { site: { latitude, longitude } } });
    setLocalTime(getSunDate(), getSunTime());
}

// A plain view has no zone, so it gets that of its site.
const getSiteWithoutZone = () => (getMember('zone') ? 'null' : JSON.stringify(getSite()));
watchValue(getSiteWithoutZone, async (siteJson) => {
    const zone = siteJson !== 'null' && (await findZoneForSite(JSON.parse(siteJson)).catch(showError));
    if (zone && getSiteWithoutZone() === siteJson) amendDocument({ zone });
});
