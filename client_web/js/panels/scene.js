/** The Scene panel: the scene list, uploads, objects, layers and import settings. */
import { createElement } from '../lib/dom.js';
import { formatCompact, formatCount, formatLength } from '../lib/format.js';
import { subtractVectors } from '../math/vector.js';
import { callMethod, hasWriteAccess, serverInfo } from '../net/connection.js';
import { editDocument } from '../state/document.js';
import { openDocument, openScene } from '../state/open.js';
import { getAdditions } from '../state/proposals.js';
import { listArchivedDocuments } from '../state/stored-documents.js';
import { sceneList, sceneMetadata } from '../state/scene.js';
import { getSetting, patchView } from '../state/view.js';
import {
    createButton,
    createConditional,
    createIconButton,
    createListButton,
    createNote,
    createRow,
    createSection,
    createToggle,
} from '../widgets/controls.js';
import { askConfirmation } from '../widgets/dialog.js';
import { createGroupFields, createSettingField } from '../widgets/setting-field.js';
import { chooseFiles } from '../widgets/uploads.js';
import { uploadAndOpen } from './dropped-files.js';
import { createObjectsSection } from './objects.js';
import { UNITS, createLayerButton, createPlacementFields } from './placement.js';

/** @typedef {import('../lib/merge-patch.js').Json} Json */

/** @type {Record<string, string>} */
const ORIGINS = { built_in: 'Built in', added: 'On the server', upload: 'Uploaded' };

/** @param {string} scene */
async function deleteScene(scene) {
    const usage = getAdditions().some((addition) => addition.scene === scene)
        ? ' Your proposal uses it.'
        : '';
    if (
        !(await askConfirmation(
            `Delete ${scene}?`,
            `Its files are removed from the server, for everyone.${usage}`,
            'Delete',
        ))
    )
        return;
    if (scene === getSetting('scene')) await openScene(serverInfo.value.default_scene);
    await callMethod('scene.delete', { scene });
}

/** @param {Json} scene */
function createSceneItem({ name, origin, state, error, triangles }) {
    const detail =
        state === 'failed'
            ? `Cannot be read: ${error}`
            : [ORIGINS[origin], triangles && `${formatCompact(triangles)} triangles`]
                  .filter(Boolean)
                  .join(' · ');
    return createElement(
        'li',
        { class: 'row' },
        createListButton(name, detail, () => openScene(name), {
            'aria-current': () => getSetting('scene') === name,
        }),
        origin === 'upload' &&
            hasWriteAccess() &&
            createIconButton('delete', `Delete ${name}`, () => deleteScene(name)),
    );
}

/** @param {Json} layer */
function createLayerItem({ name }) {
    const visible = createToggle(
        () => getSetting('layers', name, 'visible') ?? true,
        (on) => patchView({ layers: { [name]: { visible: on ? null : false } } }),
        { 'aria-label': `Show ${name}` },
    );
    return createElement('li', {}, createRow(createLayerButton(name), visible), createPlacementFields(name));
}

function createModelSummary() {
    if (!sceneMetadata.value) return null;
    const { bounds, report } = sceneMetadata.value;
    const [width, height, depth] = subtractVectors(bounds.max, bounds.min).map(formatLength);
    /** @type {string[]} */
    const warnings = report.warnings ?? [];
    return [
        createNote(`${width} by ${depth}, and ${height} high. If that is wrong, correct it here.`),
        warnings.length > 0 &&
            createElement(
                'details',
                {},
                createElement(
                    'summary',
                    {},
                    warnings.length === 1 ? 'One warning' : `${warnings.length} warnings`,
                ),
                warnings.map((text) => createNote(text)),
            ),
    ];
}

/** Also resets the camera and the pin, because import settings move every surface. @param {Json} patch */
const patchModelSettings = (patch) => editDocument({ view: { ...patch.view, camera: null }, pin: null });

/** Lists the work on this scene that a link, a saved view or another tab displaced. */
function createEarlierWorkSection() {
    /** @param {import('../state/stored-documents.js').ArchiveEntry} entry */
    function createEntryItem({ time, document: work }) {
        const { title, scenarios = [], areas = [], windows = [] } = work.study ?? {};
        const contents = [
            formatCount(scenarios.length, 'proposal'),
            formatCount(areas.length, 'area'),
            formatCount(windows.length, 'window'),
        ];
        const when = new Date(time).toLocaleString('en-GB', {
            day: 'numeric',
            month: 'short',
            hour: 'numeric',
            minute: 'numeric',
            timeZoneName: 'short',
        });
        return createElement(
            'li',
            { class: 'row' },
            createListButton([title, `Until ${when}`].filter(Boolean).join(' · '), contents.join(', '), () =>
                openDocument(work),
            ),
        );
    }
    const entries = listArchivedDocuments(getSetting('scene'));
    return (
        entries.length > 0 &&
        createSection(
            'Your earlier work on this scene',
            createElement('ul', { class: 'list' }, entries.map(createEntryItem)),
        )
    );
}

export function createScenePanel() {
    /** @param {boolean} isDirectory */
    const createUploadHandler = (isDirectory) => async () => uploadAndOpen(await chooseFiles(isDirectory));
    return [
        createSection(
            'Scenes',
            createElement('ul', { class: 'list scrolls' }, () => sceneList.value?.map(createSceneItem)),
            createConditional(
                hasWriteAccess,
                createRow(
                    createButton('Upload files', createUploadHandler(false), {
                        icon: 'upload',
                        class: 'grow',
                    }),
                    createButton('Upload a folder', createUploadHandler(true), {
                        icon: 'folder',
                        class: 'grow',
                    }),
                ),
                createNote('Or drop them anywhere on the page. Several models make one scene.'),
            ),
        ),
        createElement('div', {}, createEarlierWorkSection),
        createObjectsSection(),
        createSection(
            'Layers',
            createElement('ul', { class: 'list' }, () => sceneMetadata.value?.layers.map(createLayerItem)),
        ),
        createSection(
            'Model',
            createModelSummary,
            createSettingField(['model', 'up'], {
                applyPatch: patchModelSettings,
                getAutomaticValue: () => sceneMetadata.value?.report.up,
            }),
            createSettingField(['model', 'unit'], {
                applyPatch: patchModelSettings,
                getAutomaticValue: () => sceneMetadata.value?.report.unit,
                choices: UNITS,
            }),
            createGroupFields('ground'),
        ),
    ];
}
