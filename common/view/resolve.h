/* Resolves a view's automatic values against scene metadata. Thread-safe. Errors are ERROR_PARAMS and name
 * the field: an unknown layer, a time without a site, sun hours without a period. */
#pragma once

#include "common/view/color_scale.h"
#include "common/view/light_directions.h"
#include "common/view/scene_metadata.h"
#include "common/view/view.h"

/* About 8 KB, plus 24 bytes per period step, so create it when a job starts, not when it is queued. */
struct resolved_view {
    struct render_params params;
    struct comparison comparison; /* render it unless its mode is COMPARE_NONE */
    struct color_scale scale;     /* for scalar outputs */
    bool has_site;
    struct site site;
};

/* Whether view_resolve would succeed. It takes about a microsecond. */
bool view_validate(const struct view *view, const struct scene_metadata *metadata, struct error *error);

/* `metadata` must belong to the view's scene key. On failure `resolved` needs no cleanup. */
bool view_resolve(struct resolved_view *resolved, const struct view *view,
                  const struct scene_metadata *metadata, struct error *error);
/* Safe on a zeroed or cleared struct. */
void resolved_view_clear(struct resolved_view *resolved);

/* Returns the protocol's `resolved` as a new object: camera, sun, site, shadow, ground, layers (name:
 * position, and north_turn unless 0), scene_hash, build and renderer; `scale` for scalar outputs; `period`
 * (steps, daylight_hours) for sun hours. */
json_t *resolved_view_to_json(const struct resolved_view *resolved, const struct view *view,
                              const struct scene_metadata *metadata, const char *renderer);

/* The key of the directions that `view` would need for `output`. An absent site or period is NaN. */
struct direction_key view_get_direction_key(const struct view *view, enum render_output output,
                                            const struct scene_metadata *metadata);
/* Stores the distinct keys that `view` and its comparison need for their output, and returns their count. */
size_t view_list_direction_keys(const struct view *view, const struct scene_metadata *metadata,
                                struct direction_key keys[2]);
/* Borrows the precomputed directions of `view` that match `key`, or returns NULL. view_resolve uses them; it
 * computes missing ones itself, except for OUTPUT_IRRADIATION. */
struct light_directions *view_find_directions(const struct view *view, const struct direction_key *key);

/* The sum of steps[].hours. */
double render_params_sum_daylight_hours(const struct render_params *params);
/* The clockwise degrees by which `view` turns `layer`, besides its `turn`, to agree with the view's north. */
double layer_compute_north_turn(const struct layer_metadata *layer, const struct view *view,
                                const struct scene_metadata *metadata);
/* The origin of a layer's transform: the bottom center of its bounds. */
void layer_get_pivot(const struct layer_metadata *layer, double pivot[3]);
