#include "server/registry/composite_loader.h"

#include "common/view/site_distance.h"
#include "server/registry/scene_ref.h"
#include "server/scene/bounds.h"
#include "server/scene/scene_builder.h"

/* Meters. A scene from further away is moved to the base anyway, and the base's projection would distort it.
 */
#define MAX_REPROJECTION_DISTANCE 100e3

struct composite_load {
    struct part_provider provider;
    uv_loop_t *loop;
    struct scene_key scene_key;
    const struct scene *previous;
    struct scene_listener listener;
    bool cancelled;
    struct scene_request *request; /* for the next part; NULL while the thread pool composes */
    const struct scene *parts[1 + SCENE_KEY_MAX_ADDED_LAYERS];
    size_t part_count;
    struct crs_conversion conversion;                                 /* of the next part */
    char added_hashes[SCENE_KEY_MAX_ADDED_LAYERS][CONTENT_HASH_SIZE]; /* independent of the base */
    uv_work_t work;
    struct scene *composed;
    struct error error;
};

/* Takes ownership of the reference to `scene`. */
static void finish_load(struct composite_load *load, const struct scene *scene)
{
    for (size_t i = 0; i < load->part_count; i++)
        scene_ref_release(load->parts[i]);
    g_clear_pointer(&load->previous, scene_ref_release);
    if (!load->cancelled)
        load->listener.done(load->listener.context, scene, scene ? NULL : &load->error);
    else if (scene)
        scene_ref_release(scene);
    g_free(load);
}

static void compose_parts(uv_work_t *work)
{
    struct composite_load *load = work->data;
    const struct scene *opened[1 + SCENE_KEY_MAX_ADDED_LAYERS];
    for (size_t i = 0; i < load->part_count; i++)
        opened[i] = scene_ref_from_scene(load->parts[i])->owned;
    load->composed =
        scene_create_with_added_layers(&load->scene_key, opened, load->added_hashes, &load->error);
}

static void on_composed(uv_work_t *work, G_GNUC_UNUSED int status)
{
    struct composite_load *load = work->data;
    struct scene_ref *ref = load->composed ? scene_ref_create(load->loop, load->composed) : NULL;
    if (ref) {
        memcpy(ref->parts, load->parts, sizeof ref->parts);
        ref->part_count = load->part_count;
        load->part_count = 0;
    }
    finish_load(load, ref ? &ref->scene : NULL);
}

static void on_progress(void *context, const char *stage, double fraction)
{
    struct composite_load *load = context;
    load->listener.progress(load->listener.context, stage, fraction);
}

static bool needs_reprojection(const struct scene_metadata *base, const struct scene_metadata *added)
{
    if (!*base->crs || !*added->crs || g_str_equal(base->crs, added->crs))
        return false;
    double max_distance = MAX_REPROJECTION_DISTANCE + bounds_get_diagonal(&base->bulk_bounds) +
                          bounds_get_diagonal(&added->bulk_bounds);
    /* Coordinates that are close only as numbers must not be kept either. */
    return !base->has_site || !added->has_site ||
           bounds_are_touching(&base->bulk_bounds, &added->bulk_bounds, MAX_REPROJECTION_DISTANCE) ||
           site_compute_distance(&base->site, &added->site) <= max_distance;
}

static bool is_previous_current(const struct composite_load *load)
{
    return load->previous &&
           memcmp(scene_ref_from_scene(load->previous)->parts, load->parts, sizeof load->parts) == 0 &&
           memcmp(load->previous->metadata->added_hashes, load->added_hashes, sizeof load->added_hashes) == 0;
}

static void acquire_next_part(struct composite_load *load);

static void on_part_loaded(void *context, const struct scene *scene, const struct error *error)
{
    struct composite_load *load = context;
    load->request = NULL;
    if (!scene) {
        load->error = *error;
        if (load->part_count > 0)
            error_set(&load->error, error->code, "layers.%s%s%s",
                      load->scene_key.added[load->part_count - 1].name,
                      error->code == ERROR_NOT_FOUND ? "." : ": ", error->message);
        finish_load(load, NULL);
        return;
    }
    bool is_added_in_own_crs = load->part_count > 0 && !*load->conversion.target;
    if (is_added_in_own_crs)
        g_strlcpy(load->added_hashes[load->part_count - 1], scene->metadata->hash, CONTENT_HASH_SIZE);
    /* An added scene's CRS is known only once it is loaded, so one in another CRS is acquired twice. */
    if (is_added_in_own_crs && needs_reprojection(load->parts[0]->metadata, scene->metadata)) {
        g_strlcpy(load->conversion.source, scene->metadata->crs, CRS_SIZE);
        g_strlcpy(load->conversion.target, load->parts[0]->metadata->crs, CRS_SIZE);
        scene_ref_release(scene);
        acquire_next_part(load);
        return;
    }
    load->conversion = (struct crs_conversion){0};
    load->parts[load->part_count++] = scene;
    if (load->part_count <= load->scene_key.added_count)
        acquire_next_part(load);
    else if (is_previous_current(load))
        finish_load(load, g_steal_pointer(&load->previous));
    else
        uv_queue_work(load->loop, &load->work, compose_parts, on_composed);
}

static void acquire_next_part(struct composite_load *load)
{
    struct scene_key part = load->scene_key;
    part.added_count = 0;
    if (load->part_count > 0) {
        const struct added_layer *added = &load->scene_key.added[load->part_count - 1];
        part = (struct scene_key){.up = added->up, .unit = added->unit, .conversion = load->conversion};
        g_strlcpy(part.scene, added->scene, NAME_SIZE);
    }
    load->request = load->provider.acquire(
        load->provider.context, &part,
        &(struct scene_listener){on_part_loaded, on_progress, load, load->listener.client_id});
}

struct composite_load *composite_load_start(uv_loop_t *loop, struct part_provider provider,
                                            const struct scene_key *scene_key, const struct scene *previous,
                                            struct scene_listener listener)
{
    struct composite_load *load = g_new(struct composite_load, 1);
    *load = (struct composite_load){.provider = provider,
                                    .loop = loop,
                                    .scene_key = *scene_key,
                                    .previous = previous,
                                    .listener = listener,
                                    .work.data = load};
    if (previous)
        scene_ref_retain(previous);
    acquire_next_part(load);
    return load;
}

void composite_load_cancel(struct composite_load *load)
{
    load->cancelled = true;
    if (load->request) {
        scene_request_cancel(load->request);
        finish_load(load, NULL);
    }
}
