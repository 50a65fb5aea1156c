/* The saved.* methods. */
#include "server/api/handlers.h"
#include "server/api/io_task.h"
#include "server/storage/saved_views.h"

struct saved_name_params {
    char name[LIMIT_NAME_BYTES + 1];
};

static const struct field_descriptor saved_name_params[] = {
    {DESCRIBE_FIELD(struct saved_name_params, name, FIELD_TEXT), .required = true,
     .help = "The saved view's"},
    {0},
};

static void broadcast_change(struct io_task *task)
{
    session_broadcast_notification(task->service, "saved.changed");
}

static struct io_task *create_named_task(struct rpc_call *call, const char *name,
                                         json_t *(*work)(struct io_task *))
{
    struct io_task *task = io_task_create(call, work);
    g_strlcpy(task->name, name, sizeof task->name);
    return task;
}

static struct shared_buffer *list_views(struct io_task *task)
{
    g_autofree char *list = saved_view_serialize_all(task->data_directory);
    return jsonrpc_create_tail(list);
}

static void handle_saved_list(struct rpc_call *call, G_GNUC_UNUSED void *params)
{
    call->reply_bytes = (size_t)LIMIT_SAVED_VIEWS * 2 * KIB;
    io_task_create(call, NULL)->serialized_work = list_views;
    io_task_enqueue(call);
}

static json_t *get_view(struct io_task *task)
{
    return saved_view_get(task->data_directory, task->name, &task->error);
}

static void handle_saved_get(struct rpc_call *call, void *params)
{
    create_named_task(call, ((struct saved_name_params *)params)->name, get_view);
    io_task_enqueue(call);
}

static json_t *delete_view(struct io_task *task)
{
    return saved_view_delete(task->data_directory, task->name, &task->error) ? json_object() : NULL;
}

static void handle_saved_delete(struct rpc_call *call, void *params)
{
    create_named_task(call, ((struct saved_name_params *)params)->name, delete_view)->on_success =
        broadcast_change;
    io_task_enqueue(call);
}

struct saved_put_params {
    char name[LIMIT_NAME_BYTES + 1];
    json_t *view, *document;
    bool replace;
};

static const struct field_descriptor saved_put_params[] = {
    {DESCRIBE_FIELD(struct saved_put_params, name, FIELD_TEXT), .required = true,
     .help = "The name to save it under"},
    {VIEW_PARAM(struct saved_put_params),
     .help = "A patch over the defaults; without one, this connection's view"},
    {JSON_PARAM(struct saved_put_params, document),
     .help = "The page's document, stored as it is beside the view"},
    {DESCRIBE_FIELD(struct saved_put_params, replace, FIELD_BOOL),
     .help = "Overwrite a saved view of that name"},
    {0},
};

static json_t *put_view(struct io_task *task)
{
    bool saved = saved_view_put(task->data_directory, task->name, task->view, task->document, task->author,
                                task->replace, &task->error);
    return saved ? json_object() : NULL;
}

static void handle_saved_put(struct rpc_call *call, void *params)
{
    const struct saved_put_params *arguments = params;
    if (arguments->document && !json_is_object(arguments->document)) {
        call_reject(call, ERROR_PARAMS, "document must be a JSON object");
        return;
    }
    if (!call_read_view_or_current(call, arguments->view))
        return;
    struct io_task *task = create_named_task(call, arguments->name, put_view);
    g_strlcpy(task->author, call->session->name, sizeof task->author);
    task->view = view_to_json(&call->view);
    task->document = json_incref(arguments->document);
    task->replace = arguments->replace;
    task->on_success = broadcast_change;
    call_load_scene(call, io_task_enqueue);
}

const struct rpc_method saved_view_methods[] = {
    {"saved.list", "Lists the saved views",
     .result = "An array of what `saved.get` gives, without `document`", .returns_array = true,
     .drain = DRAIN_FINISH, .handler = handle_saved_list},
    {"saved.get", "Gives a saved view", METHOD_PARAMS(saved_name_params),
     .result = "`name`, `author`, `saved` (a time), `view`, and `document` if it has one",
     .drain = DRAIN_FINISH, .handler = handle_saved_get},
    {"saved.put", "Saves a view for the team", METHOD_PARAMS(saved_put_params), .changes_server = true,
     .order = ORDER_AFTER_VIEW_CHANGE_IF_NO_VIEW, .drain = DRAIN_FINISH, .handler = handle_saved_put},
    {"saved.delete", "Deletes a saved view", METHOD_PARAMS(saved_name_params), .changes_server = true,
     .drain = DRAIN_FINISH, .handler = handle_saved_delete},
    {0},
};
