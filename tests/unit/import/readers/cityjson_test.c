#include "tests/support/reader_fixture.h"

/* An L-shaped roof with a hole, a wall, and an instance of a template. */
#define HOUSE                                                                                                \
    13, 63 + 50 + 8, {85000.25, 1, -446010.5},                                                               \
    {                                                                                                        \
        85025.25, 9, -446000.5                                                                               \
    }

static const char *load_house_sample(void)
{
    return load_sample("cityjson_seeds/house.city.json");
}

static const char *load_house_with_crs(const char *crs, const char *translation)
{
    g_autofree char *metadata =
        g_strdup_printf("\"metadata\": {\"referenceSystem\": \"%s\"}, \"version\"", crs);
    return replace_text(replace_text(load_house_sample(), "\"version\"", metadata), "85000.25, 446000.5",
                        translation);
}

static void test_objects_are_read_once_at_highest_lod(void **state G_GNUC_UNUSED)
{
    const struct model *model = read_model_text("house.city.json", load_house_sample());
    assert_model_metrics(model, HOUSE);
    assert_false(model->has_site);
    assert_report_contains(model,
                           "\"format\":\"CityJSON 2.0\",\"up\":\"z\",\"unit\":1.0,\"assumed\":[\"unit\"]");
}

static void test_incomplete_higher_lod_keeps_the_lower(void **state G_GNUC_UNUSED)
{
    const char *text =
        "{\"type\":\"CityJSON\",\"version\":\"2.0\",\"vertices\":[[0,0,0],[4,0,0],[4,0,6],[0,0,6],[4,4,6],[0,"
        "4,6]],"
        "\"CityObjects\":{\"a\":{\"type\":\"Building\",\"geometry\":["
        "{\"type\":\"MultiSurface\",\"lod\":\"3\",\"boundaries\":[DETAILED]},"
        "{\"type\":\"MultiSurface\",\"lod\":\"2\",\"boundaries\":[[[0,1,2,3]],[[3,2,4,5]]]}]}}}";
    const struct model *model = read_model_text("a.json", replace_text(text, "DETAILED", "[[0,1,2,3]]"));
    assert_int_equal(measure_model(model, NO_INDEX).triangles, 6);
    model = read_model_text("a.json", replace_text(text, "DETAILED", "[[0,1,2]],[[3,2,4,5]]"));
    assert_int_equal(measure_model(model, NO_INDEX).triangles, 3);
}

static void test_parent_is_kept_when_child_is_not_part(void **state G_GNUC_UNUSED)
{
    const struct model *model =
        read_model_text("a.json", replace_text(load_house_sample(), "BuildingPart", "BuildingInstallation"));
    assert_int_equal(measure_model(model, NO_INDEX).triangles, 14);
}

static void test_feature_sequences_are_read(void **state G_GNUC_UNUSED)
{
    const char *text = load_sample("cityjson_seeds/house.city.jsonl");
    assert_model_metrics(read_model_text("a.city.jsonl", text), HOUSE);
    assert_model_metrics(read_model_text("a.CITY.JSONL", replace_text(text, "\n", "\r\n\r\n")), HOUSE);
    assert_read_fails("a.city.jsonl", strchr(text, '\n'), "the first line must be");
    assert_read_fails("a.city.jsonl", replace_text(text, "\"template\": 0", "\"template\": 1"),
                      "line 3: object \"tree\"");
}

static void test_color_uses_surface_type_before_object_type(void **state G_GNUC_UNUSED)
{
    const struct model *model = read_model_text("a.json", load_house_sample());
    const float *tree = get_part_material(model, 0, 0)->color;
    const float *roof = get_part_material(model, 1, 0)->color;
    const float *wall = get_part_material(model, 1, 1)->color;
    assert_true(tree[1] > 2 * tree[0] && roof[0] > 2 * roof[1] && wall[2] > 0.5);
}

static void test_materials_and_textures_are_read(void **state G_GNUC_UNUSED)
{
    const char *text = load_sample("cityjson_seeds/painted.city.json");
    const struct model *model = read_model_text("a.json", text);
    assert_report_contains(model, "leaf.png: No such file");
    assert_memory_equal(get_part_material(model, 0, 0)->color, ((float[]){1, 0, 0, 1}), 16);
    assert_int_equal(get_part_material(model, 0, 1)->flags, MATERIAL_GLASS);

    write_scratch_png("leaf.png", (uint32_t[]){0xff00ff00}, 1);
    model = read_model_text("a.json", text);
    assert_int_equal(get_part_texture(model, 0, 0)->texels[0], 0xff00ff00);
    assert_memory_equal(get_model_part(model, 0, 0)->uvs[2], ((float[]){1, 0.25F}), 8);
}

/* The Dutch grid's origin is the tower in Amersfoort, and grid north is true north there. */
static void test_site_is_resolved_from_each_crs_syntax(void **state G_GNUC_UNUSED)
{
    static const char *const NAMES[] = {"https://www.opengis.net/def/crs/EPSG/0/7415",
                                        "urn:ogc:def:crs:EPSG::28992", "epsg:28992+5709",
                                        "urn:ogc:def:crs,crs:EPSG:6.12:28992,crs:EPSG:6.12:5709"};
    for (size_t i = 0; i < G_N_ELEMENTS(NAMES); i++) {
        const struct model *model =
            read_model_text("a.json", load_house_with_crs(NAMES[i], "154987.5, 462995"));
        assert_true(model->has_site);
        assert_near(model->site.latitude, 52.15517, 1e-4);
        assert_near(model->site.longitude, 5.38721, 1e-4);
        assert_near(model->site.north, 0, 0.01);
    }
}

/* East of the central meridian true north is west of grid north, by the longitude difference times
 * sin(latitude). */
static void test_north_includes_grid_convergence(void **state G_GNUC_UNUSED)
{
    const struct model *model =
        read_model_text("a.json", load_house_with_crs("EPSG:25832", "691600, 5334700"));
    assert_near(model->site.longitude, 11.575, 0.01);
    assert_near(model->site.north, -2.575 * 0.7448, 0.01);
}

static void test_crs_in_feet_is_scaled(void **state G_GNUC_UNUSED)
{
    const struct model *model =
        read_model_text("a.json", load_house_with_crs("EPSG:2263+5703", "988000, 212000"));
    struct model_metrics shape = measure_model(model, NO_INDEX);
    assert_near(shape.max[0] - shape.min[0], 25 * 1200.0 / 3937, 1e-4);
    assert_near(shape.max[1], 9, 1e-4); /* the vertical CRS is in meters */
    assert_near(model->site.latitude, 40.75, 0.01);
}

static void test_invalid_crs_sets_no_site(void **state G_GNUC_UNUSED)
{
    const struct model *model = read_model_text("a.json", load_house_with_crs("EPSG:999999", "0, 0"));
    assert_report_contains(model, "site not set");
    assert_false(model->has_site);
    model = read_model_text("a.json", load_house_with_crs("EPSG:25832", "0, 0"));
    assert_report_contains(model, "outside the area of EPSG:25832");
    assert_false(model->has_site);
}

static void test_invalid_input_reports_cause(void **state G_GNUC_UNUSED)
{
    static const char *const CASES[][3] = {
        {"\"CityJSON\"", "\"FeatureCollection\"", "not CityJSON"},
        {"\"2.0\"", "\"0.9\"", "\"version\""},
        {"[0, 1, 10, 11]", "[0, 1, 10, 13]",
         "object \"wing\": \"boundaries\": item 3 of ring 0 must be an index below the vertex count 13"},
        {"\"Solid\"", "\"MultiSurface\"", "\"boundaries\""},
        {"\"Solid\"", "\"MultiSolid\"", "wrong nesting depth"},
        {"\"Solid\"", "\"Soild\"", "\"Soild\" is not a geometry type"},
        {"[4000, 4000, 0]", "[4000, 4000]", "item 3 of \"vertices\""},
        {"[4000, 4000, 0]", "[4000, NaN, 0]", "item 3 of \"vertices\""},
        {"\"scale\"", "\"Scale\"", "\"transform\" requires"},
        {"\"CityObjects\"", "\"objects\"", "no triangles"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        assert_read_fails("bad.city.json", replace_text(load_house_sample(), CASES[i][0], CASES[i][1]),
                          CASES[i][2]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_objects_are_read_once_at_highest_lod),
        cmocka_unit_test(test_incomplete_higher_lod_keeps_the_lower),
        cmocka_unit_test(test_parent_is_kept_when_child_is_not_part),
        cmocka_unit_test(test_feature_sequences_are_read),
        cmocka_unit_test(test_color_uses_surface_type_before_object_type),
        cmocka_unit_test(test_materials_and_textures_are_read),
        cmocka_unit_test(test_site_is_resolved_from_each_crs_syntax),
        cmocka_unit_test(test_north_includes_grid_convergence),
        cmocka_unit_test(test_crs_in_feet_is_scaled),
        cmocka_unit_test(test_invalid_crs_sets_no_site),
        cmocka_unit_test(test_invalid_input_reports_cause),
    };
    return cmocka_run_group_tests(tests, reader_fixture_set_up, reader_fixture_tear_down);
}
