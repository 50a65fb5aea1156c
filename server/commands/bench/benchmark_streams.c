#include "common/base/compare.h"
#include "common/protocol/jsonrpc.h"
#include "server/client/rpc_connection.h"
#include "server/commands/bench/benchmark.h"
#include "server/commands/bench/camera_path.h"

enum { MOVES_PER_SECOND = 60, VIEWER_FRAME_STRIDE = 100003 /* gives each viewer distinct views */ };

struct benchmark_viewer_group {
    const struct benchmark *benchmark;
    struct benchmark_viewer *viewers;
    int viewer_count;
    bool failed;
    struct error *error;
};

struct benchmark_viewer {
    struct benchmark_viewer_group *group;
    struct rpc_connection *connection;
    size_t first_frame;
    json_int_t requested_tag, received_tag;
    size_t frame_count; /* frames with a new tag */
};

static void send_next_view(struct benchmark_viewer *viewer)
{
    const struct benchmark *benchmark = viewer->group->benchmark;
    viewer->requested_tag++;
    json_t *view = camera_path_get_view(benchmark->camera_path, viewer->first_frame + viewer->requested_tag,
                                        benchmark->technique);
    json_auto_t *params =
        json_pack("{so sI sb}", "view", view, "tag", viewer->requested_tag, "replace", true);
    rpc_connection_send(viewer->connection, 0, "view.set", params);
}

static void on_opened(void *user)
{
    struct benchmark_viewer *viewer = user;
    send_next_view(viewer);
    json_auto_t *params = json_pack("{sb si}", "adaptive", false, "max_fps", 0);
    rpc_connection_send(viewer->connection, 0, "stream.start", params);
}

static void on_disconnected(void *user, const struct error *error)
{
    struct benchmark_viewer *viewer = user;
    viewer->group->failed = true;
    *viewer->group->error = *error;
}

static void on_message(void *user, json_t *message, GBytes *payload)
{
    struct benchmark_viewer *viewer = user;
    struct error error;
    if (jsonrpc_read_error(message, &error))
        on_disconnected(viewer, &error);
    if (!payload)
        return;
    json_t *frame = json_object_get(message, "params");
    json_auto_t *ack = json_pack("{sO?}", "seq", json_object_get(frame, "seq"));
    rpc_connection_send(viewer->connection, 0, "stream.ack", ack);
    json_int_t tag = json_integer_value(json_object_get(frame, "tag"));
    viewer->frame_count += tag > viewer->received_tag;
    viewer->received_tag = tag;
}

static bool run_loop_once(struct benchmark_viewer_group *group)
{
    group->failed |= !client_run_once(group->benchmark->client, group->error);
    return !group->failed;
}

static void wait_for_frame(struct benchmark_viewer *viewer)
{
    while (viewer->received_tag < MAX(viewer->requested_tag, 1) && run_loop_once(viewer->group))
        continue;
}

/* Blocks until every viewer has received its first frame. */
static void connect_viewers(struct benchmark_viewer_group *group)
{
    static const struct rpc_connection_handler handler = {on_opened, on_message, on_disconnected};
    g_assert(group->viewer_count > 0);
    group->viewers = g_new0(struct benchmark_viewer, group->viewer_count);
    for (int i = 0; i < group->viewer_count; i++) {
        struct benchmark_viewer *viewer = &group->viewers[i];
        *viewer =
            (struct benchmark_viewer){.group = group, .first_frame = (size_t)(i + 1) * VIEWER_FRAME_STRIDE};
        viewer->connection = client_open_connection(group->benchmark->client, &handler, viewer);
    }
    for (int i = 0; i < group->viewer_count; i++) {
        wait_for_frame(&group->viewers[i]);
        group->viewers[i].frame_count = 0;
    }
}

static bool disconnect_viewers(struct benchmark_viewer_group *group)
{
    for (int i = 0; i < group->viewer_count; i++)
        rpc_connection_close(group->viewers[i].connection);
    g_free(group->viewers);
    return !group->failed;
}

bool benchmark_measure_latency(const struct benchmark *benchmark, json_t *metrics, struct error *error)
{
    struct benchmark_viewer_group group = {.benchmark = benchmark, .viewer_count = 1, .error = error};
    connect_viewers(&group);
    g_autoptr(GArray) latencies = g_array_new(FALSE, FALSE, sizeof(double));
    double deadline = benchmark_get_time_seconds() + benchmark->duration_seconds;
    while (!group.failed && (latencies->len == 0 || benchmark_get_time_seconds() < deadline)) {
        double sent = benchmark_get_time_seconds();
        send_next_view(group.viewers);
        wait_for_frame(group.viewers);
        double latency_ms = 1000 * (benchmark_get_time_seconds() - sent);
        g_array_append_val(latencies, latency_ms);
    }
    if (!disconnect_viewers(&group))
        return false;
    g_array_sort(latencies, compare_doubles);
    json_object_set_new(metrics, "latency_ms",
                        json_pack("{sf sf}", "median", g_array_index(latencies, double, latencies->len / 2),
                                  "p99", g_array_index(latencies, double, latencies->len * 99 / 100)));
    return true;
}

static void on_wakeup_timer(G_GNUC_UNUSED uv_timer_t *timer)
{
}

static void free_timer(uv_handle_t *timer)
{
    g_free(timer);
}

/* Updates are staggered across each 1/60 s interval, because real viewers are not synchronized. */
static void send_view_updates(struct benchmark_viewer_group *group)
{
    uv_timer_t *timer = g_new(uv_timer_t, 1);
    uv_timer_init(client_get_loop(group->benchmark->client), timer);
    uv_timer_start(timer, on_wakeup_timer, 1, 1);
    double start = benchmark_get_time_seconds(), elapsed = 0;
    for (long moves = 0; elapsed < group->benchmark->duration_seconds && run_loop_once(group);
         elapsed = benchmark_get_time_seconds() - start)
        for (; (double)moves < elapsed * MOVES_PER_SECOND * group->viewer_count; moves++)
            send_next_view(&group->viewers[moves % group->viewer_count]);
    uv_close((uv_handle_t *)timer, free_timer);
}

bool benchmark_measure_viewers(const struct benchmark *benchmark, json_t *metrics, struct error *error)
{
    struct benchmark_viewer_group group = {
        .benchmark = benchmark, .viewer_count = benchmark->viewer_count, .error = error};
    connect_viewers(&group);
    double start = benchmark_get_time_seconds();
    send_view_updates(&group);
    double seconds = benchmark_get_time_seconds() - start;
    size_t min_frame_count = SIZE_MAX, total_frame_count = 0;
    for (int i = 0; i < group.viewer_count; i++) {
        min_frame_count = MIN(min_frame_count, group.viewers[i].frame_count);
        total_frame_count += group.viewers[i].frame_count;
    }
    json_object_set_new(metrics, "viewer_fps",
                        json_pack("{sf sf}", "slowest", (double)min_frame_count / seconds, "mean",
                                  (double)total_frame_count / group.viewer_count / seconds));
    return disconnect_viewers(&group);
}
