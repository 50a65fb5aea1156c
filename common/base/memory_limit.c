#include "common/base/memory_limit.h"

#include <glib.h>
#include <stdbool.h>
#include <uv.h>

#include "common/base/limits.h"

/* The file holds a number, or "max" without a limit. */
static uint64_t read_cgroup_limit(const char *root, const char *cgroup)
{
    g_autofree char *path = g_build_filename(root, "sys/fs/cgroup", cgroup, "memory.max", NULL);
    g_autofree char *text = NULL;
    bool has_limit = g_file_get_contents(path, &text, NULL, NULL) && g_ascii_isdigit(*text);
    return has_limit ? g_ascii_strtoull(text, NULL, 10) : UINT64_MAX;
}

/* libuv reads cgroup v2 only from version 1.45, and never the ancestors' limits. */
static uint64_t read_unified_limit(const char *root)
{
    g_autofree char *path = g_build_filename(root, "proc/self/cgroup", NULL);
    g_autofree char *text = NULL;
    g_auto(GStrv) lines = g_strsplit(g_file_get_contents(path, &text, NULL, NULL) ? text : "", "\n", -1);
    uint64_t limit = UINT64_MAX;
    for (char **line = lines; *line; line++) {
        if (!g_str_has_prefix(*line, "0::/"))
            continue;
        char *cgroup = *line + strlen("0::");
        for (char *end = cgroup + strlen(cgroup); end; end = strrchr(cgroup, '/')) {
            *end = '\0';
            uint64_t cgroup_limit = read_cgroup_limit(root, cgroup);
            limit = MIN(limit, cgroup_limit);
        }
    }
    return limit;
}

uint64_t memory_limit_get_bytes(const char *root)
{
    uint64_t constrained = uv_get_constrained_memory(), total = uv_get_total_memory();
    uint64_t unified = read_unified_limit(root);
    return MIN(MIN(total, unified), constrained > 0 ? constrained : UINT64_MAX);
}

static _Atomic uint64_t host_bytes;

void memory_limit_set_host_bytes(uint64_t bytes)
{
    host_bytes = bytes;
}

uint64_t memory_limit_get_host_bytes(void)
{
    if (host_bytes == 0)
        host_bytes = memory_limit_get_bytes("/");
    return host_bytes;
}

uint64_t memory_limit_get_pool_bytes(enum memory_pool pool)
{
    static const struct {
        uint64_t host_divisor, max_bytes;
    } sizes[] = {
        [MEMORY_REQUESTS] = {4, DEFAULT_MEMORY_BYTES}, [MEMORY_RAY_BVHS] = {4, UINT64_MAX},
        [MEMORY_SCENE_TABLES] = {8, UINT64_MAX},       [MEMORY_STARTED_JOBS] = {8, 2 * GIB},
        [MEMORY_IDLE_READBACKS] = {16, 768 * MIB},     [MEMORY_SOFTWARE_PAGES] = {32, 512 * MIB},
    };
    return MIN(memory_limit_get_host_bytes() / sizes[pool].host_divisor, sizes[pool].max_bytes);
}
