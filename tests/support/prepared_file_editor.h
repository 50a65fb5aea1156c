/* Edits a prepared file as a compromised importer could: with correct checksums and compression. */
#pragma once

#include "server/scene/format_writer.h"

struct prepared_file_editor {
    GArray *tables[TABLE_COUNT]; /* those of blocks are rebuilt */
    GPtrArray *pages;            /* a decoded GByteArray for each page */
    GByteArray *texels, *details;
};

/* Loads a small valid model: a textured and a plain cylinder, in two layers and with three objects. */
void prepared_file_editor_init(struct prepared_file_editor *editor);
void prepared_file_editor_destroy(struct prepared_file_editor *editor);
GBytes *prepared_file_editor_serialize(const struct prepared_file_editor *editor);

/* Writes `bytes` to an anonymous file and calls prepared_model_open. */
const struct prepared_model *open_prepared_bytes(const void *bytes, size_t size, struct error *error);
