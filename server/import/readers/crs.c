#include "server/import/readers/crs.h"

#include <math.h>
#include <proj_experimental.h>

#include "common/base/dvec3.h"

#define AREA_MARGIN 3.0 /* degrees; national grids are used well outside their area of use */
#define GRID_STEP 1e-4  /* degrees */
#define MAX_SCALE_ERROR 0.01
#define MIN_IDENTIFICATION_CONFIDENCE 70 /* percent; PROJ's value for an equivalent CRS of another name */
#define WGS84_SEMI_MAJOR_AXIS 6378137.0
#define WGS84_ECCENTRICITY_SQUARED 6.69437999014e-3
#define EGM96_CODE "5773"

/* PROJ looks for its database in ../share/proj beside its own library, where the portable tarball has it. */
static PJ_CONTEXT *get_context(void)
{
    static PJ_CONTEXT *context;
    if (!context) {
        context = proj_context_create();
        proj_log_level(context, PJ_LOG_NONE);
        proj_context_set_enable_network(context, FALSE);
    }
    return context;
}

static PJ *lookup_crs(const char *authority, const char *code)
{
    g_autofree char *upper = g_ascii_strup(authority, -1);
    return proj_create_from_database(get_context(), upper, code, PJ_CATEGORY_CRS, FALSE, NULL);
}

/* Converts a name such as urn:adv:crs:ETRS89_UTM32*DE_DHHN2016_NH to EPSG codes. */
static char *convert_adv_name(const char *name)
{
    static const char *const CODES[][2] = {
        {"ETRS89_UTM31", "EPSG:25831"},
        {"ETRS89_UTM32", "EPSG:25832"},
        {"ETRS89_UTM33", "EPSG:25833"},
        {"DHDN_3GK2", "EPSG:31466"},
        {"DHDN_3GK3", "EPSG:31467"},
        {"DHDN_3GK4", "EPSG:31468"},
        {"DHDN_3GK5", "EPSG:31469"},
        {"PD-83_3GK3", "EPSG:3396"},
        {"PD-83_3GK4", "EPSG:3397"},
        {"RD-83_3GK4", "EPSG:3398"},
        {"RD-83_3GK5", "EPSG:3399"},
        {"42-83_3GK4", "EPSG:5674"},
        {"42-83_3GK5", "EPSG:5675"},
        {"SOLDNER", "EPSG:3068"},
        {"ETRS89_LAT-LON", "EPSG:4258"},
        {"DHHN2016", "+7837"},
        {"DHHN92", "+5783"},
        {"DHHN85", "+5784"},
        {"DHHN12", "+7699"},
        {"SNN76", "+5785"},
    };
    g_autofree char *upper = g_ascii_strup(name, -1);
    GString *codes = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(CODES); i++)
        if (strstr(upper, CODES[i][0]))
            g_string_append(codes, CODES[i][1]);
    return g_string_free(codes, FALSE);
}

/* Accepts only authority codes, because a free-form definition could reference files. */
static void parse_codes(struct crs *crs, const char *name)
{
    bool is_adv = g_ascii_strncasecmp(name, "urn:adv:", strlen("urn:adv:")) == 0;
    g_autofree char *text = is_adv ? convert_adv_name(name) : g_strdup(name);
    g_autoptr(GRegex) pattern =
        g_regex_new("(?i)(?:(EPSG|ESRI|IGNF|OGC(?!:def))(?:/[0-9.]+/|:[0-9.]*:|:\\s*|\\.xml#)|\\+)(\\w+)",
                    G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    PJ **components[] = {&crs->horizontal, &crs->vertical};
    g_regex_match(pattern, text, 0, &match);
    for (int i = 0; i < 2 && g_match_info_matches(match); i++, g_match_info_next(match, NULL)) {
        g_autofree char *authority = g_match_info_fetch(match, 1);
        g_autofree char *code = g_match_info_fetch(match, 2);
        *components[i] = lookup_crs(*authority ? authority : "EPSG", code);
    }
}

/* Replaces a definition without a code by its equivalent in PROJ's database, if there is one. */
static void identify_definition(PJ **definition)
{
    if (*definition && proj_get_type(*definition) == PJ_TYPE_BOUND_CRS) {
        g_autoptr(PJ) bound = *definition;
        *definition = proj_get_source_crs(get_context(), bound);
    }
    if (!*definition || proj_get_id_code(*definition, 0))
        return;
    int *confidences = NULL;
    PJ_OBJ_LIST *matches = proj_identify(get_context(), *definition, NULL, NULL, &confidences);
    if (matches && proj_list_get_count(matches) > 0 && confidences[0] >= MIN_IDENTIFICATION_CONFIDENCE) {
        proj_destroy(*definition);
        *definition = proj_list_get(get_context(), matches, 0);
    }
    proj_int_list_destroy(confidences);
    proj_list_destroy(matches);
}

static bool format_code(const PJ *definition, char *text, size_t size)
{
    const char *code = proj_get_id_code(definition, 0);
    if (code)
        g_snprintf(text, size, "%s:%s", proj_get_id_auth_name(definition, 0), code);
    return code != NULL;
}

static void split_components(struct crs *crs)
{
    if (!crs->vertical && proj_get_type(crs->horizontal) == PJ_TYPE_COMPOUND_CRS) {
        g_autoptr(PJ) compound = crs->horizontal;
        crs->has_code = format_code(compound, crs->name, sizeof crs->name);
        crs->horizontal = proj_crs_get_sub_crs(get_context(), compound, 0);
        crs->vertical = proj_crs_get_sub_crs(get_context(), compound, 1);
    }
    identify_definition(&crs->horizontal);
    identify_definition(&crs->vertical);
    if (crs->vertical && proj_get_type(crs->vertical) != PJ_TYPE_VERTICAL_CRS)
        g_clear_pointer(&crs->vertical, proj_destroy);
    if (crs->vertical)
        format_code(crs->vertical, crs->vertical_code, sizeof crs->vertical_code);
    if (crs->has_code)
        return;
    crs->has_code = format_code(crs->horizontal, crs->name, sizeof crs->name);
    if (!crs->has_code) {
        g_autofree char *title = g_utf8_make_valid(proj_get_name(crs->horizontal), -1);
        g_utf8_strncpy(crs->name, title, CRS_SIZE / 4 - 1);
    } else if (g_str_has_prefix(crs->vertical_code, "EPSG:")) {
        g_strlcat(crs->name, "+", sizeof crs->name);
        g_strlcat(crs->name, crs->vertical_code + strlen("EPSG:"), sizeof crs->name);
    }
}

/* Returns the meters in the unit of the first axis. */
static double read_first_axis(const PJ *definition, bool *is_north)
{
    double meters = 1;
    const char *direction = "";
    g_autoptr(PJ) axes = proj_crs_get_coordinate_system(get_context(), definition);
    proj_cs_get_axis_info(get_context(), axes, 0, NULL, NULL, &direction, &meters, NULL, NULL, NULL);
    *is_north = g_ascii_strcasecmp(direction, "north") == 0;
    return meters;
}

static PJ *create_transform(const PJ *source, const PJ *target, const char *const *options)
{
    g_autoptr(PJ) transform = proj_create_crs_to_crs_from_pj(get_context(), source, target, NULL, options);
    return transform ? proj_normalize_for_visualization(get_context(), transform) : NULL;
}

static bool describe_crs(struct crs *crs)
{
    split_components(crs);
    PJ_TYPE type = proj_get_type(crs->horizontal);
    if (type == PJ_TYPE_GEOGRAPHIC_2D_CRS || type == PJ_TYPE_GEOGRAPHIC_3D_CRS)
        crs->kind = CRS_GEOGRAPHIC;
    else if (type == PJ_TYPE_GEOCENTRIC_CRS)
        crs->kind = CRS_GEOCENTRIC;
    else if (type != PJ_TYPE_PROJECTED_CRS)
        return false;
    crs->has_ellipsoidal_heights = type == PJ_TYPE_GEOGRAPHIC_3D_CRS || type == PJ_TYPE_GEOCENTRIC_CRS;
    double unit = read_first_axis(crs->horizontal, &crs->is_north_first);
    crs->unit = crs->kind == CRS_PROJECTED ? unit : 1;
    crs->vertical_unit = crs->vertical ? read_first_axis(crs->vertical, &(bool){0}) : crs->unit;
    g_autoptr(PJ) wgs84 = lookup_crs("EPSG", "4326");
    if (crs->kind == CRS_GEOCENTRIC) {
        proj_destroy(crs->horizontal);
        crs->horizontal = proj_clone(get_context(), wgs84);
    }
    crs->wgs84_from_crs = create_transform(crs->horizontal, wgs84, NULL);
    return crs->wgs84_from_crs != NULL;
}

struct crs *crs_open(const char *name, struct error *error)
{
    g_autoptr(crs_t) crs = g_new0(struct crs, 1);
    if (g_str_has_prefix(name, CRS_WKT_PREFIX)) {
        name += strlen(CRS_WKT_PREFIX);
        crs->horizontal = proj_create_from_wkt(get_context(), name, NULL, NULL, NULL);
        identify_definition(&crs->horizontal);
    } else {
        parse_codes(crs, name);
    }
    if (crs->horizontal && describe_crs(crs))
        return g_steal_pointer(&crs);
    error_set(error, ERROR_MODEL,
              "\"%.150s\" is not a projected or geographic reference system in PROJ's database", name);
    return NULL;
}

double crs_get_vertical_unit(const struct model_file *file)
{
    const char *name = file->options->crs ? file->options->crs : file->frame.crs;
    g_autoptr(crs_t) crs = name ? crs_open(name, &(struct error){0}) : NULL;
    if (file->options->unit > 0 && (!crs || crs->kind == CRS_PROJECTED))
        return file->options->unit;
    return crs ? crs->vertical_unit : 1;
}

struct crs *crs_open_utm_zone(const struct crs *source, const struct site *location, struct error *error)
{
    int zone = CLAMP((int)floor((remainder(location->longitude, 360) + 180) / 6) + 1, 1, 60);
    const char *vertical = source->has_ellipsoidal_heights ? "EPSG:" EGM96_CODE
                           : source->vertical_unit == 1    ? source->vertical_code
                                                           : "";
    g_autofree char *name =
        g_strdup_printf("EPSG:%d %s", (location->latitude < 0 ? 32700 : 32600) + zone, vertical);
    return crs_open(name, error);
}

void crs_free(struct crs *crs)
{
    proj_destroy(crs->horizontal);
    proj_destroy(crs->vertical);
    proj_destroy(crs->wgs84_from_crs);
    g_free(crs);
}

bool crs_locate_point(const struct crs *crs, const double point[3], struct site *location)
{
    double input[3] = {point[0], point[1], point[2]};
    if (crs->kind == CRS_GEOCENTRIC)
        crs_convert_geocentric_point(input);
    PJ_XY degrees = proj_trans(crs->wgs84_from_crs, PJ_FWD, proj_coord(input[0], input[1], 0, HUGE_VAL)).xy;
    *location = (struct site){degrees.y, degrees.x, 0};
    double west = -180;
    double south = -90;
    double east = 180;
    double north = 90;
    proj_get_area_of_use(get_context(), crs->horizontal, &west, &south, &east, &north, NULL);
    double width = east >= west ? east - west : east - west + 360;
    return fabs(degrees.x) <= 360 &&
           fabs(remainder(degrees.x - west - width / 2, 360)) <= width / 2 + AREA_MARGIN &&
           degrees.y >= fmax(south - AREA_MARGIN, -90) && degrees.y <= fmin(north + AREA_MARGIN, 90);
}

void crs_compute_degree_lengths(double latitude, double meters[2])
{
    double denominator = 1 - WGS84_ECCENTRICITY_SQUARED * pow(sin(RADIANS(latitude)), 2);
    double prime_vertical_radius = WGS84_SEMI_MAJOR_AXIS / sqrt(denominator);
    meters[0] = RADIANS(prime_vertical_radius * cos(RADIANS(latitude)));
    meters[1] = RADIANS(prime_vertical_radius * (1 - WGS84_ECCENTRICITY_SQUARED) / denominator);
}

bool crs_measure_grid(const struct crs *crs, struct site *location)
{
    /* The grid vectors of one meter east and of one meter north, by central differences. */
    double degree_lengths[2];
    crs_compute_degree_lengths(location->latitude, degree_lengths);
    double vectors[2][2];
    bool has_true_scale = true;
    for (int axis = 0; axis < 2; axis++) {
        PJ_XY ends[2];
        for (int side = 0; side < 2; side++) {
            PJ_COORD point = proj_coord(location->longitude, location->latitude, 0, HUGE_VAL);
            point.v[axis] += side ? GRID_STEP : -GRID_STEP;
            ends[side] = proj_trans(crs->wgs84_from_crs, PJ_INV, point).xy;
        }
        double scale = crs->unit / (2 * GRID_STEP * degree_lengths[axis]);
        vectors[axis][0] = (ends[1].x - ends[0].x) * scale;
        vectors[axis][1] = (ends[1].y - ends[0].y) * scale;
        has_true_scale &= fabs(hypot(vectors[axis][0], vectors[axis][1]) - 1) <= MAX_SCALE_ERROR;
    }
    location->north = TO_DEGREES(atan2(vectors[1][0], vectors[1][1]));
    return has_true_scale && vectors[0][0] * vectors[1][1] > vectors[0][1] * vectors[1][0];
}

void crs_convert_geocentric_point(double point[3])
{
    static PJ *cartesian;
    if (!cartesian)
        cartesian = proj_create(get_context(), "+proj=cart +ellps=WGS84");
    PJ_LPZ geodetic = proj_trans(cartesian, PJ_INV, proj_coord(point[0], point[1], point[2], 0)).lpz;
    point[0] = TO_DEGREES(geodetic.lam);
    point[1] = TO_DEGREES(geodetic.phi);
    point[2] = geodetic.z;
}

PJ *crs_create_transform(const struct crs *source, const struct crs *target)
{
    return create_transform(source->horizontal, target->horizontal, NULL);
}

/* Returns WGS 84 with heights in `vertical`, or with ellipsoidal heights if that is NULL. */
static PJ *create_wgs84_with_heights(const PJ *vertical)
{
    g_autoptr(PJ) wgs84 = lookup_crs("EPSG", vertical ? "4326" : "4979");
    return vertical ? proj_create_compound_crs(get_context(), "", wgs84, (PJ *)vertical)
                    : g_steal_pointer(&wgs84);
}

/* Sets `offset` to the height in `target` of height 0 in `source`, unless PROJ can only guess it. */
static bool convert_zero_height(const PJ *source, const PJ *target, const struct site *location,
                                double *offset)
{
    g_autoptr(PJ) from = create_wgs84_with_heights(source);
    g_autoptr(PJ) to = create_wgs84_with_heights(target);
    g_autoptr(PJ) transform = create_transform(from, to, (const char *[]){"ALLOW_BALLPARK=NO", NULL});
    PJ_COORD point = proj_coord(location->longitude, location->latitude, 0, HUGE_VAL);
    double height = transform ? proj_trans(transform, PJ_FWD, point).xyz.z : NAN;
    if (isfinite(height))
        *offset = height * read_first_axis(target, &(bool){0});
    return isfinite(height);
}

bool crs_compute_height_offset(const struct crs *source, const struct crs *target,
                               const struct site *location, double *offset)
{
    *offset = 0;
    if (!source->has_ellipsoidal_heights)
        return !source->vertical || !target->vertical ||
               g_str_equal(source->vertical_code, target->vertical_code) ||
               convert_zero_height(source->vertical, target->vertical, location, offset);
    if (target->vertical && convert_zero_height(NULL, target->vertical, location, offset))
        return true;
    /* Every national height datum is within about two meters of the EGM96 geoid. */
    g_autoptr(PJ) geoid = lookup_crs("EPSG", EGM96_CODE);
    convert_zero_height(NULL, geoid, location, offset);
    return false;
}
