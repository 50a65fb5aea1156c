/** Camera commands, with limits that scale with the scene. */
import { applyMergePatch } from '../lib/merge-patch.js';
import { createComputed } from '../lib/signal.js';
import {
    aimCameraAt,
    getEquivalentDistance,
    interpolateCameras,
    orbitCamera,
    rotateCamera,
    zoomCamera,
} from '../math/camera-transforms.js';
import {
    SCREEN_CENTER,
    getCameraBasis,
    getFocusDistance,
    getHalfViewHeight,
    getOrientation,
    getViewDepth,
    intersectHorizontalPlane,
    isOrthographic,
    orientCamera,
    translateCamera,
    unprojectPoint,
} from '../math/camera.js';
import {
    UP,
    addVectors,
    clampValue,
    computeDistance,
    getDirection,
    lerpVectors,
    scaleVector,
} from '../math/vector.js';
import { callMethod } from '../net/connection.js';
import { editDocument, getMember, watchForReplacement } from '../state/document.js';
import { getTopHeight, getTransformedSceneBounds } from '../state/layers.js';
import { coalesceCalls } from '../state/query.js';
import { getCamera, getFloorHeight, getSceneSize, sceneMetadata, toViewCamera } from '../state/scene.js';
import { getNorthAzimuth } from '../state/sun.js';
import { showError } from '../state/toasts.js';
import { addImageSize, getSetting, patchView, view } from '../state/view.js';
import { findGroundPoint, findSurfaceBelow, measureRayDistance, pickScreenPoint } from '../viewport/pick.js';

/**
 * @typedef {import('../math/camera.js').Camera} Camera
 * @typedef {import('../math/camera.js').ScreenPoint} ScreenPoint
 * @typedef {import('../math/vector.js').Vector} Vector
 * @typedef {{point: Vector}} Anchor A point under the pointer: an estimate until `pick` returns the surface.
 */

/** In metres, and metres per second. */
const EYE_HEIGHT = 1.7;
const WALKING_SPEED = 4;
const CLEAR_VIEW_DISTANCE = 40;
const HEADING_OFFSETS = [0, 30, -30, 60, -60, 90, -90, 120, -120, 150, -150, 180];
const ANIMATION_MS = 450;
const OBLIQUE_PITCH = -40;
/** Camera distances, as multiples of the diagonal of the framed bounds. */
const OBJECT_FRAMING_RANGE = 3;
const SCENE_FRAMING_RANGE = 1.3;
/** As multiples of the scene size. */
const MIN_RANGE = 1e-4;
const MAX_RANGE = 10;

export const isWalking = () => getMember('navigation') === 'walk';
/** @param {boolean} isOn */
const setWalking = (isOn) => editDocument({ navigation: isOn ? 'walk' : null });
export const isPlan = createComputed(() => getSetting('camera', 'projection') === 'orthographic');
let animationId = 0;

/** @param {Camera} next */
const setCamera = (next) =>
    patchView({ camera: isOrthographic(next) ? next : { ...next, height: null, surface: null } });

/**
 * Applies `move` immediately and cancels any animation. Does nothing while the scene loads.
 * @param {(camera: Camera) => Camera} move
 */
export function updateCamera(move) {
    cancelAnimationFrame(animationId);
    const camera = getCamera();
    if (camera) setCamera(move(camera));
}

/** @param {(camera: Camera) => Camera} destination */
function animateCamera(destination) {
    const from = getCamera();
    if (!from) return;
    const [to, startTime, isReplaced] = [destination(from), performance.now(), watchForReplacement()];
    const duration = matchMedia('(prefers-reduced-motion: reduce)').matches ? 0 : ANIMATION_MS;
    (function stepAnimation() {
        if (isReplaced()) return;
        const fraction = duration && Math.min(1, (performance.now() - startTime) / duration);
        const isFinished = !duration || fraction === 1;
        updateCamera(() =>
            isFinished ? to : interpolateCameras(from, to, fraction * fraction * (3 - 2 * fraction)),
        );
        if (!isFinished) animationId = requestAnimationFrame(stepAnimation);
    })();
}

/**
 * Returns an estimated anchor immediately; `refined` resolves once `pick` has corrected it.
 * @param {ScreenPoint} screenPoint
 * @returns {Anchor & {refined: Promise<unknown>}}
 */
export function createAnchor(screenPoint) {
    const camera = getCamera();
    if (!camera) return { point: [0, 0, 0], refined: Promise.resolve() };
    const planePoint =
        camera.position[1] > camera.target[1]
            ? intersectHorizontalPlane(camera, screenPoint, Math.max(camera.target[1], getFloorHeight()))
            : null;
    const maxDepth = Math.max(3 * getFocusDistance(camera), getSceneSize());
    /** @type {Anchor & {refined: Promise<unknown>}} */
    const anchor = {
        point:
            planePoint && getViewDepth(camera, planePoint) < maxDepth
                ? planePoint
                : unprojectPoint(camera, screenPoint, getFocusDistance(camera)),
        refined: pickScreenPoint(screenPoint).then(
            (hit) =>
                hit &&
                hit.depth < maxDepth &&
                (anchor.point = unprojectPoint(camera, screenPoint, hit.depth)),
            showError,
        ),
    };
    return anchor;
}

/**
 * Returns whether `next` is below both the ground and the current camera height.
 * @type {(camera: Camera, next: Camera) => boolean}
 */
const movesBelowGround = (camera, next) =>
    next.position[1] < Math.min(camera.position[1], getFloorHeight() + MIN_RANGE * getSceneSize());

/** @type {(pivot: Vector, yawDelta: number, pitchDelta: number) => void} */
export const orbitView = (pivot, yawDelta, pitchDelta) =>
    updateCamera((camera) => {
        if (isWalking()) return rotateCamera(camera, yawDelta, pitchDelta);
        const next = orbitCamera(camera, pivot, yawDelta, isOrthographic(camera) ? 0 : pitchDelta);
        return movesBelowGround(camera, next) ? orbitCamera(camera, pivot, yawDelta, 0) : next;
    });

/** @type {(camera: Camera, point: Vector, factor: number) => Camera} */
function zoomWithinLimits(camera, point, factor) {
    const range = (isOrthographic(camera) ? camera.height : getViewDepth(camera, point)) / getSceneSize();
    if (range <= 0) return camera;
    const next = zoomCamera(
        camera,
        point,
        clampValue(factor, Math.min(1, MIN_RANGE / range), Math.max(1, MAX_RANGE / range)),
    );
    return movesBelowGround(camera, next) ? camera : next;
}

/** In walk mode, zooming moves the camera forward. @type {(point: Vector, factor: number) => void} */
export function zoomView(point, factor) {
    if (isWalking()) moveCamera([0, 0, -3 * Math.log(factor)]);
    else updateCamera((camera) => zoomWithinLimits(camera, point, factor));
}

/** @param {number} factor */
export async function zoomAtCenter(factor) {
    const anchor = createAnchor(SCREEN_CENTER);
    await anchor.refined;
    if (isWalking()) zoomView(anchor.point, factor);
    else animateCamera((camera) => zoomWithinLimits(camera, anchor.point, factor));
}

/** Searches downward from eye height, so that the camera climbs curbs and stairs but not roofs. */
const snapToGround = coalesceCalls(async (/** @type {Vector} */ eye) => {
    const isReplaced = watchForReplacement();
    const ground = await findSurfaceBelow(addVectors(eye, UP, -EYE_HEIGHT), EYE_HEIGHT);
    if (ground && isWalking() && !isReplaced())
        updateCamera((camera) =>
            translateCamera(camera, [0, ground[1] + EYE_HEIGHT - camera.position[1], 0]),
        );
});

/** Returns metres per second, proportional to the camera's altitude or view height. @param {Camera} camera */
function getMoveSpeed(camera) {
    if (isWalking()) return WALKING_SPEED;
    if (isOrthographic(camera)) return camera.height;
    return Math.max(
        Math.min(camera.position[1] - getFloorHeight(), getFocusDistance(camera)),
        getSceneSize() / 200,
    );
}

/** @param {Vector} seconds The duration of movement along the right, up and forward axes. */
export function moveCamera([right, up, forwardSeconds]) {
    updateCamera((camera) => {
        const keepsHeight = isWalking() || isOrthographic(camera);
        const forward = keepsHeight
            ? getDirection(getOrientation(camera).heading)
            : getCameraBasis(camera).forward;
        const movement = addVectors(
            addVectors(scaleVector(getCameraBasis(camera).right, right), forward, forwardSeconds),
            UP,
            keepsHeight ? 0 : up,
        );
        const offset = scaleVector(movement, getMoveSpeed(camera));
        const next = translateCamera(
            camera,
            movesBelowGround(camera, translateCamera(camera, offset)) ? [offset[0], 0, offset[2]] : offset,
        );
        if (isWalking()) snapToGround(next.position);
        return next;
    });
}

/**
 * Returns the unobstructed heading closest to `heading`, or otherwise the one with the longest ray.
 * @param {Vector} eye
 * @param {number} heading
 */
async function findClearestHeading(eye, heading) {
    const headings = HEADING_OFFSETS.map((yawDelta) => heading + yawDelta);
    const distances = await Promise.all(headings.map((item) => measureRayDistance(eye, getDirection(item))));
    return headings[
        distances.indexOf(
            distances.find((distance) => distance > CLEAR_VIEW_DISTANCE) ?? Math.max(...distances),
        )
    ];
}

/**
 * Moves to eye height above `screenPoint`. Resolves to false if no surface is hit.
 * @param {ScreenPoint} screenPoint
 */
export async function walkToPoint(screenPoint) {
    const [from, point] = [getCamera(), await findGroundPoint(screenPoint, EYE_HEIGHT).catch(showError)];
    if (!from || !point) return false;
    const position = addVectors(point, UP, EYE_HEIGHT);
    const { heading } = getOrientation(from);
    const finalHeading = isWalking()
        ? heading
        : await findClearestHeading(position, heading).catch(() => heading);
    setWalking(true);
    animateCamera((camera) =>
        orientCamera(
            { ...camera, projection: 'perspective', position },
            { heading: finalHeading, pitch: 0 },
            CLEAR_VIEW_DISTANCE,
        ),
    );
    return true;
}

export function stopWalking() {
    setWalking(false);
    animateCamera((camera) =>
        aimCameraAt(
            camera,
            camera.position,
            { ...getOrientation(camera), pitch: OBLIQUE_PITCH },
            80 * EYE_HEIGHT,
        ),
    );
}

/**
 * Returns a top-down orthographic camera above all geometry, including proposals.
 * @type {(camera: Camera, point: Vector, height: number) => Camera}
 */
function createPlanCamera(camera, point, height) {
    const range = getTopHeight() - point[1] + getSceneSize();
    return aimCameraAt(
        { ...camera, projection: 'orthographic', height },
        point,
        { heading: getNorthAzimuth(), pitch: -90 },
        range,
    );
}

/** @param {{surface?: string}} planSettings Camera settings for the plan view. */
async function enterPlan(planSettings = {}) {
    const anchor = createAnchor(SCREEN_CENTER);
    await anchor.refined;
    const wasWalking = isWalking();
    setWalking(false);
    animateCamera((camera) => {
        const [point, height] = wasWalking
            ? [camera.position, 100 * EYE_HEIGHT]
            : [anchor.point, 2 * getHalfViewHeight(camera, getViewDepth(camera, anchor.point))];
        return { ...createPlanCamera(camera, point, height), ...planSettings };
    });
}

async function leavePlan() {
    const anchor = createAnchor(SCREEN_CENTER);
    await anchor.refined;
    animateCamera((camera) =>
        aimCameraAt(
            { ...camera, projection: 'perspective' },
            anchor.point,
            { ...getOrientation(camera), pitch: OBLIQUE_PITCH },
            getEquivalentDistance(camera),
        ),
    );
}

export const togglePlan = () => (isPlan.value && !isWalking() ? leavePlan() : enterPlan());

/** `camera.surface` "ground" needs an orthographic camera, so it enters the plan view. @param {boolean} isGround */
export function setGroundSurface(isGround) {
    if (isGround && !isPlan.value) return enterPlan({ surface: 'ground' });
    return patchView({ camera: { surface: isGround ? 'ground' : null } });
}

/**
 * Centers and zooms in on the surface at `screenPoint`; in walk mode, moves to it.
 * @param {ScreenPoint} screenPoint
 */
export async function focusOnPoint(screenPoint) {
    if (isWalking()) return walkToPoint(screenPoint);
    const hit = await pickScreenPoint(screenPoint).catch(showError);
    if (!hit) return;

    animateCamera((camera) =>
        zoomWithinLimits(
            aimCameraAt(camera, hit.position, getOrientation(camera), hit.depth),
            hit.position,
            0.45,
        ),
    );
}

/** Fits the scene's bounds in a plan view; otherwise uses the server's default camera, which ignores layer transforms. */
export async function frameScene() {
    const camera = getCamera();
    if (!camera) return;
    setWalking(false);
    if (isOrthographic(camera)) return animateCamera(() => fitPlanCamera(camera));
    const bounds = getTransformedSceneBounds();
    if (bounds) return frameBounds(bounds, undefined, SCENE_FRAMING_RANGE);
    const result = await callMethod('view.resolve', {
        view: applyMergePatch(addImageSize(view.peek()), { camera: null }),
    }).catch(showError);
    if (result) animateCamera(() => toViewCamera(result.resolved.camera));
}

/** @param {Camera} camera */
function fitPlanCamera(camera) {
    const { min, max } = getTransformedSceneBounds() ??
        sceneMetadata.value?.bulk_bounds ?? { min: camera.target, max: camera.target };
    const { width, height } = addImageSize({}).image;
    const center = [(min[0] + max[0]) / 2, getFloorHeight(), (min[2] + max[2]) / 2];
    return createPlanCamera(
        camera,
        center,
        1.1 * Math.max(max[2] - min[2], ((max[0] - min[0]) * height) / width) || 1,
    );
}

export async function faceNorth() {
    const anchor = createAnchor(SCREEN_CENTER);
    await anchor.refined;
    animateCamera((camera) =>
        orbitCamera(
            camera,
            isWalking() ? camera.position : anchor.point,
            getNorthAzimuth() - getOrientation(camera).heading,
            0,
        ),
    );
}

/**
 * @param {import('../math/bounds.js').Bounds} bounds In world space.
 * @param {number} [heading] By default the current one.
 * @param {number} [rangeFactor]
 */
export function frameBounds({ min, max }, heading, rangeFactor = OBJECT_FRAMING_RANGE) {
    const [center, range] = [lerpVectors(min, max, 0.5), rangeFactor * computeDistance(min, max)];
    setWalking(false);
    animateCamera((camera) =>
        isOrthographic(camera)
            ? createPlanCamera(camera, center, range)
            : aimCameraAt(
                  camera,
                  center,
                  { heading: heading ?? getOrientation(camera).heading, pitch: OBLIQUE_PITCH },
                  range,
              ),
    );
}
