#include "server/commands/study/study.h"

#include <math.h>
#include <stdio.h>

#include "server/analysis/study_methods/study_methods.h"
#include "server/cli/base_view.h"
#include "server/cli/commands.h"
#include "server/cli/merged_scene.h"
#include "server/cli/options.h"
#include "server/commands/study/output_directory.h"
#include "server/storage/data_directory.h"

#define SUMMARY                                                                                              \
    "Writes a sun and daylight study: verdicts, shadow plans, maps, tables, and a report to print.\n"        \
    "With a proposal, it sets the existing site against the proposed one. Options add to a study file.\n"    \
    "Positions are in metres: X is east, and Z is south, so Z is minus a map's northing; but see --map.\n"   \
    "With --url, MODEL and --proposal name scenes that the server has."

#define TEXT_OPTION(name, member, help, value)                                                               \
    {                                                                                                        \
        name, 0, 0, G_OPTION_ARG_FILENAME, &study.member, help, value                                        \
    }
#define LIST_OPTION(name, member, help, value)                                                               \
    {                                                                                                        \
        name, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &study.member, help, value                                  \
    }
#define NUMBER_OPTION(name, member, help, value)                                                             \
    {                                                                                                        \
        name, 0, 0, G_OPTION_ARG_DOUBLE, &study.member, help, value                                          \
    }
#define FLAG_OPTION(name, member, help)                                                                      \
    {                                                                                                        \
        name, 0, 0, G_OPTION_ARG_NONE, &study.member, help, NULL                                             \
    }

static int run_input(struct study_input *input, const struct study_options *options,
                     struct client_options *client_options)
{
    g_autofree char *directory = options->output_directory ? g_strdup(options->output_directory)
                                                           : g_strconcat(input->name, "-study", NULL);
    struct error error;
    if (!options->overwrite && !output_directory_check(directory, &error))
        return cli_report_error(&error);
    client_options->models = g_strdupv((char **)input->models->pdata);
    struct client *client = client_open(client_options, &error);
    bool succeeded = client && study_run_command(input, client, directory, options->overwrite, &error);
    client_close(client);
    if (!succeeded) {
        study_options_explain_error(options, &error);
        return cli_report_error(&error);
    }
    g_autofree char *report = g_build_filename(directory, STUDY_REPORT, NULL);
    puts(report);
    return EXIT_SUCCESS;
}

/* With `merge`, or if the only model is a directory, replaces the models in `options->paths` by a scene file
 * with a layer for each. The private server cannot merge them, because it also gets the proposals. */
static bool merge_models(struct study_options *options, bool merge,
                         const struct client_options *client_options, struct error *error)
{
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new(), model_paths = g_strv_builder_new();
    for (char **path = options->paths; path && *path; path++)
        g_strv_builder_add(study_is_document_path(*path) ? paths : model_paths, *path);
    g_auto(GStrv) models = g_strv_builder_end(model_paths);
    if (!client_options_check_merge(client_options, models, error))
        return !merge;
    if (!merge && (models[1] || !g_file_test(models[0], G_FILE_TEST_IS_DIR)))
        return true;
    g_autofree char *data_directory = data_directory_open(client_options->data, error);
    g_autofree char *scene_file =
        data_directory ? merged_scene_write_file(data_directory, models, error) : NULL;
    if (!scene_file)
        return false;
    g_strv_builder_add(paths, scene_file);
    g_strfreev(options->paths);
    options->paths = g_strv_builder_end(paths);
    return true;
}

static int run_options(struct study_options *options, bool merge, struct client_options *client_options)
{
    struct error error;
    if (!merge_models(options, merge, client_options, &error)) {
        cli_report_error(&error);
        return EXIT_USAGE;
    }
    struct study_input input;
    int status = EXIT_USAGE;
    if (study_input_init(&input, options, &error) &&
        study_validate_document(input.document, input.name, &error)) {
        status = run_input(&input, options, client_options);
    } else {
        study_options_explain_error(options, &error);
        cli_report_error(&error);
    }
    study_input_clear(&input);
    return status;
}

int cli_run_study(int argc, char **argv)
{
    struct study_options study = {.rotation = NAN,
                                  .required_hours = NAN,
                                  .required_percent = NAN,
                                  .step_minutes = NAN,
                                  .min_elevation = NAN,
                                  .width = NAN};
    struct client_options client = {0};
    gboolean merge = FALSE;
    const GOptionEntry entries[] = {
        {"merge", 0, 0, G_OPTION_ARG_NONE, &merge, MERGE_HELP, NULL},
        TEXT_OPTION("zone", zone, "The site's time zone, such as Europe/Amsterdam (required)", "ZONE"),
        TEXT_OPTION("site", site,
                    "Where the model lies, unless it says so itself, and the azimuth of true north in it",
                    "LAT,LON[,NORTH]"),
        TEXT_OPTION("standard", standard,
                    "The criteria: bre209, en17037, tno-light, tno-strict, ceqr, or a JSON file", "NAME"),
        TEXT_OPTION("dates", dates,
                    "Days, or ranges such as 2027-06-01..2027-08-31 (the standard's, or this year's 21 "
                    "March, June and December)",
                    "DATE,..."),
        TEXT_OPTION("times", times, "Local times of the plans (9:00,12:00,15:00)", "TIME,..."),
        TEXT_OPTION("box", box, "Propose a plain box", "WIDTH,DEPTH,HEIGHT"),
        TEXT_OPTION("proposal", proposal, "Propose a model", "MODEL"),
        TEXT_OPTION("layer", layer, "Propose a layer of a scene file", "NAME"),
        TEXT_OPTION("at", at, "The centre of the proposal's base; without Y it stands on the ground",
                    "X[,Y],Z"),
        NUMBER_OPTION("turn", rotation, "Turn the proposal clockwise", "DEGREES"),
        LIST_OPTION("remove", removed_ids, "An object that the proposal demolishes; may be repeated", "ID"),
        LIST_OPTION("remove-at", removal_positions, "The same, for the building at a position", "X,Z"),
        LIST_OPTION("area", areas, "A park or garden to give figures for; may be repeated",
                    "\"NAME: X,Z X,Z X,Z ...\""),
        LIST_OPTION("areas", area_files, "Areas from GeoJSON, WKT or CSV", "FILE"),
        LIST_OPTION("windows", window_files, "Windows from CSV or GeoJSON", "FILE"),
        TEXT_OPTION("weather", weather, "An EPW file, for probable sunlight hours", "FILE"),
        FLAG_OPTION("map", uses_map_axes,
                    "Read --at, --remove-at, --area and --frame as EASTING,NORTHING[,HEIGHT]"),
        NUMBER_OPTION("hours", required_hours, "The test without a standard: hours of sun in a day (2)",
                      "HOURS"),
        NUMBER_OPTION("share", required_percent,
                      "The test without a standard: how much of an area must get them (50)", "PERCENT"),
        NUMBER_OPTION("min-elevation", min_elevation, "A lower sun does not count (0)", "DEGREES"),
        NUMBER_OPTION("step", step_minutes, "The step in which hours are counted (10)", "MINUTES"),
        FLAG_OPTION("roofs", roofs, "Map the hours on roofs and treetops, not on the ground beneath"),
        TEXT_OPTION(
            "frame", frame,
            "The plans' centre and width (around the proposal, areas and windows, or the whole model)",
            "X,Z,WIDTH"),
        NUMBER_OPTION("width", width, "The width of each plan (1600)", "PIXELS"),
        TEXT_OPTION("view", view, "Further settings, such as model, layers, ground or period", "JSON"),
        TEXT_OPTION("title", title, "The report's heading", "TEXT"),
        TEXT_OPTION("author", author, "The report's author", "TEXT"),
        TEXT_OPTION("out", output_directory,
                    "The output directory (the study's or the scene's name with -study)", "DIR"),
        FLAG_OPTION("overwrite", overwrite, "Also replace files there that no study wrote"),
        {NULL, 0, 0, 0, NULL, NULL, NULL},
    };
    struct cli_usage usage = {.arguments = "MODEL... | FILE.study.json [MODEL]...",
                              .summary = SUMMARY,
                              .entries = entries,
                              .client = &client,
                              .positional = &study.paths};
    int status = options_parse(&usage, argc, argv) ? run_options(&study, merge, &client) : EXIT_USAGE;
    options_free(entries);
    client_options_clear(&client);
    g_strfreev(study.paths);
    return status;
}
