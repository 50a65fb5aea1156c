/* URIs, buffers and buffer views, with EXT_meshopt_compression. */
#include <meshoptimizer.h>

#include "server/import/readers/file_resolver.h"
#include "server/import/readers/gltf.h"

#define MAX_EXPANSION 1024 /* well above the ratios of meshopt and sparse morph targets */

static GBytes *decode_data_uri(const char *uri, struct error *error)
{
    const char *marker = strstr(uri, ";base64,");
    if (!marker) {
        error_set(error, ERROR_MODEL, "the data URI is not base64-encoded");
        return NULL;
    }
    size_t size;
    guchar *data = g_base64_decode(marker + strlen(";base64,"), &size);
    return g_bytes_new_take(data, size);
}

GBytes *gltf_load_uri(struct gltf_context *gltf, const char *uri, struct error *error)
{
    if (g_ascii_strncasecmp(uri, "data:", 5) == 0)
        return decode_data_uri(uri, error);
    g_autofree char *name = g_uri_unescape_string(uri, NULL);
    g_autofree char *path =
        file_resolver_resolve_path(gltf->file->import, gltf->file->path, name ? name : uri);
    GBytes *bytes = file_resolver_open_file(gltf->file->import, path, error);
    if (!bytes && strstr(uri, "://"))
        error_set(error, ERROR_MODEL,
                  "network URIs are not supported; put the file in the model's directory");
    if (!bytes)
        import_prefix_error(error, "%s", name ? name : uri);
    return bytes;
}

void *gltf_allocate_decompressed(struct gltf_context *gltf, size_t count, size_t size, struct error *error)
{
    if (gltf->decompressed_bytes + count * size > MIN(MAX_FILE_BYTES, MAX_EXPANSION * gltf->loaded_bytes)) {
        error_set(error, ERROR_LIMIT, "decompressed size %zu exceeds %d GiB or %d times the input size",
                  gltf->decompressed_bytes + count * size, (int)(MAX_FILE_BYTES >> 30), MAX_EXPANSION);
        return NULL;
    }
    gltf->decompressed_bytes += count * size;
    return g_malloc0(count * size + 1);
}

static GBytes *load_buffer(struct gltf_context *gltf, size_t index, struct error *error)
{
    json_t *buffer = gltf_get_item(gltf, "buffers", index, error);
    const char *uri = NULL;
    if (!buffer || !json_get_string(buffer, "uri", &uri, error))
        return NULL;
    GBytes *bytes = g_hash_table_lookup(gltf->bytes, buffer);
    if (bytes)
        return bytes;
    if (!uri && (index > 0 || !gltf->binary_chunk)) {
        error_set(error, ERROR_MODEL, "buffers[%zu] has neither a \"uri\" nor a complete binary chunk",
                  index);
        return NULL;
    }
    bytes = uri ? gltf_load_uri(gltf, uri, error) : g_bytes_ref(gltf->binary_chunk);
    if (!bytes)
        return NULL;
    gltf->loaded_bytes += g_bytes_get_size(bytes);
    g_hash_table_insert(gltf->bytes, buffer, bytes);
    return bytes;
}

static GBytes *slice_buffer(struct gltf_context *gltf, const json_t *range, struct error *error)
{
    size_t index = ABSENT;
    size_t offset = 0;
    size_t length = 0;
    if (!json_get_size(range, "buffer", &index, error) ||
        !json_get_size(range, "byteOffset", &offset, error) ||
        !json_get_size(range, "byteLength", &length, error))
        return NULL;
    GBytes *buffer = load_buffer(gltf, index, error);
    if (!buffer)
        return NULL;
    if (offset + length <= g_bytes_get_size(buffer))
        return g_bytes_new_from_bytes(buffer, offset, length);
    error_set(error, ERROR_MODEL, "the range ends at byte %zu, but buffers[%zu] is truncated at %zu",
              offset + length, index, g_bytes_get_size(buffer));
    return NULL;
}

/* meshoptimizer asserts its preconditions on `stride`, so they are checked here. */
static bool decode_stream(const char *mode, void *out, size_t count, size_t stride, GBytes *compressed)
{
    size_t size;
    const uint8_t *data = g_bytes_get_data(compressed, &size);
    bool is_index_stride = stride == 2 || stride == 4;
    if (g_str_equal(mode, "ATTRIBUTES"))
        return stride % 4 == 0 && meshopt_decodeVertexBuffer(out, count, stride, data, size) == 0;
    if (g_str_equal(mode, "TRIANGLES"))
        return is_index_stride && count % 3 == 0 &&
               meshopt_decodeIndexBuffer(out, count, stride, data, size) == 0;
    return g_str_equal(mode, "INDICES") && is_index_stride &&
           meshopt_decodeIndexSequence(out, count, stride, data, size) == 0;
}

static bool decode_filter(const char *filter, void *data, size_t count, size_t stride)
{
    if (g_str_equal(filter, "OCTAHEDRAL") && (stride == 4 || stride == 8))
        meshopt_decodeFilterOct(data, count, stride);
    else if (g_str_equal(filter, "QUATERNION") && stride == 8)
        meshopt_decodeFilterQuat(data, count, stride);
    else if (g_str_equal(filter, "EXPONENTIAL") && stride % 4 == 0)
        meshopt_decodeFilterExp(data, count, stride);
    else
        return g_str_equal(filter, "NONE");
    return true;
}

static GBytes *decompress_meshopt(struct gltf_context *gltf, const json_t *meshopt, struct error *error)
{
    size_t count = 0;
    size_t stride = 0;
    const char *mode = "";
    const char *filter = "NONE";
    g_autoptr(GBytes) compressed = slice_buffer(gltf, meshopt, error);
    if (!compressed || !json_get_size(meshopt, "count", &count, error) ||
        !json_get_size(meshopt, "byteStride", &stride, error) ||
        !json_get_string(meshopt, "mode", &mode, error) ||
        !json_get_string(meshopt, "filter", &filter, error))
        return NULL;
    if (stride > 0 && stride <= 256 && g_bytes_get_size(compressed) > 0) {
        g_autofree void *data = gltf_allocate_decompressed(gltf, count, stride, error);
        if (!data)
            return NULL;
        if (decode_stream(mode, data, count, stride, compressed) &&
            decode_filter(filter, data, count, stride))
            return g_bytes_new_take(g_steal_pointer(&data), count * stride);
    }
    error_set(error, ERROR_MODEL, "the EXT_meshopt_compression data is corrupt");
    return NULL;
}

GBytes *gltf_get_buffer_view(struct gltf_context *gltf, size_t index, struct error *error)
{
    json_t *view = gltf_get_item(gltf, "bufferViews", index, error);
    GBytes *bytes = g_hash_table_lookup(gltf->bytes, view);
    if (!view || bytes)
        return bytes;
    const json_t *meshopt = gltf_get_extension(view, "EXT_meshopt_compression");
    bytes = meshopt ? decompress_meshopt(gltf, meshopt, error) : slice_buffer(gltf, view, error);
    if (bytes)
        g_hash_table_insert(gltf->bytes, view, bytes);
    else
        import_prefix_error(error, "bufferViews[%zu]", index);
    return bytes;
}
