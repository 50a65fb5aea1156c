/* Reader for OBJ, in double precision. */
#pragma once

#include "server/import/readers/import_context.h"

bool obj_read_file(struct model_file *file, struct error *error);

/* The rest is private to the obj*.c files. */

/* What tinyobjloader does not report, or must be known before it runs. */
struct obj_summary {
    GArray *colors; /* uint32_t by vertex; empty if no vertex has a color */
    size_t vertex_count;
    GPtrArray *library_names; /* the arguments of each mtllib */
    GString *header_comments;
    bool has_object_names;
};

/* Returns the statements that tinyobjloader should parse, or NULL if one is invalid. */
GBytes *obj_normalize_text(GBytes *bytes, struct obj_summary *summary, struct error *error);

/* Adds the materials of the library `name` to `materials`, which maps a name to 1 + a material index. */
void obj_read_material_library(struct model_file *file, const char *name, bool has_vertex_colors,
                               GHashTable *materials);
