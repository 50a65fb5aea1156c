// Frame streams, presence and following.
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { buildGlb, writeGlb } from '../support/glb.js';
import { receiveFramesUntil, fetchMetrics, parseJpeg } from '../support/observe.js';
import {
    createMultipassView,
    startServer,
    createTempDirectory,
    TINY_VIEW,
    waitUntil,
} from '../support/server.js';
import { connectClient } from '../support/rpc-client.js';

let server;
before(async () => (server = await startServer([writeGlb(createTempDirectory())])));
after(() => server.stop());

async function startViewer(t, options = { adaptive: false, max_fps: 0 }, view = TINY_VIEW) {
    const client = await connectClient(server);
    t.after(() => client.close());
    client.notify('view.set', { view, tag: 0 });
    await client.call('stream.start', options);
    return client;
}

const setSunAzimuth = (client, tag) =>
    client.notify('view.set', { view: { sun: { azimuth: tag % 360 } }, tag });
const receiveTaggedFrame = async (client, tag) =>
    (await receiveFramesUntil(client, (frame) => frame.tag === tag)).at(-1);

/** Asserts that no frame is pending. Two round trips through the render queue flush any that is due. */
async function assertNoPendingFrames(client) {
    for (let i = 0; i < 2; i++) await client.call('pick', { view: TINY_VIEW, x: 0, y: 0 });
    assert.deepEqual(client.getUnread('frame'), []);
}

test('a non-adaptive frame equals its capture, and is sent only after a view change', async (t) => {
    const client = await startViewer(t);
    const first = await client.receiveFrame();
    assert.deepEqual([first.seq, first.tag, first.width, first.height, first.final], [1, 0, 160, 90, true]);
    assert.deepEqual(
        parseJpeg(first.payload),
        parseJpeg((await client.call('capture', { view: TINY_VIEW })).payload),
    );
    await assertNoPendingFrames(client);

    client.notify('view.set', { view: { sun: { azimuth: 200 } } });
    const second = await client.receiveFrame();
    assert.deepEqual([second.seq, second.tag], [2, null]);
    assert.notDeepEqual(second.payload, first.payload);
    await assert.rejects(client.call('stream.ack', { seq: 3 }), { code: -32602, message: /seq/ });

    await client.call('stream.stop');
    setSunAzimuth(client, 1);
    await assertNoPendingFrames(client);
});

test('superseded views are not rendered', async (t) => {
    const client = await startViewer(t);
    await client.receiveFrame();
    const before = await fetchMetrics(server);
    for (let tag = 1; tag <= 1000; tag++) setSunAzimuth(client, tag);
    // Acknowledging earlier would allow a further frame for each one that renders while the views are applied.
    await client.call('view.get');
    const tags = (await receiveFramesUntil(client, (frame) => frame.tag === 1000)).map((frame) => frame.tag);
    assert.deepEqual(
        tags,
        [...new Set(tags)].sort((a, b) => a - b),
    );
    assert.ok(tags.length <= 17);
    assert.equal(
        (await fetchMetrics(server)).frames_rendered_total - before.frames_rendered_total,
        tags.length,
    );
});

test('frames stop without acks, and one ack resumes with the latest view', async (t) => {
    const client = await startViewer(t);
    await client.receiveFrame();
    for (let tag = 1; tag <= 20; tag++) {
        setSunAzimuth(client, tag);
        await client.call('capture', { view: TINY_VIEW }); // gives the renderer time for a frame
    }
    const waiting = client.getUnread('frame');
    assert.ok(waiting.length >= 1 && waiting.length <= 16);
    client.notify('stream.ack', { seq: waiting.at(-1).seq });
    await receiveTaggedFrame(client, 20);
});

test('max_fps limits the frame rate', async (t) => {
    const startTime = Date.now();
    const client = await startViewer(t, { adaptive: false, max_fps: 4 });
    for (let tag = 0; tag < 4; setSunAzimuth(client, ++tag)) await receiveTaggedFrame(client, tag);
    assert.ok(Date.now() - startTime >= 700);
});

test('an adaptive stream ends on a full frame of the last view, then idles', async (t) => {
    const view = {
        ...TINY_VIEW,
        image: { width: 480, height: 32, quality: 60 },
        shadow: { resolution: 256, cascades: 1 },
    };
    const client = await startViewer(t, {}, view);
    const first = await client.receiveFrame();
    assert.equal(parseJpeg(first.payload).width, first.width);
    assert.ok(!first.final && first.width >= 320 && first.samples === 1);
    setSunAzimuth(client, 1);
    const last = (await receiveFramesUntil(client, (frame) => frame.final && frame.tag === 1)).at(-1);
    const image = { ...view.image, quality: 95, samples: last.samples };
    const capture = await client.call('capture', { view: { ...view, image, sun: { azimuth: 1 } } });
    assert.deepEqual(parseJpeg(last.payload), {
        ...parseJpeg(capture.payload),
        width: 480,
        fullChroma: true,
    });
    await sleep(500);
    assert.deepEqual([(await fetchMetrics(server)).jobs, client.getUnread('frame')], [0, []]);
});

test('new input preempts refinement', async (t) => {
    const client = await startViewer(t, {}, createMultipassView(1024));
    await client.receiveFrame();
    assert.equal((await client.receiveNotification('progress')).id, null);
    setSunAzimuth(client, 1);
    const frames = await receiveFramesUntil(client, (frame) => frame.tag === 1);
    assert.ok(frames.every((frame) => frame.samples === 1));
});

test('followers share one render, keep their image size, and stop following when they change the view', async (t) => {
    const leader = await startViewer(t);
    const smaller = { ...TINY_VIEW, image: { width: 64, height: 48 } };
    const followers = [await startViewer(t), await startViewer(t), await startViewer(t, undefined, smaller)];
    const clients = [leader, ...followers];
    await Promise.all(clients.map((client) => client.receiveFrame()));
    const { you } = await leader.call('team.list');
    for (const follower of followers) await follower.call('team.follow', { id: you });
    const { id } = await followers[0].call('server.info');
    await assert.rejects(leader.call('team.follow', { id }), { code: -32602 });
    await assert.rejects(leader.call('team.follow', { id: 1e9 }), { code: -32001 });

    const before = await fetchMetrics(server);
    setSunAzimuth(leader, 33);
    const frames = await Promise.all(clients.map((client) => client.receiveFrame()));
    assert.deepEqual(
        frames.map((frame) => frame.width),
        [160, 160, 160, 64],
    );
    assert.deepEqual(frames[1].payload, frames[0].payload);
    assert.equal((await fetchMetrics(server)).frames_rendered_total - before.frames_rendered_total, 2);
    assert.equal((await followers[0].receiveNotification('team.view')).view.sun.azimuth, 33);

    await followers[0].call('view.set', { view: { sun: { elevation: 5 } } });
    await followers[1].call('view.set', { view: { image: { quality: 50 } } });
    await leader.call('view.set', { view: { sun: { azimuth: 44 } } });
    const results = await Promise.all(followers.map((client) => client.call('view.get')));
    assert.deepEqual(
        results.map(({ view }) => view.sun.azimuth),
        [33, 44, 44],
    );
});

test('team.changed is broadcast when a member joins, is renamed, follows or leaves', async (t) => {
    const observer = await startViewer(t);
    const peer = await connectClient(server);
    const { id } = await peer.call('server.info');
    const waitForTeamChange = async (predicate) => {
        for (;;) if (predicate(await observer.receiveNotification('team.changed'))) return;
    };
    await observer.call('team.follow', { id });
    await peer.call('team.name', { name: '<i>Å</i>' });
    const isRenamed = (member) => member.id === id && member.name === '<i>Å</i>' && member.scene === 'tower';
    await waitForTeamChange(({ members }) => members.some(isRenamed));
    await peer.close();
    await waitForTeamChange(({ members }) =>
        members.every((member) => member.id !== id && member.following === null),
    );
});

test('deleting a scene sends an error to its stream and frees its GPU memory', async (t) => {
    const { scene_memory_bytes: before } = await fetchMetrics(server);
    assert.equal((await server.fetch('/scenes/gone.glb', { method: 'PUT', body: buildGlb() })).status, 201);
    const client = await startViewer(t, undefined, { ...TINY_VIEW, scene: 'gone' });
    await client.receiveFrame();
    assert.ok((await fetchMetrics(server)).scene_memory_bytes > before);
    await client.call('scene.delete', { scene: 'gone' });
    await client.receiveNotification('scene.changed');
    assert.equal((await client.receiveNotification('error')).code, -32001);
    await waitUntil(async () => (await fetchMetrics(server)).scene_memory_bytes <= before);
    client.notify('view.set', { view: { scene: 'tower' }, tag: 1 });
    await receiveTaggedFrame(client, 1);
});
