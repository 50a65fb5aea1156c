/* Tests the added ground, from a model's triangles to the scene's heights. */
#include "tests/support/ground_fixture.h"
#include "tests/support/reader_fixture.h"

#include "server/import/preprocess/preprocess.h"
#include "server/scene/ground_relief.h"
#include "server/scene/scene_builder.h"

/* Two blocks at height 0, with a street from x = 0 to x = 50 between them. */
static void init_street(struct preprocess_fixture *fixture)
{
    preprocess_fixture_init(fixture);
    add_box(fixture, (struct ground_rect){-30, 0, 0, 80}, 0, 20);
    add_box(fixture, (struct ground_rect){50, 0, 80, 80}, 0, 20);
}

static const struct ground_rect BRIDGE = {0, 37, 50, 43};

static void test_elevated_parts_do_not_raise_the_ground(G_GNUC_UNUSED void **state)
{
    const struct {
        struct ground_rect rect;
        float bottom, top;
    } parts[] = {
        {BRIDGE, 5, 9},
        {BRIDGE, 2.2F, 5},
        {{0, 20, 20, 60}, 4, 6},  /* a canopy on one block */
        {{0, 10, 50, 70}, 6, 20}, /* upper storeys over the street */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        struct preprocess_fixture fixture;
        init_street(&fixture);
        add_box(&fixture, parts[i].rect, parts[i].bottom, parts[i].top);
        assert_level_ground(preprocess_fixture_build_scene(&fixture), 0);
    }
}

static void test_bridge_in_another_model_does_not_raise_the_ground(G_GNUC_UNUSED void **state)
{
    struct preprocess_fixture fixture;
    init_street(&fixture);
    struct scene *street = preprocess_fixture_build_scene(&fixture);
    preprocess_fixture_init(&fixture);
    add_box(&fixture, BRIDGE, 5, 9);
    struct scene *bridge = preprocess_fixture_build_scene(&fixture);
    const struct scene_model models[] = {street->models[0], bridge->models[0]};
    struct scene_description description = {models, 2, .layers = models->model->layers, .layer_count = 1,
                                            .report = "{}"};
    assert_level_ground(scene_create(&description, &(struct error){0}), 0);
    scene_close(street);
    scene_close(bridge);
}

/* As in a mesh exported from OpenStreetMap, where the lower storeys of a building can be missing. */
static void test_town_without_elevations_is_level_up_to_a_distant_hill(G_GNUC_UNUSED void **state)
{
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    for (int row = 0; row < 6; row++)
        for (int column = 0; column < 6; column++)
            add_box(&fixture, ground_rect_make_centered(50 * (float)column, 50 * (float)row, 15, 15),
                    row == 0 && column == 0 ? 6 : 0, 20);
    add_box(&fixture, ground_rect_make_centered(400, 250, 15, 15), 12, 20);
    struct scene *scene = preprocess_fixture_build_scene(&fixture);
    assert_near(get_ground_height(scene, -15, -15), 0, 0.05);
    assert_near(get_ground_height(scene, 385, 250), 12, 0.05);
    scene_close(scene);
}

static float compute_slope_height(float x, float z)
{
    return 0.25F * x + 0.05F * z;
}

static float compute_hill_height(float x, float z)
{
    return 40 - 0.2F * hypotf(x - 60, z - 60);
}

/* Five rows of 11 attached houses of 12 x 12 m, each with a level floor at the terrain of its center. */
static void add_stepped_rows(struct preprocess_fixture *fixture, float (*compute_height)(float, float))
{
    for (int z = 0; z <= 120; z += 30)
        for (int x = 0; x <= 120; x += 12) {
            float floor_height = compute_height((float)x, (float)z);
            add_box(fixture, ground_rect_make_centered((float)x, (float)z, 6, 6), floor_height,
                    floor_height + 9);
        }
}

static void test_ground_follows_stepped_rows_of_houses(G_GNUC_UNUSED void **state)
{
    float (*const terrains[])(float, float) = {compute_slope_height, compute_hill_height};
    for (size_t i = 0; i < G_N_ELEMENTS(terrains); i++) {
        struct preprocess_fixture fixture;
        preprocess_fixture_init(&fixture);
        add_stepped_rows(&fixture, terrains[i]);
        struct scene *scene = preprocess_fixture_build_scene(&fixture);
        /* At each facade, within half of the largest step between two houses. */
        for (int z = 0; z <= 120; z += 30)
            for (int x = 0; x <= 120; x += 12)
                assert_near(get_ground_height(scene, x, z + 6), terrains[i]((float)x, (float)z), 1.5);
        scene_close(scene);
    }
}

static void test_bridge_on_a_hillside_does_not_raise_the_ground(G_GNUC_UNUSED void **state)
{
    double heights[2];
    for (int has_bridge = 0; has_bridge < 2; has_bridge++) {
        struct preprocess_fixture fixture;
        preprocess_fixture_init(&fixture);
        for (int x = 0; x <= 120; x += 12)
            for (int z = 0; z <= 50; z += 50)
                add_box(&fixture, ground_rect_make_centered((float)x, (float)z, 6, 6), 0.1F * (float)x, 30);
        if (has_bridge)
            add_box(&fixture, (struct ground_rect){58, 6, 62, 44}, 11, 14);
        struct scene *scene = preprocess_fixture_build_scene(&fixture);
        heights[has_bridge] = get_ground_height(scene, 60, 25);
        scene_close(scene);
    }
    assert_near(heights[0], 6, 0.5);
    assert_near(heights[1], heights[0], 0.05);
}

static void test_ground_follows_a_house_above_a_retaining_wall(G_GNUC_UNUSED void **state)
{
    struct preprocess_fixture fixture;
    init_street(&fixture);
    add_box(&fixture, (struct ground_rect){83, 20, 110, 60}, 4, 12);
    struct scene *scene = preprocess_fixture_build_scene(&fixture);
    assert_near(get_ground_height(scene, 110, 40), 4, 0.1);
    scene_close(scene);
}

/* Preprocessing drops the object without triangles, which renumbers the others. */
static void test_only_the_walls_of_buildings_define_the_ground(G_GNUC_UNUSED void **state)
{
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    model_add_object(&fixture.model, "empty", OBJECT_BUILDING, NULL);
    add_box(&fixture, (struct ground_rect){120, 30, 126, 36}, 4, 12);
    preprocess_fixture_add_instances(&fixture, 1, 0);
    g_array_index(fixture.model.instances, struct model_instance, 0).object =
        model_add_object(&fixture.model, "crown", OBJECT_VEGETATION, NULL);
    add_box(&fixture, (struct ground_rect){0, 0, 60, 60}, 0, 20);
    assert_level_ground(preprocess_fixture_build_scene(&fixture), 0);
}

/* A park from x = 0 to x = 120, between blocks at heights 0 and 1. The second is a podium of 80 x 80 x 3 m.
 */
static struct scene *build_park_buildings(void)
{
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    add_box(&fixture, (struct ground_rect){-30, 0, 0, 80}, 0, 20);
    add_box(&fixture, (struct ground_rect){120, 0, 200, 80}, 1, 4);
    return preprocess_fixture_build_scene(&fixture);
}

/* Returns the ground height at (x, z) with `vegetation` as a layer of the view, which must equal that with it
 * as a model of the scene. */
static double get_combined_ground_height(const struct scene *buildings, const struct scene *vegetation,
                                         double x, double z)
{
    const struct scene_model models[] = {buildings->models[0], vegetation->models[0]};
    struct scene_description description = {models, 2, .layers = models->model->layers, .layer_count = 1,
                                            .report = "{}"};
    struct scene *merged = scene_create(&description, &(struct error){0});
    struct scene_key key = {.added_count = 1, .added = {{.name = "trees"}}};
    struct scene *layered =
        scene_create_with_added_layers(&key, (const struct scene *[]){buildings, vegetation},
                                       (char[1][CONTENT_HASH_SIZE]){""}, &(struct error){0});
    double height = get_ground_height(layered, x, z);
    assert_near(get_ground_height(merged, x, z), height, 0.01);
    scene_close(merged);
    scene_close(layered);
    return height;
}

static void test_ground_follows_the_bases_of_trunks(G_GNUC_UNUSED void **state)
{
    static const float BASES[][3] = {{30, 2.5F, 8}, {60, 3, 40}, {90, -1.5F, 72}};
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    for (size_t i = 0; i < G_N_ELEMENTS(BASES); i++)
        add_tree(&fixture, BASES[i][0], BASES[i][1], BASES[i][2]);
    struct scene *trees = preprocess_fixture_build_scene(&fixture), *buildings = build_park_buildings();
    for (size_t i = 0; i < G_N_ELEMENTS(BASES); i++) {
        assert_near(get_combined_ground_height(buildings, trees, BASES[i][0], BASES[i][2]), BASES[i][1], 0.2);
        assert_near(get_ground_height(trees, BASES[i][0], BASES[i][2]), BASES[i][1], 0.2);
    }
    assert_near(get_combined_ground_height(buildings, trees, 0, 40), 0, 0.05);
    scene_close(trees);
    scene_close(buildings);
}

static void test_vegetation_off_the_ground_does_not_move_it(G_GNUC_UNUSED void **state)
{
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    mesh_builder_add_sphere(&fixture.builder, vec3_make(40, 5, 12), 3, 8, 0); /* a crown */
    finish_object(&fixture, OBJECT_VEGETATION);
    mesh_builder_add_cylinder(&fixture.builder, vec3_make(80, 2, 12), 8, (float[]){0.05F, 3}, 6,
                              surface_style_make_solid(GRAY)); /* one that tapers to a point */
    finish_object(&fixture, OBJECT_VEGETATION);
    add_box(&fixture, ground_rect_make_centered(20, 40, 0.5F, 0.5F), 2, 12); /* columns of a canopy raster */
    add_box(&fixture, ground_rect_make_centered(100, 40, 0.5F, 0.5F), 4, 12);
    finish_object(&fixture, OBJECT_VEGETATION);
    add_tree(&fixture, 160, 4, 40);  /* in the middle of the podium */
    add_tree(&fixture, -2, 20, 40);  /* at the edge of a roof */
    add_tree(&fixture, 60, -30, 72); /* with another vertical datum */
    struct scene *vegetation = preprocess_fixture_build_scene(&fixture), *buildings = build_park_buildings();
    assert_int_equal(vegetation->models->model->trunk_base_count, 3);
    static const double POINTS[][2] = {{40, 12}, {80, 12}, {20, 40}, {160, 40}, {-2, 40}, {60, 72}};
    for (size_t i = 0; i < G_N_ELEMENTS(POINTS); i++)
        assert_near(get_combined_ground_height(buildings, vegetation, POINTS[i][0], POINTS[i][1]),
                    get_ground_height(buildings, POINTS[i][0], POINTS[i][1]), 0.01);
    scene_close(vegetation);
    scene_close(buildings);
}

static void test_trees_do_not_change_the_ground_of_level_buildings(G_GNUC_UNUSED void **state)
{
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    add_tree(&fixture, 25, 1, 40);
    add_box(&fixture, (struct ground_rect){-30, 0, 0, 80}, 0, 20);
    assert_level_ground(preprocess_fixture_build_scene(&fixture), 0);
}

static struct scene *import_scene(const char *path)
{
    struct model model;
    struct error error = {0};
    model_init(&model);
    g_autofree char *bytes = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&bytes, &size);
    if (!model_read_file(&model, path, &(struct model_read_options){0}, &error) ||
        !preprocess_model(&model, file, NULL, &error))
        fail_msg("%s", error.message);
    fclose(file);
    model_destroy(&model);
    return preprocess_fixture_open_bytes(bytes, size, &error);
}

/* The second building is 70 m from the first, so its geometry alone would suggest a hill. */
static void test_min_height_is_above_a_level_ground(G_GNUC_UNUSED void **state)
{
    static const char TEXT[] =
        "<?xml version='1.0'?>\n<osm version='0.6'>\n"
        "<node id='1' lat='52' lon='15'/><node id='2' lat='52' lon='15.001'/>\n"
        "<node id='3' lat='52.001' lon='15'/><node id='4' lat='52' lon='15.002'/>\n"
        "<node id='5' lat='52' lon='15.003'/><node id='6' lat='52.001' lon='15.003'/>\n"
        "<way id='1'><nd ref='1'/><nd ref='2'/><nd ref='3'/><nd ref='1'/><tag k='building' v='yes'/></way>\n"
        "<way id='2'><nd ref='4'/><nd ref='5'/><nd ref='6'/><nd ref='4'/><tag k='building' v='yes'/>"
        "<tag k='height' v='12'/><tag k='min_height' v='5'/></way>\n</osm>\n";
    assert_level_ground(import_scene(write_scratch_file("a.osm", TEXT, -1)), 0);
    static const char SCENE[] =
        "{\"version\": 1, \"layers\": {\"a\": {\"model\": \"a.osm\", \"position\": [0, 30, 0]}}}";
    assert_level_ground(import_scene(write_scratch_file("a.scene.json", SCENE, -1)), 30);
}

/* Imports a KML model of two walls that are `distance` meters apart and start at heights of -3 and 1. */
static struct scene *import_kml_walls(float distance)
{
    const float positions[6][3] = {{0, -3, 0},       {0, -3, 20},       {0, 9, 0},
                                   {distance, 1, 0}, {distance, 1, 20}, {distance, 9, 0}};
    write_scratch_file("walls.bin", positions, sizeof positions);
    write_scratch_file(
        "walls.gltf",
        "{\"asset\": {\"version\": \"2.0\"}, \"scenes\": [{\"nodes\": [0]}], \"nodes\": [{\"mesh\": 0}],"
        "\"meshes\": [{\"primitives\": [{\"attributes\": {\"POSITION\": 0}}]}],"
        "\"accessors\": [{\"bufferView\": 0, \"componentType\": 5126, \"count\": 6, \"type\": \"VEC3\"}],"
        "\"bufferViews\": [{\"buffer\": 0, \"byteLength\": 72}],"
        "\"buffers\": [{\"uri\": \"walls.bin\", \"byteLength\": 72}]}",
        -1);
    static const char TEXT[] =
        "<kml><Placemark><Model><altitudeMode>relativeToGround</altitudeMode><Location><longitude>15</"
        "longitude>"
        "<latitude>52</latitude></Location><Link><href>walls.gltf</href></Link></Model></Placemark></kml>";
    return import_scene(write_scratch_file("walls.kml", TEXT, -1));
}

static void test_kml_building_has_a_level_ground_and_a_district_has_a_relief(G_GNUC_UNUSED void **state)
{
    assert_level_ground(import_kml_walls(70), 0);
    struct scene *district = import_kml_walls(300);
    assert_non_null(district->metadata->ground_relief);
    assert_near(district->metadata->ground_relief->max_height, 4, 0.05);
    scene_close(district);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_elevated_parts_do_not_raise_the_ground),
        cmocka_unit_test(test_bridge_in_another_model_does_not_raise_the_ground),
        cmocka_unit_test(test_town_without_elevations_is_level_up_to_a_distant_hill),
        cmocka_unit_test(test_ground_follows_stepped_rows_of_houses),
        cmocka_unit_test(test_bridge_on_a_hillside_does_not_raise_the_ground),
        cmocka_unit_test(test_ground_follows_a_house_above_a_retaining_wall),
        cmocka_unit_test(test_only_the_walls_of_buildings_define_the_ground),
        cmocka_unit_test(test_ground_follows_the_bases_of_trunks),
        cmocka_unit_test(test_vegetation_off_the_ground_does_not_move_it),
        cmocka_unit_test(test_trees_do_not_change_the_ground_of_level_buildings),
        cmocka_unit_test(test_min_height_is_above_a_level_ground),
        cmocka_unit_test(test_kml_building_has_a_level_ground_and_a_district_has_a_relief),
    };
    return cmocka_run_group_tests(tests, reader_fixture_set_up, reader_fixture_tear_down);
}
