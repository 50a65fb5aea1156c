/* Opens a model file with the host's GDAL, which is loaded on first use. Only the driver of the file's format
 * may open it, and GDAL sees only in-memory copies of the file and its sidecars. Single-threaded. */
#pragma once

#include <cpl_conv.h>
#include <cpl_minixml.h>
#include <gdal.h>
#include <ogr_srs_api.h>

#include "server/import/readers/import_context.h"

/* clang-format off */
#define GDAL_FUNCTIONS(X) \
    X(CPLDestroyXMLNode) X(CPLParseXMLFile) X(CPLSetConfigOption) X(CPLSetErrorHandler) X(GDALClose) \
    X(GDALDatasetGetLayer) X(GDALDatasetGetLayerCount) X(GDALDatasetGetNextFeature) X(GDALGetGeoTransform) \
    X(GDALGetMaskBand) X(GDALGetMaskFlags) X(GDALGetMetadataItem) X(GDALGetRasterBand) \
    X(GDALGetRasterColorInterpretation) X(GDALGetRasterColorTable) X(GDALGetRasterCount) \
    X(GDALGetRasterDataType) X(GDALGetRasterNoDataValue) X(GDALGetRasterOffset) X(GDALGetRasterScale) \
    X(GDALGetRasterUnitType) X(GDALGetRasterXSize) X(GDALGetRasterYSize) X(GDALGetSpatialRef) \
    X(GDALOpenEx) X(GDALRasterIO) X(OGR_FD_GetFieldCount) X(OGR_FD_GetFieldDefn) X(OGR_F_Destroy) \
    X(OGR_F_GetDefnRef) X(OGR_F_GetFID) X(OGR_F_GetFieldAsDouble) X(OGR_F_GetFieldAsInteger64) \
    X(OGR_F_GetFieldAsString) X(OGR_F_GetFieldIndex) X(OGR_F_GetGeometryRef) X(OGR_F_IsFieldSetAndNotNull) \
    X(OGR_Fld_GetNameRef) X(OGR_Fld_GetType) X(OGR_GT_Flatten) X(OGR_G_DestroyGeometry) \
    X(OGR_G_GetGeometryCount) X(OGR_G_GetGeometryRef) X(OGR_G_GetGeometryType) X(OGR_G_GetLinearGeometry) \
    X(OGR_G_GetPoint) X(OGR_G_GetPointCount) X(OGR_G_HasCurveGeometry) X(OGR_G_Is3D) X(OGR_L_GetGeomType) \
    X(OGR_L_GetLayerDefn) X(OGR_L_GetName) X(OGR_L_GetNextFeature) X(OGR_L_GetSpatialRef) \
    X(OGR_L_ResetReading) X(OSRExportToWktEx) X(VSIFCloseL) X(VSIFileFromMemBuffer) X(VSIFree) X(VSIMkdir) \
    X(VSIRmdirRecursive)
/* clang-format on */

/* Valid after a successful gdal_dataset_open. */
#define GDAL_FUNCTION_POINTER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
extern struct gdal_functions {
    GDAL_FUNCTIONS(GDAL_FUNCTION_POINTER)
} gdal;

struct gdal_dataset {
    GDALDatasetH handle;
    GPtrArray *files; /* GBytes that GDAL refers to */
};

/* `osm_configuration` is the content of osmconf.ini for OpenStreetMap, and otherwise NULL. Call
 * gdal_dataset_close afterwards, also on failure. */
bool gdal_dataset_open(struct gdal_dataset *dataset, struct model_file *file, const char *osm_configuration,
                       struct error *error);
void gdal_dataset_close(struct gdal_dataset *dataset);

/* Fails if GDAL has reported an error since the dataset was opened. */
bool gdal_dataset_check_errors(struct error *error);

/* Returns the name of `reference` for struct file_frame, or NULL if `reference` is NULL. */
const char *gdal_dataset_convert_crs(OGRSpatialReferenceH reference);
