/* Confines the importer process, in case a malicious model exploits a parser. */
#pragma once

#include <stdint.h>

#include "common/base/error.h"

/* Call before any thread starts. Afterwards the process can read files, write to already open descriptors and
 * start threads, but cannot use the network, execute programs or modify files. If `root` is set and the
 * kernel has Landlock, reads are restricted to that directory, libraries and their data. If `memory_bytes`
 * is nonzero and exceeded, the process exits with IMPORTER_OUT_OF_MEMORY. */
bool sandbox_enter(const char *root, uint64_t memory_bytes, struct error *error);

/* Replaces this process by the program arguments[0], with an empty environment and confined in the same way,
 * except that it may execute itself. Returns only on failure. */
void sandbox_execute_program(char *const *arguments, const char *root, uint64_t memory_bytes);
