/* Owns the render stages and runs them in order: geometry, shadows, shading, output. */
#pragma once

#include "server/render/geometry/geometry_stage.h"
#include "server/render/shading/shading_stage.h"
#include "server/render/shadows/shadow_stage.h"

struct pass_executor {
    struct pass_context context;
    struct rasterizer *rasterizer;
    struct geometry_stage geometry;
    struct shadow_stage shadows;
    struct shading_stage shading;
};

/* Takes ownership of `rasterizer`. `executor` must not move afterwards. Destroy it even if this fails. */
bool pass_executor_init(struct pass_executor *executor, struct pass_device *device, int index,
                        struct rasterizer *rasterizer, struct error *error);
void pass_executor_destroy(struct pass_executor *executor);

/* Selects the pages of `pass` and makes them resident. It must complete before the two functions below. */
enum load_status pass_executor_load(struct pass_executor *executor, struct gpu_scene *scene,
                                    const struct pass_params *pass, struct load_options options,
                                    struct error *error);
/* Allocates and compiles all that `pass` needs. This discards the G-buffer if the pass is larger. */
bool pass_executor_reserve(struct pass_executor *executor, const struct pass_params *pass,
                           const struct shading_target *target, struct error *error);
/* Records a reserved pass in context.commands. If pass->can_reuse_gbuffer, the previous call must have been
 * for a pass of the same job with the same G-buffer. */
void pass_executor_record(struct pass_executor *executor, const struct pass_params *pass,
                          const struct shading_target *target);
