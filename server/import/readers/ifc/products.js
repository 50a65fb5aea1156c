// Converts the products of an IFC model to GLB: a node for each, named by its GlobalId.
import { AttributeReader } from './attributes.js';
import { getEntity, getTypeName, listEntityIds } from './entities.js';
import { FLOATS_PER_VERTEX, markGlass } from './glazing.js';
import { removeNonphysicalRepresentations } from './representations.js';

/** @typedef {import('./entities.js').IfcModel} IfcModel */

const VIRTUAL_TYPES =
    /^Ifc(Space|SpatialZone|ExternalSpatialElement|Opening\w+|VoidingFeature|VirtualElement|Annotation|Grid)$/i;
const VIRTUAL_PREDEFINED_TYPES = /^PROVISIONFOR(VOID|SPACE)$/;
const GLTF_UNSIGNED_INT = 5125;
const GLTF_FLOAT = 5126;
const Z_UP_FROM_Y_UP = [1, 0, 0, 0, 0, 0, 1, 0, 0, -1, 0, 0, 0, 0, 0, 1];

/** @param {number} encoded */
function decodeSrgb(encoded) {
    return encoded <= 0.04045 ? encoded / 12.92 : ((encoded + 0.055) / 1.055) ** 2.4;
}

class GlbBuilder {
    /** @type {Record<'nodes' | 'meshes' | 'materials' | 'accessors' | 'bufferViews', object[]>} */
    arrays = { nodes: [], meshes: [], materials: [], accessors: [], bufferViews: [] };
    /** @type {Uint8Array[]} */
    chunks = [];
    byteLength = 0;
    /** @type {Map<string, number>} */
    indexByKey = new Map();

    /**
     * Returns the index of the new item.
     * @param {keyof GlbBuilder['arrays']} array
     * @param {object} item
     */
    addItem(array, item) {
        return this.arrays[array].push(item) - 1;
    }

    /**
     * @param {'meshes' | 'materials'} array
     * @param {string} key
     * @param {() => object} createItem
     */
    getOrAddItem(array, key, createItem) {
        const index = this.indexByKey.get(array + key) ?? this.addItem(array, createItem());
        this.indexByKey.set(array + key, index);
        return index;
    }

    /**
     * @param {Float32Array | Uint32Array} values
     * @param {{count: number, type: string, componentType: number}} accessor
     * @param {number} [byteStride]
     */
    addAccessor(values, accessor, byteStride) {
        const { byteLength } = values;
        const bufferView = this.addItem('bufferViews', {
            buffer: 0,
            byteOffset: this.byteLength,
            byteLength,
            byteStride,
        });
        this.chunks.push(new Uint8Array(values.buffer, values.byteOffset, byteLength));
        this.byteLength += byteLength;
        return this.addItem('accessors', { bufferView, ...accessor });
    }

    /** @param {number} rootNode */
    serialize(rootNode) {
        const document = {
            asset: { version: '2.0' },
            scenes: [{ nodes: [rootNode] }],
            buffers: [{ byteLength: this.byteLength }],
            ...this.arrays,
        };
        const text = Buffer.from(JSON.stringify(document));
        const json = Buffer.concat([text, Buffer.alloc(-text.length & 3, ' ')]);
        /** @param {(string | number)[]} words */
        const encodeWords = (...words) =>
            Buffer.from(
                Uint32Array.from(words, (word) =>
                    typeof word === 'string' ? Buffer.from(word).readUInt32LE() : word,
                ).buffer,
            );
        const header = encodeWords('glTF', 2, 28 + json.length + this.byteLength, json.length, 'JSON');
        return [header, json, encodeWords(this.byteLength, 'BIN\0'), ...this.chunks];
    }
}

/**
 * Returns the items that have triangles and finite coordinates.
 * @param {IfcModel} model
 * @param {import('web-ifc').FlatMesh['geometries']} geometries
 * @returns {import('./glazing.js').Item[]}
 */
function readItems({ api, id }, geometries) {
    return Array.from({ length: geometries.size() }, (_, index) => {
        const { geometryExpressID, color, flatTransformation } = geometries.get(index);
        const geometry = api.GetGeometry(id, geometryExpressID);
        const vertices = api.GetVertexArray(geometry.GetVertexData(), geometry.GetVertexDataSize());
        const indices = api.GetIndexArray(geometry.GetIndexData(), geometry.GetIndexDataSize());
        geometry.delete();
        return {
            id: geometryExpressID,
            vertices,
            indices,
            matrix: flatTransformation,
            color: [color.x, color.y, color.z, color.w],
        };
    }).filter(
        ({ vertices, indices, matrix }) =>
            indices.length >= 3 && vertices.every(Number.isFinite) && matrix.every(Number.isFinite),
    );
}

/**
 * Returns the mesh index. web-ifc recomputes a geometry for each product, with that product's openings, so meshes
 * are shared by their content.
 * @param {GlbBuilder} glb
 * @param {import('./glazing.js').Item} item
 */
function getOrAddMesh(glb, { id, vertices, indices, color }) {
    const baseColorFactor = [...color.slice(0, 3).map(decodeSrgb), color[3] > 0 ? color[3] : 0.1];
    const material = glb.getOrAddItem('materials', String(baseColorFactor), () => ({
        pbrMetallicRoughness: { baseColorFactor },
        alphaMode: 'BLEND',
    }));
    const checksum = vertices.reduce((sum, value, index) => sum + value * Math.sqrt(index + 1), 0);
    return glb.getOrAddItem('meshes', `${id} ${material} ${indices.length} ${checksum}`, () => {
        const positions = {
            count: vertices.length / FLOATS_PER_VERTEX,
            type: 'VEC3',
            componentType: GLTF_FLOAT,
        };
        const primitive = {
            attributes: { POSITION: glb.addAccessor(vertices, positions, 4 * FLOATS_PER_VERTEX) },
            indices: glb.addAccessor(indices, {
                count: indices.length,
                type: 'SCALAR',
                componentType: GLTF_UNSIGNED_INT,
            }),
            material,
        };
        return { primitives: [primitive] };
    });
}

/**
 * A reference to a missing shape counts as a representation.
 * @param {IfcModel} model
 * @param {number} expressId
 */
function hasRepresentation(model, expressId) {
    const shape = getEntity(model, expressId)?.Representation;
    return Boolean(shape) && getEntity(model, shape)?.Representations?.length !== 0;
}

/**
 * @param {IfcModel} model
 * @param {Set<number>} handledIds
 */
function listUnconvertedElements(model, handledIds) {
    const ids = listEntityIds(model, model.webIfc.IFCELEMENT, true).filter(
        (expressId) =>
            !handledIds.has(expressId) &&
            !VIRTUAL_TYPES.test(getTypeName(model, expressId)) &&
            hasRepresentation(model, expressId),
    );
    return ids.length
        ? [
              `${ids.length} elements have a shape without triangles, such as #${ids[0]} (${getTypeName(model, ids[0])})`,
          ]
        : [];
}

/**
 * @param {IfcModel} model
 * @param {{translation: number[], rotation: number}} worldFromProject
 */
export function convertProducts(model, { translation, rotation }) {
    const glb = new GlbBuilder();
    const attributeReader = new AttributeReader(model);
    /** @type {Map<number, number>} */
    const nodeById = new Map();
    /** @type {number[]} */
    const virtualIds = [];
    removeNonphysicalRepresentations(model);
    model.api.StreamAllMeshes(model.id, ({ expressID, geometries }) => {
        const items = VIRTUAL_TYPES.test(getTypeName(model, expressID)) ? [] : readItems(model, geometries);
        if (!items.length) return;
        const { name, extras } = attributeReader.describeProduct(expressID);
        if (VIRTUAL_PREDEFINED_TYPES.test(String(extras.predefined_type))) {
            virtualIds.push(expressID);
            return;
        }
        markGlass(items, extras);
        const children = items.map((item) =>
            glb.addItem('nodes', { mesh: getOrAddMesh(glb, item), matrix: item.matrix }),
        );
        nodeById.set(expressID, glb.addItem('nodes', { name, extras, children }));
    });
    const project = glb.addItem('nodes', { matrix: Z_UP_FROM_Y_UP, children: [...nodeById.values()] });
    const world = glb.addItem('nodes', {
        translation,
        rotation: [0, 0, Math.sin(rotation / 2), Math.cos(rotation / 2)],
        children: [project],
    });
    return {
        glb: glb.serialize(world),
        geometryErrors: listUnconvertedElements(model, new Set([...nodeById.keys(), ...virtualIds])),
        warnings: attributeReader.properties.listWarnings(),
    };
}
