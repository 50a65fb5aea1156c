/* Render jobs: determinism, bands, comparisons, cascade splits and debug outputs. */
#include "tests/support/unit.h"

#include <epoxy/gl.h>
#include <math.h>

#include "tests/support/reference_raytracer.h"

#define SMALL "'image': {'width': 160, 'height': 90}, 'shadow': {'resolution': 512}"
#define STREET_VIEW                                                                                          \
    "{'camera': {'position': [2, 12, 100], 'target': [-6, 4, 0]}, 'sun': {'diameter': 2}, " SMALL "}"
#define PLAN_CAMERA                                                                                          \
    "'camera': {'position': [0, 100, 0], 'target': [0, 0, 0], 'projection': 'orthographic', 'height': 45"

static struct test_image capture_with_patch(struct test_scene *fixture, const char *view, const char *patch)
{
    g_autofree char *patched = fixture_patch_view(view, patch);
    return fixture_capture_image(fixture, RASTER_AUTO, "%s", patched);
}

/* The value at world position (x, z) in a capture that uses PLAN_CAMERA. */
static float get_value_at_position(const struct test_image *capture, double x, double z)
{
    return capture->values[(int)(45 + 2 * z) * capture->width + (int)(80 + 2 * x)];
}

/* Ground, an elevated canopy, and a tower in a separate layer. */
static struct test_scene *create_park_scene(void)
{
    struct test_scene *fixture = test_scene_create();
    test_scene_add_ground(fixture, 100);
    TEST_SCENE_ADD_BOXES(fixture, {-30, 6, -5, -20, 8, 5});
    model_add_layer(&fixture->model, "tower");
    TEST_SCENE_ADD_BOXES(fixture, {10, 0, 0, 20, 10, 10});
    return fixture;
}

static void test_interleaved_jobs_produce_identical_output(void **state)
{
    (void)state;
    struct test_scene *fixture = test_scene_create();
    test_scene_add_street(fixture, 6);
    g_autofree char *view = fixture_patch_view(STREET_VIEW, "{'output': 'shadow', 'image': {'samples': 3}}");
    for (enum rasterizer_kind raster = RASTER_COMPUTE; raster <= RASTER_FIXED; raster++) {
        AUTO_TEST_IMAGE expected = fixture_capture_image(fixture, raster, "%s", view);
        struct error error;
        struct render_request request = {.scene = fixture->gpu_scene, .params = &expected.resolved.params};
        struct render_job *job = render_job_create(fixture_get_renderer(raster), &request, &error);
        struct render_slice slice = {0};
        while (!slice.result) {
            AUTO_TEST_IMAGE other =
                capture_with_patch(fixture, STREET_VIEW,
                                   "{'camera': {'position': [-90, 70, 0]}, 'sun': {'azimuth': 260}, 'image': "
                                   "{'width': 200}, 'shadow': {'moments': 'classic'}}");
            fixture_add_slice(job);
            renderer_submit_batch(fixture_get_renderer(raster));
            assert_true(renderer_collect_slice(fixture_get_renderer(raster), UINT64_MAX, &slice));
        }
        const struct image *image = &slice.result->image;
        for (int y = 0; y < expected.height; y++)
            assert_memory_equal(image->planes[0] + y * image->strides[0],
                                expected.values + y * expected.width, sizeof(float) * expected.width);
        render_job_destroy(job);
    }
    test_scene_free(fixture);
}

static void test_output_is_independent_of_the_batch(void **state)
{
    (void)state;
    static const char *const patches[] = {
        "{'image': {'samples': 4}}",
        "{'output': 'shadow', 'image': {'samples': 5}, 'sun': {'azimuth': 260}}",
        "{'camera': {'position': [-90, 70, 0]}, 'image': {'width': 200}, 'shadow': {'technique': 'pssm'}}",
    };
    enum { JOB_COUNT = G_N_ELEMENTS(patches) };
    /* Each row is a batch of job indices. Job 1 finds its G-buffer in one executor, but not in the others. */
    static const int batches[][3] = {{0, 1, 0}, {2, 1, 1}, {0, 0, 1}, {1, -1, -1}};
    struct test_scene *fixture = test_scene_create();
    test_scene_add_street(fixture, 6);
    struct device_profile profile = fixture_get_profile(RASTER_COMPUTE);
    profile.max_batch_slices = G_N_ELEMENTS(batches[0]);
    struct renderer *renderer = fixture_create_renderer(profile);
    struct test_image expected[JOB_COUNT];
    struct render_job *jobs[JOB_COUNT];
    struct error error;
    for (int i = 0; i < JOB_COUNT; i++) {
        g_autofree char *view = fixture_patch_view(STREET_VIEW, patches[i]);
        expected[i] = fixture_capture_image(fixture, RASTER_COMPUTE, "%s", view);
        struct render_request request = {.scene = fixture->gpu_scene,
                                         .params = &expected[i].resolved.params,
                                         .layout = PIXELS_RGBX,
                                         .owner = &expected[i]};
        jobs[i] = render_job_create(renderer, &request, &error);
    }

    int finished_count = 0;
    for (size_t batch = 0; batch < G_N_ELEMENTS(batches); batch++) {
        for (int i = 0; i < 3 && batches[batch][i] >= 0; i++)
            fixture_add_slice(jobs[batches[batch][i]]);
        renderer_submit_batch(renderer);
        for (struct render_slice slice; renderer_collect_slice(renderer, UINT64_MAX, &slice);) {
            if (slice.result)
                assert_image_equal(&slice.result->image, slice.owner);
            finished_count += slice.result != NULL;
        }
    }
    assert_int_equal(finished_count, JOB_COUNT);
    for (int i = 0; i < JOB_COUNT; i++) {
        render_job_destroy(jobs[i]);
        test_image_clear(&expected[i]);
    }
    test_scene_free(fixture);
}

static PFNGLDISPATCHCOMPUTEPROC real_dispatch_compute;
static int remaining_dispatch_count;
static atomic_bool is_canceled;

static void dispatch_and_count_down(GLuint group_count_x, GLuint group_count_y, GLuint group_count_z)
{
    real_dispatch_compute(group_count_x, group_count_y, group_count_z);
    is_canceled = --remaining_dispatch_count <= 0;
}

/* Cancels a job after `dispatch_count` dispatches. Returns false if it has completed by then. */
static bool abandon_job(struct renderer *renderer, struct render_request request, int dispatch_count)
{
    real_dispatch_compute = epoxy_glDispatchCompute;
    epoxy_glDispatchCompute = dispatch_and_count_down;
    remaining_dispatch_count = dispatch_count;
    is_canceled = false;
    request.cancel_flag = &is_canceled;
    struct error error;
    struct render_job *job = render_job_create(renderer, &request, &error);
    while (render_job_has_more_slices(job))
        fixture_add_slice(job);
    struct render_slice slice;
    assert_true(renderer_collect_slice(renderer, UINT64_MAX, &slice));
    render_job_destroy(job);
    epoxy_glDispatchCompute = real_dispatch_compute;
    return !slice.result;
}

static void test_abandoned_pass_and_exact_draw_counts_do_not_change_output(void **state)
{
    (void)state;
    struct test_scene *fixture = test_scene_create();
    test_scene_add_street(fixture, 6);
    g_autofree char *view = fixture_patch_view(STREET_VIEW, "{'sun': {'diameter': 10}}");
    AUTO_TEST_IMAGE expected = fixture_capture_image(fixture, RASTER_FIXED, "%s", view);
    AUTO_TEST_IMAGE other =
        capture_with_patch(fixture, view, "{'camera': {'position': [-90, 70, 0]}, 'sun': {'azimuth': 260}}");
    struct device_profile profile = fixture_get_profile(RASTER_FIXED);
    profile.needs_exact_draw_counts = profile.is_synchronous = true;
    struct renderer *renderer = fixture_create_renderer(profile);

    struct render_request request = {.scene = fixture->gpu_scene, .layout = PIXELS_RGBX};
    int abandoned_count = 0;
    for (bool is_abandoned = true; is_abandoned; abandoned_count += is_abandoned) {
        request.params = &other.resolved.params;
        is_abandoned = abandon_job(renderer, request, 1 + 2 * abandoned_count);
        request.params = &expected.resolved.params;
        struct render_job *job;
        assert_image_equal(&fixture_complete_job(RASTER_FIXED, &request, &job)->image, &expected);
        render_job_destroy(job);
    }
    assert_in_range(abandoned_count, 10, 100);
    test_scene_free(fixture);
}

static void test_canceled_job_stops_reserving(void **state)
{
    (void)state;
    struct test_scene *fixture = test_scene_create();
    test_scene_add_street(fixture, 6);
    AUTO_TEST_IMAGE expected = fixture_capture_image(fixture, RASTER_FIXED, STREET_VIEW);
    struct render_request request = {.scene = fixture->gpu_scene,
                                     .params = &expected.resolved.params,
                                     .layout = PIXELS_RGBX,
                                     .cancel_flag = &is_canceled};
    struct error error;
    struct render_job *job = render_job_create(fixture_get_renderer(RASTER_FIXED), &request, &error);
    is_canceled = true;
    assert_int_equal(render_job_add_slice(job, &error), LOAD_FAILED);
    assert_int_equal(error.code, ERROR_CANCELLED);
    render_job_destroy(job);

    is_canceled = false;
    assert_image_equal(&fixture_complete_job(RASTER_FIXED, &request, &job)->image, &expected);
    render_job_destroy(job);
    test_scene_free(fixture);
}

static PFNGLNAMEDBUFFERSUBDATAPROC real_buffer_sub_data;
static GHashTable *batch_by_buffer;
static unsigned batch_number, rewritten_buffer_count;

static void write_and_record_buffer(GLuint buffer, GLintptr offset, GLsizeiptr size, const void *data)
{
    real_buffer_sub_data(buffer, offset, size, data);
    unsigned previous = GPOINTER_TO_UINT(g_hash_table_lookup(batch_by_buffer, GUINT_TO_POINTER(buffer)));
    rewritten_buffer_count += previous && previous != batch_number;
    g_hash_table_insert(batch_by_buffer, GUINT_TO_POINTER(buffer), GUINT_TO_POINTER(batch_number));
}

/* See SUBMISSION_SLOT_COUNT. llvmpipe orders such a write correctly, so the test observes the calls. */
static void test_pending_batches_write_separate_buffers(void **state)
{
    (void)state;
    struct test_scene *fixture = create_park_scene();
    AUTO_TEST_IMAGE expected = fixture_capture_image(fixture, RASTER_FIXED, STREET_VIEW);
    struct renderer *renderer = fixture_get_renderer(RASTER_FIXED);
    struct render_request request = {
        .scene = fixture->gpu_scene, .params = &expected.resolved.params, .layout = PIXELS_RGBX};
    batch_by_buffer = g_hash_table_new(NULL, NULL);
    real_buffer_sub_data = epoxy_glNamedBufferSubData;
    epoxy_glNamedBufferSubData = write_and_record_buffer;
    struct render_job *jobs[RENDER_MAX_BATCHES];
    struct error error;
    for (batch_number = 1; batch_number <= RENDER_MAX_BATCHES; batch_number++) {
        jobs[batch_number - 1] = render_job_create(renderer, &request, &error);
        fixture_add_slice(jobs[batch_number - 1]);
        renderer_submit_batch(renderer);
    }
    epoxy_glNamedBufferSubData = real_buffer_sub_data;
    assert_in_range(g_hash_table_size(batch_by_buffer), RENDER_MAX_BATCHES, 100);
    assert_int_equal(rewritten_buffer_count, 0);
    for (int i = 0; i < RENDER_MAX_BATCHES; i++) {
        struct render_slice slice;
        assert_true(renderer_collect_slice(renderer, UINT64_MAX, &slice));
        assert_image_equal(&slice.result->image, &expected);
        render_job_destroy(jobs[i]);
    }
    g_hash_table_unref(batch_by_buffer);
    test_scene_free(fixture);
}

static void test_bands_have_no_seams(void **state)
{
    (void)state;
    struct test_scene *fixture = test_scene_create();
    test_scene_add_street(fixture, 6);
    struct raytracer *raytracer = raytracer_create(fixture);
    AUTO_TEST_IMAGE tall = capture_with_patch(
        fixture, STREET_VIEW,
        "{'output': 'depth', 'image': {'width': 21, 'height': 5001}, 'lod': {'error': 0}}");
    int mismatch_count = 0;
    for (int y = 0; y < tall.height; y++) {
        double expected = raytracer_trace_depth(raytracer, &tall.resolved.params, 20, y),
               actual = tall.values[y * tall.width + 20];
        mismatch_count += actual != expected && !(fabs(actual - expected) < 1e-4 * expected);
    }
    assert_in_range(mismatch_count, 0, 2);
    raytracer_free(raytracer);
    test_scene_free(fixture);
}

static void test_split_schemes_match_formulas(void **state)
{
    (void)state;
    struct test_scene *fixture = test_scene_create();
    test_scene_add_street(fixture, 6);
    static const char *const schemes[] = {"penumbra", "practical", "logarithmic", "uniform"};
    for (int scheme = 0; scheme < 4; scheme++) {
        g_autofree char *patch =
            g_strdup_printf("{'shadow': {'split': '%s', 'fit': 'frustum', 'cascades': 5}}", schemes[scheme]);
        AUTO_TEST_IMAGE capture = capture_with_patch(fixture, STREET_VIEW, patch);
        const double *splits = capture.stats.splits;
        double near = splits[0], far = splits[5],
               penumbra = 2 * tan(G_PI / 180) * fixture->scene->metadata->caster_height * G_SQRT2;
        assert_true(near == 0.5 && far > 400 && penumbra > 0.1);
        for (int i = 1; i < 5; i++) {
            double geometric = near * pow(far / near, i / 5.0), uniform = near + (far - near) * i / 5;
            double first_factor = fmin(1 + penumbra / near, pow(far / near, 1 / 5.0));
            double expected[] = {pow(first_factor, (5 - i) / 4.0) * geometric, (geometric + uniform) / 2,
                                 geometric, uniform};
            assert_near(splits[i] / expected[scheme], 1, 1e-4);
        }
    }
    test_scene_free(fixture);
}

static void test_sun_below_horizon_gives_no_direct_light(void **state)
{
    (void)state;
    struct test_scene *fixture = test_scene_create();
    test_scene_add_street(fixture, 6);
    AUTO_TEST_IMAGE depth = capture_with_patch(fixture, STREET_VIEW, "{'output': 'depth'}");
    AUTO_TEST_IMAGE night =
        capture_with_patch(fixture, STREET_VIEW, "{'output': 'shadow', 'sun': {'elevation': -0.5}}");
    for (int i = 0; i < night.width * night.height; i++)
        assert_true(night.values[i] == (isinf(depth.values[i]) ? 1 : 0));
    test_scene_free(fixture);
}

static void test_comparison_renders_split_and_difference(void **state)
{
    (void)state;
    struct test_scene *fixture = create_park_scene();
    const char *view =
        "{'output': 'shadow', 'sun': {'azimuth': 180, 'elevation': 45}, " PLAN_CAMERA "}, " SMALL ","
        "'layers': {'tower': {'visible': false}}, 'compare': {'with': {'layers': {'tower': {'visible': "
        "true}}}}}";
    AUTO_TEST_IMAGE difference = capture_with_patch(fixture, view, "{'compare': {'mode': 'difference'}}");
    assert_near(get_value_at_position(&difference, 15, -5), -1, 1e-3);
    assert_near(get_value_at_position(&difference, -25, -9), 0, 1e-3);
    assert_near(get_value_at_position(&difference, 0, 0), 0, 1e-3);

    AUTO_TEST_IMAGE split =
        capture_with_patch(fixture, view, "{'compare': {'mode': 'split', 'divider': 0.6875}}");
    assert_near(get_value_at_position(&split, 14.6, -5), 1, 1e-3);
    assert_near(get_value_at_position(&split, 15.1, -5), 0, 1e-3);
    test_scene_free(fixture);
}

static void test_ground_surface_is_the_one_a_person_stands_on(void **state)
{
    (void)state;
    struct test_scene *fixture = test_scene_create();
    TEST_SCENE_ADD_BOXES(fixture, {-100, -3, -100, 20, 0, 100}); /* solid terrain */
    TEST_SCENE_ADD_BOXES(fixture, {-35, 6, -5, -25, 8, 5});      /* a canopy */
    TEST_SCENE_ADD_BOXES(fixture, {-20, 0, -5, -10, 0.12F, 5});  /* paving */
    TEST_SCENE_ADD_BOXES(fixture, {-5, -5, -5, 15, -1, 5});      /* a garage */
    TEST_SCENE_ADD_BOXES(fixture, {5, 0, -5, 15, 0.12F, 5});     /* paving above it */
    TEST_SCENE_ADD_BOXES(fixture, {25, -7.3F, -5, 35, -7, 5});   /* the floor of a deep garage */
    test_scene_add_quad(fixture, (float[4][3]){{20, 0, -100}, {20, 0, 100}, {100, 0, 100}, {100, 0, -100}});
    GArray *instances = fixture->model.instances;
    g_array_index(instances, struct model_instance, instances->len - 1).object =
        model_add_object(&fixture->model, "lawn", OBJECT_TERRAIN, NULL);

    const char *view =
        "{'output': 'depth', 'ground': {'visible': false}, " PLAN_CAMERA ", 'surface': '%s'}, " SMALL "}";
    static const double positions[] = {-38, -30, -15, 0, 10, 30}, heights[] = {0, 0, 0.12, 0, 0.12, 0};
    for (enum rasterizer_kind raster = RASTER_COMPUTE; raster <= RASTER_FIXED; raster++) {
        AUTO_TEST_IMAGE first = fixture_capture_image(fixture, raster, view, "first");
        AUTO_TEST_IMAGE ground = fixture_capture_image(fixture, raster, view, "ground");
        assert_near(get_value_at_position(&first, -30, 0), 92, 1e-3);
        for (size_t i = 0; i < G_N_ELEMENTS(positions); i++)
            assert_near(get_value_at_position(&ground, positions[i], 0), 100 - heights[i], 1e-3);
    }
    test_scene_free(fixture);
}

/* Nothing is beneath the buildings, as where a city model's terrain has holes. */
static void test_ground_surface_is_never_the_roof_of_a_building(void **state)
{
    (void)state;
    struct test_scene *fixture = test_scene_create();
    TEST_SCENE_ADD_BOXES(fixture, {-35, 0, -5, -25, 9, 5});    /* a closed solid */
    TEST_SCENE_ADD_BOXES(fixture, {-20, 0, -5, -10, 0.3F, 5}); /* a terrace */
    test_scene_add_quad(fixture, (float[4][3]){{0, 9, -5}, {0, 9, 5}, {10, 9, 5}, {10, 9, -5}}); /* a roof */
    /* An upper floor, whose front face is its underside, beneath its roof. */
    test_scene_add_quad(fixture, (float[4][3]){{20, 4, -5}, {30, 4, -5}, {30, 4, 5}, {20, 4, 5}});
    test_scene_add_quad(fixture, (float[4][3]){{20, 9, -5}, {20, 9, 5}, {30, 9, 5}, {30, 9, -5}});
    uint32_t building = model_add_object(&fixture->model, "building", OBJECT_BUILDING, NULL);
    for (guint i = 0; i < fixture->model.instances->len; i++)
        g_array_index(fixture->model.instances, struct model_instance, i).object = building;

    const char *view =
        "{'output': 'depth', 'ground': {'visible': %s}, " PLAN_CAMERA ", 'surface': 'ground'}, " SMALL "}";
    for (enum rasterizer_kind raster = RASTER_COMPUTE; raster <= RASTER_FIXED; raster++) {
        AUTO_TEST_IMAGE hidden = fixture_capture_image(fixture, raster, view, "false");
        AUTO_TEST_IMAGE visible = fixture_capture_image(fixture, raster, view, "true");
        for (int x = -30; x <= 5; x += 35) {
            assert_true(isinf(get_value_at_position(&hidden, x, 0)));
            assert_near(get_value_at_position(&visible, x, 0), 100, 1e-3);
        }
        assert_near(get_value_at_position(&hidden, -15, 0), 99.7, 1e-3);
        assert_near(get_value_at_position(&hidden, 25, 0), 96, 1e-3);
    }
    test_scene_free(fixture);
}

static void test_frozen_cascades_use_frozen_camera(void **state)
{
    (void)state;
    struct test_scene *fixture = create_park_scene();
    const char *view =
        "{'output': 'shadow', 'sun': {'azimuth': 180, 'elevation': 45}, " PLAN_CAMERA "}, " SMALL "}";
    AUTO_TEST_IMAGE frozen = capture_with_patch(
        fixture, view, "{'shadow': {'frozen': {'position': [15, 6, -4], 'target': [15, 0, -5]}}}");
    assert_near(get_value_at_position(&frozen, 15, -5), 0, 1e-3);
    assert_near(get_value_at_position(&frozen, -25, -9), 1, 1e-3); /* occluded, but outside the cascades */
    test_scene_free(fixture);
}

static void test_debug_views_are_distinct(void **state)
{
    (void)state;
    struct test_scene *fixture = test_scene_create();
    test_scene_add_street(fixture, 6);
    g_autoptr(GHashTable) checksums = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (const char *const *output = (const char *[]){"color", "cascades", "lod", "density", "maps", NULL};
         *output; output++) {
        g_autofree char *patch = g_strdup_printf("{'output': '%s'}", *output);
        AUTO_TEST_IMAGE capture = capture_with_patch(fixture, STREET_VIEW, patch);
        g_autoptr(GHashTable) colors = g_hash_table_new(NULL, NULL);
        for (int i = 0; i < capture.width * capture.height; i++)
            g_hash_table_add(colors, GUINT_TO_POINTER(((const uint32_t *)capture.colors)[i]));
        assert_true(g_hash_table_size(colors) > 50);
        assert_true(g_hash_table_add(
            checksums, g_compute_checksum_for_data(G_CHECKSUM_MD5, capture.colors, 4 * 160 * 90)));
    }
    test_scene_free(fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_interleaved_jobs_produce_identical_output),
        cmocka_unit_test(test_output_is_independent_of_the_batch),
        cmocka_unit_test(test_abandoned_pass_and_exact_draw_counts_do_not_change_output),
        cmocka_unit_test(test_pending_batches_write_separate_buffers),
        cmocka_unit_test(test_canceled_job_stops_reserving),
        cmocka_unit_test(test_bands_have_no_seams),
        cmocka_unit_test(test_split_schemes_match_formulas),
        cmocka_unit_test(test_sun_below_horizon_gives_no_direct_light),
        cmocka_unit_test(test_comparison_renders_split_and_difference),
        cmocka_unit_test(test_ground_surface_is_the_one_a_person_stands_on),
        cmocka_unit_test(test_ground_surface_is_never_the_roof_of_a_building),
        cmocka_unit_test(test_frozen_cascades_use_frozen_camera),
        cmocka_unit_test(test_debug_views_are_distinct),
    };
    return cmocka_run_group_tests(tests, fixture_set_up, fixture_tear_down);
}
