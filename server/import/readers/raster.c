#include "server/import/readers/raster.h"

#include "server/import/readers/city_materials.h"
#include "server/import/readers/crs.h"
#include "server/import/readers/file_resolver.h"
#include "server/import/readers/gdal_dataset.h"
#include "server/import/readers/model_file.h"
#include "server/import/readers/units.h"

#define MAX_CELL_COUNT (MAX_GEOMETRY_COUNT / 2)
#define MAX_ELEVATION 11000    /* meters, above or below the datum */
#define MIN_OBJECT_HEIGHT 0.5F /* meters; a lower cell of heights above the ground is ground */
#define MIN_WALL_HEIGHT 2      /* meters */
#define MAX_OBJECT_HEIGHT 900  /* meters */
#define MAX_GROUND_NOISE 5     /* meters */
#define MIN_WALL_SLOPE 0.5
#define MAX_DEGREES_PER_CELL 0.01 /* a smaller cell size is not in meters or feet */
#define MIN_GROUND_FRACTION 0.05
#define EXTENT_CELLS 8 /* on each side; follows the curvature that reprojection gives an outline */

static bool check_raster(GDALDatasetH dataset, struct height_raster *raster, struct error *error)
{
    int band_count = gdal.GDALGetRasterCount(dataset);
    GDALRasterBandH band = band_count ? gdal.GDALGetRasterBand(dataset, 1) : NULL;
    if (!band || band_count >= 3 ||
        (gdal.GDALGetRasterColorTable(band) && gdal.GDALGetRasterDataType(band) == GDT_Byte))
        return REJECT_MODEL(error,
                            NO_TRIANGLES_MESSAGE
                            ": it is an image with %d bands or a palette, not one band of heights",
                            band_count);
    if (gdal.GDALGetGeoTransform(dataset, raster->geotransform) != CE_None)
        return REJECT_MODEL(error, NO_TRIANGLES_MESSAGE
                            ": the raster has no position or cell size; a plain TIFF needs its .tfw file");
    raster->width = gdal.GDALGetRasterXSize(dataset);
    raster->height = gdal.GDALGetRasterYSize(dataset);
    return (size_t)(raster->width + 1) * (size_t)(raster->height + 1) <= MAX_CELL_COUNT ||
           error_set(error, ERROR_LIMIT,
                     "%td x %td cells exceed the limit of %u for one file; split the raster with "
                     "gdal_retile.py, or resample it with `gdalwarp -tr`",
                     raster->width, raster->height, MAX_CELL_COUNT);
}

static bool read_band(GDALRasterBandH band, const struct height_raster *raster, GDALDataType type,
                      void *cells, struct error *error)
{
    int width = (int)raster->width;
    int height = (int)raster->height;
    return gdal.GDALRasterIO(band, GF_Read, 0, 0, width, height, cells, width, height, type, 0, 0) ==
               CE_None ||
           (gdal_dataset_check_errors(error) &&
            REJECT_MODEL(error, "truncated or corrupt: the cells cannot be read"));
}

/* Sets the values to NaN where `mask` is 0. */
static bool apply_mask(GDALRasterBandH mask, struct height_raster *raster, struct error *error)
{
    size_t count = (size_t)(raster->width * raster->height);
    g_autofree uint8_t *is_valid = g_malloc(count);
    if (!read_band(mask, raster, GDT_Byte, is_valid, error))
        return false;
    for (size_t i = 0; i < count; i++)
        raster->values[i] = is_valid[i] ? raster->values[i] : NAN;
    return true;
}

/* GDAL's mask band represents only one of a stored mask, the no-data value and an alpha band, and never an
 * alpha band of floats. A raster can have all three. */
static bool apply_masks(GDALDatasetH dataset, struct height_raster *raster, struct error *error)
{
    GDALRasterBandH band = gdal.GDALGetRasterBand(dataset, 1);
    bool has_stored_mask = !(gdal.GDALGetMaskFlags(band) & (GMF_ALL_VALID | GMF_NODATA | GMF_ALPHA));
    if (has_stored_mask && !apply_mask(gdal.GDALGetMaskBand(band), raster, error))
        return false;
    GDALRasterBandH alpha = gdal.GDALGetRasterCount(dataset) > 1 ? gdal.GDALGetRasterBand(dataset, 2) : NULL;
    return !alpha || gdal.GDALGetRasterColorInterpretation(alpha) != GCI_AlphaBand ||
           apply_mask(alpha, raster, error);
}

/* Leaves the values in the file's vertical unit, of `vertical_unit` meters. */
static bool read_values(struct model_file *file, GDALDatasetH dataset, struct height_raster *raster,
                        double vertical_unit, struct error *error)
{
    GDALRasterBandH band = gdal.GDALGetRasterBand(dataset, 1);
    size_t count = (size_t)(raster->width * raster->height);
    raster->values = g_new(float, count);
    if (!read_band(band, raster, GDT_Float32, raster->values, error) || !apply_masks(dataset, raster, error))
        return false;
    int has_no_data = 0;
    float no_data = (float)gdal.GDALGetRasterNoDataValue(band, &has_no_data);
    double unit = file->options->height_unit > 0 ? file->options->height_unit
                                                 : units_parse_name(gdal.GDALGetRasterUnitType(band));
    unit = unit > 0 ? unit : vertical_unit;
    double scale = gdal.GDALGetRasterScale(band, NULL);
    double offset = gdal.GDALGetRasterOffset(band, NULL);
    size_t undeclared_count = 0;
    float undeclared_example = 0;
    for (float *value = raster->values; value < raster->values + count; value++) {
        double meters = (*value * scale + offset) * unit;
        bool is_missing = isnan(*value) || (has_no_data && *value == no_data);
        if (!is_missing && (!(fabs(meters) <= MAX_ELEVATION) ||
                            (scale == 1 && (*value == 9999 || units_is_no_data_height(*value))))) {
            is_missing = true;
            undeclared_count++;
            undeclared_example = *value;
        }
        *value = is_missing ? NAN : (float)(meters / vertical_unit);
    }
    if (undeclared_count > 0)
        model_add_warning(file->import->model,
                          "no-data heights are not declared: %zu cells with values such as %g are left out",
                          undeclared_count, undeclared_example);
    return true;
}

/* Heights above the ground are zero or missing on the ground, and rise from it in many walls. A coast rises
 * gradually, and the outline of a clipped terrain is short. */
static bool has_heights_above_ground(const struct height_raster *raster, double vertical_unit)
{
    size_t raised_count = 0, border_count = 0, wall_count = 0;
    double lowest = INFINITY, highest = -INFINITY;
    float threshold = MIN_OBJECT_HEIGHT / (float)vertical_unit;
    double cell_size = hypot(raster->geotransform[2], raster->geotransform[5]);
    cell_size *= cell_size < MAX_DEGREES_PER_CELL ? METERS_PER_DEGREE : vertical_unit;
    double min_wall_height = fmax(MIN_WALL_HEIGHT, MIN_WALL_SLOPE * cell_size);
    for (ptrdiff_t row = 0; row < raster->height; row++) {
        for (ptrdiff_t column = 0; column < raster->width; column++) {
            float value = raster_get_value(raster, column, row);
            lowest = fmin(lowest, value * vertical_unit);
            highest = fmax(highest, value * vertical_unit);
            if (!(value > threshold))
                continue;
            bool is_border = (column > 0 && !(raster_get_value(raster, column - 1, row) > threshold)) ||
                             (row > 0 && !(raster_get_value(raster, column, row - 1) > threshold));
            raised_count++;
            border_count += is_border;
            wall_count += is_border && value * vertical_unit >= min_wall_height;
        }
    }
    return fabs(lowest) <= MAX_GROUND_NOISE && highest <= MAX_OBJECT_HEIGHT &&
           (double)raised_count <= (1 - MIN_GROUND_FRACTION) * (double)(raster->width * raster->height) &&
           3 * wall_count > border_count && 50 * wall_count > raised_count;
}

static bool is_named(const char *name, const char *pattern)
{
    return g_regex_match_simple(pattern, name, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* Whether the layer's "heights" or the file's name says so, whatever the cells hold. */
static bool is_declared_above_ground(const struct model_file *file)
{
    g_autofree char *name = model_get_scene_name(file->path);
    return file->options->heights == HEIGHTS_AUTOMATIC ? is_named(name, "(?<![a-z])(ndsm|ndom|chm)(?![a-z])")
                                                       : file->options->heights == HEIGHTS_ABOVE_GROUND;
}

static bool add_geometry(struct model_file *file, const struct height_raster *raster, double vertical_unit,
                         struct error *error)
{
    g_autofree char *name = model_get_scene_name(file->path);
    bool is_automatic = file->options->heights == HEIGHTS_AUTOMATIC;
    bool is_above_ground = is_declared_above_ground(file) ||
                           (is_automatic && !is_named(name, "(?<![a-z])(dem|dtm|dgm|mnt)(?![a-z])") &&
                            has_heights_above_ground(raster, vertical_unit));
    if (is_above_ground && is_automatic) {
        g_autofree char *file_name = g_filename_display_basename(file->path);
        model_add_warning(file->import->model,
                          "the raster is assumed to hold heights above the ground: set \"heights\": "
                          "\"absolute\" on the layer that has %s if it is terrain",
                          file_name);
    }
    json_object_set_new(file->report, "heights", json_string(is_above_ground ? "above_ground" : "absolute"));
    if (is_above_ground && file->import->purpose == READ_FOR_TERRAIN)
        return true;
    enum object_class object_class = !is_above_ground                            ? OBJECT_TERRAIN
                                     : is_named(name, "canop|chm|cdsm|veg|tree") ? OBJECT_VEGETATION
                                                                                 : OBJECT_BUILDING;
    object_class = file->options->has_class ? file->options->object_class : object_class;
    uint32_t material =
        city_add_type_material(file, object_class == OBJECT_TERRAIN      ? "TINRelief"
                                     : object_class == OBJECT_VEGETATION ? "SolitaryVegetationObject"
                                                                         : "WallSurface");
    uint32_t object = model_add_object(file->import->model, name, object_class, NULL);
    if (!is_above_ground)
        return raster_add_surface(file, raster, material, object, error);
    file->frame.height_base = BASE_UNDER_VERTEX;
    return raster_add_columns(file, raster, MIN_OBJECT_HEIGHT / (float)vertical_unit, material, object,
                              error);
}

/* Adds a flat surface of few cells with the outline of `source`. */
static bool add_extent(struct model_file *file, const struct height_raster *source, struct error *error)
{
    float values[EXTENT_CELLS * EXTENT_CELLS] = {0};
    struct height_raster raster = {EXTENT_CELLS, EXTENT_CELLS, values, {0}};
    const double scales[3] = {1, (double)source->width / EXTENT_CELLS, (double)source->height / EXTENT_CELLS};
    for (int i = 0; i < 6; i++)
        raster.geotransform[i] = source->geotransform[i] * scales[i % 3];
    return raster_add_surface(file, &raster, city_add_type_material(file, "TINRelief"), NO_OBJECT, error);
}

static bool read_dataset(struct model_file *file, GDALDatasetH dataset, struct error *error)
{
    file->frame.crs = gdal_dataset_convert_crs(gdal.GDALGetSpatialRef(dataset));
    double vertical_unit = crs_get_vertical_unit(file);
    struct height_raster raster = {0};
    if (!check_raster(dataset, &raster, error))
        return false;
    if (file->import->purpose == READ_FOR_EXTENT)
        return add_extent(file, &raster, error);
    if (file->import->purpose == READ_FOR_TERRAIN && is_declared_above_ground(file))
        return true;
    bool ok = read_values(file, dataset, &raster, vertical_unit, error) &&
              add_geometry(file, &raster, vertical_unit, error);
    g_free(raster.values);
    return ok;
}

bool raster_read_file(struct model_file *file, struct error *error)
{
    struct gdal_dataset dataset;
    bool ok = gdal_dataset_open(&dataset, file, NULL, error) && read_dataset(file, dataset.handle, error);
    gdal_dataset_close(&dataset);
    return ok;
}

bool raster_has_elevations(struct import_context *import, const char *path)
{
    struct error error = {0};
    g_autoptr(GBytes) bytes = file_resolver_open_file(import, path, &error);
    if (!bytes)
        return false;
    g_autoptr(model_file_t) file = model_file_create(import, path, bytes, &(struct layer_options){0});
    file->format = FORMAT_GEOTIFF;
    struct gdal_dataset dataset;
    bool has_elevations =
        gdal_dataset_open(&dataset, file, NULL, &error) &&
        (check_raster(dataset.handle, &(struct height_raster){0}, &error) || error.code == ERROR_LIMIT) &&
        gdal.GDALGetRasterDataType(gdal.GDALGetRasterBand(dataset.handle, 1)) != GDT_Byte;
    gdal_dataset_close(&dataset);
    return has_elevations;
}
