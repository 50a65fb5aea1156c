/* The scene metadata needed to resolve a view. In world coordinates (meters, Y up). */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/error.h"
#include "common/gpu/scene_layout.h"

#define NAME_SIZE 128        /* bytes in a scene or layer name, including the NUL */
#define CONTENT_HASH_SIZE 33 /* bytes in a hexadecimal 128-bit hash, including the NUL */
#define SCENE_KEY_MAX_ADDED_LAYERS 16
#define CRS_SIZE 256 /* bytes in the name of a coordinate reference system, including the NUL */

struct bounds {
    double min[3], max[3];
};

struct site {
    double latitude, longitude;
    double north; /* azimuth of true north in the model */
};

/* What a model states about its orientation; see true_north.h. */
struct true_north {
    bool is_stated;
    bool is_on_map; /* it has map coordinates, whose grid is taken to be the scene's */
    double azimuth; /* in the model */
};

struct layer_metadata {
    char name[NAME_SIZE];
    struct bounds bounds; /* its bottom center is the pivot of the layer's transform */
    uint64_t triangle_count;
    bool added;              /* by a view; excluded from the scene's bounds, triangle_count and ground */
    bool recentered;         /* it was added far from the scene, and has been moved to its center */
    struct true_north north; /* of an added layer, which each view turns to its own north */
};

struct scene_metadata {
    char hash[CONTENT_HASH_SIZE]; /* of the source content and import settings */
    /* The `hash` of the scene without added layers, and that of each added scene. */
    char base_hash[CONTENT_HASH_SIZE], added_hashes[SCENE_KEY_MAX_ADDED_LAYERS][CONTENT_HASH_SIZE];
    double origin[3]; /* of local space; local coordinates are translation-invariant */
    struct bounds bounds;
    struct bounds bulk_bounds; /* without outliers; the default camera frames these */
    uint64_t triangle_count;   /* every instance, at full detail */
    double caster_height;      /* of a typical caster, for the penumbra split */
    bool has_ground;           /* the model contains ground geometry */
    double ground_height;      /* default height of the added ground plane */
    /* The default added ground if it is not level, else NULL; see server/scene/ground_relief.h. */
    const struct ground_relief *ground_relief;
    const struct height_grid *outdoor_levels; /* or NULL; see server/scene/outdoor_level_map.h */
    bool has_masked_materials;                /* any material is alpha-tested */
    bool has_site;
    struct site site;         /* `north` is valid even without has_site */
    bool is_north_stated;     /* by a file, rather than assumed */
    double first_layer_north; /* the azimuth that the first layer's file states, after its turn; or NAN */
    char crs[CRS_SIZE];       /* the coordinate reference system of world space, or empty */
    uint32_t object_count;    /* including those of added layers */
    uint32_t
        secondary_copy_count; /* of those, the ones that users do not see; see server/scene/object_copies.h */
    /* Returns the index of the object `id`, from 1, or 0 with `error` set. Call it only on the scene's own
     * metadata. */
    uint32_t (*find_object)(const struct scene_metadata *metadata, const char *id, struct error *error);
    /* Steps through the cycle of the objects that are copies or parts of one, in different files. Optional.
     */
    uint32_t (*get_next_copy)(const struct scene_metadata *metadata, uint32_t index);
    uint32_t layer_count; /* at least 1 */
    struct layer_metadata layers[SCENE_MAX_LAYERS];
};
