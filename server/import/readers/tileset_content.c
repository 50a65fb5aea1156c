/* The tile formats: glTF, and the batched (b3dm), instanced (i3dm) and composite (cmpt) formats of 1.0. */
#include "common/base/dvec3.h"
#include "server/import/readers/crs.h"
#include "server/import/readers/file_resolver.h"
#include "server/import/readers/gltf.h"
#include "server/import/readers/model_file.h"
#include "server/import/readers/tileset.h"

#define B3DM_HEADER_BYTES 28
#define I3DM_HEADER_BYTES 32
#define CMPT_HEADER_BYTES 16
#define SECTION_LENGTHS_OFFSET 12

struct tile_tables {
    json_t *features, *batch;
    GBytes *feature_body, *batch_body;
    GBytes *payload;
};

static void clear_tables(struct tile_tables *tables)
{
    json_decref(tables->features);
    json_decref(tables->batch);
    g_bytes_unref(tables->feature_body);
    g_bytes_unref(tables->batch_body);
    g_bytes_unref(tables->payload);
}

static bool read_tables(GBytes *bytes, size_t header_size, struct tile_tables *tables, struct error *error)
{
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);
    g_autoptr(GBytes) feature_header = NULL;
    g_autoptr(GBytes) batch_header = NULL;
    GBytes **sections[] = {&feature_header, &tables->feature_body, &batch_header, &tables->batch_body};
    size_t offset = header_size;
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        size_t length = size >= header_size ? load_u32(data + SECTION_LENGTHS_OFFSET + 4 * i) : 0;
        *sections[i] = tileset_slice_bytes(bytes, offset, length);
        if (!*sections[i])
            return REJECT_MODEL(
                error, "truncated, or older than 3D Tiles 1.0: its tables exceed the file size %zu", size);
        offset += length;
    }
    tables->payload = tileset_slice_bytes(bytes, offset, size - offset);
    return (tables->features = tileset_parse_json(feature_header, error)) &&
           (tables->batch = tileset_parse_json(batch_header, error));
}

/* Reads element `row` of the binary property `reference`, which has `width` numbers of `size` bytes. Returns
 * false if the property is absent or too short. */
static bool read_binary_property(GBytes *body, const json_t *reference, size_t row, size_t width, char kind,
                                 size_t size, double *values)
{
    size_t offset;
    if (!json_convert_to_size(json_object_get(reference, "byteOffset"), &offset) ||
        offset + (row + 1) * width * size > g_bytes_get_size(body))
        return false;
    const char *data = (const char *)g_bytes_get_data(body, NULL) + offset + row * width * size;
    for (size_t i = 0; i < width; i++)
        values[i] = import_load_number(data + i * size, kind, size);
    return true;
}

/* Reads one number of the reference's "componentType", or of `default_type`. */
static bool read_typed_scalar(GBytes *body, const json_t *reference, const char *default_type, size_t row,
                              double *value)
{
    static const struct {
        const char *name;
        char kind;
        size_t size;
    } TYPES[] = {{"BYTE", 'i', 1}, {"UNSIGNED_BYTE", 'u', 1}, {"SHORT", 'i', 2}, {"UNSIGNED_SHORT", 'u', 2},
                 {"INT", 'i', 4},  {"UNSIGNED_INT", 'u', 4},  {"FLOAT", 'f', 4}, {"DOUBLE", 'f', 8}};
    const char *type = json_string_value(json_object_get(reference, "componentType"));
    for (size_t i = 0; i < G_N_ELEMENTS(TYPES); i++)
        if (g_str_equal(type ? type : default_type, TYPES[i].name))
            return read_binary_property(body, reference, row, 1, TYPES[i].kind, TYPES[i].size, value);
    return false;
}

static size_t get_feature_count(const struct tile_tables *tables, const char *key)
{
    size_t count = 0;
    json_convert_to_size(json_object_get(tables->features, key), &count);
    return count;
}

/* Replaces the batch table's binary scalar properties by arrays. Properties do not overlap, so their total
 * length is limited to the body's. */
static void expand_batch_table(struct tile_tables *tables, size_t row_count)
{
    size_t remaining_count = g_bytes_get_size(tables->batch_body);
    for (void *iterator = json_object_iter(tables->batch); iterator;
         iterator = json_object_iter_next(tables->batch, iterator)) {
        const json_t *reference = json_object_iter_value(iterator);
        if (g_strcmp0(json_string_value(json_object_get(reference, "type")), "SCALAR") != 0 ||
            row_count > remaining_count)
            continue;
        remaining_count -= row_count;
        json_t *column = json_array();
        double value;
        for (size_t row = 0;
             row < row_count && read_typed_scalar(tables->batch_body, reference, "", row, &value); row++)
            json_array_append_new(column, isfinite(value) ? json_real(value) : json_null());
        json_object_iter_set_new(tables->batch, iterator, column);
    }
}

/* A global vector is in the JSON header or in the body. It is zero if absent. */
static void read_global_vector(const struct tile_tables *tables, const char *key, double vector[3])
{
    const json_t *value = json_object_get(tables->features, key);
    if (!json_convert_to_numbers(value, 3, vector) &&
        !read_binary_property(tables->feature_body, value, 0, 3, 'f', sizeof(float), vector))
        memset(vector, 0, sizeof(double[3]));
}

/* Returns a file with the instances of the glTF, with Z up, or NULL. Nodes are not objects, because their
 * names repeat in every tile. */
static struct model_file *read_gltf(struct tileset_reader *reader, const struct tile_state *tile,
                                    const char *path, GBytes *bytes, json_t *batch_table, struct error *error)
{
    struct model_file *root = reader->file;
    g_autoptr(model_file_t) file = model_file_create(root->import, path, bytes, root->options);
    g_autofree char *name = g_path_get_basename(path);
    struct gltf_content content = {batch_table,
                                   .object = model_add_object(root->import->model, name, OBJECT_OTHER, NULL)};
    if (!gltf_read_content(file, &content, error))
        return NULL;
    model_file_transform(file,
                         affine_compose(affine_from_translation(content.rtc_center), tile->z_up_from_gltf));
    return g_steal_pointer(&file);
}

static struct affine compute_root_from_content(const struct tile_state *tile,
                                               const struct tile_tables *tables)
{
    double center[3];
    read_global_vector(tables, "RTC_CENTER", center);
    return affine_compose(tile->transform, affine_from_translation(center));
}

static bool add_batched_model(struct tileset_reader *reader, const struct tile_state *tile, const char *path,
                              struct tile_tables *tables, struct error *error)
{
    expand_batch_table(tables, get_feature_count(tables, "BATCH_LENGTH"));
    g_autoptr(model_file_t) model = read_gltf(reader, tile, path, tables->payload, tables->batch, error);
    return model &&
           model_file_add_instances(reader->file, model, compute_root_from_content(tile, tables), error);
}

static bool read_instance_position(const struct tile_tables *tables, size_t row, double position[3])
{
    if (read_binary_property(tables->feature_body, json_object_get(tables->features, "POSITION"), row, 3, 'f',
                             4, position))
        return true;
    if (!read_binary_property(tables->feature_body, json_object_get(tables->features, "POSITION_QUANTIZED"),
                              row, 3, 'u', 2, position))
        return false;
    double offset[3];
    double scale[3];
    read_global_vector(tables, "QUANTIZED_VOLUME_OFFSET", offset);
    read_global_vector(tables, "QUANTIZED_VOLUME_SCALE", scale);
    for (int axis = 0; axis < 3; axis++)
        position[axis] = position[axis] * scale[axis] / UINT16_MAX + offset[axis];
    return true;
}

/* Reads the property `key`, or its octahedral encoding. */
static bool read_instance_direction(const struct tile_tables *tables, const char *key, size_t row,
                                    double direction[3])
{
    if (read_binary_property(tables->feature_body, json_object_get(tables->features, key), row, 3, 'f', 4,
                             direction))
        return true;
    g_autofree char *encoded_key = g_strconcat(key, "_OCT32P", NULL);
    if (!read_binary_property(tables->feature_body, json_object_get(tables->features, encoded_key), row, 2,
                              'u', 2, direction))
        return false;
    double x = direction[0] / UINT16_MAX * 2 - 1;
    double y = direction[1] / UINT16_MAX * 2 - 1;
    direction[2] = 1 - fabs(x) - fabs(y);
    direction[0] = direction[2] < 0 ? copysign(1 - fabs(y), x) : x;
    direction[1] = direction[2] < 0 ? copysign(1 - fabs(x), y) : y;
    dvec3_normalize(direction);
    return true;
}

static void compute_east_and_north(const double geocentric[3], double east[3], double north[3])
{
    double geodetic[3] = {geocentric[0], geocentric[1], geocentric[2]};
    crs_convert_geocentric_point(geodetic);
    double longitude = RADIANS(geodetic[0]);
    double latitude = RADIANS(geodetic[1]);
    memcpy(east, (double[]){-sin(longitude), cos(longitude), 0}, sizeof(double[3]));
    memcpy(north, (double[]){-sin(latitude) * cos(longitude), -sin(latitude) * sin(longitude), cos(latitude)},
           sizeof(double[3]));
}

/* `position` includes the RTC_CENTER. */
static struct affine compute_instance_transform(const struct tile_tables *tables, size_t row,
                                                const double position[3])
{
    double axes[3][3] = {{1, 0, 0}, {0, 1, 0}};
    bool has_orientation = read_instance_direction(tables, "NORMAL_RIGHT", row, axes[0]) &&
                           read_instance_direction(tables, "NORMAL_UP", row, axes[1]);
    if (!has_orientation && json_is_true(json_object_get(tables->features, "EAST_NORTH_UP")))
        compute_east_and_north(position, axes[0], axes[1]);
    dvec3_cross(axes[0], axes[1], axes[2]);
    double scale = 1;
    double scales[3] = {1, 1, 1};
    read_binary_property(tables->feature_body, json_object_get(tables->features, "SCALE"), row, 1, 'f', 4,
                         &scale);
    read_binary_property(tables->feature_body, json_object_get(tables->features, "SCALE_NON_UNIFORM"), row, 3,
                         'f', 4, scales);
    struct affine transform = affine_from_translation(position);
    for (int i = 0; i < 9; i++)
        transform.m[i % 3][i / 3] = axes[i / 3][i % 3] * scales[i / 3] * scale;
    return transform;
}

static struct model_file *read_instanced_gltf(struct tileset_reader *reader, const struct tile_state *tile,
                                              const char *path, GBytes *payload, bool is_embedded,
                                              struct error *error)
{
    if (is_embedded)
        return read_gltf(reader, tile, path, payload, NULL, error);
    size_t length;
    const char *text = text_skip_bom(payload, &length);
    g_autofree char *uri = g_strstrip(g_strndup(text, length));
    g_autofree char *gltf_path = file_resolver_resolve_uri(reader->file->import, path, uri);
    g_autoptr(GBytes) bytes = tileset_open_file(reader->file->import, gltf_path, error);
    struct model_file *model = bytes ? read_gltf(reader, tile, gltf_path, bytes, NULL, error) : NULL;
    if (!model)
        import_prefix_error(error, "%s", uri);
    return model;
}

static bool add_instanced_model(struct tileset_reader *reader, const struct tile_state *tile,
                                const char *path, struct tile_tables *tables, bool is_embedded,
                                struct error *error)
{
    g_autoptr(model_file_t) model =
        read_instanced_gltf(reader, tile, path, tables->payload, is_embedded, error);
    if (!model)
        return false;
    model->path = path;
    size_t count = get_feature_count(tables, "INSTANCES_LENGTH");
    expand_batch_table(tables, count);
    double center[3];
    read_global_vector(tables, "RTC_CENTER", center);
    for (size_t row = 0; row < count; row++) {
        double position[3];
        if (!read_instance_position(tables, row, position))
            return REJECT_MODEL(error, "instance %zu of %zu has no position", row, count);
        dvec3_add_scaled(position, center, 1, position);
        double batch_id = (double)row;
        read_typed_scalar(tables->feature_body, json_object_get(tables->features, "BATCH_ID"),
                          "UNSIGNED_SHORT", row, &batch_id);
        uint32_t object = gltf_add_batch_object(
            model, tables->batch, batch_id >= 0 && batch_id <= UINT32_MAX ? (size_t)batch_id : row);
        for (size_t i = 0; i < model->instances->len; i++)
            import_get_instance(model, i)->object = object;
        if (!model_file_add_instances(
                reader->file, model,
                affine_compose(tile->transform, compute_instance_transform(tables, row, position)), error))
            return false;
    }
    return true;
}

static bool add_composite(struct tileset_reader *reader, struct tile_state tile, const char *path,
                          GBytes *bytes, struct error *error)
{
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);
    size_t count = size >= CMPT_HEADER_BYTES ? load_u32(data + 12) : 1;
    tile.depth++;
    for (size_t i = 0, offset = CMPT_HEADER_BYTES; i < count; i++) {
        size_t length = offset + SECTION_LENGTHS_OFFSET <= size ? load_u32(data + offset + 8) : 0;
        g_autoptr(GBytes) inner =
            length >= SECTION_LENGTHS_OFFSET ? tileset_slice_bytes(bytes, offset, length) : NULL;
        if (!inner)
            return REJECT_MODEL(error, "truncated: inner tile %zu of %zu exceeds the file size %zu", i + 1,
                                count, size);
        if (!tileset_count_tile(reader, tile.depth, error) ||
            !tileset_add_tile_format(reader, &tile, path, inner, error))
            return false;
        offset += length;
    }
    return true;
}

bool tileset_add_tile_format(struct tileset_reader *reader, const struct tile_state *tile, const char *path,
                             GBytes *bytes, struct error *error)
{
    if (text_has_prefix(bytes, "\x1f\x8b"))
        return REJECT_MODEL(
            error,
            "the tile is compressed with gzip; decompress the tileset with `npx 3d-tiles-tools ungzip`");
    if (text_has_prefix(bytes, "cmpt"))
        return add_composite(reader, *tile, path, bytes, error);
    if (text_has_prefix(bytes, "pnts")) {
        model_add_warning(reader->file->import->model, "points and lines are not drawn");
        return true;
    }
    bool is_instanced = text_has_prefix(bytes, "i3dm");
    if (!is_instanced && !text_has_prefix(bytes, "b3dm")) {
        g_autoptr(model_file_t) model = read_gltf(reader, tile, path, bytes, NULL, error);
        return model && model_file_add_instances(reader->file, model, tile->transform, error);
    }
    struct tile_tables tables = {0};
    const char *data = g_bytes_get_data(bytes, NULL);
    bool ok = read_tables(bytes, is_instanced ? I3DM_HEADER_BYTES : B3DM_HEADER_BYTES, &tables, error) &&
              (is_instanced ? add_instanced_model(reader, tile, path, &tables,
                                                  load_u32(data + B3DM_HEADER_BYTES) != 0, error)
                            : add_batched_model(reader, tile, path, &tables, error));
    clear_tables(&tables);
    return ok;
}
