/* Seeded property tests of the parsers of users' files. */
#include "tests/support/unit.h"

#include <math.h>

#include "server/analysis/gis/csv_table.h"
#include "server/analysis/gis/feature_file.h"
#include "server/analysis/polygon.h"
#include "server/analysis/weather.h"

static const char *const SAMPLES[] = {
    "Title;;\nname;x;y;z\n\"W;1\";1,5;2;3\nW2;4;5;6\n",
    "SRID=28992;MULTIPOLYGON (((0 0, 9 0, 9 9, 0 0), (5 1, 8 1, 8 4, 5 1)))\nPOINT Z (1 2 3)",
    "{\"crs\":{\"properties\":{\"name\":\"EPSG:1\"}},\"features\":[{\"id\":1,\"geometry\":{\"coordinates\":["
    "1,2]}}]}",
    "LOCATION,A,-,-,-,0,52,4,1,0\nDATA PERIODS,1,1\n2020,2,28,24,0,?,0,0,0,0,0,0,0,5,6,7\n",
};

/* The input is allocated exactly, so that a sanitizer sees any read past its end. */
static void parse_input(const char *text, size_t size)
{
    g_autofree char *input = memcpy(g_malloc(MAX(size, 1)), text, size);
    struct error error = {0};
    struct feature_file file;
    if (feature_file_parse(&file, input, size, 10, &error))
        json_decref(file.features);
    else
        assert_true(*error.message && g_utf8_validate(error.message, -1, NULL));
    assert_null(weather_parse_epw(input, size, &error));
    assert_int_equal(error.code, ERROR_PARAMS);
}

static void test_damaged_files_parse_or_fail_cleanly(G_GNUC_UNUSED void **state)
{
    static const char replacements[] = "\",;()\n 09-.eE{}[]\xff";
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t i = 0; i < G_N_ELEMENTS(SAMPLES); i++) {
        int size = (int)strlen(SAMPLES[i]);
        for (int length = 0; length <= size; length++)
            parse_input(SAMPLES[i], (size_t)length);
        for (int trial = 0; trial < 300; trial++) {
            g_autofree char *text = g_strdup(SAMPLES[i]);
            for (int n = 0; n <= trial % 3; n++)
                text[g_rand_int_range(random, 0, size)] =
                    replacements[g_rand_int_range(random, 0, sizeof replacements)];
            parse_input(text, (size_t)size);
        }
    }
}

static void test_numbers_parse_in_every_notation(G_GNUC_UNUSED void **state)
{
    static const char *const separators[][2] = {{"", "."},  {"", ","},  {",", "."},
                                                {".", ","}, {" ", ","}, {"'", "."}};
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    double value;
    for (int trial = 0; trial < 600; trial++) {
        int thousands = g_rand_int_range(random, 1, 1000), units = g_rand_int_range(random, 0, 1000);
        int hundredths = g_rand_int_range(random, 0, 100);
        const char *const *pair = separators[trial % G_N_ELEMENTS(separators)];
        g_autofree char *text =
            g_strdup_printf("-%d%s%03d%s%02d", thousands, pair[0], units, pair[1], hundredths);
        assert_true(csv_parse_number(text, &value));
        assert_true(fabs(value + 1000 * thousands + units + hundredths / 100.0) < 1e-9);
    }
    for (const char *const *text = (const char *const[]){"", "1 2", "1,2,3", "nan", "1e999", "12 m", NULL};
         *text; text++)
        assert_false(csv_parse_number(*text, &value));
}

static void test_star_polygon_has_the_area_of_its_triangles(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int count = 3; count < 60; count++) {
        json_auto_t *rings = json_pack("[[]]");
        double radii[60], step = 2 * M_PI / count, expected_area = 0;
        for (int i = 0; i < count; i++) {
            radii[i] = g_rand_double_range(random, 1, 50);
            json_array_append_new(json_array_get(rings, 0), json_pack("[ff]", 5e5 + radii[i] * cos(i * step),
                                                                      5e6 + radii[i] * sin(i * step)));
        }
        for (int i = 0; i < count; i++)
            expected_area += radii[i] * radii[(i + 1) % count] * sin(step) / 2;
        struct ground_polygon polygon;
        struct error error;
        assert_true(polygon_parse_rings(&polygon, rings, true, &error));
        assert_true(fabs(polygon.area - expected_area) < 1e-5);
        polygon_clear(&polygon);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_damaged_files_parse_or_fail_cleanly),
        cmocka_unit_test(test_numbers_parse_in_every_notation),
        cmocka_unit_test(test_star_polygon_has_the_area_of_its_triangles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
