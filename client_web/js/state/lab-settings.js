/** Edits the Lab's comparison, and gives each side's effective settings. Not part of the first load. */
import { LAB_GROUPS } from '../document/format.js';
import { listIgnoredShadowSettings } from '../document/shadow-settings.js';
import { applyMergePatch, pickMembers } from '../lib/merge-patch.js';
import { editDocument, getMember } from './document.js';
import { createDefaultsGetter, getLabMode, getSideBDefaults, getSideSettings } from './lab.js';
import { setOutput } from './output.js';
import { isComparingProposals } from './proposals.js';
import { getSchema, getSetting } from './view.js';

/** @typedef {import('./lab.js').Side} Side */

const defaultsGetters = { A: createDefaultsGetter('A'), B: getSideBDefaults };

/** Side B starts as side A with another technique, and is kept while the comparison is off. @param {string} mode */
export function setLabMode(mode) {
    if (mode === 'none') return editDocument({ lab: { mode: null } });
    const { default: defaultTechnique, enum: techniques } = getSchema('shadow', 'technique');
    const technique = techniques.find(
        (/** @type {string} */ name) => name !== (getSetting('shadow', 'technique') ?? defaultTechnique),
    );
    const isNew = !getMember('lab', 'b') && getLabMode() === 'none';
    const sideB = isNew
        ? applyMergePatch(pickMembers(getMember('view'), LAB_GROUPS), { shadow: { technique, frozen: null } })
        : {};
    editDocument({ lab: { mode, b: sideB }, ...(isComparingProposals() && { presentation: null }) });
}

/** Resets the settings of `side` during a comparison, and otherwise all that the Lab edits. @param {Side} side */
export function resetLab(side) {
    if (side === 'B') return editDocument({ lab: { b: null } });
    editDocument({ view: { shadow: null, lod: null } });
    if (getLabMode() !== 'none') return;
    editDocument({ lab: null });
    setOutput(null);
}

/** Returns the value of each setting in `group` if `side` leaves it unset. @param {Side} side @param {string} group */
export const getSideDefaults = (side, group) => defaultsGetters[side](group);

/** Returns the shadow settings of `side`, with the defaults filled in. @param {Side} side */
export const getEffectiveShadow = (side) => ({
    ...getSideDefaults(side, 'shadow'),
    ...getSideSettings(side, 'shadow'),
});

/** Whether the renderer ignores the setting at `path` on `side`. @type {(side: Side, path: string[]) => boolean} */
export const isSettingIgnored = (side, [group, name]) =>
    group === 'shadow' &&
    listIgnoredShadowSettings({
        shadow: getEffectiveShadow(side),
        camera: { projection: getSetting('camera', 'projection') },
        output: getSetting('output'),
    }).includes(name);

/** @returns {Side[]} */
export const getDisplayedSides = () => (getLabMode() === 'none' ? ['A'] : ['A', 'B']);
