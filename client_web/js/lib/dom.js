/**
 * DOM construction. Strings become text nodes, never markup. Function properties and children are reactive.
 */
import { createComputed, createEffect } from './signal.js';

/**
 * @typedef {Node | string | null | undefined | false} Content
 * @typedef {Content | Content[] | (() => Content | Content[])} Child
 * @typedef {Record<string, any>} Properties `onNAME` adds an event listener, `--NAME` is a CSS variable, the
 *     rest are attributes.
 */

const SVG_NAMESPACE = 'http://www.w3.org/2000/svg';
/** Set as DOM properties, because the attributes hold only the initial values. */
const EDITABLE = new Set(['value', 'checked']);

/**
 * Skips unchanged values, because assigning them would interrupt typing.
 * @param {any} control
 * @param {string} name
 * @param {any} value
 */
function setEditableProperty(control, name, value) {
    if (String(control[name]) !== String(value)) control[name] = value;
}

/** @param {HTMLElement | SVGElement} element @param {string} name @param {any} value */
function setProperty(element, name, value) {
    if (name.startsWith('--')) element.style.setProperty(name, value);
    else if (EDITABLE.has(name)) setEditableProperty(element, name, value);
    else if (name.startsWith('aria-') && typeof value === 'boolean')
        element.setAttribute(name, String(value));
    else if (value === false || value === null || value === undefined) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? '' : value);
}

/**
 * Typed text is replaced only when the bound value changes, and not on every change of its dependencies, such as a
 * reply from the server. A slider's value is always written, because a new range clamps it.
 * @param {HTMLElement | SVGElement} element
 * @param {string} name
 * @param {() => any} getValue
 */
function bindProperty(element, name, getValue) {
    const isTypedText = name === 'value' && element.matches('input:not([type=range]), textarea');
    const text = isTypedText ? createComputed(getValue) : null;
    createEffect(() => setProperty(element, name, text ? text.value : getValue()));
}

/** @param {Content | Content[]} contents */
const filterRenderable = (contents) =>
    [contents].flat().filter((content) => typeof content === 'string' || content instanceof Node);

/** @param {Element} parent @param {() => Content | Content[]} build */
function appendReactiveChild(parent, build) {
    const [start, end] = [new Text(), new Text()];
    parent.append(start, end);
    createEffect(() => {
        const contents = filterRenderable(build());
        while (start.nextSibling !== end) start.nextSibling?.remove();
        end.before(...contents);
    });
}

/**
 * @template {HTMLElement | SVGElement} T
 * @param {T} element
 * @param {Properties} properties
 * @param {Child[]} children
 */
export function populateElement(element, properties, ...children) {
    for (const child of children) {
        if (typeof child === 'function') appendReactiveChild(element, child);
        else element.append(...filterRenderable(child));
    }
    for (const [name, value] of Object.entries(properties)) {
        if (name.startsWith('on')) element.addEventListener(name.slice(2), value);
        else if (typeof value === 'function') bindProperty(element, name, value);
        else setProperty(element, name, value);
    }
    return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Properties} properties
 * @param {Child[]} children
 */
export const createElement = (tag, properties = {}, ...children) =>
    populateElement(document.createElement(tag), properties, ...children);

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Properties} properties
 * @param {Child[]} children
 */
export const createSvgElement = (tag, properties = {}, ...children) =>
    populateElement(document.createElementNS(SVG_NAMESPACE, tag), properties, ...children);

/** An element of index.html. @param {string} id */
export const getElementById = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** A symbol of icons.svg. @param {string | (() => string)} name */
export function createIcon(name) {
    const getHref = () => `icons.svg#${typeof name === 'function' ? name() : name}`;
    return createSvgElement(
        'svg',
        { class: 'icon', 'aria-hidden': true },
        createSvgElement('use', { href: getHref }),
    );
}

let lastId = 0;
/** Returns a unique id that associates a label or description with its control. */
export const generateId = () => `control-${++lastId}`;

/** Long enough for the browser to start the download. */
const OBJECT_URL_LIFETIME_MS = 60_000;

/** @param {string} fileName @param {Blob} blob */
export function downloadBlob(fileName, blob) {
    const href = URL.createObjectURL(blob);
    createElement('a', { href, download: fileName }).click();
    setTimeout(() => URL.revokeObjectURL(href), OBJECT_URL_LIFETIME_MS);
}
