// Place search and time zones, on the data files that the real server supplies.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import lookUpZone from '@photostructure/tz-lookup';

import { parseCoordinates } from '../../client_web/js/places/coordinates.js';
import { findCityAt, parseGazetteer, searchCities } from '../../client_web/js/places/gazetteer.js';
import { normalizeZone } from '../../client_web/js/time/zones.js';
import { startServer } from '../support/server.js';

test('parseCoordinates accepts decimal commas, hemispheres, minutes and seconds', () => {
    for (const [text, latitude, longitude] of [
        [' 51.92, 4.48 ', 51.92, 4.48],
        ['51.92,4.48', 51.92, 4.48],
        ['51.92 4.48', 51.92, 4.48],
        ['(48, 11)', 48, 11],
        ['48,1; 11,5', 48.1, 11.5],
        ['48,1, 11,5', 48.1, 11.5],
        ['51,92 4,48', 51.92, 4.48],
        ['−12;-77', -12, -77],
        ['33.9° s 70.6°W', -33.9, -70.6],
        ['4.48E 51.92N', 51.92, 4.48],
        ['S33.9 W70.6', -33.9, -70.6],
        [`51°30'26"N 0°07'39"W`, 51.50722, -0.1275],
        ['51° 30′ 26″ N, 0° 7′ 39″ W', 51.50722, -0.1275],
        ['N 51° 30.5 W 000° 07.5', 51.50833, -0.125],
        ['-0°30, 10°', -0.5, 10],
    ]) {
        const site = parseCoordinates(text);
        assert.ok(
            site && Math.hypot(site.latitude - latitude, site.longitude - longitude) < 1e-5,
            `${text}: ${JSON.stringify(site)}`,
        );
    }
    for (const text of ['', 'Delft', 'Essen', '51N 4N', `51°75' 4°`, '52'])
        assert.equal(parseCoordinates(text), null, text);
    for (const text of ['48,137', '91, 0', '51 30 4', '48,1,11'])
        assert.throws(() => parseCoordinates(text), text);
});

test('a city keeps its listed zone if the browser does not know the newer one', () => {
    const cityTable = 'Coyhaique\t\t-45.57\t-72.07\tCL\tAysen\tAmerica/Santiago\n';
    for (const [newZone, expected] of [
        ['America/Punta_Arenas', 'America/Punta_Arenas'],
        ['America/Not_Yet_Known', 'America/Santiago'],
    ])
        assert.equal(
            parseGazetteer(cityTable, `CL\t-4534-07204\t${newZone}\n`, () => newZone)[0].zone,
            expected,
        );
});

test('the gazetteer finds cities by local, ASCII and alternative names, with their current zones', async () => {
    const server = await startServer(['--gpu', 'software']);
    const fetchBytes = async (name) => Buffer.from(await (await server.fetch(`/data/${name}`)).arrayBuffer());
    const cities = parseGazetteer(
        String(gunzipSync(await fetchBytes('cities.tsv.gz'))),
        String(await fetchBytes('zones.txt')),
        lookUpZone,
    );
    await server.stop();

    for (const [text, zone] of Object.entries({
        Rotterdam: 'Europe/Amsterdam',
        munich: 'Europe/Berlin',
        München: 'Europe/Berlin',
        Cologne: 'Europe/Berlin',
        Tromso: 'Europe/Oslo',
        'São Paulo': 'America/Sao_Paulo',
        'sao paulo': 'America/Sao_Paulo',
        Mumbai: 'Asia/Kolkata',
        北京: 'Asia/Shanghai',
        Dandong: 'Asia/Shanghai',
        Saratov: 'Europe/Saratov',
        London: 'Europe/London',
        'London, Canada': 'America/Toronto',
        'Paris, Texas': 'America/Chicago',
        'New York': 'America/New_York',
    })) {
        const [match] = searchCities(cities, text);
        assert.deepEqual([match?.city.zone, match?.isExact], [zone, true], text);
    }
    assert.equal(searchCities(cities, 'Rotterd')[0].isExact, false);
    assert.equal(findCityAt(cities, { latitude: 40.125, longitude: 124.39 }).zone, 'Asia/Shanghai');
    assert.deepEqual(
        [...new Set(cities.map(({ zone }) => zone))].filter((zone) => !normalizeZone(zone)),
        [],
    );
});
