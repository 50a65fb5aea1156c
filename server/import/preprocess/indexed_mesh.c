#include "server/import/preprocess/indexed_mesh.h"

#include "server/import/preprocess/remap.h"

struct indexed_mesh indexed_mesh_create(size_t vertex_capacity, size_t triangle_capacity)
{
    return (struct indexed_mesh){.vertices = g_new(struct mesh_vertex, vertex_capacity),
                                 .triangles = g_new(struct mesh_triangle, triangle_capacity)};
}

void indexed_mesh_destroy(struct indexed_mesh *mesh)
{
    g_free(mesh->vertices);
    g_free(mesh->triangles);
    *mesh = (struct indexed_mesh){0};
}

void indexed_mesh_append(struct indexed_mesh *mesh, const struct indexed_mesh *submesh)
{
    for (uint32_t i = 0; i < submesh->triangle_count; i++) {
        struct mesh_triangle triangle = submesh->triangles[i];
        for (int k = 0; k < 3; k++)
            triangle.indices[k] += mesh->vertex_count - submesh->first_vertex;
        mesh->triangles[mesh->triangle_count++] = triangle;
    }
    for (uint32_t i = 0; i < submesh->vertex_count; i++)
        mesh->vertices[mesh->vertex_count++] = submesh->vertices[submesh->first_vertex + i];
}

static int compare_triangles(const void *first, const void *second, G_GNUC_UNUSED void *unused)
{
    const struct mesh_triangle *a = first;
    const struct mesh_triangle *b = second;
    if (a->component != b->component)
        return a->component < b->component ? -1 : 1;
    return (a->material_key > b->material_key) - (a->material_key < b->material_key);
}

static void sort_triangles(struct indexed_mesh *mesh)
{
    for (uint32_t i = 1; i < mesh->triangle_count; i++)
        if (compare_triangles(&mesh->triangles[i - 1], &mesh->triangles[i], NULL) > 0) {
            g_qsort_with_data(mesh->triangles, (int)mesh->triangle_count, sizeof(struct mesh_triangle),
                              compare_triangles, NULL);
            return;
        }
}

struct normalize_context {
    struct mesh_vertex *vertices;
    uint32_t count;
    uint32_t *latest_copy; /* for each source vertex, the 1-based index of its latest copy */
    uint32_t copy_count;
    uint32_t *remap;
};

static void deduplicate_submesh_vertices(struct normalize_context *context,
                                         const struct indexed_mesh *submesh)
{
    struct mesh_vertex *vertices = context->vertices + context->count;
    uint32_t first_copy = context->copy_count;

    /* Copy the vertices that the submesh references, and make its indices local. */
    for (uint32_t i = 0; i < submesh->triangle_count; i++)
        for (int k = 0; k < 3; k++) {
            uint32_t *index = &submesh->triangles[i].indices[k];
            if (context->latest_copy[*index] <= first_copy) {
                struct mesh_vertex *copy = &vertices[context->copy_count - first_copy];
                *copy = submesh->vertices[*index];
                copy->normal = submesh->triangles[i].material_key & CLUSTER_HAS_NORMALS ? copy->normal : 0;
                context->latest_copy[*index] = ++context->copy_count;
            }
            *index = context->latest_copy[*index] - first_copy - 1;
        }

    /* Merge identical copies and rebase the indices onto the output array. */
    uint32_t copied_count = context->copy_count - first_copy;
    uint32_t unique_count =
        remap_generate(context->remap, vertices, copied_count, sizeof *vertices, sizeof *vertices);
    for (uint32_t i = 0; i < copied_count; i++)
        vertices[context->remap[i]] = vertices[i];
    for (uint32_t i = 0; i < submesh->triangle_count; i++)
        for (int k = 0; k < 3; k++)
            submesh->triangles[i].indices[k] =
                context->count + context->remap[submesh->triangles[i].indices[k]];
    context->count += unique_count;
}

void indexed_mesh_normalize(struct indexed_mesh *mesh)
{
    sort_triangles(mesh);
    struct normalize_context context = {
        .vertices = g_new(struct mesh_vertex, 3 * (size_t)mesh->triangle_count),
        .latest_copy = g_new0(uint32_t, mesh->vertex_count),
        .remap = g_new(uint32_t, mesh->vertex_count),
    };
    for (struct indexed_mesh submesh = {0};
         indexed_mesh_get_next_submesh(mesh, SPLIT_BY_MATERIAL_KEY, &submesh);)
        deduplicate_submesh_vertices(&context, &submesh);
    g_free(context.latest_copy);
    g_free(context.remap);
    g_free(mesh->vertices);
    mesh->vertices = g_renew(struct mesh_vertex, context.vertices, context.count);
    mesh->vertex_count = context.count;
}

bool indexed_mesh_get_next_submesh(const struct indexed_mesh *mesh, enum submesh_split split,
                                   struct indexed_mesh *submesh)
{
    uint32_t first =
        submesh->triangles ? (uint32_t)(submesh->triangles - mesh->triangles) + submesh->triangle_count : 0;
    if (first == mesh->triangle_count)
        return false;
    struct mesh_triangle *triangles = mesh->triangles + first;
    uint32_t count = 0;
    uint32_t last_vertex = 0;
    for (; first + count < mesh->triangle_count && triangles[count].component == triangles->component &&
           (split == SPLIT_BY_COMPONENT || triangles[count].material_key == triangles->material_key);
         count++)
        for (int k = 0; k < 3; k++)
            last_vertex = MAX(last_vertex, triangles[count].indices[k]);
    uint32_t first_vertex =
        submesh->triangles ? submesh->first_vertex + submesh->vertex_count : mesh->first_vertex;
    *submesh =
        (struct indexed_mesh){mesh->vertices, triangles, first_vertex, last_vertex + 1 - first_vertex, count};
    return true;
}

static int compare_material_keys(const void *first, const void *second, G_GNUC_UNUSED void *unused)
{
    uint32_t a = ((const struct indexed_mesh *)first)->triangles->material_key;
    uint32_t b = ((const struct indexed_mesh *)second)->triangles->material_key;
    return (a > b) - (a < b);
}

GArray *indexed_mesh_sort_by_material_key(GArray *submeshes)
{
    return partition_sort_into_runs(submeshes->data, submeshes->len, sizeof(struct indexed_mesh),
                                    compare_material_keys, NULL);
}

struct aabb indexed_mesh_compute_aabb(const struct indexed_mesh *mesh)
{
    struct aabb box = EMPTY_AABB;
    for (uint32_t i = 0; i < mesh->vertex_count; i++)
        box = aabb_add_point(box, mesh->vertices[mesh->first_vertex + i].position);
    return box;
}

float indexed_mesh_compute_area(const struct indexed_mesh *mesh)
{
    double doubled_area = 0;
    for (uint32_t i = 0; i < mesh->triangle_count; i++)
        doubled_area += glms_vec3_norm(triangle_compute_normal(mesh, &mesh->triangles[i]));
    return (float)(doubled_area / 2);
}

vec3s indexed_mesh_compute_centroid(const struct indexed_mesh *mesh)
{
    double sum[3] = {0};
    double total = 0;
    for (uint32_t i = 0; i < mesh->triangle_count; i++) {
        double weight = glms_vec3_norm(triangle_compute_normal(mesh, &mesh->triangles[i])) + FLT_MIN;
        vec3s center = triangle_compute_centroid(mesh, &mesh->triangles[i]);
        for (int k = 0; k < 3; k++)
            sum[k] += weight * center.raw[k];
        total += weight;
    }
    return (vec3s){{(float)(sum[0] / total), (float)(sum[1] / total), (float)(sum[2] / total)}};
}

double indexed_mesh_compute_volume(const struct indexed_mesh *mesh)
{
    /* Sum the signed volumes of the tetrahedra between `apex` and each triangle. */
    vec3s apex = triangle_get_position(mesh, mesh->triangles, 0);
    double sum = 0;
    for (uint32_t i = 0; i < mesh->triangle_count; i++)
        sum += triangle_compute_volume(mesh, &mesh->triangles[i], apex);
    return sum;
}

static uint64_t mix_hash_bits(uint64_t bits)
{
    bits = (bits ^ bits >> 32) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9U;
    return bits ^ bits >> 32;
}

static inline uint64_t hash_position(vec3s point)
{
    uint32_t bits[3];
    memcpy(bits, point.raw, sizeof bits);
    return mix_hash_bits(mix_hash_bits((uint64_t)bits[0] << 32 | bits[1]) + bits[2]);
}

static inline uint64_t swap_halves(uint64_t bits)
{
    return bits << 32 | bits >> 32;
}

uint64_t triangle_hash_edges(const struct indexed_mesh *mesh, const struct mesh_triangle *triangle)
{
    uint64_t hash = 0;
    uint64_t from = hash_position(triangle_get_position(mesh, triangle, 2));
    for (int k = 0; k < 3; k++) {
        uint64_t to = hash_position(triangle_get_position(mesh, triangle, k));
        hash += from * swap_halves(to) - to * swap_halves(from);
        from = to;
    }
    return hash;
}

uint64_t indexed_mesh_hash_boundary(const struct indexed_mesh *mesh)
{
    uint64_t hash = 0;
    for (uint32_t i = 0; i < mesh->triangle_count; i++)
        hash += triangle_hash_edges(mesh, &mesh->triangles[i]);
    return hash;
}

bool indexed_mesh_has_one_object(const struct indexed_mesh *mesh)
{
    const struct mesh_vertex *vertices = mesh->vertices + mesh->first_vertex;
    for (uint32_t i = 1; i < mesh->vertex_count; i++)
        if (vertices[i].object != vertices->object)
            return false;
    return true;
}

bool indexed_mesh_is_closed_solid(const struct indexed_mesh *submesh)
{
    return submesh->triangles->material_key & CLUSTER_SOLID && indexed_mesh_hash_boundary(submesh) == 0;
}

void indexed_mesh_scale(const struct indexed_mesh *mesh, vec3s from, vec3s to, float factor)
{
    for (uint32_t i = 0; i < mesh->vertex_count; i++) {
        vec3s *position = &mesh->vertices[mesh->first_vertex + i].position;
        *position = glms_vec3_add(to, glms_vec3_scale(glms_vec3_sub(*position, from), factor));
    }
}

/* Octahedral encoding: reflects the lower hemisphere across the diagonals. It is its own inverse. */
static void fold_octahedron(vec3s *v)
{
    if (v->z < 0)
        *v = (vec3s){{copysignf(1 - fabsf(v->y), v->x), copysignf(1 - fabsf(v->x), v->y), v->z}};
}

uint32_t normal_pack(vec3s direction)
{
    float length = fabsf(direction.x) + fabsf(direction.y) + fabsf(direction.z);
    if (!isnormal(length))
        return 0;
    vec3s v = glms_vec3_divs(direction, length);
    fold_octahedron(&v);
    return (uint16_t)lrintf(v.x * INT16_MAX) | (uint32_t)(uint16_t)lrintf(v.y * INT16_MAX) << 16;
}

vec3s normal_unpack(uint32_t packed)
{
    vec3s v = {{(float)(int16_t)packed / INT16_MAX, (float)(int16_t)(packed >> 16) / INT16_MAX, 0}};
    v.z = 1 - fabsf(v.x) - fabsf(v.y);
    fold_octahedron(&v);
    return glms_vec3_normalize(v);
}
