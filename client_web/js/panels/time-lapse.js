/** Records the day's shadows as a video, with the browser's encoder. */
import { downloadBlob } from '../lib/dom.js';
import { formatLongDate } from '../lib/format.js';
import { applyMergePatch } from '../lib/merge-patch.js';
import { sleep } from '../lib/timers.js';
import { lerpScalars } from '../math/vector.js';
import { createCancelledError, sendRequest } from '../net/connection.js';
import { getDaylightRange } from '../state/playback.js';
import { getSunDate, getZone } from '../state/sun.js';
import { runTask, showToast } from '../state/toasts.js';
import { formatDateTime, formatTime, formatZoneAbbreviation } from '../time/zones.js';

/**
 * @typedef {import('../lib/merge-patch.js').Json} Json
 * @typedef {{image: Blob, caption: string}} VideoFrameSource
 */

const FRAME_RATE = 24;
const MAX_SIDE = 1920;
const JPEG_QUALITY = 95;
const BITS_PER_PIXEL = 0.2;
const REQUESTS_IN_FLIGHT = 4;
/** In order of preference: presentation programs play H.264, and Firefox records only WebM. */
const MEDIA_TYPES = ['video/mp4;codecs=avc1', 'video/webm;codecs=vp8', 'video/mp4'];

/** @param {Json[]} views @param {import('../state/toasts.js').Task} task @returns {Promise<Blob[]>} */
async function captureImages(views, { controller, fraction }) {
    /** @type {Blob[]} */
    const images = [];
    const pending = views.entries();
    let doneCount = 0;
    async function captureRemaining() {
        for (const [index, view] of pending) {
            const { payload } = await sendRequest(
                'capture',
                { view, format: 'jpeg' },
                { signal: controller.signal },
            );
            images[index] = new Blob([payload], { type: 'image/jpeg' });
            fraction.value = ++doneCount / views.length;
        }
    }
    await Promise.all(Array.from({ length: REQUESTS_IN_FLIGHT }, captureRemaining));
    return images;
}

/** @param {CanvasRenderingContext2D} context @param {string} text */
function drawCaption(context, text) {
    const size = Math.max(10, context.canvas.height / 30);
    context.font = `${size}px system-ui, sans-serif`;
    context.fillStyle = 'rgb(20 24 32 / 78%)';
    context.fillRect(size, size, context.measureText(text).width + size, 1.7 * size);
    context.fillStyle = '#fff';
    context.fillText(text, 1.5 * size, 2.2 * size);
}

/**
 * MediaRecorder timestamps frames by the clock, so this takes as long as the video plays.
 * @param {VideoFrameSource[]} frames
 * @param {{width: number, height: number}} size
 * @param {string} mimeType
 * @param {import('../state/toasts.js').Task} task
 */
async function encodeVideo(frames, size, mimeType, { controller, fraction }) {
    const canvas = Object.assign(document.createElement('canvas'), size);
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    const videoBitsPerSecond = Math.round(BITS_PER_PIXEL * size.width * size.height * FRAME_RATE);
    const recorder = new MediaRecorder(canvas.captureStream(), { mimeType, videoBitsPerSecond });
    /** @type {Blob[]} */
    const chunks = [];
    recorder.ondataavailable = ({ data }) => chunks.push(data);
    const stopped = new Promise((resolve) => (recorder.onstop = resolve));
    recorder.start();
    try {
        for (const [index, { image, caption }] of frames.entries()) {
            const interval = sleep(1000 / FRAME_RATE);
            const bitmap = await createImageBitmap(image);
            // A hidden tab's canvas yields no frames.
            if (document.hidden) {
                recorder.pause();
                await new Promise((resolve) =>
                    document.addEventListener('visibilitychange', resolve, { once: true }),
                );
                recorder.resume();
            }
            if (controller.signal.aborted) throw createCancelledError();
            context.drawImage(bitmap, 0, 0);
            bitmap.close();
            drawCaption(context, caption);
            fraction.value = index / frames.length;
            await Promise.all([interval, new Promise(requestAnimationFrame)]);
        }
        await sleep(500); // Lets the encoder emit the last frames.
    } finally {
        recorder.stop();
    }
    await stopped;
    if (!chunks.some((chunk) => chunk.size > 0)) throw new Error('This browser could not encode the video.');
    return new Blob(chunks, { type: mimeType });
}

/** @param {Json} view With an explicit camera and image size. @param {number} durationSeconds */
export function downloadTimeLapse(view, durationSeconds) {
    const [range, zone, date] = [getDaylightRange(), getZone(), getSunDate()];
    const mimeType = MEDIA_TYPES.find((type) => window.MediaRecorder?.isTypeSupported(type));
    if (!range) throw new Error('A time-lapse needs the real sun. Give the place in the Sun panel.');
    if (!mimeType) throw new Error('This browser cannot record video.');

    // Chroma subsampling needs even dimensions.
    const scale = Math.min(1, MAX_SIDE / Math.max(view.image.width, view.image.height));
    const [width, height] = [view.image.width, view.image.height].map(
        (side) => 2 * Math.ceil((side * scale) / 2),
    );
    const frameCount = Math.round(durationSeconds * FRAME_RATE);
    const times = Array.from({ length: frameCount }, (_, index) =>
        lerpScalars(range[0], range[1], (index + 0.5) / frameCount),
    );
    const views = times.map((time) =>
        applyMergePatch(view, {
            output: null,
            camera: { surface: null },
            sun: { time: formatDateTime(time, zone), azimuth: null, elevation: null },
            image: { width, height, quality: JPEG_QUALITY },
        }),
    );
    const fileName = `${view.scene}-${date}.${mimeType.includes('mp4') ? 'mp4' : 'webm'}`;
    return runTask('Rendering the time-lapse', async (task) => {
        const frames = (await captureImages(views, task)).map((image, index) => ({
            image,
            caption: `${formatLongDate(date)}, ${formatTime(times[index], zone)} ${formatZoneAbbreviation(times[index], zone)}`,
        }));
        task.text.value = 'Recording the time-lapse';
        downloadBlob(fileName, await encodeVideo(frames, { width, height }, mimeType, task));
        showToast(`Saved ${fileName}`);
    });
}
