/* `timelapse`: a day, a year or a camera path, as a video. */
#include "server/commands/timelapse/timelapse.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/model_formats.h"
#include "common/view/view.h"
#include "server/cli/base_view.h"
#include "server/cli/commands.h"
#include "server/cli/options.h"
#include "server/commands/shared/import_warnings.h"
#include "server/commands/shared/site_option.h"
#include "server/commands/shared/views_file.h"
#include "server/commands/timelapse/keyframes.h"
#include "server/commands/timelapse/schedule.h"

#define SUMMARY                                                                                              \
    "Writes a video of MODEL: the shadows of a day or a year (with --zone), a flight through views, or "     \
    "both.\n"                                                                                                \
    "MP4 and WebM need the program ffmpeg; animated WebP does not."

/* The frames are compressed again, so they are captured above the default quality, but still in 4:2:0. */
enum { CAPTURE_QUALITY = 92 };
enum { DEFAULT_STEP_MINUTES = 1, DEFAULT_SEGMENT_SECONDS = 4 };

struct timelapse_arguments {
    char *output_path, *views, *site, *settings, *size;
    char **saved_names, **scenes;
    double fps, segment_seconds;
    gboolean has_stamp, overwrite;
    struct schedule_options schedule;
    struct client_options client;
};

/* Rejects the options that would have no effect, and sets --step and --seconds to their defaults if NAN. */
static bool complete_arguments(struct timelapse_arguments *arguments, json_t *settings, struct error *error)
{
    struct schedule_options *schedule = &arguments->schedule;
    bool has_day = schedule->date || schedule->from || schedule->to || !isnan(schedule->step_minutes);
    bool has_path = arguments->views || arguments->saved_names;
    if (!arguments->output_path)
        return error_set(error, ERROR_PARAMS, "timelapse needs --out FILE, ending in .mp4, .webm or .webp");
    if (!schedule->zone && (has_day || schedule->year || schedule->time || !has_path))
        return error_set(error, ERROR_PARAMS,
                         "a day or a year needs the site's time zone, such as --zone Europe/Amsterdam");
    if (schedule->year ? has_day : schedule->time != NULL)
        return error_set(error, ERROR_PARAMS,
                         "give either --date, --from, --to and --step for a day, or --year and --time");
    if (arguments->views && arguments->saved_names)
        return error_set(error, ERROR_PARAMS, "--views and --saved are mutually exclusive");
    if (schedule->zone && !isnan(arguments->segment_seconds))
        return error_set(
            error, ERROR_PARAMS,
            "--seconds is for a path without --zone; --step and --fps set the duration of a day");
    json_t *sun = json_object_get(settings, "sun");
    if (schedule->zone &&
        (json_is_number(json_object_get(sun, "azimuth")) ||
         json_is_number(json_object_get(sun, "elevation")) || json_is_string(json_object_get(sun, "time"))))
        return error_set(
            error, ERROR_PARAMS,
            "--zone sets the sun of each frame, so --set cannot have sun.time, sun.azimuth or sun.elevation");
    if (isnan(schedule->step_minutes))
        schedule->step_minutes = DEFAULT_STEP_MINUTES;
    if (isnan(arguments->segment_seconds))
        arguments->segment_seconds = DEFAULT_SEGMENT_SECONDS;
    return options_check_range("--fps", arguments->fps, 0.1, 120, error) &&
           options_check_range("--step", schedule->step_minutes, 0.05, 720, error) &&
           options_check_range("--seconds", arguments->segment_seconds, 0.1, 3600, error);
}

/* Returns a new array of the path's views. --set, --size and --site override a saved view, which is complete.
 */
static json_t *load_views(const struct timelapse_arguments *arguments, struct client *client, json_t *base,
                          struct error *error)
{
    if (arguments->views)
        return views_file_read_all(arguments->views, base, error);
    if (!arguments->saved_names)
        return json_pack("[O]", base);
    json_auto_t *views = json_array();
    for (char **name = arguments->saved_names; *name; name++) {
        json_auto_t *saved = client_call(client, "saved.get", json_pack("{ss}", "name", *name), NULL, error);
        if (!saved)
            return NULL;
        view_update_json(json_object_get(saved, "view"), base);
        json_array_append(views, json_object_get(saved, "view"));
    }
    return json_incref(views);
}

static bool resolve_keyframes(struct client *client, json_t *views, json_t *keyframes, struct error *error)
{
    for (size_t i = 0; i < json_array_size(views); i++) {
        json_t *params = json_pack("{sO}", "view", json_array_get(views, i));
        if (json_array_append_new(keyframes, client_call(client, "view.resolve", params, NULL, error)) != 0)
            return json_array_size(views) > 1 &&
                   error_set(error, error->code, "view %zu of the path: %s", i + 1, error->message);
    }
    json_auto_t *info =
        client_call(client, "scene.info", json_pack("{sO}", "view", json_array_get(views, 0)), NULL, error);
    import_warnings_log(json_string_value(json_object_get(info, "name")), json_object_get(info, "report"));
    return info && keyframes_validate(keyframes, error);
}

/* A video has one scene, so a MODEL after the first would be missing from it unless a view names it. */
static bool check_models_used(const struct timelapse_arguments *arguments, json_t *keyframes,
                              struct error *error)
{
    if (!arguments->scenes || arguments->client.merge)
        return true;
    for (char **model = arguments->scenes + 1; *model; model++) {
        g_autofree char *name = model_get_scene_name(*model);
        if (!g_file_test(*model, G_FILE_TEST_IS_DIR) && !keyframes_use_scene(keyframes, name))
            return error_set(error, ERROR_PARAMS,
                             "no view shows %s; give --merge to make one scene of all models", *model);
    }
    return true;
}

static bool render_video(const struct timelapse_arguments *arguments, struct client *client, json_t *base,
                         struct video_writer *writer, struct error *error)
{
    json_auto_t *views = load_views(arguments, client, base, error);
    json_auto_t *keyframes = json_array();
    if (!views || !resolve_keyframes(client, views, keyframes, error) ||
        !check_models_used(arguments, keyframes, error))
        return false;
    json_auto_t *times = NULL;
    size_t segment_count = json_array_size(keyframes) - 1;
    if (arguments->schedule.zone) {
        json_t *site = json_object_get(json_object_get(json_array_get(keyframes, 0), "resolved"), "site");
        times = schedule_create(&arguments->schedule, client, site, error);
        if (!times)
            return false;
    } else if (segment_count == 0) {
        return error_set(error, ERROR_PARAMS,
                         "a path needs at least two views; for a day from one view, give --zone");
    }
    struct timelapse_plan plan = {
        .keyframes = keyframes,
        .times = times,
        .has_caption = arguments->has_stamp,
        .frame_count = times ? json_array_size(times)
                             : segment_count * (size_t)ceil(arguments->segment_seconds * arguments->fps) + 1};
    if (!timelapse_render(client, &plan, writer, error) || !video_writer_finish(writer, error))
        return false;
    printf("%s: %zu frames, %.1f s\n", arguments->output_path, plan.frame_count,
           (double)plan.frame_count / arguments->fps);
    return true;
}

static int run_timelapse_command(struct timelapse_arguments *arguments)
{
    struct error error;
    json_auto_t *settings =
        base_view_create(arguments->settings, arguments->size, arguments->scenes, &arguments->client, &error);
    if (!settings || !site_option_apply(settings, arguments->site, &error) ||
        !complete_arguments(arguments, settings, &error)) {
        cli_report_error(&error);
        return EXIT_USAGE;
    }
    json_auto_t *base = json_pack("{s{si}}", "image", "quality", CAPTURE_QUALITY);
    json_object_update_recursive(base, settings);

    struct video_writer *writer =
        video_writer_open(arguments->output_path, arguments->fps, arguments->overwrite, &error);
    struct client *client = writer ? client_open(&arguments->client, &error) : NULL;
    bool succeeded = client && render_video(arguments, client, base, writer, &error);
    video_writer_close(writer);
    client_close(client);
    return succeeded ? EXIT_SUCCESS : cli_report_error(&error);
}

int cli_run_timelapse(int argc, char **argv)
{
    struct timelapse_arguments arguments = {.fps = 30, .segment_seconds = NAN, .schedule.step_minutes = NAN};
    struct schedule_options *schedule = &arguments.schedule;
    const GOptionEntry entries[] = {
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &arguments.output_path, "The video: .mp4, .webm or .webp",
         "FILE"},
        {"merge", 0, 0, G_OPTION_ARG_NONE, &arguments.client.merge, MERGE_HELP, NULL},
        {"zone", 0, 0, G_OPTION_ARG_STRING, &schedule->zone, "The site's time zone, such as Europe/Amsterdam",
         "ZONE"},
        {"site", 0, 0, G_OPTION_ARG_STRING, &arguments.site, SITE_HELP, "LAT,LON[,NORTH]"},
        {"date", 0, 0, G_OPTION_ARG_STRING, &schedule->date, "The day, such as 2027-06-21 (today)", "DATE"},
        {"from", 0, 0, G_OPTION_ARG_STRING, &schedule->from, "Its first local time (sunrise)", "TIME"},
        {"to", 0, 0, G_OPTION_ARG_STRING, &schedule->to, "Its last local time (sunset)", "TIME"},
        {"step", 0, 0, G_OPTION_ARG_DOUBLE, &schedule->step_minutes, "The time between its frames (1)",
         "MINUTES"},
        {"year", 0, 0, G_OPTION_ARG_INT, &schedule->year,
         "Instead of a day: a frame for each day of this year", "YEAR"},
        {"time", 0, 0, G_OPTION_ARG_STRING, &schedule->time, "Their local time, as on 1 January (12:00)",
         "TIME"},
        {"saved", 0, 0, G_OPTION_ARG_STRING_ARRAY, &arguments.saved_names,
         "A saved view to fly through; may be repeated", "NAME"},
        {"views", 0, 0, G_OPTION_ARG_FILENAME, &arguments.views,
         "The views to fly through, one JSON object a line", "FILE"},
        {"seconds", 0, 0, G_OPTION_ARG_DOUBLE, &arguments.segment_seconds,
         "The time from one view to the next, without --zone (4)", "SECONDS"},
        {"fps", 0, 0, G_OPTION_ARG_DOUBLE, &arguments.fps, "Frames a second (30)", "RATE"},
        {"stamp", 0, 0, G_OPTION_ARG_NONE, &arguments.has_stamp,
         "Draw the date and time, or else the sun's angles, into each frame", NULL},
        {"size", 0, 0, G_OPTION_ARG_FILENAME, &arguments.size, SIZE_HELP, "WxH"},
        {"set", 0, 0, G_OPTION_ARG_FILENAME, &arguments.settings, SET_HELP, "JSON"},
        {"overwrite", 0, 0, G_OPTION_ARG_NONE, &arguments.overwrite, "Replace FILE if it exists", NULL},
        G_OPTION_ENTRY_NULL,
    };
    const struct cli_usage usage = {.arguments = "[MODEL]...",
                                    .summary = SUMMARY,
                                    .entries = entries,
                                    .client = &arguments.client,
                                    .positional = &arguments.scenes};
    int status = options_parse(&usage, argc, argv) ? run_timelapse_command(&arguments) : EXIT_USAGE;
    options_free(entries);
    g_strfreev(arguments.scenes);
    client_options_clear(&arguments.client);
    return status;
}
