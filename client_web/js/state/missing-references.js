/** Finds the models, layers and objects that the document names but the server no longer has. */
import { pickMembers } from '../lib/merge-patch.js';
import { watchValue } from '../lib/signal.js';
import { ERROR_CODES, callMethod, hasErrorCode, isConnected } from '../net/connection.js';
import { documentEpoch, peekDocument, watchForReplacement } from './document.js';
import { registryVersion } from './scene.js';
import { showToast } from './toasts.js';
import { getMissingReferences, updateComposeContext } from './view.js';

/** @typedef {import('../document/format.js').WorkDocument} WorkDocument */

/** @param {string} scene */
const isSceneMissing = (scene) =>
    callMethod('scene.info', { scene }).then(
        () => false,
        (error) => hasErrorCode(error, ERROR_CODES.notFound),
    );

/**
 * scene.objects rejects a list that has an unknown id, so this bisects it.
 * @type {(view: object, ids: string[]) => Promise<string[]>}
 */
async function findMissingIds(view, ids) {
    try {
        if (ids.length > 0) await callMethod('scene.objects', { view, ids, limit: 0 });
        return [];
    } catch (error) {
        if (!hasErrorCode(error, ERROR_CODES.invalidParams)) throw error;
        if (ids.length === 1) return ids;
        const middle = Math.floor(ids.length / 2);
        return (
            await Promise.all(
                [ids.slice(0, middle), ids.slice(middle)].map((half) => findMissingIds(view, half)),
            )
        ).flat();
    }
}

/** @param {WorkDocument} work */
async function findMissingReferences({ view, study, selection }) {
    /** @type {import('../document/format.js').Scenario[]} */
    const scenarios = study?.scenarios ?? [];
    const scenes = [...new Set(scenarios.flatMap(({ add = [] }) => add.flatMap(({ scene }) => scene ?? [])))];
    const ids = [
        view.objects?.hidden ?? [],
        selection ?? [],
        ...scenarios.map(({ remove = [] }) => remove),
    ].flat();
    const sceneKey = pickMembers(view, ['scene', 'model']);
    const [{ layers }, objects, ...areScenesMissing] = await Promise.all([
        callMethod('scene.info', { view: sceneKey }),
        findMissingIds(sceneKey, [...new Set(ids)]),
        ...scenes.map(isSceneMissing),
    ]);
    const layerNames = layers.map((/** @type {{name: string}} */ { name }) => name);
    return {
        scenes: scenes.filter((_, index) => areScenesMissing[index]),
        layers: Object.keys(view.layers ?? {}).filter((name) => !layerNames.includes(name)),
        objects,
    };
}

/** Recomposes the view without the missing references. Does nothing if the scene itself is unavailable. */
export async function updateMissingReferences() {
    const isReplaced = watchForReplacement();
    const missing = await findMissingReferences(peekDocument()).catch(() => null);
    if (!missing || isReplaced()) return;
    const reportedNames = Object.values(getMissingReferences()).flat();
    const names = Object.values(missing)
        .flat()
        .filter((name) => !reportedNames.includes(name));
    if (names.length > 0)
        showToast(
            `The server no longer has “${names[0]}”${names.length > 1 ? ` and ${names.length - 1} more` : ''}. The rest of your work is shown.`,
            true,
        );
    updateComposeContext({ missing });
}

watchValue(
    () => isConnected() && registryVersion.value,
    () => isConnected() && peekDocument().view && updateMissingReferences(),
);
watchValue(
    () => documentEpoch.value,
    () => Object.values(getMissingReferences()).flat().length > 0 && updateMissingReferences(),
);
