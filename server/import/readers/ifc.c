#include "server/import/readers/ifc.h"

#include "common/base/dvec3.h"
#include "server/import/ifc_process.h"
#include "server/import/readers/crs.h"
#include "server/import/readers/gltf.h"
#include "server/import/readers/model_file.h"

#define MAX_MAP_SCALE_ERROR 0.01

static double get_number(const json_t *object, const char *key, double fallback)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : fallback;
}

static bool check_structure(GBytes *bytes, struct error *error)
{
    g_autoptr(GBytes) start = g_bytes_new_from_bytes(bytes, 0, MIN(g_bytes_get_size(bytes), 1 << 20));
    g_autoptr(GMatchInfo) header = text_find_match(start, "FILE_SCHEMA\\s*\\(");
    if (!header)
        return REJECT_MODEL(error, "truncated, or not IFC in the STEP encoding: FILE_SCHEMA is missing");
    size_t tail_size = MIN(g_bytes_get_size(bytes), 1 << 20);
    g_autoptr(GBytes) tail = g_bytes_new_from_bytes(bytes, g_bytes_get_size(bytes) - tail_size, tail_size);
    g_autoptr(GMatchInfo) trailer = text_find_match(tail, "END-ISO-10303-21");
    return trailer || REJECT_MODEL(error, "truncated: the closing END-ISO-10303-21 is missing");
}

/* Returns the meters in the unit of the conversion's offsets. Writers often omit or misstate that unit, so
 * the first candidate that puts the origin in the area of the CRS is used. */
static double find_map_unit(const json_t *conversion, const struct crs *crs, const double origin[3],
                            double project_unit)
{
    const double candidates[] = {get_number(conversion, "unit", crs ? crs->unit : 1), crs ? crs->unit : 1,
                                 project_unit};
    for (size_t i = 0; crs && i < G_N_ELEMENTS(candidates); i++) {
        double scale = candidates[i] / crs->unit;
        if (crs_locate_point(crs, (double[]){origin[0] * scale, origin[1] * scale, 0}, &(struct site){0}))
            return candidates[i];
    }
    return candidates[0];
}

/* Returns the transform from meters in the project to meters on the map. */
static struct affine read_map_conversion(const json_t *conversion, const struct crs *crs, double project_unit)
{
    double origin[3] = {0, 0, 0};
    json_convert_to_numbers(json_object_get(conversion, "origin"), 3, origin);
    double map_unit = find_map_unit(conversion, crs, origin, project_unit);
    dvec3_add_scaled((double[]){0, 0, 0}, origin, map_unit, origin);
    /* "Scale" should include the ratio of the units, but writers disagree, so only a grid's scale factor is
     * used. */
    double scale = get_number(conversion, "scale", 1);
    if (fabs(scale - 1) > MAX_MAP_SCALE_ERROR)
        scale *= map_unit / project_unit;
    if (!(fabs(scale - 1) <= MAX_MAP_SCALE_ERROR))
        scale = 1;
    double half_angle = get_number(conversion, "rotation", 0) / 2;
    return affine_from_trs(origin, (double[]){0, 0, sin(half_angle), cos(half_angle)},
                           (double[]){scale, scale, 1});
}

/* The instances are in meters with Z up. Leaves them in the unit of the CRS, or else of the project. */
static void place_on_map(struct model_file *file, const json_t *summary)
{
    struct file_frame *frame = &file->frame;
    const json_t *conversion = json_object_get(summary, "map_conversion");
    const char *crs_name =
        file->options->crs ? file->options->crs : json_string_value(json_object_get(conversion, "crs"));
    struct error cause;
    g_autoptr(crs_t) crs = crs_name ? crs_open(crs_name, &cause) : NULL;
    if (crs_name && !crs)
        model_add_warning(file->import->model, "the map conversion's reference system is not used: %s",
                          cause.message);
    if (crs && crs->kind != CRS_PROJECTED)
        g_clear_pointer(&crs, crs_free);
    frame->up = UP_Z;
    frame->unit = get_number(summary, "unit", 1);
    frame->site = (struct site){get_number(summary, "latitude", 0), get_number(summary, "longitude", 0),
                                get_number(summary, "north", 0)};
    /* Zeros are what a writer puts when nobody set the location. */
    frame->has_site = fabs(frame->site.latitude) <= 90 && fabs(frame->site.longitude) <= 180 &&
                      (frame->site.latitude || frame->site.longitude);
    frame->is_north_stated = json_is_true(json_object_get(summary, "has_true_north"));
    if (json_is_object(conversion)) {
        model_file_transform(file, read_map_conversion(conversion, crs, frame->unit));
        bool is_rotated = get_number(conversion, "rotation", 0) != 0;
        frame->site.north = is_rotated ? 0 : frame->site.north;
        frame->is_north_stated |= is_rotated;
    }
    frame->crs = crs ? g_intern_string(crs_name) : NULL;
    double unit = crs ? crs->unit : frame->unit;
    model_file_transform(file, affine_from_scale(1 / unit, 1 / unit, 1 / (crs ? crs->vertical_unit : unit)));
}

static bool read_summary(struct model_file *file, const json_t *summary, struct error *error)
{
    const char *message = json_string_value(json_object_get(summary, "error"));
    if (message)
        return REJECT_MODEL(error, "%s", message);
    const char *schema = json_string_value(json_object_get(summary, "schema"));
    import_set_format_name(file, "%s", schema ? schema : "IFC");
    size_t index;
    const json_t *text;
    json_array_foreach(json_object_get(summary, "geometry_errors"), index, text) if (json_is_string(text))
        model_add_warning(file->import->model, "IFC geometry may be missing: %s", json_string_value(text));
    json_array_foreach(json_object_get(summary, "warnings"), index, text) if (json_is_string(text))
        model_add_warning(file->import->model, "IFC attributes are incomplete: %s", json_string_value(text));
    return get_number(summary, "unit", 1) > 0 || REJECT_MODEL(error, "the length unit is not positive");
}

bool ifc_read_file(struct model_file *file, struct error *error)
{
    g_autoptr(GBytes) summary_text = NULL;
    g_autoptr(GBytes) glb = NULL;
    if (!check_structure(file->bytes, error) ||
        !ifc_process_convert_file(file->bytes, &summary_text, &glb, error))
        return false;
    size_t length;
    const char *text = text_skip_bom(summary_text, &length);
    g_autoptr(json_t) summary = json_parse_text(text, length, 0, error);
    file->bytes = glb;
    if (!summary || !read_summary(file, summary, error) || !gltf_read_file(file, error))
        return false;
    place_on_map(file, summary);
    return true;
}
