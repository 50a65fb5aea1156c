#include "server/import/readers/file_outliers.h"

#define MAX_SAMPLED_INSTANCES 1000
#define MAX_SAMPLES_PER_PART 100
#define MIN_PROTRUSION                                                                                       \
    10 /* in diagonals of the sampled bulk, which is somewhat smaller than the true one                      \
        */

static struct weighted_bounds get_sample(const void *samples, size_t index)
{
    return ((const struct weighted_bounds *)samples)[index];
}

/* Appends evenly spaced triangles of `part`, each weighted by the count that it stands for. */
static void sample_part(GArray *samples, const struct affine *transform, const struct model_part *part)
{
    size_t stride = part->triangle_count / MAX_SAMPLES_PER_PART + 1;
    for (size_t i = 0; i < part->triangle_count; i += stride) {
        struct world_triangle triangle = import_get_triangle(transform, NO_OBJECT, part, i);
        struct weighted_bounds sample = {EMPTY_BOUNDS, (double)stride};
        for (int k = 0; k < 3; k++)
            bounds_add_point(&sample.bounds, triangle.points[k]);
        if (isfinite(bounds_get_diagonal(&sample.bounds)))
            g_array_append_val(samples, sample);
    }
}

void file_outliers_exclude_from_box(struct model_file *file)
{
    g_autoptr(GArray) samples = g_array_new(FALSE, FALSE, sizeof(struct weighted_bounds));
    for (size_t i = 0; i < file->instances->len; i += file->instances->len / MAX_SAMPLED_INSTANCES + 1) {
        const struct mesh_instance *instance = import_get_instance(file, i);
        const struct model_mesh *mesh = import_get_mesh(file->import, instance->mesh);
        for (size_t k = 0; k < mesh->part_count; k += mesh->part_count / MAX_SAMPLES_PER_PART + 1)
            sample_part(samples, &instance->file_from_mesh, &mesh->parts[k]);
    }
    if (samples->len == 0)
        return;
    /* Measure horizontally: the heights of a file in degrees are in another unit. */
    for (guint i = 0; i < samples->len; i++) {
        struct bounds *sample = &g_array_index(samples, struct weighted_bounds, i).bounds;
        sample->min[2] = sample->max[2] = 0;
    }
    struct bounds bulk = bounds_find_bulk(samples->len, get_sample, samples->data);
    double diagonal = bounds_get_diagonal(&bulk);
    bulk.min[2] = file->box.min[2];
    bulk.max[2] = file->box.max[2];
    if (diagonal > 0 && bounds_compute_protrusion(&file->box, &bulk) > MIN_PROTRUSION * diagonal)
        file->box = bulk;
}
