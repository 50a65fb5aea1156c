/* Times, to the minute, the shadow that a scenario adds to an area. */
#include <math.h>

#include "server/analysis/study/study.h"

#define SHADOW_STEP_SECONDS 60
#define SHADOW_CELLS_PER_CHUNK 256

struct shadow_context {
    const struct area_grid *grid;
    const struct direction_set *suns;
    struct ray_scene *existing, *additions;
    atomic_uchar *shaded_masks; /* for each packet: the suns that some cell loses */
};

/* A cell loses a sun that the additions occlude and the existing site does not. Few rays reach the additions,
 * so they are tested first. */
static void find_added_shadow(void *argument, size_t first, size_t end)
{
    const struct shadow_context *context = argument;
    const struct direction_set *suns = context->suns;
    struct ray_tracer *existing = ray_tracer_create(context->existing),
                      *additions = ray_tracer_create(context->additions);
    g_autofree uint8_t *undecided = g_malloc0(suns->packet_count + 1),
                       *masks = g_malloc0(suns->packet_count + 1);
    for (size_t packet = 0; packet < suns->packet_count; packet++)
        undecided[packet] = (uint8_t)~context->shaded_masks[packet];
    for (const struct sensor *cell = context->grid->sensors + first; cell < context->grid->sensors + end;
         cell++) {
        memcpy(masks, undecided, suns->packet_count);
        direction_set_trace_subset(suns, additions, cell, RAY_LIGHT, masks);
        for (size_t packet = 0; packet < suns->packet_count; packet++)
            masks[packet] ^= undecided[packet];
        direction_set_trace_subset(suns, existing, cell, RAY_LIGHT, masks);
        for (size_t packet = 0; packet < suns->packet_count; packet++)
            undecided[packet] ^= masks[packet];
    }
    for (size_t packet = 0; packet < suns->packet_count; packet++)
        atomic_fetch_or(&context->shaded_masks[packet], (uint8_t)~undecided[packet]);
    ray_tracer_free(existing);
    ray_tracer_free(additions);
}

static struct sun_period get_shadow_period(const struct study *study, const struct study_date *date)
{
    struct time_interval day = study_get_day(study, date, 0);
    if (date->margin_hours > 0) {
        /* Without a sunrise or a sunset the crossing is NaN, which fmax and fmin ignore. */
        double sunrise = sun_find_horizon_crossing(date->start, date->end, &study->site, true);
        double sunset =
            sun_find_horizon_crossing(isnan(sunrise) ? date->start : sunrise, date->end, &study->site, false);
        day.start = fmax(day.start, 60 * round(sunrise / 60 + 60 * date->margin_hours));
        day.end = fmin(day.end, 60 * round(sunset / 60 - 60 * date->margin_hours));
    }
    return (struct sun_period){day.start, day.end, SHADOW_STEP_SECONDS,
                               day.end > day.start ? study->area_min_elevation : 90};
}

static bool time_added_shadow(struct study *study, const struct area_grid *grid,
                              const struct study_date *date, struct ray_scene *additions, GArray *intervals)
{
    struct sun_period period = get_shadow_period(study, date);
    size_t count;
    g_autofree double *timestamps = NULL;
    g_autofree struct sun_step *steps = sun_sample_period(&period, &study->site, &count, &timestamps);
    struct direction_set suns;
    direction_set_init_from_steps(&suns, steps, count, false);
    g_autofree atomic_uchar *masks = g_new0(atomic_uchar, suns.packet_count + 1);
    struct shadow_context context = {grid, &suns, study->scenarios[0].model.rays, additions, masks};
    bool succeeded =
        analysis_task_run_loop(study->task, grid->count, SHADOW_CELLS_PER_CHUNK, find_added_shadow, &context);

    g_autofree bool *is_shaded = g_new0(bool, count + 1);
    for (size_t i = 0; i < count; i++)
        is_shaded[suns.directions[i].index] = masks[i / PACKET_SIZE] >> i % PACKET_SIZE & 1;
    direction_set_clear(&suns);
    for (size_t i = 0; i < count; i++) {
        struct time_interval step = {timestamps[i] - SHADOW_STEP_SECONDS / 2.0,
                                     timestamps[i] + SHADOW_STEP_SECONDS / 2.0};
        struct time_interval *last =
            intervals->len ? &g_array_index(intervals, struct time_interval, intervals->len - 1) : NULL;
        if (is_shaded[i] && last && step.start - last->end < 1)
            last->end = step.end;
        else if (is_shaded[i])
            g_array_append_val(intervals, step);
    }
    return succeeded;
}

bool study_measure_added_shadow(struct study *study, struct study_area *area, size_t scenario_index,
                                const struct area_grid *grid)
{
    const struct study_scenario *scenario = &study->scenarios[scenario_index];
    struct render_params params = scenario->model.resolved.params; /* borrows what the model owns */
    for (uint32_t layer = 0; layer < study->task->scene->metadata->layer_count; layer++)
        params.layers[layer].visible = study_scenario_adds_layer(scenario, layer);
    struct ray_scene *additions = ray_scene_create(study->task->bvh_cache, study->task->scene, &params);
    bool succeeded = true;
    for (guint i = 0; succeeded && i < study->dates->len; i++) {
        struct area_result *result = study_get_area_result(study, area, i, scenario_index);
        if (study_get_date(study, i)->day_count > 1)
            continue;
        result->added_shadow = g_array_new(FALSE, FALSE, sizeof(struct time_interval));
        succeeded =
            time_added_shadow(study, grid, study_get_date(study, i), additions, result->added_shadow) &&
            ray_scene_check(additions, &study->task->error);
    }
    ray_scene_free(additions);
    return succeeded;
}
