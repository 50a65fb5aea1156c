/** Synchronizes the view to the server, and runs the stream while the page is visible. */
import { convertView } from '../document/format.js';
import { applyMergePatch, isEqualJson } from '../lib/merge-patch.js';
import { Signal, createEffect } from '../lib/signal.js';
import { sleep } from '../lib/timers.js';
import {
    ERROR_CODES,
    ServerError,
    callMethod,
    hasErrorCode,
    isConnected,
    sendNotification,
    serverInfo,
    setNotificationHandler,
} from '../net/connection.js';
import { getDocument, peekDocument, restoreDocument, undoHistory } from './document.js';
import { updateMissingReferences } from './missing-references.js';
import { BUSY_RETRY_MS } from './query.js';
import { composedMetadata } from './scene.js';
import { loadStoredDocument } from './stored-documents.js';
import { showError } from './toasts.js';
import { addImageSize, followedView, imageSize, view } from './view.js';

/**
 * @typedef {import('../lib/merge-patch.js').Json} Json
 * @typedef {import('../document/format.js').WorkDocument} WorkDocument
 */

/** The page draws its own legend, at full resolution and outside the panels. */
const STREAM_OVERRIDES = { image: { legend: false } };

/**
 * Views that have been sent but not yet displayed, by tag.
 * @type {Map<number, {view: Json, sentAt: number, controller: AbortController}>}
 */
const pendingViews = new Map();
/** Whether a view has been sent that no frame has shown yet. */
export const isFramePending = new Signal(false);
const visible = new Signal(!document.hidden);
const hasView = new Signal(false);
let lastTag = 0;
let unacknowledgedCount = 0;
/** @type {Json | null} */
let lastSentView = null;
/** @type {Signal<Json | null>} */
const acceptedView = new Signal(null);
/** The latest document whose view the server accepted. @type {Signal<WorkDocument | null>} */
export const acceptedDocument = new Signal(null);

/**
 * Returns to the last accepted document or, if its view is `rejectedView`, to the server's default scene.
 * @param {Json} rejectedView
 */
function revertDocument(rejectedView) {
    const [rejected, accepted] = [peekDocument(), acceptedDocument.peek()];
    if (accepted && !isEqualJson(acceptedView.peek(), rejectedView)) {
        // Areas and windows are not part of the view, so they cannot be the cause.
        const { areas = null, windows = null } =
            (accepted.view.scene === rejected.view.scene ? rejected : accepted).study ?? {};
        const restored = /** @type {WorkDocument} */ (
            applyMergePatch(accepted, { study: { areas, windows } })
        );
        const { undo, redo } = undoHistory.peek();
        restoreDocument(restored, {
            undo: isEqualJson(undo.at(-1), restored) ? undo.slice(0, -1) : undo,
            redo,
        });
        return;
    }
    acceptedDocument.value = null;
    const scene = serverInfo.peek().default_scene;
    const fallback = (rejected.view.scene !== scene && loadStoredDocument(scene)) || convertView({ scene });
    if (isEqualJson(fallback, rejected)) isFramePending.value = false;
    else restoreDocument(fallback);
}

/** @param {Json} viewJson @param {boolean} isResize Whether only the image size has changed. */
async function sendView(viewJson, isResize) {
    const tag = ++lastTag;
    const fullView = applyMergePatch(addImageSize(viewJson), STREAM_OVERRIDES);
    // Patching anything other than `image` would stop following.
    const params = isResize ? { view: { image: fullView.image } } : { view: fullView, replace: true };
    // The server applies views in order, so cancel those that are blocked on loading another scene.
    for (const earlier of pendingViews.values())
        if (earlier.view.scene !== viewJson.scene) earlier.controller.abort();
    const controller = new AbortController();
    pendingViews.set(tag, { view: viewJson, sentAt: performance.now(), controller });
    isFramePending.value = true;
    unacknowledgedCount += isResize ? 0 : 1;
    try {
        await callMethod('view.set', { ...params, tag }, { signal: controller.signal });
        acceptedView.value = viewJson;
        hasView.value = true;
    } catch (error) {
        pendingViews.delete(tag);
        if (tag !== lastTag || hasErrorCode(error, ERROR_CODES.disconnected, ERROR_CODES.cancelled)) return;
        if (hasErrorCode(error, ERROR_CODES.busy)) {
            await sleep(BUSY_RETRY_MS);
            if (tag === lastTag) sendView(viewJson, isResize);
            return;
        }
        await updateMissingReferences();
        if (view.peek() !== viewJson || !isConnected()) return;
        showError(error);
        revertDocument(viewJson);
    } finally {
        unacknowledgedCount -= isResize ? 0 : 1;
    }
}

/** Returns whether a local view change, which stops following, is still unacknowledged. */
export const isSendingOwnView = () => unacknowledgedCount > 0;

/**
 * Removes the pending views up to `tag`, and returns the entry for `tag` if there is one.
 * @param {number | null} tag
 */
export function takePendingView(tag) {
    const sent = tag === null ? undefined : pendingViews.get(tag);
    for (const earlier of pendingViews.keys())
        if (tag !== null && earlier <= tag) pendingViews.delete(earlier);
    isFramePending.value = pendingViews.size > 0;
    return sent;
}

export function startStream() {
    document.addEventListener('visibilitychange', () => (visible.value = !document.hidden));
    setNotificationHandler('error', (error) => {
        pendingViews.clear();
        isFramePending.value = false;
        showError(new ServerError(error));
    });

    let sentSize = imageSize.peek();
    /** @type {string | undefined} */
    let previousHash;
    createEffect(() => {
        if (!isConnected()) {
            hasView.value = false;
            followedView.value = lastSentView = null;
            return;
        }
        const [current, size, hash] = [view.value, imageSize.value, composedMetadata.value?.hash];
        const isFollowed = current === followedView.peek();
        // A replaced model has the same name, and the stream shows it only after another view.set.
        const isModelReplaced = hash && previousHash && hash !== previousHash;
        const isOnServer = isFollowed || (current === lastSentView && !isModelReplaced);
        const isResize = isOnServer && (isFollowed || current === acceptedView.peek());
        if (current.scene && (!isOnServer || size !== sentSize)) sendView(current, isResize);
        [lastSentView, sentSize, previousHash] = [current, size, hash];
    });
    createEffect(() => {
        if (view.value === acceptedView.value) acceptedDocument.value = getDocument();
    });
    createEffect(() => {
        if (hasView.value) sendNotification(visible.value ? 'stream.start' : 'stream.stop');
    });
}
