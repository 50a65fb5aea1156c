// Builds small CityJSON models from axis-aligned boxes.
import { writeFileSync } from 'node:fs';

// Bit N of an index selects the box's min or max on axis N.
const BOX_FACES = [
    [0, 2, 3, 1],
    [4, 5, 7, 6],
    [0, 1, 5, 4],
    [2, 6, 7, 3],
    [0, 4, 6, 2],
    [1, 3, 7, 5],
];

/** `buildings` maps ids to {box, attributes, omittedFace}, the last an index into BOX_FACES. A box is [min, max] in [east, north, up], relative to `origin`. Returns `path`. */
export function writeCityJson(path, epsgCode, origin, buildings) {
    const vertices = [];
    const objects = Object.entries(buildings).map(([id, { box, attributes, omittedFace }]) => {
        const boundaries = [
            BOX_FACES.filter((_, i) => i !== omittedFace).map((face) => [
                face.map((index) => vertices.length + index),
            ]),
        ];
        for (let bits = 0; bits < 8; bits++)
            vertices.push([0, 1, 2].map((axis) => box[(bits >> axis) & 1][axis]));
        return [id, { type: 'Building', attributes, geometry: [{ type: 'Solid', lod: '1', boundaries }] }];
    });
    const metadata = { referenceSystem: `https://www.opengis.net/def/crs/EPSG/0/${epsgCode}` };
    const transform = { scale: [1, 1, 1], translate: [...origin, 0] };
    const CityObjects = Object.fromEntries(objects);
    writeFileSync(
        path,
        JSON.stringify({ type: 'CityJSON', version: '2.0', transform, metadata, CityObjects, vertices }),
    );
    return path;
}
