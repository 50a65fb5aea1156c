#include "server/storage/saved_views.h"

#include <unistd.h>

#include "common/base/limits.h"
#include "server/storage/file_io.h"
#include "server/storage/records.h"

static bool check_capacity(const char *data_directory, const char *name, struct error *error)
{
    json_auto_t *existing = record_get(data_directory, &VIEW_RECORDS, name, error);
    return existing || record_count(data_directory, &VIEW_RECORDS) < LIMIT_SAVED_VIEWS ||
           error_set(error, ERROR_LIMIT, "a server stores at most %d saved views; delete some first",
                     LIMIT_SAVED_VIEWS);
}

bool saved_view_put(const char *data_directory, const char *name, json_t *view, json_t *document,
                    const char *author, bool replace, struct error *error)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *saved = g_date_time_format(now, "%FT%TZ");
    json_auto_t *fields =
        json_pack("{ss? ss sO sO*}", "author", author, "saved", saved, "view", view, "document", document);
    int lock = data_directory_lock(data_directory, error);
    if (lock < 0)
        return false;
    bool stored = check_capacity(data_directory, name, error) &&
                  record_put(data_directory, &VIEW_RECORDS, name, fields, replace, error);
    close(lock);
    return stored;
}

json_t *saved_view_get(const char *data_directory, const char *name, struct error *error)
{
    return record_get(data_directory, &VIEW_RECORDS, name, error);
}

static void *serialize_record(json_t *record, G_GNUC_UNUSED const char *data_directory)
{
    json_object_del(record, "document");
    return json_dumps(record, JSON_COMPACT);
}

char *saved_view_serialize_all(const char *data_directory)
{
    g_autoptr(GPtrArray) texts = record_list(data_directory, &VIEW_RECORDS, serialize_record, free);
    GString *list = g_string_new("[");
    for (guint i = 0; i < texts->len; i++)
        g_string_append(g_string_append(list, i > 0 ? "," : ""), texts->pdata[i]);
    return g_string_free(g_string_append_c(list, ']'), FALSE);
}

bool saved_view_delete(const char *data_directory, const char *name, struct error *error)
{
    return record_delete(data_directory, &VIEW_RECORDS, name, error);
}
