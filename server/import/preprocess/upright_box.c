#include "server/import/preprocess/upright_box.h"

/* The cosines are of the angle between a triangle's normal and the y axis. */
#define WALL_MAX_COSINE 0.02F
#define FLAT_MIN_COSINE 0.99F
#define TOP_MIN_COSINE 0.3F
#define MIN_ALIGNED_AREA_FRACTION 0.5F /* in walls and flat faces */
#define MIN_FOOTPRINT_FRACTION 0.45F   /* of the box's; a triangular prism has 0.5 */
#define MAX_INSET_PER_HEIGHT 0.5F      /* a shadow covers little of a wider gap */
/* A merged box may have a corner that is far from its own solids. Other solids usually lie there, so beyond
 * the box's height only this fraction of the distance is estimated. */
#define WIDE_NOTCH_FRACTION 0.25F

static vec3s transform_to_box(vec3s axis, vec3s point)
{
    return (vec3s){{axis.x * point.x + axis.z * point.z, point.y, axis.x * point.z - axis.z * point.x}};
}

static vec3s transform_from_box(vec3s axis, vec3s point)
{
    return transform_to_box((vec3s){{axis.x, 0, -axis.z}}, point);
}

/* Returns a corner of the bottom in mesh space. Bits 0 and 1 of `index` select the maximum in x and z. */
static vec3s get_corner(const struct upright_box *box, uint32_t index)
{
    const vec3s ends[2] = {box->bounds.min, box->bounds.max};
    return transform_from_box(box->axis, (vec3s){{ends[index & 1].x, ends[0].y, ends[index >> 1].z}});
}

/* Returns the normal of the triangle with the greatest horizontal projection, without its y. */
static vec3s find_wall_axis(const struct indexed_mesh *submesh)
{
    vec3s axis = {0};
    for (uint32_t i = 0; i < submesh->triangle_count; i++) {
        vec3s normal = triangle_compute_normal(submesh, &submesh->triangles[i]);
        normal.y = 0;
        axis = glms_vec3_norm2(normal) > glms_vec3_norm2(axis) ? normal : axis;
    }
    return glms_vec3_normalize(axis);
}

static bool has_texture_coordinates(const struct indexed_mesh *submesh)
{
    for (uint32_t i = submesh->first_vertex; i < submesh->first_vertex + submesh->vertex_count; i++)
        if (submesh->vertices[i].attribute.u != 0 || submesh->vertices[i].attribute.v != 0)
            return true;
    return false;
}

static vec3s unpack_color(uint32_t color)
{
    return (vec3s){{(float)(color & 255), (float)(color >> 8 & 255), (float)(color >> 16 & 255)}};
}

static uint32_t pack_color(vec3s color)
{
    return 0xff000000U | (uint32_t)(lrintf(color.r) | lrintf(color.g) << 8 | lrintf(color.b) << 16);
}

/* Sets the footprint, the colors and the mean top from the triangles. Returns whether they resemble the box.
 */
static bool measure_surface(struct upright_box *box, const struct indexed_mesh *submesh)
{
    float total_area = 0, aligned_area = 0, top_area = 0, wall_area = 0, top_sum = 0;
    for (const struct mesh_triangle *triangle = submesh->triangles;
         triangle < submesh->triangles + submesh->triangle_count; triangle++) {
        vec3s normal = glms_vec3_scale(triangle_compute_normal(submesh, triangle), 0.5F);
        vec3s color = unpack_color(submesh->vertices[triangle->indices[0]].attribute.color);
        float area = glms_vec3_norm(normal);
        total_area += area;
        aligned_area +=
            fabsf(normal.y) <= WALL_MAX_COSINE * area || fabsf(normal.y) >= FLAT_MIN_COSINE * area ? area : 0;
        if (normal.y > TOP_MIN_COSINE * area) {
            top_area += normal.y;
            top_sum += normal.y * triangle_compute_centroid(submesh, triangle).y;
            box->top_color = glms_vec3_muladds(color, normal.y, box->top_color);
        } else if (normal.y > -TOP_MIN_COSINE * area) {
            wall_area += area;
            box->wall_color = glms_vec3_muladds(color, area, box->wall_color);
        }
    }
    vec3s size = glms_vec3_sub(box->bounds.max, box->bounds.min);
    if (!isnormal(top_area) || !isnormal(wall_area) || !isnormal(size.x * size.z) ||
        aligned_area < MIN_ALIGNED_AREA_FRACTION * total_area ||
        top_area < MIN_FOOTPRINT_FRACTION * size.x * size.z)
        return false;
    box->footprint_area = top_area;
    box->top_color = glms_vec3_divs(box->top_color, top_area);
    box->wall_color = glms_vec3_divs(box->wall_color, wall_area);
    box->top_range[1] = box->bounds.max.y;
    box->top_range[0] = box->bounds.max.y = top_sum / top_area;
    box->bottom_range[0] = box->bottom_range[1] = box->bounds.min.y;
    box->volume = top_area * (box->bounds.max.y - box->bounds.min.y);
    return box->volume > 0;
}

/* Returns the greatest horizontal distance from a corner of the box to its nearest vertex of `submesh`. */
static float measure_outline_error(const struct upright_box *box, const struct indexed_mesh *submesh)
{
    float max_squared_distance = 0;
    for (uint32_t i = 0; i < 4; i++) {
        vec3s corner = get_corner(box, i);
        float squared_distance = INFINITY;
        for (uint32_t k = submesh->first_vertex; k < submesh->first_vertex + submesh->vertex_count; k++) {
            vec3s offset = glms_vec3_sub(submesh->vertices[k].position, corner);
            squared_distance = glm_min(squared_distance, offset.x * offset.x + offset.z * offset.z);
        }
        max_squared_distance = glm_max(max_squared_distance, squared_distance);
    }
    return sqrtf(max_squared_distance);
}

bool upright_box_fit(struct upright_box *box, const struct indexed_mesh *submesh)
{
    uint32_t material_key = submesh->triangles->material_key;
    if ((material_key & (CLUSTER_SOLID | CLUSTER_HAS_NORMALS)) != CLUSTER_SOLID ||
        material_key != submesh->triangles[submesh->triangle_count - 1].material_key ||
        has_texture_coordinates(submesh))
        return false;
    const struct mesh_vertex *vertices = submesh->vertices + submesh->first_vertex;
    *box = (struct upright_box){
        .axis = find_wall_axis(submesh), .bounds = EMPTY_AABB, .object = vertices->object};
    for (uint32_t i = 0; i < submesh->vertex_count; i++)
        box->bounds = aabb_add_point(box->bounds, transform_to_box(box->axis, vertices[i].position));
    box->outline_error = measure_outline_error(box, submesh);
    return measure_surface(box, submesh) && indexed_mesh_is_closed_solid(submesh);
}

/* Returns the bounds of `box` in the space of a box with `axis`. */
static struct aabb project_box(const struct upright_box *box, vec3s axis)
{
    struct aabb bounds = EMPTY_AABB;
    for (uint32_t i = 0; i < 4; i++)
        bounds = aabb_add_point(bounds, transform_to_box(axis, get_corner(box, i)));
    bounds.max.y = box->bounds.max.y;
    return bounds;
}

struct aabb upright_box_compute_aabb(const struct upright_box *box)
{
    return project_box(box, (vec3s){{1, 0, 0}});
}

static float compute_squared_horizontal_distance(const struct upright_box *box, vec3s point)
{
    point = transform_to_box(box->axis, (vec3s){{point.x, box->bounds.min.y, point.z}});
    return aabb_compute_squared_distance(box->bounds, (struct aabb){point, point});
}

/* Returns the error of giving the color and the object of `large` to `small`. */
static float compute_displacement_error(const struct upright_box *large, const struct upright_box *small)
{
    vec3s differences = glms_vec3_maxv(glms_vec3_abs(glms_vec3_sub(large->top_color, small->top_color)),
                                       glms_vec3_abs(glms_vec3_sub(large->wall_color, small->wall_color)));
    float contrast =
        large->object != small->object ? 1 : glm_min(1, glms_vec3_max(differences) / FULL_COLOR_CONTRAST);
    vec3s size = glms_vec3_sub(small->bounds.max, small->bounds.min);
    return contrast * COLOR_ERROR_PER_LENGTH * glm_max(size.x, size.z);
}

struct upright_box upright_box_merge(const struct upright_box *a, const struct upright_box *b)
{
    const struct upright_box *large = a->footprint_area >= b->footprint_area ? a : b,
                             *small = large == a ? b : a;
    struct upright_box merged = *large;
    struct aabb small_bounds = project_box(small, large->axis);
    merged.bounds = aabb_merge(large->bounds, small_bounds);

    merged.volume += small->volume;
    merged.footprint_area += small->footprint_area;
    float weight = small->footprint_area / merged.footprint_area;
    merged.top_color = glms_vec3_lerp(large->top_color, small->top_color, weight);
    merged.wall_color = glms_vec3_lerp(large->wall_color, small->wall_color, weight);
    merged.top_range[0] = glm_min(a->top_range[0], b->top_range[0]);
    merged.top_range[1] = glm_max(a->top_range[1], b->top_range[1]);
    merged.bottom_range[0] = glm_min(a->bottom_range[0], b->bottom_range[0]);
    merged.bottom_range[1] = glm_max(a->bottom_range[1], b->bottom_range[1]);
    merged.bounds.min.y = (merged.bottom_range[0] + merged.bottom_range[1]) / 2;
    merged.bounds.max.y = (merged.top_range[0] + merged.top_range[1]) / 2;

    /* A gap counts with its whole width, so that a street keeps its shadows until it is below the threshold.
     */
    float gap = sqrtf(aabb_compute_squared_distance(large->bounds, small_bounds));
    merged.min_error =
        glm_max(glm_max(a->min_error, b->min_error), glm_max(gap, compute_displacement_error(large, small)));
    merged.outline_error = glm_max(a->outline_error, b->outline_error);
    for (uint32_t i = 0; i < 4; i++) {
        vec3s corner = get_corner(&merged, i);
        float squared_distance = glm_min(compute_squared_horizontal_distance(a, corner),
                                         compute_squared_horizontal_distance(b, corner));
        float distance = sqrtf(squared_distance), height = merged.bounds.max.y - merged.bounds.min.y;
        merged.outline_error =
            glm_max(merged.outline_error, glm_clamp(height, WIDE_NOTCH_FRACTION * distance, distance));
    }
    return merged;
}

float upright_box_estimate_error(const struct upright_box *box, enum upright_shape shape)
{
    float height_error =
        glm_max(box->top_range[1] - box->bounds.max.y, box->bounds.min.y - box->bottom_range[0]);
    float outline_error = box->outline_error;
    if (shape == UPRIGHT_TRIANGULAR_PRISM) {
        /* The distance of the box's corners from the prism's oblique walls, or of the prism's from the box.
         */
        vec3s size = glms_vec3_sub(box->bounds.max, box->bounds.min);
        float width = glm_max(size.x, size.z), depth = glm_min(size.x, size.z);
        outline_error += glm_max(0.7F * width * depth / hypotf(width, 2 * depth), 0.21F * width);
    }
    return glm_max(box->min_error, sqrtf(height_error * height_error + outline_error * outline_error));
}

/* Returns the bounds with the walls moved inward by one distance, so that the box has the volume of its
 * solids. A filled gap or a raised roof would otherwise take shadows away from the ground. */
static struct aabb restore_volume(const struct upright_box *box)
{
    vec3s size = glms_vec3_sub(box->bounds.max, box->bounds.min);
    float area = glm_min(box->volume / size.y, size.x * size.z);
    /* Solve (size.x - 2 inset) (size.z - 2 inset) = area. */
    float inset = (size.x + size.z - sqrtf(glm_pow2(size.x - size.z) + 4 * area)) / 4;
    inset = glm_min(inset, MAX_INSET_PER_HEIGHT * size.y);
    vec3s offset = {{inset, 0, inset}};
    return (struct aabb){glms_vec3_add(box->bounds.min, offset), glms_vec3_sub(box->bounds.max, offset)};
}

/* Writes the corners of the proxy's footprint in box space, counter-clockwise from above. Returns their
 * count. */
static uint32_t compute_outline(const struct upright_box *box, enum upright_shape shape, bool is_reversed,
                                vec3s corners[4])
{
    /* In half sizes: along the longer side, and across it. The triangle has the area of the square, and the
     * least Hausdorff distance from it among those of its shape. */
    static const float square[4][2] = {{-1, -1}, {-1, 1}, {1, 1}, {1, -1}};
    static const float triangle[3][2] = {{-1.414F, -1.214F}, {0, 1.614F}, {1.414F, -1.214F}};
    struct aabb bounds = restore_volume(box);
    vec3s half = glms_vec3_scale(glms_vec3_sub(bounds.max, bounds.min), is_reversed ? -0.5F : 0.5F);
    bool is_turned = fabsf(half.z) > fabsf(half.x);
    uint32_t count = shape == UPRIGHT_BOX ? 4 : 3;
    for (uint32_t i = 0; i < count; i++) {
        const float *point = shape == UPRIGHT_BOX ? square[i] : triangle[i];
        vec3s offset = is_turned ? (vec3s){{-point[1], 0, point[0]}} : (vec3s){{point[0], 0, point[1]}};
        corners[i] = glms_vec3_muladd(offset, half, aabb_get_center(bounds));
    }
    return count;
}

static void append_triangle(struct indexed_mesh *mesh, struct mesh_triangle prototype, uint32_t a, uint32_t b,
                            uint32_t c)
{
    mesh->triangles[mesh->triangle_count++] =
        (struct mesh_triangle){{a, b, c}, prototype.material_key, prototype.component};
}

void upright_box_append_proxy(struct indexed_mesh *mesh, const struct upright_box *box,
                              enum upright_shape shape, struct mesh_triangle prototype)
{
    /* Half of the prisms point the other way, so that their walls favor no direction of the sun. */
    vec3s corners[4];
    uint32_t count = compute_outline(box, shape, prototype.component * 2654435761U >> 31, corners);

    /* Three rings of vertices. The last repeats the second in the color of the top. */
    uint32_t bottom = mesh->vertex_count, rim = bottom + count, top = rim + count;
    for (int ring = 0; ring < 3; ring++)
        for (uint32_t i = 0; i < count; i++) {
            corners[i].y = ring == 0 ? box->bounds.min.y : box->bounds.max.y;
            mesh->vertices[mesh->vertex_count++] = (struct mesh_vertex){
                .position = transform_from_box(box->axis, corners[i]),
                .attribute.color = pack_color(ring < 2 ? box->wall_color : box->top_color),
                .object = box->object};
        }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t next = i + 1 < count ? i + 1 : 0;
        append_triangle(mesh, prototype, bottom + i, bottom + next, rim + next);
        append_triangle(mesh, prototype, bottom + i, rim + next, rim + i);
    }
    for (uint32_t i = 2; i < count; i++) {
        append_triangle(mesh, prototype, top, top + i - 1, top + i);
        append_triangle(mesh, prototype, bottom, bottom + i, bottom + i - 1);
    }
}
