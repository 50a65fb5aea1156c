#include "tests/support/reader_fixture.h"

#define FEATURE(members, east, properties)                                                                   \
    "{'type':'Feature'," members "'properties':{" properties "},'geometry':{'type':'Polygon',"               \
    "'coordinates':[[[5000" east "0,5700010],[5000" east "0,5700030],[5000" east "9,5700030],"               \
    "[5000" east "0,5700010]]]}}"
#define CITY_OBJECT(type, name, geometry)                                                                    \
    "<cityObjectMember><" type "><name>" name "</name>" geometry "</" type "></cityObjectMember>"
#define TRIANGLE(east)                                                                                       \
    "<Polygon><exterior><LinearRing><posList>" east " 0 1 " east " 4 1 0 4 1</posList></LinearRing>"         \
    "</exterior></Polygon>"
#define BUILDING(name, east)                                                                                 \
    CITY_OBJECT("Building", name, "<lod1MultiSurface>" TRIANGLE(east) "</lod1MultiSurface>")
#define TREE(name, east)                                                                                     \
    CITY_OBJECT("SolitaryVegetationObject", name,                                                            \
                "<lod2ImplicitRepresentation><ImplicitGeometry><relativeGMLGeometry>" TRIANGLE(              \
                    "1") "</relativeGMLGeometry><referencePoint><Point><pos>" east " 8 0</pos></Point>"      \
                         "</referencePoint></ImplicitGeometry></lod2ImplicitRepresentation>")

static const struct model *read_features(const char *features)
{
    g_autofree char *text = g_strdup_printf("{'type':'FeatureCollection','crs':{'type':'name','properties':{'"
                                            "name':'EPSG:25833'}},'features':[%s]}",
                                            features);
    return read_model_text("a.geojson", g_strdelimit(text, "'", '"'));
}

static const char *get_id(const struct model *model, uint32_t handle)
{
    return model_get_object(model, handle)->id;
}

static void test_citygml_ids_survive_reordering(void **state G_GNUC_UNUSED)
{
    const struct model *original =
        read_model_text("a.gml", "<CityModel>" BUILDING("mill", "4") BUILDING("barn", "5") TREE("oak", "2")
                                     TREE("elm", "3") "</CityModel>");
    const struct model *reordered =
        read_model_text("a.gml", "<CityModel>" TREE("elm", "3") TREE("oak", "2") BUILDING("barn", "5")
                                     BUILDING("mill", "4") "</CityModel>");
    assert_object_exists(reordered, get_id(original, 1), OBJECT_BUILDING, "mill");
    assert_object_exists(reordered, get_id(original, 2), OBJECT_BUILDING, "barn");
    assert_object_exists(reordered, get_id(original, 3), OBJECT_VEGETATION, "oak");
    assert_object_exists(reordered, get_id(original, 4), OBJECT_VEGETATION, "elm");
    assert_string_not_equal(get_id(original, 1), get_id(original, 2));
    assert_string_not_equal(get_id(original, 3), get_id(original, 4));
}

static void test_footprint_ids_survive_reordering_and_new_heights(void **state G_GNUC_UNUSED)
{
    const struct model *original =
        read_features(FEATURE("", "1", "'height':9") "," FEATURE("", "1", "'height':20,'min_height':9"));
    const struct model *revised = read_features(FEATURE("", "2", "'height':5") "," FEATURE(
        "", "1", "'height':30,'min_height':9") "," FEATURE("", "1", "'height':8"));
    /* Saved views store it. The hash is from `printf '500010 5700010 500019 5700030 0.00' | sha256sum`. */
    assert_string_equal(get_id(original, 1), "Building-adc4bb1c3142");
    assert_string_equal(get_id(revised, 3), get_id(original, 1));
    assert_string_equal(get_id(revised, 2), get_id(original, 2));
    assert_string_not_equal(get_id(original, 1), get_id(original, 2));
}

static void test_numeric_feature_ids_are_kept(void **state G_GNUC_UNUSED)
{
    const struct model *model = read_features(FEATURE("'id': 70,", "1", "") "," FEATURE("'id': 1,", "2", ""));
    assert_string_equal(get_id(model, 1), "70");
    assert_string_equal(get_id(model, 2), "1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_citygml_ids_survive_reordering),
        cmocka_unit_test(test_footprint_ids_survive_reordering_and_new_heights),
        cmocka_unit_test(test_numeric_feature_ids_are_kept),
    };
    return cmocka_run_group_tests(tests, reader_fixture_set_up, reader_fixture_tear_down);
}
