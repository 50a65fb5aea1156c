#ifndef ADDED_GROUND_GLSL
#define ADDED_GROUND_GLSL
// The added ground: a plane at u_camera.ground_height, or a grid of heights above that plane
// (server/scene/ground_relief.h). It receives shadows and casts none.

#include "shaders/lib/pass.glsl"

layout(binding = TEXTURE_GROUND_RELIEF) uniform sampler2D ground_relief;

bool has_ground_relief() { return GROUND_RELIEF != 0; }

// Returns the relief's height above the plane, at the horizontal position of `point`.
float sample_relief(vec3 point)
{
    vec2 size = vec2(textureSize(ground_relief, 0));
    vec2 position =
        clamp((point.xz - vec2(u_geometry.relief_x, u_geometry.relief_z)) / u_geometry.relief_cell_size,
              vec2(0), size - 1.0);
    vec2 cell = min(floor(position), size - 2.0), fraction = position - cell;
    vec4 nodes = textureGather(ground_relief, (cell + 1.0) / size);
    vec2 rows = mix(nodes.wx, nodes.zy, fraction.x);
    return mix(rows.x, rows.y, fraction.y);
}

// Returns the height of `point` above the added ground.
float get_ground_clearance(vec3 point)
{
    return point.y - u_camera.ground_height - (has_ground_relief() ? sample_relief(point) : 0.0);
}

// Returns the parameter `t` of a point of the ray, and the point's clearance.
vec2 sample_ground_ray(vec3 origin, vec3 direction, float t)
{
    vec3 point = origin + t * direction;
    return vec2(t, point.y - u_camera.ground_height - sample_relief(point));
}

// Marches the ray in steps that cannot cross a slope of 1, but are at least a cell long. Returns the
// parameter at which it first meets the relief from above, or INFINITY if that is beyond `max_t`.
float intersect_relief(vec3 origin, vec3 direction, float max_t)
{
    // Clip the ray to the slab between the lowest and the highest node.
    float descent = direction.y == 0.0 ? -1e-9 : -direction.y, height = origin.y - u_camera.ground_height;
    float top = (height - u_geometry.relief_max_height - RELIEF_SLAB_MARGIN) / descent,
          bottom = (height + RELIEF_SLAB_MARGIN) / descent;
    float start = max(min(top, bottom), 0.0), end = min(max(top, bottom), max_t);
    if (!(start < end))
        return INFINITY;
    vec2 above = sample_ground_ray(origin, direction, start), below = above;
    if (!(above.y > 0.0))
        return INFINITY;

    float horizontal = max(length(direction.xz), 1e-9);
    for (int i = 1; below.y > 0.0; i++) {
        if (below.x >= end)
            return INFINITY;
        above = below;
        float min_step =
            max(u_geometry.relief_cell_size / horizontal, RELIEF_STEP_GROWTH * (above.x - start));
        float t = above.x + max(above.y / (abs(descent) + horizontal), min_step);
        below = sample_ground_ray(origin, direction, i < RELIEF_MAX_STEPS ? min(t, end) : end);
    }

    vec2 root = below;
    for (int i = 0; i < RELIEF_REFINEMENT_STEPS; i++) { // regula falsi
        root = sample_ground_ray(origin, direction, mix(above.x, below.x, above.y / (above.y - below.y)));
        if (root.y > 0.0)
            above = root;
        else
            below = root;
    }
    return root.x;
}

#endif
