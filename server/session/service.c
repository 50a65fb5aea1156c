#include "server/session/service.h"

#include "common/base/memory_limit.h"
#include "server/analysis/task.h"
#include "server/jobs/clock.h"
#include "server/session/admission_control.h"
#include "server/session/dispatch.h"
#include "server/session/eviction.h"
#include "server/session/inbox.h"
#include "server/session/session.h"
#include "server/session/session_io.h"
#include "server/session/session_view.h"

static void on_loop_idle(G_GNUC_UNUSED uv_idle_t *handle)
{
}

/* Stops after TIME_SLICE_MS, so that the loop polls its sockets even if every session is scheduled. */
static void update_sessions(struct service *service)
{
    double deadline_ms = clock_get_ms() + TIME_SLICE_MS;
    while (service->scheduled_sessions.head && clock_get_ms() < deadline_ms)
        session_run_update(g_steal_pointer(&g_queue_pop_head_link(&service->scheduled_sessions)->data),
                           deadline_ms);
}

static void on_loop_prepare(uv_prepare_t *handle)
{
    struct service *service = handle->data;
    inbox_dispatch_queued(service);
    update_sessions(service);
    bool started_all = admission_control_start_calls(service, clock_get_ms() + TIME_SLICE_MS);
    if (!started_all || service->ready_inboxes.head || service->scheduled_sessions.head)
        uv_idle_start(&service->idle_handle, on_loop_idle);
    else
        uv_idle_stop(&service->idle_handle);
    loop_delay_record_iteration(&service->loop_delay, handle->loop);
    if (service->on_drained && service->pending_call_count == 0 && service->io_task_count == 0) {
        void (*on_drained)(void *) = service->on_drained;
        service->on_drained = NULL;
        on_drained(service->drained_user);
    }
}

static void on_eviction_timer(uv_timer_t *timer)
{
    struct service *service = timer->data;
    eviction_disconnect_stalled_clients(service);
    /* An idle viewer sends no request that would detect a changed file, or another replica's upload. */
    for (GList *link = service->sessions.head; link && !service->draining; link = link->next)
        session_view_poll_scene(link->data);
    render_queue_evict_stale_scenes(service->render_queue);
}

struct service *service_create(const struct service_options *options)
{
    struct service *service = g_new0(struct service, 1);
    service->options = *options;
    service->render_queue = render_queue_create(options->loop, &options->render);
    service->frame_cache.render_queue = service->render_queue;
    uint64_t third_bytes = (uint64_t)options->limits.memory_bytes / 3;
    service->request_budget = budget_create_pool(third_bytes, BUDGET_KEEP_HEADROOM);
    service->reply_budget = budget_create_pool(2 * third_bytes, BUDGET_KEEP_HEADROOM);
    service->long_running_budget = budget_create_pool(third_bytes, BUDGET_KEEP_HEADROOM);
    service->workers = worker_pool_create(options->loop, 0);
    service->analysis_runner =
        analysis_runner_create(options->loop, service->workers, memory_limit_get_pool_bytes(MEMORY_RAY_BVHS));
    uv_idle_init(options->loop, &service->idle_handle);
    uv_prepare_init(options->loop, &service->prepare_handle);
    uv_timer_init(options->loop, &service->presence_timer);
    service->idle_handle.data = service->prepare_handle.data = service->presence_timer.data = service;
    uv_timer_init(options->loop, &service->eviction_timer);
    service->eviction_timer.data = service;
    uv_timer_start(&service->eviction_timer, on_eviction_timer, EVICTION_INTERVAL_MS, EVICTION_INTERVAL_MS);
    service->open_handle_count = 4;
    uv_prepare_start(&service->prepare_handle, on_loop_prepare);
    return service;
}

void service_drain(struct service *service, void (*on_drained)(void *user), void *user)
{
    service->draining = true;
    service->on_drained = on_drained;
    service->drained_user = user;
    for (GList *link = service->sessions.head; link; link = link->next) {
        struct session *session = link->data;
        stream_stop(session->stream);
        dispatch_drain_calls(session);
    }
}

static void on_handle_closed(uv_handle_t *handle)
{
    struct service *service = handle->data;
    if (--service->open_handle_count > 0)
        return;
    budget_destroy_pool(service->request_budget);
    budget_destroy_pool(service->reply_budget);
    budget_destroy_pool(service->long_running_budget);
    g_free(service);
}

void service_destroy(struct service *service)
{
    worker_pool_destroy(service->workers);
    analysis_runner_destroy(service->analysis_runner);
    uv_close((uv_handle_t *)&service->idle_handle, on_handle_closed);
    render_queue_destroy(g_steal_pointer(&service->render_queue));
    uv_close((uv_handle_t *)&service->prepare_handle, on_handle_closed);
    uv_close((uv_handle_t *)&service->eviction_timer, on_handle_closed);
    uv_close((uv_handle_t *)&service->presence_timer, on_handle_closed);
}

bool service_check_health(struct service *service, struct error *error)
{
    if (service->draining)
        return error_set(error, ERROR_BUSY, "the server is stopping");
    return render_queue_check_health(service->render_queue, error);
}

void service_notify_scenes_changed(struct service *service)
{
    session_broadcast_notification(service, "scene.changed");
    for (GList *link = service->sessions.head; link; link = link->next)
        session_view_refresh_scene(link->data);
    render_queue_evict_stale_scenes(service->render_queue);
}
