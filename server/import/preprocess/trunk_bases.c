/* A tree has a trunk if its lowest slice is much narrower than its crown, and does not taper to a point as
 * the underside of a crown does. Each mesh is measured once, at its first instance. */
#include "server/import/preprocess/trunk_bases.h"

#include <math.h>

#include "common/base/dvec3.h"
#include "server/scene/bounds.h"
#include "server/scene/prepared_model.h"

#define MIN_TREE_HEIGHT 1.5  /* meters */
#define MAX_CROWN_WIDTH 50.0 /* meters; a wider object is a forest or a canopy raster */
#define SLICE_FRACTION 0.1   /* of the tree's height */
#define FOOT_FRACTION 0.02   /* of the tree's height */
#define MAX_SLICE_WIDTH 0.35 /* of the crown's width */
#define MIN_FOOT_WIDTH 0.6   /* of the slice's width */
#define MIN_UP_COSINE 0.9    /* between an instance's vertical and that of the measured one, in mesh space */

struct tree_shape {
    struct bounds whole, slice,
        foot;                /* in world space; `slice` and `foot` are the lowest fractions of `whole` */
    struct bounds mesh_foot; /* the vertices of `foot`, in mesh space */
};

struct mesh_trunks {
    GArray *bases; /* float[3] in mesh space, or NULL until the mesh is measured */
    double up[3];  /* the measured instance's vertical, in mesh space */
};

static bool is_vegetation(const struct model *model, uint32_t object)
{
    return model->object_classes->data[object - 1] == OBJECT_VEGETATION;
}

static double get_height_at_fraction(const struct tree_shape *shape, double fraction)
{
    return shape->whole.min[1] + fraction * (shape->whole.max[1] - shape->whole.min[1]);
}

/* Expands `bounds` by the part of a triangle that is at most at `max_height`. */
static void add_clipped_triangle(struct bounds *bounds, double vertices[3][3], double max_height)
{
    for (int i = 0; i < 3; i++) {
        const double *start = vertices[i], *end = vertices[(i + 1) % 3];
        if (start[1] <= max_height)
            bounds_add_point(bounds, start);
        if ((start[1] <= max_height) == (end[1] <= max_height))
            continue;
        double edge[3], crossing[3];
        dvec3_add_scaled(end, start, -1, edge);
        dvec3_add_scaled(start, edge, (max_height - start[1]) / edge[1], crossing);
        bounds_add_point(bounds, crossing);
    }
}

/* The first pass measures shape->whole, and the second the other bounds. */
static void measure_triangle(struct tree_shape *shape, const struct model_instance *instance,
                             const struct model_part *part, size_t triangle, bool is_first_pass)
{
    double vertices[3][3];
    double foot_height = is_first_pass ? -INFINITY : get_height_at_fraction(shape, FOOT_FRACTION);
    for (int k = 0; k < 3; k++) {
        const float *position = part->positions[part->triangles[triangle][k]];
        model_instance_transform_point(instance, position, (double[3]){0}, vertices[k]);
        if (is_first_pass)
            bounds_add_point(&shape->whole, vertices[k]);
        if (vertices[k][1] <= foot_height)
            bounds_add_point(&shape->mesh_foot, (double[]){position[0], position[1], position[2]});
    }
    if (is_first_pass)
        return;
    add_clipped_triangle(&shape->slice, vertices, get_height_at_fraction(shape, SLICE_FRACTION));
    add_clipped_triangle(&shape->foot, vertices, foot_height);
}

/* Returns the shape of `object`, which is created and appended to `shapes` on first use. */
static struct tree_shape *get_shape(GPtrArray *shapes, GHashTable *shapes_by_object, uint32_t object)
{
    struct tree_shape *shape = g_hash_table_lookup(shapes_by_object, GUINT_TO_POINTER(object));
    if (!shape) {
        shape = g_new(struct tree_shape, 1);
        *shape = (struct tree_shape){EMPTY_BOUNDS, EMPTY_BOUNDS, EMPTY_BOUNDS, EMPTY_BOUNDS};
        g_hash_table_insert(shapes_by_object, GUINT_TO_POINTER(object), shape);
        g_ptr_array_add(shapes, shape);
    }
    return shape;
}

/* Returns an array that owns a struct tree_shape for each vegetation object of `instance`. */
static GPtrArray *measure_shapes(const struct model *model, const struct model_instance *instance)
{
    GPtrArray *shapes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) shapes_by_object = g_hash_table_new(NULL, NULL);
    const struct model_mesh *mesh = &g_array_index(model->meshes, struct model_mesh, instance->mesh);
    for (int pass = 0; pass == 0 || (pass == 1 && shapes->len > 0); pass++)
        for (const struct model_part *part = mesh->parts; part < mesh->parts + mesh->part_count; part++)
            for (size_t i = 0; i < part->triangle_count; i++) {
                uint32_t object = instance->object != NO_OBJECT ? instance->object : part->objects[i];
                if (is_vegetation(model, object))
                    measure_triangle(get_shape(shapes, shapes_by_object, object), instance, part, i,
                                     pass == 0);
            }
    return shapes;
}

static bool has_trunk(const struct tree_shape *shape)
{
    double crown_width = bounds_get_width(&shape->whole), slice_width = bounds_get_width(&shape->slice);
    return shape->whole.max[1] - shape->whole.min[1] >= MIN_TREE_HEIGHT && crown_width <= MAX_CROWN_WIDTH &&
           slice_width <= MAX_SLICE_WIDTH * crown_width &&
           bounds_get_width(&shape->foot) >= MIN_FOOT_WIDTH * slice_width;
}

static GArray *find_mesh_bases(const struct model *model, const struct model_instance *instance)
{
    GArray *bases = g_array_new(FALSE, FALSE, sizeof(float[3]));
    g_autoptr(GPtrArray) shapes = measure_shapes(model, instance);
    for (guint i = 0; i < shapes->len; i++) {
        const struct tree_shape *shape = shapes->pdata[i];
        if (!has_trunk(shape))
            continue;
        float center[3];
        for (int axis = 0; axis < 3; axis++)
            center[axis] = (float)((shape->mesh_foot.min[axis] + shape->mesh_foot.max[axis]) / 2);
        g_array_append_vals(bases, center, 1);
    }
    return bases;
}

void trunk_bases_find(const struct model *model, const struct bounds *bulk, GArray *bases)
{
    /* Two for each mesh: as one object, and with the objects of its triangles. */
    size_t entry_count = 2 * (size_t)model->meshes->len;
    g_autofree struct mesh_trunks *entries = g_new0(struct mesh_trunks, entry_count);
    for (guint i = 0; i < model->instances->len; i++) {
        const struct model_instance *instance = model_get_instance(model, i);
        bool has_object = instance->object != NO_OBJECT;
        if ((has_object && !is_vegetation(model, instance->object)) ||
            !isnan(model->layer_ground_heights[instance->layer]))
            continue;
        double up[3];
        memcpy(up, instance->world_from_mesh[1], sizeof up);
        dvec3_normalize(up);
        struct mesh_trunks *entry = &entries[2 * (size_t)instance->mesh + has_object];
        if (!entry->bases)
            *entry = (struct mesh_trunks){find_mesh_bases(model, instance), {up[0], up[1], up[2]}};
        for (guint k = 0; k < entry->bases->len && dvec3_dot(up, entry->up) >= MIN_UP_COSINE; k++) {
            double point[3];
            model_instance_transform_point(instance, ((const float(*)[3])entry->bases->data)[k], bulk->min,
                                           point);
            struct wall_base base = {{(float)point[0], (float)point[1], (float)point[2]}};
            g_array_append_val(bases, base);
        }
    }
    for (size_t i = 0; i < entry_count; i++)
        g_clear_pointer(&entries[i].bases, g_array_unref);
}
