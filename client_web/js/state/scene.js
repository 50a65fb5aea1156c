/** Server-derived state: scene metadata and the resolved values of automatic settings. */
import { applyMergePatch } from '../lib/merge-patch.js';
import { Signal, createComputed } from '../lib/signal.js';
import { computeDistance } from '../math/vector.js';
import { callMethod, setNotificationHandler } from '../net/connection.js';
import { getDocument } from './document.js';
import { createQuery } from './query.js';
import { addImageSize, getSetting, getSettingGroups, view } from './view.js';

/**
 * @typedef {import('../lib/merge-patch.js').Json} Json
 * @typedef {import('../math/camera.js').Camera} Camera
 */

/** Incremented on each upload or deletion on the server. */
export const registryVersion = new Signal(0);
setNotificationHandler('scene.changed', () => (registryVersion.value = registryVersion.peek() + 1));

/** Queries scene.info for the view that `getView` returns. @param {() => Json} getView */
const createMetadataQuery = (getView) =>
    createQuery(
        () => getSetting('scene') && { view: getView() },
        (params, signal) => callMethod('scene.info', params, { signal }),
        { getRevision: () => registryVersion.value },
    );

/** The scene without added layers. */
export const sceneMetadata = createMetadataQuery(() => getSettingGroups(['scene', 'model']));

/** Returns the view that names the scene and its added layers, without their placement. */
export function getComposedSceneView() {
    const addedLayers = Object.entries(getSetting('layers') ?? {})
        .filter(([, layer]) => layer.scene)
        .map(([name, { scene, unit, up }]) => [name, { scene, unit, up }]);
    return { ...getSettingGroups(['scene', 'model']), layers: Object.fromEntries(addedLayers) };
}

/** The scene with its added layers. Its `hash` changes when any of their models is replaced. */
export const composedMetadata = createMetadataQuery(getComposedSceneView);

/** The result of scene.list, refetched when a scene has loaded. @type {{value: Json[] | null}} */
export const sceneList = createQuery(
    () => ({ wait: false }),
    (params) => callMethod('scene.list', params),
    { getRevision: () => [registryVersion.value, composedMetadata.value?.hash] },
);

/**
 * Returns whether `camera` specifies every field, so that view.resolve is not needed.
 * @param {Json | undefined} camera
 */
export const isCompleteCamera = (camera) =>
    Boolean(
        camera?.position &&
            camera.target &&
            camera.up &&
            camera.fov &&
            (camera.projection === 'perspective' || camera.height),
    );

/** @returns {Camera | null} */
const getExplicitCamera = () => (isCompleteCamera(getSetting('camera')) ? getSetting('camera') : null);

/** @type {(viewJson: Json, signal: AbortSignal) => Promise<Json>} */
export const fetchResolved = async (viewJson, signal) =>
    (await callMethod('view.resolve', { view: viewJson }, { signal })).resolved;

/** The `resolved` result of view.resolve, for the settings that do not depend on the camera, the sun or layer placement. */
export const resolved = createQuery(
    () => getSetting('scene') && { ...getComposedSceneView(), ...getSettingGroups(['site', 'ground']) },
    fetchResolved,
    { getRevision: () => registryVersion.value },
);

/** Removes the derived members of a resolved camera. @param {Json} camera */
export const toViewCamera = (camera) =>
    /** @type {Camera} */ (applyMergePatch({}, { ...camera, intrinsics: null, world_from_camera: null }));

const automaticFraming = createQuery(
    () =>
        getSetting('scene') &&
        !getExplicitCamera() &&
        addImageSize(getSettingGroups(['scene', 'model', 'camera', 'ground', 'layers'])),
    fetchResolved,
    { getRevision: () => registryVersion.value },
);
const automaticCamera = createComputed(
    () => automaticFraming.value && toViewCamera(automaticFraming.value.camera),
);

/** Returns null while the scene loads. @returns {Camera | null} */
export const getCamera = () => getExplicitCamera() ?? automaticCamera.value;

/**
 * Returns the view with an explicit camera, so that its framing does not depend on the image size.
 * @returns {Json}
 */
export const getViewWithCamera = () => ({ ...view.value, ...(getCamera() && { camera: getCamera() }) });

/** Returns the document with an explicit camera, for another window or user. */
export const getDocumentWithCamera = () => ({
    ...getDocument(),
    view: { ...getDocument().view, ...(getCamera() && { camera: getCamera() }) },
});

/** Returns the diagonal of the scene's bounds without outliers, which scales navigation. */
export function getSceneSize() {
    const bounds = sceneMetadata.value?.bulk_bounds;
    return (bounds && computeDistance(bounds.min, bounds.max)) || 1;
}

/** Returns the lowest height of the scene and its ground plane. @returns {number} */
export function getFloorHeight() {
    const metadata = sceneMetadata.value;
    return metadata
        ? Math.min(metadata.bounds.min[1], getSetting('ground', 'height') ?? metadata.ground.height)
        : 0;
}
