/** The Capture panel: this view as an image, a time-lapse, JSON, or as a command. */
import { downloadBlob } from '../lib/dom.js';
import { quoteShellArgument } from '../lib/format.js';
import { applyMergePatch } from '../lib/merge-patch.js';
import { Signal } from '../lib/signal.js';
import { sendRequest, serverInfo } from '../net/connection.js';
import { isAccumulatedOutput } from '../state/playback.js';
import { getViewWithCamera } from '../state/scene.js';
import { runTask, showToast } from '../state/toasts.js';
import { getSchema, getSetting, imageSize } from '../state/view.js';
import {
    createButton,
    createField,
    createInput,
    createNote,
    createRow,
    createSection,
    createSegmentedControl,
    createSelect,
} from '../widgets/controls.js';
import { copyToClipboard } from '../widgets/dialog.js';

/** @type {[string, string][]} */
const SIZES = [
    ['window', 'Window'],
    ['1920x1080', 'Full HD'],
    ['3840x2160', '4K'],
    ['7680x4320', '8K'],
];
/** @type {[number, string][]} */
const SAMPLE_OPTIONS = [
    [1, 'Quick: 1 sample'],
    [16, 'Smooth: 16 samples'],
    [64, 'Finest: 64 samples'],
];
/** @type {Record<string, string>} */
const EXTENSIONS = { png: 'png', jpeg: 'jpg' };
const JPEG_QUALITY = 95;
const DURATIONS_SECONDS = [3, 10, 30];

const sizeName = new Signal('window');
const durationSeconds = new Signal(10);
const format = new Signal('png');
/** @type {Signal<number | null>} */
const selectedSamples = new Signal(null);

const getSampleCount = () => selectedSamples.value ?? (serverInfo.value.software ? 1 : 16);

/** @returns {Record<string, number>} */
function getCaptureSize() {
    const [width, height] = sizeName.value.split('x').map(Number);
    return sizeName.value === 'window' ? imageSize.value : { width, height };
}

function buildCaptureParams() {
    // An accumulated output already renders one pass per direction, so it uses the default sample count.
    const image = {
        ...getCaptureSize(),
        samples: isAccumulatedOutput() ? null : getSampleCount(),
        quality: format.value === 'jpeg' ? JPEG_QUALITY : null,
    };
    return {
        view: applyMergePatch(getViewWithCamera(), { image, objects: { selected: null } }),
        format: format.value,
    };
}

const getFileName = () =>
    `${getSetting('scene')}-${getCaptureSize().width}x${getCaptureSize().height}.${EXTENSIONS[format.value]}`;

function downloadCapture() {
    const [params, name] = [buildCaptureParams(), getFileName()];
    return runTask(`Rendering ${name}`, async ({ controller, fraction }) => {
        const { payload } = await sendRequest('capture', params, {
            signal: controller.signal,
            onProgress: (progress) => (fraction.value = progress),
        });
        downloadBlob(name, new Blob([payload], { type: `image/${params.format}` }));
        showToast(`Saved ${name}`);
    });
}

/** The response goes to a temporary file, so that an error or a broken transfer leaves an earlier image intact. */
function buildCurlCommand() {
    const path = quoteShellArgument(`./${getFileName()}`);
    const temporaryPath = `${path}.$$.part`;
    return [
        `curl --fail-with-body -sS ${quoteShellArgument(new URL('capture', location.href).href)}`,
        '-H "Authorization: Bearer $SHADECAST_TOKEN" -H "Content-Type: application/json"',
        `--data-raw ${quoteShellArgument(JSON.stringify(buildCaptureParams()))}`,
        `-o ${temporaryPath} && mv ${temporaryPath} ${path}`,
        `|| { grep -Is '' ${temporaryPath} >&2; rm -f ${temporaryPath}; false; }`,
    ].join(' \\\n  ');
}

async function recordTimeLapse() {
    const { downloadTimeLapse } = await import('./time-lapse.js');
    await downloadTimeLapse(buildCaptureParams().view, durationSeconds.value);
}

/** @param {'width' | 'height'} dimension */
function createDimensionField(dimension) {
    const { title, minimum: min, maximum: max } = getSchema('image', dimension);
    /** @param {string} text */
    function setDimension(text) {
        const size = { ...getCaptureSize(), [dimension]: Math.round(Number(text)) };
        sizeName.value = `${size.width}x${size.height}`;
    }
    return createField(
        title,
        createInput('number', () => getCaptureSize()[dimension], setDimension, { min, max, required: true }),
    );
}

export const createCapturePanel = () => [
    createSection(
        'Save this view',
        createSegmentedControl(
            'Size',
            SIZES,
            () => sizeName.value,
            (name) => (sizeName.value = name),
        ),
        createDimensionField('width'),
        createDimensionField('height'),
        createField(
            'Format',
            createSelect(
                [
                    ['png', 'PNG'],
                    ['jpeg', 'JPEG'],
                ],
                () => format.value,
                (name) => (format.value = name),
            ),
        ),
        createField(
            'Finish',
            createSelect(SAMPLE_OPTIONS, getSampleCount, (count) => (selectedSamples.value = count)),
        ),
        createButton('Download', downloadCapture, { icon: 'download', class: 'primary' }),
    ),
    createSection(
        'Time-lapse',
        createField(
            'Length',
            createSelect(
                DURATIONS_SECONDS.map((seconds) => [seconds, `${seconds} seconds`]),
                () => durationSeconds.value,
                (seconds) => (durationSeconds.value = seconds),
            ),
        ),
        createButton('Download the day as a video', recordTimeLapse, { icon: 'video' }),
        createNote('From sunrise to sunset, at the size above, up to Full HD.'),
    ),
    createSection(
        'For scripts',
        createRow(
            createButton(
                'Copy as JSON',
                () => copyToClipboard('View', JSON.stringify(buildCaptureParams().view)),
                {
                    icon: 'copy',
                    class: 'grow',
                },
            ),
            createButton('Copy as curl', () => copyToClipboard('Command', buildCurlCommand()), {
                icon: 'copy',
                class: 'grow',
            }),
        ),
        createNote(
            'The JSON is one line of a views file. The command reads the token from $SHADECAST_TOKEN.',
        ),
    ),
];
