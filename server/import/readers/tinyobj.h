/* A C interface to tinyobjloader, built for doubles. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* As in the file: from 1, or negative to count from the end. 0 means absent. */
struct tinyobj_index {
    int position, normal, uv;
};

struct tinyobj_handlers {
    void *context;
    void (*on_position)(void *context, double x, double y, double z, double w);
    void (*on_normal)(void *context, double x, double y, double z);
    void (*on_uv)(void *context, double u, double v, double w);
    void (*on_face)(void *context, const struct tinyobj_index *indices, size_t count);
    void (*on_material)(void *context, const char *name);
    void (*on_object)(void *context, const char *name);
    void (*on_group)(void *context, const char *name); /* empty for the default group */
};

void tinyobj_parse_model(const char *text, size_t length, const struct tinyobj_handlers *handlers);

/* The strings are never NULL, and are valid during the callback. */
struct tinyobj_material {
    const char *name, *texture, *mask;
    float color[3], opacity;
    bool is_clamped;
};

void tinyobj_parse_library(const char *text, size_t length,
                           void (*on_material)(void *context, const struct tinyobj_material *material),
                           void *context);

#ifdef __cplusplus
}
#endif
