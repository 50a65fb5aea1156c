/* The renderer's complete input: a view resolved against its scene, with no automatic values. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/gpu/scene_layout.h"
#include "common/view/object_filter.h"

enum render_output {
    OUTPUT_COLOR,
    OUTPUT_SHADOW,       /* scalar */
    OUTPUT_DEPTH,        /* scalar */
    OUTPUT_SUN_HOURS,    /* scalar */
    OUTPUT_CASCADES,     /* color, tinted by cascade */
    OUTPUT_LOD,          /* color, tinted by level of detail */
    OUTPUT_DENSITY,      /* color, tinted by shadow-map texels per pixel */
    OUTPUT_MAPS,         /* the shadow maps, side by side */
    OUTPUT_NORMAL,       /* three floats as an array, else colored by direction */
    OUTPUT_OBJECT_INDEX, /* an integer as an array, else colored by object */
    OUTPUT_SKY_VIEW,     /* scalar */
    OUTPUT_IRRADIATION,  /* scalar */
    OUTPUT_COUNT
};

/* Sets of outputs are bit masks. */
#define OUTPUT_BIT(output) (1U << (output))
/* These depend only on the surface at the pixel's center. */
#define SURFACE_OUTPUTS                                                                                      \
    (OUTPUT_BIT(OUTPUT_DEPTH) | OUTPUT_BIT(OUTPUT_NORMAL) | OUTPUT_BIT(OUTPUT_OBJECT_INDEX))
#define SHADED_OUTPUTS (OUTPUT_BIT(OUTPUT_COLOR) | OUTPUT_BIT(OUTPUT_SHADOW))
/* One render can return any subset of these. */
#define ARRAY_OUTPUTS (SURFACE_OUTPUTS | SHADED_OUTPUTS)

enum camera_projection { PROJECTION_PERSPECTIVE, PROJECTION_ORTHOGRAPHIC };
/* SURFACE_GROUND, for orthographic cameras, sees through trees and roofs to the surface that a person stands
 * on. */
enum camera_surface { SURFACE_FIRST, SURFACE_GROUND };

struct camera {
    double position[3], target[3]; /* world space; never equal */
    double up[3];                  /* never parallel to the view axis */
    enum camera_projection projection;
    double fov;    /* vertical, in degrees */
    double height; /* orthographic extent in meters; the near plane is at `position` */
    enum camera_surface surface;
};

enum shadow_technique_id {
    TECHNIQUE_HYBRID,
    TECHNIQUE_PSSM,
    TECHNIQUE_VSM,
    TECHNIQUE_MAP,
    TECHNIQUE_VOLUME,
    TECHNIQUE_NONE,
};
enum shadow_split { SPLIT_PENUMBRA, SPLIT_PRACTICAL, SPLIT_LOGARITHMIC, SPLIT_UNIFORM };
enum shadow_fit { FIT_VISIBLE, FIT_FRUSTUM };
enum shadow_moments { MOMENTS_EXPONENTIAL, MOMENTS_CLASSIC };
enum shadow_filter { FILTER_CONTACT, FILTER_FIXED }; /* kernel width: the penumbra, or `blur` */

enum shadow_edges { EDGES_EXACT, EDGES_FILTERED };

struct shadow_settings {
    enum shadow_technique_id technique;
    enum shadow_split split;
    int cascades;   /* 1 to 8 */
    int resolution; /* a power of two, 256 to 4096 */
    enum shadow_fit fit;
    enum shadow_moments moments;
    enum shadow_filter filter;
    enum shadow_edges edges;
    double blur;    /* the fixed filter's Gaussian sigma, in texels */
    double bleed;   /* light-bleeding reduction: the fraction of the Chebyshev bound cut off */
    int anisotropy; /* 1 to 16 */
    double overlap; /* the fraction of each split that cross-fades into the next */
    double lambda;  /* weight of the logarithmic term in the practical split */
    double bias;    /* scales the automatic bias */
    bool frozen;    /* the cascades are fitted to what `frozen_camera` sees */
    struct camera frozen_camera;
};

struct sun_angles {
    double azimuth, elevation; /* in the model, in degrees */
};

struct sun_step {
    struct sun_angles sun;
    double hours; /* the weight: hours for OUTPUT_SUN_HOURS, else the value at normal incidence */
};

struct layer_transform {
    bool visible;
    float moved_from_local[3][4]; /* rows of an affine matrix, within local space */
};

struct render_params {
    enum render_output output;
    int width, height;
    int samples;
    struct camera camera;
    struct sun_angles sun;
    double sun_diameter;
    struct sun_step *steps; /* of an accumulated output: directions above the horizon */
    size_t step_count;
    struct shadow_settings shadow;
    double lod_error;
    uint32_t small_scene_triangle_count;             /* 0 unless a lod_error of up to 1 selects full detail */
    bool has_ground;                                 /* an added, infinite plane */
    bool has_ground_relief;                          /* the scene's ground_relief replaces that plane */
    double ground_height;                            /* world space */
    struct object_filter objects;                    /* owned by the resolved view */
    struct layer_transform layers[SCENE_MAX_LAYERS]; /* indexed like scene_metadata.layers */
};

enum compare_mode {
    COMPARE_NONE,
    /* `other` is drawn to the right of the divider. */
    COMPARE_SPLIT,
    /* The sunlight of `other` minus that of the primary view, evaluated on the primary view's surfaces.
     * OUTPUT_COLOR tints losses and gains. */
    COMPARE_DIFFERENCE,
};

/* A second set of render parameters with the same scene, image size and output. */
struct comparison {
    enum compare_mode mode;
    double divider; /* 0 to 1, from the left */
    struct render_params other;
};

static inline bool output_is_surface(enum render_output output)
{
    return OUTPUT_BIT(output) & SURFACE_OUTPUTS;
}

/* A sum over `steps` of weight times visibility. All but OUTPUT_SUN_HOURS also multiply by the cosine of
 * incidence. */
static inline bool output_is_accumulated(enum render_output output)
{
    return output == OUTPUT_SUN_HOURS || output == OUTPUT_SKY_VIEW || output == OUTPUT_IRRADIATION;
}

/* Whether shading corrects the filtered shadow maps with the casters' triangles. */
static inline bool render_params_has_exact_edges(const struct render_params *params)
{
    const struct shadow_settings *shadow = &params->shadow;
    return shadow->technique == TECHNIQUE_HYBRID && shadow->filter == FILTER_CONTACT &&
           shadow->edges == EDGES_EXACT && !shadow->frozen && params->output != OUTPUT_MAPS;
}

static inline bool output_is_scalar(enum render_output output)
{
    return output == OUTPUT_SHADOW || output == OUTPUT_DEPTH || output_is_accumulated(output);
}

/* Returns the scene's triangle count if it is drawn at full detail for being small, else 0. Such a scene can
 * have more triangles than the image has pixels. */
static inline uint32_t render_params_count_exact_triangles(const struct render_params *params)
{
    return params->lod_error <= 1 ? params->small_scene_triangle_count : 0;
}
