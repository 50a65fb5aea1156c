/* The bindings, uniforms and intermediate records of a render pass. Shared by C and GLSL.
 *
 * Coordinate spaces: eye space is local space translated to put the camera at the origin, where floats are
 * most precise. Light space is eye space rotated so that z points at the sun. Raster space is homogeneous
 * pixel coordinates, with row 0 at y = 0 and reversed depth: 0 to 1, increasing towards the camera or sun. */
#ifndef GPU_PASS_LAYOUT_H
#define GPU_PASS_LAYOUT_H

#include "common/gpu/scene_layout.h"

#define MAX_CASCADES 8

#define UNIFORM_CAMERA 0
#define UNIFORM_GEOMETRY 1
#define UNIFORM_SHADOW 2
#define UNIFORM_SHADING 3
#define UNIFORM_CASCADE_SET 4
#define UNIFORM_JPEG_TABLES 9

#define STORAGE_COUNTERS 0
#define STORAGE_CASCADE_SET 1
#define STORAGE_INSTANCE_TRANSFORMS 2
#define STORAGE_HIZ 3
#define STORAGE_VISIBLE_CLUSTERS 4
#define STORAGE_VISIBILITY 5
#define STORAGE_SCRATCH_A 6 /* each stage binds its own scratch buffers */
#define STORAGE_SCRATCH_B 7
#define STORAGE_SHADOW_MAPS 8
#define STORAGE_MAP_TILES 9
#define STORAGE_OUTPUT 10
#define STORAGE_COVERAGE 11
#define STORAGE_POOL_ROWS 12
#define STORAGE_FIRST_CLEAR 13 /* the first of MAX_CLEAR_RANGES */
#define STORAGE_GRID_TILES 20
#define STORAGE_GRID_TRIANGLES 21
#define STORAGE_GRID_NODES 22
#define STORAGE_GRID_QUEUES 23

#define TEXTURE_GEOMETRY_ROWS 0 /* the page cache's pool of geometry */
#define TEXTURE_TEXELS 1        /* its pool of texels, as colors */
#define TEXTURE_TEXEL_WORDS 2   /* the same as 32-bit words, for alpha masks and object masks */
#define TEXTURE_FIRST_UNBOUND 5
#define UNBOUND_TEXTURE_COUNT 8
#define TEXTURE_INSTANCE_TRANSFORMS 20
#define TEXTURE_VISIBILITY_DEPTH 22
#define TEXTURE_VISIBILITY_ID 23
#define TEXTURE_GBUFFER_GEOMETRY 13
#define TEXTURE_GBUFFER_MATERIAL 14
#define TEXTURE_SHADOW_MAPS 15
#define TEXTURE_MOMENTS 16
#define TEXTURE_DEPTH_BOUNDS 17
#define TEXTURE_SHADOW_MASK 18
#define TEXTURE_HIZ 19
#define TEXTURE_SHADED_IMAGE 31
#define TEXTURE_GBUFFER_OBJECT 21
#define TEXTURE_GROUND_RELIEF 3
#define TEXTURE_OUTDOOR_LEVELS 4
#define TEXTURE_GRID_TILES 24
#define TEXTURE_GRID_TRIANGLES 25
#define TEXTURE_GRID_NODES 26
#define TEXTURE_DISC_MASKS 27
#define TEXTURE_AMBIENT_OCCLUSION 28
#define TEXTURE_BLOCK_DEPTHS 29

/* The Hi-Z pyramid (shaders/lib/hiz.glsl). */
#define HIZ_CELL_SHIFT 4
#define HIZ_LEVEL_COUNT 6
#define HIZ_WORKGROUP_CELLS 32

#define MAP_TILE_SIZE 32     /* side of a shadow-map tile, the unit of clearing and filtering */
#define MAX_MOMENT_LEVELS 10 /* levels are built in pairs */

/* Ray marching of the added ground (shaders/geometry/added_ground.glsl, server/scene/ground_relief.c). */
#define RELIEF_SLAB_MARGIN 0.1     /* metres */
#define RELIEF_STEP_GROWTH 0.03125 /* the minimum step, as a fraction of the distance marched */
#define RELIEF_MAX_STEPS 256
#define RELIEF_REFINEMENT_STEPS 5
/* The relief does not hide a surface with this normal that is less than this many metres above it. */
#define RELIEF_MIN_FLOOR_NORMAL_Y 0.5
#define RELIEF_FLOOR_TOLERANCE 0.02

#define IMAGE_SHADED_IMAGE 7

#define SHADING_WORKGROUP_WIDTH 8u
#define SHADING_WORKGROUP_HEIGHT 16u
#define MAX_CLEAR_RANGES 3 /* in one dispatch */
#define CLEAR_WORKGROUP_SIZE 256u
#define OUTPUT_WORKGROUP_WIDTH 128u
#define AO_BLOCK_SIZE 4   /* ambient occlusion is computed once in each square of this many pixels a side */
#define AO_DEPTH_OFFSET 1 /* on each axis, of the pixel whose depth represents such a block */
#define AO_RADIUS 0.07    /* fraction of the image's height */
#define CULL_GROUPS_PER_WORKGROUP 32u
#define VOLUME_WORKGROUP_SIZE 64u

#define COVERAGE_CELL_SHIFT 4 /* of shaders/raster/coverage.glsl */
#define MAX_QUEUED_TRIANGLES 1048576u
#define MAX_QUEUED_TILES 2097152u /* in each of two lists */

/* The phases of culling and drawing: two-phase occlusion culling for the camera, then the shadow casters. */
#define CULL_PHASE_OCCLUDERS 0 /* clusters that are large on screen */
#define CULL_PHASE_OCCLUDEES 1 /* the other clusters, tested against the Hi-Z pyramid */
#define CULL_PHASE_CASTERS 2
#define CULL_PHASE_COUNT 3

/* These mirror C enums that GLSL cannot include. Static assertions in server/render check them. */
#define GPU_OUTPUT_COLOR 0u
#define GPU_OUTPUT_SHADOW 1u
#define GPU_OUTPUT_DEPTH 2u
#define GPU_OUTPUT_CASCADES 4u
#define GPU_OUTPUT_LOD 5u
#define GPU_OUTPUT_DENSITY 6u
#define GPU_OUTPUT_MAPS 7u
#define GPU_OUTPUT_NORMAL 8u
#define GPU_OUTPUT_OBJECT_INDEX 9u
#define GPU_GROUND_CLASSES 0xeu /* bits of enum object_class: terrain, road and water */
#define GPU_OBJECT_BUILDING 4u
#define GPU_OBJECT_VEGETATION 6u
#define GPU_SPLIT_PENUMBRA 0u
#define GPU_SPLIT_PRACTICAL 1u
#define GPU_SPLIT_LOGARITHMIC 2u
#define GPU_SPLIT_UNIFORM 3u

#define CAMERA_FLAG_ORTHOGRAPHIC 0x1u
#define CAMERA_FLAG_GROUND_VIEW 0x2u /* the farthest surface is visible */
#define CAMERA_FLAG_GROUND_PLANE 0x4u

#define FLOAT_RELATIVE_ERROR 4e-7 /* accumulated by the transform of a vertex into a shadow map */
/* A tile's size, and so its rounding error, is bounded by a constant plus this multiple of its distance. */
#define TILE_SIZE_SLOPE 4

/* Read by every stage. Each of the three structs after it belongs to one stage. */
struct CameraUniforms {
    vec4 raster_from_eye[4]; /* rows */
    /* The ray of pixel (x, y) is [0] + x * [1] + y * [2]. Its parameter is view depth in metres. */
    vec4 ray_origin[3];
    vec4 ray_direction[3];
    vec4 depth_plane; /* dot with a point gives its view depth */
    vec3 eye_local;
    float position_epsilon; /* bound on the rounding error of any receiver, in metres */
    float pixel_base;       /* a pixel's size at the eye, in metres */
    float pixel_slope;      /* its increase for each metre of distance */
    float frustum_near, frustum_far;
    uint width, height; /* of the band being drawn */
    uint first_row;     /* of the band, in the image */
    uint image_height;
    uint flags;
    float ground_height; /* in eye space */
    float ground_step;   /* of raster/ground_peeling.glsl, in metres; 0 accepts every surface */
    float near_epsilon;  /* position_epsilon at the eye; see get_position_epsilon in lib/pass.glsl */
};
GPU_ASSERT_SIZE(CameraUniforms, 240)

#define GEOMETRY_FLAG_STORE_OBJECTS 0x1u /* the G-buffer includes object indices */

struct GeometryUniforms {
    float lod_base;     /* maximum LOD error at the eye, in metres */
    float lod_slope;    /* its increase for each metre of distance */
    uint selected_bits; /* the address of the selection mask's bit 0, or NO_INDEX */
    uint group_instance_count;
    uint hiz_stride;    /* cells in a row of the camera's Hi-Z pyramid */
    uint hiz_row_count; /* twice the row count of its level 0 */
    uint flags;
    float min_footprint;      /* as in struct selection_view */
    float texture_level_bias; /* mip levels that are skipped */
    float relief_x, relief_z; /* of the first node of the ground relief, in eye space */
    float relief_cell_size;   /* 0 if the pass has no relief */
    float relief_max_height;
    float outdoor_x, outdoor_z, outdoor_cell_size; /* likewise, for the map of outdoor levels */
};
GPU_ASSERT_SIZE(GeometryUniforms, 64)

#define SHADOW_FLAG_SUN_UP 0x1u
#define SHADOW_FLAG_FIT_FRUSTUM 0x2u
#define SHADOW_FLAG_CLASSIC_MOMENTS 0x4u
#define SHADOW_FLAG_FIXED_FILTER 0x8u
#define SHADOW_FLAG_FULL_MAPS 0x10u        /* draw whole shadow maps, not only the sampled tiles */
#define SHADOW_FLAG_FILTER_ALL_EDGES 0x20u /* antialias the shadows of close casters too */

struct ShadowUniforms {
    vec4 light_from_eye[3]; /* rows; w is the eye's coordinate, which anchors the texel grid */
    vec4 split_plane;       /* depth_plane of the camera that the cascades are fitted to */
    /* On each axis, (position - plane) * scale is a distance along the sun's cone to a side of the casters'
     * box. The entry is a lower bound. The exit is an upper bound, or else a second lower bound if the cone
     * spreads both ways; the bias of the other case is -HUGE or HUGE. */
    vec4 entry_plane, entry_scale, exit_plane, exit_scale, exit_lower_bias, exit_upper_bias;
    vec3 caster_min;   /* in eye space, as is caster_max */
    float sun_tangent; /* of the angular radius of the part of the sun's disc that this pass samples */
    vec3 caster_max;
    float typical_penumbra; /* metres */
    uint flags;
    uint cascade_count;
    uint map_resolution;
    uint split_scheme;
    uint anisotropy;
    float split_lambda;
    float cascade_overlap;
    float blur_sigma;
    float bleed_reduction;
    float bias_scale;
    float edge_filter_radius; /* of the antialiasing of exact edges, in pixels */
    uint grid_resolution;     /* cells on a side of each cascade's caster grid */
    uint grid_pool_capacity;  /* in triangles */
    uint unused0, unused1, unused2;
};
GPU_ASSERT_SIZE(ShadowUniforms, 256)

#define SHADING_FLAG_FIRST_PASS 0x1u
#define SHADING_FLAG_LAST_PASS 0x2u
#define SHADING_FLAG_TINT_DIFFERENCE 0x4u
#define SHADING_FLAG_KEEP_RESULT 0x10u    /* the last pass writes the accumulator, not the planes */
#define SHADING_FLAG_SUM_DIRECTIONS 0x20u /* the value is a sum over directions, and NaN for the sky */
#define SHADING_FLAG_WEIGHT_BY_COSINE 0x40u

struct ShadingUniforms {
    vec4 sun_disc; /* direction of the centre, and tangent of the angular radius */
    vec3 sun_color;
    float color_weight;
    vec3 zenith_color;
    float value_weight;
    vec3 horizon_color;
    uint output_kind;
    uint flags;
    uint sample_index;
    uint first_column, end_column; /* the columns that this pass accumulates into */
    uint occlusion_x, occlusion_y; /* the pixel of a block at which ambient occlusion is computed */
    uint occlusion_top_margin;     /* rows of blocks above the band */
    uint unused;
};
GPU_ASSERT_SIZE(ShadingUniforms, 96)

/* A page in the pool is the decoded page of the file, with these additions:
 *   - PAGE_HEADER_ROWS precede it, with the center and the extent of its mesh;
 *   - an object in a cluster's list, like Instance.object, has its class from bit OBJECT_CLASS_SHIFT up;
 *   - the high half of Cluster.level is (log2 of its texel density + TEXEL_DENSITY_BIAS) *
 * TEXEL_DENSITY_STEPS;
 *   - for the hardware rasterizer, indices follow it, and the high half of Cluster.vertex_count is their row.
 * The high half of Material.mip_count is the finest resident level, which first_texel points at. An address
 * is the index of a 16-byte row of the pool. */
#define PAGE_HEADER_ROWS 2u
#define OBJECT_CLASS_SHIFT 28
#define OBJECT_INDEX_MASK 0x0fffffffu
#define TEXEL_DENSITY_BIAS 128.0F
#define TEXEL_DENSITY_STEPS 256.0F
#define INSTANCE_ROWS 4u
#define GROUP_ROWS 4u
#define CLUSTER_ROWS 6u
#define MATERIAL_ROWS 3u
#define TRANSFORM_ROWS 6u

/* In one pass. A 32-bit triangle id encodes a group instance, a cluster and a triangle. */
#define MAX_GROUP_INSTANCES 2097120u
#define MAX_PAGE_DRAW_INSTANCES 32u
#define PAGE_DRAW_COUNT_SHIFT 27
#define PAGE_DRAW_ADDRESS_MASK 0x07ffffffu
#define PAGE_DRAW_TILE_MASK 0x000fffffu
#define EXPAND_WORKGROUP_SIZE 64u
#define EXPAND_LANE_COUNT 8u /* threads for each PageDraw */

/* A page that a pass has selected, for consecutive instances of its mesh. */
struct PageDraw {
    uint page;               /* address | (group count - 1) << PAGE_DRAW_COUNT_SHIFT */
    uint first_instance;     /* address */
    uint output_range;       /* first group instance | (instance count - 1) << PAGE_DRAW_COUNT_SHIFT */
    uint lod_limit_and_tile; /* the high bits of a float | the index of a TileDraw */
};
GPU_ASSERT_SIZE(PageDraw, 16)

struct TileDraw {
    vec4 eye_from_tile[3]; /* including the layer's transform */
    float scale;
    uint first_object;
    uint first_material; /* address */
    uint unused;
};
GPU_ASSERT_SIZE(TileDraw, 64)

/* A group instance: one cluster group of one instance, in the current pass. */
struct InstanceTransform {
    vec4 eye_from_mesh[3];
    float scale;       /* upper bound on the scale factor; 0 if hidden */
    float handedness;  /* negative if mirrored */
    float eye_outside; /* 1 if the camera is outside the mesh's bounding box */
    float lod_limit; /* the greatest LOD threshold that merges no hidden object with others, in mesh units */
    uint page, first_cluster, first_material; /* addresses */
    uint first_hidden_bit; /* that of the model's object 0; NO_INDEX if no triangle is hidden */
    uint group;            /* address */
    uint cluster_count;
    uint first_object; /* the scene's index of the model's object 0 */
    uint object;       /* that of the whole instance, or NO_INDEX */
};
GPU_ASSERT_SIZE(InstanceTransform, 96)

/* The command layout of glMultiDrawElementsIndirect. */
struct DrawCommand {
    uint count, instance_count, first_index, base_vertex, base_instance;
};
GPU_ASSERT_SIZE(DrawCommand, 20)

/* The per-draw attributes of a cluster in the hardware rasterizer. */
struct ClusterDraw {
    vec4 clip_from_mesh[4]; /* rows */
    uint cluster_instance, material, first_attribute, first_vertex;
};
GPU_ASSERT_SIZE(ClusterDraw, 80)

/* The light-space bounds of the shadow volumes of one or more clusters. */
struct VolumeBounds {
    vec4 rectangle; /* min x, min y, max x, max y */
    float max_z;
    uint cluster_instance;
    uint unused0, unused1;
};
GPU_ASSERT_SIZE(VolumeBounds, 32)

/* The caster grid (shaders/shadows/grid.glsl). */
#define MAX_GRID_RESOLUTION 512u
#define GRID_POOL_COUNT 64u
#define GRID_POOL_STRIDE 32u /* words between the counters of two pools: a cache line */
#define GRID_ARRAY_TRIANGLES 0u
#define GRID_ARRAY_NODES 8u
#define GRID_ARRAY_TILES 16u
#define GRID_ARRAY_BLOCKS 24u
/* Capacities. That of the tile queue equals that of the triangles. */
#define GRID_NODES_PER_TRIANGLE 5u
#define GRID_BLOCKS_PER_TRIANGLE 4u
/* Where the casters overflow the grid or a cell, a second attempt bins them without their penumbras. Each
 * attempt has its own counters, at GRID_ARRAY_* plus its index. */
#define GRID_ATTEMPT_DILATED 0u
#define GRID_ATTEMPT_UNDILATED 1u
#define DISC_MASK_ANGLES 32
#define DISC_MASK_OFFSETS 128

struct GridHeader {
    uint pool_lengths[GRID_POOL_COUNT * GRID_POOL_STRIDE];
    uint has_overflow[2]; /* in each attempt */
    uint needs_second_attempt;
    uint unused0[GRID_POOL_STRIDE - 3];
    uint filter_queue_length;
    uint unused1[GRID_POOL_STRIDE - 1];
};
#define GRID_HEADER_WORDS 2112u
GPU_ASSERT_SIZE(GridHeader, 4 * GRID_HEADER_WORDS)

/* The words of a tile: arrays with an element for each of its blocks or cells. A depth is the bits of the
 * greatest among the receivers, or 0. */
#define GRID_BLOCK_DEPTH 0u
#define GRID_BLOCK_ALPHA_DEPTH 16u    /* the complemented bits of the least depth of an alpha-tested caster */
#define GRID_BLOCK_RELISTED_CELLS 32u /* a bit for each cell whose list is of the second attempt */
#define GRID_TILE_DEPTH 48u
#define GRID_CELL_DEPTH 64u
#define GRID_CELL_FIRST_NODE 320u /* index + 1; 0 ends a list */
#define GRID_CELL_TRIANGLE_COUNT 576u
#define GRID_TILE_WORDS 832u

#define GRID_TRIANGLE_ALPHA_TESTED 0x100u

/* The vertices are in light space, and ordered so that the area in x and y is positive. */
struct GridTriangle {
    vec3 a;
    uint cascade_and_flags;
    vec3 b;
    float max_edge_length; /* in x and y */
    vec3 c;
    float flatness; /* the tangent of the angle between its plane and the sun's rays */
};
GPU_ASSERT_SIZE(GridTriangle, 48)

struct Cascade {
    vec3 origin;             /* light-space position of texel (0, 0) at depth 0 */
    float max_filter_radius; /* in metres; negative if the cascade has no receivers */
    vec3 scale;              /* texels per metre in x and y, depth per metre in z */
    float moment_scale;      /* maps the receivers' depth range to [0, 1] */
};
GPU_ASSERT_SIZE(Cascade, 32)

struct CascadeSet {
    GPU_STRUCT Cascade cascades[MAX_CASCADES];
    vec4 split_ends[MAX_CASCADES / 4]; /* infinite from the last cascade on */
    /* Cascade i blends into the next with the weight (depth - start) * scale, clamped to [0, 1]. */
    vec4 blend_starts[MAX_CASCADES / 4], blend_scales[MAX_CASCADES / 4];
    float near, far;
    float unused0, unused1;
};
GPU_ASSERT_SIZE(CascadeSet, 368)

#define BOUNDS_WORDS 8

struct CullPhaseCounters {
    uint cluster_count, triangle_count;
    uint queue_lengths[6]; /* the three counters of raster/queue.glsl, for each of two sweeps */
};
GPU_ASSERT_SIZE(CullPhaseCounters, 32)

/* Counters and reduction results. Each stage zeroes those that it writes. */
struct GpuCounters {
    GPU_STRUCT CullPhaseCounters phases[CULL_PHASE_COUNT];
    uint min_depth_key, max_depth_key;                 /* encoded as in lib/sort_key.glsl */
    uint receiver_bounds[MAX_CASCADES * BOUNDS_WORDS]; /* sort keys: -min xyz, radius, max xyz */
    uint map_tile_counts[2];                           /* list lengths of lib/map_tiles.glsl */
};
GPU_ASSERT_SIZE(GpuCounters, 368)

#endif
