/* The parts of the report's HTML. */
#pragma once

#include "server/analysis/report/report_state.h"

/* Arguments are HTML-escaped; `format` is not. */
G_GNUC_PRINTF(2, 3) void html_append(GString *html, const char *format, ...);
/* A table cell with `value`, or a dash if it is NaN. */
void html_append_number_cell(GString *html, double value, int decimals);

void html_append_verdicts(GString *html, const struct study *study);
void html_append_window_tables(GString *html, const struct study *study);
void html_append_method(GString *html, const struct report *report);
