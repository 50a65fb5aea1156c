/* Builds the model that replaces a block of neighboring prepared models in the distance. It is their LOD cut
 * at one error, welded along their shared borders, so that preprocessing can simplify across those. LOD never
 * moves an open border, so the block's outline still matches the neighbors at any level of detail. */
#pragma once

#include "server/import/model/model.h"
#include "server/scene/prepared_model.h"

struct merge_input {
    const struct prepared_model *model;
    double offset[3]; /* from its world space to the merged model's */
};

/* Fills the initialized, empty `model`. Its object indices run through those of `inputs` in order. Textures
 * become vertex colors. If the cut at `lod_error` meters is empty or too large, `model` gets an empty plan
 * instead. */
bool tile_merging_build_model(struct model *model, const struct merge_input *inputs, size_t input_count,
                              float lod_error, struct error *error);
