/** The point probe: a marker placed by a click, and a card with the sunlit intervals at that point. */
import { createElement } from '../lib/dom.js';
import { formatHours, formatLongDate } from '../lib/format.js';
import { applyMergePatch } from '../lib/merge-patch.js';
import { callMethod } from '../net/connection.js';
import { editDocument, getMember, watchForReplacement } from '../state/document.js';
import { describeError } from '../state/error-text.js';
import { getWorldBounds } from '../state/layers.js';
import { isObjectHidden } from '../state/objects.js';
import {
    getExistingView,
    getPresentation,
    getProposedView,
    getScenario,
    findAddition,
    selectedLayer,
} from '../state/proposals.js';
import { isPlacementPending } from '../state/ground-placement.js';
import { createQuery } from '../state/query.js';
import { composedMetadata } from '../state/scene.js';
import {
    getSunDate,
    getSunTimestamp,
    getZone,
    getZoneLabel,
    hasSite,
    setSunTimestamp,
    sunDay,
} from '../state/sun.js';
import { getSetting } from '../state/view.js';
import { findSunlitSpans } from '../time/spans.js';
import { HOUR, formatTime } from '../time/zones.js';
import { pickScreenPoint } from '../viewport/pick.js';
import {
    createButton,
    createIconButton,
    createNote,
    createRow,
    createWaitIndicator,
} from '../widgets/controls.js';
import { useRealSun } from '../widgets/sun-bar.js';
import { bindToWorldPoint } from './projection.js';

/**
 * @typedef {import('../lib/merge-patch.js').Json} Json
 * @typedef {import('../time/spans.js').Step} Step
 */

/** Highlighting these would tint most of the image. */
const GROUND_CLASSES = ['terrain', 'road', 'water'];
/** Dragging a proposal changes the request many times per second. */
const DEBOUNCE_MS = 150;

/** Returns the pin, unless the object that it is on is hidden or demolished in the displayed scenario. */
function getVisiblePin() {
    const pin = getMember('pin');
    if (!pin?.object) return pin;
    const view = getScenario() && getPresentation() !== 'existing' ? getProposedView() : getExistingView();
    return isObjectHidden({ ...pin, id: pin.object }, view) ? undefined : pin;
}

export const removePin = () => editDocument({ pin: null });

/** Pins the surface at `screenPoint`, and selects its object or addition. @param {import('../math/camera.js').ScreenPoint} screenPoint */
export async function placeProbe(screenPoint) {
    const isReplaced = watchForReplacement();
    const hit = await pickScreenPoint(screenPoint);
    if (isReplaced()) return;
    const isAddition = hit?.layer && findAddition(hit.layer);
    if (isAddition) selectedLayer.value = hit.layer;
    const isGround =
        hit?.object &&
        (GROUND_CLASSES.includes(hit.object.class) ||
            (hit.object.class === 'other' &&
                hit.normal[1] > 0.5 &&
                hit.position[1] - getWorldBounds(hit.object).min[1] < 2));
    editDocument({
        pin: hit && {
            position: hit.position,
            normal: hit.normal,
            object: hit.object?.id ?? null,
            class: hit.object?.class ?? null,
            layer: isAddition ? null : hit.layer,
        },
        selection: hit?.object && !isAddition && !isGround ? hit.object.id : null,
    });
}

/**
 * Returns the intervals of the sun path that are at least partly above the horizon.
 * @returns {{start: number, end: number}[]}
 */
function getDaylightSteps() {
    /** @type {{time: string, elevation: number}[]} */
    const path = sunDay.value?.path ?? [];
    return path
        .slice(1)
        .flatMap((next, index) =>
            Math.max(next.elevation, path[index].elevation) > 0
                ? { start: Date.parse(path[index].time), end: Date.parse(next.time) }
                : [],
        );
}

/** @type {(view: Json, sensor: number[], step: {start: number, end: number}, signal: AbortSignal) => Promise<Step>} */
async function measureStep(view, sensor, step, signal) {
    const [start, end] = [step.start, step.end].map((time) => new Date(time).toISOString());
    const params = {
        view: applyMergePatch(view, { period: { start, end } }),
        metrics: ['sun_hours'],
        sensors: [sensor],
    };
    const { sun_hours: hours } = await callMethod('sensors.evaluate', params, { signal });
    return { ...step, sunlight: (hours[0] * HOUR) / (step.end - step.start) };
}

function buildProbeRequest() {
    const pin = getVisiblePin();
    if (!pin || !sunDay.value || !composedMetadata.value || isPlacementPending()) return null;
    const views =
        getScenario() && getPresentation() !== 'existing'
            ? [getProposedView(), getExistingView()]
            : [getExistingView()];
    const period = { min_elevation: getSetting('period', 'min_elevation') ?? null };
    return {
        sensor: [...pin.position, ...pin.normal],
        views: views.map((view) => applyMergePatch(view, { period })),
        steps: getDaylightSteps(),
        sceneHash: composedMetadata.value.hash,
    };
}

/** The sunlight of each step: in the displayed scenario and then, if that differs, on the existing site. */
const sunlightSteps = createQuery(
    buildProbeRequest,
    ({ sensor, views, steps }, signal) =>
        Promise.all(
            views.map((view) => Promise.all(steps.map((step) => measureStep(view, sensor, step, signal)))),
        ),
    { debounceMs: DEBOUNCE_MS },
);

/** @param {Step[]} steps */
const sumHours = (steps) =>
    steps.reduce((sum, step) => sum + (step.sunlight * (step.end - step.start)) / HOUR, 0);

/** @param {Step[]} steps */
function createDayStrip(steps) {
    const [first, last] = [steps[0].start, steps[steps.length - 1].end];
    const stops = steps.map(
        ({ sunlight: fraction }, index) =>
            `color-mix(in srgb, var(--sun) ${Math.round(100 * fraction)}%, var(--shade)) 0 ${(100 * (index + 1)) / steps.length}%`,
    );
    return [
        createElement('div', {
            class: 'ramp day',
            '--colors': stops.join(),
            '--fraction': () => `${(100 * ((getSunTimestamp() || 0) - first)) / (last - first)}%`,
        }),
        createElement(
            'div',
            { class: 'row ticks quiet' },
            [first, (first + last) / 2, last].map((time) =>
                createElement(
                    'span',
                    {},
                    `${formatTime(time, getZone())}${time === last ? ` ${getZoneLabel()}` : ''}`,
                ),
            ),
        ),
    ];
}

function createProbeResults() {
    if (!hasSite.value)
        return createButton('Say where on Earth this model lies', useRealSun, { icon: 'sun' });
    const error = sunlightSteps.error ?? sunDay.error;
    if (error) return createElement('p', { class: 'danger' }, describeError(error));
    const [steps, existingSteps] = sunlightSteps.value ?? [];
    if (!steps) return createWaitIndicator('Following the sun through the day');
    const spans = findSunlitSpans(steps).map(({ start, end }) =>
        createButton(
            `${formatTime(start, getZone())} to ${formatTime(end, getZone())}`,
            () => setSunTimestamp((start + end) / 2),
            {
                class: 'chip',
                title: 'Show the middle of this time',
            },
        ),
    );
    return [
        existingSteps &&
            createNote(`With ${getScenario()?.name}. As existing: ${formatHours(sumHours(existingSteps))}.`),
        spans.length > 0 && createElement('div', { class: 'row wraps' }, spans),
        ...(steps.length > 0 ? createDayStrip(steps) : []),
    ];
}

function formatHeadline() {
    const total = sunlightSteps.value ? sumHours(sunlightSteps.value[0]) : undefined;
    if (total === undefined) return 'When does this point get sun?';
    return `${total < 0.05 ? 'No' : `${formatHours(total)} of`} sun here on ${formatLongDate(getSunDate())}`;
}

export const createProbeMarker = () =>
    createElement('div', { class: 'marker pin', ...bindToWorldPoint(() => getVisiblePin()?.position) });

export const createProbeCard = () =>
    createElement(
        'section',
        {
            class: 'card stack',
            'aria-label': 'Sun at the pin',
            'aria-live': 'polite',
            hidden: () => !getVisiblePin(),
        },
        createRow(
            createElement('h2', { class: 'grow' }, formatHeadline),
            createIconButton('close', 'Remove the pin', removePin),
        ),
        createProbeResults,
    );
