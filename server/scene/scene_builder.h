/* Assembles scenes from prepared models and from other scenes. No geometry is copied. Thread-safe. */
#pragma once

#include "common/view/scene_key.h"
#include "server/scene/scene.h"

/* A model of one tile that replaces consecutive models of one layer; see struct merged_tile. */
struct merged_model {
    const struct prepared_model *model;
    double offset[3];
    float lod_error;
    uint32_t first_model, model_count;
};

struct scene_description {
    const struct scene_model *models; /* at least one, each with geometry; first_object is ignored */
    uint32_t model_count;
    const struct merged_model *merged_models; /* in any order; any two are nested or disjoint */
    uint32_t merged_model_count;
    const struct model_layer *layers;
    uint32_t layer_count;    /* 1 to SCENE_MAX_LAYERS */
    const struct site *site; /* or NULL for none, with the north of the first model */
    bool is_north_stated;
    const char *report; /* copied */
};

/* These return NULL on failure: ERROR_LIMIT if the scene exceeds a limit. Free the result with scene_close.
 */

/* Retains the models. */
struct scene *scene_create(const struct scene_description *description, struct error *error);
/* Retains `model`, and takes the layers, site and report from it. */
struct scene *scene_create_from_model(const struct prepared_model *model, struct error *error);
/* `parts` are the base scene and then the scene of each added layer of `scene_key`. None of them has added
 * layers, and all must outlive the result. `added_hashes` has the hash of each added scene before any
 * reprojection. */
struct scene *scene_create_with_added_layers(const struct scene_key *scene_key,
                                             const struct scene *const *parts,
                                             char added_hashes[][CONTENT_HASH_SIZE], struct error *error);

/* Fails with ERROR_LIMIT if totals over a scene's models exceed the limits. */
bool scene_check_limits(uint64_t triangle_count, uint64_t object_count, uint64_t tile_count,
                        struct error *error);

/* The `bulk_bounds` of a scene of these models, of which there is at least one. */
struct bounds scene_find_bulk_bounds(const struct scene_model *models, uint32_t model_count);
