/* Tests that the ground does not depend on how a model is divided into files. */
#include "tests/support/ground_fixture.h"

#include "server/scene/ground_relief.h"
#include "server/scene/scene_builder.h"

/* Adds object `index` of a model to the fixture. */
typedef void object_builder(struct preprocess_fixture *fixture, int index);

/* Returns a scene of `file_count` models, to which the objects are dealt in runs of `run_length`. */
static struct scene *build_divided_scene(object_builder *add_object, int object_count, int file_count,
                                         int run_length)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func((GDestroyNotify)scene_close);
    g_autofree struct scene_model *models = g_new(struct scene_model, file_count);
    for (int file = 0; file < file_count; file++) {
        struct preprocess_fixture fixture;
        preprocess_fixture_init(&fixture);
        for (int index = 0; index < object_count; index++)
            if (index / run_length % file_count == file)
                add_object(&fixture, index);
        struct scene *scene = preprocess_fixture_build_scene(&fixture);
        g_ptr_array_add(files, scene);
        models[file] = scene->models[0];
    }
    struct scene_description description = {models, (uint32_t)file_count, .layers = models->model->layers,
                                            .layer_count = 1, .report = "{}"};
    return scene_create(&description, &(struct error){0});
}

/* One of 6 rows of 6 attached houses with uneven floors. Each has three objects: itself, an upper storey and
 * a tree. */
static void add_town_object(struct preprocess_fixture *fixture, int index, float row_spacing)
{
    int house = index / 3, row = house / 6;
    float x = 17.5F * (float)(house % 6), z = row_spacing * (float)row;
    float floor_height = 0.03125F * x + 0.25F * (float)(house * 5 % 7);
    if (index % 3 == 2) {
        add_tree(fixture, x + 8, floor_height + (house % 2 ? 0.5F : 3), z + (house % 2 ? 27 : 3));
        return;
    }
    struct ground_rect plan = {x, z, x + 17.5F, z + 20};
    if (index % 3 == 0)
        add_box(fixture, plan, floor_height, floor_height + 3);
    else
        add_box(fixture, ground_rect_inset(plan, 6), floor_height + 3, floor_height + 9);
    finish_object(fixture, OBJECT_BUILDING);
}

static void add_small_town_object(struct preprocess_fixture *fixture, int index)
{
    add_town_object(fixture, index, 35);
}

/* The town is so long that its grid has larger cells than that of one row. */
static void add_long_town_object(struct preprocess_fixture *fixture, int index)
{
    add_town_object(fixture, index, 7000);
}

static void test_relief_does_not_depend_on_the_division_into_files(G_GNUC_UNUSED void **state)
{
    object_builder *const towns[] = {add_small_town_object, add_long_town_object};
    static const struct {
        int file_count, run_length;
    } DIVISIONS[] = {{6, 18} /* by row */, {3, 1} /* by kind */, {5, 3} /* by house */};
    for (size_t town = 0; town < G_N_ELEMENTS(towns); town++) {
        struct scene *whole = build_divided_scene(towns[town], 108, 1, 1);
        assert_non_null(whole->metadata->ground_relief);
        const struct height_grid *grid = whole->metadata->ground_relief->grid;
        assert_near(grid->cell_size, town == 0 ? 4 : 8, 0);
        for (size_t i = 0; i < G_N_ELEMENTS(DIVISIONS); i++) {
            struct scene *divided =
                build_divided_scene(towns[town], 108, DIVISIONS[i].file_count, DIVISIONS[i].run_length);
            assert_near(divided->metadata->ground_height, whole->metadata->ground_height, 1e-3);
            for (int row = 0; row < grid->row_count; row++)
                for (int column = 0; column < grid->column_count; column++) {
                    double x = grid->origin[0] + column * grid->cell_size,
                           z = grid->origin[2] + row * grid->cell_size;
                    assert_near(get_ground_height(divided, x, z), get_ground_height(whole, x, z), 1e-3);
                }
            scene_close(divided);
        }
        scene_close(whole);
    }
}

/* A podium at height 0, a pavilion in its middle, and a house at height 1. */
static void add_podium_object(struct preprocess_fixture *fixture, int index)
{
    static const struct ground_rect PLANS[] = {{0, 0, 80, 80}, {20, 20, 60, 60}, {120, 0, 140, 80}};
    static const float HEIGHTS[][2] = {{0, 1.5F}, {1.5F, 8}, {1, 9}};
    add_box(fixture, PLANS[index], HEIGHTS[index][0], HEIGHTS[index][1]);
    finish_object(fixture, OBJECT_BUILDING);
}

static void test_walls_on_the_roof_of_another_file_do_not_raise_the_ground(G_GNUC_UNUSED void **state)
{
    struct scene *scene = build_divided_scene(add_podium_object, 3, 3, 1);
    assert_near(get_ground_height(scene, 20, 40), 0, 0.05);
    scene_close(scene);
}

/* One of 11 x 11 parcels, of which every fifth is a building. */
static void add_parcel(struct preprocess_fixture *fixture, int index)
{
    int row = index / 11;
    bool is_building = index % 5 == 0;
    add_box(fixture, ground_rect_make_centered(20 * (float)(index % 11), 20 * (float)row, 10, 10), 0,
            is_building ? 12 : 0.01F);
    finish_object(fixture, is_building ? OBJECT_BUILDING : OBJECT_TERRAIN);
}

static void add_building_parcel(struct preprocess_fixture *fixture, int index)
{
    add_parcel(fixture, 5 * index);
}

static void test_files_that_are_each_ragged_have_a_ground_together(G_GNUC_UNUSED void **state)
{
    struct scene *scene = build_divided_scene(add_parcel, 121, 3, 1);
    for (uint32_t i = 0; i < scene->model_count; i++)
        assert_false(scene->models[i].model->summary->has_ground);
    assert_true(scene->metadata->has_ground);
    scene_close(scene);
    assert_level_ground(build_divided_scene(add_building_parcel, 25, 3, 1), 0);
}

/* As in a tile that has only this building. */
static void test_low_roof_of_a_building_without_a_floor_is_not_a_ground(G_GNUC_UNUSED void **state)
{
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    add_box(&fixture, (struct ground_rect){0, 0, 60, 60}, 3.7F, 4);
    add_box(&fixture, (struct ground_rect){0, 0, 0.2F, 60}, 0, 4);
    add_box(&fixture, (struct ground_rect){59.8F, 0, 60, 60}, 0, 4);
    add_box(&fixture, (struct ground_rect){20, 20, 40, 40}, 4, 30);
    finish_object(&fixture, OBJECT_BUILDING);
    assert_level_ground(preprocess_fixture_build_scene(&fixture), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_relief_does_not_depend_on_the_division_into_files),
        cmocka_unit_test(test_walls_on_the_roof_of_another_file_do_not_raise_the_ground),
        cmocka_unit_test(test_files_that_are_each_ragged_have_a_ground_together),
        cmocka_unit_test(test_low_roof_of_a_building_without_a_floor_is_not_a_ground),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
