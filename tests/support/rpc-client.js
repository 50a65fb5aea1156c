// A JSON-RPC client for the WebSocket protocol.
import { once } from 'node:events';
import WebSocket from 'ws';

function decodeMessage(data, isBinary) {
    if (!isBinary) return { ...JSON.parse(data), payload: null };
    const end = 4 + data.readUInt32LE(0);
    return { ...JSON.parse(data.subarray(4, end)), payload: data.subarray(end) };
}

export function encodeMessage(message, payload) {
    const json = JSON.stringify(message);
    if (!payload) return json;
    const prefix = Buffer.alloc(4);
    prefix.writeUInt32LE(Buffer.byteLength(json));
    return Buffer.concat([prefix, Buffer.from(json), payload]);
}

class RpcClient {
    #pendingCalls = new Map();
    #unreadMessages = [];
    #waiters = [];
    /** The id of the latest request. */
    lastId = 0;

    constructor(socket) {
        this.socket = socket;
        socket.on('message', (data, isBinary) => this.#handleMessage(decodeMessage(data, isBinary)));
        socket.on('error', () => {}); // 'close' follows
        /** Resolves to the close code. */
        this.closed = new Promise((resolve) => socket.on('close', resolve));
        this.closed.then((code) => {
            for (const { reject } of [...this.#pendingCalls.values(), ...this.#waiters])
                reject(new Error(`closed with ${code}`));
        });
    }

    #handleMessage(message) {
        const call = this.#pendingCalls.get(message.id);
        if (call) {
            this.#pendingCalls.delete(message.id);
            if (message.error) call.reject(Object.assign(new Error(), message.error));
            else
                call.resolve(
                    message.payload ? { ...message.result, payload: message.payload } : message.result,
                );
            return;
        }
        const method = message.method ?? 'reply';
        const value = message.method
            ? { ...message.params, ...(message.payload && { payload: message.payload }) }
            : message;
        const index = this.#waiters.findIndex((waiter) => waiter.method === method);
        if (index >= 0) this.#waiters.splice(index, 1)[0].resolve(value);
        else this.#unreadMessages.push({ method, value });
    }

    /** Sends an optional `payload` Buffer. Resolves to the result, plus `payload` if present. Rejects with an Error that has the JSON-RPC `code`. */
    call(method, params, payload) {
        const id = ++this.lastId;
        return new Promise((resolve, reject) => {
            this.#pendingCalls.set(id, { resolve, reject });
            this.socket.send(
                encodeMessage({ jsonrpc: '2.0', id, method, params }, payload),
                (error) => error && reject(error),
            );
        });
    }

    notify(method, params) {
        this.socket.send(JSON.stringify({ jsonrpc: '2.0', method, params }));
    }

    /** Resolves to the params of the oldest unread `method` notification; 'reply' selects unmatched replies. */
    receiveNotification(method) {
        const index = this.#unreadMessages.findIndex((entry) => entry.method === method);
        if (index >= 0) return Promise.resolve(this.#unreadMessages.splice(index, 1)[0].value);
        return new Promise((resolve, reject) => this.#waiters.push({ method, resolve, reject }));
    }

    /** Returns the params of the unread `method` notifications. */
    getUnread(method) {
        return this.#unreadMessages.filter((entry) => entry.method === method).map((entry) => entry.value);
    }

    /** Receives and acknowledges the next frame. */
    async receiveFrame() {
        const frame = await this.receiveNotification('frame');
        this.notify('stream.ack', { seq: frame.seq });
        return frame;
    }

    /** Captures `output` as NPY and returns {width, height, values}. */
    async captureArray(view, output) {
        return parseNpy((await this.call('capture', { view: { ...view, output }, format: 'npy' })).payload);
    }

    close() {
        this.socket.close();
        return this.closed;
    }
}

/** Connects to {url, token}; other options go to `ws`. A failed handshake rejects with the HTTP status. */
export async function connectClient(server, { token = server.token, protocols = [], ...options } = {}) {
    const headers = token ? { Authorization: `Bearer ${token}` } : {};
    const address = `${server.url.replace(/^http/, 'ws')}/ws`;
    const client = new RpcClient(new WebSocket(address, protocols, { headers, maxPayload: 0, ...options }));
    await once(client.socket, 'open');
    return client;
}

export function parseNpy(bytes) {
    const start = 10 + bytes.readUInt16LE(8);
    const [, height, width] = /'shape': \((\d+), (\d+)/.exec(bytes.toString('latin1', 10, start)).map(Number);
    return { width, height, values: new Float32Array(Uint8Array.from(bytes.subarray(start)).buffer) };
}
