/** The sun bar: a time-of-day slider or two angle sliders, and playback. */
import { createElement } from '../lib/dom.js';
import { createComputed } from '../lib/signal.js';
import { normalizeAngle } from '../math/vector.js';
import { getDaylightRange, isAccumulatedOutput, isPlaying, togglePlayback } from '../state/playback.js';
import {
    getSunAngle,
    getSunDate,
    getSunTime,
    getSunTimestamp,
    getZone,
    getZoneLabel,
    hasSite,
    isRealSun,
    setDate,
    setLocalTime,
    setSunAngles,
    setSunTimestamp,
    sunDay,
} from '../state/sun.js';
import { getSetting } from '../state/view.js';
import { MINUTE, formatTime, getDayStart } from '../time/zones.js';
import { createButton, createIconButton, createInput, createSlider } from './controls.js';
import { openPanel } from './dock.js';

/** The solar position requires a site, so this opens the Sun panel if there is none. */
export function useRealSun() {
    if (!hasSite.value) openPanel.value = 'sun';
    else if (getSunTimestamp()) setSunTimestamp(getSunTimestamp());
    else setLocalTime(getSunDate(), getSunTime());
}

/** @param {import('../lib/dom.js').Child[]} captions @param {HTMLElement} control */
const createTrack = (captions, control, style = '') =>
    createElement(
        'div',
        { class: `track grow ${style}` },
        createElement('div', { class: 'row quiet', 'aria-hidden': true }, ...captions),
        control,
    );

/** @param {string} label @param {'azimuth' | 'elevation'} name @param {number} limit */
function createAngleTrack(label, name, limit) {
    const getValue = () =>
        name === 'azimuth' && getSunAngle(name) !== limit
            ? normalizeAngle(getSunAngle(name))
            : getSunAngle(name);
    const control = createSlider(
        () => [0, limit],
        getValue,
        (value) => setSunAngles({ [name]: value }),
        { 'aria-label': `Sun ${label.toLowerCase()}`, step: 1 },
    );
    return createTrack(
        [createElement('span', {}, label), createElement('span', {}, () => `${Math.round(getValue())}°`)],
        control,
    );
}

function createTimeTrack() {
    const dayStart = createComputed(() => getDayStart(getSunDate(), getZone()));
    const getMinuteRange = () =>
        (getDaylightRange() ?? [dayStart.value, dayStart.value + 22 * 60 * MINUTE]).map((time) =>
            Math.round(time / MINUTE),
        );
    const control = createSlider(
        getMinuteRange,
        () => Math.round(getSunTimestamp() / MINUTE),
        (value) => setSunTimestamp(value * MINUTE),
        { 'aria-label': 'Time of day', 'aria-valuetext': () => `${getSunTime()} ${getZoneLabel()}` },
    );
    /** @param {'sunrise' | 'sunset'} event @param {string} arrow */
    const createEndLabel = (event, arrow) =>
        createElement('span', {}, () =>
            sunDay.value?.[event]
                ? `${arrow} ${formatTime(Math.round(Date.parse(sunDay.value[event]) / MINUTE) * MINUTE, getZone())}`
                : sunDay.value && `No ${event}`,
        );

    return createTrack(
        [
            createEndLabel('sunrise', '↑'),
            createElement(
                'span',
                { class: 'clip' },
                () => `${getZone().replaceAll('_', ' ')} (${getZoneLabel()})`,
            ),
            createEndLabel('sunset', '↓'),
        ],
        control,
        'daylight',
    );
}

function createRealSunControls() {
    const sunDate = createComputed(getSunDate);
    return [
        createInput('date', () => sunDate.value, setDate, { 'aria-label': 'Date' }),
        createTimeTrack(),
        createInput('time', getSunTime, (text) => setLocalTime(getSunDate(), text), {
            'aria-label': 'Time',
            onfocus: () => (isPlaying.value = false),
        }),
    ];
}

const createAngleControls = () => [
    createAngleTrack('Direction', 'azimuth', 360),
    createAngleTrack('Height', 'elevation', 90),
    createButton('Real sun', useRealSun, { class: 'wide-only', icon: 'sun' }),
];

export function createSunBar() {
    return createElement(
        'div',
        {
            class: 'card sunbar row',
            role: 'group',
            'aria-label': 'The sun',
            hidden: () => !getSetting('scene') || isAccumulatedOutput(),
        },
        createIconButton(
            () => (isPlaying.value ? 'pause' : 'play'),
            () => (isPlaying.value ? 'Pause' : 'Play'),
            togglePlayback,
            { class: 'square primary play' },
        ),
        () => (isRealSun.value ? createRealSunControls() : createAngleControls()),
    );
}
