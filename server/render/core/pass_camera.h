/* Computes the camera of a pass, in the eye space of common/gpu/pass_layout.h. No GL calls. */
#pragma once

#include "common/gpu/pass_layout.h"
#include "common/view/scene_metadata.h"
#include "server/render/core/pass_params.h"
#include "server/render/paging/page_selection.h"

enum camera_purpose {
    CAMERA_FOR_IMAGE,       /* renders the pass's own band */
    CAMERA_FOR_CASCADE_FIT, /* renders the prepass that the cascades are fitted to */
    CAMERA_FOR_OCCLUSION,   /* renders one pixel for each block of a struct occlusion_grid */
};

struct pass_camera {
    vec3 caster_bounds[2]; /* minimum and maximum */
    vec4 fit_depth_plane;  /* view depth for the camera that the cascades are fitted to */
    bool is_fit_orthographic;
};

/* True if the cascades are fitted to a separate G-buffer: that of a frozen camera, or that of the whole image
 * when all bands must show the same shadow maps. */
bool pass_needs_fit_prepass(const struct pass_params *pass);

/* The blocks of AO_BLOCK_SIZE pixels a side for which a pass computes ambient occlusion. */
struct occlusion_grid {
    struct pixel_rect rect; /* in blocks */
    int offset[2];          /* of the pixel that represents a block; it moves from sample to sample */
    bool needs_prepass;     /* occluders lie outside the band, so the grid extends beyond it */
};

struct occlusion_grid pass_get_occlusion_grid(const struct pass_params *pass);

/* The maximum LOD error, in pixels. */
float pass_get_lod_error(const struct pass_params *pass);

/* Covers all purposes of the pass's camera. */
struct selection_view pass_camera_get_selection_view(const struct pass_params *pass,
                                                     const struct scene_metadata *metadata);

struct pass_camera pass_camera_compute(const struct pass_params *pass, const struct scene_metadata *metadata,
                                       const struct selection_bounds *bounds, enum camera_purpose purpose,
                                       struct CameraUniforms *uniforms);
