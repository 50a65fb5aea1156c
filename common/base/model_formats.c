#include "common/base/model_formats.h"

#include <glib.h>

#include "common/base/builtin_scenes.h"

#define GZIP_EXTENSION ".gz"

enum height_reference { MAY_BE_ABSOLUTE = 1, MAY_BE_RELATIVE = 2, MAY_BE_EITHER = 3 };

static const struct {
    const char *name;
    enum model_dependency dependency;
    enum height_reference heights;
} FORMATS[FORMAT_COUNT] = {
    [FORMAT_UNKNOWN] = {"unknown", DEPENDENCY_NONE, MAY_BE_ABSOLUTE},
    [FORMAT_SCENE] = {"scene file", DEPENDENCY_NONE, MAY_BE_ABSOLUTE},
    [FORMAT_TILESET] = {"3D Tiles", DEPENDENCY_NONE, MAY_BE_ABSOLUTE},
    [FORMAT_KML] = {"KML", DEPENDENCY_NONE, MAY_BE_RELATIVE},
    [FORMAT_CITYJSON] = {"CityJSON", DEPENDENCY_NONE, MAY_BE_ABSOLUTE},
    [FORMAT_CITYGML] = {"CityGML", DEPENDENCY_NONE, MAY_BE_ABSOLUTE},
    [FORMAT_IFC] = {"IFC", DEPENDENCY_NODE, MAY_BE_ABSOLUTE},
    [FORMAT_GLTF] = {"glTF", DEPENDENCY_NONE, MAY_BE_ABSOLUTE},
    [FORMAT_FBX] = {"FBX", DEPENDENCY_NONE, MAY_BE_ABSOLUTE},
    [FORMAT_OBJ] = {"OBJ", DEPENDENCY_NONE, MAY_BE_ABSOLUTE},
    [FORMAT_COLLADA] = {"COLLADA", DEPENDENCY_NONE, MAY_BE_ABSOLUTE},
    [FORMAT_PLY] = {"PLY", DEPENDENCY_NONE, MAY_BE_ABSOLUTE},
    [FORMAT_STL] = {"STL", DEPENDENCY_NONE, MAY_BE_ABSOLUTE},
    [FORMAT_GEOPACKAGE] = {"GeoPackage", DEPENDENCY_GDAL, MAY_BE_RELATIVE},
    [FORMAT_GEODATABASE] = {"File Geodatabase", DEPENDENCY_GDAL, MAY_BE_RELATIVE},
    [FORMAT_FLATGEOBUF] = {"FlatGeobuf", DEPENDENCY_GDAL, MAY_BE_RELATIVE},
    [FORMAT_SHAPEFILE] = {"Shapefile", DEPENDENCY_GDAL, MAY_BE_RELATIVE},
    [FORMAT_GEOJSON] = {"GeoJSON", DEPENDENCY_GDAL, MAY_BE_RELATIVE},
    [FORMAT_OSM] = {"OpenStreetMap", DEPENDENCY_GDAL, MAY_BE_RELATIVE},
    [FORMAT_GEOTIFF] = {"GeoTIFF", DEPENDENCY_GDAL, MAY_BE_EITHER},
    [FORMAT_ASCII_GRID] = {"ASCII grid", DEPENDENCY_GDAL, MAY_BE_EITHER},
    [FORMAT_ZIP] = {"ZIP", DEPENDENCY_NONE, MAY_BE_EITHER},
    [FORMAT_GZIP] = {"gzip", DEPENDENCY_NONE, MAY_BE_EITHER},
};

struct model_extension {
    const char *text;
    enum model_format format;
    bool is_unambiguous;
};

/* The first match wins, so each extension precedes any that is a suffix of it. */
static const struct model_extension EXTENSIONS[] = {
    {".glb", FORMAT_GLTF, true},
    {".gltf", FORMAT_GLTF, true},
    {".scene.json", FORMAT_SCENE, true},
    {".city.json", FORMAT_CITYJSON, true},
    {".cityjson", FORMAT_CITYJSON, true},
    {".json", FORMAT_CITYJSON, false},
    {".city.jsonl", FORMAT_CITYJSON, true},
    {".jsonl", FORMAT_CITYJSON, false},
    {".gml", FORMAT_CITYGML, true},
    {".citygml", FORMAT_CITYGML, true},
    {".osm.xml", FORMAT_OSM, true},
    {".xml", FORMAT_CITYGML, false},
    {".obj", FORMAT_OBJ, true},
    {".ply", FORMAT_PLY, true},
    {".stl", FORMAT_STL, true},
    {".fbx", FORMAT_FBX, true},
    {".dae", FORMAT_COLLADA, true},
    {".ifc", FORMAT_IFC, true},
    {".kml", FORMAT_KML, false},
    {".geojson", FORMAT_GEOJSON, true},
    {".geojsonl", FORMAT_GEOJSON, true},
    {".shp", FORMAT_SHAPEFILE, true},
    {".gpkg", FORMAT_GEOPACKAGE, true},
    {".fgb", FORMAT_FLATGEOBUF, true},
    {".gdb", FORMAT_GEODATABASE, true},
    {".osm.pbf", FORMAT_OSM, true},
    {".pbf", FORMAT_OSM, false},
    {".osm", FORMAT_OSM, true},
    {".tif", FORMAT_GEOTIFF, true},
    {".tiff", FORMAT_GEOTIFF, true},
    {".asc", FORMAT_ASCII_GRID, true},
    {".zip", FORMAT_ZIP, true},
    {".kmz", FORMAT_ZIP, true},
    {".ifczip", FORMAT_ZIP, true},
    {".3tz", FORMAT_ZIP, true},
    {GZIP_EXTENSION, FORMAT_GZIP, true},
};

/* Well-known formats that are not supported. */
static const struct {
    const char *extensions, *advice;
} CONVERSIONS[] = {
    {".laz .las .e57",
     "a point cloud has no surfaces; convert it to a GeoTIFF of heights, for example with `pdal translate "
     "in.laz out.tif --writers.gdal.resolution=1 --writers.gdal.output_type=max`"},
    {".dwg .dxf .dgn", "export FBX, OBJ, STL or IFC from the CAD program"},
    {".skp",
     "in SketchUp, use File > Export > 3D Model and choose KMZ, which keeps the location, or COLLADA"},
    {".3dm", "in Rhino, use File > Export Selected and choose GLB or OBJ"},
    {".rvt .pln .ifcxml", "export IFC in the STEP encoding (.ifc) from the authoring program"},
    {".blend .max .3ds .usd .usdz", "export GLB from the modelling program"},
    {".parquet .geoparquet",
     "convert it with `ogr2ogr out.gpkg in.parquet`, using a GDAL with Parquet support"},
    {".xyz .img .hgt .vrt .jp2", "convert the raster with `gdal_translate IN out.tif`"},
    {".slpk", "convert the I3S package to 3D Tiles, for example with the tile-converter of loaders.gl"},
    {".b3dm .i3dm .cmpt", "open the tileset.json that references this tile"},
    {".dbf .shx .prj", "open the .shp file of this Shapefile"},
    {".7z .rar .tar .tgz .bz2 .xz", "extract the archive, or repack it as ZIP"},
};

static const char *get_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool has_extension(const char *name, const char *extension)
{
    size_t length = strlen(name);
    return length > strlen(extension) &&
           g_ascii_strcasecmp(name + length - strlen(extension), extension) == 0;
}

static const struct model_extension *find_extension(const char *path)
{
    static const struct model_extension unknown = {"", FORMAT_UNKNOWN, false};
    static const struct model_extension tileset = {".json", FORMAT_TILESET, true};
    const char *name = get_basename(path);
    if (g_ascii_strcasecmp(name, "tileset.json") == 0)
        return &tileset;
    for (size_t i = 0; i < G_N_ELEMENTS(EXTENSIONS); i++)
        if (has_extension(name, EXTENSIONS[i].text))
            return &EXTENSIONS[i];
    return &unknown;
}

/* Returns the name of the file that `path` is, or that it expands to. */
static char *get_uncompressed_name(const char *path)
{
    const char *name = get_basename(path);
    return g_strndup(name, strlen(name) - (has_extension(name, GZIP_EXTENSION) ? strlen(GZIP_EXTENSION) : 0));
}

static const struct model_extension *find_uncompressed_extension(const char *path)
{
    g_autofree char *name = get_uncompressed_name(path);
    return find_extension(name);
}

enum model_format model_detect_format(const char *path)
{
    return find_uncompressed_extension(path)->format == FORMAT_UNKNOWN ? FORMAT_UNKNOWN
                                                                       : find_extension(path)->format;
}

enum model_format model_detect_uncompressed_format(const char *path)
{
    return find_uncompressed_extension(path)->format;
}

const char *model_get_format_name(enum model_format format)
{
    return FORMATS[format].name;
}

enum model_dependency model_get_format_dependency(enum model_format format)
{
    return FORMATS[format].dependency;
}

bool model_has_unambiguous_extension(const char *path)
{
    return find_uncompressed_extension(path)->is_unambiguous;
}

bool model_may_need_terrain(const char *path)
{
    const struct model_extension *extension = find_uncompressed_extension(path);
    return (FORMATS[extension->format].heights & MAY_BE_RELATIVE) || !extension->is_unambiguous;
}

bool model_may_be_terrain(const char *path)
{
    return FORMATS[find_uncompressed_extension(path)->format].heights & MAY_BE_ABSOLUTE;
}

char *model_get_scene_name(const char *path)
{
    g_autofree char *base = g_path_get_basename(path);
    g_autofree char *name = get_uncompressed_name(base);
    char *stem = g_utf8_make_valid(name, (gssize)(strlen(name) - strlen(find_extension(name)->text)));
    if (!builtin_scene_find(stem))
        return stem;
    g_free(stem);
    return g_utf8_make_valid(name, -1);
}

char *model_list_format_extensions(enum model_format format)
{
    GString *list = g_string_new(format == FORMAT_TILESET ? "tileset.json" : NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(EXTENSIONS); i++)
        if (format == FORMAT_UNKNOWN || format == EXTENSIONS[i].format)
            g_string_append_printf(list, "%s%s", list->len ? ", " : "", EXTENSIONS[i].text);
    return g_string_free(list, FALSE);
}

char *model_list_extensions(void)
{
    return model_list_format_extensions(FORMAT_UNKNOWN);
}

char *model_explain_unknown_format(const char *path)
{
    g_autofree char *name = get_uncompressed_name(path);
    for (size_t i = 0; i < G_N_ELEMENTS(CONVERSIONS); i++) {
        g_auto(GStrv) extensions = g_strsplit(CONVERSIONS[i].extensions, " ", -1);
        for (char **extension = extensions; *extension; extension++)
            if (has_extension(name, *extension))
                return g_strdup_printf("%s is not supported: %s", *extension, CONVERSIONS[i].advice);
    }
    g_autofree char *extensions = model_list_extensions();
    return g_strconcat("unknown format; the supported extensions are ", extensions, NULL);
}
