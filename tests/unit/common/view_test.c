#include "tests/support/unit.h"

#include <glib.h>
#include <math.h>

#include "common/base/dvec3.h"
#include "common/view/view_schema.h"
#include "tests/support/view_fixture.h"

#define SITE "'site': {'latitude': 52, 'longitude': 4.4}"
#define DAY "'period': {'start': '2027-03-21T00:00:00+01:00', 'end': '2027-03-22T00:00:00+01:00'}"

static struct view view;
static struct resolved_view resolved;
static struct error error;

static bool try_patch(json_t *patch)
{
    struct view next;
    bool merged = view_merge_patch(&next, view.version ? &view : NULL, patch, "town", &error);
    json_decref(patch);
    if (merged) {
        view_clear(&view);
        view = next;
    }
    return merged;
}

static void apply_patch(const char *text)
{
    if (!try_patch(parse_quoted_json(text)))
        fail_msg("%s: %s", text, error.message);
}

static void resolve_view(void)
{
    resolved_view_clear(&resolved);
    if (!view_resolve(&resolved, &view, get_town_metadata(), &error))
        fail_msg("%s", error.message);
}

static int reset_fixture(void **state)
{
    (void)state;
    view_clear(&view);
    resolved_view_clear(&resolved);
    view.version = 0;
    return 0;
}

static void assert_group(const char *name, const char *expected)
{
    json_t *json = view_to_json(&view), *expected_json = parse_quoted_json(expected);
    if (!json_equal(json_object_get(json, name), expected_json))
        fail_msg("%s is %s", name, json_dumps(json_object_get(json, name), JSON_ENCODE_ANY));
    json_decref(json);
    json_decref(expected_json);
}

static void test_view_defaults_match_documentation(void **state)
{
    (void)state;
    apply_patch("{}");
    assert_group("scene", "'town'");
    assert_group("sun", "{'azimuth': 135, 'elevation': 35, 'time': null, 'diameter': 0.53}");
    assert_group(
        "image",
        "{'width': 1280, 'height': 720, 'quality': 80, 'samples': 1, 'legend': true, 'range': null}");
    assert_group("camera", "{'position': null, 'target': null, 'up': [0, 1, 0], 'fov': 50, "
                           "'projection': 'perspective', 'height': null, 'surface': 'first'}");
    resolve_view();
    assert_int_equal(resolved.params.shadow.technique, TECHNIQUE_HYBRID);
    assert_int_equal(resolved.params.shadow.split, SPLIT_PENUMBRA);
    assert_int_equal(resolved.params.shadow.cascades, 4);
    assert_int_equal(resolved.params.shadow.resolution, 512);
    assert_true(resolved.params.has_ground);
    assert_true(sizeof view < 1024);
}

static void test_null_resets_field_or_group(void **state)
{
    (void)state;
    apply_patch("{'scene': 'other', 'lod': {'error': 3}, 'image': {'width': 64.0, 'height': 32}, 'shadow': "
                "{'frozen': {}}}");
    assert_true(view.shadow.frozen.is_set);
    apply_patch("{'scene': null, 'image': {'height': null}, 'shadow': null}");
    assert_string_equal(view.scene, "town");
    assert_int_equal(view.image.width, 64);
    assert_int_equal(view.image.height, 720);
    assert_false(view.shadow.frozen.is_set);
    assert_group("lod", "{'error': 3}");
}

static void test_sun_time_and_angles_are_exclusive(void **state)
{
    (void)state;
    apply_patch("{'sun': {'azimuth': 10, 'elevation': 20}}");
    apply_patch("{'sun': {'time': '2027-06-21t12:00:00.5z'}}");
    assert_group("sun",
                 "{'azimuth': null, 'elevation': null, 'time': '2027-06-21t12:00:00.5z', 'diameter': 0.53}");
    apply_patch("{'sun': {'azimuth': null, 'diameter': 1}}");
    assert_true(view.sun.time.timestamp == 1813579200.5);
    apply_patch("{'sun': {'azimuth': 200}}");
    assert_group("sun", "{'azimuth': 200, 'elevation': 35, 'time': null, 'diameter': 1}");

    apply_patch("{'compare': {'with': {'sun': {'azimuth': 5.0}}}}");
    assert_group("compare", "{'mode': 'none', 'divider': 0.5, 'with': {'sun': {'azimuth': 5}}}");
    apply_patch("{'compare': {'with': {'sun': {'time': '2027-06-21T12:00:00Z'}}}}");
    assert_group("compare",
                 "{'mode': 'none', 'divider': 0.5, 'with': {'sun': {'time': '2027-06-21T12:00:00Z'}}}");
}

static void test_errors_name_field_and_constraint(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"[]", "view must be an object"},
        {"{'camra': null}", "unknown field camra; valid fields: version, scene,"},
        {"{'shadow': {'frozen': {'fob': 1}}}", "unknown field shadow.frozen.fob"},
        {"{'version': 2}", "version must be 1, not 2"},
        {"{'camera': 5}", "camera must be an object, not 5"},
        {"{'camera': {'fov': '50'}}", "camera.fov must be a number from 0.01 to 179, not \"50\""},
        {"{'camera': {'position': [1, 2]}}", "camera.position must be an array of three numbers"},
        {"{'camera': {'position': [1, 2, 3, 4]}}", "camera.position must be an array of three numbers"},
        {"{'camera': {'position': [1, 2, 3], 'target': [1, 2, 3]}}", "camera.position equals camera.target"},
        {"{'camera': {'position': [85100, 15, -447050]}}", "camera.position equals camera.target"},
        {"{'camera': {'position': [0, 0, 0], 'target': [1, 0, 0], 'up': [2, 0, 0]}}", "camera.up must be"},
        {"{'camera': {'up': [0, 0, 0]}}", "camera.up must be"},
        {"{'camera': {'surface': 'ground'}}", "needs camera.projection orthographic"},
        {"{'image': {'width': 8193}}", "image.width must be an integer from 1 to 8192"},
        {"{'image': {'samples': 1.5}}", "image.samples must be an integer from 1 to 1024"},
        {"{'image': {'legend': 1}}", "image.legend must be true or false"},
        {"{'shadow': {'resolution': 1000}}", "shadow.resolution must be a power of two from 256 to 4096"},
        {"{'shadow': {'technique': 'hybrid\\u0000'}}", "one of hybrid, pssm, vsm, map, volume, none"},
        {"{'scene': ''}", "scene must be a string of 1 to 127 bytes"},
        {"{'sun': {'time': '2027-03-21T12:00:00'}}", "sun.time must be an RFC 3339 time"},
        {"{'sun': {'time': '2027-02-29T12:00:00Z'}}", "sun.time must be an RFC 3339 time"},
        {"{'sun': {'time': '2027-03-21T12:00:00Z', 'elevation': 3}}", "not both"},
        {"{'sun': {'time': '2027-03-21T12:00:00Z'}, 'site': {'latitude': 5}}",
         "sun.time needs site.latitude and"},
        {"{'output': 'sun_hours', " SITE "}", "needs period.start and period.end"},
        {"{'output': 'sun_hours', " DAY "}", "output sun_hours needs site.latitude"},
        {"{'period': {'start': '2027-01-01T00:00:00Z', 'end': '2027-01-01T01:00:00+01:00'}}",
         "period.end must be later"},
        {"{'period': {'start': '2000-01-01T00:00:00Z', 'end': '2027-01-01T00:00:00Z'}}",
         "the limit is 110000"},
        {"{'layers': []}", "layers must be an object"},
        {"{'layers': {'tower': false}}", "layers.tower must be an object"},
        {"{'layers': {'tower': {'scale': [1, 0, 1]}}}", "layers.tower.scale must be"},
        {"{'layers': {'a\\nb': {}}}", "a name in layers"},
        {"{'layers': {'shed': {}}}", "layers.shed is not a layer of the scene town, which has: town, tower"},
        {"{'compare': {'with': 3}}", "compare.with must be an object"},
        {"{'compare': {'with': {'lod': {'error': -1}}}}", "in compare.with: lod.error must be"},
        {"{'compare': {'with': {'output': 'depth'}}}", "compare.with cannot change output"},
        {"{'compare': {'with': {'layers': {'a': {'scene': 'box'}}}}}", "cannot change a layer's scene"},
        {"{'compare': {'with': {'compare': {}}}}", "cannot contain a nested compare"},
        {"{'compare': {'mode': 'split', 'with': {'layers': {'shed': {}}}}}", "in compare.with: layers.shed"},
        {"{'compare': {'mode': 'difference'}, 'output': 'depth'}", "difference needs output color"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        reset_fixture(NULL);
        if (try_patch(parse_quoted_json(cases[i][0])) && view_validate(&view, get_town_metadata(), &error))
            fail_msg("%s was accepted", cases[i][0]);
        if (!strstr(error.message, cases[i][1]) || error.code != ERROR_PARAMS)
            fail_msg("%s: %s", cases[i][0], error.message);
    }
}

static void test_layers_enforce_limits(void **state)
{
    (void)state;
    for (unsigned i = 0; i < SCENE_MAX_LAYERS; i++) {
        g_autofree char *name = g_strdup_printf("%u", i);
        assert_int_equal(try_patch(json_pack("{s{s{ss}}}", "layers", name, "scene", "box")),
                         i < SCENE_KEY_MAX_ADDED_LAYERS);
        assert_true(try_patch(json_pack("{s{s{}}}", "layers", name)));
    }
    assert_false(try_patch(parse_quoted_json("{'layers': {'more': {}}}")));
    apply_patch("{'layers': {'more': {}, '0': null}}");

    struct scene_key key;
    view_get_scene_key(&view, &key);
    assert_int_equal(key.added_count, SCENE_KEY_MAX_ADDED_LAYERS - 1);
    assert_string_equal(key.added[1].name, "10");
}

static json_t *create_random_patch(const struct field_descriptor *table, GRand *random);

static json_t *create_random_value(const struct field_descriptor *row, GRand *random)
{
    double numbers[3];
    for (int i = 0; i < 3; i++)
        numbers[i] = g_rand_double_range(random, row->min, row->max);
    switch (row->type) {
    case FIELD_BOOL:
        return json_boolean(g_rand_boolean(random));
    case FIELD_INT:
        return json_integer(row->power_of_two ? 512 : (json_int_t)numbers[0]);
    case FIELD_NUMBER:
        return json_real(numbers[0]);
    case FIELD_VECTOR:
        return vector_to_json(numbers);
    case FIELD_CHOICE:
        return json_string(
            row->choices[g_rand_int_range(random, 0, (int)g_strv_length((char **)row->choices))]);
    case FIELD_TIME:
        return json_sprintf("2027-03-%02dT12:00:00-03:30", g_rand_int_range(random, 1, 32));
    case FIELD_GROUP:
        return create_random_patch(row->members, random);
    case FIELD_JSON:
        if (strcmp(row->name, "with") == 0)
            return json_pack("{so}", "shadow", create_random_patch(shadow_fields, random));
        return json_pack("{so}", g_rand_boolean(random) ? "town" : "tower",
                         create_random_patch(layer_fields, random));
    default:
        return json_string("näme");
    }
}

static json_t *create_random_patch(const struct field_descriptor *table, GRand *random)
{
    json_t *object = json_object();
    for (const struct field_descriptor *row = table; row->name; row++) {
        int choice = g_rand_int_range(random, 0, 12);
        if (choice < 4)
            json_object_set_new(object, row->name, choice ? create_random_value(row, random) : json_null());
    }
    return object;
}

static void test_view_round_trips_through_json(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    int accepted = 0;
    for (int i = 0; i < 1500; i++) {
        if (!try_patch(create_random_patch(view_fields, random)))
            continue;
        accepted++;
        json_t *json = view_to_json(&view);
        char *text = json_dumps(json, 0);
        json_t *parsed = json_loads(text, 0, NULL);
        struct view round_tripped;
        assert_true(view_merge_patch(&round_tripped, NULL, parsed, "another", &error));
        assert_true(view_is_equal(&view, &round_tripped));
        view_clear(&round_tripped);
        assert_true(view_merge_patch(&round_tripped, NULL, NULL, "another", &error));
        assert_false(view_is_equal(&view, &round_tripped));
        free(text);
        json_decref(json);
        json_decref(parsed);
    }
    assert_in_range(accepted, 700, 1500);
}

/* The largest absolute NDC coordinate of the projected scene bounds; 1 is the image edge. */
static double compute_viewport_coverage(const struct camera *camera, double aspect)
{
    double forward[3], right[3], up[3], coverage = 0;
    dvec3_add_scaled(camera->target, camera->position, -1, forward);
    dvec3_normalize(forward);
    dvec3_cross(forward, camera->up, right);
    dvec3_normalize(right);
    dvec3_cross(right, forward, up);
    const struct bounds *bounds = &get_town_metadata()->bounds;
    for (int corner = 0; corner < 8; corner++) {
        double point[3];
        for (int axis = 0; axis < 3; axis++)
            point[axis] = (corner >> axis & 1 ? bounds->min : bounds->max)[axis] - camera->position[axis];
        double depth = dvec3_dot(point, forward);
        assert_true(depth > 0);
        double half = camera->projection == PROJECTION_PERSPECTIVE ? depth * tan(RADIANS(camera->fov / 2))
                                                                   : camera->height / 2;
        coverage =
            fmax(coverage, fmax(fabs(dvec3_dot(point, up)), fabs(dvec3_dot(point, right)) / aspect) / half);
    }
    return coverage;
}

static void test_default_camera_fits_bounds_at_any_aspect(void **state)
{
    (void)state;
    for (int i = 0; i < 40; i++) {
        int width = 100 + 200 * i;
        assert_true(try_patch(json_pack("{s{si} s{ss si}}", "image", "width", width, "camera", "projection",
                                        i % 2 ? "orthographic" : "perspective", "fov", 10 + 3 * i)));
        resolve_view();
        const struct camera *camera = &resolved.params.camera;
        assert_near(compute_viewport_coverage(camera, width / 720.0), 0.985, 0.015);
        assert_true(camera->position[0] < camera->target[0] && camera->position[2] > camera->target[2]);
    }
}

static void test_vertical_camera_uses_north_as_up(void **state)
{
    (void)state;
    apply_patch("{'camera': {'position': [5, 100, 5], 'target': [5, 0, 5]}}");
    resolve_view();
    assert_memory_equal(resolved.params.camera.up, ((double[]){0, 0, -1}), sizeof resolved.params.camera.up);
}

static void test_explicit_settings_override_preset(void **state)
{
    (void)state;
    apply_patch(
        "{'shadow': {'filter': 'contact'}, 'compare': {'mode': 'split', 'with': {'shadow': {'preset': "
        "'thesis'}}}}");
    resolve_view();
    const struct shadow_settings *thesis = &resolved.comparison.other.shadow;
    assert_true(resolved.params.shadow.fit == FIT_VISIBLE &&
                resolved.params.shadow.moments == MOMENTS_EXPONENTIAL);
    assert_true(thesis->fit == FIT_FRUSTUM && thesis->moments == MOMENTS_CLASSIC &&
                thesis->filter == FILTER_CONTACT);
}

static void test_layer_scales_and_rotates_about_pivot(void **state)
{
    (void)state;
    apply_patch("{'layers': {'tower': {'position': [85100, 1, -447060], 'turn': 90, 'scale': [1, 2, 3]}}}");
    resolve_view();
    /* The middle of the roof's north edge, in local space, ends 15 m east of the position and 56 m
     * above it. */
    double point[3] = {85020 - 85100, 30 - 15, -447030 + 447050}, expected[3] = {15, 57 - 15, -10};
    for (int row = 0; row < 3; row++) {
        const float *matrix = resolved.params.layers[1].moved_from_local[row];
        double moved = matrix[0] * point[0] + matrix[1] * point[1] + matrix[2] * point[2] + matrix[3];
        assert_near(moved, expected[row], 1e-4);
    }
    assert_true(resolved.params.layers[0].visible && resolved.params.layers[0].moved_from_local[2][2] == 1);
}

static void test_sun_hours_scale_spans_daylight(void **state)
{
    (void)state;
    apply_patch("{'output': 'sun_hours', " SITE ", " DAY "}");
    resolve_view();
    assert_near(render_params_sum_daylight_hours(&resolved.params), 12.17, 0.17);
    assert_true(resolved.scale.ramp == RAMP_HEAT && resolved.scale.low == 0 && resolved.scale.high == 13);
    apply_patch("{'compare': {'mode': 'difference'}, 'image': {'range': 4}}");
    resolve_view();
    assert_true(resolved.scale.ramp == RAMP_DIVERGING && resolved.scale.low == -4 &&
                resolved.scale.high == 4);
    assert_int_equal(resolved.comparison.other.step_count, resolved.params.step_count);
}

static void test_resolved_camera_round_trips(void **state)
{
    (void)state;
    apply_patch("{'camera': {'projection': 'orthographic'}}");
    resolve_view();
    struct camera first = resolved.params.camera;
    json_t *json = resolved_view_to_json(&resolved, &view, get_town_metadata(), "a renderer");
    assert_true(try_patch(json_pack("{sO}", "camera", json_object_get(json, "camera"))));
    json_decref(json);
    resolve_view();
    assert_memory_equal(first.position, resolved.params.camera.position, sizeof first.position);
    assert_true(view.camera.height == first.height);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(test_view_defaults_match_documentation, reset_fixture),
        cmocka_unit_test_teardown(test_null_resets_field_or_group, reset_fixture),
        cmocka_unit_test_teardown(test_sun_time_and_angles_are_exclusive, reset_fixture),
        cmocka_unit_test_teardown(test_errors_name_field_and_constraint, reset_fixture),
        cmocka_unit_test_teardown(test_layers_enforce_limits, reset_fixture),
        cmocka_unit_test_teardown(test_view_round_trips_through_json, reset_fixture),
        cmocka_unit_test_teardown(test_default_camera_fits_bounds_at_any_aspect, reset_fixture),
        cmocka_unit_test_teardown(test_vertical_camera_uses_north_as_up, reset_fixture),
        cmocka_unit_test_teardown(test_explicit_settings_override_preset, reset_fixture),
        cmocka_unit_test_teardown(test_layer_scales_and_rotates_about_pivot, reset_fixture),
        cmocka_unit_test_teardown(test_sun_hours_scale_spans_daylight, reset_fixture),
        cmocka_unit_test_teardown(test_resolved_camera_round_trips, reset_fixture),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
