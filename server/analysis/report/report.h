/* Creates a study's files: the report, its figures, and the tables. The figures are ray traced, so they agree
 * with the measurements and are the same on every machine. */
#pragma once

#include "server/analysis/study/study.h"

/* Returns a new array of {name, media_type, offset, size}, which index `payload`. Adds to the study's notes.
 * On failure, sets study->task->error and returns NULL. */
json_t *report_create_files(struct study *study, double progress_start, struct shared_buffer **payload);
