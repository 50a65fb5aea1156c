#include "server/commands/capture/manifest.h"

#include <errno.h>
#include <unistd.h>

#include "common/base/log.h"
#include "server/commands/capture/manifest_file.h"

/* Another shard holds this one's lock briefly in capture_manifest_finish(). */
enum { LOCK_TIMEOUT_MS = 2000 };

struct capture_manifest {
    struct manifest_file *own_file;
    GPtrArray *other_files;  /* the directory's other manifests, as they were at the start */
    GHashTable *added_names; /* the images for which capture_manifest_add() was called */
    stale_entry_predicate *is_stale;
    void *user;
};

/* Returns a new array of the directory's other manifests, which are not yet read. */
static GPtrArray *list_other_files(const struct manifest_file *own_file)
{
    GPtrArray *files = g_ptr_array_new_with_free_func((GDestroyNotify)manifest_file_free);
    g_autoptr(GDir) listing = g_dir_open(own_file->directory, 0, NULL);
    g_autoptr(GRegex) pattern = g_regex_new("^manifest(-\\d+-of-\\d+)?\\.jsonl$", G_REGEX_RAW, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        if (g_regex_match(pattern, name, 0, NULL) && !g_str_equal(name, own_file->name))
            g_ptr_array_add(files, manifest_file_create(own_file->directory, name));
    return files;
}

static bool open_own_file(struct manifest_file *file, bool overwrite, struct error *error)
{
    if (!manifest_file_lock(file, LOCK_TIMEOUT_MS, error))
        return false;
    if (manifest_file_read(file)) {
        if (manifest_file_is_appendable(file))
            return true;
    } else if (overwrite) {
        g_tree_remove_all(file->lines);
    } else {
        return error_set(
            error, ERROR_EXISTS,
            "%s is not a manifest that this shadecast can read; choose another --out, or replace it "
            "with --overwrite",
            file->path);
    }
    return manifest_file_replace(file, error) && manifest_file_lock(file, LOCK_TIMEOUT_MS, error);
}

struct capture_manifest *capture_manifest_open(const char *directory, size_t shard_index, size_t shard_count,
                                               bool overwrite, struct error *error)
{
    g_autofree char *name = shard_count == 1
                                ? g_strdup("manifest.jsonl")
                                : g_strdup_printf("manifest-%zu-of-%zu.jsonl", shard_index, shard_count);
    struct capture_manifest *manifest = g_new0(struct capture_manifest, 1);
    manifest->own_file = manifest_file_create(directory, name);
    manifest->other_files = list_other_files(manifest->own_file);
    manifest->added_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < manifest->other_files->len; i++)
        manifest_file_read(manifest->other_files->pdata[i]);
    if (open_own_file(manifest->own_file, overwrite, error))
        return manifest;
    capture_manifest_close(manifest);
    return NULL;
}

json_t *capture_manifest_find(const struct capture_manifest *manifest, const char *file)
{
    return manifest_file_find(manifest->own_file, file);
}

json_t *capture_manifest_find_all(const struct capture_manifest *manifest, const char *file)
{
    json_t *entries = json_array();
    for (guint i = 0; i <= manifest->other_files->len; i++) {
        json_t *entry =
            manifest_file_find(i ? manifest->other_files->pdata[i - 1] : manifest->own_file, file);
        if (entry)
            json_array_append_new(entries, entry);
    }
    return entries;
}

bool capture_manifest_add(struct capture_manifest *manifest, json_t *entry, struct error *error)
{
    g_hash_table_add(manifest->added_names, g_strdup(json_string_value(json_object_get(entry, "file"))));
    return manifest_file_append(manifest->own_file, entry, error);
}

/* Returns the line that the entry for `image_name` should have, or NULL to remove it. Free it with g_free. */
static char *create_updated_line(const struct capture_manifest *manifest, const char *image_name,
                                 const char *line, bool *is_stale)
{
    if (g_hash_table_contains(manifest->added_names, image_name))
        return g_strdup(g_tree_lookup(manifest->own_file->lines, image_name));
    json_auto_t *entry = json_loads(line, 0, NULL);
    if (!json_is_true(json_object_get(entry, "stale")) && !manifest->is_stale(manifest->user, entry))
        return g_strdup(line);
    g_autofree char *path = g_build_filename(manifest->own_file->directory, image_name, NULL);
    if (access(path, F_OK) != 0 && errno == ENOENT)
        return NULL;
    *is_stale = true;
    json_object_set_new(entry, "stale", json_true());
    return json_dumps(entry, JSON_COMPACT);
}

struct manifest_update {
    bool has_changes;
    size_t stale_count;
    const char *first_stale_name; /* a key of the file's `lines` */
};

/* Changes only `file->lines`. */
static struct manifest_update update_lines(const struct capture_manifest *manifest,
                                           struct manifest_file *file)
{
    struct manifest_update update = {0};
    for (GTreeNode *node = g_tree_node_first(file->lines), *next_node; node; node = next_node) {
        next_node = g_tree_node_next(node);
        const char *image_name = g_tree_node_key(node);
        bool is_stale = false;
        char *line = create_updated_line(manifest, image_name, g_tree_node_value(node), &is_stale);
        update.has_changes |= g_strcmp0(line, g_tree_node_value(node)) != 0;
        if (is_stale && update.stale_count++ == 0)
            update.first_stale_name = image_name;
        if (line)
            g_tree_insert(file->lines, g_strdup(image_name), line); /* keeps the existing key */
        else
            g_tree_remove(file->lines, image_name);
    }
    return update;
}

static void report_stale_entries(const struct manifest_file *file, const struct manifest_update *update)
{
    if (update->stale_count)
        log_warning("%s: images of an earlier scene, weather or views file are marked \"stale\" (%zu, "
                    "starting with %s); "
                    "capture them again, or delete them",
                    file->path, update->stale_count, update->first_stale_name);
}

static bool update_other_file(const struct capture_manifest *manifest, struct manifest_file *file,
                              struct error *error)
{
    /* The lock delays the start of the file's shard, so it is taken only if there is something to write. */
    if (!manifest_file_read(file))
        return true;
    struct manifest_update update = update_lines(manifest, file);
    if (update.has_changes) {
        /* A running shard updates its manifest when it finishes. */
        if (!manifest_file_lock(file, 0, error))
            return error->code == ERROR_BUSY;
        if (!manifest_file_read(file))
            return true;
        update = update_lines(manifest, file);
        if (!manifest_file_replace(file, error))
            return false;
    }
    report_stale_entries(file, &update);
    return true;
}

bool capture_manifest_finish(struct capture_manifest *manifest, stale_entry_predicate *is_stale, void *user,
                             struct error *error)
{
    manifest->is_stale = is_stale;
    manifest->user = user;
    struct manifest_update update = update_lines(manifest, manifest->own_file);
    if (!manifest_file_replace(manifest->own_file, error))
        return false;
    report_stale_entries(manifest->own_file, &update);

    /* Listed again, because a shard may have started after this one. */
    g_autoptr(GPtrArray) files = list_other_files(manifest->own_file);
    for (; files->len; g_ptr_array_remove_index_fast(files, 0))
        if (!update_other_file(manifest, files->pdata[0], error))
            return false;
    return true;
}

void capture_manifest_close(struct capture_manifest *manifest)
{
    if (!manifest)
        return;
    manifest_file_free(manifest->own_file);
    g_ptr_array_unref(manifest->other_files);
    g_hash_table_unref(manifest->added_names);
    g_free(manifest);
}
