/** Converts between timestamps (milliseconds since 1970) and local times in IANA time zones. */

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;

/** @type {Map<string, Intl.DateTimeFormat>} */
const formatters = new Map();

/** Throws a RangeError for an unknown zone. @param {string} timeZone */
function getFormatter(timeZone) {
    const format =
        formatters.get(timeZone) ?? new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
    formatters.set(timeZone, format);
    return format;
}

/**
 * Returns an IANA zone's name in the letter case that the server requires, or null if it is unknown.
 * @param {unknown} name
 */
export function normalizeZone(name) {
    if (typeof name !== 'string' || !/^[a-z]/i.test(name)) return null;
    try {
        const canonical = getFormatter(name).resolvedOptions().timeZone;
        if (canonical.toLowerCase() === name.toLowerCase()) return canonical;
        // Browsers map some current names to obsolete ones, such as Asia/Kolkata to Asia/Calcutta.
        const isAreaAndCity = /^(af|am|an|as|at|au|eu|in|pa)[a-z]+\/[a-z_/]+$/i.test(name);
        return isAreaAndCity
            ? name.toLowerCase().replace(/(?<![a-z])[a-z]/g, (letter) => letter.toUpperCase())
            : canonical;
    } catch {
        return null;
    }
}

/** @param {number} timestamp @param {string} zone @returns {string} Such as "+02:00". */
const getUtcOffset = (timestamp, zone) =>
    /[+-]\d\d:\d\d/.exec(getFormatter(zone).format(timestamp))?.[0] ?? '+00:00';

/** Formats `timestamp` as RFC 3339 with second precision. @param {number} timestamp @param {string} zone */
export function formatDateTime(timestamp, zone) {
    const offset = getUtcOffset(timestamp, zone);
    const wallClock = new Date(timestamp - Date.parse(`1970-01-01T00:00${offset}`));
    return wallClock.toISOString().slice(0, 19) + offset;
}

/** @param {number} timestamp @param {string} zone @returns {string} Such as "2027-03-21". */
export const formatDate = (timestamp, zone) => formatDateTime(timestamp, zone).slice(0, 10);

/** @param {number} timestamp @param {string} zone @returns {string} Such as "14:05". */
export const formatTime = (timestamp, zone) => formatDateTime(timestamp, zone).slice(11, 16);

/**
 * Returns the timestamps of a local time: none in a daylight saving gap, two in an overlap.
 * @param {string} date
 * @param {string} time
 * @param {string} zone
 */
export function resolveLocalTime(date, time, zone) {
    const local = `${date}T${time}`;
    const asUtc = Date.parse(`${local}Z`);
    const offsets = new Set([-24, 24].map((hours) => getUtcOffset(asUtc + hours * HOUR, zone)));
    return [...offsets]
        .map((offset) => Date.parse(local + offset))
        .filter((timestamp) => formatDateTime(timestamp, zone).startsWith(local));
}

/** @param {string} date @param {number} dayCount @returns {string} */
export const addDays = (date, dayCount) =>
    new Date(Date.parse(date) + dayCount * 24 * HOUR).toISOString().slice(0, 10);

/** Returns the first timestamp of a local day, which is after midnight where that falls in a gap. @param {string} date @param {string} zone */
export function getDayStart(date, zone) {
    const timestamps = resolveLocalTime(date, '00:00', zone);
    if (timestamps.length > 0) return Math.min(...timestamps);
    return Date.parse(`${date}T00:00${getUtcOffset(Date.parse(date) - 24 * HOUR, zone)}`);
}

/** Returns a short name such as "CET" or "GMT+8". @param {number} timestamp @param {string} timeZone */
export function formatZoneAbbreviation(timestamp, timeZone) {
    const key = `short ${timeZone}`;
    const format =
        formatters.get(key) ?? new Intl.DateTimeFormat('en-GB', { timeZone, timeZoneName: 'short' });
    formatters.set(key, format);
    return format.formatToParts(timestamp).find(({ type }) => type === 'timeZoneName')?.value ?? timeZone;
}
