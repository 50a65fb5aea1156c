/* Text helpers: byte order marks, line endings and whitespace. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Returns the bytes after any UTF-8 byte order mark. Never NULL, and not NUL-terminated. */
const char *text_skip_bom(GBytes *bytes, size_t *length);

/* Returns the 1-based number of the line that contains `cursor`. */
size_t text_get_line_number(const char *text, const char *cursor);

/* Appends `text` with "\n" line endings, single spaces between tokens, and no leading or trailing whitespace.
 * Third-party line parsers silently skip or misread other forms. */
void text_normalize_whitespace(GString *out, const char *text, size_t length);
GBytes *text_normalize_file(GBytes *bytes);

/* Returns the first case-insensitive match of the regular expression `pattern`, or NULL. */
GMatchInfo *text_find_match(GBytes *bytes, const char *pattern);

bool text_has_prefix(GBytes *bytes, const char *prefix);
