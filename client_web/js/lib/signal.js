/** Reactive signals. An effect reruns in a microtask after a signal that it read has changed. */

/** @typedef {{run: () => void, sources: Set<Effect>[], children: Effect[]}} Effect */

/** @type {Effect | null} */
let activeEffect = null;
/** @type {Set<Effect>} */
const dirtyEffects = new Set();

/** @template T */
export class Signal {
    #value;
    /** @type {Set<Effect>} */
    #subscribers = new Set();

    /** @param {T} value */
    constructor(value) {
        this.#value = value;
    }

    get value() {
        if (activeEffect && !this.#subscribers.has(activeEffect)) {
            this.#subscribers.add(activeEffect);
            activeEffect.sources.push(this.#subscribers);
        }
        return this.#value;
    }

    set value(value) {
        if (Object.is(value, this.#value)) return;
        this.#value = value;
        for (const subscriber of this.#subscribers) {
            if (dirtyEffects.size === 0) queueMicrotask(() => dirtyEffects.forEach(runEffect));
            dirtyEffects.add(subscriber);
        }
    }

    /** Returns the value without subscribing the active effect. */
    peek() {
        return this.#value;
    }
}

/** @param {Effect} target */
function disposeEffect(target) {
    dirtyEffects.delete(target);
    for (const subscribers of target.sources.splice(0)) subscribers.delete(target);
    target.children.splice(0).forEach(disposeEffect);
}

/** @param {Effect} target */
function runEffect(target) {
    disposeEffect(target);
    const outer = activeEffect;
    activeEffect = target;
    try {
        target.run();
    } catch (error) {
        reportError(error); // The effects queued behind this one must still run.
    }
    activeEffect = outer;
}

/**
 * Runs `run` now and after each change to its dependencies. A nested effect is disposed when its parent
 * reruns. Returns a function that disposes the effect.
 * @param {() => void} run
 */
export function createEffect(run) {
    const created = { run, sources: [], children: [] };
    activeEffect?.children.push(created);
    runEffect(created);
    return () => disposeEffect(created);
}

/**
 * Returns a signal that tracks `compute`, and notifies subscribers only when the result changes.
 * @template T
 * @param {() => T} compute
 * @returns {Signal<T>}
 */
export function createComputed(compute) {
    const result = new Signal(/** @type {T} */ (undefined));
    createEffect(() => (result.value = compute()));
    return result;
}

/**
 * Calls `onChange` whenever `read` returns a different value. Reads inside `onChange` are not tracked.
 * @template T
 * @param {() => T} read
 * @param {(value: T) => unknown} onChange
 */
export function watchValue(read, onChange) {
    const source = createComputed(read);
    createEffect(() => {
        const { value } = source;
        queueMicrotask(() => onChange(value));
    });
}
