/** The open document, and its undo history. Every change to the user's work goes through this module. */
import { JsonStore } from '../lib/json-store.js';
import { applyMergePatch, isEqualJson } from '../lib/merge-patch.js';
import { Signal } from '../lib/signal.js';

/**
 * @typedef {import('../lib/merge-patch.js').Json} Json
 * @typedef {import('../document/format.js').WorkDocument} WorkDocument
 * @typedef {{undo: WorkDocument[], redo: WorkDocument[]}} UndoHistory The next entry of each stack is last.
 */

const MAX_UNDO_STEPS = 200;

const store = new JsonStore();
/** @type {Signal<UndoHistory>} */
export const undoHistory = new Signal(/** @type {UndoHistory} */ ({ undo: [], redo: [] }));
/** Incremented when the whole document is replaced, which cancels animations and pending edits. */
export const documentEpoch = new Signal(0);
/** @type {((work: WorkDocument) => void)[]} */
const listeners = [];
let isStepPending = true;
let isCameraStep = false;

/** The document is empty until a scene has been opened. */
export const getDocument = () => /** @type {WorkDocument} */ (store.value);
export const peekDocument = () => /** @type {WorkDocument} */ (store.peek());
/** Returns the document's value at `path`, and subscribes to that path only. @param {string[]} path */
export const getMember = (...path) => store.readPath(path);
/** `listener` runs synchronously after each change. @param {(work: WorkDocument) => void} listener */
export const addDocumentListener = (listener) => listeners.push(listener);

/** @param {Json} work */
function storeDocument(work) {
    store.value = work;
    for (const listener of listeners) listener(peekDocument());
}

/** Marks the start of a user action. All edits until the next call are undone together. */
export function beginUndoStep() {
    isStepPending = true;
}

/** Consecutive camera movements are one step, so that looking around does not bury edits. @param {Json} next */
function recordUndoStep(next) {
    const previous = peekDocument();
    if (!previous.view) return;
    const movesOnlyCamera = isEqualJson(previous, {
        ...next,
        view: { ...next.view, camera: previous.view.camera },
    });
    const startsStep = isCameraStep ? !movesOnlyCamera : isStepPending;
    isStepPending = false;
    if (!startsStep) return;
    isCameraStep = movesOnlyCamera;
    undoHistory.value = { undo: [...undoHistory.peek().undo, previous].slice(-MAX_UNDO_STEPS), redo: [] };
}

/** Applies a merge patch as part of the current user action. @param {Json} patch */
export function editDocument(patch) {
    const next = applyMergePatch(peekDocument(), patch);
    if (!peekDocument().view || isEqualJson(peekDocument(), next)) return;
    recordUndoStep(next);
    storeDocument(next);
}

/** Applies a merge patch that no user action caused, without an undo step. @param {Json} patch */
export const amendDocument = (patch) => storeDocument(applyMergePatch(peekDocument(), patch));

/** Replaces the document, and optionally the history. @type {(work: WorkDocument, history?: UndoHistory) => void} */
export function restoreDocument(work, history = undoHistory.peek()) {
    [isStepPending, isCameraStep] = [true, false];
    undoHistory.value = history;
    documentEpoch.value = documentEpoch.peek() + 1;
    storeDocument(work);
}

/** Replaces the document as one undo step. @param {WorkDocument} work */
export function replaceDocument(work) {
    if (isEqualJson(peekDocument(), work)) return;
    [isStepPending, isCameraStep] = [true, false];
    recordUndoStep(work);
    restoreDocument(work);
}

export function undoStep() {
    const { undo, redo } = undoHistory.peek();
    const previous = undo.at(-1);
    if (previous) restoreDocument(previous, { undo: undo.slice(0, -1), redo: [...redo, peekDocument()] });
}

export function redoStep() {
    const { undo, redo } = undoHistory.peek();
    const next = redo.at(-1);
    if (next) restoreDocument(next, { undo: [...undo, peekDocument()], redo: redo.slice(0, -1) });
}

/** Returns a function that tells whether the document has been replaced since this call. */
export function watchForReplacement() {
    const epoch = documentEpoch.peek();
    return () => documentEpoch.peek() !== epoch;
}
