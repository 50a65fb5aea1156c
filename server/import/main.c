/* shadecast-import: reads and preprocesses one model in a sandbox. The scene registry spawns it; see
 * common/protocol/importer_protocol.h. */
#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>
#include <unistd.h>

#include "common/base/builtin_scenes.h"
#include "common/protocol/importer_protocol.h"
#include "server/import/demo/demo.h"
#include "server/import/ifc_process.h"
#include "server/import/merge/tile_merging.h"
#include "server/import/model/spill_file.h"
#include "server/import/preprocess/parallel_for.h"
#include "server/import/preprocess/preprocess.h"
#include "server/import/sandbox.h"

#define READ_PROGRESS_FRACTION 0.2
#define PROGRESS_INTERVAL_US 200000
#define MAX_HEAP_GEOMETRY_BYTES (512 << 20) /* and at most an eighth of the memory limit */
#define RETAINED_HEAP_BYTES (32 << 20)

struct import_arguments {
    const char *model, *output;
    struct model_read_options read_options;
    gint64 memory_bytes;
};

static void print_progress(const char *stage, double fraction)
{
    static _Atomic int64_t last_print_us;
    int64_t last = last_print_us;
    int64_t now = g_get_monotonic_time();
    if ((fraction == 0 || now - last >= PROGRESS_INTERVAL_US) &&
        atomic_compare_exchange_strong(&last_print_us, &last, now))
        fprintf(stderr, IMPORTER_PROGRESS "%.3f %s\n",
                READ_PROGRESS_FRACTION + (1 - READ_PROGRESS_FRACTION) * fraction, stage);
}

static bool parse_arguments(int argc, char **argv, struct import_arguments *arguments, struct error *error)
{
    g_autofree char *up = NULL;
    g_autofree char *tile = NULL;
    g_autofree char *source_crs = NULL;
    g_autofree char *target_crs = NULL;
    int thread_count = 0;
    const GOptionEntry entries[] = {
        {"up", 0, 0, G_OPTION_ARG_STRING, &up, "The model's up axis", "y|z"},
        {"unit", 0, 0, G_OPTION_ARG_DOUBLE, &arguments->read_options.unit, "The model's unit", "METRES"},
        {"root", 0, 0, G_OPTION_ARG_FILENAME, &arguments->read_options.root,
         "Read nothing outside this directory", "DIR"},
        {"memory", 0, 0, G_OPTION_ARG_INT64, &arguments->memory_bytes, "The memory limit", "BYTES"},
        {"threads", 0, 0, G_OPTION_ARG_INT, &thread_count, "The thread count (one per core)", "N"},
        {"tile", 0, 0, G_OPTION_ARG_FILENAME, &tile, "The settings of one file of a scene file's plan",
         "JSON"},
        {"source-crs", 0, 0, G_OPTION_ARG_FILENAME, &source_crs, "The scene's CRS without --target-crs",
         "CRS"},
        {"target-crs", 0, 0, G_OPTION_ARG_FILENAME, &target_crs, "Reproject the scene into this CRS", "CRS"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("MODEL|BUILT-IN OUTPUT");
    g_option_context_set_summary(context,
                                 "Prepares a model for shadecast, which runs this program automatically.");
    g_option_context_add_main_entries(context, entries, NULL);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &cause))
        return error_set(error, ERROR_PARAMS, "%s", cause->message);
    if (argc != 3 || (up && !g_str_equal(up, "y") && !g_str_equal(up, "z")))
        return error_set(error, ERROR_PARAMS, "expected MODEL and OUTPUT, and --up of y or z; see --help");
    if (tile && !(arguments->read_options.tile = json_loads(tile, 0, NULL)))
        return error_set(error, ERROR_PARAMS, "--tile is not valid JSON");
    parallel_for_set_thread_count((size_t)MAX(thread_count, 0));
    arguments->model = argv[1];
    arguments->output = argv[2];
    if (source_crs && target_crs) {
        g_strlcpy(arguments->read_options.conversion.source, source_crs, CRS_SIZE);
        g_strlcpy(arguments->read_options.conversion.target, target_crs, CRS_SIZE);
    }
    if (up)
        arguments->read_options.up = *up == 'y' ? UP_Y : UP_Z;
    return true;
}

/* Runs before the sandbox, which does not let an upload's importer open the cache. */
static bool open_merge_inputs(const json_t *settings, GArray *inputs, struct error *error)
{
    for (size_t i = 0; i < json_array_size(settings); i++) {
        const json_t *item = json_array_get(settings, i);
        g_autofree char *path = g_uri_unescape_string(json_string_value(json_object_get(item, "path")), NULL);
        struct merge_input input = {.model = prepared_model_open(path ? path : "", error)};
        if (!input.model)
            return false;
        if (g_strcmp0(input.model->hash, json_string_value(json_object_get(item, "hash"))) != 0)
            return error_set(error, ERROR_SYSTEM,
                             "a tile changed while it was being merged; retry the request");
        for (size_t axis = 0; axis < 3; axis++)
            input.offset[axis] = json_number_value(json_array_get(json_object_get(item, "offset"), axis));
        g_array_append_val(inputs, input);
    }
    return true;
}

static bool build_model(struct model *model, const struct import_arguments *arguments,
                        const GArray *merge_inputs, struct error *error)
{
    if (merge_inputs->len > 0)
        return tile_merging_build_model(
            model, (const struct merge_input *)merge_inputs->data, merge_inputs->len,
            (float)json_number_value(json_object_get(arguments->read_options.tile, "error")), error);
    const struct builtin_scene *built_in = builtin_scene_find(arguments->model);
    if (built_in)
        demo_generate_model(model, built_in);
    return built_in || model_read_file(model, arguments->model, &arguments->read_options, error);
}

static bool run_import(const struct import_arguments *arguments, struct error *error)
{
    FILE *output = fopen(arguments->output, "wbe");
    if (!output)
        return error_set(error, error_get_code_for_errno(errno), "cannot write the prepared model: %s",
                         g_strerror(errno));
    g_autoptr(GArray) merge_inputs = g_array_new(FALSE, FALSE, sizeof(struct merge_input));
    if (!open_merge_inputs(json_object_get(arguments->read_options.tile, "merge"), merge_inputs, error))
        return false;
    ifc_process_start((uint64_t)arguments->memory_bytes);
    g_autofree char *directory = g_path_get_dirname(arguments->output);
    spill_file_open(directory, arguments->memory_bytes > 0
                                   ? MIN(arguments->memory_bytes / 8, MAX_HEAP_GEOMETRY_BYTES)
                                   : MAX_HEAP_GEOMETRY_BYTES);
    if (!sandbox_enter(arguments->read_options.root, (uint64_t)arguments->memory_bytes, error))
        return false;

    struct preprocess_options options = {.read_start_time = g_get_real_time(), .progress = print_progress};
    fputs(IMPORTER_PROGRESS "0 reading\n", stderr);
    struct model model;
    model_init(&model);
    if (!build_model(&model, arguments, merge_inputs, error))
        return false;
    g_autofree char *name = g_path_get_basename(arguments->model);
    return preprocess_model(&model, output, &options, error) ||
           error_set(error, error->code, "%s: %s", name, error->message);
}

int main(int argc, char **argv)
{
    /* Retain freed memory: threads that return it to the kernel contend on the kernel's memory map lock. */
    mallopt(M_MMAP_THRESHOLD, RETAINED_HEAP_BYTES);
    mallopt(M_TRIM_THRESHOLD, RETAINED_HEAP_BYTES);
    struct import_arguments arguments = {0};
    struct error error;
    bool prepared = parse_arguments(argc, argv, &arguments, &error) && run_import(&arguments, &error);
    ifc_process_stop();
    if (!prepared)
        fprintf(stderr, "\n" IMPORTER_FAILED "%d %s\n", error.code, g_strdelimit(error.message, "\n", ' '));
    /* Skip cleanup: freeing a large model would delay the server. */
    _exit(prepared ? EXIT_SUCCESS : EXIT_FAILURE);
}
