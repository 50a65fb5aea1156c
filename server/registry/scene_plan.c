#include "server/registry/scene_plan.h"

#include "common/base/dvec3.h"
#include "common/base/json_text.h"
#include "common/base/limits.h"
#include "server/registry/merge_tree.h"
#include "server/registry/scene_report.h"
#include "server/scene/bounds.h"
#include "server/scene/field_checks.h"
#include "server/scene/scene_builder.h"

struct plan_context {
    const json_t *plan, *layers;
    const struct scene_source *source;
    struct model_set *set;
    char crs[CRS_SIZE];
    size_t
        probed_counts[SCENE_MAX_LAYERS]; /* of each layer's first files, which were prepared without a CRS */
    struct model_layer layer_names[SCENE_MAX_LAYERS];
    GArray *rows;           /* struct scene_model */
    GArray *merged;         /* struct merged_model */
    GHashTable *file_names; /* by model */
    json_t *report;
};

static void get_vector(const json_t *array, double vector[3])
{
    for (size_t axis = 0; axis < 3; axis++)
        vector[axis] = json_number_value(json_array_get(array, axis));
}

static bool check_plan(const json_t *layers, struct error *error)
{
    size_t file_count = 0;
    for (size_t i = 0; i < json_array_size(layers); i++) {
        const json_t *layer = json_array_get(layers, i), *files = json_object_get(layer, "files");
        if (json_array_size(files) == 0 || !json_is_object(json_object_get(layer, "tile")) ||
            !field_check_limits("the length of name", strlen(json_get_text(layer, "name", "")), 1,
                                NAME_SIZE - 1, error))
            return error_set(error, ERROR_MODEL, "layer %zu of the scene's plan lacks a name, tile or files",
                             i);
        for (size_t k = 0; k < json_array_size(files); k++) {
            g_autofree char *path =
                g_uri_unescape_string(json_get_text(json_array_get(files, k), "path", ""), NULL);
            if (!path || !g_path_is_absolute(path))
                return error_set(error, ERROR_MODEL, "file %zu of layer %zu has no absolute path", k, i);
        }
        file_count += json_array_size(files);
    }
    return field_check_limits("the layer count", json_array_size(layers), 1, SCENE_MAX_LAYERS, error) &&
           field_check_limits("the file count", file_count, 1, LIMIT_SCENE_FILES, error);
}

static const struct prepared_model *find_file_model(const struct plan_context *context, const json_t *layer,
                                                    size_t index, const char *crs)
{
    const json_t *file = json_array_get(json_object_get(layer, "files"), index);
    json_auto_t *tile = json_copy(json_object_get(layer, "tile"));
    json_object_set_new(tile, "crs", json_string(crs));
    g_autofree char *settings = json_dumps(tile, JSON_COMPACT | JSON_SORT_KEYS);
    g_autofree char *path = g_uri_unescape_string(json_get_text(file, "path", ""), NULL);
    g_autofree char *scene_file = g_path_get_basename(context->source->path ? context->source->path : "");
    g_autofree char *name = g_strdup_printf("%s: layer \"%s\"", scene_file, json_get_text(layer, "name", ""));
    struct scene_source source = {name,
                                  path,
                                  context->source->root,
                                  context->source->up,
                                  context->source->unit,
                                  settings,
                                  context->source->conversion};
    return model_set_find_model(context->set, &source);
}

/* Without a CRS in the scene file, the first file of each layer is prepared in turn until one has a CRS. */
static bool probe_first_files(struct plan_context *context)
{
    for (size_t i = 0; i < json_array_size(context->layers) && !*context->crs; i++) {
        const json_t *layer = json_array_get(context->layers, i);
        if (json_object_get(layer, "position"))
            continue;
        const struct prepared_model *model = find_file_model(context, layer, 0, "");
        if (!model)
            return false;
        context->probed_counts[i] = 1;
        g_strlcpy(context->crs, model->summary->crs, sizeof context->crs);
    }
    return true;
}

/* A first file may be empty or lack a CRS. All files are then prepared without one, and the first that finds
 * its own decides. */
static bool probe_all_files(struct plan_context *context)
{
    for (size_t i = 0; i < json_array_size(context->layers); i++) {
        const json_t *layer = json_array_get(context->layers, i);
        context->probed_counts[i] = json_array_size(json_object_get(layer, "files"));
        for (size_t k = 0; k < context->probed_counts[i]; k++) {
            const struct prepared_model *model = find_file_model(context, layer, k, "");
            if (model && !*context->crs)
                g_strlcpy(context->crs, model->summary->crs, sizeof context->crs);
        }
    }
    return context->set->missing->len == 0;
}

static bool choose_crs(struct plan_context *context)
{
    g_strlcpy(context->crs, json_get_text(context->plan, "crs", ""), sizeof context->crs);
    return probe_first_files(context) && (*context->crs || probe_all_files(context));
}

/* A file that was probed is prepared again only if it has found another CRS than the scene's. */
static const struct prepared_model *find_model_in_crs(const struct plan_context *context,
                                                      uint32_t layer_index, size_t index)
{
    const json_t *layer = json_array_get(context->layers, layer_index);
    const struct prepared_model *model =
        index < context->probed_counts[layer_index] ? find_file_model(context, layer, index, "") : NULL;
    bool is_usable = model && (!*model->summary->crs || g_str_equal(model->summary->crs, context->crs));
    return is_usable ? model : find_file_model(context, layer, index, context->crs);
}

/* The importer has turned and scaled each file about its own bottom center, and has moved that point to the
 * tile settings' position, if any, to which the plan's is added. Sets the offsets that make the layer's
 * bottom center the pivot instead. */
static void compute_offsets(const json_t *layer, struct scene_model *rows, size_t count)
{
    const json_t *position = json_object_get(layer, "position"), *linear = json_object_get(layer, "linear");
    struct bounds bounds = EMPTY_BOUNDS;
    for (size_t i = 0; i < count; i++)
        bounds_merge(&bounds, &rows[i].model->summary->source_bounds);
    double layer_pivot[3];
    bounds_get_bottom_center(&bounds, layer_pivot);
    for (size_t i = 0; i < count; i++) {
        double pivot[3], relative_pivot[3], matrix_row[3];
        bounds_get_bottom_center(&rows[i].model->summary->source_bounds, pivot);
        dvec3_add_scaled(pivot, layer_pivot, -1, relative_pivot);
        get_vector(position, rows[i].offset);
        for (size_t axis = 0; linear && axis < 3; axis++) {
            get_vector(json_array_get(linear, axis), matrix_row);
            rows[i].offset[axis] +=
                dvec3_dot(matrix_row, relative_pivot) - (position ? 0 : relative_pivot[axis]);
        }
    }
}

static void add_layer(struct plan_context *context, uint32_t index)
{
    const json_t *layer = json_array_get(context->layers, index), *files = json_object_get(layer, "files");
    const char *name = json_get_text(layer, "name", "");
    g_strlcpy(context->layer_names[index].name, name, NAME_SIZE);
    guint first_row = context->rows->len;
    g_autoptr(GHashTable) names_by_geometry =
        g_hash_table_new(prepared_model_hash_geometry, prepared_model_has_same_geometry);
    bool is_complete = true;
    for (size_t i = 0; i < json_array_size(files); i++) {
        const struct prepared_model *model = find_model_in_crs(context, index, i);
        is_complete &= model != NULL;
        if (!model)
            continue;
        const char *file_name = json_get_text(json_array_get(files, i), "name", "");
        scene_report_add_file(context->report, name, json_get_text(layer, "model", ""),
                              json_array_size(files) > 1 ? file_name : NULL, model->report);
        if (model->manifest) /* which marks a file without triangles */
            continue;
        const char *original = g_hash_table_lookup(names_by_geometry, model);
        if (original) {
            scene_report_add_warning(
                context->report,
                json_sprintf("copy skipped: %s has the same geometry as %s", file_name, original));
            continue;
        }
        g_hash_table_insert(names_by_geometry, (void *)model, (void *)file_name);
        g_hash_table_insert(context->file_names, (void *)model, (void *)file_name);
        g_array_append_vals(context->rows,
                            &(struct scene_model){.model = model, .layer = index, .merges_layers = true}, 1);
    }
    if (!is_complete || context->rows->len == first_row)
        return;
    compute_offsets(layer, &g_array_index(context->rows, struct scene_model, first_row),
                    context->rows->len - first_row);
    merge_tree_build(context->rows, first_row, context->source, context->set, context->merged);
}

static bool is_outlier(const struct scene_model *row, const struct bounds *bulk)
{
    struct bounds box = bounds_translate(&row->model->summary->bulk_bounds, row->offset);
    return bounds_compute_protrusion(&box, bulk) > 0;
}

static void warn_about_outliers(const struct plan_context *context, const struct bounds *bulk)
{
    for (guint i = 0; i < context->rows->len; i++) {
        const struct scene_model *row = &g_array_index(context->rows, struct scene_model, i);
        if (is_outlier(row, bulk))
            scene_report_add_warning(
                context->report,
                json_sprintf("%s: outliers: the file lies far from the rest of the scene, and is outside the "
                             "default view",
                             (const char *)g_hash_table_lookup(context->file_names, row->model)));
    }
}

/* Returns the most central file in the first layer that has a site, or else the first file. */
static const struct model_summary *find_site_summary(const GArray *rows, const struct bounds *bulk)
{
    const struct scene_model *first = (const struct scene_model *)rows->data, *end = first + rows->len;
    while (first < end && (!first->model->summary->has_site || is_outlier(first, bulk)))
        first++;
    struct bounds bounds = EMPTY_BOUNDS;
    for (const struct scene_model *row = first; row < end && row->layer == first->layer; row++)
        if (row->model->summary->has_site && !is_outlier(row, bulk))
            bounds_merge(&bounds, &row->model->summary->bulk_bounds);
    const struct model_summary *summary = g_array_index(rows, struct scene_model, 0).model->summary;
    double min_distance = INFINITY;
    for (const struct scene_model *row = first; row < end && row->layer == first->layer; row++) {
        const struct bounds *box = &row->model->summary->bulk_bounds;
        double distance = hypot(box->min[0] + box->max[0] - bounds.min[0] - bounds.max[0],
                                box->min[2] + box->max[2] - bounds.min[2] - bounds.max[2]);
        if (row->model->summary->has_site && distance < min_distance) {
            min_distance = distance;
            summary = row->model->summary;
        }
    }
    return summary;
}

static double get_number(const json_t *object, const char *key, double fallback)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : fallback;
}

static struct scene *create_scene(const struct plan_context *context, struct error *error)
{
    if (context->rows->len == 0) {
        error_set(error, ERROR_MODEL, "no file has triangles");
        return NULL;
    }
    for (guint i = 0; i < context->rows->len; i++)
        if (!field_check_coordinates("position", g_array_index(context->rows, struct scene_model, i).offset,
                                     3, error))
            return NULL;

    struct bounds bulk =
        scene_find_bulk_bounds((const struct scene_model *)context->rows->data, context->rows->len);
    warn_about_outliers(context, &bulk);

    /* The scene file's site overrides the models', field by field. */
    const json_t *overrides = json_object_get(context->plan, "site");
    const struct model_summary *summary = find_site_summary(context->rows, &bulk);
    struct site site = summary->has_site ? summary->site : (struct site){NAN, NAN, summary->site.north};
    site = (struct site){get_number(overrides, "latitude", site.latitude),
                         get_number(overrides, "longitude", site.longitude),
                         get_number(overrides, "north", site.north)};
    bool has_site = !isnan(site.latitude) && !isnan(site.longitude);
    if (overrides && !has_site) {
        error_set(error, ERROR_MODEL,
                  "site: \"latitude\" and \"longitude\" are required, because no layer is georeferenced");
        return NULL;
    }
    g_autofree char *report = json_dumps(context->report, JSON_COMPACT);
    struct scene_description description = {
        .models = (const struct scene_model *)context->rows->data,
        .model_count = context->rows->len,
        .merged_models = (const struct merged_model *)context->merged->data,
        .merged_model_count = context->merged->len,
        .layers = context->layer_names,
        .layer_count = (uint32_t)json_array_size(context->layers),
        .site = has_site ? &site : NULL,
        .is_north_stated = summary->is_north_stated || json_is_number(json_object_get(overrides, "north")),
        .report = report};
    return scene_create(&description, error);
}

struct scene *scene_plan_assemble(const struct prepared_model *manifest, const struct scene_source *source,
                                  struct model_set *set, struct error *error)
{
    json_auto_t *plan = json_loads(manifest->manifest, 0, NULL);
    json_auto_t *report = scene_report_create(manifest->report);
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct scene_model));
    g_autoptr(GArray) merged = g_array_new(FALSE, FALSE, sizeof(struct merged_model));
    g_autoptr(GHashTable) file_names = g_hash_table_new(NULL, NULL);
    struct plan_context context = {.plan = plan,
                                   .layers = json_object_get(plan, "layers"),
                                   .source = source,
                                   .set = set,
                                   .rows = rows,
                                   .merged = merged,
                                   .file_names = file_names,
                                   .report = report};
    if (!check_plan(context.layers, error) || !choose_crs(&context))
        return NULL;
    for (uint32_t i = 0; i < json_array_size(context.layers); i++)
        add_layer(&context, i);
    if (set->missing->len > 0)
        return NULL;
    struct scene *scene = create_scene(&context, error);
    if (!scene)
        error_set(error, error->code, "%s: %s", source->name, error->message);
    return scene;
}
