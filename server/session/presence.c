#include "server/session/presence.h"

#include "server/session/session_io.h"

#define BROADCAST_DELAY_MS 100
/* A broadcast grows with the square of the member count, so its rate is limited. */
#define MAX_BYTES_PER_MS 20000

static json_t *serialize_members(const struct service *service)
{
    json_t *members = json_array();
    for (GList *link = service->sessions.head; link; link = link->next) {
        const struct session *member = link->data;
        if (!member->id)
            continue;
        json_t *following = member->leader ? json_integer(member->leader->id) : json_null();
        json_array_append_new(members,
                              json_pack("{sI ss ss so}", "id", (json_int_t)member->id, "name", member->name,
                                        "scene", member->view.scene, "following", following));
    }
    return members;
}

json_t *presence_list_members(const struct session *session)
{
    return json_pack("{sI so}", "you", (json_int_t)session->id, "members",
                     serialize_members(session->service));
}

/* The members are serialized once, and shared by all the messages. */
static void on_broadcast_timer(uv_timer_t *timer)
{
    struct service *service = timer->data;
    json_auto_t *members = serialize_members(service);
    g_autofree char *members_text = json_dumps(members, JSON_COMPACT);
    g_autofree char *params_end = g_strconcat(members_text, "}", NULL);
    struct shared_buffer *tail = jsonrpc_create_tail(params_end);
    size_t total_bytes = 0;
    for (GList *link = service->sessions.head; link && tail; link = link->next) {
        struct session *session = link->data;
        if (!session->subscribed_to_presence || session_is_backpressured(session))
            continue;
        session_send_message(
            session, jsonrpc_format_notification("team.changed", shared_buffer_ref(tail),
                                                 "{\"you\":%" G_GINT64_FORMAT ",\"members\":", session->id));
        total_bytes += tail->size;
    }
    shared_buffer_unref(tail);
    service->presence_due_ms = uv_now(timer->loop) + total_bytes / MAX_BYTES_PER_MS;
}

void presence_schedule_broadcast(struct service *service)
{
    uint64_t now_ms = uv_now(service->options.loop);
    if (!uv_is_active((uv_handle_t *)&service->presence_timer))
        uv_timer_start(&service->presence_timer, on_broadcast_timer,
                       MAX(now_ms + BROADCAST_DELAY_MS, service->presence_due_ms) - now_ms, 0);
}

void presence_add_member(struct session *session)
{
    g_snprintf(session->name, sizeof session->name, "Guest %" G_GINT64_FORMAT, session->id);
    presence_schedule_broadcast(session->service);
}
