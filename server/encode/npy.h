/* Writes NumPy's NPY and NPZ files. Thread-safe. */
#pragma once

#include "common/base/shared_buffer.h"

enum npy_type { NPY_UINT8, NPY_UINT32, NPY_FLOAT32, NPY_FLOAT64 };

struct npy_array {
    const char *name; /* in an NPZ: ASCII, without ".npy" */
    enum npy_type type;
    int dimension_count; /* 1 to 3 */
    size_t shape[3];
    const void *data;
    size_t row_stride; /* bytes between indices of the first dimension; 0 if tightly packed */
    /* Optional, for NPY_UINT32: modifies the values in the file. */
    void (*map_values)(void *owner, uint32_t *values, size_t count);
    void *owner;
};

/* Both return NULL if memory runs out. */
struct shared_buffer *npy_write_array(const struct npy_array *array);
/* An uncompressed archive, whose bytes depend only on `arrays`. Together they must be under 4 GiB. */
struct shared_buffer *npz_write_archive(const struct npy_array *arrays, size_t array_count);
