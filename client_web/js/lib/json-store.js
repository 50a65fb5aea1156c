/** A reactive JSON document whose readers can subscribe to a single path. */
import { getAtPath, shareUnchanged } from './merge-patch.js';
import { Signal } from './signal.js';

/** @typedef {import('./merge-patch.js').Json} Json */

export class JsonStore {
    /** @type {Signal<Json>} */
    #root = new Signal({});
    /** @type {Map<string, {path: string[], signal: Signal<any>}>} */
    #pathSignals = new Map();

    get value() {
        return this.#root.value;
    }

    /** Unchanged subtrees keep their identity, so their readers are not notified. */
    set value(json) {
        const next = shareUnchanged(this.#root.peek(), json);
        this.#root.value = next;
        for (const { path, signal } of this.#pathSignals.values()) signal.value = getAtPath(next, path);
    }

    peek() {
        return this.#root.peek();
    }

    /** Returns the value at `path`, or undefined, and subscribes to that path only. @param {string[]} path */
    readPath(path) {
        const key = JSON.stringify(path);
        const entry = this.#pathSignals.get(key) ?? {
            path,
            signal: new Signal(getAtPath(this.peek(), path)),
        };
        this.#pathSignals.set(key, entry);
        return entry.signal.value;
    }
}
