/**
 * Mouse, pen and touch input. One pointer pans, or orbits with the right button or a modifier key. Two
 * pointers zoom, rotate, and tilt when both move vertically.
 */
import { panCamera } from '../math/camera-transforms.js';
import { computeDistance, getAngleDelta, lerpVectors, toDegrees } from '../math/vector.js';
import { getCamera } from '../state/scene.js';
import { runUserAction } from '../state/user-action.js';
import { activeTool } from '../state/tool.js';
import { getScreenPoint, viewport } from '../viewport/canvas.js';
import { createAnchor, focusOnPoint, isWalking, orbitView, updateCamera, zoomView } from './navigation.js';

/**
 * @typedef {import('../math/camera.js').ScreenPoint} ScreenPoint
 * @typedef {import('./navigation.js').Anchor} Anchor
 */

/** The rotation for a drag across half of the viewport height. */
const ORBIT_DEGREES = 90;
/** Movement below this distance, in ScreenPoint units, counts as a click. */
const CLICK_TOLERANCE = 0.015;
const DOUBLE_CLICK_MS = 300;
const WHEEL_PAUSE_MS = 400;
const WHEEL_LINE_PIXELS = 33;

/** @type {Map<number, ScreenPoint>} */
const pointers = new Map();
/** @type {{anchor: Anchor, start: ScreenPoint, isOrbit: boolean, moved: boolean} | null} */
let gesture = null;
/** @type {{anchor: Anchor, screenPoint: ScreenPoint, timestamp: number} | null} */
let wheel = null;
/** @type {{screenPoint: ScreenPoint, timestamp: number, timer: number} | null} */
let lastClick = null;

/** @param {PointerEvent} event */
function handlePointerDown(event) {
    if (event.target instanceof Element && event.target.closest('button')) return;
    viewport.setPointerCapture(event.pointerId);
    const screenPoint = getScreenPoint(event);
    pointers.set(event.pointerId, screenPoint);
    const [first] = pointers.values();
    const isOrbit = event.button > 0 || event.shiftKey || event.ctrlKey || event.altKey || event.metaKey;
    gesture = {
        anchor: createAnchor(lerpVectors(first, screenPoint, 0.5)),
        start: screenPoint,
        isOrbit,
        moved: pointers.size > 1,
    };
    wheel = null;
}

/** @param {Anchor} anchor @param {ScreenPoint} from @param {ScreenPoint} to @param {boolean} isOrbit */
function applyDrag({ point }, from, to, isOrbit) {
    const [deltaX, deltaY] = [to[0] - from[0], to[1] - from[1]];
    if (isWalking()) {
        const halfFov = (getCamera()?.fov ?? 0) / 2;
        orbitView(point, -deltaX * halfFov, -deltaY * halfFov);
    } else if (isOrbit) orbitView(point, deltaX * ORBIT_DEGREES, deltaY * ORBIT_DEGREES);
    else updateCamera((camera) => panCamera(camera, point, from, to));
}

/**
 * Applies the movement of one pointer relative to the stationary pointer `other`.
 * @param {Anchor} anchor
 * @param {ScreenPoint} from
 * @param {ScreenPoint} to
 * @param {ScreenPoint} other
 */
function applyPinch({ point }, from, to, other) {
    /** @param {ScreenPoint} screenPoint */
    const getPointerAngle = ([x, y]) => toDegrees(Math.atan2(y - other[1], x - other[0]));
    if (computeDistance(from, other) === 0 || computeDistance(to, other) === 0) return;
    zoomView(point, computeDistance(from, other) / computeDistance(to, other));
    orbitView(
        point,
        getAngleDelta(getPointerAngle(from), getPointerAngle(to)),
        ((to[1] - from[1]) / 2) * ORBIT_DEGREES,
    );
}

/** @param {PointerEvent} event */
function handlePointerMove(event) {
    const from = pointers.get(event.pointerId);
    if (!gesture || !from) return;
    const to = getScreenPoint(event);
    gesture.moved ||= computeDistance(gesture.start, to) > CLICK_TOLERANCE;
    if (!gesture.moved) return;
    pointers.set(event.pointerId, to);
    const other = [...pointers.values()].find((screenPoint) => screenPoint !== to);
    if (other) applyPinch(gesture.anchor, from, to, other);
    else applyDrag(gesture.anchor, from, to, gesture.isOrbit);
}

/**
 * Delays `onClick` to detect a double click. An active tool receives the click immediately.
 * @param {ScreenPoint} screenPoint
 * @param {number} timestamp
 * @param {(screenPoint: ScreenPoint) => void} onClick
 */
function handleClick(screenPoint, timestamp, onClick) {
    const first = lastClick;
    if (
        first &&
        timestamp - first.timestamp < DOUBLE_CLICK_MS &&
        computeDistance(first.screenPoint, screenPoint) < 4 * CLICK_TOLERANCE
    ) {
        clearTimeout(first.timer);
        lastClick = null;
        if (first.timer) focusOnPoint(screenPoint);
        else runUserAction(() => activeTool.value?.onFinish?.());
        return;
    }
    lastClick = {
        screenPoint,
        timestamp,
        timer: activeTool.value
            ? 0
            : setTimeout(() => runUserAction(() => onClick(screenPoint)), DOUBLE_CLICK_MS),
    };
    if (activeTool.value) runUserAction(() => activeTool.value?.onClick(screenPoint));
}

/** @param {WheelEvent} event */
function handleWheel(event) {
    event.preventDefault();
    const screenPoint = getScreenPoint(event);
    const isSameGesture =
        wheel &&
        event.timeStamp - wheel.timestamp < WHEEL_PAUSE_MS &&
        computeDistance(wheel.screenPoint, screenPoint) < CLICK_TOLERANCE;
    wheel =
        wheel && isSameGesture
            ? { ...wheel, timestamp: event.timeStamp }
            : { anchor: createAnchor(screenPoint), screenPoint, timestamp: event.timeStamp };
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_LINE_PIXELS);
    // Browsers report a trackpad pinch as small wheel deltas with ctrlKey set.
    const isPinch = event.ctrlKey && Math.abs(pixels) < 50;
    zoomView(wheel.anchor.point, Math.exp(pixels * (isPinch ? 0.01 : 0.002)));
}

/** @param {(screenPoint: ScreenPoint) => void} onClick Called for a click when no tool is active. */
export function listenToPointers(onClick) {
    /** @param {PointerEvent} event */
    function handlePointerUp(event) {
        if (!pointers.delete(event.pointerId) || pointers.size > 0) return;
        if (event.type === 'pointerup' && gesture && !gesture.moved && !gesture.isOrbit) {
            handleClick(gesture.start, event.timeStamp, onClick);
        }
        gesture = null;
    }
    viewport.addEventListener('pointerdown', handlePointerDown);
    viewport.addEventListener('pointermove', handlePointerMove);
    viewport.addEventListener('pointerup', handlePointerUp);
    viewport.addEventListener('pointercancel', handlePointerUp);
    viewport.addEventListener('wheel', handleWheel, { passive: false });
    viewport.addEventListener('contextmenu', (event) => event.preventDefault());
}
