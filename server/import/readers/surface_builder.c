#include "server/import/readers/surface_builder.h"

#include "server/import/readers/crs.h"
#include "server/import/readers/units.h"

#define MIN_CELL_SIZE 4096.0 /* a float's ULP is 0.5 mm at this distance in meters */
#define MAX_CELLS_PER_SIDE 4 /* over a known extent */

enum { HAS_NORMALS = 1, HAS_UVS = 2, HAS_COLORS = 4 };

/* Has no padding, so that it can be compared as bytes. */
struct part_key {
    int64_t cell[3];
    uint32_t material, attributes;
};

struct mesh_cell {
    struct part_key key; /* only `cell` is set */
    double origin[3];
    struct model_mesh mesh;
};

struct part_builder {
    struct part_key key;
    struct mesh_cell *cell;
    uint32_t serial; /* from 1 */
    struct model_part part;
    size_t vertex_capacity, triangle_capacity;
};

/* The most recent copy of a source vertex. */
struct shared_vertex {
    uint32_t part_serial, index;
};

struct surface_builder {
    struct model_file *file;
    enum surface_space space;
    double cell_size, horizontal_scale;
    double grid_origin[3];
    GPtrArray *cells, *parts;
    GHashTable *cell_by_key, *part_by_key;
    struct part_builder *last_part;
    GArray *shared_vertices;             /* struct shared_vertex, by vertex id */
    GArray *points, *indices, *vertices; /* scratch for the current polygon */
    double min_height;
    size_t no_data_count;
    double no_data_example;
};

static guint hash_key(const void *item)
{
    const struct part_key *key = item;
    return (guint)((uint64_t)key->cell[0] * 73856093 ^ (uint64_t)key->cell[1] * 19349663 ^
                   (uint64_t)key->cell[2] * 83492791) +
           key->material * 8 + key->attributes;
}

static gboolean are_keys_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct part_key)) == 0;
}

static void free_part_builder(void *item)
{
    model_part_destroy(&((struct part_builder *)item)->part);
    g_free(item);
}

struct surface_builder *surface_builder_create(struct model_file *file, enum surface_space space,
                                               double extent)
{
    struct surface_builder *builder = g_new(struct surface_builder, 1);
    *builder = (struct surface_builder){
        .file = file,
        .space = space,
        .cell_size = fmax(MIN_CELL_SIZE, extent / MAX_CELLS_PER_SIDE),
        .horizontal_scale = 1,
        .cells = g_ptr_array_new_with_free_func(g_free),
        .parts = g_ptr_array_new_with_free_func(free_part_builder),
        .cell_by_key = g_hash_table_new(hash_key, are_keys_equal),
        .part_by_key = g_hash_table_new(hash_key, are_keys_equal),
        .shared_vertices = g_array_new(FALSE, TRUE, sizeof(struct shared_vertex)),
        .points = g_array_new(FALSE, FALSE, sizeof(double[3])),
        .indices = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .vertices = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .min_height = INFINITY,
    };
    return builder;
}

void surface_builder_free(struct surface_builder *builder)
{
    g_hash_table_unref(builder->cell_by_key);
    g_hash_table_unref(builder->part_by_key);
    g_ptr_array_unref(builder->cells);
    g_ptr_array_unref(builder->parts);
    g_array_unref(builder->shared_vertices);
    g_array_unref(builder->points);
    g_array_unref(builder->indices);
    g_array_unref(builder->vertices);
    g_free(builder);
}

static void detect_map_units(struct surface_builder *builder, const double point[3])
{
    const struct model_file *file = builder->file;
    const char *name = file->options->crs ? file->options->crs : file->frame.crs;
    bool may_be_degrees = fabs(point[0]) <= 360 && fabs(point[1]) <= 360;
    g_autoptr(crs_t) crs = name && (may_be_degrees || fabs(point[2]) > MIN_CELL_SIZE)
                               ? crs_open(name, &(struct error){0})
                               : NULL;
    if (crs && crs->kind == CRS_GEOGRAPHIC && may_be_degrees)
        builder->horizontal_scale = METERS_PER_DEGREE; /* triangulation needs axes of a similar scale */
    if ((crs && crs->kind == CRS_GEOCENTRIC) || file->options->up == UP_Y)
        builder->space = SPACE_LOCAL;
}

/* Fills builder->points with the scaled points. A no-data height becomes NaN. */
static bool load_points(struct surface_builder *builder, const double (*source)[3], size_t count,
                        struct error *error)
{
    double(*points)[3] = (void *)g_array_set_size(builder->points, count)->data;
    for (size_t i = 0; i < count; i++) {
        bool is_no_data = builder->space == SPACE_MAP && units_is_no_data_height(source[i][2]);
        for (int axis = 0; axis < 3 - is_no_data; axis++) {
            if (!(fabs(source[i][axis]) <= MAX_COORDINATE))
                return REJECT_MODEL(error, "the coordinate %g is NaN or exceeds the limit of %g",
                                    source[i][axis], MAX_COORDINATE);
            points[i][axis] = source[i][axis] * (axis < 2 ? builder->horizontal_scale : 1);
        }
        if (is_no_data) {
            points[i][2] = NAN;
            builder->no_data_count++;
            builder->no_data_example = source[i][2];
        } else {
            builder->min_height = MIN(builder->min_height, points[i][2]);
        }
    }
    return true;
}

static struct mesh_cell *get_or_add_cell(struct surface_builder *builder, struct part_key key,
                                         const double point[3])
{
    key.material = key.attributes = 0;
    struct mesh_cell *cell = g_hash_table_lookup(builder->cell_by_key, &key);
    if (cell)
        return cell;
    cell = g_new0(struct mesh_cell, 1);
    cell->key = key;
    for (int axis = 0; axis < 3; axis++)
        cell->origin[axis] = fabs(point[axis]) > MIN_CELL_SIZE / 4 ? round(point[axis]) : 0;
    g_ptr_array_add(builder->cells, cell);
    g_hash_table_add(builder->cell_by_key, cell);
    return cell;
}

static struct part_builder *get_or_add_part(struct surface_builder *builder,
                                            const struct surface_polygon *polygon, const double point[3])
{
    struct part_key key = {.material = polygon->material,
                           .attributes = (polygon->normals ? HAS_NORMALS : 0) | (polygon->uvs ? HAS_UVS : 0) |
                                         (polygon->colors ? HAS_COLORS : 0)};
    for (int axis = 0; axis < 3 && !isnan(point[axis]); axis++) {
        if (!builder->last_part)
            builder->grid_origin[axis] = point[axis];
        key.cell[axis] = llrint((point[axis] - builder->grid_origin[axis]) / builder->cell_size);
    }
    if (builder->last_part && are_keys_equal(&key, &builder->last_part->key))
        return builder->last_part;
    struct part_builder *part = g_hash_table_lookup(builder->part_by_key, &key);
    if (!part) {
        part = g_new(struct part_builder, 1);
        *part = (struct part_builder){key, get_or_add_cell(builder, key, point), builder->parts->len + 1,
                                      .part.material = polygon->material};
        g_ptr_array_add(builder->parts, part);
        g_hash_table_add(builder->part_by_key, part);
    }
    return builder->last_part = part;
}

static void resize_vertex_arrays(struct part_builder *builder, size_t capacity)
{
    struct model_part *part = &builder->part;
    builder->vertex_capacity = capacity;
    part->positions = g_realloc_n(part->positions, capacity, sizeof *part->positions);
    if (builder->key.attributes & HAS_NORMALS)
        part->normals = g_realloc_n(part->normals, capacity, sizeof *part->normals);
    if (builder->key.attributes & HAS_UVS)
        part->uvs = g_realloc_n(part->uvs, capacity, sizeof *part->uvs);
    if (builder->key.attributes & HAS_COLORS)
        part->colors = g_renew(uint32_t, part->colors, capacity);
}

static void resize_triangle_arrays(struct part_builder *builder, size_t capacity)
{
    struct model_part *part = &builder->part;
    builder->triangle_capacity = capacity;
    part->triangles = g_realloc_n(part->triangles, capacity, sizeof *part->triangles);
    part->objects = g_renew(uint32_t, part->objects, capacity);
}

/* Returns the index in the part of point `index` of the polygon. */
static uint32_t get_or_add_vertex(struct surface_builder *builder, struct part_builder *target,
                                  const struct surface_polygon *polygon, size_t index)
{
    struct model_part *part = &target->part;
    if (polygon->vertex_ids) {
        uint32_t id = polygon->vertex_ids[index];
        if (id >= builder->shared_vertices->len)
            g_array_set_size(builder->shared_vertices, id + 1);
        struct shared_vertex *shared = &g_array_index(builder->shared_vertices, struct shared_vertex, id);
        if (shared->part_serial == target->serial)
            return shared->index;
        *shared = (struct shared_vertex){target->serial, (uint32_t)part->vertex_count};
    }
    if (part->vertex_count == target->vertex_capacity)
        resize_vertex_arrays(target, part->vertex_count * 3 / 2 + 16);
    size_t vertex = part->vertex_count++;
    for (int axis = 0; axis < 3; axis++)
        part->positions[vertex][axis] =
            (float)(g_array_index(builder->points, double, 3 * index + axis) - target->cell->origin[axis]);
    if (polygon->normals)
        memcpy(part->normals[vertex], polygon->normals[index], sizeof *part->normals);
    if (polygon->uvs)
        memcpy(part->uvs[vertex], polygon->uvs[index], sizeof *part->uvs);
    if (polygon->colors)
        part->colors[vertex] = polygon->colors[index];
    return (uint32_t)vertex;
}

/* A NaN height is triangulated as the lowest height so far. */
static void triangulate_points(struct surface_builder *builder, struct polygon_rings rings, bool has_no_data)
{
    size_t count = builder->points->len;
    g_autofree double *repaired =
        has_no_data ? g_memdup2(builder->points->data, count * sizeof(double[3])) : NULL;
    for (size_t i = 0; repaired && i < count; i++)
        if (isnan(repaired[3 * i + 2]))
            repaired[3 * i + 2] = isfinite(builder->min_height) ? builder->min_height - 1 : 0;
    rings.points = repaired ? (void *)repaired : (void *)builder->points->data;
    triangulate_polygon(&rings, g_array_set_size(builder->indices, 0));
}

bool surface_builder_add_polygon(struct surface_builder *builder, const struct surface_polygon *polygon,
                                 struct error *error)
{
    const struct polygon_rings *rings = &polygon->rings;
    if (rings->ring_count == 0 || rings->ring_sizes[0] < 3)
        return true;
    size_t point_count = 0;
    for (size_t i = 0; i < rings->ring_count; i++)
        point_count += rings->ring_sizes[i];
    if (builder->points->len == 0 && builder->space == SPACE_MAP)
        detect_map_units(builder, rings->points[0]);
    size_t previous_no_data_count = builder->no_data_count;
    if (!load_points(builder, rings->points, point_count, error))
        return false;
    triangulate_points(builder, *rings, builder->no_data_count > previous_no_data_count);
    size_t triangle_count = builder->indices->len / 3;
    if (triangle_count == 0)
        return true;

    struct part_builder *target = get_or_add_part(builder, polygon, (double *)builder->points->data);
    struct model_part *part = &target->part;
    size_t previous_vertex_count = part->vertex_count;
    uint32_t *vertices = (uint32_t *)g_array_set_size(builder->vertices, point_count)->data;
    for (size_t i = 0; i < point_count; i++)
        vertices[i] = get_or_add_vertex(builder, target, polygon, i);
    if (part->triangle_count + triangle_count > target->triangle_capacity)
        resize_triangle_arrays(target, part->triangle_count * 3 / 2 + triangle_count);
    for (size_t i = 0; i < triangle_count; i++) {
        for (int corner = 0; corner < 3; corner++)
            part->triangles[part->triangle_count][corner] =
                vertices[g_array_index(builder->indices, uint32_t, 3 * i + corner)];
        part->objects[part->triangle_count++] = polygon->object;
    }
    return import_reserve_geometry(builder->file->import, part->vertex_count - previous_vertex_count,
                                   triangle_count, error);
}

static void finish_part(const struct surface_builder *builder, struct part_builder *source)
{
    struct model_part *part = &source->part;
    resize_vertex_arrays(source, part->vertex_count);
    resize_triangle_arrays(source, part->triangle_count);
    for (size_t i = 0; builder->no_data_count > 0 && i < part->vertex_count; i++)
        if (isnan(part->positions[i][2]))
            part->positions[i][2] = (float)(builder->min_height - source->cell->origin[2]);
    size_t unassigned_count = 0;
    while (unassigned_count < part->triangle_count && part->objects[unassigned_count] == NO_OBJECT)
        unassigned_count++;
    if (unassigned_count == part->triangle_count)
        g_clear_pointer(&part->objects, g_free);
    model_mesh_add_part(&source->cell->mesh, *part);
    *part = (struct model_part){0};
}

void surface_builder_finish(struct surface_builder *builder, GArray *instances)
{
    struct model *model = builder->file->import->model;
    if (!isfinite(builder->min_height))
        builder->min_height = 0;
    if (builder->no_data_count > 0)
        model_add_warning(
            model,
            "no-data heights such as %.10g were replaced by the lowest valid height, %g, in %zu vertices",
            builder->no_data_example, builder->min_height, builder->no_data_count);
    for (size_t i = 0; i < builder->parts->len; i++)
        finish_part(builder, builder->parts->pdata[i]);
    struct affine scale = affine_from_scale(1 / builder->horizontal_scale, 1 / builder->horizontal_scale, 1);
    for (size_t i = 0; i < builder->cells->len; i++) {
        const struct mesh_cell *cell = builder->cells->pdata[i];
        struct mesh_instance instance = {.mesh = model_add_mesh(model, cell->mesh),
                                         .file_from_mesh =
                                             affine_compose(scale, affine_from_translation(cell->origin))};
        g_array_append_val(instances, instance);
    }
}
