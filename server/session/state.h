/* The service and session structs, for server/session and the method handlers. Event loop only. */
#pragma once

#include "common/view/view.h"
#include "server/budget/budget.h"
#include "server/budget/worker_pool.h"
#include "server/registry/scene_registry.h"
#include "server/session/loop_delay.h"
#include "server/session/service_options.h"
#include "server/session/transport.h"
#include "server/stream/stream.h"

/* The time that one loop iteration spends on each of dispatching requests, updating sessions and starting
 * calls. */
#define TIME_SLICE_MS 2.0

struct request_counters {
    uint64_t requests, errors, captures, evictions;
};

struct service {
    struct service_options options;
    struct render_queue *render_queue; /* NULL after service_destroy */
    struct frame_cache frame_cache;
    struct request_counters counters;
    GQueue sessions; /* oldest first */
    int64_t last_session_id;
    uint64_t last_account_id;

    /* Sessions are updated just before the event loop blocks, which coalesces a burst of input into one
     * frame. */
    uv_prepare_t prepare_handle;
    GQueue scheduled_sessions;
    size_t pending_call_count; /* over all sessions */
    size_t io_task_count;      /* submitted to the worker pool */

    /* The memory_bytes limit: a third for requests, and the rest for replies, of which long-running calls
     * get half. */
    struct budget_pool *request_budget, *reply_budget, *long_running_budget;
    struct worker_pool *workers;
    struct analysis_runner *analysis_runner;
    uv_timer_t eviction_timer;
    bool frame_was_denied; /* by `reply_budget`, since that timer last fired */
    struct loop_delay loop_delay;

    /* See inbox.h. */
    GQueue ready_inboxes;  /* of sessions with a request to dispatch, in round-robin order */
    double dispatch_ms;    /* spent in this loop iteration */
    uv_idle_t idle_handle; /* active while work remains, to keep the loop from blocking */

    uv_timer_t presence_timer;
    uint64_t presence_due_ms; /* the earliest loop time of the next broadcast */
    int open_handle_count;    /* they outlive service_destroy */

    bool draining;
    void (*on_drained)(void *user);
    void *drained_user;
};

/* Admission control limits the concurrent calls of each class separately. */
enum call_class { CALL_CLASS_IMAGE, CALL_CLASS_PICK, CALL_CLASS_IO, CALL_CLASS_ANALYSIS, CALL_CLASS_COUNT };

enum transfer_direction { TRANSFER_SEND, TRANSFER_RECEIVE, TRANSFER_DIRECTION_COUNT };

/* See eviction.h. */
struct transfer_stall {
    size_t held_bytes;
    uint64_t transferred_bytes; /* the total when the stall began */
    int duration_ms;
};

struct session {
    struct service *service;
    struct session_transport transport;
    enum access_level access_level;
    int64_t id;          /* 0 for every POST /capture, so that the scheduler treats them as one client */
    uint64_t account_id; /* the client id in the memory budgets; distinct for each POST /capture too */
    GList service_link, scheduled_link;
    bool closing;

    struct {
        struct incoming_message *partial;
        GQueue messages; /* complete, and not yet dispatched */
        size_t queued_bytes;
        uint64_t received_bytes;
        bool discarding, paused;
        GList ready_link;
    } inbox;

    GQueue pending_calls; /* accepted, with no response yet */
    size_t pending_call_bytes;
    struct {
        GQueue waiting, running;
    } admission[CALL_CLASS_COUNT];

    struct budget_claim unsent_claim; /* the bytes that the transport has queued */
    struct budget_claim frame_claim;  /* the stream's pending frame */
    struct transfer_stall stalls[TRANSFER_DIRECTION_COUNT];
    uint64_t sent_bytes;
    double recently_sent_bytes, last_sent_at; /* see session_get_recently_sent_bytes */

    /* While a view.set or stream.start waits for its scene, calls that depend on the view queue in order. */
    struct rpc_call *view_change_call;
    GQueue blocked_calls;
    GQueue loaded_calls; /* whose scene has loaded, and whose continuation waits for the next update */
    struct view view;
    int64_t tag;               /* or FIELD_UNSET_LONG */
    const struct scene *scene; /* of `view`, retained; NULL until it is needed and loaded */
    struct scene_request *scene_refresh;
    struct {
        struct error error; /* of the latest refresh; code is 0 unless it failed */
        double started_at, retry_at;
    } refresh_state;
    struct frame_stream *stream;

    char name[LIMIT_NAME_BYTES + 1];
    struct session *leader;
    int follower_count;
    bool subscribed_to_presence;
};
