#include "tests/support/reader_fixture.h"

/* The roof with its hole, the wall, the annex, the tree and the relief. */
#define HOUSE                                                                                                \
    13, 23 + 12 + 1 + 5 + 2, {0, 0, -6},                                                                     \
    {                                                                                                        \
        12, 5, 0                                                                                             \
    }
#define MEMBER(type, content) "<cityObjectMember><" type ">" content "</" type "></cityObjectMember>"
#define POLYGON(positions)                                                                                   \
    "<Polygon><exterior><LinearRing><posList>" positions "</posList></LinearRing></exterior></Polygon>"
#define SQUARE(z) POLYGON("0 0 " z " 4 0 " z " 4 4 " z " 0 4 " z)

static const char *load_house(void)
{
    return load_sample("model_seeds/house.gml");
}

static void test_highest_lod_is_drawn_once(void **state G_GNUC_UNUSED)
{
    const struct model *model = read_model_text("a.gml", load_house());
    assert_model_metrics(model, HOUSE);
    assert_report_contains(model, "CityGML 2.0");
    assert_object_exists(model, "house", OBJECT_BUILDING,
                         "\"area\":24.5,\"measuredHeight\":3,\"function\":\"1000\"");
    assert_object_exists(model, "tree", OBJECT_VEGETATION, "SolitaryVegetationObject");
    assert_object_exists(model, "relief", OBJECT_TERRAIN, "");
}

static void test_line_endings_and_letter_case_are_ignored(void **state G_GNUC_UNUSED)
{
    g_autofree char *text = g_strconcat("\xEF\xBB\xBF", replace_text(load_house(), "\n", "\r\n"), NULL);
    assert_model_metrics(read_model_text("A.GML", text), HOUSE);
    assert_model_metrics(read_model_text("a.xml", replace_text(load_house(), "\n", "\r")), HOUSE);
}

static void test_appearances_are_applied(void **state G_GNUC_UNUSED)
{
    write_scratch_png("wall.png", (uint32_t[]){0xff00ff00}, 1);
    const char *version_3 =
        replace_text(replace_text(load_house(), " ring=\"#wall-ring\"", ""), "</app:TexCoordList>",
                     "<app:ring>#wall-ring</app:ring></app:TexCoordList>");
    for (int i = 0; i < 2; i++) {
        const struct model *model = read_model_text("a.gml", i ? version_3 : load_house());
        /* Mesh 0 is the tree. The parts are the annex, the roof and the wall. */
        assert_near(get_part_material(model, 1, 1)->color[1], 0, 0);
        assert_int_equal(get_part_texture(model, 1, 2)->texels[0], 0xff00ff00);
        assert_near(get_model_part(model, 1, 2)->uvs[2][1], 0.25, 0);
    }
}

static void test_repeated_and_superseded_geometry_is_dropped(void **state G_GNUC_UNUSED)
{
    static const char *const DOCUMENTS[] = {
        "<CityModel>" MEMBER("Building", "<lod2Solid>" SQUARE("3") "</lod2Solid><lod2MultiSurface>" SQUARE(
                                             "3") "</lod2MultiSurface>") "</CityModel>",
        "<CityModel>" MEMBER("Building",
                             "<lod1Solid>" SQUARE("5") "</lod1Solid><part><BuildingPart><lod2Solid>" SQUARE(
                                 "3") "</lod2Solid></BuildingPart></part>") "</CityModel>",
        "<CityModel>" MEMBER(
            "CityObjectGroup",
            "<lod1Solid>" SQUARE("9") "</lod1Solid><groupMember><Building><lod1Solid>" SQUARE(
                "3") "</lod1Solid></Building></groupMember>") "</CityModel>",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(DOCUMENTS); i++)
        assert_model_metrics(read_model_text("a.gml", DOCUMENTS[i]), 2, 16, {0, 3, -4}, {4, 3, 0});
}

#define WALL(bottom, top) POLYGON("0 0 " bottom " 4 0 " bottom " 4 0 " top " 0 0 " top)
#define BLOCK SQUARE("6") WALL("0", "6")

static void test_incomplete_higher_lod_keeps_the_lower(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *content;
        uint64_t triangle_count;
    } CASES[] = {
        {"<lod2MultiSurface>" SQUARE("7") WALL("1", "7") "</lod2MultiSurface>", 4},
        {"<lod2MultiSurface>" WALL("0", "6") "</lod2MultiSurface>", 6},
        {"<lod2MultiSurface>" SQUARE("7") "</lod2MultiSurface>", 6},
        {"<part><BuildingPart><lod2Solid>" SQUARE("9") WALL("6", "9") "</lod2Solid></BuildingPart></part>",
         8},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autofree char *text = g_strdup_printf(
            "<CityModel>" MEMBER("Building", "<lod1Solid>" BLOCK "</lod1Solid>%s") "</CityModel>",
            CASES[i].content);
        assert_int_equal(measure_model(read_model_text("a.gml", text), NO_INDEX).triangles,
                         CASES[i].triangle_count);
    }
}

static void test_polish_national_model_has_easting_first(void **state G_GNUC_UNUSED)
{
    const char *text =
        "<CityModel><boundedBy><Envelope "
        "srsName='urn:ogc:def:crs,crs:EPSG::2180,crs:PL-KRON86-NH'/></boundedBy>" MEMBER(
            "Building",
            "<lod2Solid>" POLYGON(
                "637000 486000 110 637004 486000 110 637004 486004 110") "</lod2Solid>") "</CityModel>";
    const struct model *model = read_model_text("a.gml", text);
    assert_near(model->site.latitude, 52.22, 0.02); /* Warsaw */
    assert_near(model->site.longitude, 21.01, 0.02);
}

static void test_file_may_span_the_antimeridian(void **state G_GNUC_UNUSED)
{
    const char *text = "<CityModel><boundedBy><Envelope srsName='EPSG:4326'/></boundedBy>" MEMBER(
        "Building", "<lod1Solid>" POLYGON("179.999 -17 0 179.9991 -17 0 179.999 -17.0001 0") "</lod1Solid>")
        MEMBER("Building",
               "<lod1Solid>" POLYGON(
                   "-179.999 -17 0 -179.9991 -17 0 -179.999 -17.0001 0") "</lod1Solid>") "</CityModel>";
    const struct model *model = read_model_text("a.gml", text);
    struct model_metrics metrics = measure_model(model, NO_INDEX);
    assert_near(model->site.longitude, 180, 0.01);
    assert_near(metrics.max[0] - metrics.min[0], 213, 1); /* 0.002 degrees */
}

/* On the central meridian of UTM zone 33, whose scale is 0.9996, 0.001 degrees at 52 north are 68.678 m east
 * and 111.267 m north. */
static void test_degrees_are_read_in_either_axis_order(void **state G_GNUC_UNUSED)
{
    static const char *const CASES[][2] = {
        {"urn:ogc:def:crs:EPSG::4326", "52 15 0 52 15.001 0 52.001 15 0"},
        {"EPSG:4326", "15 52 0 15.001 52 0 15 52.001 0"},
        {"EPSG:4258", "52 15 0 52 15.001 0 52.001 15 0"},
        {"http://www.opengis.net/def/crs/EPSG/0/4258", "15 52 0 15.001 52 0 15 52.001 0"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autofree char *building =
            g_strdup_printf(MEMBER("Building", "<lod1Solid>" POLYGON("%s") "</lod1Solid>"), CASES[i][1]);
        g_autofree char *implicit = g_strdup_printf(
            "<ImplicitGeometry>%s<referencePoint><pos>%.7s</pos></referencePoint></ImplicitGeometry>",
            POLYGON("0 0 0 -2 0 0 0 0 7"), CASES[i][1]);
        g_autofree char *furniture = g_strdup_printf(
            MEMBER("CityFurniture", "<lod1ImplicitRepresentation>%s</lod1ImplicitRepresentation>"), implicit);
        g_autofree char *text =
            g_strdup_printf("<CityModel><boundedBy><Envelope srsName='%s'/></boundedBy>%s%s</CityModel>",
                            CASES[i][0], building, furniture);
        const struct model *model = read_model_text("a.gml", text);
        struct model_metrics metrics = measure_model(model, NO_INDEX);
        assert_string_equal(model->crs, "EPSG:32633");
        assert_near(metrics.min[0], 500000 - 2 * 0.9996, 0.002);
        assert_near(metrics.max[0], 500000 + 68.678 * 0.9996, 0.002);
        assert_near(metrics.max[1], 7, 1e-4);
        assert_near(metrics.max[2] - metrics.min[2], 111.267 * 0.9996, 0.002);
    }
}

static void test_external_entity_is_not_read(void **state G_GNUC_UNUSED)
{
    write_scratch_file("outside.txt", "secret", -1);
    const char *text =
        replace_text(replace_text(load_house(), "<CityModel ",
                                  "<!DOCTYPE CityModel [<!ENTITY e SYSTEM '../outside.txt'>]><CityModel "),
                     ">1000<", ">&e;<");
    assert_read_fails_with_options(write_scratch_file("upload/a.gml", text, -1),
                                   (struct model_read_options){.root = get_scratch_path("upload")},
                                   "the entity declaration \"e\" is not allowed");
}

static void test_invalid_input_reports_cause(void **state G_GNUC_UNUSED)
{
    static const char *const CASES[][3] = {
        {"</CityModel>", "", "truncated"},
        {"4 0 1 6 0 1", "4 0 1,5 6 0 1", "line 15: posList: expected 3 numbers"},
        {"4 0 1 6 0 1", "4 0 1 6 0", "expected 3 numbers"},
        {"2 0 0 0 0 2", "2", "16 numbers"},
        {"UTF-8", "Shift_JIS", "save the file as UTF-8"},
        {"<gml:CompositeSurface>", "<gml:CompositeSurface gml:id='c'><gml:surfaceMember xlink:href='#c'/>",
         "cyclic"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        assert_read_fails("a.gml", replace_text(load_house(), CASES[i][0], CASES[i][1]), CASES[i][2]);
    assert_read_fails("a.gml", "<FeatureCollection/>", "not CityGML");
    assert_report_contains(read_model_text("a.gml", replace_text(load_house(), "\"#closure\"", "\"#other\"")),
                           "1 xlinks refer to geometry that is not in the file");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_highest_lod_is_drawn_once),
        cmocka_unit_test(test_file_may_span_the_antimeridian),
        cmocka_unit_test(test_incomplete_higher_lod_keeps_the_lower),
        cmocka_unit_test(test_polish_national_model_has_easting_first),
        cmocka_unit_test(test_line_endings_and_letter_case_are_ignored),
        cmocka_unit_test(test_appearances_are_applied),
        cmocka_unit_test(test_repeated_and_superseded_geometry_is_dropped),
        cmocka_unit_test(test_degrees_are_read_in_either_axis_order),
        cmocka_unit_test(test_external_entity_is_not_read),
        cmocka_unit_test(test_invalid_input_reports_cause),
    };
    return cmocka_run_group_tests(tests, reader_fixture_set_up, reader_fixture_tear_down);
}
