#include "server/import/readers/manifest_plan.h"

#include <sys/stat.h>

#include "common/base/limits.h"
#include "common/base/model_formats.h"
#include "common/schema/field_descriptor.h"
#include "server/import/readers/file_resolver.h"
#include "server/import/readers/layer.h"
#include "server/import/readers/layer_files.h"
#include "server/import/readers/manifest_survey.h"
#include "server/import/readers/model_file.h"

#define SINGLE_MODEL_MAX_BYTES (100 * MIB) /* in all files of a scene file */

struct plan_builder {
    struct import_context *import;
    const char *path;
    json_t *layers;
    size_t file_count;
    int64_t total_bytes;
    bool has_expanded_layer;
};

json_t *manifest_list_other_layers(json_t *layers, const json_t *layer)
{
    json_t *others = json_array();
    for (void *iterator = json_object_iter(layers); iterator;
         iterator = json_object_iter_next(layers, iterator))
        if (json_object_iter_value(iterator) != layer)
            json_array_append(others, json_object_iter_value(iterator));
    return others;
}

/* JSON strings are UTF-8, and paths need not be. */
static json_t *encode_path(const char *path)
{
    g_autofree char *escaped = g_uri_escape_string(path, "/", FALSE);
    return json_string(escaped);
}

static json_t *describe_files(struct plan_builder *builder, const GPtrArray *paths, bool *needs_terrain)
{
    json_t *files = json_array();
    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        struct stat status;
        if (file_resolver_is_path_allowed(builder->import, path) && stat(path, &status) == 0)
            builder->total_bytes += MIN(status.st_size, SINGLE_MODEL_MAX_BYTES + 1);
        *needs_terrain |= model_may_need_terrain(path);
        g_autofree char *name = g_filename_display_basename(path);
        json_array_append_new(files, json_pack("{so ss}", "path", encode_path(path), "name", name));
    }
    return files;
}

/* The settings are the cache key of each file, so they omit what the result does not depend on: the layer's
 * name, its pattern and, unless it may stand on other layers, its position. */
static json_t *describe_tile_settings(const struct plan_builder *builder, json_t *layer,
                                      const struct layer_options *options, bool needs_other_layers)
{
    json_t *settings = json_copy(layer);
    json_object_set_new(settings, "model", json_string(""));
    json_t *tile = json_pack("{so}", "layer", settings);
    if (needs_other_layers)
        json_object_update_new(tile,
                               json_pack("{so so}", "manifest", encode_path(builder->path), "other_layers",
                                         manifest_list_other_layers(builder->layers, layer)));
    else if (options->anchor != ANCHOR_NONE)
        json_object_set_new(settings, options->anchor == ANCHOR_FLOOR ? "position" : "origin",
                            json_pack("[iii]", 0, 0, 0));
    return tile;
}

/* The files of a layer depend on each other if it mixes a raster series with other files, or if the terrain
 * under them depends on the pivot that they share. */
static bool has_dependent_files(const struct layer_options *options, const GPtrArray *paths,
                                bool needs_other_layers)
{
    bool has_other_series = false;
    for (guint i = 1; i < paths->len; i++)
        has_other_series |= layer_files_is_other_raster_series(paths->pdata[0], paths->pdata[i]) ||
                            layer_files_is_other_raster_series(paths->pdata[i], paths->pdata[0]);
    return has_other_series || (needs_other_layers && paths->len > 1 && layer_has_placement(options));
}

/* `has_position_in_tile` is set if the importer moves each file to the position. */
static void describe_placement(json_t *description, const struct layer_options *options,
                               bool has_position_in_tile)
{
    if (options->anchor != ANCHOR_NONE)
        json_object_set_new(description, "position",
                            vector_to_json(has_position_in_tile ? (double[3]){0} : options->position));
    if (options->anchor != ANCHOR_ORIGIN) {
        struct affine linear = layer_compute_linear_placement(options);
        json_object_set_new(description, "linear",
                            json_pack("[ooo]", vector_to_json(linear.m[0]), vector_to_json(linear.m[1]),
                                      vector_to_json(linear.m[2])));
    }
}

static bool plan_layer(struct plan_builder *builder, const char *name, json_t *layer, json_t *planned_layers,
                       struct error *error)
{
    struct layer_options options = {name, .scale = {1, 1, 1}};
    if (!*name || strlen(name) >= NAME_SIZE)
        return REJECT_MODEL(error, "name length %zu is outside the range 1 to %d bytes", strlen(name),
                            NAME_SIZE - 1);
    if (!layer_options_parse(layer, &options, error))
        return false;
    bool is_expanded = false, needs_terrain = options.heights == HEIGHTS_ABOVE_GROUND;
    g_autoptr(GPtrArray) paths =
        layer_files_expand(builder->import, builder->path, options.model, &is_expanded, error);
    if (!paths)
        return FAIL_WITH_PREFIX(error, "%s", options.model);
    builder->has_expanded_layer |= is_expanded;
    builder->file_count += paths->len;
    if (builder->file_count > LIMIT_SCENE_FILES)
        return error_set(error, ERROR_LIMIT, "the scene has at least %zu files; the limit is %d",
                         builder->file_count, LIMIT_SCENE_FILES);

    json_t *files = describe_files(builder, paths, &needs_terrain);
    bool needs_other_layers =
        needs_terrain && json_object_size(builder->layers) > 1 && !layer_has_explicit_height(&options);
    json_t *tile = describe_tile_settings(builder, layer, &options, needs_other_layers);
    if (has_dependent_files(&options, paths, needs_other_layers))
        json_object_update_new(
            tile, json_pack("{so ss}", "manifest", encode_path(builder->path), "layer_model", options.model));
    manifest_survey_add_to_tile(builder->import, builder->path, builder->layers, paths, tile);
    json_object_set_new(tile, "may_be_empty", json_boolean(is_expanded));
    json_t *description =
        json_pack("{ss ss so so}", "name", name, "model", options.model, "files", files, "tile", tile);
    describe_placement(description, &options, needs_other_layers);
    json_array_append_new(planned_layers, description);
    return true;
}

bool manifest_plan_create(struct import_context *import, const char *path, json_t *document,
                          struct error *error)
{
    struct plan_builder builder = {import, path, json_object_get(document, "layers"), 0, 0, false};
    json_auto_t *planned_layers = json_array();
    for (void *iterator = json_object_iter(builder.layers); iterator;
         iterator = json_object_iter_next(builder.layers, iterator))
        if (!plan_layer(&builder, json_object_iter_key(iterator), json_object_iter_value(iterator),
                        planned_layers, error))
            return FAIL_WITH_PREFIX(error, "layer \"%s\"", json_object_iter_key(iterator));
    json_t *site = json_object_get(document, "site");
    if (builder.has_expanded_layer || builder.total_bytes > SINGLE_MODEL_MAX_BYTES)
        import->model->plan = json_pack("{sO ss sO*}", "layers", planned_layers, "crs", import->model->crs,
                                        "site", json_is_object(site) ? site : NULL);
    return true;
}

bool manifest_plan_read_tile(struct import_context *import, const char *path, GBytes *bytes,
                             const struct model_read_options *options, struct error *error)
{
    struct model *model = import->model;
    g_autofree char *name = model_get_scene_name(path);
    struct layer_options layer_options = {name, options->up, options->unit, .scale = {1, 1, 1}};
    if (!layer_options_parse(json_object_get(options->tile, "layer"), &layer_options, error))
        return false;
    layer_options.model = path;
    const char *crs = json_string_value(json_object_get(options->tile, "crs"));
    g_strlcpy(model->crs, crs ? crs : "", sizeof model->crs);
    g_autofree char *manifest_path =
        g_uri_unescape_string(json_string_value(json_object_get(options->tile, "manifest")), NULL);
    import->manifest_path = manifest_path;
    import->other_layers = json_object_get(options->tile, "other_layers");
    import->layer_model = json_string_value(json_object_get(options->tile, "layer_model"));
    import->layer_survey = json_object_get(options->tile, "layer_survey");
    import->other_surveys = json_object_get(options->tile, "other_surveys");
    g_autoptr(model_file_t) file = model_file_read(import, path, bytes, &layer_options, error);
    import->manifest_path = NULL;
    if (file) {
        model->source_bounds = layer_compute_source_bounds(file);
        return layer_add_to_model(file, &layer_options, model->report, error);
    }
    /* A regular grid of tiles often has empty ones, over water or beyond a border. */
    if (!json_is_true(json_object_get(options->tile, "may_be_empty")) ||
        !g_str_has_prefix(error->message, NO_TRIANGLES_MESSAGE))
        return false;
    model_add_warning(model, "skipped: %s", error->message);
    model->plan = json_object();
    return true;
}
