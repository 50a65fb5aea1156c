#include "server/session/call.h"

#include "server/analysis/task.h"
#include "server/jobs/clock.h"
#include "server/session/batch.h"
#include "server/session/method.h"
#include "server/session/session_io.h"

#define STEP_BYTES_ESTIMATE (LIMIT_PERIOD_STEPS / 2 * sizeof(struct sun_step)) /* the sun is up in half */

struct rpc_call *call_create(struct session *session, const struct jsonrpc_request *request, size_t bytes)
{
    struct rpc_call *call = g_new0(struct rpc_call, 1);
    call->session = session;
    call->request = *request;
    call->request_bytes = bytes;
    call->queue_link.data = call;
    return call;
}

struct jsonrpc_request call_take_request(struct rpc_call *call)
{
    struct jsonrpc_request request = call->request;
    call->request = (struct jsonrpc_request){.root = json_incref(request.id), .id = request.id};
    return request;
}

void call_set_payload(struct rpc_call *call, struct shared_buffer *payload)
{
    call->payload = payload;
    budget_charge(call->session->service->request_budget, &call->request_claim, call->session->account_id,
                  payload->size);
}

void call_set_state(struct rpc_call *call, const void *data, size_t size)
{
    call->state = g_memdup2(data, size);
    call->free_state = g_free;
}

void call_move_to_queue(struct rpc_call *call, GQueue *queue)
{
    if (call->queue)
        g_queue_unlink(call->queue, &call->queue_link);
    call->queue = queue;
    if (queue)
        g_queue_push_tail_link(queue, &call->queue_link);
}

void call_destroy(struct rpc_call *call)
{
    struct session *session = call->session;
    if (call->registry_request)
        scene_request_cancel(call->registry_request);
    if (call->job)
        render_queue_cancel_job(session->service->render_queue, call->job);
    if (call->analysis) {
        call->analysis->owner = NULL;
        analysis_task_cancel(call->analysis);
    }
    if (call->state)
        call->free_state(call->state);
    if (call->scene)
        scene_ref_release(call->scene);
    if (session->view_change_call == call)
        session->view_change_call = NULL;
    if (call->session_link.data) {
        g_queue_unlink(&session->pending_calls, &call->session_link);
        session->pending_call_bytes -= call->request_bytes;
        session->service->pending_call_count--;
        session_schedule_update(session);
    }
    call_move_to_queue(call, NULL);
    if (call->loaded_link.data)
        g_queue_unlink(&session->loaded_calls, &call->loaded_link);
    budget_release(&call->request_claim);
    budget_release(&call->reply_claim);
    budget_release(&call->long_running_claim);
    if (call->batch)
        batch_unref(call->batch);
    shared_buffer_unref(call->payload);
    view_clear(&call->view);
    jsonrpc_clear_request(&call->request);
    g_free(call);
}

static void send_response(const struct rpc_call *call, struct jsonrpc_message *message)
{
    if (call->batch)
        batch_add_response(call->batch, message);
    else
        session_send_message(call->session, message);
}

void call_send_serialized_result(struct rpc_call *call, struct shared_buffer *tail)
{
    if (!tail) {
        call_reject(call, ERROR_SYSTEM, "out of memory while serializing the result");
        return;
    }
    if (call->request.id)
        send_response(call, jsonrpc_create_serialized_result(call->request.id, tail));
    else
        shared_buffer_unref(tail);
    call_destroy(call);
}

void call_send_progress(struct rpc_call *call, double fraction)
{
    if (call->request.id)
        session_send_droppable_notification(
            call->session, "progress",
            json_pack("{sO so}", "id", call->request.id, "fraction", number_to_json(fraction)));
}

void call_send_payload(struct rpc_call *call, json_t *result, struct shared_buffer *payload)
{
    if (call->request.id) {
        send_response(call, jsonrpc_create_result(call->request.id, result, payload));
    } else {
        json_decref(result);
        shared_buffer_unref(payload);
    }
    call_destroy(call);
}

void call_send_text_result(struct rpc_call *call, const char *result, struct shared_buffer *payload)
{
    if (call->request.id)
        send_response(call, jsonrpc_create_text_result(call->request.id, result, payload));
    else
        shared_buffer_unref(payload);
    call_destroy(call);
}

void call_send_result(struct rpc_call *call, json_t *result)
{
    call_send_payload(call, result, NULL);
}

void call_send_error(struct rpc_call *call, const struct error *error)
{
    call->session->service->counters.errors++;
    send_response(call, jsonrpc_create_error(call->request.id, error));
    call_destroy(call);
}

void call_send_response(struct rpc_call *call, json_t *result, const struct error *error)
{
    if (result)
        call_send_result(call, result);
    else
        call_send_error(call, error);
}

void call_reject(struct rpc_call *call, enum error_code code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    struct error error;
    error_set(&error, code, "%s", reason);
    call_send_error(call, &error);
}

bool call_mark_pending(struct rpc_call *call)
{
    struct session *session = call->session;
    if (call->session_link.data)
        return true;
    if (session->pending_calls.length >= LIMIT_REQUESTS) {
        call_reject(call, ERROR_BUSY, "the limit of %d requests in flight is reached; retry after a response",
                    LIMIT_REQUESTS);
        return false;
    }
    if (session->pending_call_bytes + call->request_bytes > LIMIT_REQUEST_BYTES) {
        call_reject(
            call, ERROR_BUSY,
            "requests in flight would total %zu bytes, above the limit of %d bytes; retry after a response",
            session->pending_call_bytes + call->request_bytes, LIMIT_REQUEST_BYTES);
        return false;
    }
    size_t memory_bytes = sizeof *call + call->parsed_bytes + (call->payload ? call->payload->size : 0);
    if (!budget_try_acquire(session->service->request_budget, &call->request_claim, session->account_id,
                            memory_bytes)) {
        call_reject(
            call, ERROR_BUSY,
            "requests in flight exceed this connection's share of memory_bytes; retry after a response");
        return false;
    }
    call->session_link.data = call;
    g_queue_push_tail_link(&session->pending_calls, &call->session_link);
    session->pending_call_bytes += call->request_bytes;
    session->service->pending_call_count++;
    return true;
}

bool call_validate_params(struct rpc_call *call, json_t *params)
{
    size_t size = 0;
    for (const struct field_descriptor *field = call->method->params; field->name; field++)
        size = MAX(size, field->offset + field->size);
    g_autofree void *values = g_malloc0(size);
    struct error error;
    if (fields_parse_params(call->method->params, values, params, &error))
        return true;
    call_send_error(call, &error);
    return false;
}

bool call_read_view(struct rpc_call *call, const struct view *base, json_t *patch)
{
    struct error error;
    const char *default_scene = scene_registry_get_default_name(call->session->service->options.registry);
    struct view view;
    if (!view_merge_patch(&view, base, patch, default_scene, &error)) {
        call_send_error(call, &error);
        return false;
    }
    call->view = view;
    return true;
}

bool call_read_view_or_current(struct rpc_call *call, json_t *patch)
{
    if (patch)
        return call_read_view(call, NULL, patch);
    view_copy(&call->view, &call->session->view);
    return true;
}

static void continue_with_scene(struct rpc_call *call)
{
    struct error error;
    if (view_validate(&call->view, call->scene->metadata, &error))
        call->continuation(call);
    else
        call_send_error(call, &error);
}

/* Thousands of calls may wait for one scene, so they continue in the session's time slices. */
static void defer_continuation(struct rpc_call *call)
{
    call->loaded_link.data = call;
    g_queue_push_tail_link(&call->session->loaded_calls, &call->loaded_link);
    session_schedule_update(call->session);
}

void call_continue_loaded(struct session *session, double deadline_ms)
{
    while (session->loaded_calls.head && clock_get_ms() < deadline_ms)
        continue_with_scene(g_steal_pointer(&g_queue_pop_head_link(&session->loaded_calls)->data));
}

static void on_scene_loaded(void *context, const struct scene *scene, const struct error *error)
{
    struct rpc_call *call = context;
    call->registry_request = NULL;
    call->scene = scene;
    if (scene)
        defer_continuation(call);
    else
        call_send_error(call, error);
}

static void on_scene_progress(void *context, const char *stage, double fraction)
{
    struct rpc_call *call = context;
    /* Thousands of calls may wait for one scene; of consecutive ones, only the first reports progress. */
    const struct rpc_call *previous = call->session_link.prev ? call->session_link.prev->data : NULL;
    if (!previous || !previous->registry_request || strcmp(previous->view.scene, call->view.scene) != 0)
        session_send_scene_progress(call->session, call->view.scene, stage, fraction);
}

void call_load_scene(struct rpc_call *call, call_continuation *continuation)
{
    struct scene_registry *registry = call->session->service->options.registry;
    struct scene_key key;
    view_get_scene_key(&call->view, &key);
    call->continuation = continuation;
    if (!call->scene)
        call->scene = scene_registry_find_scene(registry, &key);
    if (call->scene && !call->session->loaded_calls.head) {
        continue_with_scene(call);
        return;
    }
    if (!call_mark_pending(call))
        return;
    if (call->scene) /* behind the earlier calls */
        defer_continuation(call);
    else
        call->registry_request = scene_registry_acquire_scene(
            registry, &key,
            &(struct scene_listener){on_scene_loaded, on_scene_progress, call, (uint64_t)call->session->id});
}

/* Adds the memory of the job's sun steps, and classifies the call by its pass count. */
static void add_job_cost(struct rpc_call *call)
{
    const struct view *view = &call->view;
    int view_count = view->compare.mode == COMPARE_NONE ? 1 : 2;
    bool has_steps = output_is_accumulated(view->output);
    call->reply_bytes += sizeof(struct gpu_job) + (has_steps ? view_count * STEP_BYTES_ESTIMATE : 0);
    /* compare.with may have any number of samples. */
    call->long_running |= has_steps || view_count > 1 || view->image.samples > SHORT_JOB_MAX_PASSES;
}

void call_enqueue(struct rpc_call *call, enum call_class call_class, call_continuation *continuation)
{
    if (call_class == CALL_CLASS_IMAGE || call_class == CALL_CLASS_PICK)
        add_job_cost(call);
    uint64_t max_reply_bytes = budget_get_max_claim(call->session->service->reply_budget);
    if (call->reply_bytes > max_reply_bytes) {
        call_reject(call, ERROR_LIMIT,
                    "the response needs about %zu bytes, above the %" G_GUINT64_FORMAT
                    " that one may use (half of memory_bytes); request less, or raise --max-memory",
                    call->reply_bytes, max_reply_bytes);
        return;
    }
    if (!call_mark_pending(call))
        return;
    call->continuation = continuation;
    call_move_to_queue(call, &call->session->admission[call_class].waiting);
    session_schedule_update(call->session);
}
