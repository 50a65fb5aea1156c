#include "server/import/preprocess/mesh_batching.h"

#include "server/import/preprocess/partition.h"
#include "server/scene/prepared_model.h"

#define BATCH_MAX_TRIANGLES 200000
/* Instances of a mesh this small would leave their clusters mostly empty, so they are merged into batches. */
#define TINY_MESH_MAX_TRIANGLES 48
#define MAX_DUPLICATED_TRIANGLES 4000000 /* limit on the triangles that this merging adds */
#define INSTANCES_PER_LEAF 8             /* of the k-d order of a mesh's instances */

bool *mesh_batches_select_instanced(const struct model *model, const struct mesh_bounds *mesh_bounds)
{
    bool *is_instanced = g_new0(bool, model->meshes->len);
    size_t total_duplicated_triangles = 0;
    for (uint32_t i = 0; i < model->meshes->len; i++) {
        const struct mesh_bounds *mesh = &mesh_bounds[i];
        size_t duplicated_triangles = (MAX(mesh->instance_count, 1) - 1) * mesh->triangle_count;
        is_instanced[i] = duplicated_triangles > 0 &&
                          (mesh->triangle_count > TINY_MESH_MAX_TRIANGLES ||
                           total_duplicated_triangles + duplicated_triangles > MAX_DUPLICATED_TRIANGLES);
        total_duplicated_triangles += is_instanced[i] ? 0 : duplicated_triangles;
    }
    return is_instanced;
}

static void clear_batch(void *batch)
{
    g_array_unref(((struct mesh_batch *)batch)->instances);
}

static void add_batch(GArray *batches, const struct partition_item *items, uint32_t count,
                      const struct tile_plan *tile)
{
    struct mesh_batch batch = {.instances = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), count),
                               .tile = tile,
                               .prepared_mesh = NO_INDEX};
    for (uint32_t i = 0; i < count; i++) {
        g_array_append_val(batch.instances, items[i].first);
        batch.triangle_count += tile || i == 0 ? items[i].count : 0;
    }
    g_array_append_val(batches, batch);
}

static int compare_by_mesh(const void *a, const void *b, void *model)
{
    uint32_t first = model_get_instance(model, ((const struct partition_item *)a)->first)->mesh;
    uint32_t second = model_get_instance(model, ((const struct partition_item *)b)->first)->mesh;
    return (first > second) - (first < second);
}

static int compare_triangle_count_descending(const void *a, const void *b)
{
    size_t first = ((const struct mesh_batch *)a)->triangle_count;
    size_t second = ((const struct mesh_batch *)b)->triangle_count;
    return (first < second) - (first > second);
}

/* Adds the static batches of `tile`, and appends its other instances to `instanced_items`. */
static void add_static_batches(GArray *batches, const struct model *model,
                               const struct mesh_bounds *mesh_bounds, const bool *is_instanced,
                               const struct tile_plan *tile, GArray *instanced_items)
{
    g_autoptr(GArray) all_items = model_tiling_list_items(model, mesh_bounds, tile->instances, tile->origin);
    g_array_sort_with_data(all_items, compare_by_mesh, (void *)model);
    g_autoptr(GArray) small_items = g_array_new(FALSE, FALSE, sizeof(struct partition_item));
    for (uint32_t i = 0; i < all_items->len; i++) {
        const struct partition_item *item = &g_array_index(all_items, struct partition_item, i);
        if (is_instanced[model_get_instance(model, item->first)->mesh])
            g_array_append_vals(instanced_items, item, 1);
        else if (item->count > BATCH_MAX_TRIANGLES / 2)
            add_batch(batches, item, 1, tile);
        else
            g_array_append_vals(small_items, item, 1);
    }
    struct partition_item *items = (struct partition_item *)small_items->data;
    g_autoptr(GArray) spans = partition_by_weight(items, small_items->len, BATCH_MAX_TRIANGLES);
    for (uint32_t i = 0; i < spans->len; i++) {
        struct index_span span = g_array_index(spans, struct index_span, i);
        add_batch(batches, items + span.first, span.count, tile);
    }
}

GArray *mesh_batches_create(const struct model *model, const struct mesh_bounds *mesh_bounds,
                            const bool *is_instanced, const GArray *tiles)
{
    GArray *batches = g_array_new(FALSE, FALSE, sizeof(struct mesh_batch));
    g_array_set_clear_func(batches, clear_batch);
    g_autoptr(GArray) instanced_items = g_array_new(FALSE, FALSE, sizeof(struct partition_item));
    for (uint32_t i = 0; i < tiles->len; i++)
        add_static_batches(batches, model, mesh_bounds, is_instanced,
                           &g_array_index(tiles, struct tile_plan, i), instanced_items);

    /* The k-d order of a mesh's instances carries over to those in each tile. */
    struct partition_item *items = (struct partition_item *)instanced_items->data;
    g_autoptr(GArray) spans =
        partition_sort_into_runs(items, instanced_items->len, sizeof *items, compare_by_mesh, (void *)model);
    for (uint32_t i = 0; i < spans->len; i++) {
        struct index_span span = g_array_index(spans, struct index_span, i);
        g_array_unref(partition_by_weight(items + span.first, span.count,
                                          INSTANCES_PER_LEAF * items[span.first].weight));
        add_batch(batches, items + span.first, span.count, NULL);
    }
    g_array_sort(batches, compare_triangle_count_descending);
    return batches;
}

struct Instance mesh_batch_make_instance(const struct mesh_batch *batch, const struct model *model,
                                         uint32_t index, const double origin[3])
{
    struct model_instance source =
        batch->tile ? model_make_translated_instance(0, 0, batch->tile->origin)
                    : *model_get_instance(model, g_array_index(batch->instances, uint32_t, index));
    struct Instance instance = {.mesh = batch->prepared_mesh,
                                .object = source.object == NO_OBJECT ? NO_INDEX : source.object - 1};
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            instance.local_from_mesh[row][column] =
                (float)(source.world_from_mesh[row][column] - (column == 3 ? origin[row] : 0));
    return instance;
}

void mesh_batches_write_tiles(const GArray *batches, const struct model *model, const GArray *tiles,
                              GArray *tile_records, GArray *instance_records)
{
    const struct tile_plan *plans = (const struct tile_plan *)tiles->data;
    g_autofree uint32_t *instance_tiles = g_new(uint32_t, model->instances->len);
    g_autoptr(GPtrArray) tile_instances = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (uint32_t t = 0; t < tiles->len; t++) {
        g_ptr_array_add(tile_instances, g_array_new(FALSE, FALSE, sizeof(struct Instance)));
        for (uint32_t i = 0; i < plans[t].instances->len; i++)
            instance_tiles[g_array_index(plans[t].instances, uint32_t, i)] = t;
    }

    /* Distribute each batch's instances to their tiles, which keeps those of one mesh consecutive. */
    for (uint32_t b = 0; b < batches->len; b++) {
        const struct mesh_batch *batch = &g_array_index(batches, struct mesh_batch, b);
        uint32_t count = batch->tile ? 1 : batch->instances->len;
        for (uint32_t i = 0; i < count && batch->prepared_mesh != NO_INDEX; i++) {
            uint32_t t = instance_tiles[g_array_index(batch->instances, uint32_t, i)];
            struct Instance instance = mesh_batch_make_instance(batch, model, i, plans[t].origin);
            g_array_append_vals(tile_instances->pdata[t], &instance, 1);
        }
    }

    for (uint32_t t = 0; t < tiles->len; t++) {
        const GArray *instances = tile_instances->pdata[t];
        struct model_tile record = {.bounds = plans[t].bounds,
                                    .triangle_count = plans[t].triangle_count,
                                    .first_instance = instance_records->len,
                                    .instance_count = instances->len,
                                    .layer = plans[t].layer};
        memcpy(record.origin, plans[t].origin, sizeof record.origin);
        g_array_append_val(tile_records, record);
        g_array_append_vals(instance_records, instances->data, instances->len);
    }
}
