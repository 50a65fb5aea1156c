/* The pages that a pass draws: selects them, makes them resident, and expands them into group instances. */
#pragma once

#include "server/render/core/pass_camera.h"
#include "server/render/core/pass_context.h"
#include "server/render/paging/page_loader.h"

/* The receivers' list, and in a difference comparison the casters'. */
#define MAX_PAGE_LISTS 2

struct page_lists {
    struct page_selection selections[MAX_PAGE_LISTS];
    struct gl_buffer buffers[MAX_PAGE_LISTS]
                            [SUBMISSION_SLOT_COUNT]; /* PageDraw records, then TileDraw records */
    uint32_t hidden_bits[MAX_PAGE_LISTS];
    int list_count;
    const struct render_params *camera_params;
    struct gl_buffer instance_transforms;
    GByteArray *staging;
    size_t max_group_instances;

    /* For the uniforms of the pass. */
    struct selection_bounds bounds;
    uint32_t texture_level_bias, selected_bits;
    float min_footprint;
};

/* The scheduling of a load; see struct load_request. */
struct load_options {
    bool may_move_blocks;
    size_t max_upload_bytes;
};

void page_lists_init(struct page_lists *lists);
/* Also accepts a zeroed struct. */
void page_lists_destroy(struct page_lists *lists);

/* Precedes every other step of a pass. Sets the instance counts of `context`. */
enum load_status page_lists_prepare(struct page_lists *lists, struct pass_context *context,
                                    const struct pass_params *pass, struct load_options options,
                                    struct error *error);

/* Binds the page cache, and computes the group instances of `params`, which is the pass's camera_params or
 * shadow_params. */
void page_lists_expand(struct page_lists *lists, struct pass_context *context,
                       const struct render_params *params);
