#ifndef SETUP_GLSL
#define SETUP_GLSL
// Triangle setup: converts three raster-space vertices to edge functions and a depth plane. Each edge is
// offset outwards by more than its rounding error, so that adjacent triangles leave no cracks.

#include "shaders/raster/triangle.glsl"

const float EDGE_EPSILON = 1.0 / 1024.0; // pixels
const float RELATIVE_EPSILON = 2.4e-7;   // four times the unit roundoff of a float

// Returns the edge function from `p` to `q`, in pixels. `winding` is the sign of the triangle's area.
vec3 make_projected_edge(vec2 p, vec2 q, float winding)
{
    vec2 normal = winding * vec2(p.y - q.y, q.x - p.x);
    float outward_offset = dot(abs(normal), EDGE_EPSILON + RELATIVE_EPSILON * (abs(p) + abs(q)));
    return vec3(normal, outward_offset - dot(normal, p));
}

// Returns the edge function for homogeneous (x, y, w), which needs no clipping (Olano and Greer 1997).
vec3 make_homogeneous_edge(vec3 p, vec3 q, float winding)
{
    vec3 edge = winding * cross(p, q);
    edge.z +=
        EDGE_EPSILON * (abs(edge.x) + abs(edge.y)) + RELATIVE_EPSILON * (abs(p.x * q.y) + abs(p.y * q.x));
    return edge;
}

// Extends the bounds by `p` unless the near plane clips it, and by the intersection of edge pq with that
// plane.
void extend_clipped_bounds(vec4 p, vec4 q, inout vec2 bounds_min, inout vec2 bounds_max)
{
    float p_distance = p.w - p.z, q_distance = q.w - q.z;
    if (p_distance >= 0.0) {
        bounds_min = min(bounds_min, p.xy / p.w);
        bounds_max = max(bounds_max, p.xy / p.w);
    }
    if ((p_distance >= 0.0) != (q_distance >= 0.0)) {
        vec3 intersection = mix(p.xyz, q.xyz, p_distance / (p_distance - q_distance));
        bounds_min = min(bounds_min, intersection.xy / intersection.z - 1.0);
        bounds_max = max(bounds_max, intersection.xy / intersection.z + 1.0);
    }
}

// Returns false if the triangle's bounding box contains no pixel centre, or it is degenerate or back-face
// culled.
bool set_up_triangle(vec4 a, vec4 b, vec4 c, bool cull_backfaces, out Triangle triangle)
{
    // Perspective divide. Cascades are orthographic, so their w is 1.
    vec2 bounds_min = vec2(HUGE), bounds_max = vec2(-HUGE);
    vec3 inverse_w = CASTERS != 0 ? vec3(1) : 1.0 / vec3(a.w, b.w, c.w);
    vec3 screen_a = a.xyz * inverse_w.x, screen_b = b.xyz * inverse_w.y, screen_c = c.xyz * inverse_w.z;

    // Compute the screen-space bounds of the part that the near plane does not clip.
    bool is_near_clipped = CASTERS == 0 && (a.z > a.w || b.z > b.w || c.z > c.w);
    if (is_near_clipped) {
        extend_clipped_bounds(a, b, bounds_min, bounds_max);
        extend_clipped_bounds(b, c, bounds_min, bounds_max);
        extend_clipped_bounds(c, a, bounds_min, bounds_max);
    } else {
        bounds_min = min(min(screen_a.xy, screen_b.xy), screen_c.xy);
        bounds_max = max(max(screen_a.xy, screen_b.xy), screen_c.xy);
    }

    // Round the bounds to pixel centres and clamp them to the view.
    vec2 first_pixel = max(ceil(bounds_min - (0.5 + EDGE_EPSILON)), 0.0);
    vec2 last_pixel = min(floor(bounds_max - (0.5 - EDGE_EPSILON)), vec2(get_view_size() - 1));
    triangle.max_depth = is_near_clipped ? 1.0 : get_max_component(vec3(screen_a.z, screen_b.z, screen_c.z));
    if (!(first_pixel.x <= last_pixel.x && first_pixel.y <= last_pixel.y && triangle.max_depth > 0.0))
        return false;

    // Compute the planes relative to the first pixel's centre, which preserves precision.
    vec2 origin = first_pixel + 0.5;
    vec3 depth_plane;
    mat3 edges;
    float signed_area;
    if (is_near_clipped || (CASTERS == 0 && get_max_component(bounds_max - bounds_min) > 16384.0)) {
        // Near-clipped and very large triangles use homogeneous coordinates.
        vec3 homogeneous_a = vec3(a.xy - origin * a.w, a.w), homogeneous_b = vec3(b.xy - origin * b.w, b.w);
        vec3 homogeneous_c = vec3(c.xy - origin * c.w, c.w);
        vec3 normal = cross(homogeneous_b - homogeneous_a, homogeneous_c - homogeneous_a);
        signed_area = dot(homogeneous_a, normal);
        depth_plane = (a.z * normal + (b.z - a.z) * cross(homogeneous_c, homogeneous_a) +
                       (c.z - a.z) * cross(homogeneous_a, homogeneous_b)) /
                      signed_area;
        edges[0] = make_homogeneous_edge(homogeneous_b, homogeneous_c, sign(signed_area));
        edges[1] = make_homogeneous_edge(homogeneous_c, homogeneous_a, sign(signed_area));
        edges[2] = make_homogeneous_edge(homogeneous_a, homogeneous_b, sign(signed_area));
    } else {
        // The others use projected coordinates. Scaling the edges by 1 / w makes attributes
        // perspective-correct.
        vec3 normal = cross(screen_b - screen_a, screen_c - screen_a);
        signed_area = normal.z;
        screen_a.xy -= origin;
        screen_b.xy -= origin;
        screen_c.xy -= origin;
        depth_plane.xy = -normal.xy / signed_area;
        depth_plane.z = screen_a.z - dot(depth_plane.xy, screen_a.xy);
        edges[0] = make_projected_edge(screen_b.xy, screen_c.xy, sign(signed_area)) * inverse_w.x;
        edges[1] = make_projected_edge(screen_c.xy, screen_a.xy, sign(signed_area)) * inverse_w.y;
        edges[2] = make_projected_edge(screen_a.xy, screen_b.xy, sign(signed_area)) * inverse_w.z;
    }

    // Pack the planes by coefficient, and the bounding box into bit fields.
    edges = transpose(edges);
    triangle.x = vec4(edges[0], depth_plane.x);
    triangle.y = vec4(edges[1], depth_plane.y);
    triangle.constant = vec4(edges[2], depth_plane.z);
    triangle.box_origin = uint(first_pixel.x) | uint(first_pixel.y) << 16;
    triangle.extent = uint(last_pixel.x - first_pixel.x) | uint(last_pixel.y - first_pixel.y) << 14;
    // y points down in every view, so a front face has a negative signed area.
    return signed_area < 0.0 || (signed_area > 0.0 && !cull_backfaces);
}

#endif
