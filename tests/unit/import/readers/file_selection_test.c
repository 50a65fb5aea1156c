/* Tests which files of a download directory form a layer. */
#include "tests/support/reader_fixture.h"

#include <unistd.h>

static const char *get_content(const char *name)
{
    if (strstr(name, "404"))
        return "<html>Not found</html>";
    if (strstr(name, "000"))
        return "";
    if (strstr(name, "metadata"))
        return "{\"title\":\"tiles\"}";
    if (g_str_has_suffix(name, ".kml"))
        return strstr(name, "overview")
                   ? "<kml><Polygon/>"
                   : "<kml><Model><href>models/m.dae</href><href> models\\N%2b.DAE </href>";
    if (g_str_has_suffix(name, ".xml"))
        return "<CityModel>";
    return strstr(name, "index") ? "{\"type\":\"FeatureCollection\"}" : "{\"type\":\"CityJSON\"}";
}

static void assert_layer_files_equal(const struct model *model, const char *expected)
{
    const json_t *files = json_object_get(json_array_get(json_object_get(model->plan, "layers"), 0), "files");
    g_autoptr(GString) actual = g_string_new(NULL);
    for (size_t k = 0; k < json_array_size(files); k++)
        g_string_append_printf(actual, "%s%s", k ? " " : "",
                               json_string_value(json_object_get(json_array_get(files, k), "name")));
    assert_string_equal(actual->str, expected);
}

static void test_download_directories(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *files, *expected, *warning;
    } CASES[] = {
        {"1.city.json 2.CITY.JSON metadata.json tile_index.geojson ._1.city.json", "1.city.json 2.CITY.JSON",
         "tile_index.geojson"},
        {"1.json 2.json metadata.json index.json", "1.json 2.json", "not a model: metadata.json"},
        {"1.gml 2.xml metadata.xml", "1.gml 2.xml", "\"warnings\":[]"},
        {"1.gml.gz 2.gml landuse.shp", "1.gml.gz 2.gml", "landuse.shp"},
        {"1.gml appearance/wall.tif", "1.gml", "taken as textures"},
        {"1.gml dgm.asc nDOM1.asc", "1.gml dgm.asc", "skipped, such as nDOM1.asc"},
        {"a/doc.kml a/models/m.dae b.dae", "doc.kml b.dae", "\"warnings\":[]"},
        {"doc.kml models/m.dae models/n+.dae proposal.glb", "doc.kml proposal.glb", "\"warnings\":[]"},
        {"overview.kml a.dae", "a.dae", "\"warnings\":[]"},
        {"1.city.json 1.gpkg 1.obj 1.zip 2.obj", "1.city.json 2.obj",
         "1.obj is taken to have the same content as 1.city.json"},
        {"1.zip 1/a.gml 2.zip", "a.gml 2.zip", "directory of its name is read: 1.zip"},
        {"dem1.tif dem2.tif Kacheluebersicht.shp", "dem1.tif dem2.tif", "Kacheluebersicht.shp"},
        {"buildings/1.shp water/1.shp buildings/index.shp dem.tif", "1.shp dem.tif", "water/1.shp"},
        {"Mitte.geojson Spandau.geojson Mitte.tif", "Mitte.geojson Mitte.tif Spandau.geojson",
         "\"warnings\":[]"},
        {"t1.json T404.JSON t000.json a404.json", "T404.JSON t000.json t1.json", "not a model: a404.json"},
        {"t404.gml t404.xml t000.xml", "t404.gml", "\"warnings\":[]"},
        {"index.shp", "index.shp", "\"warnings\":[]"},
        {"metadata.json", "metadata.json", "\"warnings\":[]"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_auto(GStrv) names = g_strsplit(CASES[i].files, " ", -1);
        for (char **name = names; *name; name++) {
            g_autofree char *path = g_strdup_printf("%zu/%s", i, *name);
            write_scratch_file(path, get_content(*name), -1);
        }
        for (int is_pattern = 0; is_pattern < 2; is_pattern++) {
            g_autofree char *manifest =
                g_strdup_printf("{\"layers\":{\"a\":{\"model\":\"%zu%s\"}}}", i, is_pattern ? "/*" : "");
            const struct model *model = read_model_text("a.scene.json", manifest);
            assert_layer_files_equal(model, CASES[i].expected);
            if (!is_pattern)
                assert_report_contains(model, CASES[i].warning);
        }
    }
}

static void test_linked_directories_are_read_once(void **state G_GNUC_UNUSED)
{
    static const char *const FILES[] = {"links/tiles/a/1.gml", "links/other/2.gml", "links/sibling/3.gml"};
    static const char *const LINKS[][2] = {{"../other", "links/tiles/other"},
                                           {"a", "links/tiles/latest"},
                                           {"..", "links/tiles/parent"},
                                           {"../tiles", "links/other/cycle"}};
    for (size_t i = 0; i < G_N_ELEMENTS(FILES); i++)
        write_scratch_file(FILES[i], get_content(FILES[i]), -1);
    for (size_t i = 0; i < G_N_ELEMENTS(LINKS); i++)
        assert_int_equal(symlink(LINKS[i][0], get_scratch_path(LINKS[i][1])), 0);
    assert_layer_files_equal(
        read_model_text("a.scene.json", "{\"layers\":{\"a\":{\"model\":\"links/tiles\"}}}"), "1.gml 2.gml");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_download_directories),
                                       cmocka_unit_test(test_linked_directories_are_read_once)};
    return cmocka_run_group_tests(tests, reader_fixture_set_up, reader_fixture_tear_down);
}
