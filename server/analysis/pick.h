/* The method pick, which describes what an image shows at a pixel. */
#pragma once

#include "server/analysis/request.h"

/* What the renderer drew at a pixel. */
struct drawn_surface {
    float depth;     /* infinite for the sky */
    uint32_t object; /* 0 for the sky and the added ground */
};

extern const struct field_descriptor pick_params[];

/* Checks that the pixel of `params` is inside the image. If it is in the second part of a split comparison,
 * replaces `view` with that part's. */
bool pick_select_view(struct view *view, json_t *params, struct error *error);
/* Initializes `pixel_view` as a depth image of only the pixel of `params`. `view` must be orthographic. */
bool pick_create_pixel_view(struct view *pixel_view, const struct view *view, json_t *params,
                            const struct scene_metadata *metadata, struct error *error);

/* The request's view is that of pick_select_view. With camera.surface "ground", the payload must be the
 * pixel's drawn_surface. */
json_t *analysis_pick_pixel(struct analysis_request *request);
