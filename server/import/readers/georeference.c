/* Until the last step, the file is in map axes: x east, y north, z up. */
#include "server/import/readers/georeference.h"

#include "common/base/dvec3.h"
#include "server/import/readers/file_outliers.h"
#include "server/import/readers/model_file.h"
#include "server/import/readers/reprojection.h"
#include "server/import/readers/terrain.h"
#include "server/scene/bounds.h"

#define MAX_LEVEL_MODEL_SIZE                                                                                 \
    100 /* meters; the ground at the origin of a wider model may be part of a hillside */
#define MAX_PLAUSIBLE_HEIGHT 1000 /* meters */
#define UTM_ZONE_PREFIX 1e6       /* German eastings are also written after their zone number */

static const struct affine SWAP_AXES = {{{0, 1, 0, 0}, {1, 0, 0, 0}, {0, 0, 1, 0}}};

static double get_extent(const struct model_file *file, int axis)
{
    return file->box.max[axis] - file->box.min[axis];
}

static void get_center(const struct model_file *file, double center[3])
{
    for (int axis = 0; axis < 3; axis++)
        center[axis] = (file->box.min[axis] + file->box.max[axis]) / 2;
}

/* Also transforms file->box, for which `transform` must only permute, scale and translate the axes. */
static void transform_with_bounds(struct model_file *file, struct affine transform)
{
    model_file_transform(file, transform);
    struct bounds box = file->box;
    file->box = EMPTY_BOUNDS;
    for (int i = 0; i < 2; i++) {
        double corner[3];
        affine_transform_point(&transform, i ? box.max : box.min, corner);
        bounds_add_point(&file->box, corner);
    }
}

/* Applies `transform` to the linear part of each template instance, which keeps its reference point. */
static void transform_templates(struct model_file *file, struct affine transform)
{
    for (size_t i = 0; i < file->instances->len; i++) {
        struct mesh_instance *instance = import_get_instance(file, i);
        struct affine transformed = affine_compose(transform, instance->file_from_mesh);
        for (int row = 0; instance->is_template && row < 3; row++)
            memcpy(instance->file_from_mesh.m[row], transformed.m[row], sizeof(double[3]));
    }
}

/* The bounds of the geometry without the extent of templates, which may be in another unit. */
static void exclude_template_extents(struct model_file *file)
{
    bool has_templates = false;
    for (size_t i = 0; i < file->instances->len; i++)
        has_templates |= import_get_instance(file, i)->is_template;
    if (!has_templates)
        return;
    file->box = EMPTY_BOUNDS;
    for (size_t i = 0; i < file->instances->len; i++) {
        const struct mesh_instance *instance = import_get_instance(file, i);
        const float *vertex = import_get_mesh(file->import, instance->mesh)->parts[0].positions[0];
        affine_extend_bounds(&instance->file_from_mesh, instance->is_template ? (float[]){0, 0, 0} : vertex,
                             &file->box);
    }
}

/* Longitudes and latitudes that are taken for meters give a needle far from the origin. */
static bool has_undeclared_degrees(const struct model_file *file)
{
    double center[3];
    get_center(file, center);
    double width = fmax(get_extent(file, 0), get_extent(file, 1));
    return file->frame.unit_assumed && file->options->unit == 0 && fabs(center[0]) <= 180 &&
           fabs(center[1]) <= 180 && fmin(fabs(center[0]), fabs(center[1])) <= 90 && width < 3 &&
           hypot(center[0], center[1]) > 3 && get_extent(file, 2) > 200 * width;
}

/* Finds the location of the file's center. Swaps the horizontal axes, or removes a zone prefix, if only that
 * puts it in the area of the CRS. */
static bool locate_file(struct model_file *file, const struct crs *crs, struct site *location)
{
    double center[3];
    get_center(file, center);
    struct site swapped;
    bool fits = crs_locate_point(crs, center, location);
    bool fits_swapped = crs->kind != CRS_GEOCENTRIC &&
                        crs_locate_point(crs, (double[]){center[1], center[0], center[2]}, &swapped);
    bool is_declared_swapped = crs->is_north_first && file->frame.has_crs_axis_order;
    if (fits_swapped &&
        (fits ? is_declared_swapped
              : crs->is_north_first || crs->kind == CRS_GEOGRAPHIC || g_str_equal(crs->name, "EPSG:5513"))) {
        transform_with_bounds(file, SWAP_AXES);
        transform_templates(file, SWAP_AXES);
        *location = swapped;
        return true;
    }
    double zone = floor(center[0] / UTM_ZONE_PREFIX);
    if (fits || !g_str_has_prefix(crs->name, "EPSG:258") || zone < 31 || zone > 33)
        return fits;
    transform_with_bounds(file, affine_from_translation((double[]){-zone * UTM_ZONE_PREFIX, 0, 0}));
    get_center(file, center);
    return crs_locate_point(crs, center, location);
}

/* Opens the scene's CRS, or chooses it. A layer with a position of its own is independent of the scene. */
static struct crs *open_target_crs(struct model_file *file, const struct crs *source, struct site location,
                                   struct error *error)
{
    char *scene_crs = file->import->model->crs;
    bool is_independent = file->options->anchor != ANCHOR_NONE;
    if (*scene_crs && !is_independent) {
        g_autoptr(crs_t) target = crs_open(scene_crs, error);
        if (target && target->kind == CRS_PROJECTED)
            return g_steal_pointer(&target);
        error_set(error, ERROR_MODEL, "the scene's \"crs\", \"%s\", is not a projected reference system",
                  scene_crs);
        return NULL;
    }
    bool is_usable = source->kind == CRS_PROJECTED && source->has_code && crs_measure_grid(source, &location);
    struct crs *target =
        is_usable ? crs_open(source->name, error) : crs_open_utm_zone(source, &location, error);
    if (target && !is_independent)
        g_strlcpy(scene_crs, target->name, CRS_SIZE);
    return target;
}

static double compute_height_offset(const struct model_file *file, const struct crs *source,
                                    const struct crs *target, const struct site *location)
{
    double offset = 0;
    if (file->frame.height_base != BASE_DATUM || crs_compute_height_offset(source, target, location, &offset))
        return offset;
    if (source->has_ellipsoidal_heights)
        model_add_warning(
            file->import->model,
            "the height datums cannot be reconciled exactly: the ellipsoidal heights of %s were "
            "shifted by %.1f m for the EGM96 geoid, which may differ from the datum of %s by 2 m",
            file->options->name, offset, target->name);
    else
        model_add_warning(
            file->import->model,
            "the height datums cannot be reconciled: %s has %s and the scene has %s; its heights "
            "are unchanged",
            file->options->name, proj_get_name(source->vertical), proj_get_name(target->vertical));
    return offset;
}

static void set_site(struct file_frame *frame, const struct crs *grid, struct site location)
{
    crs_measure_grid(grid, &location);
    frame->site = location;
    frame->has_site = frame->is_north_stated = isfinite(location.north);
}

static bool project_into_scene(struct model_file *file, const struct crs *source, struct site location,
                               struct error *error)
{
    g_autoptr(crs_t) target = open_target_crs(file, source, location, error);
    if (!target)
        return false;
    set_site(&file->frame, target, location);
    file->frame.is_projected = true;
    double height_offset = compute_height_offset(file, source, target, &location);
    if (proj_is_equivalent_to(source->horizontal, target->horizontal, PJ_COMP_EQUIVALENT)) {
        struct affine scale = affine_from_scale(source->unit, source->unit, source->vertical_unit);
        scale.m[2][3] = height_offset;
        model_file_transform(file, scale);
        return true;
    }
    if (source->kind == CRS_GEOGRAPHIC) {
        double lengths[2];
        crs_compute_degree_lengths(location.latitude, lengths);
        transform_templates(file, affine_from_scale(1 / lengths[0], 1 / lengths[1], 1));
    }
    json_object_set_new(file->report, "reprojected_to", json_string(target->name));
    if (!reprojection_transform_file(file, source, target, height_offset, error))
        return false;
    double center[3];
    const struct mesh_instance *instance = import_get_instance(file, 0);
    affine_transform_vertex(&instance->file_from_mesh,
                            import_get_mesh(file->import, instance->mesh)->parts[0].positions[0], center);
    if (!crs_locate_point(target, (double[]){center[0] / target->unit, center[1] / target->unit, 0},
                          &location))
        model_add_warning(file->import->model,
                          "a layer is outside the area of the scene's %s: %s is at %.3f, %.3f", target->name,
                          file->options->name, file->frame.site.latitude, file->frame.site.longitude);
    return true;
}

/* CAD models are often in millimeters or centimeters, regardless of the unit that their format specifies. */
static void warn_if_unit_implausible(const struct model_file *file)
{
    double height = get_extent(file, 2) * file->frame.unit;
    double width = get_extent(file, 0) * file->frame.unit;
    if (height > MAX_PLAUSIBLE_HEIGHT && (file->frame.unit_assumed || height > width / 2))
        model_add_warning(file->import->model, "the unit may be wrong: %s is %.0f m tall",
                          file->options->name, height);
}

/* A layer without a CRS is taken to be in the scene's. */
static void warn_if_outside_scene(const struct model_file *file)
{
    struct model *model = file->import->model;
    const char *name = file->import->source_crs ? file->import->source_crs : model->crs;
    g_autoptr(crs_t) crs =
        *name && file->options->anchor == ANCHOR_NONE ? crs_open(name, &(struct error){0}) : NULL;
    double center[3];
    get_center(file, center);
    for (int axis = 0; crs && axis < 3; axis++)
        center[axis] /= crs->unit;
    if (crs && !crs_locate_point(crs, center, &(struct site){0}))
        model_add_warning(model,
                          "a layer without a reference system is outside the area of %s: for %s, set the "
                          "layer's \"crs\" or \"position\"",
                          crs->name, file->options->name);
}

static void convert_local_coordinates(struct model_file *file)
{
    struct file_frame *frame = &file->frame;
    if (file->options->unit > 0) {
        frame->unit = file->options->unit;
        frame->unit_assumed = false;
    } else {
        warn_if_unit_implausible(file);
    }
    transform_with_bounds(file, affine_from_scale(frame->unit, frame->unit, frame->unit));
}

/* An unusable CRS is an error if the layer's options gave it, and a warning if the file did. */
static bool convert_without_crs(struct model_file *file, struct error *error)
{
    if (file->options->crs)
        return false;
    model_add_warning(file->import->model, "site not set: %s", error->message);
    convert_local_coordinates(file);
    return true;
}

static bool convert_map_coordinates(struct model_file *file, struct error *error)
{
    struct file_frame *frame = &file->frame;
    g_autoptr(crs_t) source = crs_open(frame->crs, error);
    if (!source)
        return convert_without_crs(file, error);
    bool is_wkt = g_str_has_prefix(frame->crs, CRS_WKT_PREFIX);
    json_object_set_new(file->report, "crs", json_string(is_wkt ? source->name : frame->crs));
    if (source->kind == CRS_GEOGRAPHIC)
        exclude_template_extents(file);
    file_outliers_exclude_from_box(file);
    /* The center of a file that spans the antimeridian is not at longitude 0. */
    for (int axis = 0; source->kind == CRS_GEOGRAPHIC && axis < 2; axis++)
        file->box.min[axis] = get_extent(file, axis) > 180 ? file->box.max[axis] : file->box.min[axis];
    frame->unit = source->unit;
    frame->unit_assumed = false;
    struct site location;
    if (!locate_file(file, source, &location)) {
        double center[3];
        get_center(file, center);
        error_set(error, ERROR_MODEL, "the model, at %.0f east and %.0f north, is outside the area of %s",
                  center[0], center[1], source->name);
        return convert_without_crs(file, error);
    }
    if (source->kind != CRS_PROJECTED || file->options->unit == 0)
        return project_into_scene(file, source, location, error);
    if (fabs(file->options->unit / source->unit - 1) < 1e-5) {
        source->vertical_unit = source->unit;
        return project_into_scene(file, source, location, error);
    }
    /* A unit that contradicts the CRS takes the model off its grid, so only the site is used. */
    set_site(frame, source, location);
    convert_local_coordinates(file);
    return true;
}

/* Reprojects a file without a CRS, in meters, along with the other layers of its scene. */
static bool project_from_source_crs(struct model_file *file, struct error *error)
{
    g_autoptr(crs_t) source = crs_open(file->import->source_crs, error);
    if (!source)
        return false;
    double center[3];
    get_center(file, center);
    struct site location;
    if (!crs_locate_point(source, (double[]){center[0] / source->unit, center[1] / source->unit, 0},
                          &location))
        return true;
    model_file_transform(file,
                         affine_from_scale(1 / source->unit, 1 / source->unit, 1 / source->vertical_unit));
    return project_into_scene(file, source, location, error);
}

static void write_report(const struct model_file *file)
{
    const struct file_frame *frame = &file->frame;
    json_t *assumed = json_array();
    if (frame->up_assumed)
        json_array_append_new(assumed, json_string("up"));
    if (frame->unit_assumed)
        json_array_append_new(assumed, json_string("unit"));
    json_object_update_new(file->report, json_pack("{s:s, s:f, s:o}", "up", frame->up == UP_Z ? "z" : "y",
                                                   "unit", frame->unit, "assumed", assumed));
}

/* Whether all of a file in world space stands on a plane at height 0, if it has no terrain. */
static bool is_ground_level(const struct model_file *file)
{
    if (file->frame.height_base != BASE_UNDER_ORIGIN)
        return file->frame.height_base != BASE_DATUM;
    struct bounds box = model_file_compute_bounds(file, AFFINE_IDENTITY);
    return bounds_get_width(&box) < MAX_LEVEL_MODEL_SIZE;
}

bool georeference_convert_to_world(struct model_file *file, struct error *error)
{
    const struct layer_options *options = file->options;
    struct file_frame *frame = &file->frame;
    if (options->up != UP_AUTOMATIC) {
        frame->up = options->up;
        frame->up_assumed = false;
    }
    if (options->crs) {
        frame->crs = g_intern_string(options->crs);
        frame->has_crs_axis_order = false;
    }
    if (options->heights == HEIGHTS_ABSOLUTE)
        frame->height_base = BASE_DATUM;
    else if (options->heights == HEIGHTS_ABOVE_GROUND && frame->height_base == BASE_DATUM)
        frame->height_base = BASE_UNDER_OBJECT;
    if (frame->up == UP_Y)
        transform_with_bounds(file, Z_UP_FROM_Y_UP);
    if (!frame->crs && has_undeclared_degrees(file)) {
        frame->crs = "EPSG:4326";
        model_add_warning(
            file->import->model,
            "no reference system is declared, and the coordinates appear to be degrees: %s is read as "
            "WGS 84 longitude and latitude; set the layer's \"crs\" or \"unit\" if that is wrong",
            options->name);
    }
    if (!frame->crs) {
        convert_local_coordinates(file);
        warn_if_outside_scene(file);
    } else if (!convert_map_coordinates(file, error)) {
        return false;
    }
    if (file->import->source_crs && !frame->is_projected && options->anchor == ANCHOR_NONE &&
        !project_from_source_crs(file, error))
        return false;
    model_file_transform(file, Y_UP_FROM_Z_UP);
    write_report(file);
    frame->has_level_ground = is_ground_level(file);
    for (size_t i = 0; i < file->instances->len; i++)
        import_get_instance(file, i)->is_above_ground =
            frame->height_base != BASE_DATUM && !import_get_instance(file, i)->has_absolute_height;
    if (frame->height_base != BASE_DATUM || file->uncertain_bases)
        terrain_place_file(file);
    return true;
}
