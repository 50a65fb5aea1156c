/* The team.* methods. */
#include "server/api/handlers.h"
#include "server/session/follow.h"
#include "server/session/presence.h"

struct team_name_params {
    char name[LIMIT_NAME_BYTES + 1];
};

static const struct field_descriptor team_name_params[] = {
    {DESCRIBE_FIELD(struct team_name_params, name, FIELD_TEXT), .required = true,
     .help = "What teammates see"},
    {0},
};

static void handle_team_name(struct rpc_call *call, void *params)
{
    struct session *session = call->session;
    g_strlcpy(session->name, ((struct team_name_params *)params)->name, sizeof session->name);
    session->subscribed_to_presence = true;
    presence_schedule_broadcast(session->service);
    call_send_result(call, json_object());
}

static void handle_team_list(struct rpc_call *call, G_GNUC_UNUSED void *params)
{
    call->session->subscribed_to_presence = true;
    call_send_result(call, presence_list_members(call->session));
}

struct team_follow_params {
    int64_t id;
};

static const struct field_descriptor team_follow_params[] = {
    {DESCRIBE_FIELD(struct team_follow_params, id, FIELD_LONG), .automatic = true, .min = 1,
     .max = MAX_SAFE_INTEGER, .help = "The teammate's; null to stop"},
    {0},
};

static void handle_team_follow(struct rpc_call *call, void *params)
{
    int64_t id = ((struct team_follow_params *)params)->id;
    struct error error;
    if (id == FIELD_UNSET_LONG) {
        follow_detach_leader(call->session);
    } else if (!follow_attach_leader(call->session, id, &error)) {
        call_send_error(call, &error);
        return;
    }
    call->session->subscribed_to_presence = true;
    call_send_result(call, json_object());
}

const struct rpc_method team_methods[] = {
    {"team.name", "Sets this connection's display name", METHOD_PARAMS(team_name_params),
     .handler = handle_team_name},
    {"team.list", "Lists who is connected",
     .result = "`you` (an id), `members: [{id, name, scene, following}]`", .handler = handle_team_list},
    {"team.follow", "Follows a teammate's view", METHOD_PARAMS(team_follow_params),
     .order = ORDER_AFTER_VIEW_CHANGE, .handler = handle_team_follow},
    {0},
};
