/* FBX and COLLADA. Assimp only parses: its post-processing works in floats. */
#pragma once

#include <assimp/cimport.h>
#include <assimp/scene.h>

#include "server/import/readers/import_context.h"

bool assimp_read_file(struct model_file *file, struct error *error);

/* The rest is private to the assimp_*.c files. */

typedef const struct aiScene assimp_scene;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(assimp_scene, aiReleaseImport)

/* Imports `bytes` as the file's content. Assimp can open no other file. Returns NULL on
 * failure. */
assimp_scene *assimp_import_scene(struct model_file *file, GBytes *bytes, struct error *error);

/* The imports of the original and the precision-split file (precision_split.h). Both are the same scene if no
 * split was needed. */
struct assimp_scene_pair {
    assimp_scene *plain, *folded;
};

/* Removes float rounding error from a matrix element or unit factor: returns 0, or the nearest number with
 * five significant digits, if `value` is within rounding error of it. `largest` scales the tolerance for
 * 0. */
double assimp_snap_value(double value, double largest);

struct affine assimp_get_node_transform(const struct aiNode *plain, const struct aiNode *folded);

double assimp_get_metadata_number(const struct aiMetadata *metadata, const char *key, double fallback);

/* Returns a new JSON object with the user-defined properties of an FBX node. */
json_t *assimp_read_node_attributes(const struct aiNode *node);

/* Adds the meshes of the visible nodes to the model, and their instances to `file`. `root` replaces the root
 * node's transform. */
bool assimp_add_scene(struct model_file *file, struct assimp_scene_pair scenes, struct affine root,
                      struct error *error);

struct assimp_appearance {
    uint32_t material; /* index into model->materials */
    bool textured;
    unsigned uv_set;
    struct aiUVTransform uv_transform;
};

struct assimp_appearance assimp_convert_material(struct model_file *file, assimp_scene *scene,
                                                 const struct aiMaterial *source, bool has_vertex_colors);
