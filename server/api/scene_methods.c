/* The scene.* methods. */
#include "common/view/input_hashes.h"
#include "server/api/handlers.h"
#include "server/api/io_task.h"
#include "server/session/service.h"
#include "server/storage/uploads.h"

static struct scene_registry *get_registry(const struct rpc_call *call)
{
    return call->session->service->options.registry;
}

static json_t *serialize_bounds(const struct bounds *bounds)
{
    return json_pack("{so so}", "min", vector_to_json(bounds->min), "max", vector_to_json(bounds->max));
}

static void add_size_fields(json_t *object, uint64_t triangles, const struct bounds *bounds)
{
    json_object_set_new(object, "triangles", json_integer((json_int_t)triangles));
    json_object_set_new(object, "bounds", serialize_bounds(bounds));
}

struct scene_list_params {
    bool wait;
};

static const struct field_descriptor scene_list_params[] = {
    {DESCRIBE_FIELD(struct scene_list_params, wait, FIELD_BOOL), .default_value = true,
     .help = "Load the scenes that are not ready"},
    {0},
};

/* Scenes are loaded sequentially, so that a long list does not start many concurrent imports. */
struct scene_list_state {
    bool wait;
    json_t *entries;
    size_t next_index;
};

static void free_list_state(void *state)
{
    json_decref(((struct scene_list_state *)state)->entries);
    g_free(state);
}

static const char *get_string_field(json_t *entry, const char *field)
{
    return json_string_value(json_object_get(entry, field));
}

static void load_next_entry(struct rpc_call *call);

static void on_entry_loaded(void *context, const struct scene *scene, const struct error *error)
{
    struct rpc_call *call = context;
    struct scene_list_state *list_state = call->state;
    json_t *entry = json_array_get(list_state->entries, list_state->next_index++);
    call->registry_request = NULL;
    json_object_set_new(entry, "state", json_string(scene ? "ready" : "failed"));
    if (scene) {
        add_size_fields(entry, scene->metadata->triangle_count, &scene->metadata->bounds);
        scene_ref_release(scene);
    } else {
        json_object_set_new(entry, "error", json_string(error->message));
    }
    load_next_entry(call);
}

static void on_entry_progress(void *context, const char *stage, double fraction)
{
    struct rpc_call *call = context;
    struct scene_list_state *list_state = call->state;
    session_send_scene_progress(
        call->session, get_string_field(json_array_get(list_state->entries, list_state->next_index), "name"),
        stage, fraction);
}

static void load_next_entry(struct rpc_call *call)
{
    struct scene_list_state *list_state = call->state;
    for (json_t *entry; (entry = json_array_get(list_state->entries, list_state->next_index));
         list_state->next_index++) {
        const char *state = get_string_field(entry, "state");
        if (list_state->wait || strcmp(state, "ready") == 0 || strcmp(state, "failed") == 0) {
            struct scene_key key;
            memset(&key, 0, sizeof key);
            g_strlcpy(key.scene, get_string_field(entry, "name"), sizeof key.scene);
            call->registry_request =
                scene_registry_acquire_scene(get_registry(call), &key,
                                             &(struct scene_listener){on_entry_loaded, on_entry_progress,
                                                                      call, (uint64_t)call->session->id});
            return;
        }
    }
    call_send_result(call, json_incref(list_state->entries));
}

static void on_scenes_listed(void *context, const struct scene_list_item *items, size_t count)
{
    static const char *const origins[] = {
        [ORIGIN_BUILT_IN] = "built_in", [ORIGIN_ADDED] = "added", [ORIGIN_UPLOAD] = "upload"};
    static const char *const states[] = {[SCENE_UNLOADED] = "unloaded",
                                         [SCENE_LOADING] = "loading",
                                         [SCENE_READY] = "ready",
                                         [SCENE_FAILED] = "failed"};
    struct rpc_call *call = context;
    struct scene_list_state *list_state = call->state;
    call->registry_request = NULL;
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list_state->entries,
                              json_pack("{ss ss ss sn sn sn}", "name", items[i].name, "origin",
                                        origins[items[i].origin], "state", states[items[i].state], "error",
                                        "triangles", "bounds"));
    load_next_entry(call);
}

static void handle_scene_list(struct rpc_call *call, void *params)
{
    struct scene_list_state list_state = {.wait = ((struct scene_list_params *)params)->wait,
                                          .entries = json_array()};
    call_set_state(call, &list_state, sizeof list_state);
    call->free_state = free_list_state;
    if (call_mark_pending(call))
        call->registry_request = scene_registry_list_scenes(get_registry(call), on_scenes_listed, call);
}

struct scene_info_params {
    char scene[NAME_SIZE];
    json_t *view;
};

static const struct field_descriptor scene_info_params[] = {
    {DESCRIBE_FIELD(struct scene_info_params, scene, FIELD_TEXT),
     .help = "Its name; without one, the view's scene"},
    {VIEW_PARAM(struct scene_info_params),
     .help = "A patch over the defaults, for its `model` and added layers"},
    {0},
};

static json_t *serialize_layers(const struct scene_metadata *metadata)
{
    json_t *layers = json_array();
    for (uint32_t i = 0; i < metadata->layer_count; i++) {
        const struct layer_metadata *layer = &metadata->layers[i];
        json_t *entry = json_pack("{ss sb sb}", "name", layer->name, "added", layer->added, "recentered",
                                  layer->recentered);
        add_size_fields(entry, layer->triangle_count, &layer->bounds);
        json_array_append_new(layers, entry);
    }
    return layers;
}

static json_t *serialize_site(const struct scene_metadata *metadata)
{
    if (!metadata->has_site)
        return json_null();
    return json_pack("{so so so}", "latitude", number_to_json(metadata->site.latitude), "longitude",
                     number_to_json(metadata->site.longitude), "north", number_to_json(metadata->site.north));
}

static void send_scene_info(struct rpc_call *call)
{
    const struct scene_metadata *metadata = call->scene->metadata;
    json_t *info = json_pack("{ss ss so s{sb so} so so?}", "name", call->view.scene, "hash", metadata->hash,
                             "site", serialize_site(metadata), "ground", "own", metadata->has_ground,
                             "height", number_to_json(metadata->ground_height), "layers",
                             serialize_layers(metadata), "report", json_loads(call->scene->report, 0, NULL));
    if (!info) {
        call_reject(call, ERROR_MODEL, "the metadata of scene \"%s\" is not valid UTF-8", call->view.scene);
        return;
    }
    add_size_fields(info, metadata->triangle_count, &metadata->bounds);
    json_object_update_new(
        info, json_pack("{so sI sI ss?}", "bulk_bounds", serialize_bounds(&metadata->bulk_bounds), "objects",
                        (json_int_t)(metadata->object_count - metadata->secondary_copy_count), "tiles",
                        (json_int_t)call->scene->tile_count, "crs", *metadata->crs ? metadata->crs : NULL));
    json_object_set_new(info, "input_hashes", input_hashes_create(&call->view, metadata));
    json_object_set_new(info, "north", number_to_json(metadata->site.north));
    call_send_result(call, info);
}

static void handle_scene_info(struct rpc_call *call, void *params)
{
    const struct scene_info_params *info = params;
    if (!call_read_view(call, NULL, info->view))
        return;
    if (info->scene[0])
        g_strlcpy(call->view.scene, info->scene, sizeof call->view.scene);
    call_load_scene(call, send_scene_info);
}

struct scene_delete_params {
    char scene[NAME_SIZE];
};

static const struct field_descriptor scene_delete_params[] = {
    {DESCRIBE_FIELD(struct scene_delete_params, scene, FIELD_TEXT), .required = true,
     .help = "The upload's name"},
    {0},
};

static json_t *delete_upload(struct io_task *task)
{
    return upload_delete(task->data_directory, task->name, &task->error) ? json_object() : NULL;
}

static void on_upload_deleted(struct io_task *task)
{
    scene_registry_invalidate_upload(task->service->options.registry, task->name);
    service_notify_scenes_changed(task->service);
}

static void handle_scene_delete(struct rpc_call *call, void *params)
{
    const char *name = ((struct scene_delete_params *)params)->scene;
    if (scene_registry_is_name_reserved(get_registry(call), name)) {
        call_reject(call, ERROR_FORBIDDEN, "scene \"%s\" was not uploaded, and only uploads can be deleted",
                    name);
        return;
    }
    struct io_task *task = io_task_create(call, delete_upload);
    g_strlcpy(task->name, name, sizeof task->name);
    task->on_success = on_upload_deleted;
    io_task_enqueue(call);
}

const struct rpc_method scene_methods[] = {
    {"scene.list", "Lists the scenes", METHOD_PARAMS(scene_list_params),
     .result = "An array of `name`, `origin` (`built_in`, `added`, `upload`), `state` (`unloaded`, "
               "`loading`, `ready`, "
               "`failed`), and `triangles` and `bounds` once ready, or `error`",
     .returns_array = true, .handler = handle_scene_list},
    {"scene.info", "Describes a scene", METHOD_PARAMS(scene_info_params),
     .result =
         "`name`, `hash`, `triangles`, `objects` and `tiles` (counts), `bounds: {min, max}`, "
         "`bulk_bounds` (without outliers), `crs` and `site` (or null), `north`, `ground: {own, height}`, "
         "`layers: [{name, added, recentered, triangles, bounds}]`, `report` (how it was read, and warnings)",
     .handler = handle_scene_info},
    {"scene.delete", "Deletes an uploaded scene", METHOD_PARAMS(scene_delete_params), .changes_server = true,
     .drain = DRAIN_FINISH, .handler = handle_scene_delete},
    {0},
};
