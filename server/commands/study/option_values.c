#include "server/commands/study/option_values.h"

#include <math.h>

#include "common/base/datetime.h"
#include "common/base/limits.h"
#include "common/view/view.h"
#include "server/commands/shared/site_option.h"

#define MIN_WIDTH 400

static json_t *get_member(json_t *parent, const char *name, json_t *(*create)(void))
{
    json_t *member = json_object_get(parent, name);
    if (!member || json_is_null(member))
        json_object_set_new(parent, name, create());
    return json_object_get(parent, name);
}

json_t *document_get_object(json_t *parent, const char *name)
{
    return get_member(parent, name, json_object);
}

json_t *document_get_array(json_t *parent, const char *name)
{
    return get_member(parent, name, json_array);
}

/* Parses comma-separated numbers. Returns their count, or 0 if there are more than three or one is invalid.
 */
static int parse_numbers(const char *text, double numbers[3])
{
    g_auto(GStrv) parts = g_strsplit(text, ",", -1);
    int count = 0;
    for (; parts[count]; count++) {
        char *end, *part = g_strstrip(parts[count]);
        double number = g_ascii_strtod(part, &end);
        if (count == 3 || end == part || *end || !isfinite(number))
            return 0;
        numbers[count] = number;
    }
    return count;
}

static double get_northing(const struct study_options *options, double value)
{
    return options->uses_map_axes ? value : 0 - value;
}

static bool check_utf8(const struct study_options *options, struct error *error)
{
    g_autofree char *areas = options->areas ? g_strjoinv(" ", options->areas) : NULL;
    g_autofree char *ids = options->removed_ids ? g_strjoinv(" ", options->removed_ids) : NULL;
    const char *texts[][2] = {{"--title", options->title}, {"--author", options->author},
                              {"--zone", options->zone},   {"--dates", options->dates},
                              {"--times", options->times}, {"--layer", options->layer},
                              {"--area", areas},           {"--remove", ids}};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (texts[i][1] && !g_utf8_validate(texts[i][1], -1, NULL))
            return error_set(error, ERROR_PARAMS, "%s must be valid UTF-8", texts[i][0]);
    return true;
}

static bool apply_numbers(json_t *document, const struct study_options *options, struct error *error)
{
    json_t *period = document_get_object(document_get_object(document, "view"), "period");
    json_t *plans = document_get_object(document, "plans");
    const struct {
        const char *option, *field;
        json_t *parent;
        double value, min, max;
    } numbers[] = {
        {"--hours", "hours", document, options->required_hours, 0, 24},
        {"--share", "share", document, options->required_percent, 0, 100},
        {"--step", "step_minutes", period, options->step_minutes, 1, 240},
        {"--min-elevation", "min_elevation", period, options->min_elevation, 0, 90},
        {"--width", "width", plans, options->width, MIN_WIDTH, LIMIT_IMAGE_SIDE},
        {"--turn", NULL, NULL, options->rotation, -360, 360},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        if (numbers[i].value < numbers[i].min || numbers[i].value > numbers[i].max)
            return error_set(error, ERROR_PARAMS, "%s takes a number from %g to %g, not %g",
                             numbers[i].option, numbers[i].min, numbers[i].max, numbers[i].value);
        if (!isnan(numbers[i].value) && numbers[i].field)
            json_object_set_new(numbers[i].parent, numbers[i].field, number_to_json(numbers[i].value));
    }
    if (options->roofs)
        json_object_set_new(plans, "roofs", json_true());
    double frame[3];
    if (options->frame && (parse_numbers(options->frame, frame) != 3 || frame[2] <= 0))
        return error_set(error, ERROR_PARAMS,
                         "--frame takes X,Z,WIDTH in metres (the plans' centre and width), not \"%s\"",
                         options->frame);
    if (options->frame)
        json_object_set_new(plans, "frame",
                            vector_to_json((double[]){frame[0], get_northing(options, frame[1]), frame[2]}));
    return true;
}

/* Parses "NAME: X,Z X,Z X,Z". The name is optional. */
static bool append_area(json_t *areas, const char *text, const struct study_options *options,
                        struct error *error)
{
    const char *colon = strrchr(text, ':');
    g_autofree char *name = colon ? g_strstrip(g_strndup(text, colon - text)) : NULL;
    json_t *ring = json_array();
    if (json_array_append_new(areas, json_pack("{ss* s[o]}", "name", name, "rings", ring)) != 0)
        return error_set(error, ERROR_PARAMS, "--area needs the study's areas to be an array");
    g_auto(GStrv) vertices =
        g_regex_split_simple("(?<![\\s,])\\s+(?![\\s,])", colon ? colon + 1 : text, 0, 0);
    for (char **vertex = vertices; *vertex; vertex++) {
        double point[3];
        if (!*g_strstrip(*vertex))
            continue;
        if (parse_numbers(*vertex, point) != 2)
            return error_set(error, ERROR_PARAMS,
                             "--area takes \"NAME: X,Z X,Z X,Z ...\", and \"%s\" is not an X,Z pair",
                             *vertex);
        json_array_append_new(ring, json_pack("[ff]", point[0], get_northing(options, point[1])));
    }
    return true;
}

/* Returns a new addition for --box, --proposal or --layer, or NULL. */
static json_t *create_addition(const struct study_options *options, struct error *error)
{
    json_auto_t *addition = json_pack("{ss* so*}", "layer", options->layer, "turn",
                                      isnan(options->rotation) ? NULL : json_real(options->rotation));
    double numbers[3];
    if (options->box &&
        (parse_numbers(options->box, numbers) != 3 || fmin(fmin(numbers[0], numbers[1]), numbers[2]) <= 0)) {
        error_set(error, ERROR_PARAMS, "--box takes WIDTH,DEPTH,HEIGHT in metres, each above 0, not \"%s\"",
                  options->box);
        return NULL;
    }
    if (options->box)
        json_object_set_new(addition, "box", vector_to_json(numbers));
    if (options->proposal)
        json_object_set_new(addition, "scene", json_string_nocheck(options->proposal));
    int count = options->at ? parse_numbers(options->at, numbers) : 0;
    if (count < 2 && (options->at || options->box)) {
        error_set(error, ERROR_PARAMS,
                  options->at ? "--at takes X,Z or X,Y,Z in metres, not \"%s\""
                              : "--box needs --at X,Z, the centre of its base",
                  options->at);
        return NULL;
    }
    if (count == 2)
        json_object_set_new(addition, "at", json_pack("[ff]", numbers[0], get_northing(options, numbers[1])));
    else if (count == 3)
        json_object_set_new(addition, "at",
                            vector_to_json(options->uses_map_axes
                                               ? numbers
                                               : (double[]){numbers[0], 0 - numbers[2], numbers[1]}));
    return json_incref(addition);
}

/* The options make one more scenario. */
static bool append_scenario(json_t *document, const struct study_options *options, struct error *error)
{
    int source_count = !!options->box + !!options->proposal + !!options->layer;
    if (source_count > 1)
        return error_set(error, ERROR_PARAMS, "--box, --proposal and --layer are mutually exclusive");
    if (source_count == 0 && (options->at || fabs(options->rotation) > 0))
        return error_set(error, ERROR_PARAMS, "--at and --turn require --box, --proposal or --layer");
    if (source_count == 0 && !options->removed_ids && !options->removal_positions)
        return true;
    json_auto_t *scenario = json_object();
    json_array_append(document_get_array(document, "scenarios"), scenario);
    for (char **id = options->removed_ids; id && *id; id++)
        json_array_append_new(document_get_array(scenario, "remove"), json_string(*id));
    return source_count == 0 ||
           json_array_append_new(document_get_array(scenario, "add"), create_addition(options, error)) == 0;
}

/* A period within a day becomes that date and a time range, and whole days a range of dates. */
static bool convert_period(json_t *document, const struct view_period *period, struct error *error)
{
    const char *zone_name = json_string_value(json_object_get(document, "zone"));
    g_autoptr(GTimeZone) zone = datetime_find_zone(zone_name ? zone_name : "", error);
    if (!zone)
        return false;
    bool has_both_ends = *period->start.text && *period->end.text;
    g_autoptr(GDateTime) start = datetime_convert_to_zone(period->start.timestamp, zone);
    g_autoptr(GDateTime) last = datetime_convert_to_zone(period->end.timestamp - 1, zone);
    g_autoptr(GDateTime) end = datetime_convert_to_zone(period->end.timestamp, zone);
    g_autofree char *first_day = g_date_time_format(start, "%F"), *last_day = g_date_time_format(last, "%F");
    g_autofree char *start_time = g_date_time_format(start, "%T"), *end_time = g_date_time_format(end, "%T");
    bool ends_at_midnight = g_str_equal(end_time, "00:00:00");
    bool is_whole_days = g_str_equal(start_time, "00:00:00") && ends_at_midnight;
    if (!has_both_ends || (!is_whole_days && !g_str_equal(first_day, last_day)))
        return error_set(
            error, ERROR_PARAMS,
            "--view: period.start and period.end must both lie in one local day, or both at midnight; use "
            "--dates for the days, and --min-elevation to leave out a low sun");
    if (!is_whole_days)
        json_object_set_new(document, "time_range",
                            json_pack("[ss]", start_time, ends_at_midnight ? "23:59:59" : end_time));
    if (json_array_size(json_object_get(document, "dates")) == 0)
        json_object_set_new(document, "dates", json_pack("[o]", json_sprintf("%s..%s", first_day, last_day)));
    return true;
}

static bool apply_view(json_t *document, const struct study_options *options, struct error *error)
{
    json_t *view = document_get_object(document, "view");
    if (options->view) {
        json_error_t json_error;
        json_auto_t *patch = json_loads(options->view, 0, &json_error);
        if (!patch)
            return error_set(error, ERROR_PARAMS, "--view is not JSON: %s", json_error.text);
        struct view parsed;
        if (!view_merge_patch(&parsed, NULL, patch, "default", error))
            return error_set(error, error->code, "--view: %s", error->message);
        struct view_period period = parsed.period;
        view_clear(&parsed);
        if ((*period.start.text || *period.end.text) && !convert_period(document, &period, error))
            return false;
        json_object_update_recursive(view, patch);
    }
    return site_option_apply(view, options->site, error);
}

static bool apply_texts(json_t *document, const struct study_options *options, struct error *error)
{
    const char *texts[][2] = {
        {"title", options->title}, {"author", options->author}, {"zone", options->zone}};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (texts[i][1])
            json_object_set_new(document, texts[i][0], json_string(texts[i][1]));
    const char *lists[][2] = {{"dates", options->dates}, {"times", options->times}};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        g_auto(GStrv) items = lists[i][1] ? g_strsplit(lists[i][1], ",", -1) : NULL;
        if (items)
            json_object_set_new(document, lists[i][0], json_array());
        for (char **item = items; item && *item; item++)
            json_array_append_new(json_object_get(document, lists[i][0]), json_string(g_strstrip(*item)));
    }
    if (options->dates && !*options->dates)
        return error_set(error, ERROR_PARAMS, "--dates is empty");
    return json_is_string(json_object_get(document, "zone")) ||
           error_set(error, ERROR_PARAMS,
                     "the site's time zone is required, such as --zone Europe/Amsterdam");
}

bool study_apply_options(json_t *document, const struct study_options *options, struct error *error)
{
    if (!check_utf8(options, error) || !apply_texts(document, options, error) ||
        !apply_view(document, options, error) || !apply_numbers(document, options, error))
        return false;
    for (char **area = options->areas; area && *area; area++)
        if (!append_area(document_get_array(document, "areas"), *area, options, error))
            return false;
    return append_scenario(document, options, error);
}

bool study_parse_removal_positions(json_t *positions, const struct study_options *options,
                                   struct error *error)
{
    for (char **text = options->removal_positions; text && *text; text++) {
        double point[3];
        if (parse_numbers(*text, point) != 2)
            return error_set(error, ERROR_PARAMS, "--remove-at takes X,Z in metres, not \"%s\"", *text);
        json_array_append_new(positions, json_pack("[ff]", point[0], 0 - get_northing(options, point[1])));
    }
    return true;
}

void study_options_explain_error(const struct study_options *options, struct error *error)
{
    if ((options->dates && g_str_has_prefix(error->message, "dates: ")) ||
        (options->times && g_str_has_prefix(error->message, "times: ")) ||
        (options->areas && !options->area_files && g_str_has_prefix(error->message, "area ")))
        error_set(error, error->code, "--%s", error->message);
    if (!options->uses_map_axes && (options->at || options->areas || options->frame) &&
        g_str_has_suffix(error->message, "wrong sign"))
        error_set(error, error->code,
                  "%s. On the command line Z is minus the northing, unless you give --map", error->message);
}
