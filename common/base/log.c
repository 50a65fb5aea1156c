#include "common/base/log.h"

#include <glib.h>
#include <stdio.h>

void log_write_line(const char *level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    for (char *c = text; *c; c++)
        if (g_ascii_iscntrl(*c))
            *c = ' ';
    fprintf(stderr, "shadecast: %s%s\n", level, text);
}
