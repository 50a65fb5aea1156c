#include "tests/support/reader_fixture.h"

#include <zip.h>
#include <zlib.h>

#define TRIANGLE "v 0 0 0\nv 2 0 0\nv 0 3 0\nf 1 2 3\n"

static const struct model *read_path(const char *path)
{
    return read_model_with_options(path, (struct model_read_options){0});
}

/* `members` alternates names and contents, and is NULL-terminated. */
static const char *write_zip(const char *name, const char *const *members)
{
    const char *path = write_scratch_file(name, "", 0);
    zip_t *zip = zip_open(path, ZIP_TRUNCATE, NULL);
    for (; *members; members += 2)
        assert_true(
            zip_file_add(zip, members[0], zip_source_buffer(zip, members[1], strlen(members[1]), 0), 0) >= 0);
    assert_int_equal(zip_close(zip), 0);
    return path;
}

static const char *build_tileset(const char *uri)
{
    return replace_text("{\"geometricError\":1,\"root\":{\"content\":{\"uri\":\"URI\"}}}", "URI", uri);
}

static void test_zip_reads_all_members_of_one_format(void **state G_GNUC_UNUSED)
{
    const struct model *model = read_path(copy_seed_file("triangles.zip"));
    assert_model_metrics(model, 2, 9, {0, 0, 0}, {4, 3, 0});
    assert_near(get_part_material(model, 0, 0)->color[1], 0, 0);
    assert_report_contains(model, "only its OBJ files are read: two.stl");
    assert_read_fails_with_options(write_zip("a.zip", (const char *[]){"a.laz", "LASF", NULL}),
                                   (struct model_read_options){0}, "pdal translate");
    assert_read_fails_with_options(
        write_zip("a.zip", (const char *[]){"T1.json", "", "t2.json", "{\"type\":\"CityJSON\"}", NULL}),
        (struct model_read_options){0}, "T1.json: the file is empty");
    assert_read_fails("a.zip", "PK\3\4", "truncated");
}

static void test_zip_raster_stands_on_terrain_member(void **state G_GNUC_UNUSED)
{
#define GRID_HEADER "ncols 2\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 10\n"
    const char *path =
        write_zip("a.zip", (const char *[]){"data/ndsm.ASC", GRID_HEADER "0 8\n0 0\n", "data/hill.asc",
                                            GRID_HEADER "100 100\n100 100\n", NULL});
    struct model_metrics metrics = measure_model(read_path(path), NO_INDEX);
    assert_near(metrics.min[1], 100 - 0.5, 1e-4);
    assert_near(metrics.max[1], 100 + 8, 1e-4);
}

static void test_zip_footprints_stand_on_terrain_member(void **state G_GNUC_UNUSED)
{
    const char *footprints =
        "{\"type\":\"Feature\",\"crs\":{\"type\":\"name\",\"properties\":{\"name\":\"EPSG:25833\"}},"
        "\"properties\":{\"height\":12},\"geometry\":{\"type\":\"Polygon\",\"coordinates\":[[[500002,5700002]"
        ",[500008,5700002],[500002,5700008],[500002,5700002]]]}}";
    const char *terrain =
        replace_text(GRID_HEADER "100 100\n100 100\n", "0\nyllcorner 0", "500000\nyllcorner 5700000");
    const char *path =
        write_zip("a.zip", (const char *[]){"a.geojson", footprints, "hill.asc", terrain, NULL});
    struct model_metrics metrics = measure_model(read_path(path), NO_INDEX);
    assert_near(metrics.min[1], 100, 1e-4);
    assert_near(metrics.max[1], 112, 1e-4);

    /* The archive's terrain moves with it, and is also the terrain of other layers. */
    write_scratch_file("b.geojson", footprints, -1);
    const struct model *model = read_model_text(
        "a.scene.json", "{\"layers\":{\"a\":{\"model\":\"a.zip\",\"position\":[500010,7,-5700010],"
                        "\"scale\":[1,2,1]},\"b\":{\"model\":\"b.geojson\"}}}");
    for (uint32_t layer = 0; layer < 2; layer++) {
        assert_near(measure_model(model, layer).min[1], 7, 1e-4);
        assert_near(measure_model(model, layer).max[1], layer == 0 ? 7 + 24 : 7 + 12, 1e-4);
    }
}

static void test_zip_mesh_keeps_its_terrain_but_not_a_surface_model(void **state G_GNUC_UNUSED)
{
    const char *path =
        write_zip("a.zip", (const char *[]){"dsm.asc", GRID_HEADER "50 50\n50 50\n", "dtm.asc",
                                            GRID_HEADER "-2 -2\n-2 -2\n", "wall.obj",
                                            "v 0 0 0\nv 4 0 0\nv 0 3 0\nf 1 2 3\n", "wall.tif", "II", NULL});
    struct model_metrics metrics = measure_model(read_path(path), NO_INDEX);
    assert_near(metrics.min[1], -2, 1e-4);
    assert_near(metrics.max[1], 3, 1e-4);
}

static void write_gzip(const char *name, const char *text)
{
    gzFile file = gzopen(get_scratch_path(name), "wb");
    assert_true(gzputs(file, text) > 0);
    assert_int_equal(gzclose(file), Z_OK);
}

static void test_tiles_may_be_gzipped_under_their_usual_names(void **state G_GNUC_UNUSED)
{
    g_autofree char *gltf = NULL;
    assert_true(g_file_get_contents(get_scratch_path("quad.gltf"), &gltf, NULL, NULL));
    write_gzip("compressed.gltf", gltf);
    write_gzip("tileset.json", build_tileset("compressed.gltf"));
    assert_int_equal(measure_model(read_path(get_scratch_path("tileset.json")), NO_INDEX).triangles, 2);
}

static void test_zip_warns_about_a_model_beside_a_tileset(void **state G_GNUC_UNUSED)
{
    g_autofree char *gltf = NULL;
    assert_true(g_file_get_contents(get_scratch_path("quad.gltf"), &gltf, NULL, NULL));
    const struct model *model = read_path(
        write_zip("a.zip", (const char *[]){"tileset.json", build_tileset("fine.gltf"), "fine.gltf", gltf,
                                            "coarse.gltf", gltf, "proposal.obj", TRIANGLE, NULL}));
    assert_report_contains(model, "files are read: proposal.obj");
    assert_int_equal(json_array_size(json_object_get(model->report, "warnings")), 1);
}

static void test_zip_of_vector_themes_reads_only_buildings(void **state G_GNUC_UNUSED)
{
    const char *text = "{\"type\":\"Feature\",\"properties\":{},\"geometry\":{\"type\":\"Polygon\","
                       "\"coordinates\":[[[15,52],[15.001,52],[15,52.001],[15,52]]]}}";
    const struct model *model = read_path(
        write_zip("a.zip", (const char *[]){"landuse.geojson", text, "Gebäude.geojson", text, NULL}));
    assert_int_equal(model->objects->len, 1);
    assert_report_contains(model, "other polygons than buildings: landuse.geojson");
    model =
        read_path(write_zip("b.zip", (const char *[]){"Spandau.geojson", text, "Mitte.geojson", text, NULL}));
    assert_int_equal(model->objects->len, 2);
}

static void test_gzip_reads_concatenated_members(void **state G_GNUC_UNUSED)
{
    assert_model_metrics(read_path(copy_seed_file("triangle.obj.gz")), 1, 3, {0, 0, 0}, {2, 3, 0});
    assert_read_fails("a.obj.gz", "\x1f\x8b\x08", "truncated");
}

static void test_zip_expansion_is_limited(void **state G_GNUC_UNUSED)
{
    /* Each reference expands the member again. */
    g_autofree char *padding = g_strnfill(1 << 20, ' ');
    g_autofree char *tile = g_strconcat("{\"root\":{}}", padding, NULL);
    g_autoptr(GString) tileset = g_string_new("{\"root\":{\"children\":[{}");
    for (int i = 0; i < 20; i++)
        g_string_append(tileset, ",{\"content\":{\"uri\":\"tile\"}}");
    const char *path = write_zip(
        "a.zip", (const char *[]){"tileset.json", g_string_append(tileset, "]}}")->str, "tile", tile, NULL});
    assert_read_fails_with_options(path, (struct model_read_options){0}, "expands to more than 1100 times");
}

static void test_parent_references_stay_inside_upload(void **state G_GNUC_UNUSED)
{
    struct model_read_options upload = {.root = get_scratch_path("upload")};
    const char *tileset = write_scratch_file("upload/tileset.json", build_tileset("../quad.gltf"), -1);
    assert_int_equal(measure_model(read_path(tileset), NO_INDEX).triangles, 2);
    assert_read_fails_with_options(tileset, upload, "outside the model's directory");

    /* A member's name cannot leave the archive, and neither can a reference, even without a root. */
    const struct model *model = read_model_with_options(
        write_zip("upload/a.zip", (const char *[]){"../../escaped.obj", TRIANGLE, NULL}), upload);
    assert_int_equal(model->sources->len, 1);
    assert_false(g_file_test(get_scratch_path("escaped.obj"), G_FILE_TEST_EXISTS));
    const char *const uris[] = {"../../quad.gltf", get_scratch_path("quad.gltf")};
    for (size_t i = 0; i < G_N_ELEMENTS(uris); i++)
        assert_read_fails_with_options(
            write_zip("upload/b.zip", (const char *[]){"tileset.json", build_tileset(uris[i]), NULL}),
            (struct model_read_options){0}, "no such file in the archive");
}

/* The wall is 2 x 3 m along X. KML scales in its Z-up axes, and the heading turns east to south. */
static void test_kml_places_model(void **state G_GNUC_UNUSED)
{
    const struct model *model = read_path(copy_seed_file("placed.kml"));
    struct model_metrics metrics = measure_model(model, NO_INDEX);
    assert_near(model->site.latitude, 52, 1e-3);
    assert_near(metrics.max[0], 500000, 1e-3);
    assert_near(metrics.min[1], 40, 1e-3);
    assert_near(metrics.max[1], 46, 1e-3);
    assert_near(metrics.min[2], -5761038.213, 2e-3);
    assert_near(metrics.max[2], -5761038.213 + 10 * 0.9996, 2e-3);
    assert_object_exists(model, "Wall", OBJECT_BUILDING, "");
}

#define PLACEMARK(fields, mode, altitude)                                                                    \
    "<Placemark>" fields "<Model><altitudeMode>" mode                                                        \
    "</altitudeMode><Location><longitude>15</longitude><latitude>52</latitude><altitude>" altitude           \
    "</altitude></Location><Link><href>quad.gltf</href></Link></Model></Placemark>"

static void test_kml_models_have_their_own_altitude_mode_and_visibility(void **state G_GNUC_UNUSED)
{
    static const char *const DOCUMENTS[] = {
        "<kml>" PLACEMARK("", "clampToGround", "0") PLACEMARK("", "absolute", "100") "</kml>",
        "<kml>" PLACEMARK("", "absolute", "100") PLACEMARK("", "clampToGround", "0") "</kml>",
        "<kml><Folder><visibility>0</visibility>" PLACEMARK("", "absolute", "500") "</Folder>" PLACEMARK(
            "<visibility>0</visibility>", "absolute", "0") PLACEMARK("", "absolute", "100")
            PLACEMARK("", "clampToGround", "0") "</kml>",
    };
    write_scratch_file("dtm.asc",
                       "ncols 1\nnrows 1\nxllcorner 499900\nyllcorner 5760900\ncellsize 300\n100\n", -1);
    for (size_t i = 0; i < G_N_ELEMENTS(DOCUMENTS); i++) {
        write_scratch_file("site.kml", DOCUMENTS[i], -1);
        const struct model *model =
            read_model_text("a.scene.json", "{\"layers\":{\"terrain\":{\"model\":\"dtm.asc\",\"crs\":\"EPSG:"
                                            "32633\"},\"models\":{\"model\":\"site.kml\"}}}");
        struct model_metrics metrics = measure_model(model, 1);
        assert_int_equal(metrics.triangles, 4);
        assert_near(metrics.min[1], 100, 1e-3);
        assert_near(metrics.max[1], 103, 1e-3);
    }
}

static void test_tileset_is_read_at_full_detail(void **state G_GNUC_UNUSED)
{
    const char *text = load_sample("model_seeds/tileset.json");
    assert_model_metrics(read_model_text("tileset.json", text), 4, 12, {10, 0, 0}, {22, 3, 0});
    assert_model_metrics(read_model_text("other.json", replace_text(text, "REPLACE", "ADD")), 6, 18,
                         {0, 0, 0}, {22, 3, 0});
    write_scratch_file("inner.json", text, -1);
    assert_model_metrics(read_model_text("tileset.json", build_tileset("inner.json")), 4, 12, {10, 0, 0},
                         {22, 3, 0});
    assert_read_fails("tileset.json", build_tileset("tileset.json"), "references itself");
    assert_read_fails("tileset.json", build_tileset("missing.b3dm"), "missing.b3dm: No such file");
}

static void test_tile_formats_have_features(void **state G_GNUC_UNUSED)
{
    copy_seed_file("tiles.cmpt");
    const struct model *model = read_model_text("tileset.json", build_tileset("tiles.cmpt"));
    assert_model_metrics(model, 6, 6 + 6 + 24, {0, 0, 0}, {106, 6, 0});
    assert_object_exists(model, "b", OBJECT_OTHER, "\"n\":1");
    assert_object_exists(model, "tiles.cmpt/1", OBJECT_OTHER, "");
    copy_seed_file("features.glb");
    assert_object_exists(read_model_text("tileset.json", build_tileset("features.glb")), "b", OBJECT_OTHER,
                         "\"n\":1");
}

/* The subtree has the root and its children 0 and 2, which are (0, 0) and (0, 1). */
static void test_implicit_tiles_are_traversed(void **state G_GNUC_UNUSED)
{
    copy_seed_file("root.subtree");
    const char *text =
        replace_text(build_tileset("{level}-{x}-{y}.gltf"), "\"content\"",
                     "\"implicitTiling\":{\"subdivisionScheme\":\"QUADTREE\",\"subtreeLevels\":2,"
                     "\"availableLevels\":2,\"subtrees\":{\"uri\":\"root.subtree\"}},\"content\"");
    g_autofree char *quad = NULL;
    assert_true(g_file_get_contents(get_scratch_path("quad.gltf"), &quad, NULL, NULL));
    write_scratch_file("1-0-0.gltf", quad, -1);
    write_scratch_file("1-0-1.gltf", quad, -1);
    assert_model_metrics(read_model_text("tileset.json", text), 4, 12, {0, 0, 0}, {2, 3, 0});
}

/* The transform is the east-north-up frame at latitude 0 and longitude 3, on the ellipsoid. */
static void test_geocentric_tileset_is_levelled(void **state G_GNUC_UNUSED)
{
    const struct model *model = read_model_text(
        "tileset.json",
        replace_text(build_tileset("quad.gltf"), "\"content\"",
                     "\"transform\":[-0.052335956243,0.998629534755,0,0, 0,0,1,0, "
                     "0.998629534755,0.052335956243,0,0, 6369395.984911,333805.898944,0,1],\"content\""));
    struct model_metrics metrics = measure_model(model, NO_INDEX);
    assert_near(metrics.min[0], 500000, 2e-3);
    assert_near(metrics.max[0], 500000 + 2 * 0.9996, 2e-3);
    assert_near(metrics.max[1] - metrics.min[1], 3, 1e-3);
    assert_near(metrics.max[2] - metrics.min[2], 0, 1e-3);
    assert_near(metrics.min[1], -16, 2); /* the geoid is above the ellipsoid there */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_zip_reads_all_members_of_one_format),
        cmocka_unit_test(test_zip_warns_about_a_model_beside_a_tileset),
        cmocka_unit_test(test_zip_raster_stands_on_terrain_member),
        cmocka_unit_test(test_zip_footprints_stand_on_terrain_member),
        cmocka_unit_test(test_zip_mesh_keeps_its_terrain_but_not_a_surface_model),
        cmocka_unit_test(test_tiles_may_be_gzipped_under_their_usual_names),
        cmocka_unit_test(test_zip_of_vector_themes_reads_only_buildings),
        cmocka_unit_test(test_gzip_reads_concatenated_members),
        cmocka_unit_test(test_zip_expansion_is_limited),
        cmocka_unit_test(test_parent_references_stay_inside_upload),
        cmocka_unit_test(test_kml_places_model),
        cmocka_unit_test(test_kml_models_have_their_own_altitude_mode_and_visibility),
        cmocka_unit_test(test_tileset_is_read_at_full_detail),
        cmocka_unit_test(test_tile_formats_have_features),
        cmocka_unit_test(test_implicit_tiles_are_traversed),
        cmocka_unit_test(test_geocentric_tileset_is_levelled),
    };
    return cmocka_run_group_tests(tests, reader_fixture_set_up, reader_fixture_tear_down);
}
