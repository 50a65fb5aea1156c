/** Location, time zone and date controls, shared by the Sun and Study panels. */
import { createElement, generateId } from '../lib/dom.js';
import { Signal } from '../lib/signal.js';
import { parseCoordinates } from '../places/coordinates.js';
import { formatCityContext, loadGazetteer, searchCities } from '../places/gazetteer.js';
import { findZoneForSite } from '../places/zone-lookup.js';
import { getMember, watchForReplacement } from '../state/document.js';
import { sceneMetadata } from '../state/scene.js';
import { getSite, getSunDate, getZone, hasSite, setSite, setZone } from '../state/sun.js';
import { runUserAction } from '../state/user-action.js';
import { normalizeZone } from '../time/zones.js';
import {
    createField,
    createInput,
    createListButton,
    createNote,
    createSegmentedControl,
} from '../widgets/controls.js';

/** @typedef {import('../places/gazetteer.js').City} City */

/** @type {[string, string][]} */
const KEY_DATES = [
    ['03-21', '21 Mar'],
    ['06-21', '21 Jun'],
    ['09-21', '21 Sep'],
    ['12-21', '21 Dec'],
];

/** @param {City} city */
const selectCity = (city) => setSite(city, city.zone, `${city.name}, ${formatCityContext(city)}`);

/** Accepts a city name or coordinates. Empty `text` restores the scene's own site. @param {string} text */
async function applyLocationText(text) {
    const isReplaced = watchForReplacement();
    const site = text.trim() ? parseCoordinates(text) : (sceneMetadata.value?.site ?? getSite());
    if (site) {
        const zone = await findZoneForSite(site);
        if (!isReplaced()) setSite(site, zone, null);
    } else if (text.trim()) {
        const [match] = searchCities(await loadGazetteer(), text);
        if (!match?.isExact)
            throw new Error(
                `“${text}” is not a listed town. Try a larger one nearby, or latitude and longitude, such as 51.92, 4.48.`,
            );
        if (!isReplaced()) selectCity(match.city);
    }
}

const formatCoordinates = () =>
    Object.values(getSite() ?? {})
        .map((angle) => Number(angle.toFixed(4)))
        .join(', ');

export function createLocationField() {
    const suggestions = new Signal(/** @type {City[]} */ ([]));
    const getText = () => getMember('place') ?? formatCoordinates();
    function closeSuggestions() {
        suggestions.value = [];
        input.value = getText();
    }
    async function updateSuggestions() {
        const cities = /\p{L}{2}/u.test(input.value) ? await loadGazetteer().catch(() => []) : [];
        suggestions.value =
            input.value === getText() ? [] : searchCities(cities, input.value).map(({ city }) => city);
    }
    /** Applies the typed text on Enter, or when the focus leaves both the input and its suggestions. */
    async function commitText() {
        if (input.value !== getText()) await runUserAction(() => applyLocationText(input.value));
        closeSuggestions();
    }
    /** @type {HTMLInputElement} */
    const input = createElement('input', {
        type: 'text',
        value: getText,
        placeholder: 'Town, or 51.92, 4.48',
        autocomplete: 'off',
        onfocus: () => input.select(),
        oninput: updateSuggestions,
        onkeydown: (/** @type {KeyboardEvent} */ { key }) =>
            key === 'Enter' ? commitText() : key === 'Escape' && closeSuggestions(),
    });
    /** @param {City} city */
    function createSuggestion(city) {
        function chooseCity() {
            selectCity(city);
            closeSuggestions();
        }
        // Safari does not focus a clicked button, so the input keeps the focus.
        const onmousedown = (/** @type {MouseEvent} */ event) => event.preventDefault();
        return createElement(
            'li',
            { class: 'row' },
            createListButton(city.name, formatCityContext(city), chooseCity, { onmousedown }),
        );
    }
    /** @type {HTMLElement} */
    const container = createElement(
        'div',
        {
            class: 'stack',
            onfocusout: (/** @type {FocusEvent} */ event) =>
                container.contains(/** @type {Node} */ (event.relatedTarget)) || commitText(),
        },
        createField('Place', input),
        createElement('ul', { class: 'list suggestions', 'aria-label': 'Matching towns' }, () =>
            suggestions.value.map(createSuggestion),
        ),
        () => getMember('place') && createNote(`At ${formatCoordinates()}`),
    );
    queueMicrotask(() => hasSite.peek() || !matchMedia('(pointer: fine)').matches || input.focus());
    return container;
}

export function createZoneField() {
    const zones = createElement(
        'datalist',
        { id: generateId() },
        Intl.supportedValuesOf('timeZone').map((name) => new Option(name)),
    );
    /** @param {string} text */
    function applyZoneText(text) {
        const zone = normalizeZone(text.trim().replaceAll(' ', '_'));
        if (!zone) throw new Error(`“${text}” is not a time zone. Use a name such as Europe/Amsterdam.`);
        setZone(zone);
    }
    const input = createInput('text', getZone, applyZoneText, {
        list: zones.id,
        onfocus: () => input.select(),
    });
    return createField('Time zone', input, zones);
}

/** @param {() => string | null} getSelectedDate @param {(date: string) => unknown} onSelect */
export const createKeyDateButtons = (getSelectedDate, onSelect) =>
    createSegmentedControl(
        'Equinoxes and solstices',
        KEY_DATES,
        () => getSelectedDate()?.slice(5),
        (monthDay) => onSelect(`${getSunDate().slice(0, 4)}-${monthDay}`),
    );
