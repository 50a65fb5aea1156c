#include "server/render/core/pass_context.h"

#include <glib.h>

#define STRIP_PIXELS 100000
#define COMPUTE_BARRIER_BITS                                                                                 \
    (GL_SHADER_STORAGE_BARRIER_BIT | GL_SHADER_IMAGE_ACCESS_BARRIER_BIT | GL_TEXTURE_FETCH_BARRIER_BIT)
#define CLEAR_SHADER "lib/clear_buffer.comp"
#define RESET_SAMPLERS_SHADER "lib/reset_samplers.comp"

bool pass_context_init(struct pass_context *context, struct pass_device *device, int index,
                       unsigned base_variant, struct error *error)
{
    *context = (struct pass_context){.device = device,
                                     .base_variant = base_variant,
                                     .results_offset = index * sizeof(struct pass_readback)};
    command_list_init(&context->commands);
    context->camera = pass_add_uniform_block(context, UNIFORM_CAMERA, sizeof *context->camera);
    return gl_buffer_reserve_zeroed(&device->results, MAX_COMMAND_LISTS * sizeof(struct pass_readback),
                                    error) &&
           pass_compile_program(context, CLEAR_SHADER, 0, error) &&
           (!device->is_synchronous || pass_compile_program(context, RESET_SAMPLERS_SHADER, 0, error));
}

void pass_context_destroy(struct pass_context *context)
{
    for (int i = 0; i < MAX_BINDING_INDICES; i++)
        g_free(context->uniform_blocks[i].data);
    command_list_destroy(&context->commands);
}

void *pass_add_uniform_block(struct pass_context *context, GLuint binding, size_t size)
{
    context->uniform_blocks[binding] = (struct uniform_block){g_malloc0(size), size};
    return context->uniform_blocks[binding].data;
}

void pass_begin_recording(struct pass_context *context, bool keep_bindings)
{
    command_list_reset(&context->commands, keep_bindings);
    pass_bind_storage_range(context, STORAGE_COUNTERS, &context->device->results,
                            context->results_offset + offsetof(struct pass_readback, counters),
                            sizeof(struct GpuCounters));

    /* The fit writes the cascade set as a storage block, and later shaders read it as a uniform block. */
    struct resource_binding cascade_set = {context->device->results.name,
                                           .offset = context->results_offset +
                                                     offsetof(struct pass_readback, cascade_set),
                                           .size = sizeof(struct CascadeSet)};
    command_list_bind(&context->commands, BINDING_STORAGE_BLOCK, STORAGE_CASCADE_SET, cascade_set);
    command_list_bind(&context->commands, BINDING_UNIFORM_BLOCK, UNIFORM_CASCADE_SET, cascade_set);

    if (context->device->is_synchronous) {
        pass_use_program(context, RESET_SAMPLERS_SHADER, 0);
        pass_dispatch_without_barrier(context, 1, 1, 1);
    }
}

void pass_commit_uniform_blocks(struct pass_context *context)
{
    for (GLuint binding = 0; binding < MAX_BINDING_INDICES; binding++) {
        const struct uniform_block *block = &context->uniform_blocks[binding];
        if (block->data)
            pass_set_uniform_block(context, binding, block->data, block->size);
    }
}

static const struct gl_program *get_program(struct pass_context *context, const char *shader,
                                            unsigned variant, struct error *error)
{
    variant |= context->device->is_synchronous ? VARIANT_SOFTWARE : 0;
    variant |= context->base_variant | (context->scene ? context->scene->variant : 0);
    return program_cache_get_program(context->device->programs, shader, variant, error);
}

bool pass_check_cancel_flag(const struct pass_context *context, struct error *error)
{
    return !context->cancel_flag || !*context->cancel_flag || error_set(error, ERROR_CANCELLED, "cancelled");
}

bool pass_compile_program(struct pass_context *context, const char *shader, unsigned variant,
                          struct error *error)
{
    return pass_check_cancel_flag(context, error) && get_program(context, shader, variant, error);
}

void pass_use_program(struct pass_context *context, const char *shader, unsigned variant)
{
    struct error error;
    const struct gl_program *program = get_program(context, shader, variant, &error);
    g_assert(program);
    context->commands.next_dispatch.program = program;
}

void pass_bind_storage(struct pass_context *context, GLuint binding, const struct gl_buffer *buffer)
{
    pass_bind_storage_range(context, binding, buffer, 0, buffer->size);
}

void pass_bind_storage_range(struct pass_context *context, GLuint binding, const struct gl_buffer *buffer,
                             size_t offset, size_t size)
{
    command_list_bind(&context->commands, BINDING_STORAGE_BLOCK, binding,
                      (struct resource_binding){buffer->name, .offset = offset, .size = size});
}

void pass_bind_texture(struct pass_context *context, GLuint unit, GLuint texture)
{
    command_list_bind(&context->commands, BINDING_TEXTURE, unit, (struct resource_binding){.name = texture});
}

void pass_bind_image(struct pass_context *context, GLuint unit, const struct gl_texture *texture, int level)
{
    command_list_bind(
        &context->commands, BINDING_IMAGE, unit,
        (struct resource_binding){texture->name, texture->shape.format, level, texture->shape.layers > 0});
}

void pass_set_uniform_block(struct pass_context *context, GLuint binding, const void *data, size_t size)
{
    command_list_set_uniform_block(&context->commands, binding, data, size);
}

void pass_set_uniform(struct pass_context *context, int location, GLuint value)
{
    context->commands.next_dispatch.uniforms[location] = value;
}

void pass_dispatch_compute(struct pass_context *context, GLuint group_count_x, GLuint group_count_y,
                           GLuint group_count_z)
{
    pass_dispatch_without_barrier(context, group_count_x, group_count_y, group_count_z);
    pass_insert_barrier(context, COMPUTE_BARRIER_BITS);
}

void pass_dispatch_list_kernel(struct pass_context *context, GLuint max_group_count_x, GLuint group_count_y)
{
    command_list_add_dispatch(&context->commands, max_group_count_x, group_count_y, 1)->is_resizable = true;
    pass_insert_barrier(context, COMPUTE_BARRIER_BITS);
}

void pass_dispatch_without_barrier(struct pass_context *context, GLuint group_count_x, GLuint group_count_y,
                                   GLuint group_count_z)
{
    command_list_add_dispatch(&context->commands, group_count_x, group_count_y, group_count_z);
}

static void dispatch_pending_clears(struct pass_context *context)
{
    if (context->pending_clear_count == 0)
        return;
    struct gl_command next_dispatch = context->commands.next_dispatch;
    pass_use_program(context, CLEAR_SHADER, 0);
    size_t max_size = 0;
    for (int i = 0; i < MAX_CLEAR_RANGES; i++) {
        /* An unused binding repeats the first range, with a count of 0. */
        bool is_used = i < context->pending_clear_count;
        struct resource_binding range = context->pending_clears[is_used ? i : 0];
        command_list_bind(&context->commands, BINDING_STORAGE_BLOCK, STORAGE_FIRST_CLEAR + i,
                          (struct resource_binding){range.name, .size = range.offset + range.size});
        pass_set_uniform(context, 2 * i, range.offset / sizeof(vec4));
        pass_set_uniform(context, 2 * i + 1, is_used ? range.size / sizeof(vec4) : 0);
        max_size = MAX(max_size, range.size);
    }
    command_list_add_dispatch(&context->commands,
                              compute_group_count(max_size / sizeof(vec4), CLEAR_WORKGROUP_SIZE), 1, 1);
    context->commands.next_dispatch = next_dispatch;
    context->pending_clear_count = 0;
}

void pass_insert_barrier(struct pass_context *context, GLbitfield barrier_bits)
{
    dispatch_pending_clears(context);
    command_list_add_command(&context->commands,
                             (struct gl_command){GL_COMMAND_BARRIER, .barrier_bits = barrier_bits});
}

void pass_wait_for_previous_pass(struct pass_context *context)
{
    command_list_add_command(&context->commands, (struct gl_command){.kind = GL_COMMAND_WAIT});
}

void pass_prepare_draw(struct pass_context *context)
{
    command_queue_prepare_draw(&context->device->queue, &context->commands);
}

bool pass_is_abandoned(struct pass_context *context)
{
    return command_queue_poll_cancel_flag(&context->device->queue);
}

void pass_dispatch_pixels(struct pass_context *context)
{
    GLuint column_count = compute_group_count(context->camera->width, SHADING_WORKGROUP_WIDTH);
    GLuint row_count = compute_group_count(context->camera->height, SHADING_WORKGROUP_HEIGHT);
    size_t row_pixels = (size_t)context->camera->width * SHADING_WORKGROUP_HEIGHT;
    GLuint strip_rows =
        context->device->is_synchronous ? compute_group_count(STRIP_PIXELS, row_pixels) : row_count;
    for (GLuint row = 0; row < row_count; row += strip_rows) {
        pass_set_uniform(context, 0, row * SHADING_WORKGROUP_HEIGHT);
        pass_dispatch_compute(context, column_count, MIN(strip_rows, row_count - row), 1);
    }
}

void pass_clear_buffer(struct pass_context *context, const struct gl_buffer *buffer, size_t offset,
                       size_t size)
{
    if (context->pending_clear_count == MAX_CLEAR_RANGES)
        dispatch_pending_clears(context);
    context->pending_clears[context->pending_clear_count++] =
        (struct resource_binding){buffer->name, .offset = offset, .size = size};
}

void pass_clear_counters(struct pass_context *context, size_t start, size_t end)
{
    pass_clear_buffer(context, &context->device->results,
                      context->results_offset + offsetof(struct pass_readback, counters) + start,
                      end - start);
}

void pass_record_time(struct pass_context *context, enum render_stage stage)
{
    command_list_add_command(&context->commands,
                             (struct gl_command){GL_COMMAND_MARK_TIME, .section_index = (int)stage});
}
