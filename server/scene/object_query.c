#include "server/scene/object_query.h"

#include <glib.h>
#include <stdatomic.h>

#define OBJECTS_PER_CHUNK 4096        /* a multiple of 32, so that chunks share no word of `matches` */
#define MAX_ATTRIBUTE_BYTES (8 << 20) /* a result ends with the object that exceeds it */

struct object_query {
    const struct scene *scene;
    int object_class;
    char *search;      /* case-folded */
    uint32_t *matches; /* a bit for each object index: the candidates, and after a chunk its matches */
    atomic_bool has_failed;
    struct error error;
};

static size_t count_words(const struct scene *scene)
{
    return scene->metadata->object_count / 32 + 1;
}

struct object_query *object_query_create(const struct scene *scene, const struct object_query_params *params,
                                         struct error *error)
{
    g_autofree uint32_t *matches = g_new0(uint32_t, count_words(scene));
    for (size_t i = 0; i < json_array_size(params->ids); i++) {
        const char *id = json_string_value(json_array_get(params->ids, i));
        uint32_t index = scene_find_object(scene, id, error);
        if (index == 0) {
            error_set(error, ERROR_PARAMS, "ids[%zu]: %s", i, error->message);
            return NULL;
        }
        matches[index / 32] |= 1U << index % 32;
    }
    if (!params->ids) {
        memset(matches, 0xff, count_words(scene) * sizeof *matches);
        matches[count_words(scene) - 1] = UINT32_MAX >> (31 - scene->metadata->object_count % 32);
        matches[0] &= ~1U;
    }
    struct object_query *query = g_new0(struct object_query, 1);
    query->scene = scene;
    query->object_class = params->object_class;
    query->search = g_utf8_casefold(params->search, -1);
    query->matches = g_steal_pointer(&matches);
    return query;
}

void object_query_destroy(struct object_query *query)
{
    g_free(query->search);
    g_free(query->matches);
    g_free(query);
}

size_t object_query_get_chunk_count(const struct object_query *query)
{
    return query->scene->metadata->object_count / OBJECTS_PER_CHUNK + 1;
}

static bool contains_folded(const char *text, const char *folded_part)
{
    if (!g_utf8_validate(text, -1, NULL))
        return false;
    g_autofree char *folded = g_str_is_ascii(text) ? g_ascii_strdown(text, -1) : g_utf8_casefold(text, -1);
    return strstr(folded, folded_part) != NULL;
}

static bool is_match(struct object_query *query, struct object_reader *reader, uint32_t index)
{
    if (query->object_class >= 0 && (int)scene_get_object_class(query->scene, index) != query->object_class)
        return false;
    if (scene_get_object_copy(query->scene, index).primary != index)
        return false;
    if (!*query->search)
        return true;
    g_autofree char *id = scene_copy_object_id(query->scene, index);
    if (contains_folded(id, query->search))
        return true;
    struct object_details details;
    struct error error;
    if (!object_reader_read_details(reader, index, &details, &error)) {
        if (!atomic_exchange(&query->has_failed, true))
            query->error = error;
        return false;
    }
    g_autofree char *attributes = details.attributes;
    return !g_str_equal(attributes, "{}") && contains_folded(attributes, query->search);
}

void object_query_run_chunk(struct object_query *query, size_t chunk)
{
    struct object_reader reader = {.scene = query->scene};
    size_t end = MIN((chunk + 1) * OBJECTS_PER_CHUNK, query->scene->metadata->object_count + 1U);
    for (uint32_t index = (uint32_t)chunk * OBJECTS_PER_CHUNK; index < end && !query->has_failed; index++)
        if (query->matches[index / 32] >> index % 32 & 1 && !is_match(query, &reader, index))
            query->matches[index / 32] &= ~(1U << index % 32);
    object_reader_clear(&reader);
}

/* Appends the description of the object `index` to `objects`, and adds to `attribute_bytes`. */
static bool append_description(json_t *objects, struct object_reader *reader, uint32_t index,
                               size_t *attribute_bytes, struct error *error)
{
    json_t *object = object_reader_describe_object(reader, index, error);
    if (!object)
        return false;
    json_array_append_new(objects, object);
    *attribute_bytes += json_dumpb(json_object_get(object, "attributes"), NULL, 0, JSON_COMPACT);
    return true;
}

json_t *object_query_describe_matches(const struct object_query *query, size_t offset, size_t limit,
                                      struct error *error)
{
    if (query->has_failed) {
        *error = query->error;
        return NULL;
    }
    json_auto_t *objects = json_array();
    struct object_reader reader = {.scene = query->scene};
    size_t total = 0, attribute_bytes = 0;
    bool succeeded = true;
    for (uint32_t word = 0; word < count_words(query->scene); word++)
        for (uint32_t bits = query->matches[word]; bits != 0 && succeeded; bits &= bits - 1, total++)
            if (total >= offset && total - offset < limit && attribute_bytes <= MAX_ATTRIBUTE_BYTES)
                succeeded = append_description(objects, &reader, 32 * word + (uint32_t)__builtin_ctz(bits),
                                               &attribute_bytes, error);
    object_reader_clear(&reader);
    return succeeded ? json_pack("{sI sO}", "total", (json_int_t)total, "objects", objects) : NULL;
}
