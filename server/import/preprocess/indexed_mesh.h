/* The indexed triangle mesh that all preprocessing steps operate on. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "common/gpu/scene_layout.h"
#include "server/import/preprocess/partition.h"

#define PACKED_WHITE 0xffffffffU
#define BOX_TRIANGLE_COUNT 12
#define FULL_COLOR_CONTRAST 96.0F    /* difference in an 8-bit channel */
#define COLOR_ERROR_PER_LENGTH 0.25F /* the LOD error of blurring a full contrast over a unit length */

/* A material key is the state that a cluster's triangles share: the CLUSTER_* flags and class,
 * MATERIAL_KEY_HAS_ATTRIBUTES, and the material index from bit MATERIAL_KEY_INDEX_SHIFT. Only components of
 * one key are merged, so hiding a class needs no limit on the level of detail. */
#define MATERIAL_KEY_HAS_ATTRIBUTES 4U
#define MATERIAL_KEY_INDEX_SHIFT 6

struct mesh_vertex {
    vec3s position;
    uint32_t normal; /* encoded as in struct Vertex; 0 without CLUSTER_HAS_NORMALS */
    struct VertexAttributes attribute;
    uint32_t object; /* index into model.objects; a triangle belongs to the object of its first vertex */
};

struct mesh_triangle {
    uint32_t indices[3];
    uint32_t material_key;
    uint32_t component;
};

/* Owns both arrays, unless it is a submesh (a view into another mesh). Its triangles reference `vertex_count`
 * vertices starting at `first_vertex`. */
struct indexed_mesh {
    struct mesh_vertex *vertices;
    struct mesh_triangle *triangles;
    uint32_t first_vertex, vertex_count, triangle_count;
};

/* Returns an empty mesh with the given capacities. */
struct indexed_mesh indexed_mesh_create(size_t vertex_capacity, size_t triangle_capacity);
void indexed_mesh_destroy(struct indexed_mesh *mesh);
/* `mesh` must have enough capacity. */
void indexed_mesh_append(struct indexed_mesh *mesh, const struct indexed_mesh *submesh);

/* Sorts the triangles by component and material key, and gives each run its own contiguous, deduplicated
 * vertices. Such a mesh is called normalized. */
void indexed_mesh_normalize(struct indexed_mesh *mesh);

enum submesh_split { SPLIT_BY_COMPONENT, SPLIT_BY_MATERIAL_KEY };
/* Advances `submesh`, which must start zeroed, through a normalized mesh; returns false at the end.
 * SPLIT_BY_MATERIAL_KEY splits by both component and material key. */
bool indexed_mesh_get_next_submesh(const struct indexed_mesh *mesh, enum submesh_split split,
                                   struct indexed_mesh *submesh);

/* Sorts `submeshes` by the material key of their first triangles. Returns a struct index_span per key. */
GArray *indexed_mesh_sort_by_material_key(GArray *submeshes);

struct aabb indexed_mesh_compute_aabb(const struct indexed_mesh *mesh);
float indexed_mesh_compute_area(const struct indexed_mesh *mesh);
/* The area-weighted centroid of the surface. */
vec3s indexed_mesh_compute_centroid(const struct indexed_mesh *mesh);
/* The signed volume of a closed mesh; negative if its triangles face inward. */
double indexed_mesh_compute_volume(const struct indexed_mesh *mesh);
/* Hashes the half-edges that have no twin: 0 if the mesh is closed. */
uint64_t indexed_mesh_hash_boundary(const struct indexed_mesh *mesh);
bool indexed_mesh_has_one_object(const struct indexed_mesh *mesh);
/* Whether `submesh` has CLUSTER_SOLID and contains only complete components. */
bool indexed_mesh_is_closed_solid(const struct indexed_mesh *submesh);
/* Scales by `factor` about `from`, then translates `from` to `to`. */
void indexed_mesh_scale(const struct indexed_mesh *mesh, vec3s from, vec3s to, float factor);

/* Sums an antisymmetric hash over the half-edges, so that twins cancel. */
uint64_t triangle_hash_edges(const struct indexed_mesh *mesh, const struct mesh_triangle *triangle);

/* Octahedral encoding in two 16-bit signed normalized values. */
uint32_t normal_pack(vec3s direction);
vec3s normal_unpack(uint32_t packed);

static inline vec3s triangle_get_position(const struct indexed_mesh *mesh,
                                          const struct mesh_triangle *triangle, int k)
{
    return mesh->vertices[triangle->indices[k]].position;
}

static inline const struct Material *triangle_get_material(const struct mesh_triangle *triangle,
                                                           const struct Material *materials)
{
    return &materials[triangle->material_key >> MATERIAL_KEY_INDEX_SHIFT];
}

/* Not normalized: its length is twice the triangle's area. */
static inline vec3s triangle_compute_normal(const struct indexed_mesh *mesh,
                                            const struct mesh_triangle *triangle)
{
    vec3s a = triangle_get_position(mesh, triangle, 0);
    return glms_vec3_cross(glms_vec3_sub(triangle_get_position(mesh, triangle, 1), a),
                           glms_vec3_sub(triangle_get_position(mesh, triangle, 2), a));
}

/* The signed volume of the tetrahedron between the triangle and `apex`. */
static inline float triangle_compute_volume(const struct indexed_mesh *mesh,
                                            const struct mesh_triangle *triangle, vec3s apex)
{
    return glms_vec3_dot(glms_vec3_sub(triangle_get_position(mesh, triangle, 0), apex),
                         triangle_compute_normal(mesh, triangle)) /
           6;
}

static inline vec3s triangle_compute_centroid(const struct indexed_mesh *mesh,
                                              const struct mesh_triangle *triangle)
{
    vec3s sum =
        glms_vec3_add(triangle_get_position(mesh, triangle, 0), triangle_get_position(mesh, triangle, 1));
    return glms_vec3_scale(glms_vec3_add(sum, triangle_get_position(mesh, triangle, 2)), 1.0F / 3);
}

static inline void triangle_flip_winding(struct mesh_triangle *triangle)
{
    uint32_t second = triangle->indices[1];
    triangle->indices[1] = triangle->indices[2];
    triangle->indices[2] = second;
}
