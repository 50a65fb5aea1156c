/** A polar sun path diagram for the selected date and the solstices. Dragging sets the sun position. */
import { createSvgElement } from '../lib/dom.js';
import { computeDistance, getAzimuth, getDirection } from '../math/vector.js';
import { callMethod } from '../net/connection.js';
import { createQuery } from '../state/query.js';
import {
    getNorthAzimuth,
    getSite,
    getSunDate,
    isRealSun,
    setSunAngles,
    setSunTimestamp,
    sunDay,
    getSunPosition,
    getZone,
} from '../state/sun.js';
import { addDragHandler } from '../widgets/drag.js';

/** @typedef {{time: string, azimuth: number, elevation: number}} Position Its azimuth is from true north. */

/** One unit is a degree from the zenith. */
const HORIZON = 90;
const EXTENT = 104;

/** @param {{azimuth: number, elevation: number}} position */
function projectToDiagram({ azimuth, elevation }) {
    const [x, , y] = getDirection(azimuth);
    return [x, y].map((fraction) => fraction * (HORIZON - Math.max(elevation, 0)));
}

/** @param {Position[]} path */
function formatSvgPath(path) {
    /** @param {number} index */
    const isDrawn = (index) =>
        path.slice(Math.max(index - 1, 0), index + 2).some(({ elevation }) => elevation > 0);
    return path
        .map((position, index) =>
            isDrawn(index)
                ? `${index > 0 && isDrawn(index - 1) ? 'L' : 'M'}${projectToDiagram(position)}`
                : '',
        )
        .join('');
}

/** @param {Position[]} path */
const createHourMarks = (path) =>
    path
        .filter(({ time, elevation }) => elevation > 0 && time.slice(14, 16) === '00')
        .flatMap((position) => {
            const [x, y] = projectToDiagram(position);
            const hour = Number(position.time.slice(11, 13));
            const [labelX, labelY] = projectToDiagram({ ...position, elevation: position.elevation + 15 });
            return [
                createSvgElement('circle', { class: 'hour', cx: x, cy: y, r: 1.8 }),
                hour % 3 === 0 && createSvgElement('text', { x: labelX, y: labelY }, String(hour)),
            ];
        });

/** @param {number[]} point */
function moveSunTo(point) {
    if (!isRealSun.value) {
        const azimuth = Math.round(getAzimuth([point[0], 0, point[1]]) + getNorthAzimuth());
        return setSunAngles({ azimuth, elevation: Math.max(1, Math.round(HORIZON - Math.hypot(...point))) });
    }
    /** @type {Position[]} */
    const daylightPositions =
        sunDay.value?.path.filter((/** @type {Position} */ { elevation }) => elevation > 0) ?? [];
    const [nearest] = daylightPositions.sort(
        (a, b) => computeDistance(projectToDiagram(a), point) - computeDistance(projectToDiagram(b), point),
    );
    if (nearest) setSunTimestamp(Date.parse(nearest.time));
}

function createSunMarker() {
    const sun = getSunPosition();
    if (!sun) return null;
    const [cx, cy] = projectToDiagram({ ...sun, azimuth: sun.azimuth - getNorthAzimuth() });
    return [
        createSvgElement('path', { class: 'ray', d: `M0 0L${cx} ${cy}` }),
        createSvgElement('circle', { class: sun.elevation > 0 ? 'sun' : 'sun set', cx, cy, r: 7 }),
    ];
}

const solstices = createQuery(
    () => getSite() && { year: getSunDate().slice(0, 4), zone: getZone(), site: getSite() },
    ({ year, ...params }) =>
        Promise.all(
            ['06-21', '12-21'].map((monthDay) =>
                callMethod('sun.day', { date: `${year}-${monthDay}`, ...params }),
            ),
        ),
);

export function createSunPathDiagram() {
    const diagram = createSvgElement(
        'svg',
        {
            class: 'sun-path',
            role: 'img',
            'aria-label': 'Sun path',
            viewBox: `${-EXTENT} ${-EXTENT} ${2 * EXTENT} ${2 * EXTENT}`,
        },
        createSvgElement('circle', { class: 'sky', r: HORIZON }),
        [30, 60].map((r) => createSvgElement('circle', { class: 'grid', r })),
        createSvgElement('path', { class: 'grid', d: `M${-HORIZON} 0H${HORIZON}M0 ${-HORIZON}V${HORIZON}` }),
        [...'NESW'].map((name, quarter) => {
            const [x, , y] = getDirection(90 * quarter);
            return createSvgElement('text', { x: x * (HORIZON + 8), y: y * (HORIZON + 8) }, name);
        }),
        () =>
            (isRealSun.value ? (solstices.value ?? []) : []).map(({ path }) =>
                createSvgElement('path', { class: 'solstice', d: formatSvgPath(path) }),
            ),
        () =>
            isRealSun.value &&
            sunDay.value && [
                createSvgElement('path', { class: 'today', d: formatSvgPath(sunDay.value.path) }),
                ...createHourMarks(sunDay.value.path),
            ],
        createSunMarker,
    );
    /** @param {PointerEvent} event */
    function handleDragMove({ clientX, clientY }) {
        const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(diagram.getScreenCTM()?.inverse());
        moveSunTo([x, y]);
    }
    return addDragHandler(diagram, (event) => {
        handleDragMove(event);
        return { onMove: handleDragMove };
    });
}
