/* `import`: prepares models ahead of time, into the cache that `serve` uses. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "common/base/builtin_scenes.h"
#include "common/base/log.h"
#include "server/cli/commands.h"
#include "server/cli/options.h"
#include "server/commands/shared/import_warnings.h"
#include "server/commands/shared/termination_signals.h"
#include "server/registry/scene_registry.h"
#include "server/storage/data_directory.h"

struct import_command {
    struct scene_registry *registry;
    GPtrArray *names;
    guint completed_count;
    int status;
};

static void print_scene(const char *name, const struct scene *scene)
{
    const struct bounds *bounds = &scene->metadata->bounds;
    printf("%s: %" PRIu64 " triangles, %.6g m wide, %.6g m deep, %.6g m high\n", name,
           scene->metadata->triangle_count, bounds->max[0] - bounds->min[0], bounds->max[2] - bounds->min[2],
           bounds->max[1] - bounds->min[1]);
    (void)fflush(stdout);
    json_auto_t *report = json_loads(scene->report, 0, NULL);
    import_warnings_log(name, report);
}

static void import_next_scene(struct import_command *command);

/* The registry has already logged any error. */
static void on_imported(void *context, const struct scene *scene, G_GNUC_UNUSED const struct error *error)
{
    struct import_command *command = context;
    if (scene) {
        print_scene(command->names->pdata[command->completed_count], scene);
        scene_ref_release(scene);
    } else {
        command->status = EXIT_FAILURE;
    }
    command->completed_count++;
    import_next_scene(command);
}

static void import_next_scene(struct import_command *command)
{
    if (command->completed_count == command->names->len)
        return;
    struct scene_key key = {0};
    g_strlcpy(key.scene, command->names->pdata[command->completed_count], NAME_SIZE);
    scene_registry_acquire_scene(command->registry, &key,
                                 &(struct scene_listener){.done = on_imported, .context = command});
}

static void on_listed(void *context, const struct scene_list_item *items, size_t count)
{
    struct import_command *command = context;
    for (size_t i = 0; i < count; i++)
        if (items[i].origin == ORIGIN_ADDED)
            g_ptr_array_add(command->names, g_strdup(items[i].name));
    import_next_scene(command);
}

static void on_termination_signal(uv_async_t *wakeup)
{
    uv_stop(wakeup->loop);
}

/* A signal terminates the process only after the registry has removed the unfinished cache files. */
static void run_and_close_registry(uv_loop_t *loop, struct scene_registry *registry)
{
    uv_async_t wakeup;
    uv_async_init(loop, &wakeup, on_termination_signal);
    uv_unref((uv_handle_t *)&wakeup);
    termination_signals_defer(&wakeup);
    uv_run(loop, UV_RUN_DEFAULT);
    scene_registry_close(registry);
    while (uv_run(loop, UV_RUN_DEFAULT)) /* a further signal stops the loop again */
        continue;
    termination_signals_resume();
    uv_close((uv_handle_t *)&wakeup, NULL);
    uv_run(loop, UV_RUN_DEFAULT);
}

static int import_models(char **models, const struct scene_registry_options *options)
{
    struct error error;
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = MIN(MAX(files.rlim_cur, SCENE_REGISTRY_DESCRIPTORS), files.rlim_max);
    setrlimit(RLIMIT_NOFILE, &files);
    uv_loop_t loop;
    uv_loop_init(&loop);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    struct import_command command = {.registry = scene_registry_create(&loop, options, &error),
                                     .names = names};
    if (command.registry) {
        for (; *models; models++)
            if (builtin_scene_find(*models) && !g_file_test(*models, G_FILE_TEST_EXISTS))
                g_ptr_array_add(names, g_strdup(*models));
            else if (!scene_registry_add_path(command.registry, *models, &error))
                command.status = cli_report_error(&error);
        scene_registry_list_scenes(command.registry, on_listed, &command);
        run_and_close_registry(&loop, command.registry);
    } else {
        command.status = cli_report_error(&error);
    }
    uv_loop_close(&loop);
    return command.status;
}

int cli_run_import(int argc, char **argv)
{
    g_auto(GStrv) models = NULL;
    g_autofree char *data = NULL;
    struct scene_registry_options options = {0};
    const GOptionEntry entries[] = {
        {"data", 0, 0, G_OPTION_ARG_FILENAME, &data, DATA_DIRECTORY_HELP, "DIR"},
        G_OPTION_ENTRY_NULL,
    };
    const struct cli_usage usage = {
        .arguments = "MODEL|FOLDER...",
        .summary = "Prepares models ahead of time, so that a server with the same data directory opens them "
                   "at once.",
        .entries = entries,
        .registry = &options,
        .positional = &models,
    };
    if (!options_parse(&usage, argc, argv))
        return EXIT_USAGE;
    if (!models) {
        log_error("a model or a directory is required; see `shadecast import --help`");
        return EXIT_USAGE;
    }
    struct error error;
    g_autofree char *data_directory = data_directory_open(data, &error);
    options.data_directory = data_directory;
    return data_directory ? import_models(models, &options) : cli_report_error(&error);
}
