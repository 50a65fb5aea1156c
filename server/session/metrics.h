/* The body of GET /metrics. Event loop only. */
#pragma once

#include <glib.h>

struct service;

/* Appends all metrics to `text`, in the Prometheus text format. */
void metrics_write_prometheus(const struct service *service, GString *text);
