#include "server/render/geometry/culling.h"

#define CULL_SHADER "geometry/cull.comp"

void culler_init(struct culler *culler)
{
    *culler = (struct culler){0};
    page_lists_init(&culler->pages);
}

void culler_destroy(struct culler *culler)
{
    page_lists_destroy(&culler->pages);
    gl_buffer_free(&culler->visible_clusters);
}

bool culler_reserve(struct culler *culler, struct pass_context *context, unsigned variant,
                    unsigned view_count, struct error *error)
{
    /* Ordered output is a bit mask per cluster group; unordered output is a list of clusters. */
    size_t words_per_view =
        variant & VARIANT_ORDERED ? context->group_instance_capacity : context->cluster_instance_capacity;
    return gl_buffer_reserve(&culler->visible_clusters, words_per_view * view_count * sizeof(uint), 0,
                             error) &&
           pass_compile_program(context, CULL_SHADER, variant, error);
}

void culler_cull_clusters(struct culler *culler, struct pass_context *context, unsigned phase,
                          unsigned cull_variant, unsigned view_count)
{
    bool is_caster_phase = phase == CULL_PHASE_CASTERS;
    pass_bind_storage(context, STORAGE_VISIBLE_CLUSTERS, &culler->visible_clusters);
    pass_use_program(context, CULL_SHADER, cull_variant | (is_caster_phase ? VARIANT_CASTERS : 0));
    pass_set_uniform(context, 0, phase);
    pass_dispatch_compute(context,
                          compute_group_count(context->group_instance_count, CULL_GROUPS_PER_WORKGROUP),
                          view_count, 1);
    pass_record_time(context, is_caster_phase ? RENDER_STAGE_CASTER_CULL : RENDER_STAGE_CULL);
}
