/**
 * A worker that owns the canvas. It decodes each JPEG, presents the latest on the next animation frame, and
 * posts the frame back. The first message transfers the canvas; later messages carry frames.
 */

/** @type {ImageBitmapRenderingContext} */
let context;
/** Decoded but not yet presented. @type {{frame: {number: number}, bitmap: ImageBitmap} | null} */
let pendingFrame = null;
let latestFrameNumber = 0;

function presentFrame() {
    if (!pendingFrame) return;
    const { frame, bitmap } = pendingFrame;
    const { canvas } = context;
    pendingFrame = null;
    if (canvas.width !== bitmap.width || canvas.height !== bitmap.height) {
        Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
    }
    context.transferFromImageBitmap(bitmap);
    self.postMessage(frame);
}

/** @param {{frame: {number: number}, jpeg: Uint8Array<ArrayBuffer>}} message */
async function decodeFrame({ frame, jpeg }) {
    const bitmap = await createImageBitmap(new Blob([jpeg], { type: 'image/jpeg' })).catch(() => null);
    // Report undecodable frames too, or the stream would stall waiting for their acknowledgement.
    if (!bitmap) return self.postMessage(frame);
    if (frame.number < latestFrameNumber) return bitmap.close();
    latestFrameNumber = frame.number;
    if (pendingFrame) pendingFrame.bitmap.close();
    else requestAnimationFrame(presentFrame);
    pendingFrame = { frame, bitmap };
}

self.onmessage = ({ data }) => {
    if (data.canvas) context = data.canvas.getContext('bitmaprenderer', { alpha: false });
    else decodeFrame(data);
};
