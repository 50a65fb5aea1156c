/** The time zone of a site. The boundary table and the gazetteer are loaded on demand. */
import { clampValue, getAngleDelta } from '../math/vector.js';
import { formatDateTime, normalizeZone } from '../time/zones.js';

/** @typedef {import('./coordinates.js').Site} Site */

/** The boundary table can misplace a border by about this many degrees. */
const BORDER_TOLERANCE = 0.25;

/** Returns tz-lookup's function, which the build wraps as a module. @returns {Promise<(latitude: number, longitude: number) => string>} */
export const loadBoundaryLookup = async () =>
    (await import(new URL('../../data/tz-lookup.js', import.meta.url).href)).default;

/** Equal for zones whose clocks agree in both summer and winter. @param {string} zone */
const formatSolstices = (zone) =>
    [5, 11]
        .map((month) =>
            formatDateTime(Date.UTC(new Date().getFullYear(), month, 21), normalizeZone(zone) ?? 'UTC'),
        )
        .join();

/** @param {Site} site */
export async function findZoneForSite(site) {
    const lookUpZone = await loadBoundaryLookup();
    const zone = lookUpZone(site.latitude, site.longitude);
    const offsets = [-BORDER_TOLERANCE, 0, BORDER_TOLERANCE];
    const neighborZones = offsets.flatMap((north) =>
        offsets.map((east) =>
            lookUpZone(clampValue(site.latitude + north, -90, 90), getAngleDelta(0, site.longitude + east)),
        ),
    );
    // The open sea, whose zones start with Etc/, is not a candidate for a site on land.
    const isNearBorder = neighborZones.some(
        (other) => !other.startsWith('Etc/') && formatSolstices(other) !== formatSolstices(zone),
    );
    // The boundary table may be newer than the browser's time zone database.
    const isKnown = normalizeZone(zone) !== null;
    if (isKnown && !isNearBorder) return zone;
    const { findCityAt, loadGazetteer } = await import('./gazetteer.js');
    return findCityAt(await loadGazetteer(), site, isKnown ? undefined : Infinity)?.zone ?? zone;
}
