/* Renders the G-buffer (depth, normal and material color) through a visibility buffer, with two-phase
 * occlusion culling. */
#pragma once

#include "server/render/core/pass_params.h"
#include "server/render/geometry/culling.h"
#include "server/render/geometry/depth_pyramid.h"
#include "server/render/raster/rasterizer.h"

struct geometry_stage {
    struct GeometryUniforms *uniforms;
    struct rasterizer *rasterizer; /* borrowed */
    struct culler culler;
    struct depth_pyramid occluder_pyramid;
    struct gl_texture gbuffer_geometry, gbuffer_material;
    struct gl_texture gbuffer_object; /* written only with GEOMETRY_FLAG_STORE_OBJECTS */
    struct gl_texture block_depths;   /* the depth of one pixel in each block of ambient occlusion */
};

void geometry_stage_init(struct geometry_stage *stage, struct pass_context *context,
                         struct rasterizer *rasterizer);
/* Also accepts a zeroed stage. */
void geometry_stage_destroy(struct geometry_stage *stage);

void geometry_stage_update_uniforms(struct geometry_stage *stage, const struct pass_context *context,
                                    const struct pass_params *pass);
bool geometry_stage_reserve(struct geometry_stage *stage, struct pass_context *context, struct error *error);
/* Leaves the G-buffer bound, and the instance transforms set to those of `params`. */
void geometry_stage_render(struct geometry_stage *stage, struct pass_context *context,
                           const struct render_params *params);
