#include "server/session/eviction.h"

#include "common/base/log.h"
#include "server/session/inbox.h"

enum {
    /* A transfer is stalled while it advances by less than this. Smaller holdings are never evicted. */
    MIN_PROGRESS_BYTES = 512 * KIB,
    STALL_TIMEOUT_MS = 5000,
    /* The timeout while replies exceed their budget, which only small ones that need no admission can do. */
    OVERDRAFT_STALL_TIMEOUT_MS = EVICTION_INTERVAL_MS,
};

/* Counts intervals rather than time, so that a delayed event loop is not blamed on the client. */
static void update_stall(struct transfer_stall *stall, size_t held_bytes, uint64_t transferred_bytes)
{
    if (stall->held_bytes < MIN_PROGRESS_BYTES ||
        transferred_bytes - stall->transferred_bytes >= MIN_PROGRESS_BYTES)
        *stall = (struct transfer_stall){.transferred_bytes = transferred_bytes};
    else
        stall->duration_ms += EVICTION_INTERVAL_MS;
    stall->held_bytes = held_bytes;
}

static size_t get_stalled_bytes(const struct session *session, enum transfer_direction direction,
                                int timeout_ms)
{
    const struct transfer_stall *stall = &session->stalls[direction];
    return stall->duration_ms >= timeout_ms && stall->held_bytes >= MIN_PROGRESS_BYTES ? stall->held_bytes
                                                                                       : 0;
}

/* Disconnects the stalled clients that hold at least half as much as the largest of them. */
static void disconnect_largest(struct service *service, enum transfer_direction direction, int timeout_ms)
{
    size_t max_bytes = 0;
    for (GList *link = service->sessions.head; link; link = link->next)
        max_bytes = MAX(max_bytes, get_stalled_bytes(link->data, direction, timeout_ms));
    for (GList *link = service->sessions.head; link && max_bytes > 0; link = link->next) {
        struct session *session = link->data;
        size_t bytes = get_stalled_bytes(session, direction, timeout_ms);
        if (bytes < max_bytes / 2)
            continue;
        log_warning("closing a stalled connection that holds %zu bytes of %s while memory_bytes is exhausted",
                    bytes, direction == TRANSFER_SEND ? "unread replies" : "an incomplete request");
        service->counters.evictions++;
        session->stalls[direction].duration_ms = 0;
        session->transport.disconnect(session->transport.user);
    }
}

void eviction_disconnect_stalled_clients(struct service *service)
{
    for (GList *link = service->sessions.head; link; link = link->next) {
        struct session *session = link->data;
        update_stall(&session->stalls[TRANSFER_SEND], session->unsent_claim.amount, session->sent_bytes);
        update_stall(&session->stalls[TRANSFER_RECEIVE], inbox_get_partial_bytes(session),
                     session->inbox.received_bytes);
    }
    if (budget_get_used(service->reply_budget) > budget_get_capacity(service->reply_budget))
        disconnect_largest(service, TRANSFER_SEND, OVERDRAFT_STALL_TIMEOUT_MS);
    else if (budget_has_starved_client(service->reply_budget) || service->frame_was_denied)
        disconnect_largest(service, TRANSFER_SEND, STALL_TIMEOUT_MS);
    service->frame_was_denied = false;
    /* Requests are rejected rather than queued, so no waiting claim shows the demand. */
    if (budget_get_used(service->request_budget) > budget_get_capacity(service->request_budget) / 4)
        disconnect_largest(service, TRANSFER_RECEIVE, STALL_TIMEOUT_MS);
}
