/* The services that all render stages use: programs, command recording, the camera and the GPU counters.
 *
 * Each stage owns its buffers, textures and uniform block, and has three steps:
 *   update_uniforms  fills its block for a pass, without GL calls;
 *   reserve          allocates and compiles for that pass, and may fail. It precedes every pass, so it makes
 *                    no GL call if nothing has to grow;
 *   render           records commands with the functions below, without GL calls.
 *
 * The renderer has several instances of every stage, and interleaves the commands of their passes. So a pass
 * binds all that it uses, and its output must not depend on what its instance rendered before. State that the
 * passes of a job share belongs to the job: see pass_wait_for_previous_pass. */
#pragma once

#include "common/gpu/pass_layout.h"
#include "server/gl/command_queue.h"
#include "server/gl/program_cache.h"
#include "server/render/core/render_stage.h"
#include "server/render/paging/gpu_scene.h"

/* The GPU's results of a pass. */
struct pass_readback {
    struct GpuCounters counters;
    _Alignas(BUFFER_RANGE_ALIGNMENT) struct CascadeSet cascade_set;
};

/* What all pass contexts share. */
struct pass_device {
    struct program_cache *programs;
    struct command_queue queue;
    struct gl_buffer
        results;         /* a struct pass_readback for each context, so that one copy reads back a batch */
    bool is_synchronous; /* see struct device_profile */
};

struct uniform_block {
    void *data; /* NULL if the binding has no block */
    size_t size;
};

struct pass_context {
    struct pass_device *device; /* borrowed */
    unsigned base_variant;      /* added to the variant of every program */
    struct command_list commands;
    struct uniform_block uniform_blocks[MAX_BINDING_INDICES];
    size_t results_offset; /* in device->results */
    struct resource_binding pending_clears[MAX_CLEAR_RANGES];
    int pending_clear_count;

    /* These describe the current pass. */
    struct CameraUniforms *camera;
    struct gpu_scene *scene;
    uint32_t group_instance_count;                             /* in the selected pages; at least 1 */
    size_t group_instance_capacity, cluster_instance_capacity; /* upper bounds, for sizing buffers */
    bool hides_objects;
    const atomic_bool *cancel_flag; /* may be NULL; valid only while the pass loads and reserves */
};

/* `index` is below MAX_COMMAND_LISTS, and unique for `device`. Destroy `context` even if this fails. */
bool pass_context_init(struct pass_context *context, struct pass_device *device, int index,
                       unsigned base_variant, struct error *error);
void pass_context_destroy(struct pass_context *context);

/* Returns zeroed memory, which `context` owns, for the uniform block `binding`. */
void *pass_add_uniform_block(struct pass_context *context, GLuint binding, size_t size);
/* Discards the recorded commands and binds the results. The other bindings are kept only if `keep_bindings`.
 */
void pass_begin_recording(struct pass_context *context, bool keep_bindings);
/* Makes the current contents of every block of pass_add_uniform_block visible to later dispatches. */
void pass_commit_uniform_blocks(struct pass_context *context);

/* Fails once the cancel flag is set, so that the next job waits for only part of a first pass's allocations.
 */
bool pass_check_cancel_flag(const struct pass_context *context, struct error *error);
/* Checks the cancel flag, and compiles `shader` ahead of its use, for the current scene if there is one. */
bool pass_compile_program(struct pass_context *context, const char *shader, unsigned variant,
                          struct error *error);
/* Binds a program that pass_compile_program has compiled. */
void pass_use_program(struct pass_context *context, const char *shader, unsigned variant);

static inline GLuint compute_group_count(size_t item_count, size_t group_size)
{
    return (GLuint)((item_count + group_size - 1) / group_size);
}

void pass_bind_storage(struct pass_context *context, GLuint binding, const struct gl_buffer *buffer);
void pass_bind_storage_range(struct pass_context *context, GLuint binding, const struct gl_buffer *buffer,
                             size_t offset, size_t size);
void pass_bind_texture(struct pass_context *context, GLuint unit, GLuint texture);
/* Binds mip `level`, with all its layers, for image loads and stores. */
void pass_bind_image(struct pass_context *context, GLuint unit, const struct gl_texture *texture, int level);
/* Copies `data` for the uniform block `binding`. `size` is that of the whole block. */
void pass_set_uniform_block(struct pass_context *context, GLuint binding, const void *data, size_t size);
/* Sets a uniform outside any block. Those have the type uint, and a location below MAX_UNIFORM_LOCATIONS. */
void pass_set_uniform(struct pass_context *context, int location, GLuint value);

/* Dispatches the bound program, followed by a barrier for storage, image and texture reads. */
void pass_dispatch_compute(struct pass_context *context, GLuint group_count_x, GLuint group_count_y,
                           GLuint group_count_z);
/* Like pass_dispatch_compute, for a kernel whose workgroups along x loop over a list that the GPU has
 * written. It gets fewer of them if it shares the GPU with other passes. */
void pass_dispatch_list_kernel(struct pass_context *context, GLuint max_group_count_x, GLuint group_count_y);
void pass_dispatch_without_barrier(struct pass_context *context, GLuint group_count_x, GLuint group_count_y,
                                   GLuint group_count_z);
/* Dispatches a thread for each pixel of the band (shaders/lib/pixel_threads.glsl), with a barrier. These are
 * the longest dispatches, so a synchronous device gets them in strips, between which a pass can be abandoned.
 */
void pass_dispatch_pixels(struct pass_context *context);
/* `barrier_bits` are those of glMemoryBarrier. */
void pass_insert_barrier(struct pass_context *context, GLbitfield barrier_bits);
/* Later commands run after all those of the job's previous pass, which may be in the same batch. */
void pass_wait_for_previous_pass(struct pass_context *context);
/* Issues the recorded commands, and applies the program and bindings for the caller's own draw calls. Only
 * for the hardware rasterizer, whose batches have one pass. */
void pass_prepare_draw(struct pass_context *context);
/* True if the pass has been canceled. The caller then skips its draw calls. */
bool pass_is_abandoned(struct pass_context *context);

/* Zeroes a range whose `offset` and `size` are multiples of 16 bytes. The next barrier orders it. Consecutive
 * calls share a dispatch. */
void pass_clear_buffer(struct pass_context *context, const struct gl_buffer *buffer, size_t offset,
                       size_t size);
/* Likewise zeroes the bytes of struct GpuCounters from `start` up to `end`. */
void pass_clear_counters(struct pass_context *context, size_t start, size_t end);
/* Attributes the GPU time since the previous call to `stage`. */
void pass_record_time(struct pass_context *context, enum render_stage stage);
