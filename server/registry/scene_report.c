#include "server/registry/scene_report.h"

#include <glib.h>
#include <stdint.h>

#define MAX_WARNINGS 30 /* the others are only counted */

static void add_to_counter(json_t *object, const char *key, json_int_t amount)
{
    if (amount > 0)
        json_object_set_new(
            object, key,
            json_integer(json_integer_value(json_object_get(object, key)) + MIN(amount, INT32_MAX)));
}

void scene_report_add_warning(json_t *report, json_t *warning)
{
    json_t *warnings = json_object_get(report, "warnings");
    if (json_array_size(warnings) >= MAX_WARNINGS || json_array_append(warnings, warning) != 0)
        add_to_counter(report, "more_warnings", 1);
    json_decref(warning);
}

/* `prefix` may be NULL. */
static void copy_warnings(json_t *report, const json_t *source, const char *prefix)
{
    const json_t *warnings = json_object_get(source, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        const char *text = json_string_value(json_array_get(warnings, i));
        scene_report_add_warning(report,
                                 text && prefix ? json_sprintf("%s: %s", prefix, text) : json_string(text));
    }
    add_to_counter(report, "more_warnings", json_integer_value(json_object_get(source, "more_warnings")));
}

json_t *scene_report_create(const char *plan_report)
{
    json_t *report = json_pack("{s[] ss s{}}", "warnings", "format", "scene file", "models");
    json_auto_t *source = json_loads(plan_report, 0, NULL);
    copy_warnings(report, source, NULL);
    return report;
}

void scene_report_add_file(json_t *report, const char *layer_name, const char *layer_model,
                           const char *file_name, const char *file_report)
{
    json_auto_t *source = json_loads(file_report, 0, NULL);
    copy_warnings(report, source, file_name ? file_name : layer_name);

    json_t *models = json_object_get(report, "models");
    if (!json_object_get(models, layer_name))
        json_object_set_new(models, layer_name, json_pack("{ss}", "model", layer_model));
    json_t *layer = json_object_get(models, layer_name);
    json_object_del(source, "warnings");
    json_object_del(source, "more_warnings");
    json_object_del(source, "files");
    json_object_update_missing(layer, source);
    add_to_counter(layer, "files", 1);
}
