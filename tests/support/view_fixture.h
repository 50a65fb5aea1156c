/* Fixtures for view tests: single-quoted JSON and scene metadata. */
#pragma once

#include "common/view/resolve.h"

/* Replaces single quotes with double quotes and returns new JSON. Aborts on a parse error. */
json_t *parse_quoted_json(const char *text);

/* 200 m by 100 m and 30 m high, far from the origin, without site or ground. Its layers are `town` and
 * `tower`. */
const struct scene_metadata *get_town_metadata(void);
