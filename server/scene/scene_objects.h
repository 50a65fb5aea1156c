/* The objects of a scene. An object index is from 1 to metadata->object_count. Thread-safe. */
#pragma once

#include "server/scene/object_copies.h"

/* Returns the index of the object `id`, which is that of its primary copy. Returns 0 and sets `error` if
 * `id` is unknown or ambiguous. */
uint32_t scene_find_object(const struct scene *scene, const char *id, struct error *error);
/* Returns the id, which is unique in the scene; that of an object in an added layer starts with "LAYER/".
 * Free it with g_free. */
char *scene_copy_object_id(const struct scene *scene, uint32_t index);
enum object_class scene_get_object_class(const struct scene *scene, uint32_t index);
uint32_t scene_get_object_layer(const struct scene *scene, uint32_t index);

struct object_copy scene_get_object_copy(const struct scene *scene, uint32_t index);
/* Replaces each of `indices`, which may be 0, by that of its primary copy. */
void scene_map_to_primary_objects(const struct scene *scene, uint32_t *indices, size_t count);

struct object_details {
    struct bounds bounds; /* in world space, before the view's layer transform */
    char *attributes;     /* a JSON object as text; free it with g_free */
};

/* These two read the prepared file. */
bool scene_read_object_details(const struct scene *scene, uint32_t index, struct object_details *details,
                               struct error *error);
/* Returns a new {id, index, layer, class, bounds, attributes}, or NULL on failure. It describes the primary
 * copy, with the bounds of all copies. */
json_t *scene_describe_object(const struct scene *scene, uint32_t index, struct error *error);

/* The same for many objects, with a buffer that makes ascending indices fast. Zero all but `scene`. */
struct object_reader {
    const struct scene *scene;
    const struct prepared_model *model;
    uint64_t start, end;
    char *bytes;
};

bool object_reader_read_details(struct object_reader *reader, uint32_t index, struct object_details *details,
                                struct error *error);
json_t *object_reader_describe_object(struct object_reader *reader, uint32_t index, struct error *error);
void object_reader_clear(struct object_reader *reader);

/* Returns object_count / 32 + 1 words, in which bit `index` is set for each object that `filter` hides, or
 * NULL if `filter` is empty. Free it with g_free. */
uint32_t *scene_create_hidden_bits(const struct scene *scene, const struct object_filter *filter);

static inline bool hidden_bits_contain(const uint32_t *hidden_bits, uint32_t index)
{
    return hidden_bits && hidden_bits[index / 32] >> index % 32 & 1;
}

/* Returns the greatest LOD threshold, in mesh units, at which `mesh` draws no hidden object merged with other
 * objects, or FLT_MAX. It applies to the instances whose `object` is NO_INDEX. `hidden_bits` may be NULL. */
float scene_tile_get_lod_limit(const struct scene_tile *tile, uint32_t mesh, const uint32_t *hidden_bits);

/* Returns the object index of a triangle of `instance`, whose cluster or mesh gives it `mesh_object`. */
static inline uint32_t scene_tile_get_object(const struct scene_tile *tile, const struct Instance *instance,
                                             uint32_t mesh_object)
{
    return tile->first_object + (instance->object != NO_INDEX ? instance->object : mesh_object);
}
