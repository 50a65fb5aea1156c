#include "server/import/readers/table_survey.h"

#include "server/import/readers/crs.h"
#include "server/import/readers/units.h"

#define MIN_VOLUME_HEIGHT 0.5        /* in the file's unit */
#define MIN_LAND_ELEVATION (-500)    /* meters; a lower one, such as BD TOPO's -1000, means no data */
#define MAX_DEGREES_PER_FEATURE 0.01 /* a smaller extent is not in meters or feet */
#define MIN_WALL_SLOPE 10            /* rise over run */
#define MIN_ROOF_SLOPE 0.35
#define MIN_WALL_FRACTION 0.1 /* of the features; a few slivers among footprints also look like walls */
#define MIN_ROOF_FRACTION 0.25
#define SAMPLE_FEATURE_COUNT 1000 /* a table whose first polygons have no Z is taken to have none */

struct feature_counts {
    size_t total, with_z;
    size_t solids, walls, roofs;
    size_t z_at_ground, z_at_roof;
};

static double filter_elevation(double elevation, double vertical_unit)
{
    return units_is_no_data_height(elevation) || elevation * vertical_unit < MIN_LAND_ELEVATION ? NAN
                                                                                                : elevation;
}

struct feature_elevations table_survey_read_elevations(const struct height_schema *schema,
                                                       OGRFeatureH feature,
                                                       const struct surface_list *polygons,
                                                       double vertical_unit)
{
    struct feature_elevations elevations = {
        NAN, NAN, filter_elevation(gdal_feature_read_ground_elevation(schema, feature), vertical_unit)};
    const double(*points)[3] = (void *)polygons->points->data;
    for (size_t i = 0; i < polygons->points->len; i++) {
        double z = filter_elevation(points[i][2], vertical_unit);
        elevations.min_z = fmin(elevations.min_z, z);
        elevations.max_z = fmax(elevations.max_z, z);
    }
    return elevations;
}

static bool has_vertical_edge(const struct surface_list *polygons)
{
    const double(*points)[3] = (void *)polygons->points->data;
    for (size_t i = 1; polygons->records->len > 1 && i < polygons->points->len; i++)
        if (points[i][0] == points[i - 1][0] && points[i][1] == points[i - 1][1] &&
            fabs(points[i][2] - points[i - 1][2]) >= MIN_VOLUME_HEIGHT)
            return true;
    return false;
}

/* Returns the rise over run of the flattest of `polygons`, which `box` contains. */
static double compute_min_slope(const struct surface_list *polygons, const struct bounds *box,
                                double vertical_unit)
{
    double slope = INFINITY;
    for (size_t i = 0; i < polygons->records->len; i++) {
        struct polygon_rings rings = surface_list_get_rings(polygons, i);
        size_t count = rings.ring_count > 0 ? rings.ring_sizes[0] : 0;
        double normal[3] = {0, 0, 0}; /* by Newell's method */
        for (size_t k = 0; k < count; k++) {
            const double *a = rings.points[k], *b = rings.points[(k + 1) % count];
            for (int axis = 0; axis < 3; axis++) {
                int u = (axis + 1) % 3, v = (axis + 2) % 3;
                normal[axis] += (a[u] - b[u]) * (a[v] + b[v] - 2 * box->min[v]);
            }
        }
        slope = fmin(slope, hypot(normal[0], normal[1]) / fabs(normal[2]));
    }
    bool is_in_degrees =
        hypot(box->max[0] - box->min[0], box->max[1] - box->min[1]) < MAX_DEGREES_PER_FEATURE;
    return slope * (is_in_degrees ? vertical_unit / METERS_PER_DEGREE : 1);
}

static void count_feature(struct feature_counts *counts, const struct surface_list *polygons,
                          struct feature_elevations elevations, struct building_heights heights,
                          double vertical_unit)
{
    double z_above_ground = elevations.min_z - elevations.ground;
    if (heights.source == HEIGHT_STATED && elevations.min_z != 0 && !isnan(z_above_ground)) {
        bool is_at_roof = z_above_ground * vertical_unit > heights.top / 2;
        counts->z_at_roof += is_at_roof;
        counts->z_at_ground += !is_at_roof;
    }
    counts->solids += has_vertical_edge(polygons);
    struct bounds box =
        surface_list_compute_bounds(polygons, (struct surface_range){0, polygons->records->len});
    bool has_no_data = box.min[2] != elevations.min_z || box.max[2] != elevations.max_z;
    if (has_no_data || box.max[2] - box.min[2] < MIN_VOLUME_HEIGHT)
        return;
    double slope = compute_min_slope(polygons, &box, vertical_unit);
    counts->walls += slope >= MIN_WALL_SLOPE;
    counts->roofs += heights.source == HEIGHT_ASSUMED && isnan(elevations.ground) &&
                     (polygons->records->len > 1 || slope >= MIN_ROOF_SLOPE);
}

static enum table_content classify_content(const struct feature_counts *counts)
{
    if ((double)counts->walls > MIN_WALL_FRACTION * (double)counts->total)
        return TABLE_SURFACES;
    if (counts->solids > 0 && 2 * counts->solids >= counts->total)
        return TABLE_SOLIDS;
    return (double)counts->roofs > MIN_ROOF_FRACTION * (double)counts->total ? TABLE_ROOFS : TABLE_FOOTPRINTS;
}

static bool has_osm_origin(OGRFeatureH feature)
{
    static const char *const OSM_FIELDS[] = {"osm_id", "osm_way_id", "osmid",
                                             "@id",    "other_tags", "building:part"};
    for (size_t i = 0; i < G_N_ELEMENTS(OSM_FIELDS); i++)
        if (gdal.OGR_F_GetFieldIndex(feature, OSM_FIELDS[i]) >= 0)
            return true;
    return !g_strcmp0(gdal_feature_get_text(feature, "building"), "yes");
}

struct table_survey table_survey_run(OGRLayerH table, struct height_schema schema, double vertical_unit)
{
    struct table_survey survey = {0};
    struct feature_counts counts = {0};
    struct surface_list polygons;
    surface_list_init(&polygons);
    bool is_complete = false;
    for (OGRFeatureH feature; !is_complete && (feature = gdal.OGR_L_GetNextFeature(table));
         gdal.OGR_F_Destroy(feature)) {
        surface_list_truncate(&polygons, 0);
        gdal_feature_collect_polygons(feature, &polygons, 0);
        if (polygons.points->len == 0)
            continue;
        bool has_building_field = gdal.OGR_F_GetFieldIndex(feature, "building") >= 0;
        survey.is_osm_export = survey.is_osm_export || (has_building_field && has_osm_origin(feature));
        counts.total++;
        if (gdal.OGR_G_Is3D(gdal.OGR_F_GetGeometryRef(feature))) {
            struct feature_elevations elevations =
                table_survey_read_elevations(&schema, feature, &polygons, vertical_unit);
            survey.has_elevations |=
                fabs(elevations.min_z) > 0 || (isnan(elevations.min_z) && !isnan(elevations.ground));
            counts.with_z++;
            count_feature(&counts, &polygons, elevations, gdal_feature_read_heights(&schema, feature),
                          vertical_unit);
        }
        is_complete = counts.total >= SAMPLE_FEATURE_COUNT && counts.with_z == 0 &&
                      survey.is_osm_export == has_building_field;
    }
    surface_list_destroy(&polygons);
    gdal.OGR_L_ResetReading(table);
    survey.content = classify_content(&counts);
    survey.z_reference = counts.z_at_roof > counts.z_at_ground ? Z_AT_ROOF
                         : counts.z_at_ground > 0              ? Z_AT_GROUND
                                                               : Z_AMBIGUOUS;
    return survey;
}

bool table_survey_is_surface_model(const struct table_survey *survey, const struct surface_list *polygons,
                                   struct building_heights heights)
{
    return survey->content == TABLE_SURFACES || has_vertical_edge(polygons) ||
           (survey->content != TABLE_FOOTPRINTS && heights.source == HEIGHT_ASSUMED);
}
