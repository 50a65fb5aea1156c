#include "server/scene/plane_fit.h"

#include <math.h>

#define ITERATION_COUNT 8
#define MIN_RESIDUAL 0.05 /* meters; bounds the weights */
/* That of a position that is rounded to a cell. It also makes the covariance of collinear points invertible.
 */
#define CELL_VARIANCE (1.0 / 12)

void point_moments_add_point(struct point_moments *moments, const double point[3], double weight)
{
    moments->weight += weight;
    for (int i = 0; i < 3; i++) {
        moments->sums[i] += weight * point[i];
        for (int k = 0; k < 3; k++)
            moments->products[i][k] += weight * point[i] * point[k];
    }
}

static double get_mean(const struct point_moments *moments, int axis)
{
    return moments->sums[axis] / moments->weight;
}

static double get_covariance(const struct point_moments *moments, int first_axis, int second_axis)
{
    return moments->products[first_axis][second_axis] / moments->weight -
           get_mean(moments, first_axis) * get_mean(moments, second_axis);
}

/* Multiplies `vector` by the inverse of the covariance matrix of x and z. */
static void apply_inverse_covariance(const struct point_moments *moments, const double vector[2],
                                     double result[2])
{
    double xx = get_covariance(moments, 0, 0) + CELL_VARIANCE,
           zz = get_covariance(moments, 2, 2) + CELL_VARIANCE;
    double xz = get_covariance(moments, 0, 2), determinant = xx * zz - xz * xz;
    result[0] = (vector[0] * zz - vector[1] * xz) / determinant;
    result[1] = (vector[1] * xx - vector[0] * xz) / determinant;
}

double point_moments_compute_mahalanobis_distance(const struct point_moments *moments, const double point[3])
{
    double offset[2] = {point[0] - get_mean(moments, 0), point[2] - get_mean(moments, 2)}, scaled_offset[2];
    apply_inverse_covariance(moments, offset, scaled_offset);
    return sqrt(offset[0] * scaled_offset[0] + offset[1] * scaled_offset[1]);
}

double fitted_plane_compute_residual(const struct fitted_plane *plane, const double point[3])
{
    return point[1] - plane->center[1] - plane->slopes[0] * (point[0] - plane->center[0]) -
           plane->slopes[1] * (point[2] - plane->center[2]);
}

/* Iteratively reweighted least squares. */
struct fitted_plane plane_fit_points(const double (*points)[3], size_t point_count)
{
    struct fitted_plane plane = {0};
    for (int iteration = 0; iteration < ITERATION_COUNT; iteration++) {
        struct point_moments moments = {0};
        for (size_t i = 0; i < point_count; i++) {
            double residual = iteration == 0 ? 1 : fabs(fitted_plane_compute_residual(&plane, points[i]));
            point_moments_add_point(&moments, points[i], 1 / fmax(residual, MIN_RESIDUAL));
        }
        for (int axis = 0; axis < 3; axis++)
            plane.center[axis] = get_mean(&moments, axis);
        double height_covariances[2] = {get_covariance(&moments, 0, 1), get_covariance(&moments, 2, 1)};
        apply_inverse_covariance(&moments, height_covariances, plane.slopes);
    }
    return plane;
}
