// Computes the split depths of the cascades.

#include "shaders/lib/sort_key.glsl"
#include "shaders/lib/counters.glsl"

layout(local_size_x = MAX_CASCADES) in;

layout(std430, binding = STORAGE_CASCADE_SET) writeonly buffer CascadeSetBlock { CascadeSet cascade_set; };

// The depth range is quantized, so that small camera movements do not change the splits.
float floor_to_half_octave(float value) { return exp2(floor(2.0 * log2(max(value, 1e-6))) / 2.0); }
float ceil_to_half_octave(float value) { return sqrt(2.0) * floor_to_half_octave(value); }

// Returns the far depth of split `index` (counted from 1) of `count`.
float compute_split_end(float index, float count, float near, float far)
{
    float uniform_depth = mix(near, far, index / count),
          logarithmic_depth = near * pow(far / near, index / count);
    if (u_shadow.split_scheme == GPU_SPLIT_UNIFORM)
        return uniform_depth;
    if (u_shadow.split_scheme == GPU_SPLIT_LOGARITHMIC)
        return logarithmic_depth;
    if (u_shadow.split_scheme == GPU_SPLIT_PRACTICAL)
        return mix(uniform_depth, logarithmic_depth, u_shadow.split_lambda);
    // GPU_SPLIT_PENUMBRA (Li Jun's thesis) enlarges the first split by the penumbra width. The factor
    // decreases geometrically to 1 at the last split.
    float first_factor = min(1.0 + u_shadow.typical_penumbra / near, pow(far / near, 1.0 / count));
    return pow(first_factor, (count - index) / (count - 1.0)) * logarithmic_depth;
}

void main()
{
    // Use the receivers' depth range if there is one, and the frustum's otherwise.
    float near = u_camera.frustum_near, far = u_camera.frustum_far;
    if (!has_shadow_flag(SHADOW_FLAG_FIT_FRUSTUM) && counters.max_depth_key != 0u) {
        near = -decode_sort_key(counters.min_depth_key);
        far = decode_sort_key(counters.max_depth_key);
        if (has_camera_flag(CAMERA_FLAG_ORTHOGRAPHIC)) {
            // Quantize linearly, in steps of 1/16 to 1/8 of the range.
            float depth_step = exp2(floor(log2(max(far - near, u_camera.pixel_base))) - 3.0);
            near = floor(near / depth_step) * depth_step;
            far = (floor(far / depth_step) + 1.0) * depth_step;
        } else {
            // Quantize logarithmically. The far depth often depends on a few unstable pixels, so its steps
            // are coarser.
            near = floor_to_half_octave(near);
            float octaves = ceil_to_half_octave(max(log2(far / near), 0.4));
            far = min(near * exp2(octaves), ceil_to_half_octave(max(far, u_camera.frustum_far)));
        }
    }

    // Each thread writes one split. The last cascade is unbounded.
    uint cascade_index = gl_LocalInvocationIndex;
    float index = float(cascade_index), count = float(u_shadow.cascade_count);
    bool is_bounded = cascade_index + 1u < u_shadow.cascade_count;
    float start = cascade_index > 0u ? compute_split_end(index, count, near, far) : near,
          end = compute_split_end(index + 1.0, count, near, far);
    float blend_width = max(u_shadow.cascade_overlap * (end - start), 1e-20);
    uint row = cascade_index / 4u, column = cascade_index % 4u;
    cascade_set.split_ends[row][column] = is_bounded ? end : HUGE;
    cascade_set.blend_starts[row][column] = is_bounded ? end - blend_width : HUGE;
    cascade_set.blend_scales[row][column] = is_bounded ? 1.0 / blend_width : 0.0;
    if (cascade_index == 0u) {
        cascade_set.near = near;
        cascade_set.far = far;
    }
}
