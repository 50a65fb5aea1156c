#include "server/import/readers/stl.h"

#include "server/import/readers/cad_material.h"
#include "server/import/readers/mesh_frame.h"
#include "server/import/readers/number_parser.h"
#include "server/import/readers/object_classes.h"
#include "server/import/readers/surface_builder.h"

#define COMMENT_BYTES 80
#define HEADER_BYTES 84
#define TRIANGLE_BYTES 50
#define NORMAL_BYTES 12
#define ASSUMED_EXTENT 1e5 /* a city in meters, or a building in millimeters */

static bool read_binary(const char *data, size_t size, struct surface_builder *builder, uint32_t material,
                        struct error *error)
{
    size_t count = size >= HEADER_BYTES ? load_u32(data + COMMENT_BYTES) : 0;
    size_t expected_size = HEADER_BYTES + TRIANGLE_BYTES * count;
    if (size < expected_size)
        return REJECT_MODEL(error,
                            "truncated: file size is %zu bytes, but the header's triangle count requires %zu",
                            size, expected_size);
    if (size - expected_size >= TRIANGLE_BYTES)
        return REJECT_MODEL(error, "the header's triangle count %zu requires %zu bytes, but file size is %zu",
                            count, expected_size, size);
    for (size_t i = 0; i < count; i++) {
        float values[9];
        double points[3][3];
        memcpy(values, data + HEADER_BYTES + i * TRIANGLE_BYTES + NORMAL_BYTES, sizeof values);
        for (int k = 0; k < 9; k++)
            points[k / 3][k % 3] = values[k];
        if (!surface_builder_add_polygon(
                builder, &(struct surface_polygon){{points, &(uint32_t){3}, 1}, .material = material}, error))
            return FAIL_WITH_PREFIX(error, "triangle %zu", i + 1);
    }
    return true;
}

struct stl_parser {
    struct model *model;
    struct surface_builder *builder;
    uint32_t material, object;
    GArray *points; /* double[3], of the current facet */
    bool is_in_solid;
};

static bool is_keyword(const char *token, const char *end, const char *keyword)
{
    return (size_t)(end - token) == strlen(keyword) &&
           g_ascii_strncasecmp(token, keyword, strlen(keyword)) == 0;
}

static bool add_facet(struct stl_parser *parser, struct error *error)
{
    uint32_t count = parser->points->len;
    struct surface_polygon polygon = {
        {(void *)parser->points->data, &count, 1}, parser->material, .object = parser->object};
    bool ok = count >= 3
                  ? surface_builder_add_polygon(parser->builder, &polygon, error)
                  : count == 0 || REJECT_MODEL(error, "a facet has %u vertices, but requires 3", count);
    g_array_set_size(parser->points, 0);
    return ok;
}

/* Returns the end of the statement that starts with the token from `token` to `cursor`, or NULL. */
static char *read_statement(struct stl_parser *parser, const char *token, char *cursor, const char *end,
                            struct error *error)
{
    if (is_keyword(token, cursor, "vertex")) {
        double point[3];
        const char *next = cursor;
        for (int axis = 0; next && axis < 3; axis++) {
            next = number_parse_decimal(next, end, &point[axis]);
            next = next && g_ascii_isspace(*next) ? next : NULL;
        }
        if (!next)
            error_set(error, ERROR_MODEL, "a vertex requires 3 coordinates");
        else
            g_array_append_vals(parser->points, point, 1);
        return (char *)next;
    }
    if (is_keyword(token, cursor, "endloop") || is_keyword(token, cursor, "endfacet") ||
        is_keyword(token, cursor, "facet"))
        return add_facet(parser, error) ? cursor : NULL;
    if (!is_keyword(token, cursor, "solid") && !is_keyword(token, cursor, "endsolid"))
        return cursor;
    parser->is_in_solid = is_keyword(token, cursor, "solid");
    /* The name ends with the line, or with the first facet of a file that is one line. */
    char *line_end = cursor + strcspn(cursor, "\n");
    char *facet = g_strstr_len(cursor, line_end - cursor, " facet normal");
    line_end = facet ? facet : line_end;
    g_autofree char *name = g_strstrip(g_strndup(cursor, (size_t)(line_end - cursor)));
    if (parser->is_in_solid)
        parser->object = *name
                             ? model_add_object(parser->model, name, object_classes_classify_name(name), NULL)
                             : NO_OBJECT;
    return line_end;
}

static bool read_ascii(struct model_file *file, struct surface_builder *builder, uint32_t material,
                       struct error *error)
{
    size_t length;
    const char *raw = text_skip_bom(file->bytes, &length);
    g_autoptr(GString) text = g_string_new(NULL);
    text_normalize_whitespace(text, raw, length);
    char *cursor = text->str + strspn(text->str, "\n");
    if (g_ascii_strncasecmp(cursor, "solid", strlen("solid")) != 0)
        return REJECT_MODEL(error, "not STL: ASCII STL must start with \"solid\"");
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(double[3]));
    struct stl_parser parser = {file->import->model, builder, material, NO_OBJECT, points, true};
    while (*(cursor += strspn(cursor, " \n"))) {
        const char *token = cursor;
        cursor =
            read_statement(&parser, token, cursor + strcspn(cursor, " \n"), text->str + text->len, error);
        if (!cursor)
            return FAIL_WITH_PREFIX(error, "line %zu", text_get_line_number(text->str, token));
    }
    return (!parser.is_in_solid && points->len == 0) ||
           REJECT_MODEL(error, "truncated: no closing \"endsolid\"");
}

bool stl_read_file(struct model_file *file, struct error *error)
{
    size_t size;
    const char *data = g_bytes_get_data(file->bytes, &size);
    /* A binary STL may also start with "solid", but its triangle count contains a zero byte or matches the
     * file size. */
    bool is_binary = memchr(data, 0, MIN(size, HEADER_BYTES)) ||
                     (size >= HEADER_BYTES &&
                      size == HEADER_BYTES + TRIANGLE_BYTES * (size_t)load_u32(data + COMMENT_BYTES));
    uint32_t material = cad_material_add_to_model(file->import, CAD_DEFAULT_MATERIAL, false);
    g_autoptr(surface_builder_t) builder = surface_builder_create(file, SPACE_LOCAL, ASSUMED_EXTENT);
    if (is_binary ? !read_binary(data, size, builder, material, error)
                  : !read_ascii(file, builder, material, error))
        return false;
    surface_builder_finish(builder, file->instances);
    g_autoptr(GBytes) comments = g_bytes_new_from_bytes(file->bytes, 0, MIN(size, COMMENT_BYTES));
    mesh_frame_infer(file, comments);
    return true;
}
