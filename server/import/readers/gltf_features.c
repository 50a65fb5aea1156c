/* The features of 3D Tiles content as objects: batch tables, and EXT_structural_metadata's property tables.
 */
#include "common/base/json_text.h"
#include "server/import/readers/gltf.h"
#include "server/import/readers/object_classes.h"

struct gltf_feature {
    int64_t key; /* first, for g_int64_hash */
    uint32_t object;
};

static const json_t *find_attribute(const json_t *attributes, const char *const *keys)
{
    for (; *keys; keys++)
        if (json_is_string(json_object_get(attributes, *keys)))
            return json_object_get(attributes, *keys);
    return NULL;
}

/* Without a textual id of its own, a feature is identified by its file and row. */
static uint32_t add_feature_object(struct model_file *file, const json_t *attributes, size_t row)
{
    const char *id = json_string_value(find_attribute(
        attributes, (const char *[]){"gml_id", "gml:id", "identificatie", "id", "ID", "UUID", "name", NULL}));
    const char *type = json_string_value(
        find_attribute(attributes, (const char *[]){"feature_type", "type", "class", NULL}));
    g_autofree char *name = g_path_get_basename(file->path);
    g_autofree char *fallback_id = g_strdup_printf("%s/%zu", name, row);
    if (type && strchr(type, ':'))
        type = strchr(type, ':') + 1;
    return model_add_object(file->import->model, id && *id ? id : fallback_id,
                            object_classes_classify_type(type),
                            json_object_size(attributes) ? attributes : NULL);
}

uint32_t gltf_add_batch_object(struct model_file *file, json_t *table, size_t row)
{
    g_autoptr(json_t) values = json_object();
    for (void *iterator = json_object_iter(table); iterator;
         iterator = json_object_iter_next(table, iterator)) {
        json_t *value = json_array_get(json_object_iter_value(iterator), row);
        if (value)
            json_object_set(values, json_object_iter_key(iterator), value);
    }
    g_autoptr(json_t) attributes = json_object();
    json_copy_attributes(attributes, values);
    return add_feature_object(file, attributes, row);
}

static GBytes *get_column(struct gltf_context *gltf, const json_t *property, const char *key)
{
    size_t view;
    return json_convert_to_size(json_object_get(property, key), &view)
               ? gltf_get_buffer_view(gltf, view, &(struct error){0})
               : NULL;
}

/* `type` is a "componentType" such as "UINT32". Returns NaN if the column has no such row. */
static double read_number(GBytes *column, const char *type, size_t row)
{
    const char *digits = strpbrk(type, "123456789");
    size_t size = digits ? g_ascii_strtoull(digits, NULL, 10) / 8 : 0;
    if (!column || size == 0 || size > sizeof(double) || row >= g_bytes_get_size(column) / size)
        return NAN;
    return import_load_number((const char *)g_bytes_get_data(column, NULL) + row * size,
                              g_ascii_tolower(*type), size);
}

/* Returns a new value for a single string or scalar, and NULL for other types. */
static json_t *read_property(struct gltf_context *gltf, const json_t *definition, const json_t *property,
                             size_t row)
{
    const char *type = json_get_text(definition, "type", "");
    GBytes *values = get_column(gltf, property, "values");
    if (!values || json_is_true(json_object_get(definition, "array")) ||
        json_is_true(json_object_get(definition, "normalized")) || json_object_get(definition, "scale") ||
        json_object_get(definition, "offset"))
        return NULL;
    if (g_str_equal(type, "SCALAR"))
        return json_real(read_number(values, json_get_text(definition, "componentType", ""), row));
    GBytes *offsets = g_str_equal(type, "STRING") ? get_column(gltf, property, "stringOffsets") : NULL;
    double start = read_number(offsets, json_get_text(property, "stringOffsetType", "UINT32"), row);
    double end = read_number(offsets, json_get_text(property, "stringOffsetType", "UINT32"), row + 1);
    if (!(start >= 0 && start < end && end <= (double)g_bytes_get_size(values)))
        return NULL;
    return json_make_valid_string((const char *)g_bytes_get_data(values, NULL) + (size_t)start,
                                  (size_t)end - (size_t)start);
}

static uint32_t add_table_object(struct gltf_context *gltf, size_t table_index, size_t row)
{
    const json_t *metadata = gltf_get_extension(gltf->document, "EXT_structural_metadata");
    const json_t *table = json_array_get(json_object_get(metadata, "propertyTables"), table_index);
    const json_t *classes = json_object_get(json_object_get(metadata, "schema"), "classes");
    const json_t *definitions =
        json_object_get(json_object_get(classes, json_get_text(table, "class", "")), "properties");
    json_t *properties = json_object_get(table, "properties");
    g_autoptr(json_t) values = json_object();
    for (void *iterator = json_object_iter(properties); iterator;
         iterator = json_object_iter_next(properties, iterator)) {
        const char *name = json_object_iter_key(iterator);
        json_object_set_new(
            values, name,
            read_property(gltf, json_object_get(definitions, name), json_object_iter_value(iterator), row));
    }
    g_autoptr(json_t) attributes = json_object();
    json_copy_attributes(attributes, values);
    return add_feature_object(gltf->file, attributes, row);
}

uint32_t gltf_get_feature_object(struct gltf_context *gltf, const json_t *feature_set, size_t feature_id)
{
    size_t null_id;
    if (json_convert_to_size(json_object_get(feature_set, "nullFeatureId"), &null_id) &&
        null_id == feature_id)
        return NO_OBJECT;
    size_t table_index = 0;
    bool has_table = json_convert_to_size(json_object_get(feature_set, "propertyTable"), &table_index);
    struct gltf_feature feature = {.key = (int64_t)((table_index & INT32_MAX) << 32 | feature_id)};
    const struct gltf_feature *known = g_hash_table_lookup(gltf->feature_objects, &feature);
    if (known)
        return known->object;
    feature.object = has_table ? add_table_object(gltf, table_index, feature_id)
                               : gltf_add_batch_object(gltf->file, gltf->content->batch_table, feature_id);
    g_hash_table_add(gltf->feature_objects, g_memdup2(&feature, sizeof feature));
    return feature.object;
}
