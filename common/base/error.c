#include "common/base/error.h"

#include <errno.h>
#include <glib.h>

bool error_set(struct error *error, enum error_code code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *text = g_utf8_make_valid(raw, -1);
    char *end = text + MIN(strlen(text), sizeof error->message - 1);
    g_utf8_validate(text, end - text, (const char **)&end); /* truncate at a UTF-8 boundary */
    *end = '\0';
    g_strlcpy(error->message, text, sizeof error->message);
    error->code = code;
    return false;
}

enum error_code error_get_code_for_errno(int error_number)
{
    return error_number == ENOSPC || error_number == EDQUOT ? ERROR_NO_SPACE : ERROR_SYSTEM;
}
