/** The help dialog: gestures, keyboard shortcuts and the server's renderer. */
import { createElement } from '../lib/dom.js';
import { serverInfo } from '../net/connection.js';
import { createButton, createNote } from './controls.js';
import { openDialog } from './dialog.js';

/** @type {Record<string, [string, string[]][]>} */
const GUIDE = {
    'Mouse and touch': [
        ['Move the map', ['Drag']],
        ['Orbit about a point', ['Right drag', 'Shift + drag']],
        ['Zoom to the pointer', ['Wheel', 'Pinch']],
        ['Turn and tilt', ['Two fingers']],
        ['Go closer', ['Double click']],
        ['Select, and see when a point gets sun', ['Click']],
        ['Open your own model', ['Drop it here']],
    ],
    Keyboard: [
        ['Fly or walk; Shift is faster', ['W', 'A', 'S', 'D']],
        ['Down and up', ['Q', 'E']],
        ['Turn and tilt', ['←', '↑', '↓', '→']],
        ['Zoom', ['+', '−']],
        ['Frame all, plan, walk, north', ['F', 'P', 'G', 'N']],
        ['Play the day', ['Space']],
        ['Click the middle', ['Enter']],
        ['Undo; with Shift, redo', ['Ctrl + Z']],
        ['Cancel or close', ['Esc']],
    ],
};

/** @param {[string, [string, string[]][]]} column */
const createGuideColumn = ([title, lines]) =>
    createElement(
        'div',
        { class: 'stack' },
        createElement('h2', {}, title),
        lines.map(([action, keys]) =>
            createElement(
                'div',
                { class: 'row' },
                createElement('span', { class: 'grow' }, action),
                keys.map((key) => createElement('kbd', {}, key)),
            ),
        ),
    );

export function showHelp() {
    const { version, renderer } = serverInfo.value;
    return openDialog(
        'Getting around',
        (close) => [
            createElement('div', { class: 'columns' }, Object.entries(GUIDE).map(createGuideColumn)),
            createElement(
                'div',
                { class: 'row' },
                createElement(
                    'div',
                    { class: 'grow' },
                    createNote(version && `shadecast ${version} on ${renderer}`),
                    createNote(
                        'Places from GeoNames (CC BY 4.0). Time zone boundaries © OpenStreetMap contributors.',
                    ),
                ),
                createButton('Close', close),
            ),
        ],
        'wide',
    );
}
