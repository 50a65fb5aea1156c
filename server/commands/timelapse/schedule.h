/* The times of a time-lapse's frames: the steps of one day, or one clock time on each day of a year. */
#pragma once

#include "server/client/client.h"

struct schedule_options {
    char *zone;
    char *date, *from, *to; /* a day; by default from sunrise to sunset */
    double step_minutes;
    int year;   /* 0 for a day */
    char *time; /* of each day of `year` */
};

/* Returns a new array of RFC 3339 times in the zone, or NULL. `site` is that of a resolved view. */
json_t *schedule_create(const struct schedule_options *options, struct client *client, json_t *site,
                        struct error *error);
