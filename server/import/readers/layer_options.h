/* The fields of a layer in a scene file. docs/models.md describes them. */
#pragma once

#include "server/import/model/model.h"

enum layer_anchor {
    ANCHOR_NONE,   /* no translation */
    ANCHOR_FLOOR,  /* the bottom center of the bounds moves to `position` */
    ANCHOR_ORIGIN, /* the file's origin moves to `position` */
};

enum glass_mode { GLASS_AUTOMATIC, GLASS_CLEAR, GLASS_OPAQUE };
enum height_mode { HEIGHTS_AUTOMATIC, HEIGHTS_ABSOLUTE, HEIGHTS_ABOVE_GROUND };

/* The strings are borrowed, and all but `name` may be NULL. */
struct layer_options {
    const char *name;
    enum up_axis up; /* `up`, `unit` and `crs` override the file's values */
    double unit;
    const char *crs;
    const char *model;
    enum layer_anchor anchor;
    double position[3];
    double rotation_degrees; /* clockwise seen from above; the pivot, also of `scale`, is the anchor or else
                                the bottom center */
    double scale[3];
    bool has_class;
    enum object_class object_class;
    enum glass_mode glass;
    enum height_mode heights;
    const char *height_field;
    double height_unit; /* meters; 0 for automatic */
    const char *table;  /* of a vector dataset */
};

/* Overwrites the fields of `options` that `layer` specifies. */
bool layer_options_parse(json_t *layer, struct layer_options *options, struct error *error);
