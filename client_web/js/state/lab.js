/** The A/B comparison of shadow and LOD settings. Side A is the document's view, and side B is independent. */
import { LAB_GROUPS } from '../document/format.js';
import { pickMembers } from '../lib/merge-patch.js';
import { createEffect } from '../lib/signal.js';
import { getMember } from './document.js';
import { isComparingProposals } from './proposals.js';
import { createQuery } from './query.js';
import { fetchResolved, getComposedSceneView, registryVersion } from './scene.js';
import { addImageSize, getSchema, getSetting, updateComposeContext } from './view.js';

/**
 * @typedef {import('../lib/merge-patch.js').Json} Json
 * @typedef {'A' | 'B'} Side
 */

/** The path of each side's settings in the document. */
export const SIDE_PATHS = { A: ['view'], B: ['lab', 'b'] };

/** @returns {string} */
export const getLabMode = () => (isComparingProposals() ? undefined : getMember('lab', 'mode')) ?? 'none';

/** Returns the settings of `side` in `group`. Both sides share `shadow.frozen`. @type {(side: Side, group: string) => Json} */
export const getSideSettings = (side, group) => ({
    ...(group === 'shadow' && { frozen: getMember('view', 'shadow', 'frozen') }),
    ...getMember(...SIDE_PATHS[side], group),
});

/**
 * Queries the shadow settings that the server would choose if `side` left them unset. Each query has only the
 * settings that its result depends on, so that other edits do not invalidate it.
 * @param {Side} side
 * @returns {(group: string) => Json} Returns the default of each setting in a group, or null while it is unknown.
 */
export function createDefaultsGetter(side) {
    /** @param {string[]} shadowNames @param {() => Json} getOtherSettings */
    const createShadowQuery = (shadowNames, getOtherSettings = () => ({})) =>
        createQuery(
            () =>
                getSetting('scene') &&
                (side === 'A' || getLabMode() !== 'none') && {
                    ...getComposedSceneView(),
                    shadow: pickMembers(getSideSettings(side, 'shadow'), shadowNames),
                    ...getOtherSettings(),
                },
            fetchResolved,
            { getRevision: () => registryVersion.value },
        );
    const presetQuery = createShadowQuery(['preset']);
    const resolutionQuery = createShadowQuery(['technique', 'preset', 'filter', 'edges', 'frozen'], () =>
        addImageSize({
            lod: getSideSettings(side, 'lod'),
            output: getSetting('output') === 'maps' ? 'maps' : null,
        }),
    );
    /** @type {(name: string) => unknown} */
    const getAutomaticValue = (name) =>
        (name === 'resolution' ? resolutionQuery : presetQuery).value?.shadow[name];
    return (group) =>
        Object.fromEntries(
            Object.entries(getSchema(group).properties ?? {}).map(([name, schema]) => [
                name,
                schema.default ?? getAutomaticValue(name) ?? null,
            ]),
        );
}

export const getSideBDefaults = createDefaultsGetter('B');

createEffect(() => {
    const groups = LAB_GROUPS.map((group) => [group, getSideBDefaults(group)]);
    updateComposeContext({ sideBDefaults: Object.fromEntries(groups) });
});
