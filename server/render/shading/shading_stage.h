/* Deferred shading of the bound G-buffer, into a job's accumulator or the shaded image. */
#pragma once

#include "server/render/core/pass_camera.h"
#include "server/render/core/pass_context.h"
#include "server/render/output/output_stage.h"

struct shading_target {
    struct gl_texture *accumulator; /* owned by the job; NULL if each band has a single pass */
    struct output_target output;
};

/* The kernel of a shadow technique. */
struct shading_program {
    const char *shader;
    unsigned variant;
};

struct shading_stage {
    struct ShadingUniforms *uniforms;
    bool needs_antialiasing; /* in the current pass */
    struct occlusion_grid occlusion_grid;
    struct gl_texture ambient_occlusion;
    struct gl_texture shaded_image,
        antialiased_image; /* the last one written is left bound for the output stage */
};

void shading_stage_init(struct shading_stage *stage, struct pass_context *context);
void shading_stage_destroy(struct shading_stage *stage);

void shading_stage_update_uniforms(struct shading_stage *stage, const struct pass_params *pass);
bool shading_stage_reserve(struct shading_stage *stage, struct pass_context *context,
                           struct shading_program program, const struct shading_target *target,
                           struct error *error);
/* If true, call shading_stage_render_occlusion() with the G-buffer of CAMERA_FOR_OCCLUSION first. */
bool shading_needs_prepass(const struct pass_params *pass, const struct shading_target *target);
void shading_stage_render_occlusion(struct shading_stage *stage, struct pass_context *context);
void shading_stage_render(struct shading_stage *stage, struct pass_context *context,
                          struct shading_program program, const struct shading_target *target);
