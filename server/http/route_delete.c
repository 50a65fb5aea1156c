/* DELETE /scenes/NAME and DELETE /uploads/ID. File I/O runs on the libuv thread pool. */
#include "server/http/routes.h"
#include "server/registry/scene_registry.h"
#include "server/storage/upload_staging.h"

struct http_delete_request {
    uv_work_t work;
    struct http_server *server;
    struct http_transaction *transaction; /* NULL after the client disconnects */
    char *name;
    bool is_scene, deleted, finished;
    struct error error;
};

static void free_if_unused(struct http_delete_request *deletion)
{
    if (deletion->transaction || !deletion->finished)
        return;
    g_free(deletion->name);
    g_free(deletion);
}

static void delete_files(uv_work_t *work)
{
    struct http_delete_request *deletion = work->data;
    const char *data_directory = deletion->server->options.data_directory;
    if (!deletion->is_scene)
        staging_abort_upload(data_directory, deletion->name);
    deletion->deleted =
        !deletion->is_scene || upload_delete(data_directory, deletion->name, &deletion->error);
}

static void on_deleted(uv_work_t *work, G_GNUC_UNUSED int status)
{
    struct http_delete_request *deletion = work->data;
    if (deletion->is_scene && deletion->deleted)
        http_server_notify_scene_changed(deletion->server, deletion->name);
    if (deletion->transaction && deletion->deleted)
        http_transaction_respond(deletion->transaction, HTTP_STATUS_NO_CONTENT, NULL);
    else if (deletion->transaction)
        http_transaction_reject(deletion->transaction, 0, &deletion->error);
    deletion->finished = true;
    free_if_unused(deletion);
}

static void on_release(void *state)
{
    struct http_delete_request *deletion = state;
    deletion->transaction = NULL;
    free_if_unused(deletion);
}

static void start_deletion(struct http_transaction *transaction, const char *name, bool is_scene)
{
    static const struct http_transaction_handler handler = {.on_release = on_release};
    struct http_delete_request *deletion = g_new(struct http_delete_request, 1);
    *deletion = (struct http_delete_request){.work.data = deletion,
                                             .server = transaction->connection->server,
                                             .transaction = transaction,
                                             .name = g_strdup(name),
                                             .is_scene = is_scene};
    http_transaction_set_handler(transaction, &handler, deletion);
    uv_queue_work(deletion->server->options.loop, &deletion->work, delete_files, on_deleted);
}

void route_delete_scene(struct http_transaction *transaction, const char *path_suffix)
{
    if (scene_registry_is_name_reserved(transaction->connection->server->options.registry, path_suffix))
        http_transaction_reject(transaction, 0,
                                &(struct error){ERROR_FORBIDDEN, "only an uploaded scene can be deleted"});
    else
        start_deletion(transaction, path_suffix, true);
}

void route_delete_upload(struct http_transaction *transaction, const char *path_suffix)
{
    struct error error;
    if (staging_validate_id(path_suffix, &error))
        start_deletion(transaction, path_suffix, false);
    else
        http_transaction_reject(transaction, 0, &error);
}
