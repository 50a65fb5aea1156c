/* Converts coordinates to a scene's reference system, with PROJ. A projection belongs to one thread. */
#pragma once

#include "common/base/error.h"

/* The horizontal part of a scene's reference system. */
struct map_crs {
    int epsg_code;          /* 0 if it has none, or if the scene has no reference system */
    double meters_per_unit; /* of its axes; the world is in meters */
    char name[128];         /* or "" */
};

/* `definition` is scene_metadata.crs, and may be "". */
struct map_crs map_crs_describe(const char *definition);

/* From EPSG:`source_code`, with easting or longitude first, to easting and northing in meters. Returns NULL
 * (ERROR_PARAMS) if either system is unknown. */
struct map_projection *map_projection_create(int source_code, const char *definition, struct error *error);
/* Accepts NULL. */
void map_projection_free(struct map_projection *projection);
/* Converts in place. The result is not finite if the point cannot be projected. */
void map_projection_convert(const struct map_projection *projection, double point[2]);
