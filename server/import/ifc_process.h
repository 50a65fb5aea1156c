/* The confined Node.js process that converts IFC with web-ifc. It receives a file's bytes through a socket,
 * and can open no model. There is one for each importer. Single-threaded. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "common/base/error.h"

/* Forks the process, which starts Node.js only when the first request arrives. Call it before sandbox_enter,
 * which forbids forking. Otherwise the first conversion calls it. */
void ifc_process_start(uint64_t memory_bytes);

/* Ends the process, if there is one, and waits for it. */
void ifc_process_stop(void);

/* Sets `summary` to the JSON and `glb` to the geometry that readers/ifc/main.js describes. Both are
 * untrusted, and the caller owns them, also on failure. */
bool ifc_process_convert_file(GBytes *ifc, GBytes **summary, GBytes **glb, struct error *error);
