#include "server/import/readers/json_scanner.h"

#include <math.h>

#define RECORD_SEPARATOR 0x1e /* RFC 7464; some exporters write it before each value */

static bool is_space(char c)
{
    return g_ascii_isspace(c) || c == RECORD_SEPARATOR;
}

static const char *skip_space(const char *cursor, const char *end)
{
    while (cursor < end && is_space(*cursor))
        cursor++;
    return cursor;
}

/* skip_string and skip_brackets return NULL if the text is truncated. */
static const char *skip_string(const char *cursor, const char *end)
{
    for (cursor++; cursor < end; cursor++) {
        if (*cursor == '"')
            return cursor + 1;
        cursor += *cursor == '\\' && cursor + 1 < end;
    }
    return NULL;
}

static const char *skip_brackets(const char *cursor, const char *end)
{
    for (size_t depth = 0; cursor && cursor < end;) {
        char c = *cursor;
        cursor = c == '"' ? skip_string(cursor, end) : cursor + 1;
        depth += c == '[' || c == '{';
        if ((c == ']' || c == '}') && --depth == 0)
            return cursor;
    }
    return NULL;
}

static bool consume_value(struct json_scanner *scanner, struct json_slice *slice)
{
    const char *start = scanner->cursor;
    const char *after = start;
    if (start < scanner->end && (*start == '[' || *start == '{'))
        after = skip_brackets(start, scanner->end);
    else if (start < scanner->end && *start == '"')
        after = skip_string(start, scanner->end);
    else
        while (after < scanner->end &&
               (g_ascii_isalnum(*after) || *after == '-' || *after == '+' || *after == '.'))
            after++;
    if (!after || after == start)
        return false;
    *slice = (struct json_slice){start, (size_t)(after - start)};
    scanner->cursor = skip_space(after, scanner->end);
    return true;
}

static bool consume_delimiter(struct json_scanner *scanner, char delimiter)
{
    if (scanner->cursor == scanner->end || *scanner->cursor != delimiter)
        return false;
    scanner->cursor = skip_space(scanner->cursor + 1, scanner->end);
    return true;
}

struct json_scanner json_scan_text(const char *text, size_t length)
{
    return (struct json_scanner){.cursor = skip_space(text, text + length), .end = text + length};
}

static struct json_scanner scan_container(struct json_slice slice, char open, char close)
{
    if (slice.length == 0 || (slice.length == 4 && memcmp(slice.text, "null", 4) == 0))
        return (struct json_scanner){0};
    if (slice.length < 2 || slice.text[0] != open || slice.text[slice.length - 1] != close)
        return (struct json_scanner){.cursor = slice.text, .malformed = true};
    struct json_scanner scanner = json_scan_text(slice.text + 1, slice.length - 2);
    scanner.has_keys = open == '{';
    scanner.has_commas = true;
    return scanner;
}

struct json_scanner json_scan_object(struct json_slice object)
{
    return scan_container(object, '{', '}');
}

struct json_scanner json_scan_array(struct json_slice array)
{
    return scan_container(array, '[', ']');
}

bool json_scanner_advance(struct json_scanner *scanner)
{
    if (scanner->malformed || scanner->cursor == scanner->end)
        return false;
    bool ok = (!scanner->has_commas || scanner->value.length == 0 || consume_delimiter(scanner, ',')) &&
              (!scanner->has_keys || (consume_value(scanner, &scanner->key) && *scanner->key.text == '"' &&
                                      consume_delimiter(scanner, ':'))) &&
              consume_value(scanner, &scanner->value);
    scanner->malformed = !ok;
    return ok;
}

bool json_slice_equals_string(struct json_slice slice, const char *string)
{
    return slice.length == strlen(string) + 2 && *slice.text == '"' &&
           memcmp(slice.text + 1, string, slice.length - 2) == 0;
}

bool json_slice_get_members(struct json_slice object, const char *const *keys, struct json_slice *slices)
{
    for (size_t i = 0; keys[i]; i++)
        slices[i] = (struct json_slice){0};
    struct json_scanner members = json_scan_object(object);
    while (json_scanner_advance(&members))
        for (size_t i = 0; keys[i]; i++)
            if (json_slice_equals_string(members.key, keys[i]))
                slices[i] = members.value;
    return !members.malformed;
}

bool json_slice_parse_numbers(struct json_slice array, size_t count, double *numbers)
{
    struct json_scanner items = json_scan_array(array);
    for (size_t i = 0; i < count; i++) {
        char digits[64];
        if (!json_scanner_advance(&items) || items.value.length >= sizeof digits)
            return false;
        memcpy(digits, items.value.text, items.value.length);
        digits[items.value.length] = '\0';
        char *end;
        numbers[i] = g_ascii_strtod(digits, &end);
        if (*end || !isfinite(numbers[i]))
            return false;
    }
    return !json_scanner_advance(&items) && !items.malformed;
}

json_t *json_slice_parse(struct json_slice slice, struct error *error)
{
    json_error_t cause; /* its line and column are relative to the slice, so they are not reported */
    json_t *value =
        slice.length ? json_loadb(slice.text, slice.length, JSON_READER_FLAGS, &cause) : json_null();
    if (!value)
        error_set(error, ERROR_MODEL, "not valid JSON in UTF-8: %s", cause.text);
    return value;
}
