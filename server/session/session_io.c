#include "server/session/session_io.h"

#include <math.h>

#include "server/jobs/clock.h"

#define BACKPRESSURE_BYTES ((size_t)(8 * MIB))
#define SEND_RATE_WINDOW_MS 100.0

void session_schedule_update(struct session *session)
{
    if (session->scheduled_link.data)
        return;
    session->scheduled_link.data = session;
    g_queue_push_tail_link(&session->service->scheduled_sessions, &session->scheduled_link);
}

size_t session_get_recently_sent_bytes(const struct session *session)
{
    return (size_t)(session->recently_sent_bytes *
                    exp((session->last_sent_at - clock_get_ms()) / SEND_RATE_WINDOW_MS));
}

bool session_is_backpressured(const struct session *session)
{
    size_t unsent_bytes = session->unsent_claim.amount;
    if (unsent_bytes > BACKPRESSURE_BYTES && unsent_bytes > session_get_recently_sent_bytes(session))
        return true;
    /* While memory is short, a client gets nothing new before it has read the rest. */
    const struct budget_pool *pool = session->service->reply_budget;
    return unsent_bytes > 0 && budget_get_used(pool) > budget_get_max_claim(pool);
}

static void charge_unsent_bytes(struct session *session)
{
    budget_charge(session->service->reply_budget, &session->unsent_claim, session->account_id,
                  session->transport.get_unsent_bytes(session->transport.user));
}

void session_record_sent_bytes(struct session *session, size_t sent_bytes)
{
    session->sent_bytes += sent_bytes;
    session->recently_sent_bytes = (double)(session_get_recently_sent_bytes(session) + sent_bytes);
    session->last_sent_at = clock_get_ms();
    charge_unsent_bytes(session);
}

void session_send_message(struct session *session, struct jsonrpc_message *message)
{
    if (session->closing) {
        jsonrpc_free_message(message);
        return;
    }
    session->transport.send(session->transport.user, message);
    charge_unsent_bytes(session);
}

void session_send_notification(struct session *session, const char *method, json_t *params)
{
    if (session->id)
        session_send_message(session, jsonrpc_create_notification(method, params, NULL));
    else
        json_decref(params);
}

void session_send_droppable_notification(struct session *session, const char *method, json_t *params)
{
    if (session_is_backpressured(session))
        json_decref(params);
    else
        session_send_notification(session, method, params);
}

void session_send_scene_progress(struct session *session, const char *scene, const char *stage,
                                 double fraction)
{
    session_send_droppable_notification(
        session, "scene.progress",
        json_pack("{ss ss so}", "scene", scene, "stage", stage, "fraction", number_to_json(fraction)));
}

void session_broadcast_notification(struct service *service, const char *method)
{
    for (GList *link = service->sessions.head; link; link = link->next)
        if (((struct session *)link->data)->id)
            session_send_message(link->data, jsonrpc_format_notification(method, NULL, "{}"));
}
