#include "server/scene/scene_objects.h"

#include <float.h>

#include "common/schema/field_descriptor.h"
#include "server/scene/bounds.h"
#include "server/scene/field_checks.h"
#include "server/scene/format.h"
#include "server/scene/scene_storage.h"

#define LOD_LIMIT_MARGIN 0.999F /* keeps rounding on the GPU from selecting the merged clusters */

static const struct object_id_table *get_id_table(const struct scene *scene)
{
    return scene_storage_from_metadata(scene->metadata)->id_table;
}

static const char *get_added_layer_name(const struct scene_storage *storage, uint32_t part)
{
    return storage->metadata.layers[storage->parts[0]->metadata->layer_count + part - 1].name;
}

struct object_copy scene_get_object_copy(const struct scene *scene, uint32_t index)
{
    const struct scene_storage *storage = scene_storage_from_metadata(scene->metadata);
    if (storage->id_table)
        return object_copies_get_copy(storage->copies, index);
    uint32_t part = 0, preceding_count = 0;
    while (part + 1 < storage->part_count &&
           index > preceding_count + storage->parts[part]->metadata->object_count)
        preceding_count += storage->parts[part++]->metadata->object_count;
    struct object_copy copy = object_copies_get_copy(
        scene_storage_from_metadata(storage->parts[part]->metadata)->copies, index - preceding_count);
    copy.primary += preceding_count;
    copy.next += preceding_count;
    return copy;
}

void scene_map_to_primary_objects(const struct scene *scene, uint32_t *indices, size_t count)
{
    uint32_t previous = 0, primary = 0;
    for (size_t i = 0; i < count; i++) {
        if (indices[i] != previous)
            primary = scene_get_object_copy(scene, previous = indices[i]).primary;
        indices[i] = primary;
    }
}

static struct object_match match_id(const struct scene *scene, const char *id)
{
    const struct scene_storage *storage = scene_storage_from_metadata(scene->metadata);
    if (storage->id_table)
        return object_id_table_find(storage->id_table, id);

    struct object_match match = object_id_table_find(get_id_table(storage->parts[0]), id);
    uint32_t preceding_count = 0;
    for (uint32_t part = 1; part < storage->part_count && match.index == 0; part++) {
        preceding_count += storage->parts[part - 1]->metadata->object_count;
        const char *layer_name = get_added_layer_name(storage, part);
        size_t length = strlen(layer_name);
        if (strncmp(id, layer_name, length) == 0 && id[length] == '/')
            match = object_id_table_find(get_id_table(storage->parts[part]), id + length + 1);
        match.index += match.index > 0 ? preceding_count : 0;
    }
    return match;
}

uint32_t scene_find_object(const struct scene *scene, const char *id, struct error *error)
{
    struct object_match match = match_id(scene, id);
    if (match.is_ambiguous) {
        g_autofree char *example = scene_copy_object_id(scene, match.index);
        error_set(error, ERROR_PARAMS,
                  "several objects of the scene have the id \"%.100s\", so it needs a suffix, as in \"%s\"; "
                  "scene.objects lists the ids",
                  id, example);
        return 0;
    }
    if (match.index == 0)
        error_set(error, ERROR_PARAMS,
                  "the scene has no object with the id \"%.300s\"; scene.objects lists the ids", id);
    return match.index;
}

char *scene_copy_object_id(const struct scene *scene, uint32_t index)
{
    const struct scene_storage *storage = scene_storage_from_metadata(scene->metadata);
    char buffer[UNIQUE_ID_SIZE];
    if (storage->id_table)
        return g_strdup(object_id_table_get_id(storage->id_table, index, buffer));

    uint32_t part = 0;
    while (index > storage->parts[part]->metadata->object_count)
        index -= storage->parts[part++]->metadata->object_count;
    const char *id = object_id_table_get_id(get_id_table(storage->parts[part]), index, buffer);
    return part == 0 ? g_strdup(id) : g_strconcat(get_added_layer_name(storage, part), "/", id, NULL);
}

enum object_class scene_get_object_class(const struct scene *scene, uint32_t index)
{
    const struct scene_model *owner = scene_find_object_model(scene, index);
    return owner->model->objects[index - owner->first_object].object_class;
}

uint32_t scene_get_object_layer(const struct scene *scene, uint32_t index)
{
    const struct scene_model *owner = scene_find_object_model(scene, index);
    return owner->layer +
           (owner->merges_layers ? 0 : owner->model->objects[index - owner->first_object].layer);
}

/* `object` may be object_count, which gives the end of the stream. */
static uint64_t get_details_offset(const struct prepared_model *model, uint32_t object)
{
    return object < model->object_count ? model->objects[object].details_offset : model->detail_bytes;
}

void object_reader_clear(struct object_reader *reader)
{
    g_clear_pointer(&reader->bytes, g_free);
    reader->model = NULL;
}

/* Buffers bytes [start, end) of the model's details, and reads ahead to the end of a block. */
static bool fill_buffer(struct object_reader *reader, const struct prepared_model *model, uint64_t start,
                        uint64_t end, struct error *error)
{
    if (reader->model == model && start >= reader->start && end <= reader->end)
        return true;
    reader->start = start / PAGE_MAX_BYTES * PAGE_MAX_BYTES;
    reader->end = MIN((end + PAGE_MAX_BYTES - 1) / PAGE_MAX_BYTES * PAGE_MAX_BYTES, model->detail_bytes);
    reader->bytes = g_realloc(reader->bytes, reader->end - reader->start);
    bool succeeded =
        prepared_model_read_details(model, reader->start, reader->end - reader->start, reader->bytes, error);
    reader->model = succeeded ? model : NULL;
    return succeeded;
}

bool object_reader_read_details(struct object_reader *reader, uint32_t index, struct object_details *details,
                                struct error *error)
{
    const struct scene_model *owner = scene_find_object_model(reader->scene, index);
    const struct prepared_model *model = owner->model;
    uint64_t start = get_details_offset(model, index - owner->first_object);
    uint64_t end = get_details_offset(model, index - owner->first_object + 1);
    if (!fill_buffer(reader, model, start, end, error))
        return false;

    struct format_object_details stored;
    const char *bytes = reader->bytes + (start - reader->start);
    memcpy(&stored, bytes, sizeof stored);
    if (!field_check_bounds("bounds", &stored.bounds, error))
        return error_set(error, ERROR_MODEL, "object %u: %s", index, error->message);
    size_t attribute_bytes = end - start - sizeof stored;
    *details = (struct object_details){
        .bounds = bounds_translate(&stored.bounds, owner->offset),
        .attributes =
            attribute_bytes > 0 ? g_strndup(bytes + sizeof stored, attribute_bytes) : g_strdup("{}"),
    };
    return true;
}

/* Extends `bounds` by the other pieces of the object `primary`. */
static bool merge_piece_bounds(const struct scene *scene, uint32_t primary, struct bounds *bounds,
                               struct error *error)
{
    for (uint32_t index = primary; (index = scene_get_object_copy(scene, index).next) != primary;) {
        struct object_details details = {0};
        if (scene_get_object_copy(scene, index).is_repeat)
            continue;
        if (!scene_read_object_details(scene, index, &details, error))
            return false;
        bounds_merge(bounds, &details.bounds);
        g_free(details.attributes);
    }
    return true;
}

json_t *object_reader_describe_object(struct object_reader *reader, uint32_t index, struct error *error)
{
    const struct scene *scene = reader->scene;
    index = scene_get_object_copy(scene, index).primary;
    struct object_details details = {0};
    if (!object_reader_read_details(reader, index, &details, error))
        return NULL;
    json_auto_t *attributes = json_loads(details.attributes, JSON_ALLOW_NUL, NULL);
    g_free(details.attributes);
    if (!json_is_object(attributes)) {
        error_set(error, ERROR_MODEL, "object %u: attributes are not a JSON object", index);
        return NULL;
    }
    if (!merge_piece_bounds(scene, index, &details.bounds, error))
        return NULL;
    g_autofree char *id = scene_copy_object_id(scene, index);
    return json_pack("{ss sI ss ss s{so so} sO}", "id", id, "index", (json_int_t)index, "layer",
                     scene->metadata->layers[scene_get_object_layer(scene, index)].name, "class",
                     object_class_names[scene_get_object_class(scene, index)], "bounds", "min",
                     vector_to_json(details.bounds.min), "max", vector_to_json(details.bounds.max),
                     "attributes", attributes);
}

bool scene_read_object_details(const struct scene *scene, uint32_t index, struct object_details *details,
                               struct error *error)
{
    struct object_reader reader = {.scene = scene};
    bool succeeded = object_reader_read_details(&reader, index, details, error);
    object_reader_clear(&reader);
    return succeeded;
}

json_t *scene_describe_object(const struct scene *scene, uint32_t index, struct error *error)
{
    struct object_reader reader = {.scene = scene};
    json_t *description = object_reader_describe_object(&reader, index, error);
    object_reader_clear(&reader);
    return description;
}

static void set_bit(uint32_t *bits, uint32_t index)
{
    bits[index / 32] |= 1U << index % 32;
}

uint32_t *scene_create_hidden_bits(const struct scene *scene, const struct object_filter *filter)
{
    if (!object_filter_hides_any(filter))
        return NULL;
    uint32_t *bits = g_new0(uint32_t, scene->metadata->object_count / 32 + 1);
    for (size_t i = 0; i < filter->hidden.count; i++)
        set_bit(bits, filter->hidden.indices[i]);
    for (uint32_t m = 0; filter->hidden_classes != 0 && m < scene->model_count; m++) {
        const struct scene_model *owner = &scene->models[m];
        for (uint32_t i = 0; i < owner->model->object_count; i++)
            if (filter->hidden_classes >> owner->model->objects[i].object_class & 1)
                set_bit(bits, owner->first_object + i);
    }
    return bits;
}

float scene_tile_get_lod_limit(const struct scene_tile *tile, uint32_t mesh, const uint32_t *hidden_bits)
{
    const struct Mesh *record = &tile->model->meshes[mesh];
    const struct merged_object *merged = tile->model->merged_objects + record->first_merged_object;
    for (uint32_t i = 0; hidden_bits && i < record->merged_object_count; i++)
        if (hidden_bits_contain(hidden_bits, tile->first_object + merged[i].object))
            return LOD_LIMIT_MARGIN * merged[i].error;
    return FLT_MAX;
}
