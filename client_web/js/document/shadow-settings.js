/** Which shadow settings affect the image under each technique. */

/** @typedef {import('../lib/merge-patch.js').Json} Json */

const CASCADED_TECHNIQUES = ['hybrid', 'pssm'];
const MOMENT_TECHNIQUES = ['hybrid', 'vsm'];
const MAP_TECHNIQUES = [...CASCADED_TECHNIQUES, 'vsm', 'map'];

/** Returns the number of shadow maps. @param {Json} shadow With its defaults filled in. @returns {number} */
export const countShadowMaps = ({ technique, cascades }) =>
    CASCADED_TECHNIQUES.includes(technique) ? cascades : Number(MAP_TECHNIQUES.includes(technique));

/**
 * Returns the names of the members of `view.shadow` that the renderer ignores.
 * @param {Json} view Its `shadow` has the defaults filled in, and a null `filter` while that is unknown.
 */
export function listIgnoredShadowSettings({ shadow, camera, output }) {
    const { technique, filter, split, frozen } = shadow;
    const [hasMaps, hasSplits] = [countShadowMaps(shadow) > 0, countShadowMaps(shadow) > 1];
    const hasMoments = MOMENT_TECHNIQUES.includes(technique);
    const hasSplitScheme = hasSplits && (frozen ?? camera)?.projection !== 'orthographic';
    const isUsed = {
        split: hasSplitScheme,
        lambda: hasSplitScheme && split === 'practical',
        cascades: CASCADED_TECHNIQUES.includes(technique),
        overlap: hasSplits,
        resolution: hasMaps,
        preset: hasMaps,
        fit: hasMaps,
        frozen: hasMaps,
        moments: hasMoments,
        bleed: hasMoments,
        anisotropy: hasMoments,
        filter: hasMaps && technique !== 'vsm',
        blur: technique === 'vsm' || (hasMaps && filter !== 'contact'),
        edges: technique === 'hybrid' && filter !== 'fixed' && !frozen && output !== 'maps',
        bias: technique !== 'none',
    };
    return Object.entries(isUsed).flatMap(([name, used]) => (used ? [] : name));
}
