#include "common/base/descriptor_io.h"

#include <errno.h>
#include <unistd.h>

bool descriptor_write_all(int descriptor, const void *data, size_t size)
{
    for (size_t offset = 0; offset < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(descriptor, (const char *)data + offset, size - offset));
        if (count < 0)
            return false;
        offset += (size_t)count;
    }
    return true;
}
