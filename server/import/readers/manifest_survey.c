#include "server/import/readers/manifest_survey.h"

#include "server/import/readers/layer.h"
#include "server/import/readers/model_file.h"
#include "server/import/readers/scratch_import.h"
#include "server/import/readers/terrain_search.h"

#define MAX_EXTENT_COUNT 512 /* for all layers; the settings of a tile are one command-line argument */

static void read_first_file(struct scratch_import *scratch, const GPtrArray *paths,
                            const struct layer_options *options)
{
    scratch->import.source_crs = scratch->parent->source_crs;
    scratch->import.purpose = READ_FOR_BOUNDS;
    struct error error;
    for (guint i = 0; i < paths->len && !scratch->file; i++) {
        scratch->file = model_file_read(&scratch->import, paths->pdata[i], NULL, options, &error);
        if (!scratch->file && !g_str_has_prefix(error.message, NO_TRIANGLES_MESSAGE))
            return;
    }
}

/* The first file with triangles stands for the layer. */
static bool uses_terrain(struct import_context *import, const GPtrArray *paths,
                         const struct layer_options *options)
{
    struct scratch_import scratch;
    scratch_import_begin(&scratch, import, import->model->crs);
    read_first_file(&scratch, paths, options);
    bool is_used = scratch.file && scratch.file->uncertain_bases && !layer_has_placement(options);
    for (guint i = 0; scratch.file && i < scratch.file->instances->len; i++)
        is_used |= import_get_instance(scratch.file, i)->is_above_ground;
    scratch_import_end(&scratch);
    return is_used;
}

/* Returns in `crs` the one that the server is expected to choose. A tile ignores a survey in another. */
static void predict_crs(struct import_context *import, const char *manifest_path, json_t *layers,
                        char crs[CRS_SIZE])
{
    g_strlcpy(crs, import->model->crs, CRS_SIZE);
    for (void *iterator = json_object_iter(layers); iterator && !*crs;
         iterator = json_object_iter_next(layers, iterator)) {
        struct layer_options options;
        if (!scratch_import_parse_layer(import, json_object_iter_value(iterator), &options) ||
            options.anchor != ANCHOR_NONE)
            continue;
        g_autoptr(GPtrArray) paths = scratch_import_list_files(import, manifest_path, options.model);
        struct scratch_import scratch;
        scratch_import_begin(&scratch, import, "");
        read_first_file(&scratch, paths, &options);
        g_strlcpy(crs, scratch.model.crs, CRS_SIZE);
        scratch_import_end(&scratch);
    }
}

/* Layers of several files are the only ones that a survey makes faster. */
static json_t *survey_other_layers(struct import_context *import, const char *manifest_path,
                                   const json_t *other_layers, const char *crs)
{
    json_t *surveys = json_array();
    for (size_t i = 0; i < json_array_size(other_layers); i++) {
        struct layer_options options;
        g_autoptr(GPtrArray) paths =
            scratch_import_parse_layer(import, json_array_get(other_layers, i), &options)
                ? scratch_import_list_files(import, manifest_path, options.model)
                : g_ptr_array_new();
        json_array_append_new(surveys, paths->len > 1 ? terrain_search_survey_terrain(
                                                            import, crs, &options, paths,
                                                            MAX_EXTENT_COUNT / json_array_size(other_layers))
                                                      : json_null());
    }
    return surveys;
}

void manifest_survey_add_to_tile(struct import_context *import, const char *manifest_path, json_t *layers,
                                 GPtrArray *paths, json_t *tile)
{
    const json_t *other_layers = json_object_get(tile, "other_layers");
    struct layer_options options;
    if (paths->len < 2 || !scratch_import_parse_layer(import, json_object_get(tile, "layer"), &options))
        return;
    bool has_shared_pivot = json_object_get(tile, "layer_model") && layer_has_placement(&options) &&
                            options.anchor != ANCHOR_ORIGIN;
    if ((!has_shared_pivot && !other_layers) || !uses_terrain(import, paths, &options))
        return;
    char crs[CRS_SIZE];
    predict_crs(import, manifest_path, layers, crs);
    if (has_shared_pivot)
        json_object_set_new(tile, "layer_survey", terrain_search_survey_pivot(import, crs, &options, paths));
    if (other_layers)
        json_object_set_new(tile, "other_surveys",
                            survey_other_layers(import, manifest_path, other_layers, crs));
}
