#include "server/analysis/surface_sensors.h"

#include "common/base/dvec3.h"
#include "common/base/limits.h"
#include "server/scene/scene_objects.h"

#define MIN_ROOF_NORMAL_Y 0.2 /* a steeper surface is a facade */
#define MIN_TRIANGLE_AREA 1e-6
#define SENSORS_PER_CHUNK 512

struct generation_context {
    struct surface_sensors *result;
    struct ray_scene *scene;
    double spacing;
    enum surface_choice surfaces;
    size_t work; /* grid rows and sensors so far */
};

static bool is_over_limit(const struct generation_context *context)
{
    return context->result->sensors->len > LIMIT_GENERATED_SENSORS ||
           context->work > 100 * LIMIT_GENERATED_SENSORS;
}

/* Appends the grid points inside a triangle. The grid is fixed in its plane, so coplanar triangles share it.
 */
static void append_grid_points(struct generation_context *context, double vertices[3][3],
                               struct sensor sensor)
{
    double axes[2][3] = {{sensor.normal[2], 0, -sensor.normal[0]}}, corners[3][2];
    if (dvec3_normalize(axes[0]) < 1e-3)
        dvec3_cross(sensor.normal, (double[]){0, 0, 1}, axes[0]);
    dvec3_normalize(axes[0]);
    dvec3_cross(sensor.normal, axes[0], axes[1]);
    for (int i = 0; i < 6; i++) {
        double offset[3];
        dvec3_add_scaled(vertices[i / 2], context->scene->source->metadata->origin, -1, offset);
        corners[i / 2][i % 2] = dvec3_dot(offset, axes[i % 2]) / context->spacing - 0.5;
    }
    double bottom = ceil(fmin(fmin(corners[0][1], corners[1][1]), corners[2][1]));
    double top = fmax(fmax(corners[0][1], corners[1][1]), corners[2][1]);
    for (int64_t row = (int64_t)bottom; (double)row < top && !is_over_limit(context);
         row++, context->work++) {
        double left = INFINITY, right = -INFINITY, v = (double)row;
        for (int i = 0; i < 3; i++) {
            const double *a = corners[i], *b = corners[(i + 1) % 3];
            if ((a[1] <= v) == (b[1] <= v))
                continue;
            double u = a[0] + (v - a[1]) / (b[1] - a[1]) * (b[0] - a[0]);
            left = fmin(left, u);
            right = fmax(right, u);
        }
        /* The offset assigns a point on a shared edge to one triangle, whatever the rounding. */
        for (int64_t column = left < right ? (int64_t)ceil(left + 1e-6) : 0;
             left < right && (double)column < right + 1e-6 && !is_over_limit(context); column++) {
            dvec3_add_scaled(vertices[0], axes[0], ((double)column - corners[0][0]) * context->spacing,
                             sensor.position);
            dvec3_add_scaled(sensor.position, axes[1], (v - corners[0][1]) * context->spacing,
                             sensor.position);
            g_array_append_val(context->result->sensors, sensor);
        }
    }
}

static void add_triangle(void *argument, uint32_t object, double vertices[3][3])
{
    struct generation_context *context = argument;
    struct surface_sensors *result = context->result;
    double edges[2][3];
    struct sensor sensor = {0};
    dvec3_add_scaled(vertices[1], vertices[0], -1, edges[0]);
    dvec3_add_scaled(vertices[2], vertices[0], -1, edges[1]);
    dvec3_cross(edges[0], edges[1], sensor.normal);
    double area = dvec3_normalize(sensor.normal) / 2;
    bool is_roof = fabs(sensor.normal[1]) >= MIN_ROOF_NORMAL_Y;
    if (area < MIN_TRIANGLE_AREA || context->surfaces == (is_roof ? SURFACES_FACADES : SURFACES_ROOFS) ||
        is_over_limit(context))
        return;
    /* A floor or a soffit then faces into its building, and is removed later. */
    if (is_roof && sensor.normal[1] < 0)
        dvec3_add_scaled((double[]){0, 0, 0}, sensor.normal, -1, sensor.normal);

    guint first = result->sensors->len;
    append_grid_points(context, vertices, sensor);
    if (result->sensors->len == first) {
        for (int i = 0; i < 3; i++)
            dvec3_add_scaled(sensor.position, vertices[i], 1.0 / 3, sensor.position);
        g_array_append_val(result->sensors, sensor);
    }
    area /= result->sensors->len - first;
    for (guint i = first; i < result->sensors->len; i++) {
        g_array_append_val(result->areas, area);
        g_array_append_val(result->objects, object);
    }
}

/* Whether the sensor is on the back of a sheet that the file winds inward, and not inside a solid or against
 * a neighbor. */
static bool is_reversed(struct ray_tracer *tracer, struct sensor *sensor)
{
    if (sensor->normal[1] >= MIN_ROOF_NORMAL_Y)
        return false;
    dvec3_add_scaled((double[]){0, 0, 0}, sensor->normal, -1, sensor->normal);
    return sensor_is_outdoors(tracer, sensor);
}

/* Sets the area of each sensor that is indoors to 0. */
static void orient_sensors(void *argument, size_t first, size_t end)
{
    const struct generation_context *context = argument;
    struct ray_tracer *tracer = ray_tracer_create(context->scene);
    for (size_t i = first; i < end; i++) {
        struct sensor *sensor = &g_array_index(context->result->sensors, struct sensor, i);
        if (!sensor_is_outdoors(tracer, sensor) && !is_reversed(tracer, sensor))
            g_array_index(context->result->areas, double, i) = 0;
    }
    ray_tracer_free(tracer);
}

static void remove_indoor_sensors(struct surface_sensors *result)
{
    guint count = 0;
    for (guint i = 0; i < result->sensors->len; i++) {
        if (g_array_index(result->areas, double, i) == 0)
            continue;
        g_array_index(result->sensors, struct sensor, count) =
            g_array_index(result->sensors, struct sensor, i);
        g_array_index(result->areas, double, count) = g_array_index(result->areas, double, i);
        g_array_index(result->objects, uint32_t, count++) = g_array_index(result->objects, uint32_t, i);
    }
    g_array_set_size(result->sensors, count);
    g_array_set_size(result->areas, count);
    g_array_set_size(result->objects, count);
}

static bool do_bounds_overlap(const struct bounds *a, const struct bounds *b)
{
    for (int axis = 0; axis < 3; axis++)
        if (a->min[axis] > b->max[axis] + 1 || b->min[axis] > a->max[axis] + 1)
            return false;
    return true;
}

/* Marks the tiles that can hold triangles of `objects`, so that no other BVH is built. */
static bool select_tiles(const struct ray_scene *scene, const struct object_set *objects, bool *is_selected,
                         struct error *error)
{
    for (size_t i = 0; i < objects->count; i++) {
        struct object_details details;
        if (!scene_read_object_details(scene->source, objects->indices[i], &details, error))
            return false;
        g_free(details.attributes);
        for (uint32_t tile = 0; tile < scene->tile_count; tile++) {
            const struct scene_tile *source = scene->tiles[tile].source;
            is_selected[tile] |= objects->indices[i] - source->first_object < source->model->object_count &&
                                 do_bounds_overlap(&details.bounds, &source->bounds);
        }
    }
    return true;
}

/* Returns `objects` with their pieces in other files. The caller frees `indices`. */
static struct object_set list_pieces(const struct scene *scene, const struct object_set *objects)
{
    g_autoptr(GArray) indices = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (size_t i = 0; i < objects->count; i++) {
        uint32_t index = objects->indices[i];
        do {
            struct object_copy copy = scene_get_object_copy(scene, index);
            if (!copy.is_repeat)
                g_array_append_val(indices, index);
            index = copy.next;
        } while (index != objects->indices[i]);
    }
    struct object_set pieces;
    pieces.indices = g_array_steal(indices, &pieces.count);
    object_set_normalize(&pieces);
    return pieces;
}

bool surface_sensors_generate(struct surface_sensors *result, struct analysis_task *task,
                              struct ray_scene *scene, const struct object_set *objects, double spacing,
                              enum surface_choice surfaces)
{
    *result = (struct surface_sensors){g_array_new(FALSE, FALSE, sizeof(struct sensor)),
                                       g_array_new(FALSE, FALSE, sizeof(double)),
                                       g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    g_autofree bool *is_selected = g_new0(bool, scene->tile_count + 1);
    struct object_set pieces = list_pieces(scene->source, objects);
    G_GNUC_UNUSED g_autofree uint32_t *piece_indices = pieces.indices;
    if (!select_tiles(scene, &pieces, is_selected, &task->error))
        return false;
    struct generation_context context = {result, scene, spacing, surfaces, 0};
    struct ray_tracer *tracer = ray_tracer_create(scene);
    for (uint32_t tile = 0; tile < scene->tile_count && !is_over_limit(&context) && !task->canceled; tile++)
        if (is_selected[tile])
            ray_tracer_visit_triangles(tracer, tile, &pieces, add_triangle, &context);
    ray_tracer_free(tracer);
    if (is_over_limit(&context))
        return error_set(
            &task->error, ERROR_LIMIT,
            "objects would get more than %d sensors at a spacing of %g m; increase spacing or name "
            "fewer objects",
            LIMIT_GENERATED_SENSORS, spacing);
    if (!analysis_task_run_loop(task, result->sensors->len, SENSORS_PER_CHUNK, orient_sensors, &context))
        return false;
    remove_indoor_sensors(result);
    scene_map_to_primary_objects(scene->source, (uint32_t *)result->objects->data, result->objects->len);
    return ray_scene_check(scene, &task->error);
}

void surface_sensors_clear(struct surface_sensors *result)
{
    g_clear_pointer(&result->sensors, g_array_unref);
    g_clear_pointer(&result->areas, g_array_unref);
    g_clear_pointer(&result->objects, g_array_unref);
}
