#include "server/commands/capture/capture_batch.h"

#include <errno.h>

#include "common/base/limits.h"
#include "common/base/log.h"
#include "common/view/input_hashes.h"
#include "server/commands/capture/image_file.h"
#include "server/commands/capture/manifest.h"
#include "server/commands/shared/import_warnings.h"
#include "server/commands/shared/progress_bar.h"

/* Backpressure limit on images that are received but not yet written. */
#define MAX_UNWRITTEN_BYTES (512 * MIB)

struct capture_batch {
    struct client *client;
    struct views_file *views;
    const struct capture_batch_options *options;
    struct capture_batch_counts *counts;
    struct capture_manifest *manifest;
    GHashTable *reported_scenes; /* the hashes of the scenes whose import warnings were requested */
    struct progress_bar bar;
    size_t active_task_count;
    int64_t unwritten_bytes;
    bool stopped;
    struct error *error;
};

/* One view. If the manifest has an entry for it, the view is resolved and the file's hash is verified. It is
 * captured if there is no entry or if either hash differs. */
struct capture_task {
    struct capture_batch *batch;
    size_t line_number;
    char name[32];
    json_t *view, *camera, *input_hashes, *manifest_entry;
    char source_hash[SHA256_HEX_SIZE];

    /* Owned by the worker thread while `work` is queued. */
    uv_work_t work;
    GBytes *bytes;
    json_t *previous_entries; /* what the directory's manifests record for `name` */
    char sha256[SHA256_HEX_SIZE];
    bool succeeded;
    struct error error;
};

static void abort_batch(struct capture_batch *batch, const struct error *error)
{
    if (!batch->stopped)
        *batch->error = *error;
    batch->stopped = true;
}

static void report_line_error(struct capture_batch *batch, size_t line_number, const struct error *error)
{
    progress_bar_hide(&batch->bar);
    log_error("%s, line %zu: %s", views_file_get_name(batch->views), line_number, error->message);
    batch->counts->failed++;
}

static void finish_task(struct capture_task *task)
{
    struct capture_batch *batch = task->batch;
    const struct capture_batch_counts *counts = batch->counts;
    batch->active_task_count--;
    progress_bar_show(&batch->bar, counts->captured + counts->up_to_date + counts->failed, counts->captured,
                      views_file_estimate_count(batch->views) / batch->options->shard_count);
    json_decref(task->view);
    json_decref(task->camera);
    json_decref(task->input_hashes);
    json_decref(task->manifest_entry);
    json_decref(task->previous_entries);
    g_bytes_unref(task->bytes);
    g_free(task);
}

static void on_scene_info(void *user, const struct client_reply *reply)
{
    struct capture_batch *batch = user;
    batch->active_task_count--;
    progress_bar_hide(&batch->bar);
    import_warnings_log(json_string_value(json_object_get(reply->result, "name")),
                        json_object_get(reply->result, "report"));
}

static void request_import_warnings(struct capture_batch *batch, json_t *view, const char *scene_hash)
{
    if (!scene_hash || !g_hash_table_add(batch->reported_scenes, g_strdup(scene_hash)))
        return;
    batch->active_task_count++;
    client_send(batch->client, "scene.info", json_pack("{sO}", "view", view), on_scene_info, batch);
}

/* Hashes the image's inputs: the complete view, the scene with its added layers, and the weather. */
static void compute_source_hash(struct capture_task *task, json_t *complete_view, json_t *scene_hash)
{
    json_t *outputs = task->batch->options->outputs;
    json_auto_t *view = json_copy(complete_view);
    /* `outputs` replaces the view's output, which the result of capture sets to any one of them. */
    if (outputs)
        json_object_del(view, "output");
    json_auto_t *source = json_pack("[O?O?O*]", view, scene_hash, outputs);
    const char *label;
    json_t *hash;
    json_object_foreach(task->input_hashes, label, hash)
    {
        if (input_hashes_is_weather_label(label))
            json_array_append(source, hash);
    }
    g_autofree char *text = json_dumps(source, JSON_COMPACT);
    sha256_compute_hex(text, strlen(text), task->source_hash);
}

/* Reads what the results of capture and view.resolve share. For an error reply, frees the task and returns
 * false. */
static bool accept_reply(struct capture_task *task, const struct client_reply *reply)
{
    if (reply->error) {
        if (reply->is_fatal)
            abort_batch(task->batch, reply->error);
        else
            report_line_error(task->batch, task->line_number, reply->error);
        finish_task(task);
        return false;
    }
    json_t *resolved = json_object_get(reply->result, "resolved");
    json_t *scene_hash = json_object_get(resolved, "scene_hash");
    request_import_warnings(task->batch, task->view, json_string_value(scene_hash));
    json_decref(task->camera);
    json_decref(task->input_hashes);
    task->camera = json_incref(json_object_get(resolved, "camera"));
    task->input_hashes = json_incref(json_object_get(reply->result, "input_hashes"));
    compute_source_hash(task, json_object_get(reply->result, "view"), scene_hash);
    return true;
}

/* Returns the names of a file's outputs, separated by commas. Free it with g_free. */
static char *describe_outputs(json_t *view, json_t *outputs)
{
    const char *output = json_string_value(json_object_get(view, "output"));
    GString *names = g_string_new(outputs ? "" : output ? output : "color");
    for (size_t i = 0; i < json_array_size(outputs); i++)
        g_string_append_printf(names, "%s%s", i ? "," : "", json_string_value(json_array_get(outputs, i)));
    return g_string_free(names, FALSE);
}

/* An existing file may be replaced only if a manifest shows that a capture wrote it, for the same outputs. */
static bool check_replaceable(struct capture_task *task)
{
    const struct capture_batch_options *options = task->batch->options;
    char sha256[SHA256_HEX_SIZE];
    enum image_file_state state =
        image_file_compare(options->output_directory, task->name, task->bytes, sha256);
    /* An identical file has no entry if its run was killed before it could record one. */
    if (state == IMAGE_FILE_MISSING || state == IMAGE_FILE_IDENTICAL)
        return true;

    g_autofree char *cause =
        g_strdup(json_array_size(task->previous_entries) ? "has changed since it was captured"
                                                         : "is in no manifest of a capture");
    g_autofree char *outputs = describe_outputs(task->view, options->outputs);
    for (size_t i = 0; i < json_array_size(task->previous_entries); i++) {
        json_t *entry = json_array_get(task->previous_entries, i);
        if (!g_str_equal(sha256, json_string_value(json_object_get(entry, "sha256")))) {
            if (state == IMAGE_FILE_DAMAGED)
                return true;
            continue;
        }
        g_autofree char *previous_outputs =
            describe_outputs(json_object_get(entry, "view"), json_object_get(entry, "outputs"));
        if (g_str_equal(outputs, previous_outputs))
            return true;
        g_free(cause);
        cause = g_strdup_printf("holds the output %s, not %s", previous_outputs, outputs);
    }
    return error_set(&task->error, ERROR_EXISTS,
                     "%s/%s %s; choose another --out, or replace it with --overwrite",
                     options->output_directory, task->name, cause);
}

static void write_file(uv_work_t *work)
{
    struct capture_task *task = work->data;
    const struct capture_batch_options *options = task->batch->options;
    sha256_compute_hex(g_bytes_get_data(task->bytes, NULL), g_bytes_get_size(task->bytes), task->sha256);
    task->succeeded = (options->overwrite || check_replaceable(task)) &&
                      image_file_write(options->output_directory, task->name, task->bytes, &task->error);
}

static bool add_manifest_entry(struct capture_task *task)
{
    json_auto_t *entry =
        json_pack("{ss ss ss sO sO* sO* sO* sO*}", "file", task->name, "sha256", task->sha256, "source",
                  task->source_hash, "view", task->view, "outputs", task->batch->options->outputs,
                  "intrinsics", json_object_get(task->camera, "intrinsics"), "world_from_camera",
                  json_object_get(task->camera, "world_from_camera"), "input_hashes", task->input_hashes);
    return capture_manifest_add(task->batch->manifest, entry, &task->error);
}

static void on_written(uv_work_t *work, G_GNUC_UNUSED int status)
{
    struct capture_task *task = work->data;
    struct capture_batch *batch = task->batch;
    batch->unwritten_bytes -= (int64_t)g_bytes_get_size(task->bytes);
    if (task->succeeded && add_manifest_entry(task))
        batch->counts->captured++;
    else
        abort_batch(batch, &task->error);
    finish_task(task);
}

static void on_captured(void *user, const struct client_reply *reply)
{
    struct capture_task *task = user;
    if (!accept_reply(task, reply))
        return;
    task->previous_entries = capture_manifest_find_all(task->batch->manifest, task->name);
    task->bytes = reply->payload ? g_bytes_ref(reply->payload) : g_bytes_new(NULL, 0);
    task->batch->unwritten_bytes += (int64_t)g_bytes_get_size(task->bytes);
    uv_queue_work(client_get_loop(task->batch->client), &task->work, write_file, on_written);
}

static void request_capture(struct capture_task *task)
{
    const struct capture_batch_options *options = task->batch->options;
    json_t *params =
        json_pack("{sO ss sO*}", "view", task->view, "format", options->format, "outputs", options->outputs);
    client_send(task->batch->client, "capture", params, on_captured, task);
}

static const char *get_manifest_string(const struct capture_task *task, const char *key)
{
    return json_string_value(json_object_get(task->manifest_entry, key));
}

static void check_file(uv_work_t *work)
{
    struct capture_task *task = work->data;
    task->succeeded = image_file_has_hash(task->batch->options->output_directory, task->name,
                                          get_manifest_string(task, "sha256"));
}

static void on_checked(uv_work_t *work, G_GNUC_UNUSED int status)
{
    struct capture_task *task = work->data;
    if (!task->succeeded) {
        request_capture(task);
        return;
    }
    g_strlcpy(task->sha256, get_manifest_string(task, "sha256"), sizeof task->sha256);
    if (add_manifest_entry(task))
        task->batch->counts->up_to_date++;
    else
        abort_batch(task->batch, &task->error);
    finish_task(task);
}

static void on_resolved(void *user, const struct client_reply *reply)
{
    struct capture_task *task = user;
    if (!accept_reply(task, reply))
        return;
    if (g_strcmp0(task->source_hash, get_manifest_string(task, "source")) == 0)
        uv_queue_work(client_get_loop(task->batch->client), &task->work, check_file, on_checked);
    else
        request_capture(task);
}

/* The result of view.resolve has the hash of the weather only if the view's output needs it. */
static void request_resolved_view(struct capture_task *task)
{
    json_t *view = json_copy(task->view), *first_output = json_array_get(task->batch->options->outputs, 0);
    if (first_output)
        json_object_set(view, "output", first_output);
    client_send(task->batch->client, "view.resolve", json_pack("{so}", "view", view), on_resolved, task);
}

static bool is_in_shard(const struct capture_batch *batch, size_t view_index)
{
    return view_index % batch->options->shard_count == batch->options->shard_index;
}

static void start_task(struct capture_batch *batch, const struct view_line *line)
{
    if (!is_in_shard(batch, line->index)) {
        json_decref(line->view);
        return;
    }
    if (!line->view) {
        report_line_error(batch, line->line_number, &line->error);
        return;
    }
    struct capture_task *task = g_new(struct capture_task, 1);
    *task = (struct capture_task){
        .batch = batch, .line_number = line->line_number, .view = line->view, .work.data = task};
    g_snprintf(task->name, sizeof task->name, "%06zu.%s", line->index, batch->options->extension);
    task->manifest_entry = capture_manifest_find(batch->manifest, task->name);
    batch->active_task_count++;
    if (task->manifest_entry)
        request_resolved_view(task);
    else
        request_capture(task);
}

static void run_loop_once(struct capture_batch *batch)
{
    struct error error;
    if (!client_run_once(batch->client, &error))
        abort_batch(batch, &error);
}

static void submit_views(struct capture_batch *batch)
{
    /* Twice the servers' capacity, to allow for tasks that are waiting for disk I/O. */
    size_t max_active_tasks = 2 * client_get_capacity(batch->client);
    while (!batch->stopped) {
        if (batch->active_task_count >= max_active_tasks || batch->unwritten_bytes > MAX_UNWRITTEN_BYTES) {
            run_loop_once(batch);
            continue;
        }
        struct view_line line;
        switch (views_file_read_line(batch->views, &line)) {
        case VIEWS_LINE:
            start_task(batch, &line);
            break;
        case VIEWS_WAITING:
            uv_run(client_get_loop(batch->client), UV_RUN_NOWAIT);
            break;
        case VIEWS_FAILED:
            abort_batch(batch, &line.error);
            break;
        case VIEWS_END:
            return;
        }
    }
}

static struct capture_manifest *open_manifest(const struct capture_batch_options *options,
                                              struct error *error)
{
    if (g_mkdir_with_parents(options->output_directory, 0777) != 0) {
        error_set(error, ERROR_SYSTEM, "cannot create the directory %s: %s", options->output_directory,
                  g_strerror(errno));
        return NULL;
    }
    return capture_manifest_open(options->output_directory, options->shard_index, options->shard_count,
                                 options->overwrite, error);
}

/* Decides for an entry that this run neither captured nor found up to date. */
static bool is_entry_stale(void *user, json_t *entry)
{
    const struct capture_batch *batch = user;
    json_t *hashes = json_object_get(entry, "input_hashes");
    if (input_hashes_find_conflict(hashes, client_get_input_hashes(batch->client)))
        return true;
    if (batch->stopped || batch->counts->captured + batch->counts->up_to_date == 0)
        return false;
    char *suffix;
    size_t index = g_ascii_strtoull(json_string_value(json_object_get(entry, "file")), &suffix, 10);
    bool is_view_removed = index >= views_file_estimate_count(batch->views) && is_in_shard(batch, index) &&
                           *suffix == '.' && g_str_equal(suffix + 1, batch->options->extension);
    /* Without hashes, nothing shows that the image is of the current inputs. */
    return is_view_removed || !hashes;
}

bool capture_batch_run(struct client *client, struct views_file *views,
                       const struct capture_batch_options *options, struct capture_batch_counts *counts,
                       struct error *error)
{
    *counts = (struct capture_batch_counts){0};
    struct capture_batch batch = {
        .client = client, .views = views, .options = options, .counts = counts, .error = error};
    batch.manifest = open_manifest(options, error);
    if (!batch.manifest)
        return false;
    g_autoptr(GHashTable) reported_scenes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    batch.reported_scenes = reported_scenes;
    submit_views(&batch);
    while (batch.active_task_count)
        run_loop_once(&batch);
    progress_bar_hide(&batch.bar);
    struct error manifest_error;
    if (!capture_manifest_finish(batch.manifest, is_entry_stale, &batch, &manifest_error))
        abort_batch(&batch, &manifest_error);
    capture_manifest_close(batch.manifest);
    return !batch.stopped;
}
