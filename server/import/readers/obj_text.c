/* Validates and normalizes OBJ text, because tinyobjloader reads a malformed number as 0 without an error. */
#include "server/import/readers/cad_material.h"
#include "server/import/readers/number_parser.h"
#include "server/import/readers/obj.h"

#define MAX_VERTEX_NUMBERS 7
#define MAX_HEADER_BYTES 4096
#define MAX_LIBRARY_COUNT 1000
#define MAX_INDEX_DIGITS 9
#define WHITE 0xffffffffU

/* Appends the numbers after `cursor` with decimal points. Returns their count, or 0 if one is invalid. */
static size_t append_numbers(GString *out, const char *cursor, const char *end,
                             double values[MAX_VERTEX_NUMBERS])
{
    const char *start = cursor;
    size_t count = 0;
    for (; cursor < end && cursor[1] != '#'; count++) {
        cursor = count < MAX_VERTEX_NUMBERS ? number_parse_decimal(cursor, end, &values[count]) : NULL;
        if (!cursor || (cursor < end && *cursor != ' ') || !isfinite(values[count]))
            return 0;
    }
    size_t offset = out->len;
    g_string_append_len(out, start, cursor - start);
    for (char *comma = out->str + offset; (comma = strchr(comma, ','));)
        *comma = '.';
    return count;
}

static bool append_position(GString *out, const char *cursor, const char *end, struct obj_summary *summary)
{
    double values[MAX_VERTEX_NUMBERS];
    size_t count = append_numbers(out, cursor, end, values);
    summary->vertex_count++;
    while ((count >= 6 || summary->colors->len > 0) && summary->colors->len < summary->vertex_count)
        g_array_append_vals(summary->colors, &(uint32_t){WHITE}, 1);
    if (count >= 6)
        g_array_index(summary->colors, uint32_t, summary->vertex_count - 1) =
            cad_material_pack_vertex_color(values + 3);
    return count >= 3 && count != 5;
}

static bool append_face(GString *out, const char *cursor)
{
    size_t length = strspn(cursor, " /-0123456789");
    g_string_append_len(out, cursor, (gssize)length);
    size_t vertex_count = 0;
    for (size_t i = 0, digit_count = 0; i < length; i++) {
        vertex_count += cursor[i] == ' ' && i + 1 < length;
        digit_count = g_ascii_isdigit(cursor[i]) ? digit_count + 1 : 0;
        if (digit_count > MAX_INDEX_DIGITS)
            return false;
    }
    return vertex_count >= 3 && (cursor[length] == '\n' || cursor[length] == '#');
}

/* Records a statement that is not geometry. Returns whether tinyobjloader needs it. */
static bool append_declaration(GString *out, const char *keyword, const char *rest, const char *end,
                               struct obj_summary *summary)
{
    if (g_str_equal(keyword, "mtllib") && rest < end && summary->library_names->len < MAX_LIBRARY_COUNT) {
        g_autofree char *name = g_strndup(rest + 1, (size_t)(end - rest - 1));
        if (!g_ptr_array_find_with_equal_func(summary->library_names, name, g_str_equal, NULL))
            g_ptr_array_add(summary->library_names, g_steal_pointer(&name));
    }
    /* Groups are the objects of a file that has no "o". */
    bool is_object = g_str_equal(keyword, summary->has_object_names ? "o" : "g") && rest < end;
    if (!is_object && !g_str_equal(keyword, "g") && !g_str_equal(keyword, "usemtl"))
        return false;
    g_string_append_len(g_string_append(out, is_object ? "o" : keyword), rest, end - rest);
    if (rest == end && g_str_equal(keyword, "g"))
        g_string_append_c(out, ' '); /* tinyobjloader requires it */
    return true;
}

static bool append_line(GString *out, const char *line, const char *end, struct obj_summary *summary,
                        struct error *error)
{
    size_t length = strcspn(line, " \n");
    char keyword[8] = "";
    for (size_t i = 0; length < sizeof keyword && i < length; i++)
        keyword[i] = g_ascii_tolower(line[i]);
    const char *rest = line + length;
    if (!g_ascii_isalpha(*line) && *line != '#' && line < end)
        return REJECT_MODEL(error, "expected a keyword");
    if (*line == '#' && summary->vertex_count == 0 && summary->header_comments->len < MAX_HEADER_BYTES)
        g_string_append_len(summary->header_comments, line, end + 1 - line);

    if (g_str_equal(keyword, "v")) {
        if (!append_position(g_string_append(out, keyword), rest, end, summary))
            return REJECT_MODEL(error,
                                "a vertex requires 3 coordinates, optionally followed by 3 color components");
    } else if (g_str_equal(keyword, "vt") || g_str_equal(keyword, "vn")) {
        /* Exporters write "nan" for undefined values. Substitute zeros to preserve the indices. */
        if (append_numbers(g_string_append(out, keyword), rest, end, (double[MAX_VERTEX_NUMBERS]){0}) == 0)
            g_string_append(out, " 0 0 0");
    } else if (g_str_equal(keyword, "f")) {
        if (!append_face(g_string_append(out, keyword), rest))
            return REJECT_MODEL(error, "a face requires at least 3 integer indices below 10^9");
    } else if (!append_declaration(out, keyword, rest, end, summary)) {
        return true;
    }
    g_string_append_c(out, '\n');
    return true;
}

/* Each removed newline is reinserted after the joined line, which preserves later line numbers. */
static void join_continued_lines(GString *text)
{
    char *output = text->str;
    size_t joined = 0;
    bool in_comment = false;
    for (const char *cursor = text->str; *cursor; cursor++) {
        in_comment = *cursor == '#' || (in_comment && *cursor != '\n');
        if (*cursor == '\\' && cursor[1] == '\n' && cursor[2] && !in_comment) {
            if (output > text->str && output[-1] != ' ')
                *output++ = ' ';
            joined++;
            cursor++;
            continue;
        }
        *output++ = *cursor;
        for (; *cursor == '\n' && joined > 0; joined--)
            *output++ = '\n';
    }
    g_string_truncate(text, (size_t)(output - text->str));
}

GBytes *obj_normalize_text(GBytes *bytes, struct obj_summary *summary, struct error *error)
{
    size_t length;
    const char *raw = text_skip_bom(bytes, &length);
    if (memchr(raw, 0, length)) {
        error_set(error, ERROR_MODEL, "not UTF-8 text: the file contains a NUL byte");
        return NULL;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    text_normalize_whitespace(text, raw, length);
    join_continued_lines(text);
    /* One "o" for the whole file leaves the groups as its objects. */
    const char *object = strncmp(text->str, "o ", 2) == 0 ? text->str : strstr(text->str, "\no ");
    summary->has_object_names = object && (strstr(object + 1, "\no ") || !strstr(text->str, "\ng "));
    g_autoptr(GString) out = g_string_new(NULL);
    for (char *line = text->str, *end; (end = strchr(line, '\n')); line = end + 1) {
        if (!append_line(out, line, end, summary, error)) {
            import_prefix_error(error, "line %zu", text_get_line_number(text->str, line));
            return NULL;
        }
    }
    return g_string_free_to_bytes(g_steal_pointer(&out));
}
