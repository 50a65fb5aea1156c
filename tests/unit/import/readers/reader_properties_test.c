/* Seeded property tests of the readers' parsers and numerical code. */
#include "tests/support/reader_fixture.h"

#include <math.h>

#include "server/import/readers/json_scanner.h"
#include "server/import/readers/precision_split.h"
#include "server/import/readers/triangulate.h"
#include "tests/support/model_checks.h"

static void test_every_truncation_is_rejected(void **state G_GNUC_UNUSED)
{
    static const char *const SAMPLES[] = {"gltf_seeds/sparse.gltf", "cityjson_seeds/house.city.json",
                                          "scene_file_seeds/plan.scene.json", "model_seeds/quad.ply",
                                          "assimp_input_seeds/quad.dae"};
    for (size_t i = 0; i < G_N_ELEMENTS(SAMPLES); i++) {
        const char *text = load_sample(SAMPLES[i]);
        size_t full_size = strlen(text) - 1; /* without the final newline */
        for (size_t size = 0; size <= full_size; size++) {
            struct model model;
            struct error error;
            bool ok = read_and_check_model(&model, get_scratch_path("."), strchr(SAMPLES[i], '/') + 1, text,
                                           size, &error);
            model_destroy(&model);
            if (ok != (size == full_size))
                fail_msg("%s was %s at %zu bytes", SAMPLES[i], ok ? "read" : "rejected", size);
        }
    }
}

/* A star with a hole on a tilted plane: the triangles must sum to its area and share its winding. */
static void test_triangulation_preserves_area_and_winding(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int iteration = 0; iteration < 500; iteration++) {
        uint32_t sizes[2] = {g_rand_int_range(random, 6, 40),
                             iteration % 2 ? g_rand_int_range(random, 3, 9) : 0};
        double winding = iteration % 4 < 2 ? 1 : -1;
        double tilt = g_rand_double_range(random, -3, 3);
        double points[64][3];
        int u = iteration % 3;
        int v = (u + 1) % 3;
        double area = 0;
        for (size_t ring = 0, first = 0; ring < 2; first += sizes[ring++]) {
            for (size_t i = 0; i < sizes[ring]; i++) {
                double angle = (ring ? -winding : winding) * 2 * G_PI * (double)i / sizes[ring];
                double radius =
                    ring ? g_rand_double_range(random, 0.2, 1) : g_rand_double_range(random, 2, 9);
                points[first + i][u] = radius * cos(angle);
                points[first + i][v] = radius * sin(angle);
                points[first + i][3 - u - v] = 5e6 + tilt * radius * cos(angle);
            }
            for (size_t i = 0; i < sizes[ring]; i++) {
                const double *next = points[first + (i + 1) % sizes[ring]];
                area += winding * (points[first + i][u] * next[v] - points[first + i][v] * next[u]);
            }
        }
        g_autoptr(GArray) indices = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        triangulate_polygon(&(struct polygon_rings){(const double(*)[3])points, sizes, 1 + iteration % 2},
                            indices);
        assert_int_equal(indices->len / 3, sizes[1] ? sizes[0] + sizes[1] : sizes[0] - 2);
        for (const uint32_t *c = (uint32_t *)indices->data; c < (uint32_t *)indices->data + indices->len;
             c += 3) {
            double part =
                winding * ((points[c[1]][u] - points[c[0]][u]) * (points[c[2]][v] - points[c[0]][v]) -
                           (points[c[1]][v] - points[c[0]][v]) * (points[c[2]][u] - points[c[0]][u]));
            assert_true(part > -1e-6);
            area -= part;
        }
        assert_near(area, 0, 1e-6);
    }
}

static void test_precision_split_recovers_eleven_digits(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int iteration = 0; iteration < 20000; iteration++) {
        double value = (iteration % 2 ? -1 : 1) * pow(10, g_rand_double_range(random, 4, 11));
        if (iteration % 5 == 0) /* the split value is at a limit of its range */
            value = 1000 * trunc(value / 1000) - (iteration % 10 ? 0 : 1e-7);
        double folded = value;
        precision_split_double(&folded);
        double tolerance = fabs(value) < 1e4 ? 1e-3 : fabs(value) * 2e-11;
        assert_near(precision_merge_floats((float)value, (float)folded), value, tolerance);

        char text[64];
        g_snprintf(text, sizeof text, iteration % 3 ? "<translate>%.9f<" : "<translate>%.15e<", value);
        precision_split_text(FORMAT_COLLADA, text, strlen(text));
        assert_near(precision_merge_floats((float)value, strtof(strchr(text, '>') + 1, NULL)), value,
                    tolerance);
    }
}

static json_t *generate_random_json(GRand *random, int depth)
{
    static const char *const STRINGS[] = {"", "]", "\\", "\"},", "a\\\"[", "ü\n"};
    const char *string = STRINGS[g_rand_int_range(random, 0, G_N_ELEMENTS(STRINGS))];
    int kind = g_rand_int_range(random, depth == 0 ? 3 : 0, depth < 4 ? 5 : 3);
    if (kind < 3)
        return kind == 0   ? json_string(string)
               : kind == 1 ? json_real(-g_rand_double(random) * 1e30)
                           : json_null();
    json_t *container = kind == 3 ? json_array() : json_object();
    for (int i = g_rand_int_range(random, 0, 5); i > 0; i--) {
        if (kind == 3)
            json_array_append_new(container, generate_random_json(random, depth + 1));
        else
            json_object_set_new(container, STRINGS[i], generate_random_json(random, depth + 1));
    }
    return container;
}

static json_t *parse_with_scanner(struct json_slice slice)
{
    struct error error;
    bool is_array = *slice.text == '[';
    if (!is_array && *slice.text != '{')
        return json_slice_parse(slice, &error);
    json_t *container = is_array ? json_array() : json_object();
    struct json_scanner split = is_array ? json_scan_array(slice) : json_scan_object(slice);
    while (json_scanner_advance(&split)) {
        g_autoptr(json_t) key = json_slice_parse(split.key, &error);
        if (is_array)
            json_array_append_new(container, parse_with_scanner(split.value));
        else
            json_object_set_new(container, json_string_value(key), parse_with_scanner(split.value));
    }
    assert_false(split.malformed);
    return container;
}

static void test_json_scanner_matches_jansson(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int iteration = 0; iteration < 1000; iteration++) {
        g_autoptr(json_t) value = generate_random_json(random, 0);
        g_autofree char *text = json_dumps(value, iteration % 2 ? JSON_COMPACT : JSON_INDENT(2));
        g_autoptr(json_t) split = parse_with_scanner((struct json_slice){text, strlen(text)});
        assert_true(json_equal(value, split));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_truncation_is_rejected),
        cmocka_unit_test(test_triangulation_preserves_area_and_winding),
        cmocka_unit_test(test_precision_split_recovers_eleven_digits),
        cmocka_unit_test(test_json_scanner_matches_jansson),
    };
    return cmocka_run_group_tests(tests, reader_fixture_set_up, reader_fixture_tear_down);
}
