#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "common/base/version.h"
#include "server/cli/commands.h"
#include "server/cli/options.h"

static const struct cli_command {
    const char *name, *summary;
    int (*run)(int argc, char **argv);
} COMMANDS[] = {
    {"serve", "Serve scenes to browsers and scripts", cli_run_serve},
    {"capture", "Render a file of views to a directory of images", cli_run_capture},
    {"bench", "Measure frames a second, latency and each stage's time", cli_run_bench},
    {"study", "Write a sun study: plans, maps of sun hours and a report", cli_run_study},
    {"timelapse", "Write a video of a day, a year or a camera path", cli_run_timelapse},
    {"import", "Prepare models ahead of time", cli_run_import},
    {"doctor", "List the GL devices and render a test frame", cli_run_doctor},
};

static void print_help(FILE *stream)
{
    (void)fputs("Usage:\n  shadecast COMMAND [OPTION...]\n\n"
                "A GPU render server for sun shadows on city-sized scenes.\n\nCommands:\n",
                stream);
    for (size_t i = 0; i < G_N_ELEMENTS(COMMANDS); i++)
        (void)fprintf(stream, "  %-11s%s\n", COMMANDS[i].name, COMMANDS[i].summary);
    (void)fputs(
        "\n`shadecast COMMAND --help` lists a command's options, and `shadecast --version` the version.\n",
        stream);
}

int main(int argc, char **argv)
{
    (void)setlocale(LC_CTYPE, "C.UTF-8"); /* for GLib's text; numbers stay in the C locale */
    (void)signal(SIGPIPE, SIG_IGN);
    json_object_seed(0); /* before other threads start, because lazy seeding can race */
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, argv[1])) {
        print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (g_str_equal(argv[1], "--version")) {
        printf("shadecast %s (%s)\n", shadecast_version, shadecast_build);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(COMMANDS); i++)
        if (g_str_equal(argv[1], COMMANDS[i].name))
            return COMMANDS[i].run(argc - 1, argv + 1);
    log_error("unknown command \"%s\"; see `shadecast --help`", argv[1]);
    return EXIT_USAGE;
}
