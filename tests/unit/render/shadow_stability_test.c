/* Shadows are temporally stable under camera motion, and continuous between cascades. Images and maps have a
 * quarter of the 1080p and default resolutions; SHADECAST_FULL_SIZE=1 uses full resolution and more frames.
 */
#include "tests/support/unit.h"

#include <math.h>

#include "common/base/dvec3.h"
#include "tests/support/pinhole.h"
#include "tests/support/render_fixture.h"

static int get_resolution_scale(void)
{
    return g_getenv("SHADECAST_FULL_SIZE") ? 4 : 1;
}

static struct test_image capture_shadow(struct test_scene *fixture, const double position[3], double heading,
                                        const char *sun, int cascades)
{
    return fixture_capture_image(
        fixture, RASTER_AUTO,
        "{'output': 'shadow', 'image': {'width': %d, 'height': %d}, 'sun': %s,"
        "'shadow': {'resolution': %d, 'cascades': %d}, 'camera': {'position': [%f, %f, "
        "%f], 'target': [%f, %f, %f]}}",
        480 * get_resolution_scale(), 270 * get_resolution_scale(), sun, 512 * get_resolution_scale(),
        cascades, position[0], position[1], position[2], position[0] + 20 * sin(RADIANS(heading)),
        position[1] - 5, position[2] - 20 * cos(RADIANS(heading)));
}

/* Samples the capture bilinearly at the projection of the world-space `point`. */
static double sample_shadow(const struct test_image *capture, const double point[3])
{
    double pixel[2];
    pinhole_project_point(&capture->resolved.params, point, pixel);
    int x = (int)floor(pixel[0] - 0.5), y = (int)floor(pixel[1] - 0.5);
    assert_true(x >= 0 && y >= 0 && x + 1 < capture->width && y + 1 < capture->height);
    const float *above = capture->values + y * capture->width + x, *below = above + capture->width;
    double u = pixel[0] - 0.5 - x, v = pixel[1] - 0.5 - y;
    return (1 - v) * ((1 - u) * above[0] + u * above[1]) + v * ((1 - u) * below[0] + u * below[1]);
}

/* World-space points on the road within two pixels of a shadow edge, excluding the image's borders. */
static GArray *find_edge_points(const struct test_image *capture)
{
    GArray *points = g_array_new(FALSE, FALSE, sizeof(double[3]));
    const struct render_params *params = &capture->resolved.params;
    int width = capture->width;
    for (int y = capture->height / 3; y < capture->height * 3 / 4; y++) {
        for (int x = width / 8; x < width * 7 / 8; x++) {
            const float *value = capture->values + y * width + x;
            double ray[3], point[3];
            pinhole_compute_ray(params, x + 0.5, y + 0.5, ray);
            dvec3_add_scaled(params->camera.position, ray, -params->camera.position[1] / ray[1], point);
            bool on_road = ray[1] < 0 && fabs(point[0]) < 6 && point[2] > -300;
            if (on_road &&
                (fabsf(value[2] - value[-2]) > 0.2F || fabsf(value[2 * width] - value[-2 * width]) > 0.2F))
                g_array_append_vals(points, point, 1);
        }
    }
    return points;
}

static void check_shimmer(double translation_step, double rotation_step)
{
    struct test_scene *fixture = test_scene_create();
    test_scene_add_street(fixture, 3);
    const char *sun = "{'azimuth': 152, 'elevation': 42}";
    struct test_image previous = capture_shadow(fixture, (double[]){0, 4, 90}, 0, sun, 4);
    g_autoptr(GArray) points = find_edge_points(&previous);
    assert_true(points->len > 500);

    int frames = 25 * get_resolution_scale();
    double sum = 0, max_percent = 0;
    for (int frame = 1; frame <= frames; frame++) {
        struct test_image current = capture_shadow(fixture, (double[]){0, 4, 90 - translation_step * frame},
                                                   rotation_step * frame, sun, 4);
        double changed = 0;
        for (guint i = 0; i < points->len; i++) {
            const double *point = (const double *)points->data + 3 * i;
            changed += fabs(sample_shadow(&current, point) - sample_shadow(&previous, point)) > 0.1;
        }
        sum += 100 * changed / points->len;
        max_percent = fmax(max_percent, 100 * changed / points->len);
        test_image_clear(&previous);
        previous = current;
    }
    print_message("  %u points: %.2f %% change in a frame on average, %.2f %% in the worst\n", points->len,
                  sum / frames, max_percent);
    assert_true(sum / frames < 1);
    test_image_clear(&previous);
    test_scene_free(fixture);
}

static void test_shadows_are_stable_under_camera_translation(void **state)
{
    (void)state;
    check_shimmer(0.01, 0);
}

static void test_shadows_are_stable_under_camera_rotation(void **state)
{
    (void)state;
    check_shimmer(0, 0.05);
}

/* The shadow edge's offset in `row` from its exact position, in pixels, from the integral of visibility. */
static double measure_edge_offset(const struct test_image *capture, int row, double edge_x)
{
    const struct render_params *params = &capture->resolved.params;
    double ray[3], pixel[2], light = 0;
    pinhole_compute_ray(params, 0, row + 0.5, ray);
    double depth = -params->camera.position[1] / ray[1];
    pinhole_project_point(params, (double[]){edge_x, 0, params->camera.position[2] + depth * ray[2]}, pixel);
    int radius = 6 * get_resolution_scale(), first = (int)pixel[0] - radius;
    for (int x = first; x < first + 2 * radius; x++)
        light += capture->values[row * capture->width + x];
    return first + light - pixel[0];
}

/* The image row of the ground at view depth `depth`. The camera is 4 m high and its axis has slope -1/4. */
static int get_row_at_depth(const struct test_image *capture, double depth)
{
    double pixel[2];
    pinhole_project_point(&capture->resolved.params, (double[]){0, 0, -(depth * sqrt(17) - 4) / 4}, pixel);
    return MIN((int)pixel[1], capture->height - 3);
}

struct edge_statistics {
    double mean, max_step; /* the mean offset, and its largest change between adjacent rows */
};

static struct edge_statistics measure_edge(const struct test_image *capture, int first_row, int last_row,
                                           double edge_x)
{
    struct edge_statistics statistics = {0};
    for (int row = first_row; row <= last_row; row++) {
        double offset = measure_edge_offset(capture, row, edge_x);
        statistics.mean += offset / (last_row - first_row + 1);
        statistics.max_step =
            fmax(statistics.max_step, fabs(measure_edge_offset(capture, row + 1, edge_x) - offset));
    }
    return statistics;
}

/* The edge has the same offset on both sides of each blend region, and its steps within the region do not
 * exceed those of the coarser cascade. */
static void test_shadow_edge_is_continuous_across_splits(void **state)
{
    (void)state;
    struct test_scene *fixture = test_scene_create();
    test_scene_add_ground(fixture, 500);
    TEST_SCENE_ADD_BOXES(fixture, {8, 0, -500, 9, 6, 500});
    double edge_x = 8 - 6 / tan(RADIANS(40)) * sin(RADIANS(110));
    for (const int *cascades = (int[]){2, 3, 4, 8, 0}; *cascades; cascades++) {
        AUTO_TEST_IMAGE capture =
            capture_shadow(fixture, (double[]){0, 4, 0}, 0, "{'azimuth': 110, 'elevation': 40}", *cascades);
        const double *splits = capture.stats.splits;
        double shift = 0, roughness = 0;
        /* Beyond 100 m the wall's base and its shadow edge are too few pixels apart to separate. */
        for (int split = 1; split < *cascades && splits[split] < 100; split++) {
            double fade_depth = capture.resolved.params.shadow.overlap * (splits[split] - splits[split - 1]);
            int end = get_row_at_depth(&capture, splits[split]),
                start = get_row_at_depth(&capture, splits[split] - fade_depth),
                rows = 5 * get_resolution_scale();
            struct edge_statistics coarse = measure_edge(&capture, end - rows - 2, end - 2, edge_x);
            struct edge_statistics fade = measure_edge(&capture, end - 1, start, edge_x);
            struct edge_statistics fine =
                measure_edge(&capture, start + 1, MIN(start + rows, capture.height - 2), edge_x);
            shift = fmax(shift, fabs(coarse.mean - fine.mean));
            roughness = fmax(roughness, fade.max_step - coarse.max_step);
        }
        print_message(
            "  %d cascades: the edge shifts by %.2f pixels at most, and fades add %.2f to its jumps\n",
            *cascades, shift, roughness);
        assert_true(shift > 0 && shift < 0.5 && roughness < 0.5);
    }
    test_scene_free(fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_shadows_are_stable_under_camera_translation),
        cmocka_unit_test(test_shadows_are_stable_under_camera_rotation),
        cmocka_unit_test(test_shadow_edge_is_continuous_across_splits),
    };
    return cmocka_run_group_tests(tests, fixture_set_up, fixture_tear_down);
}
