/* Model format detection by case-insensitive file extension. Thread-safe. */
#pragma once

#include <stdbool.h>

/* In order of precedence: of the files in an archive, those of the first format present are read. */
enum model_format {
    FORMAT_UNKNOWN,
    FORMAT_SCENE,
    FORMAT_TILESET,
    FORMAT_KML,
    FORMAT_CITYJSON,
    FORMAT_CITYGML,
    FORMAT_IFC,
    FORMAT_GLTF,
    FORMAT_FBX,
    FORMAT_OBJ,
    FORMAT_COLLADA,
    FORMAT_PLY,
    FORMAT_STL,
    FORMAT_GEOPACKAGE,
    FORMAT_GEODATABASE,
    FORMAT_FLATGEOBUF,
    FORMAT_SHAPEFILE,
    FORMAT_GEOJSON,
    FORMAT_OSM,
    FORMAT_GEOTIFF,
    FORMAT_ASCII_GRID,
    FORMAT_ZIP,
    FORMAT_GZIP,
    FORMAT_COUNT,
};

/* What a format's reader loads at run time. */
enum model_dependency { DEPENDENCY_NONE, DEPENDENCY_GDAL, DEPENDENCY_NODE, DEPENDENCY_COUNT };

/* A generic extension gives its most likely format: CityJSON for ".json", and CityGML for ".xml". The
 * importer then examines the content. */
enum model_format model_detect_format(const char *path);

/* The same, but the format of the content for a gzip file. */
enum model_format model_detect_uncompressed_format(const char *path);

static inline bool model_format_is_vector(enum model_format format)
{
    return format >= FORMAT_GEOPACKAGE && format <= FORMAT_GEOJSON;
}

static inline bool model_format_is_raster(enum model_format format)
{
    return format == FORMAT_GEOTIFF || format == FORMAT_ASCII_GRID;
}

/* Whether the format is one of 3D surfaces, which may have textures. */
static inline bool model_format_is_mesh(enum model_format format)
{
    return format >= FORMAT_TILESET && format <= FORMAT_STL;
}

const char *model_get_format_name(enum model_format format);
enum model_dependency model_get_format_dependency(enum model_format format);

/* Whether a directory scan should list `path` as a scene. False for generic extensions such as ".json". */
bool model_has_unambiguous_extension(const char *path);

/* Whether the file may have heights above the ground, which makes it depend on the scene's other layers. */
bool model_may_need_terrain(const char *path);
/* Whether the file may have absolute heights, on which such a file can be placed. */
bool model_may_be_terrain(const char *path);

/* The basename of `path` as valid UTF-8, without the format's extension unless that would give the name of a
 * built-in scene. Free it with g_free. */
char *model_get_scene_name(const char *path);

/* The extensions of `format`, or of all formats for FORMAT_UNKNOWN, comma-separated. Free it with g_free. */
char *model_list_format_extensions(enum model_format format);
char *model_list_extensions(void);

/* For a path of FORMAT_UNKNOWN: how to convert a well-known format, or else the supported extensions. Free it
 * with g_free. */
char *model_explain_unknown_format(const char *path);
