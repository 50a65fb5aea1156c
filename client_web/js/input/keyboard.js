/** Keyboard input: continuous camera movement and one-shot shortcuts. */
import { SCREEN_CENTER } from '../math/camera.js';
import { redoStep, undoStep } from '../state/document.js';
import { runUserAction } from '../state/user-action.js';
import { viewport } from '../viewport/canvas.js';
import { createAnchor, isWalking, moveCamera, orbitView } from './navigation.js';

/** Physical key codes, so that the positions are the same in every keyboard layout. */
const MOVE_KEYS = [
    ['KeyD', 'KeyA'],
    ['KeyE', 'KeyQ'],
    ['KeyW', 'KeyS'],
];
const ROTATE_KEYS = [
    ['ArrowRight', 'ArrowLeft'],
    ['ArrowUp', 'ArrowDown'],
];
const ROTATE_DEGREES_PER_SECOND = 70;
const SHIFT_SPEED_FACTOR = 4;
/** Limits the time step, so that the camera does not jump after a stall. */
const MAX_STEP_SECONDS = 0.25;

/** @type {Set<string>} */
const pressedKeys = new Set();
let isShiftPressed = false;
let lastStepAt = 0;
let animationId = 0;
/** @type {import('./navigation.js').Anchor | null} */
let pivot = null;

function applyPressedKeys() {
    cancelAnimationFrame(animationId);
    const now = performance.now();
    const seconds =
        Math.min((now - lastStepAt) / 1000, MAX_STEP_SECONDS) * (isShiftPressed ? SHIFT_SPEED_FACTOR : 1);
    lastStepAt = now;
    /** @param {string[]} pair */
    const getAxisInput = ([positiveKey, negativeKey]) =>
        (Number(pressedKeys.has(positiveKey)) - Number(pressedKeys.has(negativeKey))) * seconds;

    const movement = MOVE_KEYS.map(getAxisInput);
    if (movement.some(Boolean)) moveCamera(movement);
    const [yawDelta, pitchDelta] = ROTATE_KEYS.map((pair) => getAxisInput(pair) * ROTATE_DEGREES_PER_SECOND);
    if (yawDelta || pitchDelta) {
        pivot ??= isWalking() ? { point: [0, 0, 0] } : createAnchor(SCREEN_CENTER);
        orbitView(pivot.point, yawDelta, pitchDelta);
    } else pivot = null;
    if (pressedKeys.size > 0) animationId = requestAnimationFrame(applyPressedKeys);
}

/** @param {Record<string, () => unknown>} shortcuts Keyed by lowercase KeyboardEvent.key. */
export function listenToKeys(shortcuts) {
    addEventListener('keydown', (event) => {
        const target = /** @type {Element} */ (event.target);
        const name = event.key.toLowerCase();
        isShiftPressed = event.shiftKey;
        if (event.altKey || event.defaultPrevented || document.querySelector('dialog[open]')) return;
        const isTyping = target.matches('input:not([type=range], [type=checkbox]), select, textarea');
        if (event.ctrlKey || event.metaKey) {
            // A text field has its own undo history.
            if ((name !== 'z' && name !== 'y') || target.matches('[type=text], [type=search], textarea'))
                return;
            event.preventDefault();
            return name === 'y' || event.shiftKey ? redoStep() : undoStep();
        }
        if (name !== 'escape' && isTyping) return;

        const usesArrows = target.matches('input, button.marker, [role=slider], .panel *');
        const isViewportFocused = target === viewport || target === document.body;
        if ([...MOVE_KEYS, ...(usesArrows ? [] : ROTATE_KEYS)].flat().includes(event.code)) {
            if (pressedKeys.size === 0) lastStepAt = performance.now();
            pressedKeys.add(event.code);
            applyPressedKeys();
        } else if (
            Object.hasOwn(shortcuts, name) &&
            (isViewportFocused || (name === ' ' ? target.matches('[type=range]') : name !== 'enter'))
        ) {
            if (!event.repeat) runUserAction(shortcuts[name]);
        } else return;
        event.preventDefault();
    });
    addEventListener('keyup', (event) => {
        isShiftPressed = event.shiftKey;
        if (pressedKeys.has(event.code)) applyPressedKeys();
        pressedKeys.delete(event.code);
    });
    addEventListener('blur', () => pressedKeys.clear());
}
