/* Reads the importer's report, as scene.info returns it. */
#pragma once

#include <jansson.h>

typedef void import_warning_visitor(void *context, const char *label, const char *warning);

/* Calls `visit` for every warning, including those of a scene file's layers. `label` names the scene. */
void import_report_visit_warnings(json_t *report, const char *label, import_warning_visitor *visit,
                                  void *context);
