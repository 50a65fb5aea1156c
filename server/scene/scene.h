/* A scene: a table of tiles from shared prepared models. It is immutable, so any thread may read it. */
#pragma once

#include "server/scene/prepared_model.h"

/* One model of a scene. A model that is in two layers has two of these. */
struct scene_model {
    const struct prepared_model *model;
    double offset[3];      /* translation from the model's world space to the scene's */
    uint32_t layer;        /* the scene layer of the model's layer 0 */
    bool merges_layers;    /* all of the model's layers are in `layer` */
    uint32_t first_object; /* the scene's object index of the model's object 0 */
};

struct scene_tile {
    const struct prepared_model *model;
    double origin[3];     /* world space = tile space + origin, before the view's layer transform */
    struct bounds bounds; /* in world space */
    uint32_t first_instance, instance_count; /* in model->instances */
    uint32_t layer;
    uint32_t first_object; /* the scene's object index of the model's object 0 */
    bool has_seams;        /* another tile of its layer has a different origin */
};

/* Replaces consecutive tiles of one layer wherever the LOD threshold over all of `bounds` is at least
 * `lod_error`, unless one of their objects is hidden by id. It has the same outline, so there are no cracks.
 */
struct merged_tile {
    struct scene_tile tile;
    struct bounds bounds; /* of the replaced tiles */
    float lod_error;      /* in meters */
    uint32_t first_tile, tile_count;
    uint32_t object_count; /* from tile.first_object */
    uint32_t subtree_size; /* the count of this and the following merged tiles that it replaces too */
};

struct scene {
    const struct scene_metadata *metadata;
    const char *report; /* a JSON object for scene.info, with the importer's assumptions and warnings */
    const struct scene_model *models;
    const struct scene_tile *tiles;
    const struct merged_tile *merged_tiles; /* a forest, in pre-order */
    uint32_t model_count, tile_count, merged_tile_count;
};

/* Opens one prepared file as a scene. Returns NULL on failure. */
struct scene *scene_open(const char *path, struct error *error);
void scene_close(struct scene *scene);

/* Returns the row of the scene's table for `source`, a tile of row->model. */
struct scene_tile scene_tile_create(const struct scene_model *row, const struct model_tile *source);

/* Returns the model that has the object `index`, which must be from 1 to metadata->object_count. */
const struct scene_model *scene_find_object_model(const struct scene *scene, uint32_t index);
