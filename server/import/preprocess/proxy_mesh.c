#include "server/import/preprocess/proxy_mesh.h"

#include "server/import/preprocess/oriented_box.h"

#define GRID_SIZE 32
#define GRID_RADIUS 3.0F /* in standard deviations */

/* Returns the Cholesky factor of the surface's covariance, in units of `size`. Its inverse whitens the
 * surface (makes the covariance the identity). */
static mat3s compute_covariance_factor(const struct indexed_mesh *mesh, vec3s center, float size)
{
    double covariance[3][3] = {0};
    double total_weight = DBL_MIN;
    for (const struct mesh_triangle *triangle = mesh->triangles;
         triangle < mesh->triangles + mesh->triangle_count; triangle++) {
        double weight = glms_vec3_norm(triangle_compute_normal(mesh, triangle));
        total_weight += 3 * weight;
        /* Edge-midpoint quadrature is exact for quadratics. */
        for (int k = 0; k < 3; k++) {
            vec3s point = glms_vec3_center(triangle_get_position(mesh, triangle, k),
                                           triangle_get_position(mesh, triangle, (k + 1) % 3));
            vec3s offset = glms_vec3_divs(glms_vec3_sub(point, center), size);
            for (int i = 0; i < 9; i++)
                covariance[i / 3][i % 3] += weight * offset.raw[i / 3] * offset.raw[i % 3];
        }
    }

    /* Cholesky decomposition. Clamping the diagonal keeps the factor invertible for planar input. */
    mat3s factor = {0};
    for (int row = 0; row < 3; row++)
        for (int column = 0; column <= row; column++) {
            double residual = covariance[row][column] / total_weight;
            for (int k = 0; k < column; k++)
                residual -= (double)factor.raw[k][row] * factor.raw[k][column];
            factor.raw[column][row] =
                (float)(row == column ? sqrt(fmax(residual, 1e-8)) : residual / factor.raw[column][column]);
        }
    return factor;
}

/* Returns the first cell whose center is at or beyond `coordinate`, clamped to the grid. */
static int find_first_cell(float coordinate)
{
    return GRID_SIZE - (int)glm_clamp(GRID_SIZE + 0.5F - coordinate, 0, GRID_SIZE);
}

/* Sets the bit of each cell whose center the triangle covers. */
static void rasterize_triangle(uint32_t rows[GRID_SIZE], const vec3s p[3])
{
    int end = find_first_cell(glm_max(p[0].y, glm_max(p[1].y, p[2].y)));
    for (int row = find_first_cell(glm_min(p[0].y, glm_min(p[1].y, p[2].y))); row < end; row++) {
        float y = (float)row + 0.5F;
        uint64_t cells = 0;
        /* Even-odd fill: each edge that crosses the scanline toggles the cells to its right. */
        for (int k = 0; k < 3; k++) {
            vec3s a = p[k];
            vec3s b = p[(k + 1) % 3];
            if ((a.y <= y) != (b.y <= y))
                cells ^= UINT64_MAX << find_first_cell(a.x + (b.x - a.x) * (y - a.y) / (b.y - a.y));
        }
        rows[row] |= (uint32_t)cells;
    }
}

/* Returns the area of the whitened mesh's orthographic projection along `direction`. */
static float compute_silhouette_area(const struct indexed_mesh *mesh, vec3s center,
                                     mat3s whitened_from_offset, vec3s direction)
{
    const float cells_per_unit = GRID_SIZE / (2 * GRID_RADIUS);
    vec3s right = glms_vec3_crossn(direction, (vec3s){{0.6F, 0.48F, 0.64F}});
    vec3s up = glms_vec3_crossn(direction, right);
    mat3s transposed = glms_mat3_scale(glms_mat3_transpose(whitened_from_offset), cells_per_unit);
    vec3s column_axis = glms_mat3_mulv(transposed, right), row_axis = glms_mat3_mulv(transposed, up);
    uint32_t rows[GRID_SIZE] = {0};
    for (const struct mesh_triangle *triangle = mesh->triangles;
         triangle < mesh->triangles + mesh->triangle_count; triangle++) {
        vec3s points[3];
        for (int k = 0; k < 3; k++) {
            vec3s offset = glms_vec3_sub(triangle_get_position(mesh, triangle, k), center);
            points[k] = (vec3s){{glms_vec3_dot(offset, column_axis) + GRID_SIZE / 2.0F,
                                 glms_vec3_dot(offset, row_axis) + GRID_SIZE / 2.0F, 0}};
        }
        /* The back faces of a solid have the same silhouette as its front faces. */
        vec3s normal =
            glms_vec3_cross(glms_vec3_sub(points[1], points[0]), glms_vec3_sub(points[2], points[0]));
        if (normal.z > 0 || !(triangle->material_key & CLUSTER_SOLID))
            rasterize_triangle(rows, points);
    }
    int cells = 0;
    for (int y = 0; y < GRID_SIZE; y++)
        cells += __builtin_popcount(rows[y]);
    return (float)cells / (cells_per_unit * cells_per_unit);
}

/* Returns the radius of the regular octahedron with the same mean silhouette area, sampled along the six axes
 * of an icosahedron. */
static float compute_equivalent_radius(const struct indexed_mesh *mesh, vec3s center,
                                       mat3s whitened_from_offset)
{
    float mean_area = 0;
    for (int i = 0; i < 6; i++) {
        vec3s direction = {0};
        direction.raw[i % 3] = 1.618F;
        direction.raw[(i + 1) % 3] = i < 3 ? 1 : -1;
        mean_area += compute_silhouette_area(mesh, center, whitened_from_offset, direction) / 6;
    }
    /* An octahedron of radius r has surface area 4 sqrt(3) r^2, so its mean silhouette is sqrt(3) r^2. */
    return glm_max(0.1F, sqrtf(mean_area / sqrtf(3)));
}

static struct VertexAttributes compute_mean_attribute(const struct indexed_mesh *mesh)
{
    double sums[4] = {0};
    double total_weight = 0;
    for (const struct mesh_triangle *triangle = mesh->triangles;
         triangle < mesh->triangles + mesh->triangle_count; triangle++) {
        double weight = glms_vec3_norm(triangle_compute_normal(mesh, triangle)) + FLT_MIN;
        for (int k = 0; k < 4; k++)
            sums[k] += weight * (mesh->vertices[triangle->indices[0]].attribute.color >> 8 * k & 255);
        total_weight += weight;
    }
    struct VertexAttributes attribute = mesh->vertices[mesh->triangles->indices[0]].attribute;
    attribute.color = 0;
    for (int k = 0; k < 4; k++)
        attribute.color |= (uint32_t)lrint(sums[k] / total_weight) << 8 * k;
    return attribute;
}

void proxy_mesh_append_octahedron(struct indexed_mesh *mesh, const struct indexed_mesh *source)
{
    /* Fit an ellipsoid to the surface, and scale it to match the silhouette. */
    vec3s center = indexed_mesh_compute_centroid(source);
    float size = aabb_get_diagonal(indexed_mesh_compute_aabb(source)) + 1e-12F;
    mat3s offset_from_whitened = compute_covariance_factor(source, center, size);
    mat3s inverse = glms_mat3_inv(offset_from_whitened);
    float radius = size * compute_equivalent_radius(source, center, glms_mat3_scale(inverse, 1 / size));
    struct VertexAttributes attribute = compute_mean_attribute(source);
    mat3s normal_matrix = glms_mat3_transpose(inverse);

    /* One triangle per octant. An odd number of negative axes reverses the winding. */
    for (uint32_t signs = 0; signs < PROXY_TRIANGLE_COUNT; signs++) {
        struct mesh_triangle *triangle = &mesh->triangles[mesh->triangle_count++];
        *triangle = *source->triangles;
        for (uint32_t axis = 0; axis < 3; axis++)
            triangle->indices[axis] = mesh->vertex_count + 2 * axis + (signs >> axis & 1);
        if (__builtin_parity(signs))
            triangle_flip_winding(triangle);
    }

    /* Two opposite vertices on each axis. */
    for (int i = 0; i < PROXY_VERTEX_COUNT; i++) {
        float sign = i % 2 ? -1 : 1;
        mesh->vertices[mesh->vertex_count++] = (struct mesh_vertex){
            glms_vec3_muladds(offset_from_whitened.col[i / 2], sign * radius, center),
            normal_pack(glms_vec3_scale(normal_matrix.col[i / 2], sign)),
            attribute,
            source->vertices[source->triangles->indices[0]].object,
        };
    }
}

float proxy_mesh_append_box(struct indexed_mesh *mesh, const struct indexed_mesh *source)
{
    static const float corners[4][2] = {{-1, -1}, {1, -1}, {1, 1}, {-1, 1}};
    struct oriented_box box = oriented_box_fit(source);
    struct VertexAttributes attribute = compute_mean_attribute(source);
    for (int face = 0; face < 6; face++) {
        int axis = face / 2;
        float sign = face % 2 ? -1 : 1;
        uint32_t first = mesh->vertex_count;
        for (uint32_t i = 1; i < 3; i++)
            mesh->triangles[mesh->triangle_count++] =
                (struct mesh_triangle){{first, first + i, first + i + 1},
                                       source->triangles->material_key,
                                       source->triangles->component};
        for (int i = 0; i < 4; i++) {
            vec3s coordinates;
            coordinates.raw[axis] = sign;
            coordinates.raw[(axis + 1) % 3] = sign * corners[i][0];
            coordinates.raw[(axis + 2) % 3] = corners[i][1];
            mesh->vertices[mesh->vertex_count++] = (struct mesh_vertex){
                oriented_box_get_point(&box, coordinates),
                normal_pack(glms_vec3_scale(box.axes.col[axis], sign)),
                attribute,
                source->vertices[source->triangles->indices[0]].object,
            };
        }
    }
    return 2 * glms_vec3_max(box.half_size);
}
