/* Compares shadows with ray tracing: one scene for each known artifact, and a street to rank the techniques.
 */
#include "tests/support/unit.h"

#include <math.h>

#include "tests/support/reference_raytracer.h"

struct accuracy_case {
    double position[3], target[3], azimuth, elevation;
};

static struct shadow_score score_case(struct test_scene *fixture, const struct raytracer *raytracer,
                                      struct accuracy_case test_case, const char *patch)
{
    const double *p = test_case.position, *t = test_case.target;
    g_autofree char *base = g_strdup_printf(
        "{'output': 'shadow', 'image': {'width': 384, 'height': 216}, 'shadow': {'resolution': 1024},"
        "'camera': {'position': [%g, %g, %g], 'target': [%g, %g, %g], 'fov': 60}, 'sun': {'azimuth': %g, "
        "'elevation': %g}}",
        p[0], p[1], p[2], t[0], t[1], t[2], test_case.azimuth, test_case.elevation);
    g_autofree char *view = fixture_patch_view(base, patch);
    AUTO_TEST_IMAGE capture = fixture_capture_image(fixture, RASTER_AUTO, "%s", view);
    struct shadow_score score = raytracer_score_shadows(raytracer, &capture, 2);
    print_message("  %s: error %.2f, leak %.2f, acne %.2f, shaded %.0f\n", patch, score.error, score.leak,
                  score.acne, score.shaded);
    return score;
}

static void check_cases(struct test_scene *fixture, const struct accuracy_case *cases, size_t count)
{
    struct raytracer *raytracer = raytracer_create(fixture);
    double shaded = 0;
    for (size_t i = 0; i < count; i++) {
        struct shadow_score score = score_case(fixture, raytracer, cases[i], "{}");
        assert_true(score.error <= 1 && score.leak <= 0.5 && score.acne <= 0.5);
        shaded = MAX(shaded, score.shaded);
    }
    assert_true(shaded > 0.5);
    raytracer_free(raytracer);
    test_scene_free(fixture);
}

#define CHECK_CASES(set, ...)                                                                                \
    check_cases(set, (struct accuracy_case[]){__VA_ARGS__},                                                  \
                G_N_ELEMENTS(((struct accuracy_case[]){__VA_ARGS__})))

static struct test_scene *create_ground_scene(float half_size)
{
    struct test_scene *fixture = test_scene_create();
    test_scene_add_ground(fixture, half_size);
    return fixture;
}

static void test_overlapping_casters_cause_no_light_bleeding(void **state)
{
    (void)state;
    struct test_scene *fixture = create_ground_scene(800);
    TEST_SCENE_ADD_BOXES(fixture, {-25, 0, 80, 1, 120, 100}, {-6, 0, 0, 6, 5, 9});
    CHECK_CASES(fixture, {{7, 4, -12}, {1, 0, -2}, 180, 45}, {{-8, 1.7, -8}, {1, 0, -2}, 180, 45});
}

static void test_caster_longer_than_cascade_is_not_clipped(void **state)
{
    (void)state;
    struct test_scene *fixture = create_ground_scene(400);
    TEST_SCENE_ADD_BOXES(fixture, {-0.6F, 4, -400, 0.6F, 5, 400});
    CHECK_CASES(fixture, {{2, 1.7, 250}, {0, 0, 240}, 180, 25}, {{2, 1.7, -250}, {0, 0, -260}, 180, 25});
}

static void test_caster_above_frustum_casts_shadow(void **state)
{
    (void)state;
    struct test_scene *fixture = create_ground_scene(600);
    TEST_SCENE_ADD_BOXES(fixture, {-40, 70, -40, 40, 70.2F, 40});
    CHECK_CASES(fixture, {{37, 1.7, 0}, {37, 0, -7}, 168, 82}, {{37, 1.7, 0}, {30, 0, 2}, 168, 82});
}

static void test_axis_aligned_sun_angles_are_accurate(void **state)
{
    (void)state;
    struct test_scene *fixture = create_ground_scene(80);
    TEST_SCENE_ADD_BOXES(fixture, {-1, 1, -1, 1, 3, 1});
    CHECK_CASES(fixture, {{0, 4, 6}, {0, 0, 0}, 0, 90}, {{5, 5, 5}, {0, 0, 0}, 90, 45},
                {{-5, 5, 0}, {0, 0, 0}, 270, 45});
}

static void test_contact_shadow_has_no_peter_panning(void **state)
{
    (void)state;
    struct test_scene *fixture = create_ground_scene(150);
    TEST_SCENE_ADD_BOXES(fixture, {-3, 0, -3, 3, 3, 3}, {-0.4F, 3, -0.4F, 0.4F, 4, 0.4F});
    CHECK_CASES(fixture, {{0.8, 3.9, -1.7}, {0, 3, -0.4}, 180, 38});
}

static void test_caster_behind_camera_casts_shadow_at_low_elevation(void **state)
{
    (void)state;
    struct test_scene *fixture = create_ground_scene(1800);
    TEST_SCENE_ADD_BOXES(fixture, {-20, 0, 600, 20, 110, 640});
    CHECK_CASES(fixture, {{17, 1.7, 0}, {17, 0, -25}, 180, 7}, {{0, 50, 70}, {0, 0, -90}, 180, 7});
}

static void test_shadows_cover_every_cascade(void **state)
{
    (void)state;
    struct test_scene *fixture = create_ground_scene(2200);
    TEST_SCENE_ADD_BOXES(fixture, {3, 0, -28, 8, 5, -23}, {20, 0, -130, 36, 16, -114},
                         {70, 0, -500, 125, 55, -445}, {260, 0, -1700, 430, 170, -1530});
    CHECK_CASES(fixture, {{0, 28, 28}, {0, 0, -75}, 70, 22});
}

static void test_grazing_light_causes_no_shadow_acne(void **state)
{
    (void)state;
    struct test_scene *fixture = create_ground_scene(1000);
    TEST_SCENE_ADD_BOXES(fixture, {-30, 0, -22, -27, 3, -18});
    CHECK_CASES(fixture, {{0, 6, 0}, {0, 0, -20}, 270, 2}, {{0, 6, 0}, {0, 0, -20}, 270, 4},
                {{0, 1.7, 0}, {-20, 0, -20}, 300, 2});
}

static void test_defaults_are_accurate_at_centimeter_scale(void **state)
{
    (void)state;
    struct test_scene *fixture = create_ground_scene(0.3F);
    TEST_SCENE_ADD_BOXES(fixture, {-0.02F, 0, -0.02F, 0.02F, 0.06F, 0.02F},
                         {-0.04F, 0.06F, -0.03F, 0.04F, 0.064F, 0.03F});
    CHECK_CASES(fixture, {{0.12, 0.12, 0.16}, {0, 0.02, 0}, 250, 35});
}

static void test_distant_penumbra_leaves_ground_beside_near_caster_lit(void **state)
{
    (void)state;
    struct test_scene *fixture = create_ground_scene(900);
    TEST_SCENE_ADD_BOXES(fixture, {-30, 170, 120, 1, 171, 220}, {-6, 2, -2, 5, 2.2F, 7},
                         {-7, 22, 23, -4, 22.2F, 33});
    CHECK_CASES(fixture, {{3, 1.7, -9}, {0, 0, 0}, 180, 45}, {{-7, 1.8, -7}, {1, 0, 1}, 180, 45});
}

static void test_technique_errors_rank_as_documented(void **state)
{
    (void)state;
    struct test_scene *fixture = test_scene_create();
    test_scene_add_street(fixture, 1);
    struct raytracer *raytracer = raytracer_create(fixture);
    struct accuracy_case test_case = {{2, 12, 100}, {-6, 4, 0}, 140, 32};

    struct shadow_score hybrid = score_case(fixture, raytracer, test_case, "{}");
    assert_true(hybrid.error < 0.5 && hybrid.leak <= 0.3 && hybrid.acne <= 0.3 && hybrid.shaded > 10);
    double pssm = score_case(fixture, raytracer, test_case, "{'shadow': {'technique': 'pssm'}}").error;
    double map = score_case(fixture, raytracer, test_case, "{'shadow': {'technique': 'map'}}").error;
    double filtered = score_case(fixture, raytracer, test_case, "{'shadow': {'edges': 'filtered'}}").error;
    assert_true(hybrid.error < filtered && filtered < pssm && pssm < map && map < 8);
    assert_true(score_case(fixture, raytracer, test_case, "{'image': {'samples': 16}}").error < 0.1);
    assert_true(score_case(fixture, raytracer, test_case, "{'shadow': {'technique': 'vsm'}}").error < 10);
    assert_true(score_case(fixture, raytracer, test_case, "{'shadow': {'preset': 'thesis'}}").error < 12);
    struct shadow_score none = score_case(fixture, raytracer, test_case, "{'shadow': {'technique': 'none'}}");
    assert_true(none.error >= none.shaded - 0.1);

    double wide_sun_error = score_case(fixture, raytracer, test_case, "{'sun': {'diameter': 3}}").error;
    assert_true(wide_sun_error < score_case(fixture, raytracer, test_case,
                                            "{'sun': {'diameter': 3}, 'shadow': {'technique': 'pssm'}}")
                                         .error *
                                     2 / 3);
    assert_true(
        score_case(fixture, raytracer, test_case, "{'sun': {'diameter': 3}, 'image': {'samples': 16}}")
            .error < wide_sun_error);
    raytracer_free(raytracer);
    test_scene_free(fixture);
}

static void test_shadow_volumes_are_exact_inside_shadow_and_on_open_meshes(void **state)
{
    (void)state;
    struct test_scene *fixture = test_scene_create();
    test_scene_add_street(fixture, 2);
    test_scene_add_quad(fixture, (float[4][3]){{-8, 9, 95}, {8, 9, 95}, {8, 12, 110}, {-8, 12, 110}});
    test_scene_add_quad(fixture, (float[4][3]){{-4, 3, 84}, {-4, 3, 88}, {4, 4, 88}, {4, 4, 84}});
    struct raytracer *raytracer = raytracer_create(fixture);
    struct accuracy_case test_case = {{0, 1.7, 100}, {0, 0, 70}, 175, 65};
    struct resolved_view noon = fixture_resolve_view(fixture, "{'sun': {'azimuth': 175, 'elevation': 65}}");
    assert_true(raytracer_trace_sun_visibility(raytracer, &noon.params, test_case.position) == 0);

    struct shadow_score score =
        score_case(fixture, raytracer, test_case,
                   "{'shadow': {'technique': 'volume'}, 'sun': {'diameter': 0}, 'lod': {'error': 0}}");
    assert_true(score.error < 0.1 && score.shaded > 10);
    raytracer_free(raytracer);
    test_scene_free(fixture);
}

static void test_sun_hours_match_ray_tracing(void **state)
{
    (void)state;
    struct test_scene *fixture = test_scene_create();
    test_scene_add_street(fixture, 2);
    AUTO_TEST_IMAGE capture = fixture_capture_image(
        fixture, RASTER_AUTO,
        "{'output': 'sun_hours', 'image': {'width': 384, 'height': 216}, 'shadow': {'resolution': 1024},"
        "'camera': {'position': [30, 120, 110], 'target': [0, 0, 20]},"
        "'site': {'latitude': 48, 'longitude': 0}, 'period': {'step_minutes': 30,"
        "'start': '2027-03-21T00:00:00Z', 'end': '2027-03-22T00:00:00Z'}}");
    struct raytracer *raytracer = raytracer_create(fixture);
    double error = 0, sample_count = 0, min_hours = INFINITY, max_hours = 0;
    for (int i = 0; i < capture.width * capture.height; i += 61) {
        if (isnan(capture.values[i]))
            continue;
        double hours = raytracer_trace_sun_hours(raytracer, &capture.resolved.params, i % capture.width,
                                                 i / capture.width);
        error += fabs(capture.values[i] - hours);
        min_hours = fmin(min_hours, hours);
        max_hours = fmax(max_hours, hours);
        sample_count++;
    }
    print_message("  %.3f h off at %.0f points of %.1f to %.1f h\n", error / sample_count, sample_count,
                  min_hours, max_hours);
    assert_true(sample_count > 500 && min_hours < 2 && max_hours > 11 && error / sample_count <= 0.1);
    raytracer_free(raytracer);
    test_scene_free(fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_overlapping_casters_cause_no_light_bleeding),
        cmocka_unit_test(test_caster_longer_than_cascade_is_not_clipped),
        cmocka_unit_test(test_caster_above_frustum_casts_shadow),
        cmocka_unit_test(test_axis_aligned_sun_angles_are_accurate),
        cmocka_unit_test(test_contact_shadow_has_no_peter_panning),
        cmocka_unit_test(test_caster_behind_camera_casts_shadow_at_low_elevation),
        cmocka_unit_test(test_shadows_cover_every_cascade),
        cmocka_unit_test(test_grazing_light_causes_no_shadow_acne),
        cmocka_unit_test(test_defaults_are_accurate_at_centimeter_scale),
        cmocka_unit_test(test_distant_penumbra_leaves_ground_beside_near_caster_lit),
        cmocka_unit_test(test_technique_errors_rank_as_documented),
        cmocka_unit_test(test_shadow_volumes_are_exact_inside_shadow_and_on_open_meshes),
        cmocka_unit_test(test_sun_hours_match_ray_tracing),
    };
    return cmocka_run_group_tests(tests, fixture_set_up, fixture_tear_down);
}
