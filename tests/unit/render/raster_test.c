/* The two rasterizers match each other and ray tracing, are watertight, and apply the alpha test. */
#include "tests/support/unit.h"

#include <math.h>

#include "common/gpu/pass_layout.h"
#include "tests/support/reference_raytracer.h"

#define SIZE "'image': {'width': 320, 'height': 180}, 'shadow': {'resolution': 512}, 'lod': {'error': 0}"

static const enum rasterizer_kind rasters[] = {RASTER_FIXED, RASTER_COMPUTE};

static bool is_same_depth(double a, double b)
{
    return a == b || fabs(a - b) < 1e-4 * fmin(a, b);
}

static void test_rasterizer_depths_match_ray_tracing(void **state)
{
    (void)state;
    static const char *const cameras[] = {
        "{'position': [1.3, 1.7, 61], 'target': [-9, 4, 0]}",
        "{'position': [160, 210, 180], 'target': [0, 0, -100]}",
        "{'position': [20, 3, 70], 'target': [0, 5, 61], 'fov': 100}", /* inside a building */
    };
    struct test_scene *fixture = test_scene_create();
    test_scene_add_street(fixture, 4);
    struct raytracer *raytracer = raytracer_create(fixture);
    struct test_image captures[2][G_N_ELEMENTS(cameras)];
    for (int r = 0; r < 2; r++)
        for (size_t c = 0; c < G_N_ELEMENTS(cameras); c++)
            captures[r][c] = fixture_capture_image(fixture, rasters[r],
                                                   "{'output': 'depth', 'camera': %s, " SIZE "}", cameras[c]);

    for (size_t c = 0; c < G_N_ELEMENTS(cameras); c++) {
        AUTO_TEST_IMAGE hardware = captures[0][c];
        AUTO_TEST_IMAGE compute = captures[1][c];
        int pixel_count = hardware.width * hardware.height, equal_count = 0, correct_count = 0;
        for (int i = 0; i < pixel_count; i++) {
            equal_count += is_same_depth(hardware.values[i], compute.values[i]);
            correct_count += is_same_depth(compute.values[i],
                                           raytracer_trace_depth(raytracer, &compute.resolved.params,
                                                                 i % hardware.width, i / hardware.width));
        }
        print_message("  %.3f %% equal, %.3f %% match ray tracing\n", 100.0 * equal_count / pixel_count,
                      100.0 * correct_count / pixel_count);
        assert_true(equal_count >= 0.999 * pixel_count && correct_count >= 0.999 * pixel_count);
    }
    raytracer_free(raytracer);
    test_scene_free(fixture);
}

static void test_rasterizers_produce_equal_shadows(void **state)
{
    (void)state;
    struct test_scene *fixture = test_scene_create();
    test_scene_add_street(fixture, 5);
    const char *view =
        "{'output': 'shadow', 'camera': {'position': [3, 25, 120], 'target': [0, 0, 20]}, " SIZE "}";
    AUTO_TEST_IMAGE hardware = fixture_capture_image(fixture, RASTER_FIXED, "%s", view);
    AUTO_TEST_IMAGE compute = fixture_capture_image(fixture, RASTER_COMPUTE, "%s", view);
    double difference = 0, shadow_sum = 0, pixel_count = hardware.width * hardware.height;
    for (int i = 0; i < pixel_count; i++) {
        difference += fabsf(hardware.values[i] - compute.values[i]);
        shadow_sum += 1 - hardware.values[i];
    }
    assert_true(shadow_sum > 0.2 * pixel_count && difference < 0.001 * pixel_count);
    test_scene_free(fixture);
}

/* A horizontal grid of irregular triangles, from subpixel size to much larger than the viewport. */
static struct model_part create_irregular_grid(void)
{
    enum { SIDE = 81 };
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    struct model_part part = {.vertex_count = SIDE * SIDE, .triangle_count = 2 * (SIDE - 1) * (SIDE - 1)};
    part.positions = g_malloc0_n(part.vertex_count, sizeof *part.positions);
    part.triangles = g_malloc_n(part.triangle_count, sizeof *part.triangles);
    for (uint32_t i = 0, triangle = 0; i < SIDE * SIDE; i++) {
        int cell[2] = {(int)i % SIDE, (int)i / SIDE};
        for (int axis = 0; axis < 2; axis++)
            part.positions[i][2 * axis] =
                (float)(0.05 * sinh(0.28 * (cell[axis] - 40 + g_rand_double_range(random, -0.2, 0.2))));
        if (cell[0] + 1 < SIDE && cell[1] + 1 < SIDE) {
            memcpy(part.triangles[triangle++], (uint32_t[]){i, i + SIDE, i + 1}, sizeof *part.triangles);
            memcpy(part.triangles[triangle++], (uint32_t[]){i + 1, i + SIDE, i + SIDE + 1},
                   sizeof *part.triangles);
        }
    }
    return part;
}

static void test_shared_edges_are_watertight(void **state)
{
    (void)state;
    struct test_scene *fixture = test_scene_create();
    test_scene_add_part(fixture, create_irregular_grid());
    g_autoptr(GRand) random = g_rand_new_with_seed(8);
    for (int run = 0; run < 24; run++) {
        double height = exp(g_rand_double_range(random, -1, 5)),
               angle = g_rand_double_range(random, 0, 2 * G_PI);
        AUTO_TEST_IMAGE capture = fixture_capture_image(
            fixture, rasters[run / 12],
            "{'output': 'depth', 'ground': {'visible': false}, 'image': {'width': 320, 'height': 180}, "
            "'lod': {'error': %d},"
            "'camera': {'position': [%f, %f, %f], 'target': [0, 0, 0], 'projection': '%s', 'height': %f}}",
            2 * (run % 2), height * cos(angle), height, height * sin(angle),
            run % 3 ? "perspective" : "orthographic", height);
        for (int i = 0; i < capture.width * capture.height; i++)
            assert_true(isfinite(capture.values[i]));
    }
    test_scene_free(fixture);
}

/* A horizontal square made of `count` strips, each spanning its full length. */
static struct model_part create_strips(uint32_t count, float half_size)
{
    struct model_part part = {.vertex_count = 2 * (count + 1), .triangle_count = 2 * count};
    part.positions = g_malloc0_n(part.vertex_count, sizeof *part.positions);
    part.triangles = g_malloc_n(part.triangle_count, sizeof *part.triangles);
    for (uint32_t i = 0; i < part.vertex_count; i++) {
        part.positions[i][0] = half_size * ((float)(i & ~1U) / (float)count - 1);
        part.positions[i][2] = i % 2 ? half_size : -half_size;
        if (i < part.triangle_count)
            memcpy(part.triangles[i], (uint32_t[]){i, i + 1, i + 2}, sizeof *part.triangles);
    }
    return part;
}

/* The bounding box of a diagonal strip covers hundreds of tiles; the total is several times MAX_QUEUED_TILES.
 */
static void test_tile_queue_overflow_drops_no_triangles(void **state)
{
    (void)state;
    for (uint32_t masked = 0; masked < 2; masked++) {
        struct test_scene *fixture = test_scene_create();
        model_add_material(
            &fixture->model,
            (struct model_material){{1, 1, 1, 1}, 0.5F, masked * MATERIAL_MASKED, NO_INDEX, 0, 0});
        test_scene_add_part(fixture, create_strips(MAX_QUEUED_TILES / (masked ? 800 : 200), 8));
        AUTO_TEST_IMAGE capture = fixture_capture_image(
            fixture, RASTER_COMPUTE,
            "{'output': 'depth', 'ground': {'visible': false}, 'lod': {'error': 0},"
            "'image': {'width': 1080, 'height': 1080},"
            "'camera': {'position': [0.1, 20, 0.1], 'target': [0, 0, 0], 'projection': 'orthographic', "
            "'height': 10}}");
        for (int i = 0; i < capture.width * capture.height; i++)
            assert_true(fabsf(capture.values[i] - 20) < 0.1F);
        test_scene_free(fixture);
    }
}

static double capture_sun_visibility(struct test_scene *fixture, enum rasterizer_kind raster,
                                     const char *technique, double x)
{
    AUTO_TEST_IMAGE capture =
        fixture_capture_image(fixture, raster,
                              "{'output': 'shadow', 'sun': {'elevation': 90}, 'shadow': {'technique': '%s', "
                              "'resolution': 256}, 'image': {'width': 17, 'height': 17},"
                              "'camera': {'position': [%f, 1, 1], 'target': [%f, 0, 0]}}",
                              technique, x, x);
    return capture.values[8 * 17 + 8];
}

static void test_shadows_respect_alpha_test_and_ignore_glass(void **state)
{
    (void)state;
    struct test_scene *fixture = test_scene_create();
    test_scene_add_ground(fixture, 30);
    struct model_texture half_transparent = {
        2, 1, g_memdup2((uint32_t[]){0xff00ff00, 0x0000ff00}, 2 * sizeof(uint32_t))};
    g_array_append_val(fixture->model.textures, half_transparent);
    model_add_material(&fixture->model, (struct model_material){
                                            {1, 1, 1, 1}, 0.5F, MATERIAL_MASKED, 0, WRAP_CLAMP, WRAP_CLAMP});
    test_scene_add_quad(fixture, (float[4][3]){{-4, 3, -2}, {4, 3, -2}, {4, 3, 2}, {-4, 3, 2}});
    model_add_material(&fixture->model,
                       (struct model_material){{1, 1, 1, 0.2F}, 0, MATERIAL_GLASS, NO_INDEX, 0, 0});
    test_scene_add_quad(fixture, (float[4][3]){{8, 3, -2}, {12, 3, -2}, {12, 3, 2}, {8, 3, 2}});

    for (int run = 0; run < 4; run++) {
        enum rasterizer_kind raster = rasters[run / 2];
        const char *technique = run % 2 ? "volume" : "hybrid";
        assert_true(capture_sun_visibility(fixture, raster, technique, -2) < 0.01);
        assert_true(capture_sun_visibility(fixture, raster, technique, 2) > 0.99);
        assert_true(capture_sun_visibility(fixture, raster, technique, 10) > 0.99);
        AUTO_TEST_IMAGE above =
            fixture_capture_image(fixture, raster,
                                  "{'output': 'depth', 'image': {'width': 16, 'height': 16},"
                                  "'camera': {'position': [0, 10, 0], 'target': [0, 0, 0], "
                                  "'projection': 'orthographic', 'height': 8}}");
        assert_near(above.values[8 * 16 + 4], 7, 1e-3);
        assert_near(above.values[8 * 16 + 12], 10, 1e-3);
    }
    test_scene_free(fixture);
}

/* The bilinearly filtered alpha of a texture with one opaque and one transparent texel. */
static double compute_bilinear_alpha(uint32_t wrap, double u)
{
    double texel_coordinate = 2 * u - 0.5, alpha = 0;
    for (int i = (int)floor(texel_coordinate); i < texel_coordinate + 1; i++) {
        int texel = wrap == WRAP_CLAMP ? i > 0 : wrap == WRAP_REPEAT ? i & 1 : (i + 1) & 2;
        alpha += texel ? 0 : 1 - fabs(texel_coordinate - i);
    }
    return alpha;
}

static void test_magnified_textures_filter_across_wrap_edges(void **state)
{
    (void)state;
    for (uint32_t run = 0; run < 6; run++) {
        uint32_t wrap = run % 3;
        struct test_scene *fixture = test_scene_create();
        struct model_texture texture = {2, 1, g_memdup2((uint32_t[]){0xff00ff00, 0xff00}, 8)};
        g_array_append_val(fixture->model.textures, texture);
        model_add_material(&fixture->model,
                           (struct model_material){{1, 1, 1, 1}, 0.75F, MATERIAL_MASKED, 0, wrap, wrap});
        struct model_part quad =
            fixture_create_quad((float[4][3]){{-2, 0, 2}, {2, 0, 2}, {2, 0, -2}, {-2, 0, -2}});
        memcpy(quad.uvs, (float[4][2]){{-2, 0}, {2, 0}, {2, 1}, {-2, 1}}, 4 * sizeof *quad.uvs);
        test_scene_add_part(fixture, quad);
        AUTO_TEST_IMAGE capture = fixture_capture_image(
            fixture, rasters[run / 3],
            "{'output': 'depth', 'ground': {'visible': false}, 'image': {'width': 128, 'height': 16},"
            "'camera': {'position': [0, 5, 5], 'target': [0, 0, 0], 'projection': 'orthographic', "
            "'height': 0.5}}");
        for (int x = 0; x < 128; x++)
            assert_int_equal(isfinite(capture.values[8 * 128 + x]) != 0,
                             compute_bilinear_alpha(wrap, (x + 0.5) / 32 - 2) >= 0.75);
        test_scene_free(fixture);
    }
}

/* Asymmetric, with a resolution high enough that it is never magnified. */
static struct model_texture create_alpha_texture(void)
{
    struct model_texture texture = {301, 203, g_new(uint32_t, (size_t)301 * 203)};
    for (uint32_t y = 0; y < texture.height; y++)
        for (uint32_t x = 0; x < texture.width; x++)
            texture.texels[y * texture.width + x] =
                (uint32_t)(127.5 + 127.5 * sin(x * x / 9000.0 + y / 30.0)) << 24 | 0xff00;
    return texture;
}

/* The two rasterizers interpolate texture coordinates by different methods. */
static void test_rasterizers_produce_equal_alpha_test_results(void **state)
{
    (void)state;
    static const struct {
        float cutoff, low, high; /* of the texture coordinates */
        uint32_t wrap, alpha;
    } quads[] = {
        {0.2F, 0, 1, WRAP_CLAMP, 255},     {0.5F, 0, 1, WRAP_CLAMP, 255},  {0.5F, -1, 0, WRAP_REPEAT, 255},
        {0.5F, 0, 1.5F, WRAP_REPEAT, 255}, {0.5F, 1, 2, WRAP_MIRROR, 255}, {0.5F, 0, 1, WRAP_CLAMP, 160},
    };
    struct test_scene *fixture = test_scene_create();
    test_scene_add_ground(fixture, 60);
    struct model_texture texture = create_alpha_texture();
    g_array_append_val(fixture->model.textures, texture);
    for (size_t i = 0; i < G_N_ELEMENTS(quads); i++) {
        float x = 7 * (float)i - 21, low = quads[i].low, high = quads[i].high;
        uint32_t color = quads[i].alpha << 24 | 0xffffff;
        model_add_material(
            &fixture->model,
            (struct model_material){
                {1, 1, 1, 1}, quads[i].cutoff, MATERIAL_MASKED, 0, quads[i].wrap, quads[i].wrap});
        struct model_part quad =
            fixture_create_quad((float[4][3]){{x, 2, 6}, {x + 6, 2, 6}, {x + 6, 9, -2}, {x, 9, -2}});
        memcpy(quad.uvs, (float[4][2]){{low, low}, {high, low}, {high, high}, {low, high}},
               4 * sizeof *quad.uvs);
        quad.colors = g_memdup2((uint32_t[]){color, color, color, color}, 4 * sizeof color);
        test_scene_add_part(fixture, quad);
    }

    for (int run = 0; run < 2; run++) {
        g_autofree char *view =
            g_strdup_printf("{'output': '%s', 'sun': {'azimuth': 10, 'elevation': 40}, "
                            "'camera': {'position': [0, 22, 24], 'target': [0, 0, 4]}, " SIZE "}",
                            run ? "shadow" : "depth");
        AUTO_TEST_IMAGE hardware = fixture_capture_image(fixture, RASTER_FIXED, "%s", view);
        AUTO_TEST_IMAGE compute = fixture_capture_image(fixture, RASTER_COMPUTE, "%s", view);
        int pixel_count = hardware.width * hardware.height, mismatch_count = 0, edge_count = 0;
        for (int i = 1; i < pixel_count; i++) {
            mismatch_count += fabsf(hardware.values[i] - compute.values[i]) > 0.3F;
            edge_count += fabsf(hardware.values[i] - hardware.values[i - 1]) > 0.3F;
        }
        print_message("  %d pixels differ, with %d on edges\n", mismatch_count, edge_count);
        assert_true(edge_count > 0.02 * pixel_count && mismatch_count < 0.001 * pixel_count);
    }
    test_scene_free(fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_rasterizer_depths_match_ray_tracing),
        cmocka_unit_test(test_rasterizers_produce_equal_shadows),
        cmocka_unit_test(test_shared_edges_are_watertight),
        cmocka_unit_test(test_tile_queue_overflow_drops_no_triangles),
        cmocka_unit_test(test_magnified_textures_filter_across_wrap_edges),
        cmocka_unit_test(test_rasterizers_produce_equal_alpha_test_results),
        cmocka_unit_test(test_shadows_respect_alpha_test_and_ignore_glass),
    };
    return cmocka_run_group_tests(tests, fixture_set_up, fixture_tear_down);
}
