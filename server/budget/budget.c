#include "server/budget/budget.h"

enum {
    /* A client that holds up to capacity / MINOR_USAGE_DIVISOR is treated as holding nothing. */
    MINOR_USAGE_DIVISOR = 64,
    /* Such a client's claim must leave its own size free, but at most capacity / HEADROOM_DIVISOR. */
    HEADROOM_DIVISOR = 8,
};

/* Exists while the client has a granted or waiting claim. */
struct budget_account {
    uint64_t client_id; /* the key in `accounts` */
    struct budget_pool *pool;
    uint64_t usage;
    unsigned claim_count;
    GQueue waiting_claims;
    GList waiting_link;
};

struct budget_pool {
    uint64_t capacity, used;
    enum budget_policy policy;
    GHashTable *accounts;
    GQueue waiting_accounts; /* least recently served first */
    bool is_abandoned;
};

struct budget_pool *budget_create_pool(uint64_t capacity, enum budget_policy policy)
{
    struct budget_pool *pool = g_new(struct budget_pool, 1);
    *pool = (struct budget_pool){
        .capacity = capacity,
        .policy = policy,
        .accounts = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free),
    };
    return pool;
}

void budget_destroy_pool(struct budget_pool *pool)
{
    g_assert(g_hash_table_size(pool->accounts) == 0);
    g_hash_table_unref(pool->accounts);
    g_free(pool);
}

void budget_abandon_pool(struct budget_pool *pool)
{
    pool->is_abandoned = true;
    if (g_hash_table_size(pool->accounts) == 0)
        budget_destroy_pool(pool);
}

static struct budget_account *find_account(const struct budget_pool *pool, uint64_t client_id)
{
    return g_hash_table_lookup(pool->accounts, &client_id);
}

static void attach_claim(struct budget_pool *pool, struct budget_claim *claim, uint64_t client_id)
{
    struct budget_account *account = find_account(pool, client_id);
    if (!account) {
        account = g_new(struct budget_account, 1);
        *account =
            (struct budget_account){.client_id = client_id, .pool = pool, .waiting_link.data = account};
        g_hash_table_insert(pool->accounts, &account->client_id, account);
    }
    account->claim_count++;
    claim->account = account;
}

static bool is_minor_usage(const struct budget_pool *pool, uint64_t usage)
{
    return usage <= pool->capacity / MINOR_USAGE_DIVISOR;
}

static struct budget_claim *get_first_waiting_claim(const struct budget_account *account)
{
    return account->waiting_claims.head->data;
}

/* The claim of the longest-waiting client with minor usage, or NULL. */
static const struct budget_claim *find_starved_claim(const struct budget_pool *pool)
{
    for (GList *link = pool->waiting_accounts.head; link; link = link->next) {
        const struct budget_account *account = link->data;
        if (is_minor_usage(pool, account->usage))
            return get_first_waiting_claim(account);
    }
    return NULL;
}

static uint64_t get_minor_headroom(const struct budget_pool *pool, uint64_t usage)
{
    return MIN(usage, pool->capacity / HEADROOM_DIVISOR);
}

/* Whether a client that holds `usage` of the pool's `used` may take `amount` more. Clients with more than
 * minor usage also leave room for `starved_claim`, so that many small claims cannot starve a large one. */
static bool is_allowed(const struct budget_pool *pool, uint64_t used, uint64_t usage, uint64_t amount,
                       const struct budget_claim *starved_claim)
{
    uint64_t headroom = 0;
    if (pool->policy == BUDGET_KEEP_HEADROOM && is_minor_usage(pool, usage))
        headroom = get_minor_headroom(pool, usage + amount);
    else if (pool->policy == BUDGET_KEEP_HEADROOM)
        headroom =
            usage + amount +
            (starved_claim ? starved_claim->amount + get_minor_headroom(pool, starved_claim->amount) : 0);
    return amount <= pool->capacity && used + amount + headroom <= pool->capacity;
}

static bool can_replace(const struct budget_pool *pool, uint64_t client_id, uint64_t old_amount,
                        uint64_t amount)
{
    return amount <= old_amount ||
           is_allowed(pool, pool->used - old_amount, budget_get_client_usage(pool, client_id) - old_amount,
                      amount, find_starved_claim(pool));
}

bool budget_can_acquire(const struct budget_pool *pool, uint64_t client_id, uint64_t amount)
{
    return can_replace(pool, client_id, 0, amount);
}

bool budget_try_acquire(struct budget_pool *pool, struct budget_claim *claim, uint64_t client_id,
                        uint64_t amount)
{
    if (!can_replace(pool, client_id, claim->granted ? claim->amount : 0, amount))
        return false;
    budget_charge(pool, claim, client_id, amount);
    return true;
}

static void set_granted_amount(struct budget_claim *claim, uint64_t amount)
{
    uint64_t difference = amount - (claim->granted ? claim->amount : 0); /* modulo 2^64 */
    claim->account->usage += difference;
    claim->account->pool->used += difference;
    claim->amount = amount;
    claim->granted = true;
}

void budget_charge(struct budget_pool *pool, struct budget_claim *claim, uint64_t client_id, uint64_t amount)
{
    g_assert(claim->granted || !claim->account);
    if (!claim->account)
        attach_claim(pool, claim, client_id);
    set_granted_amount(claim, amount);
}

void budget_enqueue(struct budget_pool *pool, struct budget_claim *claim, uint64_t client_id, uint64_t amount)
{
    g_assert(!claim->account && amount <= budget_get_max_claim(pool));
    attach_claim(pool, claim, client_id);
    struct budget_account *account = claim->account;
    claim->amount = amount;
    claim->waiting_link.data = claim;
    if (account->waiting_claims.length == 0)
        g_queue_push_tail_link(&pool->waiting_accounts, &account->waiting_link);
    g_queue_push_tail_link(&account->waiting_claims, &claim->waiting_link);
}

static void remove_waiting_claim(struct budget_claim *claim)
{
    struct budget_account *account = claim->account;
    g_queue_unlink(&account->waiting_claims, &claim->waiting_link);
    if (account->waiting_claims.length == 0)
        g_queue_unlink(&account->pool->waiting_accounts, &account->waiting_link);
}

struct budget_claim *budget_grant_next(struct budget_pool *pool)
{
    const struct budget_claim *starved_claim = find_starved_claim(pool);
    struct budget_account *best = NULL;
    for (GList *link = pool->waiting_accounts.head; link && !(best && best->usage == 0); link = link->next) {
        struct budget_account *account = link->data;
        if ((!best || account->usage < best->usage) &&
            is_allowed(pool, pool->used, account->usage, get_first_waiting_claim(account)->amount,
                       starved_claim))
            best = account;
    }
    if (!best)
        return NULL;
    struct budget_claim *claim = get_first_waiting_claim(best);
    g_queue_unlink(&pool->waiting_accounts, &best->waiting_link);
    g_queue_push_tail_link(&pool->waiting_accounts, &best->waiting_link);
    remove_waiting_claim(claim);
    set_granted_amount(claim, claim->amount);
    return claim;
}

void budget_release(struct budget_claim *claim)
{
    struct budget_account *account = claim->account;
    if (!account)
        return;
    if (claim->granted)
        set_granted_amount(claim, 0);
    else
        remove_waiting_claim(claim);
    *claim = (struct budget_claim){.owner = claim->owner};
    struct budget_pool *pool = account->pool;
    if (--account->claim_count == 0)
        g_hash_table_remove(pool->accounts, &account->client_id);
    if (pool->is_abandoned)
        budget_abandon_pool(pool);
}

uint64_t budget_get_capacity(const struct budget_pool *pool)
{
    return pool->capacity;
}

uint64_t budget_get_max_claim(const struct budget_pool *pool)
{
    if (pool->policy == BUDGET_WORK_CONSERVING)
        return pool->capacity;
    /* Besides the headroom, leave as much for others' usage, so that the pool need not become empty. */
    return pool->capacity - 2 * (pool->capacity / HEADROOM_DIVISOR);
}

uint64_t budget_get_used(const struct budget_pool *pool)
{
    return pool->used;
}

uint64_t budget_get_client_usage(const struct budget_pool *pool, uint64_t client_id)
{
    const struct budget_account *account = find_account(pool, client_id);
    return account ? account->usage : 0;
}

unsigned budget_count_client_waiting(const struct budget_pool *pool, uint64_t client_id)
{
    const struct budget_account *account = find_account(pool, client_id);
    return account ? account->waiting_claims.length : 0;
}

bool budget_has_starved_client(const struct budget_pool *pool)
{
    return find_starved_claim(pool);
}
