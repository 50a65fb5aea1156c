#include "server/http/upload_handler.h"

#include <unistd.h>

#include "common/base/log.h"
#include "server/registry/scene_registry.h"
#include "server/storage/data_directory.h"
#include "server/storage/file_io.h"
#include "server/storage/upload_staging.h"

#define UPLOAD_CLIENT_ID UINT64_MAX /* all uploads count as one client, distinct from every session */

enum { MAX_BACKLOG_BYTES = 1024 * 1024 };

/* In execution order. All but STEP_IMPORT run on a worker. An error or disconnect skips to STEP_CLEAN. */
enum upload_step { STEP_OPEN, STEP_WRITE, STEP_FINISH, STEP_IMPORT, STEP_PUBLISH, STEP_CLEAN, STEP_DONE };

struct upload_handler {
    struct http_server *server;
    struct http_transaction *transaction; /* NULL once it has ended */
    char *id, *path, *scene;
    bool replace, shares_id;
    int64_t size, written;
    GByteArray *receive_buffer;
    struct scene_request *import;
    bool worker_active;

    /* Owned by the worker thread while `worker_active`. */
    uv_work_t work;
    enum upload_step step;
    GByteArray *write_buffer;
    struct staged_file *file;
    struct upload *upload;
    int lease; /* a descriptor, or -1 */
    bool failed;
    struct error error;
};

static bool acquire_lease(struct upload_handler *job)
{
    if (job->lease < 0)
        job->lease = staging_acquire_lease(job->server->options.data_directory, job->id, &job->error);
    return job->lease >= 0;
}

/* A replacement may use the quota that its publication will free. Only the main file, which comes last, names
 * the scene, so the other files may replace any upload, and the main file is checked for all of them. */
static int64_t get_replaced_bytes(const struct upload_handler *job)
{
    const char *data_directory = job->server->options.data_directory;
    if (!job->scene)
        return staging_get_largest_upload_bytes(data_directory);
    struct upload *replaced =
        job->replace ? upload_find(data_directory, job->scene, &(struct error){0}) : NULL;
    int64_t bytes = replaced ? staging_get_upload_bytes(replaced) : 0;
    upload_free(replaced);
    return bytes;
}

static bool open_file(struct upload_handler *job)
{
    const struct http_server_options *options = &job->server->options;
    if (job->scene && !upload_validate_name(options->data_directory, job->scene, job->replace, &job->error))
        return false;
    struct limits limits = options->limits;
    int64_t replaced_bytes = get_replaced_bytes(job);
    limits.disk_bytes += MIN(replaced_bytes, INT64_MAX - limits.disk_bytes);
    job->file =
        staging_open_file(options->data_directory, job->id, job->path, job->size, &limits, &job->error);
    /* The files of a shared id outlive this request, until the main file has arrived. */
    return job->file && (job->shares_id || acquire_lease(job));
}

/* The quota may be held by the uploads of a process that has died since the last garbage collection. */
static bool open_file_with_retry(struct upload_handler *job)
{
    bool opened = open_file(job);
    if (opened || job->file || job->error.code != ERROR_NO_SPACE)
        return opened;
    data_directory_collect_garbage(job->server->options.data_directory);
    return open_file(job);
}

static bool finish_file(struct upload_handler *job)
{
    bool finished = staging_commit_file(job->file, &job->error);
    g_clear_pointer(&job->file, staging_close_file);
    if (!finished || !job->scene)
        return finished;
    if (!acquire_lease(job))
        return false;
    job->upload =
        staging_seal_upload(job->server->options.data_directory, job->id, job->scene, job->path, &job->error);
    return job->upload;
}

/* After ERROR_EXISTS the client may resend the main file under another name, so keep the other staged
 * files. */
static void discard_upload(struct upload_handler *job)
{
    const char *data_directory = job->server->options.data_directory;
    g_clear_pointer(&job->file, staging_close_file);
    if (job->upload && job->shares_id && job->error.code == ERROR_EXISTS)
        staging_reopen_upload(data_directory, job->id, job->upload);
    else if (job->upload)
        upload_discard(job->upload);
    else if (!job->shares_id)
        staging_abort_upload(data_directory, job->id);
}

static void run_step(uv_work_t *work)
{
    struct upload_handler *job = work->data;
    switch (job->step) {
    case STEP_OPEN:
        job->failed = !open_file_with_retry(job);
        break;
    case STEP_WRITE:
        job->failed =
            !staging_write_file(job->file, job->write_buffer->data, job->write_buffer->len, &job->error);
        break;
    case STEP_FINISH:
        job->failed = !finish_file(job);
        break;
    case STEP_PUBLISH:
        job->failed =
            !upload_publish(job->server->options.data_directory, job->upload, job->replace, &job->error);
        break;
    default:
        discard_upload(job);
    }
}

static void send_response(const struct upload_handler *job)
{
    if (job->failed) {
        http_transaction_reject(job->transaction, 0, &job->error);
    } else if (job->scene) {
        json_auto_t *body = json_pack("{ss}", "name", job->scene);
        g_autofree char *json = json_dumps(body, 0);
        http_transaction_respond_copy(job->transaction, HTTP_CREATED, "application/json", json, strlen(json));
    } else {
        http_transaction_respond(job->transaction, HTTP_STATUS_NO_CONTENT, NULL);
    }
}

static void free_upload_handler(struct upload_handler *job)
{
    g_byte_array_unref(job->receive_buffer);
    g_byte_array_unref(job->write_buffer);
    if (job->lease >= 0)
        close(job->lease);
    upload_free(job->upload);
    g_free(job->id);
    g_free(job->path);
    g_free(job->scene);
    g_free(job);
}

static void start_step(struct upload_handler *job);

static enum upload_step get_next_step(const struct upload_handler *job)
{
    if (job->step == STEP_CLEAN || (job->step == STEP_PUBLISH && !job->failed))
        return STEP_DONE;
    if (job->failed)
        return STEP_CLEAN;
    if (job->step <= STEP_WRITE)
        return job->written < job->size ? STEP_WRITE : STEP_FINISH;
    return job->scene ? job->step + 1 : STEP_DONE;
}

static void on_step_done(uv_work_t *work, G_GNUC_UNUSED int status)
{
    struct upload_handler *job = work->data;
    job->worker_active = false;
    job->written += job->write_buffer->len;
    g_byte_array_set_size(job->write_buffer, 0);
    if (job->step == STEP_PUBLISH && !job->failed) {
        log_info("%s: uploaded", job->scene);
        job->server->totals.uploads++;
        http_server_notify_scene_changed(job->server, job->scene);
    }
    job->step = get_next_step(job);
    start_step(job);
}

static void on_imported(void *context, const struct scene *scene, const struct error *error)
{
    struct upload_handler *job = context;
    job->import = NULL;
    job->failed = !scene;
    if (scene)
        scene_ref_release(scene);
    else
        job->error = *error;
    job->step = get_next_step(job);
    start_step(job);
}

static void swap_buffers(struct upload_handler *job)
{
    GByteArray *empty = job->write_buffer;
    job->write_buffer = job->receive_buffer;
    job->receive_buffer = empty;
    http_transaction_set_paused(job->transaction, false);
}

/* Starts the current step, unless it is running or waiting for body data. */
static void start_step(struct upload_handler *job)
{
    if (job->worker_active || job->import)
        return;
    if (!job->transaction && job->step < STEP_CLEAN)
        job->step = STEP_CLEAN;
    if (job->step == STEP_DONE) {
        if (job->transaction)
            send_response(job);
        else
            free_upload_handler(job);
    } else if (job->step == STEP_IMPORT) {
        struct scene_listener listener = {.done = on_imported, .context = job, .client_id = UPLOAD_CLIENT_ID};
        job->import = scene_registry_validate_upload(job->server->options.registry, job->upload, &listener);
    } else if (job->step != STEP_WRITE || job->receive_buffer->len) {
        if (job->step == STEP_WRITE)
            swap_buffers(job);
        job->worker_active = true;
        uv_queue_work(job->server->options.loop, &job->work, run_step, on_step_done);
    }
}

static void on_body_chunk(void *state, const void *data, size_t size)
{
    struct upload_handler *job = state;
    g_byte_array_append(job->receive_buffer, data, size);
    if (job->receive_buffer->len >= MAX_BACKLOG_BYTES)
        http_transaction_set_paused(job->transaction, true);
    start_step(job);
}

static void on_release(void *state)
{
    struct upload_handler *job = state;
    job->transaction = NULL;
    g_clear_pointer(&job->import, scene_request_cancel);
    start_step(job);
}

void upload_handler_start(struct http_transaction *transaction, const struct upload_target *target)
{
    static const struct http_transaction_handler handler = {.on_body_chunk = on_body_chunk,
                                                            .on_release = on_release};
    struct upload_handler *job = g_new(struct upload_handler, 1);
    *job = (struct upload_handler){
        .server = transaction->connection->server,
        .transaction = transaction,
        .id = target->id ? g_strdup(target->id) : random_generate_hex(12),
        .path = g_strdup(target->path),
        .scene = g_strdup(target->scene),
        .replace = target->replace,
        .shares_id = target->id,
        .size = transaction->body_size,
        .receive_buffer = g_byte_array_new(),
        .write_buffer = g_byte_array_new(),
        .lease = -1,
        .work.data = job,
    };
    http_transaction_set_handler(transaction, &handler, job);
    start_step(job);
}
