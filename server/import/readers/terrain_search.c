#include "server/import/readers/terrain_search.h"

#include "common/schema/field_descriptor.h"
#include "server/import/readers/json_getters.h"
#include "server/import/readers/layer.h"
#include "server/import/readers/layer_files.h"
#include "server/import/readers/model_file.h"
#include "server/import/readers/scratch_import.h"

struct terrain_layer {
    struct layer_options options;
    GPtrArray *paths;
    GPtrArray *archives; /* those that contain `paths`, or NULL; borrowed */
    bool has_pivot;      /* otherwise each file is placed about its own */
    double pivot[3];
    const json_t *extents; /* of its survey, or NULL */
};

/* Keeps the CRS that the file has chosen, if the scene had none. */
static void end_scratch_import(struct scratch_import *scratch, struct terrain_search *search)
{
    g_strlcpy(search->crs, scratch->model.crs, sizeof search->crs);
    scratch_import_end(scratch);
}

/* Begins `scratch` and reads a file into it. Returns NULL if the file is invalid or empty. */
static struct model_file *read_scratch_file(struct scratch_import *scratch,
                                            const struct terrain_search *search,
                                            const struct terrain_layer *layer, const char *path,
                                            enum read_purpose purpose)
{
    scratch_import_begin(scratch, search->import, search->crs);
    scratch->import.source_crs = search->import->source_crs;
    scratch->import.purpose = purpose;
    if (layer->archives)
        g_ptr_array_extend(scratch->import.archives, layer->archives, NULL, NULL);
    scratch->file = model_file_read(&scratch->import, path, NULL, &layer->options, &(struct error){0});
    return scratch->file;
}

/* Returns the files of a layer's `layer_model`; none if it is invalid. */
static GPtrArray *list_layer_files(struct terrain_search *search, const char *layer_model)
{
    /* A tile that needs no other file has no scene file, and its `layer_model` is an absolute path. */
    const char *referrer = search->import->manifest_path ? search->import->manifest_path : layer_model;
    return scratch_import_list_files(search->import, referrer, layer_model);
}

static void remove_instances_above_ground(struct model_file *file)
{
    guint count = 0;
    for (guint i = 0; i < file->instances->len; i++)
        if (!import_get_instance(file, i)->is_above_ground)
            *import_get_instance(file, count++) = *import_get_instance(file, i);
    g_array_set_size(file->instances, count);
}

/* Reads all files of the layer to find the point about which they are placed as one. */
static void measure_pivot(struct terrain_search *search, struct terrain_layer *layer)
{
    bool is_origin = layer->options.anchor == ANCHOR_ORIGIN;
    bool is_on_terrain = !layer_has_explicit_height(&layer->options);
    struct bounds bounds = EMPTY_BOUNDS, absolute_bounds = EMPTY_BOUNDS;
    for (guint i = 0; i < layer->paths->len; i++) {
        struct scratch_import scratch;
        struct model_file *file =
            read_scratch_file(&scratch, search, layer, layer->paths->pdata[i], READ_FOR_BOUNDS);
        if (file) {
            layer->has_pivot = true;
            memcpy(layer->pivot, file->frame.origin, sizeof layer->pivot);
            struct bounds box = model_file_compute_bounds(file, AFFINE_IDENTITY);
            bounds_merge(&bounds, &box);
            guint instance_count = file->instances->len;
            remove_instances_above_ground(file);
            /* At any height, a layer stands on its own rasters, which are files or members of an archive. */
            is_on_terrain |=
                file->instances->len < instance_count
                    ? file->instances->len > 0
                    : model_format_is_raster(model_detect_uncompressed_format(layer->paths->pdata[i]));
            box = model_file_compute_bounds(file, AFFINE_IDENTITY);
            bounds_merge(&absolute_bounds, &box);
        }
        end_scratch_import(&scratch, search);
    }
    /* Heights on the terrain depend on the placement, so they give the floor only if there are no others. */
    if (is_on_terrain && isfinite(absolute_bounds.min[1]))
        bounds.min[1] = absolute_bounds.min[1];
    if (layer->has_pivot && !is_origin)
        bounds_get_bottom_center(&bounds, layer->pivot);
}

/* Whether the layer's pivot may differ from that of the part of one file that is read as terrain. */
static bool needs_measured_pivot(const struct terrain_layer *layer)
{
    return layer_has_placement(&layer->options) && layer->options.anchor != ANCHOR_ORIGIN &&
           (layer->paths->len > 1 || model_detect_format(layer->paths->pdata[0]) == FORMAT_ZIP);
}

static struct affine compute_placement(const struct terrain_layer *layer, const struct model_file *file)
{
    return layer->has_pivot ? layer_compute_placement(&layer->options, layer->pivot)
                            : layer_compute_file_placement(file, &layer->options);
}

/* Returns the placed bounds of a file's absolute heights. The cells of a raster are not read. */
static struct bounds measure_extent(struct terrain_search *search, const struct terrain_layer *layer,
                                    const char *path)
{
    bool is_raster = model_format_is_raster(model_detect_format(path));
    struct scratch_import scratch;
    const struct model_file *file =
        read_scratch_file(&scratch, search, layer, path, is_raster ? READ_FOR_EXTENT : READ_FOR_TERRAIN);
    struct bounds box = file ? model_file_compute_bounds(file, compute_placement(layer, file)) : EMPTY_BOUNDS;
    end_scratch_import(&scratch, search);
    return box;
}

static bool is_extent_outside_region(const struct bounds *box, const struct bounds *region)
{
    return box->min[0] > region->max[0] || box->max[0] < region->min[0] || box->min[2] > region->max[2] ||
           box->max[2] < region->min[2];
}

static size_t get_extent_index(const struct terrain_layer *layer, size_t file_index, size_t extent_count)
{
    return file_index * extent_count / layer->paths->len;
}

/* Each tile of a layer considers every tile of the terrain, so a distant one is not read. */
static bool is_file_outside_region(struct terrain_search *search, const struct terrain_layer *layer,
                                   size_t index, const struct bounds *region)
{
    size_t extent_count = json_array_size(layer->extents);
    const json_t *extent = json_array_get(layer->extents, get_extent_index(layer, index, extent_count));
    double limits[4];
    if (extent && (!json_convert_to_numbers(extent, 4, limits) ||
                   is_extent_outside_region(
                       &(struct bounds){{limits[0], 0, limits[1]}, {limits[2], 0, limits[3]}}, region)))
        return true;
    const char *path = layer->paths->pdata[index];
    bool pivots_on_cells =
        layer_has_placement(&layer->options) && layer->options.anchor != ANCHOR_ORIGIN && !layer->has_pivot;
    if (extent_count == layer->paths->len || pivots_on_cells ||
        !model_format_is_raster(model_detect_format(path)))
        return false;
    struct bounds box = measure_extent(search, layer, path);
    return is_extent_outside_region(&box, region);
}

static json_t *measure_extents(struct terrain_search *search, const struct terrain_layer *layer, size_t count)
{
    json_t *extents = json_array();
    struct bounds box = EMPTY_BOUNDS;
    for (guint i = 0; i < layer->paths->len; i++) {
        const char *path = layer->paths->pdata[i];
        struct bounds extent =
            model_may_be_terrain(path) ? measure_extent(search, layer, path) : EMPTY_BOUNDS;
        bounds_merge(&box, &extent);
        if (get_extent_index(layer, i + 1, count) == get_extent_index(layer, i, count))
            continue;
        /* Packing fails for the infinite limits of empty bounds. */
        json_t *limits =
            json_pack("[ffff]", floor(box.min[0]), floor(box.min[2]), ceil(box.max[0]), ceil(box.max[2]));
        json_array_append_new(extents, limits ? limits : json_null());
        box = EMPTY_BOUNDS;
    }
    return extents;
}

static json_t *describe_survey(const struct terrain_search *search, const struct terrain_layer *layer,
                               const char *crs, json_t *extents)
{
    if (!g_str_equal(search->crs, crs))
        return json_null();
    return json_pack("{ss si so* sO*}", "crs", crs, "file_count", (int)layer->paths->len, "pivot",
                     layer->has_pivot ? vector_to_json(layer->pivot) : NULL, "extents", extents);
}

json_t *terrain_search_survey_pivot(struct import_context *import, const char *crs,
                                    const struct layer_options *options, GPtrArray *paths)
{
    struct terrain_search search = {.import = import};
    g_strlcpy(search.crs, crs, sizeof search.crs);
    struct terrain_layer layer = {.options = *options, .paths = paths};
    measure_pivot(&search, &layer);
    return describe_survey(&search, &layer, crs, NULL);
}

json_t *terrain_search_survey_terrain(struct import_context *import, const char *crs,
                                      const struct layer_options *options, GPtrArray *paths,
                                      size_t max_extent_count)
{
    struct terrain_search search = {.import = import};
    g_strlcpy(search.crs, crs, sizeof search.crs);
    struct terrain_layer layer = {.options = *options, .paths = paths};
    bool may_be_terrain = false;
    for (guint i = 0; i < paths->len; i++)
        may_be_terrain |= model_may_be_terrain(paths->pdata[i]);
    if (may_be_terrain && needs_measured_pivot(&layer))
        measure_pivot(&search, &layer);
    g_autoptr(json_t) extents =
        may_be_terrain ? measure_extents(&search, &layer, MIN(paths->len, max_extent_count)) : NULL;
    return describe_survey(&search, &layer, crs, extents);
}

/* Uses `survey` if it is of the search's CRS and of the layer's files. */
static void apply_survey(const struct terrain_search *search, struct terrain_layer *layer,
                         const json_t *survey)
{
    if (g_strcmp0(json_string_value(json_object_get(survey, "crs")), search->crs) != 0 ||
        json_integer_value(json_object_get(survey, "file_count")) != layer->paths->len)
        return;
    layer->has_pivot = json_convert_to_numbers(json_object_get(survey, "pivot"), 3, layer->pivot);
    layer->extents = json_object_get(survey, "extents");
}

static bool visit_layer_files(struct terrain_search *search, struct terrain_layer *layer,
                              const struct bounds *region, terrain_file_visitor *visit, void *context)
{
    bool has_skipped_file = false;
    for (guint i = 0; i < layer->paths->len; i++) {
        const char *path = layer->paths->pdata[i];
        bool may_be_terrain = model_may_be_terrain(path);
        bool may_give_crs = i == 0 && !*search->crs && layer->options.anchor == ANCHOR_NONE;
        if (!may_be_terrain && !may_give_crs)
            continue;
        if (may_be_terrain && !layer->has_pivot && needs_measured_pivot(layer))
            measure_pivot(search, layer);
        if (region && is_file_outside_region(search, layer, i, region)) {
            has_skipped_file = true;
            continue;
        }
        struct scratch_import scratch;
        struct model_file *file = read_scratch_file(&scratch, search, layer, path, READ_FOR_TERRAIN);
        if (file && may_be_terrain) {
            struct affine placement = compute_placement(layer, file);
            remove_instances_above_ground(file);
            visit(context, file, placement);
        }
        end_scratch_import(&scratch, search);
    }
    return has_skipped_file;
}

bool terrain_search_visit_files(struct terrain_search *search, const struct bounds *region,
                                terrain_file_visitor *visit, void *context)
{
    bool has_skipped_file = false;
    for (guint i = 0; i < search->layers->len; i++)
        has_skipped_file |= visit_layer_files(search, &g_array_index(search->layers, struct terrain_layer, i),
                                              region, visit, context);
    return has_skipped_file;
}

static void add_other_layers(struct terrain_search *search)
{
    const struct import_context *import = search->import;
    for (size_t i = 0; i < json_array_size(import->other_layers); i++) {
        struct terrain_layer layer = {0};
        if (!scratch_import_parse_layer(import, json_array_get(import->other_layers, i), &layer.options))
            continue;
        layer.paths = list_layer_files(search, layer.options.model);
        apply_survey(search, &layer, json_array_get(import->other_surveys, i));
        g_array_append_val(search->layers, layer);
    }
}

/* A terrain raster is often in the same archive or directory as the heights above it. */
static void add_own_rasters(struct terrain_search *search, const struct model_file *file,
                            const GPtrArray *paths, GPtrArray *archives)
{
    const struct import_context *import = search->import;
    struct terrain_layer layer = {.options = *file->options,
                                  .paths = g_ptr_array_new_with_free_func(g_free),
                                  .archives = archives,
                                  .has_pivot = import->has_layer_pivot};
    memcpy(layer.pivot, import->layer_pivot, sizeof layer.pivot);
    for (guint i = 0; i < paths->len; i++)
        if (layer_files_is_other_raster_series(file->path, paths->pdata[i]))
            g_ptr_array_add(layer.paths, g_strdup(paths->pdata[i]));
    g_array_append_val(search->layers, layer);
}

/* The pivot is measured once for all members of an archive. */
static void measure_own_pivot(struct terrain_search *search, const struct layer_options *options)
{
    struct import_context *import = search->import;
    if (import->has_layer_pivot || !layer_has_placement(options))
        return;
    bool is_shared = import->layer_model && options->anchor != ANCHOR_ORIGIN;
    g_autoptr(GPtrArray) paths = list_layer_files(search, is_shared ? import->layer_model : options->model);
    struct terrain_layer layer = {.options = *options, .paths = paths};
    apply_survey(search, &layer, import->layer_survey);
    if (!layer.has_pivot)
        measure_pivot(search, &layer);
    import->has_layer_pivot = layer.has_pivot;
    memcpy(import->layer_pivot, layer.pivot, sizeof layer.pivot);
}

static void clear_terrain_layer(void *layer)
{
    g_ptr_array_unref(((struct terrain_layer *)layer)->paths);
}

bool terrain_search_init(struct terrain_search *search, const struct model_file *file)
{
    struct import_context *import = file->import;
    bool has_other_layers = import->manifest_path && json_array_size(import->other_layers) > 0 &&
                            !layer_has_explicit_height(file->options);
    bool has_other_files = import->manifest_path && import->layer_model;
    bool has_other_members = import->archive_members && import->archive_members->len > 1;
    if (import->purpose != READ_FOR_DRAWING || (!has_other_layers && !has_other_files && !has_other_members))
        return false;
    *search =
        (struct terrain_search){import, .layers = g_array_new(FALSE, FALSE, sizeof(struct terrain_layer))};
    g_array_set_clear_func(search->layers, clear_terrain_layer);
    g_strlcpy(search->crs, import->model->crs, sizeof search->crs);
    measure_own_pivot(search, file->options);
    if (has_other_layers)
        add_other_layers(search);
    if (has_other_files) {
        g_autoptr(GPtrArray) paths = list_layer_files(search, import->layer_model);
        add_own_rasters(search, file, paths, NULL);
    }
    if (has_other_members)
        add_own_rasters(search, file, import->archive_members, import->archives);
    return true;
}

void terrain_search_destroy(struct terrain_search *search)
{
    g_array_unref(search->layers);
}
