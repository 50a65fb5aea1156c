/* Streams a PUT body into storage. A main model file is then imported and published as a scene. File I/O runs
 * on worker threads, and reading pauses while MAX_BACKLOG_BYTES are unwritten. */
#pragma once

#include "server/http/transaction.h"

struct upload_target {
    const char *id;    /* the id of a multi-file upload, or NULL */
    const char *path;  /* within the upload */
    const char *scene; /* the name to publish, or NULL for an auxiliary file */
    bool replace;
};

/* Handles the rest of `transaction`, including the response. Copies `target`. */
void upload_handler_start(struct http_transaction *transaction, const struct upload_target *target);
