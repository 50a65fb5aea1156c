/* The part of the site that a plan shows, with the map's north at the top. */
#pragma once

#include "server/analysis/study/study.h"

struct plan_frame {
    double center[2]; /* world (x, z) */
    double cell_size; /* meters per pixel */
    int width, height;
};

/* Covers the proposals with their shadows, the areas and the windows; or else the model. */
bool plan_frame_choose(struct plan_frame *frame, const struct study *study, struct error *error);
struct plan_frame plan_frame_fit_polygon(const struct ground_polygon *polygon, int width);
/* The same extent with `width` pixels across. */
struct plan_frame plan_frame_resize(const struct plan_frame *frame, int width);

/* The camera of a plan, above every scenario. */
struct camera plan_frame_get_camera(const struct plan_frame *frame, const struct study *study);

/* The world x (axis 0) or z (axis 1) of a pixel coordinate, in which the first pixel's center is 0.5. */
static inline double plan_frame_to_world(const struct plan_frame *frame, int axis, double pixel)
{
    return frame->center[axis] + (pixel - (axis ? frame->height : frame->width) / 2.0) * frame->cell_size;
}

static inline double plan_frame_to_pixel(const struct plan_frame *frame, int axis, double world)
{
    return (axis ? frame->height : frame->width) / 2.0 + (world - frame->center[axis]) / frame->cell_size;
}
