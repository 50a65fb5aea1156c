/* Renders the frames of a video, many at a time, and appends them to a writer in order. */
#pragma once

#include "server/client/client.h"
#include "server/commands/timelapse/video_writer.h"

struct timelapse_plan {
    json_t *keyframes; /* see keyframes.h; at least one */
    json_t *times;     /* the sun's time in each frame, or NULL to take the sun from the keyframes */
    size_t frame_count;
    bool has_caption;
};

bool timelapse_render(struct client *client, const struct timelapse_plan *plan, struct video_writer *writer,
                      struct error *error);
