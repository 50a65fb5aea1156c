#include "server/import/readers/reader_table.h"

#include "server/import/readers/archive.h"
#include "server/import/readers/assimp.h"
#include "server/import/readers/citygml.h"
#include "server/import/readers/cityjson.h"
#include "server/import/readers/footprints.h"
#include "server/import/readers/gltf.h"
#include "server/import/readers/ifc.h"
#include "server/import/readers/kml.h"
#include "server/import/readers/obj.h"
#include "server/import/readers/osm.h"
#include "server/import/readers/ply.h"
#include "server/import/readers/raster.h"
#include "server/import/readers/stl.h"
#include "server/import/readers/tileset.h"

#define SIGNATURE_SEARCH_BYTES 65536

static const struct format_reader READERS[FORMAT_COUNT] = {
    [FORMAT_TILESET] = {tileset_read_file, false},
    [FORMAT_KML] = {kml_read_file, false},
    [FORMAT_CITYJSON] = {cityjson_read_file, false},
    [FORMAT_CITYGML] = {citygml_read_file, false},
    [FORMAT_IFC] = {ifc_read_file, false},
    [FORMAT_GLTF] = {gltf_read_file, false},
    [FORMAT_FBX] = {assimp_read_file, false},
    [FORMAT_OBJ] = {obj_read_file, false},
    [FORMAT_COLLADA] = {assimp_read_file, false},
    [FORMAT_PLY] = {ply_read_file, false},
    [FORMAT_STL] = {stl_read_file, false},
    [FORMAT_GEOPACKAGE] = {footprints_read_file, false},
    [FORMAT_GEODATABASE] = {footprints_read_file, false},
    [FORMAT_FLATGEOBUF] = {footprints_read_file, false},
    [FORMAT_SHAPEFILE] = {footprints_read_file, false},
    [FORMAT_GEOJSON] = {footprints_read_file, false},
    [FORMAT_OSM] = {osm_read_file, false},
    [FORMAT_GEOTIFF] = {raster_read_file, false},
    [FORMAT_ASCII_GRID] = {raster_read_file, false},
    [FORMAT_ZIP] = {archive_read_zip, true},
    [FORMAT_GZIP] = {archive_read_gzip, true},
};

enum model_format reader_table_detect_content(GBytes *bytes)
{
    static const struct {
        const char *pattern;
        enum model_format format;
    } SIGNATURES[] = {
        {"\"type\"\\s*:\\s*\"CityJSON|\"CityObjects\"\\s*:", FORMAT_CITYJSON},
        {"\"geometricError\"\\s*:", FORMAT_TILESET},
        {"\"type\"\\s*:\\s*\"Feature(Collection)?\"", FORMAT_GEOJSON},
        {"<(\\w+:)?CityModel[\\s>]", FORMAT_CITYGML},
        {"<osm[\\s>]|OSMHeader", FORMAT_OSM},
        {"<(\\w+:)?kml[\\s>]", FORMAT_KML},
    };
    g_autoptr(GBytes) start =
        g_bytes_new_from_bytes(bytes, 0, MIN(g_bytes_get_size(bytes), SIGNATURE_SEARCH_BYTES));
    for (size_t i = 0; i < G_N_ELEMENTS(SIGNATURES); i++) {
        g_autoptr(GMatchInfo) match = text_find_match(start, SIGNATURES[i].pattern);
        if (match)
            return SIGNATURES[i].format;
    }
    return FORMAT_UNKNOWN;
}

const struct format_reader *reader_table_find_reader(struct model_file *file, struct error *error)
{
    file->format = model_detect_format(file->path);
    if (file->format == FORMAT_UNKNOWN) {
        g_autofree char *explanation = model_explain_unknown_format(file->path);
        error_set(error, ERROR_MODEL, "%s", explanation);
        return NULL;
    }
    if (g_bytes_get_size(file->bytes) == 0 || file->format == FORMAT_SCENE) {
        error_set(error, ERROR_MODEL,
                  file->format == FORMAT_SCENE ? "a scene file cannot be a layer of another, or be compressed"
                                               : "the file is empty");
        return NULL;
    }
    if (file->format != FORMAT_GZIP && !model_has_unambiguous_extension(file->path)) {
        enum model_format content = reader_table_detect_content(file->bytes);
        file->format = content == FORMAT_UNKNOWN ? file->format : content;
    }
    import_set_format_name(file, "%s", model_get_format_name(file->format));
    return &READERS[file->format];
}
