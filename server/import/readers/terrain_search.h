/* Finds and reads the files that a file of heights above the ground may stand on: the scene's other layers,
 * and the rasters of its own layer. */
#pragma once

#include "server/import/readers/import_context.h"

struct terrain_search {
    struct import_context *import;
    char crs[CRS_SIZE]; /* the scene's, or empty until a layer has given it one */
    GArray *layers;     /* struct terrain_layer */
};

/* Returns false if there is nothing to search. Otherwise it sets the import's layer_pivot, if the layer of
 * `file` has a placement, and the caller must call terrain_search_destroy. */
bool terrain_search_init(struct terrain_search *search, const struct model_file *file);
void terrain_search_destroy(struct terrain_search *search);

/* `file` has only its instances with absolute heights, and `placement` moves them to where they are drawn. */
typedef void terrain_file_visitor(void *context, const struct model_file *file, struct affine placement);

/* Reads each file and calls `visit` with it. Unless `region` is NULL, rasters and surveyed files outside its
 * x and z are skipped. Returns whether any was. */
bool terrain_search_visit_files(struct terrain_search *search, const struct bounds *region,
                                terrain_file_visitor *visit, void *context);

/* A survey holds what a search in `crs` would measure in the files `paths` of a layer:
 *
 *     {"crs", "file_count", "pivot": optional, "extents": optional [[min x, min z, max x, max z] or null]}
 *
 * Each extent contains the placed terrain of an equal share of consecutive files, in whole meters. Both
 * functions return a new survey, or a JSON null if the files chose a CRS although `crs` is empty. */
json_t *terrain_search_survey_pivot(struct import_context *import, const char *crs,
                                    const struct layer_options *options, GPtrArray *paths);
json_t *terrain_search_survey_terrain(struct import_context *import, const char *crs,
                                      const struct layer_options *options, GPtrArray *paths,
                                      size_t max_extent_count);
