/* Builds the tables of a model's objects. */
#pragma once

#include "server/import/preprocess/model_bounds.h"
#include "server/scene/format_writer.h"

/* Gives every triangle an object, drops the objects without triangles, and writes the others in order. Then
 * every instance has an `object`, or else all parts of its mesh have `objects`; and the handles in `model`
 * are 1 + an index into the written table, not into model->objects. */
bool object_table_write(struct model *model, const struct mesh_bounds *mesh_bounds,
                        struct format_writer *writer, struct error *error);
