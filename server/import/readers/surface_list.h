/* Polygons of one city object in map coordinates, kept until it is known which of them are drawn. */
#pragma once

#include "server/import/readers/surface_builder.h"

/* Only the first few geometries of an object are tested for duplicates, which keeps the time linear. */
#define MAX_REPRESENTATIONS 4

struct surface_record {
    uint32_t first_point, first_ring, ring_count;
    uint32_t material;
};

struct surface_list {
    GArray *records;    /* struct surface_record */
    GArray *ring_sizes; /* uint32_t */
    GArray *points;     /* double[3] */
    GArray *uvs;        /* float[2], parallel to `points` */
};

/* The records from `first` up to but excluding `end`. */
struct surface_range {
    size_t first, end;
};

void surface_list_init(struct surface_list *list);
void surface_list_destroy(struct surface_list *list);
void surface_list_truncate(struct surface_list *list, size_t record_count);

/* A surface is its outer ring followed by its holes. `uv` may be NULL. */
void surface_list_begin_surface(struct surface_list *list, uint32_t material);
void surface_list_begin_ring(struct surface_list *list);
void surface_list_add_point(struct surface_list *list, const double point[3], const float uv[2]);

/* Appends a copy of `range`, without its texture coordinates. */
void surface_list_copy_range(struct surface_list *list, struct surface_range range);

struct polygon_rings surface_list_get_rings(const struct surface_list *list, size_t index);
struct bounds surface_list_compute_bounds(const struct surface_list *list, struct surface_range range);

/* Whether a surface of `range` is above or below the x and y of `point`. */
bool surface_list_contains_point(const struct surface_list *list, struct surface_range range,
                                 const double point[2]);

/* Returns the fraction of the plan of `range` that `cover` overlaps, by sampling; 0 if it has no plan area.
 */
double surface_list_compute_coverage(const struct surface_list *list, struct surface_range range,
                                     struct surface_range cover);

/* Removes the surfaces from kept.end on if they are another representation of the volume `kept`. */
void surface_list_drop_duplicate(struct surface_list *list, struct surface_range kept);

/* Removes the surfaces from detailed.end on, which are an object's own geometry at `own_lod`, if `detailed`
 * shows the same volume at the higher `detailed_lod`. An annex, a tower on its roof or a lone facade does not
 * replace a building. */
void surface_list_drop_superseded(struct surface_list *list, struct surface_range detailed,
                                  double detailed_lod, double own_lod);

/* Adds all surfaces to `builder`, and empties the list. */
bool surface_list_flush(struct surface_list *list, const struct model *model, struct surface_builder *builder,
                        uint32_t object, struct error *error);
