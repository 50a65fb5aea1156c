#include "tests/support/reader_fixture.h"

#include <math.h>

#define BOX_FACES "f 1 2 4 3\nf 5 7 8 6\nf 1 5 6 2\nf 3 4 8 7\nf 1 3 7 5\nf 2 6 8 4\n"
#define BOX "v 0 0 0\nv 0 0 10\nv 0 30 0\nv 0 30 10\nv 20 0 0\nv 20 0 10\nv 20 30 0\nv 20 30 10\n" BOX_FACES
#define CUBE_SOLID                                                                                           \
    "{'type':'Solid','lod':'1','boundaries':[[[[0,3,2,1]],[[4,5,6,7]],[[0,1,5,4]],[[1,2,6,5]],[[2,3,7,6]],[" \
    "[3,0,4,7]]]]}"
#define ONE_CUBE "'b':{'type':'Building','attributes':{'year':1990},'geometry':[" CUBE_SOLID "]}"

static const struct model *read_json(const char *name, const char *text)
{
    g_autofree char *json = g_strdelimit(g_strdup(text), "'", '"');
    return read_model_text(name, json);
}

/* Vertices 0 to 7 are a box `width` wide and 10 high. Vertex 8 is outside it, and 9 has a no-data height. */
static const struct model *read_city(const char *name, const char *crs, double x, double y, double width,
                                     const char *objects)
{
    g_autofree char *text =
        g_strdup_printf("{'type':'CityJSON','version':'2.0','metadata':{'referenceSystem':'%s'},'transform':{"
                        "'scale':[%.9f,%.9f,1],'translate':[%.9f,%.9f,0]},"
                        "'vertices':[[0,0,0],[1,0,0],[1,1,0],[0,1,0],[0,0,10],[1,0,10],[1,1,10],[0,1,10],[2,"
                        "0,0],[0,0,-9999]],'CityObjects':{%s}}",
                        crs, width, width, x, y, objects);
    return read_json(name, text);
}

static const char *load_ifc(const char *old, const char *new)
{
    return replace_text(load_sample("../support/samples/quad.ifc"), old, new);
}

static void test_distorted_grids_are_reprojected(void **state G_GNUC_UNUSED)
{
    /* The Web Mercator scale is 1 / cos(52 degrees), on a sphere. */
    const struct model *model = read_city("a.json", "EPSG:3857", 1669792.362, 6800125.454, 16.243, ONE_CUBE);
    struct model_metrics metrics = measure_model(model, NO_INDEX);
    assert_string_equal(model->crs, "EPSG:32633");
    assert_near(metrics.min[0], 500000, 0.01);
    assert_near(metrics.max[0] - metrics.min[0], 10.017, 0.005);
    assert_near(metrics.max[2] - metrics.min[2], 9.994, 0.005);

    /* The axes of EPSG:5513 point south and west, so the vertex along its first axis must end up south. */
    model = read_city(
        "a.json", "EPSG:5513", 1043000, 743000, 100,
        "'b':{'type':'Building','geometry':[{'type':'MultiSurface','lod':'1','boundaries':[[[0,8,4]]]}]}");
    metrics = measure_model(model, NO_INDEX);
    assert_near(model->site.latitude, 50.09, 0.01);
    assert_near(metrics.max[2] - metrics.min[2], 198, 2);
    assert_near(model->site.north, 0, 1);
}

static void test_reference_system_names_give_sites(void **state G_GNUC_UNUSED)
{
    for (int has_zone_prefix = 0; has_zone_prefix < 2; has_zone_prefix++) {
        const struct model *model = read_city("a.json", "urn:adv:crs:ETRS89_UTM32*DE_DHHN2016_NH",
                                              691000 + has_zone_prefix * 32e6, 5334000, 10, ONE_CUBE);
        assert_string_equal(model->crs, "EPSG:25832+7837");
        assert_near(model->site.longitude, 11.567, 1e-3);
        assert_object_exists(model, "b", OBJECT_BUILDING, "\"year\":1990}");
    }
    const struct model *model = read_city("a.json", "", 15, 52, 1e-4, ONE_CUBE);
    assert_report_contains(model, "appear to be degrees");
    assert_near(measure_model(model, NO_INDEX).max[0], 500006.865, 0.01);
}

/* The expected position is from gdaltransform. */
static void test_layers_are_reprojected_into_scene(void **state G_GNUC_UNUSED)
{
    read_city("32.json", "EPSG:25832+7837", 691000, 5334000, 10, ONE_CUBE);
    read_city("33.json", "EPSG:25833+5709", 300000, 5334000, 10, ONE_CUBE);
    const struct model *model =
        read_json("a.scene.json", "{'layers':{'a':{'model':'32.json'},'b':{'model':'33.json'}}}");
    assert_near(measure_model(model, 1).max[2], -5335812.472, 2e-3);
    assert_report_contains(model, "height datums cannot be reconciled");
    model = read_json("a.scene.json",
                      "{'crs':'EPSG:25833','layers':{'a':{'model':'32.json'},'b':{'model':'33.json'}}}");
    assert_near(measure_model(model, 1).min[0], 300000, 1e-4);
}

static void test_each_city_volume_is_drawn_once(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *objects;
        size_t triangle_count;
    } CASES[] = {
        {"'b':{'type':'Building','geometry':[" CUBE_SOLID "," CUBE_SOLID "]}", 12},
        {ONE_CUBE ",'g':{'type':'CityObjectGroup','geometry':[" CUBE_SOLID "]}", 12},
        {ONE_CUBE ",'annex':{'type':'BuildingPart','parents':['b'],'geometry':[{'type':'MultiSurface','lod':'"
                  "2','boundaries':[[[1,8,2]]]}]}",
         13},
        {ONE_CUBE ",'all':{'type':'BuildingPart','parents':['b'],'geometry':[{'type':'MultiSurface','lod':'2'"
                  ",'boundaries':[[[4,5,6,7]],[[0,1,5,4]]]}]}",
         4},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        assert_int_equal(
            measure_model(read_city("a.json", "", 0, 0, 10, CASES[i].objects), NO_INDEX).triangles,
            CASES[i].triangle_count);
}

static void test_no_data_height_is_replaced(void **state G_GNUC_UNUSED)
{
    const struct model *model = read_city(
        "a.json", "", 0, 0, 10,
        "'b':{'type':'Building','geometry':[{'type':'MultiSurface','lod':'1','boundaries':[[[9,1,5,4]]]}]}");
    assert_model_metrics(model, 2, 100, {0, 0, 0}, {10, 10, 0});
    assert_report_contains(model, "such as -9999");
}

static void test_obj_header_gives_unit_and_up_axis(void **state G_GNUC_UNUSED)
{
    assert_report_contains(read_model_text("a.obj", "# File units = inches\n" BOX),
                           "\"up\":\"y\",\"unit\":0.0254,\"assumed\":[\"up\"]");
    assert_report_contains(read_model_text("a.obj", "# This file uses centimeters as units.\n" BOX),
                           "\"unit\":0.01");
    assert_report_contains(read_model_text("a.obj", "# Rhino\n" BOX),
                           "\"up_from\":\"the exporter\",\"up\":\"z\"");
    const struct model *model = read_model_text("a.obj", load_sample("model_seeds/groups.obj"));
    assert_object_exists(model, "tree", OBJECT_VEGETATION, "");
    assert_object_exists(model, "building", OBJECT_BUILDING, "");
}

/* Blocks at many azimuths, away from the origin. The geometry overrides the exporter. */
static void test_walls_give_up_axis(void **state G_GNUC_UNUSED)
{
    for (int is_z_up = 0; is_z_up < 2; is_z_up++) {
        g_autoptr(GString) text = g_string_new(is_z_up ? "" : "# Rhino\n");
        for (int block = 0; block < 6; block++) {
            for (int i = 0; i < 8; i++) {
                double angle = 0.2 * (block + 1) + (i / 4 % 2 * 2 + (i / 2 + i / 4) % 2) * G_PI / 2;
                double north = 30 * block + 10 * sin(angle);
                double height = 5 + 20 * (i % 2);
                g_string_append_printf(text, "v %f %f %f\n", 30 * block + 10 * cos(angle),
                                       is_z_up ? north : height, is_z_up ? height : north);
            }
            g_string_append(text, "f -8 -6 -5 -7\nf -6 -2 -1 -5\nf -2 -4 -3 -1\nf -4 -8 -7 -3\n");
        }
        assert_near(measure_model(read_model_text("a.obj", text->str), NO_INDEX).max[1], 25, 1e-4);
    }
}

static void test_translucent_volume_is_opaque(void **state G_GNUC_UNUSED)
{
    write_scratch_file("a.mtl", "newmtl glass\nd 0.5\nnewmtl solid\nd 0.9\nTr 0.9\n", -1);
    const struct model *model =
        read_model_text("a.obj", "mtllib a.mtl\nusemtl glass\no tower\n" BOX "o pane\nf 1 2 4 3\n");
    assert_int_equal(get_part_material(model, 0, 0)->flags, MATERIAL_GLASS);
    assert_int_equal(get_model_part(model, 0, 0)->triangle_count, 2);
    assert_int_equal(get_part_material(model, 0, 1)->flags, 0);
    assert_int_equal(get_model_part(model, 0, 1)->triangle_count, 12);
    assert_int_equal(
        get_model_part(read_json("a.scene.json", "{'layers':{'a':{'model':'a.obj','glass':'clear'}}}"), 0, 0)
            ->triangle_count,
        14);
    assert_int_equal(
        get_part_material(read_json("a.scene.json", "{'layers':{'a':{'model':'a.obj','glass':'opaque'}}}"), 0,
                          0)
            ->flags,
        0);

    /* Glazing in an object with other materials stays glass, and "d" takes precedence over "Tr". */
    model = read_model_text("a.obj", "mtllib a.mtl\nusemtl glass\n" BOX "usemtl solid\nf 1 2 3\n");
    assert_int_equal(get_part_material(model, 0, 0)->flags, MATERIAL_GLASS);
    assert_int_equal(get_part_material(model, 0, 1)->flags, 0);
}

static void test_ifc_units_and_north_are_applied(void **state G_GNUC_UNUSED)
{
    const struct model *model = read_model_text(
        "a.ifc", load_ifc("#3=IFCSIUNIT(*,.LENGTHUNIT.,.MILLI.,.METRE.);",
                          "#50=IFCSIUNIT(*,.LENGTHUNIT.,$,.METRE.);#52=IFCMEASUREWITHUNIT(IFCRATIOMEASURE(0."
                          "0254),#50);#3=IFCCONVERSIONBASEDUNIT($,.LENGTHUNIT.,'INCH',#52);"));
    struct model_metrics metrics = measure_model(model, NO_INDEX);
    assert_near(metrics.max[1] - metrics.min[1], 3003 * 0.0254, 1e-4);
    assert_object_exists(model, "0000000000000000000004", OBJECT_BUILDING, "\"type\":\"IfcWall\"");
    assert_near(read_model_text("a.ifc", load_ifc("((0.5,0.866", "((2.,0.5,0.866"))->site.north, 30, 1e-6);

    /* A WorldCoordinateSystem turned 90 degrees counterclockwise turns the wall and north alike. */
    model = read_model_text(
        "a.ifc",
        load_ifc(
            "#7=IFCAXIS2PLACEMENT3D(#6,$,$);",
            "#7=IFCAXIS2PLACEMENT3D(#6,#50,#51);#50=IFCDIRECTION((0.,0.,1.));#51=IFCDIRECTION((0.,1.,0.));"));
    metrics = measure_model(model, NO_INDEX);
    assert_near(metrics.max[2] - metrics.min[2], 2.002, 1e-4);
    assert_near(model->site.north, -60, 1e-6);
}

static double measure_wall_azimuth(const struct model *model, uint32_t layer)
{
    struct model_metrics metrics = measure_model(model, layer);
    return atan2(metrics.max[0] - metrics.min[0], metrics.max[2] - metrics.min[2]) * 180 / G_PI;
}

/* The wall has the azimuth 90 and true north 30, so it is at 60 from true north. */
static void test_ifc_layers_are_turned_to_scene_north(void **state G_GNUC_UNUSED)
{
    const char *text = load_ifc("500000000.,5400000000.", "0.,0.");
    write_scratch_file("north.ifc", text, -1);
    write_scratch_file("plain.ifc", replace_text(text, "#7,#8)", "#7,$)"), -1);
    write_scratch_file("map.ifc", load_ifc("0.5,0.8660254038", "0.,1."), -1);
    write_scratch_file("map.obj", "v 6e5 0 -54e5\nv 600009 0 -54e5\nv 6e5 9 -54e5\nf 1 2 3\n", -1);
    const struct model *model =
        read_json("a.scene.json", "{'layers':{'tower':{'model':'north.ifc','turn':10},'plain':{'model':'"
                                  "plain.ifc'},'on map':{'model':'map.ifc'},"
                                  "'city':{'model':'map.obj','up':'y','crs':'EPSG:32632'}}}");
    assert_near(model->site.north, -1.02, 0.01);
    assert_near(measure_wall_azimuth(model, 0), 60 + model->site.north + 10, 0.01);
    assert_near(measure_wall_azimuth(model, 1), 90, 0.01);
    assert_near(measure_wall_azimuth(model, 2), 90, 0.01);

    write_scratch_file("default.ifc", replace_text(text, "0.5,0.8660254038", "6.1E-17,1."), -1);
    model = read_json("a.scene.json", "{'layers':{'a':{'model':'north.ifc'},'b':{'model':'default.ifc'}}}");
    assert_near(measure_wall_azimuth(model, 1), 90, 0.01);

    /* An override corrects the first layer's north, and so that of the files that share its axes. */
    model = read_json("a.scene.json",
                      "{'site':{'north':5},'layers':{'a':{'model':'north.ifc'},'b':{'model':'north.ifc'}}}");
    assert_near(measure_wall_azimuth(model, 1), 90, 0.01);
}

static void test_site_model_keeps_its_north(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *scene_fields, *layer_fields;
        double north, wall_azimuth;
    } CASES[] = {
        {"'axes':'first_layer',", "'model':'north.ifc'", 0, 60},
        {"", "'model':'north.ifc','position':[5,0,5]", 0, 60},
        {"", "'model':'plain.ifc','position':[5,0,5],'turn':-20", 0, 70},
        {"", "'model':'north.ifc','origin':[5,0,5],'turn':-30", 0, 60},
        {"", "'model':'north.ifc'", 30, 90},
    };
    const char *text = load_ifc("500000000.,5400000000.", "0.,0.");
    write_scratch_file("north.ifc", text, -1);
    write_scratch_file("plain.ifc", replace_text(text, "#7,#8)", "#7,$)"), -1);
    write_scratch_file("site.obj", BOX, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autofree char *scene = g_strdup_printf("{%s'layers':{'site':{'model':'site.obj'},'tower':{%s}}}",
                                                 CASES[i].scene_fields, CASES[i].layer_fields);
        const struct model *model = read_json("a.scene.json", scene);
        assert_near(model->site.latitude, 48.75, 1e-6);
        assert_near(model->site.north, CASES[i].north, 1e-6);
        assert_near(measure_wall_azimuth(model, 1), CASES[i].wall_azimuth, 0.01);
    }
    assert_read_fails("a.scene.json", "{\"axes\":\"last\"}", "\"axes\" must be \"first_layer\"");
}

#define IFC_PROPERTY(number, name, value) "#" #number "=IFCPROPERTYSINGLEVALUE('" name "',$," value ",$);"

static void test_ifc_map_conversion_is_applied(void **state G_GNUC_UNUSED)
{
    static const char *const CASES[][2] = {
        {"IFC4", "#60=IFCPROJECTEDCRS('EPSG:25833',$,$,$,$,$,$);#61=IFCMAPCONVERSION(#5,#60,500000.,5700000.,"
                 "30.,0.,1.,0.001);"},
        {"IFC2X3",
         IFC_PROPERTY(60, "Name", "IFCLABEL('EPSG:25833')") IFC_PROPERTY(61, "Eastings", "IFCREAL(500000.)")
             IFC_PROPERTY(62, "Northings", "IFCREAL(5700000.)") IFC_PROPERTY(
                 63, "OrthogonalHeight", "IFCREAL(30.)") IFC_PROPERTY(64, "XAxisAbscissa", "IFCREAL(0.)")
                 IFC_PROPERTY(65, "XAxisOrdinate",
                              "IFCREAL(1.)") "#66=IFCPROPERTYSET('0000000000000000000006',#2,'ePSet_"
                                             "ProjectedCRS',$,(#60));"
                                             "#67=IFCPROPERTYSET('0000000000000000000007',#2,'EPset_"
                                             "MapConversion',$,(#61,#62,#63,#64,#65));"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autofree char *ending = g_strconcat(CASES[i][1], "\nENDSEC;\nEND", NULL);
        const char *text = replace_text(load_ifc("IFC2X3", CASES[i][0]), "ENDSEC;\nEND", ending);
        const struct model *model =
            read_model_text("a.ifc", replace_text(text, "500000000.,5400000000.", "0.,0."));
        assert_model_metrics(model, 2, 2.002 * 3.003, {499999.998, 40, -5700002.003},
                             {499999.998, 43.003, -5700000.001});
        assert_near(model->site.longitude, 15, 1e-4);
    }
}

static void test_valid_variants_are_accepted(void **state G_GNUC_UNUSED)
{
    const char *const variants[] = {load_ifc("#27=", "#90=IFCPROPERTYSET(1,2,(;\n#27="),
                                    load_ifc("'Wall'", "'\x95\x5c\x95\xc7'")};
    for (size_t i = 0; i < G_N_ELEMENTS(variants); i++)
        assert_int_equal(measure_model(read_model_text("a.ifc", variants[i]), NO_INDEX).triangles, 2);
    const char *stl = replace_text(load_sample("model_seeds/quad.stl"), "endsolid wall",
                                   "endsolid wall\nsolid empty\nendsolid empty");
    assert_object_exists(read_model_text("a.stl", stl), "wall", OBJECT_OTHER, "");
    assert_model_metrics(
        read_model_with_options(copy_seed_file("colored.ply"), (struct model_read_options){0}), 2, 6,
        {0, 0, 0}, {2, 3, 0});
    assert_read_fails("a.gltf", "{\"asset\":{},\"meshes\":{}}", "glTF 1.0 is not supported");
}

static void test_collada_holes_are_cut(void **state G_GNUC_UNUSED)
{
    assert_model_metrics(read_model_text("a.dae", load_sample("assimp_input_seeds/hole.dae")), 10,
                         100 - 16 + 4, {0, 3, -10}, {14, 3, 0});
}

static void test_sketchup_back_faces_are_removed(void **state G_GNUC_UNUSED)
{
    const char *text =
        replace_text(load_sample("assimp_input_seeds/quad.dae"), "</polylist>",
                     "</polylist><polylist count='1'><input semantic='VERTEX' source='#corners' "
                     "offset='0'/><vcount>4</vcount><p>0 3 2 1</p></polylist>");
    assert_int_equal(measure_model(read_model_text("a.dae", text), NO_INDEX).triangles, 4);
    text = replace_text(text, "<asset>",
                        "<asset><contributor><authoring_tool>SketchUp 8</authoring_tool></contributor>");
    assert_int_equal(measure_model(read_model_text("a.dae", text), NO_INDEX).triangles, 2);
}

static void test_hidden_fbx_nodes_are_skipped(void **state G_GNUC_UNUSED)
{
    const char *text = load_sample("assimp_input_seeds/hidden.fbx");
    const char *const variants[] = {replace_text(text, "\"A\",0", "\"A\",1"),
                                    replace_text(text, "\"bool\", \"\", \"\",0", "\"bool\", \"\", \"\",1")};
    for (size_t i = 0; i < G_N_ELEMENTS(variants); i++)
        assert_int_equal(measure_model(read_model_text("a.fbx", variants[i]), NO_INDEX).triangles, 12);
}

static void test_gltf_node_weights_override_mesh(void **state G_GNUC_UNUSED)
{
    assert_near(
        measure_model(read_model_text("a.gltf", load_sample("gltf_seeds/node-weights.gltf")), NO_INDEX)
            .max[1],
        10, 1e-4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_distorted_grids_are_reprojected),
        cmocka_unit_test(test_reference_system_names_give_sites),
        cmocka_unit_test(test_layers_are_reprojected_into_scene),
        cmocka_unit_test(test_each_city_volume_is_drawn_once),
        cmocka_unit_test(test_no_data_height_is_replaced),
        cmocka_unit_test(test_obj_header_gives_unit_and_up_axis),
        cmocka_unit_test(test_walls_give_up_axis),
        cmocka_unit_test(test_translucent_volume_is_opaque),
        cmocka_unit_test(test_ifc_units_and_north_are_applied),
        cmocka_unit_test(test_ifc_layers_are_turned_to_scene_north),
        cmocka_unit_test(test_site_model_keeps_its_north),
        cmocka_unit_test(test_ifc_map_conversion_is_applied),
        cmocka_unit_test(test_valid_variants_are_accepted),
        cmocka_unit_test(test_collada_holes_are_cut),
        cmocka_unit_test(test_sketchup_back_faces_are_removed),
        cmocka_unit_test(test_hidden_fbx_nodes_are_skipped),
        cmocka_unit_test(test_gltf_node_weights_override_mesh),
    };
    return cmocka_run_group_tests(tests, reader_fixture_set_up, reader_fixture_tear_down);
}
