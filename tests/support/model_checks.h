/* Helpers shared by the reader tests and the fuzz targets. */
#pragma once

#include "server/import/model/model.h"

/* Aborts if `model` violates an invariant of model.h. */
void check_model(const struct model *model);

/* Reads and checks an exactly sized copy of `data` as the file `name` in `directory`. No file outside
 * `directory` is opened. The caller must destroy `model`, also on failure. */
bool read_and_check_model(struct model *model, const char *directory, const char *name, const void *data,
                          size_t size, struct error *error);

/* The body of a fuzz target. Reads `data` in a scratch directory. */
int fuzz_model_reader(const char *name, const uint8_t *data, size_t size);

/* Writes a file into that directory, for the model to reference. */
void fuzz_write_dependency(const char *name, const uint8_t *data, size_t size);

/* Creates a temporary directory that contains quad.gltf (a 2 x 3 m wall), or removes it recursively. */
char *scratch_directory_create(void);
void scratch_directory_remove(char *directory);
