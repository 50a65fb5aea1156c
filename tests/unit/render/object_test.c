/* Objects in images: indices, hiding, selection, and precision far from the origin. */
#include "tests/support/unit.h"

#include <math.h>

#include "server/scene/scene_objects.h"
#include "tests/support/render_fixture.h"

#define SMALL "'image': {'width': 96, 'height': 54}, 'shadow': {'resolution': 256}"
#define GRID_SIDE 24
#define TREE_COUNT 5

static void assign_object(struct test_scene *fixture, const char *id, enum object_class object_class)
{
    GArray *instances = fixture->model.instances;
    g_array_index(instances, struct model_instance, instances->len - 1).object =
        model_add_object(&fixture->model, id, object_class, NULL);
}

/* Ground, a grid of adjoining houses that distant LODs merge, and instances of one tree. Omits the objects
 * whose ids start with `deleted_prefix`, unless that is NULL. */
static struct test_scene *create_village(const char *deleted_prefix)
{
    struct test_scene *fixture = test_scene_create();
    test_scene_add_ground(fixture, 200);
    assign_object(fixture, "ground", OBJECT_TERRAIN);
    for (int i = 0; i < GRID_SIDE * GRID_SIDE; i++) {
        int column = i % GRID_SIDE, row = i / GRID_SIDE;
        g_autofree char *id = g_strdup_printf("house-%02d-%02d", row, column);
        float x = 4 * (float)column - 48, z = -4 * (float)row;
        if (deleted_prefix && g_str_has_prefix(id, deleted_prefix))
            continue;
        TEST_SCENE_ADD_BOXES(fixture, {x, 0, z - 3.9F, x + 3.9F, 10 + (float)(i * 7 % 5), z});
        assign_object(fixture, id, OBJECT_BUILDING);
    }
    if (deleted_prefix && g_str_equal(deleted_prefix, "tree"))
        return fixture;

    /* Enough triangles for the mesh to stay instanced. */
    float branches[200][6];
    for (int i = 0; i < 200; i++)
        memcpy(branches[i], (float[]){-1, 0.04F * (float)i, -1, 1, 0.04F * (float)i + 0.03F, 1},
               sizeof *branches);
    test_scene_add_boxes(fixture, (const float(*)[6])branches, G_N_ELEMENTS(branches));
    uint32_t mesh = fixture->model.meshes->len - 1;
    g_array_set_size(fixture->model.instances, fixture->model.instances->len - 1);
    for (int i = 0; i < TREE_COUNT; i++) {
        g_autofree char *id = g_strdup_printf("tree-%d", i);
        model_add_instance(&fixture->model,
                           model_make_translated_instance(mesh, 0, (double[]){8 * i - 16, 0, 12}));
        assign_object(fixture, id, OBJECT_VEGETATION);
    }
    return fixture;
}

static int count_differences(const struct test_image *a, const struct test_image *b, float tolerance)
{
    int count = 0;
    for (int i = 0; i < a->width * a->height; i++)
        count += a->values[i] != b->values[i] && !(fabsf(a->values[i] - b->values[i]) <= tolerance);
    return count;
}

static struct test_image capture_village(struct test_scene *fixture, enum rasterizer_kind raster,
                                         const char *output, const char *objects)
{
    return fixture_capture_image(fixture, raster,
                                 "{'camera': {'position': [9, 40, 60], 'target': [0, 0, -5]}, 'sun': "
                                 "{'azimuth': 320, 'elevation': 35}, "
                                 "'lod': {'error': 0}, %s, 'objects': {%s}, " SMALL "}",
                                 output, objects);
}

static void test_hiding_equals_deleting(void **state)
{
    (void)state;
    static const struct {
        const char *prefix, *objects;
    } cases[] = {
        {"house-00-1",
         "'hidden': ['house-00-10', 'house-00-11', 'house-00-12', 'house-00-13', 'house-00-14', "
         "'house-00-15', 'house-00-16', 'house-00-17', 'house-00-18', 'house-00-19']"},
        {"tree", "'hidden_classes': ['vegetation']"},
    };
    struct test_scene *whole = create_village(NULL);
    for (enum rasterizer_kind raster = RASTER_COMPUTE; raster <= RASTER_FIXED; raster++) {
        /* The second case involves no code of the rasterizers. */
        for (size_t i = 0; i < (raster == RASTER_FIXED ? G_N_ELEMENTS(cases) : 1); i++) {
            struct test_scene *reduced = create_village(cases[i].prefix);
            for (const char *const *output =
                     (const char *[]){"'output': 'depth'", "'output': 'shadow'", NULL};
                 *output; output++) {
                AUTO_TEST_IMAGE shown = capture_village(whole, raster, *output, "");
                uint64_t uploaded_bytes = whole->cache->uploaded_bytes;
                AUTO_TEST_IMAGE hidden = capture_village(whole, raster, *output, cases[i].objects);
                AUTO_TEST_IMAGE deleted = capture_village(reduced, raster, *output, "");
                assert_in_range(count_differences(&shown, &deleted, 0.05F), 40, 96 * 54);
                assert_in_range(count_differences(&hidden, &deleted, 0.05F), 0, 3);
                assert_in_range(whole->cache->uploaded_bytes - uploaded_bytes, 0, 128); /* only the mask */
            }
            test_scene_free(reduced);
        }
    }
    test_scene_free(whole);
}

/* From above, with a tolerance at which the houses merge. The hidden row must leave a gap down to the ground.
 */
static void test_hiding_splits_merged_clusters(void **state)
{
    (void)state;
    struct test_scene *fixture = create_village("tree");
    const char *view =
        "{'output': 'depth', 'camera': {'position': [2, 100, -42], 'target': [2, 0, -42], 'projection': "
        "'orthographic', 'height': 110}, 'lod': {'error': 3}, 'image': {'width': 55, 'height': 55}}";
    g_autofree char *hidden_view = fixture_patch_view(view, "{'objects': {'hidden': ['house-10-12']}}");
    AUTO_TEST_IMAGE shown = fixture_capture_image(fixture, RASTER_AUTO, "%s", view);
    AUTO_TEST_IMAGE hidden = fixture_capture_image(fixture, RASTER_AUTO, "%s", hidden_view);
    assert_in_range(shown.stats.camera_triangles, 1, 12 * GRID_SIDE * GRID_SIDE / 2);
    assert_true(shown.values[27 * 55 + 27] < 95);
    assert_near(hidden.values[27 * 55 + 27], 100, 1e-3);
    assert_true(hidden.values[27 * 55 + 29] < 95 && hidden.values[27 * 55 + 25] < 95);
    test_scene_free(fixture);
}

static void test_small_scene_is_not_simplified(void **state)
{
    (void)state;
    struct test_scene *fixture = create_village(NULL);
    const char *view = "{'output': 'depth', 'camera': {'position': [2, 100, -42], 'target': [2, 0, -42], "
                       "'projection': 'orthographic', 'height': 1500}, 'lod': {'error': %s}, 'image': "
                       "{'width': %d, 'height': 160}}";
    AUTO_TEST_IMAGE exact = fixture_capture_image(fixture, RASTER_AUTO, view, "0", 160);
    AUTO_TEST_IMAGE by_default = fixture_capture_image(fixture, RASTER_AUTO, view, "null", 160);
    AUTO_TEST_IMAGE coarser = fixture_capture_image(fixture, RASTER_AUTO, view, "1.01", 160);
    AUTO_TEST_IMAGE narrow = fixture_capture_image(fixture, RASTER_AUTO, view, "null", 16);
    AUTO_TEST_IMAGE narrow_exact = fixture_capture_image(fixture, RASTER_AUTO, view, "0", 16);
    assert_memory_equal(by_default.values, exact.values, sizeof(float) * 160 * 160);
    assert_int_equal(by_default.stats.camera_triangles, exact.stats.camera_triangles);
    assert_true(coarser.stats.camera_triangles < exact.stats.camera_triangles);
    assert_memory_equal(narrow.values, narrow_exact.values, sizeof(float) * 16 * 160);
    assert_int_equal(narrow.stats.camera_triangles, narrow_exact.stats.camera_triangles);
    test_scene_free(fixture);
}

static void test_object_index_and_selection_match_positions(void **state)
{
    (void)state;
    struct test_scene *fixture = create_village(NULL);
    const char *view =
        "{'camera': {'position': [0, 100, -32], 'target': [0, 0, -32], 'projection': 'orthographic', "
        "'height': 128}, "
        "'lod': {'error': 0}, 'image': {'width': 128, 'height': 128}, 'shadow': {'technique': 'none'}}";
    g_autofree char *index_view = fixture_patch_view(view, "{'output': 'object_index'}");
    AUTO_TEST_IMAGE indices =
        fixture_run_job(fixture, RASTER_AUTO, (struct render_request){.layout = PIXELS_FLOAT}, index_view);
    const uint32_t(*objects)[128] = (const uint32_t(*)[128])indices.colors;
    /* The pixel of position (x, z) is column x + 64 of row z + 96. */
    for (int i = 0; i < GRID_SIDE * GRID_SIDE; i++) {
        g_autofree char *id = g_strdup_printf("house-%02d-%02d", i / GRID_SIDE, i % GRID_SIDE);
        assert_int_equal(objects[94 - 4 * (i / GRID_SIDE)][18 + 4 * (i % GRID_SIDE)],
                         scene_find_object(fixture->scene, id, &(struct error){0}));
    }
    assert_int_equal(objects[108][72], scene_find_object(fixture->scene, "tree-3", &(struct error){0}));
    assert_int_equal(objects[120][5], scene_find_object(fixture->scene, "ground", &(struct error){0}));

    g_autofree char *selected_view =
        fixture_patch_view(view, "{'objects': {'selected': ['house-03-05', 'tree-3']}}");
    AUTO_TEST_IMAGE plain = fixture_capture_image(fixture, RASTER_AUTO, "%s", view);
    AUTO_TEST_IMAGE selected = fixture_capture_image(fixture, RASTER_AUTO, "%s", selected_view);
    uint32_t house = scene_find_object(fixture->scene, "house-03-05", &(struct error){0}),
             tree = scene_find_object(fixture->scene, "tree-3", &(struct error){0});
    for (int i = 0; i < 128 * 128; i++) {
        uint32_t object = objects[i / 128][i % 128];
        assert_int_equal(plain.colors[4 * i + 2] - selected.colors[4 * i + 2] > 30,
                         object == house || object == tree);
    }
    test_scene_free(fixture);
}

/* A street at UTM coordinates, and optionally a triangle at the origin. */
static struct test_scene *create_distant_street(bool has_outlier)
{
    struct test_scene *fixture = test_scene_create();
    test_scene_add_street(fixture, 6);
    for (guint i = 0; i < fixture->model.instances->len; i++) {
        struct model_instance *instance = &g_array_index(fixture->model.instances, struct model_instance, i);
        instance->world_from_mesh[0][3] += 500000;
        instance->world_from_mesh[2][3] -= 5700000;
    }
    if (has_outlier)
        test_scene_add_quad(fixture, (float[4][3]){{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0}});
    return fixture;
}

static void test_outlier_does_not_change_shadows_or_depths(void **state)
{
    (void)state;
    struct test_scene *clean = create_distant_street(false), *stray = create_distant_street(true);
    /* The first camera faces the outlier. */
    static const char *const cameras[] = {
        "'position': [500002, 12, -5700200], 'target': [499994, 4, -5700100]",
        "'position': [500002, 90, -5700200], 'target': [499994, 4, -5700100], 'projection': 'orthographic', "
        "'height': 90"};
    for (int i = 0; i < 4; i++) {
        g_autofree char *view = g_strdup_printf(
            "{'output': '%s', 'camera': {%s}, 'ground': {'visible': false}, 'lod': {'error': 0}, " SMALL "}",
            i % 2 ? "shadow" : "depth", cameras[i / 2]);
        AUTO_TEST_IMAGE expected = fixture_capture_image(clean, RASTER_AUTO, "%s", view);
        AUTO_TEST_IMAGE actual = fixture_capture_image(stray, RASTER_AUTO, "%s", view);
        assert_in_range(count_differences(&expected, &actual, i % 2 ? 0.2F : 1e-3F), 0, 10);
    }
    test_scene_free(clean);
    test_scene_free(stray);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_hiding_equals_deleting),
        cmocka_unit_test(test_hiding_splits_merged_clusters),
        cmocka_unit_test(test_small_scene_is_not_simplified),
        cmocka_unit_test(test_object_index_and_selection_match_positions),
        cmocka_unit_test(test_outlier_does_not_change_shadows_or_depths),
    };
    return cmocka_run_group_tests(tests, fixture_set_up, fixture_tear_down);
}
