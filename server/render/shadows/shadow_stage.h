/* Renders the shadow data of the selected technique for the receivers in the bound G-buffer. */
#pragma once

#include "server/render/core/pass_camera.h"
#include "server/render/shadows/caster_grid.h"
#include "server/render/shadows/moments.h"
#include "server/render/shadows/technique.h"
#include "server/render/shadows/volumes.h"

struct shadow_stage {
    struct ShadowUniforms *uniforms;
    const struct technique_descriptor *technique; /* of the current pass */
    struct cascades cascades;
    struct moment_maps moment_maps;
    struct caster_grid caster_grid;
    struct shadow_volumes volumes;
};

/* Borrows `culler` and `rasterizer`. */
void shadow_stage_init(struct shadow_stage *stage, struct pass_context *context, struct culler *culler,
                       struct rasterizer *rasterizer);
/* Also accepts a zeroed stage. */
void shadow_stage_destroy(struct shadow_stage *stage);

void shadow_stage_update_uniforms(struct shadow_stage *stage, const struct pass_context *context,
                                  const struct pass_params *pass, const struct pass_camera *camera);
bool shadow_stage_reserve(struct shadow_stage *stage, struct pass_context *context, struct error *error);
/* Leaves the shadow data bound. */
void shadow_stage_render(struct shadow_stage *stage, struct pass_context *context,
                         const struct pass_params *pass);

/* The variant bits that stage->technique->shader needs in the current pass. */
unsigned shadow_stage_get_shader_variant(const struct shadow_stage *stage);
