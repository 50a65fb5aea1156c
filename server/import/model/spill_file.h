/* Moves the geometry of a large model from the heap to a temporary file, which is mapped so that the arrays
 * stay addressable. The kernel can evict those pages, and they do not count against the importer's memory
 * limit. The process has one such file. Thread-safe. */
#pragma once

#include <stddef.h>

/* Creates the file, without a name, in `directory`. Arrays are spilled once `heap_bytes` have been offered.
 * Without this call, or if it fails, they all stay on the heap. Call it before any other. */
void spill_file_open(const char *directory, size_t heap_bytes);

/* Returns an uninitialized array, which is in the file if it exceeds half of `heap_bytes`. */
void *spill_file_allocate_array(size_t count, size_t element_size);
/* Takes ownership of `array`, which is from g_malloc or spill_file_allocate_array, or NULL. Returns it, or a
 * writable copy in the file. */
void *spill_file_offer_array(void *array, size_t size);
/* Frees a result of these two functions, or an array from g_malloc. */
void spill_file_free_array(void *array);
