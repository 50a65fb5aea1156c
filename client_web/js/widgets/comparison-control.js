/** The segmented control that chooses how two sides are compared. */
import { getDisplayedMode } from '../document/compose.js';
import { getSetting } from '../state/view.js';
import { createSegmentedControl } from './controls.js';

/**
 * Marks the displayed mode, and disables the modes that the output does not support.
 * @param {string} label
 * @param {[string, string][]} options
 * @param {() => string} getMode
 * @param {(mode: string) => unknown} setMode
 */
export function createComparisonControl(label, options, getMode, setMode) {
    /** @param {string} mode */
    const toDisplayedMode = (mode) => getDisplayedMode(mode, getSetting('output'));
    return createSegmentedControl(
        label,
        options,
        () => toDisplayedMode(getMode()),
        setMode,
        (mode) => toDisplayedMode(mode) !== mode,
    );
}
