/* Samples a polygon on a grid, and computes the statistics of its hours of sun. */
#pragma once

#include "server/analysis/ground.h"
#include "server/analysis/polygon.h"

/* Absorbs the rounding of summed step durations when hours are compared with a threshold. */
#define HOURS_TOLERANCE 1e-6

/* The measured cells of a polygon: those on open ground, or those on roofs if `is_on_roof`. */
struct area_grid {
    double cell_size;
    size_t count;
    struct sensor *sensors;
    float *weights; /* the fraction of each cell inside the polygon */
    bool is_on_roof;
    double measured_area, built_area, assumed_area; /* square meters; `assumed_area` is on the added ground */
};

struct area_statistics {
    double mean, min, max; /* hours */
    double share;          /* of the measured area with at least the threshold, 0 to 1 */
};

/* Returns the cell size at which `polygon` is measured for `direction_count` positions of the sun. */
double area_grid_choose_cell_size(const struct ground_polygon *polygon, size_t direction_count);

/* Sets task->error on failure, as when the polygon has no ground. Clear the grid in either case. */
bool area_grid_init(struct area_grid *grid, struct analysis_task *task, const struct site_model *model,
                    const struct ground_polygon *polygon, double cell_size);
void area_grid_clear(struct area_grid *grid);

/* `hours` has a value for each cell, which is divided by `day_count`. */
struct area_statistics area_grid_compute_statistics(const struct area_grid *grid, const double *hours,
                                                    double day_count, double threshold_hours);

/* Rounds down to `decimals`, so that a value below a threshold never appears to meet it. Every figure that is
 * tested against a threshold is shown and judged as rounded by this. */
double round_down_figure(double value, int decimals);
/* Rounds to the nearest multiple of 10^-decimals, never to negative zero. */
double round_figure(double value, int decimals);
