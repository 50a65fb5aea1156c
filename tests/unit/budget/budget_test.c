#include "tests/support/unit.h"

#include "server/budget/budget.h"
#include "server/budget/worker_pool.h"

enum { CAPACITY = 6400, CLAIM_COUNT = 512 };

static void release_all(struct budget_pool *pool, struct budget_claim *claims, size_t count)
{
    for (size_t i = 0; i < count; i++)
        budget_release(&claims[i]);
    assert_int_equal(budget_get_used(pool), 0);
    budget_destroy_pool(pool);
}

static void test_greedy_clients_get_equal_shares_and_leave_one_free(G_GNUC_UNUSED void **state)
{
    for (int client_count = 1; client_count <= 7; client_count += 2) {
        struct budget_pool *pool = budget_create_pool(CAPACITY, BUDGET_KEEP_HEADROOM);
        struct budget_claim claims[CLAIM_COUNT] = {0};
        for (int i = 0; i < CLAIM_COUNT; i++)
            budget_enqueue(pool, &claims[i], (uint64_t)(i * client_count / CLAIM_COUNT), 20);
        while (budget_grant_next(pool))
            continue;
        int share = CAPACITY / (client_count + 1);
        for (int client = 0; client < client_count; client++)
            assert_in_range(budget_get_client_usage(pool, (uint64_t)client), share - 20, share + 20);
        assert_true(budget_can_acquire(pool, 99, (uint64_t)share / 2 - 20));
        release_all(pool, claims, CLAIM_COUNT);
    }
}

static void test_slots_alternate_between_clients(G_GNUC_UNUSED void **state)
{
    struct budget_pool *pool = budget_create_pool(1, BUDGET_WORK_CONSERVING);
    struct budget_claim claims[6] = {0};
    for (int i = 0; i < 6; i++)
        budget_enqueue(pool, &claims[i], i >= 4, 1);
    static const int expected_order[] = {0, 4, 1, 5, 2, 3};
    for (int i = 0; i < 6; i++) {
        assert_ptr_equal(budget_grant_next(pool), &claims[expected_order[i]]);
        assert_null(budget_grant_next(pool));
        budget_release(&claims[expected_order[i]]);
    }
    release_all(pool, claims, 6);
}

static void test_small_claims_do_not_starve_the_largest(G_GNUC_UNUSED void **state)
{
    struct budget_pool *pool = budget_create_pool(CAPACITY, BUDGET_KEEP_HEADROOM);
    struct budget_claim claims[CLAIM_COUNT] = {0}, largest = {0};
    for (int i = 0; i < CLAIM_COUNT; i++)
        budget_enqueue(pool, &claims[i], (uint64_t)i % 4, 40);
    while (budget_grant_next(pool))
        continue;
    budget_enqueue(pool, &largest, 99, budget_get_max_claim(pool));
    assert_true(budget_has_starved_client(pool));

    /* Each client replaces every claim that it releases. */
    for (int i = 0; i < CLAIM_COUNT && !largest.granted; i++) {
        budget_release(&claims[i]);
        budget_enqueue(pool, &claims[i], (uint64_t)i % 4, 40);
        while (budget_grant_next(pool))
            continue;
    }
    assert_true(largest.granted);
    budget_release(&largest);
    release_all(pool, claims, CLAIM_COUNT);
}

static void test_random_operations_never_exceed_capacity(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(14);
    struct budget_pool *pool = budget_create_pool(CAPACITY, BUDGET_KEEP_HEADROOM);
    struct budget_claim claims[64] = {0};
    for (int step = 0; step < 20000; step++) {
        int index = g_rand_int_range(random, 0, 64);
        struct budget_claim *claim = &claims[index];
        uint64_t amount = budget_get_max_claim(pool) >> g_rand_int_range(random, 0, 14);
        if (g_rand_boolean(random) && (claim->granted || !claim->account))
            budget_try_acquire(pool, claim, (uint64_t)index % 9, amount);
        else if (claim->account)
            budget_release(claim);
        else
            budget_enqueue(pool, claim, (uint64_t)index % 9, amount);
        while (budget_grant_next(pool))
            continue;
        uint64_t granted_total = 0;
        for (int i = 0; i < 64; i++)
            granted_total += claims[i].granted ? claims[i].amount : 0;
        assert_int_equal(budget_get_used(pool), granted_total);
        assert_true(granted_total <= CAPACITY);
    }
    release_all(pool, claims, 64);
}

struct counting_task {
    struct worker_task task;
    struct worker_pool *pool;
    atomic_size_t index_sum;
    int done_count;
    struct counting_task *task_to_cancel;
};

static void add_chunk_index(struct worker_task *task, size_t chunk_index)
{
    ((struct counting_task *)task->owner)->index_sum += chunk_index;
}

static void on_task_done(struct worker_task *task)
{
    struct counting_task *counter = task->owner;
    counter->done_count++;
    if (counter->task_to_cancel)
        worker_pool_cancel_task(counter->pool, &counter->task_to_cancel->task);
}

static void test_finite_task_completes_beside_endless_ones(G_GNUC_UNUSED void **state)
{
    uv_loop_t loop;
    uv_loop_init(&loop);
    struct worker_pool *pool = worker_pool_create(&loop, 2);
    struct counting_task tasks[3] = {[2].task_to_cancel = &tasks[0]};
    for (int i = 0; i < 3; i++) {
        tasks[i].pool = pool;
        tasks[i].task = (struct worker_task){.owner = &tasks[i],
                                             .client_id = i == 2,
                                             .chunk_count = i == 2 ? 1000 : SIZE_MAX,
                                             .run_chunk = add_chunk_index,
                                             .on_done = on_task_done};
        worker_pool_submit_task(pool, &tasks[i].task);
    }
    while (tasks[0].done_count == 0)
        uv_run(&loop, UV_RUN_ONCE);
    assert_int_equal(tasks[2].index_sum, 999 * 1000 / 2);
    assert_int_equal(tasks[1].done_count, 0);

    worker_pool_destroy(pool);
    for (int i = 0; i < 3; i++)
        assert_int_equal(tasks[i].done_count, 1);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&loop), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_greedy_clients_get_equal_shares_and_leave_one_free),
        cmocka_unit_test(test_slots_alternate_between_clients),
        cmocka_unit_test(test_small_claims_do_not_starve_the_largest),
        cmocka_unit_test(test_random_operations_never_exceed_capacity),
        cmocka_unit_test(test_finite_task_completes_beside_endless_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
