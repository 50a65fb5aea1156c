/* The grid on which the importer and the scene collect the bases of walls and trunks.
 *
 * Its content does not depend on how a model is divided into files: cells are aligned to the model's source
 * origin, a coarser grid's cells are unions of a finer one's, points are rounded to millimeters, and a cell
 * keeps only a minimum. */
#pragma once

#include "server/scene/height_grid.h"
#include "server/scene/scene.h"

#define GROUND_MIN_CELL_SIZE 4.0 /* meters */
#define MILLIMETERS_PER_METER 1000.0

struct ground_grid {
    struct height_grid *lowest; /* the lowest base of each cell, or INFINITY; a node is its cell's center */
    float (*offsets)[2];        /* of that base from the node, in cells along x and z */
};

/* A base that is moved to the center of a cell of GROUND_MIN_CELL_SIZE. See struct ground_grid. */
struct located_base {
    int node; /* -1 outside the grid */
    float height, offset[2];
};

/* Returns a grid without heights that covers `bounds`, or only `bulk_bounds` if their cells are smaller. */
struct height_grid ground_grid_compute_layout(const struct bounds *bounds, const struct bounds *bulk_bounds,
                                              const double source_origin[3]);
/* Converts a world position to grid space: whole millimeters from the minimum corner of the first cell. */
void ground_grid_snap_point(const struct height_grid *layout, const double world[3], double point[3]);

/* Returns an empty grid. */
struct ground_grid ground_grid_create(const struct height_grid *layout);
void ground_grid_clear(struct ground_grid *grid);

/* `point` is in grid space. */
struct located_base ground_grid_locate_point(const struct height_grid *layout, const double point[3]);
/* `base` belongs to `model`. */
struct located_base ground_grid_locate_base(const struct height_grid *layout, const struct scene_model *model,
                                            const struct wall_base *base);
/* Keeps `base` if it is the lowest of its cell. The order of the calls does not affect the result. */
void ground_grid_add_base(struct ground_grid *grid, struct located_base base);
