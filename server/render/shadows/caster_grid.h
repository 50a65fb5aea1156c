/* The caster grid (shaders/shadows/grid.glsl): for each cell of each cascade, the triangles that its
 * receivers test for exact shadow edges. */
#pragma once

#include "server/render/shadows/cascades.h"

/* Zero-initialize it. */
struct caster_grid {
    struct gl_buffer tiles, triangles, nodes, queues;
    struct gl_buffer disc_masks;
    struct gl_texture shadow_mask, dual_shadow_mask;
    unsigned variant; /* of the current pass: VARIANT_DUAL_SHADOW_MASK or 0 */
};

void caster_grid_destroy(struct caster_grid *grid);

/* Sets the grid's resolution and capacities in `uniforms`. They depend only on the pass. */
void caster_grid_update_uniforms(struct ShadowUniforms *uniforms, const struct CameraUniforms *camera,
                                 const struct render_params *params);
bool caster_grid_reserve(struct caster_grid *grid, const struct cascades *cascades,
                         const struct ShadowUniforms *uniforms, struct pass_context *context,
                         struct error *error);
/* Needs a barrier before caster_grid_render_mask. */
void caster_grid_clear(struct caster_grid *grid, const struct ShadowUniforms *uniforms,
                       struct pass_context *context);
/* Needs the moment maps and the list of casters that they were drawn from. Leaves the shadow mask bound. */
void caster_grid_render_mask(struct caster_grid *grid, const struct cascades *cascades,
                             const struct ShadowUniforms *uniforms, struct pass_context *context);
