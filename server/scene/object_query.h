/* Finds the objects of a scene by id, class or text. A query runs in chunks, which may run concurrently. */
#pragma once

#include "server/scene/scene_objects.h"

struct object_query_params {
    const json_t *ids;  /* an array of strings, or NULL for any id */
    int object_class;   /* an enum object_class, or -1 for any */
    const char *search; /* part of the id or of an attribute's name or value, in any letter case; or empty */
};

/* `scene` must outlive the result. Returns NULL with ERROR_PARAMS if an id is unknown. */
struct object_query *object_query_create(const struct scene *scene, const struct object_query_params *params,
                                         struct error *error);
void object_query_destroy(struct object_query *query);

/* At least 1. */
size_t object_query_get_chunk_count(const struct object_query *query);
/* Takes a few milliseconds. */
void object_query_run_chunk(struct object_query *query, size_t chunk);

/* Call after every chunk has run. Returns a new {total, objects} with at most `limit` matches from `offset`,
 * by ascending index, or NULL on failure. It has fewer if their attributes are large. */
json_t *object_query_describe_matches(const struct object_query *query, size_t offset, size_t limit,
                                      struct error *error);
