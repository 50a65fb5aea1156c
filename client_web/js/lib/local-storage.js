/** Values in web storage. Keys include the URL path, so servers on one host do not share them. */

/** @typedef {'localStorage' | 'sessionStorage'} StorageArea */

/** @param {string} name */
const getStorageKey = (name) => `shadecast ${new URL('.', location.href).pathname} ${name}`;

/** @param {string} name @param {StorageArea} area */
export function loadPreference(name, area = 'localStorage') {
    try {
        return window[area].getItem(getStorageKey(name)) ?? '';
    } catch {
        return '';
    }
}

/**
 * Returns false if storage is blocked or full.
 * @param {string} name
 * @param {string} value
 * @param {StorageArea} area
 */
export function savePreference(name, value, area = 'localStorage') {
    try {
        window[area].setItem(getStorageKey(name), value);
        return true;
    } catch {
        return false;
    }
}

/** Returns null if the value is absent or malformed. @param {string} name @param {StorageArea} [area] */
export function loadJson(name, area) {
    try {
        return JSON.parse(loadPreference(name, area));
    } catch {
        return null;
    }
}

/** Calls `onChange` when another tab changes `name`. @param {string} name @param {() => void} onChange */
export function watchPreference(name, onChange) {
    addEventListener('storage', ({ key }) => key === getStorageKey(name) && onChange());
}
