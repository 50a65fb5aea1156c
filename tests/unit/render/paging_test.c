/* The page cache: images do not depend on what is resident, and page selection loses no geometry. */
#include "tests/support/unit.h"

#include "tests/support/render_fixture.h"

/* Up to a lod.error of 1, scenes of this size are not simplified. */
#define SMALL "'image': {'width': 96, 'height': 54}, 'shadow': {'resolution': 256}, 'lod': {'error': 1.01}"
#define TEXTURE_SIZE 256
#define DISTRICT_COUNT 4
#define DISTRICT_SPACING 900

/* Noise, so that every mip level differs from the others. */
static void add_textured_wall(struct test_scene *fixture, GRand *random, float x)
{
    struct model_texture texture = {TEXTURE_SIZE, TEXTURE_SIZE, g_new(uint32_t, TEXTURE_SIZE * TEXTURE_SIZE)};
    for (int i = 0; i < TEXTURE_SIZE * TEXTURE_SIZE; i++)
        texture.texels[i] = g_rand_int(random) | 0xff000000;
    struct model_material material = model_make_solid_color_material(1, 1, 1);
    material.texture = fixture->model.textures->len;
    g_array_append_val(fixture->model.textures, texture);
    model_add_material(&fixture->model, material);
    test_scene_add_quad(fixture,
                        (float[4][3]){{x - 4, 0, 60}, {x + 4, 0, 60}, {x + 4, 8, 60}, {x - 4, 8, 60}});
}

/* Districts along the x axis, each in its own layer: 900 boxes, and a textured wall to their south. */
static struct test_scene *create_districts(void)
{
    struct test_scene *fixture = test_scene_create();
    g_autoptr(GRand) random = g_rand_new_with_seed(15);
    for (int district = 0; district < DISTRICT_COUNT; district++) {
        g_autofree char *name = g_strdup_printf("district-%d", district);
        if (district > 0)
            model_add_layer(&fixture->model, name);
        float center = (float)(DISTRICT_SPACING * district), boxes[900][6];
        for (int i = 0; i < 900; i++) {
            int column = i % 30, row = i / 30;
            float x = center + 3 * (float)column - 45, z = 3 * (float)row - 45;
            memcpy(boxes[i], (float[]){x, 0, z, x + 2, (float)g_rand_double_range(random, 2, 30), z + 2},
                   sizeof *boxes);
        }
        model_add_material(&fixture->model, model_make_solid_color_material(0.6F, 0.5F, 0.4F));
        test_scene_add_boxes(fixture, (const float(*)[6])boxes, G_N_ELEMENTS(boxes));
        add_textured_wall(fixture, random, center);
    }
    return fixture;
}

static char *create_district_view(int district, int distance)
{
    int x = DISTRICT_SPACING * district;
    return g_strdup_printf(
        "{'camera': {'position': [%d, 5, %d], 'target': [%d, 5, 0]}, 'sun': {'azimuth': 170, "
        "'elevation': 40}, " SMALL "}",
        x + 1, 60 + distance, x);
}

static struct test_image capture_district(struct test_scene *fixture, int district, int distance)
{
    g_autofree char *view = create_district_view(district, distance);
    return fixture_capture_image(fixture, RASTER_AUTO, "%s", view);
}

static size_t get_allocated_bytes(const struct page_cache *cache)
{
    return cache->pools[POOL_GEOMETRY].buffer.size + cache->pools[POOL_TEXELS].buffer.size;
}

static void test_images_do_not_depend_on_residency(void **state)
{
    (void)state;
    struct test_scene *fixture = create_districts();
    static const int distances[] = {2, 40, 150};
    /* Each expected image has an empty cache, which then holds exactly what the view needs. */
    struct test_image expected[DISTRICT_COUNT][G_N_ELEMENTS(distances)];
    size_t max_bytes = 0;
    for (size_t i = 0; i < DISTRICT_COUNT * G_N_ELEMENTS(distances); i++) {
        expected[i / 3][i % 3] = capture_district(fixture, (int)i / 3, distances[i % 3]);
        max_bytes = MAX(max_bytes, page_cache_get_used_bytes(fixture->cache));
        test_scene_reset_cache(fixture, 0);
    }

    const size_t limits[] = {max_bytes, 2 * max_bytes, 0};
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        test_scene_reset_cache(fixture, limits[i]);
        g_autoptr(GRand) random = g_rand_new_with_seed(i);
        for (int step = 0; step < 14; step++) {
            int district = g_rand_int_range(random, 0, DISTRICT_COUNT),
                distance = g_rand_int_range(random, 0, 3);
            AUTO_TEST_IMAGE actual = capture_district(fixture, district, distances[distance]);
            assert_memory_equal(actual.colors, expected[district][distance].colors, (size_t)4 * 96 * 54);
            assert_true(!limits[i] || get_allocated_bytes(fixture->cache) <= limits[i]);
        }
        /* A limited cache must have evicted, and an unlimited one must not. */
        const struct gpu_pool *pools = fixture->cache->pools;
        assert_int_equal(pools[POOL_GEOMETRY].compaction_count + pools[POOL_TEXELS].compaction_count > 0,
                         limits[i] > 0);
    }
    for (size_t i = 0; i < DISTRICT_COUNT * G_N_ELEMENTS(distances); i++)
        test_image_clear(&expected[i / 3][i % 3]);
    test_scene_free(fixture);
}

static void test_only_needed_pages_and_levels_are_loaded(void **state)
{
    (void)state;
    struct test_scene *fixture = create_districts();
    const size_t level_0_rows = TEXTURE_SIZE * TEXTURE_SIZE * sizeof(uint32_t) / POOL_ROW_BYTES;
    AUTO_TEST_IMAGE far = capture_district(fixture, 1, 150);
    assert_in_range(fixture->cache->pools[POOL_TEXELS].used_rows, 1, level_0_rows / 64);
    AUTO_TEST_IMAGE near = capture_district(fixture, 1, 2);
    assert_in_range(fixture->cache->pools[POOL_TEXELS].used_rows, level_0_rows, 2 * level_0_rows);

    size_t scene_bytes = 0;
    for (uint32_t i = 0; i < fixture->scene->models[0].model->page_count; i++)
        scene_bytes += fixture->scene->models[0].model->pages[i].size;
    assert_in_range(fixture->cache->pools[POOL_GEOMETRY].used_rows * POOL_ROW_BYTES, 1, scene_bytes / 2);

    /* A second scene of the same model loads nothing. */
    uint64_t uploaded_bytes = fixture->cache->uploaded_bytes;
    struct gpu_scene *first_scene = fixture->gpu_scene;
    fixture->gpu_scene = gpu_scene_create(fixture->cache, fixture->scene);
    gpu_scene_destroy(first_scene);
    AUTO_TEST_IMAGE repeated = capture_district(fixture, 1, 2);
    assert_int_equal(fixture->cache->uploaded_bytes, uploaded_bytes);
    test_scene_free(fixture);
}

static void test_view_that_exceeds_the_cache_fails_with_its_size(void **state)
{
    (void)state;
    struct test_scene *fixture = create_districts();
    AUTO_TEST_IMAGE expected = capture_district(fixture, 0, 2);
    test_scene_reset_cache(fixture, page_cache_get_used_bytes(fixture->cache) - POOL_ROW_BYTES);

    struct error error;
    struct render_request request = {
        .scene = fixture->gpu_scene, .params = &expected.resolved.params, .layout = PIXELS_RGBX};
    struct render_job *job = render_job_create(fixture_get_renderer(RASTER_AUTO), &request, &error);
    assert_int_equal(render_job_add_slice(job, &error), LOAD_FAILED);
    assert_int_equal(error.code, ERROR_LIMIT);
    assert_non_null(strstr(error.message, "--gpu-memory is"));
    render_job_destroy(job);
    AUTO_TEST_IMAGE smaller = capture_district(fixture, 0, 150);
    test_scene_free(fixture);
}

/* Renders the open batch, compares each image with its owner, and returns their count. */
static int check_batch(struct renderer *renderer)
{
    int count = 0;
    renderer_submit_batch(renderer);
    for (struct render_slice slice; renderer_collect_slice(renderer, UINT64_MAX, &slice); count++)
        assert_image_equal(&slice.result->image, slice.owner);
    return count;
}

/* The recorded commands of the open batch hold addresses, so its pages must stay until it is submitted. */
static void test_open_batch_keeps_its_pages(void **state)
{
    (void)state;
    enum { JOB_COUNT = 5 };
    static const int districts[JOB_COUNT] = {0, 0, 1, 2, 0}, distances[JOB_COUNT] = {40, 2, 2, 2, 2};
    struct test_scene *fixture = create_districts();
    struct device_profile profile = fixture_get_profile(RASTER_COMPUTE);
    profile.max_batch_slices = JOB_COUNT;
    struct renderer *renderer = fixture_create_renderer(profile);
    struct test_image expected[JOB_COUNT];
    for (int i = 0; i < JOB_COUNT; i++) {
        g_autofree char *view = create_district_view(districts[i], distances[i]);
        g_autofree char *unshadowed = fixture_patch_view(view, "{'shadow': {'technique': 'none'}}");
        expected[i] = fixture_capture_image(fixture, RASTER_COMPUTE, "%s", unshadowed);
    }
    test_scene_reset_cache(fixture, page_cache_get_used_bytes(fixture->cache) * 3 / 4);

    /* The second job replaces the first one's texture with a finer one. */
    struct render_job *jobs[JOB_COUNT];
    int retry_count = 0, finished_count = 0;
    for (int i = 0; i < JOB_COUNT; i++) {
        struct error error;
        struct render_request request = {.scene = fixture->gpu_scene,
                                         .params = &expected[i].resolved.params,
                                         .layout = PIXELS_RGBX,
                                         .owner = &expected[i]};
        jobs[i] = render_job_create(renderer, &request, &error);
        bool must_retry = render_job_add_slice(jobs[i], &error) == LOAD_FAILED;
        if (must_retry) {
            finished_count += check_batch(renderer);
            fixture_add_slice(jobs[i]);
            retry_count++;
        }
    }
    assert_int_equal(finished_count + check_batch(renderer), JOB_COUNT);
    assert_in_range(retry_count, 1, JOB_COUNT - 2);
    for (int i = 0; i < JOB_COUNT; i++) {
        render_job_destroy(jobs[i]);
        test_image_clear(&expected[i]);
    }
    test_scene_free(fixture);
}

/* A frozen camera selects pages in all directions, and otherwise renders the same. That needs full detail:
 * a simplified caster can protrude from the casters' bounds, which depend on the selection. */
static void test_frustum_selection_keeps_every_caster(void **state)
{
    (void)state;
    struct test_scene *fixture = create_districts();
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    int shadow_count = 0;
    for (int i = 0; i < 12; i++) {
        double x = g_rand_double_range(random, -70, 70), z = g_rand_double_range(random, -90, -50);
        g_autofree char *camera = g_strdup_printf("{'position': [%.2f, 9, %.2f], 'target': [%.2f, 0, %.2f], "
                                                  "'fov': 30, 'height': 12, 'projection': '%s'}",
                                                  x, z, x + g_rand_double_range(random, -9, 9), z - 5,
                                                  i % 2 ? "orthographic" : "perspective");
        g_autofree char *view = g_strdup_printf(
            "{'output': 'shadow', 'camera': %s, 'sun': {'azimuth': %.1f, 'elevation': %.1f}, 'ground': "
            "{'visible': true}, 'lod': {'error': 0}, "
            "'image': {'width': 32, 'height': 18}, 'shadow': {'technique': 'volume'}}",
            camera, g_rand_double_range(random, 120, 240), g_rand_double_range(random, 5, 30));
        g_autofree char *patch = g_strdup_printf("{'shadow': {'frozen': %s}}", camera);
        g_autofree char *frozen_view = fixture_patch_view(view, patch);
        AUTO_TEST_IMAGE actual = fixture_capture_image(fixture, RASTER_AUTO, "%s", view);
        AUTO_TEST_IMAGE expected = fixture_capture_image(fixture, RASTER_AUTO, "%s", frozen_view);
        int mismatch_count = 0;
        for (int pixel = 0; pixel < 32 * 18; pixel++) {
            mismatch_count += actual.values[pixel] != expected.values[pixel];
            shadow_count += expected.values[pixel] == 0;
        }
        assert_in_range(mismatch_count, 0, 1);
    }
    assert_in_range(shadow_count, 500, 12 * 32 * 18 - 500);
    test_scene_free(fixture);
}

/* Random allocations, releases and compactions, with each block's rows holding its own index. */
static void test_pool_keeps_block_contents(void **state)
{
    (void)state;
    struct gpu_pool pool;
    struct error error;
    gpu_pool_init(&pool, GL_RGBA32UI, 0, POOL_ROW_BYTES);
    assert_true(gpu_pool_grow(&pool, 1 << 18, &error));
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    struct pool_block blocks[40] = {0};
    g_autofree uint32_t *words = g_new(uint32_t, 4 << 16);
    for (uint64_t step = 1; step <= 300; step++) {
        uint32_t index = g_rand_int_range(random, 0, G_N_ELEMENTS(blocks));
        size_t row_count = g_rand_int_range(random, 1, 2 << g_rand_int_range(random, 0, 16));
        if (step == 150)
            assert_true(gpu_pool_grow(&pool, 1 << 19, &error));
        if (!gpu_pool_has_space(&pool, row_count))
            gpu_pool_compact(&pool, pool.capacity - row_count, step);
        gpu_pool_allocate_block(&pool, &blocks[index], row_count);
        blocks[index].last_use = step;
        for (size_t i = 0; i < 4 * row_count; i++)
            words[i] = index << 20 | i;
        glNamedBufferSubData(pool.buffer.name, (GLintptr)blocks[index].address * POOL_ROW_BYTES,
                             (GLsizeiptr)row_count * POOL_ROW_BYTES, words);
    }
    assert_true(pool.compaction_count > 2);
    for (uint32_t index = 0; index < G_N_ELEMENTS(blocks); index++) {
        glGetNamedBufferSubData(pool.buffer.name, (GLintptr)blocks[index].address * POOL_ROW_BYTES,
                                (GLsizeiptr)blocks[index].row_count * POOL_ROW_BYTES, words);
        for (uint32_t i = 0; i < 4 * blocks[index].row_count; i++)
            assert_true(words[i] == (index << 20 | i));
    }
    gpu_pool_destroy(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_images_do_not_depend_on_residency),
        cmocka_unit_test(test_only_needed_pages_and_levels_are_loaded),
        cmocka_unit_test(test_view_that_exceeds_the_cache_fails_with_its_size),
        cmocka_unit_test(test_frustum_selection_keeps_every_caster),
        cmocka_unit_test(test_open_batch_keeps_its_pages),
        cmocka_unit_test(test_pool_keeps_block_contents),
    };
    return cmocka_run_group_tests(tests, fixture_set_up, fixture_tear_down);
}
