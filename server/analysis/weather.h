/* A year of hourly solar radiation, read from an EnergyPlus weather (EPW) file. Thread-safe. */
#pragma once

#include <jansson.h>

#include "common/base/error.h"
#include "common/view/scene_metadata.h"

#define WEATHER_HOUR_COUNT 8760 /* 29 February repeats the 28th */
/* A common year, for computations that have no year of their own: 2022-01-01T00:00:00Z. */
#define WEATHER_YEAR_START 1640995200.0

struct weather {
    char location[NAME_SIZE];
    char hash[CONTENT_HASH_SIZE]; /* of the numbers below; set by weather_load */
    double latitude, longitude;
    double time_offset;                /* seconds from the start of an hour as labeled to its start in UTC */
    char timing_note[256];             /* why `time_offset` differs from the header's time zone, or "" */
    float direct[WEATHER_HOUR_COUNT];  /* direct normal irradiance, W/m² */
    float diffuse[WEATHER_HOUR_COUNT]; /* diffuse horizontal irradiance, W/m² */
};

/* Free each result with g_free. An ERROR_PARAMS names the line. */
struct weather *weather_parse_epw(const char *text, size_t size, struct error *error);

/* These do blocking I/O in the data directory. */
struct weather *weather_load(const char *data_directory, const char *name, struct error *error);
bool weather_store(const char *data_directory, const char *name, const struct weather *weather, bool replace,
                   struct error *error);
bool weather_delete(const char *data_directory, const char *name, struct error *error);
/* Returns a new array of what weather_describe returns. */
json_t *weather_list(const char *data_directory);

/* Returns a new {name, location, latitude, longitude, warnings}. */
json_t *weather_describe(const struct weather *weather, const char *name);
