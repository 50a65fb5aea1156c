/* The procedural scenes that the importer generates, and the names by which the server requests them. */
#pragma once

#include <stddef.h>
#include <string.h>

#define DEFAULT_SCENE "demo"

struct builtin_scene {
    const char *name;
    int blocks_per_side; /* 0 selects a 1 m cube instead of a city */
};

/* Returns NULL if `name` is not a built-in scene. */
static inline const struct builtin_scene *builtin_scene_find(const char *name)
{
    static const struct builtin_scene scenes[] = {
        {DEFAULT_SCENE, 12}, {"demo-city", 36}, {"demo-metro", 96}, {"box", 0}};
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(name, scenes[i].name) == 0)
            return &scenes[i];
    return NULL;
}
