/* Diagnoses why EGL enumerates no working GPU on a host that has one. */
#pragma once

#include <stdbool.h>

#include "common/base/error.h"

/* Call it when no GPU could be opened. Returns true if the nodes in `device_directory` ("/dev") indicate no
 * fault; otherwise `error` has the cause and remedy. */
bool gl_device_diagnose_host(const char *device_directory, struct error *error);
