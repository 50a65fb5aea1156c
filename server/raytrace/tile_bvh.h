/* The Embree scene of one tile at full detail, in tile space. It is immutable, and holds no reference to the
 * tile's model. */
#pragma once

#include <glib.h>

#include "server/raytrace/embree.h"
#include "server/scene/mesh_triangles.h"
#include "server/scene/scene.h"

struct bvh_mesh {
    uint32_t mesh;                           /* index in the model */
    uint32_t first_instance, instance_count; /* relative to the tile */
    /* A mesh with one instance is transformed to tile space. Others stay in mesh space, in `scene`. */
    struct mesh_triangles triangles;
    RTCScene scene;
};

struct tile_bvh {
    RTCScene scene; /* a geometry's id is the index of its instance, relative to the tile */
    struct bvh_mesh *meshes;
    uint32_t mesh_count;
    uint32_t *instance_meshes;       /* for each instance, an index into `meshes` */
    struct alpha_test **alpha_tests; /* for each material of the model; NULL unless it is masked and used */
    uint32_t material_count;
    bool has_transparency; /* glass or alpha masks */
    size_t byte_count;     /* estimated */
};

/* Blocks, and uses every core. Returns NULL on failure. */
struct tile_bvh *tile_bvh_build(RTCDevice device, const struct scene_tile *tile, struct error *error);
void tile_bvh_free(struct tile_bvh *bvh);

static inline void instance_transform_point(const struct Instance *instance, const float input[3],
                                            float output[3])
{
    const float *rows = (const float *)instance->local_from_mesh;
    double x = input[0], y = input[1], z = input[2];
    for (size_t axis = 0; axis < 3; axis++, rows += 4)
        output[axis] = (float)(rows[0] * x + rows[1] * y + rows[2] * z + rows[3]);
}
