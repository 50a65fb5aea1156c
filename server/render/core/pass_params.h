/* The input of one pass: one band of the image, for one sample and one sun position. */
#pragma once

#include "common/view/render_params.h"

/* A band of image rows. */
struct pixel_rect {
    int top, width, height;
};

/* The G-buffers that find the ground for SURFACE_GROUND. They are drawn from the last to the first. */
enum ground_layer {
    GROUND_LAYER_PAVING, /* what lies on the terrain */
    GROUND_LAYER_TERRAIN,
    GROUND_LAYER_LOWEST,
};

struct pass_params {
    /* These two differ only in a difference comparison. */
    const struct render_params *camera_params; /* camera, receivers and level of detail */
    const struct render_params *shadow_params; /* casters and shadow settings */
    struct pixel_rect rect;
    enum ground_layer ground_layer;
    double jitter[2];           /* offset of the pixel centers, in pixels */
    struct sun_angles sun;      /* center of the sun's disc */
    double sun_offset[2];       /* center of this pass's sub-disc, in disc radii */
    double sun_radius_fraction; /* sub-disc radius divided by disc radius */
    double disc_rotation;       /* of light space about the direction to the sun, in radians */
    int sample_index;           /* among the passes for one sun position */
    double color_weight, value_weight;
    int first_column, end_column; /* the image columns that this pass accumulates into */
    bool is_first, is_last;       /* among the passes of its band */
    bool can_reuse_gbuffer;       /* the previous pass of the job produced the same G-buffer */
    bool tints_difference;
    unsigned job_arrays;      /* the outputs that the job returns as arrays, or 0 for an image */
    unsigned exported_arrays; /* those that this pass completes */
};
