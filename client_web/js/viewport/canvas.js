/** The viewport canvas. Tracks its size in device pixels, presents frames and acknowledges them. */
import { getElementById } from '../lib/dom.js';
import { shareUnchanged } from '../lib/merge-patch.js';
import { Signal, createEffect } from '../lib/signal.js';
import { isConnected, sendNotification, setNotificationHandler } from '../net/connection.js';
import { takePendingView } from '../state/view-sync.js';
import { followedView, getSchema, imageSize, view } from '../state/view.js';
import { recordFrame } from './stream-stats.js';

/**
 * @typedef {import('../lib/merge-patch.js').Json} Json
 * @typedef {import('../math/camera.js').ScreenPoint} ScreenPoint
 */

export const viewport = getElementById('viewport');
const canvas = /** @type {HTMLCanvasElement} */ (getElementById('frame-canvas'));
const decoderWorker = new Worker(new URL('decoder-worker.js', import.meta.url));

/** The view of the displayed frame, which lags the current view during motion. @type {Signal<Json | null>} */
export const displayedView = new Signal(null);
/** The displayed frame's `final` flag and `legend`. @type {Signal<Json | null>} */
export const displayedFrame = new Signal(null);
/** In CSS pixels. */
export const viewportSize = new Signal({ width: 1, height: 1 });

/** Incremented on disconnection, so that a stale frame is not acknowledged on a new connection. */
let epoch = 0;
let frameCount = 0;

/** @param {{clientX: number, clientY: number}} event @returns {ScreenPoint} */
export function getScreenPoint({ clientX, clientY }) {
    const { width, height } = viewportSize.peek();
    return [(2 * clientX - width) / height, 1 - (2 * clientY) / height];
}

/** The inverse of getScreenPoint, for an image of any size. @param {ScreenPoint} screenPoint */
export const toPixels = ([x, y], { width, height } = viewportSize.value) => [
    (x * height + width) / 2,
    ((1 - y) * height) / 2,
];

function updateSize() {
    const { width, height } = viewport.getBoundingClientRect();
    const maxSize = getSchema('image', 'width').maximum ?? Infinity;
    const ratio = Math.min(devicePixelRatio, maxSize / Math.max(width, height));
    const [imageWidth, imageHeight] = [width, height].map((side) => Math.max(1, Math.round(side * ratio)));
    viewportSize.value = { width, height };
    const old = imageSize.peek();
    if (imageWidth !== old.width || imageHeight !== old.height)
        imageSize.value = { width: imageWidth, height: imageHeight };
}

/** Moving the window to another monitor changes devicePixelRatio without a resize event. */
function trackPixelRatio() {
    updateSize();
    matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener('change', trackPixelRatio, {
        once: true,
    });
}

/** @param {MessageEvent} event */
function handleFramePresented({ data: frame }) {
    if (frame.epoch !== epoch) return;
    sendNotification('stream.ack', { seq: frame.seq });
    const sent = takePendingView(frame.tag);
    const frameView = frame.isFollowed ? followedView.peek() : (sent?.view ?? displayedView.peek());
    recordFrame(frame, sent !== undefined || frameView !== displayedView.peek(), sent?.sentAt);
    displayedView.value = frameView;
    displayedFrame.value = shareUnchanged(displayedFrame.peek(), {
        final: frame.final,
        legend: frame.legend,
    });
    canvas.classList.remove('stale');
}

export function startViewport() {
    trackPixelRatio();
    new ResizeObserver(updateSize).observe(viewport);
    createEffect(updateSize);
    createEffect(() => {
        if (isConnected()) return;
        epoch += 1;
        canvas.classList.add('stale');
    });
    const offscreen = canvas.transferControlToOffscreen();
    decoderWorker.postMessage({ canvas: offscreen }, [offscreen]);
    decoderWorker.onmessage = handleFramePresented;
    setNotificationHandler('frame', (params, jpeg) => {
        const isFollowed = view.peek() === followedView.peek();
        const frame = { ...params, isFollowed, epoch, number: ++frameCount, bytes: jpeg.length };
        decoderWorker.postMessage({ frame, jpeg }, [jpeg.buffer]);
    });
}
