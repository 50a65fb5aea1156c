/** The Lab panel: all shadow and LOD settings, for the view or either side of a comparison. */
import { createElement } from '../lib/dom.js';
import { Signal, createComputed } from '../lib/signal.js';
import { SIDE_PATHS, getLabMode } from '../state/lab.js';
import {
    getDisplayedSides,
    getSideDefaults,
    isSettingIgnored,
    resetLab,
    setLabMode,
} from '../state/lab-settings.js';
import { setOutput } from '../state/output.js';
import { ACCUMULATED_OUTPUTS } from '../state/playback.js';
import { getCamera } from '../state/scene.js';
import { getSchema, getSetting, patchView } from '../state/view.js';
import { createComparisonControl } from '../widgets/comparison-control.js';
import {
    createButton,
    createConditional,
    createField,
    createRow,
    createSection,
    createSegmentedControl,
    createToggle,
} from '../widgets/controls.js';
import { createGroupFields, createSettingField, isHelpVisible } from '../widgets/setting-field.js';
import { createPerformanceSection } from './performance.js';

/** @typedef {import('../state/lab.js').Side} Side */

/** @type {Signal<Side>} */
const selectedSide = new Signal('A');

/** @param {string} mode */
function setCompareMode(mode) {
    if (getLabMode() === 'none') selectedSide.value = 'B';
    setLabMode(mode);
}

function createFreezeField() {
    const isFrozen = () => getSetting('shadow', 'frozen') !== undefined;
    const freeze = createToggle(
        isFrozen,
        (on) => patchView({ shadow: { frozen: on ? getCamera() : null } }),
        {
            disabled: () =>
                !isFrozen() &&
                getDisplayedSides().every((side) => isSettingIgnored(side, ['shadow', 'frozen'])),
        },
    );
    return Object.assign(createField('Freeze cascades', freeze), {
        title: getSchema('shadow', 'frozen').description,
    });
}

/** The Study panel offers the accumulated outputs, together with their period. */
function createOutputField() {
    const outputs = getSchema('output').enum.filter(
        (/** @type {string} */ name) => name === getSetting('output') || !ACCUMULATED_OUTPUTS.includes(name),
    );
    return createSettingField(['output'], {
        choices: outputs.map((/** @type {string} */ name) => [name, name]),
        applyPatch: ({ view }) => setOutput(view.output),
    });
}

/** @param {Side} side @param {string} group */
const createSideFields = (side, group) =>
    createGroupFields(group, (path) => ({
        pathPrefix: SIDE_PATHS[side],
        getAutomaticValue: () => getSideDefaults(side, group)[path[1]],
        isDisabled: () => isSettingIgnored(side, path),
    }));

export function createLabPanel() {
    const editedSide = createComputed(() => (getLabMode() === 'none' ? 'A' : selectedSide.value));
    /** @param {string} group */
    const bindGroupFields = (group) => () => createSideFields(editedSide.value, group);
    return [
        createSection(
            null,
            createOutputField,
            createComparisonControl(
                'Compare',
                [
                    ['none', 'Single'],
                    ['split', 'Compare A | B'],
                    ['difference', 'Difference'],
                ],
                getLabMode,
                setCompareMode,
            ),
            createConditional(
                () => getLabMode() !== 'none',
                createSegmentedControl(
                    'Side to edit',
                    [
                        ['A', 'Settings of A'],
                        ['B', 'Settings of B'],
                    ],
                    () => editedSide.value,
                    (next) => (selectedSide.value = /** @type {Side} */ (next)),
                ),
            ),
        ),
        createSection(
            null,
            createRow(
                createElement('h2', { class: 'grow' }, 'Shadows'),
                createButton('Explain', () => (isHelpVisible.value = !isHelpVisible.value), {
                    icon: 'info',
                    class: 'plain',
                    'aria-pressed': () => isHelpVisible.value,
                }),
                createButton(
                    () => `Reset ${getLabMode() === 'none' ? 'all' : editedSide.value}`,
                    () => resetLab(editedSide.value),
                    { icon: 'reset', class: 'plain' },
                ),
            ),
            bindGroupFields('shadow'),
            createFreezeField(),
        ),
        createSection('Level of detail', bindGroupFields('lod')),
        createPerformanceSection(),
    ];
}
