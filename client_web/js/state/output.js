/** The displayed output, and the surface on which a heat map is drawn. */
import { ACCUMULATED_OUTPUTS, isAccumulatedOutput } from './playback.js';
import { getSetting, patchView } from './view.js';

export const isGroundSurface = () => getSetting('camera', 'surface') === 'ground';

/** Leaving the heat maps also resets `camera.surface`, which would hide the buildings. @param {string | null} output */
export function setOutput(output) {
    const leavesHeatMaps = isAccumulatedOutput() && !ACCUMULATED_OUTPUTS.includes(output ?? 'color');
    patchView({ output, camera: leavesHeatMaps ? { surface: null } : {} });
}
