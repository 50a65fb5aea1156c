// The shared Chromium and server fixture, and a page object that drives the page through user input.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { chromium } from 'playwright-core';

import { decodeMessage } from '../../client_web/js/net/jsonrpc.js';
import { writeCityJson } from './cityjson.js';
import { writeGlb } from './glb.js';
import { startServer, createTempDirectory, waitUntil } from './server.js';

export const MARKUP = '<img src=x onerror=alert(1)>';
/** The tower of tests/support/glb.js from the south, with small shadow maps for software rendering. */
export const VIEW = {
    scene: 'tower',
    camera: { position: [0, 60, 80], target: [0, 0, 0], up: [0, 1, 0], fov: 50, projection: 'perspective' },
    shadow: { resolution: 256, cascades: 1 },
};
export const AMSTERDAM_VIEW = {
    site: { latitude: 52.367, longitude: 4.9 },
    sun: { time: '2027-03-21T12:00:00+01:00' },
};
/** The south-west corner of the `street` scene, in the Dutch national grid. */
export const STREET_ORIGIN = [92000, 437000];
/** Converts metres east and north of STREET_ORIGIN, and a height, to a world-space point. */
export const toStreetPoint = (east, north, height = 0) => [
    STREET_ORIGIN[0] + east,
    height,
    -STREET_ORIGIN[1] - north,
];
export const STREET_VIEW = {
    scene: 'street',
    camera: { ...VIEW.camera, position: toStreetPoint(20, -60, 60), target: toStreetPoint(20, 10) },
    sun: AMSTERDAM_VIEW.sun,
};
export const VIEW_TOKEN = 'view-only-token-0123456789';
export const SCREEN_CENTER = [600, 400];

/** A viewport large enough for the panels, scaled so that frames are only 180 by 120 pixels. */
const SCREEN = { viewport: { width: 1200, height: 800 }, deviceScaleFactor: 0.15 };

const DISABLED_FEATURES = [
    // Each of these starts a renderer process for every browser context.
    ...['WebUIOmniboxPopup', 'WebUIOmniboxAimPopup', 'SpareRendererForSitePerProcess'],
    // The switch replaces Playwright's own, which has these.
    ...[
        'DestroyProfileOnBrowserClose',
        'HttpsUpgrades',
        'LensOverlay',
        'MediaRouter',
        'PaintHolding',
        'Translate',
    ],
];

export const fixture = { server: null, browser: null, args: [] };
const openPages = [];

export function launchChromium() {
    const executablePath =
        process.env.CHROMIUM ??
        execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();
    return chromium.launch({
        executablePath,
        headless: false,
        args: [
            '--headless',
            '--disable-gpu',
            '--disable-quic',
            `--disable-features=${DISABLED_FEATURES.join()}`,
        ],
    });
}

/** Writes a georeferenced CityJSON scene: a 20 m high mill, and a 10 m high school to its east. */
export function writeStreet(directory) {
    return writeCityJson(join(directory, 'street.city.json'), 7415, STREET_ORIGIN, {
        mill: {
            box: [
                [0, 0, 0],
                [20, 10, 20],
            ],
            attributes: { use: 'flour', note: MARKUP },
        },
        school: {
            box: [
                [40, 0, 0],
                [60, 10, 10],
            ],
            attributes: { use: 'education' },
        },
    });
}

export const startFixtureServer = (options) =>
    startServer(fixture.args, { env: { SHADECAST_VIEW_TOKEN: VIEW_TOKEN }, ...options });

export async function setUpFixture() {
    const directory = createTempDirectory();
    fixture.args = [
        '--gpu',
        'software',
        writeGlb(directory, 'tower'),
        writeStreet(directory),
        writeGlb(directory, MARKUP, [
            [
                [0, 0, 0],
                [4, 6, 4],
            ],
        ]),
    ];
    [fixture.server, fixture.browser] = await Promise.all([startFixtureServer(), launchChromium()]);
}

export async function tearDownFixture() {
    await fixture.browser?.close();
    await fixture.server?.stop();
}

/** Closes every page, and fails if one logged an unexpected error. */
export async function closePages() {
    const closedPages = openPages.splice(0);
    await Promise.all(
        [...new Set(closedPages.map(({ page }) => page.context()))].map((context) => context.close()),
    );
    assert.deepEqual(
        closedPages.flatMap(({ errors, expectedErrors }) =>
            errors.filter((text) => !expectedErrors?.test(text)),
        ),
        [],
    );
}

/** Formats a link as version 0.1 wrote it. */
export const formatFragment = (view, zone = 'Europe/Amsterdam') =>
    `view=${Buffer.from(JSON.stringify(view)).toString('base64url')}&zone=${zone}`;

export function assertNear(actual, expected, tolerance) {
    const distance = Math.hypot(...[actual].flat().map((value, index) => value - [expected].flat()[index]));
    assert.ok(distance <= tolerance, `${actual} is not within ${tolerance} of ${expected}`);
}

class PageObject {
    errors = [];
    /** Matches the console errors that Chromium logs for requests which the test expects to fail. */
    expectedErrors = null;
    sent = [];
    pendingIds = new Set();
    /** The params of each received frame. */
    frames = [];

    constructor(page) {
        this.page = page;
        page.on('console', (message) => message.type() === 'error' && this.errors.push(message.text()));
        page.on('pageerror', (error) => this.errors.push(error.stack));
        page.on('websocket', (socket) => {
            const decodeBody = (data) =>
                decodeMessage(typeof data === 'string' ? data : Uint8Array.from(data).buffer).body;
            this.pendingIds.clear();
            socket.on('framesent', ({ payload }) => {
                const body = decodeBody(payload);
                this.sent.push(body);
                if (body.id) this.pendingIds.add(body.id);
            });
            socket.on('framereceived', ({ payload }) => {
                const { id, method, params } = decodeBody(payload);
                this.pendingIds.delete(id);
                if (method === 'frame') this.frames.push(params);
            });
        });
    }

    getButton(name) {
        return this.page.getByRole('button', { name, exact: true });
    }

    getControl(label) {
        return this.page.getByLabel(label, { exact: true });
    }

    /** Locates a setting's control, whose label may end in a unit. */
    getField(label) {
        return this.page.getByRole('region').getByLabel(new RegExp(`^${label}( (°|m|px|min|texels))?$`));
    }

    async enterText(locator, text) {
        await locator.fill(text);
        await locator.press('Enter');
    }

    waitForText(text) {
        return this.page.getByText(text).locator('visible=true').first().waitFor();
    }

    getView() {
        return this.page.evaluate(async () => (await import('./js/state/view.js')).view.value);
    }

    getDocument() {
        return this.page.evaluate(async () => (await import('./js/state/document.js')).peekDocument());
    }

    /** Waits until the document satisfies `predicate`, and returns it. */
    waitForDocument(predicate) {
        return waitUntil(async () => {
            const work = await this.getDocument();
            return work.view && predicate(work) && work;
        });
    }

    /** Opens the panel `name`, unless it is open, and waits until it has loaded. */
    async openPanel(name) {
        const tab = this.page.getByRole('navigation').getByRole('button', { name, exact: true });
        if ((await tab.getAttribute('aria-expanded')) !== 'true') await tab.click();
        await this.page.getByRole('region', { name, exact: true }).waitFor();
    }

    async reload() {
        await this.page.reload();
        await this.getButton('Share').waitFor();
        await this.waitForView();
    }

    /** Clicks the button `name`, and returns the file that it downloads. */
    async download(name) {
        const [file] = await Promise.all([this.page.waitForEvent('download'), this.getButton(name).click()]);
        return { name: file.suggestedFilename(), bytes: readFileSync(await file.path()) };
    }

    /** Clicks the button `name`, and chooses `paths` in the file dialog that it opens. */
    async chooseFiles(name, ...paths) {
        const [chooser] = await Promise.all([
            this.page.waitForEvent('filechooser'),
            this.getButton(name).click(),
        ]);
        await chooser.setFiles(paths);
    }

    /** Simulates dropping files or directories from a file manager. */
    async dropFiles(...files) {
        const devtools = await this.page.context().newCDPSession(this.page);
        for (const type of ['dragEnter', 'dragOver', 'drop'])
            await devtools.send('Input.dispatchDragEvent', {
                type,
                x: 700,
                y: 300,
                data: { items: [], files, dragOperationsMask: 1 },
            });
    }

    async drawArea(vertices) {
        const count = (await this.getDocument()).study?.areas?.length ?? 0;
        await this.getButton('Draw an area').click();
        for (const vertex of vertices) await this.clickWorldPoint(vertex);
        await this.getButton('Done').click();
        return this.waitForDocument(({ study }) => study?.areas?.length === count + 1);
    }

    /** Resolves when every request has been answered, and its effects have run. */
    async waitForReplies() {
        const isPlacementPending = () =>
            this.page.evaluate(async () => {
                await new Promise(requestAnimationFrame);
                return (await import('./js/state/ground-placement.js')).isPlacementPending();
            });
        await waitUntil(
            async () =>
                this.pendingIds.size === 0 && !(await isPlacementPending()) && this.pendingIds.size === 0,
        );
    }

    /** Waits until a view that satisfies `predicate` is displayed, and returns it. */
    async waitForView(predicate = () => true) {
        return waitUntil(async () => {
            const shown = await this.page.evaluate(async () => {
                const [{ view }, { displayedView }] = await Promise.all([
                    import('./js/state/view.js'),
                    import('./js/viewport/canvas.js'),
                ]);
                return view.value === displayedView.value && view.value;
            });
            return shown && predicate(shown) && shown;
        });
    }

    /** Runs `action`, waits for the resulting camera movement to end, and returns the camera. */
    async waitForCameraMove(action) {
        const before = JSON.stringify((await this.getView()).camera);
        await action();
        return (await this.waitForView(({ camera }) => JSON.stringify(camera) !== before)).camera;
    }

    /** Projects a world-space point to CSS pixels. */
    projectToScreen(point) {
        return this.page.evaluate(async (position) => {
            const modules = ['math/camera', 'state/scene', 'viewport/canvas'].map(
                (name) => import(`./js/${name}.js`),
            );
            const [{ projectPoint }, { getCamera }, { toPixels }] = await Promise.all(modules);
            return toPixels(projectPoint(getCamera(), position));
        }, point);
    }

    async clickWorldPoint(point) {
        await this.page.mouse.click(...(await this.projectToScreen(point)));
    }

    /** Reads the canvas RGB at a world-space point. It may lag `waitForView` by one frame. */
    async readColor(point) {
        return this.page.evaluate(
            ([x, y]) => {
                const context = new OffscreenCanvas(1, 1).getContext('2d');
                context.drawImage(document.querySelector('canvas'), -x, -y, innerWidth, innerHeight);
                return [...context.getImageData(0, 0, 1, 1).data].slice(0, 3);
            },
            await this.projectToScreen(point),
        );
    }

    async readBrightness(point) {
        return (await this.readColor(point)).reduce((sum, value) => sum + value) / 3;
    }

    /** Resolves after the server has replied to all pending pick requests. */
    async waitForPicks() {
        const makeRoundTrip = () =>
            this.page.evaluate(async () => (await import('./js/viewport/pick.js')).pickScreenPoint([0, 0]));
        // Picks run on several threads, so their replies can arrive in any order.
        await makeRoundTrip();
        await waitUntil(
            () => !this.sent.some(({ id, method }) => method === 'pick' && this.pendingIds.has(id)),
        );
        await makeRoundTrip();
    }

    async dragMouse(from, to, button = 'left') {
        await this.page.mouse.move(...from);
        await this.page.mouse.down({ button });
        await this.waitForPicks();
        await this.page.mouse.move(...to, { steps: 3 });
        await this.page.mouse.up({ button });
    }

    async dragElement(locator, to) {
        const { x, y, width, height } = await locator.boundingBox();
        await this.dragMouse([x + width / 2, y + height / 2], to);
    }

    /** Clicks the button `name`, and returns the text that it copies. */
    async copyText(name) {
        // All contexts share one clipboard, which still holds the text of an earlier test.
        await this.page.evaluate(() => navigator.clipboard.writeText(''));
        await this.getButton(name).click();
        return waitUntil(() => this.page.evaluate(() => navigator.clipboard.readText()));
    }
}

/** Runs in the page. Requests one frame for each view, because refining it takes most of a software renderer's time. */
function disableAdaptiveStream() {
    const { send } = WebSocket.prototype;
    WebSocket.prototype.send = function (data) {
        const message = typeof data === 'string' && JSON.parse(data);
        const isStart = message.method === 'stream.start';
        send.call(this, isStart ? JSON.stringify({ ...message, params: { adaptive: false } }) : data);
    };
}

/**
 * Opens `url` in a new browser context. With `isAdaptive`, the stream has drafts and refinements, as it does for
 * users. The other `options` go to Playwright's newContext.
 */
export async function openUrl(url, { isAdaptive = false, ...options } = {}) {
    const context = await fixture.browser.newContext({
        ...SCREEN,
        timezoneId: 'UTC',
        reducedMotion: 'reduce',
        permissions: ['clipboard-read', 'clipboard-write'],
        ...options,
    });
    context.setDefaultTimeout(60_000);
    if (!isAdaptive) await context.addInitScript(disableAdaptiveStream);
    return openTab(context, url);
}

/** Opens `url` in a new tab of `context`, which shares its storage. */
export async function openTab(context, url) {
    const app = new PageObject(await context.newPage());
    openPages.push(app);
    await app.page.goto(url);
    return app;
}

/** Opens the page with a token, and waits until VIEW with `overrides` is displayed. */
export async function openApp(
    overrides = {},
    { url = fixture.server.url, token = fixture.server.token, ...options } = {},
) {
    const app = await openUrl(`${url}/#token=${token}&${formatFragment({ ...VIEW, ...overrides })}`, options);
    await app.getButton('Share').waitFor();
    await app.waitForView();
    return app;
}
