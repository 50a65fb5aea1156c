#include "server/analysis/direction_set.h"

#include "common/base/dvec3.h"
#include "common/view/sun.h"

#define RAYS_PER_CHUNK 20000
#define MAX_WALL_NORMAL_Y 0.5
#define MAX_GROUP_PACKETS 16
#define MIN_COSINE 1e-6F

GArray *directions_create_array(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct weighted_direction));
}

void directions_append(GArray *directions, struct sun_angles angles, double weight0, double weight1)
{
    struct weighted_direction direction = {.weights = {weight0, weight1}, .index = directions->len};
    sun_get_direction(angles, direction.vector);
    g_array_append_val(directions, direction);
}

void directions_merge(GArray *directions, double cell_degrees)
{
    /* Cells lie in bands of elevation, with fewer in a band toward the zenith. */
    int band_count = (int)ceil(90 / cell_degrees), max_column_count = (int)ceil(360 / cell_degrees);
    size_t cell_count = (size_t)band_count * max_column_count;
    g_autofree struct weighted_direction *cells = g_new0(struct weighted_direction, cell_count);
    for (guint i = 0; i < directions->len; i++) {
        const struct weighted_direction *direction = &g_array_index(directions, struct weighted_direction, i);
        const double *vector = direction->vector;
        int band = CLAMP((int)(TO_DEGREES(asin(vector[1])) / cell_degrees), 0, band_count - 1);
        int column_count = MAX((int)(max_column_count * cos(RADIANS((band + 0.5) * cell_degrees))), 1);
        int column = (int)((atan2(vector[0], vector[2]) / (2 * M_PI) + 0.5) * column_count) % column_count;
        struct weighted_direction *cell = &cells[band * max_column_count + column];
        for (int channel = 0; channel < CHANNEL_COUNT; channel++) {
            dvec3_add_scaled(cell->vector, vector, fabs(direction->weights[channel]), cell->vector);
            cell->weights[channel] += direction->weights[channel];
        }
    }
    g_array_set_size(directions, 0);
    for (size_t i = 0; i < cell_count; i++)
        if (dvec3_normalize(cells[i].vector) > 0)
            g_array_append_val(directions, cells[i]);
}

static int compare_along_axis(const void *first, const void *second, void *axis)
{
    const struct weighted_direction *a = first, *b = second;
    double difference = a->vector[*(int *)axis] - b->vector[*(int *)axis];
    return difference != 0 ? (difference > 0) - (difference < 0)
                           : (a->index > b->index) - (a->index < b->index);
}

/* Orders the directions as the leaves of a k-d tree, so that the rays of a packet visit the same BVH nodes.
 */
static void sort_into_packets(struct weighted_direction *directions, size_t count)
{
    if (count <= PACKET_SIZE)
        return;
    int split_axis = 0;
    double max_extent = 0;
    for (int axis = 0; axis < 3; axis++) {
        double min = 1, max = -1;
        for (size_t i = 0; i < count; i++) {
            min = MIN(min, directions[i].vector[axis]);
            max = MAX(max, directions[i].vector[axis]);
        }
        split_axis = max - min > max_extent ? axis : split_axis;
        max_extent = MAX(max_extent, max - min);
    }
    qsort_r(directions, count, sizeof *directions, compare_along_axis, &split_axis);
    size_t left_count = (count + PACKET_SIZE - 1) / PACKET_SIZE / 2 * PACKET_SIZE;
    sort_into_packets(directions, left_count);
    sort_into_packets(directions + left_count, count - left_count);
}

/* Bounds the subtrees of sort_into_packets that have up to MAX_GROUP_PACKETS packets. */
static void bound_packet_groups(struct ray_packet *packets, const struct weighted_direction *directions,
                                size_t count)
{
    size_t packet_count = (count + PACKET_SIZE - 1) / PACKET_SIZE,
           left_count = packet_count / 2 * PACKET_SIZE;
    if (packet_count > MAX_GROUP_PACKETS) {
        bound_packet_groups(packets, directions, left_count);
        bound_packet_groups(packets + packet_count / 2, directions + left_count, count - left_count);
        return;
    }
    double center[3] = {0}, offset[3];
    for (size_t i = 0; i < count; i++)
        dvec3_add_scaled(center, directions[i].vector, 1 / (double)count, center);
    for (size_t i = 0; i < count; i++) {
        dvec3_add_scaled(directions[i].vector, center, -1, offset);
        packets->group_radius = MAX(packets->group_radius, (float)dvec3_length(offset));
    }
    for (int axis = 0; axis < 3; axis++)
        packets->group_center[axis] = (float)center[axis];
    packets->group_size = (uint32_t)packet_count;
}

void direction_set_init(struct direction_set *set, GArray *directions, bool is_cosine_weighted)
{
    *set = (struct direction_set){.count = directions->len,
                                  .packet_count = (directions->len + PACKET_SIZE - 1) / PACKET_SIZE,
                                  .is_cosine_weighted = is_cosine_weighted};
    set->directions = (struct weighted_direction *)g_array_free(directions, FALSE);
    sort_into_packets(set->directions, set->count);
    /* Unused lanes have a zero direction, which is in front of no sensor. */
    set->packets = g_new0(struct ray_packet, set->packet_count);
    for (size_t i = 0; i < set->count; i++) {
        struct ray_packet *packet = &set->packets[i / PACKET_SIZE];
        const double *vector = set->directions[i].vector;
        for (int axis = 0; axis < 3; axis++)
            packet->directions[axis][i % PACKET_SIZE] = (float)vector[axis];
        float slope = (float)(0.999 * vector[1] / fmax(hypot(vector[0], vector[2]), 1e-6));
        packet->min_slope = i % PACKET_SIZE == 0 ? slope : MIN(packet->min_slope, slope);
    }
    if (set->count > 0)
        bound_packet_groups(set->packets, set->directions, set->count);
}

void direction_set_init_from_steps(struct direction_set *set, const struct sun_step *steps, size_t count,
                                   bool is_cosine_weighted)
{
    GArray *directions = directions_create_array();
    for (size_t i = 0; i < count; i++)
        directions_append(directions, steps[i].sun, steps[i].hours, 0);
    direction_set_init(set, directions, is_cosine_weighted);
}

void direction_set_clear(struct direction_set *set)
{
    g_clear_pointer(&set->directions, g_free);
    g_clear_pointer(&set->packets, g_free);
}

static void get_unit_normal(const struct sensor *sensor, double normal[3])
{
    memcpy(normal, sensor->normal, sizeof sensor->normal);
    dvec3_normalize(normal);
}

void direction_set_trace_subset(const struct direction_set *set, struct ray_tracer *tracer,
                                const struct sensor *sensor, enum ray_kind kind, uint8_t *masks)
{
    double normal[3], origin[3];
    get_unit_normal(sensor, normal);
    double offset = ray_tracer_get_scene(tracer)->surface_offset;
    dvec3_add_scaled(sensor->position, normal, offset, origin);
    /* A sensor at the foot of a wall also lies on the ground. */
    origin[1] += fabs(normal[1]) < MAX_WALL_NORMAL_Y ? offset : 0;
    float x = (float)normal[0], y = (float)normal[1], z = (float)normal[2];
    for (size_t i = 0; i < set->packet_count; i++) {
        const float(*directions)[PACKET_SIZE] = set->packets[i].directions;
        unsigned mask = 0;
        for (int lane = 0; lane < PACKET_SIZE; lane++) {
            float cosine = x * directions[0][lane] + y * directions[1][lane] + z * directions[2][lane];
            mask |= (unsigned)(cosine > MIN_COSINE) << lane;
        }
        masks[i] &= (uint8_t)mask;
    }
    ray_tracer_trace_packets(tracer, origin, kind, set->packets, set->packet_count, masks);
}

void direction_set_trace(const struct direction_set *set, struct ray_tracer *tracer,
                         const struct sensor *sensor, enum ray_kind kind, uint8_t *masks)
{
    memset(masks, UINT8_MAX, set->packet_count);
    direction_set_trace_subset(set, tracer, sensor, kind, masks);
}

struct evaluation_context {
    const struct direction_set *set;
    struct ray_scene *scene;
    const struct sensor *sensors;
    double *const *channels;
};

static void evaluate_range(void *argument, size_t first, size_t end)
{
    const struct evaluation_context *context = argument;
    const struct direction_set *set = context->set;
    struct ray_tracer *tracer = ray_tracer_create(context->scene);
    g_autofree uint8_t *masks = g_malloc0(set->packet_count + 1);
    for (size_t index = first; index < end; index++) {
        double normal[3], sums[CHANNEL_COUNT] = {0};
        get_unit_normal(&context->sensors[index], normal);
        direction_set_trace(set, tracer, &context->sensors[index], RAY_LIGHT, masks);
        for (size_t packet = 0; packet < set->packet_count; packet++)
            for (unsigned mask = masks[packet]; mask; mask &= mask - 1) {
                const struct weighted_direction *direction =
                    &set->directions[packet * PACKET_SIZE + __builtin_ctz(mask)];
                double factor = set->is_cosine_weighted ? dvec3_dot(normal, direction->vector) : 1;
                for (int channel = 0; channel < CHANNEL_COUNT; channel++)
                    sums[channel] += factor * direction->weights[channel];
            }
        /* The horizon band of an overcast sky has a negative weight. */
        for (int channel = 0; channel < CHANNEL_COUNT; channel++)
            if (context->channels[channel])
                context->channels[channel][index] = MAX(sums[channel], 0);
    }
    ray_tracer_free(tracer);
}

bool direction_set_evaluate(const struct direction_set *set, struct analysis_task *task,
                            struct ray_scene *scene, const struct sensor *sensors, size_t sensor_count,
                            double *const channels[CHANNEL_COUNT])
{
    struct evaluation_context context = {set, scene, sensors, channels};
    return analysis_task_run_loop(task, sensor_count, RAYS_PER_CHUNK / (set->count + PACKET_SIZE),
                                  evaluate_range, &context) &&
           ray_scene_check(scene, &task->error);
}

/* One packet for each ring of directions, the steepest first. */
static const double ENCLOSURE_ELEVATIONS[] = {80, 60, 40, 22, 11, 11};
static struct ray_packet enclosure_packets[G_N_ELEMENTS(ENCLOSURE_ELEVATIONS)];

static void init_enclosure_packets(void)
{
    for (size_t ring = 0; ring < G_N_ELEMENTS(enclosure_packets); ring++)
        for (int lane = 0; lane < PACKET_SIZE; lane++) {
            double direction[3], azimuth = 3 + 45 * (lane + 0.5 * (double)ring);
            sun_get_direction((struct sun_angles){azimuth, ENCLOSURE_ELEVATIONS[ring]}, direction);
            for (int axis = 0; axis < 3; axis++)
                enclosure_packets[ring].directions[axis][lane] = (float)direction[axis];
            enclosure_packets[ring].min_slope = (float)tan(RADIANS(ENCLOSURE_ELEVATIONS[ring] - 1));
        }
}

bool sensor_is_outdoors(struct ray_tracer *tracer, const struct sensor *sensor)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, init_enclosure_packets);
    uint8_t mask = 0;
    for (size_t ring = 0; !mask && ring < G_N_ELEMENTS(enclosure_packets); ring++)
        direction_set_trace(&(struct direction_set){.packets = &enclosure_packets[ring], .packet_count = 1},
                            tracer, sensor, RAY_ENCLOSURE, &mask);
    return mask != 0;
}
