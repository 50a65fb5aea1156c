#include "tests/support/preprocess_fixture.h"

#include "server/import/model/spill_file.h"

#define HEAP_BYTES 40000

static bool is_file_backed(const void *address)
{
    g_autofree char *maps = NULL;
    assert_true(g_file_get_contents("/proc/self/maps", &maps, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(maps, "\n", -1);
    for (char **line = lines; **line; line++) {
        char *rest;
        uint64_t start = g_ascii_strtoull(*line, &rest, 16), end = g_ascii_strtoull(rest + 1, &rest, 16);
        if ((uintptr_t)address >= start && (uintptr_t)address < end)
            return g_str_has_prefix(rest, " rw-s");
    }
    return false;
}

/* Prepares two spheres, of which only the first fits in HEAP_BYTES. */
static struct scene *build_scene(bool is_last_spilled)
{
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    for (int i = 0; i < 2; i++) {
        mesh_builder_add_sphere(&fixture.builder, vec3_make(3 * (float)i, 0, 0), 1, 16 << i, 0);
        const struct model_part *part = preprocess_fixture_add_instances(&fixture, 1, 0)->parts;
        assert_int_equal(is_file_backed(part->triangles), i == 1 && is_last_spilled);
    }
    return preprocess_fixture_build_scene(&fixture);
}

static void test_spilled_geometry_gives_the_same_scene(G_GNUC_UNUSED void **state)
{
    struct scene *expected = build_scene(false);
    spill_file_open(g_get_tmp_dir(), HEAP_BYTES);
    struct scene *actual = build_scene(true);
    assert_string_equal(actual->metadata->hash, expected->metadata->hash);

    /* A large array starts in the file, and stays there when it is offered. */
    uint32_t *small = spill_file_allocate_array(100, sizeof *small),
             *large = spill_file_allocate_array(300000, sizeof *large);
    assert_true(!is_file_backed(small) && is_file_backed(large));
    large[299999] = 7;
    assert_ptr_equal(spill_file_offer_array(large, 300000 * sizeof *large), large);
    assert_int_equal(large[299999], 7);
    spill_file_free_array(small);
    spill_file_free_array(large);
    scene_close(actual);
    scene_close(expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_spilled_geometry_gives_the_same_scene)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
