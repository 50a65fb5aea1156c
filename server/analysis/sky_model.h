/* The directions and weights of each daylight metric. A GArray result is a new array of struct
 * weighted_direction. Thread-safe. */
#pragma once

#include "common/view/light_directions.h"
#include "server/analysis/direction_set.h"
#include "server/analysis/weather.h"

#define MAX_IRRADIATION_DAYS 3660

/* Cosine-weighted. Channel 0 sums to the sky view, and channel 1 to the vertical sky component in percent. */
GArray *sky_model_sample_overcast_sky(void);

/* Cosine-weighted kWh/m²: channel 0 is direct and channel 1 diffuse. `key` gives the site and the period. An
 * absent site is the weather's. Returns NULL if the period is invalid. */
GArray *sky_model_sample_irradiation(const struct weather *weather, const struct direction_key *key,
                                     struct error *error);

/* Percent of the year's hours of sunshine: channel 0 for the year, and channel 1 for the winter half. */
GArray *sky_model_sample_probable_sunlight(const struct weather *weather, const struct direction_key *key,
                                           struct error *error);

/* Computes the directions of any accumulated output, as few as a GPU pass for each allows. May read a weather
 * file from `data_directory`. Returns NULL on failure. */
struct light_directions *sky_model_create_light_directions(const struct direction_key *key,
                                                           const char *data_directory, struct error *error);

/* Returns a new array of what a user should know about applying `weather` at `site`. */
json_t *sky_model_list_weather_warnings(const struct weather *weather, const struct site *site);
