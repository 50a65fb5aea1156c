// Runs `shadecast capture` on small views, and reads what it wrote.
import { createHash } from 'node:crypto';
import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { after } from 'node:test';
import { writeGlb } from './glb.js';
import { createTempDirectory, runCommand, startServer } from './server.js';

export const SMALL_VIEW = { image: { width: 32, height: 18 }, shadow: { resolution: 256, cascades: 1 } };
export const formatView = (index) => JSON.stringify({ sun: { azimuth: (index * 7.31) % 360 } });
export const formatViews = (count) =>
    Array.from({ length: count }, (_, index) => `${formatView(index)}\n`).join('');
export const computeSha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');
export const hashFiles = (directory) =>
    readdirSync(directory).map((name) => [name, computeSha256(readFileSync(join(directory, name)))]);
export const listImages = (directory) => readdirSync(directory).filter((name) => /^\d/.test(name));
export const readManifest = (directory, name = 'manifest.jsonl') =>
    readFileSync(join(directory, name), 'utf8')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line));
export const formatSummary = (captured, current, failed = 0) =>
    `${captured} captured, ${current} up to date, ${failed} failed\n`;

export const buildArgs = (outputDirectory, ...extraArgs) => [
    'capture',
    '--views',
    '-',
    '--out',
    outputDirectory,
    '--set',
    JSON.stringify(SMALL_VIEW),
    ...extraArgs,
];
const formatLink = (server) => `${server.url}/#token=${server.token}`;
export const runCapture = (server, input, outputDirectory, ...extraArgs) =>
    runCommand(buildArgs(outputDirectory, '--url', formatLink(server), ...extraArgs), { input });

/** Starts a server with one model, and stops it after the file's tests. */
export async function startCaptureServer() {
    const model = writeGlb(createTempDirectory());
    const server = await startServer([model]);
    after(() => server.stop());
    return { server, url: formatLink(server), model };
}
