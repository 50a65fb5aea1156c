#include "server/import/readers/text.h"

const char *text_skip_bom(GBytes *bytes, size_t *length)
{
    const char *text = g_bytes_get_data(bytes, length);
    if (*length < 3 || memcmp(text, "\xEF\xBB\xBF", 3) != 0)
        return text ? text : "";
    *length -= 3;
    return text + 3;
}

size_t text_get_line_number(const char *text, const char *cursor)
{
    size_t line = 1;
    for (; text < cursor; text++)
        line += *text == '\n';
    return line;
}

void text_normalize_whitespace(GString *out, const char *text, size_t length)
{
    size_t start = out->len;
    g_string_set_size(out, start + length + 1);
    char *line = out->str + start;
    char *output = line;
    bool after_space = false;
    for (size_t i = 0; i < length; i++) {
        char c = text[i];
        if (c == '\n' || (c == '\r' && (i + 1 == length || text[i + 1] != '\n'))) {
            *output++ = '\n';
            line = output;
        } else if (!g_ascii_isspace(c)) {
            if (after_space && output > line)
                *output++ = ' ';
            *output++ = c;
        }
        after_space = g_ascii_isspace(c);
    }
    if (output > line)
        *output++ = '\n';
    g_string_truncate(out, (size_t)(output - out->str));
}

GMatchInfo *text_find_match(GBytes *bytes, const char *pattern)
{
    size_t length;
    const char *text = text_skip_bom(bytes, &length);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match_full(regex, text, (gssize)length, 0, 0, &match, NULL) ? g_steal_pointer(&match)
                                                                               : NULL;
}

GBytes *text_normalize_file(GBytes *bytes)
{
    size_t length;
    const char *text = text_skip_bom(bytes, &length);
    GString *out = g_string_new(NULL);
    text_normalize_whitespace(out, text, length);
    return g_string_free_to_bytes(out);
}

bool text_has_prefix(GBytes *bytes, const char *prefix)
{
    return g_bytes_get_size(bytes) >= strlen(prefix) &&
           memcmp(g_bytes_get_data(bytes, NULL), prefix, strlen(prefix)) == 0;
}
