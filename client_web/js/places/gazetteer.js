/** Search over the GeoNames cities of 15,000 people or more, as client_web/build-data trims them. */
import { toRadians } from '../math/vector.js';
import { normalizeZone } from '../time/zones.js';
import { loadBoundaryLookup } from './zone-lookup.js';

/**
 * @typedef {import('./coordinates.js').Site} Site
 * @typedef {Site & {name: string, region: string, country: string, zone: string, keys: string[]}} City `country`
 *     is an ISO 3166 code. `keys` are its folded names: the main one, its ASCII form, then alternatives.
 */

/** Within this distance of a city's center, its country is more reliable than the boundary table. */
const CITY_RADIUS_KM = 5;
const KM_PER_DEGREE = 111.2;
const MAX_RESULTS = 6;
const COUNTRY_NAMES = new Intl.DisplayNames('en', { type: 'region' });
/** @type {Record<string, string>} */
const COUNTRY_ALIASES = { GB: 'uk', US: 'usa', AE: 'uae' };

/** Removes letter case, diacritics and punctuation. @param {string} text */
const foldText = (text) =>
    text
        .toLowerCase()
        .normalize('NFD')
        .replace(/[\p{M}.'’]/gu, '')
        .replace(/[\s-]+/g, ' ')
        .trim();

/**
 * The gazetteer's zones are older than the boundary table's, so they apply only where that table puts a city
 * in another country, or in a zone that is newer than the browser's database.
 * @param {string} cityTable
 * @param {string} zoneTable The time zone database's zone.tab.
 * @param {(latitude: number, longitude: number) => string} lookUpZone
 * @returns {City[]} In the order of `cityTable`: by descending population.
 */
export function parseGazetteer(cityTable, zoneTable, lookUpZone) {
    const zoneCountries = new Map(
        Array.from(zoneTable.matchAll(/^(\w\w)\t\S+\t(\S+)/gm), ([, country, zone]) => [
            zone,
            normalizeZone(zone) && country,
        ]),
    );
    return cityTable
        .trimEnd()
        .split('\n')
        .map((line) => {
            const [name, otherNames, latitudeText, longitudeText, country, region, listedZone] =
                line.split('\t');
            const [latitude, longitude] = [Number(latitudeText), Number(longitudeText)];
            const boundaryZone = lookUpZone(latitude, longitude);
            const zone = zoneCountries.get(boundaryZone) === country ? boundaryZone : listedZone;
            return {
                name,
                region,
                country,
                latitude,
                longitude,
                zone,
                keys: foldText(`${name},${otherNames}`).split(','),
            };
        });
}

/** @param {string} name */
async function fetchDataFile(name) {
    const response = await fetch(`data/${name}`).catch(() => null);
    if (!response?.ok) throw new Error('The list of places could not be fetched from the server. Try again.');
    return response;
}

async function fetchGazetteer() {
    const [cities, zones, lookUpZone] = await Promise.all([
        fetchDataFile('cities.tsv.gz'),
        fetchDataFile('zones.txt'),
        loadBoundaryLookup(),
    ]);
    const cityTable = await new Response(cities.body?.pipeThrough(new DecompressionStream('gzip'))).text();
    return parseGazetteer(cityTable, await zones.text(), lookUpZone);
}

/** @type {Promise<City[]> | null} */
let gazetteerPromise = null;

export function loadGazetteer() {
    gazetteerPromise ??= fetchGazetteer();
    gazetteerPromise.catch(() => (gazetteerPromise = null));
    return gazetteerPromise;
}

/** @param {City} city @returns {string} Such as "Bavaria, Germany". */
export const formatCityContext = ({ region, country }) =>
    [region, COUNTRY_NAMES.of(country)].filter(Boolean).join(', ');

/**
 * Finds "name" or "name, region or country". Exact names precede alternative names, which precede prefixes.
 * @param {City[]} cities
 * @param {string} text
 * @returns {{city: City, isExact: boolean}[]}
 */
export function searchCities(cities, text) {
    const [name, ...qualifiers] = text.split(',').map(foldText);
    if (!name) return [];
    /** @param {City} city */
    function matchesQualifiers(city) {
        const names = [
            city.region,
            city.country,
            COUNTRY_ALIASES[city.country] ?? '',
            COUNTRY_NAMES.of(city.country) ?? '',
        ];
        return qualifiers.every((qualifier) => names.some((item) => foldText(item).startsWith(qualifier)));
    }
    /** @param {(keys: string[]) => boolean} matchesKeys */
    const findMatches = (matchesKeys) =>
        cities.filter((city) => matchesKeys(city.keys) && matchesQualifiers(city));
    const exactMatches = [
        ...findMatches((keys) => keys.slice(0, 2).includes(name)),
        ...findMatches((keys) => keys.includes(name)),
    ];
    const prefixMatches = findMatches((keys) => keys.slice(0, 2).some((key) => key.startsWith(name)));
    return [...new Set([...exactMatches, ...prefixMatches])]
        .slice(0, MAX_RESULTS)
        .map((city) => ({ city, isExact: exactMatches.includes(city) }));
}

/** Returns the nearest city within `radiusKm`, if any. @param {City[]} cities @param {Site} site */
export function findCityAt(cities, { latitude, longitude }, radiusKm = CITY_RADIUS_KM) {
    /** @param {City} city */
    const getDistanceKm = (city) =>
        KM_PER_DEGREE *
        Math.hypot(city.latitude - latitude, (city.longitude - longitude) * Math.cos(toRadians(latitude)));
    return cities
        .filter((city) => getDistanceKm(city) < radiusKm)
        .sort((a, b) => getDistanceKm(a) - getDistanceKm(b))[0];
}
