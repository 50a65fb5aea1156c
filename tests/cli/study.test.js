import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { after, before, test } from 'node:test';

import { writeCityJson } from '../support/cityjson.js';
import { createBox } from '../support/sites.js';
import { TOWER, writeGlb } from '../support/glb.js';
import { runCommand, startServer, createTempDirectory, waitUntil } from '../support/server.js';
import { connectClient } from '../support/rpc-client.js';

const models = createTempDirectory();
const tower = writeGlb(models);
const SITE = { latitude: 52, longitude: 0 };
const FAST_ARGS = [
    '--zone',
    'Europe/London',
    '--site',
    '52,0',
    '--width',
    400,
    '--step',
    240,
    '--dates',
    '2027-03-21',
];

let server;
before(async () => {
    const park = writeGlb(models, 'park', [
        TOWER[0],
        [
            [-5, 9.5, -5],
            [5, 10, 5],
        ],
    ]); // a flat treetop, 10 m up
    const street = writeCityJson(join(models, 'street.city.json'), 28992, [155000, 463000], {
        home: { box: createBox(-10, 20, 0, 10, 30, 9) },
        shed: { box: createBox(-5, -10, 0, 5, -5, 3) },
    });
    server = await startServer([tower, park, street]);
});
after(() => server.stop());

async function runStudy(model, ...args) {
    const outputDirectory = join(createTempDirectory(), 'study');
    const result = await runCommand(['study', model, '--out', outputDirectory, ...args]);
    const readOutput = (name) => readFileSync(join(outputDirectory, name), 'utf8');
    const readCsvRows = (name) =>
        readOutput(name)
            .trim()
            .split('\r\n')
            .slice(1)
            .map((row) => row.split(','));
    return { ...result, outputDirectory, readOutput, readCsvRows };
}

const assertNear = (actual, expected, tolerance) =>
    assert.ok(
        Math.abs(actual - expected) <= tolerance,
        `${actual} is not within ${tolerance} of ${expected}`,
    );

test('study compares a proposed box with the existing site', async () => {
    const name = '=<b>Green</b> & "co"';
    const { status, stdout, stderr, outputDirectory, readOutput, readCsvRows } = await runStudy(
        tower,
        ...FAST_ARGS,
        ...[
            '--times',
            '12:07',
            '--box',
            '20,6,15',
            '--at',
            '30,20',
            '--area',
            `${name}: 22,12 38,12 38,16 22,16`,
        ],
    );
    assert.equal(status, 0, stderr);
    assert.equal(stdout, `${join(outputDirectory, 'index.html')}\n`);
    const hours = ['change', 'existing', 'proposed'].map((suffix) => `hours-2027-03-21-${suffix}`);
    assert.deepEqual(readdirSync(outputDirectory).sort(), [
        'area-1-test-1-2027-03-21-existing.png',
        'area-1-test-1-2027-03-21-proposed.png',
        'areas.geojson',
        ...hours.flatMap((stem) => [`${stem}.png`, `${stem}.tif`]),
        'index.html',
        'overview.png',
        'plan-2027-03-21-1207+0000-existing.png',
        'plan-2027-03-21-1207+0000-proposed.png',
        'shadows.csv',
        'study-manifest.json',
        'study.json',
        'sun-hours.csv',
        'verdicts.csv',
    ]);

    // At solar noon the shadow is a rectangle, as wide as the box.
    const [[time, azimuth, elevation, added, isClipped]] = readCsvRows('shadows.csv');
    assert.equal(time, '2027-03-21T12:07:00+00:00');
    assertNear(azimuth, 180, 0.2);
    assertNear(added, (20 * 15) / Math.tan((elevation * Math.PI) / 180), 15);
    assert.equal(isClipped, 'no');

    // The sun is above the horizon at the 10:00, 14:00 and 18:00 steps. The area is directly north of the box.
    const [existing, proposed] = readCsvRows('sun-hours.csv');
    assert.deepEqual(existing.slice(0, 4), [`"'=<b>Green</b> & ""co"""`, '2027-03-21', 'existing', '64.0']);
    assertNear(existing[4], 12, 0.1);
    assertNear(proposed[9], 7.6, 0.4);

    const html = readOutput('index.html');
    assert.ok(html.includes('=&lt;b&gt;Green&lt;/b&gt; &amp; &quot;co&quot;') && !html.includes('<b>'));
    assert.equal(html.match(/<img [^>]*src="data:image\/jpeg;base64,/g).length, 8);
    assert.doesNotMatch(html, /<script|<link|https?:/);
});

test('a range of days gives daily means, from a running server', async () => {
    const { status, stderr, outputDirectory, readCsvRows } = await runStudy(
        'tower',
        ...FAST_ARGS,
        ...[
            '--url',
            `${server.url}/#token=${server.token}`,
            '--dates',
            '2027-03-10..2027-03-11',
            '--frame',
            '0,30,40',
        ],
    );
    assert.equal(status, 0, stderr);
    assert.ok(existsSync(join(outputDirectory, 'hours-2027-03-10_2027-03-11.png')));
    const [[, date, , area, mean]] = readCsvRows('sun-hours.csv');
    assert.equal(date, '2027-03-10_2027-03-11');
    assertNear(area, 40 * 30, 1);
    assertNear(mean, 8, 0.05); // south of the tower, with the sun up at 10:00 and 14:00
});

test('a proposed model is placed on the ground, and polar night has zero sun hours', async () => {
    const shed = writeGlb(models, 'shed', [
        [
            [700, 300, 700],
            [708, 305, 704],
        ],
    ]);
    const { status, stderr, readOutput, readCsvRows } = await runStudy(
        tower,
        ...FAST_ARGS,
        ...[
            '--site',
            '80,0',
            '--dates',
            '2027-12-21',
            '--times',
            '12:00',
            '--proposal',
            shed,
            '--at=-30,20',
            '--roofs',
        ],
    );
    assert.equal(status, 0, stderr);
    assert.match(
        readOutput('index.html'),
        /measures 8.0 m by 4.0 m and is 5.0 m high.*easting -30.00, northing -20.00, height 0.00/s,
    );
    assert.deepEqual(readCsvRows('sun-hours.csv')[1].slice(4, 10), [
        '0.00',
        '0.00',
        '0.00',
        '2.00',
        '0.00',
        '0.00',
    ]);
});

test('sun.area measures the ground beneath a tree, whatever the camera', async () => {
    const client = await connectClient(server);
    const period = { start: '2027-03-21T11:37:00Z', end: '2027-03-21T12:37:00Z', step_minutes: 60 };
    const polygon = [
        [-10, -20],
        [10, -20],
        [10, 5],
        [-10, 5],
    ];
    const measureArea = (overrides) =>
        client.call('sun.area', {
            view: { scene: 'park', site: SITE, period, ...overrides },
            polygon,
            hours: 0.5,
        });
    const statistics = await measureArea({});
    assertNear(statistics.area, 500, 1e-9);
    assertNear(statistics.share, 1 - (10 * 10.63) / 500, 0.005); // the treetop's shadow, and that of its edge
    assert.deepEqual(
        await measureArea({ camera: { fov: 5 }, lod: { error: 9 }, shadow: { technique: 'none' } }),
        statistics,
    );
    await client.close();
});

test('--remove-at removes the existing building at a position, and the document has its id', async () => {
    const scheme = { scene: 'box', scale: [20, 5, 20], position: [155000, 0, -462993] };
    const { status, stderr, readOutput } = await runStudy(
        'street',
        ...['--url', `${server.url}/#token=${server.token}`, ...FAST_ARGS, '--times', '12:00', '--map'],
        ...['--remove-at', '155000,462993', '--remove-at', '155001,462993'],
        ...[
            '--layer',
            'scheme',
            '--view',
            JSON.stringify({ layers: { scheme }, objects: { hidden_classes: ['vegetation'] } }),
        ],
    );
    assert.equal(status, 0, stderr);
    assert.deepEqual(JSON.parse(readOutput('study.json')).scenarios[0].remove, ['shed']);
});

test('a model that is edited between the requests of a study gives an error, and no output', async () => {
    const directory = createTempDirectory();
    const editedServer = await startServer([writeGlb(directory)]);
    // The command reads this FIFO after its first requests, and before it starts the study.
    const areasPath = join(directory, 'areas.wkt');
    execFileSync('mkfifo', [areasPath]);
    const result = runStudy(
        'tower',
        ...['--url', `${editedServer.url}/#token=${editedServer.token}`, ...FAST_ARGS],
        ...['--times', '12:00', '--areas', areasPath],
    );
    const areasFile = await open(areasPath, 'w');
    writeGlb(directory, 'tower', [TOWER[1]]);
    const client = await connectClient(editedServer);
    await waitUntil(async () => (await client.call('scene.info')).triangles === 12);
    await areasFile.writeFile('POLYGON ((10 10, 20 10, 20 20, 10 10))');
    await areasFile.close();
    const { status, stderr, outputDirectory } = await result;
    await editedServer.stop();
    assert.deepEqual([status, existsSync(outputDirectory)], [1, false]);
    assert.match(stderr, /scene "tower" changed during the run/);
});

test('a directory, and files with --merge, give the figures of one model', async () => {
    const directory = createTempDirectory();
    const boxes = [-12, 2].map((x) => [
        [x, 0, -5],
        [x + 10, 20, 5],
    ]);
    const files = boxes.map((box, index) => writeGlb(directory, `tile-${index}`, [box]));
    const args = [...FAST_ARGS, '--times', '12:00', '--area', 'Park: -15,-30 15,-30 15,-8 -15,-8'];
    const inputs = [
        [writeGlb(createTempDirectory(), 'whole', boxes)],
        [`${directory}/`],
        [...files, '--merge'],
        [files[0]],
    ];
    const tables = [];
    for (const input of inputs) {
        const { status, stderr, readCsvRows } = await runStudy(...input, ...args);
        assert.equal(status, 0, stderr);
        tables.push(readCsvRows('sun-hours.csv'));
    }
    assert.deepEqual(tables[1], tables[0]);
    assert.deepEqual(tables[2], tables[0]);
    assert.notDeepEqual(tables[3], tables[0]);
});

test('invalid options are reported, and no output is written', async () => {
    const remote = ['--url', `${server.url}/#token=${server.token}`];
    const cases = [
        [['--site', '52,0'], /--zone Europe/],
        [[...FAST_ARGS, '--zone', 'Europe/Londen'], /unknown time zone "Europe\/Londen"/],
        [[...FAST_ARGS, '--dates', '2027-03-28', '--times', '1:30'], /1:30 on 2027-03-28 does not exist/],
        [[...FAST_ARGS, '--dates', '2027-10-31', '--times', '1:30'], /happens twice/],
        [[...FAST_ARGS, '--dates', '21/3/2027'], /--dates: "21\/3\/2027" is not a date/],
        [[...FAST_ARGS, '--site', '152,0'], /site.latitude must be/],
        [[...FAST_ARGS, '--box', '10,10,30'], /--box needs --at/],
        [[...FAST_ARGS, '--area', 'Park: 0,0 9,9 9,0 0,9'], /--area Park: polygon crosses itself/],
        [[...FAST_ARGS, '--view', '{"shadows": {}}'], /--view: unknown field shadows/],
        [[...remote, '--zone', 'UTC'], /has no georeference; give --site/],
        [[...remote, ...FAST_ARGS, '--box', '10,10,30', '--at', '9000,0'], /far from the model/],
        [[...remote, ...FAST_ARGS, '--remove-at', '30,20'], /no building at easting 30, northing -20/],
        [[...remote, ...FAST_ARGS, '--layer', 'shed'], /shed is not a layer/],
    ];
    for (const [args, message] of cases) {
        const { status, stderr, outputDirectory } = await runStudy('tower', ...args);
        assert.ok(status === 1 || status === 2, stderr);
        assert.match(stderr, message);
        assert.ok(!existsSync(outputDirectory));
    }
});

test('a study file names its own files, and the options add to it', async () => {
    writeFileSync(join(models, 'lawn.wkt'), 'POLYGON ((20 -40, 30 -40, 30 -30, 20 -30, 20 -40))');
    const path = join(models, 'lawn.study.json');
    const view = { scene: 'tower.glb', site: SITE };
    writeFileSync(
        path,
        JSON.stringify({
            version: 1,
            zone: 'UTC',
            view,
            areas: 'lawn.wkt',
            times: [],
            plans: { width: 400 },
        }),
    );
    const period = { start: '2027-03-21T10:00:00Z', end: '2027-03-21T13:00:00Z', step_minutes: 60 };
    const { status, stderr, readCsvRows } = await runStudy(
        path,
        '--view',
        JSON.stringify({ period }),
        '--hours',
        4,
    );
    assert.equal(status, 0, stderr);
    assert.deepEqual(readCsvRows('sun-hours.csv')[0].slice(0, 5), [
        '"Area 1"',
        '2027-03-21',
        'existing',
        '100.0',
        '3.00',
    ]);
    assert.match(stderr, /0 pass, 1 fail/);
    assert.match((await runStudy(path, join(models, 'park.glb'))).stderr, /does not use .*park\.glb/);
});

test("the importer's warnings are on the terminal and in the report", async () => {
    const model = join(models, 'unpainted.obj');
    writeFileSync(model, 'mtllib absent.mtl\nusemtl brick\nv 0 0 0\nv 9 0 0\nv 9 9 0\nf 1 2 3\n');
    const { status, stderr, readOutput } = await runStudy(model, ...FAST_ARGS, '--times', '');
    assert.equal(status, 0, stderr);
    assert.match(stderr, /warning: unpainted: .*absent.mtl/);
    assert.match(readOutput('index.html'), /<li>Model unpainted: [^<]*absent.mtl/);
});
