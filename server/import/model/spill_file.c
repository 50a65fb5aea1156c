#include "server/import/model/spill_file.h"

#include <fcntl.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/descriptor_io.h"

#define MAX_FILE_BYTES ((size_t)16 << 30)
#define MIN_ARRAY_BYTES 1024 /* a smaller array is not worth a system call */
#define ARRAY_ALIGNMENT 16
#define ZERO_BLOCK_BYTES (1 << 20)

static GMutex lock;
static struct {
    int descriptor;
    char *mapping; /* NULL without a file */
    size_t file_size, remaining_heap_bytes, max_heap_array_bytes;
} spill;

void spill_file_open(const char *directory, size_t heap_bytes)
{
    spill.descriptor = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (spill.descriptor < 0)
        return;
    void *mapping = mmap(NULL, MAX_FILE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, spill.descriptor, 0);
    spill.mapping = mapping == MAP_FAILED ? NULL : mapping;
    spill.remaining_heap_bytes = heap_bytes;
    spill.max_heap_array_bytes = heap_bytes / 2;
}

static bool is_spilled(const void *array)
{
    return spill.mapping && (uintptr_t)array - (uintptr_t)spill.mapping < MAX_FILE_BYTES;
}

/* Appends `size` bytes, which repeat the first `period` of `bytes`. Returns their address, or NULL. A write
 * reports a full disk, where a store to the mapping would raise SIGBUS. Requires `lock`. */
static void *append_bytes(const void *bytes, size_t period, size_t size)
{
    size_t offset = (spill.file_size + ARRAY_ALIGNMENT - 1) / ARRAY_ALIGNMENT * ARRAY_ALIGNMENT;
    if (size > MAX_FILE_BYTES - offset || lseek(spill.descriptor, (off_t)offset, SEEK_SET) < 0)
        return NULL;
    for (size_t total = 0; total < size; total += period)
        if (!descriptor_write_all(spill.descriptor, bytes, MIN(period, size - total)))
            return NULL;
    spill.file_size = offset + size;
    return spill.mapping + offset;
}

void *spill_file_allocate_array(size_t count, size_t element_size)
{
    if (!spill.mapping || count <= spill.max_heap_array_bytes / element_size ||
        count > MAX_FILE_BYTES / element_size)
        return g_malloc_n(count, element_size);
    g_autofree void *zeros = g_malloc0(ZERO_BLOCK_BYTES);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    void *array = append_bytes(zeros, ZERO_BLOCK_BYTES, count * element_size);
    return array ? array : g_malloc_n(count, element_size);
}

void *spill_file_offer_array(void *array, size_t size)
{
    if (!array || !spill.mapping || is_spilled(array))
        return array;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    spill.remaining_heap_bytes -= MIN(size, spill.remaining_heap_bytes);
    void *copy =
        spill.remaining_heap_bytes == 0 && size >= MIN_ARRAY_BYTES ? append_bytes(array, size, size) : NULL;
    if (!copy)
        return array;
    g_free(array);
    return copy;
}

void spill_file_free_array(void *array)
{
    if (!is_spilled(array))
        g_free(array);
}
