#include "server/import/readers/affine.h"

#include <string.h>

#include "common/base/dvec3.h"

struct affine affine_compose(struct affine outer, struct affine inner)
{
    struct affine result;
    for (int row = 0; row < 3; row++) {
        const double *o = outer.m[row];
        for (int column = 0; column < 4; column++)
            result.m[row][column] =
                o[0] * inner.m[0][column] + o[1] * inner.m[1][column] + o[2] * inner.m[2][column];
        result.m[row][3] += o[3];
    }
    return result;
}

struct affine affine_from_translation(const double offset[3])
{
    return (struct affine){{{1, 0, 0, offset[0]}, {0, 1, 0, offset[1]}, {0, 0, 1, offset[2]}}};
}

struct affine affine_from_trs(const double translation[3], const double rotation[4], const double scale[3])
{
    double x = rotation[0];
    double y = rotation[1];
    double z = rotation[2];
    double w = rotation[3];
    double norm = x * x + y * y + z * z + w * w;
    double s = norm > 0 ? 2 / norm : 0;
    struct affine result = {{
        {1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), translation[0]},
        {s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), translation[1]},
        {s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), translation[2]},
    }};
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++)
            result.m[row][column] *= scale[column];
    return result;
}

struct affine affine_from_scale(double x, double y, double z)
{
    return (struct affine){{{x, 0, 0, 0}, {0, y, 0, 0}, {0, 0, z, 0}}};
}

struct affine affine_from_columns(const double columns[16])
{
    struct affine result;
    for (int i = 0; i < 12; i++)
        result.m[i % 3][i / 3] = columns[i / 3 * 4 + i % 3];
    return result;
}

struct affine affine_invert(struct affine transform)
{
    /* The columns of the adjugate are the cross products of the rows. */
    double adjugate[3][3];
    for (int i = 0; i < 3; i++)
        dvec3_cross(transform.m[(i + 1) % 3], transform.m[(i + 2) % 3], adjugate[i]);
    double determinant = dvec3_dot(transform.m[0], adjugate[0]);
    struct affine result = {0};
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < 3; column++) {
            result.m[row][column] = adjugate[column][row] / determinant;
            result.m[row][3] -= result.m[row][column] * transform.m[column][3];
        }
    }
    return result;
}

void affine_transform_point(const struct affine *transform, const double point[3], double result[3])
{
    double transformed[3];
    for (int row = 0; row < 3; row++)
        transformed[row] = dvec3_dot(transform->m[row], point) + transform->m[row][3];
    memcpy(result, transformed, sizeof transformed);
}

void affine_transform_vertex(const struct affine *transform, const float position[3], double result[3])
{
    affine_transform_point(transform, (double[]){position[0], position[1], position[2]}, result);
}

void affine_extend_bounds(const struct affine *transform, const float point[3], struct bounds *box)
{
    double transformed[3];
    affine_transform_vertex(transform, point, transformed);
    bounds_add_point(box, transformed);
}

double bounds_get_max_extent(const struct bounds *box)
{
    return fmax(box->max[0] - box->min[0], fmax(box->max[1] - box->min[1], box->max[2] - box->min[2]));
}
