#include "server/storage/names.h"

char *name_normalize(const char *name, GNormalizeMode mode)
{
    return g_utf8_validate(name, -1, NULL) ? g_utf8_normalize(name, -1, mode) : g_strdup(name);
}

gboolean name_is_equivalent(const void *name, const void *other_name)
{
    g_autofree char *normalized = name_normalize(name, G_NORMALIZE_NFD);
    g_autofree char *other_normalized = name_normalize(other_name, G_NORMALIZE_NFD);
    return g_str_equal(normalized, other_normalized);
}

guint name_compute_hash(const void *name)
{
    g_autofree char *normalized = name_normalize(name, G_NORMALIZE_NFD);
    return g_str_hash(normalized);
}
