/** The sign-in dialog, shown while the token is missing or rejected. */
import { createElement } from '../lib/dom.js';
import { createEffect } from '../lib/signal.js';
import { connectionState, setToken, token } from '../net/connection.js';
import { createNote } from './controls.js';

export function mountSignInDialog() {
    const tokenInput = createElement('input', {
        type: 'password',
        required: true,
        autocomplete: 'off',
        'aria-label': 'Access token',
        placeholder: 'Access token',
    });
    /** @param {Event} event */
    function handleSubmit(event) {
        event.preventDefault();
        // Accept either the token or the full URL that the server printed.
        setToken(tokenInput.value.trim().replace(/^.*#token=([^&]*).*$/, '$1'));
        tokenInput.value = '';
    }
    const dialog = createElement(
        'dialog',
        { class: 'card', 'aria-label': 'Sign in', closedby: 'none' },
        createElement(
            'form',
            { class: 'stack', onsubmit: handleSubmit },
            createElement(
                'div',
                { class: 'row' },
                createElement('img', { src: 'icon.svg', alt: '', width: 28 }),
                createElement('h1', {}, 'shadecast'),
            ),
            createNote(
                'This server needs its access token. It is in the address that the server printed, or ask whoever runs it.',
            ),
            tokenInput,
            createElement(
                'p',
                { class: 'danger', role: 'alert', hidden: () => !token.value },
                'The server did not accept that token.',
            ),
            createElement('button', { class: 'primary' }, 'Connect'),
        ),
    );
    document.body.append(dialog);
    createEffect(() => (connectionState.value === 'locked' ? dialog.showModal() : dialog.close()));
}
