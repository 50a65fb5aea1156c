// Measures the event loop's longest iteration for each kind of request, with 1,000 viewers connected.
// Usage: node tests/bench/event-loop.js [FILTER]. Fails if an iteration takes more than 20 ms of CPU time.
import { setTimeout as sleep } from 'node:timers/promises';
import { buildGlb, writeGlb } from '../support/glb.js';
import { fetchMetrics } from '../support/observe.js';
import { connectClient } from '../support/rpc-client.js';
import { writeSavedViews } from '../support/saved-views.js';
import { createTempDirectory, startServer, TINY_VIEW, waitUntil } from '../support/server.js';

const VIEWER_COUNT = 1000;
const MAX_DELAY_MS = 20;
const SITE = { latitude: 52, longitude: 4 };
const CENTURIES = { start: '1850-01-01T00:00:00Z', end: '2150-01-01T00:00:00Z', step_minutes: 1440 };
const LONG_PERIOD_VIEW = { ...TINY_VIEW, output: 'sun_hours', site: SITE, period: CENTURIES };

const model = writeGlb(createTempDirectory());
const server = await startServer([model, '--max-connections', VIEWER_COUNT + 100, '--until-eof']);
const [client, leader] = [await connectClient(server), await connectClient(server)];
const viewers = [];
const repeatCall = (count, ...request) =>
    Promise.all(Array.from({ length: count }, () => client.call(...request)));
const receiveFrames = () => Promise.all(viewers.map((viewer) => viewer.receiveFrame()));

async function connectViewers() {
    const { id } = await leader.call('server.info');
    await leader.call('view.set', { view: TINY_VIEW });
    const connectViewer = async () => {
        const viewer = await connectClient(server);
        viewer.notify('view.set', { view: TINY_VIEW });
        viewer.notify('team.follow', { id });
        viewer.notify('stream.start', { adaptive: false });
        await viewer.receiveFrame();
        // Parsing every viewer's member list would take this process far longer than the server needs.
        const [handleMessage] = viewer.socket.listeners('message');
        viewer.socket.off('message', handleMessage).on('message', (data, isBinary) => {
            if (viewer === viewers.at(-1) || !data.subarray(0, 64).includes('team.changed'))
                handleMessage(data, isBinary);
        });
        viewers.push(viewer);
    };
    while (viewers.length < VIEWER_COUNT) await Promise.all(Array.from({ length: 50 }, connectViewer));
}

async function renameClient() {
    const lastViewer = viewers.at(-1);
    await client.call('team.name', { name: 'Renamed' });
    while (!(await lastViewer.receiveNotification('team.changed')).members.some((m) => m.name === 'Renamed'));
}

async function listSavedViews() {
    writeSavedViews(server, (await client.call('view.get')).view, 1999);
    await Promise.all(viewers.slice(0, 40).map((viewer) => viewer.call('saved.list')));
}

async function cancelAfterProgress(method, params) {
    const other = await connectClient(server);
    await Promise.race([other.call(method, params), other.receiveNotification('progress')]);
    await other.close();
}

/** The server is stopped meanwhile, so that it finds every disconnect in one poll. */
async function disconnectViewers() {
    server.process.kill('SIGSTOP');
    for (const viewer of viewers) viewer.socket.terminate();
    await Promise.all(viewers.map((viewer) => viewer.closed));
    server.process.kill('SIGCONT');
    await waitUntil(async () => (await fetchMetrics(server)).streams === 0);
}

const WORKLOADS = {
    'connect the viewers': connectViewers,
    rename: renameClient,
    'move a view that all follow': () => {
        leader.notify('view.set', { view: { sun: { azimuth: 100 } } });
        return receiveFrames();
    },
    'save a view': () => client.call('saved.put', { name: 'first' }),
    'upload a model': () => server.fetch('/scenes/upload.glb', { method: 'PUT', body: buildGlb() }),
    '40 × saved.list of 2,000 views': listSavedViews,
    '100 × team.list': () => repeatCall(100, 'team.list'),
    '1,000 × rpc.discover': () => repeatCall(1000, 'rpc.discover'),
    '200 × sun.day': () => repeatCall(200, 'sun.day', { date: '2027-06-21', zone: 'UTC', site: SITE }),
    'view.resolve of 300 years': () => client.call('view.resolve', { view: LONG_PERIOD_VIEW }),
    'capture of 300 years': () => cancelAfterProgress('capture', { view: LONG_PERIOD_VIEW }),
    'pick of 300 years': () => cancelAfterProgress('pick', { x: 80, y: 60, view: LONG_PERIOD_VIEW }),
    '1 MiB of JSON': () => client.call('view.set', { view: { sun: Array(340000).fill({}) } }).catch(() => {}),
    '1 MiB in compare.with': () => {
        const view = { compare: { with: { sun: Array(340000).fill({}) } } };
        return client.call('view.resolve', { view }).catch(() => {});
    },
    '1 MiB of object ids': () => {
        const hidden = Array.from({ length: 100000 }, (_, index) => `a${index}`);
        return client.call('view.resolve', { view: { objects: { hidden } } }).catch(() => {});
    },
    '1 MiB by POST /capture': () =>
        server.fetch('/capture', { method: 'POST', body: JSON.stringify({ view: Array(340000).fill({}) }) }),
    '4,000 calls that await an import': () =>
        repeatCall(4000, 'view.resolve', { view: { model: { unit: 2 } } }),
    '4,000 calls that await view.set': () => {
        client.notify('view.set', { view: { model: { unit: 3 } } });
        return repeatCall(4000, 'view.get');
    },
    'batch of 4,096': () => {
        client.socket.send(
            JSON.stringify(Array(4096).fill({ jsonrpc: '2.0', id: 0, method: 'server.info' })),
        );
        return client.receiveNotification('reply');
    },
    '300 MB payload': () => client.call('server.info', {}, Buffer.alloc(300e6)).catch(() => {}),
    'NPY of 2048²': () =>
        client.captureArray({ image: { width: 2048, height: 2048 }, shadow: { technique: 'none' } }, 'depth'),
    'disconnect the viewers at once': disconnectViewers,
};

/** Returns the upper bound of the highest bucket that has gained an iteration. */
function getMaxDelayMs(before, after, clock) {
    const prefix = `loop_delay_seconds_bucket{clock="${clock}",le="`;
    const getIncrease = (name) => after[name] - before[name];
    const name = Object.keys(after).find(
        (key) => key.startsWith(prefix) && getIncrease(key) === getIncrease(`${prefix}+Inf"}`),
    );
    return 1000 * (parseFloat(name.slice(prefix.length)) || Infinity);
}

await client.call('capture', { view: TINY_VIEW });
console.log('Longest iteration, at most (ms):   CPU   wall');
for (const [name, runWorkload] of Object.entries(WORKLOADS)) {
    if (viewers.length > 0 && !name.includes(process.argv[2] ?? '')) continue;
    const before = await fetchMetrics(server);
    await runWorkload();
    await sleep(500);
    const after = await fetchMetrics(server);
    const delaysMs = ['cpu', 'wall'].map((clock) => getMaxDelayMs(before, after, clock));
    console.log(name.padEnd(32), ...delaysMs.map((delayMs) => String(delayMs).padStart(6)));
    if (delaysMs[0] > MAX_DELAY_MS) process.exitCode = 1;
}
await server.kill();
