#include "server/cli/options.h"

#include <stdlib.h>

#include "common/base/limits.h"
#include "common/base/log.h"
#include "server/registry/scene_registry.h"
#include "server/storage/data_directory.h"

bool options_parse_size(const char *option, const char *text, int64_t *bytes, struct error *error)
{
    static const char units[] = "KMGT";
    if (!text)
        return true;
    char *end;
    double value = g_ascii_strtod(text, &end);
    const char *unit = *end ? strchr(units, g_ascii_toupper(*end)) : NULL;
    if (unit) {
        value *= (double)(KIB << 10 * (unit - units));
        end += 1 + (g_ascii_strcasecmp(end + 1, "iB") == 0 ? 2 : g_ascii_toupper(end[1]) == 'B');
    }
    if (end == text || *end || !(value >= 0 && value < 0x1p60))
        return error_set(error, ERROR_PARAMS, "%s takes a size such as 500M or 20G, not \"%s\"", option,
                         text);
    *bytes = (int64_t)value;
    return true;
}

bool options_check_range(const char *option, double value, double min, double max, struct error *error)
{
    return (value >= min && value <= max) ||
           error_set(error, ERROR_PARAMS, "%s takes a number from %.12g to %.12g, not %.12g", option, min,
                     max, value);
}

struct registry_arguments {
    char *cache, *memory;
    int seconds;
};

static void add_registry_entries(GOptionContext *context, struct registry_arguments *arguments)
{
    const GOptionEntry entries[] = {
        {"max-cache", 0, 0, G_OPTION_ARG_FILENAME, &arguments->cache,
         "The size of all prepared scenes together (20G)", "SIZE"},
        {"import-memory", 0, 0, G_OPTION_ARG_FILENAME, &arguments->memory,
         "The memory that importing a model may take (three quarters of the machine's)", "SIZE"},
        {"import-time", 0, 0, G_OPTION_ARG_INT, &arguments->seconds, "The time that it may take (900)",
         "SECONDS"},
        G_OPTION_ENTRY_NULL,
    };
    g_option_context_add_main_entries(context, entries, NULL);
}

static bool store_registry_arguments(const struct registry_arguments *arguments,
                                     struct scene_registry_options *registry, struct error *error)
{
    int64_t cache = 0, memory = 0;
    if (!options_parse_size("--max-cache", arguments->cache, &cache, error) ||
        !options_parse_size("--import-memory", arguments->memory, &memory, error) ||
        !options_check_range("--import-time", arguments->seconds, 0, STALE_SECONDS / 2.0, error))
        return false;
    registry->cache_bytes = cache;
    registry->import_memory_bytes = memory;
    registry->import_seconds = arguments->seconds;
    return true;
}

static void add_client_entries(GOptionContext *context, struct client_options *client)
{
    const GOptionEntry entries[] = {
        {"url", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &client->urls,
         "A server's address; may be repeated. Without it, a private server is started", "URL"},
        {"token-file", 0, 0, G_OPTION_ARG_FILENAME, &client->token_file,
         "Read the token from FILE instead of SHADECAST_TOKEN", "FILE"},
        {"ca-file", 0, 0, G_OPTION_ARG_FILENAME, &client->ca_file, "Trust the PEM certificates in FILE",
         "FILE"},
        {"data", 0, 0, G_OPTION_ARG_FILENAME, &client->data, DATA_DIRECTORY_HELP, "DIR"},
        {"gpu", 0, 0, G_OPTION_ARG_FILENAME, &client->gpu, GPU_HELP, "DEVICE"},
        {"gpu-memory", 0, 0, G_OPTION_ARG_FILENAME, &client->gpu_memory, GPU_MEMORY_HELP, "SIZE"},
        {"raster", 0, 0, G_OPTION_ARG_FILENAME, &client->raster, RASTER_HELP, "KIND"},
        G_OPTION_ENTRY_NULL,
    };
    g_option_context_add_main_entries(context, entries, NULL);
}

bool options_parse(const struct cli_usage *usage, int argc, char **argv)
{
    g_autofree char *name = g_strconcat("shadecast ", argv[0], NULL);
    g_set_prgname(name);
    g_autoptr(GOptionContext) context = g_option_context_new(usage->arguments);
    g_option_context_set_summary(context, usage->summary);
    g_option_context_add_main_entries(context, usage->entries, NULL);
    struct registry_arguments registry = {0};
    if (usage->registry)
        add_registry_entries(context, &registry);
    if (usage->client)
        add_client_entries(context, usage->client);
    const GOptionEntry positional[] = {
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, usage->positional, NULL, NULL},
        G_OPTION_ENTRY_NULL};
    if (usage->positional)
        g_option_context_add_main_entries(context, positional, NULL);

    g_autoptr(GError) glib_error = NULL;
    struct error error;
    bool valid = (g_option_context_parse(context, &argc, &argv, &glib_error) ||
                  error_set(&error, ERROR_PARAMS, "%s", glib_error->message)) &&
                 (argc <= 1 || error_set(&error, ERROR_PARAMS, "unexpected argument \"%s\"", argv[1])) &&
                 (!usage->registry || store_registry_arguments(&registry, usage->registry, &error));
    if (!valid)
        log_error("%s; see `%s --help`", error.message, name);
    g_free(registry.cache);
    g_free(registry.memory);
    return valid;
}

void options_free(const GOptionEntry *entries)
{
    for (const GOptionEntry *entry = entries; entry->long_name; entry++)
        if (entry->arg == G_OPTION_ARG_FILENAME || entry->arg == G_OPTION_ARG_STRING)
            g_free(*(char **)entry->arg_data);
        else if (entry->arg == G_OPTION_ARG_FILENAME_ARRAY || entry->arg == G_OPTION_ARG_STRING_ARRAY)
            g_strfreev(*(char ***)entry->arg_data);
}

int cli_report_error(const struct error *error)
{
    log_error("%s", error->message);
    return EXIT_FAILURE;
}
