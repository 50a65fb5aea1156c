#include "server/analysis/metrics.h"

#include "server/analysis/sun_set_cache.h"

#define SET_COUNT (METRIC_COUNT / CHANNEL_COUNT)

const char *const metric_names[METRIC_COUNT + 1] = {
    "sky_view",  "vsc",         "apsh", "apsh_winter", "irradiation_direct", "irradiation_diffuse",
    "sun_hours", "irradiation", NULL,
};

/* `metric` is the first of a pair. */
static bool init_sky_directions(struct direction_set *set, enum metric metric,
                                const struct metric_inputs *inputs, struct error *error)
{
    GArray *directions = metric == METRIC_SKY_VIEW ? sky_model_sample_overcast_sky()
                         : metric == METRIC_APSH
                             ? sky_model_sample_probable_sunlight(inputs->weather, &inputs->key, error)
                             : sky_model_sample_irradiation(inputs->weather, &inputs->key, error);
    if (directions)
        direction_set_init(set, directions, metric != METRIC_APSH);
    return directions;
}

bool metrics_evaluate(struct analysis_task *task, const struct metric_inputs *inputs,
                      double *const values[METRIC_COUNT])
{
    double *channels[SET_COUNT][CHANNEL_COUNT] = {0};
    for (int metric = 0; metric < METRIC_IRRADIATION; metric++)
        channels[metric / CHANNEL_COUNT][metric % CHANNEL_COUNT] = values[metric];
    struct direction_set sky_sets[SET_COUNT] = {0};
    const struct direction_set *suns =
        values[METRIC_SUN_HOURS] ? sun_set_cache_acquire(task->sun_set_cache, &inputs->key) : NULL;
    const struct direction_set *sets[SET_COUNT];
    bool succeeded = true;
    double direction_count = 1;
    for (int i = 0; i < SET_COUNT; i++) {
        sets[i] = suns && CHANNEL_COUNT * i == METRIC_SUN_HOURS ? suns : &sky_sets[i];
        if (succeeded && sets[i] != suns && (channels[i][0] || channels[i][1]))
            succeeded = init_sky_directions(&sky_sets[i], CHANNEL_COUNT * i, inputs, &task->error);
        direction_count += (double)sets[i]->count;
    }

    double progress = inputs->progress_range[0];
    for (int i = 0; i < SET_COUNT; i++) {
        double start = progress;
        progress += (inputs->progress_range[1] - inputs->progress_range[0]) * (double)sets[i]->count /
                    direction_count;
        analysis_task_set_progress_range(task, start, progress);
        if (succeeded && (channels[i][0] || channels[i][1]))
            succeeded = direction_set_evaluate(sets[i], task, inputs->scene, inputs->sensors,
                                               inputs->sensor_count, channels[i]);
        direction_set_clear(&sky_sets[i]);
    }
    sun_set_cache_release(suns);
    for (size_t i = 0; succeeded && values[METRIC_IRRADIATION] && i < inputs->sensor_count; i++)
        values[METRIC_IRRADIATION][i] =
            values[METRIC_IRRADIATION_DIRECT][i] + values[METRIC_IRRADIATION_DIFFUSE][i];
    return succeeded;
}
