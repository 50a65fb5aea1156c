/* Tests the outdoor level, from which a ground view climbs. */
#include "tests/support/ground_fixture.h"

#include "server/scene/height_grid.h"

static void test_wide_classified_roof_is_not_an_outdoor_level(G_GNUC_UNUSED void **state)
{
    for (int has_unclassified_object = 0; has_unclassified_object < 2; has_unclassified_object++) {
        struct preprocess_fixture fixture;
        preprocess_fixture_init(&fixture);
        add_box(&fixture, (struct ground_rect){0, 0, 200, 200}, 0, 20);
        finish_object(&fixture, OBJECT_BUILDING);
        if (has_unclassified_object)
            add_box(&fixture, ground_rect_make_centered(100, 100, 10, 10), 20, 23);
        struct scene *scene = preprocess_fixture_build_scene(&fixture);
        assert_null(scene->metadata->outdoor_levels);
        scene_close(scene);
    }
}

static void test_outdoor_level_under_a_wide_building_is_the_solid_terrain(G_GNUC_UNUSED void **state)
{
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    add_box(&fixture, (struct ground_rect){50, 50, 250, 250}, 0, 20);
    finish_object(&fixture, OBJECT_BUILDING);
    add_box(&fixture, (struct ground_rect){0, 0, 300, 300}, -5, 0);
    struct scene *scene = preprocess_fixture_build_scene(&fixture);
    const struct height_grid *levels = scene->metadata->outdoor_levels;
    assert_non_null(levels);
    for (size_t i = 0; i < height_grid_count_nodes(levels); i++)
        assert_near(levels->origin[1] + levels->heights[i], 0, 1e-3);
    scene_close(scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_wide_classified_roof_is_not_an_outdoor_level),
        cmocka_unit_test(test_outdoor_level_under_a_wide_building_is_the_solid_terrain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
