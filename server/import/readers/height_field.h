/* Finds the height of a set of world-space triangles above a point, through a uniform grid. */
#pragma once

#include "server/import/readers/import_context.h"

struct height_field {
    struct bounds region; /* only its x and z are used */
    GArray *triangles;    /* float[3][3], with x and z relative to region.min */
    size_t cells_per_side;
    size_t *cell_starts; /* into `cell_triangles`, with one more element than there are cells */
    uint32_t *cell_triangles;
};

void height_field_init(struct height_field *field, struct bounds region);
void height_field_destroy(struct height_field *field);

/* Ignores a triangle outside the region. */
void height_field_add_triangle(struct height_field *field, const struct world_triangle *triangle);
/* Call once, after adding the triangles and before sampling. */
void height_field_build_index(struct height_field *field);

/* Returns the height of the highest triangle at the x and z of `point`, or NaN if there is none. */
double height_field_sample_point(const struct height_field *field, const double point[3]);
