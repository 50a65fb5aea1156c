/**
 * Decides what an upload opens. Each chosen model is a layer, and so is each chosen directory, within which the
 * server selects the files.
 */
import { generateUniqueName } from '../lib/format.js';

/** @typedef {import('./upload.js').UploadEntry} UploadEntry */

const SCENE_FILE_PATTERN = /\.scene\.json$/i;
/** Extensions that models share with other files. */
const GENERIC_PATTERN = /\.(json|jsonl|xml|pbf|kml)$/i;
/** Formats whose textures may be TIFF files. */
const MESH_PATTERN = /\.(obj|fbx|dae|gltf|ply)$/i;
const TIFF_PATTERN = /\.tiff?$/i;
/** More chosen models than this are the tiles of one layer. */
const MAX_SEPARATE_LAYERS = 16;

/** Returns the longest of `extensions` that ends `path`, or ''. @param {string} path @param {string[]} extensions */
export function findExtension(path, extensions) {
    const matches = extensions.filter((extension) => path.toLowerCase().endsWith(extension));
    return path.slice(path.length - Math.max(0, ...matches.map(({ length }) => length)));
}

/**
 * If only the content of a file tells whether it is a model, the whole upload is one layer.
 * @param {string[]} paths Of the files that may be models, sorted.
 * @param {string[]} extensions
 * @returns {UploadEntry}
 */
function createSceneFile(paths, extensions) {
    const chosenFiles = new Set(paths.filter((path) => !path.includes('/')));
    const hasMesh = [...chosenFiles].some((path) => MESH_PATTERN.test(path));
    const certainPaths = paths.filter(
        (path) =>
            !(chosenFiles.has(path) && !findExtension(path, extensions)) &&
            !(hasMesh && TIFF_PATTERN.test(path)),
    );
    const names = new Set((certainPaths.length > 0 ? certainPaths : paths).map((path) => path.split('/')[0]));
    /** @param {string} name */
    const getStem = (name) =>
        chosenFiles.has(name)
            ? name.slice(0, -findExtension(name, extensions).length || name.lastIndexOf('.'))
            : name;

    const firstName = getStem([...names][0]);
    const layers = new Map();
    if (certainPaths.length < paths.length || names.size > MAX_SEPARATE_LAYERS)
        layers.set(firstName, { model: '.' });
    else for (const model of names) layers.set(generateUniqueName(getStem(model), layers.keys()), { model });
    const path = `${firstName}${names.size > 1 ? ` and ${names.size - 1} more` : ''}.scene.json`;
    return {
        path,
        file: new File([JSON.stringify({ version: 1, layers: Object.fromEntries(layers) })], path),
    };
}

/**
 * Returns the files of which the user can open one: the outermost scene files, the only model, or else a new
 * scene file. It is empty if no entry is a model.
 * @param {UploadEntry[]} entries
 * @param {string[]} extensions Those that identify a model, in lower case.
 */
export function listMainModels(entries, extensions) {
    // For a single file, the server explains how to convert it.
    if (entries.length === 1) return entries;
    const sceneFiles = entries.filter(({ path }) => SCENE_FILE_PATTERN.test(path));
    const minDepth = Math.min(...sceneFiles.map(({ path }) => path.split('/').length));
    if (sceneFiles.length > 0) return sceneFiles.filter(({ path }) => path.split('/').length === minDepth);
    const candidates = entries.filter(
        ({ path }) => findExtension(path, extensions) || GENERIC_PATTERN.test(path),
    );
    if (candidates.length <= 1) return candidates;
    return [createSceneFile(candidates.map(({ path }) => path).sort(), extensions)];
}
