#include "server/session/session.h"

#include "server/session/admission_control.h"
#include "server/session/dispatch.h"
#include "server/session/follow.h"
#include "server/session/inbox.h"
#include "server/session/presence.h"
#include "server/session/session_io.h"
#include "server/session/session_view.h"

static void send_stream_message(void *user, struct jsonrpc_message *message)
{
    session_send_message(user, message);
}

static bool is_backpressured(void *user)
{
    return session_is_backpressured(user);
}

static bool reserve_frame_memory(void *user, size_t bytes)
{
    struct session *session = user;
    budget_release(&session->frame_claim);
    struct budget_pool *pool = session->service->reply_budget;
    bool granted = bytes == 0 || budget_try_acquire(pool, &session->frame_claim, session->account_id,
                                                    MIN(bytes, budget_get_max_claim(pool)));
    session->service->frame_was_denied |= !granted;
    return granted;
}

static bool is_view_shared(void *user)
{
    const struct session *session = user;
    return session->leader || session->follower_count > 0;
}

static void schedule_update(void *user)
{
    session_schedule_update(user);
}

/* A follower receives its leader's view once per frame, not once per change. */
static void on_motion_frame(void *user)
{
    struct session *session = user;
    if (session->leader)
        session_send_notification(session, "team.view",
                                  json_pack("{so}", "view", view_to_json(&session->view)));
}

static const struct stream_callbacks stream_callbacks = {
    .send = send_stream_message,
    .is_backpressured = is_backpressured,
    .reserve_memory = reserve_frame_memory,
    .is_view_shared = is_view_shared,
    .schedule_update = schedule_update,
    .on_motion_frame = on_motion_frame,
};

static struct session *create_session(struct service *service, const struct session_transport *transport,
                                      enum access_level access_level, int64_t id)
{
    struct session *session = g_new(struct session, 1);
    *session = (struct session){
        .service = service,
        .transport = *transport,
        .access_level = access_level,
        .id = id,
        .account_id = ++service->last_account_id,
        .service_link.data = session,
    };
    session_view_init(session);
    session->stream = stream_create(&(struct stream_options){
        .loop = service->options.loop,
        .frame_cache = &service->frame_cache,
        .view = &session->view,
        .client_id = (uint64_t)id,
        .callbacks = &stream_callbacks,
        .user = session,
    });
    g_queue_push_tail_link(&service->sessions, &session->service_link);
    return session;
}

struct session *session_open(struct service *service, const struct session_transport *transport,
                             enum access_level access_level)
{
    struct session *session = create_session(service, transport, access_level, ++service->last_session_id);
    presence_add_member(session);
    return session;
}

struct session *session_open_capture(struct service *service, const struct session_transport *transport)
{
    return create_session(service, transport, ACCESS_VIEW, 0);
}

void session_close(struct session *session)
{
    struct service *service = session->service;
    session->closing = true;
    inbox_clear(session);
    while (session->pending_calls.head)
        call_destroy(session->pending_calls.head->data);
    stream_destroy(session->stream);
    follow_detach_leader(session);
    follow_detach_followers(session);
    if (session->id)
        presence_schedule_broadcast(service);
    session_view_clear(session);
    if (session->scheduled_link.data)
        g_queue_unlink(&service->scheduled_sessions, &session->scheduled_link);
    g_queue_unlink(&service->sessions, &session->service_link);
    budget_release(&session->unsent_claim);
    g_free(session);
}

bool session_receive_fragment(struct session *session, const struct message_fragment *fragment)
{
    return inbox_receive_fragment(session, fragment);
}

void session_notify_sent(struct session *session, size_t sent_bytes)
{
    session_record_sent_bytes(session, sent_bytes);
    session_schedule_update(session);
}

void session_run_update(struct session *session, double deadline_ms)
{
    call_continue_loaded(session, deadline_ms);
    dispatch_resume_calls(session, deadline_ms);
    if (session->loaded_calls.head || (session->blocked_calls.head && !session->view_change_call))
        session_schedule_update(session);
    stream_request_frame(session->stream, session->scene, session->tag);
    admission_control_admit_calls(session);
}
