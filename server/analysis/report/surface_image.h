/* The surfaces that a camera sees in one scenario, and the sunlight on them. */
#pragma once

#include "server/analysis/camera_rays.h"
#include "server/analysis/study/study.h"

struct surface_pixel {
    int8_t normal[3];
    bool is_proposal;
    bool is_removed; /* in the existing site: a proposal removes the object */
};

/* Each array has an element for each pixel. */
struct surface_image {
    const struct study *study;
    const struct study_scenario *scenario;
    struct camera_rays rays;
    size_t pixel_count;
    float *depths;   /* along the pixel's ray; infinite for the sky */
    uint8_t *colors; /* RGBX, shaded without shadows */
    struct surface_pixel *pixels;
};

/* Both set study->task->error on failure. Clear the image in either case. */
bool surface_image_render(struct surface_image *image, const struct study *study, size_t scenario,
                          const struct camera *camera, int width, int height);
/* Sets is_lit[pixel] to whether the sun at `timestamp` reaches it. The sky is lit. */
bool surface_image_trace_sun(const struct surface_image *image, double timestamp, bool *is_lit);
/* Safe on a zeroed image. */
void surface_image_clear(struct surface_image *image);
