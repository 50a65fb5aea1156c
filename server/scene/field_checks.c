#include "server/scene/field_checks.h"

#include <glib.h>
#include <inttypes.h>
#include <math.h>

#define MAX_COORDINATE 1e30

bool field_check_limits(const char *field, uint64_t value, uint64_t min, uint64_t max, struct error *error)
{
    if (value >= min && value <= max)
        return true;
    if (min == max)
        return error_set(error, ERROR_MODEL, "%s is %" PRIu64 ", expected %" PRIu64, field, value, min);
    return error_set(error, ERROR_MODEL, "%s %" PRIu64 " is outside the range %" PRIu64 " to %" PRIu64, field,
                     value, min, max);
}

bool field_check_range(const char *field, uint64_t first, uint64_t count, const char *record_name,
                       uint64_t total, struct error *error)
{
    return (first <= total && count <= total - first) ||
           error_set(error, ERROR_MODEL,
                     "%s %" PRIu64 " with count %" PRIu64 " exceeds the %s count %" PRIu64, field, first,
                     count, record_name, total);
}

bool field_check_finite(const char *field, const void *floats, size_t size, struct error *error)
{
    const float *values = floats;
    for (size_t i = 0; i < size / sizeof *values; i++)
        if (!isfinite(values[i]))
            return error_set(error, ERROR_MODEL, "%s has the non-finite value %g", field, values[i]);
    return true;
}

bool field_check_coordinates(const char *field, const double *values, size_t count, struct error *error)
{
    for (size_t i = 0; i < count; i++)
        if (!(fabs(values[i]) <= MAX_COORDINATE))
            return error_set(error, ERROR_MODEL, "%s has the value %g, which is too large or not finite",
                             field, values[i]);
    return true;
}

bool field_check_bounds(const char *field, const struct bounds *bounds, struct error *error)
{
    for (int axis = 0; axis < 3; axis++)
        if (bounds->min[axis] > bounds->max[axis])
            return error_set(error, ERROR_MODEL, "%s on axis %d, %g to %g, are inverted", field, axis,
                             bounds->min[axis], bounds->max[axis]);
    return field_check_coordinates(field, bounds->min, 3, error) &&
           field_check_coordinates(field, bounds->max, 3, error);
}

bool field_check_string(const char *field, const char *text, size_t size, struct error *error)
{
    if (!memchr(text, 0, size))
        return error_set(error, ERROR_MODEL, "%s has no terminator in its %zu bytes", field, size);
    return g_utf8_validate(text, -1, NULL) || error_set(error, ERROR_MODEL, "%s is not valid UTF-8", field);
}
