/** The Study panel's areas and windows: drawing, placing, importing, naming and removing them. */
import { frameBounds } from '../input/navigation.js';
import { createElement } from '../lib/dom.js';
import { formatCount, generateUniqueName } from '../lib/format.js';
import { createComputed } from '../lib/signal.js';
import { enclosePoints } from '../math/bounds.js';
import { addVectors, getAzimuth, roundToMillimeters, toMapPoint, toWorldPoint } from '../math/vector.js';
import { callMethod, serverInfo } from '../net/connection.js';
import { watchForReplacement } from '../state/document.js';
import { getExistingView } from '../state/proposals.js';
import {
    addSubjects,
    draftVertices,
    editStudy,
    getAreas,
    getWindows,
    selectedArea,
    updateSubject,
} from '../state/study.js';
import { showToast } from '../state/toasts.js';
import { activeTool, isToolActive, toggleTool } from '../state/tool.js';
import { pickScreenPoint } from '../viewport/pick.js';
import {
    createButton,
    createConditional,
    createIconButton,
    createInput,
    createRow,
    createSection,
} from '../widgets/controls.js';
import { chooseFiles } from '../widgets/uploads.js';

/**
 * @typedef {import('../math/camera.js').ScreenPoint} ScreenPoint
 * @typedef {import('../state/study.js').Area} Area
 * @typedef {import('../state/study.js').SubjectKind} SubjectKind
 */

/** A surface whose normal has a larger vertical component is a roof or the ground. */
const MAX_FACADE_NORMAL_Y = 0.5;
/** Half the side, in metres, of the box that frames a window. */
const WINDOW_FRAME_RADIUS = 4;

/** @param {SubjectKind} kind */
const getSubjects = (kind) => (kind === 'areas' ? getAreas() : getWindows());

/** Returns the first free name of the form "Area 3". @param {SubjectKind} kind @param {string} noun */
const generateName = (kind, noun) =>
    generateUniqueName(noun, [noun, ...getSubjects(kind).map(({ name }) => name)], 1);

function drawArea() {
    let pickQueue = Promise.resolve();
    /** @param {ScreenPoint} screenPoint */
    function onClick(screenPoint) {
        const picked = pickScreenPoint(screenPoint);
        // Chain the picks, because replies can arrive out of order and vertex order matters.
        pickQueue = Promise.allSettled([picked, pickQueue]).then(([pick]) => {
            if (pick.status === 'fulfilled' && pick.value && activeTool.value === tool)
                draftVertices.value = [...draftVertices.value, pick.value.position];
        });
        return picked;
    }
    async function onFinish() {
        await pickQueue;
        if (draftVertices.value.length < 3) return showToast('An area needs three corners or more.');
        const ring = draftVertices.value.map((point) => roundToMillimeters(toMapPoint(point)));
        addSubjects('areas', [{ name: generateName('areas', 'Area'), rings: [ring] }]);
        draftVertices.value = [];
        activeTool.value = null;
    }
    const tool = { name: 'area', hint: 'Click the corners of the area', onClick, onFinish };
    selectedArea.value = null;
    toggleTool(tool);
}

function placeWindows() {
    /** @param {ScreenPoint} screenPoint */
    async function onClick(screenPoint) {
        const isReplaced = watchForReplacement();
        const hit = await pickScreenPoint(screenPoint);
        if (isReplaced()) return;
        if (!hit || Math.abs(hit.normal[1]) > MAX_FACADE_NORMAL_Y) return showToast('That is not a wall.');
        const azimuth = Number(getAzimuth(hit.normal).toFixed(1)) % 360;
        addSubjects('windows', [
            {
                name: generateName('windows', 'Window'),
                position: roundToMillimeters(toMapPoint(hit.position)),
                azimuth,
            },
        ]);
    }
    toggleTool({ name: 'window', hint: 'Click the middle of each window', onClick, closeLabel: 'Done' });
}

/** Gives each vertex the height of the ground, so that the area can be drawn. @param {Area[]} areas */
async function drapeAreas(areas) {
    const points = areas
        .flatMap(({ rings }) => rings.flat())
        .map(([easting, northing]) => [easting, -northing]);
    const { heights } = await callMethod('ground.sample', { view: getExistingView(), points });
    let index = 0;
    /** @param {number[]} vertex */
    const drapeVertex = ([easting, northing]) =>
        roundToMillimeters([easting, northing, heights[index++] ?? 0]);
    return areas.map((area) => ({ ...area, rings: area.rings.map((ring) => ring.map(drapeVertex)) }));
}

/** @param {SubjectKind} kind @param {File} file */
export async function importSubjects(kind, file) {
    const isReplaced = watchForReplacement();
    if (file.size > serverInfo.value.limits.message_bytes)
        throw new Error(`${file.name} is too large. Export only the ${kind} near the site.`);
    const payload = new Uint8Array(await file.arrayBuffer());
    const parsed = await callMethod('study.parse', { kind, view: getExistingView() }, { payload });
    const subjects = kind === 'areas' ? await drapeAreas(parsed.areas) : parsed.windows;
    if (isReplaced()) return;
    addSubjects(kind, subjects);
    showToast(`Added ${formatCount(subjects.length, kind.slice(0, -1))} from ${file.name}`);
}

/** @param {SubjectKind} kind @param {number} index */
export function frameSubject(kind, index) {
    const points = (kind === 'areas' ? getAreas()[index].rings.flat() : [getWindows()[index].position]).map(
        ([easting, northing, height = 0]) => toWorldPoint([easting, northing, height]),
    );
    const { min, max } = enclosePoints(points);
    const azimuth = kind === 'windows' ? getWindows()[index].azimuth : undefined;
    frameBounds(
        {
            min: addVectors(min, [1, 1, 1], -WINDOW_FRAME_RADIUS),
            max: addVectors(max, [1, 1, 1], WINDOW_FRAME_RADIUS),
        },
        azimuth === undefined ? undefined : azimuth + 180,
    );
}

/** @param {SubjectKind} kind @param {number} index */
function createSubjectItem(kind, index) {
    const getName = () => getSubjects(kind)[index]?.name;
    /** @param {string} text */
    function renameSubject(text) {
        const name = text.trim();
        if (name !== getName() && getSubjects(kind).some((other) => other.name === name))
            throw new Error(`The name “${name}” is taken.`);
        if (name) updateSubject(kind, index, { name });
    }
    return createElement(
        'li',
        { class: 'row tight' },
        createInput('text', getName, renameSubject, {
            class: 'grow',
            maxlength: 60,
            'aria-label': `Name of ${kind.slice(0, -1)} ${index + 1}`,
        }),
        createIconButton(
            'frame',
            () => `Go to ${getName()}`,
            () => frameSubject(kind, index),
        ),
        kind === 'areas' &&
            createIconButton(
                'move',
                () => `Reshape ${getName()}`,
                () => (selectedArea.value = selectedArea.value === index ? null : index),
                {
                    'aria-pressed': () => selectedArea.value === index,
                },
            ),
        createIconButton(
            'delete',
            () => `Remove ${getName()}`,
            () => updateSubject(kind, index, null),
        ),
    );
}

/** @param {SubjectKind} kind @param {string} title @param {HTMLElement} toolButton */
function createSubjectSection(kind, title, toolButton) {
    const count = createComputed(() => getSubjects(kind).length);
    async function chooseAndImport() {
        for (const { file } of await chooseFiles(false)) await importSubjects(kind, file);
    }
    return createSection(
        title,
        createElement('ul', { class: 'list scrolls short' }, () =>
            Array.from({ length: count.value }, (_, index) => createSubjectItem(kind, index)),
        ),
        createRow(
            toolButton,
            createButton('Import', chooseAndImport, {
                icon: 'upload',
                'aria-label': `Import ${kind}`,
                title: kind === 'areas' ? 'GeoJSON or WKT' : 'CSV or GeoJSON',
            }),
        ),
        createConditional(
            () => count.value > 3,
            createButton(
                () => `Remove all ${count.value} ${kind}`,
                () => editStudy({ [kind]: null }),
                { class: 'plain' },
            ),
        ),
    );
}

export const createSubjectSections = () => [
    createSubjectSection(
        'areas',
        'Gardens and open spaces',
        createButton('Draw an area', drawArea, {
            icon: 'area',
            class: 'grow',
            'aria-pressed': () => isToolActive('area'),
        }),
    ),
    createSubjectSection(
        'windows',
        'Windows',
        createButton('Place windows', placeWindows, {
            icon: 'window',
            class: 'grow',
            'aria-pressed': () => isToolActive('window'),
        }),
    ),
];
