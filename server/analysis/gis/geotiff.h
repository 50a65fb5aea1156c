/* Writes a raster as a GeoTIFF. Thread-safe. */
#pragma once

#include <glib.h>

#include "server/analysis/gis/map_projection.h"

struct map_raster {
    const float *values; /* in rows from the north; NaN is no data */
    int column_count, row_count;
    double west, north, cell_size; /* the outer edges, in meters */
};

/* Without an EPSG code the file has coordinates but no reference system. Returns NULL on failure. */
GBytes *geotiff_write(const struct map_raster *raster, const struct map_crs *crs, struct error *error);
