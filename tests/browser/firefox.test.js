// The main path in Firefox, against the real server.
import { test } from 'node:test';

import { launchFirefox } from '../support/firefox.js';
import { writeGlb } from '../support/glb.js';
import { runMainPath } from '../support/main-path.js';
import { createTempDirectory, startServer } from '../support/server.js';

test('a study from a place to a report and a time-lapse, in Firefox', async (t) => {
    const server = await startServer(['--gpu', 'software', writeGlb(createTempDirectory())]);
    t.after(() => server.stop());
    const firefox = await launchFirefox();
    t.after(() => firefox.close());
    await runMainPath(firefox, server.url, server.token, { recordsVideo: true });
});
