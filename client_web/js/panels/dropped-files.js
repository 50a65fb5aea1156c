/** Decides what dropped files are for: a scene, a proposal, areas, windows or weather. */
import { openScene } from '../state/open.js';
import { getScenario } from '../state/proposals.js';
import { getSetting } from '../state/view.js';
import { createButton, createNote } from '../widgets/controls.js';
import { openDialog } from '../widgets/dialog.js';
import { openPanel } from '../widgets/dock.js';
import { checkWriteAccess, getSceneName, uploadFiles } from '../widgets/uploads.js';
import { addUploadedModel, replaceModel } from './proposal.js';
import { uploadWeather } from './study-criteria.js';
import { importSubjects } from './study-subjects.js';

/** @typedef {import('../net/upload.js').UploadEntry} UploadEntry */

/** @param {UploadEntry[]} entries */
export async function uploadAndOpen(entries) {
    const name = await uploadFiles(entries);
    if (name) await openScene(name);
}

/** @param {UploadEntry[]} entries @param {string} [revisedName] The addition that keeps its place and gets this model. */
async function uploadAsProposal(entries, revisedName) {
    const scene = await uploadFiles(entries);
    if (!scene) return;
    openPanel.value = 'proposal';
    await (revisedName ? replaceModel(revisedName, scene) : addUploadedModel(scene));
}

/** @param {UploadEntry[]} entries @returns {[string, () => unknown][]} Each choice's label and action. */
function listModelChoices(entries) {
    const sceneNames = entries.map(({ path }) => getSceneName(path));
    const models = getScenario()?.add?.filter(({ scene }) => scene) ?? [];
    // A file with the name of a model in use is its revision.
    if (sceneNames.includes(getSetting('scene'))) return [['Open', () => uploadAndOpen(entries)]];
    if (models.some(({ scene }) => sceneNames.includes(scene ?? '')))
        return [['Revise', () => uploadAsProposal(entries)]];
    return [
        ['Open as a scene', () => uploadAndOpen(entries)],
        ['Add as a proposal', () => uploadAsProposal(entries)],
        ...models.map(
            ({ name }) =>
                /** @type {[string, () => unknown]} */ ([
                    `Use in place of ${name}`,
                    () => uploadAsProposal(entries, name),
                ]),
        ),
    ];
}

/** @param {UploadEntry[]} entries */
export async function handleDroppedFiles(entries) {
    if (entries.length === 0) return;
    const [{ file }] = entries;
    /** @param {RegExp} pattern */
    const isSingleFile = (pattern) => entries.length === 1 && pattern.test(file.name);
    /** @param {'areas' | 'windows'} kind @returns {[string, () => unknown]} */
    const createImportChoice = (kind) => [
        `Study as ${kind}`,
        () => importSubjects(kind, file).then(() => (openPanel.value = 'study')),
    ];

    if (isSingleFile(/\.epw$/i)) return uploadWeather(file);
    if (!isSingleFile(/\.(csv|tsv|wkt|geojson)$/i)) checkWriteAccess();
    const choices = [
        ...(isSingleFile(/\.(csv|tsv|wkt)$/i) ? [] : listModelChoices(entries)),
        ...(isSingleFile(/\.(csv|tsv|wkt|geojson)$/i)
            ? [createImportChoice('areas'), createImportChoice('windows')]
            : []),
    ];
    if (choices.length === 1) return choices[0][1]();
    const chosen = await openDialog(
        entries.length === 1 ? `What is ${file.name} for?` : `What are these ${entries.length} files for?`,
        (close) => [
            createNote(`Your work on ${getSetting('scene')} is kept either way.`),
            ...choices.map(([label]) => createButton(label, () => close(label))),
            createButton('Cancel', close, { class: 'plain' }),
        ],
    );
    await choices.find(([label]) => label === chosen)?.[1]();
}
