/* A tile reads only the terrain near it, so the import time of a layer is linear in its file count. */
#include "tests/support/reader_fixture.h"

#define TILE_COUNT 5

/* Tile N is a square of 200 m at x = 200 N and at the height 10 N, with a wall at its center. */
static int set_up(void **state)
{
    int result = reader_fixture_set_up(state);
    for (int i = 0; i < TILE_COUNT; i++) {
        int x = 200 * i, y = 10 * i;
        g_autofree char *mesh =
            g_strdup_printf("o terrain\nv %d %d 0\nv %d %d 0\nv %d %d -200\nv %d %d -200\nf 1 2 3 4\n", x, y,
                            x + 200, y, x + 200, y, x, y);
        g_autofree char *raster = g_strdup_printf(
            "ncols 2\nnrows 2\nxllcorner %d\nyllcorner 0\ncellsize 100\n%d %d\n%d %d\n", x, y, y, y, y);
        g_autofree char *wall =
            g_strdup_printf("v %d 0 -100\nv %d 0 -100\nv %d 5 -100\nf 1 2 3\n", x + 95, x + 105, x + 100);
        const char *const files[][3] = {
            {"meshes", "obj", mesh}, {"rasters", "asc", raster}, {"walls", "obj", wall}};
        for (size_t k = 0; k < G_N_ELEMENTS(files); k++) {
            g_autofree char *name = g_strdup_printf("%s/%d.%s", files[k][0], i, files[k][1]);
            write_scratch_file(name, files[k][2], -1);
        }
    }
    return result;
}

static size_t count_source_models(const struct model *model)
{
    size_t count = 0;
    for (guint i = 0; i < model->sources->len; i++)
        count += g_str_has_suffix(model->sources->pdata[i], ".obj") ||
                 g_str_has_suffix(model->sources->pdata[i], ".asc");
    return count;
}

static void test_tile_reads_only_nearby_terrain(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *wall_fields, *terrain_fields;
        double floor;
    } CASES[] = {
        {"", "'model':'meshes','up':'y'", 10},
        {"", "'model':'meshes','up':'y','turn':180", 30},
        {"", "'model':'rasters','heights':'absolute','turn':180", 30},
        {",'turn':180", "'model':'rasters','heights':'absolute'", 30},
        {",'turn':180", "'model':'meshes','up':'y','position':[700,0,-100]", 20},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autofree char *text = g_strdelimit(
            g_strdup_printf(
                "{'layers':{'walls':{'model':'walls','up':'y','heights':'above_ground'%s},'terrain':{%s}}}",
                CASES[i].wall_fields, CASES[i].terrain_fields),
            "'", '"');
        const json_t *layers = json_object_get(read_model_text("a.scene.json", text)->plan, "layers");
        const struct model *model = read_model_with_options(
            get_scratch_path("walls/1.obj"),
            (struct model_read_options){.tile = json_object_get(json_array_get(layers, 0), "tile")});
        assert_height_range(model, NO_INDEX, CASES[i].floor, CASES[i].floor + 5);
        assert_int_equal(count_source_models(model), 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_tile_reads_only_nearby_terrain)};
    return cmocka_run_group_tests(tests, set_up, reader_fixture_tear_down);
}
