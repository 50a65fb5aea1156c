// Drives Debian's Firefox over WebDriver BiDi, because Playwright needs a patched build of it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import WebSocket from 'ws';

import { createTempDirectory, waitUntil } from './server.js';

/** WebDriver's code point for the Enter key. */
const ENTER_KEY = '\uE007';

/** Starts $FIREFOX or firefox-esr, and returns a driver for runMainPath(). */
export async function launchFirefox() {
    const [profile, downloadDirectory] = [createTempDirectory(), createTempDirectory()];
    const preferences = {
        'browser.download.dir': downloadDirectory,
        'browser.download.folderList': 2,
        'browser.download.alwaysOpenPanel': false,
        'ui.prefersReducedMotion': 1,
        // Keeps the browser's own services off the network. Loopback is exempt.
        'network.dns.disabled': true,
    };
    writeFileSync(
        join(profile, 'user.js'),
        Object.entries(preferences)
            .map((entry) => `user_pref(${JSON.stringify(entry).slice(1, -1)});`)
            .join('\n'),
    );
    const child = spawn(
        process.env.FIREFOX ?? 'firefox-esr',
        ['--headless', '--no-remote', '--profile', profile, '--remote-debugging-port', '0'],
        {
            env: { ...process.env, HOME: profile },
            stdio: ['ignore', 'ignore', 'pipe'],
        },
    );
    const exited = once(child, 'exit');
    process.on('exit', () => child.kill('SIGKILL'));
    let log = '';
    child.stderr.on('data', (text) => (log += text));
    const socket = new WebSocket(`${await waitUntil(() => /ws:\/\/\S+(?=\n)/.exec(log)?.[0], 120)}/session`);
    await once(socket, 'open');

    const [pendingCommands, errors] = [new Map(), []];
    socket.on('message', (data) => {
        const { id, method, params, result, error, message } = JSON.parse(data);
        if (method === 'log.entryAdded' && params.level === 'error') errors.push(params.text);
        if (error) pendingCommands.get(id).reject(new Error(`${error}: ${message}`));
        else pendingCommands.get(id)?.resolve(result);
    });
    const sendCommand = (method, params) =>
        new Promise((resolve, reject) => {
            const id = pendingCommands.size + 1;
            pendingCommands.set(id, { resolve, reject });
            socket.send(JSON.stringify({ id, method, params }));
        });

    await sendCommand('session.new', { capabilities: { alwaysMatch: { acceptInsecureCerts: true } } });
    await sendCommand('session.subscribe', { events: ['log.entryAdded'] });
    const { context } = await sendCommand('browsingContext.create', { type: 'tab' });
    await sendCommand('browsingContext.setViewport', {
        context,
        viewport: { width: 1200, height: 800 },
        devicePixelRatio: 0.25,
    });
    const performActions = (type, actions) =>
        sendCommand('input.performActions', { context, actions: [{ type, id: type, actions }] });
    const typeValues = (values) =>
        performActions(
            'key',
            values.flatMap((value) => ['keyDown', 'keyUp'].map((type) => ({ type, value }))),
        );
    return {
        errors,
        downloadDirectory,
        navigate: (url) => sendCommand('browsingContext.navigate', { context, url, wait: 'complete' }),
        reload: () => sendCommand('browsingContext.reload', { context, wait: 'complete' }),
        async evaluate(callback, argument) {
            const expression = `(async () => JSON.stringify((await (${callback})(${JSON.stringify(argument)})) ?? null))()`;
            const { result, exceptionDetails } = await sendCommand('script.evaluate', {
                expression,
                target: { context },
                awaitPromise: true,
            });
            if (exceptionDetails) throw new Error(exceptionDetails.text);
            return JSON.parse(result.value);
        },
        click: (x, y) =>
            performActions('pointer', [
                { type: 'pointerMove', x: Math.round(x), y: Math.round(y) },
                { type: 'pointerDown', button: 0 },
                { type: 'pointerUp', button: 0 },
            ]).catch((error) => {
                // Firefox sometimes fails to synthesize a click. The caller checks each click's effect.
                if (!error.message.includes('NS_ERROR_FAILURE')) throw error;
                return sendCommand('input.releaseActions', { context });
            }),
        typeLine: (text) => typeValues([...text, ENTER_KEY]),
        async close() {
            socket.terminate();
            child.kill();
            await exited;
        },
    };
}
