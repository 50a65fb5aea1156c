/* Weighted directions, grouped into ray packets, and their sum over the sky that a sensor sees. */
#pragma once

#include "server/analysis/task.h"
#include "server/raytrace/ray_tracer.h"

/* Metrics that share their directions are traced together, one in each channel. */
#define CHANNEL_COUNT 2

/* The layout of a sensor in a request's payload. */
struct sensor {
    double position[3], normal[3]; /* `normal` is not zero, and need not have unit length */
};

struct weighted_direction {
    double vector[3]; /* unit, above the horizon */
    double weights[CHANNEL_COUNT];
    size_t index; /* for the caller */
};

/* Immutable, so any thread may use it. */
struct direction_set {
    struct weighted_direction *directions; /* direction i is lane i % PACKET_SIZE of packet i / PACKET_SIZE */
    struct ray_packet *packets;
    size_t count, packet_count;
    bool is_cosine_weighted; /* weights are multiplied by the cosine of incidence */
};

/* Takes ownership of `directions` (of struct weighted_direction), and reorders them. */
void direction_set_init(struct direction_set *set, GArray *directions, bool is_cosine_weighted);
/* Channel 0 has each step's weight, and `index` its position in `steps`. */
void direction_set_init_from_steps(struct direction_set *set, const struct sun_step *steps, size_t count,
                                   bool is_cosine_weighted);
void direction_set_clear(struct direction_set *set);

/* Returns a new, empty array of struct weighted_direction. */
GArray *directions_create_array(void);
void directions_append(GArray *directions, struct sun_angles angles, double weight0, double weight1);
/* Replaces the directions in each cell of about `cell_degrees` by their weighted mean, with the summed
 * weights. */
void directions_merge(GArray *directions, double cell_degrees);

/* Sets the bit in `masks`, which has one byte for each packet, of every direction that is in front of
 * `sensor` and not occluded. The surface on which the sensor lies does not occlude it. */
void direction_set_trace(const struct direction_set *set, struct ray_tracer *tracer,
                         const struct sensor *sensor, enum ray_kind kind, uint8_t *masks);
/* Likewise, but traces only the directions whose bit is already set. */
void direction_set_trace_subset(const struct direction_set *set, struct ray_tracer *tracer,
                                const struct sensor *sensor, enum ray_kind kind, uint8_t *masks);

static inline bool masks_contain(const uint8_t *masks, size_t direction_index)
{
    return masks[direction_index / PACKET_SIZE] >> direction_index % PACKET_SIZE & 1;
}

/* Sums the weights of the directions that each sensor sees, in parallel. channels[n] is NULL, or has room for
 * `sensor_count` values. Sets task->error on failure. */
bool direction_set_evaluate(const struct direction_set *set, struct analysis_task *task,
                            struct ray_scene *scene, const struct sensor *sensors, size_t sensor_count,
                            double *const channels[CHANNEL_COUNT]);

/* Whether any of 48 directions above 10 degrees reaches the sky. Glass blocks them and foliage does not, so
 * it is false indoors and underground. */
bool sensor_is_outdoors(struct ray_tracer *tracer, const struct sensor *sensor);
