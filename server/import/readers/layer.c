#include "server/import/readers/layer.h"

#include <math.h>

#include "server/import/readers/model_file.h"

struct affine layer_compute_linear_placement(const struct layer_options *options)
{
    double half_angle = -options->rotation_degrees * G_PI / 360;
    return affine_from_trs((double[3]){0}, (double[]){0, sin(half_angle), 0, cos(half_angle)},
                           options->scale);
}

bool layer_has_placement(const struct layer_options *options)
{
    const double *scale = options->scale;
    return options->anchor != ANCHOR_NONE || options->rotation_degrees != 0 || scale[0] != 1 ||
           scale[1] != 1 || scale[2] != 1;
}

bool layer_has_explicit_height(const struct layer_options *options)
{
    return options->anchor != ANCHOR_NONE && options->position[1] != 0;
}

struct affine layer_compute_placement(const struct layer_options *options, const double pivot[3])
{
    struct affine moved =
        affine_compose(affine_from_translation(options->anchor == ANCHOR_NONE ? pivot : options->position),
                       layer_compute_linear_placement(options));
    return affine_compose(moved, affine_from_translation((double[]){-pivot[0], -pivot[1], -pivot[2]}));
}

struct bounds layer_compute_source_bounds(const struct model_file *file)
{
    struct bounds box = model_file_compute_bounds(file, AFFINE_IDENTITY);
    if (file->import->has_layer_pivot) {
        box.min[1] = file->import->layer_pivot[1];
        box.max[1] = fmax(box.max[1], box.min[1]);
    }
    return box;
}

struct affine layer_compute_file_placement(const struct model_file *file, const struct layer_options *options)
{
    if (!layer_has_placement(options))
        return AFFINE_IDENTITY;
    if (options->anchor == ANCHOR_ORIGIN)
        return layer_compute_placement(options, file->frame.origin);
    struct bounds box = layer_compute_source_bounds(file);
    double pivot[3];
    bounds_get_bottom_center(&box, pivot);
    return layer_compute_placement(options, pivot);
}

static bool add_instances(const struct model_file *file, struct affine to_world, uint32_t layer,
                          struct error *error)
{
    struct model *model = file->import->model;
    if (model->instances->len + file->instances->len > MAX_INSTANCES)
        return REJECT_INSTANCE_COUNT(error);
    for (size_t i = 0; i < file->instances->len; i++) {
        const struct mesh_instance *source = &g_array_index(file->instances, struct mesh_instance, i);
        struct affine world_from_mesh = affine_compose(to_world, source->file_from_mesh);
        for (int k = 0; k < 12; k++)
            if (!(fabs(world_from_mesh.m[k / 4][k % 4]) <= MAX_COORDINATE))
                return REJECT_MODEL(error,
                                    "instance %zu: transform element %g is NaN or exceeds the limit of %g m",
                                    i, world_from_mesh.m[k / 4][k % 4], MAX_COORDINATE);
        struct model_instance instance = {.mesh = source->mesh, .layer = layer, .object = source->object};
        memcpy(instance.world_from_mesh, world_from_mesh.m, sizeof world_from_mesh.m);
        model_add_instance(model, instance);
    }
    return true;
}

/* The first layer that has a site gives the model's. Until then, the first layer may give its north. */
static void update_site(struct model *model, const struct file_frame *frame, double rotation_degrees)
{
    double north = remainder(frame->site.north + rotation_degrees, 360);
    bool is_first_north = model->layers->len == 0 && frame->is_north_stated;
    if (is_first_north)
        model->first_layer_north = north;
    if (is_first_north || (frame->has_site && !model->has_site)) {
        model->has_site = frame->has_site;
        model->is_north_stated = frame->is_north_stated;
        model->site = (struct site){frame->site.latitude, frame->site.longitude, north};
    }
}

bool layer_add_to_model(const struct model_file *file, const struct layer_options *options, json_t *report,
                        struct error *error)
{
    struct model *model = file->import->model;
    update_site(model, &file->frame, options->rotation_degrees);
    json_object_update(report, file->report);
    uint32_t layer = model_add_layer(model, options->name);
    file->import->glass_modes[layer] = options->glass;
    struct affine placement = layer_compute_file_placement(file, options);
    for (int axis = 0; layer == 0 && axis < 3; axis++)
        model->source_origin[axis] = placement.m[axis][3];
    if (file->frame.has_level_ground)
        model->layer_ground_heights[layer] =
            placement.m[1][1] * file->frame.ground_height + placement.m[1][3];
    return add_instances(file, placement, layer, error);
}
