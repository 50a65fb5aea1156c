/* Builds a study document from a file and the command line, before any server starts. */
#pragma once

#include <glib.h>
#include <jansson.h>

#include "common/base/error.h"

/* Raw option values. An omitted string is NULL, and an omitted number NaN. See docs/sun-studies.md. */
struct study_options {
    char **paths; /* the positional arguments: at most one study document, and models */
    char *output_directory, *title, *author, *site, *zone, *dates, *times, *view, *standard, *weather;
    char *box, *proposal, *layer, *at, *frame;
    char **removed_ids, **removal_positions, **areas, **area_files, **window_files;
    double rotation, required_hours, required_percent, step_minutes, min_elevation, width;
    gboolean roofs, uses_map_axes, overwrite;
};

/* A document, and the files that it referred to. */
struct study_input {
    json_t *document;                     /* without the areas and windows of `files` */
    GPtrArray *models;                    /* paths, for a private server; ends with NULL */
    GPtrArray *area_files, *window_files; /* paths */
    json_t *removal_positions;            /* [x, z] of further buildings that the last scenario removes */
    char *weather_file;                   /* or NULL */
    char *name;                           /* of the document, or else of the scene */
};

/* Whether a positional argument is a study document, and not a model. */
bool study_is_document_path(const char *path);

/* Call study_input_clear() even on failure. */
bool study_input_init(struct study_input *input, const struct study_options *options, struct error *error);
void study_input_clear(struct study_input *input);

/* Rewrites an error about the document to name the option that set the field. */
void study_options_explain_error(const struct study_options *options, struct error *error);
