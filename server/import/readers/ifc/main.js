// Converts IFC files for ifc_process.c, until it closes the channel. Each request is one message, the file.
// Each response is two: a JSON summary, or {error}, and a GLB in meters with Z up. A message is a 32-bit
// little-endian size followed by that many bytes.
import { readSync, writeSync } from 'node:fs';
import { createRequire } from 'node:module';

import { getEntity } from './entities.js';
import { convertProducts } from './products.js';
import { readProject } from './project.js';

const CHANNEL_DESCRIPTOR = 3;
const MAX_LOGGED_ERRORS = 1e6;
const MAX_REPORTED_ERRORS = 5;
const BYTE_ORDER_MARK = Buffer.from([0xef, 0xbb, 0xbf]);

/** web-ifc reports unsupported or malformed entities only on the console. @type {Set<string>} */
const loggedErrors = new Set();
/** @param {unknown} message */
console.log = console.error = (message) => {
    const match = /\[error\]\s*(?:\[.*?\]\s*)?(.*)/.exec(String(message));
    if (match && loggedErrors.size < MAX_LOGGED_ERRORS) loggedErrors.add(match[1].slice(0, 200));
};

/**
 * web-ifc builds a profile without the optional Position correctly, but logs an error for it.
 * @param {import('./entities.js').IfcModel} model
 */
function listLoggedErrors(model) {
    return [...loggedErrors]
        .filter((message) => {
            const entity = getEntity(model, Number(/expected REF (\d+)/.exec(message)?.[1] ?? 0) || null);
            return !(entity?.ProfileType && entity.Position === null);
        })
        .slice(0, MAX_REPORTED_ERRORS);
}

/** @param {number} size */
function readBytes(size) {
    const bytes = Buffer.allocUnsafe(size);
    for (let offset = 0; offset < size; ) {
        const count = readSync(CHANNEL_DESCRIPTOR, bytes, offset, size - offset, null);
        if (count === 0) process.exit(0);
        offset += count;
    }
    return bytes;
}

/** @param {Uint8Array[]} chunks */
function writeMessage(chunks) {
    const size = Uint32Array.of(chunks.reduce((sum, chunk) => sum + chunk.length, 0));
    for (const chunk of [new Uint8Array(size.buffer), ...chunks])
        for (let offset = 0; offset < chunk.length; ) offset += writeSync(CHANNEL_DESCRIPTOR, chunk, offset);
}

/**
 * @param {typeof import('web-ifc')} webIfc
 * @param {import('web-ifc').IfcAPI} api
 * @param {Buffer} bytes
 * @returns {{summary: object, glb: Uint8Array[]}}
 */
function convertFile(webIfc, api, bytes) {
    const id = api.OpenModel(bytes.subarray(bytes.subarray(0, 3).equals(BYTE_ORDER_MARK) ? 3 : 0));
    if (id < 0) return { summary: { error: 'the schema is not IFC2X3, IFC4 or IFC4X3' }, glb: [] };
    const model = { webIfc, api, id };
    const { worldFromProject, ...project } = readProject(model);
    const { glb, geometryErrors, warnings } = convertProducts(model, worldFromProject);
    const summary = {
        ...project,
        schema: api.GetModelSchema(id),
        geometry_errors: [...geometryErrors, ...listLoggedErrors(model)],
        warnings,
    };
    api.CloseModel(id);
    return { summary, glb };
}

/** @type {typeof import('web-ifc')} */
const webIfc = createRequire(import.meta.url)('./web-ifc-api-node.cjs');
const api = new webIfc.IfcAPI();
await api.Init(undefined, true);
api.SetLogLevel(webIfc.LogLevel.LOG_LEVEL_ERROR);
for (;;) {
    const bytes = readBytes(readBytes(4).readUInt32LE());
    loggedErrors.clear();
    let result;
    try {
        result = convertFile(webIfc, api, bytes);
    } catch (error) {
        result = { summary: { error: `web-ifc cannot read the file: ${error}` }, glb: [] };
    }
    writeMessage([Buffer.from(JSON.stringify(result.summary))]);
    writeMessage(result.glb);
}
