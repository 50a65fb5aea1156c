// Finds the receivers that the shadow maps place in an umbra. Each other one marks its cell, block and tile
// of the caster grid with its depth. The shadow mask gets a visibility, or -1 minus the index of that cell.

#include "shaders/lib/pixel_threads.glsl"
#include "shaders/shadows/contact_hardening.glsl"
#include "shaders/shadows/grid.glsl"

layout(binding = 0, SHADOW_MASK_FORMAT) writeonly uniform image2D shadow_mask_image;

// Returns the index of the cell.
uint mark_cell(Receiver receiver, Cascade cascade, uint cascade_index)
{
    vec3 origin = get_shadow_ray_origin(receiver);
    uvec2 cell = clamp_to_grid(transform_to_grid(cascade, origin.xy));
    uint block_index = get_block_index(cascade_index, cell / 4u),
         cell_index = get_child_index(block_index, cell);

    // The margin covers the depth's rounding error. That of a block is greater, so that most threads skip its
    // atomics.
    uint depth_bits = floatBitsToUint(get_grid_depth(cascade, origin.z)) + 4u,
         block_bits = depth_bits | 0xfffu;
    atomicMax(grid_words[get_cell_word(GRID_CELL_DEPTH, cell_index)], depth_bits);
    if (grid_words[get_block_word(GRID_BLOCK_DEPTH, block_index)] < block_bits) {
        atomicMax(grid_words[get_block_word(GRID_BLOCK_DEPTH, block_index)], block_bits);
        atomicMax(grid_words[get_tile_depth_word(block_index / 16u)], block_bits);
    }
    return cell_index;
}

// The maps miss a gap between casters that is narrower than a texel. They are trusted only where its beam
// would be at most this many pixels wide, or where a penumbra of this radius in texels would dim it.
const float MAX_TEXEL_PIXELS = 2.0;
const float MIN_DIMMING_RADIUS = 3.0;

bool is_texel_too_coarse(ShadowLookup lookup, float blocker_depth)
{
    float texels_per_meter = min(lookup.cascade.scale.x, lookup.cascade.scale.y);
    float radius = compute_penumbra_radius(lookup, blocker_depth);
    return max(MAX_TEXEL_PIXELS * lookup.pixel_size, radius / MIN_DIMMING_RADIUS) * texels_per_meter < 1.0;
}

// The cheapest tests come first. The nearest 2 x 2 texels already decide that most lit receivers are not.
bool is_in_umbra(ShadowLookup lookup)
{
    ivec2 anchor = clamp_gather_anchor(lookup.position.xy + 0.5, 2);
    float threshold = get_umbra_threshold(lookup),
          min_depth = get_min_component(gather_map_depths(anchor, ivec2(0), lookup.layer));
    if (min_depth <= threshold || is_texel_too_coarse(lookup, min_depth))
        return false;
    float radius = search_blockers(lookup);
    if (radius == UMBRA || is_wide_penumbra(lookup, radius))
        return radius == UMBRA;
    for (int i = 0; i < 4; i++)
        min_depth =
            min(min_depth,
                get_min_component(gather_map_depths(anchor, 2 * ivec2(i % 2, i / 2) - 1, lookup.layer)));
    return min_depth > threshold;
}

float classify_receiver(Receiver receiver)
{
    ShadowLookup lookup = make_shadow_lookup(receiver, int(select_cascade(receiver.position)));
    if (is_in_map(lookup) && is_in_umbra(lookup))
        return 0.0;
    return -1.0 - float(mark_cell(receiver, lookup.cascade, uint(lookup.layer)));
}

void main()
{
    ivec2 pixel = get_thread_pixel();
    Receiver receiver = load_receiver(min(pixel, get_band_size() - 1));
    if (pixel == receiver.pixel)
        imageStore(shadow_mask_image, pixel,
                   vec4(needs_shadow(receiver) ? classify_receiver(receiver) : 1.0));
}
