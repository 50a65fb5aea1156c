#include "server/import/readers/extrusion.h"

static bool is_counterclockwise(const double (*ring)[3], size_t count)
{
    double area = 0;
    for (size_t i = 1; i + 1 < count; i++)
        area += (ring[i][0] - ring[0][0]) * (ring[i + 1][1] - ring[0][1]) -
                (ring[i][1] - ring[0][1]) * (ring[i + 1][0] - ring[0][0]);
    return area > 0;
}

/* Copies the rings at `height`, with the outer ring in the given direction and the holes in the other. */
static void copy_rings(struct polygon_rings rings, double height, bool is_upward, double (*output)[3])
{
    const double(*ring)[3] = rings.points;
    for (size_t r = 0; r < rings.ring_count; ring += rings.ring_sizes[r++]) {
        size_t count = rings.ring_sizes[r];
        bool is_reversed = is_counterclockwise(ring, count) != (is_upward == (r == 0));
        for (size_t i = 0; i < count; i++, output++) {
            memcpy(*output, ring[is_reversed ? count - 1 - i : i], sizeof *output);
            (*output)[2] = height;
        }
    }
}

static bool add_prism(struct surface_builder *builder, struct polygon_rings rings, uint32_t material,
                      struct extrusion extrusion, struct error *error)
{
    size_t point_count = 0;
    for (size_t r = 0; r < rings.ring_count; r++)
        point_count += rings.ring_sizes[r];
    g_autofree void *storage = g_malloc_n(point_count, sizeof(double[3]));
    double(*ring)[3] = storage;
    struct surface_polygon cap = {
        {ring, rings.ring_sizes, rings.ring_count}, material, .object = extrusion.object};
    for (int is_roof = 0; is_roof <= 1; is_roof++) {
        copy_rings(rings, is_roof ? extrusion.top : extrusion.bottom, is_roof, ring);
        if (!surface_builder_add_polygon(builder, &cap, error))
            return false;
    }
    for (size_t r = 0; r < rings.ring_count; ring += rings.ring_sizes[r++]) {
        for (size_t i = 0; i < rings.ring_sizes[r]; i++) {
            const double *a = ring[i], *b = ring[(i + 1) % rings.ring_sizes[r]];
            const double corners[4][3] = {{a[0], a[1], extrusion.bottom},
                                          {b[0], b[1], extrusion.bottom},
                                          {b[0], b[1], extrusion.top},
                                          {a[0], a[1], extrusion.top}};
            struct surface_polygon wall = {
                {corners, &(uint32_t){4}, 1}, material, .object = extrusion.object};
            if ((a[0] != b[0] || a[1] != b[1]) && !surface_builder_add_polygon(builder, &wall, error))
                return false;
        }
    }
    return true;
}

bool extrusion_add_prisms(struct surface_builder *builder, const struct surface_list *footprints,
                          struct surface_range range, struct extrusion extrusion, struct error *error)
{
    for (size_t i = range.first; i < range.end; i++) {
        struct polygon_rings rings = surface_list_get_rings(footprints, i);
        uint32_t material = g_array_index(footprints->records, struct surface_record, i).material;
        if (rings.ring_count > 0 && rings.ring_sizes[0] >= 3 &&
            !add_prism(builder, rings, material, extrusion, error))
            return false;
    }
    return true;
}
