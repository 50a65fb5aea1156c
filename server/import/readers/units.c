#include "server/import/readers/units.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#define INCH 0.0254
#define FOOT 0.3048
#define MAX_LENGTH_BYTES 64
#define DIGITS "0123456789"

double units_parse_name(const char *name)
{
    static const struct {
        double meters;
        const char *names[6];
    } UNITS[] = {
        {1, {"m", "meter", "meters", "metre", "metres"}},
        {0.01, {"cm", "centimeter", "centimeters", "centimetre", "centimetres"}},
        {0.001, {"mm", "millimeter", "millimeters", "millimetre", "millimetres"}},
        {1000, {"km", "kilometer", "kilometers", "kilometre", "kilometres"}},
        {INCH, {"in", "inch", "inches", "\""}},
        {FOOT, {"ft", "foot", "feet", "'"}},
        {3 * FOOT, {"yd", "yard", "yards"}},
        {1200.0 / 3937, {"us-ft", "ftus", "us survey foot"}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(UNITS); i++)
        for (const char *const *spelling = UNITS[i].names; *spelling; spelling++)
            if (g_ascii_strcasecmp(name, *spelling) == 0)
                return UNITS[i].meters;
    return 0;
}

/* A comma in `text` is a decimal separator. */
static bool parse_ungrouped_length(const char *text, double default_unit, double *meters)
{
    char copy[MAX_LENGTH_BYTES];
    if (g_strlcpy(copy, text, sizeof copy) >= sizeof copy)
        return false;
    char *suffix;
    double value = g_ascii_strtod(g_strstrip(g_strdelimit(copy, ",", '.')), &suffix);
    if (suffix == copy || !isfinite(value))
        return false;
    g_strchug(suffix);
    if (*suffix == '\'' && suffix[1]) {
        double inches = g_ascii_strtod(suffix + 1, &suffix);
        *meters = value * FOOT + inches * INCH;
        return g_str_equal(suffix, "\"") && isfinite(inches);
    }
    double unit = *suffix ? units_parse_name(suffix) : default_unit;
    *meters = value * unit;
    return unit > 0;
}

/* Returns the comma or period in `text` that may be a thousands separator, or NULL. */
static const char *find_thousands_separator(const char *text)
{
    text += strspn(text, " ");
    size_t digit_count = strspn(text, DIGITS);
    const char *separator = text + digit_count;
    bool is_leading_group = digit_count >= 1 && digit_count <= 3 && *text != '0';
    return is_leading_group && (*separator == ',' || *separator == '.') && strspn(separator + 1, DIGITS) == 3
               ? separator
               : NULL;
}

bool units_parse_length(const char *text, double default_unit, double *meters)
{
    bool is_decimal = parse_ungrouped_length(text, default_unit, meters);
    const char *separator = find_thousands_separator(text);
    /* A period groups digits only in countries with metric units, and never in a formatted numeric field. */
    if (!separator || (is_decimal && *separator == '.' && !g_str_has_suffix(text, "m")))
        return is_decimal;
    /* The two values differ by a factor of 1,000, so at most one is between 1 m and MAX_BUILDING_HEIGHT. */
    if (is_decimal && *meters * 1000 >= MAX_BUILDING_HEIGHT)
        return true;
    g_autofree char *ungrouped = g_strdup_printf("%.*s%s", (int)(separator - text), text, separator + 1);
    return parse_ungrouped_length(ungrouped, default_unit, meters);
}

bool units_is_no_data_height(double height)
{
    if (fabs(height) < 999)
        return false;
    double magnitude = floor(fabs(height));
    return !(magnitude < 999999) || magnitude == 99999 ||
           (height < 0 &&
            (magnitude == 999 || magnitude == 9999 || magnitude == 32767 || magnitude == 32768));
}
