/* Object classes decide where a model has them. Otherwise a surface is a roof if walls separate the space
 * beneath it from lower, open ground in most directions. That tells a podium from the lid of a garage. */
#include "server/analysis/ground.h"

#include "common/base/compare.h"
#include "common/base/dvec3.h"

/* All in meters. */
#define MIN_HEADROOM 0.5           /* a surface with less, such as terrain under paving, is covered */
#define MIN_CLEARANCE 1.0          /* of a tree or a bridge above the added ground */
#define MIN_BUILDING_CLEARANCE 2.0 /* of an overhang above the added ground */
#define MAX_WALL_GAP 0.5           /* between the added ground and the base of a wall that stands on it */
#define MIN_ROOF_HEIGHT 2.0        /* above the surrounding ground, without a class */
#define MIN_BUILDING_HEIGHT 1.0    /* a lower part of a building is a terrace */
/* Walls are sought farther if there is a floor beneath the surface. */
#define MAX_WALL_DISTANCE 60.0
#define MAX_WALL_DISTANCE_WITH_FLOOR 300.0
#define WALL_STEP 0.2

#define MAX_WALL_NORMAL_Y 0.3
#define MAX_EXTRUSION_NORMAL_Y 0.001 /* excludes the spikes of a scanned lawn */
#define MAX_WALLS_CROSSED 24
#define DIRECTION_COUNT 8
#define MIN_RAISED_DIRECTIONS 5
#define MIN_HOLE_DIRECTIONS 6 /* in which the model surrounds a hole in its ground */
#define MAX_HOLE_RADIUS 128   /* meters */

void ground_finder_init(struct ground_finder *finder, const struct site_model *model)
{
    *finder = (struct ground_finder){model, ray_tracer_create(model->rays),
                                     g_array_new(FALSE, FALSE, sizeof(struct ray_hit))};
}

void ground_finder_clear(struct ground_finder *finder)
{
    ray_tracer_free(finder->tracer);
    g_array_unref(finder->hits);
}

static bool has_added_ground(const struct ground_finder *finder)
{
    return finder->model->resolved.params.has_ground;
}

static struct ray create_vertical_ray(const struct ground_finder *finder, double x, double z)
{
    return (struct ray){{x, finder->model->rays->bounds.max[1] + 1, z}, {0, -1, 0}, INFINITY, RAY_CAMERA};
}

/* Consecutive directions are far apart, and none is along an axis, as walls often are. */
static double get_direction_angle(int direction)
{
    return 2 * M_PI * (3 * direction + 0.3) / DIRECTION_COUNT;
}

static struct ground_point create_point(enum ground_kind kind, const struct ray_hit *hit)
{
    struct ground_point point = {.kind = kind};
    memcpy(point.sensor.position, hit->position, sizeof hit->position);
    memcpy(point.sensor.normal, hit->normal, sizeof hit->normal);
    return point;
}

static struct ground_point create_added_point(const struct ground_finder *finder, double x, double z)
{
    return (struct ground_point){has_added_ground(finder) ? GROUND_OPEN : GROUND_NONE,
                                 {{x, site_model_get_added_height(finder->model, x, z), z}, {0, 1, 0}},
                                 .is_assumed = true};
}

static bool is_ground_class(enum object_class object_class)
{
    return object_class == OBJECT_TERRAIN || object_class == OBJECT_ROAD || object_class == OBJECT_WATER;
}

/* Whether vertical walls of foliage surround the space beneath `top`, as in a hedge or a raster's canopy. */
static bool is_top_of_solid(const struct ground_finder *finder, const struct ray_hit *top)
{
    int open_count = 0, max_open_count = DIRECTION_COUNT - MIN_RAISED_DIRECTIONS;
    for (int direction = 0; direction < DIRECTION_COUNT && open_count <= max_open_count; direction++) {
        double angle = get_direction_angle(direction);
        struct ray ray = {{top->position[0], top->position[1] - MIN_CLEARANCE, top->position[2]},
                          {sin(angle), 0, cos(angle)},
                          MAX_WALL_DISTANCE_WITH_FLOOR,
                          RAY_CAMERA};
        struct ray_hit wall;
        open_count += !ray_tracer_find_hit(finder->tracer, &ray, &wall) || !wall.is_foliage ||
                      wall.is_front_face || fabs(wall.normal[1]) > MAX_EXTRUSION_NORMAL_Y;
    }
    return open_count <= max_open_count;
}

/* City models use the class of vegetation for lawns too. `hit` is the lowest on its vertical line. */
static bool is_lawn(const struct ground_finder *finder, const struct ray_hit *hit)
{
    if (!hit->is_front_face)
        return false;
    return has_added_ground(finder)
               ? hit->position[1] <
                     site_model_get_added_height(finder->model, hit->position[0], hit->position[2]) +
                         MIN_CLEARANCE
               : !is_top_of_solid(finder, hit);
}

/* Fills `hits` from the lowest up, without any foliage but a lawn. */
static const struct ray_hit *trace_column(struct ground_finder *finder, double x, double z, size_t *count)
{
    struct ray ray = create_vertical_ray(finder, x, z);
    ray_tracer_find_all_hits(finder->tracer, &ray, finder->hits);
    struct ray_hit *hits = (struct ray_hit *)finder->hits->data;
    *count = 0;
    for (guint i = 0; i < finder->hits->len; i++)
        if (!hits[i].is_foliage || (i == 0 && is_lawn(finder, hits)))
            hits[(*count)++] = hits[i];
    return hits;
}

/* City models often omit party walls, so a building's floor may see the sky once its neighbor is removed. */
static bool is_under_own_roof(const struct ray_hit *hits, size_t count, size_t index)
{
    for (size_t i = index + 1; hits[index].object_class == OBJECT_BUILDING && i < count; i++)
        if (hits[i].object == hits[index].object &&
            hits[i].position[1] - hits[index].position[1] >= MIN_HEADROOM)
            return true;
    return false;
}

static size_t find_lowest_outdoor_hit(struct ground_finder *finder, const struct ray_hit *hits, size_t count)
{
    for (size_t i = 0; i + 1 < count; i++) {
        struct ground_point point = create_point(GROUND_OPEN, &hits[i]);
        point.sensor.position[1] +=
            MIN_HEADROOM / 10; /* clear of a coplanar surface and of cracks along walls */
        if (hits[i + 1].position[1] - hits[i].position[1] >= MIN_HEADROOM &&
            !is_under_own_roof(hits, count, i) && sensor_is_outdoors(finder->tracer, &point.sensor))
            return i;
    }
    return count - 1;
}

/* Follows a horizontal ray from `origin` through walls. Returns the height of the ground where it first comes
 * outdoors, or NaN if it does not, or if it leaves through a slope. */
static double find_ground_beyond_walls(struct ground_finder *finder, const double origin[3], double angle,
                                       double max_distance)
{
    struct ray ray = {
        {origin[0], origin[1], origin[2]}, {sin(angle), 0, cos(angle)}, max_distance, RAY_ENCLOSURE};
    struct ray_hit wall, ground;
    for (int i = 0; i < MAX_WALLS_CROSSED && ray_tracer_find_hit(finder->tracer, &ray, &wall) &&
                    fabs(wall.normal[1]) < MAX_WALL_NORMAL_Y;
         i++) {
        dvec3_add_scaled(wall.position, ray.direction, WALL_STEP, ray.origin);
        ray.max_distance -= wall.distance + WALL_STEP;
        const double *position = ray.origin;
        if (!sensor_is_outdoors(finder->tracer,
                                &(struct sensor){{position[0], position[1], position[2]}, {0, 1, 0}}))
            continue;
        struct ray down = {{position[0], position[1], position[2]}, {0, -1, 0}, INFINITY, RAY_CAMERA};
        if (ray_tracer_find_hit(finder->tracer, &down, &ground))
            return ground.object_class == OBJECT_WATER ? NAN : ground.position[1];
        /* Far away, this is more likely the edge of a solid terrain than a building. */
        if (!has_added_ground(finder) || max_distance - ray.max_distance > MAX_WALL_DISTANCE)
            return NAN;
        double height = site_model_get_added_height(finder->model, position[0], position[2]);
        return height <= position[1] ? height : NAN;
    }
    return NAN;
}

/* Returns the median height of the ground around the walls beneath `surface`, or NaN if it is not a roof.
 * `floor_height` is that of the lowest surface beneath it, or NaN. */
static double find_surrounding_level(struct ground_finder *finder, const struct ray_hit *surface,
                                     double floor_height, bool needs_median)
{
    /* Under a pitched roof, a ray leaves through a wall only if it starts below the eaves. */
    double top = surface->position[1], max_height = top - MIN_ROOF_HEIGHT;
    double heights[] = {fmin(floor_height + 1, max_height), max_height, top - 5, top - 10};
    double max_distance = isnan(floor_height) ? MAX_WALL_DISTANCE : MAX_WALL_DISTANCE_WITH_FLOOR;
    double levels[DIRECTION_COUNT];
    int count = 0;
    for (int direction = 0; count + DIRECTION_COUNT - direction >= MIN_RAISED_DIRECTIONS &&
                            direction < DIRECTION_COUNT && (needs_median || count < MIN_RAISED_DIRECTIONS);
         direction++) {
        double level = NAN, angle = get_direction_angle(direction);
        for (size_t i = 0; isnan(level) && i < G_N_ELEMENTS(heights); i++)
            if ((i == 0 || heights[i] != heights[0]) && !(heights[i] < floor_height) &&
                heights[i] > finder->model->rays->bounds.min[1])
                level = find_ground_beyond_walls(
                    finder, (double[]){surface->position[0], heights[i], surface->position[2]}, angle,
                    max_distance);
        if (!isnan(level))
            levels[count++] = level;
    }
    qsort(levels, (size_t)count, sizeof *levels, compare_doubles);
    return count >= MIN_RAISED_DIRECTIONS ? levels[(count - 1) / 2] : NAN;
}

static double get_floor_height(const struct ray_hit *hits, const struct ray_hit *surface)
{
    return surface->position[1] - hits[0].position[1] >= MIN_ROOF_HEIGHT ? hits[0].position[1] : NAN;
}

/* The height of the highest surface of a ground class beneath `surface`, or NaN. */
static double get_terrain_height(const struct ray_hit *hits, const struct ray_hit *surface)
{
    double height = NAN;
    for (const struct ray_hit *hit = hits; hit < surface; hit++)
        height = is_ground_class(hit->object_class) ? hit->position[1] : height;
    return height;
}

/* Whether `hit` is a building's surface that faces up, a storey above the level of the added ground. */
static bool is_high_building_top(const struct ground_finder *finder, const struct ray_hit *hit)
{
    double ground_height = site_model_get_added_height(finder->model, hit->position[0], hit->position[2]);
    return hit->object_class == OBJECT_BUILDING && hit->is_front_face && hit->normal[1] > 0 &&
           hit->position[1] - ground_height >= MIN_ROOF_HEIGHT;
}

static bool is_roof(struct ground_finder *finder, const struct ray_hit *hits, const struct ray_hit *surface)
{
    if (is_ground_class(surface->object_class) || surface->is_foliage)
        return false;
    double terrain_height = get_terrain_height(hits, surface);
    double height = surface->position[1] - (isnan(terrain_height) ? hits[0].position[1] : terrain_height);
    if (height < MIN_BUILDING_HEIGHT && !isnan(terrain_height))
        return false;
    if (height >= MIN_BUILDING_HEIGHT && surface->object_class == OBJECT_BUILDING)
        return true;
    /* With the added ground hidden, there is no surrounding level to find. */
    bool has_any_ground = has_added_ground(finder) || finder->model->rays->source->metadata->has_ground;
    if (!has_any_ground && is_high_building_top(finder, surface))
        return true;
    return !isnan(find_surrounding_level(finder, surface, get_floor_height(hits, surface), false));
}

/* Whether the added ground is beneath the lowest hit and outdoors, as under a tree or a bridge. A single
 * sheet without a class is terrain, however high it is. */
static bool is_added_ground_open(struct ground_finder *finder, const struct ray_hit *hits,
                                 const struct ray_hit *surface, const struct sensor *added)
{
    if (is_ground_class(surface->object_class) || (surface == hits && surface->object_class == OBJECT_OTHER))
        return false;
    bool is_building = hits[0].object_class == OBJECT_BUILDING;
    if (hits[0].position[1] - added->position[1] < (is_building ? MIN_BUILDING_CLEARANCE : MIN_CLEARANCE))
        return false;
    /* From the ground itself, rays would leave a building without a floor beneath its walls. */
    struct sensor raised = *added;
    raised.position[1] += is_building ? MAX_WALL_GAP : 0;
    return sensor_is_outdoors(finder->tracer, &raised);
}

/* Steps from (x, z) at `angle` to the first open ground of the model. Returns false if it meets no geometry.
 */
static bool find_hole_edge(struct ground_finder *finder, double x, double z, double angle, double *height,
                           double *weight)
{
    bool has_geometry = false;
    for (int distance = 1; distance <= MAX_HOLE_RADIUS; distance *= 2) {
        size_t count;
        const struct ray_hit *hits =
            trace_column(finder, x + distance * sin(angle), z + distance * cos(angle), &count);
        if (count == 0)
            continue;
        has_geometry = true;
        const struct ray_hit *surface = &hits[find_lowest_outdoor_hit(finder, hits, count)];
        if (surface->object_class != OBJECT_BUILDING && surface->object_class != OBJECT_WATER &&
            !is_roof(finder, hits, surface)) {
            *height = surface->position[1];
            *weight = 1.0 / distance;
            break;
        }
    }
    return has_geometry;
}

/* Returns the assumed ground where the model has none: the added ground, or else the level of the model's own
 * ground nearby. City models have such a hole beneath each building. Its height is valid for GROUND_NONE only
 * if `needs_level`. Overwrites finder->hits. */
static struct ground_point assume_ground(struct ground_finder *finder, double x, double z, bool needs_level)
{
    struct ground_point point = create_added_point(finder, x, z);
    if (has_added_ground(finder) || !finder->model->rays->source->metadata->has_ground)
        return point;
    double height_sum = 0, weight_sum = 0;
    int open_count = 0, max_open_count = DIRECTION_COUNT - MIN_HOLE_DIRECTIONS;
    for (int direction = 0; direction < DIRECTION_COUNT && (needs_level || open_count <= max_open_count);
         direction++) {
        double height = 0, weight = 0;
        open_count += !find_hole_edge(finder, x, z, get_direction_angle(direction), &height, &weight);
        height_sum += weight * height;
        weight_sum += weight;
    }
    if (weight_sum > 0) {
        point.kind = open_count <= max_open_count ? GROUND_OPEN : GROUND_NONE;
        point.sensor.position[1] = height_sum / weight_sum;
    }
    return point;
}

static struct ground_point find_ground(struct ground_finder *finder, double x, double z, bool needs_level)
{
    size_t count;
    const struct ray_hit *hits = trace_column(finder, x, z, &count);
    if (count == 0)
        return assume_ground(finder, x, z, needs_level);
    const struct ray_hit *surface = &hits[find_lowest_outdoor_hit(finder, hits, count)];
    if (has_added_ground(finder)) {
        struct ground_point added = create_added_point(finder, x, z);
        bool covers_surface =
            finder->model->is_ground_fixed && added.sensor.position[1] > surface->position[1];
        if (covers_surface || is_added_ground_open(finder, hits, surface, &added.sensor))
            return added;
    }
    struct ground_point point =
        create_point(is_roof(finder, hits, surface) ? GROUND_ROOF : GROUND_OPEN, surface);
    if (point.kind == GROUND_OPEN || !needs_level)
        return point;

    /* Beneath a building: its terrain, else the floor nearest to the surrounding ground, else that ground. */
    double level = get_terrain_height(hits, surface);
    if (isnan(level))
        level = find_surrounding_level(finder, surface, get_floor_height(hits, surface), true);
    point = create_added_point(finder, x, z);
    point.kind = GROUND_ROOF;
    point.is_assumed = isnan(level) || has_added_ground(finder);
    g_autofree struct ray_hit *floors =
        g_memdup2(hits, count * sizeof *hits); /* assume_ground overwrites `hits` */
    size_t floor_count = (size_t)(surface - hits);
    level = isnan(level) ? assume_ground(finder, x, z, true).sensor.position[1] : level;
    point.sensor.position[1] = level;
    double max_difference = MIN_ROOF_HEIGHT;
    for (const struct ray_hit *hit = floors; hit < floors + floor_count; hit++)
        if (fabs(hit->position[1] - level) < max_difference) {
            max_difference = fabs(hit->position[1] - level);
            point.sensor.position[1] = hit->position[1];
        }
    return point;
}

struct ground_point ground_find_surface(struct ground_finder *finder, double x, double z)
{
    return find_ground(finder, x, z, false);
}

struct ground_point ground_find_level(struct ground_finder *finder, double x, double z)
{
    return find_ground(finder, x, z, true);
}

struct ground_point ground_find_top(struct ground_finder *finder, double x, double z)
{
    struct ray ray = create_vertical_ray(finder, x, z);
    struct ray_hit hit;
    if (ray_tracer_find_hit(finder->tracer, &ray, &hit))
        return create_point(GROUND_OPEN, &hit);
    return assume_ground(finder, x, z, false);
}
