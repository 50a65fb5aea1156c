#include "server/import/readers/location_id.h"

#include <glib.h>

#define HASH_DIGIT_COUNT 12

/* Saved views store these ids, so the hashed text must never change. Nine significant digits resolve 1 cm on
 * a map or 10 cm in degrees, and ignore the rounding of a format conversion. */
char *location_id_create(const char *prefix, const struct bounds *bounds, double min_height)
{
    g_autofree char *location = g_strdup_printf("%.9g %.9g %.9g %.9g %.2f", bounds->min[0], bounds->min[1],
                                                bounds->max[0], bounds->max[1], min_height);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, location, -1);
    return g_strdup_printf("%s-%.*s", prefix, HASH_DIGIT_COUNT, hash);
}
