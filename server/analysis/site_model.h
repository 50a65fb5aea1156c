/* What rays need of one view: its geometry, its location and its added ground. Thread-safe once initialized.
 */
#pragma once

#include "common/view/resolve.h"
#include "server/analysis/task.h"
#include "server/raytrace/ray_tracer.h"

struct site_model {
    struct resolved_view resolved; /* without steps or a comparison */
    struct ray_scene *rays;
    bool is_ground_fixed; /* the view sets ground.height, so the added ground is that plane */
};

/* Resolves `view` against the task's scene. Sets task->error on failure. Clear the model in either case. */
bool site_model_init(struct site_model *model, struct analysis_task *task, const struct view *view);
void site_model_clear(struct site_model *model);

/* The height that the added ground has, or would have, at (x, z). */
double site_model_get_added_height(const struct site_model *model, double x, double z);
/* Returns static text that completes "The ground is assumed". */
const char *site_model_describe_assumed_ground(const struct site_model *model);
/* Sets `hit`, with no object, to where `ray` meets the added ground from above within its max_distance. */
bool site_model_intersect_added_ground(const struct site_model *model, const struct ray *ray,
                                       struct ray_hit *hit);
/* Finds the surface that an image shows along `ray`: the model's, or the added ground. */
bool site_model_find_visible_hit(const struct site_model *model, struct ray_tracer *tracer,
                                 const struct ray *ray, struct ray_hit *hit);

/* Whether (x, z) is in or near the model. A position that is not is probably a typing error. */
bool site_model_is_near(const struct site_model *model, double x, double z);
/* Fails with ERROR_PARAMS unless site_model_is_near. The message begins with `label`, uses easting and
 * northing if `in_map_axes`, and suggests the likely mistake. */
bool site_model_check_position(const struct site_model *model, const char *label, double x, double z,
                               bool in_map_axes, struct error *error);

/* Gets the key of the view's sun hours. Sets task->error, naming `user`, if it has no period or no site. */
bool site_model_get_sun_key(struct direction_key *key, struct analysis_task *task, const struct view *view,
                            const char *user);
