/* Lists the scenes and their load states. Event loop thread only; uploads are read in the thread pool. */
#pragma once

#include "server/registry/entry_table.h"

enum scene_origin { ORIGIN_BUILT_IN, ORIGIN_ADDED, ORIGIN_UPLOAD };

struct scene_list_item {
    char name[NAME_SIZE];
    enum scene_origin origin;
    enum scene_state state;
};

/* `items` is valid only during the call. */
typedef void scene_list_callback(void *context, const struct scene_list_item *items, size_t count);

struct scene_listing_sources {
    const char *data_directory; /* copied */
    /* Borrowed until the callback or the cancellation. */
    const struct model_paths *model_paths;
    const struct entry_table *entries;
};

/* The returned request stays in `pending` until the callback or its cancellation. */
struct scene_request *scene_listing_start(uv_loop_t *loop, struct scene_listing_sources sources,
                                          GQueue *pending, scene_list_callback *callback, void *context);
