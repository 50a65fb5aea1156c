/** The WebSocket connection: JSON-RPC requests, notifications and automatic reconnection. */
import { encodeBase64url } from '../lib/base64url.js';
import { loadPreference, savePreference, watchPreference } from '../lib/local-storage.js';
import { Signal } from '../lib/signal.js';
import { decodeMessage, encodeMessage } from './jsonrpc.js';

/**
 * @typedef {import('../lib/merge-patch.js').Json} Json
 * @typedef {Uint8Array<ArrayBuffer>} Payload
 * @typedef {{result: any, payload: Payload}} Reply
 * @typedef {{signal?: AbortSignal, onProgress?: (fraction: number) => void, payload?: Payload}} CallOptions
 */

export const ERROR_CODES = {
    invalidParams: -32602,
    notFound: -32001,
    busy: -32004,
    exists: -32006,
    cancelled: -32007,
    disconnected: 0,
};
const MIN_RETRY_MS = 200;
const MAX_RETRY_MS = 2000;
/** After two idle intervals the server is pinged; after four the connection is treated as lost. */
const IDLE_CHECK_INTERVAL_MS = 4000;

/** A token that is not printable ASCII cannot be sent in a header, and no server accepts it. */
const TOKEN_PATTERN = /^[!-~]{1,80}$/;

/** Removes what editors and chat programs add to a token: spaces, invisible characters and curly quotes. @param {string} text */
const normalizeToken = (text) => text.replace(/[\s\p{Cf}\p{Pi}\p{Pf}„‚]/gu, '');

export class ServerError extends Error {
    /** @param {{code: number, message: string}} error */
    constructor({ code, message }) {
        super(message);
        this.code = code;
    }
}

/** @type {(error: unknown, ...codes: number[]) => boolean} */
export const hasErrorCode = (error, ...codes) => error instanceof ServerError && codes.includes(error.code);

export const createCancelledError = () =>
    new ServerError({ code: ERROR_CODES.cancelled, message: 'Cancelled.' });

export const createDisconnectedError = () =>
    new ServerError({ code: ERROR_CODES.disconnected, message: 'The server is not connected.' });

/**
 * `locked` means that a valid token is required.
 * @type {Signal<'connecting' | 'open' | 'lost' | 'locked'>}
 */
export const connectionState = new Signal('connecting');
/** The result of server.info; set before the state first becomes `open`. @type {Signal<Json>} */
export const serverInfo = new Signal({});
/** The JSON Schema of a view; set before the state first becomes `open`. @type {Signal<Json | null>} */
export const viewSchema = new Signal(null);
/** The token in use. It is stored only once the server has accepted it. */
export const token = new Signal(normalizeToken(loadPreference('token')));

/** @type {WebSocket | null} */
let socket = null;
let lastId = 0;
let retryMs = MIN_RETRY_MS;
let retryTimer = 0;
let idleIntervalCount = 0;
let knownBuild = '';
/**
 * @type {Map<number, CallOptions & {method: string, resolve: (reply: Reply) => void, reject: (error: Error) => void}>}
 */
const pendingRequests = new Map();
/** @type {Map<string, (params: any, payload: Payload) => void>} */
const handlers = new Map();

export const isConnected = () => connectionState.value === 'open';
export const hasWriteAccess = () => serverInfo.value.rights === 'full';
export const getAuthorizationHeader = () => `Bearer ${token.peek()}`;

/**
 * Registers the handler of notification `method`, replacing any previous one.
 * @type {(method: string, handler: (params: any, payload: Payload) => void) => void}
 */
export const setNotificationHandler = (method, handler) => void handlers.set(method, handler);

/** @param {Json} message @param {Payload} [payload] */
function sendMessage(message, payload) {
    if (socket?.readyState !== WebSocket.OPEN) return false;
    const data = encodeMessage({ jsonrpc: '2.0', ...message }, payload);
    // The server would close the connection, and the request would be repeated after each reconnection.
    if (!payload && data.length > serverInfo.peek().limits?.message_bytes)
        throw new Error(
            'This is too much for the server to take at once. Use fewer or simpler areas and windows.',
        );
    socket.send(data);
    return true;
}

/** @type {(method: string, params?: Json) => void} */
export const sendNotification = (method, params = {}) => void sendMessage({ method, params });

/**
 * Rejects with a ServerError.
 * @type {(method: string, params: Json, options?: CallOptions) => Promise<Reply>}
 */
export const sendRequest = (method, params, options = {}) =>
    new Promise((resolve, reject) => {
        const id = ++lastId;
        if (options.signal?.aborted) throw createCancelledError();
        if (!sendMessage({ id, method, params }, options.payload)) throw createDisconnectedError();
        pendingRequests.set(id, { ...options, method, resolve, reject });
        options.signal?.addEventListener('abort', () => {
            if (pendingRequests.delete(id)) sendNotification('cancel', { id });
            reject(createCancelledError());
        });
    });

/** @type {(method: string, params?: Json, options?: CallOptions) => Promise<any>} */
export const callMethod = async (method, params = {}, options = {}) =>
    (await sendRequest(method, params, options)).result;

/** @param {MessageEvent} event */
function handleMessage({ data }) {
    idleIntervalCount = 0;
    const { body, payload } = decodeMessage(data);
    if (body.method === 'progress' && body.params.id !== null) {
        pendingRequests.get(body.params.id)?.onProgress?.(body.params.fraction);
    } else if (body.method) {
        handlers.get(body.method)?.(body.params, payload);
    } else {
        const pendingRequest = pendingRequests.get(body.id);
        pendingRequests.delete(body.id);
        if (body.error) pendingRequest?.reject(new ServerError(body.error));
        else pendingRequest?.resolve({ result: body.result, payload });
    }
}

async function performHandshake() {
    const results = await Promise.all([callMethod('server.info'), callMethod('rpc.discover')]).catch(
        () => null,
    );
    if (!results) return socket?.close();
    const [info, description] = results;
    savePreference('token', token.peek());
    serverInfo.value = info;
    if (info.build !== knownBuild) viewSchema.value = description.components.schemas.view;
    knownBuild = info.build;
    retryMs = MIN_RETRY_MS;
    connectionState.value = 'open';
}

function closeSocket() {
    clearTimeout(retryTimer);
    if (socket) Object.assign(socket, { onopen: null, onmessage: null, onclose: null }).close();
    socket = null;
    for (const pendingRequest of pendingRequests.values()) pendingRequest.reject(createDisconnectedError());
    pendingRequests.clear();
}

function scheduleReconnect() {
    closeSocket();
    connectionState.value = 'lost';
    if (!document.hidden) retryTimer = setTimeout(openSocket, retryMs);
    retryMs = Math.min(retryMs * 1.5, MAX_RETRY_MS);
}

/** Reconnects. The WebSocket API hides the handshake status, so an HTTP request checks for a 401. */
async function handleClose() {
    scheduleReconnect();
    const attemptedToken = token.peek();
    const response = await fetch('ws', { headers: { authorization: getAuthorizationHeader() } }).catch(
        () => null,
    );
    if (response?.status === 401 && attemptedToken === token.peek()) handleRejectedToken();
}

/** Falls back to the stored token, because an old link can carry an obsolete one. */
function handleRejectedToken() {
    closeSocket();
    const storedToken = normalizeToken(loadPreference('token'));
    if (TOKEN_PATTERN.test(storedToken) && storedToken !== token.peek()) setToken(storedToken);
    else connectionState.value = 'locked';
}

export function openSocket() {
    closeSocket();
    if (!TOKEN_PATTERN.test(token.peek())) return handleRejectedToken();
    const url = new URL('ws', location.href);
    url.protocol = location.protocol.replace('http', 'ws');
    socket = new WebSocket(url, ['shadecast', `bearer.${encodeBase64url(token.peek())}`]);
    Object.assign(socket, {
        binaryType: 'arraybuffer',
        onopen: performHandshake,
        onmessage: handleMessage,
        onclose: handleClose,
    });
    idleIntervalCount = 0;
}

/** Reconnects with the token in `text`. @param {string} text */
export function setToken(text) {
    token.value = normalizeToken(text);
    connectionState.value = 'connecting';
    openSocket();
}

/** Signs out every tab. The reload clears the last frame. */
export function signOut() {
    closeSocket();
    savePreference('token', '');
    location.reload();
}

watchPreference('token', () => {
    if (!loadPreference('token')) signOut();
    else if (connectionState.peek() === 'locked') setToken(loadPreference('token'));
});

setInterval(() => {
    // A capture or report is one large message, so a slow connection appears idle until all of it has arrived.
    if (
        !socket ||
        document.hidden ||
        [...pendingRequests.values()].some(({ method }) => ['capture', 'study.run'].includes(method))
    )
        return;
    idleIntervalCount += 1;
    if (idleIntervalCount === 2) callMethod('server.info').catch(() => {});
    if (idleIntervalCount === 4) scheduleReconnect();
}, IDLE_CHECK_INTERVAL_MS);

document.addEventListener('visibilitychange', () => {
    if (!document.hidden && connectionState.peek() === 'lost') openSocket();
});
