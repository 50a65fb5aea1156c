/* Disconnects clients that hold memory without making progress, but only while that memory is needed. */
#pragma once

#include "server/session/state.h"

enum { EVICTION_INTERVAL_MS = 500 };

/* Call it every EVICTION_INTERVAL_MS. */
void eviction_disconnect_stalled_clients(struct service *service);
