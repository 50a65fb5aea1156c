/* Several outputs from one render, compared with single outputs and with known geometry. */
#include "tests/support/unit.h"

#include <math.h>

#include "tests/support/render_fixture.h"

/* The width is odd, so that rows of RGB bytes start inside words. */
#define VIEW                                                                                                 \
    "{'camera': {'position': [30, 12, 40], 'target': [0, 6, 0]}, 'sun': {'azimuth': 250, 'diameter': 2}, "   \
    "'image': {'width': 61, 'height': 35}, 'shadow': {'resolution': 256}}"

struct output_arrays {
    uint8_t *data[OUTPUT_COUNT];
};

static void clear_arrays(struct output_arrays *arrays)
{
    for (int output = 0; output < OUTPUT_COUNT; output++)
        g_free(arrays->data[output]);
}
#define AUTO_ARRAYS __attribute__((cleanup(clear_arrays))) struct output_arrays

static struct test_scene *create_tower_scene(void)
{
    struct test_scene *fixture = test_scene_create();
    test_scene_add_ground(fixture, 60);
    model_add_layer(&fixture->model, "tower");
    TEST_SCENE_ADD_BOXES(fixture, {-5, 0, -5, 5, 15, 5});
    return fixture;
}

static struct output_arrays render_arrays(struct test_scene *fixture, const char *view, unsigned outputs)
{
    struct resolved_view resolved = fixture_resolve_view(fixture, view);
    resolved.params.output = resolved.comparison.other.output = render_get_array_output(outputs);
    struct render_request request = {.scene = fixture->gpu_scene,
                                     .params = &resolved.params,
                                     .comparison = &resolved.comparison,
                                     .arrays = outputs};
    struct render_job *job;
    const struct render_result *result = fixture_complete_job(RASTER_AUTO, &request, &job);
    struct output_arrays arrays;
    for (int output = 0; output < OUTPUT_COUNT; output++) {
        const struct image *image = &result->arrays[output];
        arrays.data[output] = g_memdup2(image->planes[0], image->strides[0] * image->height);
    }
    render_job_destroy(job);
    resolved_view_clear(&resolved);
    return arrays;
}

static struct test_image capture_output(struct test_scene *fixture, const char *view, const char *output)
{
    g_autofree char *patch = g_strdup_printf("{'output': '%s'}", output);
    g_autofree char *patched = fixture_patch_view(view, patch);
    return fixture_capture_image(fixture, RASTER_AUTO, "%s", patched);
}

static void test_arrays_equal_single_outputs(void **state)
{
    (void)state;
    struct test_scene *fixture = create_tower_scene();
    static const char *const patches[] = {
        "{}",
        "{'image': {'samples': 3}}",
        "{'image': {'width': 3, 'height': 2401}}", /* two bands */
        "{'compare': {'mode': 'split', 'divider': 0.5, 'with': {'layers': {'tower': {'visible': false}}}}}",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(patches); i++) {
        g_autofree char *view = fixture_patch_view(VIEW, patches[i]);
        AUTO_ARRAYS arrays = render_arrays(fixture, view, ARRAY_OUTPUTS);
        AUTO_TEST_IMAGE color = capture_output(fixture, view, "color");
        AUTO_TEST_IMAGE shadow = capture_output(fixture, view, "shadow");
        AUTO_TEST_IMAGE depth = capture_output(fixture, view, "depth");
        int pixel_count = color.width * color.height;
        assert_memory_equal(arrays.data[OUTPUT_DEPTH], depth.values, pixel_count * sizeof(float));
        for (int pixel = 0; pixel < pixel_count; pixel++) {
            assert_near(((const float *)arrays.data[OUTPUT_SHADOW])[pixel], shadow.values[pixel], 1e-5);
            for (int channel = 0; channel < 3; channel++)
                assert_near(arrays.data[OUTPUT_COLOR][3 * pixel + channel], color.colors[4 * pixel + channel],
                            1);
        }
    }
    test_scene_free(fixture);
}

static void test_normals_face_the_camera_and_are_nan_for_sky(void **state)
{
    (void)state;
    struct test_scene *fixture = create_tower_scene();
    AUTO_ARRAYS arrays = render_arrays(fixture, VIEW, SURFACE_OUTPUTS);
    const float *depths = (const float *)arrays.data[OUTPUT_DEPTH];
    const float(*normals)[3] = (const float(*)[3])arrays.data[OUTPUT_NORMAL];
    const uint32_t *objects = (const uint32_t *)arrays.data[OUTPUT_OBJECT_INDEX];
    int sky_count = 0, axis_counts[3] = {0};
    for (int pixel = 0; pixel < 61 * 35; pixel++) {
        bool is_sky = isinf(depths[pixel]);
        sky_count += is_sky;
        assert_true(!is_sky || objects[pixel] == 0);
        for (int axis = 0; axis < 3; axis++) {
            assert_int_equal(!!isnan(normals[pixel][axis]), is_sky);
            axis_counts[axis] += normals[pixel][axis] > 0.999999F;
        }
    }
    /* The camera sees the ground, and the tower's east and south walls. */
    assert_int_equal(sky_count + axis_counts[0] + axis_counts[1] + axis_counts[2], 61 * 35);
    assert_true(sky_count > 20 && axis_counts[0] > 20 && axis_counts[1] > 20 && axis_counts[2] > 20);

    AUTO_TEST_IMAGE image = capture_output(fixture, VIEW, "normal");
    for (int pixel = 0; pixel < 61 * 35; pixel++)
        for (int axis = 0; axis < 3; axis++)
            assert_near(image.colors[4 * pixel + axis],
                        isinf(depths[pixel]) ? 0 : 127.5 * (1 + normals[pixel][axis]), 1);
    test_scene_free(fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_arrays_equal_single_outputs),
        cmocka_unit_test(test_normals_face_the_camera_and_are_nan_for_sky),
    };
    return cmocka_run_group_tests(tests, fixture_set_up, fixture_tear_down);
}
