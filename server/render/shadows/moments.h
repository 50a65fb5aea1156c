/* Variance shadow maps: the cascades' blurred, mipmapped moments and their depth bounds pyramid. */
#pragma once

#include "server/render/shadows/cascades.h"

struct moment_textures {
    struct gl_texture moments, depth_bounds;
    struct gl_buffer tile_states; /* what each tile of the two textures currently contains */
};

/* Zero-initialize it. */
struct moment_maps {
    struct moment_textures by_resolution[SHADOW_MAP_RESOLUTION_COUNT];
};

void moment_maps_destroy(struct moment_maps *maps);

/* Makes the next pass rewrite every tile. Call it after a pass that did not complete. */
void moment_maps_invalidate_tiles(struct moment_maps *maps);

/* These two include the depth maps of `cascades`. */
bool moment_maps_reserve(struct moment_maps *maps, struct cascades *cascades, struct pass_context *context,
                         struct error *error);
void moment_maps_render(struct moment_maps *maps, struct cascades *cascades, struct pass_context *context);
