/** The active tool, which receives viewport clicks until it finishes or is cancelled. */
import { Signal } from '../lib/signal.js';

/**
 * @typedef {object} Tool
 * @property {string} name
 * @property {string} hint The instruction shown to the user.
 * @property {(screenPoint: import('../math/camera.js').ScreenPoint) => unknown} onClick
 * @property {() => unknown} [onFinish] For a tool that takes several clicks.
 * @property {string} [closeLabel] For a tool whose clicks take effect at once.
 */

/** @type {Signal<Tool | null>} */
export const activeTool = new Signal(null);

/** @param {string} name */
export const isToolActive = (name) => activeTool.value?.name === name;

/** Activates `next`, or deactivates it if it is already active. @param {Tool} next */
export function toggleTool(next) {
    activeTool.value = isToolActive(next.name) ? null : next;
}
