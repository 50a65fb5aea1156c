// Parses server metrics and JPEG headers, and collects stream frames.

/** Returns the samples of /metrics, keyed by name and labels without the `shadecast_` prefix. */
export async function fetchMetrics(server) {
    const text = await (await server.fetch('/metrics')).text();
    const samples = [...text.matchAll(/^shadecast_(\S+) (\S+)$/gm)];
    return Object.fromEntries(samples.map(([, name, value]) => [name, Number(value)]));
}

/** Parses a baseline JPEG's headers. Equal scan data and quantization tables imply equal pixels. */
export function parseJpeg(bytes) {
    const segments = new Map();
    let offset = 2;
    for (; bytes[offset + 1] !== 0xda; offset += 2 + bytes.readUInt16BE(offset + 2)) {
        if (!segments.has(bytes[offset + 1])) segments.set(bytes[offset + 1], bytes.subarray(offset + 4));
    }
    const header = segments.get(0xc0);
    return {
        height: header.readUInt16BE(1),
        width: header.readUInt16BE(3),
        fullChroma: header[7] === 0x11,
        firstQuantizer: segments.get(0xdb)[1],
        scan: bytes.subarray(offset),
    };
}

/** Acknowledges frames until one satisfies `predicate`, and returns all of them. */
export async function receiveFramesUntil(client, predicate) {
    const frames = [];
    do frames.push(await client.receiveFrame());
    while (!predicate(frames.at(-1)));
    return frames;
}
