/* A first pass over a vector table, for the decisions that a single feature cannot support. */
#pragma once

#include "server/import/readers/gdal_feature.h"

enum table_content {
    TABLE_FOOTPRINTS,
    TABLE_SOLIDS,   /* most features have walls */
    TABLE_SURFACES, /* each wall, roof and floor may be a feature of its own */
    TABLE_ROOFS,    /* sloped surfaces, with neither walls nor heights */
};

struct table_survey {
    enum table_content content;
    enum { Z_AMBIGUOUS, Z_AT_GROUND, Z_AT_ROOF } z_reference; /* of footprints, by their ground elevations */
    bool has_elevations;                                      /* some feature has one other than 0 */
    bool is_osm_export; /* its field "building" is OpenStreetMap's tag, which other areas lack */
};

/* The elevations of one feature, in the unit of Z. Each is NaN if there is no valid value. */
struct feature_elevations {
    double min_z, max_z;
    double ground; /* from a field */
};

/* Reads `table` and rewinds it. `vertical_unit` is the meters in a unit of Z. */
struct table_survey table_survey_run(OGRLayerH table, struct height_schema schema, double vertical_unit);

/* `polygons` holds those of `feature`. */
struct feature_elevations table_survey_read_elevations(const struct height_schema *schema,
                                                       OGRFeatureH feature,
                                                       const struct surface_list *polygons,
                                                       double vertical_unit);

/* Whether a feature with these `polygons` and `heights` is drawn as it is, instead of being extruded. */
bool table_survey_is_surface_model(const struct table_survey *survey, const struct surface_list *polygons,
                                   struct building_heights heights);
