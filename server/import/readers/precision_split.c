#include "server/import/readers/precision_split.h"

#include <math.h>

#define FOLDED_DIGITS 5
#define SMALLEST_FOLDED 1e4 /* below it a float is true to half a thousandth */

/* The numbers after `opener` and the next `start`, up to `stop`. */
static const struct {
    enum model_format format;
    const char *opener;
    char start, stop;
} COORDINATES[] = {
    {FORMAT_COLLADA, "<float_array", '>', '<'},
    {FORMAT_COLLADA, "<translate", '>', '<'},
    {FORMAT_COLLADA, "<matrix", '>', '<'},
    {FORMAT_FBX, "Vertices:", '{', '}'},
    {FORMAT_FBX, "\"Lcl Translation\"", ',', '\n'},
    {FORMAT_FBX, "\"GeometricTranslation\"", ',', '\n'},
    {FORMAT_FBX, "Pivot\"", ',', '\n'},
    {FORMAT_FBX, "Offset\"", ',', '\n'},
};

static long read_exponent(char **cursor, const char *end)
{
    char *position = *cursor;
    if (position == end || g_ascii_tolower(*position) != 'e')
        return 0;
    bool negative = ++position < end && *position == '-';
    position += position < end && (*position == '-' || *position == '+');
    long exponent = 0;
    for (; position < end && g_ascii_isdigit(*position); position++)
        exponent = MIN(exponent * 10 + (*position - '0'), 1000);
    *cursor = position;
    return negative ? -exponent : exponent;
}

/* Steps over the number that starts with the digit at `*cursor`. */
static bool split_number(char **cursor, const char *end, bool decimal_comma)
{
    char *leading[FOLDED_DIGITS];
    int found = 0;
    long whole_digits = 0;
    bool in_fraction = false;
    char *position = *cursor;
    for (; position < end; position++) {
        if (!in_fraction && (*position == '.' || (decimal_comma && *position == ','))) {
            in_fraction = true;
            continue;
        }
        if (!g_ascii_isdigit(*position))
            break;
        bool significant = found > 0 || *position != '0';
        whole_digits += significant ? !in_fraction : -(long)in_fraction;
        if (significant && found < FOLDED_DIGITS)
            leading[found++] = position;
    }
    whole_digits += read_exponent(&position, end);
    *cursor = position;
    if (found < FOLDED_DIGITS || whole_digits < FOLDED_DIGITS)
        return false;
    for (int i = 0; i < FOLDED_DIGITS; i++)
        *leading[i] = i + 1 < FOLDED_DIGITS ? '0' : '1';
    return true;
}

static bool split_numbers(char *cursor, const char *end, bool decimal_comma)
{
    bool changed = false;
    while (cursor < end) {
        if (g_ascii_isdigit(*cursor) || *cursor == '.')
            changed |= split_number(&cursor, end, decimal_comma);
        else
            cursor++;
    }
    return changed;
}

bool precision_split_double(void *cursor)
{
    double value;
    memcpy(&value, cursor, sizeof value);
    double size = fabs(value);
    if (!(size >= SMALLEST_FOLDED && size <= MAX_COORDINATE))
        return false;
    double step = 1;
    while (size >= step * SMALLEST_FOLDED * 10)
        step *= 10;
    value = copysign(step + fmod(size, step), value);
    memcpy(cursor, &value, sizeof value);
    return true;
}

bool precision_split_text(enum model_format format, char *text, size_t length)
{
    char *end = text + length;
    bool changed = false;
    for (size_t i = 0; i < G_N_ELEMENTS(COORDINATES); i++) {
        const char *opener = COORDINATES[i].opener;
        char *cursor = COORDINATES[i].format == format ? text : NULL;
        while (cursor && (cursor = memmem(cursor, (size_t)(end - cursor), opener, strlen(opener)))) {
            char *start = memchr(cursor, COORDINATES[i].start, (size_t)(end - cursor));
            cursor = start ? memchr(start, COORDINATES[i].stop, (size_t)(end - start)) : NULL;
            changed |= cursor && split_numbers(start, cursor, format != FORMAT_FBX);
        }
    }
    return changed;
}

double precision_merge_floats(float plain, float folded)
{
    if (plain == folded)
        return plain;
    /* A folded number lies between its step and twice that, give or take Assimp's rounding. */
    double step = 1;
    while (step < MAX_COORDINATE && fabsf(folded) >= 5 * step)
        step *= 10;
    double value = folded + step * round(((double)plain - folded) / step);
    /* Where Assimp has mixed it with other numbers, the float is all that there is. */
    return fabs(value - plain) <= 4e-7 * fabsf(plain) ? value : plain;
}
