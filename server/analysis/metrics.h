/* The metrics of a sensor. Each pair in the enum shares its rays. */
#pragma once

#include "server/analysis/sky_model.h"

enum metric {
    METRIC_SKY_VIEW,
    METRIC_VSC,
    METRIC_APSH,
    METRIC_APSH_WINTER,
    METRIC_IRRADIATION_DIRECT,
    METRIC_IRRADIATION_DIFFUSE,
    METRIC_SUN_HOURS,
    METRIC_IRRADIATION, /* the sum of direct and diffuse */
    METRIC_COUNT
};

/* Indexed by enum metric, and terminated by NULL. */
extern const char *const metric_names[METRIC_COUNT + 1];

struct metric_inputs {
    struct ray_scene *scene;
    const struct sensor *sensors;
    size_t sensor_count;
    struct direction_key key;      /* the site and the period */
    const struct weather *weather; /* for APSH and irradiation */
    double progress_range[2];
};

/* Fills each values[metric] that is not NULL with a value for each sensor. METRIC_IRRADIATION needs both of
 * its parts. Sets task->error on failure. */
bool metrics_evaluate(struct analysis_task *task, const struct metric_inputs *inputs,
                      double *const values[METRIC_COUNT]);
