#include "server/import/preprocess/wall_bases.h"

#include <math.h>

#include "common/base/dvec3.h"
#include "server/scene/ground_built_mask.h"
#include "server/scene/ground_filter.h"

/* In millimeters, the unit of grid space. */
#define MIN_WALL_HEIGHT 1500.0
#define BOTTOM_TOLERANCE (GROUND_HEIGHT_TOLERANCE * MILLIMETERS_PER_METER)
#define SAMPLE_SPACING (GROUND_MIN_CELL_SIZE * MILLIMETERS_PER_METER)

#define MAX_SAMPLES_PER_EDGE 256
#define MAX_WALL_NORMAL_Y 0.05 /* of the unit normal */
/* In a model with more triangles, a mesh with several instances is represented by a sample of its own. */
#define MAX_UNSAMPLED_TRIANGLES (1 << 24)
#define SAMPLED_TRIANGLES_PER_INSTANCE 256

/* If the triangle is part of a wall, adds its lowest vertices and samples the edges between them. They are
 * moved to `ground_height` unless that is NAN. Both are in grid space. */
static void add_wall_triangle(struct ground_grid *grid, double vertices[3][3], double ground_height)
{
    double low = MIN(MIN(vertices[0][1], vertices[1][1]), vertices[2][1]);
    double high = MAX(MAX(vertices[0][1], vertices[1][1]), vertices[2][1]);
    if (!(high - low >= MIN_WALL_HEIGHT))
        return;
    double edges[3][3], normal[3];
    for (int i = 0; i < 3; i++)
        dvec3_add_scaled(vertices[(i + 1) % 3], vertices[i], -1, edges[i]);
    dvec3_cross(edges[0], edges[1], normal);
    if (!(fabs(normal[1]) < MAX_WALL_NORMAL_Y * dvec3_length(normal)))
        return;
    for (int i = 0; i < 3; i++) {
        if (vertices[i][1] > low + BOTTOM_TOLERANCE)
            continue;
        bool is_bottom_edge = vertices[(i + 1) % 3][1] <= low + BOTTOM_TOLERANCE;
        int sample_count =
            1 +
            (is_bottom_edge ? (int)fmin(dvec3_length(edges[i]) / SAMPLE_SPACING, MAX_SAMPLES_PER_EDGE) : 0);
        for (int sample = 0; sample < sample_count; sample++) {
            double point[3];
            for (int axis = 0; axis < 3; axis++)
                point[axis] = vertices[i][axis] + floor(edges[i][axis] * sample / sample_count);
            point[1] = isnan(ground_height) ? point[1] : ground_height;
            ground_grid_add_base(grid, ground_grid_locate_point(grid->lowest, point));
        }
    }
}

static bool can_have_walls(enum object_class object_class)
{
    return object_class == OBJECT_BUILDING || object_class == OBJECT_OTHER;
}

static bool is_structure(enum object_class object_class)
{
    return can_have_walls(object_class) || object_class == OBJECT_BRIDGE;
}

static void add_instance(struct ground_grid *grid, uint8_t *built_mask, const struct model *model,
                         const struct model_instance *instance, size_t triangle_stride)
{
    double stated_ground[3];
    ground_grid_snap_point(grid->lowest, (double[]){0, model->layer_ground_heights[instance->layer], 0},
                           stated_ground);
    const struct model_mesh *mesh = &g_array_index(model->meshes, struct model_mesh, instance->mesh);
    size_t i = 0; /* continues from part to part, so that the stride applies to the whole mesh */
    for (const struct model_part *part = mesh->parts; part < mesh->parts + mesh->part_count; part++) {
        bool is_masked =
            g_array_index(model->materials, struct model_material, part->material).flags & MATERIAL_MASKED;
        for (; i < part->triangle_count; i += triangle_stride) {
            uint32_t object = instance->object != NO_OBJECT ? instance->object : part->objects[i];
            enum object_class object_class = model->object_classes->data[object - 1];
            if (!is_structure(object_class))
                continue;
            double world[3], vertices[3][3];
            for (int k = 0; k < 3; k++) {
                model_instance_transform_point(instance, part->positions[part->triangles[i][k]],
                                               (double[3]){0}, world);
                ground_grid_snap_point(grid->lowest, world, vertices[k]);
            }
            built_mask_add_triangle(built_mask, grid->lowest, vertices);
            if (!is_masked && can_have_walls(object_class))
                add_wall_triangle(grid, vertices, stated_ground[1]);
        }
        i -= part->triangle_count;
    }
}

static void write_bases(const struct ground_grid *grid, const double origin[3], GArray *bases)
{
    const struct height_grid *lowest = grid->lowest;
    for (int row = 0, node = 0; row < lowest->row_count; row++)
        for (int column = 0; column < lowest->column_count; column++, node++) {
            if (isinf(lowest->heights[node]))
                continue;
            double position[3] = {((double)column + grid->offsets[node][0]) * lowest->cell_size,
                                  lowest->heights[node],
                                  ((double)row + grid->offsets[node][1]) * lowest->cell_size};
            struct wall_base base;
            for (int axis = 0; axis < 3; axis++)
                base.position[axis] = (float)(lowest->origin[axis] - origin[axis] + position[axis]);
            g_array_append_val(bases, base);
        }
}

void wall_bases_find(const struct model *model, const struct mesh_bounds *mesh_bounds,
                     const struct model_summary *summary, GArray *bases, GArray *built_mask)
{
    struct height_grid layout =
        ground_grid_compute_layout(&summary->bounds, &summary->bulk_bounds, summary->source_origin);
    struct ground_grid grid = ground_grid_create(&layout);
    g_autofree uint8_t *mask = g_malloc0(built_mask_count_bytes(&layout));
    for (guint i = 0; i < model->instances->len; i++) {
        const struct model_instance *instance = model_get_instance(model, i);
        const struct mesh_bounds *mesh = &mesh_bounds[instance->mesh];
        bool is_sampled = mesh->instance_count > 1 && summary->triangle_count > MAX_UNSAMPLED_TRIANGLES;
        add_instance(&grid, mask, model, instance,
                     is_sampled ? mesh->triangle_count / SAMPLED_TRIANGLES_PER_INSTANCE + 1 : 1);
    }
    write_bases(&grid, summary->bulk_bounds.min, bases);
    g_array_append_vals(built_mask, mask, (guint)built_mask_count_bytes(&layout));
    ground_grid_clear(&grid);
}
