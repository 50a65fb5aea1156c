/* The records of a prepared scene, with the same layout in the file and on the GPU. Shared by C and GLSL.
 *
 * Coordinate spaces: mesh space; tile space, which is world space minus a tile's origin (metres, Y up); and
 * world space, which needs double precision.
 *
 * Geometry is stored in pages, each of one mesh and one band of LOD errors. A page holds its ClusterGroup
 * records, then its Cluster records, and then for each cluster its vertices, attributes, triangles and object
 * list. Indices are relative to the page. */
#ifndef GPU_SCENE_LAYOUT_H
#define GPU_SCENE_LAYOUT_H

#include "common/gpu/glsl_types.h"

#define CLUSTER_MAX_VERTICES 128u
#define CLUSTER_MAX_TRIANGLES 128u
#define GROUP_MAX_CLUSTERS 16u
#define PAGE_MAX_BYTES 65536u
#define PAGE_MAX_GROUPS 2u
#define PAGE_ROW_BYTES 16u /* the stride of vertices and of attributes in a page */
#define SCENE_MAX_LAYERS 64u
/* Vertices, attributes, triangles and texels are buffer textures, each with at most this many records. */
#define SCENE_MAX_RECORDS 134217728u
#define NO_INDEX 0xffffffffu

/* Every triangle is opaque and belongs to a closed surface with counter-clockwise winding, so back-face
 * culling is valid from any point outside the mesh's bounding box. */
#define CLUSTER_SOLID 1u
#define CLUSTER_HAS_NORMALS 2u /* flat shading otherwise */
#define CLUSTER_CLOSED 4u      /* solid and closed: back-face culling is valid outside its own box */
#define CLUSTER_CLASS_SHIFT 3u /* the enum object_class of its objects, unless an instance has its own */
#define CLUSTER_CLASS_MASK 0x38u
#define CLUSTER_OBJECT_COUNT_SHIFT 8u /* the higher bits of the flags are the length of the object list */

/* A meshlet: up to 128 triangles of one material, with their own vertices.
 *
 * Let threshold(s) be the view's maximum LOD error at the nearest point of sphere s. A cluster is drawn
 * when error <= threshold(lod_sphere) and parent_error > threshold(parent_sphere). Parents have enclosing
 * spheres and larger errors, so every view selects one crack-free cut of the hierarchy. Full detail has
 * error 0, and parent_error is always positive. Clusters without parents are culled beyond their
 * parent_error. */
struct Cluster {
    vec4 lod_sphere; /* centre and radius; all bounds are in mesh space */
    vec4 parent_sphere;
    vec3 center; /* of the bounding box */
    float error;
    vec3 extent; /* half of the box's size */
    float parent_error;
    uint first_vertex; /* in rows of PAGE_ROW_BYTES */
    /* In words. A triangle is one word: three vertex indices in bytes 0, 1 and 2, and in byte 3 an index into
     * the cluster's object list, which follows the triangles. */
    uint first_triangle;
    uint first_attribute; /* in rows; one for each vertex, or NO_INDEX for white and untextured */
    uint material;
    uint vertex_count;
    uint triangle_count;
    uint level; /* 0 is full detail */
    uint flags;
};
GPU_ASSERT_SIZE(Cluster, 96)

/* Consecutive clusters of one mesh, close in position and LOD level, that are culled together. */
struct ClusterGroup {
    vec4 sphere; /* encloses every lod_sphere and parent_sphere */
    vec3 center;
    float min_error;
    vec3 extent;
    float max_parent_error;
    uint first_cluster;
    uint cluster_count;
    uint unused[2];
};
GPU_ASSERT_SIZE(ClusterGroup, 64)

struct Mesh {
    vec3 center;
    uint first_page; /* pages are sorted by descending octave of parent error */
    vec3 extent;
    uint page_count;
    uint first_merged_object; /* sorted by ascending error */
    uint merged_object_count;
    uint triangle_count; /* at full detail */
    uint unused;
};
GPU_ASSERT_SIZE(Mesh, 48)

struct Instance {
    vec4 local_from_mesh[3]; /* rows of an affine matrix to tile space, which may mirror or shear */
    uint mesh;
    uint layer;  /* 0 in the file, where the tile has the layer */
    uint object; /* of all its triangles, or NO_INDEX if the clusters' object lists apply */
    uint unused;
};
GPU_ASSERT_SIZE(Instance, 64)

struct Vertex {
    vec3 position;
    uint normal; /* octahedral about +Z, as packSnorm2x16 */
};
GPU_ASSERT_SIZE(Vertex, 16)

struct VertexAttributes {
    float u, v; /* (0, 0) is the corner of the first texel, as in glTF */
    uint color; /* sRGB with linear alpha; red in the low byte */
};
GPU_ASSERT_SIZE(VertexAttributes, 12)

#define MATERIAL_MASKED 1u /* alpha test: color.a * texel alpha * vertex alpha >= alpha_cutoff */
#define MATERIAL_GLASS 2u  /* shaded as a reflective surface; casts no shadow */
/* An alpha mask immediately precedes first_texel: one bit for each texel of mip level 0, least significant
 * first, which is set if the texel passes the alpha test at a vertex alpha of 1. */
#define MATERIAL_HAS_ALPHA_MASK 4u
#define ALPHA_MASK_WORD_COUNT(material) (((material).width * (material).height + 31u) / 32u)

#define WRAP_REPEAT 0u
#define WRAP_CLAMP 1u
#define WRAP_MIRROR 2u

/* Texels have the format of VertexAttributes.color. Mip level n has max(1, size >> n) texels on each axis
 * and follows level n - 1. */
struct Material {
    vec4 color; /* linear */
    float alpha_cutoff;
    uint flags;
    uint first_texel; /* NO_INDEX without a texture */
    uint mip_count;
    uint width, height;
    uint wrap_u, wrap_v;
};
GPU_ASSERT_SIZE(Material, 48)

#endif
