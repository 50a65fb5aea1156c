/* Formats benchmark results as text. */
#pragma once

#include <jansson.h>

/* Prints a table on standard output, with a column for each of the report's `techniques`. */
void bench_report_print(json_t *report);
