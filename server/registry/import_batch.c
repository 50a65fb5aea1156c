#include "server/registry/import_batch.h"

#include "server/scene/scene_builder.h"

#define PROGRESS_INTERVAL_US 200000

struct batch_item {
    struct import_batch *batch;
    const struct import_request *request;
    struct import_job *job; /* NULL unless it is waiting or running */
    bool has_started;
    double fraction;
};

struct import_batch {
    struct import_queue *queue;
    GHashTable *models;
    uint64_t client_id;
    struct import_batch_listener listener;
    bool has_started;
    guint item_count, submitted_count, done_count;
    double total_bytes, processed_bytes;
    int64_t reported_us;
    uint64_t triangle_count, object_count, tile_count;
    struct error error; /* code is 0 until a failure or the cancellation */
    struct batch_item items[];
};

static double get_progress_weight(const struct import_request *request)
{
    return (double)request->file_size + 1;
}

static void on_item_progress(void *context, const char *stage, double fraction)
{
    struct batch_item *item = context;
    struct import_batch *batch = item->batch;
    if (batch->item_count == 1) {
        batch->listener.progress(batch->listener.context, stage, fraction);
        return;
    }
    batch->processed_bytes += (fraction - item->fraction) * get_progress_weight(item->request);
    item->fraction = fraction;
    if (g_get_monotonic_time() - batch->reported_us < PROGRESS_INTERVAL_US)
        return;
    batch->reported_us = g_get_monotonic_time();
    g_autofree char *label =
        g_strdup_printf(item->request->inputs->len > 0 ? "merged %u of %u groups of distant tiles"
                                                       : "prepared %u of %u files",
                        batch->done_count, batch->item_count);
    batch->listener.progress(batch->listener.context, label,
                             CLAMP(batch->processed_bytes / batch->total_bytes, 0, 1));
}

static void fail_batch(struct import_batch *batch, const struct error *error)
{
    if (batch->error.code != 0)
        return;
    batch->error = *error;
    for (guint i = 0; i < batch->submitted_count; i++)
        if (batch->items[i].job)
            import_job_cancel(batch->items[i].job);
}

/* Checks the limits after each file, so that a scene that exceeds them is refused early. */
static void add_model(struct import_batch *batch, const struct batch_item *item,
                      const struct prepared_model *model)
{
    struct error error;
    g_hash_table_insert(batch->models, g_strdup(item->request->cache_path), (void *)model);
    batch->triangle_count += model->summary->triangle_count;
    batch->object_count += model->object_count;
    batch->tile_count += model->tile_count;
    batch->processed_bytes += (1 - item->fraction) * get_progress_weight(item->request);
    if (!scene_check_limits(batch->triangle_count, batch->object_count, batch->tile_count, &error))
        fail_batch(batch, &error);
}

static void on_item_started(void *context);

static void on_item_done(void *context, const struct prepared_model *model, const struct error *error)
{
    struct batch_item *item = context;
    struct import_batch *batch = item->batch;
    item->job = NULL;
    batch->done_count++;
    if (model) {
        add_model(batch, item, model);
        on_item_started(item);
    } else {
        fail_batch(batch, error);
    }
    if (batch->done_count < batch->submitted_count)
        return;
    batch->listener.done(batch->listener.context, batch->error.code != 0 ? &batch->error : NULL);
    g_free(batch);
}

static void submit_next_item(struct import_batch *batch)
{
    struct batch_item *item = &batch->items[batch->submitted_count++];
    item->job =
        import_queue_submit(batch->queue, item->request, batch->client_id, batch->item_count > 1,
                            (struct import_listener){on_item_started, on_item_progress, on_item_done, item});
}

static void on_item_started(void *context)
{
    struct batch_item *item = context;
    struct import_batch *batch = item->batch;
    if (!item->has_started && batch->error.code == 0 && batch->submitted_count < batch->item_count)
        submit_next_item(batch);
    item->has_started = batch->has_started = true;
}

struct import_batch *import_batch_start(struct import_queue *queue, const GPtrArray *requests,
                                        GHashTable *models, uint64_t client_id,
                                        struct import_batch_listener listener)
{
    struct import_batch *batch = g_malloc0(sizeof *batch + requests->len * sizeof *batch->items);
    *batch = (struct import_batch){.queue = queue,
                                   .models = models,
                                   .client_id = client_id,
                                   .listener = listener,
                                   .item_count = requests->len};
    for (guint i = 0; i < requests->len; i++) {
        batch->items[i] = (struct batch_item){.batch = batch, .request = requests->pdata[i]};
        batch->total_bytes += get_progress_weight(requests->pdata[i]);
    }
    submit_next_item(batch);
    return batch;
}

void import_batch_cancel(struct import_batch *batch)
{
    fail_batch(batch, &(struct error){ERROR_CANCELLED, "the import was cancelled"});
}

bool import_batch_has_started(const struct import_batch *batch)
{
    return batch->has_started;
}
