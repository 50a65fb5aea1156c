#include "server/registry/entry_table.h"

#include <string.h>

#include "common/base/limits.h"
#include "common/base/memory_limit.h"
#include "server/registry/composite_loader.h"
#include "server/registry/scene_ref.h"
#include "server/storage/names.h"

#define MAX_ENTRIES 128   /* idle entries beyond this are evicted: each holds file descriptors */
#define CHECK_TTL_MS 1000 /* how long a check of the source files stays valid */
#define REFRESH_AHEAD_MS                                                                                     \
    500 /* below CHECK_TTL_MS, so that a scene in steady use never leaves the fast path */

/* A scene is charged at least this much, and at most the pool's capacity divided by MAX_CHARGE_DIVISOR, so
 * that one of any size can be loaded, and can have layers added. */
#define MIN_CHARGE_BYTES (256 * KIB)
#define MAX_CHARGE_DIVISOR 4

#define SWEEP_INTERVAL_MS 500
#define SWEEP_MODELS_PER_ENTRY 64 /* bounds the system calls on the event loop */
#define REFERENCED_IDLE_MS                                                                                   \
    10000 /* a viewer or the GPU's cache may reference a scene that nobody requests                          \
           */

struct entry_table {
    uv_timer_t sweep_timer;
    uv_loop_t *loop;
    struct scene_loader *loader;
    const struct model_paths *model_paths;
    GHashTable *entries; /* owns each struct registry_entry, by its `key` */
    uint64_t validation_count;
    struct budget_pool *memory; /* each scene is charged to the client that loaded it */
};

struct registry_entry {
    struct entry_table *table;
    char *key;
    struct scene_key scene_key;
    const struct scene *scene; /* retained, or NULL */
    uint64_t checked_ms, used_ms;
    uint64_t client_id; /* of the latest request; it is charged an import */
    uint32_t next_swept_model;

    /* At most one is non-NULL, while a refresh is in progress. */
    struct scene_load *load;
    struct composite_load *composite_load;

    GQueue requests;
    bool superseded;    /* its upload changed after the refresh started */
    struct error error; /* of the latest load; code is 0 unless it failed */
    bool is_validation;
    bool notifying; /* listeners are being called, and may cancel requests */
};

/* Length prefixes make the key unambiguous for any characters in the names. */
static char *format_entry_key(const struct scene_key *scene_key)
{
    GString *key = g_string_new(NULL);
    g_string_printf(key, "%d %a %zu %s", scene_key->up, scene_key->unit, strlen(scene_key->scene),
                    scene_key->scene);
    const struct crs_conversion *conversion = &scene_key->conversion;
    g_string_append_printf(key, " %zu %s %zu %s", strlen(conversion->source), conversion->source,
                           strlen(conversion->target), conversion->target);
    for (uint32_t i = 0; i < scene_key->added_count; i++) {
        const struct added_layer *layer = &scene_key->added[i];
        g_string_append_printf(key, " %d %a %zu %s %zu %s", layer->up, layer->unit, strlen(layer->name),
                               layer->name, strlen(layer->scene), layer->scene);
    }
    return g_string_free(key, FALSE);
}

static struct registry_entry *find_entry(const struct entry_table *table, const struct scene_key *scene_key)
{
    g_autofree char *key = format_entry_key(scene_key);
    return g_hash_table_lookup(table->entries, key);
}

/* Takes ownership of `key`. */
static struct registry_entry *add_entry(struct entry_table *table, char *key)
{
    struct registry_entry *entry = g_new0(struct registry_entry, 1);
    entry->table = table;
    entry->key = key;
    entry->used_ms = uv_now(table->loop);
    g_hash_table_insert(table->entries, key, entry);
    return entry;
}

/* Marks the entry's scene as stale and releases it. */
static void drop_scene(struct registry_entry *entry)
{
    if (entry->scene)
        scene_ref_from_scene(entry->scene)->current = false;
    g_clear_pointer(&entry->scene, scene_ref_release);
}

static void free_entry(void *data)
{
    struct registry_entry *entry = data;
    while (!g_queue_is_empty(&entry->requests))
        scene_request_free(g_queue_peek_head(&entry->requests));
    g_clear_pointer(&entry->load, scene_load_cancel);
    drop_scene(entry);
    g_free(entry->key);
    g_free(entry);
}

static bool is_idle(const struct registry_entry *entry)
{
    return !entry->load && !entry->composite_load && !entry->notifying;
}

/* Returns false if every entry is in use. */
static bool evict_lru_entry(struct entry_table *table)
{
    struct registry_entry *oldest = NULL;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, table->entries);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        struct registry_entry *entry = value;
        const struct scene_ref *ref = scene_ref_from_scene(entry->scene);
        bool in_use = ref && ref->ref_count - ref->cached_count > 1;
        if (is_idle(entry) && !in_use && (!oldest || entry->used_ms < oldest->used_ms))
            oldest = entry;
    }
    if (!oldest)
        return false;
    /* A cache may hold the scene for another moment. */
    if (oldest->scene)
        budget_release(&scene_ref_from_scene(oldest->scene)->memory_claim);
    return g_hash_table_remove(table->entries, oldest->key);
}

/* Evicts idle scenes until `scene` fits its client's share. `entry` must not be idle. */
static bool charge_scene(const struct registry_entry *entry, const struct scene *scene, struct error *error)
{
    struct budget_pool *pool = entry->table->memory;
    struct scene_ref *ref = scene_ref_from_scene(scene);
    uint64_t bytes = CLAMP(scene_ref_estimate_memory(ref), MIN_CHARGE_BYTES,
                           budget_get_capacity(pool) / MAX_CHARGE_DIVISOR);
    /* A new version shares its unchanged models with the one that it replaces, so it is never rejected. */
    while (!entry->scene && !budget_can_acquire(pool, entry->client_id, bytes))
        if (!evict_lru_entry(entry->table))
            return error_set(error, ERROR_BUSY,
                             "scene \"%s\" does not fit this connection's share of the %" G_GUINT64_FORMAT
                             " MiB for scenes in use; retry when fewer are",
                             entry->scene_key.scene, budget_get_capacity(pool) / MIB);
    budget_charge(pool, &ref->memory_claim, entry->client_id, bytes);
    return true;
}

/* Moves the requests to `pending`, where listeners can still cancel them but new requests are not added. */
static void begin_notifying(struct registry_entry *entry, GQueue *pending)
{
    entry->notifying = true;
    *pending = entry->requests;
    g_queue_init(&entry->requests);
    for (GList *link = pending->head; link; link = link->next)
        ((struct scene_request *)link->data)->queue = pending;
}

static void on_load_progress(void *context, const char *stage, double fraction)
{
    struct registry_entry *entry = context;
    GQueue pending;
    begin_notifying(entry, &pending);
    guint notified_count = 0;
    for (GList *link; (link = g_queue_pop_head_link(&pending));) {
        /* Reinsert it ahead of any request that a listener has added meanwhile. */
        struct scene_request *request = link->data;
        request->queue = &entry->requests;
        g_queue_push_nth_link(request->queue, (int)notified_count++, link);
        if (request->listener.progress)
            request->listener.progress(request->listener.context, stage, fraction);
    }
    entry->notifying = false;
}

static void complete_requests(struct registry_entry *entry, const struct scene *scene,
                              const struct error *error)
{
    GQueue pending;
    begin_notifying(entry, &pending);
    while (!g_queue_is_empty(&pending)) {
        struct scene_request *request = g_queue_peek_head(&pending);
        struct scene_listener listener = request->listener;
        scene_request_free(request);
        if (scene)
            scene_ref_retain(scene);
        listener.done(listener.context, scene, error);
    }
    entry->notifying = false;
}

static void refresh_entry(struct registry_entry *entry);

static void on_load_done(void *context, const struct scene *scene, const struct error *error)
{
    struct registry_entry *entry = context;
    struct entry_table *table = entry->table;
    struct error charge_error;
    if (scene && scene != entry->scene && !entry->superseded && !entry->is_validation &&
        !charge_scene(entry, scene, &charge_error)) {
        g_clear_pointer(&scene, scene_ref_release);
        error = &charge_error;
    }
    entry->load = NULL;
    entry->composite_load = NULL;
    if (entry->superseded) {
        g_clear_pointer(&scene, scene_ref_release);
        refresh_entry(entry);
        return;
    }

    if (scene != entry->scene) {
        drop_scene(entry);
        entry->scene = scene;
        if (scene)
            scene_ref_retain(scene);
    }
    entry->error = scene ? (struct error){0} : *error;
    entry->checked_ms = uv_now(table->loop);
    if (!g_queue_is_empty(&entry->requests))
        entry->used_ms = entry->checked_ms;
    complete_requests(entry, scene, error);
    g_clear_pointer(&scene, scene_ref_release);

    /* Requests made by the listeners need a check of their own. */
    if (!g_queue_is_empty(&entry->requests))
        refresh_entry(entry);
    else if (entry->is_validation || (error && error->code == ERROR_NOT_FOUND))
        g_hash_table_remove(table->entries, entry->key);
    else if (g_hash_table_size(table->entries) > MAX_ENTRIES)
        evict_lru_entry(table);
}

static struct scene_request *acquire_part(void *table, const struct scene_key *scene_key,
                                          const struct scene_listener *listener)
{
    return entry_table_acquire_scene(table, scene_key, listener);
}

/* Starts a load, unless one is in progress. */
static void refresh_entry(struct registry_entry *entry)
{
    if (!is_idle(entry))
        return;
    struct entry_table *table = entry->table;
    struct scene_key *scene_key = &entry->scene_key;
    struct scene_listener listener = {on_load_done, on_load_progress, entry, entry->client_id};
    entry->superseded = false;
    if (scene_key->added_count > 0) {
        struct part_provider provider = {acquire_part, table};
        entry->composite_load =
            composite_load_start(table->loop, provider, scene_key, entry->scene, listener);
        return;
    }
    struct scene_source source = {.name = scene_key->scene,
                                  .path = g_hash_table_lookup(table->model_paths->paths, scene_key->scene),
                                  .up = scene_key->up,
                                  .unit = scene_key->unit,
                                  .conversion = scene_key->conversion};
    entry->load = scene_load_start(table->loader, &source, entry->scene, &entry->error, listener);
}

/* Cancels a load that has no requests left. A running import continues unless it is a validation, because a
 * client that reloads the page requests the same scene again. */
static void on_request_cancelled(void *owner)
{
    struct registry_entry *entry = owner;
    if (entry->notifying || !g_queue_is_empty(&entry->requests) || !entry->load)
        return;
    if (entry->is_validation || scene_load_is_queued(entry->load))
        g_hash_table_remove(entry->table->entries, entry->key);
}

static struct scene_request *add_request(struct registry_entry *entry, const struct scene_listener *listener)
{
    struct scene_request *request = scene_request_create(&entry->requests, on_request_cancelled, entry);
    request->listener = *listener;
    entry->client_id = listener->client_id;
    entry->used_ms = uv_now(entry->table->loop);
    refresh_entry(entry);
    return request;
}

/* Releases an idle scene if the cache has evicted one of its files, whose disk space is only freed once
 * closed. */
static void sweep_entry(G_GNUC_UNUSED void *key, void *value, G_GNUC_UNUSED void *unused)
{
    struct registry_entry *entry = value;
    const struct scene *scene = entry->scene;
    if (!scene || !is_idle(entry))
        return;
    uint64_t min_idle_ms =
        scene_ref_from_scene(scene)->ref_count > 1 ? REFERENCED_IDLE_MS : SWEEP_INTERVAL_MS;
    if (uv_now(entry->table->loop) - entry->used_ms < min_idle_ms)
        return;
    for (uint32_t i = 0; i < MIN(scene->model_count, SWEEP_MODELS_PER_ENTRY); i++) {
        const struct prepared_model *model =
            scene->models[entry->next_swept_model++ % scene->model_count].model;
        if (prepared_model_get_file_state(model) == PREPARED_FILE_DELETED) {
            drop_scene(entry);
            return;
        }
    }
}

static void on_sweep_timer(uv_timer_t *timer)
{
    g_hash_table_foreach(((struct entry_table *)timer->data)->entries, sweep_entry, NULL);
}

static void on_sweep_timer_closed(uv_handle_t *timer)
{
    g_free(timer->data);
}

struct entry_table *entry_table_create(uv_loop_t *loop, struct scene_loader *loader,
                                       const struct model_paths *model_paths)
{
    struct entry_table *table = g_new(struct entry_table, 1);
    *table = (struct entry_table){
        .loop = loop,
        .loader = loader,
        .model_paths = model_paths,
        .memory = budget_create_pool(memory_limit_get_pool_bytes(MEMORY_SCENE_TABLES), BUDGET_KEEP_HEADROOM),
        .entries = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_entry)};
    uv_timer_init(loop, &table->sweep_timer);
    table->sweep_timer.data = table;
    uv_timer_start(&table->sweep_timer, on_sweep_timer, SWEEP_INTERVAL_MS, SWEEP_INTERVAL_MS);
    uv_unref((uv_handle_t *)&table->sweep_timer);
    return table;
}

void entry_table_destroy(struct entry_table *table)
{
    /* Composite loads have requests on other entries, so they are cancelled first. `notifying` keeps those
     * entries from removing themselves during the iteration. */
    g_autoptr(GList) entries = g_hash_table_get_values(table->entries);
    for (GList *link = entries; link; link = link->next)
        ((struct registry_entry *)link->data)->notifying = true;
    for (GList *link = entries; link; link = link->next)
        g_clear_pointer(&((struct registry_entry *)link->data)->composite_load, composite_load_cancel);
    g_hash_table_unref(table->entries);
    budget_abandon_pool(table->memory);
    uv_close((uv_handle_t *)&table->sweep_timer, on_sweep_timer_closed);
}

const struct scene *entry_table_find_scene(struct entry_table *table, const struct scene_key *scene_key)
{
    struct registry_entry *entry = find_entry(table, scene_key);
    if (!entry || !entry->scene)
        return NULL;
    entry->used_ms = uv_now(table->loop);
    uint64_t age_ms = entry->used_ms - entry->checked_ms;
    if (age_ms >= REFRESH_AHEAD_MS)
        refresh_entry(entry);
    if (age_ms >= CHECK_TTL_MS || !scene_ref_is_current(entry->scene))
        return NULL;
    scene_ref_retain(entry->scene);
    return entry->scene;
}

struct scene_request *entry_table_acquire_scene(struct entry_table *table, const struct scene_key *scene_key,
                                                const struct scene_listener *listener)
{
    struct registry_entry *entry = find_entry(table, scene_key);
    if (!entry) {
        entry = add_entry(table, format_entry_key(scene_key));
        entry->scene_key = *scene_key;
    }
    return add_request(entry, listener);
}

/* An unpublished upload has no scene key, so it gets a private entry that is removed when its load ends. */
struct scene_request *entry_table_validate_upload(struct entry_table *table, const struct upload *upload,
                                                  const struct scene_listener *listener)
{
    struct registry_entry *entry =
        add_entry(table, g_strdup_printf("upload %" G_GUINT64_FORMAT, ++table->validation_count));
    entry->is_validation = true;
    struct scene_source source = {
        .name = upload->name, .path = upload->model_path, .root = upload->directory};
    entry->load =
        scene_load_start(table->loader, &source, NULL, &entry->error,
                         (struct scene_listener){on_load_done, on_load_progress, entry, listener->client_id});
    return add_request(entry, listener);
}

static void invalidate_entry(G_GNUC_UNUSED void *key, void *value, void *name)
{
    struct registry_entry *entry = value;
    bool uses_upload = name_is_equivalent(entry->scene_key.scene, name);
    for (uint32_t i = 0; i < entry->scene_key.added_count; i++)
        uses_upload |= name_is_equivalent(entry->scene_key.added[i].scene, name);
    if (!uses_upload || entry->is_validation)
        return;
    drop_scene(entry);
    entry->error.code = 0;
    entry->superseded = true;
}

void entry_table_invalidate_upload(struct entry_table *table, const char *name)
{
    g_hash_table_foreach(table->entries, invalidate_entry, (void *)name);
}

uint64_t entry_table_get_used_bytes(const struct entry_table *table)
{
    return budget_get_used(table->memory);
}

enum scene_state entry_table_get_state(const struct entry_table *table, const char *name)
{
    struct scene_key scene_key = {0};
    g_strlcpy(scene_key.scene, name, NAME_SIZE);
    const struct registry_entry *entry = find_entry(table, &scene_key);
    if (!entry)
        return SCENE_UNLOADED;
    if (entry->scene)
        return SCENE_READY;
    if (entry->load)
        return SCENE_LOADING;
    return entry->error.code != 0 ? SCENE_FAILED : SCENE_UNLOADED;
}
