#include "server/import/preprocess/model_tiling.h"

#include "server/import/preprocess/partition.h"

#define TILE_MAX_TRIANGLES 4000000
#define INSTANCE_WEIGHT 64 /* in triangles, for an instance of a mesh that stays instanced */
/* Tiles with one origin round their common vertices alike, so their borders are watertight whatever their
 * shape. Within this many meters of the origin, a float rounds by at most 0.25 mm. */
#define SHARED_ORIGIN_MAX_DISTANCE 8192
#define MAX_OUTLIER_DEPTH 8 /* outliers among outliers share tiles beyond this */

struct tiling_context {
    const struct model *model;
    const struct mesh_bounds *mesh_bounds;
    const bool *is_instanced;
    GArray *tiles;
};

GArray *model_tiling_list_items(const struct model *model, const struct mesh_bounds *mesh_bounds,
                                const GArray *indices, const double origin[3])
{
    GArray *items = g_array_sized_new(FALSE, FALSE, sizeof(struct partition_item), indices->len);
    for (uint32_t i = 0; i < indices->len; i++) {
        uint32_t index = g_array_index(indices, uint32_t, i);
        const struct model_instance *instance = model_get_instance(model, index);
        const struct mesh_bounds *mesh = &mesh_bounds[instance->mesh];
        double position[3];
        model_instance_transform_point(instance, aabb_get_center(mesh->box).raw, origin, position);
        struct partition_item item = {{{(float)position[0], (float)position[1], (float)position[2]}},
                                      (float)mesh->triangle_count,
                                      index,
                                      (uint32_t)mesh->triangle_count};
        g_array_append_val(items, item);
    }
    return items;
}

/* `shared_origin` may be NULL. */
static void add_tile(const struct tiling_context *context, const struct partition_item *items, uint32_t count,
                     const double *shared_origin)
{
    struct tile_plan tile = {.instances = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), count),
                             .bounds = EMPTY_BOUNDS};
    for (uint32_t i = 0; i < count; i++) {
        const struct model_instance *instance = model_get_instance(context->model, items[i].first);
        g_array_append_val(tile.instances, items[i].first);
        model_bounds_add_instance(&tile.bounds, context->model, instance,
                                  context->mesh_bounds[instance->mesh].box);
        tile.triangle_count += items[i].count;
        tile.layer = instance->layer;
    }
    bounds_get_bottom_center(&tile.bounds, tile.origin);
    if (shared_origin)
        memcpy(tile.origin, shared_origin, sizeof tile.origin);
    g_array_append_val(context->tiles, tile);
}

/* Partitions the instances `indices`, which lie in or near `bulk`, into tiles of bounded size. */
static void add_tiles(const struct tiling_context *context, const GArray *indices, const struct bounds *bulk)
{
    double origin[3];
    bounds_get_bottom_center(bulk, origin);
    g_autoptr(GArray) item_array =
        model_tiling_list_items(context->model, context->mesh_bounds, indices, origin);
    struct partition_item *items = (struct partition_item *)item_array->data;
    for (uint32_t i = 0; i < item_array->len; i++)
        if (context->is_instanced[model_get_instance(context->model, items[i].first)->mesh])
            items[i].weight = INSTANCE_WEIGHT;
    g_autoptr(GArray) spans = partition_by_weight(items, item_array->len, TILE_MAX_TRIANGLES);
    bool shares_origin = spans->len > 1 && bounds_get_diagonal(bulk) <= 2 * SHARED_ORIGIN_MAX_DISTANCE;
    for (uint32_t i = 0; i < spans->len; i++) {
        struct index_span span = g_array_index(spans, struct index_span, i);
        add_tile(context, items + span.first, span.count, shares_origin ? origin : NULL);
    }
}

/* Tiles the bulk of `remaining`, then the bulk of its outliers, and so on. Empties `remaining`. */
static void add_layer_tiles(const struct tiling_context *context, GArray *remaining)
{
    for (int depth = 0; remaining->len > 0; depth++) {
        struct bounds bulk = model_bounds_find_bulk(context->model, context->mesh_bounds, remaining);
        g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        uint32_t outlier_count = 0;
        for (uint32_t i = 0; i < remaining->len; i++) {
            uint32_t index = g_array_index(remaining, uint32_t, i);
            const struct model_instance *instance = model_get_instance(context->model, index);
            struct bounds box =
                model_instance_transform_box(instance, context->mesh_bounds[instance->mesh].box);
            if (depth == MAX_OUTLIER_DEPTH || bounds_compute_protrusion(&box, &bulk) <= 0)
                g_array_append_val(members, index);
            else
                g_array_index(remaining, uint32_t, outlier_count++) = index;
        }
        g_array_set_size(remaining, outlier_count);
        add_tiles(context, members, &bulk);
    }
}

static void clear_tile(void *tile)
{
    g_array_unref(((struct tile_plan *)tile)->instances);
}

GArray *model_tiling_create_tiles(const struct model *model, const struct mesh_bounds *mesh_bounds,
                                  const bool *is_instanced)
{
    struct tiling_context context = {model, mesh_bounds, is_instanced,
                                     g_array_new(FALSE, FALSE, sizeof(struct tile_plan))};
    g_array_set_clear_func(context.tiles, clear_tile);
    g_autoptr(GArray) indices = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t layer = 0; layer < model->layers->len; layer++) {
        for (uint32_t i = 0; i < model->instances->len; i++) {
            const struct model_instance *instance = model_get_instance(model, i);
            if (instance->layer == layer && mesh_bounds[instance->mesh].triangle_count > 0)
                g_array_append_val(indices, i);
        }
        add_layer_tiles(&context, indices);
    }
    return context.tiles;
}
