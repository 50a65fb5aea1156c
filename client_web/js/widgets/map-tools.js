/** The compass and the buttons that move the camera. */
import {
    createAnchor,
    faceNorth,
    frameScene,
    isPlan,
    isWalking,
    orbitView,
    stopWalking,
    togglePlan,
    walkToPoint,
    zoomAtCenter,
} from '../input/navigation.js';
import { createElement, createSvgElement } from '../lib/dom.js';
import { SCREEN_CENTER, getOrientation } from '../math/camera.js';
import { getCamera } from '../state/scene.js';
import { getNorthAzimuth } from '../state/sun.js';
import { showToast } from '../state/toasts.js';
import { activeTool, isToolActive, toggleTool } from '../state/tool.js';
import { createButton, createIconButton } from './controls.js';
import { addDragHandler } from './drag.js';

const DEGREES_PER_PIXEL = 0.5;

export const showHelp = async () => (await import('./help.js')).showHelp();
export const zoomIn = () => zoomAtCenter(0.5);
export const zoomOut = () => zoomAtCenter(2);

export function toggleWalk() {
    if (isWalking()) return stopWalking();
    /** @param {import('../math/camera.js').ScreenPoint} screenPoint */
    async function onClick(screenPoint) {
        if (!(await walkToPoint(screenPoint))) return showToast('There is nothing to stand on there.');
        activeTool.value = null;
        showToast('Drag to look around. W, A, S and D walk; so does a double click.');
    }
    toggleTool({ name: 'walk', hint: 'Click where you want to stand', onClick });
}

function createCompass() {
    function formatRotation() {
        const camera = getCamera();
        return `${camera ? (getNorthAzimuth() - getOrientation(camera).heading).toFixed(1) : 0}deg`;
    }
    const rose = createSvgElement(
        'svg',
        { viewBox: '-20 -20 40 40', 'aria-hidden': true, '--turn': formatRotation },
        createSvgElement('path', { class: 'north', d: 'M0-17l4 7h-8z' }),
        createSvgElement('path', { class: 'ticks', d: 'M12 0h3M-12 0h-3M0 12v3' }),
    );
    const element = createButton([rose, 'N'], faceNorth, {
        class: 'card compass',
        'aria-label': 'Face north',
        title: 'Face north, or drag to turn',
    });
    return addDragHandler(element, () => {
        const anchor = createAnchor(SCREEN_CENTER);
        return {
            onMove: (_, [deltaX, deltaY]) =>
                orbitView(anchor.point, deltaX * DEGREES_PER_PIXEL, -deltaY * DEGREES_PER_PIXEL),
        };
    });
}

export const createMapTools = () =>
    createElement(
        'div',
        { class: 'tools stack', role: 'group', 'aria-label': 'Camera' },
        createCompass(),
        createElement(
            'div',
            { class: 'card zoom' },
            createIconButton('plus', 'Zoom in', zoomIn),
            createIconButton('minus', 'Zoom out', zoomOut),
        ),
        createElement(
            'div',
            { class: 'card' },
            createIconButton('frame', 'Frame all', frameScene),
            createIconButton('plan', 'Plan view', togglePlan, { 'aria-pressed': () => isPlan.value }),
            createIconButton('walk', 'Walk at eye height', toggleWalk, {
                'aria-pressed': () => isWalking() || isToolActive('walk'),
            }),
            createIconButton('help', 'Help', showHelp),
        ),
    );
