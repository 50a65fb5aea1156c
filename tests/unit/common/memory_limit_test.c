#include "tests/support/reader_fixture.h"

#include "common/base/memory_limit.h"

static void test_memory_limit_follows_cgroup_ancestors(G_GNUC_UNUSED void **state)
{
    write_scratch_file("host/proc/self/cgroup", "1:name=systemd:/other\n0::/pods/one/container\n", -1);
    write_scratch_file("host/sys/fs/cgroup/pods/one/container/memory.max", "max\n", -1);
    write_scratch_file("host/sys/fs/cgroup/pods/one/memory.max", "3000000\n", -1);
    write_scratch_file("host/sys/fs/cgroup/pods/memory.max", "5000000\n", -1);
    assert_int_equal(memory_limit_get_bytes(get_scratch_path("host")), 3000000);

    /* In a cgroup namespace, the container's limit is at the root. */
    write_scratch_file("container/proc/self/cgroup", "0::/\n", -1);
    write_scratch_file("container/sys/fs/cgroup/memory.max", "2000000\n", -1);
    assert_int_equal(memory_limit_get_bytes(get_scratch_path("container")), 2000000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_memory_limit_follows_cgroup_ancestors),
    };
    return cmocka_run_group_tests(tests, reader_fixture_set_up, reader_fixture_tear_down);
}
