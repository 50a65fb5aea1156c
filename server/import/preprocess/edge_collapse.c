#include "server/import/preprocess/edge_collapse.h"

#include <meshoptimizer.h>

#include "server/import/preprocess/remap.h"
#include "server/import/preprocess/sliver_removal.h"

#define NEGLIGIBLE_ERROR 1e-6F /* relative to the mesh's extent */
#define MIN_SCALE_FACTOR 1.005
#define MAX_SCALE_FACTOR 2.0

/* The simplifier's input vertex. It has no normal, because creases are implied by the positions. */
struct welded_vertex {
    vec3s position;
    uint32_t component;
    uint32_t material_key;
    struct VertexAttributes attribute;
    uint32_t object;
};

struct welded_mesh {
    struct welded_vertex *vertices;
    uint32_t count;
    uint32_t *remap;                         /* from source vertex to welded vertex */
    uint32_t *last_source, *previous_source; /* linked list of each welded vertex's source vertices */
    uint32_t *material_keys;                 /* for each source vertex */
};

static struct welded_mesh weld_vertices(const struct indexed_mesh *mesh, enum seam_mode seam_mode)
{
    uint32_t count = mesh->vertex_count;
    struct welded_mesh welded = {.vertices = g_new(struct welded_vertex, count),
                                 .remap = g_new(uint32_t, count),
                                 .last_source = g_new(uint32_t, count),
                                 .previous_source = g_new(uint32_t, count),
                                 .material_keys = g_new(uint32_t, count)};
    for (struct indexed_mesh submesh = {0};
         indexed_mesh_get_next_submesh(mesh, SPLIT_BY_MATERIAL_KEY, &submesh);)
        for (uint32_t i = submesh.first_vertex; i < submesh.first_vertex + submesh.vertex_count; i++) {
            const struct mesh_vertex *vertex = &mesh->vertices[i];
            welded.vertices[i] =
                (struct welded_vertex){vertex->position, submesh.triangles->component,
                                       submesh.triangles->material_key, vertex->attribute, vertex->object};
            welded.material_keys[i] = submesh.triangles->material_key;
            welded.last_source[i] = NO_INDEX;
        }

    /* Weld by position and component, and also by material, attributes and object if seams are preserved. */
    size_t key_size = seam_mode == SEAMS_PRESERVED ? sizeof(struct welded_vertex)
                                                   : offsetof(struct welded_vertex, material_key);
    welded.count =
        remap_generate(welded.remap, welded.vertices, count, key_size, sizeof(struct welded_vertex));

    /* Compact the vertices in place and link each source vertex into its list. */
    for (uint32_t i = 0; i < count; i++) {
        uint32_t welded_index = welded.remap[i];
        welded.vertices[welded_index] = welded.vertices[i];
        welded.previous_source[i] = welded.last_source[welded_index];
        welded.last_source[welded_index] = i;
    }
    return welded;
}

static void destroy_welded_mesh(struct welded_mesh *welded)
{
    g_free(welded->vertices);
    g_free(welded->remap);
    g_free(welded->last_source);
    g_free(welded->previous_source);
    g_free(welded->material_keys);
}

/* Returns the source vertex of `welded_index` whose normal is closest to `normal`. */
static uint32_t select_source_vertex(const struct indexed_mesh *mesh, const struct welded_mesh *welded,
                                     uint32_t welded_index, vec3s normal)
{
    uint32_t best = welded->last_source[welded_index];
    if (welded->previous_source[best] == NO_INDEX)
        return best;
    float best_cosine = -INFINITY;
    for (uint32_t i = best; i != NO_INDEX; i = welded->previous_source[i]) {
        float cosine = glms_vec3_dot(normal, normal_unpack(mesh->vertices[i].normal));
        if (cosine > best_cosine) {
            best_cosine = cosine;
            best = i;
        }
    }
    return best;
}

static void append_triangle(struct indexed_mesh *result, const struct indexed_mesh *mesh,
                            const struct welded_mesh *welded, const uint32_t indices[3],
                            enum seam_mode seam_mode)
{
    struct mesh_triangle *triangle = &result->triangles[result->triangle_count++];
    struct mesh_vertex *vertices = result->vertices + result->vertex_count;
    for (int k = 0; k < 3; k++) {
        vertices[k].position = welded->vertices[indices[k]].position;
        triangle->indices[k] = result->vertex_count++;
    }
    vec3s normal = triangle_compute_normal(result, triangle);
    triangle->component = welded->vertices[indices[0]].component;

    /* Restore the normals and attributes from the source. Vertex 0 determines the material key. */
    for (int k = 0; k < 3; k++) {
        uint32_t chosen = select_source_vertex(mesh, welded, indices[k], normal);
        vertices[k] = mesh->vertices[chosen];
        if (k == 0)
            triangle->material_key = welded->material_keys[chosen];
        if (seam_mode == SEAMS_IGNORED || welded->material_keys[chosen] != triangle->material_key)
            vertices[k].attribute = vertices[0].attribute;
        vertices[k].object = vertices[0].object;
        if (!(welded->material_keys[chosen] & CLUSTER_HAS_NORMALS))
            vertices[k].normal = normal_pack(normal);
    }
}

/* Simplifies `indices` in place and returns the new count. `count` and `target` are index counts. */
static size_t simplify_indices(uint32_t *indices, size_t count, const struct welded_mesh *welded,
                               size_t target, struct edge_collapse_params *params)
{
    const float *positions = welded->vertices->position.raw;
    float size = meshopt_simplifyScale(positions, welded->count, sizeof(struct welded_vertex));
    float limit = glm_min(1, params->error_limit / size);
    params->estimated_error = 0;
    for (int pass = 0; pass <= params->allow_lossless_overshoot && count > target; pass++) {
        float error = 0;
        count =
            meshopt_simplify(indices, indices, count, positions, welded->count, sizeof(struct welded_vertex),
                             target, limit, meshopt_SimplifyLockBorder, &error);
        params->estimated_error = glm_max(error, NEGLIGIBLE_ERROR) * size;
        if (error > NEGLIGIBLE_ERROR || count > target)
            break;
        /* The target was reached without error: try a third of it, allowing only lossless collapses. */
        target = target / 9 * 3;
        limit = NEGLIGIBLE_ERROR;
    }
    return count;
}

/* A collapse can only deform a box, and a flattened slab is visible. It would shrink a closed panel's
 * outline. */
static bool is_fixed_component(const struct indexed_mesh *submesh, const struct mesh_component *components)
{
    return (submesh->triangle_count <= BOX_TRIANGLE_COUNT ||
            components[submesh->triangles->component].is_panel) &&
           indexed_mesh_hash_boundary(submesh) == 0;
}

uint32_t edge_collapse_count_fixed_triangles(const struct indexed_mesh *mesh,
                                             const struct mesh_component *components)
{
    uint32_t count = 0;
    for (struct indexed_mesh submesh = {0};
         indexed_mesh_get_next_submesh(mesh, SPLIT_BY_COMPONENT, &submesh);)
        count += is_fixed_component(&submesh, components) ? submesh.triangle_count : 0;
    return count;
}

struct indexed_mesh edge_collapse_simplify(const struct indexed_mesh *mesh,
                                           const struct mesh_component *components,
                                           struct edge_collapse_params *params)
{
    struct welded_mesh welded = weld_vertices(mesh, params->seam_mode);
    g_autofree uint32_t *indices = g_new(uint32_t, 3 * (size_t)mesh->triangle_count);
    struct indexed_mesh result = indexed_mesh_create(3 * (size_t)mesh->triangle_count, mesh->triangle_count);
    size_t count = 0;
    for (struct indexed_mesh submesh = {0};
         indexed_mesh_get_next_submesh(mesh, SPLIT_BY_COMPONENT, &submesh);) {
        if (is_fixed_component(&submesh, components))
            indexed_mesh_append(&result, &submesh);
        else
            for (uint32_t i = 0; i < 3 * submesh.triangle_count; i++)
                indices[count++] = welded.remap[submesh.triangles[i / 3].indices[i % 3]];
    }

    /* Simplify the remaining triangles by the requested ratio. */
    size_t target_index_count = 3 * (count / 3 * params->target_triangle_count / mesh->triangle_count);
    count = simplify_indices(indices, count, &welded, target_index_count, params);
    if (params->remove_slivers)
        sliver_removal_flip_edges(&(struct sliver_removal_params){indices, count, welded.vertices,
                                                                  welded.count, sizeof(struct welded_vertex),
                                                                  params->estimated_error});
    for (size_t i = 0; i < count; i += 3)
        append_triangle(&result, mesh, &welded, indices + i, params->seam_mode);
    destroy_welded_mesh(&welded);
    indexed_mesh_normalize(&result);
    return result;
}

/* Returns the scale that restores the silhouette area of `source`. A convex solid's mean projected area is a
 * quarter of its surface area (Cauchy's formula). The area ratio overestimates the scale for a concave
 * source, and the volume ratio for a coarse result, so the smaller is used. */
static double compute_scale_factor(const struct indexed_mesh *submesh, const struct indexed_mesh *source)
{
    double volume = indexed_mesh_compute_volume(submesh);
    if (volume <= 0)
        return 1;
    double volume_scale = cbrt(indexed_mesh_compute_volume(source) / volume);
    double area_scale = sqrt((double)indexed_mesh_compute_area(source) / indexed_mesh_compute_area(submesh));
    return fmin(volume_scale, area_scale);
}

struct indexed_mesh edge_collapse_restore_volume(const struct indexed_mesh *simplified,
                                                 const struct indexed_mesh *source)
{
    struct indexed_mesh result = {0};
    struct indexed_mesh source_submesh = {0};
    for (struct indexed_mesh submesh = {0};
         indexed_mesh_get_next_submesh(simplified, SPLIT_BY_COMPONENT, &submesh);) {
        /* Both meshes are sorted by component; skip those that simplification removed. */
        do
            indexed_mesh_get_next_submesh(source, SPLIT_BY_COMPONENT, &source_submesh);
        while (source_submesh.triangles->component != submesh.triangles->component);
        if (submesh.triangle_count == source_submesh.triangle_count ||
            !indexed_mesh_is_closed_solid(&source_submesh))
            continue;
        double factor = compute_scale_factor(&submesh, &source_submesh);
        if (!(factor >= MIN_SCALE_FACTOR))
            continue;

        /* Copy the mesh on first modification, then scale the component about its original centroid. */
        if (!result.triangles) {
            result = indexed_mesh_create(simplified->vertex_count, simplified->triangle_count);
            indexed_mesh_append(&result, simplified);
        }
        struct indexed_mesh copy = submesh;
        copy.vertices = result.vertices;
        indexed_mesh_scale(&copy, indexed_mesh_compute_centroid(&submesh),
                           indexed_mesh_compute_centroid(&source_submesh),
                           (float)fmin(factor, MAX_SCALE_FACTOR));
    }
    return result;
}
