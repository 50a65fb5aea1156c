/* Cascaded shadow maps, fitted to the receivers in the bound G-buffer. */
#pragma once

#include "server/render/geometry/culling.h"
#include "server/render/geometry/depth_pyramid.h"
#include "server/render/raster/rasterizer.h"

struct cascades {
    struct culler *culler;         /* borrowed */
    struct rasterizer *rasterizer; /* borrowed */
    struct shadow_map_size size;
    struct depth_pyramid receiver_pyramid;
    struct gl_buffer tile_lists;
};

void cascades_init(struct cascades *cascades, struct culler *culler, struct rasterizer *rasterizer);
void cascades_destroy(struct cascades *cascades);
/* Applies to all the calls below. */
void cascades_set_size(struct cascades *cascades, struct shadow_map_size size);

bool cascades_reserve_fit(struct cascades *cascades, struct pass_context *context, struct error *error);
/* Computes the splits and each cascade's projection, and a Hi-Z pyramid of the receivers for caster culling.
 */
void cascades_fit_receivers(struct cascades *cascades, struct pass_context *context);

/* These two include the fit. With `has_moments` and `moment_tile_states`, they also list the tiles whose
 * moments need an update, and maintain those states. Otherwise `moment_tile_states` is NULL. */
bool cascades_reserve_maps(struct cascades *cascades, struct pass_context *context, bool has_moments,
                           struct error *error);
void cascades_render_maps(struct cascades *cascades, struct pass_context *context,
                          const struct gl_buffer *moment_tile_states);
