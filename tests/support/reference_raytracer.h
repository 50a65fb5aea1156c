/* Reference results from ray tracing with Embree. Every opaque triangle is a two-sided occluder. */
#pragma once

#include "tests/support/render_fixture.h"

struct raytracer *raytracer_create(const struct test_scene *fixture);
void raytracer_free(struct raytracer *raytracer);

/* Percentages over the surfaces that face the sun. */
struct shadow_score {
    double error;  /* the mean absolute difference */
    double leak;   /* interior umbra samples with a value above 0.1 */
    double acne;   /* interior lit samples with a value below 0.9 */
    double shaded; /* the reference's mean occlusion, to verify that the case contains shadows */
};

/* Scores every `stride`th row and column of a perspective `shadow` capture. */
struct shadow_score raytracer_score_shadows(const struct raytracer *raytracer,
                                            const struct test_image *capture, int stride);

/* The view depth in meters at a pixel's center; infinite for the sky. */
double raytracer_trace_depth(const struct raytracer *raytracer, const struct render_params *params, int x,
                             int y);
/* The sun hours at a pixel's center over params->steps; 0 for the sky. */
double raytracer_trace_sun_hours(const struct raytracer *raytracer, const struct render_params *params, int x,
                                 int y);
/* The fraction of the sun's disc that is visible from `point`. */
double raytracer_trace_sun_visibility(const struct raytracer *raytracer, const struct render_params *params,
                                      const double point[3]);
