#include "server/registry/scene_listing.h"

#include "common/base/builtin_scenes.h"

struct scene_listing {
    uv_work_t work;
    char *data_directory;
    GPtrArray *uploads;
    const struct model_paths *model_paths;
    const struct entry_table *entries;
    struct scene_request *request; /* NULL once cancelled */
    scene_list_callback *callback;
    void *context;
};

static void add_item(GArray *items, const struct scene_listing *listing, const char *name,
                     enum scene_origin origin)
{
    struct scene_list_item item = {.origin = origin, .state = entry_table_get_state(listing->entries, name)};
    g_strlcpy(item.name, name, NAME_SIZE);
    g_array_append_val(items, item);
}

static GArray *collect_items(const struct scene_listing *listing)
{
    const struct model_paths *models = listing->model_paths;
    GArray *items = g_array_new(FALSE, FALSE, sizeof(struct scene_list_item));
    for (guint i = 0; i < models->names->len; i++)
        add_item(items, listing, models->names->pdata[i], ORIGIN_ADDED);
    for (guint i = 0; i < listing->uploads->len; i++) {
        const struct upload *upload = listing->uploads->pdata[i];
        if (!model_paths_is_name_reserved(models, upload->name))
            add_item(items, listing, upload->name, ORIGIN_UPLOAD);
    }
    add_item(items, listing, DEFAULT_SCENE, ORIGIN_BUILT_IN);
    return items;
}

static void read_uploads(uv_work_t *work)
{
    struct scene_listing *listing = work->data;
    listing->uploads = upload_list(listing->data_directory);
}

static void on_uploads_read(uv_work_t *work, G_GNUC_UNUSED int status)
{
    struct scene_listing *listing = work->data;
    if (listing->request) {
        scene_request_free(listing->request);
        g_autoptr(GArray) items = collect_items(listing);
        listing->callback(listing->context, (struct scene_list_item *)items->data, items->len);
    }
    g_ptr_array_unref(listing->uploads);
    g_free(listing->data_directory);
    g_free(listing);
}

static void on_request_cancelled(void *owner)
{
    struct scene_listing *listing = owner;
    listing->request = NULL;
}

struct scene_request *scene_listing_start(uv_loop_t *loop, struct scene_listing_sources sources,
                                          GQueue *pending, scene_list_callback *callback, void *context)
{
    struct scene_listing *listing = g_new(struct scene_listing, 1);
    *listing = (struct scene_listing){.work.data = listing,
                                      .data_directory = g_strdup(sources.data_directory),
                                      .model_paths = sources.model_paths,
                                      .entries = sources.entries,
                                      .request = scene_request_create(pending, on_request_cancelled, listing),
                                      .callback = callback,
                                      .context = context};
    uv_queue_work(loop, &listing->work, read_uploads, on_uploads_read);
    return listing->request;
}
