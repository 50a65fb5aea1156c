#include "server/analysis/polygon.h"

#include <glib.h>
#include <math.h>

#include "common/base/compare.h"
#include "common/base/limits.h"
#include "common/view/view_schema.h"

#define MIN_AREA 1e-4         /* square meters */
#define MAX_DEGREE_EXTENT 0.1 /* a smaller polygon within ±180 is taken to be in degrees */
#define TOLERANCE 1e-6        /* meters */

/* The signed distance of `point` from the line of `edge`, times the edge's length. */
static double compute_orientation(const struct polygon_edge *edge, const double point[2])
{
    return (edge->to[0] - edge->from[0]) * (point[1] - edge->from[1]) -
           (edge->to[1] - edge->from[1]) * (point[0] - edge->from[0]);
}

static bool does_edge_straddle(const struct polygon_edge *edge, const struct polygon_edge *line)
{
    double a = compute_orientation(line, edge->from), b = compute_orientation(line, edge->to);
    return a * b < 0 && MIN(fabs(a), fabs(b)) >
                            TOLERANCE * hypot(line->to[0] - line->from[0], line->to[1] - line->from[1]);
}

static bool has_crossing_edges(const struct ground_polygon *polygon)
{
    for (size_t i = 0; i < polygon->edge_count; i++)
        for (size_t j = i + 1; j < polygon->edge_count; j++)
            if (does_edge_straddle(&polygon->edges[i], &polygon->edges[j]) &&
                does_edge_straddle(&polygon->edges[j], &polygon->edges[i]))
                return true;
    return false;
}

size_t polygon_intersect_scanline(const struct ground_polygon *polygon, double z, double *crossings)
{
    size_t count = 0;
    for (size_t i = 0; i < polygon->edge_count; i++) {
        const double *a = polygon->edges[i].from, *b = polygon->edges[i].to;
        if ((a[1] <= z) != (b[1] <= z))
            crossings[count++] = a[0] + (z - a[1]) / (b[1] - a[1]) * (b[0] - a[0]);
    }
    qsort(crossings, count, sizeof *crossings, compare_doubles);
    return count;
}

/* Sums the trapezoids between consecutive vertex rows, which is exact if no edges cross. */
static double compute_even_odd_area(const struct ground_polygon *polygon)
{
    g_autofree double *rows = g_new(double, polygon->edge_count),
                      *crossings = g_new(double, polygon->edge_count);
    for (size_t i = 0; i < polygon->edge_count; i++)
        rows[i] = polygon->edges[i].from[1];
    qsort(rows, polygon->edge_count, sizeof *rows, compare_doubles);
    double area = 0;
    for (size_t i = 1; i < polygon->edge_count; i++) {
        size_t count = polygon_intersect_scanline(polygon, (rows[i - 1] + rows[i]) / 2, crossings);
        for (size_t n = 0; n + 1 < count; n += 2)
            area += (crossings[n + 1] - crossings[n]) * (rows[i] - rows[i - 1]);
    }
    return area;
}

/* A ring that crosses itself at a vertex has parts of opposite or double winding, so its signed area differs
 * from the area that it encloses. One that only touches itself, around a hole, does not. */
static bool has_inconsistent_winding(const struct ground_polygon *ring)
{
    double signed_area = 0;
    for (size_t i = 0; i < ring->edge_count; i++)
        signed_area += compute_orientation(&ring->edges[i], ring->edges[0].from) / 2;
    double area = compute_even_odd_area(ring);
    return fabs(fabs(signed_area) - area) > MIN_AREA + 1e-6 * area;
}

static bool read_vertex(json_t *vertex, bool in_map_axes, double point[2])
{
    bool is_valid = json_unpack(vertex, "[FF!]", &point[0], &point[1]) == 0;
    point[1] = in_map_axes ? 0 - point[1] : point[1];
    return is_valid && fabs(point[0]) <= WORLD_LIMIT && fabs(point[1]) <= WORLD_LIMIT;
}

static bool append_ring(struct ground_polygon *polygon, json_t *ring, bool in_map_axes, struct error *error)
{
    size_t count = json_array_size(ring);
    const char *form = in_map_axes ? "[easting, northing]" : "[x, z]";
    if (count < 3 || polygon->edge_count + count > LIMIT_POLYGON_CORNERS)
        return error_set(error, ERROR_PARAMS, "polygon must be an array of 3 to %d %s vertices, not %zu",
                         LIMIT_POLYGON_CORNERS, form, count < 3 ? count : polygon->edge_count + count);
    polygon->edges = g_renew(struct polygon_edge, polygon->edges, polygon->edge_count + count);
    struct polygon_edge *edges = polygon->edges + polygon->edge_count;
    for (size_t i = 0; i < count; i++) {
        double point[2] = {0, 0};
        if (!read_vertex(json_array_get(ring, i), in_map_axes, point))
            return error_set(error, ERROR_PARAMS, "polygon[%zu] must be two numbers, %s in metres", i, form);
        for (int axis = 0; axis < 2; axis++) {
            edges[i].from[axis] = edges[(i + count - 1) % count].to[axis] = point[axis];
            polygon->min[axis] = fmin(polygon->min[axis], point[axis]);
            polygon->max[axis] = fmax(polygon->max[axis], point[axis]);
        }
    }
    polygon->edge_count += count;
    return true;
}

static bool is_in_degrees(const struct ground_polygon *polygon)
{
    for (int axis = 0; axis < 2; axis++)
        if (polygon->max[axis] - polygon->min[axis] > MAX_DEGREE_EXTENT || fabs(polygon->min[axis]) > 180)
            return false;
    return true;
}

bool polygon_parse_rings(struct ground_polygon *polygon, json_t *rings, bool in_map_axes, struct error *error)
{
    *polygon = (struct ground_polygon){.min = {INFINITY, INFINITY}, .max = {-INFINITY, -INFINITY}};
    bool crosses_itself = false;
    for (size_t i = 0; i < MAX(json_array_size(rings), 1); i++) {
        size_t first = polygon->edge_count;
        if (!append_ring(polygon, json_array_get(rings, i), in_map_axes, error))
            return i > 0 && error_set(error, error->code, "%s[%zu]: %s", in_map_axes ? "rings" : "holes",
                                      in_map_axes ? i : i - 1, error->message);
        crosses_itself |= has_inconsistent_winding(&(struct ground_polygon){
            .edges = polygon->edges + first, .edge_count = polygon->edge_count - first});
    }
    if (crosses_itself || has_crossing_edges(polygon))
        return error_set(error, ERROR_PARAMS, "polygon crosses itself; list its vertices in boundary order");
    polygon->area = compute_even_odd_area(polygon);
    if (is_in_degrees(polygon))
        return error_set(
            error, ERROR_PARAMS,
            "polygon spans only %.2g by %.2g, so it seems to be in degrees; coordinates are in metres, "
            "and degrees are accepted only from a file, for a scene with a reference system",
            polygon->max[0] - polygon->min[0], polygon->max[1] - polygon->min[1]);
    return polygon->area >= MIN_AREA ||
           error_set(error, ERROR_PARAMS, "polygon has no area; its vertices must not be collinear");
}

void polygon_clear(struct ground_polygon *polygon)
{
    g_clear_pointer(&polygon->edges, g_free);
}

json_t *polygon_create_schema(void)
{
    return json_pack("{ss si si s{ss si si s{ss}}}", "type", "array", "minItems", 3, "maxItems",
                     LIMIT_POLYGON_CORNERS, "items", "type", "array", "minItems", 2, "maxItems", 2, "items",
                     "type", "number");
}

bool polygon_ring_contains(json_t *ring, const double point[2])
{
    bool is_inside = false;
    size_t count = json_array_size(ring);
    for (size_t i = 0; i < count; i++) {
        double a[2] = {0, 0}, b[2] = {0, 0};
        read_vertex(json_array_get(ring, i), false, a);
        read_vertex(json_array_get(ring, (i + 1) % count), false, b);
        if ((a[1] <= point[1]) != (b[1] <= point[1]))
            is_inside ^= point[0] < a[0] + (point[1] - a[1]) / (b[1] - a[1]) * (b[0] - a[0]);
    }
    return is_inside;
}
