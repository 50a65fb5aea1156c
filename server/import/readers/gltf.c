/* Parses the GLB container, and checks the version and required extensions. */
#include "server/import/readers/gltf.h"

#define GLB_HEADER_BYTES 12
#define CHUNK_HEADER_BYTES 8
#define UPGRADE_ADVICE "export glTF 2.0, or convert it with gltf-pipeline"

/* Extensions that are implemented, or that only affect shading features which the renderer ignores. */
static const char *const KNOWN_EXTENSIONS[] = {
    "CESIUM_RTC",
    "EXT_instance_features",
    "EXT_mesh_features",
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_structural_metadata",
    "EXT_texture_webp",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_materials_anisotropy",
    "KHR_materials_clearcoat",
    "KHR_materials_dispersion",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_iridescence",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_sheen",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_materials_variants",
    "KHR_materials_volume",
    "KHR_mesh_quantization",
    "KHR_node_visibility",
    "KHR_texture_transform",
    NULL,
};

json_t *gltf_get_item(const struct gltf_context *gltf, const char *array, size_t index, struct error *error)
{
    json_t *item = json_array_get(json_object_get(gltf->document, array), index);
    if (json_is_object(item))
        return item;
    if (index == ABSENT)
        error_set(error, ERROR_MODEL, "the index into \"%s\" is missing", array);
    else
        error_set(error, ERROR_MODEL, "%s[%zu] does not exist", array, index);
    return NULL;
}

json_t *gltf_get_extension(const json_t *object, const char *name)
{
    return json_object_get(json_object_get(object, "extensions"), name);
}

bool gltf_lookup_index(const struct gltf_context *gltf, const json_t *object, uint32_t *index)
{
    const uint32_t *cached = g_hash_table_lookup(gltf->indices, object);
    if (cached)
        *index = *cached;
    return cached != NULL;
}

void gltf_cache_index(struct gltf_context *gltf, const json_t *object, uint32_t index)
{
    g_hash_table_insert(gltf->indices, (void *)object, g_memdup2(&index, sizeof index));
}

/* Returns the JSON chunk, and stores the BIN chunk in gltf->binary_chunk. */
static GBytes *split_glb(struct gltf_context *gltf, struct error *error)
{
    GBytes *bytes = gltf->file->bytes;
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);
    if (size >= GLB_HEADER_BYTES && load_u32(data + 4) != 2) {
        error_set(error, ERROR_MODEL, "GLB version %u is not supported; " UPGRADE_ADVICE, load_u32(data + 4));
        return NULL;
    }
    if (size < GLB_HEADER_BYTES || load_u32(data + 8) > size) {
        error_set(error, ERROR_MODEL, "truncated: the GLB ends after %zu bytes", size);
        return NULL;
    }
    GBytes *text = NULL;
    size_t end = load_u32(data + 8);
    for (size_t offset = GLB_HEADER_BYTES;
         offset + CHUNK_HEADER_BYTES <= end && offset + CHUNK_HEADER_BYTES + load_u32(data + offset) <= end;
         offset += CHUNK_HEADER_BYTES + (size_t)load_u32(data + offset)) {
        bool is_json = memcmp(data + offset + 4, "JSON", 4) == 0;
        GBytes **chunk = is_json ? &text : &gltf->binary_chunk;
        if (!*chunk && (is_json || memcmp(data + offset + 4, "BIN", 4) == 0))
            *chunk = g_bytes_new_from_bytes(bytes, offset + CHUNK_HEADER_BYTES, load_u32(data + offset));
    }
    if (!text)
        error_set(error, ERROR_MODEL, "no complete JSON chunk");
    return text;
}

static bool parse_document(struct gltf_context *gltf, struct error *error)
{
    size_t length;
    const char *text = g_bytes_get_data(gltf->file->bytes, &length);
    bool binary = length >= 4 && memcmp(text, "glTF", 4) == 0;
    if (binary && gltf->file->format == FORMAT_GLTF)
        import_set_format_name(gltf->file, "GLB");
    g_autoptr(GBytes) json = binary ? split_glb(gltf, error) : g_bytes_ref(gltf->file->bytes);
    if (!json)
        return false;
    text = text_skip_bom(json, &length);
    while (length > 0 && text[length - 1] == '\0') /* some writers pad the chunk with zeros */
        length--;
    gltf->document = json_parse_text(text, length, JSON_ALLOW_NUL, error);
    if (!gltf->document && !binary && (length == 0 || *text != '{'))
        return FAIL_WITH_PREFIX(error, "no GLB header");
    return gltf->document != NULL;
}

static bool check_requirements(const struct gltf_context *gltf, struct error *error)
{
    const char *version = NULL;
    json_t *required = NULL;
    /* glTF 1.0 has dictionaries in place of arrays, and often no version string. */
    if (json_is_object(json_object_get(gltf->document, "meshes")))
        return REJECT_MODEL(error, "glTF 1.0 is not supported; " UPGRADE_ADVICE);
    if (!json_get_string(json_object_get(gltf->document, "asset"), "version", &version, error) ||
        !json_get_array(gltf->document, "extensionsRequired", &required, error))
        return false;
    if (!version)
        return REJECT_MODEL(error, "not glTF: asset.version is missing");
    if (!g_str_has_prefix(version, "2."))
        return REJECT_MODEL(error, "glTF %s is not supported; " UPGRADE_ADVICE, version);
    for (size_t i = 0; i < json_array_size(required); i++) {
        const char *name = json_string_value(json_array_get(required, i));
        if (!name)
            return REJECT_MODEL(error, "extensionsRequired[%zu] must be a string", i);
        if (!g_strv_contains(KNOWN_EXTENSIONS, name))
            return REJECT_MODEL(error, "the required extension %s is not supported; export without it", name);
    }
    return true;
}

bool gltf_read_file(struct model_file *file, struct error *error)
{
    return gltf_read_content(file, &(struct gltf_content){0}, error);
}

bool gltf_read_content(struct model_file *file, struct gltf_content *content, struct error *error)
{
    g_autoptr(GHashTable) feature_objects = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    struct gltf_context gltf = {
        .file = file,
        .content = content,
        .feature_objects = feature_objects,
        .loaded_bytes = g_bytes_get_size(file->bytes),
        .bytes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref),
        .indices = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    bool ok =
        parse_document(&gltf, error) && check_requirements(&gltf, error) && gltf_read_scene(&gltf, error);
    json_convert_to_numbers(json_object_get(gltf_get_extension(gltf.document, "CESIUM_RTC"), "center"), 3,
                            content->rtc_center);
    g_hash_table_unref(gltf.bytes);
    g_hash_table_unref(gltf.indices);
    g_bytes_unref(gltf.binary_chunk);
    json_decref(gltf.document);
    return ok;
}
