/* Rasterization in the graphics pipeline: a compute shader turns the visible clusters into indirect draws. */
#include <glib.h>

#include "server/render/raster/rasterizer.h"

#define BUILD_DRAWS_SHADER "raster/list_draws.comp"
#define DRAW_SHADER "raster/hardware.vert"

/* Summed over all views. It keeps the draw lists within Mesa's storage block size even if nothing is culled.
 */
#define MAX_GROUPS_PER_BATCH 65536U
/* Each view has two draw lists: without and with back-face culling. The command buffer starts with their
 * lengths. */
#define LISTS_PER_VIEW 2
#define COMMANDS_OFFSET (sizeof(uint) * LISTS_PER_VIEW * MAX_CASCADES)

enum { VERTEX_BINDING, DRAW_BINDING };

struct hardware_rasterizer {
    struct rasterizer base;
    bool needs_exact_draw_counts; /* see struct device_profile */
    GLuint vertex_array, camera_framebuffer, shadow_framebuffer;
    struct gl_buffer commands, cluster_draws;
    struct gl_texture visibility_depths, visibility_ids;
    struct gl_texture shadow_maps[SHADOW_MAP_RESOLUTION_COUNT];
};

static unsigned get_hiding_variant(const struct pass_context *context)
{
    return context->hides_objects ? VARIANT_HIDES_OBJECTS : 0;
}

/* Holds the vertices and the indices. It is 0 until a pass has selected a page. */
static GLuint get_page_buffer(const struct pass_context *context)
{
    return context->scene->cache->pools[POOL_GEOMETRY].buffer.name;
}

static bool reserve_draw_lists(struct hardware_rasterizer *self, struct pass_context *context,
                               size_t view_count, unsigned variant, struct error *error)
{
    size_t max_draws =
        MIN(view_count * context->group_instance_capacity, MAX_GROUPS_PER_BATCH) * GROUP_MAX_CLUSTERS;
    size_t command_bytes = COMMANDS_OFFSET + LISTS_PER_VIEW * max_draws * sizeof(struct DrawCommand);
    return gl_buffer_reserve(&self->commands, command_bytes, 0, error) &&
           gl_buffer_reserve(&self->cluster_draws, max_draws * sizeof(struct ClusterDraw), 0, error) &&
           pass_compile_program(context, BUILD_DRAWS_SHADER, variant, error) &&
           pass_compile_program(context, DRAW_SHADER, variant | get_hiding_variant(context), error);
}

static bool reserve_visibility_buffer(struct rasterizer *base, struct pass_context *context,
                                      struct error *error)
{
    struct hardware_rasterizer *self = (struct hardware_rasterizer *)base;
    int width = (int)context->camera->width, height = (int)context->camera->height;
    struct gl_texture_shape depth_shape = {GL_DEPTH_COMPONENT32F, width, height, 0, 1};
    struct gl_texture_shape id_shape = {GL_R32UI, width, height, 0, 1};
    return reserve_draw_lists(self, context, 1, 0, error) &&
           gl_texture_reserve(&self->visibility_depths, depth_shape, error) &&
           gl_texture_reserve(&self->visibility_ids, id_shape, error);
}

static bool reserve_shadow_maps(struct rasterizer *base, struct pass_context *context,
                                struct shadow_map_size size, struct error *error)
{
    struct hardware_rasterizer *self = (struct hardware_rasterizer *)base;
    int resolution = (int)size.resolution;
    struct gl_texture_shape shape = {GL_DEPTH_COMPONENT32F, resolution, resolution, (int)size.cascade_count,
                                     1};
    return reserve_draw_lists(self, context, size.cascade_count, VARIANT_CASTERS, error) &&
           gl_texture_reserve(&self->shadow_maps[shadow_map_get_resolution_index(size)], shape, error);
}

static void bind_draw_state(const struct hardware_rasterizer *self, struct pass_context *context)
{
    GLuint pages = get_page_buffer(context);
    pass_prepare_draw(context); /* the recorded commands must precede the direct GL calls that follow */
    glBindVertexArray(self->vertex_array);
    glBindVertexBuffer(VERTEX_BINDING, pages, 0, sizeof(struct Vertex));
    glBindVertexBuffer(DRAW_BINDING, self->cluster_draws.name, 0, sizeof(struct ClusterDraw));
    glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, pages);
    glBindBuffer(GL_DRAW_INDIRECT_BUFFER, self->commands.name);
    glBindBuffer(GL_PARAMETER_BUFFER_ARB, self->commands.name);
    pass_bind_storage(context, STORAGE_SCRATCH_A, &self->commands);
    pass_bind_storage(context, STORAGE_SCRATCH_B, &self->cluster_draws);
    glClipControl(GL_LOWER_LEFT, GL_ZERO_TO_ONE);
    glFrontFace(GL_CW); /* raster y points down */
    glEnable(GL_DEPTH_TEST);
    glDepthFunc(GL_GREATER);
}

/* The vertex array's references would keep the buffers of a destroyed scene allocated. */
static void unbind_draw_state(void)
{
    glBindVertexBuffer(VERTEX_BINDING, 0, 0, 0);
    glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, 0);
    glBindFramebuffer(GL_DRAW_FRAMEBUFFER, 0);
}

/* Waits for the GPU to build the list. */
static GLuint read_draw_count(const struct hardware_rasterizer *self, size_t list)
{
    GLuint draw_count;
    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    glGetNamedBufferSubData(self->commands.name, (GLintptr)(list * sizeof draw_count), sizeof draw_count,
                            &draw_count);
    return draw_count;
}

static void submit_draw_lists(const struct hardware_rasterizer *self, struct pass_context *context,
                              size_t view_index, size_t max_draws)
{
    for (size_t list = LISTS_PER_VIEW * view_index; list < LISTS_PER_VIEW * (view_index + 1); list++) {
        if (pass_is_abandoned(context))
            return;
        size_t draw_limit = self->needs_exact_draw_counts ? read_draw_count(self, list) : max_draws;
        (list % LISTS_PER_VIEW ? glEnable : glDisable)(GL_CULL_FACE);
        size_t offset = COMMANDS_OFFSET + list * max_draws * sizeof(struct DrawCommand);
        glMultiDrawElementsIndirectCountARB(GL_TRIANGLES, GL_UNSIGNED_BYTE, (const void *)offset,
                                            (GLintptr)(list * sizeof(uint)), (GLsizei)draw_limit, 0);
    }
}

/* Draws into the layers of `shadow_maps`, or into the bound framebuffer if that is 0. */
static void draw_views(const struct hardware_rasterizer *self, struct pass_context *context,
                       unsigned view_count, GLuint shadow_maps)
{
    GLuint framebuffer = self->shadow_framebuffer;
    unsigned variant = shadow_maps ? VARIANT_CASTERS : 0;
    uint32_t group_count = context->group_instance_count;
    uint32_t groups_per_batch = MAX_GROUPS_PER_BATCH / view_count;
    for (uint32_t first_group = 0; first_group < group_count; first_group += groups_per_batch) {
        /* Build the lists of all views first, so that one view's vertex work overlaps another's fragments. */
        uint32_t batch_size = MIN(group_count - first_group, groups_per_batch);
        pass_insert_barrier(context,
                            GL_SHADER_STORAGE_BARRIER_BIT); /* earlier draws may still read the lists */
        pass_use_program(context, BUILD_DRAWS_SHADER, variant);
        pass_set_uniform(context, 0, first_group);
        pass_set_uniform(context, 1, batch_size);
        pass_dispatch_without_barrier(context, view_count, 1, 1);
        pass_insert_barrier(context, GL_COMMAND_BARRIER_BIT | GL_VERTEX_ATTRIB_ARRAY_BARRIER_BIT);

        pass_use_program(context, DRAW_SHADER, variant | get_hiding_variant(context));
        pass_prepare_draw(context);
        for (unsigned view = 0; view < view_count; view++) {
            if (shadow_maps)
                glNamedFramebufferTextureLayer(framebuffer, GL_DEPTH_ATTACHMENT, shadow_maps, 0, (GLint)view);
            if (shadow_maps && first_group == 0)
                glClearNamedFramebufferfv(framebuffer, GL_DEPTH, 0, &(float){0});
            if (get_page_buffer(context))
                submit_draw_lists(self, context, view, (size_t)batch_size * GROUP_MAX_CLUSTERS);
        }
    }
}

static void draw_shadow_maps(struct rasterizer *base, struct pass_context *context,
                             struct shadow_map_size size)
{
    struct hardware_rasterizer *self = (struct hardware_rasterizer *)base;
    GLuint shadow_maps = self->shadow_maps[shadow_map_get_resolution_index(size)].name;
    bind_draw_state(self, context);
    glBindFramebuffer(GL_DRAW_FRAMEBUFFER, self->shadow_framebuffer);
    glViewport(0, 0, (GLsizei)size.resolution, (GLsizei)size.resolution);
    draw_views(self, context, size.cascade_count, shadow_maps);
    pass_bind_texture(context, TEXTURE_SHADOW_MAPS, shadow_maps);
    unbind_draw_state();
}

static void draw_visibility_buffer(struct rasterizer *base, struct pass_context *context, unsigned phase)
{
    struct hardware_rasterizer *self = (struct hardware_rasterizer *)base;
    GLsizei width = (GLsizei)context->camera->width, height = (GLsizei)context->camera->height;
    GLuint depths = self->visibility_depths.name, ids = self->visibility_ids.name;
    bind_draw_state(self, context);
    if (phase == CULL_PHASE_OCCLUDERS) {
        glClearTexSubImage(depths, 0, 0, 0, 0, width, height, 1, GL_DEPTH_COMPONENT, GL_FLOAT, NULL);
        glClearTexSubImage(ids, 0, 0, 0, 0, width, height, 1, GL_RED_INTEGER, GL_UNSIGNED_INT,
                           &(uint){NO_INDEX});
        glNamedFramebufferTexture(self->camera_framebuffer, GL_DEPTH_ATTACHMENT, depths, 0);
        glNamedFramebufferTexture(self->camera_framebuffer, GL_COLOR_ATTACHMENT0, ids, 0);
    }
    glBindFramebuffer(GL_DRAW_FRAMEBUFFER, self->camera_framebuffer);
    glViewport(0, 0, width, height);
    draw_views(self, context, 1, 0);
    pass_bind_texture(context, TEXTURE_VISIBILITY_DEPTH, depths);
    pass_bind_texture(context, TEXTURE_VISIBILITY_ID, ids);
    unbind_draw_state();
}

static void destroy_rasterizer(struct rasterizer *base)
{
    struct hardware_rasterizer *self = (struct hardware_rasterizer *)base;
    glDeleteVertexArrays(1, &self->vertex_array);
    glDeleteFramebuffers(1, &self->camera_framebuffer);
    glDeleteFramebuffers(1, &self->shadow_framebuffer);
    gl_buffer_free(&self->commands);
    gl_buffer_free(&self->cluster_draws);
    gl_texture_free(&self->visibility_depths);
    gl_texture_free(&self->visibility_ids);
    for (int i = 0; i < SHADOW_MAP_RESOLUTION_COUNT; i++)
        gl_texture_free(&self->shadow_maps[i]);
    g_free(self);
}

/* The inputs of DRAW_SHADER: a position, then the five vectors of struct ClusterDraw. */
static GLuint create_vertex_array(void)
{
    GLuint array;
    glCreateVertexArrays(1, &array);
    glVertexArrayAttribFormat(array, 0, 3, GL_FLOAT, GL_FALSE, 0);
    for (GLuint row = 0; row < 4; row++)
        glVertexArrayAttribFormat(array, 1 + row, 4, GL_FLOAT, GL_FALSE, row * sizeof(vec4));
    glVertexArrayAttribIFormat(array, 5, 4, GL_UNSIGNED_INT, offsetof(struct ClusterDraw, cluster_instance));
    for (GLuint attribute = 0; attribute < 6; attribute++) {
        glVertexArrayAttribBinding(array, attribute, attribute ? DRAW_BINDING : VERTEX_BINDING);
        glEnableVertexArrayAttrib(array, attribute);
    }
    glVertexArrayBindingDivisor(array, DRAW_BINDING, 1);
    return array;
}

struct rasterizer *hardware_rasterizer_create(const struct device_profile *profile)
{
    struct hardware_rasterizer *self = g_new0(struct hardware_rasterizer, 1);
    self->base = (struct rasterizer){
        .variant = VARIANT_RASTER_FIXED,
        .cull_variant = VARIANT_ORDERED,
        .reserve_visibility_buffer = reserve_visibility_buffer,
        .draw_visibility_buffer = draw_visibility_buffer,
        .reserve_shadow_maps = reserve_shadow_maps,
        .draw_shadow_maps = draw_shadow_maps,
        .destroy = destroy_rasterizer,
    };
    self->needs_exact_draw_counts = profile->needs_exact_draw_counts;
    self->vertex_array = create_vertex_array();
    glCreateFramebuffers(1, &self->camera_framebuffer);
    glCreateFramebuffers(1, &self->shadow_framebuffer);
    glNamedFramebufferDrawBuffer(self->shadow_framebuffer, GL_NONE);
    return &self->base;
}
