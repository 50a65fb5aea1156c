/** The tab bar and its panels. A panel's code is loaded when it is first opened, and only the open one is mounted. */
import { createElement } from '../lib/dom.js';
import { formatTitle } from '../lib/format.js';
import { Signal, watchValue } from '../lib/signal.js';
import { viewSchema } from '../net/connection.js';
import { createButton, createNote, createSection } from './controls.js';

/** @type {Signal<string | null>} */
export const openPanel = new Signal(null);

/** Browsers cache a failed module import until the page is reloaded. */
const createLoadFailure = () => [
    createSection(
        null,
        createNote('This panel could not be fetched from the server. Reloading keeps your work.'),
        createButton('Reload', () => location.reload()),
    ),
];

/**
 * @param {Record<string, () => Promise<() => HTMLElement[]>>} loaders Keyed by tab and icon name. The builders
 *     that they resolve to must read signals only inside reactive children, or each change would rebuild the panel.
 */
export function createDock(loaders) {
    const builders = Object.fromEntries(
        Object.keys(loaders).map((name) => [
            name,
            new Signal(/** @type {(() => HTMLElement[]) | null} */ (null)),
        ]),
    );
    watchValue(
        () => openPanel.value,
        async (name) => name && (builders[name].value = await loaders[name]().catch(() => createLoadFailure)),
    );
    /** @param {string} name */
    const createTab = (name) =>
        createButton(formatTitle(name), () => (openPanel.value = openPanel.value === name ? null : name), {
            icon: name,
            class: 'plain',
            'aria-expanded': () => openPanel.value === name,
        });
    function createOpenPanel() {
        const name = openPanel.value;
        const build = name && builders[name].value;
        return (
            build &&
            viewSchema.value &&
            createElement('div', { class: 'panel', role: 'region', 'aria-label': formatTitle(name) }, build())
        );
    }
    return createElement(
        'aside',
        { class: 'card dock' },
        createElement('nav', { 'aria-label': 'Panels' }, Object.keys(loaders).map(createTab)),
        createOpenPanel,
    );
}
