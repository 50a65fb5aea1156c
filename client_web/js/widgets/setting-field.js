/** Controls generated from the view's JSON Schema: type, range, label, help text and default. */
import { createElement, generateId, populateElement } from '../lib/dom.js';
import { createPatch, getAtPath } from '../lib/merge-patch.js';
import { Signal } from '../lib/signal.js';
import { editDocument, getMember } from '../state/document.js';
import { resolved } from '../state/scene.js';
import { getSchema } from '../state/view.js';
import {
    createField,
    createIconButton,
    createInput,
    createSelect,
    createSlider,
    createToggle,
} from './controls.js';

/**
 * @typedef {import('../lib/merge-patch.js').Json} Json
 * @typedef {object} Binding
 * @property {Json} schema
 * @property {() => any} getValue The effective value, or null where it is automatic.
 * @property {(value: any) => void} setValue Null restores the default.
 * @property {() => any} getAutomaticValue The value that the server resolved, if any.
 * @property {string} helpId
 */

/** A range with more steps gets only a number input. */
const MAX_SLIDER_STEPS = 1500;

export const isHelpVisible = new Signal(false);

/** @type {(schema: Json, type: string) => boolean} */
const hasType = (schema, type) => [schema.type].flat().includes(type);

/** Rounds away floating-point noise. @param {number | null} value */
const roundForDisplay = (value) => (value === null ? '' : Number(value.toFixed(4)));

/** @param {Binding} binding @param {[any, string][]} choices */
function createChoiceControl({ schema, getValue, setValue, getAutomaticValue, helpId }, choices) {
    const getAutomaticLabel = () => choices.find(([value]) => value === getAutomaticValue())?.[1];
    /** @type {[any, import('../lib/dom.js').Child][]} */
    const unset = hasType(schema, 'null')
        ? [[null, () => (getAutomaticLabel() ? `auto (${getAutomaticLabel()})` : 'auto')]]
        : [];
    return createSelect([...unset, ...choices], getValue, setValue, { 'aria-describedby': helpId });
}

/** @param {Binding} binding */
function createNumberControls({ schema, getValue, setValue, getAutomaticValue, helpId }) {
    const step = schema['x-step'];
    const numberInput = createInput(
        'number',
        () => roundForDisplay(getValue()),
        (text) => setValue(text === '' ? null : Number(text)),
        {
            step: step ?? 'any',
            min: schema.minimum,
            max: schema.maximum,
            placeholder: () => roundForDisplay(getAutomaticValue() ?? null),
            'aria-describedby': helpId,
        },
    );
    const steps = (schema.maximum - schema.minimum) / step;
    if (!(steps <= MAX_SLIDER_STEPS) || !Number.isInteger(roundForDisplay(steps))) return [numberInput];
    const slider = createSlider(() => [schema.minimum, schema.maximum], getValue, setValue, {
        step,
        'aria-describedby': helpId,
    });
    return [slider, populateElement(numberInput, { 'aria-label': `${schema.title}, exact value` })];
}

/** @param {Binding} binding */
function createVectorControls({ schema, getValue, setValue, getAutomaticValue, helpId }) {
    /** @returns {number[]} */
    const getVector = () => getValue() ?? getAutomaticValue() ?? [0, 0, 0];
    return ['X', 'Y', 'Z'].map((name, axis) =>
        createInput(
            'number',
            () => Number(getVector()[axis].toFixed(2)),
            (text) => setValue(getVector().with(axis, Number(text))),
            {
                step: 'any',
                min: schema.items?.minimum,
                max: schema.items?.maximum,
                required: true,
                class: 'axis',
                title: name,
                'aria-label': `${schema.title} ${name}`,
                'aria-describedby': helpId,
            },
        ),
    );
}

/** @param {Binding} binding @param {[any, string][]} [choices] @returns {HTMLElement[]} */
function createControls(binding, choices) {
    const { schema, getValue, setValue, helpId } = binding;
    const enumValues = schema.enum?.filter((/** @type {any} */ value) => value !== null);
    if (choices || enumValues)
        return [
            createChoiceControl(
                binding,
                choices ?? enumValues.map((/** @type {any} */ value) => [value, String(value)]),
            ),
        ];
    if (hasType(schema, 'array')) return createVectorControls(binding);
    if (!hasType(schema, 'boolean')) return createNumberControls(binding);
    if (hasType(schema, 'null'))
        return [
            createChoiceControl(binding, [
                [true, 'on'],
                [false, 'off'],
            ]),
        ];
    return [createToggle(getValue, setValue, { 'aria-describedby': helpId })];
}

/**
 * Creates the row for the setting at `path`.
 * @param {string[]} path
 * @param {object} options
 * @param {string[]} [options.pathPrefix] The path of the view in the document.
 * @param {[any, string][]} [options.choices] Values to offer, with their names.
 * @param {() => any} [options.getAutomaticValue] The server's choice, where `resolved` does not have it.
 * @param {() => boolean} [options.isDisabled] The reset button is unaffected.
 * @param {(patch: Json) => unknown} [options.applyPatch] Takes a patch of the document.
 */
export function createSettingField(
    path,
    { pathPrefix = ['view'], choices, getAutomaticValue, isDisabled, applyPatch = editDocument } = {},
) {
    const schema = getSchema(...path);
    const { title: label, description, default: initial, 'x-unit': unit } = schema;
    const getOwnValue = () => getMember(...pathPrefix, ...path);
    /** @type {Binding} */
    const binding = {
        schema,
        getValue: () => getOwnValue() ?? initial ?? null,
        setValue: (value) =>
            applyPatch(createPatch([...pathPrefix, ...path], value === initial ? null : value)),
        getAutomaticValue: getAutomaticValue ?? (() => getAtPath(resolved.value, path)),
        helpId: generateId(),
    };
    const [control, ...extraControls] = createControls(binding, choices).map((element) =>
        populateElement(element, { disabled: isDisabled }),
    );
    const reset = createIconButton('reset', `Reset ${label}`, () => binding.setValue(null), {
        class: 'square reset',
        disabled: () => getOwnValue() === undefined,
    });
    const help = createElement(
        'p',
        { class: 'help quiet', id: binding.helpId, hidden: () => !isHelpVisible.value },
        description,
    );
    const caption = [
        label,
        unit && !choices && createElement('span', { class: 'quiet', 'aria-hidden': true }, ` ${unit}`),
    ];
    return populateElement(
        createField(caption, control, ...extraControls, reset),
        { title: description },
        help,
    );
}

/**
 * Creates a row for each non-object setting in `group`.
 * @param {string} group
 * @param {(path: string[]) => Parameters<typeof createSettingField>[1]} [getOptions]
 */
export const createGroupFields = (group, getOptions) =>
    Object.entries(getSchema(group).properties)
        .filter(([, schema]) => !hasType(schema, 'object'))
        .map(([name]) => createSettingField([group, name], getOptions?.([group, name])));
