/* Deduplicates records by hashing, in parallel for large inputs. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Writes an id for each record to `remap`. Records whose first `key_size` bytes are equal share an id, and
 * ids ascend in order of first occurrence. Returns the number of unique records. */
uint32_t remap_generate(uint32_t *remap, const void *records, size_t count, size_t key_size, size_t stride);
