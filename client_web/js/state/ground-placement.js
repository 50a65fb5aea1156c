/** Positions additions by the server's rule, so that the image shows what a study measures. */
import { applyMergePatch } from '../lib/merge-patch.js';
import { watchValue } from '../lib/signal.js';
import { roundToMillimeters, toMapPoint } from '../math/vector.js';
import { callMethod } from '../net/connection.js';
import { amendDocument } from './document.js';
import { getAdditions, getExistingView, getScenarios, getStudyScenarios } from './proposals.js';
import { createQuery } from './query.js';
import { composedMetadata } from './scene.js';
import { getMissingReferences } from './view.js';

/**
 * @typedef {import('../lib/merge-patch.js').Json} Json
 * @typedef {import('../document/format.js').Addition} Addition
 */

/** Dragging an addition changes the request many times per second. */
const DEBOUNCE_MS = 100;

function buildResolveParams() {
    if (getAdditions().length === 0 || !composedMetadata.value) return null;
    const missing = getMissingReferences();
    const scenarios = getStudyScenarios().map(({ name, add = [], remove = [] }) => ({
        name,
        add: add.filter(({ scene }) => !missing.scenes.includes(scene ?? '')),
        remove: remove.filter((id) => !missing.objects.includes(id)),
    }));
    return {
        study: { version: 1, view: getExistingView(), scenarios },
        sceneHash: composedMetadata.value.hash,
    };
}

/** The result of study.resolve. */
export const resolvedScenarios = createQuery(
    buildResolveParams,
    /** @returns {Promise<Json>} */
    ({ study }, signal) => callMethod('study.resolve', { study }, { signal }),
    { debounceMs: DEBOUNCE_MS },
);

export const isPlacementPending = () =>
    getAdditions().length > 0 && !resolvedScenarios.value && !resolvedScenarios.error;

/** @param {Addition} addition @param {Json} resolvedScenario @returns {Addition} */
function withResolvedPlacement(addition, { additions, view }) {
    const resolved = additions.find((/** @type {Json} */ { name }) => name === addition.name);
    if (!resolved) return addition;
    const { position, scale } = view.layers[resolved.layer];
    const [easting, northing, floor, extension] = roundToMillimeters([
        ...toMapPoint(position.with(1, position[1] - (addition.height_offset ?? 0))),
        addition.box ? scale[1] - addition.box[2] : 0,
    ]);
    return /** @type {Addition} */ (
        applyMergePatch(addition, {
            ground: addition.at?.length === 2 ? { floor, extension } : null,
            own_position: !addition.at && addition.height_offset ? [easting, northing, floor] : null,
        })
    );
}

// Undo can restore an estimate without changing the question, so this also watches the scenarios.
watchValue(
    () => resolvedScenarios.value && [getScenarios()],
    () => {
        const result = resolvedScenarios.value;
        if (!result) return;
        const scenarios = getScenarios().map((scenario, index) =>
            scenario.add
                ? {
                      ...scenario,
                      add: scenario.add.map((addition) =>
                          withResolvedPlacement(addition, result.scenarios[index + 1]),
                      ),
                  }
                : scenario,
        );
        amendDocument({ study: { scenarios } });
    },
);
