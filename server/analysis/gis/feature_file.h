/* Reads GeoJSON, WKT and CSV into one form. Thread-safe. */
#pragma once

#include <jansson.h>

#include "common/base/error.h"

struct feature_file {
    /* Each is {label, properties, geometry}. `label` names its line or number for messages, the keys of
     * `properties` are in lower case without spaces or units, and `geometry` is GeoJSON. */
    json_t *features;
    int epsg_code; /* as the file declares it; 0 if it does not */
};

/* Recognizes the format by the content. Reads at most `max_count` features, and fails if there are more. On
 * success, release `features`. */
bool feature_file_parse(struct feature_file *file, const char *text, size_t size, size_t max_count,
                        struct error *error);

/* Borrows the first property of `names`, which ends with NULL, that is neither null nor empty. */
json_t *feature_find_property(json_t *feature, const char *const *names);
/* Reads a number, or text such as "12,5" or "180°". */
bool feature_read_number(json_t *value, double *number);

extern const char *const feature_height_names[];
