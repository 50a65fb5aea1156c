/* Runs importer processes, shares the process slots fairly among clients, and commits the results to the disk
 * cache. Event loop thread only. */
#pragma once

#include "server/registry/disk_cache.h"
#include "server/registry/importer_process.h"

/* A model file that is not in the cache. */
struct import_request {
    struct scene_source source;
    char *cache_path, *temp_path;
    GBytes *signature;  /* the cache path and the file's fingerprint */
    uint64_t file_size; /* bounds how many such imports run at once */
    GPtrArray *inputs;  /* borrows each struct prepared_model that it merges; a failure verifies them */
};

/* Copies `source` and `cache_path`. Blocks, and is thread-safe. */
struct import_request *import_request_create(const struct disk_cache *cache,
                                             const struct scene_source *source, const char *cache_path);
void import_request_free(struct import_request *request);

/* No callback runs before import_queue_submit returns, and after cancellation only `done` runs. */
struct import_listener {
    void (*started)(void *context);
    void (*progress)(void *context, const char *stage, double fraction);
    /* Called exactly once, even after cancellation. The callee owns `model`; if that is NULL, `error` gives
     * the cause. */
    void (*done)(void *context, const struct prepared_model *model, const struct error *error);
    void *context;
};

/* A zero field of `options` selects the default; `program` is required and borrowed. */
struct import_queue *import_queue_create(uv_loop_t *loop, const struct importer_options *options);
/* Every job must be done. */
void import_queue_destroy(struct import_queue *queue);

/* Fails with ERROR_BUSY if the client, or the server, has too many imports waiting. */
bool import_queue_check_capacity(const struct import_queue *queue, uint64_t client_id, struct error *error);
/* Fails with the earlier error if the same import failed recently. */
bool import_queue_check_failures(struct import_queue *queue, const struct import_request *request,
                                 struct error *error);

/* `request` is borrowed, and the result is valid, until `done`. An import that `is_one_of_many` gets fewer
 * threads, so that more run at once. */
struct import_job *import_queue_submit(struct import_queue *queue, const struct import_request *request,
                                       uint64_t client_id, bool is_one_of_many,
                                       struct import_listener listener);
void import_job_cancel(struct import_job *job);
