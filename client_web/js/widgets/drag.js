/** Pointer drag handling for handles and diagrams. */

/** Movement below this distance counts as a click. */
const DRAG_THRESHOLD_PIXELS = 3;

/**
 * Calls `onStart` on each pointerdown. Its `onMove` receives each event and the pixel delta since the
 * previous one. The click event after a drag is suppressed.
 * @template {HTMLElement | SVGElement} T
 * @param {T} element
 * @param {(event: PointerEvent) => {onMove: (event: PointerEvent, delta: number[]) => void, onEnd?: () => unknown}} onStart
 */
export function addDragHandler(element, onStart) {
    const target = /** @type {HTMLElement} */ (element);
    let moved = false;
    target.addEventListener(
        'click',
        (event) => moved && event.detail > 0 && event.stopImmediatePropagation(),
        {
            capture: true,
        },
    );
    target.addEventListener('pointerdown', (downEvent) => {
        const { onMove, onEnd } = onStart(downEvent);
        let previousEvent = downEvent;
        moved = false;
        target.setPointerCapture(downEvent.pointerId);
        target.onpointermove = (event) => {
            const delta = [event.clientX - previousEvent.clientX, event.clientY - previousEvent.clientY];
            moved ||= Math.hypot(...delta) > DRAG_THRESHOLD_PIXELS;
            if (!moved) return;
            previousEvent = event;
            onMove(event, delta);
        };
        target.onlostpointercapture = () => {
            target.onpointermove = null;
            if (moved) onEnd?.();
        };
    });
    return element;
}
