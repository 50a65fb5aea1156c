/* Checks of single fields of a prepared file. Each fails with ERROR_MODEL, naming the field and its value. */
#pragma once

#include <stddef.h>

#include "common/base/error.h"
#include "common/view/scene_metadata.h"

bool field_check_limits(const char *field, uint64_t value, uint64_t min, uint64_t max, struct error *error);
/* Checks that [first, first + count) is within `total` records of the kind `record_name`. `field` is the name
 * of `first`. */
bool field_check_range(const char *field, uint64_t first, uint64_t count, const char *record_name,
                       uint64_t total, struct error *error);
/* `floats` is a scalar, vector or matrix of `size` bytes. */
bool field_check_finite(const char *field, const void *floats, size_t size, struct error *error);
/* Checks that each value is small enough for sums and products of coordinates to be finite. */
bool field_check_coordinates(const char *field, const double *values, size_t count, struct error *error);
bool field_check_bounds(const char *field, const struct bounds *bounds, struct error *error);
/* Checks for a terminator within `size` bytes, and for valid UTF-8. */
bool field_check_string(const char *field, const char *text, size_t size, struct error *error);

#define CHECK_FINITE(record, field, error)                                                                   \
    field_check_finite(#field, &(record)->field, sizeof((record)->field), error)
#define CHECK_LIMITS(record, field, min, max, error)                                                         \
    field_check_limits(#field, (record)->field, min, max, error)
