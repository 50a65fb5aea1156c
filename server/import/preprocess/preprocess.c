#include "server/import/preprocess/preprocess.h"

#include <inttypes.h>
#include <uv.h>

#include "server/import/preprocess/batch_mesh.h"
#include "server/import/preprocess/cluster_lod.h"
#include "server/import/preprocess/ground_detection.h"
#include "server/import/preprocess/instance_aggregates.h"
#include "server/import/preprocess/mesh_packing.h"
#include "server/import/preprocess/mesh_splitting.h"
#include "server/import/preprocess/object_table.h"
#include "server/import/preprocess/outdoor_level.h"
#include "server/import/preprocess/parallel_for.h"
#include "server/import/preprocess/trunk_bases.h"
#include "server/import/preprocess/wall_bases.h"
#include "server/scene/file_fingerprint.h"

#define MAX_LAYER_GAP 50000 /* meters */

struct batch_result {
    bool is_done;
    struct packed_mesh *packed; /* NULL if all its triangles are degenerate */
};

struct preprocess_context {
    struct model *model;
    struct preprocess_options options;
    struct material_mapping *material_mappings;
    GArray *batches;
    size_t triangle_count;

    uv_mutex_t lock; /* guards the remaining fields while batches are processed */
    struct format_writer writer;
    struct model_summary summary;
    struct coverage_grid *coverage_grid;
    struct batch_result *results;
    uint32_t written_batch_count;
    size_t processed_triangle_count;
};

static void report_progress(const struct preprocess_context *context, const char *stage, double fraction)
{
    if (context->options.progress)
        context->options.progress(stage, fraction);
}

static void add_to_coverage_grid(const struct preprocess_context *context, const struct mesh_batch *batch,
                                 const GPtrArray *clusters)
{
    double origin[3];
    bounds_get_bottom_center(&context->summary.bulk_bounds, origin);
    for (uint32_t i = 0; i < (batch->tile ? 1 : batch->instances->len); i++) {
        struct Instance instance = mesh_batch_make_instance(batch, context->model, i, origin);
        coverage_grid_add_instance(context->coverage_grid, &instance, clusters,
                                   context->model->object_classes);
    }
}

/* Batches are written in order, which makes the file deterministic, and as early as possible, which bounds
 * the memory. */
static void write_finished_batches(struct preprocess_context *context)
{
    for (; context->written_batch_count < context->batches->len; context->written_batch_count++) {
        const struct batch_result *result = &context->results[context->written_batch_count];
        if (!result->is_done)
            return;
        if (!result->packed)
            continue;
        context->summary.has_attributes |= result->packed->has_attributes;
        g_array_index(context->batches, struct mesh_batch, context->written_batch_count).prepared_mesh =
            packed_mesh_write(result->packed, &context->writer);
    }
}

static void process_batch(void *argument, size_t index)
{
    struct preprocess_context *context = argument;
    const struct mesh_batch *batch = &g_array_index(context->batches, struct mesh_batch, index);
    const void *materials = context->writer.tables[TABLE_MATERIALS]->data;
    struct indexed_mesh mesh = batch_mesh_build(batch, context->model, context->material_mappings);
    g_autoptr(GPtrArray) clusters = NULL;
    if (mesh.triangle_count > 0)
        clusters = cluster_lod_build(
            mesh, materials, !batch->tile,
            batch->tile ? 0 : instance_aggregates_compute_cull_error(batch, context->model, &mesh));
    else
        indexed_mesh_destroy(&mesh);
    for (uint32_t i = 0; clusters && i < clusters->len; i++) {
        struct lod_cluster *cluster = clusters->pdata[i];
        cluster->error += cluster->level > 0 ? context->model->base_lod_error : 0;
        cluster->parent_error += context->model->base_lod_error;
    }
    struct packed_mesh *packed = clusters ? packed_mesh_create(clusters) : NULL;

    uv_mutex_lock(&context->lock);
    if (clusters)
        add_to_coverage_grid(context, batch, clusters);
    context->results[index] = (struct batch_result){true, packed};
    write_finished_batches(context);
    context->processed_triangle_count += batch->triangle_count;
    report_progress(context, "simplifying",
                    0.05 + 0.9 * (double)context->processed_triangle_count / (double)context->triangle_count);
    uv_mutex_unlock(&context->lock);
}

/* Returns the ground height that all layers state, or NAN. */
static double get_stated_ground_height(const struct model *model)
{
    for (guint layer = 1; layer < model->layers->len; layer++)
        if (model->layer_ground_heights[layer] != model->layer_ground_heights[0])
            return NAN;
    return model->layer_ground_heights[0];
}

static void write_meshes(struct preprocess_context *context, const struct mesh_bounds *mesh_bounds)
{
    report_progress(context, "texturing", 0);
    context->material_mappings = material_table_pack(context->model, &context->writer);

    report_progress(context, "simplifying", 0.05);
    for (uint32_t i = 0; i < context->batches->len; i++)
        context->triangle_count += g_array_index(context->batches, struct mesh_batch, i).triangle_count;
    context->results = g_new0(struct batch_result, context->batches->len);
    G_GNUC_UNUSED g_autofree struct coverage_grid *coverage_grid = context->coverage_grid =
        coverage_grid_create(&context->summary.bulk_bounds);
    uv_mutex_init(&context->lock);
    parallel_for(context->batches->len, process_batch, context);
    uv_mutex_destroy(&context->lock);
    g_clear_pointer(&context->results, g_free);
    g_clear_pointer(&context->material_mappings, g_free);
    coverage_grid_detect_ground(coverage_grid, &context->summary);
    if (context->model->merged_object_count > 0)
        return;
    outdoor_level_estimate(context->model, &context->summary, coverage_grid,
                           context->writer.tables[TABLE_OUTDOOR_LEVELS]);
    if (context->summary.has_ground)
        return;
    double stated_height = get_stated_ground_height(context->model);
    if (!isnan(stated_height))
        context->summary.ground_height = stated_height;
    memcpy(context->summary.source_origin, context->model->source_origin,
           sizeof context->summary.source_origin);
    wall_bases_find(context->model, mesh_bounds, &context->summary, context->writer.tables[TABLE_WALL_BASES],
                    context->writer.tables[TABLE_BUILT_MASK]);
    trunk_bases_find(context->model, &context->summary.bulk_bounds,
                     context->writer.tables[TABLE_TRUNK_BASES]);
}

static void summarize_tiles(struct model_summary *summary, const struct model *model,
                            const struct mesh_bounds *mesh_bounds, const GArray *tiles)
{
    g_autoptr(GArray) instances = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    summary->bounds = EMPTY_BOUNDS;
    for (uint32_t i = 0; i < tiles->len; i++) {
        const struct tile_plan *tile = &g_array_index(tiles, struct tile_plan, i);
        bounds_merge(&summary->bounds, &tile->bounds);
        summary->triangle_count += tile->triangle_count;
        g_array_append_vals(instances, tile->instances->data, tile->instances->len);
    }
    /* The bulk is found from the instances' conservative boxes, so clip it to the exact bounds. */
    struct bounds bulk = model_bounds_find_bulk(model, mesh_bounds, instances);
    for (int axis = 0; axis < 3; axis++) {
        summary->bulk_bounds.min[axis] = fmax(bulk.min[axis], summary->bounds.min[axis]);
        summary->bulk_bounds.max[axis] = fmin(bulk.max[axis], summary->bounds.max[axis]);
    }
}

static void warn_about_outliers(struct model *model, const struct model_summary *summary)
{
    double distance = bounds_compute_protrusion(&summary->bounds, &summary->bulk_bounds);
    if (distance > bounds_get_diagonal(&summary->bulk_bounds))
        model_add_warning(
            model,
            "outliers: some triangles lie up to %.0f m from the rest of the model, and are outside "
            "the default view",
            distance);
}

/* A building in its own coordinates is often merged with a city in those of a map. */
static void warn_about_distant_layers(struct model *model, const GArray *tiles)
{
    struct bounds boxes[SCENE_MAX_LAYERS];
    for (uint32_t layer = 0; layer < SCENE_MAX_LAYERS; layer++)
        boxes[layer] = EMPTY_BOUNDS;
    for (uint32_t i = 0; i < tiles->len; i++) {
        const struct tile_plan *tile = &g_array_index(tiles, struct tile_plan, i);
        bounds_merge(&boxes[tile->layer], &tile->bounds);
    }
    for (uint32_t layer = 1; layer < model->layers->len; layer++)
        if (isfinite(boxes[0].min[0] + boxes[layer].min[0]) &&
            !bounds_are_touching(&boxes[0], &boxes[layer], MAX_LAYER_GAP))
            model_add_warning(
                model,
                "the layer %s lies more than %d m from %s; if their coordinates are unrelated, give it a "
                "\"position\" or a \"crs\" in a scene file",
                (const char *)model->layers->pdata[layer], MAX_LAYER_GAP,
                (const char *)model->layers->pdata[0]);
}

static bool write_geometry(struct preprocess_context *context, struct error *error)
{
    struct model *model = context->model;
    GArray **tables = context->writer.tables;
    g_autofree struct mesh_bounds *mesh_bounds = model_bounds_measure_meshes(model);
    if (!model_bounds_check_limits(model, mesh_bounds, error))
        return false;
    if (mesh_splitting_split_meshes(model, mesh_bounds)) {
        g_free(mesh_bounds);
        mesh_bounds = model_bounds_measure_meshes(model);
    }
    if (model->merged_object_count == 0 && !object_table_write(model, mesh_bounds, &context->writer, error))
        return false;

    g_autofree bool *is_instanced = mesh_batches_select_instanced(model, mesh_bounds);
    g_autoptr(GArray) tiles = model_tiling_create_tiles(model, mesh_bounds, is_instanced);
    summarize_tiles(&context->summary, model, mesh_bounds, tiles);
    warn_about_outliers(model, &context->summary);
    warn_about_distant_layers(model, tiles);
    G_GNUC_UNUSED g_autoptr(GArray) batches = context->batches =
        mesh_batches_create(model, mesh_bounds, is_instanced, tiles);
    write_meshes(context, mesh_bounds);

    report_progress(context, "writing", 0.95);
    mesh_batches_write_tiles(batches, model, tiles, tables[TABLE_TILES], tables[TABLE_INSTANCES]);
    return tables[TABLE_INSTANCES]->len > 0 ||
           error_set(error, ERROR_MODEL, "all %zu triangles are degenerate (collapsed to lines or points)",
                     context->triangle_count);
}

static void write_layer_names(const struct model *model, GArray *records)
{
    g_array_set_size(records, model->layers->len);
    for (uint32_t i = 0; i < model->layers->len; i++) {
        const char *name = model->layers->pdata[i], *end = NULL;
        g_utf8_validate(name, (gssize)MIN(strlen(name), NAME_SIZE - 1), &end);
        memcpy(g_array_index(records, struct model_layer, i).name, name, (size_t)(end - name));
    }
}

/* Writes the summary, the layers, the report and the fingerprints. */
static void write_description(struct preprocess_context *context)
{
    const struct model *model = context->model;
    struct format_writer *writer = &context->writer;
    context->summary.has_site = model->has_site;
    context->summary.site = model->has_site ? model->site : (struct site){.north = model->site.north};
    context->summary.is_north_stated = model->is_north_stated;
    context->summary.first_layer_north = model->first_layer_north;
    context->summary.merged_object_count = model->merged_object_count;
    context->summary.source_bounds = model->source_bounds;
    g_strlcpy(context->summary.crs, model->crs, sizeof context->summary.crs);
    g_array_append_val(writer->tables[TABLE_SUMMARY], context->summary);
    write_layer_names(model, writer->tables[TABLE_LAYERS]);

    g_autofree char *report = json_dumps(model->report, JSON_COMPACT);
    format_writer_add_string(writer, TABLE_REPORT, report);
    g_autoptr(GString) fingerprints = g_string_new(NULL);
    for (uint32_t i = 0; i < model->sources->len; i++)
        file_fingerprint_append(fingerprints, model->sources->pdata[i], context->options.read_start_time);
    g_array_append_vals(writer->tables[TABLE_FINGERPRINTS], fingerprints->str, (guint)fingerprints->len);
}

bool preprocess_model(struct model *model, FILE *file, const struct preprocess_options *options,
                      struct error *error)
{
    struct preprocess_context context = {
        .model = model,
        .options = options ? *options : (struct preprocess_options){.read_start_time = g_get_real_time()}};
    format_writer_init(&context.writer, file);
    g_autofree char *plan = model->plan ? json_dumps(model->plan, JSON_COMPACT) : NULL;
    if (plan)
        format_writer_add_string(&context.writer, TABLE_MANIFEST, plan);
    bool succeeded = plan || write_geometry(&context, error);
    if (succeeded) {
        write_description(&context);
        succeeded = format_writer_finish(&context.writer, error);
    }
    format_writer_destroy(&context.writer);
    return succeeded;
}
