#include "server/render/shadows/moments.h"

#include <glib.h>

#define PREFILTER_SHADER "moments/prefilter.comp"
#define DOWNSAMPLE_SHADER "moments/downsample.comp"
#define MAX_PREFILTER_WORKGROUPS 4096U

void moment_maps_destroy(struct moment_maps *maps)
{
    for (int i = 0; i < SHADOW_MAP_RESOLUTION_COUNT; i++) {
        gl_texture_free(&maps->by_resolution[i].moments);
        gl_texture_free(&maps->by_resolution[i].depth_bounds);
        gl_buffer_free(&maps->by_resolution[i].tile_states);
    }
}

void moment_maps_invalidate_tiles(struct moment_maps *maps)
{
    for (int i = 0; i < SHADOW_MAP_RESOLUTION_COUNT; i++)
        gl_buffer_free(&maps->by_resolution[i].tile_states);
}

bool moment_maps_reserve(struct moment_maps *maps, struct cascades *cascades, struct pass_context *context,
                         struct error *error)
{
    int resolution_index = shadow_map_get_resolution_index(cascades->size);
    struct moment_textures *textures = &maps->by_resolution[resolution_index];
    int resolution = (int)cascades->size.resolution, layer_count = (int)cascades->size.cascade_count;
    int level_count = MIN(resolution_index & ~1, MAX_MOMENT_LEVELS); /* levels are written in pairs */
    struct gl_texture_shape moment_shape = {GL_RGBA32F, resolution / 2, resolution / 2, layer_count,
                                            level_count};
    struct gl_texture_shape bounds_shape = {GL_RG16, resolution / 4, resolution / 2, layer_count, 1};
    size_t tiles_per_side = resolution / MAP_TILE_SIZE;
    size_t state_bytes = sizeof(uint) * tiles_per_side * tiles_per_side * MAX_CASCADES;

    /* Adding layers reallocates the textures, which invalidates the tile states. */
    int allocated_layer_count = MIN(textures->moments.shape.layers, textures->depth_bounds.shape.layers);
    if (layer_count > allocated_layer_count)
        gl_buffer_free(&textures->tile_states);

    return cascades_reserve_maps(cascades, context, true, error) &&
           gl_buffer_reserve_zeroed(&textures->tile_states, state_bytes, error) &&
           gl_texture_reserve(&textures->moments, moment_shape, error) &&
           gl_texture_reserve(&textures->depth_bounds, bounds_shape, error) &&
           pass_compile_program(context, PREFILTER_SHADER, 0, error) &&
           pass_compile_program(context, DOWNSAMPLE_SHADER, 0, error);
}

static void bind_level_pair(struct pass_context *context, const struct gl_texture *moments, int first_level)
{
    pass_bind_image(context, 0, moments, first_level);
    pass_bind_image(context, 1, moments, first_level + 1);
}

void moment_maps_render(struct moment_maps *maps, struct cascades *cascades, struct pass_context *context)
{
    struct shadow_map_size size = cascades->size;
    const struct moment_textures *textures = &maps->by_resolution[shadow_map_get_resolution_index(size)];
    cascades_render_maps(cascades, context, &textures->tile_states);

    pass_bind_image(context, 2, &textures->depth_bounds, 0);
    pass_bind_texture(context, TEXTURE_MOMENTS, textures->moments.name);
    pass_bind_texture(context, TEXTURE_DEPTH_BOUNDS, textures->depth_bounds.name);

    /* Levels 0 and 1 come from the depth maps, for the listed tiles only. */
    GLuint tiles_per_side = size.resolution / MAP_TILE_SIZE;
    GLuint tile_count = tiles_per_side * tiles_per_side * size.cascade_count;
    bind_level_pair(context, &textures->moments, 0);
    pass_use_program(context, PREFILTER_SHADER, 0);
    pass_dispatch_list_kernel(context, MIN(tile_count / 4, MAX_PREFILTER_WORKGROUPS), 1);

    /* Each further pair of levels comes from the level before it. */
    pass_use_program(context, DOWNSAMPLE_SHADER, 0);
    for (int level = 2; level < textures->moments.shape.levels; level += 2) {
        GLuint groups_per_side = compute_group_count(size.resolution >> (level + 2), 8);
        bind_level_pair(context, &textures->moments, level);
        pass_set_uniform(context, 0, level);
        pass_dispatch_compute(context, groups_per_side, groups_per_side, size.cascade_count);
    }
    pass_record_time(context, RENDER_STAGE_MOMENTS);
}
