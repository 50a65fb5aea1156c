/* Three filters, of which the first two come from point cloud classification:
 * 1. A slope-based filter (Vosselman 2000) removes each base that is much higher than one nearby.
 * 2. That leaves the middle of a long bridge or canopy. So each segment (connected bases of one height) at a
 *    step is tested as a whole, against a plane through the bases around it. A house in a stepped row on a
 *    hillside is near that plane, and a bridge is above it.
 * 3. If almost all bases have exactly one height, the model has no elevations, and higher bases among them
 * are removed. */
#include "server/scene/ground_filter.h"

#include <float.h>
#include <glib.h>
#include <math.h>
#include <stdint.h>

#include "common/base/compare.h"
#include "common/base/dvec3.h"
#include "server/scene/plane_fit.h"

/* A wall with geometry on all sides is probably on a large roof, so it must be almost as low as the others.
 */
#define MAX_INTERIOR_SLOPE 0.02

#define SEGMENT_HEIGHT_TOLERANCE 0.25F /* meters, between adjacent cells */
#define MIN_STEP_SLOPE 0.25            /* a segment is tested if it is this far above an adjacent cell */
#define MAX_NEIGHBOR_DISTANCE 64.0     /* meters */
#define MIN_NEIGHBOR_COUNT 48          /* the search needs this count, and twice the segment's size */
#define MIN_NEIGHBOR_RATIO 0.25        /* of the segment's size; fewer lower neighbors are a basement */
/* The Mahalanobis distance of a segment from neighbors that surround it. One with neighbors on one side only,
 * for which this is above 1.7, may be the highest house of a hillside. */
#define MAX_SURROUNDED_DISTANCE 1.2
#define MIN_CLEARANCE 1.5 /* meters above the plane */
#define RESIDUAL_QUANTILE 0.75
#define RESIDUAL_FACTOR 3 /* uneven neighbors add this multiple of that quantile to MIN_CLEARANCE */

#define FLAT_HEIGHT_TOLERANCE 0.01F /* meters */
#define MIN_FLAT_FRACTION 0.9
#define MIN_FLAT_BASE_COUNT 500 /* more than one large building has */

enum base_state { BASE_ACCEPTED, BASE_TOO_STEEP, BASE_ON_ROOF, BASE_IN_ELEVATED_SEGMENT };

struct ground_filter {
    const struct height_grid *bases;
    uint8_t *states;     /* enum base_state */
    bool *is_segmented;  /* the cell is in the current segment or an earlier one */
    uint32_t *visit_ids; /* the last segment_id whose search reached the cell */
    uint32_t segment_id;
    GArray *queue;     /* int: the cells of the current segment, and then those that its search reached */
    GArray *neighbors; /* double[3]: their bases that passed the slope filter, from get_base_point */
};

/* The first four precede a cell in row order, and the odd ones are diagonal. */
static const int ADJACENT_OFFSETS[8][2] = {{-1, 0}, {-1, -1}, {0, -1}, {1, -1},
                                           {1, 0},  {1, 1},   {0, 1},  {-1, 1}};

/* Returns -1 outside the grid. */
static int get_adjacent_cell(const struct height_grid *grid, int cell, int direction)
{
    int column = cell % grid->column_count + ADJACENT_OFFSETS[direction][0],
        row = cell / grid->column_count + ADJACENT_OFFSETS[direction][1];
    bool is_inside = column >= 0 && column < grid->column_count && row >= 0 && row < grid->row_count;
    return is_inside ? row * grid->column_count + column : -1;
}

/* Sets `point` to the cell's column, height and row. */
static void get_base_point(const struct height_grid *bases, int cell, double point[3])
{
    int row = cell / bases->column_count;
    point[0] = cell % bases->column_count;
    point[1] = bases->heights[cell];
    point[2] = row;
}

/* Lowers `envelope`, which has a height for each cell, until no slope exceeds `slope`. This is a chamfer
 * distance transform, with a forward and a backward pass. */
static void limit_slope(const struct height_grid *bases, float *envelope, double slope)
{
    int count = (int)height_grid_count_nodes(bases);
    float rises[2] = {(float)(slope * bases->cell_size), (float)(slope * bases->cell_size * M_SQRT2)};
    for (int pass = 0; pass < 2; pass++)
        for (int i = 0; i < count; i++)
            for (int direction = 4 * pass; direction < 4 * pass + 4; direction++) {
                int cell = pass == 0 ? i : count - 1 - i,
                    adjacent = get_adjacent_cell(bases, cell, direction);
                if (adjacent >= 0)
                    envelope[cell] = MIN(envelope[cell], envelope[adjacent] + rises[direction % 2]);
            }
}

/* Gives `state` to each accepted base that is more than `max_slope` above another. Tests the cells of `mask`,
 * or all if it is NULL. */
static void mark_steep_bases(struct ground_filter *filter, double max_slope, const bool *mask,
                             enum base_state state)
{
    const struct height_grid *bases = filter->bases;
    size_t count = height_grid_count_nodes(bases);
    g_autofree float *envelope = g_memdup2(bases->heights, count * sizeof *envelope);
    limit_slope(bases, envelope, max_slope);
    for (size_t i = 0; i < count; i++)
        if ((!mask || mask[i]) && filter->states[i] == BASE_ACCEPTED &&
            bases->heights[i] > envelope[i] + GROUND_HEIGHT_TOLERANCE)
            filter->states[i] = state;
}

static void enqueue_cell(struct ground_filter *filter, int cell)
{
    filter->visit_ids[cell] = filter->segment_id;
    g_array_append_val(filter->queue, cell);
}

/* Replaces the queue by the segment of `seed`. Returns whether it needs the plane test: it has an accepted
 * base, and a base that is too steep or at a step. */
static bool grow_segment(struct ground_filter *filter, int seed)
{
    const struct height_grid *bases = filter->bases;
    bool has_accepted_base = false, has_step = false;
    filter->segment_id++;
    g_array_set_size(filter->queue, 0);
    filter->is_segmented[seed] = true;
    enqueue_cell(filter, seed);
    for (guint i = 0; i < filter->queue->len; i++) {
        int cell = g_array_index(filter->queue, int, i);
        has_accepted_base |= filter->states[cell] == BASE_ACCEPTED;
        has_step |= filter->states[cell] == BASE_TOO_STEEP;
        for (int direction = 0; direction < 8; direction++) {
            int adjacent = get_adjacent_cell(bases, cell, direction);
            if (adjacent < 0)
                continue;
            float drop = bases->heights[cell] - bases->heights[adjacent];
            has_step |= drop > MIN_STEP_SLOPE * bases->cell_size;
            if (fabsf(drop) <= SEGMENT_HEIGHT_TOLERANCE && !filter->is_segmented[adjacent]) {
                filter->is_segmented[adjacent] = true;
                enqueue_cell(filter, adjacent);
            }
        }
    }
    return has_accepted_base && has_step;
}

/* Appends to the queue the unvisited cells that are adjacent to its cells from index `first`. Their bases go
 * to filter->neighbors and `moments`. */
static void search_next_ring(struct ground_filter *filter, guint first, struct point_moments *moments)
{
    const struct height_grid *bases = filter->bases;
    for (guint i = first, end = filter->queue->len; i < end; i++)
        for (int direction = 0; direction < 8; direction++) {
            int cell = get_adjacent_cell(bases, g_array_index(filter->queue, int, i), direction);
            if (cell < 0 || filter->visit_ids[cell] == filter->segment_id)
                continue;
            enqueue_cell(filter, cell);
            if (isinf(bases->heights[cell]) || filter->states[cell] == BASE_TOO_STEEP ||
                filter->states[cell] == BASE_ON_ROOF)
                continue;
            double point[3];
            get_base_point(bases, cell, point);
            g_array_append_vals(filter->neighbors, point, 1);
            point_moments_add_point(moments, point, 1);
        }
}

/* A breadth-first search from the segment in the queue, by whole rings so that no side is preferred. Returns
 * whether it finds enough neighbors that surround `centroid`. */
static bool find_neighbors(struct ground_filter *filter, const double centroid[3])
{
    guint segment_size = filter->queue->len, ring_start = 0;
    struct point_moments moments = {0};
    bool is_surrounded = false;
    g_array_set_size(filter->neighbors, 0);
    for (int ring = 0; ring * filter->bases->cell_size < MAX_NEIGHBOR_DISTANCE; ring++) {
        guint ring_end = filter->queue->len;
        search_next_ring(filter, ring_start, &moments);
        ring_start = ring_end;
        is_surrounded =
            filter->neighbors->len >= MIN_NEIGHBOR_RATIO * segment_size &&
            point_moments_compute_mahalanobis_distance(&moments, centroid) <= MAX_SURROUNDED_DISTANCE;
        if (is_surrounded && filter->neighbors->len >= MAX(MIN_NEIGHBOR_COUNT, 2 * segment_size))
            break;
    }
    return is_surrounded;
}

/* Tests the segment that is in the queue. */
static bool is_segment_elevated(struct ground_filter *filter)
{
    double centroid[3] = {0};
    for (guint i = 0; i < filter->queue->len; i++) {
        double point[3];
        get_base_point(filter->bases, g_array_index(filter->queue, int, i), point);
        dvec3_add_scaled(centroid, point, 1.0 / filter->queue->len, centroid);
    }
    if (!find_neighbors(filter, centroid))
        return false;
    const double(*points)[3] = (const double(*)[3])filter->neighbors->data;
    size_t point_count = filter->neighbors->len;
    struct fitted_plane plane = plane_fit_points(points, point_count);
    double clearance = fitted_plane_compute_residual(&plane, centroid);
    if (clearance <= MIN_CLEARANCE)
        return false;
    g_autofree double *residuals = g_new(double, point_count);
    for (size_t i = 0; i < point_count; i++)
        residuals[i] = fabs(fitted_plane_compute_residual(&plane, points[i]));
    qsort(residuals, point_count, sizeof *residuals, compare_doubles);
    return clearance >
           MIN_CLEARANCE + RESIDUAL_FACTOR * residuals[(size_t)(RESIDUAL_QUANTILE * (double)point_count)];
}

/* An elevated segment remains a neighbor of the others, so the result does not depend on their order. */
static void mark_elevated_segments(struct ground_filter *filter)
{
    int count = (int)height_grid_count_nodes(filter->bases);
    for (int seed = 0; seed < count; seed++) {
        if (isinf(filter->bases->heights[seed]) || filter->is_segmented[seed] || !grow_segment(filter, seed))
            continue;
        guint segment_size = filter->queue->len;
        if (!is_segment_elevated(filter))
            continue;
        for (guint i = 0; i < segment_size; i++) {
            uint8_t *state = &filter->states[g_array_index(filter->queue, int, i)];
            *state = *state == BASE_ACCEPTED ? BASE_IN_ELEVATED_SEGMENT : *state;
        }
    }
}

/* Returns the height that almost all bases have, or NAN. */
static float find_flat_height(const struct height_grid *bases)
{
    /* The Boyer-Moore majority vote finds the only candidate. */
    float candidate = NAN;
    size_t vote_count = 0, base_count = 0, flat_count = 0, count = height_grid_count_nodes(bases);
    for (size_t i = 0; i < count; i++) {
        if (isinf(bases->heights[i]))
            continue;
        base_count++;
        candidate = vote_count == 0 ? bases->heights[i] : candidate;
        vote_count =
            fabsf(bases->heights[i] - candidate) <= FLAT_HEIGHT_TOLERANCE ? vote_count + 1 : vote_count - 1;
    }
    for (size_t i = 0; i < count; i++)
        flat_count += fabsf(bases->heights[i] - candidate) <= FLAT_HEIGHT_TOLERANCE;
    return (double)flat_count >= fmax(MIN_FLAT_BASE_COUNT, MIN_FLAT_FRACTION * (double)base_count) ? candidate
                                                                                                   : NAN;
}

/* Returns the distance from each cell to the nearest base within `tolerance` of `height`. With a slope of 1,
 * that is the envelope of those bases. */
static float *compute_base_distances(const struct height_grid *bases, float height, float tolerance)
{
    size_t count = height_grid_count_nodes(bases);
    float *distances = g_new(float, count);
    for (size_t i = 0; i < count; i++)
        distances[i] = fabsf(bases->heights[i] - height) <= tolerance ? 0 : INFINITY;
    limit_slope(bases, distances, 1);
    return distances;
}

static void remove_bases_above_flat_height(struct height_grid *bases)
{
    float flat_height = find_flat_height(bases);
    if (isnan(flat_height))
        return;
    g_autofree float *distances = compute_base_distances(bases, flat_height, FLAT_HEIGHT_TOLERANCE);
    for (size_t i = 0, count = height_grid_count_nodes(bases); i < count; i++)
        if (bases->heights[i] > flat_height + FLAT_HEIGHT_TOLERANCE && distances[i] <= MAX_NEIGHBOR_DISTANCE)
            bases->heights[i] = INFINITY;
}

float *ground_filter_compute_base_distances(const struct height_grid *bases)
{
    return compute_base_distances(bases, 0, FLT_MAX);
}

void ground_filter_remove_elevated_bases(struct height_grid *bases, const bool *is_interior)
{
    int count = (int)height_grid_count_nodes(bases);
    g_autofree uint8_t *states = g_new0(uint8_t, count);
    g_autofree bool *is_segmented = g_new0(bool, count);
    g_autofree uint32_t *visit_ids = g_new0(uint32_t, count);
    g_autoptr(GArray) queue = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GArray) neighbors = g_array_new(FALSE, FALSE, sizeof(double[3]));
    struct ground_filter filter = {bases, states, is_segmented, visit_ids, 0, queue, neighbors};
    mark_steep_bases(&filter, MAX_GROUND_SLOPE, NULL, BASE_TOO_STEEP);
    if (is_interior)
        mark_steep_bases(&filter, MAX_INTERIOR_SLOPE, is_interior, BASE_ON_ROOF);
    mark_elevated_segments(&filter);
    for (int cell = 0; cell < count; cell++)
        if (states[cell] != BASE_ACCEPTED)
            bases->heights[cell] = INFINITY;
    remove_bases_above_flat_height(bases);
}
