/* Accessors: typed views of buffers, which may be quantized, interleaved or sparse. */
#include <math.h>

#include "server/import/readers/gltf.h"

static size_t get_component_size(size_t component)
{
    switch (component) {
    case GLTF_I8:
    case GLTF_U8:
        return 1;
    case GLTF_I16:
    case GLTF_U16:
        return 2;
    case GLTF_U32:
    case GLTF_FLOAT:
        return 4;
    default:
        return 0;
    }
}

static size_t get_element_size(const struct gltf_accessor *accessor)
{
    return get_component_size(accessor->component) * accessor->width;
}

bool gltf_accessor_is_index_type(const struct gltf_accessor *accessor)
{
    return accessor->component == GLTF_U8 || accessor->component == GLTF_U16 ||
           accessor->component == GLTF_U32;
}

static uint32_t load_unsigned(const uint8_t *cursor, size_t component)
{
    size_t size = get_component_size(component);
    if (size == 4)
        return load_u32(cursor);
    return size == 2 ? (uint32_t)(cursor[0] | cursor[1] << 8) : cursor[0];
}

uint32_t gltf_accessor_read_index(const struct gltf_accessor *accessor, size_t element)
{
    return load_unsigned(accessor->data + element * accessor->stride, accessor->component);
}

void gltf_accessor_read_floats(const struct gltf_accessor *accessor, size_t element, float *result)
{
    const uint8_t *cursor = accessor->data + element * accessor->stride;
    if (accessor->component == GLTF_FLOAT) {
        for (size_t i = 0; i < accessor->width; i++)
            memcpy(&result[i], cursor + i * sizeof(float), sizeof(float));
        return;
    }
    size_t size = get_component_size(accessor->component);
    int64_t range = INT64_C(1) << (8 * size);
    int64_t max_value = (gltf_accessor_is_index_type(accessor) ? range : range / 2) - 1;
    for (size_t i = 0; i < accessor->width; i++) {
        int64_t bits = load_unsigned(cursor + i * size, accessor->component);
        float value = (float)(bits > max_value ? bits - range : bits);
        result[i] = accessor->normalized ? fmaxf(value / (float)max_value, -1) : value;
    }
}

static bool read_count_and_type(const json_t *object, struct gltf_accessor *accessor, struct error *error)
{
    static const char *const TYPES[] = {"SCALAR", "VEC2", "VEC3", "VEC4"};
    const char *type = "";
    *accessor = (struct gltf_accessor){0};
    if (!json_get_size(object, "count", &accessor->count, error) ||
        !json_get_size(object, "componentType", &accessor->component, error) ||
        !json_get_boolean(object, "normalized", &accessor->normalized, error) ||
        !json_get_string(object, "type", &type, error))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(TYPES); i++)
        if (g_str_equal(type, TYPES[i]))
            accessor->width = i + 1;
    return get_element_size(accessor) > 0 ||
           REJECT_MODEL(error, "\"type\" \"%s\" with \"componentType\" %zu is not supported", type,
                        accessor->component);
}

/* Sets the data and stride of `accessor` from the "bufferView" and "byteOffset" of `object`. */
static bool bind_buffer_view(struct gltf_context *gltf, const json_t *object, struct gltf_accessor *accessor,
                             struct error *error)
{
    size_t view = ABSENT;
    size_t offset = 0;
    if (!json_get_size(object, "bufferView", &view, error) ||
        !json_get_size(object, "byteOffset", &offset, error))
        return false;
    GBytes *bytes = gltf_get_buffer_view(gltf, view, error);
    if (!bytes || !json_get_size(gltf_get_item(gltf, "bufferViews", view, error), "byteStride",
                                 &accessor->stride, error))
        return false;
    if (accessor->stride == 0)
        accessor->stride = get_element_size(accessor);
    if (accessor->stride < get_element_size(accessor) || accessor->stride > 256)
        return REJECT_MODEL(error, "bufferViews[%zu]: \"byteStride\" %zu is outside the range %zu to 256",
                            view, accessor->stride, get_element_size(accessor));

    size_t size;
    const uint8_t *data = g_bytes_get_data(bytes, &size);
    if (accessor->count == 0)
        accessor->data = (const uint8_t *)"";
    else if (offset + (accessor->count - 1) * accessor->stride + get_element_size(accessor) <= size)
        accessor->data = data + offset;
    return accessor->data ||
           REJECT_MODEL(error,
                        "\"byteOffset\" %zu with \"count\" %zu exceeds the %zu bytes of bufferViews[%zu]",
                        offset, accessor->count, size, view);
}

static bool apply_sparse_values(struct gltf_context *gltf, const json_t *sparse,
                                const struct gltf_accessor *type, uint8_t *dense, struct error *error)
{
    const json_t *indices_object = json_object_get(sparse, "indices");
    struct gltf_accessor indices = {.width = 1};
    if (!json_get_size(sparse, "count", &indices.count, error) ||
        !json_get_size(indices_object, "componentType", &indices.component, error))
        return false;
    if (!gltf_accessor_is_index_type(&indices))
        return REJECT_MODEL(error, "indices: \"componentType\" %zu is not an unsigned integer type",
                            indices.component);
    struct gltf_accessor values = {
        .count = indices.count, .component = type->component, .width = type->width};
    if (!bind_buffer_view(gltf, indices_object, &indices, error) ||
        !bind_buffer_view(gltf, json_object_get(sparse, "values"), &values, error))
        return false;
    size_t size = get_element_size(type);
    for (size_t i = 0; i < indices.count; i++) {
        size_t target = gltf_accessor_read_index(&indices, i);
        if (target >= type->count)
            return REJECT_MODEL(error, "index %zu is not below the accessor's \"count\" %zu", target,
                                type->count);
        memcpy(dense + target * size, values.data + i * values.stride, size);
    }
    return true;
}

static GBytes *expand_sparse_accessor(struct gltf_context *gltf, const json_t *object,
                                      struct gltf_accessor base, struct error *error)
{
    size_t size = get_element_size(&base);
    if (json_object_get(object, "bufferView") && !bind_buffer_view(gltf, object, &base, error))
        return NULL;
    g_autofree uint8_t *dense = gltf_allocate_decompressed(gltf, base.count, size, error);
    if (!dense)
        return NULL;
    for (size_t i = 0; base.data && i < base.count; i++)
        memcpy(dense + i * size, base.data + i * base.stride, size);
    if (!apply_sparse_values(gltf, json_object_get(object, "sparse"), &base, dense, error)) {
        import_prefix_error(error, "sparse");
        return NULL;
    }
    return g_bytes_new_take(g_steal_pointer(&dense), base.count * size);
}

static bool resolve_data(struct gltf_context *gltf, json_t *object, struct gltf_accessor *accessor,
                         struct error *error)
{
    static const uint8_t ZEROS[16];
    if (!json_object_get(object, "sparse")) {
        if (json_object_get(object, "bufferView"))
            return bind_buffer_view(gltf, object, accessor, error);
        accessor->data = ZEROS; /* with stride 0 */
        return true;
    }
    GBytes *dense = g_hash_table_lookup(gltf->bytes, object);
    if (!dense) {
        dense = expand_sparse_accessor(gltf, object, *accessor, error);
        if (!dense)
            return false;
        g_hash_table_insert(gltf->bytes, object, dense);
    }
    accessor->data = g_bytes_get_data(dense, NULL);
    accessor->stride = get_element_size(accessor);
    return true;
}

bool gltf_read_accessor(struct gltf_context *gltf, const json_t *owner, const char *key, size_t min_width,
                        size_t max_width, struct gltf_accessor *accessor, struct error *error)
{
    size_t index = ABSENT;
    *accessor = (struct gltf_accessor){0};
    if (!json_get_size(owner, key, &index, error))
        return false;
    if (index == ABSENT)
        return true;
    json_t *object = gltf_get_item(gltf, "accessors", index, error);
    if (!object)
        return FAIL_WITH_PREFIX(error, "%s", key);
    if (!read_count_and_type(object, accessor, error) || !resolve_data(gltf, object, accessor, error))
        return FAIL_WITH_PREFIX(error, "accessors[%zu]", index);
    return (accessor->width >= min_width && accessor->width <= max_width) ||
           REJECT_MODEL(error, "accessors[%zu]: a \"type\" of %zu components is not valid for %s", index,
                        accessor->width, key);
}
