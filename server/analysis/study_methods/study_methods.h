/* The study methods; see request.h. `params` has the document as `study`. */
#pragma once

#include "server/analysis/request.h"

extern const struct field_descriptor study_parse_params[];

/* Initializes the view whose scene a study needs: the existing site, with every proposal as a hidden layer.
 * `memory_bytes` receives an estimate for study_run with files. It is quick enough for the event loop. On
 * failure `view` needs no cleanup. */
bool study_create_view(struct view *view, json_t *document, const char *default_scene, size_t *memory_bytes,
                       struct error *error);
/* Validates all of a document that does not depend on its scene. */
bool study_validate_document(json_t *document, const char *default_scene, struct error *error);

/* A payload is an EPW file, which replaces the document's weather. */
json_t *study_run(struct analysis_request *request);
json_t *study_resolve(struct analysis_request *request);
json_t *study_parse_input(struct analysis_request *request);
