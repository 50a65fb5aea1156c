#include "server/session/session_view.h"

#include "server/jobs/clock.h"
#include "server/session/presence.h"
#include "server/session/session_io.h"

#define RETRY_FACTOR 5 /* multiplies the duration of a failed refresh */
#define MAX_RETRY_DELAY_MS 30000.0

void session_view_init(struct session *session)
{
    struct error error;
    if (!view_merge_patch(&session->view, NULL, NULL,
                          scene_registry_get_default_name(session->service->options.registry), &error))
        g_error("the default view is invalid: %s", error.message);
    session->tag = FIELD_UNSET_LONG;
}

static void cancel_scene_refresh(struct session *session)
{
    if (session->scene_refresh)
        scene_request_cancel(g_steal_pointer(&session->scene_refresh));
}

static void replace_scene(struct session *session, const struct scene *scene)
{
    if (scene)
        scene_ref_retain(scene);
    if (session->scene)
        scene_ref_release(session->scene);
    session->scene = scene;
}

void session_view_clear(struct session *session)
{
    cancel_scene_refresh(session);
    replace_scene(session, NULL);
    view_clear(&session->view);
}

static bool has_same_scene_key(const struct view *a, const struct view *b)
{
    struct scene_key key_a, key_b;
    view_get_scene_key(a, &key_a);
    view_get_scene_key(b, &key_b);
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): view_get_scene_key zeroes the padding
    return memcmp(&key_a, &key_b, sizeof key_a) == 0;
}

void session_view_set(struct session *session, const struct view *view, const struct scene *scene,
                      int64_t tag)
{
    if (scene == session->scene && tag == session->tag && view_is_equal(view, &session->view))
        return;
    if (strcmp(view->scene, session->view.scene) != 0)
        presence_schedule_broadcast(session->service);
    if (!has_same_scene_key(view, &session->view))
        cancel_scene_refresh(session);
    struct view copy;
    view_copy(&copy, view);
    view_clear(&session->view);
    session->view = copy;
    session->tag = tag;
    session->refresh_state.error.code = 0;
    replace_scene(session, scene);
    stream_invalidate_view(session->stream);
    if (!scene)
        session_view_refresh_scene(session);
}

static void on_scene_refreshed(void *context, const struct scene *scene, const struct error *error)
{
    struct session *session = context;
    session->scene_refresh = NULL;
    if (scene != session->scene)
        session_send_notification(session, "scene.changed", json_object());
    if (scene) {
        session_view_set(session, &session->view, scene, session->tag);
        scene_ref_release(scene);
        return;
    }
    replace_scene(session, NULL);
    if (!error_is_equal(error, &session->refresh_state.error))
        stream_report_error(session->stream, error);
    double now_ms = clock_get_ms();
    session->refresh_state.error = *error;
    session->refresh_state.retry_at =
        now_ms + MIN(RETRY_FACTOR * (now_ms - session->refresh_state.started_at), MAX_RETRY_DELAY_MS);
}

static void on_refresh_progress(void *context, const char *stage, double fraction)
{
    struct session *session = context;
    /* A retry that fails in the same way sends nothing that would end its progress. */
    if (session->refresh_state.error.code == 0)
        session_send_scene_progress(session, session->view.scene, stage, fraction);
}

void session_view_refresh_scene(struct session *session)
{
    if (session->scene_refresh || (!session->scene && !stream_is_running(session->stream)))
        return;
    struct scene_registry *registry = session->service->options.registry;
    struct scene_key key;
    view_get_scene_key(&session->view, &key);
    session->refresh_state.started_at = clock_get_ms();
    const struct scene *current_scene = scene_registry_find_scene(registry, &key);
    if (!current_scene || current_scene != session->scene)
        session->scene_refresh =
            scene_registry_acquire_scene(registry, &key,
                                         &(struct scene_listener){on_scene_refreshed, on_refresh_progress,
                                                                  session, (uint64_t)session->id});
    if (current_scene)
        scene_ref_release(current_scene);
}

void session_view_poll_scene(struct session *session)
{
    if (session->refresh_state.error.code == 0 || clock_get_ms() >= session->refresh_state.retry_at)
        session_view_refresh_scene(session);
}

const struct scene *session_view_ref_scene(struct session *session, const struct view *view)
{
    if (!session->scene || !scene_ref_is_current(session->scene) || !has_same_scene_key(view, &session->view))
        return NULL;
    session_view_refresh_scene(session);
    scene_ref_retain(session->scene);
    return session->scene;
}
