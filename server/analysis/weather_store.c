/* Weather is stored as one record for each name, with the parsed values. */
#include "common/base/limits.h"
#include "server/analysis/weather.h"
#include "server/scene/format.h"
#include "server/storage/records.h"

enum { WEATHER_FORMAT = 1 };

json_t *weather_describe(const struct weather *weather, const char *name)
{
    return json_pack("{ss ss sf sf s[s*]}", "name", name, "location", weather->location, "latitude",
                     weather->latitude, "longitude", weather->longitude, "warnings",
                     *weather->timing_note ? weather->timing_note : NULL);
}

/* One string for each series, in tenths of W/m², which lists parse ten times faster than an array. */
static json_t *encode_series(const float *values)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < WEATHER_HOUR_COUNT; i++)
        g_string_append_printf(text, i ? " %d" : "%d", (int)(values[i] * 10 + 0.5F));
    return json_string(text->str);
}

static bool decode_series(const char *text, float *values)
{
    for (int i = 0; i < WEATHER_HOUR_COUNT; i++) {
        char *end;
        values[i] = (float)g_ascii_strtoll(text, &end, 10) / 10;
        if (end == text)
            return false;
        text = end;
    }
    return !*text;
}

bool weather_store(const char *data_directory, const char *name, const struct weather *weather, bool replace,
                   struct error *error)
{
    if (!record_validate_name(&WEATHER_RECORDS, name, error))
        return false;
    json_auto_t *record =
        json_pack("{si so sf so so}", "format", WEATHER_FORMAT, "summary", weather_describe(weather, name),
                  "time_offset", weather->time_offset, "direct", encode_series(weather->direct), "diffuse",
                  encode_series(weather->diffuse));
    return record_put_within_limit(data_directory, &WEATHER_RECORDS, name, record, replace,
                                   LIMIT_WEATHER_FILES, error);
}

struct weather *weather_load(const char *data_directory, const char *name, struct error *error)
{
    json_auto_t *record = record_get(data_directory, &WEATHER_RECORDS, name, error);
    if (!record)
        return NULL;
    g_autofree struct weather *weather = g_new0(struct weather, 1);
    int format = 0;
    const char *location, *direct, *diffuse;
    json_t *warnings;
    if (json_unpack(record, "{si s{ss sF sF so} sF ss ss}", "format", &format, "summary", "location",
                    &location, "latitude", &weather->latitude, "longitude", &weather->longitude, "warnings",
                    &warnings, "time_offset", &weather->time_offset, "direct", &direct, "diffuse",
                    &diffuse) ||
        format != WEATHER_FORMAT || !decode_series(direct, weather->direct) ||
        !decode_series(diffuse, weather->diffuse)) {
        error_set(error, ERROR_SYSTEM, "the weather file \"%s\" is %s; upload it again", name,
                  format > WEATHER_FORMAT ? "from a newer shadecast" : "damaged");
        return NULL;
    }
    const char *note = json_string_value(json_array_get(warnings, 0));
    g_strlcpy(weather->timing_note, note ? note : "", sizeof weather->timing_note);
    g_strlcpy(weather->location, location, sizeof weather->location);
    g_autofree char *content = g_strdup_printf("%a %a %a\n%s\n%s", weather->latitude, weather->longitude,
                                               weather->time_offset, direct, diffuse);
    format_compute_hash(content, strlen(content), weather->hash);
    return g_steal_pointer(&weather);
}

bool weather_delete(const char *data_directory, const char *name, struct error *error)
{
    return record_delete(data_directory, &WEATHER_RECORDS, name, error);
}

static void *get_summary(json_t *record, G_GNUC_UNUSED const char *data_directory)
{
    return json_incref(json_object_get(record, "summary"));
}

json_t *weather_list(const char *data_directory)
{
    return record_list_json(data_directory, &WEATHER_RECORDS, get_summary);
}
