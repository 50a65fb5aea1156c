/* Finds the surface that a person stands on: on a vertical line, the lowest one that is outdoors. */
#pragma once

#include "server/analysis/direction_set.h"
#include "server/analysis/site_model.h"

enum ground_kind {
    GROUND_NONE, /* no surface, and no added ground */
    GROUND_OPEN,
    GROUND_ROOF, /* the ground is built over, and the surface is a roof */
};

struct ground_point {
    enum ground_kind kind;
    struct sensor sensor; /* on the surface */
    bool is_assumed;      /* on the added ground, or in a hole of the model's */
};

/* Belongs to one thread. */
struct ground_finder {
    const struct site_model *model;
    struct ray_tracer *tracer;
    GArray *hits;
};

void ground_finder_init(struct ground_finder *finder, const struct site_model *model);
void ground_finder_clear(struct ground_finder *finder);

struct ground_point ground_find_surface(struct ground_finder *finder, double x, double z);
/* The same, but `sensor` is at ground level even beneath a building or outside the model. */
struct ground_point ground_find_level(struct ground_finder *finder, double x, double z);
/* The highest surface, such as a roof or a treetop. Its kind is GROUND_OPEN or GROUND_NONE. */
struct ground_point ground_find_top(struct ground_finder *finder, double x, double z);
