/* Imports a list of files in parallel, and reports their combined progress. Only one of them waits in the
 * queue at a time, so that the client's other imports take turns with them. Event loop thread only. */
#pragma once

#include "server/registry/import_queue.h"

struct import_batch_listener {
    void (*progress)(void *context, const char *stage, double fraction);
    /* Called exactly once, even after cancellation, and never synchronously. `error` is NULL on success. */
    void (*done)(void *context, const struct error *error);
    void *context;
};

/* `requests` (struct import_request, at least one) and `models` are borrowed, and the result is valid, until
 * `done`. Each imported model is inserted into `models` under a copy of its cache path. The first failure
 * cancels the other imports. */
struct import_batch *import_batch_start(struct import_queue *queue, const GPtrArray *requests,
                                        GHashTable *models, uint64_t client_id,
                                        struct import_batch_listener listener);
void import_batch_cancel(struct import_batch *batch);
/* True once any importer has started. */
bool import_batch_has_started(const struct import_batch *batch);
