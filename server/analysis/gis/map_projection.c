#include "server/analysis/gis/map_projection.h"

#include <glib.h>
#include <math.h>
#include <proj.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PJ, proj_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PJ_CONTEXT, proj_context_destroy)

struct map_projection {
    PJ_CONTEXT *context;
    PJ *operation;
    double meters_per_unit;
};

static PJ_CONTEXT *create_context(void)
{
    PJ_CONTEXT *context = proj_context_create();
    proj_log_level(context, PJ_LOG_NONE);
    proj_context_set_enable_network(context, FALSE);
    return context;
}

/* Accepts only authority codes, because the text comes from a model and a free-form definition can name
 * files. */
static PJ *find_horizontal_crs(PJ_CONTEXT *context, const char *definition)
{
    if (!g_regex_match_simple("^[A-Z]+:\\w+(\\+[0-9]+)?$", definition, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY,
                              0))
        return NULL;
    g_autoptr(PJ) crs = proj_create(context, definition);
    return crs && proj_get_type(crs) == PJ_TYPE_COMPOUND_CRS ? proj_crs_get_sub_crs(context, crs, 0)
                                                             : g_steal_pointer(&crs);
}

static double get_meters_per_unit(PJ_CONTEXT *context, const PJ *crs)
{
    double meters = 1;
    g_autoptr(PJ) axes = proj_crs_get_coordinate_system(context, crs);
    if (axes)
        proj_cs_get_axis_info(context, axes, 0, NULL, NULL, NULL, &meters, NULL, NULL, NULL);
    return meters;
}

struct map_crs map_crs_describe(const char *definition)
{
    struct map_crs result = {.meters_per_unit = 1};
    g_autoptr(PJ_CONTEXT) context = create_context();
    g_autoptr(PJ) crs = find_horizontal_crs(context, definition);
    if (!crs)
        return result;
    if (g_strcmp0(proj_get_id_auth_name(crs, 0), "EPSG") == 0)
        result.epsg_code = (int)g_ascii_strtoll(proj_get_id_code(crs, 0), NULL, 10);
    result.meters_per_unit = get_meters_per_unit(context, crs);
    g_autofree char *name = g_str_to_ascii(proj_get_name(crs), "C");
    g_strlcpy(result.name, name, sizeof result.name);
    return result;
}

struct map_projection *map_projection_create(int source_code, const char *definition, struct error *error)
{
    g_autoptr(PJ_CONTEXT) context = create_context();
    g_autofree char *source_definition = g_strdup_printf("EPSG:%d", source_code);
    g_autoptr(PJ) source = find_horizontal_crs(context, source_definition);
    g_autoptr(PJ) target = find_horizontal_crs(context, definition);
    g_autoptr(PJ) operation =
        source && target ? proj_create_crs_to_crs_from_pj(context, source, target, NULL, NULL) : NULL;
    PJ *normalized = operation ? proj_normalize_for_visualization(context, operation) : NULL;
    if (!normalized) {
        error_set(error, ERROR_PARAMS, "the coordinates are in %s, %s",
                  source_code == 4326 ? "degrees" : source_definition,
                  source && !target
                      ? "but the scene has no known reference system; give them in the model's metres"
                      : "which cannot be converted to the scene's reference system");
        return NULL;
    }
    struct map_projection *projection = g_new(struct map_projection, 1);
    *projection = (struct map_projection){context, normalized, get_meters_per_unit(context, target)};
    context = NULL;
    return projection;
}

void map_projection_free(struct map_projection *projection)
{
    if (!projection)
        return;
    proj_destroy(projection->operation);
    proj_context_destroy(projection->context);
    g_free(projection);
}

void map_projection_convert(const struct map_projection *projection, double point[2])
{
    PJ_XY result = proj_trans(projection->operation, PJ_FWD, proj_coord(point[0], point[1], 0, HUGE_VAL)).xy;
    point[0] = result.x * projection->meters_per_unit;
    point[1] = result.y * projection->meters_per_unit;
}
