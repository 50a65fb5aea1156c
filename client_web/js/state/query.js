/** Reactive server queries. An answer is readable only while its question is the current one. */
import { shareUnchanged } from '../lib/merge-patch.js';
import { Signal, createComputed, watchValue } from '../lib/signal.js';
import { sleep } from '../lib/timers.js';
import { ERROR_CODES, hasErrorCode, isConnected } from '../net/connection.js';
import { showError } from './toasts.js';

export const BUSY_RETRY_MS = 1000;

/**
 * Fetches a result whenever the JSON of `getParams()` changes. `value` and `error` are null while the params
 * are null or unanswered. A reconnection or a new `getRevision()` refetches, and meanwhile keeps the answer.
 * @template Params, Result
 * @param {() => Params | null | undefined | false} getParams
 * @param {(params: Params, superseded: AbortSignal) => Promise<Result>} fetchResult
 * @param {{getRevision?: () => unknown, debounceMs?: number}} options
 * @returns {{readonly value: Result | null, readonly error: Error | null}}
 */
export function createQuery(getParams, fetchResult, { getRevision, debounceMs } = {}) {
    const question = createComputed(() => JSON.stringify(getParams() || null));
    const answer = new Signal(/** @type {{question: string, result?: Result, error?: any} | null} */ (null));
    const getCurrentAnswer = () => (answer.value?.question === question.value ? answer.value : null);
    const result = createComputed(() => getCurrentAnswer()?.result ?? null);
    const failure = createComputed(() => getCurrentAnswer()?.error ?? null);
    let controller = new AbortController();

    async function fetchAnswer() {
        controller.abort();
        controller = new AbortController();
        const [{ signal }, text] = [controller, question.peek()];
        if (text === 'null' || !isConnected()) return;
        if (debounceMs) await sleep(debounceMs);
        while (!signal.aborted) {
            try {
                const fetched = await fetchResult(JSON.parse(text), signal);
                if (!signal.aborted)
                    answer.value = { question: text, result: shareUnchanged(answer.peek()?.result, fetched) };
                return;
            } catch (error) {
                if (signal.aborted || hasErrorCode(error, ERROR_CODES.disconnected)) return;
                if (!hasErrorCode(error, ERROR_CODES.busy))
                    return void (answer.value = { question: text, error });
                await sleep(BUSY_RETRY_MS);
            }
        }
    }
    watchValue(() => `${isConnected()} ${getRevision?.()} ${question.value}`, fetchAnswer);
    return {
        get value() {
            return result.value;
        },
        get error() {
            return failure.value;
        },
    };
}

/**
 * Serializes calls to `handler`. Of the calls made while it runs, only the last is kept.
 * @template T
 * @param {(input: T) => Promise<void>} handler
 * @returns {(input: T) => void}
 */
export function coalesceCalls(handler) {
    /** @type {T[]} */
    let pending = [];
    let busy = false;
    return async (input) => {
        pending = [input];
        if (busy) return;
        busy = true;
        while (pending.length > 0) await handler(pending.splice(0)[0]).catch(showError);
        busy = false;
    };
}
