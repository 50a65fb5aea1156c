/* scene.objects, which searches and serializes on the worker threads. */
#include "common/base/limits.h"
#include "common/view/input_hashes.h"
#include "server/api/handlers.h"
#include "server/budget/worker_pool.h"
#include "server/scene/object_query.h"
#include "server/session/service.h"

#define REPLY_BYTES_PER_OBJECT 4096 /* typical, as JSON values and then as text */

struct scene_objects_params {
    char scene[NAME_SIZE];
    json_t *view, *ids;
    int class;
    char search[256];
    int offset, limit;
};

static const struct field_descriptor scene_objects_params[] = {
    {DESCRIBE_FIELD(struct scene_objects_params, scene, FIELD_TEXT),
     .help = "Its name; without one, the view's scene"},
    {VIEW_PARAM(struct scene_objects_params),
     .help = "A patch over the defaults, for its `model` and added layers"},
    // NOLINTNEXTLINE(bugprone-sizeof-expression): the size of the pointer is intended
    {DESCRIBE_FIELD(struct scene_objects_params, ids, FIELD_TEXT_LIST), .max = LIMIT_VIEW_OBJECTS,
     .automatic = true, .help = "Only these objects. An unknown id is an error"},
    {DESCRIBE_FIELD(struct scene_objects_params, class, FIELD_CHOICE), .choices = object_class_names,
     .automatic = true, .help = "Only objects of this class"},
    {DESCRIBE_FIELD(struct scene_objects_params, search, FIELD_TEXT),
     .help = "Only objects with this text in their id or attributes, in any letter case"},
    {DESCRIBE_FIELD(struct scene_objects_params, offset, FIELD_INT), .max = LIMIT_SCENE_OBJECTS,
     .help = "Matches to skip"},
    {DESCRIBE_FIELD(struct scene_objects_params, limit, FIELD_INT), .max = LIMIT_VIEW_OBJECTS,
     .default_value = 1000, .help = "The most objects to return"},
    {0},
};

/* It outlives its call if that ends while `task` runs. */
struct object_request {
    struct scene_objects_params params; /* owns `ids` */
    struct rpc_call *call;              /* NULL once it has ended */
    struct worker_pool *workers;        /* NULL unless `task` is running */
    struct worker_task task;
    const struct scene *scene; /* retained */
    json_t *input_hashes;
    struct object_query *query;
    struct shared_buffer *reply;
    bool has_failed;
    struct error error;
};

static void free_request(struct object_request *request)
{
    json_decref(request->params.ids);
    g_clear_pointer(&request->query, object_query_destroy);
    g_clear_pointer(&request->scene, scene_ref_release);
    json_decref(g_steal_pointer(&request->input_hashes));
    g_clear_pointer(&request->reply, shared_buffer_unref);
    g_free(request);
}

static void on_call_ended(void *state)
{
    struct object_request *request = state;
    request->call = NULL;
    if (request->workers)
        worker_pool_cancel_task(request->workers, &request->task);
    else
        free_request(request);
}

static void submit_task(struct object_request *request, size_t chunk_count,
                        void (*run_chunk)(struct worker_task *, size_t),
                        void (*on_done)(struct worker_task *))
{
    struct session *session = request->call->session;
    request->task = (struct worker_task){.owner = request,
                                         .client_id = session->account_id,
                                         .chunk_count = chunk_count,
                                         .run_chunk = run_chunk,
                                         .on_done = on_done};
    request->workers = session->service->workers;
    worker_pool_submit_task(request->workers, &request->task);
}

/* Returns NULL, and frees the request, if its call has ended. */
static struct object_request *finish_task(struct worker_task *task)
{
    struct object_request *request = task->owner;
    request->workers = NULL;
    if (request->call)
        return request;
    free_request(request);
    return NULL;
}

static void serialize_matches(struct worker_task *task, G_GNUC_UNUSED size_t chunk_index)
{
    struct object_request *request = task->owner;
    json_auto_t *result = object_query_describe_matches(request->query, (size_t)request->params.offset,
                                                        (size_t)request->params.limit, &request->error);
    request->has_failed = !result;
    json_object_set(result, "input_hashes", request->input_hashes);
    request->reply = result ? jsonrpc_serialize_result(result) : NULL;
}

static void on_matches_serialized(struct worker_task *task)
{
    struct object_request *request = finish_task(task);
    if (request && !request->has_failed)
        call_send_serialized_result(request->call, g_steal_pointer(&request->reply));
    else if (request)
        call_send_error(request->call, &request->error);
}

static void search_chunk(struct worker_task *task, size_t chunk_index)
{
    object_query_run_chunk(((struct object_request *)task->owner)->query, chunk_index);
}

static void on_searched(struct worker_task *task)
{
    struct object_request *request = finish_task(task);
    if (request)
        submit_task(request, 1, serialize_matches, on_matches_serialized);
}

static void start_search(struct rpc_call *call)
{
    struct object_request *request = call->state;
    const struct scene_objects_params *params = &request->params;
    struct object_query_params query = {params->ids, params->class == FIELD_UNSET ? -1 : params->class,
                                        params->search};
    scene_ref_retain(request->scene = call->scene);
    request->input_hashes = input_hashes_create(&call->view, call->scene->metadata);
    request->query = object_query_create(call->scene, &query, &request->error);
    if (request->query)
        submit_task(request, object_query_get_chunk_count(request->query), search_chunk, on_searched);
    else
        call_send_error(call, &request->error);
}

static void on_scene_loaded(struct rpc_call *call)
{
    const struct object_request *request = call->state;
    size_t object_count = call->scene->metadata->object_count;
    call->reply_bytes =
        object_count / 8 + REPLY_BYTES_PER_OBJECT * MIN((size_t)request->params.limit, object_count);
    call_enqueue(call, CALL_CLASS_ANALYSIS, start_search);
}

static void handle_scene_objects(struct rpc_call *call, void *params)
{
    const struct scene_objects_params *input = params;
    if (!call_read_view(call, NULL, input->view))
        return;
    if (input->scene[0])
        g_strlcpy(call->view.scene, input->scene, sizeof call->view.scene);
    struct object_request *request = g_new(struct object_request, 1);
    *request = (struct object_request){.params = *input, .call = call};
    json_incref(request->params.ids);
    call->state = request;
    call->free_state = on_call_ended;
    call_load_scene(call, on_scene_loaded);
}

const struct rpc_method object_methods[] = {
    {"scene.objects", "Lists or finds a scene's objects", METHOD_PARAMS(scene_objects_params),
     .result =
         "`total` (all matches) and `objects: [{id, index, layer, class, bounds, attributes}]`, by index",
     .handler = handle_scene_objects},
    {0},
};
