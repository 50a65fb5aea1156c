/* The field descriptors of the view. `layers` and `compare.with` are listed for their names and schemas only;
 * view.c merges them. */
#pragma once

#include "common/schema/field_descriptor.h"

#define WORLD_LIMIT 1e9 /* metres from the origin */

extern const char *const view_output_names[]; /* indexed by enum render_output; ends with NULL */

extern const struct field_descriptor view_fields[];   /* struct view */
extern const struct field_descriptor layer_fields[];  /* struct view_layer */
extern const struct field_descriptor camera_fields[]; /* struct view_camera */
extern const struct field_descriptor shadow_fields[]; /* struct view_shadow */
extern const struct field_descriptor site_fields[];   /* struct site */
