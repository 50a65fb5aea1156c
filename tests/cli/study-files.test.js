// `study` replaces only its own files, and its output appears whole or not at all.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, watch, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { writeGlb } from '../support/glb.js';
import { createTempDirectory, spawnCommand, startServer } from '../support/server.js';

// Each kill costs a whole study. SHADECAST_KILLS=50 runs more.
const KILL_COUNT = Number(process.env.SHADECAST_KILLS ?? 8);
const DATES = ['2027-03-21', '2027-06-21'];
const FAST_ARGS = ['--zone', 'UTC', '--site', '52,0', '--width', 400, '--step', 240, '--times', '12:00'];

let server;
/** The directory of a finished study for each of DATES. */
const studies = [];

function startStudy(directory, date, ...args) {
    const commandArgs = ['study', 'tower', '--url', server.url, '--out', directory, '--dates', date];
    return spawnCommand([...commandArgs, ...FAST_ARGS, ...args], { env: { SHADECAST_TOKEN: server.token } });
}

async function runStudy(...args) {
    const { status, stderr } = await startStudy(...args).exited;
    assert.equal(status, 0, stderr);
}

const listFiles = (directory) => readdirSync(directory).filter((name) => !name.startsWith('.'));
const readText = (directory, name) => readFileSync(join(directory, name), 'utf8');

function copyStudy(index) {
    const directory = createTempDirectory();
    cpSync(studies[index], directory, { recursive: true });
    writeFileSync(join(directory, 'notes.txt'), 'foreign');
    return directory;
}

/** Asserts that `directory` has the foreign file of copyStudy, and exactly the study of DATES[index]. */
function assertWholeStudy(directory, index) {
    assert.deepEqual(listFiles(directory), [...listFiles(studies[index]), 'notes.txt'].sort());
    assert.equal(readText(directory, 'notes.txt'), 'foreign');
    assert.ok(readText(directory, 'study.json').includes(DATES[index]));
    const { files } = JSON.parse(readText(directory, 'study-manifest.json'));
    const input = Object.entries(files).map(([name, checksum]) => `${checksum}  ${name}\n`);
    execFileSync('sha256sum', ['--check', '--quiet'], { cwd: directory, input: input.join('') });
}

before(async () => {
    server = await startServer([writeGlb(createTempDirectory())]);
    for (const date of DATES) {
        studies.push(join(createTempDirectory(), 'study'));
        await runStudy(studies.at(-1), date);
    }
    assert.notDeepEqual(listFiles(studies[0]), listFiles(studies[1]));
});
after(() => server.stop());

test('a foreign or edited report is replaced only with --overwrite', async () => {
    for (const directory of [createTempDirectory(), copyStudy(0)]) {
        writeFileSync(join(directory, 'index.html'), 'foreign');
        const names = readdirSync(directory);
        const { status, stderr } = await startStudy(directory, DATES[1]).exited;
        assert.notEqual(status, 0);
        assert.match(stderr, /index\.html exists.*--overwrite/);
        assert.deepEqual([readdirSync(directory), readText(directory, 'index.html')], [names, 'foreign']);
    }
    const directory = copyStudy(0);
    writeFileSync(join(directory, 'index.html'), 'foreign');
    await runStudy(directory, DATES[1], '--overwrite');
    assertWholeStudy(directory, 1);
});

test('a study of version 0.1.0, which has no manifest, is replaced with its plans', async () => {
    const directory = createTempDirectory();
    writeFileSync(join(directory, 'index.html'), '<dt>Made with</dt><dd>shadecast 0.1.0</dd>');
    for (const name of ['plan-2026-12-21-0900+0000-proposed.png', 'sun-hours.csv', 'notes.txt'])
        writeFileSync(join(directory, name), 'foreign');
    await runStudy(directory, DATES[0]);
    assertWholeStudy(directory, 0);
});

test('a kill at any moment leaves the old study or the new one', async (t) => {
    const outcomeCounts = [0, 0];
    for (let round = 0; round < KILL_COUNT; round++) {
        const directory = copyStudy(0);
        const { child, exited } = startStudy(directory, DATES[1]);
        // Writing is a small part of the run, so most kills follow one of its changes to the directory.
        let remainingEvents = 1 + ((round * 5) % 12);
        const watcher = watch(directory, () => --remainingEvents === 0 && child.kill('SIGKILL'));
        if (round % 4 === 3) await sleep((round * 97) % 500).then(() => child.kill('SIGINT'));
        await exited; // also waits for the detached process, which shares standard error
        watcher.close();
        const index = Number(readText(directory, 'index.html') !== readText(studies[0], 'index.html'));
        assertWholeStudy(directory, index);
        outcomeCounts[index]++;
    }
    t.diagnostic(`${outcomeCounts[0]} kills left the old study, and ${outcomeCounts[1]} the new one`);
});

test('an interrupt while the files are written leaves no staging directory', async () => {
    const parent = createTempDirectory();
    const { child, exited } = startStudy(join(parent, 'study'), DATES[0]);
    const watcher = watch(parent, () => child.kill('SIGINT'));
    await exited;
    watcher.close();
    assert.deepEqual(readdirSync(parent), ['study']);
    assert.deepEqual(readdirSync(join(parent, 'study')), readdirSync(studies[0]));
});
