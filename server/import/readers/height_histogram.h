/* Finds the median height of a surface by plan area, which does not depend on how it is triangulated or
 * tiled. Its memory is proportional to the range of heights. */
#pragma once

#include "server/import/readers/import_context.h"

struct height_histogram {
    GHashTable *bins; /* a set of struct height_bin */
    double total_area;
};

void height_histogram_init(struct height_histogram *histogram);
void height_histogram_destroy(struct height_histogram *histogram);

void height_histogram_add_triangle(struct height_histogram *histogram, const struct world_triangle *triangle);
/* Returns the median to the nearest centimeter, or NaN if there is no area. */
double height_histogram_compute_median(const struct height_histogram *histogram);
