/** Parses latitude and longitude as people type and paste them. */

/** @typedef {{latitude: number, longitude: number}} Site */

const NUMBER = String.raw`\d+(?:\.\d+)?`;
/** Signed degrees, with optional minutes and seconds. */
const ANGLE_PATTERN = new RegExp(
    String.raw`^([+-]?)(${NUMBER})(?:[°: ] ?(${NUMBER})(?:[': ] ?(${NUMBER}) ?"?| ?')?| ?°)?$`,
);

/**
 * Returns null unless `text` is one angle, with an optional hemisphere letter before or after it.
 * @param {string} text
 */
function parseAngle(text) {
    const [, prefix, body, suffix] = /^([NSEW]?) ?(.*?) ?([NSEW]?)$/.exec(text.trim()) ?? [];
    const match = ANGLE_PATTERN.exec(body.replace(/(\d),(\d)/, '$1.$2'));
    if (!match || (prefix && suffix)) return null;
    const [, sign, degrees, minutes = '0', seconds = '0'] = match;
    const hemisphere = prefix || suffix;
    const hasFractionBeforeEnd = (match[3] && degrees.includes('.')) || (match[4] && minutes.includes('.'));
    if (hasFractionBeforeEnd || Number(minutes) >= 60 || Number(seconds) >= 60) return null;
    if (sign === '-' && /[NE]/.test(hemisphere)) return null;
    const magnitude = Number(degrees) + Number(minutes) / 60 + Number(seconds) / 3600;
    return { value: sign === '-' || /[SW]/.test(hemisphere) ? -magnitude : magnitude, hemisphere };
}

/** @type {(first: string, second: string) => Site | null} */
function parseAnglePair(first, second) {
    const [a, b] = [first, second].map(parseAngle);
    if (!a || !b) return null;
    const [latitude, longitude] = /[EW]/.test(a.hemisphere) || /[NS]/.test(b.hemisphere) ? [b, a] : [a, b];
    if (/[EW]/.test(latitude.hemisphere) || /[NS]/.test(longitude.hemisphere)) return null;
    return { latitude: latitude.value, longitude: longitude.value };
}

/**
 * Parses text such as "51.92, 4.48", "48,1; 11,5" or `51°30'26"N 0°07'39"W`. Returns null if it is not a pair
 * of angles, and throws if it is ambiguous or out of range.
 * @param {string} input
 * @returns {Site | null}
 */
export function parseCoordinates(input) {
    const text = input
        .toUpperCase()
        .replace(/[−–]/g, '-')
        .replace(/[º˚]/g, '°')
        .replace(/[′’‘´]/g, "'")
        .replace(/[″”“]|''/g, '"')
        .replace(/[\s()[\]]+/g, ' ')
        .trim();
    if (text.length > 100) return null;
    if (/^[+-]?\d+,\d+$/.test(text))
        throw new Error(
            `“${text}” could be one number or two. Give latitude and longitude, such as 48.137, 11.575.`,
        );

    // Try every split. A comma between digits separates only if nothing else does.
    /** @param {RegExp} separator */
    const parseAtEach = (separator) =>
        [...text.matchAll(separator)].flatMap(
            ({ 0: match, index }) =>
                parseAnglePair(text.slice(0, index), text.slice(index + match.length)) ?? [],
        );
    const readings = [/[;/]|,(?!\d)|(?<!\d),/g, / |(?<=[NSEW])/g, /,/g]
        .map(parseAtEach)
        .find(({ length }) => length > 0);
    if (!readings) return null;
    const [site] = readings;
    if (
        readings.some(({ latitude, longitude }) => latitude !== site.latitude || longitude !== site.longitude)
    )
        throw new Error(
            `“${input.trim()}” can be read in several ways. Put a semicolon between latitude and longitude.`,
        );
    if (Math.abs(site.latitude) > 90 || Math.abs(site.longitude) > 180)
        throw new Error('Latitude comes first and is at most 90°; longitude is at most 180°.');
    return site;
}
