/* Blocking I/O on file descriptors. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Writes all `size` bytes, continuing after short and interrupted writes. Sets errno on failure. */
bool descriptor_write_all(int descriptor, const void *data, size_t size);
