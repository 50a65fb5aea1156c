#include "tests/support/reader_fixture.h"

#include <turbojpeg.h>
#include <unistd.h>
#include <webp/encode.h>

#define WALL                                                                                                 \
    2, 6, {0, 0, 0},                                                                                         \
    {                                                                                                        \
        2, 3, 0                                                                                              \
    }

static const char *load_gltf_sample(const char *name)
{
    g_autofree char *path = g_strdup_printf("gltf_seeds/%s.gltf", name);
    return load_sample(path);
}

/* Returns `text` with its first data URI replaced by `uri`, and stores the decoded bytes in `data`. */
static const char *replace_buffer_uri(const char *text, const char *uri, GBytes **data)
{
    const char *start = strstr(text, "data:");
    g_autofree char *old = g_strndup(start, strcspn(start, "\""));
    size_t size;
    guchar *bytes = g_base64_decode(strchr(old, ',') + 1, &size);
    *data = g_bytes_new_take(bytes, size);
    return replace_text(text, old, uri);
}

static void append_chunk(GByteArray *glb, const char *type, const void *data, size_t size)
{
    g_byte_array_append(glb, (const guint8 *)&(uint32_t){size}, 4);
    g_byte_array_append(g_byte_array_append(glb, (const guint8 *)type, 4), data, size);
}

static void test_nodes_strips_and_fans_are_read(void **state G_GNUC_UNUSED)
{
    const struct model *model = read_model_text("modes.gltf", load_gltf_sample("modes"));
    assert_model_metrics(model, 4, 12, {0, 0, 0}, {10, 4, 2});
    assert_memory_equal(get_model_part(model, 0, 0)->triangles, ((uint32_t[]){1, 2, 0, 2, 3, 0}), 24);
    assert_memory_equal(get_model_part(model, 1, 0)->triangles, ((uint32_t[]){0, 1, 3, 1, 2, 3}), 24);
    assert_report_contains(model, "points and lines");
    assert_string_equal(model->layers->pdata[0], "modes");
}

static void test_quantized_instances_share_mesh(void **state G_GNUC_UNUSED)
{
    const struct model *model = read_model_text("a.gltf", load_gltf_sample("instances"));
    assert_model_metrics(model, 4, 5, {1, -2, 0}, {3, 2, 5});
    assert_int_equal(model->meshes->len, 1);
}

static void test_sparse_accessors_and_morph_weights_are_applied(void **state G_GNUC_UNUSED)
{
    assert_model_metrics(read_model_text("a.gltf", load_gltf_sample("sparse")), 1, 7.28011, {0, 0, 0},
                         {2, 7, 2});
}

static void test_compressed_meshes_are_decoded(void **state G_GNUC_UNUSED)
{
    assert_model_metrics(read_model_text("a.gltf", load_gltf_sample("meshopt")), WALL);
    /* Its accessors declare three vertices, and the stream holds four. */
    const struct model *draco = read_model_text("a.gltf", load_gltf_sample("draco"));
    assert_model_metrics(draco, WALL);
    assert_int_equal(get_model_part(draco, 0, 0)->colors[3], 0xff0000ff);
}

static void test_glb_container_is_parsed(void **state G_GNUC_UNUSED)
{
    g_autoptr(GBytes) data = NULL;
    const char *text =
        replace_text(replace_buffer_uri(load_gltf_sample("meshopt"), "", &data), ", \"uri\": \"\"", "");
    g_autoptr(GByteArray) glb =
        g_byte_array_append(g_byte_array_new(), (const guint8 *)"glTF\2\0\0\0size", 12);
    append_chunk(glb, "JSON", text, strlen(text));
    append_chunk(glb, "BIN", g_bytes_get_data(data, NULL), g_bytes_get_size(data));
    memcpy(glb->data + 8, &glb->len, 4);
    assert_model_metrics(read_model_with_options(write_scratch_file("A.GLB", glb->data, glb->len),
                                                 (struct model_read_options){0}),
                         WALL);
    for (size_t size = 4; size < glb->len; size += 7)
        assert_read_fails_with_options(write_scratch_file("cut.glb", glb->data, (gssize)size),
                                       (struct model_read_options){0}, "truncated");
}

static void test_uri_variants_are_resolved(void **state G_GNUC_UNUSED)
{
    static const char *const URIS[] = {"data/w%C3%BCrfel%20one.bin", "data/würfel one.bin",
                                       "DATA\\\\Würfel One.bin"};
    for (size_t i = 0; i < G_N_ELEMENTS(URIS); i++) {
        g_autoptr(GBytes) data = NULL;
        const char *text = replace_buffer_uri(load_gltf_sample("meshopt"), URIS[i], &data);
        const char *path = write_scratch_file("data/würfel one.bin", g_bytes_get_data(data, NULL),
                                              (gssize)g_bytes_get_size(data));
        const struct model *model = read_model_text("a.gltf", text);
        assert_model_metrics(model, WALL);
        assert_true(g_ptr_array_find_with_equal_func(model->sources, path, g_str_equal, NULL));
    }
}

static void test_node_translation_keeps_precision(void **state G_GNUC_UNUSED)
{
    const char *far = replace_text(load_gltf_sample("meshopt"), "{\"mesh\": 0}",
                                   "{\"mesh\": 0, \"translation\": [5000000.001, 0, 0]}");
    assert_model_metrics(read_model_text("a.gltf", far), 2, 6, {5000000.001, 0, 0}, {5000002.001, 3, 0});
}

static void test_alpha_resolves_to_mask_or_glass(void **state G_GNUC_UNUSED)
{
    static const uint32_t FLAGS[] = {MATERIAL_MASKED, MATERIAL_MASKED, 0, MATERIAL_GLASS, 0,
                                     MATERIAL_GLASS,  MATERIAL_MASKED};
    const struct model *model = read_model_text("a.gltf", load_gltf_sample("materials"));
    for (size_t i = 0; i < G_N_ELEMENTS(FLAGS); i++)
        assert_int_equal(get_part_material(model, i, 0)->flags, FLAGS[i]);
    assert_near(get_part_material(model, 0, 0)->alpha_cutoff, 0.5, 0);
    assert_near(get_part_material(model, 1, 0)->alpha_cutoff, 0.25, 0);
}

static void test_texture_samplers_and_transforms_are_applied(void **state G_GNUC_UNUSED)
{
    const struct model *model = read_model_text("a.gltf", load_gltf_sample("materials"));
    assert_int_equal(model->textures->len, 1);
    assert_memory_equal(get_part_texture(model, 0, 0)->texels, ((uint32_t[]){0xff00ff00, 0x0000ff00}), 8);
    assert_int_equal(get_part_material(model, 0, 0)->wrap_u, WRAP_CLAMP);
    assert_int_equal(get_part_material(model, 0, 0)->wrap_v, WRAP_MIRROR);
    assert_near(get_model_part(model, 0, 0)->uvs[2][0], 1.5, 1e-6);
    assert_near(get_model_part(model, 0, 0)->uvs[2][1], -2, 1e-6);
}

static const struct model *read_with_image(const char *uri)
{
    g_autofree char *image = g_strdup_printf("\"uri\": \"%s\", \"mimeType\"", uri);
    return read_model_text(
        "a.gltf", replace_text(load_gltf_sample("materials"), "\"bufferView\": 3, \"mimeType\"", image));
}

static void test_jpeg_and_webp_are_decoded(void **state G_GNUC_UNUSED)
{
    const uint8_t gray[] = {128, 128, 128, 255};
    uint8_t *encoded = NULL;
    unsigned long size;
    tjhandle compressor = tjInitCompress();
    tjCompress2(compressor, gray, 1, 0, 1, TJPF_RGBA, &encoded, &size, TJSAMP_444, 100, 0);
    write_scratch_file("grey.jpg", encoded, (gssize)size);
    tjFree(encoded);
    tjDestroy(compressor);
    size = WebPEncodeLosslessRGBA(gray, 1, 1, 4, &encoded);
    write_scratch_file("grey.webp", encoded, (gssize)size);
    WebPFree(encoded);
    assert_int_equal(get_part_texture(read_with_image("grey.jpg"), 0, 0)->texels[0], 0xff808080);
    const struct model *model = read_with_image("grey.webp");
    assert_int_equal(get_part_texture(model, 0, 0)->texels[0], 0xff808080);
    assert_int_equal(get_part_material(model, 0, 0)->flags, 0);
}

static void test_large_textures_are_downsampled_in_linear_space(void **state G_GNUC_UNUSED)
{
    static uint32_t stripes[16385];
    for (size_t i = 0; i < G_N_ELEMENTS(stripes); i++)
        stripes[i] = i % 2 ? 0xffffffff : 0xff000000;
    write_scratch_png("wide.png", stripes, 8192);
    const struct model_texture *texture = get_part_texture(read_with_image("wide.png"), 0, 0);
    assert_int_equal(texture->width, 4096);
    assert_int_equal(texture->texels[7], 0xffbcbcbc);
    write_scratch_png("wider.png", stripes, 16385);
    assert_report_contains(read_with_image("wider.png"),
                           "wider.png: size 16385 x 1 exceeds the limit of 16384");
}

static void test_invalid_textures_produce_warnings(void **state G_GNUC_UNUSED)
{
    assert_report_contains(read_with_image("gone.png"), "gone.png: No such file");
    assert_int_equal(truncate(write_scratch_png("cut.png", (uint32_t[]){1, 2, 3, 4}, 4), 62), 0);
    const struct model *model = read_with_image("cut.png");
    assert_report_contains(model, "cut.png: corrupt PNG");
    assert_int_equal(get_part_material(model, 0, 0)->texture, NO_INDEX);
}

static void test_invalid_input_reports_cause(void **state G_GNUC_UNUSED)
{
    static const char *const CASES[][4] = {
        {"instances", "[\"KHR_mesh_quantization\"", "[\"ACME_secret\"", "required extension ACME_secret"},
        {"modes", "\"2.0\"", "\"1.0\"", "glTF 1.0 is not supported"},
        {"modes", "\"children\": [2]", "\"children\": [1]", "nodes[1] has two parents"},
        {"modes", "\"mesh\": 1", "\"mesh\": 7", "meshes[7] does not exist"},
        {"modes", "\"VEC3\", \"count\": 4", "\"VEC3\", \"count\": 5",
         "exceeds the 48 bytes of bufferViews[0]"},
        {"modes", "\"VEC3\", \"count\": 4", "\"VEC3\", \"count\": 3",
         "vertex index 3 is not below the POSITION count 3"},
        {"modes", "\"byteLength\": 48", "\"byteLength\": 480", "truncated"},
        {"modes", "[10, 0, 0]", "[\"10\", 0, 0]", "\"translation\" must be an array of 3 numbers"},
        {"modes", "[10, 0, 0]", "[1e300, 0, 0]", "1e+300 is NaN or exceeds"},
        {"modes", "\"uri\": \"data:application/octet-stream;base64,", "\"uri\": \"https://", "network"},
        {"meshopt", "\"count\": 4, \"byteStride\"", "\"count\": 4000000000, \"byteStride\"",
         "decompressed size"},
        {"meshopt", "\"count\": 6, \"byteStride", "\"count\": 9, \"byteStride", "corrupt"},
        {"draco", "\"byteOffset\": 0, \"byteLength\": ", "\"byteOffset\": 0, \"byteLength\": 9, \"was\": ",
         "Draco stream is corrupt"},
        {"sparse", "\"count\": 3", "\"count\": 2", "index 2 is not below"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        assert_read_fails("bad.gltf", replace_text(load_gltf_sample(CASES[i][0]), CASES[i][1], CASES[i][2]),
                          CASES[i][3]);
}

static void test_deep_nesting_is_rejected(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) text = g_string_new("{\"asset\": {\"version\": \"2.0\"}, \"nodes\": [");
    for (int i = 1; i < 2000; i++)
        g_string_append_printf(text, "{\"children\": [%d]},", i);
    assert_read_fails("deep.gltf", g_string_append(text, "{}]}")->str,
                      "node depth exceeds the limit of 1000");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_nodes_strips_and_fans_are_read),
        cmocka_unit_test(test_quantized_instances_share_mesh),
        cmocka_unit_test(test_sparse_accessors_and_morph_weights_are_applied),
        cmocka_unit_test(test_compressed_meshes_are_decoded),
        cmocka_unit_test(test_glb_container_is_parsed),
        cmocka_unit_test(test_uri_variants_are_resolved),
        cmocka_unit_test(test_node_translation_keeps_precision),
        cmocka_unit_test(test_alpha_resolves_to_mask_or_glass),
        cmocka_unit_test(test_texture_samplers_and_transforms_are_applied),
        cmocka_unit_test(test_jpeg_and_webp_are_decoded),
        cmocka_unit_test(test_large_textures_are_downsampled_in_linear_space),
        cmocka_unit_test(test_invalid_textures_produce_warnings),
        cmocka_unit_test(test_invalid_input_reports_cause),
        cmocka_unit_test(test_deep_nesting_is_rejected),
    };
    return cmocka_run_group_tests(tests, reader_fixture_set_up, reader_fixture_tear_down);
}
