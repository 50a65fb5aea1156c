/* PUT /weather/NAME.epw. The file is parsed and stored on the worker pool. */
#include "common/base/limits.h"
#include "server/analysis/weather.h"
#include "server/http/headers.h"
#include "server/http/routes.h"
#include "server/session/state.h"

#define EXTENSION ".epw"

struct weather_upload {
    struct worker_task task;
    struct http_transaction *transaction; /* NULL after the client disconnects */
    const char *data_directory;
    char *name;
    GString *body;
    bool replace, is_running;
    json_t *description; /* NULL on failure */
    struct error error;
};

static void free_if_unused(struct weather_upload *upload)
{
    if (upload->transaction || upload->is_running)
        return;
    g_free(upload->name);
    g_string_free(upload->body, TRUE);
    json_decref(upload->description);
    g_free(upload);
}

static void store_weather(struct worker_task *task, G_GNUC_UNUSED size_t chunk_index)
{
    struct weather_upload *upload = task->owner;
    g_autofree struct weather *weather =
        weather_parse_epw(upload->body->str, upload->body->len, &upload->error);
    if (weather &&
        weather_store(upload->data_directory, upload->name, weather, upload->replace, &upload->error))
        upload->description = weather_describe(weather, upload->name);
}

static void on_stored(struct worker_task *task)
{
    struct weather_upload *upload = task->owner;
    g_autofree char *text =
        upload->description ? json_dumps(upload->description, JSON_REAL_PRECISION(15)) : NULL;
    if (upload->transaction && text)
        http_transaction_respond_copy(upload->transaction, HTTP_CREATED, "application/json", text,
                                      strlen(text));
    else if (upload->transaction)
        http_transaction_reject(upload->transaction, 0, &upload->error);
    upload->is_running = false;
    free_if_unused(upload);
}

static void on_body_chunk(void *state, const void *data, size_t size)
{
    g_string_append_len(((struct weather_upload *)state)->body, data, (gssize)size);
}

static void on_body_end(void *state)
{
    struct weather_upload *upload = state;
    upload->is_running = true;
    upload->task = (struct worker_task){
        .owner = upload, .chunk_count = 1, .run_chunk = store_weather, .on_done = on_stored};
    worker_pool_submit_task(upload->transaction->connection->server->service->workers, &upload->task);
}

static void on_release(void *state)
{
    ((struct weather_upload *)state)->transaction = NULL;
    free_if_unused(state);
}

static bool check_request(const struct http_transaction *transaction, const char *path, bool *replace,
                          struct error *error)
{
    size_t length = strlen(path);
    if (length <= strlen(EXTENSION) || g_ascii_strcasecmp(path + length - strlen(EXTENSION), EXTENSION) != 0)
        return error_set(error, ERROR_PARAMS, "the path must be /weather/NAME.epw");
    g_auto(GStrv) query = http_copy_query(transaction->connection->wsi);
    for (char **part = query; *part; part++) {
        *replace = g_str_equal(*part, "replace=true") || g_str_equal(*part, "replace=1");
        if (!*replace && !g_str_equal(*part, "replace=false"))
            return error_set(error, ERROR_PARAMS,
                             "unknown query parameter \"%.80s\": a weather file accepts replace=true", *part);
    }
    return transaction->body_size <= LIMIT_INPUT_FILE_BYTES ||
           error_set(error, ERROR_LIMIT,
                     "the weather file has %" G_GINT64_FORMAT " bytes, and the limit is %d",
                     transaction->body_size, LIMIT_INPUT_FILE_BYTES);
}

void route_put_weather(struct http_transaction *transaction, const char *path_suffix)
{
    static const struct http_transaction_handler handler = {
        .on_body_chunk = on_body_chunk, .on_body_end = on_body_end, .on_release = on_release};
    struct error error;
    bool replace = false;
    if (!check_request(transaction, path_suffix, &replace, &error)) {
        http_transaction_reject(transaction, 0, &error);
        return;
    }
    struct weather_upload *upload = g_new(struct weather_upload, 1);
    *upload =
        (struct weather_upload){.transaction = transaction,
                                .data_directory = transaction->connection->server->options.data_directory,
                                .name = g_strndup(path_suffix, strlen(path_suffix) - strlen(EXTENSION)),
                                .body = g_string_new(NULL),
                                .replace = replace};
    http_transaction_set_handler(transaction, &handler, upload);
}
