#include "server/scene/object_id_table.h"

#include <math.h>
#include <xxhash.h>

#include "server/scene/scene_objects.h"

#define SUFFIX_LENGTH (sizeof "#ffffffff" - 1)
#define SLOT_HAS_SUFFIX 0x80000000U /* the slot's key is the object's id, and otherwise its source id */

/* Open addressing over object indices. The ids stay in the models, so an object costs 17 to 25 bytes. */
struct object_id_table {
    const struct scene *scene;
    uint64_t seed;      /* random, so that a model cannot be made of colliding ids */
    uint32_t slot_mask; /* the slot count - 1 */
    uint32_t *slots;    /* an object index, or 0 */
    /* By object index. */
    uint32_t *next_duplicates; /* the next object with its source id, or 0 */
    uint32_t *suffixes;        /* 0 for none */
    bool *is_first;            /* of the objects with its source id */
};

uint32_t object_id_hash_location(const struct bounds *bounds)
{
    /* The top does not count, so a corrected height keeps the id. The cells are 1 cm wide, and their borders
     * lie between millimeters, where rounding errors do not move a surveyed point across them. */
    const double coordinates[] = {bounds->min[0], bounds->min[1], bounds->min[2], bounds->max[0],
                                  bounds->max[2]};
    int64_t cells[G_N_ELEMENTS(coordinates)];
    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++)
        cells[i] = llround(100 * coordinates[i] + 0.25);
    return (uint32_t)XXH3_64bits(cells, sizeof cells);
}

static const struct object_record *get_record(const struct object_id_table *table, uint32_t index)
{
    const struct scene_model *owner = scene_find_object_model(table->scene, index);
    return &owner->model->objects[index - owner->first_object];
}

static const char *get_source_id(const struct object_id_table *table, uint32_t index)
{
    const struct scene_model *owner = scene_find_object_model(table->scene, index);
    return owner->model->object_ids + owner->model->objects[index - owner->first_object].id_offset;
}

static const char *format_id(const char *source_id, uint32_t suffix, char buffer[UNIQUE_ID_SIZE])
{
    g_snprintf(buffer, UNIQUE_ID_SIZE, "%s#%08x", source_id, suffix);
    return buffer;
}

const char *object_id_table_get_id(const struct object_id_table *table, uint32_t index,
                                   char buffer[UNIQUE_ID_SIZE])
{
    const char *id = get_source_id(table, index);
    return table->suffixes[index] ? format_id(id, table->suffixes[index], buffer) : id;
}

static const char *get_key(const struct object_id_table *table, uint32_t slot, char buffer[UNIQUE_ID_SIZE])
{
    return slot & SLOT_HAS_SUFFIX ? object_id_table_get_id(table, slot & ~SLOT_HAS_SUFFIX, buffer)
                                  : get_source_id(table, slot);
}

/* Linear probing. Returns the slot of `key`, or the empty slot where it belongs. */
static uint32_t *find_slot(const struct object_id_table *table, const char *key)
{
    char buffer[UNIQUE_ID_SIZE];
    for (uint64_t hash = XXH3_64bits_withSeed(key, strlen(key), table->seed);; hash++) {
        uint32_t *slot = &table->slots[hash & table->slot_mask];
        if (*slot == 0 || g_str_equal(get_key(table, *slot, buffer), key))
            return slot;
    }
}

struct object_id_table *object_id_table_create(const struct scene *scene)
{
    uint32_t object_count = scene->metadata->object_count;
    size_t slot_count = (size_t)2 << g_bit_storage(object_count); /* at most 3 keys for 2 objects */
    struct object_id_table *table = g_new(struct object_id_table, 1);
    *table = (struct object_id_table){.scene = scene,
                                      .seed = (uint64_t)g_random_int() << 32 | g_random_int(),
                                      .slot_mask = (uint32_t)slot_count - 1,
                                      .slots = g_new0(uint32_t, slot_count),
                                      .next_duplicates = g_new0(uint32_t, object_count + 1),
                                      .suffixes = g_new0(uint32_t, object_count + 1),
                                      .is_first = g_new0(bool, object_count + 1)};
    for (uint32_t index = object_count; index > 0; index--) {
        uint32_t *slot = find_slot(table, get_source_id(table, index));
        table->next_duplicates[index] = *slot;
        table->is_first[*slot] = false;
        table->is_first[index] = true;
        *slot = index;
    }
    return table;
}

void object_id_table_destroy(struct object_id_table *table)
{
    g_free(table->slots);
    g_free(table->next_duplicates);
    g_free(table->suffixes);
    g_free(table->is_first);
    g_free(table);
}

size_t object_id_table_list_duplicates(const struct object_id_table *table, uint32_t index, uint32_t *indices,
                                       size_t capacity)
{
    if (!table->is_first[index] || !table->next_duplicates[index])
        return 0;
    size_t count = 0;
    for (; index != 0 && count < capacity; index = table->next_duplicates[index])
        indices[count++] = index;
    return count;
}

static uint32_t make_suffix(uint64_t hash)
{
    return MAX((uint32_t)hash, 1);
}

/* Objects with one location get further hashes, in their order. `collision_counts`, by object index, keeps
 * the time linear in their number. */
static void assign_suffix(struct object_id_table *table, uint32_t index, uint64_t hash,
                          uint32_t *collision_counts)
{
    char buffer[UNIQUE_ID_SIZE];
    table->suffixes[index] = make_suffix(hash);
    uint32_t *slot = find_slot(table, object_id_table_get_id(table, index, buffer));
    for (uint32_t first = *slot & ~SLOT_HAS_SUFFIX; *slot != 0;) {
        uint32_t attempt = ++collision_counts[first];
        table->suffixes[index] = make_suffix(XXH3_64bits_withSeed(&attempt, sizeof attempt, hash));
        slot = find_slot(table, object_id_table_get_id(table, index, buffer));
    }
    *slot = index | SLOT_HAS_SUFFIX;
}

static uint32_t get_next_primary(const struct object_id_table *table, GHashTable *copies, uint32_t index)
{
    do
        index = table->next_duplicates[index];
    while (index != 0 && object_copies_get_copy(copies, index).primary != index);
    return index;
}

void object_id_table_assign_suffixes(struct object_id_table *table, GHashTable *copies)
{
    const struct scene_metadata *metadata = table->scene->metadata;
    g_autofree uint32_t *collision_counts = g_new0(uint32_t, metadata->object_count + 1);
    for (uint32_t first = 1; first <= metadata->object_count; first++) {
        if (!table->is_first[first] || !get_next_primary(table, copies, first))
            continue;
        /* Two layers, such as two designs, may have an object at one location. */
        bool spans_layers = false;
        for (uint32_t index = first; index != 0; index = table->next_duplicates[index])
            spans_layers |=
                scene_get_object_layer(table->scene, index) != scene_get_object_layer(table->scene, first);
        for (uint32_t index = first; index != 0; index = get_next_primary(table, copies, index)) {
            const char *layer_name = metadata->layers[scene_get_object_layer(table->scene, index)].name;
            uint64_t hash = get_record(table, index)->location_hash;
            assign_suffix(table, index,
                          spans_layers ? XXH3_64bits_withSeed(layer_name, strlen(layer_name), hash) : hash,
                          collision_counts);
        }
    }
}

/* An id stays valid when the other objects with its source id have left the scene. */
static uint32_t find_by_obsolete_suffix(const struct object_id_table *table, const char *id)
{
    size_t length = strlen(id);
    g_autofree char *source_id = length > SUFFIX_LENGTH ? g_strndup(id, length - SUFFIX_LENGTH) : NULL;
    uint32_t index = source_id ? *find_slot(table, source_id) : 0;
    if (index == 0 || index & SLOT_HAS_SUFFIX || table->suffixes[index])
        return 0;
    char buffer[UNIQUE_ID_SIZE];
    uint32_t suffix = make_suffix(get_record(table, index)->location_hash);
    return g_str_equal(id, format_id(source_id, suffix, buffer)) ? index : 0;
}

struct object_match object_id_table_find(const struct object_id_table *table, const char *id)
{
    uint32_t slot = *find_slot(table, id);
    if (slot == 0)
        return (struct object_match){find_by_obsolete_suffix(table, id), false};
    return (struct object_match){slot & ~SLOT_HAS_SUFFIX, !(slot & SLOT_HAS_SUFFIX) && table->suffixes[slot]};
}
