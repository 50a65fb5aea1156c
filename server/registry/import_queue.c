#include "server/registry/import_queue.h"

#include <sys/stat.h>
#include <unistd.h>

#include "common/base/limits.h"
#include "common/base/memory_limit.h"
#include "server/budget/budget.h"
#include "server/scene/file_fingerprint.h"

#define DEFAULT_IMPORT_SECONDS 900
#define MAX_WAITING_PER_CLIENT 64
#define MAX_WAITING 1024
#define RETRY_MS 2000
#define RETRY_FACTOR 10 /* multiplies the failed import's duration */
/* A slot is two cores and the memory for about this many bytes of input. */
#define SLOT_FILE_BYTES (64 * MIB)
#define SLOT_CORES 2
#define SLOT_MEMORY_BYTES GIB
#define THREADS_PER_CORE 2 /* keeps the cores busy while some processes read their files on one thread */

struct import_queue {
    uv_loop_t *loop;
    struct importer_options options;
    uint64_t slots_per_client; /* half of the pool, whose policy keeps the rest for other clients */
    struct budget_pool *slots;
    unsigned waiting_count;
    GHashTable *failures; /* import_request.signature to struct import_failure */
};

/* A negative cache entry, which keeps repeated requests from rerunning a failing import. It expires because
 * the cause may be a missing dependency that is added later. */
struct import_failure {
    struct error error;
    uint64_t expiry_ms;
};

struct import_job {
    struct import_queue *queue;
    const struct import_request *request;
    struct import_listener listener;
    struct budget_claim claim;
    unsigned thread_count;
    bool is_waiting, is_cancelled;
    struct importer_process *importer;
    uint64_t started_ms;
    uv_work_t work;
    /* These belong to the thread pool while `work` runs. */
    const struct prepared_model *model;
    bool has_damaged_input;
    struct error error; /* code is 0 until a failure */
};

struct import_request *import_request_create(const struct disk_cache *cache,
                                             const struct scene_source *source, const char *cache_path)
{
    GString *signature = g_string_new(cache_path);
    struct stat status = {0};
    if (source->path) {
        file_fingerprint_append(signature, source->path, INT64_MAX);
        stat(source->path, &status);
    }
    struct import_request *request = g_new(struct import_request, 1);
    *request = (struct import_request){scene_source_copy(source),        g_strdup(cache_path),
                                       disk_cache_make_temp_path(cache), g_string_free_to_bytes(signature),
                                       (uint64_t)status.st_size,         g_ptr_array_new()};
    return request;
}

void import_request_free(struct import_request *request)
{
    scene_source_clear(&request->source);
    g_free(request->cache_path);
    g_free(request->temp_path);
    g_bytes_unref(request->signature);
    g_ptr_array_unref(request->inputs);
    g_free(request);
}

struct import_queue *import_queue_create(uv_loop_t *loop, const struct importer_options *options)
{
    struct import_queue *queue = g_new0(struct import_queue, 1);
    queue->loop = loop;
    queue->options = *options;
    if (options->memory_bytes == 0) /* a quarter is reserved for the server */
        queue->options.memory_bytes = memory_limit_get_host_bytes() / 4 * 3;
    if (options->timeout_seconds == 0)
        queue->options.timeout_seconds = DEFAULT_IMPORT_SECONDS;
    queue->slots_per_client =
        MAX(2, MIN(uv_available_parallelism() / SLOT_CORES, queue->options.memory_bytes / SLOT_MEMORY_BYTES));
    queue->slots = budget_create_pool(2 * queue->slots_per_client, BUDGET_KEEP_HEADROOM);
    queue->failures =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free);
    return queue;
}

void import_queue_destroy(struct import_queue *queue)
{
    budget_destroy_pool(queue->slots);
    g_hash_table_unref(queue->failures);
    g_free(queue);
}

bool import_queue_check_capacity(const struct import_queue *queue, uint64_t client_id, struct error *error)
{
    unsigned client_count = budget_count_client_waiting(queue->slots, client_id);
    if (client_count >= MAX_WAITING_PER_CLIENT)
        return error_set(error, ERROR_BUSY,
                         "this client has %u imports waiting, which is the limit; retry later", client_count);
    return client_count == 0 || queue->waiting_count < MAX_WAITING ||
           error_set(error, ERROR_BUSY, "the import queue is full (%d scenes); retry later", MAX_WAITING);
}

bool import_queue_check_failures(struct import_queue *queue, const struct import_request *request,
                                 struct error *error)
{
    const struct import_failure *failure = g_hash_table_lookup(queue->failures, request->signature);
    if (!failure || failure->expiry_ms <= uv_now(queue->loop))
        return true;
    *error = failure->error;
    return false;
}

static gboolean has_expired(G_GNUC_UNUSED void *signature, void *failure, void *loop)
{
    return ((struct import_failure *)failure)->expiry_ms <= uv_now(loop);
}

static void record_failure(const struct import_job *job)
{
    struct import_queue *queue = job->queue;
    uint64_t now = uv_now(queue->loop);
    struct import_failure failure = {job->error, now + RETRY_MS + RETRY_FACTOR * (now - job->started_ms)};
    g_hash_table_foreach_remove(queue->failures, has_expired, queue->loop);
    g_hash_table_insert(queue->failures, g_bytes_ref(job->request->signature),
                        g_memdup2(&failure, sizeof failure));
}

static void commit_output(uv_work_t *work)
{
    struct import_job *job = work->data;
    if (job->error.code == 0)
        job->model = disk_cache_commit_model(job->request->temp_path, job->request->cache_path, &job->error);
    unlink(job->request->temp_path);
    for (guint i = 0; job->error.code == ERROR_SYSTEM && i < job->request->inputs->len; i++)
        job->has_damaged_input |= !prepared_model_verify_blocks(job->request->inputs->pdata[i]);
}

static void on_output_committed(uv_work_t *work, G_GNUC_UNUSED int status)
{
    struct import_job *job = work->data;
    if (!job->model && !job->is_cancelled && !job->has_damaged_input)
        record_failure(job);
    job->listener.done(job->listener.context, job->model, job->model ? NULL : &job->error);
    g_free(job);
}

static void start_granted_jobs(struct import_queue *queue);

static void on_importer_exited(void *context, const struct error *error)
{
    struct import_job *job = context;
    job->importer = NULL;
    if (error)
        job->error = *error;
    uv_queue_work(job->queue->loop, &job->work, commit_output, on_output_committed);
    budget_release(&job->claim);
    start_granted_jobs(job->queue);
}

static void on_importer_progress(void *context, const char *stage, double fraction)
{
    struct import_job *job = context;
    if (!job->is_cancelled)
        job->listener.progress(job->listener.context, stage, fraction);
}

static void on_importer_started(void *context)
{
    struct import_job *job = context;
    if (!job->is_cancelled)
        job->listener.started(job->listener.context);
}

static void start_granted_jobs(struct import_queue *queue)
{
    for (struct budget_claim *claim; (claim = budget_grant_next(queue->slots));) {
        struct import_job *job = claim->owner;
        struct importer_options options = queue->options;
        options.thread_count = job->thread_count;
        job->is_waiting = false;
        queue->waiting_count--;
        job->started_ms = uv_now(queue->loop);
        job->importer = importer_process_start(
            queue->loop, &options, &job->request->source, job->request->inputs, job->request->temp_path,
            (struct importer_listener){on_importer_exited, on_importer_progress, on_importer_started, job});
    }
}

struct import_job *import_queue_submit(struct import_queue *queue, const struct import_request *request,
                                       uint64_t client_id, bool is_one_of_many,
                                       struct import_listener listener)
{
    /* An import with every core takes half of the client's slots, so a large model does not block a small
     * one. */
    uint64_t slots = is_one_of_many ? MIN(1 + request->file_size / SLOT_FILE_BYTES, queue->slots_per_client)
                                    : queue->slots_per_client / 2;
    uint64_t thread_count =
        (uint64_t)THREADS_PER_CORE * uv_available_parallelism() * slots / queue->slots_per_client;
    struct import_job *job = g_new(struct import_job, 1);
    *job = (struct import_job){.queue = queue,
                               .request = request,
                               .listener = listener,
                               .claim.owner = job,
                               .thread_count = is_one_of_many ? (unsigned)thread_count : 0,
                               .is_waiting = true,
                               .work.data = job};
    queue->waiting_count++;
    budget_enqueue(queue->slots, &job->claim, client_id, slots);
    start_granted_jobs(queue);
    return job;
}

void import_job_cancel(struct import_job *job)
{
    job->is_cancelled = true;
    if (job->importer)
        importer_process_kill(job->importer);
    if (job->is_waiting) {
        job->is_waiting = false;
        job->queue->waiting_count--;
        budget_release(&job->claim);
        error_set(&job->error, ERROR_CANCELLED, "the import was cancelled");
        uv_queue_work(job->queue->loop, &job->work, commit_output, on_output_committed);
    }
}
