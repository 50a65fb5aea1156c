/** Form controls and layout elements shared by the panels. */
import { createElement, createIcon, generateId, populateElement } from '../lib/dom.js';
import { isConnected } from '../net/connection.js';
import { showToast } from '../state/toasts.js';
import { runUserAction } from '../state/user-action.js';

/**
 * @typedef {import('../lib/dom.js').Properties} Properties
 * @typedef {import('../lib/dom.js').Child} Child
 */

/** @param {Child} label @param {() => unknown} action @param {Properties & {icon?: string}} properties */
export const createButton = (label, action, { icon: name, ...properties } = {}) =>
    createElement(
        'button',
        { type: 'button', onclick: () => runUserAction(action), ...properties },
        name && createIcon(name),
        label,
    );

/**
 * @param {string | (() => string)} name
 * @param {string | (() => string)} label
 * @param {() => unknown} action
 * @param {Properties} properties
 */
export const createIconButton = (name, label, action, properties = {}) =>
    createButton(createIcon(name), action, {
        class: 'square',
        title: label,
        'aria-label': label,
        ...properties,
    });

/**
 * Calls `setValue` with the input's text on each committed change. Text that is invalid or that `setValue`
 * rejects is replaced by the value in effect.
 * @param {string} type
 * @param {() => any} getValue
 * @param {(text: string) => unknown} setValue
 * @param {Properties} properties
 */
export function createInput(type, getValue, setValue, properties = {}) {
    const isPicker = type === 'date' || type === 'time';
    const limits = isPicker && {
        required: true,
        ...(type === 'date' && { min: '1900-01-01', max: '2199-12-31' }),
    };
    const element = createElement('input', { type, ...limits, ...properties, value: () => getValue() ?? '' });
    const restoreValue = () => populateElement(element, { value: getValue() ?? '' });
    // A number that only misses the step is acceptable.
    const isAcceptable = () =>
        element.validity.valid ||
        (element.validity.stepMismatch &&
            !element.validity.rangeUnderflow &&
            !element.validity.rangeOverflow);
    function rejectText() {
        showToast(
            `${element.ariaLabel ?? element.labels?.[0]?.textContent}: ${element.validationMessage}`,
            true,
        );
        restoreValue();
    }
    element.addEventListener('change', async () => {
        // A picker also reports the incomplete dates on the way to a typed one.
        if (!isAcceptable()) return isPicker || rejectText();
        const text = element.value;
        await runUserAction(() => setValue(text));
        if (element.value === text) restoreValue();
    });
    element.addEventListener('blur', () => isAcceptable() || rejectText());
    element.addEventListener(
        'keydown',
        ({ key }) => key === 'Enter' && isPicker && !isAcceptable() && rejectText(),
    );
    return element;
}

/**
 * @param {() => number[]} getRange Returns [min, max].
 * @param {() => number} getValue
 * @param {(value: number) => void} setValue
 * @param {Properties} properties
 */
export function createSlider(getRange, getValue, setValue, properties) {
    /** @type {HTMLInputElement} */
    const element = createElement('input', {
        type: 'range',
        ...properties,
        min: () => getRange()[0],
        max: () => getRange()[1],
        value: () => getRange() && getValue(), // A new range clamps the value, so rewrite it afterwards.
        '--fraction': () => `${(100 * (getValue() - getRange()[0])) / (getRange()[1] - getRange()[0])}%`,
        oninput: () => setValue(element.valueAsNumber),
    });
    return element;
}

/**
 * @param {() => boolean} getValue
 * @param {(on: boolean) => unknown} setValue
 * @param {Properties} properties
 */
export function createToggle(getValue, setValue, properties = {}) {
    const element = createElement('input', {
        type: 'checkbox',
        role: 'switch',
        ...properties,
        checked: getValue,
    });
    element.addEventListener('change', async () => {
        await runUserAction(() => setValue(element.checked));
        element.checked = getValue();
    });
    return element;
}

/**
 * @template T
 * @param {[T, Child][]} options
 * @param {() => T} getValue
 * @param {(value: T) => unknown} setValue
 * @param {Properties} properties
 */
export function createSelect(options, getValue, setValue, properties = {}) {
    const items = options.map(([value, label]) => createElement('option', { value: String(value) }, label));
    const element = createElement('select', { ...properties, value: () => String(getValue()) }, items);
    element.addEventListener('change', () =>
        runUserAction(() => setValue(options[element.selectedIndex][0])),
    );
    return element;
}

/**
 * @template T
 * @param {string} label
 * @param {[T, string][]} options
 * @param {() => T} getValue
 * @param {(value: T) => unknown} setValue
 * @param {(value: T) => boolean} [isDisabled]
 */
export const createSegmentedControl = (label, options, getValue, setValue, isDisabled) =>
    createElement(
        'div',
        { class: 'segments', role: 'group', 'aria-label': label },
        options.map(([value, text]) =>
            createButton(text, () => setValue(value), {
                'aria-pressed': () => getValue() === value,
                disabled: () => isDisabled?.(value),
            }),
        ),
    );

/**
 * A labelled row with `control` followed by `siblings`.
 * @param {Child} label
 * @param {HTMLElement} control
 * @param {Child[]} siblings
 */
export function createField(label, control, ...siblings) {
    control.id = generateId();
    return createElement(
        'div',
        { class: 'field' },
        createElement('label', { for: control.id }, label),
        createElement('div', { class: 'row value' }, control, ...siblings),
    );
}

/** @param {Child} title @param {Child[]} children */
export const createSection = (title, ...children) =>
    createElement('section', { class: 'stack' }, title && createElement('h2', {}, title), ...children);

/** @param {Child[]} children */
export const createRow = (...children) => createElement('div', { class: 'row' }, ...children);

/** @param {Child[]} children */
export const createNote = (...children) => createElement('p', { class: 'quiet' }, ...children);

/** A null fraction gives an indeterminate bar. @param {string} label @param {() => number | null} getFraction */
export const createProgressBar =
    (label, getFraction = () => null) =>
    () =>
        createElement('progress', {
            'aria-label': label,
            ...(getFraction() !== null && { value: getFraction() }),
        });

/** Stands in for figures that have not arrived. @param {string} label @param {() => number | null} [getFraction] */
export const createWaitIndicator = (label, getFraction) =>
    createElement('div', {}, () =>
        isConnected()
            ? createProgressBar(label, getFraction)()
            : createNote('Waiting for the server to come back.'),
    );

/**
 * A labelled number input. An empty input gives null.
 * @param {string} label
 * @param {string} unit
 * @param {() => number | undefined} getValue
 * @param {(value: number | null) => unknown} setValue
 * @param {Properties} properties
 */
export function createNumberField(label, unit, getValue, setValue, properties = {}) {
    const getRoundedValue = () => (getValue() === undefined ? '' : Number(getValue()?.toFixed(3)));
    const input = createInput(
        'number',
        getRoundedValue,
        (text) => setValue(text === '' ? null : Number(text)),
        {
            step: 'any',
            ...properties,
        },
    );
    return createField(label, input, createElement('span', { class: 'unit quiet' }, unit));
}

/**
 * A container that is hidden, but stays mounted, while `condition` is false.
 * @param {() => unknown} condition
 * @param {Child[]} children
 */
export const createConditional = (condition, ...children) =>
    createElement('div', { class: 'stack', hidden: () => !condition() }, ...children);

/**
 * A list item button with a title and a detail line.
 * @param {string} title
 * @param {Child} detail
 * @param {() => unknown} action
 * @param {Properties} properties
 */
export const createListButton = (title, detail, action, properties = {}) =>
    createButton(
        [
            createElement('span', { class: 'clip' }, title),
            createElement('span', { class: 'clip quiet' }, detail),
        ],
        action,
        {
            class: 'entry plain grow',
            ...properties,
        },
    );
