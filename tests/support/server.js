// Runs the shadecast executable named by $SHADECAST_BIN.
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, readdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

export const BIN = resolve(process.env.SHADECAST_BIN ?? 'build/shadecast');

/** View settings that render quickly on a software renderer. */
export const TINY_VIEW = { image: { width: 160, height: 90 }, shadow: { resolution: 256 } };

/** TINY_VIEW with `passCount` passes. Exact edges would need far fewer passes for as many samples. */
export function createMultipassView(passCount) {
    return {
        image: { ...TINY_VIEW.image, samples: passCount },
        shadow: { ...TINY_VIEW.shadow, edges: 'filtered' },
    };
}

const CAP_MIB = 1024;
// Sanitizers reserve terabytes of address space, so use their RSS limit instead of prlimit.
// With the default quarantine, one large frame on llvmpipe takes a gigabyte.
export const MEMORY_CAP_OPTIONS = process.env.SHADECAST_SANITIZE
    ? {
          env: {
              ASAN_OPTIONS: `${process.env.ASAN_OPTIONS ?? ''}:quarantine_size_mb=8:hard_rss_limit_mb=${2 * CAP_MIB}`,
          },
      }
    : { wrapper: ['prlimit', `--data=${CAP_MIB * 2 ** 20}:`], env: { LP_NUM_THREADS: 2 } };

const tempRoot = mkdtempSync(join(tmpdir(), 'shadecast-test-'));
const children = new Set();
process.on('exit', () => {
    for (const child of children) child.kill('SIGKILL');
    rmSync(tempRoot, { recursive: true, force: true, maxRetries: 5 });
});

/** Creates an empty directory that is removed when the test process exits. */
export function createTempDirectory() {
    return mkdtempSync(join(tempRoot, 'directory-'));
}

/**
 * Spawns `shadecast ...args`, isolated from the user's data directory and tokens. An undefined value in `env`
 * unsets the variable. `wrapper` is a command prefix. `exited` resolves to {status, signal, stdout, stderr}.
 */
export function spawnCommand(args, { env = {}, cwd, wrapper = [] } = {}) {
    const isolatedEnv = {
        XDG_DATA_HOME: tempRoot,
        SHADECAST_TOKEN: undefined,
        SHADECAST_VIEW_TOKEN: undefined,
    };
    const [program, ...rest] = [...wrapper, BIN, ...args.map(String)];
    const child = spawn(program, rest, { cwd, env: { ...process.env, ...isolatedEnv, ...env } });
    children.add(child);
    const output = { stdout: '', stderr: '' };
    for (const name of Object.keys(output))
        child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
    child.stdin.on('error', () => {}); // EPIPE if the child exits without reading
    const exited = once(child, 'close').then(([status, signal]) => {
        children.delete(child);
        return { status, signal, ...output };
    });
    return { child, output, exited };
}

/** Runs a command to completion, with `options.input` on standard input. */
export function runCommand(args, options = {}) {
    const { child, exited } = spawnCommand(args, options);
    child.stdin.end(options.input);
    return exited;
}

/**
 * Starts `serve` on a free loopback port with `args` (models and options); `token: null` generates a token.
 * `url` has no trailing slash. `stop()` sends SIGTERM and throws on a nonzero status, such as a sanitizer's.
 */
export async function startServer(args = [], options = {}) {
    const { token = randomBytes(16).toString('hex'), data = createTempDirectory(), port = 0, env } = options;
    const { child, output, exited } = spawnCommand(['serve', '--port', port, '--data', data, ...args], {
        ...options,
        env: { SHADECAST_TOKEN: token ?? undefined, ...env },
    });
    const [printedUrl] = await Promise.race([
        once(createInterface(child.stdout), 'line'),
        exited.then(() => []),
    ]);
    if (!printedUrl) throw new Error(`the server did not start:\n${output.stderr}`);

    const address = new URL(printedUrl);
    const server = {
        printedUrl,
        url: address.origin,
        port: Number(address.port),
        token: token ?? address.hash.replace('#token=', ''),
        data,
        process: child,
        exited,
        getLog: () => output.stderr,
        fetch: (path, init = {}) =>
            fetch(server.url + path, {
                ...init,
                headers: { Authorization: `Bearer ${server.token}`, ...init.headers },
            }),
        async stop() {
            child.kill('SIGTERM');
            const { status, signal, stderr } = await exited;
            if (status !== 0) throw new Error(`the server exited with ${status ?? signal}:\n${stderr}`);
        },
        /** Sends SIGSTOP, which takes effect asynchronously, and waits until the event loop has stopped. */
        async suspend() {
            child.kill('SIGSTOP');
            await waitUntil(() => /^State:\sT/m.test(readFileSync(`/proc/${child.pid}/status`, 'utf8')));
        },
        async kill() {
            child.kill('SIGKILL');
            await exited;
        },
    };
    return server;
}

/** Polls `predicate` until it returns a truthy value, and returns that value. */
export async function waitUntil(predicate, timeoutSeconds = 60) {
    for (const deadline = Date.now() + timeoutSeconds * 1000; Date.now() < deadline; await sleep(20)) {
        const result = await predicate();
        if (result) return result;
    }
    throw new Error(`timed out after ${timeoutSeconds} s waiting for: ${predicate}`);
}

export const listCacheFiles = (server) =>
    readdirSync(join(server.data, 'cache')).map((name) => join(server.data, 'cache', name));
