#include "server/import/readers/triangulate.h"

#include <GL/glu.h>
#include <math.h>
#include <stdbool.h>

/* Projected along the normal's dominant axis, with the outer ring counterclockwise. The third coordinate is
 * 0. */
struct projected_polygon {
    double (*points)[3];
    GArray *indices;
};

static void project_to_plane(const struct polygon_rings *polygon, size_t count, double (*projected)[3])
{
    const double(*points)[3] = polygon->points;
    /* Sum the cross products of the outer ring's triangle fan to get the area-weighted normal. */
    double normal[3] = {0, 0, 0};
    for (size_t i = 1; i + 1 < polygon->ring_sizes[0]; i++) {
        for (int axis = 0; axis < 3; axis++) {
            int u = (axis + 1) % 3;
            int v = (axis + 2) % 3;
            normal[axis] += (points[i][u] - points[0][u]) * (points[i + 1][v] - points[0][v]) -
                            (points[i][v] - points[0][v]) * (points[i + 1][u] - points[0][u]);
        }
    }

    /* Drop the dominant axis, and order (u, v) so that the outer ring is counterclockwise. */
    int axis = fabs(normal[0]) > fabs(normal[1]) ? 0 : 1;
    axis = fabs(normal[axis]) > fabs(normal[2]) ? axis : 2;
    int u = (axis + (normal[axis] < 0 ? 2 : 1)) % 3;
    int v = 3 - axis - u;
    for (size_t i = 0; i < count; i++) {
        projected[i][0] = points[i][u] - points[0][u];
        projected[i][1] = points[i][v] - points[0][v];
        projected[i][2] = 0;
    }
}

/* True if no triangle of the fan from point 0 is inverted. This fast path covers most real faces. */
static bool is_fan(double (*projected)[3], size_t count)
{
    for (size_t i = 1; i + 1 < count; i++)
        if (projected[i][0] * projected[i + 1][1] - projected[i][1] * projected[i + 1][0] < 0)
            return false;
    return true;
}

static void on_tess_vertex(void *point, void *context)
{
    struct projected_polygon *projected = context;
    uint32_t index = (uint32_t)((double(*)[3])point - projected->points);
    g_array_append_val(projected->indices, index);
}

static void on_tess_combine(double intersection[3] G_GNUC_UNUSED, void *points[4], float weights[4],
                            void **result)
{
    int best = 0;
    for (int i = 1; i < 4; i++)
        best = points[i] && weights[i] > weights[best] ? i : best;
    *result = points[best];
}

/* Registering this callback makes GLU emit independent triangles instead of strips and fans. */
static void on_tess_edge_flag(GLboolean flag G_GNUC_UNUSED)
{
}

static void tessellate_with_glu(const struct polygon_rings *polygon, struct projected_polygon *projected)
{
    GLUtesselator *tessellator = gluNewTess();
    gluTessCallback(tessellator, GLU_TESS_VERTEX_DATA, (_GLUfuncptr)on_tess_vertex);
    gluTessCallback(tessellator, GLU_TESS_COMBINE, (_GLUfuncptr)on_tess_combine);
    gluTessCallback(tessellator, GLU_TESS_EDGE_FLAG, (_GLUfuncptr)on_tess_edge_flag);
    gluTessNormal(tessellator, 0, 0, 1);
    gluTessBeginPolygon(tessellator, projected);
    double(*point)[3] = projected->points;
    for (size_t ring = 0; ring < polygon->ring_count; ring++) {
        gluTessBeginContour(tessellator);
        for (size_t i = 0; i < polygon->ring_sizes[ring]; i++, point++)
            gluTessVertex(tessellator, *point, point);
        gluTessEndContour(tessellator);
    }
    gluTessEndPolygon(tessellator);
    gluDeleteTess(tessellator);
}

void triangulate_polygon(const struct polygon_rings *polygon, GArray *indices)
{
    if (polygon->ring_count == 0 || polygon->ring_sizes[0] < 3)
        return;
    size_t count = 0;
    for (size_t ring = 0; ring < polygon->ring_count; ring++)
        count += polygon->ring_sizes[ring];
    struct projected_polygon projected = {g_malloc_n(count, sizeof *projected.points), indices};
    project_to_plane(polygon, count, projected.points);
    if (count == polygon->ring_sizes[0] && (count == 3 || is_fan(projected.points, count))) {
        for (uint32_t i = 1; i + 1 < count; i++)
            g_array_append_vals(indices, ((uint32_t[]){0, i, i + 1}), 3);
    } else {
        tessellate_with_glu(polygon, &projected);
    }
    g_free(projected.points);
}
