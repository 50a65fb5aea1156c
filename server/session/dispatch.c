#include "server/session/dispatch.h"

#include "server/jobs/clock.h"

static const struct rpc_method *find_method(const struct rpc_method *const *method_tables, const char *name)
{
    for (const struct rpc_method *const *table = method_tables; *table; table++)
        for (const struct rpc_method *method = *table; method->name; method++)
            if (strcmp(method->name, name) == 0)
                return method;
    return NULL;
}

static void invoke_handler(struct rpc_call *call)
{
    static const struct field_descriptor no_params[] = {{0}};
    const struct rpc_method *method = call->method;
    struct jsonrpc_request request = call_take_request(call);
    g_autofree void *values = g_malloc0(method->params_size);
    struct error error;
    if (method->params && !values)
        method->handler(call, request.params);
    else if (fields_parse_params(method->params ? method->params : no_params, values, request.params, &error))
        method->handler(call, values);
    else
        call_send_error(call, &error);
    jsonrpc_clear_request(&request);
}

static void reject_for_drain(struct rpc_call *call)
{
    call_reject(call, ERROR_BUSY, "the server is stopping; retry on another instance or after it restarts");
}

/* A call with a `view` parameter does not depend on the session's view. */
static bool is_blocked_by_view_change(const struct rpc_call *call)
{
    const struct session *session = call->session;
    if (!session->view_change_call && !session->blocked_calls.head)
        return false;
    return call->method->order == ORDER_AFTER_VIEW_CHANGE ||
           (call->method->order == ORDER_AFTER_VIEW_CHANGE_IF_NO_VIEW &&
            !json_is_object(json_object_get(call->request.params, "view")));
}

void dispatch_call(struct rpc_call *call)
{
    struct session *session = call->session;
    session->service->counters.requests++;
    const struct rpc_method *method = call->method =
        find_method(session->service->options.method_tables, call->request.method);
    if (!method)
        call_reject(call, ERROR_METHOD, "unknown method \"%.80s\"; rpc.discover lists them",
                    call->request.method);
    else if (method->changes_server && session->access_level != ACCESS_FULL)
        call_reject(call, ERROR_FORBIDDEN, "%s changes the server, and this token may only view and capture",
                    method->name);
    else if (call->payload && !method->takes_payload)
        call_reject(call, ERROR_REQUEST, "%s takes no payload; upload a model with PUT /scenes/FILE",
                    method->name);
    else if (session->service->draining && method->drain != DRAIN_ACCEPT)
        reject_for_drain(call);
    else if (!is_blocked_by_view_change(call))
        invoke_handler(call);
    else if (call_mark_pending(call))
        call_move_to_queue(call, &session->blocked_calls);
}

void dispatch_resume_calls(struct session *session, double deadline_ms)
{
    while (session->blocked_calls.head && !session->view_change_call && clock_get_ms() < deadline_ms) {
        struct rpc_call *call = session->blocked_calls.head->data;
        call_move_to_queue(call, NULL);
        invoke_handler(call);
    }
}

void dispatch_drain_calls(struct session *session)
{
    for (GList *link = session->pending_calls.head; link;) {
        struct rpc_call *call = link->data;
        link = link->next;
        /* A blocked call would otherwise run without the view change that precedes it. */
        if (call->method->drain != DRAIN_FINISH || call->queue == &session->blocked_calls)
            reject_for_drain(call);
    }
}
