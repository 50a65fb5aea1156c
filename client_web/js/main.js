/** Entry point. Starts the viewport and the stream first, then loads the app shell. */
import { openSocket, setToken } from './net/connection.js';
import { extractUrlToken } from './net/url-state.js';
import './state/lab.js';
import { openLink, startPersistence } from './state/persistence.js';
import { startStream } from './state/view-sync.js';
import { startViewport } from './viewport/canvas.js';

addEventListener('hashchange', () => {
    const token = extractUrlToken();
    openLink();
    if (token !== null) setToken(token);
});

startViewport();
startStream();
startPersistence();
const token = extractUrlToken();
if (token === null) openSocket();
else setToken(token);
import('./app-shell.js');
