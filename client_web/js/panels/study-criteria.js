/** The Study panel's choice of a standard, its thresholds, and the weather file. */
import { formatDecimal } from '../lib/format.js';

import { ERROR_CODES, callMethod, hasErrorCode, hasWriteAccess } from '../net/connection.js';
import { putFile } from '../net/upload.js';
import { getMember } from '../state/document.js';
import { createQuery } from '../state/query.js';
import { editStudy, weatherVersion } from '../state/study.js';
import { runTask, showToast } from '../state/toasts.js';
import {
    createConditional,
    createField,
    createIconButton,
    createNote,
    createNumberField,
    createSection,
    createSelect,
} from '../widgets/controls.js';
import { askConfirmation } from '../widgets/dialog.js';
import { createSettingField } from '../widgets/setting-field.js';
import { checkWriteAccess, chooseFiles } from '../widgets/uploads.js';

/** @typedef {import('../lib/merge-patch.js').Json} Json */

/** Stores an EPW file on the server, and uses it in the study. @param {File} file */
export async function uploadWeather(file) {
    checkWriteAccess();
    const url = `weather/${encodeURIComponent(file.name.replace(/\.epw$/i, ''))}.epw`;
    const stored = await runTask(`Uploading ${file.name}`, ({ controller: { signal } }) =>
        putFile(url, file, signal).catch(async (error) => {
            if (!hasErrorCode(error, ERROR_CODES.exists)) throw error;
            const isConfirmed = await askConfirmation(
                `Replace ${file.name}?`,
                'The server has a weather file of that name. It will change for everyone.',
                'Replace',
            );
            return isConfirmed && putFile(`${url}?replace=true`, file, signal);
        }),
    );
    if (!stored) return;
    weatherVersion.value += 1;
    editStudy({ weather: stored.name });
    const location = `${stored.location} (${formatDecimal(stored.latitude)}, ${formatDecimal(stored.longitude)})`;
    showToast(
        [`Using the weather of ${location}.`, ...stored.warnings].join(' '),
        stored.warnings.length > 0,
    );
}

function createWeatherField() {
    const files = createQuery(
        () => ({}),
        (params) => callMethod('weather.list', params),
        { getRevision: () => weatherVersion.value },
    );
    async function chooseWeather() {
        const [entry] = await chooseFiles(false);
        if (entry) await uploadWeather(entry.file);
    }
    return () =>
        createField(
            'Weather',
            createSelect(
                [[null, 'None'], ...(files.value ?? []).map((/** @type {Json} */ { name }) => [name, name])],
                () => getMember('study', 'weather') ?? null,
                (weather) => editStudy({ weather }),
                { title: 'Probable sunlight hours and solar energy need a weather file' },
            ),
            hasWriteAccess() && createIconButton('upload', 'Upload an EPW weather file', chooseWeather),
        );
}

export function createCriteriaSection() {
    const catalog = createQuery(
        () => ({}),
        (params) => callMethod('study.standards', params),
    );
    /** @returns {Json[]} */
    const getStandards = () => catalog.value?.standards ?? [];
    const getStandardName = () => getMember('study', 'standard') ?? null;
    const getStandard = () => getStandards().find(({ name }) => name === getStandardName());
    /** Describes the criteria whose own `min_elevation` overrides the lower one of the view. */
    const describeElevationLimits = () =>
        (getStandard()?.criteria ?? [])
            .filter(
                (/** @type {Json} */ { min_elevation: limit }) =>
                    limit > (getMember('view', 'period', 'min_elevation') ?? 0),
            )
            .map(
                (/** @type {Json} */ { title, min_elevation: limit }) =>
                    `${title} counts the sun only above ${limit}°.`,
            )
            .join(' ');
    const createStandardField = () =>
        createField(
            'Standard',
            createSelect(
                [
                    [null, 'My own test'],
                    ...getStandards().map(
                        ({ name, title }) => /** @type {[string, string]} */ ([name, title]),
                    ),
                ],
                getStandardName,
                (standard) => editStudy({ standard }),
            ),
        );
    return createSection(
        'Test',
        createStandardField,
        createConditional(
            getStandardName,
            createNote(() => getStandard()?.source),
        ),
        createConditional(
            () => !getStandardName(),
            createNumberField(
                'Hours a day',
                'h',
                () => getMember('study', 'hours') ?? 2,
                (hours) => editStudy({ hours }),
                { min: 0, max: 24 },
            ),
            createNumberField(
                'Share of area',
                '%',
                () => getMember('study', 'share') ?? 50,
                (share) => editStudy({ share }),
                { min: 0, max: 100 },
            ),
        ),
        createSettingField(['period', 'min_elevation']),
        createConditional(describeElevationLimits, createNote(describeElevationLimits)),
        createSettingField(['period', 'step_minutes']),
        createWeatherField(),
    );
}
