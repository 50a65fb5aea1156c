#include "server/render/shadows/volumes.h"

#define VOLUME_BOUNDS_SHADER "shadows/volume_bounds.comp"
#define VOLUME_TEST_SHADER "shadows/volume_test.comp"
#define BOUNDS_WORKGROUP_COUNT 1024

void shadow_volumes_destroy(struct shadow_volumes *volumes)
{
    gl_buffer_free(&volumes->bounds);
    gl_texture_free(&volumes->shadow_mask);
}

bool shadow_volumes_reserve(struct shadow_volumes *volumes, struct cascades *cascades,
                            struct pass_context *context, struct error *error)
{
    /* One record per cluster, and one more that encloses the clusters of each workgroup. */
    size_t group_count = compute_group_count(context->cluster_instance_capacity, VOLUME_WORKGROUP_SIZE);
    size_t bounds_bytes = group_count * (VOLUME_WORKGROUP_SIZE + 1) * sizeof(struct VolumeBounds);
    struct gl_texture_shape shape = {GL_R8, (int)context->camera->width, (int)context->camera->height, 0, 1};
    return cascades_reserve_fit(cascades, context, error) &&
           culler_reserve(cascades->culler, context, VARIANT_CASTERS, cascades->size.cascade_count, error) &&
           gl_buffer_reserve(&volumes->bounds, bounds_bytes, 0, error) &&
           gl_texture_reserve(&volumes->shadow_mask, shape, error) &&
           pass_compile_program(context, VOLUME_BOUNDS_SHADER, 0, error) &&
           pass_compile_program(context, VOLUME_TEST_SHADER, VARIANT_CASTERS, error);
}

void shadow_volumes_render_mask(struct shadow_volumes *volumes, struct cascades *cascades,
                                struct pass_context *context)
{
    /* No shadow map is rendered: the fit only serves to cull the casters that occlude no receiver. */
    cascades_fit_receivers(cascades, context);
    culler_cull_clusters(cascades->culler, context, CULL_PHASE_CASTERS, 0, cascades->size.cascade_count);

    pass_bind_storage(context, STORAGE_SCRATCH_A, &volumes->bounds);
    pass_use_program(context, VOLUME_BOUNDS_SHADER, 0);
    pass_dispatch_compute(context, BOUNDS_WORKGROUP_COUNT, 1, 1);

    pass_bind_image(context, 0, &volumes->shadow_mask, 0);
    pass_use_program(context, VOLUME_TEST_SHADER, VARIANT_CASTERS);
    pass_dispatch_compute(context, compute_group_count(context->camera->width, 8),
                          compute_group_count(context->camera->height, 8), 1);
    pass_bind_texture(context, TEXTURE_SHADOW_MASK, volumes->shadow_mask.name);
    pass_record_time(context, RENDER_STAGE_CASTERS);
}
