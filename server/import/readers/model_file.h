/* One model file of any format. */
#pragma once

#include "server/import/readers/import_context.h"

/* Reads the file in the format given by the extension of `path`, validates it, and converts its instances and
 * origin to world space. Opens `path` if `input_bytes` is NULL. Returns NULL on failure. */
struct model_file *model_file_read(struct import_context *import, const char *path, GBytes *input_bytes,
                                   const struct layer_options *options, struct error *error);

/* Returns a file without instances, for a reader that calls another reader. */
struct model_file *model_file_create(struct import_context *import, const char *path, GBytes *bytes,
                                     const struct layer_options *options);
void model_file_free(struct model_file *file);

typedef struct model_file model_file_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(model_file_t, model_file_free)

/* Applies `transform` to the instances and the origin. */
void model_file_transform(struct model_file *file, struct affine transform);

/* Adds the instances of `source` to `file`, after `transform`. */
bool model_file_add_instances(struct model_file *file, const struct model_file *source,
                              struct affine transform, struct error *error);

typedef void triangle_visitor(void *context, const struct world_triangle *triangle);

/* Calls `visit` with each triangle of each instance, after `transform`. */
void model_file_visit_triangles(const struct model_file *file, struct affine transform,
                                triangle_visitor *visit, void *context);

/* Returns the exact bounds of all triangles after `transform`. */
struct bounds model_file_compute_bounds(const struct model_file *file, struct affine transform);
