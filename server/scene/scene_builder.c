#include "server/scene/scene_builder.h"

#include <inttypes.h>

#include "common/base/dvec3.h"
#include "common/base/limits.h"
#include "common/view/true_north.h"
#include "server/scene/bounds.h"
#include "server/scene/format.h"
#include "server/scene/ground_relief.h"
#include "server/scene/ground_summary.h"
#include "server/scene/merged_tiles.h"
#include "server/scene/outdoor_level_map.h"
#include "server/scene/scene_objects.h"
#include "server/scene/scene_storage.h"

/* An added model that is further than this from the scene, in meters, is in another coordinate system. */
#define SAME_MAP_DISTANCE 10000

static bool check_limit(const char *noun, uint64_t count, uint64_t limit, struct error *error)
{
    return count <= limit ||
           error_set(error, ERROR_LIMIT, "the scene has at least %" PRIu64 " %s; the limit is %" PRIu64,
                     count, noun, limit);
}

bool scene_check_limits(uint64_t triangle_count, uint64_t object_count, uint64_t tile_count,
                        struct error *error)
{
    return check_limit("triangles, including instances", triangle_count, LIMIT_SCENE_TRIANGLES, error) &&
           check_limit("objects", object_count, LIMIT_SCENE_OBJECTS, error) &&
           check_limit("tiles", tile_count, LIMIT_SCENE_TILES, error);
}

static uint32_t find_object(const struct scene_metadata *metadata, const char *id, struct error *error)
{
    return scene_find_object(&scene_storage_from_metadata(metadata)->scene, id, error);
}

static uint32_t get_next_copy(const struct scene_metadata *metadata, uint32_t index)
{
    return scene_get_object_copy(&scene_storage_from_metadata(metadata)->scene, index).next;
}

static struct scene_storage *create_storage(const char *report)
{
    struct scene_storage *storage = g_new0(struct scene_storage, 1);
    storage->models = g_array_new(FALSE, FALSE, sizeof(struct scene_model));
    storage->tiles = g_array_new(FALSE, FALSE, sizeof(struct scene_tile));
    storage->merged_tiles = g_array_new(FALSE, FALSE, sizeof(struct merged_tile));
    storage->report = g_strdup(report);
    storage->scene = (struct scene){.metadata = &storage->metadata, .report = storage->report};
    storage->metadata.find_object = find_object;
    storage->metadata.get_next_copy = get_next_copy;
    return storage;
}

static void add_layer(struct scene_metadata *metadata, const char *name, bool added)
{
    struct layer_metadata *layer = &metadata->layers[metadata->layer_count++];
    *layer = (struct layer_metadata){.bounds = EMPTY_BOUNDS, .added = added};
    g_strlcpy(layer->name, name, NAME_SIZE);
}

/* Appends `row` and its tiles, and adds them to their layers' totals. */
static bool add_model(struct scene_storage *storage, struct scene_model row, struct error *error)
{
    struct scene_metadata *metadata = &storage->metadata;
    const struct prepared_model *model = row.model;
    if (model->object_count == 0)
        return error_set(error, ERROR_MODEL, "a prepared model has no objects");
    if (!scene_check_limits(0, (uint64_t)metadata->object_count + model->object_count,
                            (uint64_t)storage->tiles->len + model->tile_count, error))
        return false;
    row.first_object = metadata->object_count + 1;
    metadata->object_count += model->object_count;
    prepared_model_retain(model);
    g_array_append_val(storage->models, row);
    for (uint32_t i = 0; i < model->material_count; i++)
        metadata->has_masked_materials |= (model->materials[i].flags & MATERIAL_MASKED) != 0;

    for (const struct model_tile *source = model->tiles; source < model->tiles + model->tile_count;
         source++) {
        struct scene_tile tile = scene_tile_create(&row, source);
        g_array_append_val(storage->tiles, tile);
        bounds_merge(&metadata->layers[tile.layer].bounds, &tile.bounds);
        metadata->layers[tile.layer].triangle_count += source->triangle_count;
    }
    return true;
}

/* Hashes the content, the placement and the layer of each model, and the site. */
static void compute_scene_hash(struct scene_storage *storage)
{
    struct scene_metadata *metadata = &storage->metadata;
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < storage->models->len; i++) {
        const struct scene_model *row = &g_array_index(storage->models, struct scene_model, i);
        g_string_append_printf(text, "%s %a %a %a %s\n", row->model->hash, row->offset[0], row->offset[1],
                               row->offset[2], metadata->layers[row->layer].name);
    }
    g_string_append_len(text, (const char *)&metadata->site, sizeof metadata->site);
    format_compute_hash(text->str, text->len, metadata->hash);
    if (storage->part_count == 0)
        g_strlcpy(metadata->base_hash, metadata->hash, CONTENT_HASH_SIZE);
}

static void mark_tiles_with_seams(GArray *tile_array)
{
    struct scene_tile *tiles = (struct scene_tile *)tile_array->data;
    const double *origins[SCENE_MAX_LAYERS] = {0};
    bool has_seams[SCENE_MAX_LAYERS] = {0};
    for (guint i = 0; i < tile_array->len; i++) {
        const double *previous = origins[tiles[i].layer];
        for (int axis = 0; previous && axis < 3; axis++)
            has_seams[tiles[i].layer] |= previous[axis] != tiles[i].origin[axis];
        origins[tiles[i].layer] = tiles[i].origin;
    }
    for (guint i = 0; i < tile_array->len; i++)
        tiles[i].has_seams = has_seams[tiles[i].layer];
}

static struct scene *finish_scene(struct scene_storage *storage, bool succeeded, struct error *error)
{
    struct scene_metadata *metadata = &storage->metadata;
    uint64_t triangle_count = 0;
    for (uint32_t i = 0; i < metadata->layer_count; i++) {
        struct layer_metadata *layer = &metadata->layers[i];
        triangle_count += layer->triangle_count;
        if (layer->bounds.min[0] > layer->bounds.max[0])
            bounds_add_point(&layer->bounds, metadata->origin);
    }
    if (!succeeded || !scene_check_limits(triangle_count, 0, 0, error)) {
        scene_close(&storage->scene);
        return NULL;
    }
    mark_tiles_with_seams(storage->tiles);
    storage->scene.models = (const struct scene_model *)storage->models->data;
    storage->scene.model_count = storage->models->len;
    storage->scene.tiles = (const struct scene_tile *)storage->tiles->data;
    storage->scene.tile_count = storage->tiles->len;
    storage->scene.merged_tiles = (const struct merged_tile *)storage->merged_tiles->data;
    storage->scene.merged_tile_count = storage->merged_tiles->len;
    compute_scene_hash(storage);
    if (storage->part_count > 0)
        return &storage->scene;
    storage->id_table = object_id_table_create(&storage->scene);
    storage->copies =
        object_copies_find(&storage->scene, storage->id_table, &metadata->secondary_copy_count, error);
    if (!storage->copies) {
        scene_close(&storage->scene);
        return NULL;
    }
    object_id_table_assign_suffixes(storage->id_table, storage->copies);
    return &storage->scene;
}

static struct weighted_bounds get_model_bulk(const void *models, size_t index)
{
    const struct scene_model *row = (const struct scene_model *)models + index;
    const struct model_summary *summary = row->model->summary;
    return (struct weighted_bounds){bounds_translate(&summary->bulk_bounds, row->offset),
                                    (double)MAX(summary->triangle_count, 1)};
}

struct bounds scene_find_bulk_bounds(const struct scene_model *models, uint32_t model_count)
{
    return bounds_find_bulk(model_count, get_model_bulk, models);
}

struct scene *scene_create(const struct scene_description *description, struct error *error)
{
    struct scene_storage *storage = create_storage(description->report);
    struct scene_metadata *metadata = &storage->metadata;
    metadata->has_site = description->site != NULL;
    const struct model_summary *first_summary = description->models[0].model->summary;
    metadata->site =
        description->site ? *description->site : (struct site){.north = first_summary->site.north};
    metadata->is_north_stated = description->is_north_stated;
    metadata->first_layer_north = first_summary->first_layer_north;
    metadata->bulk_bounds = scene_find_bulk_bounds(description->models, description->model_count);
    bounds_get_bottom_center(&metadata->bulk_bounds, metadata->origin);
    ground_summary_combine_models(description->models, description->model_count, metadata);
    metadata->outdoor_levels = storage->outdoor_levels =
        outdoor_level_map_create(description->models, description->model_count, metadata);
    metadata->ground_relief = storage->ground_relief = ground_relief_create(
        description->models, description->model_count, description->model_count, metadata);
    if (metadata->ground_relief)
        metadata->ground_height = metadata->ground_relief->median_height;

    for (uint32_t i = 0; i < description->layer_count; i++)
        add_layer(metadata, description->layers[i].name, false);
    bool succeeded = true;
    for (uint32_t i = 0; succeeded && i < description->model_count; i++) {
        succeeded = add_model(storage, description->models[i], error);
        if (!metadata->crs[0])
            g_strlcpy(metadata->crs, description->models[i].model->summary->crs, sizeof metadata->crs);
    }
    succeeded = succeeded && merged_tiles_create(storage, description->merged_models,
                                                 description->merged_model_count, error);
    metadata->bounds = EMPTY_BOUNDS;
    for (uint32_t i = 0; i < metadata->layer_count; i++) {
        bounds_merge(&metadata->bounds, &metadata->layers[i].bounds);
        metadata->triangle_count += metadata->layers[i].triangle_count;
    }
    return finish_scene(storage, succeeded, error);
}

struct scene *scene_create_from_model(const struct prepared_model *model, struct error *error)
{
    if (model->manifest) {
        error_set(error, ERROR_MODEL, "the prepared file is a manifest, and has no geometry");
        return NULL;
    }
    struct scene_description description = {.models = &(struct scene_model){.model = model},
                                            .model_count = 1,
                                            .layers = model->layers,
                                            .layer_count = model->layer_count,
                                            .site = model->summary->has_site ? &model->summary->site : NULL,
                                            .is_north_stated = model->summary->is_north_stated,
                                            .report = model->report};
    return scene_create(&description, error);
}

struct scene *scene_open(const char *path, struct error *error)
{
    const struct prepared_model *model = prepared_model_open(path, error);
    struct scene *scene = model ? scene_create_from_model(model, error) : NULL;
    g_clear_pointer(&model, prepared_model_release);
    return scene;
}

/* An added scene keeps its coordinates if they are near the base's. Otherwise it moves to the base's center,
 * on the ground. */
static void compute_added_offset(const struct scene_metadata *base, const struct scene_metadata *added,
                                 double offset[3])
{
    bool is_near = true;
    for (int axis = 0; axis < 3; axis++)
        is_near &= added->bulk_bounds.min[axis] < base->bulk_bounds.max[axis] + SAME_MAP_DISTANCE &&
                   added->bulk_bounds.max[axis] > base->bulk_bounds.min[axis] - SAME_MAP_DISTANCE;
    for (int axis = 0; axis < 3; axis++)
        offset[axis] =
            is_near ? 0 : (axis == 1 ? base->ground_height : base->origin[axis]) - added->origin[axis];
}

static struct true_north get_added_north(const struct scene_metadata *base,
                                         const struct scene_metadata *added, bool is_recentered)
{
    /* A scene with a CRS that keeps its coordinates is on the base's grid. */
    if (*added->crs)
        return (struct true_north){.is_stated = is_recentered && added->is_north_stated,
                                   .azimuth = added->site.north};
    /* Files of one project share their axes, even if the base's north is overridden. */
    bool shares_axes = !*base->crs && added->site.north == base->first_layer_north;
    return (struct true_north){.is_stated = added->is_north_stated && !shares_axes,
                               .is_on_map = true_north_is_on_map(&added->bulk_bounds, (double[3]){0}),
                               .azimuth = added->site.north};
}

static bool add_scene_as_layer(struct scene_storage *storage, const struct scene *added, const char *name,
                               struct error *error)
{
    struct scene_metadata *metadata = &storage->metadata;
    if (metadata->layer_count == SCENE_MAX_LAYERS)
        return error_set(error, ERROR_LIMIT, "layers: a scene can have %u, added ones included",
                         SCENE_MAX_LAYERS);
    for (uint32_t i = 0; i < metadata->layer_count; i++)
        if (g_str_equal(name, metadata->layers[i].name))
            return error_set(error, ERROR_PARAMS,
                             "layers.%s.scene: the scene has a layer of that name; choose another", name);
    double offset[3];
    compute_added_offset(metadata, added->metadata, offset);
    add_layer(metadata, name, true);
    struct layer_metadata *layer = &metadata->layers[metadata->layer_count - 1];
    layer->recentered = dvec3_length(offset) > 0;
    layer->north = get_added_north(metadata, added->metadata, layer->recentered);
    metadata->secondary_copy_count += added->metadata->secondary_copy_count;
    merged_tiles_append_scene(storage, added, offset, true);
    for (uint32_t i = 0; i < added->model_count; i++) {
        struct scene_model row = {
            .model = added->models[i].model, .layer = metadata->layer_count - 1, .merges_layers = true};
        dvec3_add_scaled(added->models[i].offset, offset, 1, row.offset);
        if (!add_model(storage, row, error))
            return false;
    }
    return true;
}

/* Replaces the base's ground relief if added scenes have trees that keep their coordinates. */
static void fit_ground_to_added_trees(struct scene_storage *storage)
{
    const struct scene *base = storage->parts[0];
    if (!base->metadata->ground_relief)
        return;
    g_autoptr(GArray) models = g_array_new(FALSE, FALSE, sizeof(struct scene_model));
    g_array_append_vals(models, base->models, base->model_count);
    for (uint32_t i = 1; i < storage->part_count; i++) {
        const struct scene *added = storage->parts[i];
        double offset[3];
        compute_added_offset(base->metadata, added->metadata, offset);
        if (dvec3_length(offset) == 0 && ground_relief_accepts_trunks_of(added))
            g_array_append_vals(models, added->models, added->model_count);
    }
    if (models->len > base->model_count)
        storage->metadata.ground_relief = storage->ground_relief = ground_relief_create(
            (const struct scene_model *)models->data, base->model_count, models->len, base->metadata);
}

struct scene *scene_create_with_added_layers(const struct scene_key *scene_key,
                                             const struct scene *const *parts,
                                             char added_hashes[][CONTENT_HASH_SIZE], struct error *error)
{
    const struct scene *base = parts[0];
    struct scene_storage *storage = create_storage(base->report);
    merged_tiles_append_scene(storage, base, (double[3]){0}, false);
    storage->metadata = *base->metadata;
    memcpy(storage->metadata.added_hashes, added_hashes, scene_key->added_count * sizeof *added_hashes);
    storage->part_count = 1 + scene_key->added_count;
    for (uint32_t i = 0; i < storage->part_count; i++)
        storage->parts[i] = parts[i];
    g_array_append_vals(storage->models, base->models, base->model_count);
    g_array_append_vals(storage->tiles, base->tiles, base->tile_count);
    for (uint32_t i = 0; i < base->model_count; i++)
        prepared_model_retain(base->models[i].model);

    bool succeeded = true;
    for (uint32_t i = 0; succeeded && i < scene_key->added_count; i++)
        succeeded = add_scene_as_layer(storage, parts[1 + i], scene_key->added[i].name, error);
    fit_ground_to_added_trees(storage);
    return finish_scene(storage, succeeded, error);
}
