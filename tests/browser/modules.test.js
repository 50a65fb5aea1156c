// Unit tests of the page's modules that do not need a browser.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';

import { decodeBase64url, encodeBase64url } from '../../client_web/js/lib/base64url.js';
import { decodeMessage } from '../../client_web/js/net/jsonrpc.js';
import {
    getOrientation,
    getCameraBasis,
    getViewDepth,
    projectPolygon,
    unprojectPoint,
    intersectHorizontalPlane,
    projectPoint,
} from '../../client_web/js/math/camera.js';
import {
    aimCameraAt,
    interpolateCameras,
    rotateCamera,
    orbitCamera,
    panCamera,
    zoomCamera,
} from '../../client_web/js/math/camera-transforms.js';
import { computeDistance, getAngleDelta } from '../../client_web/js/math/vector.js';
import { listLeaves, applyMergePatch, getAtPath } from '../../client_web/js/lib/merge-patch.js';
import { Signal, createComputed, createEffect } from '../../client_web/js/lib/signal.js';
import { findSunlitSpans } from '../../client_web/js/time/spans.js';
import {
    getDayStart,
    resolveLocalTime,
    normalizeZone,
    formatDateTime,
} from '../../client_web/js/time/zones.js';
import { quoteShellArgument } from '../../client_web/js/lib/format.js';

const HORIZONTAL_CAMERA = {
    position: [0, 2, 10],
    target: [0, 2, 0],
    up: [0, 1, 0],
    fov: 90,
    projection: 'perspective',
};

function assertNear(actual, expected, tolerance = 1e-5) {
    assert.ok(
        computeDistance([actual].flat(), [expected].flat()) <= tolerance,
        `${actual} is not ${expected}`,
    );
}

/**
 * Calls `callback` with seeded random cameras of both projections at map coordinates, each with a visible
 * point.
 */
function forEachCamera(callback) {
    let state = 1;
    const getRandom = (low, high) =>
        low + ((state = (state * 48271) % 2147483647) / 2147483647) * (high - low);
    for (let run = 0; run < 300; run++) {
        const projection = {
            fov: getRandom(10, 50),
            height: getRandom(1, 20),
            projection: run % 3 ? 'perspective' : 'orthographic',
        };
        const pose = { heading: getRandom(0, 360), pitch: run % 10 ? getRandom(-89.9, -40) : -90 };
        const camera = aimCameraAt(
            projection,
            [getRandom(0, 5e5), 0, getRandom(-6e6, 0)],
            pose,
            getRandom(50, 2000),
        );
        const screenPoint = [getRandom(-1, 1), getRandom(-0.8, 0.8)];
        callback({
            camera,
            pose,
            spot: screenPoint,
            point: intersectHorizontalPlane(camera, screenPoint, 0),
            getRandom,
        });
    }
}

test('north is -Z, east is on the right, and the top edge is half the field of view up', () => {
    assert.deepEqual(getOrientation(HORIZONTAL_CAMERA), { heading: 0, pitch: 0 });
    assertNear(projectPoint(HORIZONTAL_CAMERA, [5, 12, 0]), [0.5, 1]);
    assertNear(getOrientation({ ...HORIZONTAL_CAMERA, target: [9, 2, 10] }).heading, 90);
    assert.equal(projectPoint(HORIZONTAL_CAMERA, [0, 2, 11]), null);
    assert.equal(intersectHorizontalPlane(HORIZONTAL_CAMERA, [0, 0.1], 0), null);
});

test('orientation and projection round-trip', () => {
    forEachCamera(({ camera, pose, spot: screenPoint, point }) => {
        assertNear(getAngleDelta(getOrientation(camera).heading, pose.heading), 0, 1e-3);
        assertNear(getOrientation(camera).pitch, pose.pitch, 1e-3);
        assertNear(point[1], 0);
        assertNear(projectPoint(camera, point), screenPoint);
    });
});

test('orbitCamera preserves the screen position of the pivot and adds no roll', () => {
    forEachCamera(({ camera, pose, spot: screenPoint, point, getRandom }) => {
        const turn = getRandom(-170, 170);
        const next = orbitCamera(camera, point, turn, getRandom(-100, 30));
        assertNear(projectPoint(next, point), screenPoint);
        assertNear(computeDistance(next.position, point), computeDistance(camera.position, point));
        assertNear(getAngleDelta(pose.heading, getOrientation(next).heading), turn, 1e-3);
        assertNear(getCameraBasis(next).right[1], 0);
    });
    assertNear(getOrientation(rotateCamera(HORIZONTAL_CAMERA, 0, 500)).pitch, 85);
});

test('panCamera keeps the anchor point under the pointer, and is bounded at the horizon', () => {
    forEachCamera(({ camera, spot: screenPoint, point, getRandom }) => {
        const to = [getRandom(-1, 1), getRandom(-0.8, 0.8)];
        const next = panCamera(camera, point, screenPoint, to);
        assertNear(projectPoint(next, point), to);
        assertNear(next.position[1], camera.position[1]);
    });
    assertNear(
        panCamera(HORIZONTAL_CAMERA, [0, 0, -90], [0, -0.02], [0, -0.001]).position,
        HORIZONTAL_CAMERA.position,
        5,
    );
});

test('zoomCamera preserves the screen position of its point and scales around it', () => {
    forEachCamera(({ camera, spot: screenPoint, point, getRandom }) => {
        const factor = getRandom(0.3, 3);
        const next = zoomCamera(camera, point, factor);
        const neighbor = unprojectPoint(
            camera,
            [screenPoint[0] + 0.1, screenPoint[1]],
            getViewDepth(camera, point),
        );
        assertNear(projectPoint(next, point), screenPoint);
        assertNear(projectPoint(next, neighbor)[0] - screenPoint[0], 0.1 / factor);
    });
});

test('interpolateCameras matches its endpoints and takes the shortest rotation', () => {
    const from = aimCameraAt(HORIZONTAL_CAMERA, [0, 0, 0], { heading: 350, pitch: -30 }, 1000);
    const to = aimCameraAt(HORIZONTAL_CAMERA, [50, 0, 0], { heading: 10, pitch: -50 }, 10);
    assertNear(interpolateCameras(from, to, 0).position, from.position);
    assertNear(interpolateCameras(from, to, 1 - 1e-9).position, to.position, 1e-3);
    const half = interpolateCameras(from, to, 0.5);
    assertNear(getAngleDelta(getOrientation(half).heading, 0), 0);
    assertNear(computeDistance(half.position, half.target), 100);
});

test('projectPolygon clips vertices behind the camera', () => {
    const screenPoints = projectPolygon(HORIZONTAL_CAMERA, [
        [-1, 0, 0],
        [1, 0, 0],
        [0, 0, 30],
    ]);
    assert.equal(screenPoints.length, 4);
    assert.ok(screenPoints.every(([, y]) => y < 0));
});

test('applyMergePatch removes nulls, shares unchanged subtrees, and accepts any key', () => {
    const before = { a: { b: 1, c: [1] }, d: { e: 2 } };
    const after = applyMergePatch(before, { a: { b: null, c: [2] }, f: { g: null } });
    assert.deepEqual(after, { a: { c: [2] }, d: { e: 2 } });
    assert.equal(after.d, before.d);
    assert.equal(getAtPath({}, ['constructor']), undefined);
    assert.deepEqual(listLeaves(applyMergePatch({}, { ['__proto__']: { turn: 5 } })), [
        { path: ['__proto__', 'turn'], value: 5 },
    ]);
});

test('an effect batches changes, and is disposed when its parent reruns', async () => {
    const [outer, inner, seen] = [new Signal(0), new Signal(1), []];
    const isOdd = createComputed(() => inner.value % 2 === 1);
    createEffect(() => outer.value === 0 && createEffect(() => seen.push(isOdd.value)));
    for (const values of [[2, 4], [6], [7]]) {
        for (const value of values) inner.value = value;
        await null;
    }
    outer.value = 1;
    inner.value = 8;
    await null;
    assert.deepEqual(seen, [true, false, true]);
});

test('decodeMessage splits JSON and payload at the length prefix', () => {
    const { body, payload } = decodeMessage(Uint8Array.from([2, 0, 0, 0, 0x7b, 0x7d, 0xff, 0xd8]).buffer);
    assert.deepEqual([body, [...payload]], [{}, [0xff, 0xd8]]);
});

test('base64url matches Node, and quoteShellArgument round-trips through sh', () => {
    for (const text of ['a', '???>>>', 'Zürich 東京 🌇', `it's $(echo "x") \\ \`y\`\n`]) {
        assert.equal(encodeBase64url(text), Buffer.from(text).toString('base64url'));
        assert.equal(decodeBase64url(encodeBase64url(text)), text);
        assert.equal(
            execFileSync('sh', ['-c', `printf %s ${quoteShellArgument(text)}`], { encoding: 'utf8' }),
            text,
        );
    }
});

test('local times follow daylight saving in both hemispheres', () => {
    const listLocalTimes = (date, time, zone) =>
        resolveLocalTime(date, time, zone).map((timestamp) => formatDateTime(timestamp, zone));
    assert.deepEqual(listLocalTimes('2027-06-21', '12:00', 'Europe/Amsterdam'), [
        '2027-06-21T12:00:00+02:00',
    ]);
    assert.deepEqual(listLocalTimes('2027-06-21', '12:00', 'Australia/Sydney'), [
        '2027-06-21T12:00:00+10:00',
    ]);
    assert.deepEqual(listLocalTimes('2027-01-01', '00:00', 'America/St_Johns'), [
        '2027-01-01T00:00:00-03:30',
    ]);
    assert.deepEqual(listLocalTimes('2027-01-01', '23:59', 'UTC'), ['2027-01-01T23:59:00+00:00']);
    assert.deepEqual(listLocalTimes('2027-03-28', '02:30', 'Europe/Amsterdam'), []);
    assert.deepEqual(listLocalTimes('2027-04-04', '02:30', 'Australia/Sydney'), [
        '2027-04-04T02:30:00+11:00',
        '2027-04-04T02:30:00+10:00',
    ]);
    assert.equal(
        formatDateTime(getDayStart('2027-09-05', 'America/Santiago'), 'America/Santiago'),
        '2027-09-05T01:00:00-03:00',
    );
});

test('normalizeZone gives the names of the time zone database in any letter case', () => {
    for (const zone of [
        'Europe/London',
        'Asia/Kolkata',
        'Europe/Kyiv',
        'America/Port-au-Prince',
        'Asia/Ho_Chi_Minh',
        'UTC',
    ])
        assert.equal(normalizeZone(zone.toLowerCase()), zone);
    for (const name of ['Mars/Olympus', '+01:00', '', null]) assert.equal(normalizeZone(name), null);
});

test('findSunlitSpans merges consecutive sunlit steps', () => {
    const steps = [0, 0.6, 1, 0.4, 1].map((sunlight, start) => ({ start, end: start + 1, sunlight }));
    assert.deepEqual(findSunlitSpans(steps), [
        { start: 1, end: 3 },
        { start: 4, end: 5 },
    ]);
});
