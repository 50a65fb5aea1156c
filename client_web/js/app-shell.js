/** The app shell: mounts the overlays, panels and toolbars, and binds pointer and keyboard input. */
import { listenToKeys } from './input/keyboard.js';
import { faceNorth, frameScene, isWalking, stopWalking, togglePlan } from './input/navigation.js';
import { listenToPointers } from './input/pointer.js';
import { createElement, populateElement } from './lib/dom.js';
import { loadPreference, savePreference } from './lib/local-storage.js';
import { Signal, createEffect, watchValue } from './lib/signal.js';
import { SCREEN_CENTER } from './math/camera.js';
import { isConnected } from './net/connection.js';
import { createProbeCard, createProbeMarker, placeProbe } from './overlay/point-probe.js';
import { beginUndoStep, editDocument, getMember } from './state/document.js';
import { togglePlayback } from './state/playback.js';
import { selectedLayer } from './state/proposals.js';
import { isStudyVisible, selectedArea } from './state/study.js';
import { showError } from './state/toasts.js';
import { activeTool } from './state/tool.js';
import { getSetting } from './state/view.js';
import { displayedView, viewport } from './viewport/canvas.js';
import { createDock, openPanel } from './widgets/dock.js';
import { createDropTarget } from './widgets/drop-target.js';
import { createMapTools, showHelp, toggleWalk, zoomIn, zoomOut } from './widgets/map-tools.js';
import { createPresenceBar } from './widgets/presence-bar.js';
import { mountSignInDialog } from './widgets/sign-in.js';
import { createSunBar } from './widgets/sun-bar.js';
import { createToastList } from './widgets/toasts.js';

/** Handles Escape: ends the first of the tool, an edit, the pin and selection, walking, and the open panel. */
function dismissTopmost() {
    const topmost = [activeTool, selectedArea, selectedLayer].find((signal) => signal.value !== null);
    if (topmost) topmost.value = null;
    else if (getMember('pin') || getMember('selection')) editDocument({ pin: null, selection: null });
    else if (isWalking()) stopWalking();
    else openPanel.value = null;
    viewport.focus();
}

/**
 * Returns the focus to the viewport when a pointer clicks a button over the map, so that the keys keep moving
 * the camera. A button that the keyboard activates keeps the focus.
 * @param {MouseEvent} event
 */
function releaseFocusAfterClick({ target, detail }) {
    const button = /** @type {Element} */ (target).closest('button');
    if (detail > 0 && button && !button.closest('.panel')) viewport.focus();
}

/** A navigation hint for the first visit, dismissed by any input. */
function createFirstVisitHint() {
    const isNew = new Signal(!loadPreference('visited'));
    function dismissHint() {
        isNew.value = false;
        savePreference('visited', 'yes');
    }
    for (const type of ['pointerdown', 'wheel', 'keydown'])
        addEventListener(type, dismissHint, { once: true, passive: true });
    const text = matchMedia('(pointer: coarse)').matches
        ? 'Drag to move · two fingers zoom and turn'
        : 'Drag to move · right-drag to orbit · scroll to zoom';
    return createElement(
        'p',
        { class: 'tag hint', hidden: () => !isNew.value || !displayedView.value },
        text,
    );
}

/**
 * Returns a container that is filled when `isNeeded` first holds, so that its code is not part of the first load.
 * @param {() => unknown} isNeeded
 * @param {() => Promise<import('./lib/dom.js').Child[]>} loadChildren
 */
function mountOnDemand(isNeeded, loadChildren) {
    const container = createElement('div', { class: 'contents' });
    let isRequested = false;
    watchValue(
        () => isConnected() && Boolean(isNeeded()),
        async (isDue) => {
            if (!isDue || isRequested) return;
            isRequested = true;
            await loadChildren().then((children) => populateElement(container, {}, ...children), showError);
        },
    );
    return container;
}

const hasLegend = () => getSetting('output') || getSetting('compare');

populateElement(
    viewport,
    { class: () => (activeTool.value ? 'aiming' : '') },
    mountOnDemand(
        () => getMember('study') || isStudyVisible.value,
        async () => (await import('./overlay/study-shapes.js')).createStudyOverlay(),
    ),
    createProbeMarker(),
    mountOnDemand(
        () => getSetting('compare'),
        async () => [(await import('./overlay/divider.js')).createDivider()],
    ),
    mountOnDemand(
        () => selectedLayer.value,
        async () => (await import('./overlay/gizmo.js')).createLayerGizmo(),
    ),
    mountOnDemand(hasLegend, async () => [(await import('./overlay/legend.js')).createValueTooltip()]),
);

viewport.after(
    createElement(
        'div',
        { class: 'app-shell' },
        createDock({
            scene: async () => (await import('./panels/scene.js')).createScenePanel,
            sun: async () => (await import('./panels/sun.js')).createSunPanel,
            proposal: async () => (await import('./panels/proposal.js')).createProposalPanel,
            study: async () => (await import('./panels/study.js')).createStudyPanel,
            lab: async () => (await import('./panels/lab.js')).createLabPanel,
            team: async () => (await import('./panels/team.js')).createTeamPanel,
            capture: async () => (await import('./panels/capture.js')).createCapturePanel,
        }),
        createToastList(),
        createElement(
            'div',
            { class: 'figures' },
            createFirstVisitHint(),
            mountOnDemand(
                () => getMember('selection'),
                async () => [(await import('./overlay/object-card.js')).createObjectCard],
            ),
            createProbeCard(),
            mountOnDemand(hasLegend, async () => (await import('./overlay/legend.js')).createLegends()),
        ),
        createSunBar(),
        createMapTools(),
        createPresenceBar(),
    ),
    createDropTarget(async (entries) =>
        (await import('./panels/dropped-files.js')).handleDroppedFiles(entries),
    ),
);
mountSignInDialog();

viewport.nextElementSibling?.addEventListener(
    'click',
    (event) => releaseFocusAfterClick(/** @type {MouseEvent} */ (event)),
    { capture: true },
);
for (const type of ['pointerdown', 'wheel', 'focusin'])
    addEventListener(type, beginUndoStep, { capture: true, passive: true });
addEventListener('keydown', ({ repeat }) => repeat || beginUndoStep(), { capture: true });

listenToPointers(placeProbe);
listenToKeys({
    '+': zoomIn,
    '=': zoomIn,
    '-': zoomOut,
    f: frameScene,
    p: togglePlan,
    g: toggleWalk,
    n: faceNorth,
    '?': showHelp,
    ' ': togglePlayback,
    enter: () => (activeTool.value?.onClick ?? placeProbe)(SCREEN_CENTER),
    escape: dismissTopmost,
});

createEffect(() => (document.title = [getSetting('scene'), 'shadecast'].filter(Boolean).join(' · ')));
createEffect(() => (isStudyVisible.value = openPanel.value === 'study'));
// Focus the viewport, so that a tool can also be used from the keyboard.
watchValue(
    () => activeTool.value,
    (tool) => tool && viewport.focus(),
);
