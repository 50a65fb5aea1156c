#include "server/gl/program_interface.h"

#include <glib.h>

static GLint count_resources(const struct gl_program *program, GLenum interface)
{
    GLint count;
    glGetProgramInterfaceiv(program->name, interface, GL_ACTIVE_RESOURCES, &count);
    return count;
}

static GLint get_property(const struct gl_program *program, GLenum interface, GLint index, GLenum property)
{
    GLint value;
    glGetProgramResourceiv(program->name, interface, (GLuint)index, 1, &property, 1, NULL, &value);
    return value;
}

static void add_slot(struct gl_program *program, enum binding_kind kind, GLint index)
{
    g_assert(index < MAX_BINDING_INDICES && program->slot_count < G_N_ELEMENTS(program->slots));
    program->slots[program->slot_count++] = (struct binding_slot){kind, (uint8_t)index};
}

static void add_block_slots(struct gl_program *program, GLenum interface, enum binding_kind kind)
{
    for (GLint i = 0, count = count_resources(program, interface); i < count; i++)
        add_slot(program, kind, get_property(program, interface, i, GL_BUFFER_BINDING));
}

void gl_program_query_interface(struct gl_program *program)
{
    add_block_slots(program, GL_UNIFORM_BLOCK, BINDING_UNIFORM_BLOCK);
    add_block_slots(program, GL_SHADER_STORAGE_BLOCK, BINDING_STORAGE_BLOCK);
    for (GLint i = 0, count = count_resources(program, GL_UNIFORM); i < count; i++) {
        GLint location = get_property(program, GL_UNIFORM, i, GL_LOCATION);
        GLint type = get_property(program, GL_UNIFORM, i, GL_TYPE);
        if (location < 0) /* a member of a block */
            continue;
        if (type == GL_UNSIGNED_INT) {
            g_assert(location < MAX_UNIFORM_LOCATIONS);
            program->uniform_mask |= 1U << location;
            continue;
        }
        /* Any other uniform is a sampler or an image, or an array of them. Its value is its unit. */
        g_assert(type != GL_INT && type != GL_FLOAT);
        bool is_image = type >= GL_IMAGE_1D && type <= GL_UNSIGNED_INT_IMAGE_2D_MULTISAMPLE_ARRAY;
        for (GLint element = 0; element < get_property(program, GL_UNIFORM, i, GL_ARRAY_SIZE); element++) {
            GLint unit;
            glGetUniformiv(program->name, location + element, &unit);
            add_slot(program, is_image ? BINDING_IMAGE : BINDING_TEXTURE, unit);
        }
    }
}
