// Which files of an upload become which layers. It needs no browser.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { listMainModels } from '../../client_web/js/net/model-selection.js';

const EXTENSIONS = '.glb .scene.json .city.json .gml .obj .dae .geojson .shp .tif .zip'.split(' ');
const TILES = Array.from({ length: 17 }, (_, index) => `t${index}.glb`).join(' ');

/** Returns the path of each main model, followed by the layers of a generated scene file. */
async function describeUpload(paths) {
    const entries = paths.split(' ').map((path) => ({ path, file: new File([], path) }));
    const models = listMainModels(entries, EXTENSIONS);
    const layers = models[0]?.file.size ? JSON.parse(await models[0].file.text()).layers : {};
    return [
        ...models.map(({ path }) => path),
        ...Object.entries(layers).map(([name, { model }]) => `${name}: ${model}`),
    ];
}

const CASES = [
    ['a directory is one layer', 'v1.2/a.gml v1.2/b.xml v1.2/dtm/h.tif', ['v1.2.scene.json', 'v1.2: v1.2']],
    ['a directory with one model opens that', 'd/a.obj d/a.mtl d/maps/a.png', ['d/a.obj']],
    [
        'chosen files and directories are layers',
        'b.city.json h.tif dtm/1.tif photos/a.png',
        ['b and 2 more.scene.json', 'b: b.city.json', 'dtm: dtm', 'h: h.tif'],
    ],
    ['equal stems get distinct layers', 'b.glb b.gml', ['b and 1 more.scene.json', 'b: b.glb', 'b 2: b.gml']],
    ['many chosen files share a layer', TILES, ['t0 and 16 more.scene.json', 't0: .']],
    ['the server tells metadata from models', 'a.shp a.dbf a.shp.xml', ['a.scene.json', 'a: .']],
    [
        'the server tells textures from terrain',
        'house.obj brick.tif maps/roof.tif',
        ['house.scene.json', 'house: .'],
    ],
    [
        'files that all have generic extensions share a layer',
        'a.xml b.xml',
        ['a and 1 more.scene.json', 'a: .'],
    ],
    [
        'the outermost scene files are offered',
        'd/a.scene.json d/b.scene.json d/c/c.scene.json d/a.glb',
        ['d/a.scene.json', 'd/b.scene.json'],
    ],
    ['nothing is offered without a model', 'a.png b.txt', []],
];

for (const [name, paths, expected] of CASES)
    test(name, async () => assert.deepEqual(await describeUpload(paths), expected));
