/* The scene-independent methods `sun.position` and `sun.day`. Each function validates `params` against its
 * descriptor table and returns new JSON, or NULL on failure. */
#pragma once

#include "common/schema/field_descriptor.h"

extern const struct field_descriptor sun_position_params[], sun_day_params[];

/* {time, site} gives {azimuth, elevation}. */
json_t *sun_query_position(json_t *params, struct error *error);

/* {date, zone, site} gives {start, end, sunrise, sunset, path: [{time, azimuth, elevation}]}: the local day,
 * with the sun every ten minutes, azimuths from true north, and times in RFC 3339 with the zone's offset. */
json_t *sun_query_day(json_t *params, struct error *error);
