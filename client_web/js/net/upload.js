/** Uploads a model and the files that it references over HTTP. */
import {
    ERROR_CODES,
    ServerError,
    createCancelledError,
    getAuthorizationHeader,
    hasErrorCode,
} from './connection.js';

/**
 * @typedef {{path: string, file: File}} UploadEntry `path` is relative to the dropped directory, with forward
 *     slashes.
 * @typedef {{name: string, replace: boolean}} UploadTarget
 */

/** @param {string} path */
const encodePath = (path) => path.split('/').map(encodeURIComponent).join('/');

/**
 * Uses XMLHttpRequest, because fetch does not report upload progress.
 * @param {string} url
 * @param {File} file
 * @param {AbortSignal} signal
 * @param {(bytes: number) => void} [onProgress]
 * @returns {Promise<any>}
 */
export const putFile = (url, file, signal, onProgress) =>
    new Promise((resolve, reject) => {
        const request = new XMLHttpRequest();
        request.open('PUT', url);
        request.setRequestHeader('Authorization', getAuthorizationHeader());
        request.responseType = 'json';
        request.upload.onprogress = ({ loaded }) => onProgress?.(loaded);
        request.onabort = () => reject(createCancelledError());
        request.onerror = () => reject(new Error(`${file.name} was not sent: the connection broke.`));
        request.onload = () => {
            const { status, response } = request;
            if (status < 300) resolve(response);
            else if (response?.error) reject(new ServerError(response.error));
            else reject(new Error(`${file.name} was refused with HTTP status ${status}.`));
        };
        signal.addEventListener('abort', () => request.abort());
        request.send(file);
    });

/**
 * Resolves to the scene name, or to null if the name exists and `resolveConflict` gives no other target.
 * @param {UploadEntry} model
 * @param {UploadEntry[]} dependencies
 * @param {{signal: AbortSignal, onProgress: (fraction: number) => void, resolveConflict: (rejected?: UploadTarget) => Promise<UploadTarget | null>}} options
 * @returns {Promise<string | null>}
 */
export async function uploadModel(model, dependencies, { signal, onProgress, resolveConflict }) {
    const id = crypto.getRandomValues(new Uint32Array(4)).join('-');
    const totalBytes = [model, ...dependencies].reduce((sum, { file }) => sum + file.size, 0);
    let sentBytes = 0;
    /** @param {number} bytes */
    const reportProgress = (bytes) => onProgress((sentBytes + bytes) / totalBytes);
    /** @param {UploadTarget} [target] @returns {Promise<string | null>} */
    async function putModel(target) {
        const query = [
            `upload=${id}`,
            ...(target ? [`name=${encodeURIComponent(target.name)}`, `replace=${target.replace}`] : []),
        ];
        try {
            return (
                await putFile(
                    `scenes/${encodePath(model.path)}?${query.join('&')}`,
                    model.file,
                    signal,
                    reportProgress,
                )
            ).name;
        } catch (error) {
            if (!hasErrorCode(error, ERROR_CODES.exists)) throw error;
            const nextTarget = await resolveConflict(target);
            return nextTarget && putModel(nextTarget);
        }
    }

    let name = null;
    try {
        for (const { path, file } of dependencies) {
            await putFile(`uploads/${id}/${encodePath(path)}`, file, signal, reportProgress);
            sentBytes += file.size;
        }
        name = await putModel();
        return name;
    } finally {
        if (name === null && sentBytes > 0) {
            fetch(`uploads/${id}`, {
                method: 'DELETE',
                headers: { authorization: getAuthorizationHeader() },
            }).catch(() => {});
        }
    }
}
