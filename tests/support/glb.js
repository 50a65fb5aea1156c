// Builds small glTF models from axis-aligned boxes. A box is [min, max], each [x, y, z].
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** A 100 m square ground slab with its top at y = 0, and a 10 m square, 20 m high tower at its center. */
export const TOWER = [
    [
        [-50, -1, -50],
        [50, 0, 50],
    ],
    [
        [-5, 0, -5],
        [5, 20, 5],
    ],
];

// Three vertices per triangle. Bit N of an index selects the box's min or max on axis N.
const BOX_INDICES = [
    0, 2, 3, 0, 3, 1, 4, 5, 7, 4, 7, 6, 0, 1, 5, 0, 5, 4, 2, 6, 7, 2, 7, 3, 0, 4, 6, 0, 6, 2, 1, 3, 7, 1, 7,
    5,
];

/** Returns a glTF document with 12 triangles per box, and its buffer. `uri` is the buffer's optional path. */
export function buildGltf(boxes = TOWER, uri = undefined) {
    const points = boxes.flatMap((box) =>
        BOX_INDICES.map((bits) => [0, 1, 2].map((axis) => box[(bits >> axis) & 1][axis])),
    );
    const reduceAxes = (reducer) =>
        [0, 1, 2].map((axis) =>
            points.reduce((extremum, point) => reducer(extremum, point[axis]), points[0][axis]),
        );
    const buffer = Buffer.from(Float32Array.from(points.flat()).buffer);
    const document = {
        asset: { version: '2.0' },
        scene: 0,
        scenes: [{ nodes: [0] }],
        nodes: [{ mesh: 0 }],
        meshes: [{ primitives: [{ attributes: { POSITION: 0 } }] }],
        accessors: [
            {
                bufferView: 0,
                componentType: 5126,
                count: points.length,
                type: 'VEC3',
                min: reduceAxes(Math.min),
                max: reduceAxes(Math.max),
            },
        ],
        bufferViews: [{ buffer: 0, byteLength: buffer.length }],
        buffers: [{ byteLength: buffer.length, uri }],
    };
    return { document, buffer };
}

const encodeUint32s = (...values) => Buffer.from(Uint32Array.from(values).buffer);

/** Returns the bytes of a GLB file. */
export function buildGlb(boxes = TOWER) {
    const { document, buffer } = buildGltf(boxes);
    const text = JSON.stringify(document);
    const json = Buffer.from(text.padEnd(Math.ceil(text.length / 4) * 4));
    const chunks = Buffer.concat([
        encodeUint32s(json.length),
        Buffer.from('JSON'),
        json,
        encodeUint32s(buffer.length),
        Buffer.from('BIN\0'),
        buffer,
    ]);
    return Buffer.concat([Buffer.from('glTF'), encodeUint32s(2, 12 + chunks.length), chunks]);
}

/** Writes `directory`/`name`.glb and returns its path. */
export function writeGlb(directory, name = 'tower', boxes = TOWER) {
    const path = join(directory, `${name}.glb`);
    writeFileSync(path, buildGlb(boxes));
    return path;
}
