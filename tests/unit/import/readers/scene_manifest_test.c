#include "tests/support/reader_fixture.h"

#include <sys/stat.h>
#include <unistd.h>

#include "common/base/model_formats.h"

static const char *load_plan_sample(void)
{
    return load_sample("scene_file_seeds/plan.scene.json");
}

static const char *make_manifest(const char *model)
{
    return replace_text("{\"version\": 1, \"layers\": {\"only\": {\"model\": \"MODEL\"}}}", "MODEL", model);
}

static void test_scene_name_strips_extension(void **state G_GNUC_UNUSED)
{
    static const char *const CASES[][2] = {{"a/b.c/Rotterdam.City.JSON", "Rotterdam"},
                                           {"plan.v2.scene.json", "plan.v2"},
                                           {"tile.city.jsonl", "tile"},
                                           {"notes.txt", "notes.txt"},
                                           {".glb", ".glb"}};
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autofree char *name = model_get_scene_name(CASES[i][0]);
        assert_string_equal(name, CASES[i][1]);
    }
    assert_true(model_has_unambiguous_extension("tile.city.jsonl"));
    assert_false(model_has_unambiguous_extension("town.views.jsonl"));
}

static void test_layers_are_transformed(void **state G_GNUC_UNUSED)
{
    const struct model *model = read_model_text("plan.scene.json", load_plan_sample());
    assert_string_equal(model->layers->pdata[1], "by floor");
    assert_metrics_equal(measure_model(model, 0), (struct model_metrics){2, 6, {0, 0, 0}, {2, 3, 0}});
    assert_metrics_equal(measure_model(model, 1), (struct model_metrics){2, 12, {7, 1, 19}, {13, 1, 21}});
    assert_metrics_equal(measure_model(model, 2), (struct model_metrics){2, 24, {-10, 0, 0}, {-6, 6, 0}});
    assert_near(model->site.north, -12, 0);
    assert_report_contains(
        model, "\"by floor\":{\"model\":\"quad.gltf\",\"format\":\"glTF\",\"up\":\"z\",\"unit\":0.01");
}

static void test_layer_rotation_is_clockwise(void **state G_GNUC_UNUSED)
{
    /* The wall extends east from its origin, so it extends south after the rotation. */
    assert_model_metrics(
        read_model_text("a.scene.json",
                        make_manifest("quad.gltf\", \"turn\": 90, \"origin\": [0, 0, 0], \"up\": \"Y")),
        2, 6, {0, 0, 0}, {0, 3, 2});
}

static void test_manifest_site_overrides_layer_site(void **state G_GNUC_UNUSED)
{
    write_scratch_file("map.obj", load_sample("model_seeds/quad.obj"), -1);
    const char *text = make_manifest("map.obj\", \"turn\": 10, \"crs\": \"EPSG:32632");
    const struct model *model = read_model_text("a.scene.json", text);
    assert_near(model->site.longitude, 9, 1e-4);
    assert_near(model->site.north, 10, 1e-3);
    model = read_model_text("a.scene.json",
                            replace_text(text, "\"layers\"", "\"site\": {\"north\": 3}, \"layers\""));
    assert_near(model->site.longitude, 9, 1e-4);
    assert_near(model->site.north, 3, 0);
}

static void test_invalid_input_reports_cause(void **state G_GNUC_UNUSED)
{
    static const char *const CASES[][3] = {
        {"\"version\": 1", "\"version\": 2", "this program reads version 1"},
        {"\"turn\"", "\"rotation\"", "layer \"by floor\": \"rotation\" is not a field"},
        {"\"turn\": 90", "\"turn\": \"90\"", "\"turn\" must be a number"},
        {"\"turn\": 90", "\"origin\": [0, 0, 0]", "not both"},
        {"\"turn\": 90", "\"crs\": \"Dutch\"", "\"Dutch\" is not a projected or geographic reference system"},
        {"\"cm\"", "\"cubit\"", "\"unit\" must be"},
        {"\"z\"", "\"x\"", "\"up\" must be"},
        {"100, 100", "100, 0", "\"scale\""},
        {"52.01", "152.01", "site: expected \"latitude\""},
        {"by origin", "by floor", "duplicate"},
        {"quad.gltf", "gone.glb", "layer \"as it is\": gone.glb: No such file"},
        {"quad.gltf", "bad.scene.json", "cannot be a layer of another"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        assert_read_fails("bad.scene.json", replace_text(load_plan_sample(), CASES[i][0], CASES[i][1]),
                          CASES[i][2]);
}

static void test_non_model_files_are_rejected(void **state G_GNUC_UNUSED)
{
    assert_read_fails("a.glb", "", "the file is empty");
    assert_read_fails("a.skp", "text", "in SketchUp, use File > Export");
    assert_read_fails("a.docx", "text", "the supported extensions are .glb");
    assert_read_fails_with_options(get_scratch_path("gone.obj"), (struct model_read_options){0},
                                   "No such file");
    assert_int_equal(mkfifo(get_scratch_path("pipe.obj"), 0600), 0);
    assert_read_fails_with_options(get_scratch_path("pipe.obj"), (struct model_read_options){0},
                                   "not a regular file");
    assert_int_equal(truncate(write_scratch_file("huge.glb", "", 0), INT64_C(9) << 30), 0);
    assert_read_fails_with_options(get_scratch_path("huge.glb"), (struct model_read_options){0},
                                   "exceeds the limit of 8 GiB");
}

static void test_root_restricts_manifest_paths(void **state G_GNUC_UNUSED)
{
    const char *secret =
        write_scratch_file("upload-2/secret.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", -1);
    write_scratch_file("upload/parts/keep", "", 0);
    assert_int_equal(symlink(secret, get_scratch_path("upload/link.obj")), 0);
    assert_int_equal(symlink("../upload-2", get_scratch_path("upload/folder")), 0);
    const char *names[] = {secret, "../upload-2/secret.obj", "parts/../../upload-2/secret.obj", "link.obj",
                           "folder/secret.obj"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *path = write_scratch_file("upload/a.scene.json", make_manifest(names[i]), -1);
        read_model_with_options(path, (struct model_read_options){0});
        assert_read_fails_with_options(path, (struct model_read_options){.root = get_scratch_path("upload")},
                                       "outside the model's directory");
    }
    /* A missing file gives the same error, so the error does not reveal which files exist. */
    assert_read_fails_with_options(
        write_scratch_file("upload/a.scene.json", make_manifest("../upload-2/none.obj"), -1),
        (struct model_read_options){.root = get_scratch_path("upload")}, "outside the model's directory");
}

static void test_root_restricts_material_and_texture_paths(void **state G_GNUC_UNUSED)
{
    write_scratch_png("secret.png", (uint32_t[]){0xff000000}, 1);
    write_scratch_file("secret.mtl", "newmtl paint\nmap_Kd ../secret.png\n", -1);
    write_scratch_file("box/own.mtl", "newmtl paint\nmap_Kd ../secret.png\n", -1);
    const char *libraries[] = {"../secret.mtl", "..\\secret.mtl", get_scratch_path("secret.mtl"), "own.mtl"};
    for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++) {
        const char *path = write_scratch_file(
            "box/a.obj", replace_text(load_sample("model_seeds/quad.obj"), "quad.mtl", libraries[i]), -1);
        assert_int_equal(read_model_with_options(path, (struct model_read_options){0})->textures->len, 1);
        const struct model *model =
            read_model_with_options(path, (struct model_read_options){.root = get_scratch_path("box")});
        assert_int_equal(model->textures->len, 0);
        for (size_t k = 0; k < model->sources->len; k++) {
            g_autofree char *real = realpath(model->sources->pdata[k], NULL);
            assert_true(!real || !strstr(real, "secret"));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_scene_name_strips_extension),
        cmocka_unit_test(test_layers_are_transformed),
        cmocka_unit_test(test_layer_rotation_is_clockwise),
        cmocka_unit_test(test_manifest_site_overrides_layer_site),
        cmocka_unit_test(test_invalid_input_reports_cause),
        cmocka_unit_test(test_non_model_files_are_rejected),
        cmocka_unit_test(test_root_restricts_manifest_paths),
        cmocka_unit_test(test_root_restricts_material_and_texture_paths),
    };
    return cmocka_run_group_tests(tests, reader_fixture_set_up, reader_fixture_tear_down);
}
