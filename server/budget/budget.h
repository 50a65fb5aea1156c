/* Charges a limited resource, such as bytes or process slots, to clients and shares it fairly among them.
 * A pool has no callbacks and no locks: use each from one thread. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum budget_policy {
    /* Grants whatever fits. For a resource that is always released soon, and should not be idle. */
    BUDGET_WORK_CONSERVING,
    /* Dynamic thresholds (Choudhury and Hahne, 1998): a client may hold no more than remains free. N greedy
     * clients get 1/(N + 1) each, and as much stays free for a newcomer. A client that holds almost nothing
     * may claim up to budget_get_max_claim. For a resource that a client can hold indefinitely. */
    BUDGET_KEEP_HEADROOM,
};

/* An amount that a client holds or waits for. Zero-initialize it, and do not move it until it is released. */
struct budget_claim {
    void *owner; /* for the caller's use */

    /* Read-only outside budget.c. */
    struct budget_account *account; /* NULL unless granted or waiting */
    uint64_t amount;
    bool granted;
    GList waiting_link;
};

struct budget_pool *budget_create_pool(uint64_t capacity, enum budget_policy policy);
/* Every claim must be released first. */
void budget_destroy_pool(struct budget_pool *pool);
/* Destroys the pool once every claim is released. */
void budget_abandon_pool(struct budget_pool *pool);

/* Whether budget_try_acquire would grant a new claim of `amount`. */
bool budget_can_acquire(const struct budget_pool *pool, uint64_t client_id, uint64_t amount);
/* Sets a new or granted claim to `amount` if the policy allows it, and otherwise changes nothing. */
bool budget_try_acquire(struct budget_pool *pool, struct budget_claim *claim, uint64_t client_id,
                        uint64_t amount);
/* The same, but unconditional: for a resource that is already in use. The pool may exceed its capacity. */
void budget_charge(struct budget_pool *pool, struct budget_claim *claim, uint64_t client_id, uint64_t amount);

/* Queues a new claim behind the client's other waiting claims. `amount` must not exceed
 * budget_get_max_claim. */
void budget_enqueue(struct budget_pool *pool, struct budget_claim *claim, uint64_t client_id,
                    uint64_t amount);
/* Grants and returns a waiting claim, or returns NULL if the policy allows none. The client that holds the
 * least goes first, and equal clients take turns. Call it until NULL after an enqueue or a release. */
struct budget_claim *budget_grant_next(struct budget_pool *pool);

/* Releases a granted claim or withdraws a waiting one, which can then be reused. No-op for any other. */
void budget_release(struct budget_claim *claim);

uint64_t budget_get_capacity(const struct budget_pool *pool);
/* The largest amount that can ever be granted. */
uint64_t budget_get_max_claim(const struct budget_pool *pool);
uint64_t budget_get_used(const struct budget_pool *pool);
uint64_t budget_get_client_usage(const struct budget_pool *pool, uint64_t client_id);
/* The number of waiting claims of a client, with which the caller can bound its queue. */
unsigned budget_count_client_waiting(const struct budget_pool *pool, uint64_t client_id);
/* Whether a client that holds almost nothing is waiting, so that only other clients can unblock it. */
bool budget_has_starved_client(const struct budget_pool *pool);
