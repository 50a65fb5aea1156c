/**
 * State in the URL fragment: the access token and a document. Browsers never send the fragment to a
 * server.
 */
import { convertView, parseDocument } from '../document/format.js';
import { decodeBase64url, encodeBase64url } from '../lib/base64url.js';
import { isObject } from '../lib/merge-patch.js';

/** @typedef {import('../document/format.js').WorkDocument} WorkDocument */

/** Below Firefox's limit of 1 MiB, the lowest among browsers. */
const MAX_URL_LENGTH = 1_000_000;

/** Treats "+" as a literal rather than a space, because tokens are often base64. */
const parseFragment = () => new URLSearchParams(location.hash.slice(1).replaceAll('+', '%2B'));

/** Removes the token from the URL and the history entry, and returns it. */
export function extractUrlToken() {
    const params = parseFragment();
    const token = params.get('token');
    if (token === null) return null;
    params.delete('token');
    history.replaceState(null, '', location.pathname + (String(params) ? `#${params}` : ''));
    return token;
}

/**
 * Returns the document in the fragment, if any: from `document`, or from a plain `view` and `zone`. Throws as
 * parseDocument does, or if the fragment is truncated.
 * @returns {WorkDocument | null}
 */
export function readLinkedDocument() {
    const params = parseFragment();
    const encoded = params.get('document') ?? params.get('view');
    if (encoded === null) return null;
    const json = JSON.parse(decodeBase64url(encoded));
    if (!isObject(json)) throw new TypeError('the fragment must encode a JSON object');
    return parseDocument(params.has('document') ? json : convertView(json, params.get('zone')));
}

/** Returns null if the URL would exceed MAX_URL_LENGTH. @param {WorkDocument} work */
export function buildDocumentUrl(work) {
    const url = `${location.origin}${location.pathname}#document=${encodeBase64url(JSON.stringify(work))}`;
    return url.length <= MAX_URL_LENGTH ? url : null;
}
