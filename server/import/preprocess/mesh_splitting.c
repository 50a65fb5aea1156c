#include "server/import/preprocess/mesh_splitting.h"

#include "server/import/model/spill_file.h"
#include "server/import/preprocess/partition.h"

/* LOD cannot simplify the border between two pieces, so a mesh is cut only when its preprocessing would take
 * gigabytes. */
#define UNCUT_MAX_TRIANGLES 8000000
#define PIECE_MAX_TRIANGLES 1000000
#define OUTLIER_MIN_DIAGONAL 1000 /* meters; smaller meshes are not searched for outliers */

/* A partition item is one triangle: `count` is the index of its part, and `first` its index in that part. */
struct split_context {
    struct model_mesh mesh;
    struct partition_item *items;
    size_t item_count;
    uint32_t **vertex_remaps; /* for each part; 1 + the vertex's index in the current piece, or 0 */
};

static struct aabb compute_triangle_box(const struct model_mesh *mesh, const struct partition_item *item)
{
    const struct model_part *part = &mesh->parts[item->count];
    struct aabb box = EMPTY_AABB;
    for (int k = 0; k < 3; k++)
        box = aabb_add_point(box, vec3_load(part->positions[part->triangles[item->first][k]]));
    return box;
}

static struct weighted_bounds get_triangle_bounds(const void *argument, size_t index)
{
    const struct split_context *context = argument;
    struct aabb box = compute_triangle_box(&context->mesh, &context->items[index]);
    return (struct weighted_bounds){{{box.min.x, box.min.y, box.min.z}, {box.max.x, box.max.y, box.max.z}},
                                    1};
}

static void list_triangles(struct split_context *context)
{
    struct partition_item *item = context->items =
        spill_file_allocate_array(context->item_count, sizeof *item);
    for (uint32_t part = 0; part < context->mesh.part_count; part++)
        for (uint32_t i = 0; i < context->mesh.parts[part].triangle_count; i++, item++) {
            *item = (struct partition_item){.weight = 1, .first = i, .count = part};
            item->center = aabb_get_center(compute_triangle_box(&context->mesh, item));
        }
}

/* Moves the outliers to the end of the items, and returns the count of the others. */
static size_t separate_outliers(const struct split_context *context)
{
    struct bounds bulk = bounds_find_bulk(context->item_count, get_triangle_bounds, context);
    size_t member_count = 0;
    for (size_t i = 0; i < context->item_count; i++) {
        struct bounds box = get_triangle_bounds(context, i).bounds;
        if (bounds_compute_protrusion(&box, &bulk) <= 0) {
            struct partition_item member = context->items[i];
            context->items[i] = context->items[member_count];
            context->items[member_count++] = member;
        }
    }
    return member_count;
}

/* Returns the elements `indices` of `source`, or NULL if that is NULL. */
static void *gather_elements(const void *source, size_t element_size, const GArray *indices)
{
    char *elements = source ? g_malloc_n(indices->len, element_size) : NULL;
    for (size_t i = 0; source && i < indices->len; i++)
        memcpy(elements + i * element_size,
               (const char *)source + g_array_index(indices, uint32_t, i) * element_size, element_size);
    return elements;
}

/* Returns a part with the triangles `items` of `source`. `remap` is all zero before and after. */
static struct model_part extract_part(const struct model_part *source, const struct partition_item *items,
                                      size_t count, uint32_t *remap)
{
    struct model_part part = {.material = source->material,
                              .triangle_count = count,
                              .triangles = g_malloc_n(count, sizeof *part.triangles),
                              .objects = source->objects ? g_new(uint32_t, count) : NULL};
    g_autoptr(GArray) vertices = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (size_t i = 0; i < count; i++) {
        for (int k = 0; k < 3; k++) {
            uint32_t vertex = source->triangles[items[i].first][k];
            if (remap[vertex] == 0)
                remap[vertex] = g_array_append_val(vertices, vertex)->len;
            part.triangles[i][k] = remap[vertex] - 1;
        }
        if (part.objects)
            part.objects[i] = source->objects[items[i].first];
    }
    part.vertex_count = vertices->len;
    part.positions = gather_elements(source->positions, sizeof *source->positions, vertices);
    part.normals = gather_elements(source->normals, sizeof *source->normals, vertices);
    part.uvs = gather_elements(source->uvs, sizeof *source->uvs, vertices);
    part.colors = gather_elements(source->colors, sizeof *source->colors, vertices);
    for (size_t i = 0; i < vertices->len; i++)
        remap[g_array_index(vertices, uint32_t, i)] = 0;
    return part;
}

static int compare_by_part(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
    uint32_t first = ((const struct partition_item *)a)->count,
             second = ((const struct partition_item *)b)->count;
    return (first > second) - (first < second);
}

static struct model_mesh extract_piece(const struct split_context *context, struct partition_item *items,
                                       uint32_t count)
{
    struct model_mesh piece = {0};
    g_autoptr(GArray) spans = partition_sort_into_runs(items, count, sizeof *items, compare_by_part, NULL);
    for (uint32_t i = 0; i < spans->len; i++) {
        struct index_span span = g_array_index(spans, struct index_span, i);
        uint32_t part = items[span.first].count;
        model_mesh_add_part(&piece, extract_part(&context->mesh.parts[part], items + span.first, span.count,
                                                 context->vertex_remaps[part]));
    }
    return piece;
}

/* Adds the triangles `items` to the model as meshes of bounded size, each with a copy of `instance`. */
static void add_pieces(struct model *model, const struct split_context *context,
                       struct model_instance instance, struct partition_item *items, size_t count)
{
    g_autoptr(GArray) spans =
        partition_by_weight(items, count, count > UNCUT_MAX_TRIANGLES ? PIECE_MAX_TRIANGLES : INFINITY);
    for (uint32_t i = 0; i < spans->len; i++) {
        struct index_span span = g_array_index(spans, struct index_span, i);
        instance.mesh = model_add_mesh(model, extract_piece(context, items + span.first, span.count));
        model_add_instance(model, instance);
    }
}

/* If the mesh is cut, it is left without parts. */
static bool split_mesh(struct model *model, struct model_instance instance, size_t triangle_count)
{
    struct split_context context = {.mesh = g_array_index(model->meshes, struct model_mesh, instance.mesh),
                                    .item_count = triangle_count};
    list_triangles(&context);
    struct partition_item *items = context.items;
    size_t member_count = separate_outliers(&context);
    if (member_count == triangle_count && triangle_count <= UNCUT_MAX_TRIANGLES) {
        spill_file_free_array(items);
        return false;
    }

    G_GNUC_UNUSED g_autofree uint32_t **vertex_remaps = context.vertex_remaps =
        g_new(uint32_t *, context.mesh.part_count);
    for (size_t i = 0; i < context.mesh.part_count; i++)
        vertex_remaps[i] = g_new0(uint32_t, context.mesh.parts[i].vertex_count);
    add_pieces(model, &context, instance, items, member_count);
    add_pieces(model, &context, instance, items + member_count, triangle_count - member_count);
    spill_file_free_array(items);
    for (size_t i = 0; i < context.mesh.part_count; i++) {
        g_free(vertex_remaps[i]);
        model_part_destroy(&context.mesh.parts[i]);
    }
    g_array_index(model->meshes, struct model_mesh, instance.mesh).part_count = 0;
    return true;
}

bool mesh_splitting_split_meshes(struct model *model, const struct mesh_bounds *mesh_bounds)
{
    bool has_split = false;
    for (uint32_t i = 0, count = model->instances->len; i < count; i++) {
        struct model_instance instance = *model_get_instance(model, i);
        const struct mesh_bounds *mesh = &mesh_bounds[instance.mesh];
        if (mesh->instance_count > 1 || mesh->triangle_count == 0)
            continue;
        struct bounds bounds = model_instance_transform_box(&instance, mesh->box);
        if (mesh->triangle_count > UNCUT_MAX_TRIANGLES ||
            bounds_get_diagonal(&bounds) >= OUTLIER_MIN_DIAGONAL)
            has_split |= split_mesh(model, instance, mesh->triangle_count);
    }
    return has_split;
}
