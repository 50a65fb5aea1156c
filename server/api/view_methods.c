/* The view.* and stream.* methods. */
#include "common/view/input_hashes.h"
#include "server/api/analysis_call.h"
#include "server/api/handlers.h"
#include "server/session/follow.h"
#include "server/session/session_view.h"
#include "server/stream/stream.h"

static void send_resolved_view(struct rpc_call *call)
{
    const struct scene_metadata *metadata = call->scene->metadata;
    struct resolved_view resolved;
    struct error error;
    if (!view_resolve(&resolved, &call->view, metadata, &error)) {
        call_send_error(call, &error);
        return;
    }
    const char *renderer = render_queue_get_renderer_name(call->session->service->render_queue);
    json_t *resolved_json = resolved_view_to_json(&resolved, &call->view, metadata, renderer);
    resolved_view_clear(&resolved);
    call_send_result(call,
                     json_pack("{so so so}", "view", view_to_json(&call->view), "resolved", resolved_json,
                               "input_hashes", input_hashes_create(&call->view, metadata)));
}

static void prepare_resolved_view(struct rpc_call *call)
{
    call_prepare_directions(call, send_resolved_view);
}

/* A long period is sampled on a thread, so such calls wait for their turn. */
static void resolve_view(struct rpc_call *call)
{
    if (analysis_needs_directions(&call->view, call->scene->metadata))
        call_enqueue(call, CALL_CLASS_PICK, prepare_resolved_view);
    else
        send_resolved_view(call);
}

static void handle_view_get(struct rpc_call *call, G_GNUC_UNUSED void *params)
{
    view_copy(&call->view, &call->session->view);
    call_load_scene(call, resolve_view);
}

struct view_resolve_params {
    json_t *view;
};

static const struct field_descriptor view_resolve_params[] = {
    {VIEW_PARAM(struct view_resolve_params), .help = "A patch over the defaults"},
    {0},
};

static void handle_view_resolve(struct rpc_call *call, void *params)
{
    if (call_read_view(call, NULL, ((struct view_resolve_params *)params)->view))
        call_load_scene(call, resolve_view);
}

struct view_set_params {
    json_t *view;
    int64_t tag;
    bool replace;
};

static const struct field_descriptor view_set_params[] = {
    {VIEW_PARAM(struct view_set_params), .required = true,
     .help = "A JSON merge patch, in which null restores a default"},
    {DESCRIBE_FIELD(struct view_set_params, tag, FIELD_LONG), .automatic = true, .min = -MAX_SAFE_INTEGER,
     .max = MAX_SAFE_INTEGER, .help = "Comes back with the frames that show this view"},
    {DESCRIBE_FIELD(struct view_set_params, replace, FIELD_BOOL),
     .help = "Patch the defaults instead of the present view"},
    {0},
};

struct view_change {
    int64_t tag;
    bool only_image; /* the patch changes at most `image`, so the session keeps its leader */
};

static void apply_view_change(struct rpc_call *call)
{
    struct session *session = call->session;
    const struct view_change *change = call->state;
    if (!change->only_image)
        follow_detach_leader(session);
    session_view_set(session, &call->view, call->scene, change->tag);
    follow_propagate_view(session);
    call_send_result(call, json_object());
}

static void prepare_view_change(struct rpc_call *call)
{
    call_prepare_directions(call, apply_view_change);
}

static void handle_view_set(struct rpc_call *call, void *params)
{
    struct session *session = call->session;
    const struct view_set_params *arguments = params;
    if (!call_read_view(call, arguments->replace ? NULL : &session->view, arguments->view))
        return;
    size_t image_key_count = json_object_get(arguments->view, "image") ? 1 : 0;
    struct view_change change = {
        .tag = arguments->tag,
        .only_image = !arguments->replace && json_object_size(arguments->view) == image_key_count,
    };
    call_set_state(call, &change, sizeof change);
    session->view_change_call = call;
    call->scene = session_view_ref_scene(session, &call->view);
    call_load_scene(call, prepare_view_change);
}

struct stream_start_params {
    bool adaptive;
    double max_fps;
};

static const struct field_descriptor stream_start_params[] = {
    {DESCRIBE_FIELD(struct stream_start_params, adaptive, FIELD_BOOL), .default_value = true,
     .help = "Give up quality for speed in motion, and refine at rest"},
    {DESCRIBE_FIELD(struct stream_start_params, max_fps, FIELD_NUMBER), .default_value = 60, .max = 10000,
     .help = "Frames a second at most; 0 for no cap"},
    {0},
};

static void start_stream(struct rpc_call *call)
{
    struct session *session = call->session;
    const struct stream_start_params *arguments = call->state;
    stream_start(session->stream, arguments->adaptive, arguments->max_fps);
    /* The session's leader may have changed the view while the scene was loading. */
    if (view_is_equal(&call->view, &session->view))
        session_view_set(session, &call->view, call->scene, session->tag);
    session_view_refresh_scene(session);
    call_send_result(call, json_object());
}

static void handle_stream_start(struct rpc_call *call, void *params)
{
    call_set_state(call, params, sizeof(struct stream_start_params));
    view_copy(&call->view, &call->session->view);
    call->session->view_change_call = call;
    call_load_scene(call, start_stream);
}

struct stream_ack_params {
    int64_t seq;
};

static const struct field_descriptor stream_ack_params[] = {
    {DESCRIBE_FIELD(struct stream_ack_params, seq, FIELD_LONG), .required = true, .max = MAX_SAFE_INTEGER,
     .help = "That of the newest frame shown"},
    {0},
};

static void handle_stream_ack(struct rpc_call *call, void *params)
{
    int64_t seq = ((struct stream_ack_params *)params)->seq;
    if (stream_acknowledge_frame(call->session->stream, seq))
        call_send_result(call, json_object());
    else
        call_reject(call, ERROR_PARAMS, "seq %" G_GINT64_FORMAT " exceeds the seq of the last frame sent",
                    seq);
}

static void handle_stream_stop(struct rpc_call *call, G_GNUC_UNUSED void *params)
{
    stream_stop(call->session->stream);
    call_send_result(call, json_object());
}

const struct rpc_method view_methods[] = {
    {"view.get", "Gives this connection's view", .result = "`view`, `resolved`",
     .order = ORDER_AFTER_VIEW_CHANGE, .handler = handle_view_get},
    {"view.set", "Changes this connection's view", METHOD_PARAMS(view_set_params),
     .order = ORDER_AFTER_VIEW_CHANGE, .handler = handle_view_set},
    {"view.resolve", "Checks and completes any view", METHOD_PARAMS(view_resolve_params),
     .result = "`view`, `resolved`", .handler = handle_view_resolve},
    {"stream.start", "Sends frames of this connection's view", METHOD_PARAMS(stream_start_params),
     .order = ORDER_AFTER_VIEW_CHANGE, .handler = handle_stream_start},
    {"stream.ack", "Acknowledges a frame and all before it", METHOD_PARAMS(stream_ack_params),
     .drain = DRAIN_ACCEPT, .handler = handle_stream_ack},
    {"stream.stop", "Stops the frames", .order = ORDER_AFTER_VIEW_CHANGE, .drain = DRAIN_ACCEPT,
     .handler = handle_stream_stop},
    {0},
};
