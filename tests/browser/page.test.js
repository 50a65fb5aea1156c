// The page in Chromium, against the real server.
import { after, afterEach, before, describe } from 'node:test';

import { registerCaptureTests } from './checks/capture.js';
import { registerAccessibilityTests } from './checks/accessibility.js';
import { registerDocumentTests } from './checks/document.js';
import { registerLayerTests } from './checks/layers.js';
import { registerLayoutTests } from './checks/layout.js';
import { registerStudyTests } from './checks/study.js';
import { registerLabTests } from './checks/lab.js';
import { registerConnectionTests } from './checks/connection.js';
import { registerNavigationTests } from './checks/navigation.js';
import { registerSceneTests } from './checks/scenes.js';
import { registerSunTests } from './checks/sun.js';
import { registerTeamTests } from './checks/team.js';
import { closePages, tearDownFixture, setUpFixture } from '../support/page-object.js';

describe('the page', () => {
    before(setUpFixture);
    afterEach(closePages);
    after(tearDownFixture);

    registerNavigationTests();
    registerSunTests();
    registerStudyTests();
    registerDocumentTests();
    registerLabTests();
    registerSceneTests();
    registerLayerTests();
    registerTeamTests();
    registerCaptureTests();
    registerAccessibilityTests();
    registerLayoutTests();
    registerConnectionTests();
});
