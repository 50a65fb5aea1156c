#include "server/import/readers/manifest_reprojection.h"

#include "common/schema/field_descriptor.h"
#include "server/import/readers/crs.h"

static bool reproject_placement(json_t *layer, const struct crs *source, const struct crs *target,
                                struct error *error)
{
    struct layer_options options = {.scale = {1, 1, 1}};
    if (!layer_options_parse(layer, &options, error))
        return false;
    if (options.anchor == ANCHOR_NONE)
        return true;
    const char *key = options.anchor == ANCHOR_FLOOR ? "position" : "origin";
    double point[3] = {options.position[0] / source->unit, -options.position[2] / source->unit, 0};
    struct site source_location;
    if (!crs_locate_point(source, point, &source_location))
        return true;
    g_autoptr(PJ) transform = crs_create_transform(source, target);
    if (!transform)
        return REJECT_MODEL(error, "PROJ has no transformation from %s to %s", source->name, target->name);
    PJ_XY projected = proj_trans(transform, PJ_FWD, proj_coord(point[0], point[1], 0, HUGE_VAL)).xy;

    /* A height of 0 means "on the terrain" in any datum. */
    double height_offset = 0;
    if (options.position[1] != 0)
        crs_compute_height_offset(source, target, &source_location, &height_offset);
    json_object_set_new(
        layer, key,
        vector_to_json((double[]){projected.x * target->unit, options.position[1] + height_offset,
                                  -projected.y * target->unit}));

    /* The grids differ by a rotation, the difference of their convergences. */
    struct site target_location = source_location;
    crs_measure_grid(source, &source_location);
    crs_measure_grid(target, &target_location);
    json_object_set_new(layer, "turn",
                        json_real(options.rotation_degrees + target_location.north - source_location.north));
    return true;
}

bool manifest_reproject_placements(json_t *layers, const struct crs_conversion *conversion,
                                   struct error *error)
{
    g_autoptr(crs_t) source = crs_open(conversion->source, error);
    g_autoptr(crs_t) target = source ? crs_open(conversion->target, error) : NULL;
    if (!target)
        return false;
    for (void *iterator = json_object_iter(layers); iterator;
         iterator = json_object_iter_next(layers, iterator))
        if (!reproject_placement(json_object_iter_value(iterator), source, target, error))
            return FAIL_WITH_PREFIX(error, "layer \"%s\"", json_object_iter_key(iterator));
    return true;
}
