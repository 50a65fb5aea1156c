/* The shading stage: antialiasing, ambient occlusion, and sums over directions. */
#include "tests/support/unit.h"

#include <math.h>

#include "tests/support/pinhole.h"
#include "tests/support/render_fixture.h"

/* A wall 10 m high, whose face is the plane z = 0. */
static struct test_scene *create_wall_scene(void)
{
    struct test_scene *fixture = test_scene_create();
    test_scene_add_ground(fixture, 1000);
    TEST_SCENE_ADD_BOXES(fixture, {-1000, 0, -5, 1000, 10, 0});
    return fixture;
}

static struct test_image capture_shaded_wall(struct test_scene *fixture, int samples)
{
    return fixture_capture_image(
        fixture, RASTER_AUTO,
        "{'image': {'width': 240, 'height': 180, 'samples': %d}, 'camera': {'position': "
        "[0, 5, 20], 'target': [6, 3, 0]}, 'sun': {'azimuth': 0, 'elevation': 15}}",
        samples);
}

/* The green component, in approximately linear light. */
static double get_intensity(const struct test_image *capture, int x, int y)
{
    return pow(capture->colors[4 * (y * capture->width + x) + 1] / 255.0, 2);
}

static double get_intensity_at_point(const struct test_image *capture, const double point[3])
{
    double pixel[2];
    pinhole_project_point(&capture->resolved.params, point, pixel);
    return get_intensity(capture, (int)pixel[0], (int)pixel[1]);
}

/* Without antialiasing, the position of an edge is off by up to 0.5 pixels, and by 0.25 on average. */
static void test_single_sample_antialiases_silhouette(void **state)
{
    (void)state;
    struct test_scene *fixture = create_wall_scene();
    AUTO_TEST_IMAGE capture = capture_shaded_wall(fixture, 1);
    double left[2], right[2], error_sum = 0;
    pinhole_project_point(&capture.resolved.params, (double[]){0, 10, 0}, left);
    pinhole_project_point(&capture.resolved.params, (double[]){10, 10, 0}, right);
    for (int x = 20; x < 220; x++) {
        double expected = left[1] + (x + 0.5 - left[0]) * (right[1] - left[1]) / (right[0] - left[0]);
        int first_row = (int)expected - 2;
        double sky = get_intensity(&capture, x, first_row), wall = get_intensity(&capture, x, first_row + 4);
        double actual = first_row;
        for (int y = first_row; y < first_row + 5; y++)
            actual += (get_intensity(&capture, x, y) - wall) / (sky - wall);
        error_sum += fabs(actual - expected);
    }
    print_message("  mean error %.2f pixels\n", error_sum / 200);
    assert_true(error_sum / 200 < 0.12);
    test_scene_free(fixture);
}

static void test_ambient_occlusion_is_the_same_before_and_after_refinement(void **state)
{
    (void)state;
    struct test_scene *fixture = create_wall_scene();
    AUTO_TEST_IMAGE single = capture_shaded_wall(fixture, 1);
    AUTO_TEST_IMAGE refined = capture_shaded_wall(fixture, 16);
    double corner = get_intensity_at_point(&single, (double[]){6, 0.35, 0});
    print_message("  the wall's base has %.2f of its intensity\n",
                  corner / get_intensity_at_point(&single, (double[]){6, 6, 0}));
    assert_true(corner < 0.95 * get_intensity_at_point(&single, (double[]){6, 6, 0}));
    assert_near(get_intensity_at_point(&refined, (double[]){6, 0.35, 0}) / corner, 1, 0.08);

    double difference_sum = 0;
    int byte_count = 4 * single.width * single.height;
    for (int i = 0; i < byte_count; i++)
        difference_sum += abs(single.colors[i] - refined.colors[i]);
    print_message("  refinement changes a byte by %.2f on average\n", difference_sum / byte_count);
    assert_true(difference_sum / byte_count < 0.5);
    test_scene_free(fixture);
}

/* The walls' bases cross the boundaries of the bands. */
static void test_ambient_occlusion_has_no_seams_between_bands(void **state)
{
    (void)state;
    struct test_scene *fixture = create_wall_scene();
    TEST_SCENE_ADD_BOXES(fixture, {0, 0, 0, 4, 3, 9}, {7, 0, 0, 9, 2, 5});
    static const char *const projections[] = {"perspective", "orthographic"};
    struct test_image captures[2][2];
    for (int is_banded = 1; is_banded >= 0; is_banded--) {
        struct device_profile profile = fixture_get_profile(RASTER_FIXED);
        profile.max_band_pixels = is_banded ? 161 * 80 : profile.max_band_pixels;
        fixture_create_renderer(profile);
        for (int i = 0; i < 2; i++)
            captures[i][is_banded] =
                fixture_capture_image(fixture, RASTER_FIXED,
                                      "{'image': {'width': 161, 'height': 471}, 'camera': {'position': [16, "
                                      "9, 20], 'target': [5, 0, 3], "
                                      "'projection': '%s', 'height': 20}, 'shadow': {'technique': 'none'}, "
                                      "'sun': {'azimuth': 0, 'elevation': 15}}",
                                      projections[i]);
    }
    for (int i = 0; i < 2; i++) {
        AUTO_TEST_IMAGE whole = captures[i][0];
        AUTO_TEST_IMAGE banded = captures[i][1];
        assert_memory_not_equal(whole.colors, banded.colors, (size_t)4 * whole.width * whole.height);
        /* The two rows at a boundary are skipped, because antialiasing does not cross it. */
        for (int y = 80; y < whole.height; y += 80) {
            double step_sum = 0;
            for (int x = 0; x < whole.width; x++)
                step_sum += fabs(get_intensity(&banded, x, y + 1) / get_intensity(&whole, x, y + 1) -
                                 get_intensity(&banded, x, y - 2) / get_intensity(&whole, x, y - 2));
            assert_near(step_sum / whole.width, 0, 0.015);
        }
    }
    test_scene_free(fixture);
}

/* The wall has steps whose sides are under a pixel wide. Its shaded face must stay even. */
static void test_thin_faces_leave_no_spots_of_occlusion(void **state)
{
    (void)state;
    struct test_scene *fixture = test_scene_create();
    for (int i = -8; i < 8; i++)
        TEST_SCENE_ADD_BOXES(fixture, {3.1F * (float)i, 0, -5, 3.1F * (float)(i + 1), 90, 0.04F * (float)i});
    AUTO_TEST_IMAGE capture =
        fixture_capture_image(fixture, RASTER_AUTO,
                              "{'image': {'width': 240, 'height': 180}, 'camera': {'position': [-14, 38, "
                              "20], 'target': [0, 45, 0], 'fov': 30}, "
                              "'sun': {'azimuth': 0, 'elevation': 15}}");
    /* A spot covers a square of 3 x 3 pixels, which a thin face does not. */
    double wall = get_intensity(&capture, 120, 90), min_ratio = 1;
    for (int i = 0; i < 238 * 178; i++) {
        double brightest = 0;
        for (int k = 0; k < 9; k++)
            brightest = fmax(brightest, get_intensity(&capture, i % 238 + k % 3, i / 238 + k / 3));
        min_ratio = fmin(min_ratio, brightest / wall);
    }
    assert_near(min_ratio, 1, 0.04);
    test_scene_free(fixture);
}

/* The ground between two rows of houses falls away from a sun that is lower than its slope. */
static void test_added_ground_is_lit_like_a_level_one(void **state)
{
    (void)state;
    struct test_scene *fixture = test_scene_create();
    for (int i = -3; i <= 3; i++) {
        float x = 20 * (float)i, y = 100 + 0.15F * x;
        TEST_SCENE_ADD_BOXES(fixture, {x - 5, y, 10, x + 5, y + 8, 20}, {x - 5, y, -20, x + 5, y + 8, -10});
    }
    const char *view =
        "{'image': {'width': 32, 'height': 32}, 'camera': {'position': [0, 150, 0], 'target': [0, 100, 0], "
        "'projection': 'orthographic', 'height': 8}, 'sun': {'azimuth': 90, 'elevation': 4}%s}";
    AUTO_TEST_IMAGE uneven = fixture_capture_image(fixture, RASTER_AUTO, view, "");
    AUTO_TEST_IMAGE level = fixture_capture_image(fixture, RASTER_AUTO, view, ", 'ground': {'height': 100}");
    assert_true(uneven.resolved.params.has_ground_relief && !level.resolved.params.has_ground_relief);
    assert_near(get_intensity(&uneven, 16, 16) / get_intensity(&level, 16, 16), 1, 0.08);
    test_scene_free(fixture);
}

#define STRIP_VIEW                                                                                           \
    "'image': {'width': 1, 'height': 4}, 'camera': {'position': [0, 50, 10], 'target': [0, 0, 10], "         \
    "'projection': 'orthographic', 'height': 20}"

/* Plain float32 addition of these 730 steps is off by 1.4e-5 h. */
static void test_sun_hours_do_not_drift(void **state)
{
    (void)state;
    struct test_scene *fixture = create_wall_scene();
    AUTO_TEST_IMAGE capture = fixture_capture_image(
        fixture, RASTER_AUTO,
        "{'output': 'sun_hours', " STRIP_VIEW ", 'shadow': {'technique': 'none'}, 'sun': {'diameter': 0}, "
        "'site': {'latitude': 48, 'longitude': 0}, 'period': {'step_minutes': 1, "
        "'start': '2027-03-21T00:00:00Z', 'end': '2027-03-22T00:00:00Z'}}");
    assert_in_range(capture.resolved.params.step_count, 720, 740);
    assert_near(capture.values[0], (double)capture.resolved.params.step_count / 60, 3e-6);
    test_scene_free(fixture);
}

/* The ground sees (1 + cos a) / 2 of the sky beside an endless wall that rises to the angle a. */
static void test_sky_view_matches_form_factor(void **state)
{
    (void)state;
    struct test_scene *fixture = create_wall_scene();
    AUTO_TEST_IMAGE capture = fixture_capture_image(
        fixture, RASTER_AUTO, "{'output': 'sky_view', " STRIP_VIEW ", 'shadow': {'cascades': 1}}");
    for (int row = 0; row < 4; row++)
        assert_near(capture.values[row], (1 + cos(atan2(10, 5 * row + 2.5))) / 2, 0.01);
    test_scene_free(fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_single_sample_antialiases_silhouette),
        cmocka_unit_test(test_ambient_occlusion_is_the_same_before_and_after_refinement),
        cmocka_unit_test(test_ambient_occlusion_has_no_seams_between_bands),
        cmocka_unit_test(test_thin_faces_leave_no_spots_of_occlusion),
        cmocka_unit_test(test_added_ground_is_lit_like_a_level_one),
        cmocka_unit_test(test_sun_hours_do_not_drift),
        cmocka_unit_test(test_sky_view_matches_form_factor),
    };
    return cmocka_run_group_tests(tests, fixture_set_up, fixture_tear_down);
}
