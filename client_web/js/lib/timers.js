/** @type {(delayMs: number) => Promise<void>} */
export const sleep = (delayMs) => new Promise((resolve) => setTimeout(resolve, delayMs));

/**
 * Returns a function that schedules `callback` after `delayMs`, unless it is already scheduled. Unlike a
 * debounce, continuous calls do not postpone it.
 * @param {() => void} callback
 * @param {number} delayMs
 */
export function throttleCalls(callback, delayMs) {
    let timer = 0;
    return () => {
        timer ||= setTimeout(() => {
            timer = 0;
            callback();
        }, delayMs);
    };
}
