#include "server/import/readers/gdal_dataset.h"

#include <dlfcn.h>

#include "common/base/model_dependencies.h"
#include "server/import/readers/archive.h"
#include "server/import/readers/crs.h"
#include "server/import/readers/file_resolver.h"

#define MEMORY_DIRECTORY "/vsimem/shadecast"
#define OSM_CONFIGURATION_PATH MEMORY_DIRECTORY "/osmconf.ini"

struct gdal_functions gdal;

static const struct gdal_driver {
    const char *names[3];
    const char *register_functions[3];
    const char *sidecar_extensions[5];
    bool is_raster;
} DRIVERS[FORMAT_COUNT] = {
    [FORMAT_GEOJSON] = {{"GeoJSON", "GeoJSONSeq"},
                        {"RegisterOGRGeoJSON", "RegisterOGRGeoJSONSeq"},
                        {NULL},
                        false},
    [FORMAT_SHAPEFILE] = {{"ESRI Shapefile"}, {"RegisterOGRShape"}, {".shx", ".dbf", ".prj", ".cpg"}, false},
    [FORMAT_GEOPACKAGE] = {{"GPKG"}, {"RegisterOGRGeoPackage"}, {NULL}, false},
    [FORMAT_FLATGEOBUF] = {{"FlatGeobuf"}, {"RegisterOGRFlatGeobuf"}, {NULL}, false},
    [FORMAT_GEODATABASE] = {{"OpenFileGDB"}, {"RegisterOGROpenFileGDB"}, {NULL}, false},
    [FORMAT_OSM] = {{"OSM"}, {"RegisterOGROSM"}, {NULL}, false},
    [FORMAT_GEOTIFF] = {{"GTiff"}, {"GDALRegister_GTiff"}, {".tfw"}, true},
    [FORMAT_ASCII_GRID] = {{"AAIGrid"},
                           {"GDALRegister_AAIGrid", "GDALRegister_GTiff" /* for .msk */},
                           {".prj"},
                           true},
};

/* GDAL signals the end of the features and a read error alike, and its last error is overwritten. */
static char first_error[300];

static void CPL_STDCALL on_gdal_error(CPLErr severity, CPLErrorNum number G_GNUC_UNUSED, const char *message)
{
    if (severity >= CE_Failure && !*first_error && !g_str_has_prefix(message, "PROJ"))
        g_strlcpy(first_error, message, sizeof first_error);
}

static void *find_function(void *library, const char *name, struct error *error)
{
    void *function = dlsym(library, name);
    if (!function)
        error_set(error, ERROR_MODEL, "the installed GDAL lacks %s; install the package gdal-bin", name);
    return function;
}

static void *load_library(struct error *error)
{
    static const char *const OPTIONS[][2] = {
        {"GDAL_NUM_THREADS", "1"},
        {"GDAL_CACHEMAX", "256"},
        {"CPL_TMPDIR", MEMORY_DIRECTORY},
        {"OSM_CONFIG_FILE", OSM_CONFIGURATION_PATH},
        {"OSM_MAX_TMPFILE_SIZE", "4000"},
        {"OSM_USE_CUSTOM_INDEXING", "NO"},
        {"GTIFF_REPORT_COMPD_CS", "YES"},
        {"OGR_GEOJSON_MAX_OBJ_SIZE", "1000"},
        {"OGR_SQLITE_PRAGMA", "locking_mode=EXCLUSIVE"}, /* reads a write-ahead log without shared memory */
    };
    static void *library;
    if (library)
        return library;
    void *opened = model_dependencies_open_gdal(error);
    bool ok = opened != NULL;
#define LOAD_FUNCTION(name) ok = ok && (gdal.name = find_function(opened, #name, error));
    GDAL_FUNCTIONS(LOAD_FUNCTION)
    if (!ok)
        return NULL;
    gdal.CPLSetErrorHandler(on_gdal_error);
    for (size_t i = 0; i < G_N_ELEMENTS(OPTIONS); i++)
        gdal.CPLSetConfigOption(OPTIONS[i][0], OPTIONS[i][1]);
    return library = opened;
}

static bool register_driver(const struct gdal_driver *driver, struct error *error)
{
    void *library = load_library(error);
    for (const char *const *name = driver->register_functions; library && *name; name++) {
        void (*register_function)(void) = find_function(library, *name, error);
        if (!register_function)
            return false;
        register_function();
    }
    return library != NULL;
}

/* Consumes `bytes`, which may be NULL. */
static void add_memory_file(struct gdal_dataset *dataset, const char *path, GBytes *bytes)
{
    if (!bytes)
        return;
    g_ptr_array_add(dataset->files, bytes);
    VSILFILE *stream = gdal.VSIFileFromMemBuffer(path, (GByte *)g_bytes_get_data(bytes, NULL),
                                                 g_bytes_get_size(bytes), FALSE);
    if (stream)
        gdal.VSIFCloseL(stream);
}

static bool add_geodatabase_tables(struct gdal_dataset *dataset, struct model_file *file,
                                   const char *directory, struct error *error)
{
    gdal.VSIMkdir(directory, 0700);
    g_autoptr(GPtrArray) names = file_resolver_list_directory(file->import, file->path);
    for (size_t i = 0; i < names->len; i++) {
        g_autofree char *name = g_ascii_strdown(names->pdata[i], -1);
        if (!g_str_has_suffix(name, ".gdbtable") && !g_str_has_suffix(name, ".gdbtablx"))
            continue;
        g_autofree char *source = g_build_filename(file->path, names->pdata[i], NULL);
        g_autofree char *path = g_build_filename(directory, name, NULL);
        GBytes *bytes = file_resolver_open_file(file->import, source, error);
        if (!bytes)
            return FAIL_WITH_PREFIX(error, "%s", name);
        add_memory_file(dataset, path, bytes);
    }
    return true;
}

/* Returns NULL for a gzipped database, whose path without .gz is that of another file. */
static char *find_log_path(const struct model_file *file)
{
    bool is_member = archive_get_current(file->import) != NULL;
    if (!is_member && !g_hash_table_contains(file->import->sources, file->path))
        return NULL;
    /* SQLite keeps the log beside the target of a symbolic link. */
    g_autofree char *target =
        !is_member && g_file_test(file->path, G_FILE_TEST_IS_SYMLINK) ? realpath(file->path, NULL) : NULL;
    return g_strconcat(target ? target : file->path, "-wal", NULL);
}

/* While an editor has a GeoPackage open, its committed edits are in SQLite's write-ahead log. */
static bool add_write_ahead_log(struct gdal_dataset *dataset, const struct model_file *file, const char *path,
                                struct error *error)
{
    g_autofree char *source = find_log_path(file), *log_path = g_strconcat(path, "-wal", NULL);
    GBytes *log = source ? file_resolver_open_file(file->import, source, error) : NULL;
    add_memory_file(dataset, log_path, log);
    return log || !source || !file_resolver_has_path(file->import, source) ||
           FAIL_WITH_PREFIX(error, "cannot read its write-ahead log");
}

static bool add_file_with_sidecars(struct gdal_dataset *dataset, struct model_file *file, const char *path,
                                   struct error *error)
{
    if (file->format == FORMAT_GEOPACKAGE && !add_write_ahead_log(dataset, file, path, error))
        return false;
    /* Some drivers recognize a text file by its first bytes. */
    size_t length;
    text_skip_bom(file->bytes, &length);
    add_memory_file(dataset, path,
                    g_bytes_new_from_bytes(file->bytes, g_bytes_get_size(file->bytes) - length, length));
    for (const char *const *extension = DRIVERS[file->format].sidecar_extensions; *extension; extension++) {
        g_autofree char *sidecar_path = g_strconcat(MEMORY_DIRECTORY "/model", *extension, NULL);
        GBytes *sidecar = file_resolver_open_sibling(file->import, file->path, *extension);
        if (!sidecar && (g_str_equal(*extension, ".shx") || g_str_equal(*extension, ".dbf")))
            return REJECT_MODEL(
                error, "the Shapefile's %s file is missing; keep or upload all of its files together",
                *extension);
        add_memory_file(dataset, sidecar_path, sidecar);
    }
    return true;
}

/* Adds the file whose path is that of `file` followed by `suffix`, and returns whether it has any content. */
static bool add_raster_sidecar(struct gdal_dataset *dataset, const struct model_file *file, const char *path,
                               const char *suffix)
{
    g_autofree char *source = g_strconcat(file->path, suffix, NULL);
    g_autofree char *sidecar_path = g_strconcat(path, suffix, NULL);
    GBytes *bytes = file_resolver_open_file(file->import, source, &(struct error){0});
    if (!bytes)
        return false;
    /* GDAL may rewrite a sidecar when it closes the dataset, so it gets a writable copy of the mapped file.
     */
    size_t size;
    void *copy = g_bytes_unref_to_data(bytes, &size);
    add_memory_file(dataset, sidecar_path, g_bytes_new_take(copy, size));
    return size > 0;
}

/* GDAL silently ignores an invalid .aux.xml file, which may hold the scale of the heights. */
static bool check_auxiliary_file(const char *raster_path, struct error *error)
{
    g_autofree char *path = g_strconcat(raster_path, ".aux.xml", NULL);
    CPLXMLNode *root = gdal.CPLParseXMLFile(path);
    if (!root)
        return REJECT_MODEL(error, "its .aux.xml file is truncated, or not valid XML");
    gdal.CPLDestroyXMLNode(root);
    return true;
}

static bool check_mask(GDALDatasetH dataset, bool has_mask_file, struct error *error)
{
    /* Any query of a mask makes GDAL open the path in this item, which can be outside MEMORY_DIRECTORY. */
    if (gdal.GDALGetMetadataItem(dataset, "OVERVIEW_FILE", "OVERVIEWS"))
        return REJECT_MODEL(error,
                            "the metadata item OVERVIEW_FILE is not allowed; remove it from the raster "
                            "or its .aux.xml file");
    if (!has_mask_file || gdal.GDALGetRasterCount(dataset) == 0)
        return true;
    int flags = gdal.GDALGetMaskFlags(gdal.GDALGetRasterBand(dataset, 1));
    return !(flags & (GMF_ALL_VALID | GMF_NODATA)) ||
           REJECT_MODEL(error, "its .msk file is truncated, or not a valid mask");
}

bool gdal_dataset_open(struct gdal_dataset *dataset, struct model_file *file, const char *osm_configuration,
                       struct error *error)
{
    *dataset = (struct gdal_dataset){0};
    const struct gdal_driver *driver = &DRIVERS[file->format];
    if (!register_driver(driver, error))
        return false;
    dataset->files = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    gdal.VSIMkdir(MEMORY_DIRECTORY, 0700);
    if (osm_configuration)
        add_memory_file(dataset, OSM_CONFIGURATION_PATH,
                        g_bytes_new_static(osm_configuration, strlen(osm_configuration)));
    g_autofree char *extension = g_ascii_strdown(strrchr(file->path, '.'), -1);
    g_autofree char *path = g_strconcat(MEMORY_DIRECTORY "/model", extension, NULL);
    if (file->format == FORMAT_GEODATABASE ? !add_geodatabase_tables(dataset, file, path, error)
                                           : !add_file_with_sidecars(dataset, file, path, error))
        return false;
    bool has_mask_file = driver->is_raster && add_raster_sidecar(dataset, file, path, ".msk");
    if (driver->is_raster && add_raster_sidecar(dataset, file, path, ".aux.xml") &&
        !check_auxiliary_file(path, error))
        return false;
    *first_error = '\0';
    dataset->handle =
        gdal.GDALOpenEx(path, GDAL_OF_READONLY | (driver->is_raster ? GDAL_OF_RASTER : GDAL_OF_VECTOR),
                        driver->names, NULL, NULL);
    if (!dataset->handle)
        return REJECT_MODEL(error, "truncated, or not valid %s%s%s", model_get_format_name(file->format),
                            *first_error ? ": " : "", first_error);
    if (driver->is_raster && !check_mask(dataset->handle, has_mask_file, error))
        return false;
    *first_error = '\0';
    file->frame.up = UP_Z;
    file->frame.unit_assumed = true;
    return true;
}

void gdal_dataset_close(struct gdal_dataset *dataset)
{
    if (dataset->handle)
        gdal.GDALClose(dataset->handle);
    if (dataset->files) {
        gdal.VSIRmdirRecursive(MEMORY_DIRECTORY);
        g_ptr_array_unref(dataset->files);
    }
}

bool gdal_dataset_check_errors(struct error *error)
{
    return !*first_error || REJECT_MODEL(error, "truncated or corrupt: %s", first_error);
}

const char *gdal_dataset_convert_crs(OGRSpatialReferenceH reference)
{
    char *wkt = NULL;
    if (reference)
        gdal.OSRExportToWktEx(reference, &wkt, (const char *[]){"FORMAT=WKT2_2018", "MULTILINE=NO", NULL});
    /* GeoPackage has placeholders for an unknown CRS. */
    g_autofree char *name =
        wkt && *wkt && !strstr(wkt, "CRS[\"Undefined") ? g_strconcat(CRS_WKT_PREFIX, wkt, NULL) : NULL;
    gdal.VSIFree(wkt);
    return g_intern_string(name);
}
