/* Glass casts no shadow, but a building that is modelled as one translucent volume must. */
#pragma once

#include "server/import/readers/import_context.h"

/* Makes glass opaque according to import->glass_modes. Call it after alpha_mode_resolve_all. */
void glass_objects_resolve_all(struct import_context *import);
