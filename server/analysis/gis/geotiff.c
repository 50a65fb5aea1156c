#include "server/analysis/gis/geotiff.h"

#include <geotiff.h>
#include <geovalues.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xtiffio.h>

static void write_geokeys(TIFF *tiff, int epsg_code)
{
    GTIF *keys = GTIFNew(tiff);
    GTIFKeySet(keys, GTModelTypeGeoKey, TYPE_SHORT, 1, ModelTypeProjected);
    GTIFKeySet(keys, GTRasterTypeGeoKey, TYPE_SHORT, 1, RasterPixelIsArea);
    GTIFKeySet(keys, ProjectedCSTypeGeoKey, TYPE_SHORT, 1, epsg_code);
    GTIFWriteKeys(keys);
    GTIFFree(keys);
}

static bool write_image(TIFF *tiff, const struct map_raster *raster, const struct map_crs *crs)
{
    static const TIFFFieldInfo no_data_field = {TIFFTAG_GDAL_NODATA, -1,   -1,    TIFF_ASCII,
                                                FIELD_CUSTOM,        true, false, "GDALNoDataValue"};
    TIFFMergeFieldInfo(tiff, &no_data_field, 1);
    TIFFSetField(tiff, TIFFTAG_GDAL_NODATA, "nan");
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, raster->column_count);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, raster->row_count);
    TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, raster->row_count);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 32);
    TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    TIFFSetField(tiff, TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);
    double scale = 1 / crs->meters_per_unit;
    double pixel_scale[] = {raster->cell_size * scale, raster->cell_size * scale, 0};
    double tie_point[] = {0, 0, 0, raster->west * scale, raster->north * scale, 0};
    TIFFSetField(tiff, TIFFTAG_GEOPIXELSCALE, 3, pixel_scale);
    TIFFSetField(tiff, TIFFTAG_GEOTIEPOINTS, 6, tie_point);
    if (crs->epsg_code > 0 && crs->epsg_code < KvUserDefined)
        write_geokeys(tiff, crs->epsg_code);
    tmsize_t size = (tmsize_t)sizeof(float) * raster->column_count * raster->row_count;
    return TIFFWriteEncodedStrip(tiff, 0, (void *)raster->values, size) == size && TIFFFlush(tiff);
}

GBytes *geotiff_write(const struct map_raster *raster, const struct map_crs *crs, struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, XTIFFInitialize);
    int descriptor = memfd_create("geotiff", MFD_CLOEXEC);
    TIFF *tiff = descriptor >= 0 ? XTIFFFdOpen(descriptor, "raster", "w") : NULL;
    g_autoptr(GMappedFile) file =
        tiff && write_image(tiff, raster, crs) ? g_mapped_file_new_from_fd(descriptor, FALSE, NULL) : NULL;
    GBytes *bytes =
        file ? g_bytes_new(g_mapped_file_get_contents(file), g_mapped_file_get_length(file)) : NULL;
    if (tiff)
        XTIFFClose(tiff); /* closes the descriptor */
    else if (descriptor >= 0)
        close(descriptor);
    if (!bytes)
        error_set(error, ERROR_SYSTEM, "cannot write a GeoTIFF of %d by %d cells", raster->column_count,
                  raster->row_count);
    return bytes;
}
