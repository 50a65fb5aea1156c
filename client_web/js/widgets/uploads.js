/** Choosing files, and uploading them as one scene. */
import { createElement } from '../lib/dom.js';
import { generateUniqueName } from '../lib/format.js';
import { callMethod, hasWriteAccess, serverInfo } from '../net/connection.js';
import { findExtension, listMainModels } from '../net/model-selection.js';
import { uploadModel } from '../net/upload.js';
import { runTask } from '../state/toasts.js';
import { createButton, createField, createNote, createRow } from './controls.js';
import { openDialog } from './dialog.js';

/** @typedef {import('../net/upload.js').UploadEntry} UploadEntry */

/**
 * Resolves to an empty list if the user cancels.
 * @param {boolean} isDirectory
 * @returns {Promise<UploadEntry[]>}
 */
export const chooseFiles = (isDirectory) =>
    new Promise((resolve) => {
        const chooser = createElement('input', {
            type: 'file',
            multiple: true,
            webkitdirectory: isDirectory,
        });
        const resolveSelection = () =>
            resolve(
                [...(chooser.files ?? [])].map((file) => ({
                    file,
                    path: file.webkitRelativePath || file.name,
                })),
            );
        Object.assign(chooser, { onchange: resolveSelection, oncancel: resolveSelection }).click();
    });

export function checkWriteAccess() {
    if (!hasWriteAccess()) throw new Error('Your token can view and capture, but not upload.');
}

/** Returns the file name without its model extension, or '' if it has none. @param {string} path */
export function getSceneName(path) {
    const extension = findExtension(path, serverInfo.value.endings);
    return extension && path.slice(path.lastIndexOf('/') + 1, -extension.length);
}

/** Asks which file to open, if there are several. @param {UploadEntry[]} entries */
async function selectMainModel(entries) {
    const models = listMainModels(entries, serverInfo.value.endings);
    if (models.length === 0)
        throw new Error(
            `None of these ${entries.length} files is a model. Models end in ${serverInfo.value.endings.join(', ')}.`,
        );
    if (models.length === 1) return models[0];
    const path = await openDialog('Which scene do you want to open?', (close) =>
        models.map((model) => createButton(model.path, () => close(model.path))),
    );
    return models.find((model) => model.path === path);
}

/**
 * Asks what to do about a name that is taken. Only an upload can be replaced.
 * @param {string} name
 * @returns {Promise<import('../net/upload.js').UploadTarget | null>}
 */
async function resolveNameConflict(name) {
    /** @type {{name: string, origin: string}[]} */
    const scenes = await callMethod('scene.list', { wait: false });
    const isReplaceable = scenes.some((scene) => scene.name === name && scene.origin === 'upload');
    const input = createElement('input', {
        type: 'text',
        required: true,
        value: generateUniqueName(name, [name, ...scenes.map((scene) => scene.name)]),
    });
    const choice = await openDialog(`The server has a scene named ${name}`, (close) => [
        createNote(
            isReplaceable
                ? 'Replace it for everyone, or keep both. Your work on it is kept.'
                : 'It is the server’s own, so yours needs another name.',
        ),
        createField('New name', input),
        createRow(
            createButton('Cancel', close, { class: 'grow' }),
            isReplaceable && createButton('Replace', () => close('replace'), { class: 'grow' }),
            createButton('Keep both', () => input.reportValidity() && close('rename'), {
                class: 'primary grow',
            }),
        ),
    ]);
    if (!choice) return null;
    return choice === 'replace' ? { name, replace: true } : { name: input.value.trim(), replace: false };
}

/** Resolves to the new scene's name, if there is one. @param {UploadEntry[]} selectedEntries */
export async function uploadFiles(selectedEntries) {
    if (selectedEntries.length === 0) return null;
    checkWriteAccess();
    const entries = selectedEntries.filter(
        ({ path }) => !path.split('/').some((name) => name.startsWith('.')),
    );
    const model = await selectMainModel(entries);
    if (!model) return null;
    const { name } = model.file;
    return runTask(`Uploading ${name}`, ({ text, fraction, controller }) =>
        uploadModel(
            model,
            entries.filter((entry) => entry !== model),
            {
                signal: controller.signal,
                onProgress(progress) {
                    text.value = `${progress < 1 ? 'Uploading' : 'Preparing'} ${name}`;
                    fraction.value = progress < 1 ? progress : null;
                },
                resolveConflict: (target) =>
                    resolveNameConflict(
                        target?.name ?? (getSceneName(model.path) || name.replace(/\.[^.]*$/, '')),
                    ),
            },
        ),
    );
}
