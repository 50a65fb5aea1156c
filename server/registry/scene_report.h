/* Merges the import reports of a scene's files into the report of scene.info. */
#pragma once

#include <jansson.h>

/* `report` has "warnings" and "models". The first file of a layer describes it there. `file_name` prefixes
 * the file's warnings unless it is NULL. */
void scene_report_add_file(json_t *report, const char *layer_name, const char *layer_model,
                           const char *file_name, const char *file_report);

/* Returns a new report without files. `plan_report` is that of the scene file's own import. */
json_t *scene_report_create(const char *plan_report);
/* Takes ownership of the string `warning`. */
void scene_report_add_warning(json_t *report, json_t *warning);
