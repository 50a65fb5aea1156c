/** Modal dialogs and clipboard access. */
import { createElement, generateId } from '../lib/dom.js';
import { showToast } from '../state/toasts.js';
import { createButton, createNote, createRow } from './controls.js';

/**
 * Opens a dialog that is removed when it closes.
 * @param {string} title
 * @param {(close: (result?: string) => void) => import('../lib/dom.js').Content[]} build
 * @param {string} style
 * @returns {Promise<string>} The return value, or '' if it was dismissed.
 */
export function openDialog(title, build, style = '') {
    const id = generateId();
    const dialog = createElement('dialog', {
        class: `card ${style}`,
        'aria-labelledby': id,
        closedby: 'any',
    });
    dialog.append(
        createElement(
            'div',
            { class: 'stack' },
            createElement('h1', { id }, title),
            build((result = '') => dialog.close(result)),
        ),
    );
    document.body.append(dialog);
    dialog.showModal();
    return new Promise((resolve) =>
        dialog.addEventListener('close', () => {
            dialog.remove();
            resolve(dialog.returnValue);
        }),
    );
}

/** @param {string} question @param {string} consequence @param {string} verb */
export async function askConfirmation(question, consequence, verb) {
    const result = await openDialog(question, (close) => [
        createNote(consequence),
        createRow(
            createButton('Cancel', close, { class: 'grow' }),
            createButton(verb, () => close(verb), { class: 'primary grow' }),
        ),
    ]);
    return result === verb;
}

/**
 * The Clipboard API needs a secure context, so this falls back to a dialog with selectable text.
 * @param {string} label
 * @param {string} text
 */
export async function copyToClipboard(label, text) {
    try {
        await navigator.clipboard.writeText(text);
        showToast(`${label} copied`);
    } catch {
        await openDialog(`Copy this ${label.toLowerCase()}`, (close) => {
            const textArea = createElement(
                'textarea',
                { readonly: true, 'aria-label': label, onfocus: () => textArea.select() },
                text,
            );
            return [textArea, createButton('Done', close)];
        });
    }
}
