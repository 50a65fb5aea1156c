#include "server/import/readers/footprints.h"

#include "server/import/readers/city_materials.h"
#include "server/import/readers/crs.h"
#include "server/import/readers/extrusion.h"
#include "server/import/readers/gdal_feature.h"
#include "server/import/readers/json_getters.h"
#include "server/import/readers/location_id.h"
#include "server/import/readers/table_survey.h"
#include "server/import/readers/terrain.h"

#define MAX_COASTAL_ELEVATION 10     /* meters; beside a higher building, a Z of 0 means no data */
#define MAX_DISTANCE_TESTS 100000000 /* in the searches for the nearest building of one file */
#define ID_SEARCH_BYTES (1 << 20)

struct footprint {
    struct surface_range polygons;
    struct building_heights heights;
    uint32_t object;
    bool has_zero_z;
};

struct footprint_reader {
    struct model_file *file;
    struct surface_builder *builder;
    struct surface_list polygons; /* of the current feature */
    struct height_schema schema;
    struct table_survey survey;
    /* Footprints without an elevation in a table that has elevations. They are extruded last. */
    GArray *deferred_footprints; /* struct footprint */
    struct surface_list deferred_polygons;
    GArray *base_points; /* double[3]; a corner of each footprint that has an elevation */
    uint32_t material;
    double vertical_unit; /* meters */
    size_t skipped_count; /* features without polygons */
    bool has_elevations;
    bool has_stored_fids;
};

static bool may_have_polygons(OGRLayerH table)
{
    OGRwkbGeometryType type = gdal.OGR_GT_Flatten(gdal.OGR_L_GetGeomType(table));
    return type != wkbNone && type != wkbPoint && type != wkbMultiPoint && type != wkbLineString &&
           type != wkbMultiLineString && type != wkbCompoundCurve && type != wkbMultiCurve;
}

bool footprints_is_building_name(const char *name)
{
    return g_regex_match_simple(
        "build|bldg|footprint|geb.{1,3}ude|b.{1,3}timent|edifici|(?<![a-z])pand|rakennu", name,
        G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* Higher for a table that is more likely to hold buildings; 0 if it cannot. */
static int rank_table(const struct model_file *file, OGRLayerH table)
{
    const char *name = gdal.OGR_L_GetName(table);
    if (file->options->table)
        return g_ascii_strcasecmp(name, file->options->table) == 0;
    if (!may_have_polygons(table))
        return 0;
    struct height_schema schema = {0};
    gdal_feature_find_height_fields(&schema, gdal.OGR_L_GetLayerDefn(table), file->options, 1,
                                    &(struct error){0});
    return 1 + 2 * footprints_is_building_name(name) +
           (schema.field_counts[FIELD_HEIGHT] + schema.field_counts[FIELD_STOREYS] > 0);
}

/* Extruding parcels or land use would be a silent error, so the choice must be unambiguous. */
static OGRLayerH select_table(struct model_file *file, GDALDatasetH dataset, struct error *error)
{
    OGRLayerH best = NULL;
    int best_rank = 0;
    bool is_tied = false;
    g_autoptr(GString) names = g_string_new(NULL);
    int count = gdal.GDALDatasetGetLayerCount(dataset);
    for (int i = 0; i < count; i++) {
        OGRLayerH table = gdal.GDALDatasetGetLayer(dataset, i);
        int rank = rank_table(file, table);
        if (may_have_polygons(table))
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", gdal.OGR_L_GetName(table));
        is_tied = rank == best_rank || (is_tied && rank < best_rank);
        best = rank > best_rank ? table : best;
        best_rank = MAX(best_rank, rank);
    }
    if (names->len == 0)
        error_set(error, ERROR_MODEL, NO_TRIANGLES_MESSAGE ": the file has no polygons");
    else if (!best || is_tied)
        error_set(error, ERROR_MODEL,
                  "set the layer's \"table\" in a scene file to the one with the buildings: %s", names->str);
    else if (strchr(names->str, ',') && !file->options->table)
        model_add_warning(file->import->model,
                          "only the table %s is read; the layer's \"table\" selects from %s",
                          gdal.OGR_L_GetName(best), names->str);
    return names->len && !is_tied ? best : NULL;
}

/* Whether the file stores the FIDs. In other files GDAL numbers the rows. */
static bool has_stored_fids(const struct model_file *file)
{
    if (file->format != FORMAT_GEOJSON)
        return file->format == FORMAT_GEOPACKAGE || file->format == FORMAT_GEODATABASE;
    g_autoptr(GBytes) start =
        g_bytes_new_from_bytes(file->bytes, 0, MIN(g_bytes_get_size(file->bytes), ID_SEARCH_BYTES));
    g_autoptr(GMatchInfo) match = text_find_match(start, "\"id\"\\s*:\\s*\\d");
    return match != NULL;
}

static char *create_object_id(const struct footprint_reader *reader, OGRFeatureH feature,
                              const struct bounds *box, double min_height)
{
    static const char *const ID_FIELDS[] = {"id",   "gml_id",  "osm_id", "osm_way_id", "identificatie",
                                            "uuid", "globalid"};
    for (size_t i = 0; i < G_N_ELEMENTS(ID_FIELDS); i++) {
        const char *id = gdal_feature_get_text(feature, ID_FIELDS[i]);
        if (id && *id)
            return g_strdup(id);
    }
    return reader->has_stored_fids ? g_strdup_printf("%lld", (long long)gdal.OGR_F_GetFID(feature))
                                   : location_id_create("Building", box, min_height);
}

static bool extrude_footprint(struct footprint_reader *reader, const struct surface_list *polygons,
                              const struct footprint *footprint, double base, struct error *error)
{
    gdal_feature_count_heights(&reader->schema, footprint->heights);
    reader->has_elevations |= base != 0;
    struct extrusion extrusion = {base + footprint->heights.bottom / reader->vertical_unit,
                                  base + footprint->heights.top / reader->vertical_unit, footprint->object};
    return extrusion_add_prisms(reader->builder, polygons, footprint->polygons, extrusion, error);
}

/* Returns the elevation of the ground at a footprint, or NaN if it has none. */
static double select_base(const struct footprint_reader *reader, struct feature_elevations elevations,
                          struct building_heights heights)
{
    if (!isnan(elevations.ground))
        return elevations.ground;
    if (elevations.min_z == 0 && elevations.max_z == 0)
        return NAN;
    return reader->survey.z_reference == Z_AT_ROOF ? elevations.max_z - heights.top / reader->vertical_unit
                                                   : elevations.min_z;
}

static bool add_footprint(struct footprint_reader *reader, OGRFeatureH feature, struct footprint footprint,
                          struct feature_elevations elevations, struct error *error)
{
    bool has_elevations = reader->survey.has_elevations || fabs(elevations.min_z) > 0;
    if (!has_elevations || reader->file->options->heights == HEIGHTS_ABOVE_GROUND)
        return extrude_footprint(reader, &reader->polygons, &footprint, 0, error);
    double base = select_base(reader, elevations, footprint.heights);
    if (isnan(base)) {
        footprint.has_zero_z = elevations.min_z == 0;
        footprint.polygons.first = reader->deferred_polygons.records->len;
        gdal_feature_collect_polygons(feature, &reader->deferred_polygons, reader->material);
        footprint.polygons.end = reader->deferred_polygons.records->len;
        g_array_append_val(reader->deferred_footprints, footprint);
        return true;
    }
    const double *corner = (void *)reader->polygons.points->data;
    g_array_append_vals(reader->base_points, (double[]){corner[0], corner[1], base}, 1);
    if (isnan(elevations.ground) && reader->survey.z_reference == Z_AMBIGUOUS &&
        footprint.heights.bottom == 0)
        terrain_add_uncertain_base(reader->file, footprint.object, BASE_MAY_BE_ROOF);
    return extrude_footprint(reader, &reader->polygons, &footprint, base, error);
}

/* Tests every `stride`th of `base_points`. Returns 0 if there is none. */
static double find_nearest_base(const GArray *base_points, size_t stride, const double point[2])
{
    const double(*points)[3] = (void *)base_points->data;
    double base = 0, min_squared_distance = INFINITY;
    for (size_t i = 0; i < base_points->len; i += stride) {
        double dx = points[i][0] - point[0], dy = points[i][1] - point[1];
        if (dx * dx + dy * dy < min_squared_distance) {
            min_squared_distance = dx * dx + dy * dy;
            base = points[i][2];
        }
    }
    return base;
}

static bool extrude_deferred_footprints(struct footprint_reader *reader, struct error *error)
{
    const GArray *footprints = reader->deferred_footprints;
    size_t stride = 1 + (size_t)footprints->len * reader->base_points->len / MAX_DISTANCE_TESTS;
    size_t estimated_count = 0;
    for (size_t i = 0; i < footprints->len; i++) {
        const struct footprint *footprint = &g_array_index(footprints, struct footprint, i);
        struct bounds box = surface_list_compute_bounds(&reader->deferred_polygons, footprint->polygons);
        double base = find_nearest_base(reader->base_points, stride, box.min);
        if (footprint->has_zero_z && fabs(base) * reader->vertical_unit <= MAX_COASTAL_ELEVATION) {
            base = 0;
        } else {
            estimated_count++;
            if (footprint->heights.bottom == 0)
                terrain_add_uncertain_base(reader->file, footprint->object, BASE_ESTIMATED);
        }
        if (!extrude_footprint(reader, &reader->deferred_polygons, footprint, base, error))
            return false;
    }
    if (estimated_count > 0)
        model_add_warning(reader->file->import->model,
                          "elevations are estimated: %zu buildings of %s have no valid Z, and stand on the "
                          "terrain or else at the elevation of the nearest building",
                          estimated_count, reader->file->options->name);
    return true;
}

static bool add_feature(struct footprint_reader *reader, OGRFeatureH feature, struct error *error)
{
    struct surface_list *polygons = &reader->polygons;
    struct model *model = reader->file->import->model;
    surface_list_truncate(polygons, 0);
    gdal_feature_collect_polygons(feature, polygons, reader->material);
    /* An export of OpenStreetMap has other areas too, with an empty "building". */
    bool is_other_area = reader->survey.is_osm_export && !gdal_feature_has_tag(feature, "building") &&
                         !gdal_feature_has_tag(feature, "building:part");
    if (polygons->points->len == 0 || is_other_area) {
        reader->skipped_count++;
        return true;
    }
    struct surface_range range = {0, polygons->records->len};
    struct bounds box = surface_list_compute_bounds(polygons, range);
    struct building_heights heights = gdal_feature_read_heights(&reader->schema, feature);
    g_autofree char *id = create_object_id(reader, feature, &box, heights.bottom);
    g_autoptr(json_t) attributes = gdal_feature_read_attributes(feature);
    uint32_t object = model_add_object(model, id, OBJECT_BUILDING, attributes);
    struct feature_elevations elevations =
        table_survey_read_elevations(&reader->schema, feature, polygons, reader->vertical_unit);
    if (!table_survey_is_surface_model(&reader->survey, polygons, heights))
        return add_footprint(reader, feature, (struct footprint){range, heights, object, false}, elevations,
                             error);
    /* Separate surfaces must not be placed on the terrain one by one, so their Z is always absolute. */
    reader->has_elevations |= fabs(elevations.min_z) > 0 || reader->survey.content == TABLE_SURFACES;
    return surface_list_flush(polygons, model, reader->builder, object, error);
}

static bool read_table(struct footprint_reader *reader, OGRLayerH table, struct error *error)
{
    struct model_file *file = reader->file;
    file->frame.crs = gdal_dataset_convert_crs(gdal.OGR_L_GetSpatialRef(table));
    if (file->format == FORMAT_SHAPEFILE && !file->frame.crs && !file->options->crs)
        model_add_warning(
            file->import->model,
            "the Shapefile has no reference system: add the .prj file of %s, or set the layer's \"crs\"",
            file->options->name);
    reader->vertical_unit = crs_get_vertical_unit(file);
    /* GDAL gives GeoJSON with Z the ellipsoidal heights of its specification, which few files follow. */
    if (file->format == FORMAT_GEOJSON && file->frame.crs &&
        g_str_has_suffix(file->frame.crs, "ID[\"EPSG\",4979]]"))
        file->frame.crs = "EPSG:4326";
    OGRFeatureDefnH definition = gdal.OGR_L_GetLayerDefn(table);
    if (!gdal_feature_find_height_fields(&reader->schema, definition, file->options, reader->vertical_unit,
                                         error))
        return false;
    if (reader->schema.field_counts[FIELD_HEIGHT] > 0) {
        const char *name = gdal.OGR_Fld_GetNameRef(
            gdal.OGR_FD_GetFieldDefn(definition, reader->schema.fields[FIELD_HEIGHT][0].index));
        json_object_set_new(file->report, "height_field", json_make_valid_string(name, strlen(name)));
        json_object_set_new(file->report, "height_unit",
                            json_real(reader->schema.fields[FIELD_HEIGHT][0].unit));
    }
    reader->survey = table_survey_run(table, reader->schema, reader->vertical_unit);
    if (reader->survey.content == TABLE_ROOFS)
        model_add_warning(
            file->import->model,
            "polygons are not extruded: those of %s are sloped and have no heights, so they are "
            "drawn as roofs; for footprints, set the layer's \"height_field\"",
            file->options->name);
    for (OGRFeatureH feature; (feature = gdal.OGR_L_GetNextFeature(table));) {
        bool ok = add_feature(reader, feature, error) ||
                  FAIL_WITH_PREFIX(error, "feature %lld", (long long)gdal.OGR_F_GetFID(feature));
        gdal.OGR_F_Destroy(feature);
        if (!ok)
            return false;
    }
    if (!gdal_dataset_check_errors(error) || !extrude_deferred_footprints(reader, error))
        return false;
    surface_builder_finish(reader->builder, file->instances);
    file->frame.height_base = reader->has_elevations ? BASE_DATUM : BASE_UNDER_OBJECT;
    gdal_feature_report_heights(&reader->schema, file);
    if (reader->skipped_count > 0)
        model_add_warning(file->import->model, "features skipped: %zu of %s are not building polygons",
                          reader->skipped_count, file->options->name);
    return file->instances->len > 0 ||
           REJECT_MODEL(error, NO_TRIANGLES_MESSAGE ": the file has no building polygons");
}

bool footprints_read_file(struct model_file *file, struct error *error)
{
    g_autoptr(surface_builder_t) builder = surface_builder_create(file, SPACE_MAP, 0);
    g_autoptr(GArray) deferred_footprints = g_array_new(FALSE, FALSE, sizeof(struct footprint));
    g_autoptr(GArray) base_points = g_array_new(FALSE, FALSE, sizeof(double[3]));
    struct footprint_reader reader = {file,
                                      builder,
                                      .deferred_footprints = deferred_footprints,
                                      .base_points = base_points,
                                      .material = city_add_type_material(file, "WallSurface"),
                                      .has_stored_fids = has_stored_fids(file)};
    surface_list_init(&reader.polygons);
    surface_list_init(&reader.deferred_polygons);
    struct gdal_dataset dataset;
    OGRLayerH table =
        gdal_dataset_open(&dataset, file, NULL, error) ? select_table(file, dataset.handle, error) : NULL;
    bool ok = table && read_table(&reader, table, error);
    gdal_dataset_close(&dataset);
    surface_list_destroy(&reader.polygons);
    surface_list_destroy(&reader.deferred_polygons);
    return ok;
}
