/** Renders connection state, progress, tool hints and messages as toasts. */
import { createElement } from '../lib/dom.js';
import { Signal, createComputed, createEffect } from '../lib/signal.js';
import { connectionState, setNotificationHandler } from '../net/connection.js';
import { sceneProgress } from '../state/open.js';
import { absentLeaderName, followMember, getLeader } from '../state/team.js';
import { dismissToast, tasks, toasts } from '../state/toasts.js';
import { activeTool } from '../state/tool.js';
import { isFramePending } from '../state/view-sync.js';
import { getSetting } from '../state/view.js';
import { displayedView } from '../viewport/canvas.js';
import { createButton, createIconButton, createProgressBar } from './controls.js';

/** @typedef {import('../lib/dom.js').Child} Child */

/** Progress is shown only for frames that take longer than this. */
const PROGRESS_DELAY_MS = 1200;

/** @param {Child} text @param {Child[]} children */
const createToast = (text, ...children) =>
    createElement(
        'div',
        { class: 'card notice row' },
        createElement('span', { class: 'grow' }, text),
        ...children,
    );

function createConnectionToast() {
    if (connectionState.value === 'connecting') return createToast('Connecting…');
    return (
        connectionState.value === 'lost' && createToast('The connection to the server is lost. Reconnecting…')
    );
}

/** Shows loading or rendering progress when a frame has been pending for PROGRESS_DELAY_MS. */
function createRenderProgressToast() {
    const isSlow = new Signal(false);
    const fraction = new Signal(/** @type {number | null} */ (null));
    let timer = 0;
    setNotificationHandler('progress', (params) => (fraction.value = params.fraction));
    createEffect(() => {
        const currentView = displayedView.value;
        clearTimeout(timer);
        isSlow.value = false;
        fraction.value = null;
        if (isFramePending.value && connectionState.value === 'open')
            timer = setTimeout(() => (isSlow.value = true), currentView ? PROGRESS_DELAY_MS : 300);
    });
    function formatActivity() {
        if (sceneProgress.value) return `Loading ${sceneProgress.value.scene}: ${sceneProgress.value.stage}…`;
        return getSetting('output') === 'sun_hours' ? 'Counting the hours of sun…' : 'Drawing…';
    }
    return () =>
        isSlow.value &&
        createToast(
            formatActivity,
            createProgressBar('Progress', () => sceneProgress.value?.fraction ?? fraction.value),
        );
}

/** @param {import('../state/toasts.js').Task} task */
const createTaskToast = ({ text, fraction, controller }) =>
    createToast(
        () => `${text.value}…`,
        createProgressBar('Progress', () => fraction.value),
        createButton('Cancel', () => controller.abort()),
    );

function createToolHint() {
    const tool = activeTool.value;
    return (
        tool &&
        createToast(
            tool.hint,
            tool.onFinish && createButton('Done', tool.onFinish, { class: 'primary' }),
            createButton(tool.closeLabel ?? 'Cancel', () => (activeTool.value = null)),
        )
    );
}

/** @param {import('../state/toasts.js').Toast} message */
function createMessageToast(message) {
    if (!message.isError) return createToast(message.text);
    return createToast(
        createElement('span', { class: 'danger', role: 'alert' }, message.text),
        createIconButton('close', 'Dismiss', () => dismissToast(message)),
    );
}

export function createToastList() {
    const leaderName = createComputed(() => getLeader()?.name);
    return createElement(
        'div',
        { class: 'notices', role: 'status' },
        createConnectionToast,
        createRenderProgressToast(),
        () => tasks.value.map(createTaskToast),
        createToolHint,
        () =>
            leaderName.value !== undefined &&
            createToast(
                `Following ${leaderName.value}`,
                createButton('Stop', () => followMember(null)),
            ),
        () =>
            absentLeaderName.value !== null &&
            createToast(
                `Waiting for ${absentLeaderName.value} to come back, to go on following`,
                createButton('Stop', () => followMember(null)),
            ),
        () => toasts.value.map(createMessageToast),
    );
}
