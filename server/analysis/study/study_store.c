#include "server/analysis/study/study_store.h"

#include "common/base/limits.h"
#include "server/storage/records.h"

bool study_store_put(const char *data_directory, const char *name, json_t *document, bool replace,
                     struct error *error)
{
    json_auto_t *fields = json_pack("{sO}", "study", document);
    return record_put_within_limit(data_directory, &STUDY_RECORDS, name, fields, replace, LIMIT_SAVED_STUDIES,
                                   error);
}

json_t *study_store_get(const char *data_directory, const char *name, struct error *error)
{
    return record_get(data_directory, &STUDY_RECORDS, name, error);
}

static void *summarize_record(json_t *record, G_GNUC_UNUSED const char *data_directory)
{
    json_t *study = json_object_get(record, "study");
    return json_pack("{sO sO? sO?}", "name", json_object_get(record, "name"), "title",
                     json_object_get(study, "title"), "scene",
                     json_object_get(json_object_get(study, "view"), "scene"));
}

json_t *study_store_list(const char *data_directory)
{
    return record_list_json(data_directory, &STUDY_RECORDS, summarize_record);
}

bool study_store_delete(const char *data_directory, const char *name, struct error *error)
{
    return record_delete(data_directory, &STUDY_RECORDS, name, error);
}
