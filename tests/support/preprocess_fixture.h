/* Builds and preprocesses small models, and extracts the triangles of LOD cuts. */
#pragma once

#include "tests/support/unit.h"

#include "server/import/demo/mesh_builder.h"
#include "server/scene/scene.h"

#define GRAY 0x808080

/* A model with one layer and one white material, and a builder for its next mesh. */
struct preprocess_fixture {
    struct model model;
    struct mesh_builder builder;
};

void preprocess_fixture_init(struct preprocess_fixture *fixture);
/* Finishes the current mesh and adds `count` instances, `step` apart along x. Returns the mesh. */
struct model_mesh *preprocess_fixture_add_instances(struct preprocess_fixture *fixture, int count,
                                                    double step);
void preprocess_fixture_rotate_part(struct model_part *part, float angle, vec3s axis);
/* Instances the current mesh, preprocesses the model and destroys the fixture. Returns NULL on failure. */
GBytes *preprocess_fixture_serialize(struct preprocess_fixture *fixture, struct error *error);
struct scene *preprocess_fixture_build_scene(struct preprocess_fixture *fixture);
/* Writes `bytes` to a temporary file and calls scene_open. */
struct scene *preprocess_fixture_open_bytes(const void *bytes, size_t size, struct error *error);

/* A closed mesh of 4 * rings * (rings - 1) triangles. `roughness` is a fraction of `radius`. */
void mesh_builder_add_sphere(struct mesh_builder *builder, vec3s center, float radius, int rings,
                             float roughness);
/* An open grid of 1 m cells starting at the origin. `height` is called with x and z. */
void mesh_builder_add_heightfield(struct mesh_builder *builder, int cells, float (*height)(float, float));

struct decoded_cluster {
    void *page; /* owned by the page's first cluster */
    bool is_first;
    uint32_t mesh;
    const struct page_info *page_info;
    const struct ClusterGroup *group;
    const struct Cluster *record;
};

/* Returns an array that owns a struct decoded_cluster for each cluster of the scene's first model. */
GArray *decode_all_clusters(const struct scene *scene);

struct lod_cut_triangle {
    vec3s positions[3]; /* world space */
    uint32_t flags, object;
};

/* Returns each struct lod_cut_triangle selected by the threshold `error` + `error_per_meter` * distance from
 * `eye`. */
GArray *lod_cut_select_from_eye(const struct scene *scene, float error, vec3s eye, float error_per_meter);
GArray *lod_cut_select(const struct scene *scene, float error);
size_t lod_cut_count_triangles(const struct scene *scene, float error);
