/* Records the compute dispatches of one pass, each with the resources that its program uses, so that
 * command_queue.h can interleave the dispatches of several passes. Recording makes no GL calls. */
#pragma once

#include <glib.h>

#include "server/gl/program_interface.h"

/* A buffer range, a texture, or a mip level of an image. `name` is 0 if nothing is bound. */
struct resource_binding {
    GLuint name;
    GLenum format;       /* images only */
    size_t offset, size; /* for an image, `offset` is the level, and `size` is 1 if it is layered */
};

/* A `name` for uniform blocks whose `offset` is within `uniform_data`. */
#define INLINE_UNIFORM_BUFFER G_MAXUINT

enum command_kind { GL_COMMAND_DISPATCH, GL_COMMAND_BARRIER, GL_COMMAND_MARK_TIME, GL_COMMAND_WAIT };

struct gl_command {
    enum command_kind kind;
    GLbitfield barrier_bits;
    int section_index; /* of the GPU timer */
    const struct gl_program *program;
    GLuint group_counts[3];
    bool is_resizable; /* the result is the same for any group_counts[0] */
    GLuint uniforms[MAX_UNIFORM_LOCATIONS];
    guint first_binding; /* in `bindings`; one follows for each of program->slots */
};

struct command_list {
    GArray *commands; /* struct gl_command */
    GArray *bindings; /* struct resource_binding */
    GByteArray *uniform_data;

    /* The state that the next dispatch captures. */
    struct gl_command next_dispatch;
    struct resource_binding bound[BINDING_KIND_COUNT][MAX_BINDING_INDICES];

    /* GL_COMMAND_WAIT blocks until this list, of the same submission, has completed. May be NULL. */
    const struct command_list *dependency;
    /* The progress of the command queue. */
    guint next_command_index, uploaded_size;
};

void command_list_init(struct command_list *list);
void command_list_destroy(struct command_list *list);

/* Removes the commands and the uniform data. The other bindings are kept if `keep_bindings` is true. */
void command_list_reset(struct command_list *list, bool keep_bindings);

void command_list_bind(struct command_list *list, enum binding_kind kind, GLuint index,
                       struct resource_binding binding);
/* Copies `size` bytes into the list, and binds the copy to the uniform block `index`. */
void command_list_set_uniform_block(struct command_list *list, GLuint index, const void *data, size_t size);

/* Records next_dispatch, with the current bindings. The result is valid until the next command is added. */
struct gl_command *command_list_add_dispatch(struct command_list *list, GLuint group_count_x,
                                             GLuint group_count_y, GLuint group_count_z);
/* Records a command of any kind but GL_COMMAND_DISPATCH. */
void command_list_add_command(struct command_list *list, struct gl_command command);
