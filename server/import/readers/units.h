/* Units of length, as files and users write them. */
#pragma once

#include <stdbool.h>

#define MAX_BUILDING_HEIGHT 1000 /* meters */

/* Returns the meters in the unit `name`, such as "mm", "Feet" or "metres", or 0 if it is unknown. */
double units_parse_name(const char *name);

/* Parses a length such as 12, "12,5", "40 ft" or 40'6" into `meters`. A bare number is in `default_unit`.
 * A separator before three digits groups thousands if that gives less than MAX_BUILDING_HEIGHT: "1,250 ft" is
 * 381 m, and "12,500 m" is 12.5 m. */
bool units_parse_length(const char *text, double default_unit, double *meters);

/* Whether `height` is one of the values that GIS software writes for a missing height. */
bool units_is_no_data_height(double height);
