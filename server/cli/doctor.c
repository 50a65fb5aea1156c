#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "common/base/model_dependencies.h"
#include "common/base/model_formats.h"
#include "common/base/version.h"
#include "server/cli/commands.h"
#include "server/cli/options.h"
#include "server/gl/device.h"
#include "server/gl/device_diagnostics.h"
#include "server/storage/data_directory.h"

enum { FRAME_WIDTH = 160, FRAME_HEIGHT = 90, FRAME_PIXELS = FRAME_WIDTH * FRAME_HEIGHT };
enum { TIMING_WIDTH = 1280, TIMING_HEIGHT = 720, TIMING_DURATION_MS = 500 };

static void print_formats(void)
{
    struct error errors[DEPENDENCY_COUNT] = {0};
    model_dependencies_open_gdal(&errors[DEPENDENCY_GDAL]);
    g_free(model_dependencies_find_ifc_scripts(&errors[DEPENDENCY_NODE]));
    g_free(model_dependencies_find_node(&errors[DEPENDENCY_NODE]));
    puts("Model formats:");
    for (enum model_format format = FORMAT_SCENE; format < FORMAT_COUNT; format++) {
        const struct error *error = &errors[model_get_format_dependency(format)];
        g_autofree char *extensions = model_list_format_extensions(format);
        printf("  %-18s%s%s\n", model_get_format_name(format), error->code ? "unavailable: " : "",
               error->code ? error->message : extensions);
    }
}

/* Returns true if the device opens and is a hardware GPU. */
static bool print_device(const struct gl_device_list *list, int index)
{
    g_autofree char *name = index == DEVICE_SOFTWARE ? g_strdup("software") : g_strdup_printf("%d", index);
    struct gl_device device;
    struct error error;
    if (!gl_device_open(list, index, &device, &error)) {
        printf("  %-10s%s\n", name, error.message);
        return false;
    }
    printf("  %-10s%s\n%12sOpenGL %s\n%12sUUID %s\n", name, device.renderer, "", device.version, "",
           device.uuid[0] ? device.uuid : "not given by the driver");
    gl_device_close(&device);
    return !device.software;
}

static void print_devices(void)
{
    struct gl_device_list list;
    struct error error;
    bool has_gpu = false;
    puts("Devices, as --gpu names them:");
    if (gl_device_enumerate(&list, &error)) {
        for (int i = 0; i < list.gpu_count; i++)
            has_gpu |= print_device(&list, i);
        print_device(&list, DEVICE_SOFTWARE);
    } else {
        printf("  %s\n", error.message);
    }
    if (!has_gpu)
        printf("No working GPU: %s\n", gl_device_diagnose_host("/dev", &error)
                                           ? "if this host has one, load its driver; a container needs --gpus"
                                           : error.message);
}

/* The pixel data is at the end of an NPY file. */
static bool has_lit_and_shadowed_pixels(GBytes *npy)
{
    size_t size;
    const char *bytes = g_bytes_get_data(npy, &size);
    float pixels[FRAME_PIXELS];
    if (size < sizeof pixels)
        return false;
    memcpy(pixels, bytes + size - sizeof pixels, sizeof pixels);
    bool has_lit = false, has_shadowed = false;
    for (int i = 0; i < FRAME_PIXELS; i++) {
        has_lit |= pixels[i] > 0.9f;
        has_shadowed |= pixels[i] < 0.1f;
    }
    return has_lit && has_shadowed;
}

/* In a top-down view every visible surface faces the sun, so any dark pixel is a cast shadow. */
static bool check_frame(struct client *client, struct error *error)
{
    json_t *camera =
        json_pack("{s[iii] s[iii] s[iii]}", "position", 0, 6, 0, "target", 0, 0, 0, "up", 0, 0, -1);
    json_t *params =
        json_pack("{ss s{ss ss so s{si si}}}", "format", "npy", "view", "scene", "box", "output", "shadow",
                  "camera", camera, "image", "width", FRAME_WIDTH, "height", FRAME_HEIGHT);
    g_autoptr(GBytes) npy = NULL;
    json_auto_t *result = client_call(client, "capture", params, &npy, error);
    return result && ((npy && has_lit_and_shadowed_pixels(npy)) ||
                      error_set(error, ERROR_DEVICE,
                                "the test frame is wrong: update the driver, or try --raster fixed"));
}

/* Uses a private server, to exercise the importer, the renderer and the socket. */
static bool render_test_frame(const struct client_options *options, struct error *error)
{
    struct client *client = client_open(options, error);
    json_auto_t *info = client ? client_call(client, "server.info", NULL, NULL, error) : NULL;
    bool passed = info && check_frame(client, error);
    if (passed)
        printf("Test frame: correct, on %s with the %s rasteriser\n",
               json_string_value(json_object_get(info, "renderer")),
               json_string_value(json_object_get(info, "raster")));
    client_close(client);
    return passed;
}

/* Sets `frame_ms` to the mean time of captures of `demo`, one at a time. */
static bool time_captures(struct client *client, double *frame_ms, struct error *error)
{
    uint64_t start_ns = 0;
    double elapsed_ms = 0;
    /* Frame 0 loads the scene and compiles the shaders, and is not counted. */
    for (int frame = 0; elapsed_ms < TIMING_DURATION_MS; frame++) {
        json_t *params = json_pack("{s{ss s{si si}}}", "view", "scene", "demo", "image", "width",
                                   TIMING_WIDTH, "height", TIMING_HEIGHT);
        g_autoptr(GBytes) jpeg = NULL;
        json_auto_t *result = client_call(client, "capture", params, &jpeg, error);
        if (!result)
            return false;
        if (frame == 0)
            start_ns = uv_hrtime();
        elapsed_ms = (double)(uv_hrtime() - start_ns) / 1e6;
        *frame_ms = elapsed_ms / MAX(frame, 1);
    }
    return true;
}

/* A rasterizer that fails is reported, but is no failure of the command. */
static void print_rasterizer_times(struct client_options options)
{
    static const char *const rasterizers[] = {"fixed", "compute"};
    printf("A frame of demo at %d x %d:\n", TIMING_WIDTH, TIMING_HEIGHT);
    for (size_t i = 0; i < G_N_ELEMENTS(rasterizers); i++) {
        (void)fflush(stdout);
        struct error error;
        double frame_ms = 0;
        options.raster = (char *)rasterizers[i];
        struct client *client = client_open(&options, &error);
        if (client && time_captures(client, &frame_ms, &error))
            printf("  --raster %-9s%.2f ms\n", rasterizers[i], frame_ms);
        else
            printf("  --raster %-9s%s\n", rasterizers[i], error.message);
        client_close(client);
    }
}

static int run_diagnostics(const struct client_options *options, bool times_rasterizers)
{
    printf("shadecast %s (%s)\n", shadecast_version, shadecast_build);
    print_formats();
    print_devices();
    (void)fflush(stdout); /* before the server's log */
    struct error error;
    int status = render_test_frame(options, &error) ? EXIT_SUCCESS : cli_report_error(&error);
    if (times_rasterizers)
        print_rasterizer_times(*options);
    return status;
}

int cli_run_doctor(int argc, char **argv)
{
    struct client_options options = {0};
    gboolean times_rasterizers = FALSE;
    const GOptionEntry entries[] = {
        {"gpu", 0, 0, G_OPTION_ARG_FILENAME, &options.gpu, GPU_HELP, "DEVICE"},
        {"raster", 0, 0, G_OPTION_ARG_FILENAME, &options.raster, RASTER_HELP, "KIND"},
        {"data", 0, 0, G_OPTION_ARG_FILENAME, &options.data, DATA_DIRECTORY_HELP, "DIR"},
        {"time", 0, 0, G_OPTION_ARG_NONE, &times_rasterizers, "Time both rasterisers, to choose --raster",
         NULL},
        G_OPTION_ENTRY_NULL,
    };
    const struct cli_usage usage = {
        .summary = "Lists the OpenGL devices, renders a test frame, and names the fix for what fails.",
        .entries = entries,
    };
    int status =
        options_parse(&usage, argc, argv) ? run_diagnostics(&options, times_rasterizers) : EXIT_USAGE;
    client_options_clear(&options);
    return status;
}
