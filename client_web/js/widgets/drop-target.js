/** Accepts files dropped anywhere on the page. The code that uploads them is loaded on demand. */
import { createElement } from '../lib/dom.js';
import { Signal } from '../lib/signal.js';
import { runUserAction } from '../state/user-action.js';

/** @typedef {import('../net/upload.js').UploadEntry} UploadEntry */

/** Every file in or below a dropped item. @param {FileSystemEntry} item @returns {Promise<UploadEntry[]>} */
async function listFilesRecursively(item) {
    if (item.isFile) {
        const file = await new Promise((resolve, reject) =>
            /** @type {FileSystemFileEntry} */ (item).file(resolve, reject),
        );
        return [{ file, path: item.fullPath.slice(1) }];
    }
    const reader = /** @type {FileSystemDirectoryEntry} */ (item).createReader();
    const children = [];
    // readEntries returns a directory's entries in batches.
    for (;;) {
        /** @type {FileSystemEntry[]} */
        const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
        if (batch.length === 0) return (await Promise.all(children.map(listFilesRecursively))).flat();
        children.push(...batch);
    }
}

/** @param {DataTransfer} dataTransfer @returns {Promise<UploadEntry[]>} */
async function listDroppedFiles(dataTransfer) {
    const lists = [...dataTransfer.items].map((item) => {
        const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
        if (entry) return listFilesRecursively(entry);
        return file ? [{ file, path: file.name }] : [];
    });
    return (await Promise.all(lists)).flat();
}

/** Returns the drop indicator element. @param {(entries: UploadEntry[]) => unknown} onDrop */
export function createDropTarget(onDrop) {
    const isDraggingOver = new Signal(false);
    addEventListener('dragover', (event) => {
        isDraggingOver.value = event.dataTransfer?.types.includes('Files') ?? false;
        if (isDraggingOver.value) event.preventDefault();
    });
    addEventListener('dragleave', (event) => event.relatedTarget || (isDraggingOver.value = false));
    addEventListener('drop', (event) => {
        isDraggingOver.value = false;
        if (!event.dataTransfer?.types.includes('Files')) return;
        event.preventDefault();
        const entries = listDroppedFiles(event.dataTransfer);
        runUserAction(async () => onDrop(await entries));
    });
    return createElement(
        'div',
        { class: 'dropping', hidden: () => !isDraggingOver.value },
        'Drop models, a folder, areas, windows or a weather file',
    );
}
