#include "server/import/readers/terrain.h"

#include "common/base/compare.h"
#include "server/import/readers/height_field.h"
#include "server/import/readers/height_histogram.h"
#include "server/import/readers/layer.h"
#include "server/import/readers/model_file.h"
#include "server/import/readers/terrain_search.h"

/* Meters that a raster's walls extend below the terrain, so that a dip leaves no gap. */
#define WALL_FOOTING 0.5
/* Meters beyond the terrain's edge; layers rarely end at exactly the same line. */
#define MAX_SEARCH_DISTANCE 32
/* A prism whose floor is this close to its own height above the terrain was extruded from its roof. */
#define ROOF_TOLERANCE 0.4 /* of that height */

struct uncertain_base {
    uint32_t object;
    enum base_uncertainty uncertainty;
};

/* All heights are those of the scene as it is drawn. */
struct terrain {
    struct terrain_search search;
    struct affine placement;            /* of the file that stands on it */
    struct height_field field;          /* the terrain near that file */
    GArray *object_floors;              /* double; the lowest point of each object that is not terrain */
    bool may_exist;                     /* a terrain triangle was found, or a raster was skipped */
    struct height_histogram *histogram; /* if set, it receives the terrain instead of `field` */
    /* The height where `field` has no triangle, which is computed when it is first needed. */
    bool has_fallback, is_fallback_terrain;
    double fallback_height;
};

/* The state while one file is traversed. */
struct terrain_source {
    struct terrain *terrain;
    const struct model *model;
    double *floors; /* by object handle */
};

static void collect_triangle(void *context, const struct world_triangle *triangle)
{
    struct terrain_source *source = context;
    struct terrain *terrain = source->terrain;
    enum object_class object_class = triangle->object == NO_OBJECT
                                         ? OBJECT_OTHER
                                         : model_get_object(source->model, triangle->object)->object_class;
    if (object_class == OBJECT_TERRAIN || object_class == OBJECT_ROAD || object_class == OBJECT_WATER) {
        terrain->may_exist = true;
        if (terrain->histogram)
            height_histogram_add_triangle(terrain->histogram, triangle);
        else
            height_field_add_triangle(&terrain->field, triangle);
        return;
    }
    for (int i = 0; i < 3; i++)
        source->floors[triangle->object] = fmin(source->floors[triangle->object], triangle->points[i][1]);
}

static void collect_file(void *context, const struct model_file *file, struct affine placement)
{
    struct terrain *terrain = context;
    const struct model *model = file->import->model;
    size_t count = model->objects->len + 1;
    g_autofree double *floors = g_new(double, count);
    for (size_t i = 0; i < count; i++)
        floors[i] = INFINITY;
    model_file_visit_triangles(file, placement, collect_triangle,
                               &(struct terrain_source){terrain, model, floors});
    for (size_t i = 0; i < count; i++)
        if (isfinite(floors[i]))
            g_array_append_val(terrain->object_floors, floors[i]);
}

static double compute_median(GArray *values)
{
    if (values->len == 0)
        return NAN;
    qsort(values->data, values->len, sizeof(double), compare_doubles);
    return g_array_index(values, double, values->len / 2);
}

/* The median is that of the whole terrain, so that it is the same for every file of a layer. */
static void compute_fallback_height(struct terrain *terrain)
{
    struct height_histogram histogram;
    height_histogram_init(&histogram);
    if (terrain->may_exist) {
        g_array_set_size(terrain->object_floors, 0);
        terrain->histogram = &histogram;
        terrain_search_visit_files(&terrain->search, NULL, collect_file, terrain);
        terrain->histogram = NULL;
    }
    terrain->has_fallback = true;
    terrain->is_fallback_terrain = histogram.total_area > 0;
    terrain->fallback_height = terrain->is_fallback_terrain ? height_histogram_compute_median(&histogram)
                                                            : compute_median(terrain->object_floors);
    height_histogram_destroy(&histogram);
}

/* Returns the terrain's height at the placed position of `file_point`, or NaN if there is none near it. */
static double sample_terrain(const struct terrain *terrain, const double file_point[3])
{
    double point[3];
    affine_transform_point(&terrain->placement, file_point, point);
    double height = height_field_sample_point(&terrain->field, point);
    /* Search the eight neighboring positions at doubling distances. */
    for (int distance = 1;
         isnan(height) && terrain->field.triangles->len > 0 && distance <= MAX_SEARCH_DISTANCE; distance *= 2)
        for (int row = -1; row <= 1; row++)
            for (int column = -1; column <= 1; column++)
                height = fmin(height, height_field_sample_point(&terrain->field,
                                                                (double[]){point[0] + column * distance, 0,
                                                                           point[2] + row * distance}));
    return height;
}

/* Returns the vertical offset, before the placement, that puts the file's height 0 `depth` meters below
 * `height`. A NaN `height` selects the fallback. */
static double compute_offset(struct terrain *terrain, double height, double depth)
{
    if (isnan(height) && !terrain->has_fallback)
        compute_fallback_height(terrain);
    height = isnan(height) ? terrain->fallback_height : height;
    return (height - depth - terrain->placement.m[1][3]) / terrain->placement.m[1][1];
}

struct object_bases {
    struct terrain *terrain;
    double *heights; /* by object handle; NaN without terrain near any vertex */
};

static void lower_object_base(void *context, const struct world_triangle *triangle)
{
    struct object_bases *bases = context;
    for (int i = 0; i < 3; i++)
        bases->heights[triangle->object] =
            fmin(bases->heights[triangle->object], sample_terrain(bases->terrain, triangle->points[i]));
}

/* `bases` is NULL to follow the terrain under each vertex. */
static void raise_part(struct terrain *terrain, const double *bases, const struct affine *file_from_mesh,
                       struct model_part *part)
{
    struct affine mesh_from_file = affine_invert(*file_from_mesh);
    g_autofree bool *is_raised = g_new0(bool, part->vertex_count);
    for (size_t i = 0; i < 3 * part->triangle_count; i++) {
        uint32_t vertex = part->triangles[i / 3][i % 3];
        if (is_raised[vertex])
            continue;
        is_raised[vertex] = true;
        double point[3];
        affine_transform_vertex(file_from_mesh, part->positions[vertex], point);
        double height = bases ? bases[import_get_triangle_object(NO_OBJECT, part, i / 3)]
                              : sample_terrain(terrain, point);
        double offset = compute_offset(terrain, height, !bases && point[1] < 1e-3 ? WALL_FOOTING : 0);
        for (int axis = 0; axis < 3 && isfinite(mesh_from_file.m[axis][1]); axis++)
            part->positions[vertex][axis] += (float)(offset * mesh_from_file.m[axis][1]);
    }
}

/* Returns the height of the lowest terrain under each object, by handle; NaN without terrain near it. */
static double *sample_object_bases(struct terrain *terrain, const struct model_file *file)
{
    size_t count = file->import->model->objects->len + 1;
    double *bases = g_new(double, count);
    for (size_t i = 0; i < count; i++)
        bases[i] = NAN;
    model_file_visit_triangles(file, AFFINE_IDENTITY, lower_object_base,
                               &(struct object_bases){terrain, bases});
    return bases;
}

/* `bases` is as for raise_part. */
static void raise_geometry(struct terrain *terrain, struct model_file *file, const double *bases)
{
    for (size_t i = 0; i < file->instances->len; i++) {
        struct mesh_instance *instance = import_get_instance(file, i);
        struct model_mesh *mesh = import_get_mesh(file->import, instance->mesh);
        if (instance->has_absolute_height)
            continue;
        /* A mesh with objects of its own has one instance, so its vertices can be modified. */
        if (bases && (instance->object != NO_OBJECT || !mesh->parts[0].objects))
            instance->file_from_mesh.m[1][3] += compute_offset(terrain, bases[instance->object], 0);
        else
            for (size_t k = 0; k < mesh->part_count; k++)
                raise_part(terrain, bases, &instance->file_from_mesh, &mesh->parts[k]);
    }
}

/* The file's origin does not move, because it may be the pivot of the placement. */
static void raise_instances(struct model_file *file, double offset)
{
    for (size_t i = 0; i < file->instances->len; i++)
        import_get_instance(file, i)->file_from_mesh.m[1][3] += offset;
}

static void place_on_terrain(struct terrain *terrain, struct model_file *file)
{
    if (terrain->field.triangles->len == 0)
        compute_fallback_height(terrain);
    /* Without any terrain, a position's height is a better estimate than the floors of other objects. */
    bool has_terrain = terrain->field.triangles->len > 0 || terrain->is_fallback_terrain;
    if (!has_terrain && (isnan(terrain->fallback_height) || file->options->anchor != ANCHOR_NONE))
        return;
    if (has_terrain)
        file->frame.has_level_ground = false;
    else
        file->frame.ground_height = compute_offset(terrain, terrain->fallback_height, 0);
    height_field_build_index(&terrain->field);
    g_autofree double *bases =
        file->frame.height_base == BASE_UNDER_OBJECT ? sample_object_bases(terrain, file) : NULL;
    if (file->frame.height_base == BASE_UNDER_ORIGIN)
        raise_instances(file, compute_offset(terrain, sample_terrain(terrain, file->frame.origin), 0));
    else
        raise_geometry(terrain, file, bases);
    if (terrain->has_fallback && (has_terrain || terrain->fallback_height != 0))
        model_add_warning(
            file->import->model, "no terrain under %s%s, which is placed at %.1f m, the median %s",
            terrain->field.triangles->len > 0 ? "a part of " : "", file->options->name,
            terrain->fallback_height, has_terrain ? "terrain height" : "floor of the other layers' objects");
}

void terrain_add_uncertain_base(struct model_file *file, uint32_t object, enum base_uncertainty uncertainty)
{
    if (!file->uncertain_bases)
        file->uncertain_bases = g_array_new(FALSE, FALSE, sizeof(struct uncertain_base));
    g_array_append_vals(file->uncertain_bases, &(struct uncertain_base){object, uncertainty}, 1);
}

static void extend_object_bounds(void *boxes, const struct world_triangle *triangle)
{
    for (int i = 0; i < 3; i++)
        bounds_add_point((struct bounds *)boxes + triangle->object, triangle->points[i]);
}

/* Whether most objects that may have been extruded from their roofs are their own height above `bases`. */
static bool is_extruded_from_roofs(const GArray *uncertain_bases, const struct bounds *boxes,
                                   const double *bases)
{
    size_t sampled_count = 0, floating_count = 0;
    for (size_t i = 0; i < uncertain_bases->len; i++) {
        struct uncertain_base entry = g_array_index(uncertain_bases, struct uncertain_base, i);
        if (entry.uncertainty != BASE_MAY_BE_ROOF || isnan(bases[entry.object]))
            continue;
        const struct bounds *box = &boxes[entry.object];
        double height = box->max[1] - box->min[1], gap = box->min[1] - bases[entry.object];
        sampled_count++;
        floating_count += fabs(gap - height) <= ROOF_TOLERANCE * height;
    }
    return 2 * floating_count > sampled_count;
}

/* The placement of `file` is the identity. */
static void correct_uncertain_bases(struct terrain *terrain, struct model_file *file)
{
    if (terrain->field.triangles->len == 0)
        return;
    height_field_build_index(&terrain->field);
    size_t count = file->import->model->objects->len + 1;
    g_autofree double *bases = sample_object_bases(terrain, file);
    g_autofree struct bounds *boxes = g_new(struct bounds, count);
    for (size_t i = 0; i < count; i++)
        boxes[i] = EMPTY_BOUNDS;
    model_file_visit_triangles(file, AFFINE_IDENTITY, extend_object_bounds, boxes);

    bool is_z_at_roof = is_extruded_from_roofs(file->uncertain_bases, boxes, bases);
    g_autofree double *offsets = g_new0(double, count);
    for (size_t i = 0; i < file->uncertain_bases->len; i++) {
        struct uncertain_base entry = g_array_index(file->uncertain_bases, struct uncertain_base, i);
        const struct bounds *box = &boxes[entry.object];
        if (!isnan(bases[entry.object]) && (is_z_at_roof || entry.uncertainty == BASE_ESTIMATED))
            offsets[entry.object] = bases[entry.object] - box->min[1];
        else if (is_z_at_roof)
            offsets[entry.object] = box->min[1] - box->max[1];
    }
    raise_geometry(terrain, file, offsets);
    if (is_z_at_roof)
        model_add_warning(
            file->import->model,
            "Z is taken as the roof's elevation: the footprints of %s are their own height above the "
            "terrain, and are lowered onto it; \"heights\": \"absolute\" on the layer keeps them",
            file->options->name);
}

/* Returns the region in which the terrain of `file` is sampled. */
static struct bounds compute_region(const struct model_file *file, struct affine placement)
{
    struct bounds region = model_file_compute_bounds(file, placement);
    if (file->frame.height_base == BASE_UNDER_ORIGIN) {
        double origin[3];
        affine_transform_point(&placement, file->frame.origin, origin);
        bounds_add_point(&region, origin);
    }
    for (int axis = 0; axis < 3; axis++) {
        region.min[axis] -= MAX_SEARCH_DISTANCE;
        region.max[axis] += MAX_SEARCH_DISTANCE;
    }
    return region;
}

void terrain_place_file(struct model_file *file)
{
    struct terrain terrain = {.placement = AFFINE_IDENTITY};
    bool is_absolute = file->frame.height_base == BASE_DATUM;
    if (is_absolute && (file->options->heights == HEIGHTS_ABSOLUTE || layer_has_placement(file->options)))
        return;
    if (!terrain_search_init(&terrain.search, file))
        return;
    if (file->import->has_layer_pivot)
        terrain.placement = layer_compute_placement(file->options, file->import->layer_pivot);
    struct bounds region = compute_region(file, terrain.placement);
    terrain.object_floors = g_array_new(FALSE, FALSE, sizeof(double));
    height_field_init(&terrain.field, region);
    if (terrain_search_visit_files(&terrain.search, &region, collect_file, &terrain))
        terrain.may_exist = true;
    if (is_absolute)
        correct_uncertain_bases(&terrain, file);
    else
        place_on_terrain(&terrain, file);
    height_field_destroy(&terrain.field);
    g_array_unref(terrain.object_floors);
    terrain_search_destroy(&terrain.search);
}
