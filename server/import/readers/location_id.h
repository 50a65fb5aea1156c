/* Ids for objects to which their file gives none. A row number would name another object once the file is
 * reordered or extended, and a view would then hide the wrong one. */
#pragma once

#include "server/scene/bounds.h"

/* Returns "`prefix`-HASH", from the x and y of `bounds` in the file's coordinates. `min_height` distinguishes
 * stacked objects. The top does not count, so a corrected height keeps the id. The caller frees the result.
 */
char *location_id_create(const char *prefix, const struct bounds *bounds, double min_height);
