// The study methods: verdicts, the placement of proposals, GIS input and output, and stored studies.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, before, test } from 'node:test';

import { writeCityJson } from '../support/cityjson.js';
import { writeGlb } from '../support/glb.js';
import { connectClient } from '../support/rpc-client.js';
import { createTempDirectory, startServer } from '../support/server.js';
import { assertNear, createBox, createRectangle, GROUND, SITE } from '../support/sites.js';
import { buildEpw } from '../support/weather.js';

// The origin of the Dutch grid, EPSG:28992, and its position in degrees.
const [EAST, NORTH] = [155000, 463000];
const ORIGIN_DEGREES = [5.3872035, 52.1551723];

let server, client;
before(async () => {
    const directory = createTempDirectory();
    server = await startServer([
        writeCityJson(join(directory, 'street.city.json'), 28992, [EAST, NORTH], {
            home: { box: createBox(-10, 20, 0, 10, 30, 9) },
            shed: { box: createBox(-5, -10, 0, 5, -5, 3) },
        }),
        // The party wall at east = 0 is in neither house.
        writeCityJson(join(directory, 'row.city.json'), 28992, [EAST, NORTH], {
            west: { box: createBox(-8, 0, 0, 0, 10, 9), omittedFace: 5 },
            east: { box: createBox(0, 0, 0, 8, 10, 9), omittedFace: 4 },
        }),
        writeGlb(directory, 'walled', [GROUND, createBox(-99, 0, 0, 99, 8, 1)]),
        writeGlb(directory, 'thick', [
            createBox(-100, -3, -100, 100, 0, 100),
            createBox(-5, 0, -5, 5, 20, 5),
        ]),
        writeGlb(directory, 'hillside', [
            createBox(-5, 122, -5, 5, 130, 5),
            createBox(0, 0, -700, 10, 8, -690),
        ]),
        writeGlb(directory, 'house', [createBox(0, -1.55, 0, 9, 6.5, 9)]),
    ]);
    client = await connectClient(server);
});
after(async () => {
    await client.close();
    await server.stop();
});

const createStudy = (scene, fields) => ({
    version: 1,
    zone: 'UTC',
    dates: ['2027-03-21'],
    view: { scene, site: scene === 'street' ? null : SITE, period: { step_minutes: 60 } },
    ...fields,
});
const runStudy = (scene, fields) =>
    client.call('study.run', { study: createStudy(scene, fields), files: false });
const parseFile = (kind, text, scene = 'street') =>
    client.call('study.parse', { kind, view: { scene } }, Buffer.from(text));

test('a share that was under the target and falls is a failure, and one that stays is not', async () => {
    const scenarios = [
        { name: 'Slab', add: [{ box: [190, 2, 60], at: [0, -5] }] },
        { name: 'Kiosk', add: [{ box: [2, 2, 2], at: [0, 80] }] },
    ];
    const { verdicts, summary, areas } = await runStudy('walled', {
        time_range: ['9:00', '15:00'],
        scenarios,
        areas: [{ rings: [createRectangle(-4, 0, 4, 18)] }],
    });
    assertNear(verdicts[0].former, 100 * (1 - 8 / Math.tan((38.3 * Math.PI) / 180) / 18), 2);
    assert.deepEqual(
        verdicts.map(({ value, ratio, status, verdict }) => [value, ratio, status, verdict]),
        [
            [0, 0, 'fail', 'Not met, and reduced'],
            [verdicts[0].former, 1, 'unchanged', 'Not met, as now'],
        ],
    );
    assert.deepEqual(
        summary.map(({ failed }) => failed),
        [1, 0],
    );
    assert.deepEqual(
        areas[0].results.map(({ shadow }) => shadow.length),
        [0, 1, 0],
    );
});

test('under a criterion that allows a loss, a window with no loss passes', async () => {
    const { verdicts } = await runStudy('street', {
        standard: 'bre209',
        scenarios: [{ add: [{ box: [2, 2, 2], at: [EAST, NORTH + 60] }] }],
        windows: [{ position: [EAST, NORTH - 4, 0.5], azimuth: 180 }],
    });
    const [{ value, ratio, status, verdict }] = verdicts;
    assert.ok(value < 27);
    assert.deepEqual([ratio, status, verdict], [1, 'pass', 'Under the target, with no loss']);
});

test('a house without a party wall stays built over when its neighbor is removed', async () => {
    const { areas, warnings } = await runStudy('row', {
        scenarios: [{ remove: ['west'], add: [{ box: [2, 2, 5], at: [EAST + 2, NORTH + 5] }] }],
        areas: [{ rings: [createRectangle(EAST - 8, NORTH - 4, EAST + 8, NORTH + 8)] }],
    });
    assert.deepEqual(
        areas[0].results.map(({ built_area }) => built_area),
        [128, 64],
    );
    assert.match(warnings.join(), /overlaps an existing building/);
});

test('one error names every misplaced window', async () => {
    const windows = [20, 5, 6, 7].map((north) => ({ name: `W${north}`, position: [EAST, NORTH + north, 2] }));
    await assert.rejects(
        runStudy('street', { windows }),
        /window W5: there is no facade.*Also misplaced: W6, W7$/,
    );
});

test('a proposal stands on the ground, with its foundations below it', async () => {
    const resolveAddition = async (scene, addition) => {
        const result = await client.call('study.resolve', {
            study: createStudy(scene, { scenarios: [{ add: [addition] }] }),
        });
        const { additions, view } = result.scenarios[1];
        return { ...result, ...additions[0], lowestHeight: view.layers[additions[0].layer].position[1] };
    };
    const house = await resolveAddition('thick', { scene: 'house', at: [30, 30] });
    assert.deepEqual(house.position, [30, 30, 0]);
    assertNear(house.lowestHeight, -1.55, 1e-3);
    const overlapping = await resolveAddition('thick', { box: [4, 4, 30], at: [0, 0] });
    assert.equal(overlapping.lowestHeight, 0);
    assert.match(overlapping.warnings[0], /overlaps an existing building/);
    const neighbor = await resolveAddition('hillside', { box: [4, 4, 9], at: [20, 0] });
    assert.equal(neighbor.lowestHeight, 122);
    assert.match(neighbor.assumptions[0], /assumed from the bases/);
    await assert.rejects(resolveAddition('street', { scene: 'house' }), /coordinates of its own.*--at/);
});

test('bre209 judges 21 March and the windows, and every file has the same figures', async () => {
    const study = createStudy('street', {
        standard: 'bre209',
        dates: ['2027-06-21'],
        times: [],
        scenarios: [{ remove: ['shed'], add: [{ box: [200, 10, 60], at: [EAST, NORTH - 5] }] }],
        areas: [{ name: 'Garden', rings: [createRectangle(EAST - 8, NORTH + 5, EAST + 8, NORTH + 25)] }],
        windows: [
            { name: 'South', position: [EAST, NORTH + 20.2, 2] },
            { name: 'North', position: [EAST, NORTH + 30, 2], azimuth: 0 },
            { name: 'Shed', position: [EAST, NORTH - 10, 2] },
        ],
        plans: { width: 400, frame: [EAST, NORTH, 100] },
    });
    const result = await client.call('study.run', { study }, Buffer.from(buildEpw(52)));
    const listVerdicts = (subject) =>
        result.verdicts.filter((row) => row.subject === subject).map((row) => row.verdict);
    assert.deepEqual(listVerdicts('Garden'), ['Adverse (25 % is built over and left out)']);
    assert.equal(result.verdicts[0].date, '21 March 2027');
    assert.deepEqual(listVerdicts('South'), ['Adverse', 'Adverse', 'Adverse']);
    assert.deepEqual(listVerdicts('North'), ['Met', 'Not tested: faces north', 'Not tested: faces north']);
    assert.deepEqual(listVerdicts('Shed'), ['Demolished', 'Demolished', 'Demolished']);
    assertNear(result.areas[0].results[0].built_area, 80, 1.5);

    const readFile = (name) => {
        const { offset, size } = result.files.find((file) => file.name === name);
        return result.payload.subarray(offset, offset + size);
    };
    assert.equal(readFile(JSON.parse(readFile('study.json')).weather).toString(), buildEpw(52));
    const { former, value, ratio } = result.verdicts[1];
    const cells = [former.toFixed(1), value.toFixed(1), ratio.toFixed(2)];
    assert.ok(readFile('verdicts.csv').includes(cells.join(',')));
    assert.ok(readFile('index.html').includes(cells.join('</td><td>')));
    const { crs, features } = JSON.parse(readFile('windows.geojson'));
    assert.deepEqual(
        [crs.properties.name, features[1].properties.vsc],
        ['urn:ogc:def:crs:EPSG::28992', value],
    );
    const tiePoint = Buffer.from(Float64Array.of(0, 0, 0, EAST - 50, NORTH + 37.5, 0).buffer);
    assert.ok(readFile('hours-2027-03-21-change.tif').includes(tiePoint));
});

test('the other standards test their own days, and a copy can be changed', async () => {
    const fields = {
        scenarios: [{ add: [{ box: [10, 10, 40], at: [EAST, NORTH - 20] }] }],
        areas: [{ rings: [createRectangle(EAST - 2, NORTH, EAST + 2, NORTH + 4)] }],
        windows: [{ position: [EAST, NORTH + 20, 2] }],
    };
    const listDates = ({ verdicts }) => verdicts.map(({ date }) => date);
    const ceqr = await runStudy('street', { ...fields, standard: 'ceqr', zone: 'Europe/Amsterdam' });
    assert.deepEqual(listDates(ceqr), ['21 December 2027', '21 March 2027', '6 May 2027', '21 June 2027']);
    assert.match(ceqr.verdicts[3].verdict, /from 11:\d\d to 13:\d\d \(standard time\)/);
    assert.deepEqual(listDates(await runStudy('street', { ...fields, standard: 'tno-light' })), [
        '19 February 2027 to 21 October 2027',
    ]);
    await assert.rejects(runStudy('street', { ...fields, standard: 'en17037' }), /min_elevation/);
    const standard = (await client.call('study.standards')).standards.find(({ name }) => name === 'en17037');
    standard.criteria = [{ ...standard.criteria[0], needs_min_elevation: false, target: 20 }];
    assert.equal((await runStudy('street', { ...fields, standard })).verdicts[0].status, 'fail');
});

test('en17037 tests the chosen day, whatever the year of the other dates', async () => {
    const study = createStudy('street', {
        standard: 'en17037',
        dates: ['2026-12-21', '2027-02-01'],
        windows: [{ position: [EAST, NORTH + 20, 2] }],
    });
    study.view.period.min_elevation = 10;
    const { verdicts } = await client.call('study.run', { study, files: false });
    assert.deepEqual(new Set(verdicts.map(({ date }) => date)), new Set(['1 February 2027']));
});

test('a shadow that reaches a metre into a large park is timed as on its edge', async () => {
    // At noon the shadow is 12.7 m long.
    const { areas } = await runStudy('street', {
        time_range: ['11:00', '12:30'],
        scenarios: [{ add: [{ box: [10, 2, 10], at: [EAST + 60, NORTH - 12.7] }] }],
        areas: [160, 0.5].map((depth) => ({
            rings: [createRectangle(EAST + 20, NORTH, EAST + 100, NORTH + depth)],
        })),
    });
    const [park, edge] = areas.map(({ results }) => results[1].shadow);
    assert.equal(edge.length, 1);
    assert.deepEqual(park, edge);
});

test('a window is demolished with its building, or else measured in each proposal that has a facade there', async () => {
    const { verdicts } = await runStudy('street', {
        standard: 'bre209',
        scenarios: [8, 20, 30].map((height) => ({
            remove: ['shed'],
            add: [{ box: [10, 5, height], at: [EAST, NORTH - 7.5] }],
        })),
        windows: [2, 10].map((height) => ({ position: [EAST, NORTH - 10, height] })),
    });
    assert.deepEqual(
        verdicts
            .filter(({ quantity }) => /sky/.test(quantity))
            .map(({ value }) => value && Math.round(value)),
        [null, null, null, 40, null, 40],
    );
});

test('an addition never replaces a layer of the view or another addition', async () => {
    const add = [{ box: [2, 2, 2], at: [EAST, NORTH + 60] }];
    const resolveStudy = (layers, additions) =>
        client.call('study.resolve', {
            study: createStudy('street', {
                view: { scene: 'street', layers },
                scenarios: [{ add: additions }],
            }),
        });
    const [, proposed] = (await resolveStudy({}, add)).scenarios;
    const [existing, extended] = (await resolveStudy(proposed.view.layers, add)).scenarios;
    const countVisibleLayers = ({ view }) =>
        Object.values(view.layers).filter(({ visible }) => visible).length;
    assert.deepEqual([existing, extended].map(countVisibleLayers), [1, 2]);
    await assert.rejects(
        resolveStudy({}, [{ layer: 'street' }, { layer: 'street' }]),
        /add\[1\].*already adds/,
    );
});

test('windows as spreadsheets save them equal those of a clean file', async () => {
    const { windows } = await parseFile(
        'windows',
        'name,easting,northing,height,azimuth\nW1,155000.5,463020,2.5,180\n',
    );
    assert.deepEqual(windows, [{ name: 'W1', position: [155000.5, 463020, 2.5], azimuth: 180 }]);
    for (const text of [
        '\ufeffSurvey of 3 May;;\r\n\r\nName;X;Y;Height (m);Facing\r\nW1;155000,5;463020;2,5;S\r\n;;;;\r\n',
        'NAME\tEASTING\tNORTHING\tZ\tAZIMUTH\r"W1"\t155 000,50\t463.020,0\t 2.5 \t180°',
        'id,WKT,azimuth\nW1,POINT Z (155000.5 463020 2.5),180',
    ])
        assert.deepEqual((await parseFile('windows', text)).windows, windows, text);
    await assert.rejects(
        parseFile('windows', 'x,y,z\n155000,463020,2\n\n155000,463020,high'),
        /line 4: the height/,
    );
    await assert.rejects(parseFile('windows', 'x,y,z\n155000,463020,2,5'), /line 2 has more fields/);
    await assert.rejects(parseFile('windows', 'x,y,z\n155000,-463020,2'), /line 2: .*wrong sign/);
});

test('areas come from WKT with holes, and from GeoJSON in degrees', async () => {
    const rings = [
        createRectangle(EAST, NORTH, EAST + 9, NORTH + 9),
        createRectangle(EAST + 1, NORTH + 1, EAST + 2, NORTH + 2),
    ];
    const formatRing = (ring) => `(${[...ring, ring[0]].map((vertex) => vertex.join(' '))})`;
    assert.deepEqual((await parseFile('areas', `polygon (${rings.map(formatRing).join(',\n')})`)).areas, [
        { name: 'Area 1', rings },
    ]);
    const [longitude, latitude] = ORIGIN_DEGREES;
    const geometry = {
        type: 'Polygon',
        coordinates: [createRectangle(longitude, latitude, longitude + 1e-4, latitude + 1e-4)],
    };
    const features = [{ type: 'Feature', properties: { Name: 'Lawn' }, geometry }];
    const [area] = (await parseFile('areas', JSON.stringify({ features }))).areas;
    assert.equal(area.name, 'Lawn');
    assertNear(Math.hypot(area.rings[0][0][0] - EAST, area.rings[0][0][1] - NORTH), 0, 1);
    features.push({ type: 'Feature', geometry: { type: 'Point', coordinates: ORIGIN_DEGREES } });
    await assert.rejects(
        parseFile('areas', JSON.stringify({ features })),
        /feature 2: an area must be a Polygon/,
    );
    await assert.rejects(parseFile('areas', JSON.stringify(geometry), 'thick'), /degrees/);
});

test('a stored study runs by name, and an invalid one is not stored', async () => {
    const study = createStudy('thick', {
        title: 'Lawn',
        areas: [{ rings: [createRectangle(20, 0, 24, 4)] }],
    });
    await client.call('study.save', { name: 'lawn', study });
    await assert.rejects(
        client.call('study.save', { name: 'next', study: { ...study, version: 2 } }),
        /newer/,
    );
    assert.deepEqual(await client.call('study.list'), [{ name: 'lawn', title: 'Lawn', scene: 'thick' }]);
    assert.deepEqual(await client.call('study.get', { name: 'lawn' }), { name: 'lawn', study });
    assert.deepEqual(
        await client.call('study.run', { name: 'lawn', files: false }),
        await client.call('study.run', { study, files: false }),
    );
    await client.call('study.delete', { name: 'lawn' });
    await assert.rejects(client.call('study.run', { name: 'lawn' }), { code: -32001 });
});

test('a verdict says when most of its area is built over', async () => {
    const ring = [
        [-10, 20],
        [10, 20],
        [10, 32.5],
        [-10, 32.5],
    ].map(([east, north]) => [EAST + east, NORTH + north]);
    const study = {
        version: 1,
        view: { scene: 'street' },
        zone: 'Europe/Amsterdam',
        dates: ['2027-06-21'],
        areas: [{ name: 'Plot', rings: [ring] }],
    };
    const { verdicts } = await client.call('study.run', { study, files: false });
    assert.match(verdicts[0].verdict, /\(80 % is built over and left out\)$/);
});
