// Fits each cascade's orthographic projection to its receivers' bounds, or to its slice of the view frustum.

#include "shaders/lib/sort_key.glsl"
#include "shaders/lib/counters.glsl"

layout(local_size_x = MAX_CASCADES) in;

layout(std430, binding = STORAGE_CASCADE_SET) buffer CascadeSetBlock { CascadeSet cascade_set; };

struct Box {
    vec3 min_corner, max_corner;
};

Box get_light_space_caster_bounds()
{
    vec3 center = transform_to_light(0.5 * (u_shadow.caster_max + u_shadow.caster_min));
    vec3 extent = 0.5 * (u_shadow.caster_max - u_shadow.caster_min);
    extent = vec3(dot(abs(u_shadow.light_from_eye[0].xyz), extent),
                  dot(abs(u_shadow.light_from_eye[1].xyz), extent), dot(abs(get_sun_direction()), extent));
    return Box(center - extent, center + extent);
}

float get_split_start(int cascade_index)
{
    return cascade_index <= 0 ? cascade_set.near
                              : cascade_set.split_ends[(cascade_index - 1) / 4][(cascade_index - 1) % 4];
}

// The classic fit (Zhang et al. 2006): the bounds of the frustum slice, cropped to the casters' bounds.
Box compute_frustum_slice_bounds(int cascade_index, float max_filter_radius)
{
    // The slice includes the range in which the previous cascade blends into this one.
    float near_depth = cascade_index == 0 ? 0.0
                                          : mix(get_split_start(cascade_index),
                                                get_split_start(cascade_index - 1), u_shadow.cascade_overlap);
    float far_depth = min(get_split_start(cascade_index + 1), cascade_set.far);

    // Bound its eight corners in light space.
    Box box = Box(vec3(HUGE), vec3(-HUGE));
    for (int corner = 0; corner < 8; corner++) {
        vec2 pixel = vec2(get_band_size() * ivec2(corner & 1, (corner >> 1) & 1));
        vec3 point = transform_to_light(get_ray_origin(pixel) +
                                        (corner < 4 ? near_depth : far_depth) * get_ray_direction(pixel));
        box = Box(min(box.min_corner, point), max(box.max_corner, point));
    }

    // No shadow falls further than the filter radius from the casters' bounds.
    Box casters = get_light_space_caster_bounds();
    box.min_corner.xy = clamp(box.min_corner.xy, casters.min_corner.xy - max_filter_radius,
                              casters.max_corner.xy + max_filter_radius);
    box.max_corner.xy = clamp(box.max_corner.xy, casters.min_corner.xy - max_filter_radius,
                              casters.max_corner.xy + max_filter_radius);
    return box;
}

// Rounds up to 1, 1.25, 1.5 or 1.75 times a power of two, so that the texel grid is stable between frames.
vec2 quantize_texel_size(vec2 size)
{
    return uintBitsToFloat((floatBitsToUint(size) + 0x1fffffu) & ~0x1fffffu);
}

Cascade fit_cascade(Box box, float max_filter_radius)
{
    float resolution = float(u_shadow.map_resolution);
    bool fixed_filter = has_shadow_flag(SHADOW_FLAG_FIXED_FILTER);

    // Pad the receivers' extent by the filter radius, and limit the aspect ratio to 5.
    vec2 receiver_extent = max(box.max_corner.xy - box.min_corner.xy, 64.0 * u_camera.position_epsilon);
    vec2 extent = receiver_extent + (fixed_filter ? 0.0 : 2.0 * max_filter_radius);
    extent = max(extent, get_max_component(extent) / 5.0);

    // Reserve a border for the filter kernel, and derive the texel size from the remaining texels.
    float border_texels = fixed_filter ? 4.0 + 3.0 * u_shadow.blur_sigma : 4.0;
    vec2 texel_size = quantize_texel_size(extent / (resolution - 2.0 * border_texels));

    // Snap the origin to whole texels in local space, where the grid does not move with the camera.
    vec2 eye_position = vec2(u_shadow.light_from_eye[0].w, u_shadow.light_from_eye[1].w);
    precise vec2 map_origin =
        (round((0.5 * (box.min_corner.xy + box.max_corner.xy) + eye_position) / texel_size) -
         0.5 * resolution) *
            texel_size -
        eye_position;

    // The depth range extends to the caster nearest the sun, so that no caster's distance is clamped. The
    // moments use only the receivers' range plus padding, because a loose range increases light bleeding.
    float depth_padding = 0.02 * get_max_component(extent) + 16.0 * u_camera.position_epsilon;
    float min_z = box.min_corner.z - depth_padding;
    float moments_max_z = box.max_corner.z + 0.1 * (box.max_corner.z - box.min_corner.z) + depth_padding +
                          8.0 * max_filter_radius;
    float max_z = max(get_light_space_caster_bounds().max_corner.z + depth_padding, moments_max_z);
    if (fixed_filter)
        max_filter_radius = 2.0 * u_shadow.blur_sigma * get_max_component(texel_size);
    float depth_range = max_z - min_z, moments_range = moments_max_z - min_z;
    return Cascade(vec3(map_origin, min_z), max_filter_radius, 1.0 / vec3(texel_size, depth_range),
                   depth_range / moments_range);
}

void main()
{
    int cascade_index = int(gl_LocalInvocationIndex), first_word = cascade_index * BOUNDS_WORDS;

    // A cascade without receivers gets a negative max_filter_radius.
    if (counters.receiver_bounds[first_word] == 0u) {
        cascade_set.cascades[cascade_index] = Cascade(vec3(0), -1.0, vec3(1), 1.0);
        return;
    }

    // Decode the result of receiver_bounds.comp.
    Box box;
    for (int axis = 0; axis < 3; axis++) {
        box.min_corner[axis] = -decode_sort_key(counters.receiver_bounds[first_word + axis]);
        box.max_corner[axis] = decode_sort_key(counters.receiver_bounds[first_word + 4 + axis]);
    }
    float max_filter_radius = decode_sort_key(counters.receiver_bounds[first_word + 3]);
    if (has_shadow_flag(SHADOW_FLAG_FIT_FRUSTUM)) {
        Box slice = compute_frustum_slice_bounds(cascade_index, max_filter_radius);
        box = Box(min(box.min_corner, slice.min_corner), max(box.max_corner, slice.max_corner));
    }
    cascade_set.cascades[cascade_index] = fit_cascade(box, max_filter_radius);
}
