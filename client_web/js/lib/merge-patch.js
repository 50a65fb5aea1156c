/** JSON documents, addressed by paths of keys and changed by merge patches (RFC 7386). */

/** @typedef {Record<string, any>} Json */

/** @type {(value: unknown) => value is Json} */
export const isObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);

/**
 * Reads own properties only, because user-defined layer names such as "constructor" are keys.
 * @type {(json: any, path: string[]) => any}
 */
export const getAtPath = (json, path) =>
    path.reduce(
        (value, key) => (isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined),
        json,
    );

/** @type {(path: string[], value: any) => Json} */
export const createPatch = (path, value) => path.reduceRight((inner, key) => ({ [key]: inner }), value);

/**
 * Returns a new document that shares unchanged subtrees with the input. Empty objects are removed.
 * @type {(json: unknown, patch: Json) => Json}
 */
export function applyMergePatch(json, patch) {
    const members = new Map(isObject(json) ? Object.entries(json) : []);
    for (const [key, change] of Object.entries(patch)) {
        const value = isObject(change) ? applyMergePatch(members.get(key), change) : change;
        if (value === null || (isObject(value) && Object.keys(value).length === 0)) members.delete(key);
        else members.set(key, value);
    }
    return Object.fromEntries(members);
}

/** Lists every non-object value with its path. @type {(json: Json) => {path: string[], value: any}[]} */
export const listLeaves = (json) =>
    Object.entries(json).flatMap(([key, value]) =>
        isObject(value)
            ? listLeaves(value).map((leaf) => ({ ...leaf, path: [key, ...leaf.path] }))
            : { path: [key], value },
    );

/** @type {(a: unknown, b: unknown) => boolean} */
export const isEqualJson = (a, b) => shareUnchanged(a, b) === a;

/**
 * Returns a value equal to `next`, in which every subtree that equals that of `previous` is `previous`'s own.
 * @type {(previous: any, next: any) => any}
 */
export function shareUnchanged(previous, next) {
    if (previous === next) return previous;
    if (Array.isArray(previous) && Array.isArray(next)) {
        const items = next.map((item, index) => shareUnchanged(previous[index], item));
        const isEqual =
            items.length === previous.length && items.every((item, index) => item === previous[index]);
        return isEqual ? previous : items;
    }
    if (!isObject(previous) || !isObject(next)) return next;
    const members = Object.entries(next)
        .filter(([, value]) => value !== undefined)
        .map(([key, value]) => [key, shareUnchanged(getAtPath(previous, [key]), value)]);
    const isEqual =
        members.length === Object.values(previous).filter((value) => value !== undefined).length &&
        members.every(([key, value]) => value === getAtPath(previous, [key]));
    return isEqual ? previous : Object.fromEntries(members);
}

/** Returns the members of `json` that `keys` names. @type {(json: Json, keys: string[]) => Json} */
export const pickMembers = (json, keys) =>
    Object.fromEntries(Object.entries(json).filter(([key]) => keys.includes(key)));
