#include "server/scene/ground_trunks.h"

#include <glib.h>
#include <math.h>

#include "server/scene/ground_filter.h"

/* A trunk may differ from the walls' ground by less than a storey, plus a slope from the nearest wall. */
#define MAX_DEVIATION 2.0 /* meters */
#define MAX_DEVIATION_SLOPE 0.05

struct ground_grid ground_trunks_select(const struct height_grid *wall_bases, const float *wall_ground,
                                        const bool *is_interior, const struct scene_model *models,
                                        uint32_t model_count)
{
    struct ground_grid trunks = ground_grid_create(wall_bases);
    g_autofree float *wall_distances = ground_filter_compute_base_distances(wall_bases);
    for (const struct scene_model *model = models; model < models + model_count; model++)
        for (uint32_t i = 0; i < model->model->trunk_base_count; i++) {
            struct located_base base =
                ground_grid_locate_base(wall_bases, model, &model->model->trunk_bases[i]);
            if (base.node < 0 || wall_distances[base.node] == 0 || is_interior[base.node])
                continue;
            if (!wall_ground || fabsf(base.height - wall_ground[base.node]) <=
                                    MAX_DEVIATION + MAX_DEVIATION_SLOPE * wall_distances[base.node])
                ground_grid_add_base(&trunks, base);
        }
    ground_filter_remove_elevated_bases(trunks.lowest, NULL);
    return trunks;
}
