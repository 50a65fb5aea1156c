/* A linked program, and the binding points and uniforms that it uses. */
#pragma once

#include <epoxy/gl.h>
#include <stdint.h>

#define MAX_BINDING_INDICES 32  /* of each kind */
#define MAX_UNIFORM_LOCATIONS 8 /* outside blocks; each has the type uint */

enum binding_kind {
    BINDING_UNIFORM_BLOCK,
    BINDING_STORAGE_BLOCK,
    BINDING_TEXTURE,
    BINDING_IMAGE,
    BINDING_KIND_COUNT
};

struct binding_slot {
    uint8_t kind, index;
};

struct gl_program {
    GLuint name;
    unsigned uniform_mask; /* a bit for each active location */
    unsigned slot_count;
    struct binding_slot slots[BINDING_KIND_COUNT * MAX_BINDING_INDICES];
};

/* Fills the other members of `program` by introspection of the linked program->name. */
void gl_program_query_interface(struct gl_program *program);
