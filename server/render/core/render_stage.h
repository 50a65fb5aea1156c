/* The sections of a pass whose GPU time is reported separately. */
#pragma once

enum render_stage {
    RENDER_STAGE_CULL,
    RENDER_STAGE_VISIBILITY,
    RENDER_STAGE_SURFACE,
    RENDER_STAGE_FIT,
    RENDER_STAGE_CASTER_CULL,
    RENDER_STAGE_CASTERS,
    RENDER_STAGE_MOMENTS,
    RENDER_STAGE_EDGES,
    RENDER_STAGE_SHADE,
    RENDER_STAGE_OUTPUT, /* JPEG compression, and the transfer to host memory */
    RENDER_STAGE_COUNT
};
