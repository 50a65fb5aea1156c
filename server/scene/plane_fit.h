/* Fits a plane to the heights (y) of points whose x and z are grid coordinates, in cells. */
#pragma once

#include <stddef.h>

/* The weighted sums of the points and of their outer products. Initialize it with zeros. */
struct point_moments {
    double weight, sums[3], products[3][3];
};

struct fitted_plane {
    double center[3];
    double slopes[2]; /* along x and z */
};

void point_moments_add_point(struct point_moments *moments, const double point[3], double weight);
/* Returns the horizontal distance of `point` from the mean, in standard deviations along that direction.
 * `moments` must have a point. */
double point_moments_compute_mahalanobis_distance(const struct point_moments *moments, const double point[3]);

/* Minimizes the sum of the absolute residuals, so a minority of outliers has little effect. `point_count`
 * must be positive. */
struct fitted_plane plane_fit_points(const double (*points)[3], size_t point_count);
/* Returns the height of `point` above the plane. */
double fitted_plane_compute_residual(const struct fitted_plane *plane, const double point[3]);
