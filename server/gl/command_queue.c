#include "server/gl/command_queue.h"

/* Even an idle workgroup takes time, so beyond this many lists, each gets a share of its resizable
 * dispatches. */
#define MAX_FULL_SIZE_LISTS 2

bool command_queue_init(struct command_queue *queue, struct error *error)
{
    *queue = (struct command_queue){0};
    for (int i = 0; i < SUBMISSION_SLOT_COUNT; i++)
        if (!gl_buffer_reserve_upload(&queue->uniform_buffers[i],
                                      (size_t)MAX_COMMAND_LISTS * MAX_LIST_UNIFORM_BYTES, 0, error))
            return false;
    return true;
}

void command_queue_destroy(struct command_queue *queue)
{
    for (int i = 0; i < SUBMISSION_SLOT_COUNT; i++)
        gl_buffer_free(&queue->uniform_buffers[i]);
}

void command_queue_begin(struct command_queue *queue, struct gpu_timer *timer, const atomic_bool *cancel_flag)
{
    /* GL reuses the names of deleted objects, so the copy of its state may be stale. */
    queue->program = NULL;
    memset(queue->bound, 0, sizeof queue->bound);
    queue->timer = timer;
    queue->cancel_flag = cancel_flag;
    queue->is_abandoned = false;
    gpu_timer_start(timer);
}

bool command_queue_poll_cancel_flag(struct command_queue *queue)
{
    queue->is_abandoned |= queue->cancel_flag && *queue->cancel_flag;
    return queue->is_abandoned;
}

static void apply_binding(struct command_queue *queue, struct binding_slot slot,
                          struct resource_binding binding, size_t uniform_offset)
{
    if (binding.name == INLINE_UNIFORM_BUFFER) {
        binding.name = queue->uniform_buffers[queue->slot].name;
        binding.offset += uniform_offset;
    }
    struct resource_binding *current = &queue->bound[slot.kind][slot.index];
    if (!binding.name || memcmp(current, &binding, sizeof binding) == 0)
        return;
    *current = binding;
    if (slot.kind == BINDING_TEXTURE)
        glBindTextureUnit(slot.index, binding.name);
    else if (slot.kind == BINDING_IMAGE)
        glBindImageTexture(slot.index, binding.name, (GLint)binding.offset, (GLboolean)binding.size, 0,
                           GL_READ_WRITE, binding.format);
    else
        glBindBufferRange(slot.kind == BINDING_UNIFORM_BLOCK ? GL_UNIFORM_BUFFER : GL_SHADER_STORAGE_BUFFER,
                          slot.index, binding.name, (GLintptr)binding.offset, (GLsizeiptr)binding.size);
}

static void apply_program(struct command_queue *queue, const struct gl_command *command)
{
    if (queue->program != command->program)
        glUseProgram(command->program->name);
    queue->program = command->program;
    for (int location = 0; location < MAX_UNIFORM_LOCATIONS; location++)
        if (command->program->uniform_mask >> location & 1)
            glUniform1ui(location, command->uniforms[location]);
}

static void issue_dispatch(struct command_queue *queue, const struct command_list *list,
                           const struct gl_command *command, size_t uniform_offset, GLuint list_count)
{
    if (command_queue_poll_cancel_flag(queue))
        return;
    apply_program(queue, command);
    for (guint i = 0; i < command->program->slot_count; i++)
        apply_binding(queue, command->program->slots[i],
                      g_array_index(list->bindings, struct resource_binding, command->first_binding + i),
                      uniform_offset);
    GLuint group_count_x = command->group_counts[0];
    if (command->is_resizable && list_count > MAX_FULL_SIZE_LISTS)
        group_count_x = MAX(group_count_x * MAX_FULL_SIZE_LISTS / list_count, 1);
    glDispatchCompute(group_count_x, command->group_counts[1], command->group_counts[2]);
}

static const struct gl_command *peek_command(const struct command_list *list)
{
    return list->next_command_index < list->commands->len
               ? &g_array_index(list->commands, struct gl_command, list->next_command_index)
               : NULL;
}

static void upload_uniforms(struct command_queue *queue, struct command_list *list, size_t uniform_offset)
{
    const GByteArray *data = list->uniform_data;
    g_assert(data->len <= MAX_LIST_UNIFORM_BYTES);
    if (data->len > list->uploaded_size)
        glNamedBufferSubData(queue->uniform_buffers[queue->slot].name,
                             (GLintptr)(uniform_offset + list->uploaded_size),
                             data->len - list->uploaded_size, data->data + list->uploaded_size);
    list->uploaded_size = data->len;
}

/* Skips the time marks and satisfied waits at the head of `list`. Returns the last section marked, or -1. */
static int skip_markers(struct command_list *list)
{
    int section_index = -1;
    for (const struct gl_command *command; (command = peek_command(list)); list->next_command_index++) {
        if (command->kind == GL_COMMAND_MARK_TIME)
            section_index = command->section_index;
        else if (command->kind != GL_COMMAND_WAIT || (list->dependency && peek_command(list->dependency)))
            break;
    }
    return section_index;
}

/* Issues the consecutive dispatches at the head of every list, and one barrier for those that end in one.
 * Returns false if no commands remain. */
static bool issue_step(struct command_queue *queue, struct command_list *const *lists, int list_count)
{
    /* The marks of the last unfinished list time the submission. That list is never ahead of its dependency.
     */
    int section_index = -1;
    for (int i = 0; i < list_count; i++)
        if (peek_command(lists[i]))
            section_index = skip_markers(lists[i]);
    if (section_index >= 0)
        gpu_timer_mark_section(queue->timer, section_index);

    /* Take one dispatch from each list in turn, so that consecutive dispatches tend to share a program. */
    for (bool has_issued = true; has_issued;) {
        has_issued = false;
        for (int i = 0; i < list_count; i++) {
            const struct gl_command *command = peek_command(lists[i]);
            if (!command || command->kind != GL_COMMAND_DISPATCH)
                continue;
            issue_dispatch(queue, lists[i], command, (size_t)i * MAX_LIST_UNIFORM_BYTES, list_count);
            lists[i]->next_command_index++;
            has_issued = true;
        }
    }

    GLbitfield barrier_bits = 0;
    bool has_more_commands = false;
    for (int i = 0; i < list_count; i++) {
        const struct gl_command *command;
        for (; (command = peek_command(lists[i])) && command->kind == GL_COMMAND_BARRIER;
             lists[i]->next_command_index++)
            barrier_bits |= command->barrier_bits;
        has_more_commands |= command != NULL;
    }
    if (barrier_bits)
        glMemoryBarrier(barrier_bits);
    return has_more_commands;
}

void command_queue_issue_lists(struct command_queue *queue, struct command_list *const *lists, int list_count)
{
    for (int i = 0; i < list_count; i++)
        upload_uniforms(queue, lists[i], (size_t)i * MAX_LIST_UNIFORM_BYTES);
    for (int step = 0; issue_step(queue, lists, list_count); step++)
        if (step == 3)
            glFlush(); /* lets an idle GPU start while the remaining commands are issued */
}

void command_queue_prepare_draw(struct command_queue *queue, struct command_list *list)
{
    command_queue_issue_lists(queue, &list, 1);
    apply_program(queue, &list->next_dispatch);
    const struct gl_program *program = list->next_dispatch.program;
    for (guint i = 0; i < program->slot_count; i++)
        apply_binding(queue, program->slots[i], list->bound[program->slots[i].kind][program->slots[i].index],
                      0);
}
