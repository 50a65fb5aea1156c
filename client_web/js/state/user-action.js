/** The wrapper of everything that the user triggers. */
import { ERROR_CODES, hasErrorCode } from '../net/connection.js';
import { beginUndoStep } from './document.js';
import { dismissErrors, showError, showToast } from './toasts.js';

/** Starts an undo step, clears error toasts, runs `action`, and shows any error. @param {() => unknown} action */
export async function runUserAction(action) {
    beginUndoStep();
    dismissErrors();
    try {
        await action();
    } catch (error) {
        if (hasErrorCode(error, ERROR_CODES.disconnected))
            showToast(
                'That was not done, because the server is not connected. Try again once it is back.',
                true,
            );
        else showError(error);
    }
}
