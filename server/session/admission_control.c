#include "server/session/admission_control.h"

#include "server/jobs/clock.h"
#include "server/session/call.h"
#include "server/session/session_io.h"

/* 48 images let one client saturate the GPU and every encoder. I/O tasks run serially, in request order. */
static const guint concurrency_limits[CALL_CLASS_COUNT] = {
    [CALL_CLASS_IMAGE] = 48, [CALL_CLASS_PICK] = 4, [CALL_CLASS_IO] = 1, [CALL_CLASS_ANALYSIS] = 4};

#define MIN_REPLY_WINDOW_BYTES ((size_t)(64 * MIB))

/* Rendering further ahead of what the client reads would gain nothing. The largest reply is exempt, so one of
 * any size can run alongside smaller ones. */
static bool fits_reply_window(const struct session *session, const GQueue *running, size_t reply_bytes)
{
    size_t total_bytes = session->unsent_claim.amount + reply_bytes, largest_bytes = reply_bytes;
    for (GList *link = running->head; link; link = link->next) {
        const struct rpc_call *call = link->data;
        total_bytes += call->reply_bytes;
        largest_bytes = MAX(largest_bytes, call->reply_bytes);
    }
    return total_bytes - largest_bytes <= MIN_REPLY_WINDOW_BYTES + session_get_recently_sent_bytes(session);
}

/* A long-running call first passes a smaller pool, which keeps half of the reply budget for short calls. */
static void request_memory(struct rpc_call *call)
{
    struct service *service = call->session->service;
    call->long_running_claim.owner = call->reply_claim.owner = call;
    if (call->reply_bytes == 0)
        call->continuation(call);
    else if (call->long_running && !call->long_running_claim.granted)
        budget_enqueue(service->long_running_budget, &call->long_running_claim, call->session->account_id,
                       MIN(call->reply_bytes, budget_get_max_claim(service->long_running_budget)));
    else
        budget_enqueue(service->reply_budget, &call->reply_claim, call->session->account_id,
                       call->reply_bytes);
}

void admission_control_admit_calls(struct session *session)
{
    for (int call_class = 0; call_class < CALL_CLASS_COUNT; call_class++) {
        GQueue *waiting = &session->admission[call_class].waiting,
               *running = &session->admission[call_class].running;
        while (waiting->head && running->length < concurrency_limits[call_class] &&
               !session_is_backpressured(session)) {
            struct rpc_call *call = waiting->head->data;
            if (call_class == CALL_CLASS_IMAGE && !fits_reply_window(session, running, call->reply_bytes))
                break;
            call_move_to_queue(call, running);
            request_memory(call);
        }
    }
}

bool admission_control_start_calls(struct service *service, double deadline_ms)
{
    for (struct budget_claim *claim; (claim = budget_grant_next(service->long_running_budget));)
        request_memory(claim->owner);
    for (struct budget_claim *claim; (claim = budget_grant_next(service->reply_budget));) {
        struct rpc_call *call = claim->owner;
        call->continuation(call);
        if (clock_get_ms() >= deadline_ms)
            return false;
    }
    return true;
}
