/** Each scene's latest document in localStorage, and earlier ones that a link or another tab displaced. */
import { parseDocument } from '../document/format.js';
import { loadJson, loadPreference, savePreference } from '../lib/local-storage.js';
import { isEqualJson } from '../lib/merge-patch.js';
import { Signal } from '../lib/signal.js';
import { showToast } from './toasts.js';

/**
 * @typedef {import('../document/format.js').WorkDocument} WorkDocument
 * @typedef {{time: number, document: WorkDocument}} ArchiveEntry
 */

const MAX_ARCHIVED_DOCUMENTS = 8;

/** By scene, the stored JSON text that the open document descends from. @type {Map<string, string>} */
const ancestorTexts = new Map();
/** Incremented when this tab archives a document. */
const archiveVersion = new Signal(0);
/** @type {WorkDocument | null} */
let queuedDocument = null;
let hasReportedFailure = false;

/** @param {unknown} json */
export function parseDocumentOrNull(json) {
    try {
        return parseDocument(json);
    } catch {
        return null;
    }
}

/** @param {string} scene */
export function loadStoredDocument(scene) {
    flushQueuedDocument();
    return parseDocumentOrNull(loadJson(`document ${scene}`));
}

/** Declares that the open document continues the stored one, which may then be overwritten. @param {string} scene */
export const adoptStoredDocument = (scene) => ancestorTexts.set(scene, loadPreference(`document ${scene}`));

/** Declares that the open document came from elsewhere. @param {string} scene */
export function detachStoredDocument(scene) {
    flushQueuedDocument();
    ancestorTexts.delete(scene);
}

/** Newest first. @param {string} scene @returns {ArchiveEntry[]} */
export function listArchivedDocuments(scene) {
    void archiveVersion.value;
    const entries = loadJson(`archive ${scene}`);
    return Array.isArray(entries) ? entries.filter((entry) => parseDocumentOrNull(entry?.document)) : [];
}

/** Returns the members that take effort to recreate. @param {WorkDocument} work */
const selectAuthoredMembers = ({ study, view }) => [study, view.site, view.model, view.objects, view.layers];

/** @type {(a: WorkDocument, b: WorkDocument) => boolean} */
const hasSameWork = (a, b) => isEqualJson(selectAuthoredMembers(a), selectAuthoredMembers(b));

/** Returns false if storage is blocked or full. @param {WorkDocument} work */
function storeDocument(work) {
    const { scene } = work.view;
    const isDisplacing = loadPreference(`document ${scene}`) !== ancestorTexts.get(scene);
    const displaced = isDisplacing && parseDocumentOrNull(loadJson(`document ${scene}`));
    if (displaced && selectAuthoredMembers(displaced).some(Boolean) && !hasSameWork(displaced, work)) {
        const others = listArchivedDocuments(scene).filter(
            (entry) => !hasSameWork(entry.document, displaced),
        );
        const entries = [{ time: Date.now(), document: displaced }, ...others].slice(
            0,
            MAX_ARCHIVED_DOCUMENTS,
        );
        if (!savePreference(`archive ${scene}`, JSON.stringify(entries))) return false;
        archiveVersion.value = archiveVersion.peek() + 1;
    }
    const text = JSON.stringify(work);
    const isStored = savePreference(`document ${scene}`, text);
    if (isStored) ancestorTexts.set(scene, text);
    return isStored;
}

export function flushQueuedDocument() {
    const work = queuedDocument;
    queuedDocument = null;
    if (!work || storeDocument(work) || hasReportedFailure) return;
    hasReportedFailure = true;
    showToast(
        'This browser cannot store your work. Keep this page’s address, or save the view in Team.',
        true,
    );
}

/** Replaces the queued document of the same scene, and flushes that of another. @param {WorkDocument} work */
export function queueDocument(work) {
    if (work.view.scene !== queuedDocument?.view.scene) flushQueuedDocument();
    queuedDocument = work;
}
