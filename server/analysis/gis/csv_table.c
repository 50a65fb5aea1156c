#include "server/analysis/gis/csv_table.h"

#include <csv.h>
#include <math.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MAX_HEADER_LINE 50
#define MAX_FIELDS 1024 /* further fields of a row are ignored */

struct table_parser {
    struct csv_reader *reader;
    GPtrArray *fields;
    size_t line;
    bool is_blank, has_header, failed;
    struct error *error;
};

static void on_field(void *text, size_t length, void *context)
{
    struct table_parser *parser = context;
    if (parser->fields->len == MAX_FIELDS)
        return;
    char *field = g_strstrip(g_strndup(text ? text : "", length));
    parser->is_blank &= !*field;
    g_ptr_array_add(parser->fields, field);
}

static void on_row_end(G_GNUC_UNUSED int terminator, void *context)
{
    struct table_parser *parser = context;
    struct csv_row row = {(char **)parser->fields->pdata, parser->fields->len, parser->line};
    if (!parser->is_blank && !parser->failed) {
        parser->has_header = parser->has_header || parser->reader->is_header(&row);
        parser->failed =
            parser->has_header && !parser->reader->read_row(parser->reader->context, &row, parser->error);
        parser->reader->last_line = parser->line;
    }
    g_ptr_array_set_size(parser->fields, 0);
    parser->is_blank = true;
}

static void parse_with_delimiter(struct table_parser *parser, const char *text, char delimiter)
{
    struct csv_parser csv;
    csv_init(&csv, 0);
    csv_set_delim(&csv, (unsigned char)delimiter);
    /* The text is passed one line at a time, so that a row's line is known. */
    for (parser->line = 0;
         *text && !parser->failed && (parser->has_header || parser->line < MAX_HEADER_LINE);) {
        size_t length = strcspn(text, "\r\n");
        length += g_str_has_prefix(text + length, "\r\n") ? 2 : text[length] != '\0';
        parser->line++;
        csv_parse(&csv, text, length, on_field, on_row_end, parser);
        text += length;
    }
    csv_set_opts(&csv, CSV_STRICT | CSV_STRICT_FINI); /* a stray quote is text, but an open one is an error */
    if (csv_fini(&csv, on_field, on_row_end, parser) != 0 && parser->has_header && !parser->failed) {
        error_set(parser->error, ERROR_PARAMS, "a quoted field after line %zu has no closing quote",
                  parser->reader->last_line);
        parser->failed = true;
    }
    csv_free(&csv);
}

bool csv_read_table(struct csv_reader *reader, const char *text, struct error *error)
{
    if (g_str_has_prefix(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);
    for (const char *delimiter = ",;\t|"; *delimiter; delimiter++) {
        g_autoptr(GPtrArray) fields = g_ptr_array_new_with_free_func(g_free);
        struct table_parser parser = {.reader = reader, .fields = fields, .is_blank = true, .error = error};
        parse_with_delimiter(&parser, text, *delimiter);
        if (parser.has_header)
            return !parser.failed;
    }
    return error_set(error, ERROR_PARAMS, "lines 1 to %d do not include %s", MAX_HEADER_LINE,
                     reader->header_description);
}

const char *csv_row_get_field(const struct csv_row *row, int column)
{
    return column >= 0 && (size_t)column < row->field_count ? row->fields[column] : "";
}

static bool is_digit_group(const char *text)
{
    return strspn(text, "0123456789") == 3;
}

bool csv_parse_number(const char *text, double *value)
{
    /* The last point or comma is the decimal separator, unless it occurs more than once. */
    const char *separator = NULL;
    for (const char *cursor = text; *cursor; cursor++)
        separator = *cursor == '.' || *cursor == ',' ? cursor : separator;
    if (separator && strchr(text, *separator) != separator)
        separator = NULL;

    char digits[64];
    size_t length = 0;
    for (const char *cursor = text; *cursor && length < sizeof digits - 1;
         cursor = g_utf8_next_char(cursor)) {
        gunichar character = g_utf8_get_char(cursor);
        bool is_space = g_unichar_isspace(character);
        if (cursor == separator)
            digits[length++] = '.';
        else if (character == 0x2212) /* the minus sign */
            digits[length++] = '-';
        else if (character < 128 && strchr("0123456789+-eE", (int)character))
            digits[length++] = (char)character;
        else if (!(is_space && (length == 0 || !*g_utf8_next_char(cursor))) &&
                 !((is_space || character == '.' || character == ',' || character == '\'' ||
                    character == 0x2019) &&
                   length > 0 && (!separator || cursor < separator) &&
                   is_digit_group(g_utf8_next_char(cursor))))
            return false;
    }
    digits[length] = '\0';
    char *end;
    *value = g_ascii_strtod(digits, &end);
    return length > 0 && length < sizeof digits - 1 && !*end && isfinite(*value);
}
