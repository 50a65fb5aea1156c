/* A cache of GL programs, each compiled from the embedded shaders on first use. */
#pragma once

#include <epoxy/gl.h>

#include "common/base/error.h"
#include "server/gl/program_interface.h"

enum variant_index {
#define VARIANT(name) VARIANT_INDEX_##name,
#include "common/gpu/shader_variants.def"
#undef VARIANT
    VARIANT_COUNT
};

/* Bits of a variant. */
enum {
#define VARIANT(name) VARIANT_##name = 1 << VARIANT_INDEX_##name,
#include "common/gpu/shader_variants.def"
#undef VARIANT
};

struct program_cache *program_cache_create(void);
void program_cache_destroy(struct program_cache *cache);

/* `name` is a string literal with a path below shaders/: a compute shader, or a vertex shader whose fragment
 * shader has the same stem. Bits of `variant` that the source does not use are ignored. Returns NULL if
 * compiling or linking fails. */
const struct gl_program *program_cache_get_program(struct program_cache *cache, const char *name,
                                                   unsigned variant, struct error *error);
