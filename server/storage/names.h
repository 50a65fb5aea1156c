/* Comparison of the names that users give to scenes and records. Thread-safe. */
#pragma once

#include <glib.h>

/* A GEqualFunc and GHashFunc for Unicode canonical equivalence: a file name from macOS is often decomposed
 * (NFD), and the same name from a keyboard is composed (NFC). Invalid UTF-8 is compared by its bytes. */
gboolean name_is_equivalent(const void *name, const void *other_name);
guint name_compute_hash(const void *name);

/* Returns `name` in the normalization form `mode`, or a copy if it is invalid UTF-8. Free it with g_free. */
char *name_normalize(const char *name, GNormalizeMode mode);
