#include "server/api/analysis_call.h"

#include "common/view/input_hashes.h"
#include "server/session/session_io.h"

#define PARSED_BYTES_PER_TEXT_BYTE 10

struct analysis_call_state {
    json_t *params;
    analysis_function *work;
    enum call_class call_class;
    call_continuation *first_step;
};

struct running_analysis {
    struct analysis_request request; /* first; task.owner is the call, or NULL once that has ended */
    analysis_function *work;
    void (*on_result)(struct rpc_call *call, json_t *result); /* if NULL, the result is the response */
    json_t *result;
    char *result_text;
};

static void run_analysis(struct analysis_task *task)
{
    struct running_analysis *analysis = (struct running_analysis *)task;
    analysis->result = analysis->work(&analysis->request);
    if (!analysis->result || analysis->on_result)
        return;
    /* Merged, because `work` lists the inputs that it has loaded itself. */
    json_auto_t *fields = json_pack("{so}", "input_hashes",
                                    input_hashes_create(&analysis->request.view, task->scene->metadata));
    json_object_update_recursive(analysis->result, fields);
    /* Serializing and freeing a large result would block the event loop. */
    analysis->result_text = json_dumps(analysis->result, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(g_steal_pointer(&analysis->result));
    if (!analysis->result_text)
        error_set(&task->error, ERROR_SYSTEM, "out of memory while serializing the result");
}

static void on_analysis_progress(struct analysis_task *task, double fraction)
{
    if (task->owner)
        call_send_progress(task->owner, fraction);
}

static void free_analysis(struct running_analysis *analysis)
{
    struct analysis_request *request = &analysis->request;
    if (request->task.scene)
        scene_ref_release(request->task.scene);
    view_clear(&request->view);
    json_decref(request->params);
    shared_buffer_unref(request->payload);
    shared_buffer_unref(request->reply_payload);
    json_decref(analysis->result);
    free(analysis->result_text);
    g_free(analysis);
}

static void on_analysis_done(struct analysis_task *task)
{
    struct running_analysis *analysis = (struct running_analysis *)task;
    struct rpc_call *call = task->owner;
    if (call) {
        call->analysis = NULL;
        /* The task's copy of the view may have gained directions. */
        view_clear(&call->view);
        view_copy(&call->view, &analysis->request.view);
        if (analysis->result)
            analysis->on_result(call, analysis->result);
        else if (analysis->result_text)
            call_send_text_result(call, analysis->result_text,
                                  g_steal_pointer(&analysis->request.reply_payload));
        else
            call_send_error(call, &task->error);
    }
    free_analysis(analysis);
}

static void start_analysis(struct rpc_call *call, json_t *params, analysis_function *work,
                           void (*on_result)(struct rpc_call *call, json_t *result))
{
    if (!call_mark_pending(call))
        return;
    struct service *service = call->session->service;
    struct running_analysis *analysis = g_new(struct running_analysis, 1);
    *analysis = (struct running_analysis){
        .request = {.task = {.owner = call,
                             .client_id = call->session->account_id,
                             .scene = call->scene,
                             .data_directory = service->options.data_directory,
                             .run = run_analysis,
                             .on_progress = on_analysis_progress,
                             .on_done = on_analysis_done},
                    .params = json_incref(params),
                    .payload = call->payload ? shared_buffer_ref(call->payload) : NULL},
        .work = work,
        .on_result = on_result};
    view_copy(&analysis->request.view, &call->view);
    if (call->scene)
        scene_ref_retain(call->scene);
    struct error error;
    if (analysis_runner_start_task(service->analysis_runner, &analysis->request.task, &error)) {
        call->analysis = &analysis->request.task;
    } else {
        free_analysis(analysis);
        call_send_error(call, &error);
    }
}

static void free_state(void *state)
{
    json_decref(((struct analysis_call_state *)state)->params);
    g_free(state);
}

void analysis_call_init(struct rpc_call *call, json_t *params, analysis_function *work,
                        enum call_class call_class)
{
    struct analysis_call_state state = {params ? json_incref(params) : json_object(), work, call_class, NULL};
    call_set_state(call, &state, sizeof state);
    call->free_state = free_state;
    call->parsed_bytes = PARSED_BYTES_PER_TEXT_BYTE * call->request_bytes;
}

json_t *analysis_call_get_params(const struct rpc_call *call)
{
    return ((const struct analysis_call_state *)call->state)->params;
}

void analysis_call_start(struct rpc_call *call)
{
    const struct analysis_call_state *state = call->state;
    start_analysis(call, state->params, state->work, NULL);
}

static void enqueue_first_step(struct rpc_call *call)
{
    const struct analysis_call_state *state = call->state;
    call_enqueue(call, state->call_class, state->first_step);
}

void analysis_call_submit_step(struct rpc_call *call, call_continuation *step)
{
    ((struct analysis_call_state *)call->state)->first_step = step;
    call_load_scene(call, enqueue_first_step);
}

void analysis_call_submit(struct rpc_call *call)
{
    analysis_call_submit_step(call, analysis_call_start);
}

void analysis_call_run_step(struct rpc_call *call, analysis_function *work,
                            void (*on_result)(struct rpc_call *call, json_t *result))
{
    start_analysis(call, analysis_call_get_params(call), work, on_result);
}

static json_t *attach_directions(struct analysis_request *request)
{
    return analysis_attach_directions(&request->task, &request->view) ? json_null() : NULL;
}

static void continue_call(struct rpc_call *call, G_GNUC_UNUSED json_t *result)
{
    call->continuation(call);
}

void call_prepare_directions(struct rpc_call *call, call_continuation *continuation)
{
    call->continuation = continuation;
    if (analysis_needs_directions(&call->view, call->scene->metadata))
        start_analysis(call, NULL, attach_directions, continue_call);
    else
        continuation(call);
}
