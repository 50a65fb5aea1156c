/* `capture`: renders a views file to a directory of images. */
#include <stdio.h>
#include <stdlib.h>

#include "server/cli/base_view.h"
#include "server/cli/commands.h"
#include "server/cli/options.h"
#include "server/commands/capture/capture_batch.h"

struct capture_arguments {
    char *views, *output_directory, *format, *outputs, *settings, *size, *shard_index;
    char **scenes;
    gboolean overwrite;
    struct client_options client;
};

static bool parse_shard(const char *text, struct capture_batch_options *options, struct error *error)
{
    g_auto(GStrv) parts = g_strsplit(text ? text : "0/1", "/", -1);
    guint64 shard_index, shard_count;
    if (g_strv_length(parts) != 2 ||
        !g_ascii_string_to_unsigned(parts[1], 10, 1, UINT32_MAX, &shard_count, NULL) ||
        !g_ascii_string_to_unsigned(parts[0], 10, 0, shard_count - 1, &shard_index, NULL))
        return error_set(error, ERROR_PARAMS,
                         "--shard takes I/N with I from 0 to N-1, such as 0/4, not \"%s\"", text);
    options->shard_index = shard_index;
    options->shard_count = shard_count;
    return true;
}

/* Returns a new JSON array of the comma-separated names in `text`, or NULL if `text` is NULL. */
static json_t *parse_outputs(const char *text)
{
    if (!text)
        return NULL;
    json_t *outputs = json_array();
    g_auto(GStrv) names = g_strsplit_set(text, ",; ", -1);
    for (char **name = names; *name; name++)
        if (**name)
            json_array_append_new(outputs, json_string(*name));
    return outputs;
}

/* Reports an unavailable scene once, instead of once per line. */
static bool check_scene(struct client *client, json_t *base, struct error *error)
{
    json_t *scene = json_object_get(base, "scene");
    json_auto_t *info =
        scene ? client_call(client, "scene.info", json_pack("{sO}", "scene", scene), NULL, error) : NULL;
    return !scene || info;
}

static int capture_views(const struct capture_arguments *arguments,
                         const struct capture_batch_options *options, json_t *base)
{
    struct error error;
    struct capture_batch_counts counts = {0};
    struct views_file *views = views_file_open(arguments->views, base, &error);
    struct client *client = views ? client_open(&arguments->client, &error) : NULL;
    bool finished = client && check_scene(client, base, &error) &&
                    capture_batch_run(client, views, options, &counts, &error) &&
                    (views_file_estimate_count(views) ||
                     error_set(&error, ERROR_PARAMS, "%s has no views", views_file_get_name(views)));
    client_close(client);
    views_file_close(views);
    if (finished || counts.captured)
        printf("%zu captured, %zu up to date, %zu failed\n", counts.captured, counts.up_to_date,
               counts.failed);
    if (!finished)
        return cli_report_error(&error);
    return counts.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run_capture_command(struct capture_arguments *arguments)
{
    struct error error;
    json_auto_t *outputs = parse_outputs(arguments->outputs);
    const char *format = arguments->format || !outputs ? arguments->format : "npz";
    struct capture_batch_options options = {.output_directory = arguments->output_directory,
                                            .outputs = outputs,
                                            .overwrite = arguments->overwrite};
    json_auto_t *base =
        base_view_create(arguments->settings, arguments->size, arguments->scenes, &arguments->client, &error);
    if (base && cli_parse_format_option(format, &options.format, &options.extension, &error) &&
        parse_shard(arguments->shard_index, &options, &error) &&
        ((arguments->views && arguments->output_directory) ||
         error_set(&error, ERROR_PARAMS, "capture needs --views FILE (- for standard input) and --out DIR")))
        return capture_views(arguments, &options, base);
    cli_report_error(&error);
    return EXIT_USAGE;
}

int cli_run_capture(int argc, char **argv)
{
    struct capture_arguments arguments = {0};
    const GOptionEntry entries[] = {
        {"views", 0, 0, G_OPTION_ARG_FILENAME, &arguments.views,
         "The views, one JSON object a line; - for standard input", "FILE"},
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &arguments.output_directory,
         "The directory for the images and their manifest", "DIR"},
        {"scene", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments.scenes,
         "A model, directory or scene name; may be repeated, and the first is for views that name none",
         "MODEL"},
        {"merge", 0, 0, G_OPTION_ARG_NONE, &arguments.client.merge, MERGE_HELP, NULL},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &arguments.format, FORMAT_HELP, "FORMAT"},
        {"outputs", 0, 0, G_OPTION_ARG_STRING, &arguments.outputs,
         "The arrays of each NPZ file, from one render, such as color,depth,object_index", "NAME,..."},
        {"overwrite", 0, 0, G_OPTION_ARG_NONE, &arguments.overwrite,
         "Replace files in DIR that its manifest does not account for", NULL},
        {"size", 0, 0, G_OPTION_ARG_FILENAME, &arguments.size, SIZE_HELP, "WxH"},
        {"set", 0, 0, G_OPTION_ARG_FILENAME, &arguments.settings, SET_HELP, "JSON"},
        {"shard", 0, 0, G_OPTION_ARG_FILENAME, &arguments.shard_index,
         "Take only every Nth view, starting with view I (from 0)", "I/N"},
        G_OPTION_ENTRY_NULL,
    };
    const struct cli_usage usage = {
        .summary = "Writes view N (from 0) to DIR/00000N.jpg. A second run does only what is missing or has "
                   "changed.",
        .entries = entries,
        .client = &arguments.client,
    };
    int status = options_parse(&usage, argc, argv) ? run_capture_command(&arguments) : EXIT_USAGE;
    options_free(entries);
    client_options_clear(&arguments.client);
    return status;
}
