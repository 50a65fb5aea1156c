// Measures one client's first frame, small capture and upload beside each of several greedy loads, and the
// server's peak memory. Usage: node tests/bench/fairness.js [FILTER].
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { buildGlb, TOWER, writeGlb } from '../support/glb.js';
import { connectClient } from '../support/rpc-client.js';
import { writeSavedViews } from '../support/saved-views.js';
import { createTempDirectory, startServer } from '../support/server.js';

const PROBE_COUNT = 5;
const WARMUP_MS = 1500;
const VIEW_TOKEN = 'view-only-token';
const SMALL_VIEW = { image: { width: 160, height: 120 }, shadow: { resolution: 256 } };
const YEAR_VIEW = {
    ...SMALL_VIEW,
    output: 'sun_hours',
    site: { latitude: 52, longitude: 4 },
    period: { start: '2027-01-01T00:00:00Z', end: '2028-01-01T00:00:00Z', step_minutes: 10 },
};
const CENTURIES = { start: '1850-01-01T00:00:00Z', end: '2150-01-01T00:00:00Z', step_minutes: 1440 };
const LARGE_VIEW = { output: 'depth', shadow: { technique: 'none' }, image: { width: 8192, height: 8192 } };

/** `getRequest` takes a serial number. Each request is followed by another until the server ends. */
const LOADS = {
    '34 year-long captures': {
        socketCount: 1,
        inFlightCount: 34,
        getRequest: (serial) => [
            'capture',
            { view: { ...YEAR_VIEW, image: { width: 160 - (serial % 34), height: 120 } } },
        ],
    },
    '8 × 4 year-long picks': {
        socketCount: 8,
        inFlightCount: 4,
        getRequest: () => ['pick', { x: 80, y: 70, view: YEAR_VIEW }],
    },
    '300 imports': {
        socketCount: 1,
        inFlightCount: 300,
        getRequest: (serial) => ['scene.info', { view: { model: { unit: 2 + serial / 1000 } } }],
    },
    '7 × unread NPY of 8192²': {
        socketCount: 7,
        inFlightCount: 1,
        isPaused: true,
        getRequest: () => ['capture', { view: LARGE_VIEW, format: 'npy' }],
    },
    'view.resolve of 300 years': {
        socketCount: 1,
        inFlightCount: 8,
        getRequest: () => ['view.resolve', { view: { ...YEAR_VIEW, period: CENTURIES } }],
    },
    '40 × saved.list of 2,000': { socketCount: 40, inFlightCount: 1, getRequest: () => ['saved.list'] },
};

let uploadCount = 0;
const PROBES = {
    async frame(server) {
        const viewer = await connectClient(server);
        viewer.notify('view.set', { view: SMALL_VIEW });
        viewer.notify('stream.start', { adaptive: false });
        await viewer.receiveFrame();
        viewer.socket.terminate();
    },
    capture: (server, client) =>
        client.call('capture', { view: { ...SMALL_VIEW, image: { ...SMALL_VIEW.image, samples: 2 } } }),
    async upload(server) {
        const body = buildGlb([[TOWER[1][0], [5, ++uploadCount, 5]]]);
        const response = await server.fetch(`/scenes/upload${uploadCount}.glb`, { method: 'PUT', body });
        if (response.status !== 201) throw new Error(await response.text());
    },
};

/** Returns the median duration of each probe in milliseconds. */
async function measureProbes(server, client) {
    const medians = [];
    for (const runProbe of Object.values(PROBES)) {
        const durations = [];
        while (durations.length < PROBE_COUNT) {
            const startTime = performance.now();
            await runProbe(server, client);
            durations.push(performance.now() - startTime);
        }
        medians.push(Math.round(durations.sort((a, b) => a - b)[PROBE_COUNT >> 1]));
    }
    return medians;
}

async function startLoad(server, { socketCount, inFlightCount, isPaused, getRequest }) {
    let serial = 0;
    const repeatRequest = async (client) => {
        while (client.socket.readyState === client.socket.OPEN)
            await client.call(...getRequest(serial++)).catch(() => sleep(WARMUP_MS));
    };
    for (let index = 0; index < socketCount; index++) {
        const client = await connectClient(server, { token: VIEW_TOKEN });
        if (isPaused) client.socket.pause();
        for (let count = 0; count < inFlightCount; count++) repeatRequest(client);
    }
    await sleep(WARMUP_MS);
}

const printRow = (name, ...cells) => console.log(name.padEnd(26), ...cells.map((cell) => cell.padStart(14)));

const model = writeGlb(createTempDirectory());
printRow('Alone → loaded (ms)', ...Object.keys(PROBES), 'peak MiB');
for (const [name, load] of Object.entries(LOADS)) {
    if (!name.includes(process.argv[2] ?? '')) continue;
    const server = await startServer([model, '--until-eof'], { env: { SHADECAST_VIEW_TOKEN: VIEW_TOKEN } });
    const client = await connectClient(server);
    if (name.includes('saved.list')) writeSavedViews(server, (await client.call('view.get')).view, 2000);
    const aloneMs = await measureProbes(server, client);
    await startLoad(server, load);
    const loadedMs = await measureProbes(server, client);
    const [, peakKib] = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${server.process.pid}/status`, 'utf8'));
    printRow(name, ...aloneMs.map((ms, index) => `${ms} → ${loadedMs[index]}`), String(peakKib >> 10));
    await server.kill();
}
process.exit();
