/** The study's areas and windows over the viewport, and the handles that edit an area. */
import { createElement, createSvgElement } from '../lib/dom.js';
import { createComputed } from '../lib/signal.js';
import { createProjector, intersectHorizontalPlane, isOrthographic } from '../math/camera.js';
import {
    addVectors,
    getDirection,
    lerpVectors,
    roundToMillimeters,
    scaleVector,
    toMapPoint,
    toWorldPoint,
} from '../math/vector.js';
import { getCamera, getFloorHeight } from '../state/scene.js';
import {
    draftVertices,
    getAreas,
    getWindows,
    selectedArea,
    studyResults,
    updateSubject,
} from '../state/study.js';
import { getScreenPoint, toPixels, viewportSize } from '../viewport/canvas.js';
import { addDragHandler } from '../widgets/drag.js';
import {
    ARROW_DIRECTIONS,
    bindToWorldPoint,
    formatPolygonPath,
    getArrowMovement,
    getDisplayedCamera,
} from './projection.js';

/** @typedef {import('../math/vector.js').Vector} Vector */

/** An area with more vertices is edited in a GIS. */
const MAX_HANDLES = 200;
const MAX_LABELS = 40;

/** @type {(vertex: Vector) => Vector} */
const toWorldVertex = ([easting, northing, height]) =>
    toWorldPoint([easting, northing, height ?? getFloorHeight()]);

/** Each window's world-space position and facing, and whether a current result fails it. */
const windowMarkers = createComputed(() => {
    /** @type {{kind: string, status: string, index: number}[]} */
    const verdicts = studyResults.value?.verdicts ?? [];
    const failingIndices = new Set(
        verdicts
            .filter(({ kind, status }) => kind === 'window' && status === 'fail')
            .map(({ index }) => index),
    );
    return getWindows().map(({ position, azimuth }, index) => ({
        point: toWorldVertex(position),
        normal: azimuth === undefined ? [0, 0, 0] : getDirection(azimuth),
        isFailing: failingIndices.has(index),
    }));
});

/** Returns SVG paths with a dot for each passing and each failing window that faces the camera. */
function formatWindowDots() {
    const paths = ['', ''];
    const camera = windowMarkers.value.length > 0 && getDisplayedCamera();
    if (!camera) return paths;
    const [project, size, eye] = [createProjector(camera), viewportSize.value, camera.position];
    for (const { point, normal, isFailing } of windowMarkers.value) {
        const facesAway = normal[0] * (eye[0] - point[0]) + normal[2] * (eye[2] - point[2]) < 0;
        const screenPoint = (isOrthographic(camera) || !facesAway) && project(point);
        const pixel = screenPoint && toPixels(screenPoint, size);
        if (pixel) paths[Number(isFailing)] += `M${Math.round(pixel[0])} ${Math.round(pixel[1])}h0`;
    }
    return paths;
}

function createStudyShapes() {
    const dots = createComputed(formatWindowDots);
    return createSvgElement(
        'svg',
        { class: 'overlay', 'aria-hidden': true },
        () =>
            getAreas().map(({ rings }, index) =>
                createSvgElement('path', {
                    class: () => (selectedArea.value === index ? 'area selected' : 'area'),
                    d: () => rings.map((ring) => formatPolygonPath(ring.map(toWorldVertex))).join(''),
                }),
            ),
        createSvgElement('path', { class: 'area selected', d: () => formatPolygonPath(draftVertices.value) }),
        createSvgElement('path', { class: 'windows outline', d: () => dots.value[0] + dots.value[1] }),
        createSvgElement('path', { class: 'windows', d: () => dots.value[0] }),
        createSvgElement('path', { class: 'windows failing', d: () => dots.value[1] }),
    );
}

/**
 * Creates the handle of a vertex, or of the edge after it, which a click splits.
 * @param {number} areaIndex
 * @param {number} ringIndex
 * @param {number} index
 * @param {boolean} isEdge
 */
function createAreaHandle(areaIndex, ringIndex, index, isEdge) {
    const getRing = () => getAreas()[areaIndex]?.rings[ringIndex] ?? [];
    /** @param {Vector[]} ring */
    const setRing = (ring) =>
        updateSubject('areas', areaIndex, { rings: getAreas()[areaIndex].rings.with(ringIndex, ring) });
    /** @param {Vector} point */
    const toVertex = (point) => roundToMillimeters(toMapPoint(point));
    function getPosition() {
        const [vertex, next] = [index, (index + 1) % getRing().length].map((at) =>
            toWorldVertex(getRing()[at] ?? [0, 0]),
        );
        return isEdge ? lerpVectors(vertex, next, 0.5) : vertex;
    }
    const removeVertex = () => getRing().length > 3 && setRing(getRing().toSpliced(index, 1));
    /** @param {KeyboardEvent} event */
    function handleKeyDown({ key }) {
        if (key === 'Delete' || key === 'Backspace') removeVertex();
        if (Object.hasOwn(ARROW_DIRECTIONS, key))
            setRing(
                getRing().with(
                    index,
                    toVertex(addVectors(getPosition(), getArrowMovement(getPosition(), key))),
                ),
            );
    }
    /** @param {PointerEvent} event */
    function handleDragMove(event) {
        const camera = getCamera();
        const point = camera && intersectHorizontalPlane(camera, getScreenPoint(event), getPosition()[1]);
        if (point) setRing(getRing().with(index, toVertex(point)));
    }
    const label = isEdge ? `Add a corner after corner ${index + 1}` : `Corner ${index + 1}`;
    const properties = { 'aria-label': label, ...bindToWorldPoint(getPosition) };
    if (isEdge) {
        const onclick = () => setRing(getRing().toSpliced(index + 1, 0, toVertex(getPosition())));
        return createElement(
            'button',
            { ...properties, class: 'marker vertex edge', title: 'Add a corner', onclick },
            '+',
        );
    }
    const handle = createElement('button', {
        ...properties,
        class: 'marker vertex',
        title: 'Drag to move; double click to remove',
        onkeydown: handleKeyDown,
        ondblclick: removeVertex,
    });
    return addDragHandler(handle, () => ({ onMove: handleDragMove }));
}

/** @param {import('../state/study.js').Area} area */
function createAreaLabel({ name, rings: [ring = []] }) {
    const center = ring.reduce(
        (sum, vertex) => addVectors(sum, scaleVector(toWorldVertex(vertex), 1 / ring.length)),
        [0, 0, 0],
    );
    return createElement('span', { class: 'marker tag', ...bindToWorldPoint(() => center) }, name);
}

function createStudyMarkers() {
    // Handles are rebuilt only when their number changes, because that ends a drag.
    const ringLengths = createComputed(() =>
        String(getAreas()[selectedArea.value ?? -1]?.rings.map(({ length }) => length) ?? ''),
    );
    function createHandles() {
        const [areaIndex, lengths] = [selectedArea.value, ringLengths.value.split(',').map(Number)];
        if (areaIndex === null || lengths.reduce((sum, length) => sum + length) > MAX_HANDLES) return null;
        return lengths.flatMap((length, ringIndex) =>
            Array.from({ length: 2 * length }, (_, index) =>
                createAreaHandle(areaIndex, ringIndex, index % length, index < length),
            ),
        );
    }
    return createElement(
        'div',
        {},
        () => getAreas().slice(0, MAX_LABELS).map(createAreaLabel),
        () =>
            draftVertices.value.map((point) =>
                createElement('div', { class: 'marker dot', ...bindToWorldPoint(() => point) }),
            ),
        createHandles,
    );
}

export const createStudyOverlay = () => [createStudyShapes(), createStudyMarkers()];
