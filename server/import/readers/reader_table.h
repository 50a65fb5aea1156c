/* The reader of each model format. */
#pragma once

#include "server/import/readers/import_context.h"

struct format_reader {
    bool (*read)(struct model_file *file, struct error *error);
    bool is_container; /* it reads its members with model_file_read, so the result is in world space */
};

/* Sets file->format and the report's "format" from the extension, or from the content if the extension is
 * generic. Returns NULL if the file is empty or has no reader. */
const struct format_reader *reader_table_find_reader(struct model_file *file, struct error *error);

/* Returns the format that the start of `bytes` indicates for a file with a generic extension, or
 * FORMAT_UNKNOWN. */
enum model_format reader_table_detect_content(GBytes *bytes);
