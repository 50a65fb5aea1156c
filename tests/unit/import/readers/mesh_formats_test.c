#include "tests/support/reader_fixture.h"

#include <zlib.h>

/* Every sample is this wall, 5,400 km from the origin. */
#define WALL                                                                                                 \
    2, 2.002 * 3.003, {500000.001, 10, -5400000.002},                                                        \
    {                                                                                                        \
        500002.003, 13.003, -5400000.002                                                                     \
    }
#define IFC_SAMPLES "../support/samples/"
#define TRIANGLE "v 0 0 0\nv 2 0 0\nv 0 3 0\nvt 0 0\nvt 1 0.75\nusemtl paint\nf 1/1 2/2 3/1\n"

static const double CORNERS[4][3] = {{500000.001, 5400000.002, 10},
                                     {500002.003, 5400000.002, 10},
                                     {500002.003, 5400000.002, 13.003},
                                     {500000.001, 5400000.002, 13.003}};

static const char *load_sample_text(const char *name)
{
    const char *directory = g_str_has_suffix(name, ".ifc") ? IFC_SAMPLES
                            : g_str_has_suffix(name, ".dae") || g_str_has_suffix(name, ".fbx")
                                ? "assimp_input_seeds/"
                                : "model_seeds/";
    g_autofree char *path = g_strconcat(directory, name, NULL);
    return load_sample(path);
}

static const struct model *read_bytes(const char *name, const GString *bytes)
{
    return read_model_with_options(write_scratch_file(name, bytes->str, (gssize)bytes->len),
                                   (struct model_read_options){0});
}

static void append_bytes(GString *out, const void *data, size_t size, bool reversed)
{
    for (size_t i = 0; i < size; i++)
        g_string_append_c(out, ((const char *)data)[reversed ? size - 1 - i : i]);
}

static void test_text_formats_keep_precision_with_any_line_ending(void **state G_GNUC_UNUSED)
{
    static const char *const NAMES[] = {"quad.obj", "quad.ply", "quad.stl",
                                        "quad.dae", "quad.fbx", "quad.ifc"};
    static const char *const LINE_ENDS[] = {"\n", "\r\n", "\r", " \t\n\n\t"};
    for (size_t i = 0; i < G_N_ELEMENTS(NAMES); i++) {
        for (size_t k = 0; k < G_N_ELEMENTS(LINE_ENDS); k++) {
            g_autofree char *text =
                g_strconcat(k == 1 ? "\xEF\xBB\xBF" : "",
                            replace_text(load_sample_text(NAMES[i]), "\n", LINE_ENDS[k]), NULL);
            g_autofree char *name = k == 1 ? g_ascii_strup(NAMES[i], -1) : g_strdup(NAMES[i]);
            assert_model_metrics(read_model_text(name, g_strchomp(text)), WALL);
        }
    }
}

static void test_obj_accepts_exporter_variants(void **state G_GNUC_UNUSED)
{
    static const char *const EDITS[][2] = {
        {"500002.003 5400000.002 10", "500002,003 5400000,002 10"},
        {"500002.003 5400000.002 10", "+500002.003 \\\n  5400000.002\t10."},
        {" 1 0 0\n", " 1.0 # a weight\n"},
        {"vn 0 -1 0", "vn nan -nan(ind) nan"},
        {"\nv ", "\nV "},
        {"usemtl", "l 1 2\ng wall\ns off\nusemtl"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(EDITS); i++)
        assert_model_metrics(read_model_text("a 100%20.obj", replace_text(load_sample_text("quad.obj"),
                                                                          EDITS[i][0], EDITS[i][1])),
                             WALL);
}

static void test_concave_faces_are_triangulated(void **state G_GNUC_UNUSED)
{
    assert_model_metrics(
        read_model_text("a.obj", "v 4 1 0\nv 1 1 0\nv 1 4 0\nv 0 4 0\nv 0 0 0\nv 4 0 0\nf 1 2 3 4 5 6"), 4, 7,
        {0, 0, 0}, {4, 4, 0});
}

/* Tests each value of the body's first byte that could be misread as a line ending. */
static void test_binary_ply_keeps_double_precision(void **state G_GNUC_UNUSED)
{
    static const char FIRST_BYTES[] = {0, '\n', '\r', ' '};
    for (size_t i = 0; i < 2 * sizeof FIRST_BYTES; i++) {
        bool big_endian = i % 2;
        const char *header = replace_text(load_sample_text("quad.ply"), "property double x",
                                          "property uchar flags\nproperty double x");
        g_autoptr(GString) ply = g_string_new(
            replace_text(header, "ascii", big_endian ? "binary_big_endian" : "binary_little_endian"));
        g_string_truncate(ply,
                          (size_t)(strstr(ply->str, "end_header\n") - ply->str) + strlen("end_header\n"));
        for (int k = 0; k < 12; k++) {
            append_bytes(ply, &FIRST_BYTES[i / 2], k % 3 == 0, false);
            append_bytes(ply, &CORNERS[k / 3][k % 3], sizeof(double), big_endian);
        }
        g_string_append_c(ply, 4);
        for (int32_t k = 0; k < 4; k++)
            append_bytes(ply, &k, sizeof k, big_endian);
        assert_model_metrics(read_bytes("a.ply", ply), WALL);
        assert_read_fails_with_options(write_scratch_file("a.ply", ply->str, (gssize)ply->len - 1),
                                       (struct model_read_options){0}, "truncated");
    }
}

static void test_ply_skips_unknown_elements(void **state G_GNUC_UNUSED)
{
    const char *text = replace_text(load_sample_text("quad.ply"), "element vertex",
                                    "element camera 1\nproperty float focal\nelement vertex");
    assert_model_metrics(read_model_text("a.ply", replace_text(text, "end_header\n", "end_header\n35\n")),
                         WALL);
}

static void test_binary_stl_accepts_solid_prefix(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) stl = g_string_new(NULL);
    g_string_printf(stl, "%-80s", "solid part");
    append_bytes(stl, &(uint32_t){1}, 4, false);
    append_bytes(stl, (float[13]){0, 0, 1, 0, 0, 0, 2, 0, 0, 0, 3, 0}, 50, false);
    const struct model *model = read_bytes("a.stl", stl);
    assert_model_metrics(model, 1, 3, {0, 0, -3}, {2, 0, 0});
    assert_report_contains(model, "\"up\":\"z\",\"unit\":1.0,\"assumed\":[\"up\",\"unit\"]");
    assert_read_fails_with_options(write_scratch_file("a.stl", stl->str, 120), (struct model_read_options){0},
                                   "truncated");
}

/* Starts an FBX record. Each letter of `types` consumes a pointer and a size; 'S' consumes only a string. */
static size_t open_record(GString *fbx, const char *name, const char *types, ...)
{
    size_t start = fbx->len;
    append_bytes(fbx, (uint32_t[]){0, strlen(types), 0}, 12, false);
    size_t values = g_string_append(g_string_append_c(fbx, (char)strlen(name)), name)->len;
    va_list arguments;
    va_start(arguments, types);
    for (; *types; types++) {
        const void *data = va_arg(arguments, const void *);
        size_t size = *types == 'S' ? strlen(data) : va_arg(arguments, size_t);
        g_string_append_c(fbx, *types);
        append_bytes(fbx, &(uint32_t){size}, *types == 'S' ? 4 : 0, false);
        append_bytes(fbx, data, size, false);
    }
    va_end(arguments);
    memcpy(fbx->str + start + 8, &(uint32_t){fbx->len - values}, 4);
    memcpy(fbx->str + start, &(uint32_t){fbx->len}, 4);
    return start;
}

static void close_record(GString *fbx, size_t start)
{
    append_bytes(fbx, (char[13]){0}, 13, false);
    memcpy(fbx->str + start, &(uint32_t){fbx->len}, 4);
}

#define VALUE(type, value) &(type){value}, sizeof(type)

static void append_fbx_objects(GString *fbx)
{
    uint32_t vertices[64] = {12, 1};
    uLongf size = sizeof vertices - 12;
    compress((Bytef *)&vertices[3], &size, (const Bytef *)CORNERS, sizeof CORNERS);
    vertices[2] = size;
    size_t objects = open_record(fbx, "Objects", "");
    size_t geometry = open_record(fbx, "Geometry", "LSS", VALUE(int64_t, 1), "wall", "Mesh");
    open_record(fbx, "Vertices", "d", vertices, 12 + size);
    open_record(fbx, "PolygonVertexIndex", "i", (int32_t[]){4, 0, 16, 0, 1, 2, -4}, 7 * sizeof(int32_t));
    close_record(fbx, geometry);
    size_t model = open_record(fbx, "Model", "LSS", VALUE(int64_t, 2), "wall", "Mesh");
    size_t properties = open_record(fbx, "Properties70", "");
    open_record(fbx, "P", "SSSSDDD", "Lcl Translation", "Lcl Translation", "", "A", VALUE(double, 0),
                VALUE(double, 0), VALUE(double, 7000000.5));
    close_record(fbx, properties);
    close_record(fbx, model);
    close_record(fbx, objects);
}

static void test_binary_fbx_keeps_map_coordinates(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) fbx = g_string_new_len("Kaydara FBX Binary  \0\x1a\0\xe8\x1c\0\0", 27);
    size_t header = open_record(fbx, "FBXHeaderExtension", "");
    open_record(fbx, "FBXVersion", "I", VALUE(int32_t, 7400));
    close_record(fbx, header);
    append_fbx_objects(fbx);
    size_t connections = open_record(fbx, "Connections", "");
    open_record(fbx, "C", "SLL", "OO", VALUE(int64_t, 2), VALUE(int64_t, 0));
    open_record(fbx, "C", "SLL", "OO", VALUE(int64_t, 1), VALUE(int64_t, 2));
    close_record(fbx, connections);
    append_bytes(fbx, (char[13]){0}, 13, false);
    const struct model *model = read_model_with_options(
        write_scratch_file("a.fbx", fbx->str, (gssize)fbx->len), (struct model_read_options){.unit = 1});
    assert_model_metrics(model, 2, 2.002 * 3.003, {500000.001, 5400000.002, 7000010.5},
                         {500002.003, 5400000.002, 7000013.503});
}

static void test_up_axis_and_unit_are_reported_and_overridable(void **state G_GNUC_UNUSED)
{
    const char *path = write_scratch_file("a.obj", TRIANGLE, -1);
    assert_report_contains(read_model_with_options(path, (struct model_read_options){0}),
                           "\"up\":\"y\",\"unit\":1.0,\"assumed\":[\"up\",\"unit\"]");
    const struct model *model =
        read_model_with_options(path, (struct model_read_options){.up = UP_Z, .unit = 0.5});
    assert_report_contains(model, "\"up\":\"z\",\"unit\":0.5,\"assumed\":[]");
    assert_model_metrics(model, 1, 0.75, {0, 0, -1.5}, {1, 0, 0});
    assert_report_contains(
        read_model_text("a.obj", "v 500000 0 -5400000\nv 500002 0 -5400000\nv 500000 3 -5400000\nf 1 2 3"),
        "\"up\":\"y\"");
    assert_report_contains(read_model_text("a.dae", load_sample_text("quad.dae")),
                           "\"up\":\"z\",\"unit\":0.01,\"assumed\":[]");
    assert_report_contains(read_model_text("a.fbx", load_sample_text("quad.fbx")),
                           "\"up\":\"z\",\"unit\":0.001,\"assumed\":[]");
}

static void test_implausible_unit_produces_warning(void **state G_GNUC_UNUSED)
{
    assert_report_contains(read_model_text("house.obj", replace_text(TRIANGLE, "0 3 0", "0 7000 0")),
                           "house is 7000 m tall");
    assert_report_contains(read_model_text("house.obj", replace_text(TRIANGLE, "0 3 0", "0 700 0")),
                           "\"warnings\":[]");
}

static const struct model *read_with_material(const char *statements)
{
    g_autofree char *library = g_strconcat("newmtl paint\r\n\t", statements, NULL);
    write_scratch_file("My Paints.mtl", library, -1);
    return read_model_text("painted.obj", "mtllib My Paints.mtl\n" TRIANGLE);
}

static void test_obj_materials_are_converted(void **state G_GNUC_UNUSED)
{
    assert_report_contains(read_model_text("painted.obj", "mtllib My Paints.mtl\n" TRIANGLE),
                           "My Paints.mtl: No such file");
    const struct model_material *material = get_part_material(read_with_material("Kd 1 0.5 0\nd 0.3"), 0, 0);
    assert_near(material->color[1], 0.214, 1e-3);
    assert_int_equal(material->flags, MATERIAL_GLASS);

    write_scratch_png("textures/leaf.png", (uint32_t[]){0xff00ff00, 0xff00ff00}, 2);
    write_scratch_png("outline.png", (uint32_t[]){0xffffffff, 0xff000000}, 2);
    const struct model *model =
        read_with_material("Kd 0 0 0\nmap_Kd C:\\Users\\me\\LEAF.PNG\nmap_d outline.png");
    assert_memory_equal(get_part_texture(model, 0, 0)->texels, ((uint32_t[]){0xff00ff00, 0x0000ff00}), 8);
    assert_int_equal(model->textures->len, 1);
    assert_int_equal(get_part_material(model, 0, 0)->flags, MATERIAL_MASKED);
    assert_near(get_part_material(model, 0, 0)->color[0], 1, 0);
    assert_near(get_model_part(model, 0, 0)->uvs[1][1], 0.25, 0);
    assert_report_contains(model, "so textures/leaf.png is used");
}

static void test_vertex_colors_use_white_material(void **state G_GNUC_UNUSED)
{
    const struct model *model = read_model_text("quad.obj", load_sample_text("quad.obj"));
    assert_int_equal(get_model_part(model, 0, 0)->colors[0], 0xff0000ff);
    assert_near(get_part_material(model, 0, 0)->color[0], 1, 0);
}

static void test_ifc_site_is_read(void **state G_GNUC_UNUSED)
{
    const struct model *model = read_model_text("a.ifc", load_sample_text("quad.ifc"));
    assert_true(model->has_site);
    assert_near(model->site.latitude, 48.75, 1e-9);
    assert_near(model->site.longitude, -9.5, 1e-9);
    assert_near(model->site.north, 30, 1e-6);
    assert_false(
        read_model_text("a.ifc", replace_text(load_sample_text("quad.ifc"), "(48,45,0),(-9,30,0,0)", "$,$"))
            ->has_site);
}

/* A frame of 1 m with a void of 0.8 m, 0.1 m deep. */
static void test_ifc_profiles_keep_voids(void **state G_GNUC_UNUSED)
{
    struct model_metrics frame =
        measure_model(read_model_text("a.ifc", load_sample_text("frame.ifc")), NO_INDEX);
    assert_near(frame.area, 2 * (1 - 0.64) + 0.4 + 0.32, 1e-5);
}

static void test_invalid_input_reports_cause(void **state G_GNUC_UNUSED)
{
    static const char *const CASES[][4] = {
        {"quad.ifc", "IFC2X3", "CIS2", "the schema is not IFC2X3, IFC4 or IFC4X3"},
        {"quad.ifc", "END-ISO", "", "truncated"},
        {"quad.obj", "v 500002.003 5400000.002 10 1 0 0", "v 500002.003 5400000.002",
         "line 4: a vertex requires"},
        {"quad.obj", "v 500002.003 5400000.002", "v 500002.003 5.400.000", "line 4: a vertex requires"},
        {"quad.obj", " 3/2/1 -1/2/1", "", "line 11: a face requires"},
        {"quad.obj", "3/2/1", "9/2/1", "out of range"},
        {"quad.ply", "4 0 1 2 3", "4 0 1 2 9", "vertex 9"},
        {"quad.ply", "4 0 1 2 3", "4 0 1 2", "truncated"},
        {"quad.ply", "vertex 4", "vertex 4000000000", "truncated"},
        {"quad.ply", "face 1", "face 0", "no triangles"},
        {"quad.stl", "endsolid wall", "", "truncated"},
        {"quad.dae", "</COLLADA>", "", "not valid COLLADA"},
        {"quad.fbx", "Objects", "Things", "not valid FBX"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        assert_read_fails(CASES[i][0], replace_text(load_sample_text(CASES[i][0]), CASES[i][1], CASES[i][2]),
                          CASES[i][3]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_text_formats_keep_precision_with_any_line_ending),
        cmocka_unit_test(test_obj_accepts_exporter_variants),
        cmocka_unit_test(test_concave_faces_are_triangulated),
        cmocka_unit_test(test_binary_ply_keeps_double_precision),
        cmocka_unit_test(test_ply_skips_unknown_elements),
        cmocka_unit_test(test_binary_stl_accepts_solid_prefix),
        cmocka_unit_test(test_binary_fbx_keeps_map_coordinates),
        cmocka_unit_test(test_up_axis_and_unit_are_reported_and_overridable),
        cmocka_unit_test(test_implausible_unit_produces_warning),
        cmocka_unit_test(test_obj_materials_are_converted),
        cmocka_unit_test(test_vertex_colors_use_white_material),
        cmocka_unit_test(test_ifc_site_is_read),
        cmocka_unit_test(test_ifc_profiles_keep_voids),
        cmocka_unit_test(test_invalid_input_reports_cause),
    };
    return cmocka_run_group_tests(tests, reader_fixture_set_up, reader_fixture_tear_down);
}
