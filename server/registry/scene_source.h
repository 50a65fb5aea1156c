/* The input of an import: the model file and its overrides. */
#pragma once

#include <glib.h>

#include "common/view/scene_key.h"

struct scene_source {
    char *name; /* of the scene; for a file of a layer, the prefix of its error messages */
    char *path; /* absolute; NULL for a built-in scene or an unresolved upload */
    char *root; /* for an upload, the only directory that may be read */
    enum up_axis up;
    double unit;
    char *tile; /* for a file of a layer, its settings; see common/protocol/importer_protocol.h */
    struct crs_conversion conversion;
};

static inline struct scene_source scene_source_copy(const struct scene_source *source)
{
    return (struct scene_source){
        g_strdup(source->name), g_strdup(source->path), g_strdup(source->root), source->up,
        source->unit,           g_strdup(source->tile), source->conversion};
}

static inline void scene_source_clear(struct scene_source *source)
{
    g_free(source->name);
    g_free(source->path);
    g_free(source->root);
    g_free(source->tile);
}
