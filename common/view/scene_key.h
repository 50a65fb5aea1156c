/* The key by which the scene registry finds or imports a scene. Plain data. */
#pragma once

#include <string.h>

#include "common/view/scene_metadata.h"

enum up_axis { UP_AUTOMATIC, UP_Y, UP_Z };

/* Another scene, or the built-in `box`, added as a layer. */
struct added_layer {
    char name[NAME_SIZE], scene[NAME_SIZE];
    enum up_axis up; /* as in struct scene_key */
    double unit;
};

/* Reprojects a scene from its own coordinate reference system to another. Both are empty for none. */
struct crs_conversion {
    char source[CRS_SIZE], target[CRS_SIZE];
};

struct scene_key {
    char scene[NAME_SIZE];
    enum up_axis up;                  /* `up` and `unit` override the import settings of `scene` */
    double unit;                      /* metres; 0 for automatic */
    struct crs_conversion conversion; /* set only by the registry, for the scene of an added layer */
    uint32_t added_count;
    struct added_layer added[SCENE_KEY_MAX_ADDED_LAYERS]; /* after the scene's layers */
};

static inline bool scene_key_has_same_layers(const struct scene_key *a, const struct scene_key *b)
{
    for (uint32_t i = 0; i < a->added_count && i < b->added_count; i++) {
        const struct added_layer *first = &a->added[i], *second = &b->added[i];
        if (strcmp(first->name, second->name) != 0 || strcmp(first->scene, second->scene) != 0 ||
            first->up != second->up || first->unit != second->unit)
            return false;
    }
    return a->added_count == b->added_count;
}
