/* Generates sensors on the outdoor facades and roofs of objects. */
#pragma once

#include "server/analysis/direction_set.h"

enum surface_choice { SURFACES_ALL, SURFACES_FACADES, SURFACES_ROOFS };

/* The three arrays have an element for each sensor. */
struct surface_sensors {
    GArray *sensors; /* of struct sensor */
    GArray *areas;   /* of double: the square meters that it stands for */
    GArray *objects; /* of uint32_t: its object's index */
};

/* Places sensors on a grid of `spacing` meters in each surface's plane. Sets task->error on failure. Clear
 * `result` in either case. */
bool surface_sensors_generate(struct surface_sensors *result, struct analysis_task *task,
                              struct ray_scene *scene, const struct object_set *objects, double spacing,
                              enum surface_choice surfaces);
/* Safe on a zeroed struct. */
void surface_sensors_clear(struct surface_sensors *result);
