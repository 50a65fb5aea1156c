/* Shows the importer's warnings on the terminal, so that no command hides how a model was read. */
#pragma once

#include <jansson.h>

/* Logs every warning in `report`, which is that of scene.info, including those of a scene file's layers. */
void import_warnings_log(const char *scene_name, json_t *report);
