/** The Study panel's results and report. The server rounds every figure and words every verdict. */
import { createElement, downloadBlob } from '../lib/dom.js';
import { formatCount, formatDecimal } from '../lib/format.js';
import { Signal, createComputed } from '../lib/signal.js';
import { sendRequest } from '../net/connection.js';
import { getMember } from '../state/document.js';
import { describeError } from '../state/error-text.js';
import { composedMetadata } from '../state/scene.js';
import {
    buildStudy,
    editStudy,
    getAreas,
    getWindows,
    studyProgress,
    studyResults,
    weatherVersion,
} from '../state/study.js';
import { runTask } from '../state/toasts.js';
import {
    createButton,
    createField,
    createInput,
    createNote,
    createSection,
    createSelect,
    createWaitIndicator,
} from '../widgets/controls.js';
import { frameSubject } from './study-subjects.js';

/** @typedef {import('../lib/merge-patch.js').Json} Json */

const REPORT_FILE = 'index.html';
/** A longer table starts collapsed. */
const MAX_OPEN_ROWS = 12;
/** @type {[number | null, string][]} */
const PLAN_WIDTHS = [
    [500, 'Small: quick'],
    [null, 'Normal'],
    [3200, 'Large: for print'],
];
const STATUS_ORDER = ['fail', 'unchanged', 'pass', 'none'];

/** The files of the last report, and the question that they answer. */
const report = new Signal(/** @type {{question: string, files: File[]} | null} */ (null));
/** The titles of the tables that the user has expanded or collapsed. @type {Map<string, boolean>} */
const expansionByTitle = new Map();

/** @param {string} title @param {boolean} isOpen @param {import('../lib/dom.js').Child[]} children */
function createDisclosure(title, isOpen, ...children) {
    const details = createElement(
        'details',
        { open: expansionByTitle.get(title) ?? isOpen },
        createElement('summary', { onclick: () => expansionByTitle.set(title, !details.open) }, title),
        ...children,
    );
    return /** @type {HTMLDetailsElement} */ (details);
}

/** @param {string} label @param {string[]} headings @param {HTMLElement[]} rows */
const createTable = (label, headings, rows) =>
    createElement(
        'table',
        { class: 'results', 'aria-label': label },
        createElement(
            'tr',
            {},
            headings.map((heading) => createElement('th', { scope: 'col' }, heading)),
        ),
        rows,
    );

/** @param {import('../lib/dom.js').Child} heading @param {string[]} cells */
const createTableRow = (heading, cells) =>
    createElement(
        'tr',
        {},
        createElement('th', { scope: 'row' }, heading),
        cells.map((text) => createElement('td', {}, text)),
    );

/** @param {number | null} value @param {number} decimals @param {string} unit */
const formatFigure = (value, decimals, unit = '') =>
    typeof value === 'number' ? `${value.toFixed(decimals)}\u00a0${unit}`.trim() : '–';

/** @param {Json} entry @param {boolean} hasProposal */
function createVerdictRow(
    { kind, index, subject, status, verdict, former, value, ratio, decimals, unit },
    hasProposal,
) {
    const heading = [
        createButton(subject, () => frameSubject(kind === 'area' ? 'areas' : 'windows', index), {
            class: 'link',
        }),
        createElement('span', { class: `verdict ${status}` }, verdict),
    ];
    const figure = formatFigure(value, decimals, unit);
    return createTableRow(
        heading,
        hasProposal ? [formatFigure(former, decimals, unit), figure, formatFigure(ratio, 2)] : [figure],
    );
}

/** One table for each scenario, criterion and date, with the failures first. @param {Json} results */
function createVerdictTables({ verdicts, scenarios }) {
    /** @type {Map<string, Json[]>} */
    const groups = new Map();
    for (const entry of verdicts) {
        const title = [scenarios.length > 2 && entry.scenario, entry.criterion, entry.date]
            .filter(Boolean)
            .join(', ');
        if (!groups.has(title)) groups.set(title, []);
        groups.get(title)?.push(entry);
    }
    const hasProposal = scenarios.length > 1;
    return [...groups].map(([title, entries]) => {
        const [{ quantity, target, unit }] = entries;
        const rows = entries
            .toSorted((a, b) => STATUS_ORDER.indexOf(a.status) - STATUS_ORDER.indexOf(b.status))
            .map((entry) => createVerdictRow(entry, hasProposal));
        return createDisclosure(
            title,
            rows.length <= MAX_OPEN_ROWS,
            createNote(
                typeof target === 'number' ? `${quantity}; the target is ${target}\u00a0${unit}` : quantity,
            ),
            createTable(title, hasProposal ? ['', 'Existing', 'Proposed', 'Ratio'] : ['', 'Existing'], rows),
        );
    });
}

/** @param {Json} area */
function createAreaDetails({ name, area, results }) {
    /** @param {Json} result */
    function createResultRow({
        date,
        scenario,
        surface,
        shadow,
        mean_hours: mean,
        min_hours: min,
        max_hours: max,
    }) {
        const spans = (shadow ?? []).map((/** @type {Json} */ { enters, leaves }) => `${enters}–${leaves}`);
        const notes = [
            date,
            surface === 'roof' && 'on the roof',
            spans.length > 0 && `new shadow ${spans.join(', ')}`,
        ];
        return createTableRow(
            [
                createElement('span', {}, scenario),
                createElement('span', { class: 'verdict' }, notes.filter(Boolean).join(', ')),
            ],
            [mean, min, max].map((hours) => formatFigure(hours, 2, 'h')),
        );
    }
    return createDisclosure(
        `${name}, ${formatDecimal(area, 0)} m²: hours a day`,
        false,
        createTable(`Hours of sun on ${name}`, ['', 'Mean', 'Least', 'Most'], results.map(createResultRow)),
    );
}

/**
 * Describes the part of an area that its figures exclude, or returns null if it is under 1 m².
 * @param {Json} area
 */
function describeBuiltArea({ name, area, results }) {
    /** @type {Map<string, number>} */
    const builtAreaByScenario = new Map(
        results.map((/** @type {Json} */ result) => [result.scenario, result.built_area]),
    );
    const parts = [...builtAreaByScenario]
        .filter(([, builtArea]) => builtArea >= 1)
        .map(([scenario, builtArea]) => `${formatDecimal(builtArea, 0)} m² in ${scenario}`);
    return parts.length > 0
        ? `${name} (${formatDecimal(area, 0)} m²) is partly built over. Its figures leave out ${parts.join(', ')}.`
        : null;
}

/** @param {Json} line */
const createSummaryLine = ({ scenario, criterion, assessed, failed, unchanged }) =>
    assessed > 0 &&
    createElement(
        'p',
        { class: `summary ${failed > 0 ? 'fail' : unchanged > 0 ? '' : 'pass'}` },
        createElement(
            'strong',
            {},
            failed > 0
                ? `${failed} of ${assessed} ${failed === 1 ? 'fails' : 'fail'}`
                : `${assessed} tested, no failure`,
        ),
        ` · ${criterion} · ${scenario}`,
        unchanged > 0 && ` · ${unchanged} already below the target`,
    );

function createResults() {
    if (studyResults.error)
        return createElement('p', { class: 'danger', role: 'alert' }, describeError(studyResults.error));
    const results = studyResults.value;
    if (!results) return createWaitIndicator('Measuring', () => studyProgress.value);
    const hasTimes = results.scenarios.length > 1 && results.areas.length > 0;
    const isStandardTime = results.verdicts.some((/** @type {Json} */ { verdict }) =>
        verdict.includes('standard time'),
    );
    const notes = [...results.warnings, ...results.assumptions];
    return [
        ...results.summary.map(createSummaryLine),
        ...createVerdictTables(results),
        ...results.areas
            .map(describeBuiltArea)
            .map((/** @type {string | null} */ text) => text && createNote(text)),
        ...results.areas.map(createAreaDetails),
        hasTimes &&
            createNote(`Times are in ${results.zone}${isStandardTime ? ', without summer time' : ''}.`),
        notes.length > 0 &&
            createDisclosure(
                results.warnings.length > 0
                    ? `${formatCount(results.warnings.length, 'warning')}, and assumptions`
                    : 'Assumptions',
                false,
                createElement(
                    'div',
                    { class: 'stack' },
                    notes.map((text) => createNote(text)),
                ),
            ),
    ];
}

export function createResultsSection() {
    const hasSubjects = createComputed(() => getAreas().length + getWindows().length > 0);
    return createSection('Results', () =>
        hasSubjects.value
            ? createElement('div', { class: 'stack' }, createResults)
            : createNote('Draw an area or place a window to get figures.'),
    );
}

const getReportQuestion = () =>
    JSON.stringify([buildStudy(), composedMetadata.value?.hash, weatherVersion.value]);

/** @param {File} file */
const downloadFile = (file) =>
    downloadBlob(
        file.name === REPORT_FILE ? `${getMember('study', 'title') ?? 'Sun study'}.html` : file.name,
        file,
    );

async function downloadReport() {
    const [question, study] = [getReportQuestion(), buildStudy()];
    if (report.value?.question !== question) {
        const reply = await runTask('Making the report', ({ controller, fraction }) =>
            sendRequest(
                'study.run',
                { study, files: true },
                { signal: controller.signal, onProgress: (progress) => (fraction.value = progress) },
            ),
        );
        if (!reply) return;
        /** @param {Json} entry */
        const toFile = ({ name, media_type: type, offset, size }) =>
            new File([reply.payload.subarray(offset, offset + size)], name, { type });
        report.value = { question, files: reply.result.files.map(toFile) };
    }
    report.value?.files.filter(({ name }) => name === REPORT_FILE).forEach(downloadFile);
}

export function createReportSection() {
    const files = createComputed(() =>
        report.value && report.value.question === getReportQuestion() ? report.value.files : null,
    );
    /** @param {string} label @param {string} member */
    const createTextField = (label, member) =>
        createField(
            label,
            createInput(
                'text',
                () => getMember('study', member),
                (text) => editStudy({ [member]: text.trim() || null }),
                { maxlength: 120 },
            ),
        );
    /** @param {File} file */
    const createFileButton = (file) =>
        createButton(createElement('span', { class: 'clip' }, file.name), () => downloadFile(file), {
            class: 'chip',
        });
    /** @param {boolean} isImage */
    const createFileList = (isImage) =>
        createElement(
            'div',
            { class: 'row wraps' },
            files.value
                ?.filter(({ name, type }) => name !== REPORT_FILE && (type === 'image/png') === isImage)
                .map(createFileButton),
        );
    return createSection(
        'Report',
        createTextField('Title', 'title'),
        createTextField('Author', 'author'),
        createField(
            'Plans',
            createSelect(
                PLAN_WIDTHS,
                () => getMember('study', 'plans', 'width') ?? null,
                (width) => editStudy({ plans: { width } }),
            ),
        ),
        createButton('Download the report', downloadReport, { icon: 'download', class: 'primary' }),
        () =>
            files.value
                ? [
                      createNote('Tables and GIS files:'),
                      createFileList(false),
                      createDisclosure('Plans', false, createFileList(true)),
                  ]
                : createNote('Its tables and GIS files are then listed here.'),
    );
}
