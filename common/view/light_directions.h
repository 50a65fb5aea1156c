/* The weighted directions over which an accumulated output sums. Computing them can take a second, so a
 * worker thread does it, and attaches the result to the view. Thread-safe. */
#pragma once

#include "common/view/sun.h"

/* Everything that determines the directions. Members that the output does not use are zero. */
struct direction_key {
    enum render_output output;
    struct sun_period period; /* `start` and `end` are NaN for a whole year of weather */
    struct site site;
    char weather[NAME_SIZE];
};

/* Immutable and reference-counted. */
struct light_directions {
    struct direction_key key;
    struct sun_step *steps;
    size_t step_count;
    char weather_hash[CONTENT_HASH_SIZE]; /* of the content of `key.weather`, if there is one */
};

/* Takes ownership of `steps`. `weather_hash` is "" if `key` has no weather. */
struct light_directions *light_directions_create(const struct direction_key *key, struct sun_step *steps,
                                                 size_t step_count, const char *weather_hash);
/* Both accept NULL. */
struct light_directions *light_directions_ref(struct light_directions *directions);
void light_directions_unref(struct light_directions *directions);

bool direction_key_is_equal(const struct direction_key *a, const struct direction_key *b);
/* Whether the directions need a weather file, or more than about half a millisecond. */
bool direction_key_is_expensive(const struct direction_key *key);
/* For any output but OUTPUT_IRRADIATION. Free the result with g_free. */
struct sun_step *direction_key_compute_steps(const struct direction_key *key, size_t *count);

/* Returns direction `index` of `count`, which divide the sky into equal solid angles (a Fibonacci lattice).
 */
struct sun_angles sky_get_lattice_direction(size_t index, size_t count);
