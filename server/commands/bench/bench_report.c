#include "server/commands/bench/bench_report.h"

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

struct bench_report_row {
    const char *label, *group /* or NULL */, *key;
    int decimals;
};

static const struct bench_report_row METRIC_ROWS[] = {
    {"Captures a second", NULL, "captures_per_s", 1},
    {"Latency, median (ms)", "latency_ms", "median", 2},
    {"Latency, 99th percentile (ms)", "latency_ms", "p99", 2},
    {"Slowest viewer (frames/s)", "viewer_fps", "slowest", 1},
    {"Mean viewer (frames/s)", "viewer_fps", "mean", 1},
    {"Picture (KB)", NULL, "frame_kb", 0},
    {"Triangles seen", NULL, "camera_triangles", 0},
    {"Triangles cast", NULL, "caster_triangles", 0},
    {"Encoding (ms)", NULL, "encode_ms", 2},
    {"GPU (ms)", NULL, "gpu_ms", 3},
};

static double get_number(json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static const char *get_string(json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "?";
}

/* Omits the row if no technique has the metric. */
static void print_row(json_t *techniques, const struct bench_report_row *row)
{
    g_autoptr(GString) cells = g_string_new(NULL);
    bool has_value = false;
    for (void *column = json_object_iter(techniques); column;
         column = json_object_iter_next(techniques, column)) {
        json_t *metrics = json_object_iter_value(column);
        json_t *value =
            json_object_get(row->group ? json_object_get(metrics, row->group) : metrics, row->key);
        if (value)
            g_string_append_printf(cells, "%12.*f", row->decimals, json_number_value(value));
        else
            g_string_append_printf(cells, "%12s", "-");
        has_value |= value != NULL;
    }
    if (has_value)
        printf("%-30s%s\n", row->label, cells->str);
}

static void print_table(json_t *techniques)
{
    json_auto_t *passes = json_object();
    printf("%-30s", "");
    for (void *column = json_object_iter(techniques); column;
         column = json_object_iter_next(techniques, column)) {
        printf("%12s", json_object_iter_key(column));
        json_object_update(passes, json_object_get(json_object_iter_value(column), "passes"));
    }
    printf("\n");
    for (size_t i = 0; i < G_N_ELEMENTS(METRIC_ROWS); i++)
        print_row(techniques, &METRIC_ROWS[i]);
    for (void *pass = json_object_iter(passes); pass; pass = json_object_iter_next(passes, pass)) {
        g_autofree char *label = g_strconcat("  ", json_object_iter_key(pass), NULL);
        print_row(techniques, &(struct bench_report_row){label, "passes", json_object_iter_key(pass), 3});
    }
}

void bench_report_print(json_t *report)
{
    if (json_object_get(report, "sensors")) {
        printf("%.0f sensors and %.0f suns: %.1f M pairs a second. First answer after %.2f s.\n",
               get_number(report, "sensors"), get_number(report, "suns"),
               get_number(report, "pairs_per_s") / 1e6, get_number(report, "first_answer_s"));
        return;
    }
    printf("%s, %.0f triangles, at %.0fx%.0f\n%s, %s rasteriser\n\n", get_string(report, "scene"),
           get_number(report, "triangles"), get_number(report, "width"), get_number(report, "height"),
           get_string(report, "renderer"), get_string(report, "raster"));
    print_table(json_object_get(report, "techniques"));
    json_t *memory = json_object_get(report, "memory");
    printf("\nFirst frame after %.2f s. The server holds %.0f MB, and its scenes %.0f MB on the device.\n",
           get_number(report, "first_frame_s"), get_number(memory, "resident_bytes") / 1e6,
           get_number(memory, "scene_bytes") / 1e6);
}
