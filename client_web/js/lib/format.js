/** Formats numbers, dates and names for display. */

const DAY_AND_MONTH = new Intl.DateTimeFormat('en-GB', { day: 'numeric', month: 'long', timeZone: 'UTC' });

/** @param {number} value */
export const formatDecimal = (value, digits = 1) =>
    value.toLocaleString('en', { maximumFractionDigits: digits });

/** @param {number} value */
export const formatCompact = (value) =>
    value.toLocaleString('en', {
        notation: value < 10_000 ? 'standard' : 'compact',
        maximumSignificantDigits: 3,
    });

/** @param {number} length */
export const formatLength = (length) =>
    length >= 1000 ? `${formatDecimal(length / 1000)} km` : `${formatDecimal(length, length < 10 ? 2 : 0)} m`;

/** @param {number} value */
export const formatHours = (value) => `${formatDecimal(value)} h`;

/** @param {number} fraction */
export const formatPercent = (fraction) => `${formatDecimal(100 * fraction, 0)} %`;

/** @param {string} name Such as "sun_hours". */
export const formatTitle = (name) => name[0].toUpperCase() + name.slice(1).replaceAll('_', ' ');

/** @param {string} name */
export const getInitials = (name) =>
    name
        .trim()
        .split(/\s+/)
        .slice(0, 2)
        .map((word) => [...word][0])
        .join('')
        .toUpperCase();

/** Quotes `text` as a single POSIX shell argument. @param {string} text */
export const quoteShellArgument = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** @param {string} date Such as "2027-03-21". */
export const formatLongDate = (date) => DAY_AND_MONTH.format(new Date(date));

/** Returns `name`, with a numeric suffix if `usedNames` has it. @param {string} name @param {Iterable<string>} usedNames */
export function generateUniqueName(name, usedNames, firstSuffix = 2) {
    const used = usedNames instanceof Set ? usedNames : new Set(usedNames);
    let candidate = name;
    for (let suffix = firstSuffix; used.has(candidate); suffix++) candidate = `${name} ${suffix}`;
    return candidate;
}

/** @param {number} count @param {string} noun With a regular plural. */
export const formatCount = (count, noun) => `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
