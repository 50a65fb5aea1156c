/* Gives the objects of a scene's models unique ids, and finds them by id. If several objects have the source
 * id "a", each becomes "a#HASH", by its location. A sequence number would name another object once a file is
 * added or reordered. Thread-safe after object_id_table_assign_suffixes. */
#pragma once

#include <glib.h>

#include "server/scene/scene.h"

#define UNIQUE_ID_SIZE (OBJECT_ID_MAX_BYTES + sizeof "#ffffffff")

/* For object_record.location_hash. Saved views store it in ids, so the result must never change. */
uint32_t object_id_hash_location(const struct bounds *bounds);

/* `scene` must outlive the table. */
struct object_id_table *object_id_table_create(const struct scene *scene);
void object_id_table_destroy(struct object_id_table *table);

/* If `index` is the first of several objects with its source id, writes the indices of the first `capacity`
 * of them, ascending, and returns their count. Otherwise returns 0. */
size_t object_id_table_list_duplicates(const struct object_id_table *table, uint32_t index, uint32_t *indices,
                                       size_t capacity);
/* Call once, before the functions below. `copies` is from object_copies_find; only primary copies get ids. */
void object_id_table_assign_suffixes(struct object_id_table *table, GHashTable *copies);

struct object_match {
    uint32_t index;    /* or 0 */
    bool is_ambiguous; /* the id lacks its suffix, and `index` is the first of its objects */
};

struct object_match object_id_table_find(const struct object_id_table *table, const char *id);
/* Returns the id of the object `index`. The result may point into `buffer`. */
const char *object_id_table_get_id(const struct object_id_table *table, uint32_t index,
                                   char buffer[UNIQUE_ID_SIZE]);
