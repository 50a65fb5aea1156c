#include <math.h>

#include "server/commands/bench/benchmark.h"

#define SENSOR_COUNT 1024
#define CANDIDATE_COUNT 4096
#define MAX_EXTENT 1000.0 /* meters, around the scene's center */
#define SENSOR_HEIGHT 1.5

/* Returns a new array of [x, z]: the R2 low-discrepancy sequence over the middle of `bounds`. */
static json_t *create_candidates(json_t *bounds)
{
    static const double steps[2] = {0.7548776662, 0.5698402910};
    json_t *points = json_array();
    for (int i = 0; i < CANDIDATE_COUNT; i++) {
        double point[2];
        for (size_t axis = 0; axis < 2; axis++) {
            double min = json_number_value(json_array_get(json_object_get(bounds, "min"), 2 * axis));
            double max = json_number_value(json_array_get(json_object_get(bounds, "max"), 2 * axis));
            point[axis] = (min + max) / 2 + fmin(max - min, MAX_EXTENT) * (fmod(i * steps[axis], 1) - 0.5);
        }
        json_array_append_new(points, json_pack("[ff]", point[0], point[1]));
    }
    return points;
}

/* Returns a new payload of sensors above open ground, or NULL. */
static GBytes *create_sensors(struct client *client, json_t *view, json_t *bounds, struct error *error)
{
    json_auto_t *points = create_candidates(bounds);
    json_auto_t *ground = client_call(client, "ground.sample",
                                      json_pack("{sO sO}", "view", view, "points", points), NULL, error);
    if (!ground)
        return NULL;
    double sensors[SENSOR_COUNT][6] = {0};
    size_t count = 0;
    for (size_t i = 0; i < CANDIDATE_COUNT && count < SENSOR_COUNT; i++) {
        if (json_is_true(json_array_get(json_object_get(ground, "built"), i)))
            continue;
        double *sensor = sensors[count++];
        json_unpack(json_array_get(points, i), "[FF]", &sensor[0], &sensor[2]);
        sensor[1] = json_number_value(json_array_get(json_object_get(ground, "heights"), i)) + SENSOR_HEIGHT;
        sensor[4] = 1;
    }
    return g_bytes_new(sensors, count * sizeof *sensors);
}

static bool evaluate_sensors(struct client *client, json_t *view, GBytes *sensors, struct error *error)
{
    json_auto_t *result = client_call_with_extras(
        client, "sensors.evaluate",
        json_pack("{sO s[s] ss}", "view", view, "metrics", "sun_hours", "format", "npz"),
        &(struct client_request_extras){.payload = sensors}, NULL, error);
    return result;
}

bool benchmark_measure_sensors(const struct benchmark *benchmark, json_t *base, json_t *metrics,
                               struct error *error)
{
    struct client *client = benchmark->client;
    double start = benchmark_get_time_seconds();
    json_auto_t *scene = client_call(client, "scene.info", json_pack("{sO}", "view", base), NULL, error);
    json_auto_t *view = json_pack("{ss s{sf sf} s{ss ss si}}", "output", "sun_hours", "site", "latitude",
                                  52.0, "longitude", 4.4, "period", "start", "2027-01-01T00:00:00Z", "end",
                                  "2028-01-01T00:00:00Z", "step_minutes", 60);
    json_object_update_recursive(view, base);
    json_auto_t *resolved =
        scene ? client_call(client, "view.resolve", json_pack("{sO}", "view", view), NULL, error) : NULL;
    g_autoptr(GBytes) sensors =
        resolved ? create_sensors(client, view, json_object_get(scene, "bulk_bounds"), error) : NULL;
    if (!sensors || !evaluate_sensors(client, view, sensors, error))
        return false;
    json_object_set_new(metrics, "first_answer_s", json_real(benchmark_get_time_seconds() - start));

    double sun_count = 0, request_count = 0, elapsed = 0;
    json_unpack(resolved, "{s{s{sF}}}", "resolved", "period", "steps", &sun_count);
    start = benchmark_get_time_seconds();
    while (elapsed < benchmark->duration_seconds) {
        if (!evaluate_sensors(client, view, sensors, error))
            return false;
        request_count++;
        elapsed = benchmark_get_time_seconds() - start;
    }
    double sensor_count = (double)g_bytes_get_size(sensors) / sizeof(double[6]);
    json_object_update_new(metrics,
                           json_pack("{si si sf}", "sensors", (int)sensor_count, "suns", (int)sun_count,
                                     "pairs_per_s", request_count * sensor_count * sun_count / elapsed));
    return true;
}
