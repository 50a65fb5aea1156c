#include "server/import/preprocess/mesh_distance.h"

#define MAX_CONVEX_TRIANGLES 32

/* Returns the plane of each triangle, or NULL if `mesh` is not convex. */
static struct distance_plane *create_convex_planes(const struct indexed_mesh *mesh)
{
    g_autofree struct distance_plane *planes = g_new(struct distance_plane, mesh->triangle_count);
    float tolerance = 1e-4F * aabb_get_diagonal(indexed_mesh_compute_aabb(mesh));
    for (uint32_t i = 0; i < mesh->triangle_count; i++) {
        planes[i] =
            (struct distance_plane){triangle_get_position(mesh, &mesh->triangles[i], 0),
                                    glms_vec3_normalize(triangle_compute_normal(mesh, &mesh->triangles[i]))};
        /* A double-sided sheet has no inside, and a tiny triangle no normal. */
        float min_distance = 0;
        for (uint32_t k = 0; k < mesh->vertex_count; k++) {
            vec3s offset = glms_vec3_sub(mesh->vertices[mesh->first_vertex + k].position, planes[i].point);
            float distance = glms_vec3_dot(planes[i].normal, offset);
            if (distance > tolerance)
                return NULL;
            min_distance = glm_min(min_distance, distance);
        }
        if (min_distance >= -tolerance)
            return NULL;
    }
    return g_steal_pointer(&planes);
}

void distance_target_init(struct distance_target *target, const struct indexed_mesh *mesh)
{
    *target = (struct distance_target){.mesh = *mesh};
    g_autofree struct aabb *boxes = g_new(struct aabb, mesh->triangle_count);
    for (uint32_t i = 0; i < mesh->triangle_count; i++) {
        boxes[i] = EMPTY_AABB;
        for (int k = 0; k < 3; k++)
            boxes[i] = aabb_add_point(boxes[i], triangle_get_position(mesh, &mesh->triangles[i], k));
    }
    bvh_init(&target->tree, boxes, mesh->triangle_count);

    for (struct indexed_mesh submesh = {0};
         indexed_mesh_get_next_submesh(mesh, SPLIT_BY_COMPONENT, &submesh);) {
        if (!indexed_mesh_is_closed_solid(&submesh))
            continue;
        if (!target->is_solid_triangle)
            target->is_solid_triangle = g_new0(bool, mesh->triangle_count);
        memset(target->is_solid_triangle + (submesh.triangles - mesh->triangles), true,
               submesh.triangle_count);
        if (submesh.triangle_count == mesh->triangle_count && submesh.triangle_count <= MAX_CONVEX_TRIANGLES)
            target->convex_planes = create_convex_planes(mesh);
    }
}

void distance_target_destroy(struct distance_target *target)
{
    bvh_destroy(&target->tree);
    g_free(target->is_solid_triangle);
    g_free(target->convex_planes);
}

/* Writes the triangle's vertex positions relative to `point`. */
static inline void get_relative_positions(const struct distance_target *target, uint32_t triangle,
                                          vec3s point, vec3s vertices[3])
{
    for (int k = 0; k < 3; k++)
        vertices[k] =
            glms_vec3_sub(triangle_get_position(&target->mesh, &target->mesh.triangles[triangle], k), point);
}

/* Returns any value of at least `limit` if the squared distance is. */
static inline float compute_squared_distance(const struct distance_target *target, uint32_t triangle,
                                             vec3s point, float limit)
{
    vec3s vertices[3];
    get_relative_positions(target, triangle, point, vertices);
    vec3s normal = triangle_compute_normal(&target->mesh, &target->mesh.triangles[triangle]);
    float squared_normal = glms_vec3_norm2(normal);

    /* The distance to the triangle's plane is a lower bound. */
    float height = glms_vec3_dot(vertices[0], normal);
    float plane_distance = squared_normal >= FLT_MIN ? height * (height / squared_normal) : 0;
    if (plane_distance >= limit)
        return plane_distance;

    /* If the point projects outside the triangle, the closest point lies on an edge. */
    float nearest = INFINITY;
    for (int k = 0; k < 3; k++) {
        vec3s start = vertices[k];
        vec3s edge = glms_vec3_sub(vertices[k == 2 ? 0 : k + 1], start);
        if (squared_normal >= FLT_MIN && glms_vec3_dot(glms_vec3_cross(start, edge), normal) >= 0)
            continue; /* the point is inside this edge's half-plane */
        float edge_fraction = glm_clamp_zo(-glms_vec3_dot(start, edge) / (glms_vec3_norm2(edge) + FLT_MIN));
        nearest =
            glm_min(nearest, glms_vec3_norm2(glms_vec3_add(start, glms_vec3_scale(edge, edge_fraction))));
    }
    return nearest < INFINITY ? nearest : plane_distance;
}

/* Winding number test: counts where a ray along +y exits a solid, minus where it enters one. */
static bool is_inside_solid(const struct distance_target *target, vec3s point)
{
    struct bvh_query bvh_query;
    bvh_query_init(&bvh_query, &target->tree, (struct aabb){point, {{point.x, FLT_MAX, point.z}}}, 0);
    int winding = 0;
    for (uint32_t triangle; bvh_query_get_next(&bvh_query, &triangle);) {
        vec3s c[3];
        get_relative_positions(target, triangle, point, c);

        /* The edge functions in the xz plane are unnormalized barycentric weights of the hit point. */
        int sign_sum = 0;
        double height = 0;
        for (int k = 0; k < 3; k++) {
            vec3s a = c[(k + 1) % 3];
            vec3s b = c[(k + 2) % 3];
            double weight = (double)a.z * b.x - (double)a.x * b.z;
            height += weight * c[k].y;
            /* Tie-break so that a ray through an edge hits exactly one of its two triangles. */
            double edge_sign = weight != 0 ? weight : a.x != b.x ? a.x - b.x : a.z - b.z;
            sign_sum += (edge_sign > 0) - (edge_sign < 0);
        }
        /* The ray hits if all three signs agree and the hit point is above the origin. */
        if (target->is_solid_triangle[triangle] && abs(sign_sum) == 3 && height * sign_sum > 0)
            winding += sign_sum;
    }
    return winding > 0;
}

/* The nearest point of a convex solid lies on a triangle that faces `point`, and none faces a point inside.
 */
static void sample_convex_solid(const struct distance_target *target, vec3s point,
                                struct distance_query *query)
{
    float min_squared_distance = INFINITY;
    uint32_t nearest_triangle = NO_INDEX;
    for (uint32_t i = 0; i < target->mesh.triangle_count; i++) {
        const struct distance_plane *plane = &target->convex_planes[i];
        float height = glms_vec3_dot(plane->normal, glms_vec3_sub(point, plane->point));
        if (height <= 0 || height * height >= min_squared_distance)
            continue;
        float squared_distance = compute_squared_distance(target, i, point, min_squared_distance);
        if (squared_distance <= query->distance * query->distance)
            return;
        if (squared_distance < min_squared_distance) {
            min_squared_distance = squared_distance;
            nearest_triangle = i;
        }
    }
    if (nearest_triangle != NO_INDEX) {
        query->distance = sqrtf(min_squared_distance);
        query->nearest_triangle = nearest_triangle;
    }
}

/* Updates `query` with one sample. `hint` caches the previous sample's nearest triangle. */
static void sample_point(const struct distance_target *target, vec3s point, uint32_t *hint,
                         struct distance_query *query)
{
    float max_squared_distance = query->distance * query->distance;
    struct bvh_query bvh_query;
    bvh_query_init(&bvh_query, &target->tree, (struct aabb){point, point}, 0);
    /* Nearest-triangle search, which stops once the sample cannot raise the maximum. */
    bvh_query.squared_radius = compute_squared_distance(target, *hint, point, INFINITY);
    for (uint32_t triangle;
         bvh_query.squared_radius > max_squared_distance && bvh_query_get_next(&bvh_query, &triangle);) {
        float squared_distance = compute_squared_distance(target, triangle, point, bvh_query.squared_radius);
        if (squared_distance < bvh_query.squared_radius) {
            bvh_query.squared_radius = squared_distance;
            *hint = triangle;
        }
    }
    if (bvh_query.squared_radius > max_squared_distance &&
        !(target->is_solid_triangle && is_inside_solid(target, point))) {
        query->distance = sqrtf(bvh_query.squared_radius);
        query->nearest_triangle = *hint;
    }
}

static void sample_triangle(const struct distance_target *target, const struct indexed_mesh *mesh,
                            const struct mesh_triangle *triangle, uint32_t *hint,
                            struct distance_query *query)
{
    sample_point(target, triangle_compute_centroid(mesh, triangle), hint, query);

    /* Sample a barycentric grid, without the vertices, which the caller samples. */
    int samples_per_edge = query->samples_per_edge;
    vec3s origin = triangle_get_position(mesh, triangle, 0);
    vec3s u = glms_vec3_divs(glms_vec3_sub(triangle_get_position(mesh, triangle, 1), origin),
                             (float)samples_per_edge);
    vec3s v = glms_vec3_divs(glms_vec3_sub(triangle_get_position(mesh, triangle, 2), origin),
                             (float)samples_per_edge);
    for (int i = 0; i < samples_per_edge; i++)
        for (int j = i == 0; j < samples_per_edge && i + j <= samples_per_edge; j++) {
            vec3s offset = glms_vec3_add(glms_vec3_scale(u, (float)i), glms_vec3_scale(v, (float)j));
            sample_point(target, glms_vec3_add(origin, offset), hint, query);
        }
}

void mesh_distance_measure(const struct distance_target *target, const struct indexed_mesh *mesh,
                           struct distance_query *query)
{
    uint32_t hint = 0;
    for (uint32_t i = 0; i < mesh->vertex_count && query->distance < query->early_exit_distance; i++) {
        vec3s position = mesh->vertices[mesh->first_vertex + i].position;
        if (target->convex_planes)
            sample_convex_solid(target, position, query);
        else
            sample_point(target, position, &hint, query);
    }
    /* The distance to a convex solid is a convex function, so its maximum is at a vertex. */
    for (uint32_t i = 0;
         !target->convex_planes && i < mesh->triangle_count && query->distance < query->early_exit_distance;
         i++)
        sample_triangle(target, mesh, &mesh->triangles[i], &hint, query);
}
