#include "server/gl/command_list.h"

#include "server/gl/resources.h"

void command_list_init(struct command_list *list)
{
    *list = (struct command_list){
        .commands = g_array_new(FALSE, FALSE, sizeof(struct gl_command)),
        .bindings = g_array_new(FALSE, FALSE, sizeof(struct resource_binding)),
        .uniform_data = g_byte_array_new(),
    };
}

void command_list_destroy(struct command_list *list)
{
    g_array_unref(list->commands);
    g_array_unref(list->bindings);
    g_byte_array_unref(list->uniform_data);
}

void command_list_reset(struct command_list *list, bool keep_bindings)
{
    g_array_set_size(list->commands, 0);
    g_array_set_size(list->bindings, 0);
    g_byte_array_set_size(list->uniform_data, 0);
    list->dependency = NULL;
    list->next_command_index = list->uploaded_size = 0;
    if (!keep_bindings)
        memset(list->bound, 0, sizeof list->bound);
    for (int i = 0; i < MAX_BINDING_INDICES; i++)
        if (list->bound[BINDING_UNIFORM_BLOCK][i].name == INLINE_UNIFORM_BUFFER)
            list->bound[BINDING_UNIFORM_BLOCK][i].name = 0;
}

void command_list_bind(struct command_list *list, enum binding_kind kind, GLuint index,
                       struct resource_binding binding)
{
    g_assert(index < MAX_BINDING_INDICES);
    list->bound[kind][index] = binding;
}

void command_list_set_uniform_block(struct command_list *list, GLuint index, const void *data, size_t size)
{
    guint offset = list->uniform_data->len;
    g_byte_array_set_size(list->uniform_data, offset + (guint)align_buffer_offset(size));
    memcpy(list->uniform_data->data + offset, data, size);
    command_list_bind(list, BINDING_UNIFORM_BLOCK, index,
                      (struct resource_binding){INLINE_UNIFORM_BUFFER, .offset = offset, .size = size});
}

struct gl_command *command_list_add_dispatch(struct command_list *list, GLuint group_count_x,
                                             GLuint group_count_y, GLuint group_count_z)
{
    struct gl_command command = list->next_dispatch;
    command.group_counts[0] = group_count_x;
    command.group_counts[1] = group_count_y;
    command.group_counts[2] = group_count_z;
    command.first_binding = list->bindings->len;
    g_array_append_val(list->commands, command);

    const struct gl_program *program = command.program;
    g_array_set_size(list->bindings, command.first_binding + program->slot_count);
    struct resource_binding *bindings =
        &g_array_index(list->bindings, struct resource_binding, command.first_binding);
    for (guint i = 0; i < program->slot_count; i++)
        bindings[i] = list->bound[program->slots[i].kind][program->slots[i].index];
    return &g_array_index(list->commands, struct gl_command, list->commands->len - 1);
}

void command_list_add_command(struct command_list *list, struct gl_command command)
{
    g_array_append_val(list->commands, command);
}
