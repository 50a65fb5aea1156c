/* The attributes, heights and polygons of GDAL's vector features. */
#pragma once

#include "server/import/readers/gdal_dataset.h"
#include "server/import/readers/surface_list.h"

#define STOREY_HEIGHT 3.0   /* meters */
#define DEFAULT_HEIGHT 9.0  /* meters; of a building with neither a height nor a storey count */
#define MAX_HEIGHT_FIELDS 4 /* of one kind */

enum height_field_kind {
    FIELD_HEIGHT,
    FIELD_MIN_HEIGHT,
    FIELD_GROUND_ELEVATION,
    FIELD_STOREYS,
    FIELD_MIN_STOREY,
    FIELD_ROOF_STOREYS,
    FIELD_KIND_COUNT
};

/* The fields of one table that give heights, best first, and counts of how they were used. */
struct height_schema {
    struct {
        int index;
        double unit; /* meters, for a value without a unit */
    } fields[FIELD_KIND_COUNT][MAX_HEIGHT_FIELDS];
    size_t field_counts[FIELD_KIND_COUNT];
    bool uses_other_tags; /* the table has that field, in which ogr2ogr stores OpenStreetMap's heights */
    size_t building_count, estimated_count, assumed_count, invalid_count;
    char invalid_example[64];
};

/* Meters above the ground. */
struct building_heights {
    double bottom, top;
    enum { HEIGHT_STATED, HEIGHT_FROM_STOREYS, HEIGHT_ASSUMED } source;
};

/* Finds the fields by their usual names, or by options->height_field. `default_unit` is in meters. Fails if
 * that option names no field. */
bool gdal_feature_find_height_fields(struct height_schema *schema, OGRFeatureDefnH definition,
                                     const struct layer_options *options, double default_unit,
                                     struct error *error);
struct building_heights gdal_feature_read_heights(struct height_schema *schema, OGRFeatureH feature);
/* Returns the elevation of the ground at `feature` as its fields state it, in the unit of Z, or NaN. */
double gdal_feature_read_ground_elevation(const struct height_schema *schema, OGRFeatureH feature);
void gdal_feature_count_heights(struct height_schema *schema, struct building_heights heights);
/* Adds warnings for the heights that were counted as estimated, assumed or invalid. */
void gdal_feature_report_heights(const struct height_schema *schema, struct model_file *file);

/* Returns the value of the field `name`, valid until the next call on `feature`, or NULL if it is unset. */
const char *gdal_feature_get_text(OGRFeatureH feature, const char *name);
/* Whether the field of the OpenStreetMap tag `key` has a value other than "no". */
bool gdal_feature_has_tag(OGRFeatureH feature, const char *key);
/* Returns a new JSON object with the fields that are set. */
json_t *gdal_feature_read_attributes(OGRFeatureH feature);

/* Appends the polygons and triangles of the feature's geometry to `list`. */
void gdal_feature_collect_polygons(OGRFeatureH feature, struct surface_list *list, uint32_t material);
