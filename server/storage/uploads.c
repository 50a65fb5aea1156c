#include "server/storage/uploads.h"

#include <unistd.h>

#include "server/storage/file_io.h"
#include "server/storage/records.h"
#include "server/storage/upload_staging.h"

struct upload *upload_new(const char *data_directory, const char *name, const char *id, const char *file)
{
    struct upload *upload = g_new(struct upload, 1);
    upload->name = g_strdup(name);
    upload->id = g_strdup(id);
    upload->directory = g_build_filename(data_directory, "uploads", id, "files", NULL);
    upload->model_path = g_build_filename(upload->directory, file, NULL);
    return upload;
}

void upload_free(struct upload *upload)
{
    if (!upload)
        return;
    g_free(upload->name);
    g_free(upload->id);
    g_free(upload->directory);
    g_free(upload->model_path);
    g_free(upload);
}

static struct upload *parse_upload_record(const char *data_directory, json_t *record, struct error *error)
{
    const char *name = "", *id, *file;
    if (json_unpack(record, "{ss ss ss}", "name", &name, "upload", &id, "file", &file) == 0 &&
        staging_validate_id(id, error) && staging_validate_path(file, error))
        return upload_new(data_directory, name, id, file);
    error_set(error, ERROR_SYSTEM, "uploaded scene \"%s\": its record is damaged", name);
    return NULL;
}

struct upload *upload_find(const char *data_directory, const char *name, struct error *error)
{
    json_auto_t *record = record_get(data_directory, &SCENE_RECORDS, name, error);
    return record ? parse_upload_record(data_directory, record, error) : NULL;
}

static void *convert_upload_record(json_t *record, const char *data_directory)
{
    struct error ignored;
    return parse_upload_record(data_directory, record, &ignored);
}

GPtrArray *upload_list(const char *data_directory)
{
    return record_list(data_directory, &SCENE_RECORDS, convert_upload_record, (GDestroyNotify)upload_free);
}

bool upload_validate_name(const char *data_directory, const char *name, bool replace, struct error *error)
{
    if (!record_validate_name(&SCENE_RECORDS, name, error))
        return false;
    json_auto_t *existing = record_get(data_directory, &SCENE_RECORDS, name, error);
    return replace || !existing || record_set_exists_error(&SCENE_RECORDS, name, error);
}

void upload_discard(const struct upload *upload)
{
    g_autofree char *directory = g_path_get_dirname(upload->directory);
    file_remove_tree(directory);
}

/* Writes the record of `name`, or deletes it if `fields` is NULL, and removes the previous upload's files. */
static bool update_record(const char *data_directory, const char *name, json_t *fields, bool replace,
                          struct error *error)
{
    int lock = data_directory_lock(data_directory, error);
    if (lock < 0)
        return false;
    struct upload *previous = upload_find(data_directory, name, error);
    bool changed = fields ? record_put(data_directory, &SCENE_RECORDS, name, fields, replace, error)
                          : record_delete(data_directory, &SCENE_RECORDS, name, error);
    close(lock);
    if (changed && previous)
        upload_discard(previous);
    upload_free(previous);
    return changed;
}

bool upload_publish(const char *data_directory, const struct upload *upload, bool replace,
                    struct error *error)
{
    const char *file = upload->model_path + strlen(upload->directory) + 1;
    json_auto_t *fields = json_pack("{ss ss}", "upload", upload->id, "file", file);
    if (!update_record(data_directory, upload->name, fields, replace, error))
        return false;
    staging_remove_lease(upload);
    return true;
}

bool upload_delete(const char *data_directory, const char *name, struct error *error)
{
    return update_record(data_directory, name, NULL, false, error);
}
