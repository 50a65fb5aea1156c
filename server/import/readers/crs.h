/* Coordinate reference systems (CRS), through PROJ with its network access disabled. Coordinates are easting
 * or longitude first, whatever the CRS's axis order. Single-threaded. */
#pragma once

#include <proj.h>

#include "server/import/readers/import_context.h"

#define METERS_PER_DEGREE 1e5 /* roughly */

enum crs_kind { CRS_PROJECTED, CRS_GEOGRAPHIC, CRS_GEOCENTRIC };

struct crs {
    enum crs_kind kind;
    char name[CRS_SIZE];
    bool has_code;              /* crs_open accepts `name` */
    char vertical_code[32];     /* "AUTHORITY:CODE", or empty */
    double unit, vertical_unit; /* meters; `unit` is 1 for degrees */
    bool is_north_first;        /* the authority's axis order */
    bool has_ellipsoidal_heights;
    PJ *horizontal, *vertical; /* `vertical` may be NULL */
    PJ *wgs84_from_crs;
};

typedef struct crs crs_t;
void crs_free(struct crs *crs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(crs_t, crs_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PJ, proj_destroy)

/* A name with this prefix is followed by WKT. Only the GDAL readers produce it. */
#define CRS_WKT_PREFIX "\x01WKT:"

/* Accepts "EPSG:7415", "EPSG:28992+5709", OGC URLs and URNs, including compound ones, and the URNs of the
 * German AdV. Returns NULL for anything else. */
struct crs *crs_open(const char *name, struct error *error);

/* Returns the meters in the unit in which the file's heights will be interpreted, given its CRS and options.
 */
double crs_get_vertical_unit(const struct model_file *file);

/* Opens the WGS 84 UTM zone of `location`, with the vertical CRS of `source` if that is in meters. */
struct crs *crs_open_utm_zone(const struct crs *source, const struct site *location, struct error *error);

/* Sets the latitude and longitude of `point`. Returns false if it is outside the CRS's area of use. */
bool crs_locate_point(const struct crs *crs, const double point[3], struct site *location);

/* Sets location->north to the azimuth of true north on the grid of a projected CRS. Returns whether the grid
 * is right-handed, with a scale within 1 % of true there. */
bool crs_measure_grid(const struct crs *crs, struct site *location);

/* Sets the meters per degree of longitude and of latitude on the WGS 84 ellipsoid. */
void crs_compute_degree_lengths(double latitude, double meters[2]);

/* Converts WGS 84 geocentric coordinates to longitude, latitude and ellipsoidal height, in place. */
void crs_convert_geocentric_point(double point[3]);

/* Returns the horizontal transformation, or NULL. For a geocentric `source`, its input is the output of
 * crs_convert_geocentric_point. */
PJ *crs_create_transform(const struct crs *source, const struct crs *target);

/* Sets the meters to add to a height in `source` at `location` to get the height in `target`. Returns false
 * if the datums differ and PROJ has no exact conversion; `offset` is then the best estimate. */
bool crs_compute_height_offset(const struct crs *source, const struct crs *target,
                               const struct site *location, double *offset);
