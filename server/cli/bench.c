/* `bench`: measures a server's throughput and latency from the client side. */
#include <stdio.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "server/cli/base_view.h"
#include "server/cli/commands.h"
#include "server/cli/options.h"
#include "server/commands/bench/bench_report.h"
#include "server/commands/bench/benchmark.h"
#include "server/commands/bench/camera_path.h"
#include "server/commands/shared/views_file.h"

#define ALL_TECHNIQUES "hybrid,pssm,vsm,map,volume,none"

enum { MAX_VIEWERS = 256 };

struct bench_arguments {
    gboolean sensors;
    char *views, *settings, *size, *format, *techniques, *json;
    char **scenes;
    double seconds;
    int viewers;
    struct client_options client;
};

static void copy_fields(json_t *to, json_t *from, const char *const *keys)
{
    for (; *keys; keys++)
        json_object_set(to, *keys, json_object_get(from, *keys));
}

static bool load_camera_path(struct benchmark *benchmark, const char *views, json_t *base, json_t *report,
                             struct error *error)
{
    json_auto_t *scene =
        client_call(benchmark->client, "scene.info", json_pack("{sO}", "view", base), NULL, error);
    if (!scene)
        return false;
    json_object_set(report, "scene", json_object_get(scene, "name"));
    json_object_set(report, "triangles", json_object_get(scene, "triangles"));
    benchmark->camera_path = views ? views_file_read_all(views, base, error)
                                   : camera_path_create_orbit(json_object_get(scene, "bounds"), base);
    return benchmark->camera_path;
}

/* Returns the first view's shadow technique, to free with g_free(), or NULL on failure. */
static char *measure_first_frame(const struct benchmark *benchmark, double start, json_t *report,
                                 struct error *error)
{
    json_t *params = json_pack("{sO}", "view", json_array_get(benchmark->camera_path, 0));
    json_auto_t *result = client_call(benchmark->client, "capture", params, NULL, error);
    json_t *view = json_object_get(result, "view");
    json_object_set_new(report, "first_frame_s", json_real(benchmark_get_time_seconds() - start));
    copy_fields(report, json_object_get(view, "image"), (const char *[]){"width", "height", NULL});
    return g_strdup(json_string_value(json_object_get(json_object_get(view, "shadow"), "technique")));
}

static bool measure_techniques(struct benchmark benchmark, const char *list, json_t *report,
                               struct error *error)
{
    g_auto(GStrv) names = g_strsplit(g_str_equal(list, "all") ? ALL_TECHNIQUES : list, ",", -1);
    json_t *techniques = json_object();
    json_object_set_new(report, "techniques", techniques);
    for (char **name = names; *name; name++) {
        benchmark.technique = g_strstrip(*name);
        if (!g_utf8_validate(benchmark.technique, -1, NULL))
            return error_set(error, ERROR_PARAMS, "--techniques takes some of " ALL_TECHNIQUES);
        log_info("measuring %s", benchmark.technique);
        json_t *metrics = json_object();
        json_object_set_new(techniques, benchmark.technique, metrics);
        if (!benchmark_measure_captures(&benchmark, metrics, error) ||
            !benchmark_measure_latency(&benchmark, metrics, error) ||
            (benchmark.viewer_count && !benchmark_measure_viewers(&benchmark, metrics, error)))
            return false;
    }
    return true;
}

static bool add_server_info(struct client *client, json_t *report, struct error *error)
{
    json_auto_t *info = client_call(client, "server.info", NULL, NULL, error);
    copy_fields(report, info, (const char *[]){"version", "build", "renderer", "raster", "memory", NULL});
    return info;
}

static bool run_benchmark(const struct bench_arguments *arguments, struct benchmark benchmark, json_t *base,
                          json_t *report, struct error *error)
{
    double start = benchmark_get_time_seconds();
    benchmark.client = client_open(&arguments->client, error);
    g_autofree char *default_technique = NULL;
    if (benchmark.client && arguments->sensors) {
        bool measured = benchmark_measure_sensors(&benchmark, base, report, error);
        client_close(benchmark.client);
        return measured;
    }
    if (benchmark.client && load_camera_path(&benchmark, arguments->views, base, report, error))
        default_technique = measure_first_frame(&benchmark, start, report, error);
    bool measured =
        default_technique &&
        measure_techniques(benchmark, arguments->techniques ? arguments->techniques : default_technique,
                           report, error) &&
        add_server_info(benchmark.client, report, error);
    client_close(benchmark.client);
    json_decref(benchmark.camera_path);
    return measured;
}

static bool write_report(json_t *report, const char *path, struct error *error)
{
    bool only_json = g_strcmp0(path, "-") == 0;
    g_autofree char *json = json_dumps(report, JSON_INDENT(2) | JSON_REAL_PRECISION(5));
    if (only_json)
        puts(json);
    else
        bench_report_print(report);
    g_autoptr(GError) glib_error = NULL;
    return !path || only_json || g_file_set_contents(path, json, -1, &glib_error) ||
           error_set(error, ERROR_SYSTEM, "%s", glib_error->message);
}

static bool check_arguments(const struct bench_arguments *arguments, struct error *error)
{
    if (!(arguments->seconds > 0 && arguments->seconds <= 3600))
        return error_set(error, ERROR_PARAMS, "--seconds takes a number above 0, up to 3600, not %g",
                         arguments->seconds);
    if (arguments->viewers < 0 || arguments->viewers > MAX_VIEWERS)
        return error_set(error, ERROR_PARAMS, "--viewers takes a number from 0 to %d, not %d", MAX_VIEWERS,
                         arguments->viewers);
    return !arguments->client.urls || !arguments->client.urls[1] ||
           error_set(error, ERROR_PARAMS, "bench measures one server; give --url once");
}

static int run_bench_command(struct bench_arguments *arguments)
{
    struct error error;
    struct benchmark benchmark = {.duration_seconds = arguments->seconds, .viewer_count = arguments->viewers};
    const char *extension;
    json_auto_t *user_view =
        base_view_create(arguments->settings, arguments->size, arguments->scenes, &arguments->client, &error);
    if (!user_view || !cli_parse_format_option(arguments->format, &benchmark.format, &extension, &error) ||
        !check_arguments(arguments, &error)) {
        cli_report_error(&error);
        return EXIT_USAGE;
    }
    json_auto_t *base = json_pack("{s{si si}}", "image", "width", 1920, "height", 1080);
    json_object_update_recursive(base, user_view);
    json_auto_t *report = json_pack("{ss sf si}", "format", benchmark.format, "seconds",
                                    benchmark.duration_seconds, "viewers", benchmark.viewer_count);
    return run_benchmark(arguments, benchmark, base, report, &error) &&
                   write_report(report, arguments->json, &error)
               ? EXIT_SUCCESS
               : cli_report_error(&error);
}

int cli_run_bench(int argc, char **argv)
{
    struct bench_arguments arguments = {.seconds = 5, .viewers = 16};
    const GOptionEntry entries[] = {
        {"sensors", 0, 0, G_OPTION_ARG_NONE, &arguments.sensors, "Measure sensors.evaluate instead of frames",
         NULL},
        {"views", 0, 0, G_OPTION_ARG_FILENAME, &arguments.views,
         "Use these views instead of an orbit over the scene", "FILE"},
        {"techniques", 0, 0, G_OPTION_ARG_FILENAME, &arguments.techniques,
         "Compare these, such as hybrid,pssm, or all", "LIST"},
        {"size", 0, 0, G_OPTION_ARG_FILENAME, &arguments.size, "The size of the images (1920x1080)", "WxH"},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &arguments.format, FORMAT_HELP, "FORMAT"},
        {"set", 0, 0, G_OPTION_ARG_FILENAME, &arguments.settings, SET_HELP, "JSON"},
        {"seconds", 0, 0, G_OPTION_ARG_DOUBLE, &arguments.seconds, "The length of each measurement (5)", "N"},
        {"viewers", 0, 0, G_OPTION_ARG_INT, &arguments.viewers,
         "Viewers that move at once; 0 skips that measurement (16)", "N"},
        {"json", 0, 0, G_OPTION_ARG_FILENAME, &arguments.json,
         "Also write the results to FILE; - prints them instead of the table", "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    const struct cli_usage usage = {
        .arguments = "[SCENE]",
        .summary = "Measures captures a second, latency and each stage's time over a real socket.\n"
                   "SCENE is a model, or one of the built-in demo, demo-city and demo-metro.",
        .entries = entries,
        .client = &arguments.client,
        .positional = &arguments.scenes,
    };
    int status = options_parse(&usage, argc, argv) ? run_bench_command(&arguments) : EXIT_USAGE;
    options_free(entries);
    g_strfreev(arguments.scenes);
    client_options_clear(&arguments.client);
    return status;
}
