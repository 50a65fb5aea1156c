/** The bounds and placement of each layer, and of the objects in it, as the view transforms them. */
import { getBaseCenter, transformBounds, uniteBounds } from '../math/bounds.js';
import { composedMetadata, resolved, sceneMetadata } from './scene.js';
import { getSetting } from './view.js';

/**
 * @typedef {import('../math/bounds.js').Bounds} Bounds
 * @typedef {import('../math/bounds.js').Transform & {bounds: Bounds, northTurn: number}} LayerPlacement `bounds` is
 *     untransformed. `turn` is the layer's setting plus `northTurn`, by which the server orients a model that
 *     states its north.
 */

/** Returns undefined while the layer loads. @param {string} name @returns {LayerPlacement | undefined} */
export function getLayerPlacement(name) {
    const bounds = composedMetadata.value?.layers.find(
        (/** @type {{name: string}} */ layer) => layer.name === name,
    )?.bounds;
    if (!bounds) return undefined;
    const pivot = getBaseCenter(bounds);
    const { position = pivot, scale = [1, 1, 1], turn = 0 } = getSetting('layers', name) ?? {};
    const northTurn = resolved.value?.layers[name]?.north_turn ?? 0;
    return { bounds, pivot, position, scale, northTurn, turn: turn + northTurn };
}

/** Returns the world-space bounds of an object. @param {{layer: string, bounds: Bounds}} object */
export function getWorldBounds({ layer, bounds }) {
    const placement = getLayerPlacement(layer);
    return placement ? transformBounds(bounds, placement) : bounds;
}

/**
 * Returns the world-space bounds of the scene's own layers, or null if the view transforms none of them.
 * @returns {Bounds | null}
 */
export function getTransformedSceneBounds() {
    /** @type {{name: string, bounds: Bounds}[]} */
    const layers = sceneMetadata.value?.layers ?? [];
    const transformedLayers = layers.filter(({ name }) =>
        ['position', 'turn', 'scale'].some((member) => getSetting('layers', name, member)),
    );
    if (transformedLayers.length === 0) return null;
    return uniteBounds([
        ...transformedLayers.map(({ name, bounds }) => getWorldBounds({ layer: name, bounds })),
        ...(transformedLayers.length < layers.length ? [sceneMetadata.value?.bulk_bounds] : []),
    ]);
}

/** Returns the world-space height of the highest layer's top, including additions. */
export const getTopHeight = () =>
    Math.max(
        sceneMetadata.value?.bounds.max[1] ?? 0,
        ...(composedMetadata.value?.layers ?? []).map(
            (/** @type {{name: string, bounds: Bounds}} */ { name, bounds }) =>
                getWorldBounds({ layer: name, bounds }).max[1],
        ),
    );
