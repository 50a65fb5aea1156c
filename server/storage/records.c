#include "server/storage/records.h"

#include <errno.h>
#include <unistd.h>

#include "common/base/limits.h"
#include "common/base/log.h"
#include "server/storage/file_io.h"
#include "server/storage/names.h"

enum { RECORD_VERSION = 1 };

const struct record_kind SCENE_RECORDS = {"scenes", "uploaded scene"};
const struct record_kind VIEW_RECORDS = {"views", "saved view"};
const struct record_kind STUDY_RECORDS = {"studies", "study"};
const struct record_kind WEATHER_RECORDS = {"weather", "weather file"};

static char *format_record_path(const char *data_directory, const struct record_kind *kind, const char *name)
{
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
    return g_strdup_printf("%s/%s/%s.json", data_directory, kind->directory, hash);
}

/* Returns the normalization form of `name` under which a record exists, or else a copy of `name`. */
static char *find_stored_name(const char *data_directory, const struct record_kind *kind, const char *name)
{
    if (g_str_is_ascii(name))
        return g_strdup(name);
    g_autofree char *composed = name_normalize(name, G_NORMALIZE_NFC);
    g_autofree char *decomposed = name_normalize(name, G_NORMALIZE_NFD);
    const char *candidates[] = {name, composed, decomposed};
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++) {
        g_autofree char *path = format_record_path(data_directory, kind, candidates[i]);
        if (access(path, F_OK) == 0)
            return g_strdup(candidates[i]);
    }
    return g_strdup(name);
}

static char *get_record_path(const char *data_directory, const struct record_kind *kind, const char *name)
{
    g_autofree char *stored_name = find_stored_name(data_directory, kind, name);
    return format_record_path(data_directory, kind, stored_name);
}

static const char *get_record_name(const json_t *record)
{
    return json_string_value(json_object_get(record, "name"));
}

bool record_validate_name(const struct record_kind *kind, const char *name, struct error *error)
{
    bool valid = *name && strlen(name) <= LIMIT_NAME_BYTES && g_utf8_validate(name, -1, NULL);
    for (const char *cursor = name; valid && *cursor; cursor = g_utf8_next_char(cursor))
        valid = !g_unichar_iscntrl(g_utf8_get_char(cursor));
    return valid || error_set(error, ERROR_PARAMS,
                              "the %s's name must be 1 to %d bytes of UTF-8 without control characters",
                              kind->display_name, LIMIT_NAME_BYTES);
}

bool record_set_exists_error(const struct record_kind *kind, const char *name, struct error *error)
{
    return error_set(error, ERROR_EXISTS, "the %s \"%s\" exists; choose another name, or set replace to true",
                     kind->display_name, name);
}

static bool set_not_found_error(const struct record_kind *kind, const char *name, struct error *error)
{
    return error_set(error, ERROR_NOT_FOUND, "there is no %s \"%s\"", kind->display_name, name);
}

bool record_put(const char *data_directory, const struct record_kind *kind, const char *name, json_t *fields,
                bool replace, struct error *error)
{
    if (!record_validate_name(kind, name, error))
        return false;
    g_autofree char *stored_name = find_stored_name(data_directory, kind, name);
    json_auto_t *record = json_pack("{si ss}", "version", RECORD_VERSION, "name", stored_name);
    json_object_update(record, fields);
    g_autofree char *text = json_dumps(record, JSON_COMPACT);
    g_autofree char *path = format_record_path(data_directory, kind, stored_name);
    if (file_write_atomically(path, text, replace, error))
        return true;
    return error->code == ERROR_EXISTS && record_set_exists_error(kind, name, error);
}

static json_t *read_record(const char *path, struct error *error)
{
    g_autofree char *text = NULL;
    g_autoptr(GError) read_error = NULL;
    if (!g_file_get_contents(path, &text, NULL, &read_error)) {
        error_set(error, read_error->code == G_FILE_ERROR_NOENT ? ERROR_NOT_FOUND : ERROR_SYSTEM,
                  "cannot read the record file");
        return NULL;
    }
    json_auto_t *record = json_loads(text, 0, NULL);
    json_int_t version = json_integer_value(json_object_get(record, "version"));
    if (version != RECORD_VERSION || !get_record_name(record)) {
        error_set(error, ERROR_SYSTEM, "the record file is %s",
                  version > RECORD_VERSION ? "from a newer shadecast" : "damaged");
        return NULL;
    }
    json_object_del(record, "version");
    return json_incref(record);
}

json_t *record_get(const char *data_directory, const struct record_kind *kind, const char *name,
                   struct error *error)
{
    g_autofree char *path = get_record_path(data_directory, kind, name);
    json_t *record = read_record(path, error);
    if (!record && error->code == ERROR_NOT_FOUND)
        set_not_found_error(kind, name, error);
    else if (!record)
        error_set(error, error->code, "%s \"%s\": %s", kind->display_name, name, error->message);
    return record;
}

static GPtrArray *list_record_paths(const char *data_directory, const struct record_kind *kind)
{
    g_autofree char *directory = g_build_filename(data_directory, kind->directory, NULL);
    GPtrArray *paths = file_list_directory(directory);
    for (guint i = paths->len; i-- > 0;)
        if (!g_str_has_suffix(paths->pdata[i], ".json"))
            g_ptr_array_remove_index_fast(paths, i);
    return paths;
}

size_t record_count(const char *data_directory, const struct record_kind *kind)
{
    g_autoptr(GPtrArray) paths = list_record_paths(data_directory, kind);
    return paths->len;
}

struct list_item {
    char *name;
    void *value;
};

static int compare_item_names(const void *a, const void *b)
{
    return strcmp(((const struct list_item *)a)->name, ((const struct list_item *)b)->name);
}

GPtrArray *record_list(const char *data_directory, const struct record_kind *kind,
                       void *(*convert)(json_t *record, const char *data_directory),
                       GDestroyNotify free_value)
{
    g_autoptr(GPtrArray) paths = list_record_paths(data_directory, kind);
    g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(struct list_item));
    for (guint i = 0; i < paths->len; i++) {
        struct error error;
        json_auto_t *record = read_record(paths->pdata[i], &error);
        void *value = record ? convert(record, data_directory) : NULL;
        if (value)
            g_array_append_vals(items, &(struct list_item){g_strdup(get_record_name(record)), value}, 1);
        else if (!record && error.code != ERROR_NOT_FOUND)
            log_warning("skipping the %s in %s: %s", kind->display_name, (char *)paths->pdata[i],
                        error.message);
    }
    g_array_sort(items, compare_item_names);
    GPtrArray *values = g_ptr_array_new_with_free_func(free_value);
    for (guint i = 0; i < items->len; i++) {
        struct list_item *item = &g_array_index(items, struct list_item, i);
        g_ptr_array_add(values, item->value);
        g_free(item->name);
    }
    return values;
}

bool record_delete(const char *data_directory, const struct record_kind *kind, const char *name,
                   struct error *error)
{
    g_autofree char *path = get_record_path(data_directory, kind, name);
    if (unlink(path) == 0)
        return file_sync_parent(path, error);
    return errno == ENOENT ? set_not_found_error(kind, name, error)
                           : error_set_from_errno(error, "change the data directory");
}

bool record_put_within_limit(const char *data_directory, const struct record_kind *kind, const char *name,
                             json_t *fields, bool replace, size_t max_count, struct error *error)
{
    int lock = data_directory_lock(data_directory, error);
    if (lock < 0)
        return false;
    g_autofree char *path = get_record_path(data_directory, kind, name);
    bool stored = access(path, F_OK) == 0 || record_count(data_directory, kind) < max_count
                      ? record_put(data_directory, kind, name, fields, replace, error)
                      : error_set(error, ERROR_LIMIT,
                                  "cannot store another %s: a server stores at most %zu; delete some first",
                                  kind->display_name, max_count);
    close(lock);
    return stored;
}

static void free_json(void *json)
{
    json_decref(json);
}

json_t *record_list_json(const char *data_directory, const struct record_kind *kind,
                         void *(*convert)(json_t *record, const char *data_directory))
{
    g_autoptr(GPtrArray) values = record_list(data_directory, kind, convert, free_json);
    json_t *list = json_array();
    for (guint i = 0; i < values->len; i++)
        json_array_append(list, values->pdata[i]);
    return list;
}
