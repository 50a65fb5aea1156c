/* Exact shadow edges: straightness, watertightness, the fallbacks, and the table of disc masks. */
#include "tests/support/unit.h"

#include <math.h>

#include "common/base/dvec3.h"
#include "server/render/shadows/disc_masks.h"
#include "tests/support/pinhole.h"
#include "tests/support/render_fixture.h"

#define WALL_X 4.0
#define LEDGE_HEIGHT 4.0
#define LEDGE_DEPTH 0.5

/* Returns the greatest distance in pixels from the line y = `edge_height` on the wall to a pixel on its wrong
 * side, from 5 to 200 m. The camera is above the origin. */
static double measure_edge_deviation(const struct test_image *capture, double edge_height)
{
    const struct render_params *params = &capture->resolved.params;
    double start[2], end[2], max_deviation = 0, min_distance = INFINITY, max_distance = 0;
    pinhole_project_point(params, (double[]){WALL_X, edge_height, -3}, start);
    pinhole_project_point(params, (double[]){WALL_X, edge_height, -200}, end);
    for (int i = 0; i < capture->width * capture->height; i++) {
        int row = i / capture->width;
        double x = i % capture->width + 0.5, y = row + 0.5, ray[3];
        pinhole_compute_ray(params, x, y, ray);
        double slope = ray[1] / ray[0], height = params->camera.position[1] + slope * WALL_X,
               distance = WALL_X * hypot(1, ray[2] / ray[0]);
        if (ray[0] <= 0 || distance < 5 || distance > 200 || height < 0.1 || height > LEDGE_HEIGHT)
            continue;
        if (height > edge_height) {
            min_distance = fmin(min_distance, distance);
            max_distance = fmax(max_distance, distance);
        }
        double deviation = fabs((x - start[0]) * (end[1] - start[1]) - (y - start[1]) * (end[0] - start[0])) /
                           hypot(end[0] - start[0], end[1] - start[1]);
        if ((capture->values[i] < 0.5F) != (height > edge_height))
            max_deviation = fmax(max_deviation, deviation);
    }
    assert_true(min_distance < 5.1 && max_distance > 140);
    return max_deviation;
}

static void test_ledge_shadow_is_straight_within_half_a_pixel(void **state)
{
    (void)state;
    struct test_scene *fixture = test_scene_create();
    test_scene_add_ground(fixture, 600);
    TEST_SCENE_ADD_BOXES(fixture, {WALL_X, 0, -300, 20, 30, 20},
                         {WALL_X - LEDGE_DEPTH, LEDGE_HEIGHT, -300, 20, LEDGE_HEIGHT + 0.2F, 20});
    static const struct sun_angles suns[] = {{235, 38}, {200, 25}, {300, 55}};
    for (size_t i = 0; i < G_N_ELEMENTS(suns); i++) {
        AUTO_TEST_IMAGE capture = fixture_capture_image(
            fixture, RASTER_AUTO,
            "{'output': 'shadow', 'image': {'width': 640, 'height': 360}, 'camera': {'position': [0, 1.7, "
            "0], "
            "'target': [3, 2.5, -6], 'fov': 60}, 'sun': {'azimuth': %g, 'elevation': %g}}",
            suns[i].azimuth, suns[i].elevation);
        double deviation =
            measure_edge_deviation(&capture, LEDGE_HEIGHT + LEDGE_DEPTH * tan(RADIANS(suns[i].elevation)) /
                                                                sin(RADIANS(suns[i].azimuth)));
        print_message("  azimuth %g: %.2f pixels\n", suns[i].azimuth, deviation);
        assert_true(deviation < 0.5);
    }
    test_scene_free(fixture);
}

/* The camera is in a room whose walls have no thickness: separate quads, or the inside of one solid box. */
/* On so wide a ground, rounding lets the floor win some pixels just beyond the walls. */
static void test_sealed_room_has_no_lit_pixel(void **state)
{
    (void)state;
    for (int is_solid = 0; is_solid < 2; is_solid++) {
        struct test_scene *fixture = test_scene_create();
        TEST_SCENE_ADD_BOXES(fixture, {-3000, -1, -3000, 3000, 0, 3000});
        static const float corners[5][2] = {{-3, -3}, {3, -3}, {3, 3}, {-3, 3}, {-3, -3}};
        for (int i = 0; i < 4 && !is_solid; i++) {
            const float *p = corners[i], *q = corners[i + 1];
            test_scene_add_quad(
                fixture, (float[4][3]){{p[0], 0, p[1]}, {q[0], 0, q[1]}, {q[0], 3, q[1]}, {p[0], 3, p[1]}});
        }
        if (is_solid)
            TEST_SCENE_ADD_BOXES(fixture, {-3, -1, -3, 3, 3, 3});
        else
            test_scene_add_quad(fixture, (float[4][3]){{-3, 3, -3}, {-3, 3, 3}, {3, 3, 3}, {3, 3, -3}});
        static const struct sun_angles suns[] = {{135, 35}, {100, 5}, {315, 70}, {180, 45}};
        for (size_t i = 0; i < 2 * G_N_ELEMENTS(suns); i++) {
            AUTO_TEST_IMAGE capture = fixture_capture_image(
                fixture, i % 2 ? RASTER_COMPUTE : RASTER_FIXED,
                "{'output': 'shadow', 'image': {'width': 480, 'height': 270}, 'camera': {'position': [2, "
                "1.6, 2], "
                "'target': [-3, 0.8, -3], 'fov': 80}, 'sun': {'azimuth': %g, 'elevation': %g}}",
                suns[i / 2].azimuth, suns[i / 2].elevation);
            int lit_count = 0;
            for (int k = 0; k < capture.width * capture.height; k++)
                lit_count += capture.values[k] != 0;
            assert_int_equal(lit_count, 0);
        }
        test_scene_free(fixture);
    }
}

/* 1,200 coincident sheets exceed the limit on a cell's triangles, so the filtered maps decide. */
static void test_overfull_cells_fall_back_to_filtered_maps(void **state)
{
    (void)state;
    struct test_scene *fixture = test_scene_create();
    test_scene_add_ground(fixture, 50);
    for (int i = 0; i < 1200; i++) {
        float y = 1 + 1e-4F * (float)i;
        test_scene_add_quad(fixture, (float[4][3]){{-1, y, -1}, {-1, y, 1}, {1, y, 1}, {1, y, -1}});
    }
    const char *view =
        "{'output': 'shadow', 'image': {'width': 64, 'height': 64}, 'lod': {'error': 0}, 'camera': "
        "{'position': [5, 0.8, 3], 'target': [0, 0, 0]}, 'sun': {'elevation': 60}, 'shadow': "
        "{'resolution': 256, 'cascades': 1, 'edges': '%s'}}";
    AUTO_TEST_IMAGE exact = fixture_capture_image(fixture, RASTER_AUTO, view, "exact");
    AUTO_TEST_IMAGE filtered = fixture_capture_image(fixture, RASTER_AUTO, view, "filtered");
    int shadowed_count = 0;
    for (int i = 32 * 64 - 4 * 64; i < 64 * 64; i++) {
        assert_near(exact.values[i], filtered.values[i], 0.002);
        shadowed_count += exact.values[i] < 0.5F;
    }
    assert_true(shadowed_count > 20);
    test_scene_free(fixture);
}

/* Slats 10 m up cover half the sky. Each penumbra spans 35 of them. */
static void test_long_lists_test_every_triangle(void **state)
{
    (void)state;
    struct test_scene *fixture = test_scene_create();
    test_scene_add_ground(fixture, 50);
    for (int i = -200; i < 200; i++) {
        float x = 0.01F * (float)i;
        test_scene_add_quad(
            fixture, (float[4][3]){{x, 10, -2}, {x, 10, 2}, {x + 0.005F, 10, 2}, {x + 0.005F, 10, -2}});
    }
    const char *view =
        "{'output': 'shadow', 'image': {'width': 32, 'height': 32}, 'camera': {'position': [0, 5, 0], "
        "'target': [0, 0, 0], 'projection': 'orthographic', 'height': 2}, 'sun': {'elevation': 90, "
        "'diameter': 2}}";
    AUTO_TEST_IMAGE image = fixture_capture_image(fixture, RASTER_COMPUTE, "%s", view);
    double sum = 0;
    for (int i = 0; i < 32 * 32; i++)
        sum += image.values[i];
    assert_near(sum / (32 * 32), 0.5, 0.03);
    test_scene_free(fixture);
}

/* A wall 1 m high shades x < 1 under a sun at 45 degrees. So does a distant sheet of small quads, whose wide
 * penumbra the filter would spread into the wall's umbra. The coarser sheet overfills only cells, and the
 * finer one the whole grid. */
static void test_overflow_leaks_no_light_into_a_near_casters_umbra(void **state)
{
    (void)state;
    for (int side_count = 40; side_count <= 120; side_count += 80) {
        struct test_scene *fixture = test_scene_create();
        test_scene_add_ground(fixture, 50);
        TEST_SCENE_ADD_BOXES(fixture, {-0.2F, 0, -9, 0, 1, 9});
        float size = 6.0F / (float)side_count;
        for (int i = 0; i < side_count * side_count; i++) {
            int row = i / side_count;
            float x = -39 - size * (float)(i % side_count), z = size * (float)row - 3;
            test_scene_add_quad(
                fixture,
                (float[4][3]){{x - size, 40, z}, {x - size, 40, z + size}, {x, 40, z + size}, {x, 40, z}});
        }
        for (int is_exact = 0; is_exact < 2; is_exact++) {
            AUTO_TEST_IMAGE capture = fixture_capture_image(
                fixture, RASTER_AUTO,
                "{'output': 'shadow', 'image': {'width': 64, 'height': 64}, 'lod': {'error': 0}, 'camera': "
                "{'position': [1.6, 9, 0], 'target': [1.6, 0, 0], 'projection': 'orthographic', 'height': "
                "3}, "
                "'sun': {'azimuth': 270, 'elevation': 45, 'diameter': 5}, 'shadow': {'resolution': 256, "
                "'cascades': 1, 'edges': '%s'}}",
                is_exact ? "exact" : "filtered");
            const float *row =
                capture.values + 32 * 64; /* column 14 is at x = 0.78, and column 60 at x = 2.94 */
            print_message("  %.2f in the umbra, %.2f outside\n", row[14], row[60]);
            assert_true(is_exact ? row[14] == 0 : row[14] > 0.2F);
            assert_true(row[60] > 0.6F && row[60] < 0.95F);
        }
        test_scene_free(fixture);
    }
}

/* The one map covers 400 m of ground, so its texels are over a meter wide, and most of the gaps lie between
 * two. */
static void test_sunlight_passes_gaps_narrower_than_a_texel(void **state)
{
    (void)state;
    struct test_scene *fixture = test_scene_create();
    test_scene_add_ground(fixture, 200);
    for (int i = -4; i < 4; i++)
        TEST_SCENE_ADD_BOXES(fixture,
                             {3.3F * (float)i + 0.1F, 6, -20, 3.3F * (float)(i + 1) - 0.1F, 6.1F, 20});
    AUTO_TEST_IMAGE capture = fixture_capture_image(
        fixture, RASTER_AUTO,
        "{'output': 'shadow', 'image': {'width': 400, 'height': 120}, 'camera': {'position': [0, 3, 9], "
        "'target': [0, 0, -9], 'fov': 40}, 'sun': {'azimuth': 180, 'elevation': 80}, 'shadow': "
        "{'resolution': 256, 'cascades': 1}}");
    for (int i = -2; i <= 2; i++) {
        double beam[2], umbra[2];
        pinhole_project_point(&capture.resolved.params, (double[]){3.3 * i, 0, 0}, beam);
        pinhole_project_point(&capture.resolved.params, (double[]){3.3 * i + 0.5, 0, 0}, umbra);
        assert_near(capture.values[(int)beam[1] * capture.width + (int)beam[0]], 1, 0.1);
        assert_near(capture.values[(int)umbra[1] * capture.width + (int)umbra[0]], 0, 0.001);
    }
    test_scene_free(fixture);
}

/* T-junctions in exported models leave triangles of almost no area within a flat surface. */
static void test_slivers_in_the_receivers_plane_cast_no_shadow(void **state)
{
    (void)state;
    struct test_scene *fixture = test_scene_create();
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    float(*corners)[3] = (float[4][3]){{-20, 0, -20}, {-20, 0, 20}, {20, 0, 20}, {20, 0, -20}};
    test_scene_add_quad(fixture, corners);
    for (int i = 0; i < 60; i++) {
        float start = (float)g_rand_double_range(random, -15, 15),
              end = (float)g_rand_double_range(random, -15, 15);
        float middle = 0.5F * (start + end), width = 1e-5F * (float)(1 + i);
        test_scene_add_quad(
            fixture,
            (float[4][3]){{-15, 0, start}, {0, 0, middle + width}, {15, 0, end}, {0, 0, middle - width}});
    }
    AUTO_TEST_IMAGE capture = fixture_capture_image(
        fixture, RASTER_AUTO,
        "{'output': 'shadow', 'image': {'width': 320, 'height': 180}, 'camera': {'position': [9, 12, 17], "
        "'target': [0, 0, 0]}, 'sun': {'azimuth': 227, 'elevation': 35}}");
    int shadowed_count = 0;
    for (int i = 0; i < capture.width * capture.height; i++)
        shadowed_count += capture.values[i] < 1;
    assert_int_equal(shadowed_count, 0);
    test_scene_free(fixture);
}

static void test_disc_masks_are_nested_and_match_segment_areas(void **state)
{
    (void)state;
    static uint64_t masks[DISC_MASK_ANGLES][DISC_MASK_OFFSETS];
    disc_masks_compute(masks);
    double area = 0, step = 2.0 / DISC_MASK_OFFSETS;
    for (int k = 0; k < DISC_MASK_OFFSETS; k++) {
        double offset = (k + 0.5) * step - 1, strip_area = 2 * sqrt(1 - offset * offset) * step / G_PI;
        for (int angle = 0; angle < DISC_MASK_ANGLES; angle++) {
            assert_near(__builtin_popcountll(masks[angle][k]), 64 * (area + strip_area / 2), 0.55);
            assert_true(k == 0 || (masks[angle][k - 1] & ~masks[angle][k]) == 0);
        }
        area += strip_area;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_ledge_shadow_is_straight_within_half_a_pixel),
        cmocka_unit_test(test_sealed_room_has_no_lit_pixel),
        cmocka_unit_test(test_overfull_cells_fall_back_to_filtered_maps),
        cmocka_unit_test(test_long_lists_test_every_triangle),
        cmocka_unit_test(test_overflow_leaks_no_light_into_a_near_casters_umbra),
        cmocka_unit_test(test_sunlight_passes_gaps_narrower_than_a_texel),
        cmocka_unit_test(test_slivers_in_the_receivers_plane_cast_no_shadow),
        cmocka_unit_test(test_disc_masks_are_nested_and_match_segment_areas),
    };
    return cmocka_run_group_tests(tests, fixture_set_up, fixture_tear_down);
}
