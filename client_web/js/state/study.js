/** The study's areas and windows, and the figures that the server computes for them. */
import { generateUniqueName } from '../lib/format.js';
import { applyMergePatch, pickMembers } from '../lib/merge-patch.js';
import { Signal, watchValue } from '../lib/signal.js';
import { callMethod } from '../net/connection.js';
import { documentEpoch, editDocument, getMember } from './document.js';
import { getExistingView, getStudyScenarios } from './proposals.js';
import { createQuery } from './query.js';
import { composedMetadata } from './scene.js';
import { getStudyDays, getZone, hasSite } from './sun.js';
import { activeTool } from './tool.js';
import { getSetting } from './view.js';

/**
 * @typedef {import('../lib/merge-patch.js').Json} Json
 * @typedef {import('../math/vector.js').Vector} Vector
 * @typedef {{name: string, rings: Vector[][]}} Area In map coordinates. Heights serve only to draw it.
 * @typedef {{name: string, position: Vector, azimuth?: number}} StudyWindow
 * @typedef {'areas' | 'windows'} SubjectKind
 */

/** Dragging a proposal or a vertex changes the study many times per second. */
const DEBOUNCE_MS = 300;

/** The world-space vertices of the area being drawn. @type {Signal<Vector[]>} */
export const draftVertices = new Signal([]);
/** The index of the area that shows vertex handles. @type {Signal<number | null>} */
export const selectedArea = new Signal(null);
/** Figures are computed only while they are displayed. */
export const isStudyVisible = new Signal(false);
/** The fraction done of the pending `studyResults`. @type {Signal<number | null>} */
export const studyProgress = new Signal(null);

/** Incremented when this page uploads a weather file. */
export const weatherVersion = new Signal(0);

/** @returns {Area[]} */
export const getAreas = () => getMember('study', 'areas') ?? [];
/** @returns {StudyWindow[]} */
export const getWindows = () => getMember('study', 'windows') ?? [];

/** @param {Json} patch */
export const editStudy = (patch) => editDocument({ study: patch });

/** Appends `subjects`, renaming those whose name is taken. @param {SubjectKind} kind @param {Json[]} subjects */
export function addSubjects(kind, subjects) {
    /** @type {Json[]} */
    const existing = getMember('study', kind) ?? [];
    const usedNames = new Set(existing.map(({ name }) => name));
    const added = subjects.map((subject) => {
        const name = generateUniqueName(subject.name, usedNames);
        usedNames.add(name);
        return { ...subject, name };
    });
    editStudy({ [kind]: [...existing, ...added] });
}

/** @param {SubjectKind} kind @param {number} index @param {Json | null} members Null removes the subject. */
export function updateSubject(kind, index, members) {
    /** @type {Json[]} */
    const subjects = getMember('study', kind);
    const next = members
        ? subjects.with(index, { ...subjects[index], ...members })
        : subjects.toSpliced(index, 1);
    if (!members) selectedArea.value = null;
    editStudy({ [kind]: next.length > 0 ? next : null });
}

/** Returns the study document that `study.run` and `shadecast study` take. */
export function buildStudy() {
    const [first, last] = getStudyDays();
    const period = pickMembers(getSetting('period') ?? {}, ['step_minutes', 'min_elevation']);
    return {
        version: 1,
        ...getMember('study'),
        view: applyMergePatch(getExistingView(), { period }),
        scenarios: getStudyScenarios(),
        zone: getZone(),
        dates: [first === last ? first : `${first}..${last}`],
        areas: getAreas().map(({ name, rings }) => ({
            name,
            rings: rings.map((ring) => ring.map((vertex) => vertex.slice(0, 2))),
        })),
    };
}

/** The result of study.run, without files. */
export const studyResults = createQuery(
    () =>
        isStudyVisible.value &&
        hasSite.value &&
        getMember('zone') &&
        getAreas().length + getWindows().length > 0 &&
        composedMetadata.value && {
            study: { ...buildStudy(), title: null, author: null },
            inputVersions: [composedMetadata.value.hash, weatherVersion.value],
        },
    /** @returns {Promise<Json>} */
    ({ study }, signal) => {
        studyProgress.value = null;
        return callMethod(
            'study.run',
            { study, files: false },
            { signal, onProgress: (fraction) => (studyProgress.value = fraction) },
        );
    },
    { debounceMs: DEBOUNCE_MS },
);

watchValue(
    () => documentEpoch.value,
    () => (selectedArea.value = null),
);
watchValue(
    () => getSetting('scene'),
    () => (activeTool.value = null),
);
watchValue(
    () => activeTool.value,
    () => (draftVertices.value = []),
);
