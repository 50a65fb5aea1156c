/* Parses decimal numbers with std::from_chars, which is several times faster than strtod. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* Skips whitespace, and parses the number that follows, within [cursor, end). Returns the end of the number,
 * or NULL if there is none. */
const char *number_parse_double(const char *cursor, const char *end, double *value);

/* The same, but also accepts a decimal comma. */
const char *number_parse_decimal(const char *cursor, const char *end, double *value);

#ifdef __cplusplus
}
#endif
