/** Presence: the connected members, and following another member's view. */
import { convertView } from '../document/format.js';
import { loadPreference, savePreference } from '../lib/local-storage.js';
import { applyMergePatch, isEqualJson } from '../lib/merge-patch.js';
import { Signal, createComputed, watchValue } from '../lib/signal.js';
import { callMethod, isConnected, setNotificationHandler } from '../net/connection.js';
import { peekDocument, restoreDocument } from './document.js';
import { openDocument } from './open.js';
import { showError, showToast } from './toasts.js';
import { isSendingOwnView } from './view-sync.js';
import { followedView, removeDefaults, view } from './view.js';

/**
 * @typedef {{id: number, name: string, scene: string, following: number | null}} Member
 * @typedef {{you: number | null, members: Member[]}} Team
 */

const team = new Signal(/** @type {Team} */ ({ you: null, members: [] }));
export const displayName = new Signal(loadPreference('name'));
/** The name of a leader who disconnected, and whom following resumes with. @type {Signal<string | null>} */
export const absentLeaderName = new Signal(null);

export const getOwnMember = () => team.value.members.find(({ id }) => id === team.value.you);
export const getTeammates = () => team.value.members.filter(({ id }) => id !== team.value.you);
export const getLeader = () => getTeammates().find(({ id }) => id === getOwnMember()?.following);
/** The id of the teammate being followed. */
export const leaderId = createComputed(() => getLeader()?.id ?? null);

/** While disconnected, the name is sent on reconnection. @param {string} name */
export async function setDisplayName(name) {
    if (isConnected()) await callMethod('team.name', { name });
    displayName.value = name;
    savePreference('name', name);
}

/** @param {number | null} id */
export async function followMember(id) {
    absentLeaderName.value = null;
    if (id !== null || isConnected()) await callMethod('team.follow', { id });
}

/** @param {Team} next */
function updateTeam(next) {
    const previousLeader = getLeader();
    team.value = next;
    if (previousLeader && !getLeader()) {
        const isPresent = next.members.some(({ id }) => id === previousLeader.id);
        // An unnamed member gets another name on each connection.
        const canResume = !isPresent && previousLeader.name !== `Guest ${previousLeader.id}`;
        if (canResume) absentLeaderName.value = previousLeader.name;
        else
            showToast(
                `You no longer follow ${previousLeader.name}${isPresent ? '' : ': the connection ended'}.`,
                !isPresent,
            );
    }
    const returnedLeader = getTeammates().find(
        ({ name, scene }) => name === absentLeaderName.peek() && scene,
    );
    if (returnedLeader) followMember(returnedLeader.id).catch(showError);
}

setNotificationHandler('team.changed', updateTeam);

setNotificationHandler('team.view', ({ view: fullView }) => {
    if (isSendingOwnView()) return;
    const own = peekDocument();
    const leaderView = applyMergePatch(removeDefaults({ ...fullView, image: null }), {
        image: own.view.image ?? null,
    });
    const isSameScene = leaderView.scene === own.view.scene;
    let work = convertView(
        leaderView,
        isSameScene && isEqualJson(leaderView.site, own.view.site) ? own.zone : null,
    );
    // The follower's areas, windows and pin are not part of a view, so they stay.
    if (isSameScene) {
        const study = { ...own.study, ...work.study, scenarios: work.study?.scenarios ?? null };
        work = /** @type {typeof work} */ (applyMergePatch(work, { study, pin: own.pin ?? null }));
    }
    // One undo step returns to the follower's own work.
    if (view.peek() === followedView.peek()) restoreDocument(work);
    else openDocument(work);
    followedView.value = view.peek();
});

watchValue(isConnected, (isOpen) => {
    updateTeam({ you: null, members: [] });
    if (!isOpen) return;
    if (displayName.peek()) setDisplayName(displayName.peek()).catch(showError);
    callMethod('team.list').then(updateTeam, showError);
});

// Moving one's own view ends following, so it also ends the wait for the leader.
watchValue(
    () => view.value,
    (current) => current !== followedView.peek() && (absentLeaderName.value = null),
);
