/**
 * Encodes and decodes WebSocket messages: JSON text, or a little-endian uint32 JSON length, the JSON and a binary
 * payload.
 */

const LENGTH_BYTES = 4;
const utf8 = new TextDecoder();

/** @param {object} body @param {Uint8Array<ArrayBuffer>} [payload] */
export function encodeMessage(body, payload) {
    const text = JSON.stringify(body);
    if (!payload) return text;
    const json = new TextEncoder().encode(text);
    const message = new Uint8Array(LENGTH_BYTES + json.length + payload.length);
    new DataView(message.buffer).setUint32(0, json.length, true);
    message.set(json, LENGTH_BYTES);
    message.set(payload, LENGTH_BYTES + json.length);
    return message;
}

/**
 * The returned payload is a view of `data`, not a copy.
 * @param {string | ArrayBuffer} data
 * @returns {{body: any, payload: Uint8Array<ArrayBuffer>}}
 */
export function decodeMessage(data) {
    if (typeof data === 'string') return { body: JSON.parse(data), payload: new Uint8Array() };
    const length = new DataView(data).getUint32(0, true);
    return {
        body: JSON.parse(utf8.decode(new Uint8Array(data, LENGTH_BYTES, length))),
        payload: new Uint8Array(data, LENGTH_BYTES + length),
    };
}
