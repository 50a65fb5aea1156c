import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { BIN } from '../support/server.js';
import { runProgram, copyConfig } from './daemons.js';

const template = copyConfig('systemd/shadecast@.service', { 'ExecStart=shadecast': `ExecStart="${BIN}"` });
const instance = template.replace('@.service', '@0.service');

test('systemd-analyze verifies the unit without warnings', () => {
    const { status, stderr } = spawnSync('systemd-analyze', ['verify', '--man=no', instance], {
        encoding: 'utf8',
    });
    assert.equal(status, 0, stderr);
    assert.doesNotMatch(stderr, /shadecast/);
});

test("the unit's exposure is at most 2 of 10", () => {
    assert.match(
        runProgram('systemd-analyze', ['security', '--offline=yes', '--threshold=20', instance]),
        / OK/,
    );
});
