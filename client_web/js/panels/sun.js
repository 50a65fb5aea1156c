/** The Sun panel: the solar position from a site and time, or explicit angles. */
import { createElement } from '../lib/dom.js';
import { formatDecimal } from '../lib/format.js';
import { createComputed } from '../lib/signal.js';
import { normalizeAngle } from '../math/vector.js';
import { sceneMetadata } from '../state/scene.js';
import {
    getNorthAzimuth,
    getSunDate,
    getSunPosition,
    hasSite,
    isRealSun,
    setDate,
    setSunAngles,
} from '../state/sun.js';
import {
    createConditional,
    createField,
    createInput,
    createNote,
    createSection,
    createSegmentedControl,
} from '../widgets/controls.js';
import { createSettingField } from '../widgets/setting-field.js';
import { useRealSun } from '../widgets/sun-bar.js';
import { createKeyDateButtons, createLocationField, createZoneField } from './location.js';
import { createSunPathDiagram } from './sun-path.js';

function formatSunPosition() {
    const sun = getSunPosition();
    if (!sun) return '\u00a0';
    const height = `${formatDecimal(Math.abs(sun.elevation))}° ${sun.elevation < 0 ? 'below the horizon' : 'high'}`;
    return `${formatDecimal(normalizeAngle(sun.azimuth - getNorthAzimuth()))}° from north, ${height}`;
}

export function createSunPanel() {
    const sunDate = createComputed(getSunDate);
    const modes = createSegmentedControl(
        'How the sun is set',
        [
            [true, 'Real sun'],
            [false, 'Angles'],
        ],
        () => isRealSun.value,
        (real) => (real ? useRealSun() : setSunAngles({})),
    );
    return [
        createSection(
            null,
            createConditional(() => hasSite.value, modes),
            createConditional(
                () => !hasSite.value,
                createNote('For the real sun, say where on Earth this model lies.'),
            ),
            createConditional(() => isRealSun.value || !hasSite.value, createLocationField()),
            createConditional(
                () => isRealSun.value,
                createZoneField(),
                createField(
                    'Date',
                    createInput('date', () => sunDate.value, setDate),
                ),
                createKeyDateButtons(() => sunDate.value, setDate),
            ),
        ),
        createSection(
            null,
            createElement(
                'figure',
                { class: 'centered' },
                createSunPathDiagram(),
                createElement('figcaption', { class: 'quiet' }, formatSunPosition),
            ),
            createConditional(
                () => !isRealSun.value,
                createSettingField(['sun', 'azimuth']),
                createSettingField(['sun', 'elevation']),
            ),
            createConditional(
                () => hasSite.value,
                createSettingField(['site', 'north'], {
                    getAutomaticValue: () => sceneMetadata.value?.north ?? 0,
                }),
            ),
            createSettingField(['sun', 'diameter']),
        ),
    ];
}
