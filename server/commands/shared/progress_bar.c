#include "server/commands/shared/progress_bar.h"

#include <glib.h>
#include <stdio.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

enum { BAR_CELLS = 24, REDRAW_INTERVAL_US = 200000 };

void progress_bar_show(struct progress_bar *bar, size_t completed_count, size_t rendered_count,
                       size_t total_count)
{
    int64_t now = g_get_monotonic_time();
    if (!rendered_count)
        bar->started_us = now;
    if (now - bar->drawn_us < REDRAW_INTERVAL_US)
        return;
    bar->drawn_us = now;
    if (!completed_count || !isatty(STDERR_FILENO))
        return;

    g_autoptr(GString) line = g_string_new(ERASE_LINE);
    total_count = total_count ? MAX(total_count, completed_count) : 0;
    for (size_t cell = 0; total_count && cell < BAR_CELLS; cell++)
        g_string_append(line, cell < completed_count * BAR_CELLS / total_count ? "█" : "░");
    g_string_append_printf(line, " %zu", completed_count);
    if (total_count)
        g_string_append_printf(line, " of %zu", total_count);
    if (rendered_count && now > bar->started_us) {
        double rate = (double)rendered_count * G_USEC_PER_SEC / (double)(now - bar->started_us);
        g_string_append_printf(line, ", %.1f a second", rate);
        size_t seconds = total_count ? (size_t)((double)(total_count - completed_count) / rate) : 0;
        if (total_count)
            g_string_append_printf(line, ", %zu:%02zu left", seconds / 60, seconds % 60);
    }
    (void)fputs(line->str, stderr);
    bar->visible = true;
}

void progress_bar_hide(struct progress_bar *bar)
{
    if (bar->visible)
        (void)fputs(ERASE_LINE, stderr);
    bar->visible = false;
}
