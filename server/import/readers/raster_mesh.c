/* Triangulates a raster of heights. */
#include "server/import/readers/raster.h"
#include "server/import/readers/surface_builder.h"

struct raster_mesher {
    const struct height_raster *raster;
    struct surface_builder *builder;
    uint32_t material, object;
};

/* `corners` are a column, a row and a height, counterclockwise from outside if rows run south. `ids` may be
 * NULL. */
static bool add_polygon(const struct raster_mesher *mesher, double (*corners)[3], const uint32_t *ids,
                        uint32_t count, struct error *error)
{
    const double *transform = mesher->raster->geotransform;
    bool is_mirrored = transform[1] * transform[5] > transform[2] * transform[4];
    double points[4][3];
    uint32_t point_ids[4];
    for (uint32_t i = 0; i < count; i++) {
        uint32_t source = is_mirrored ? count - 1 - i : i;
        const double *corner = corners[source];
        points[i][0] = transform[0] + corner[0] * transform[1] + corner[1] * transform[2];
        points[i][1] = transform[3] + corner[0] * transform[4] + corner[1] * transform[5];
        points[i][2] = corner[2];
        point_ids[i] = ids ? ids[source] : 0;
    }
    struct surface_polygon polygon = {
        {points, &count, 1}, mesher->material, mesher->object, .vertex_ids = ids ? point_ids : NULL};
    return surface_builder_add_polygon(mesher->builder, &polygon, error);
}

/* Adds the quad from the center of a cell to the centers of the next column and row. Cells -1 and `width` or
 * `height` are on the raster's edge, with their neighbor's value. */
static bool add_surface_quad(const struct raster_mesher *mesher, ptrdiff_t column, ptrdiff_t row,
                             struct error *error)
{
    static const int OFFSETS[4][2] = {{0, 0}, {0, 1}, {1, 1}, {1, 0}};
    const struct height_raster *raster = mesher->raster;
    double corners[4][3];
    uint32_t ids[4];
    uint32_t count = 0;
    for (int i = 0; i < 4; i++) {
        ptrdiff_t x = column + OFFSETS[i][0];
        ptrdiff_t y = row + OFFSETS[i][1];
        corners[count][0] = CLAMP((double)x + 0.5, 0, (double)raster->width);
        corners[count][1] = CLAMP((double)y + 0.5, 0, (double)raster->height);
        corners[count][2] =
            raster_get_value(raster, CLAMP(x, 0, raster->width - 1), CLAMP(y, 0, raster->height - 1));
        ids[count] = (uint32_t)((y + 1) * (raster->width + 2) + x + 1);
        count += !isnan(corners[count][2]);
    }
    if (count < 3)
        return true;
    if (!add_polygon(mesher, corners, ids, 3, error))
        return false;
    memcpy(corners[1], corners[0], sizeof *corners);
    ids[1] = ids[0];
    return count == 3 || add_polygon(mesher, corners + 1, ids + 1, 3, error);
}

bool raster_add_surface(struct model_file *file, const struct height_raster *raster, uint32_t material,
                        uint32_t object, struct error *error)
{
    g_autoptr(surface_builder_t) builder = surface_builder_create(file, SPACE_MAP, 0);
    struct raster_mesher mesher = {raster, builder, material, object};
    for (ptrdiff_t row = -1; row < raster->height; row++)
        for (ptrdiff_t column = -1; column < raster->width; column++)
            if (!add_surface_quad(&mesher, column, row, error))
                return false;
    surface_builder_finish(builder, file->instances);
    return true;
}

/* Adds the top of a cell, and a wall down to each lower neighbor. */
static bool add_column(const struct raster_mesher *mesher, ptrdiff_t column, ptrdiff_t row, float min_height,
                       struct error *error)
{
    /* The neighbor across the edge from corner i to corner i + 1. */
    static const int NEIGHBORS[4][2] = {{-1, 0}, {0, 1}, {1, 0}, {0, -1}};
    double top = raster_get_value(mesher->raster, column, row);
    double x = (double)column;
    double y = (double)row;
    double corners[4][3] = {{x, y, top}, {x, y + 1, top}, {x + 1, y + 1, top}, {x + 1, y, top}};
    for (int i = 0; i < 4; i++) {
        double neighbor = raster_get_value(mesher->raster, column + NEIGHBORS[i][0], row + NEIGHBORS[i][1]);
        double bottom = neighbor > min_height ? neighbor : 0;
        const double *a = corners[i], *b = corners[(i + 1) % 4];
        double wall[4][3] = {
            {a[0], a[1], bottom}, {b[0], b[1], bottom}, {b[0], b[1], top}, {a[0], a[1], top}};
        if (bottom < top && !add_polygon(mesher, wall, NULL, 4, error))
            return false;
    }
    return add_polygon(mesher, corners, NULL, 4, error);
}

bool raster_add_columns(struct model_file *file, const struct height_raster *raster, float min_height,
                        uint32_t material, uint32_t object, struct error *error)
{
    g_autoptr(surface_builder_t) builder = surface_builder_create(file, SPACE_MAP, 0);
    struct raster_mesher mesher = {raster, builder, material, object};
    for (ptrdiff_t row = 0; row < raster->height; row++)
        for (ptrdiff_t column = 0; column < raster->width; column++)
            if (raster_get_value(raster, column, row) > min_height &&
                !add_column(&mesher, column, row, min_height, error))
                return false;
    surface_builder_finish(builder, file->instances);
    return true;
}
