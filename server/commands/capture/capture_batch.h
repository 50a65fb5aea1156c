/* Captures each view of a views file into a directory, and skips images that are up to date. */
#pragma once

#include "server/client/client.h"
#include "server/commands/shared/views_file.h"

struct capture_batch_options {
    const char *output_directory;
    const char *format, *extension;
    json_t *outputs;                 /* the array names of an NPZ, or NULL */
    bool overwrite;                  /* replaces files that no manifest accounts for */
    size_t shard_index, shard_count; /* selects the views with index % shard_count == shard_index */
};

struct capture_batch_counts {
    size_t captured, up_to_date, failed;
};

/* Invalid lines are logged and counted. Returns false if the batch was aborted; a second run resumes it. */
bool capture_batch_run(struct client *client, struct views_file *views,
                       const struct capture_batch_options *options, struct capture_batch_counts *counts,
                       struct error *error);
