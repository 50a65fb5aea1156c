/* Reader for rasters of heights: terrain, surface, or height above the ground. */
#pragma once

#include "server/import/readers/import_context.h"

bool raster_read_file(struct model_file *file, struct error *error);

/* Whether the GeoTIFF at `path` is one that raster_read_file accepts, with more than 8 bits. Textures, aerial
 * photos and hillshades are not. It is false without GDAL. */
bool raster_has_elevations(struct import_context *import, const char *path);

/* The rest is private to the raster*.c files. */

struct height_raster {
    ptrdiff_t width, height;
    float *values;          /* by rows; NaN for no data */
    double geotransform[6]; /* GDAL's: map coordinates from the column and row of a cell's corner */
};

/* Returns NaN outside the raster. */
static inline float raster_get_value(const struct height_raster *raster, ptrdiff_t column, ptrdiff_t row)
{
    bool is_inside = column >= 0 && column < raster->width && row >= 0 && row < raster->height;
    return is_inside ? raster->values[row * raster->width + column] : NAN;
}

/* A continuous surface through the cells' centers, which extends to the raster's edge. */
bool raster_add_surface(struct model_file *file, const struct height_raster *raster, uint32_t material,
                        uint32_t object, struct error *error);

/* A column from height 0 for each cell above `min_height`. */
bool raster_add_columns(struct model_file *file, const struct height_raster *raster, float min_height,
                        uint32_t material, uint32_t object, struct error *error);
