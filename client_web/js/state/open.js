/** Opens a scene or a complete document. */
import { LAB_GROUPS, convertView } from '../document/format.js';
import { applyMergePatch, pickMembers } from '../lib/merge-patch.js';
import { Signal, createEffect, watchValue } from '../lib/signal.js';
import { callMethod, setNotificationHandler } from '../net/connection.js';
import { findZoneForSite } from '../places/zone-lookup.js';
import { formatDateTime, getDayStart, resolveLocalTime } from '../time/zones.js';
import { peekDocument, replaceDocument } from './document.js';
import { composedMetadata } from './scene.js';
import { adoptStoredDocument, detachStoredDocument, loadStoredDocument } from './stored-documents.js';
import { getSunDate, getSunTime } from './sun.js';
import { runTask } from './toasts.js';

/** @typedef {import('../document/format.js').WorkDocument} WorkDocument */

/**
 * The import progress of the scene being opened.
 * @type {Signal<{scene: string, stage: string, fraction: number} | null>}
 */
export const sceneProgress = new Signal(null);
setNotificationHandler('scene.progress', (progress) => (sceneProgress.value = progress));
watchValue(
    () => composedMetadata.value,
    () => (sceneProgress.value = null),
);

/** Views the built-in city from the river. Its zone is stated so that the first load needs no lookup. */
const DEMO = { camera: { position: [230, 200, 500], target: [10, 62, 0] }, zone: 'Europe/Berlin' };

/** @type {AbortController | undefined} */
let openController;

/**
 * Keeps the open document's shadow, LOD and sun settings. A georeferenced scene uses the real sun position.
 * @param {string} scene
 * @param {import('../places/coordinates.js').Site | null} site
 */
async function createFirstDocument(scene, site) {
    const { camera, zone } =
        scene === 'demo' ? DEMO : { camera: null, zone: site && (await findZoneForSite(site)) };
    const timestamp =
        zone && (resolveLocalTime(getSunDate(), getSunTime(), zone)[0] ?? getDayStart(getSunDate(), zone));
    const view = applyMergePatch(pickMembers(peekDocument().view ?? {}, [...LAB_GROUPS, 'sun']), {
        scene,
        camera,
        shadow: { frozen: null },
        sun: { time: zone ? formatDateTime(Number(timestamp), zone) : null },
    });
    return convertView(view, zone);
}

/**
 * Opens `scene` with the user's last work on it. The previous scene stays interactive until it has loaded.
 * @param {string} scene
 */
export const openScene = (scene) =>
    runTask(`Opening ${scene}`, async ({ controller, text, fraction }) => {
        openController?.abort();
        openController = controller;
        if (scene === peekDocument().view?.scene) return;
        const stopWatching = createEffect(() => {
            const progress = sceneProgress.value;
            if (progress?.scene !== scene) return;
            text.value = `Opening ${scene}: ${progress.stage}`;
            fraction.value = progress.fraction;
        });
        const { site } = await callMethod('scene.info', { scene }, { signal: controller.signal }).finally(
            stopWatching,
        );
        const work = loadStoredDocument(scene) ?? (await createFirstDocument(scene, site));
        if (controller.signal.aborted) return;
        adoptStoredDocument(scene);
        replaceDocument(work);
    });

/** Opens a saved or shared document. The work that it displaces is archived. @param {WorkDocument} work */
export function openDocument(work) {
    openController?.abort();
    detachStoredDocument(work.view.scene);
    replaceDocument(work);
}
