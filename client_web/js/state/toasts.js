/** State of toasts: transient messages, errors and running tasks. */
import { Signal } from '../lib/signal.js';
import { ERROR_CODES, hasErrorCode } from '../net/connection.js';
import { describeError } from './error-text.js';

/**
 * @typedef {{text: string, isError: boolean}} Toast
 * @typedef {{text: Signal<string>, fraction: Signal<number | null>, controller: AbortController}} Task
 */

const TOAST_DURATION_MS = 3500;
const MAX_TOASTS = 3;

/** @type {Signal<Toast[]>} */
export const toasts = new Signal([]);
/** @type {Signal<Task[]>} */
export const tasks = new Signal([]);

/** @param {Toast} toast */
export function dismissToast(toast) {
    toasts.value = toasts.peek().filter((other) => other !== toast);
}

export function dismissErrors() {
    if (toasts.peek().some(({ isError }) => isError))
        toasts.value = toasts.peek().filter(({ isError }) => !isError);
}

/** An error toast persists until it is dismissed or the next user action. @param {string} text */
export function showToast(text, isError = false) {
    const toast = { text, isError };
    toasts.value = [...toasts.peek().filter((other) => other.text !== text), toast].slice(-MAX_TOASTS);
    if (!isError) setTimeout(() => dismissToast(toast), TOAST_DURATION_MS);
}

/**
 * Shows `error` in the user's terms, except for cancellations and disconnections, which have their own
 * indicators. runUserAction reports the disconnections that drop an action.
 * @param {unknown} error
 */
export function showError(error) {
    if (!hasErrorCode(error, ERROR_CODES.cancelled, ERROR_CODES.disconnected))
        showToast(describeError(error), true);
}

/**
 * Runs `operation` with a progress bar and a cancel button, and shows any error.
 * @template T
 * @param {string} text
 * @param {(task: Task) => Promise<T>} operation
 * @returns {Promise<T | undefined>}
 */
export async function runTask(text, operation) {
    /** @type {Task} */
    const task = {
        text: new Signal(text),
        fraction: new Signal(/** @type {number | null} */ (null)),
        controller: new AbortController(),
    };
    tasks.value = [...tasks.peek(), task];
    try {
        return await operation(task);
    } catch (error) {
        if (hasErrorCode(error, ERROR_CODES.disconnected))
            showToast(`${text} stopped: the server is not connected.`, true);
        else showError(error);
    } finally {
        tasks.value = tasks.peek().filter((other) => other !== task);
    }
}
