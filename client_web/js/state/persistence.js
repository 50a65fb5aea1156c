/** Mirrors the document in the URL and in web storage, and opens the document that a URL names. */
import { loadJson, savePreference } from '../lib/local-storage.js';
import { isEqualJson } from '../lib/merge-patch.js';
import { createEffect, watchValue } from '../lib/signal.js';
import { throttleCalls } from '../lib/timers.js';
import { isConnected, serverInfo } from '../net/connection.js';
import { buildDocumentUrl, readLinkedDocument } from '../net/url-state.js';
import { getDocument, peekDocument, restoreDocument, undoHistory } from './document.js';
import { openDocument, openScene } from './open.js';
import {
    adoptStoredDocument,
    loadStoredDocument,
    parseDocumentOrNull,
    flushQueuedDocument,
    queueDocument,
} from './stored-documents.js';
import { showToast } from './toasts.js';
import { acceptedDocument } from './view-sync.js';
import { followedView, view } from './view.js';

/** Browsers rate-limit history.replaceState. */
const SAVE_INTERVAL_MS = 400;
/** Undo and redo steps that survive a reload. */
const MAX_SESSION_STEPS = 30;
/** A reload takes the URL at its start, and the page can write later ones before it unloads. */
const MAX_RECENT_FRAGMENTS = 4;

/** A link that cannot be opened until the server has named its default scene. */
let isLinkPending = true;
/** The fragments that this tab last wrote. @type {string[]} */
let recentFragments = [];
let handledFragment = '';

function saveDocument() {
    flushQueuedDocument();
    // A different fragment is a link whose hashchange event is still queued.
    if (isLinkPending || !peekDocument().view || location.hash !== handledFragment) return;
    history.replaceState(null, '', buildDocumentUrl(peekDocument()) ?? location.pathname);
    handledFragment = location.hash;
    if (recentFragments[0] !== location.hash)
        recentFragments = [location.hash, ...recentFragments].slice(0, MAX_RECENT_FRAGMENTS);
}

/** Keeps what a reload would otherwise lose: the edits since the last URL update, and the undo history. */
function saveSession() {
    flushQueuedDocument();
    if (!peekDocument().view) return;
    const { undo, redo } = undoHistory.peek();
    [MAX_SESSION_STEPS, 1, 0].some((stepCount) => {
        const [recentUndo, recentRedo] = [undo, redo].map((stack) =>
            stack.slice(Math.max(stack.length - stepCount, 0)),
        );
        const session = {
            fragments: recentFragments,
            document: peekDocument(),
            undo: recentUndo,
            redo: recentRedo,
        };
        return savePreference('session', JSON.stringify(session), 'sessionStorage');
    });
}

/** Returns whether this page load is a reload of the session that saveSession() stored. */
function restoreSession() {
    const session = loadJson('session', 'sessionStorage');
    const [navigation] = /** @type {PerformanceNavigationTiming[]} */ (
        performance.getEntriesByType('navigation')
    );
    const ownFragments = session?.fragments?.slice(
        0,
        navigation?.type === 'reload' ? MAX_RECENT_FRAGMENTS : 1,
    );
    const work = ownFragments?.includes(location.hash) && parseDocumentOrNull(session.document);
    if (!work) return false;
    if (isEqualJson(loadStoredDocument(work.view.scene), work)) adoptStoredDocument(work.view.scene);
    handledFragment = location.hash;
    recentFragments = [location.hash];
    restoreDocument(work, { undo: session.undo, redo: session.redo });
    return true;
}

function readLinkOrReport() {
    try {
        return readLinkedDocument();
    } catch (error) {
        const cause =
            error instanceof RangeError
                ? 'It is from a newer shadecast.'
                : 'The link may have been cut short.';
        showToast(`The view in this link cannot be read. ${cause}`, true);
        return null;
    }
}

/** Opens the URL's document or, if there is none and nothing is open, the default scene. */
export function openLink() {
    handledFragment = location.hash;
    const linked = readLinkOrReport();
    const defaultScene = serverInfo.peek().default_scene;
    isLinkPending = !defaultScene;
    if (isLinkPending) return;
    if (linked) openDocument({ ...linked, view: { scene: defaultScene, ...linked.view } });
    else if (!peekDocument().view) openScene(defaultScene);
    else saveDocument();
}

export function startPersistence() {
    const scheduleSave = throttleCalls(saveDocument, SAVE_INTERVAL_MS);
    createEffect(() => {
        const work = getDocument();
        // A document of a missing scene or a teammate's view must not overwrite the user's own work.
        const isAccepted = work.view && acceptedDocument.value?.view.scene === work.view.scene;
        if (isAccepted && view.value !== followedView.value) queueDocument(work);
        scheduleSave();
    });
    addEventListener('pagehide', saveSession);
    document.addEventListener('visibilitychange', () => document.hidden && saveSession());
    watchValue(isConnected, (isOpen) => {
        if (!isOpen) return;
        if (isLinkPending && restoreSession()) isLinkPending = false;
        else if (isLinkPending || !peekDocument().view) openLink();
    });
}
