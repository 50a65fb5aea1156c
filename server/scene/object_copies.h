/* Finds the objects that several files of one layer repeat or share, as tiled data does with a building on a
 * tile's border. Each file's record is a copy, and users see only the first copy, the primary. Thread-safe
 * once created. */
#pragma once

#include <glib.h>

#include "server/scene/object_id_table.h"

struct object_copy {
    uint32_t primary; /* the least object index of the copies */
    uint32_t next;    /* the object index of the next copy, in a cycle */
    bool is_repeat;   /* it has the bounds of an earlier copy, so it is not a further piece of the object */
};

/* Returns a new table for object_copies_get_copy. Reads the prepared files, and returns NULL if that fails.
 * `secondary_count` is set to the count of the copies that are not primary. */
GHashTable *object_copies_find(const struct scene *scene, const struct object_id_table *id_table,
                               uint32_t *secondary_count, struct error *error);

/* An object without copies is its own `primary` and `next`. */
struct object_copy object_copies_get_copy(GHashTable *copies, uint32_t index);
