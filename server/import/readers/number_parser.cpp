#include "server/import/readers/number_parser.h"

#include <algorithm>
#include <charconv>

const char *number_parse_double(const char *cursor, const char *end, double *value)
{
    while (cursor < end && (*cursor == ' ' || (*cursor >= '\t' && *cursor <= '\r')))
        cursor++;
    cursor += cursor < end && *cursor == '+';
    std::from_chars_result result = std::from_chars(cursor, end, *value);
    return result.ec == std::errc() ? result.ptr : nullptr;
}

const char *number_parse_decimal(const char *cursor, const char *end, double *value)
{
    const char *comma = number_parse_double(cursor, end, value);
    if (!comma || end - comma < 2 || comma[0] != ',' || comma[1] < '0' || comma[1] > '9')
        return comma;
    char copy[128];
    char *copy_end =
        std::replace_copy(cursor, cursor + std::min<size_t>(end - cursor, sizeof copy), copy, ',', '.');
    const char *parsed_end = number_parse_double(copy, copy_end, value);
    return parsed_end ? cursor + (parsed_end - copy) : nullptr;
}
