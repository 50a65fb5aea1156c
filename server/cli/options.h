/* Argument parsing and error reporting shared by all commands. */
#pragma once

#include <glib.h>

#include "common/base/error.h"
#include "server/client/client.h"

enum { EXIT_USAGE = 2 };

#define GPU_HELP "The device: an index or UUID from `shadecast doctor`, or \"software\""
#define GPU_MEMORY_HELP "The most GPU memory for geometry and textures (2.5G, the most that is addressable)"
#define RASTER_HELP "The rasteriser: auto (by the device and its driver), compute or fixed"

struct cli_usage {
    const char *arguments; /* "[MODEL]...", or NULL if the command takes none */
    const char *summary;
    const GOptionEntry *entries;
    /* If not NULL, enables and receives the server selection options. */
    struct client_options *client;
    /* If not NULL, enables and receives the import limit options. */
    struct scene_registry_options *registry;
    char ***positional; /* receives an array to free with g_strfreev(), or NULL if there are none */
};

/* Logs an error and returns false if the command line is invalid. --help prints the usage and exits. */
bool options_parse(const struct cli_usage *usage, int argc, char **argv);

/* Parses a byte count with an optional K, M, G or T suffix (powers of 1024). A NULL `text` leaves `bytes`
 * unchanged. */
bool options_parse_size(const char *option, const char *text, int64_t *bytes, struct error *error);
bool options_check_range(const char *option, double value, double min, double max, struct error *error);

/* Frees the strings that parsing has stored through `entries`. */
void options_free(const GOptionEntry *entries);

/* Logs the error and returns EXIT_FAILURE. */
int cli_report_error(const struct error *error);
