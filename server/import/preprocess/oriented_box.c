#include "server/import/preprocess/oriented_box.h"

#define MAX_SIDE_COSINE 0.1F /* of the angle between the normals of a side face and the front */

/* Returns the triangle with the greatest area. With a nonzero `axis`, only the component of each normal that
 * is perpendicular to it counts. `normal` receives that component as a unit vector. */
static const struct mesh_triangle *find_largest_triangle(const struct indexed_mesh *mesh, vec3s axis,
                                                         vec3s *normal)
{
    const struct mesh_triangle *largest = mesh->triangles;
    vec3s largest_normal = {0};
    for (const struct mesh_triangle *triangle = mesh->triangles;
         triangle < mesh->triangles + mesh->triangle_count; triangle++) {
        vec3s candidate = triangle_compute_normal(mesh, triangle);
        candidate = glms_vec3_muladds(axis, -glms_vec3_dot(candidate, axis), candidate);
        if (glms_vec3_norm2(candidate) > glms_vec3_norm2(largest_normal)) {
            largest = triangle;
            largest_normal = candidate;
        }
    }
    *normal = glms_vec3_normalize(largest_normal);
    return largest;
}

/* Returns the mean normal of the front and back faces, which differs from each one's in a corrugated or
 * curved mesh. */
static vec3s compute_mean_normal(const struct indexed_mesh *mesh, vec3s front_normal)
{
    vec3s sum = {0};
    for (uint32_t i = 0; i < mesh->triangle_count; i++) {
        vec3s normal = triangle_compute_normal(mesh, &mesh->triangles[i]);
        float projection = glms_vec3_dot(normal, front_normal);
        if (fabsf(projection) > MAX_SIDE_COSINE * glms_vec3_norm(normal))
            sum = glms_vec3_muladds(normal, copysignf(1, projection), sum);
    }
    return glms_vec3_normalize(sum);
}

static vec3s rotate_to_box(mat3s axes, vec3s offset)
{
    return glms_mat3_mulv(glms_mat3_transpose(axes), offset);
}

/* Returns the box whose z axis is `normal`, and whose y axis is perpendicular to `direction`. */
static struct oriented_box fit_with_axes(const struct indexed_mesh *mesh, vec3s normal, vec3s direction)
{
    vec3s x_axis = glms_vec3_crossn(glms_vec3_crossn(normal, direction), normal);
    mat3s axes = {.col = {x_axis, glms_vec3_cross(normal, x_axis), normal}};
    const struct mesh_vertex *vertices = mesh->vertices + mesh->first_vertex;
    struct aabb bounds = EMPTY_AABB;
    for (uint32_t i = 0; i < mesh->vertex_count; i++)
        bounds = aabb_add_point(bounds,
                                rotate_to_box(axes, glms_vec3_sub(vertices[i].position, vertices->position)));
    return (struct oriented_box){
        axes, glms_vec3_add(vertices->position, glms_mat3_mulv(axes, aabb_get_center(bounds))),
        glms_vec3_scale(glms_vec3_sub(bounds.max, bounds.min), 0.5F)};
}

struct oriented_box oriented_box_fit(const struct indexed_mesh *mesh)
{
    /* The x axis follows an edge of the largest triangle, or the normal of the largest side face. */
    vec3s normal, directions[4];
    const struct mesh_triangle *largest = find_largest_triangle(mesh, glms_vec3_zero(), &normal);
    normal = compute_mean_normal(mesh, compute_mean_normal(mesh, normal));
    find_largest_triangle(mesh, normal, &directions[3]);
    for (int k = 0; k < 3; k++)
        directions[k] = glms_vec3_sub(triangle_get_position(mesh, largest, k),
                                      triangle_get_position(mesh, largest, (k + 1) % 3));
    struct oriented_box best = {0};
    float min_area = INFINITY;
    for (size_t i = 0; i < G_N_ELEMENTS(directions); i++) {
        struct oriented_box box = fit_with_axes(mesh, normal, directions[i]);
        float area = box.half_size.x * box.half_size.y;
        if (area > 0 && area < min_area) {
            min_area = area;
            best = box;
        }
    }

    /* A cyclic permutation keeps the axes right-handed. */
    while (best.half_size.z > glms_vec3_min(best.half_size)) {
        best.axes = (mat3s){.col = {best.axes.col[1], best.axes.col[2], best.axes.col[0]}};
        best.half_size = (vec3s){{best.half_size.y, best.half_size.z, best.half_size.x}};
    }
    return best;
}

vec3s oriented_box_get_point(const struct oriented_box *box, vec3s coordinates)
{
    return glms_vec3_add(box->center, glms_mat3_mulv(box->axes, glms_vec3_mul(coordinates, box->half_size)));
}

bool oriented_box_contains_point(const struct oriented_box *box, vec3s point)
{
    vec3s distances = glms_vec3_abs(rotate_to_box(box->axes, glms_vec3_sub(point, box->center)));
    return glms_vec3_max(glms_vec3_sub(distances, box->half_size)) <= 0;
}
