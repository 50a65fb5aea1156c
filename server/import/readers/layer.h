/* Positions a model file in the world and adds it to the model as a layer. */
#pragma once

#include "server/import/readers/import_context.h"

/* Returns the rotation and scale of `options`, about the origin. */
struct affine layer_compute_linear_placement(const struct layer_options *options);
/* Returns the transform that the anchor, rotation and scale of `options` describe, about `pivot`. */
struct affine layer_compute_placement(const struct layer_options *options, const double pivot[3]);
/* The same about the origin of `file`, or else the bottom center of layer_compute_source_bounds. */
struct affine layer_compute_file_placement(const struct model_file *file,
                                           const struct layer_options *options);
/* Returns the bounds of `file` before the placement. If it was put on the terrain for the import's
 * layer_pivot, their floor is that pivot's, so that raising the file does not change its placement. */
struct bounds layer_compute_source_bounds(const struct model_file *file);

/* Adds the instances of `file` as a layer, copies its report into `report`, and sets the model's site if that
 * is unset. */
bool layer_add_to_model(const struct model_file *file, const struct layer_options *options, json_t *report,
                        struct error *error);

/* Whether the layer is moved, turned or scaled. */
bool layer_has_placement(const struct layer_options *options);
/* Whether its position or origin has a height other than 0, so that it does not stand on other layers. */
bool layer_has_explicit_height(const struct layer_options *options);
