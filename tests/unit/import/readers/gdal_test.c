#include "tests/support/reader_fixture.h"

#include <math.h>
#include <unistd.h>

/* A 10 x 20 m building, 12 m tall, in UTM zone 33. */
#define FOOTPRINTS                                                                                           \
    "{\"type\":\"FeatureCollection\",\n\"crs\":{\"type\":\"name\",\"properties\":{\"name\":\"EPSG:25833\"}}" \
    ",\n"                                                                                                    \
    "\"features\":[{\"type\":\"Feature\",\"properties\":{\"id\":\"hall\",\"height\":12},\n\"geometry\":{"    \
    "\"type\":\"Polygon\","                                                                                  \
    "\"coordinates\":[[[500010,5700010],[500010,5700030],[500020,5700030],[500020,5700010],[500010,5700010]" \
    "]]}}]}\n"
#define PRISM(base, height)                                                                                  \
    12, 400 + 60 * (height), {500010, base, -5700030},                                                       \
    {                                                                                                        \
        500020, (base) + (height), -5700010                                                                  \
    }
#define GRID_HEADER "ncols 4\nnrows 4\nxllcorner 500000\nyllcorner 5700000\ncellsize 10\nNODATA_value -9999\n"
#define SLOPE GRID_HEADER "100 102 104 106\n100 102 104 106\n100 102 104 106\n100 102 104 106\n"
#define BLOCK GRID_HEADER "0 0 0 0\n0 0 8 0\n0 0 0 0\n0 0 0 0\n"

static const struct model *read_layers(const char *layers)
{
    g_autofree char *text = g_strdelimit(g_strdup_printf("{'layers':{%s}}", layers), "'", '"');
    return read_model_text("a.scene.json", text);
}

static void run_program(const char *directory, const char **arguments)
{
    int status;
    assert_true(g_spawn_sync(directory, (char **)arguments, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL,
                             &status, NULL));
    assert_int_equal(status, 0);
}

static void run_converter(const char *program, const char *option, const char *value, const char *first,
                          const char *second)
{
    run_program(NULL, (const char *[]){program, "-q", option, value, first, second, NULL});
}

static void run_shell_command(const char *command, const char *directory)
{
    run_program(directory, (const char *[]){"sh", "-c", command, NULL});
}

static void test_heights_are_read_as_users_write_them(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *property;
        double height;
        const char *report;
    } CASES[] = {
        {"\"height\":12", 12, "\"warnings\":[]"},
        {"\"HEIGHT\":\"12,5\"", 12.5, "\"warnings\":[]"},
        {"\"Building_Height\":\"40 ft\"", 12.192, "\"warnings\":[]"},
        {"\"height\":\" 40'6\\\"\"", 12.3444, "\"warnings\":[]"},
        {"\"HÖHE\":12", 12, "\"warnings\":[]"},
        {"\"measuredHe\":12", 12, "\"height_field\":\"measuredHe\""},
        {"\"height_roo\":100", 30.48, "\"height_unit\":0.3048"},
        {"\"building_m\":2,\"building_l\":4", 12, "only a storey count"},
        {"\"other_tags\":\"\\\"roof:height\\\"=>\\\"2\\\",\\\"height\\\"=>\\\"40'6\\\\\\\"\\\"\"", 12.3444,
         "\"warnings\":[]"},
        {"\"other_tags\":\"\\\"building:levels\\\"=>\\\"5\\\",\\\"height\\\"=>\\\"1\"", 15,
         "only a storey count"},
        {"\"height_roof\":100", 30.48, "\"height_unit\":0.3048"},
        {"\"height\":null,\"building:levels\":\"5\"", 15,
         "1 of the 1 buildings of a have only a storey count"},
        {"\"height\":\"tall\"", 9, "such as \\\"tall\\\""},
        {"\"height\":-9999", 9, "1 of the 1 buildings of a have no height"},
        {"\"size\":12", 9, "height_field"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        const struct model *model =
            read_model_text("a.geojson", replace_text(FOOTPRINTS, "\"height\":12", CASES[i].property));
        assert_model_metrics(model, PRISM(0, CASES[i].height));
        assert_report_contains(model, CASES[i].report);
    }
    assert_model_metrics(read_layers("'a':{'model':'a.geojson','height_field':'SIZE','height_unit':'yd'}"),
                         PRISM(0, 12 * 0.9144));
    assert_read_fails("b.scene.json", "{\"layers\":{\"a\":{\"model\":\"a.geojson\",\"height_field\":\"z\"}}}",
                      "the fields are id, size");
}

static void test_vector_formats_agree(void **state G_GNUC_UNUSED)
{
    static const char *const FORMATS[][2] = {
        {"ESRI Shapefile", "b.shp"}, {"GPKG", "b.gpkg"}, {"FlatGeobuf", "b.fgb"}, {"OpenFileGDB", "b.gdb"}};
    const char *source = write_scratch_file("a.geojson", FOOTPRINTS, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(FORMATS); i++) {
        run_converter("ogr2ogr", "-f", FORMATS[i][0], get_scratch_path(FORMATS[i][1]), source);
        const struct model *model =
            read_model_with_options(get_scratch_path(FORMATS[i][1]), (struct model_read_options){0});
        assert_model_metrics(model, PRISM(0, 12));
        assert_string_equal(model->crs, "EPSG:25833");
        assert_object_exists(model, "hall", OBJECT_BUILDING, "\"height\":12");
    }
    remove(get_scratch_path("b.prj"));
    assert_report_contains(read_model_with_options(get_scratch_path("b.shp"), (struct model_read_options){0}),
                           "add the .prj file of b");
    remove(get_scratch_path("b.dbf"));
    assert_read_fails_with_options(get_scratch_path("b.shp"), (struct model_read_options){0},
                                   ".dbf file is missing");
}

static void test_geopackage_includes_committed_log_frames(void **state G_GNUC_UNUSED)
{
    const char *path = get_scratch_path("edited.gpkg"), *log_path = get_scratch_path("edited.gpkg-wal");
    run_converter("ogr2ogr", "-lco", "SPATIAL_INDEX=NO", path,
                  write_scratch_file("a.geojson", FOOTPRINTS, -1));
    const struct model *model = read_model_with_options(path, (struct model_read_options){0});
    assert_true(g_ptr_array_find_with_equal_func(model->sources, log_path, g_str_equal, NULL));

    /* Two transactions, of which the second extends the database. _exit skips the checkpoint. */
    static const char SCRIPT[] = "import os, sqlite3, sys\n"
                                 "database = sqlite3.connect(sys.argv[1])\n"
                                 "database.executescript('pragma journal_mode=wal;"
                                 "update a set height=60; begin; update a set height=70;"
                                 "create table padding as select zeroblob(50000); commit')\n"
                                 "os._exit(0)";
    run_converter("/usr/bin/python3", "-c", SCRIPT, path, NULL);
    assert_model_metrics(read_model_with_options(path, (struct model_read_options){0}), PRISM(0, 70));
    assert_int_equal(symlink(path, get_scratch_path("link.gpkg")), 0);
    assert_model_metrics(
        read_model_with_options(get_scratch_path("link.gpkg"), (struct model_read_options){0}), PRISM(0, 70));

    /* A last frame that is corrupt or incomplete leaves its transaction uncommitted. */
    g_autofree char *log = NULL;
    gsize size;
    assert_true(g_file_get_contents(log_path, &log, &size, NULL));
    log[size - 1] ^= 1;
    for (gsize missing_bytes = 0; missing_bytes < 2; missing_bytes++) {
        write_scratch_file("edited.gpkg-wal", log, (gssize)(size - missing_bytes));
        assert_model_metrics(read_model_with_options(path, (struct model_read_options){0}), PRISM(0, 60));
    }
    write_scratch_file("edited.gpkg-wal", "", 0);
    assert_model_metrics(read_model_with_options(path, (struct model_read_options){0}), PRISM(0, 12));
}

static void test_surfaces_with_walls_are_not_extruded(void **state G_GNUC_UNUSED)
{
    const char *text = replace_text(
        replace_text(FOOTPRINTS, "\"Polygon\"", "\"MultiPolygon\""),
        "[[[500010,5700010],[500010,5700030],[500020,5700030],[500020,5700010],[500010,5700010]]]",
        "[[[[500000,5700000,40],[500002,5700000,40],[500002,5700000,43],[500000,5700000,40]]],[[[500000,"
        "5700000,43],[500002,5700000,43],[500002,5700001,43],[500000,5700000,43]]]]");
    assert_model_metrics(read_model_text("a.geojson", text), 2, 4, {500000, 40, -5700001},
                         {500002, 43, -5700000});
}

static void test_line_endings_and_letter_case_are_ignored(void **state G_GNUC_UNUSED)
{
    static const char *const LINE_ENDS[] = {"\r\n", "\r"};
    for (size_t i = 0; i < G_N_ELEMENTS(LINE_ENDS); i++) {
        assert_model_metrics(read_model_text(i ? "A.GEOJSON" : "a.json",
                                             replace_text("\xEF\xBB\xBF" FOOTPRINTS, "\n", LINE_ENDS[i])),
                             PRISM(0, 12));
        const char *grid =
            replace_text(replace_text("\xEF\xBB\xBF" SLOPE, "\n", LINE_ENDS[i]), "ncols", "NCOLS");
        assert_model_metrics(read_model_text("A.ASC", grid), 50, 400 + 1200 * hypot(1, 0.2),
                             {500000, 100, -5700040}, {500040, 106, -5700000});
    }
}

static void test_no_data_cells_are_left_out(void **state G_GNUC_UNUSED)
{
    const struct model *model = read_model_text("a.asc", replace_text(SLOPE, " 106\n", " -9999\n"));
    assert_near(measure_model(model, NO_INDEX).max[0], 500025, 1e-4);
    model = read_model_text("a.asc", replace_text(SLOPE, " 106\n", " -32768\n"));
    assert_near(measure_model(model, NO_INDEX).min[1], 100, 1e-4);
    assert_report_contains(model, "4 cells with values such as -32768");
}

static void test_heights_above_ground_stand_on_terrain(void **state G_GNUC_UNUSED)
{
    write_scratch_file("a.geojson", FOOTPRINTS, -1);
    write_scratch_file("block.asc", BLOCK, -1);
    run_converter("gdal_translate", "-a_srs", "EPSG:25833", write_scratch_file("slope.asc", SLOPE, -1),
                  get_scratch_path("slope.tif"));
    const struct model *model =
        read_layers("'a':{'model':'a.geojson'},'block':{'model':'block.asc'},'slope':{'model':'slope.tif'}");
    assert_metrics_equal(measure_model(model, 0), (struct model_metrics){PRISM(101, 12)});
    struct model_metrics block = measure_model(model, 1);
    assert_near(block.min[1], 103 - 0.5, 1e-4);
    assert_near(block.max[1], 105 + 8, 1e-4);
    assert_object_exists(model, "slope", OBJECT_TERRAIN, "");
    assert_object_exists(model, "block", OBJECT_BUILDING, "");
    assert_object_exists(read_layers("'a':{'model':'block.asc','heights':'absolute'}"), "block",
                         OBJECT_TERRAIN, "");
}

static void test_each_layer_of_one_file_stands_where_it_is_placed(void **state G_GNUC_UNUSED)
{
    write_scratch_file("a.geojson", FOOTPRINTS, -1);
    write_scratch_file("block.asc", BLOCK, -1);
    write_scratch_file("slope.asc", SLOPE, -1);
    const struct model *model = read_layers(
        "'a':{'model':'a.geojson'},'turned':{'model':'a.geojson','turn':90,'scale':[1,2,1]},"
        "'moved':{'model':'a.geojson','position':[500025,0,-5700020]},"
        "'raised':{'model':'a.geojson','position':[500025,7,-5700020]},"
        "'block':{'model':'block.asc','origin':[-10,0,0],'scale':[1,2,1]},'slope':{'model':'slope.asc'}");
    static const double EXPECTED[][2] = {{101, 113}, {100, 124}, {103, 115}, {7, 19}, {101 - 0.5, 103 + 16}};
    for (uint32_t layer = 0; layer < G_N_ELEMENTS(EXPECTED); layer++) {
        assert_near(measure_model(model, layer).min[1], EXPECTED[layer][0], 1e-4);
        assert_near(measure_model(model, layer).max[1], EXPECTED[layer][1], 1e-4);
    }
}

static void test_terrain_has_the_unit_of_the_view(void **state G_GNUC_UNUSED)
{
    write_scratch_file("a.geojson", FOOTPRINTS, -1);
    write_scratch_file(
        "land.obj", "o terrain\nv 249900 50 -2849900\nv 250200 50 -2849900\nv 249900 50 -2850200\nf 1 2 3\n",
        -1);
    const char *path = write_scratch_file("a.scene.json",
                                          "{\"layers\":{\"a\":{\"model\":\"a.geojson\",\"unit\":1},\"land\":{"
                                          "\"model\":\"land.obj\",\"up\":\"y\"}}}",
                                          -1);
    const struct model *model = read_model_with_options(path, (struct model_read_options){.unit = 2});
    assert_metrics_equal(measure_model(model, 0), (struct model_metrics){PRISM(100, 12)});
}

static void test_tile_warning_does_not_call_the_file_a_layer(void **state G_GNUC_UNUSED)
{
    json_auto_t *tile = json_pack("{s{ss}}", "layer", "model", "");
    const struct model *model = read_model_with_options(write_scratch_file("chm1.asc", BLOCK, -1),
                                                        (struct model_read_options){.tile = tile});
    assert_report_contains(model, "on the layer that has chm1.asc");
}

static void test_directory_keeps_only_terrain_rasters_beside_a_mesh(void **state G_GNUC_UNUSED)
{
    write_scratch_file("download/house.obj", "", -1);
    write_scratch_file("download/dtm2.tif", "<html>Not found</html>", -1);
    const char *slope = write_scratch_file("slope.asc", SLOPE, -1);
    run_converter("gdal_translate", "-ot", "Float32", slope, get_scratch_path("download/dtm1.tif"));
    run_converter("gdal_translate", "-ot", "Float32", slope, get_scratch_path("download/dsm1.tif"));
    run_converter("gdal_translate", "-ot", "Byte", slope, get_scratch_path("download/hillshade.tif"));
    run_converter("gdal_translate", "-co", "PROFILE=BASELINE", slope, get_scratch_path("download/bump.tif"));
    remove(get_scratch_path("download/bump.tif.aux.xml")); /* which has its position */
    const json_t *layers = json_object_get(read_layers("'a':{'model':'download'}")->plan, "layers");
    const json_t *files = json_object_get(json_array_get(layers, 0), "files");
    static const char *const EXPECTED[] = {"dtm1.tif", "dtm2.tif", "house.obj"};
    assert_int_equal(json_array_size(files), G_N_ELEMENTS(EXPECTED));
    for (size_t i = 0; i < G_N_ELEMENTS(EXPECTED); i++)
        assert_string_equal(json_string_value(json_object_get(json_array_get(files, i), "name")),
                            EXPECTED[i]);
}

static void test_island_is_terrain(void **state G_GNUC_UNUSED)
{
    assert_object_exists(read_model_text("a.asc", replace_text(BLOCK, "cellsize 10", "cellsize 50")), "a",
                         OBJECT_TERRAIN, "");
}

static void test_digit_grouping_is_decided_by_the_unit(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *property;
        double height;
    } CASES[] = {{"\"height\":\"1,250 ft\"", 381},     {"\"height\":\"1,250.5 ft\"", 381.1524},
                 {"\"height_ft\":\"1,250\"", 381},     {"\"height_ft\":\"1.250\"", 0.381},
                 {"\"height\":\"12.500 mm\"", 12.5},   {"\"height\":\"12,500 m\"", 12.5},
                 {"\"height\":\"40,125 ft\"", 12.2301}};
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        assert_model_metrics(
            read_model_text("a.geojson", replace_text(FOOTPRINTS, "\"height\":12", CASES[i].property)),
            PRISM(0, CASES[i].height));
}

/* A feature with one ring, in JSON with single quotes. RECTANGLE is the footprint of PRISM. */
#define FEATURE(properties, ring)                                                                            \
    "{'type':'Feature','properties':{" properties "},'geometry':{'type':'Polygon','coordinates':[[" ring     \
    "]]}}"
#define RECTANGLE(z)                                                                                         \
    "[500010,5700010," #z "],[500010,5700030," #z "],[500020,5700030," #z "],[500020,5700010," #z            \
    "],[500010,5700010," #z "]"
#define WALL                                                                                                 \
    "[500010,5700010,30],[500020,5700013,30],[500020,5700013,45],[500010,5700010,45],[500010,5700010,30]"
#define RAMP                                                                                                 \
    "[500010,5700010,45],[500020,5700010,45],[500020,5700015,48],[500010,5700015,48],[500010,5700010,45]"

/* Writes a.geojson with one or two features, and reads it. */
static const struct model *read_features(const char *first, const char *second)
{
    g_autofree char *text = g_strdup_printf("{'type':'FeatureCollection','crs':{'type':'name','properties':{'"
                                            "name':'EPSG:25833'}},'features':[%s%s%s]}",
                                            first, second ? "," : "", second ? second : "");
    return read_model_text("a.geojson", g_strdelimit(text, "'", '"'));
}

static void test_building_field_filters_only_osm_exports(void **state G_GNUC_UNUSED)
{
    const char *unnamed = FEATURE("'height':30,'Building':null", RECTANGLE(0));
    assert_height_range(read_features(unnamed, FEATURE("'height':20,'Building':'Library'", RECTANGLE(0))), 0,
                        0, 30);
    assert_height_range(read_features(unnamed, FEATURE("'height':20,'Building':'yes'", RECTANGLE(0))), 0, 0,
                        20);
    assert_height_range(read_features(FEATURE("'height':30,'building':'no'", RECTANGLE(0)),
                                      FEATURE("'height':20,'building':'house','osm_id':1", RECTANGLE(0))),
                        0, 0, 20);
}

static void test_ground_elevation_field_overrides_z(void **state G_GNUC_UNUSED)
{
    const char *eaves = FEATURE("'HAUTEUR':12,'Z_MIN_SOL':200", RECTANGLE(212));
    assert_model_metrics(read_features(eaves, NULL), PRISM(200, 12));
    assert_model_metrics(
        read_features(FEATURE("'hauteur':12,'altitude_minimale_sol':-2", RECTANGLE(-1000)), NULL),
        PRISM(-2, 12));
    /* The other feature shows that Z is at the roof. */
    assert_height_range(read_features(FEATURE("'HAUTEUR':30", RECTANGLE(220)), eaves), 0, 190, 220);
}

static void test_footprint_without_valid_z_gets_an_estimated_base(void **state G_GNUC_UNUSED)
{
    const char *no_data = FEATURE("'height':30", RECTANGLE(-1000)),
               *valid = FEATURE("'height':5", RECTANGLE(110));
    assert_model_metrics(read_features(no_data, NULL), PRISM(0, 30));
    assert_height_range(read_features(FEATURE("'height':30", RECTANGLE(0)), valid), 0, 110, 140);
    const struct model *model = read_features(no_data, valid);
    assert_height_range(model, 0, 110, 140);
    assert_report_contains(model, "1 buildings of a have no valid Z");
    write_scratch_file("slope.asc", SLOPE, -1);
    assert_height_range(read_layers("'a':{'model':'a.geojson'},'b':{'model':'slope.asc'}"), 0, 101, 131);
}

static void test_terrain_decides_whether_z_is_at_the_roof(void **state G_GNUC_UNUSED)
{
    write_scratch_file("slope.asc", SLOPE, -1);
    const char *layers = "'a':{'model':'a.geojson'},'b':{'model':'slope.asc'}";
    read_features(FEATURE("'height':12", RECTANGLE(114)), NULL);
    assert_height_range(read_layers(layers), 0, 101, 113);
    assert_report_contains(read_layers(layers), "Z is taken as the roof's elevation");
    assert_height_range(read_layers(replace_text(layers, "geojson'", "geojson','heights':'absolute'")), 0,
                        114, 126);
    read_features(FEATURE("'height':12", RECTANGLE(102)), NULL);
    assert_height_range(read_layers(layers), 0, 102, 114);
}

static void test_table_of_separate_surfaces_is_not_extruded(void **state G_GNUC_UNUSED)
{
    const struct model *model =
        read_features(FEATURE("'height':15", RECTANGLE(45)), FEATURE("'height':15", WALL));
    assert_int_equal(measure_model(model, 0).triangles, 4);
    assert_height_range(model, 0, 30, 45);
    model = read_features(FEATURE("", RECTANGLE(45)), FEATURE("", RAMP));
    assert_height_range(model, 0, 45, 48);
    assert_report_contains(model, "drawn as roofs");
    /* With a height, a sloped polygon is a footprint on a hillside. */
    assert_height_range(read_features(FEATURE("'height':15", RAMP), NULL), 0, 45, 60);
}

static void test_masked_cells_are_left_out(void **state G_GNUC_UNUSED)
{
    /* The last column becomes 0, which only the alpha band or the mask marks as missing. */
    write_scratch_file("masks/a.asc", replace_text(SLOPE, " 106\n", " -9999\n"), -1);
    run_shell_command(
        "gdalwarp -q -ot Float32 -dstalpha a.asc alpha.tif &&"
        "gdal_translate -q -b 1 -mask 2 --config GDAL_TIFF_INTERNAL_MASK YES alpha.tif internal.tif &&"
        "gdal_translate -q -b 1 -mask 2 --config GDAL_TIFF_INTERNAL_MASK NO alpha.tif external.tif",
        get_scratch_path("masks"));
    assert_height_range(read_layers("'a':{'model':'masks/alpha.tif'}"), 0, 100, 104);
    assert_height_range(read_layers("'a':{'model':'masks/internal.tif'}"), 0, 100, 104);
    assert_height_range(read_layers("'a':{'model':'masks/external.tif'}"), 0, 100, 104);
    write_scratch_file("masks/external.tif.msk", "II", -1);
    assert_read_fails_with_options(get_scratch_path("masks/external.tif"), (struct model_read_options){0},
                                   ".msk file");
}

static void test_auxiliary_file_describes_its_raster(void **state G_GNUC_UNUSED)
{
    static const char TEXT[] =
        "<PAMDataset><SRS>EPSG:25833</SRS><PAMRasterBand band='1'><NoDataValue>106</NoDataValue>"
        "<Offset>5</Offset><Scale>0.5</Scale></PAMRasterBand></PAMDataset>";
    const char *path = get_scratch_path("auxiliary/a.tif"), *name = "auxiliary/a.tif.aux.xml";
    struct model_read_options options = {.root = get_scratch_path("auxiliary")};
    write_scratch_file(name, "", 0);
    run_converter("gdal_translate", "-ot", "Float32", write_scratch_file("slope.asc", SLOPE, -1), path);
    remove(get_scratch_path(name));
    assert_true(g_ptr_array_find_with_equal_func(read_model_with_options(path, options)->sources,
                                                 get_scratch_path(name), g_str_equal, NULL));
    write_scratch_file(name, TEXT, -1);
    const struct model *model = read_model_with_options(path, options);
    assert_height_range(model, 0, 55, 57);
    assert_string_equal(model->crs, "EPSG:25833");
    assert_report_contains(read_layers("'a':{'model':'auxiliary'}"), "\"warnings\":[]");

    write_scratch_file(name, replace_text(TEXT, "</PAMDataset>", ""), -1);
    assert_read_fails_with_options(path, options, ".aux.xml file is truncated");
    /* Neither item may make GDAL open another file. */
    write_scratch_file(name,
                       replace_text(TEXT, "EPSG:25833",
                                    write_scratch_file("outside.prj", "+proj=utm +zone=33 +datum=WGS84", -1)),
                       -1);
    assert_string_equal(read_model_with_options(path, options)->crs, "");
    write_scratch_file(
        name,
        replace_text(
            TEXT, "<SRS>",
            "<Metadata domain='OVERVIEWS'><MDI key='OVERVIEW_FILE'>outside.tif</MDI></Metadata><SRS>"),
        -1);
    assert_read_fails_with_options(path, options, "OVERVIEW_FILE is not allowed");
}

static void test_vrt_named_tif_is_not_opened(void **state G_GNUC_UNUSED)
{
    const char *outside = write_scratch_file("outside.asc", SLOPE, -1);
    const char *path = write_scratch_file("upload/a.tif", "", 0);
    remove(path);
    run_converter("gdal_translate", "-of", "VRT", outside, path);
    assert_read_fails_with_options(path, (struct model_read_options){.root = get_scratch_path("upload")},
                                   "not valid GeoTIFF");
}

static void test_truncated_input_is_rejected(void **state G_GNUC_UNUSED)
{
    assert_read_fails("a.geojson", replace_text(FOOTPRINTS, "}}]}", "}},{"), "truncated");
    assert_read_fails("a.asc", GRID_HEADER "1 2 3 4\n", "truncated");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_heights_are_read_as_users_write_them),
        cmocka_unit_test(test_vector_formats_agree),
        cmocka_unit_test(test_geopackage_includes_committed_log_frames),
        cmocka_unit_test(test_surfaces_with_walls_are_not_extruded),
        cmocka_unit_test(test_line_endings_and_letter_case_are_ignored),
        cmocka_unit_test(test_no_data_cells_are_left_out),
        cmocka_unit_test(test_heights_above_ground_stand_on_terrain),
        cmocka_unit_test(test_each_layer_of_one_file_stands_where_it_is_placed),
        cmocka_unit_test(test_terrain_has_the_unit_of_the_view),
        cmocka_unit_test(test_tile_warning_does_not_call_the_file_a_layer),
        cmocka_unit_test(test_directory_keeps_only_terrain_rasters_beside_a_mesh),
        cmocka_unit_test(test_island_is_terrain),
        cmocka_unit_test(test_digit_grouping_is_decided_by_the_unit),
        cmocka_unit_test(test_building_field_filters_only_osm_exports),
        cmocka_unit_test(test_ground_elevation_field_overrides_z),
        cmocka_unit_test(test_footprint_without_valid_z_gets_an_estimated_base),
        cmocka_unit_test(test_terrain_decides_whether_z_is_at_the_roof),
        cmocka_unit_test(test_table_of_separate_surfaces_is_not_extruded),
        cmocka_unit_test(test_masked_cells_are_left_out),
        cmocka_unit_test(test_auxiliary_file_describes_its_raster),
        cmocka_unit_test(test_vrt_named_tif_is_not_opened),
        cmocka_unit_test(test_truncated_input_is_rejected),
    };
    return cmocka_run_group_tests(tests, reader_fixture_set_up, reader_fixture_tear_down);
}
