#include "tests/support/reader_fixture.h"

static void test_osm_parts_replace_their_outline(void **state G_GNUC_UNUSED)
{
    static const char TEXT[] =
        "<?xml version='1.0'?>\n<osm version='0.6'>\n<node id='1' lat='52' lon='15'/><node id='2' lat='52' "
        "lon='15.001'/>\n"
        "<node id='3' lat='52.001' lon='15.001'/><node id='4' lat='52.001' lon='15'/>\n"
        "<way id='1'><nd ref='1'/><nd ref='2'/><nd ref='3'/><nd ref='4'/><nd ref='1'/><tag k='building' "
        "v='yes'/><tag k='height' v='90'/></way>\n"
        "<way id='2'><nd ref='1'/><nd ref='2'/><nd ref='3'/><nd ref='1'/><tag k='building:part' "
        "v='yes'/><tag k='height' v='40 ft'/></way>\n"
        "<way id='3'><nd ref='1'/><nd ref='3'/><nd ref='4'/><nd ref='1'/><tag k='building:part' "
        "v='yes'/><tag k='building:levels' v='3'/><tag k='building:min_level' v='1'/></way>\n</osm>\n";
    g_autofree char *windows = g_strconcat("\xEF\xBB\xBF", replace_text(TEXT, "\n", "\r\n"), NULL);
    for (int i = 0; i < 2; i++) {
        const struct model *model = read_model_text(i ? "A.XML" : "a.osm", i ? windows : TEXT);
        struct model_metrics metrics = measure_model(model, NO_INDEX);
        assert_int_equal(metrics.triangles, 16);
        assert_near(metrics.min[1], 0, 1e-4);
        assert_near(metrics.max[1], 12.192, 1e-4);
        assert_object_exists(model, "way/1", OBJECT_BUILDING, "\"height\":\"90\"");
    }
    const char *half_covered =
        replace_text(TEXT, "<tag k='building:part' v='yes'/><tag k='height'", "<tag k='height'");
    assert_near(measure_model(read_model_text("a.osm", half_covered), NO_INDEX).max[1], 90, 1e-4);
    assert_read_fails("a.osm", replace_text(TEXT, "</osm>", ""), "truncated");
}

#define TAG(key, value) "<tag k='" key "' v='" #value "'/>"
#define WAY(attributes, nodes, tags) "<way " attributes "><nd ref='1'/>" nodes "<nd ref='1'/>" tags "</way>"
#define WHOLE "<nd ref='2'/><nd ref='3'/><nd ref='4'/>"
#define HALF "<nd ref='2'/><nd ref='3'/>"
#define OUTLINE(...) WAY("id='1'", WHOLE, TAG("building", yes) __VA_ARGS__)
#define UPPER_PART WAY("id='2'", WHOLE, TAG("building:part", yes) TAG("min_height", 6) TAG("height", 20))

static const struct model *read_ways(const char *ways)
{
    g_autofree char *text =
        g_strconcat("<osm version='0.6'><node id='1' lat='52' lon='15'/><node id='2' lat='52' lon='15.001'/>"
                    "<node id='3' lat='52.001' lon='15.001'/><node id='4' lat='52.001' lon='15'/>",
                    ways, "</osm>", NULL);
    return read_model_text("a.osm", text);
}

static void test_osm_outline_is_kept_below_elevated_parts(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *ways;
        size_t triangle_count;
        double min_height;
    } CASES[] = {
        {OUTLINE(TAG("building:levels", 2)) UPPER_PART, 24, 0},
        {OUTLINE(TAG("height", 90)) UPPER_PART, 24, 0},
        {OUTLINE("") UPPER_PART, 24, 0},
        {OUTLINE(TAG("height", 20) TAG("min_height", 6)) UPPER_PART, 12, 6},
        {WAY("id='1'", WHOLE, TAG("building", bridge)) UPPER_PART, 12, 6},
        /* The other half of the ground floor is a passage. */
        {OUTLINE(TAG("height", 20))
             UPPER_PART WAY("id='3'", HALF, TAG("building:part", yes) TAG("height", 6)),
         20, 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        const struct model *model = read_ways(CASES[i].ways);
        assert_int_equal(measure_model(model, 0).triangles, CASES[i].triangle_count);
        assert_height_range(model, 0, CASES[i].min_height, 20);
    }
}

static void test_deleted_osm_objects_are_left_out(void **state G_GNUC_UNUSED)
{
    const char *ways = OUTLINE(TAG("height", 5)) WAY("id='2' action='delete'", HALF, TAG("building", yes));
    assert_height_range(read_ways(ways), 0, 0, 5);
    assert_height_range(read_ways(replace_text(ways, "action='delete'", "visible='false'")), 0, 0, 5);
    assert_height_range(read_ways(replace_text(ways, "delete", "modify")), 0, 0, 9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_osm_parts_replace_their_outline),
        cmocka_unit_test(test_osm_outline_is_kept_below_elevated_parts),
        cmocka_unit_test(test_deleted_osm_objects_are_left_out),
    };
    return cmocka_run_group_tests(tests, reader_fixture_set_up, reader_fixture_tear_down);
}
