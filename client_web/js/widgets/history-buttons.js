/** The undo and redo buttons. */
import { createElement } from '../lib/dom.js';
import { redoStep, undoHistory, undoStep } from '../state/document.js';
import { createIconButton } from './controls.js';

export const createHistoryButtons = () =>
    createElement(
        'div',
        { class: 'card history' },
        createIconButton('undo', 'Undo', undoStep, { disabled: () => undoHistory.value.undo.length === 0 }),
        createIconButton('redo', 'Redo', redoStep, { disabled: () => undoHistory.value.redo.length === 0 }),
    );
