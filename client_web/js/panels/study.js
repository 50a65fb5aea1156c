/** The Study panel: the days, the maps, areas and windows, the test, the results and the report. */
import { setGroundSurface } from '../input/navigation.js';
import { createElement } from '../lib/dom.js';
import { createComputed } from '../lib/signal.js';
import { getMember } from '../state/document.js';
import { isGroundSurface, setOutput } from '../state/output.js';
import { ACCUMULATED_OUTPUTS, isAccumulatedOutput } from '../state/playback.js';
import { createPeriod, getStudyDays, getSunDate, hasSite, setDate, setStudyDays } from '../state/sun.js';
import { getSetting, patchView } from '../state/view.js';
import {
    createConditional,
    createField,
    createInput,
    createNote,
    createRow,
    createSection,
    createSegmentedControl,
    createToggle,
} from '../widgets/controls.js';
import { createKeyDateButtons, createLocationField } from './location.js';
import { createCriteriaSection } from './study-criteria.js';
import { createReportSection, createResultsSection } from './study-results.js';
import { createSubjectSections } from './study-subjects.js';

/** @param {string | null} output */
function setMapOutput(output) {
    if (output === 'irradiation' && !getMember('study', 'weather'))
        throw new Error('Solar energy needs a weather file. Choose one under Test.');
    if (output && !getSetting('period', 'start')) patchView({ period: createPeriod(getStudyDays()) });
    setOutput(output);
}

/** @param {string} day */
function setSingleStudyDay(day) {
    if (day !== getSunDate()) setDate(day);
    return setStudyDays(day, day);
}

function createPeriodFields() {
    const [first, last] = [0, 1].map((end) => createComputed(() => getStudyDays()[end]));
    const isOneDay = () => first.value === last.value;
    return [
        createKeyDateButtons(() => (isOneDay() ? first.value : null), setSingleStudyDay),
        createRow(
            createInput(
                'date',
                () => first.value,
                (day) =>
                    isOneDay() || day > last.value ? setSingleStudyDay(day) : setStudyDays(day, last.value),
                { class: 'grow', 'aria-label': 'First day' },
            ),
            'to',
            createInput(
                'date',
                () => last.value,
                (day) => setStudyDays(first.value, day),
                { class: 'grow', min: () => first.value, 'aria-label': 'Last day' },
            ),
        ),
    ];
}

const createMapControl = () =>
    createSegmentedControl(
        'Map',
        [
            [null, 'Picture'],
            ['sun_hours', 'Sun hours'],
            ['sky_view', 'Sky view'],
            ['irradiation', 'Energy'],
        ],
        () => (ACCUMULATED_OUTPUTS.includes(getSetting('output')) ? getSetting('output') : null),
        setMapOutput,
    );

const createSurfaceField = () =>
    createConditional(
        () => isAccumulatedOutput() || isGroundSurface(),
        Object.assign(createField('Ground only', createToggle(isGroundSurface, setGroundSurface)), {
            title: 'Maps the ground beneath trees and roofs, in plan. They still cast shadows.',
        }),
    );

function createStudySections() {
    if (!hasSite.value)
        return createSection(
            'Hours of sun',
            createNote('To count the hours, say where on Earth this model lies.'),
            createLocationField(),
        );
    return [
        createSection(null, createMapControl(), createSurfaceField(), createPeriodFields()),
        ...createSubjectSections(),
        createResultsSection(),
        createCriteriaSection(),
        createReportSection(),
    ];
}

export const createStudyPanel = () => [createElement('div', {}, createStudySections)];
