/* The study.* methods. */
#include "server/analysis/study_methods/study_methods.h"

#include "server/analysis/study/criteria.h"
#include "server/analysis/study/study_store.h"
#include "server/api/analysis_call.h"
#include "server/api/handlers.h"
#include "server/api/io_task.h"

#define MEASUREMENT_BYTES (96 * MIB) /* of a study without files */
#define PARSED_BYTES_PER_FILE_BYTE 20

struct study_params {
    json_t *study;
    char name[LIMIT_NAME_BYTES + 1];
    bool files, replace;
};

static json_t *create_document_schema(void)
{
    return json_pack("{ss s[s]}", "type", "object", "required", "version");
}

#define STUDY_PARAM JSON_PARAM(struct study_params, study), .create_schema = create_document_schema
#define NAME_PARAM DESCRIBE_FIELD(struct study_params, name, FIELD_TEXT)

static const struct field_descriptor run_params[] = {
    {STUDY_PARAM, .help = "The study document. A payload is an EPW file, which replaces its weather"},
    {NAME_PARAM, .help = "Instead of study, the name of a stored one"},
    {DESCRIBE_FIELD(struct study_params, files, FIELD_BOOL), .default_value = true,
     .help = "Also make the report, the figures and the tables"},
    {0},
};
static const struct field_descriptor resolve_params[] = {
    {STUDY_PARAM, .required = true, .help = "The study document"}, {0}};
static const struct field_descriptor name_params[] = {
    {NAME_PARAM, .required = true, .help = "The stored study's"}, {0}};
static const struct field_descriptor save_params[] = {
    {NAME_PARAM, .required = true, .help = "The name to store it under"},
    {STUDY_PARAM, .required = true, .help = "The study document"},
    {DESCRIBE_FIELD(struct study_params, replace, FIELD_BOOL), .help = "Overwrite a study of that name"},
    {0},
};

static const char *get_default_scene(const struct rpc_call *call)
{
    return scene_registry_get_default_name(call->session->service->options.registry);
}

static bool check_payload_size(struct rpc_call *call)
{
    if (!call->payload || call->payload->size <= LIMIT_INPUT_FILE_BYTES)
        return true;
    call_reject(call, ERROR_LIMIT, "the file has %zu bytes, and the limit is %d", call->payload->size,
                LIMIT_INPUT_FILE_BYTES);
    return false;
}

static void submit_study(struct rpc_call *call, bool has_files)
{
    struct error error;
    struct view view;
    size_t memory_bytes;
    if (!study_create_view(&view, json_object_get(analysis_call_get_params(call), "study"),
                           get_default_scene(call), &memory_bytes, &error)) {
        call_send_error(call, &error);
        return;
    }
    call->view = view;
    /* The estimate is generous, so a study that exceeds the largest claim runs alone instead of failing. */
    call->reply_bytes = MIN(has_files ? memory_bytes : MEASUREMENT_BYTES,
                            budget_get_max_claim(call->session->service->reply_budget));
    call->long_running = true;
    analysis_call_submit(call);
}

static void submit_run(struct rpc_call *call)
{
    submit_study(call, !json_is_false(json_object_get(analysis_call_get_params(call), "files")));
}

static json_t *load_named_study(struct analysis_request *request)
{
    return study_store_get(request->task.data_directory,
                           json_string_value(json_object_get(request->params, "name")), &request->task.error);
}

static void on_study_loaded(struct rpc_call *call, json_t *record)
{
    json_object_set(analysis_call_get_params(call), "study", json_object_get(record, "study"));
    submit_run(call);
}

static void handle_study_run(struct rpc_call *call, void *params)
{
    if (!call_validate_params(call, params) || !check_payload_size(call))
        return;
    bool has_name = json_is_string(json_object_get(params, "name")),
         has_study = json_is_object(json_object_get(params, "study"));
    analysis_call_init(call, params, study_run, CALL_CLASS_ANALYSIS);
    if (has_name == has_study) {
        call_reject(call, ERROR_PARAMS, "give either study, a document, or name, that of a stored study");
    } else if (has_study) {
        submit_run(call);
    } else {
        /* The stored document is charged as if it had the greatest size. */
        call->parsed_bytes = PARSED_BYTES_PER_FILE_BYTE / 2 * LIMIT_MESSAGE_BYTES;
        analysis_call_run_step(call, load_named_study, on_study_loaded);
    }
}

static void handle_study_resolve(struct rpc_call *call, void *params)
{
    struct error error;
    struct view view;
    size_t memory_bytes;
    if (!call_validate_params(call, params))
        return;
    if (!study_create_view(&view, json_object_get(params, "study"), get_default_scene(call), &memory_bytes,
                           &error)) {
        call_send_error(call, &error);
        return;
    }
    call->view = view;
    analysis_call_init(call, params, study_resolve, CALL_CLASS_PICK);
    analysis_call_submit(call);
}

static void handle_study_parse(struct rpc_call *call, void *params)
{
    json_t *view = json_object_get(params, "view");
    if (!call_validate_params(call, params) || !check_payload_size(call) ||
        !call_read_view(call, NULL, json_is_null(view) ? NULL : view))
        return;
    call->reply_bytes =
        PARSED_BYTES_PER_FILE_BYTE * (call->request_bytes + (call->payload ? call->payload->size : 0));
    analysis_call_init(call, params, study_parse_input, CALL_CLASS_ANALYSIS);
    analysis_call_submit(call);
}

static void handle_study_standards(struct rpc_call *call, G_GNUC_UNUSED void *params)
{
    call_send_result(call, json_pack("{so}", "standards", standard_list_builtin()));
}

static void enqueue_storage_task(struct rpc_call *call, const struct study_params *params,
                                 json_t *(*work)(struct io_task *))
{
    struct io_task *task = io_task_create(call, work);
    g_strlcpy(task->name, params->name, sizeof task->name);
    task->view = json_incref(params->study);
    task->replace = params->replace;
    call->parsed_bytes = PARSED_BYTES_PER_FILE_BYTE / 2 * call->request_bytes;
    io_task_enqueue(call);
}

static json_t *save_study(struct io_task *task)
{
    bool saved = study_validate_document(task->view, "default", &task->error) &&
                 study_store_put(task->data_directory, task->name, task->view, task->replace, &task->error);
    return saved ? json_object() : NULL;
}

static json_t *get_study(struct io_task *task)
{
    return study_store_get(task->data_directory, task->name, &task->error);
}

static json_t *delete_study(struct io_task *task)
{
    return study_store_delete(task->data_directory, task->name, &task->error) ? json_object() : NULL;
}

static json_t *list_studies(struct io_task *task)
{
    return study_store_list(task->data_directory);
}

static void handle_study_save(struct rpc_call *call, void *params)
{
    enqueue_storage_task(call, params, save_study);
}

static void handle_study_get(struct rpc_call *call, void *params)
{
    enqueue_storage_task(call, params, get_study);
}

static void handle_study_delete(struct rpc_call *call, void *params)
{
    enqueue_storage_task(call, params, delete_study);
}

static void handle_study_list(struct rpc_call *call, G_GNUC_UNUSED void *params)
{
    io_task_create(call, list_studies);
    io_task_enqueue(call);
}

const struct rpc_method study_methods[] = {
    {"study.run", "Runs a study", run_params,
     .result = "`title`, `crs`, `zone`, `standard`, `scenarios`, `summary`, `verdicts`, `areas`, `windows`, "
               "`assumptions`, "
               "`warnings`, and `files`, which are slices of the payload",
     .takes_payload = true, .drain = DRAIN_FINISH, .handler = handle_study_run},
    {"study.resolve", "Stands a study's proposals on the ground", resolve_params,
     .result = "`scenarios`, each with `name`, `view` (a patch that shows it) and `additions`; "
               "`assumptions`, `warnings`",
     .drain = DRAIN_FINISH, .handler = handle_study_resolve},
    {"study.parse", "Reads areas or windows from GeoJSON, WKT or CSV", study_parse_params,
     .result = "`areas` or `windows`, as in a study document", .takes_payload = true, .drain = DRAIN_FINISH,
     .handler = handle_study_parse},
    {"study.standards", "Gives the built-in criteria", .result = "`standards`",
     .handler = handle_study_standards},
    {"study.save", "Stores a study document", save_params, sizeof(struct study_params),
     .changes_server = true, .drain = DRAIN_FINISH, .handler = handle_study_save},
    {"study.get", "Gives a stored study", name_params, sizeof(struct study_params),
     .result = "`name`, `study`", .drain = DRAIN_FINISH, .handler = handle_study_get},
    {"study.list", "Lists the stored studies", .result = "An array of `name`, `title`, `scene`",
     .returns_array = true, .drain = DRAIN_FINISH, .handler = handle_study_list},
    {"study.delete", "Deletes a stored study", name_params, sizeof(struct study_params),
     .changes_server = true, .drain = DRAIN_FINISH, .handler = handle_study_delete},
    {0},
};
