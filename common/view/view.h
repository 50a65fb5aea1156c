/* The view: every setting that determines an image, as a validated struct of under 1 KB. Automatic values use
 * the sentinels of common/schema/field_descriptor.h. Concurrent reads are safe. */
#pragma once

#include "common/schema/field_descriptor.h"
#include "common/view/render_params.h"
#include "common/view/scene_key.h"

#define VIEW_VERSION 1

enum shadow_preset { PRESET_DEFAULT, PRESET_THESIS };

struct view_model {
    int up; /* 0 for Y, 1 for Z */
    double unit;
};

struct view_camera {
    bool is_set; /* for shadow.frozen */
    double position[3], target[3], up[3];
    double fov;
    enum camera_projection projection;
    double height;
    enum camera_surface surface;
};

struct view_sun {
    double azimuth, elevation; /* ignored if `time` is set */
    struct datetime time;
    double diameter;
};

struct view_period {
    struct datetime start, end;
    double step_minutes, min_elevation;
};

struct view_shadow {
    enum shadow_technique_id technique;
    enum shadow_split split;
    int cascades, resolution;
    enum shadow_preset preset;
    int fit, moments, filter;
    enum shadow_edges edges;
    double blur, bleed;
    int anisotropy;
    double overlap, lambda, bias;
    struct view_camera frozen;
};

struct view_lod {
    double error;
};

struct view_image {
    int width, height, quality, samples;
    bool legend;
    double range;
};

struct view_ground {
    int visible; /* a bool, or FIELD_UNSET */
    double height;
};

struct view_layer {
    char name[NAME_SIZE];
    bool visible;
    double position[3], turn, scale[3];
    char scene[NAME_SIZE];
    int up; /* `up` and `unit` are as in struct view_model, for `scene` */
    double unit;
};

/* Each is a reference to an immutable array of strings, or NULL if empty. */
struct view_objects {
    json_t *hidden, *hidden_classes, *selected;
};

struct view_compare {
    enum compare_mode mode;
    double divider;
    json_t *with; /* a reference to an immutable object, or NULL */
};

struct view {
    int version;
    char scene[NAME_SIZE]; /* never empty */
    struct view_model model;
    enum render_output output;
    struct view_camera camera;
    struct view_sun sun;
    struct site site;
    struct view_period period;
    char weather[NAME_SIZE];
    struct view_shadow shadow;
    struct view_lod lod;
    struct view_image image;
    struct view_ground ground;
    struct view_objects objects;
    struct view_compare compare;
    struct view_layer *layers; /* owned; sorted by name */
    size_t layer_count;
    /* Not a setting: references to precomputed directions, for this view and its comparison, or NULL. */
    struct light_directions *directions[2];
};

/* Initializes `view` from `base` (NULL for the defaults) and a JSON merge patch (NULL for none). An unset
 * scene becomes `default_scene`. On failure (ERROR_PARAMS, naming the field) `view` needs no cleanup. `view`
 * must not alias `base`. Scene-dependent checks are in view_validate() and view_resolve(). */
bool view_merge_patch(struct view *view, const struct view *base, json_t *patch, const char *default_scene,
                      struct error *error);
/* Merges `patch` into the JSON view `target` without validating either. A sun.time replaces the sun's angles,
 * and the reverse. */
void view_update_json(json_t *target, json_t *patch);
void view_copy(struct view *copy, const struct view *view);
/* Frees what the view owns. Safe on a zeroed or cleared view. */
void view_clear(struct view *view);
bool view_is_equal(const struct view *a, const struct view *b);

/* Initializes `other` as `view` patched by compare.with, with comparison disabled. */
bool view_create_comparison(struct view *other, const struct view *view, struct error *error);

/* Returns a new object with every setting, null where automatic. Merging it over any view without layers or
 * comparison reproduces `view`. */
json_t *view_to_json(const struct view *view);
/* Returns a new JSON Schema of a view. Usable as field_descriptor.create_schema. */
json_t *view_create_schema(void);

/* Zeroes `key` first, so keys can be compared with memcmp. */
void view_get_scene_key(const struct view *view, struct scene_key *key);
