#include "server/import/readers/ply.h"

#include "server/import/readers/cad_material.h"
#include "server/import/readers/mesh_frame.h"
#include "server/import/readers/number_parser.h"
#include "server/import/readers/surface_builder.h"
#include "server/import/readers/texture_set.h"

#define MAX_HEADER_BYTES (1 << 20)

struct ply_type {
    uint8_t size; /* 0 for none */
    char kind;    /* 'i', 'u' or 'f' */
};

/* The scalar properties of a vertex, followed by the list properties of a face. */
enum ply_role {
    ROLE_POSITION = 0,
    ROLE_NORMAL = 3,
    ROLE_COLOR = 6,
    ROLE_UV = 9,
    ROLE_INDICES = 11,
    ROLE_FACE_UVS,
    ROLE_IGNORED,
};

struct ply_property {
    struct ply_type type, count_type; /* `count_type` is only set for a list */
    enum ply_role role;
};

struct ply_element {
    enum { ELEMENT_OTHER, ELEMENT_VERTEX, ELEMENT_FACE, ELEMENT_STRIPS } kind;
    size_t count;
    size_t first_property, property_count;
    unsigned roles; /* a bit for each enum ply_role */
};

struct ply_parser {
    struct model_file *file;
    bool is_binary, is_big_endian;
    const char *cursor, *end;
    GArray *elements, *properties;
    uint32_t texture, material;
    GArray *positions, *normals, *uvs, *colors; /* double[3], float[3], float[2] and uint32_t */
    struct bounds box;
    double scalars[ROLE_INDICES]; /* of the current record */
    GArray *lists[2];             /* double; its ROLE_INDICES and ROLE_FACE_UVS */
    struct surface_builder *builder;
    GArray *face_points, *face_normals, *face_uvs, *face_colors, *face_ids;
};

static struct ply_type parse_type(const char *name)
{
    static const struct {
        const char *names[2];
        struct ply_type type;
    } TYPES[] = {{{"char", "int8"}, {1, 'i'}},     {{"uchar", "uint8"}, {1, 'u'}},
                 {{"short", "int16"}, {2, 'i'}},   {{"ushort", "uint16"}, {2, 'u'}},
                 {{"int", "int32"}, {4, 'i'}},     {{"uint", "uint32"}, {4, 'u'}},
                 {{"float", "float32"}, {4, 'f'}}, {{"double", "float64"}, {8, 'f'}}};
    for (size_t i = 0; i < G_N_ELEMENTS(TYPES); i++)
        if (g_str_equal(name, TYPES[i].names[0]) || g_str_equal(name, TYPES[i].names[1]))
            return TYPES[i].type;
    return (struct ply_type){0};
}

static enum ply_role parse_role(const char *name, bool is_list)
{
    static const char *const NAMES[ROLE_IGNORED][4] = {{"x"},
                                                       {"y"},
                                                       {"z"},
                                                       {"nx"},
                                                       {"ny"},
                                                       {"nz"},
                                                       {"red", "r", "diffuse_red"},
                                                       {"green", "g", "diffuse_green"},
                                                       {"blue", "b", "diffuse_blue"},
                                                       {"u", "s", "texture_u"},
                                                       {"v", "t", "texture_v"},
                                                       {"vertex_indices", "vertex_index"},
                                                       {"texcoord"}};
    for (int role = 0; role < ROLE_IGNORED; role++)
        if (is_list == (role >= ROLE_INDICES) && g_strv_contains(NAMES[role], name))
            return (enum ply_role)role;
    return ROLE_IGNORED;
}

static bool read_declaration(struct ply_parser *ply, char **tokens)
{
    size_t count = g_strv_length(tokens);
    if (g_str_equal(tokens[0], "format") && count == 3) {
        ply->is_big_endian = g_str_equal(tokens[1], "binary_big_endian");
        ply->is_binary = ply->is_big_endian || g_str_equal(tokens[1], "binary_little_endian");
        return ply->is_binary || g_str_equal(tokens[1], "ascii");
    }
    guint64 number;
    if (g_str_equal(tokens[0], "element") && count == 3 &&
        g_ascii_string_to_unsigned(tokens[2], 10, 0, UINT32_MAX, &number, NULL)) {
        struct ply_element element = {g_str_equal(tokens[1], "vertex")      ? ELEMENT_VERTEX
                                      : g_str_equal(tokens[1], "face")      ? ELEMENT_FACE
                                      : g_str_equal(tokens[1], "tristrips") ? ELEMENT_STRIPS
                                                                            : ELEMENT_OTHER,
                                      number, .first_property = ply->properties->len};
        g_array_append_val(ply->elements, element);
        return true;
    }
    bool is_list = count == 5 && g_str_equal(tokens[1], "list");
    if (!g_str_equal(tokens[0], "property") || ply->elements->len == 0 || (count != 3 && !is_list))
        return false;
    struct ply_property property = {parse_type(tokens[count - 2]), parse_type(is_list ? tokens[2] : ""),
                                    parse_role(tokens[count - 1], is_list)};
    g_array_append_val(ply->properties, property);
    struct ply_element *element = &g_array_index(ply->elements, struct ply_element, ply->elements->len - 1);
    element->property_count++;
    element->roles |= 1U << property.role;
    return property.type.size > 0 && (!is_list || property.count_type.size > 0);
}

static bool read_header(struct ply_parser *ply, const char *text, size_t length, struct error *error)
{
    static const char TEXTURE_PREFIX[] = "comment TextureFile ";
    g_autoptr(GString) header = g_string_new(NULL);
    text_normalize_whitespace(header, text, length);
    g_auto(GStrv) lines = g_strsplit(header->str, "\n", -1);
    for (size_t i = 1; lines[0] && lines[i]; i++) {
        if (g_str_has_prefix(lines[i], TEXTURE_PREFIX) && ply->texture == NO_INDEX)
            ply->texture = texture_set_add_file(ply->file, lines[i] + strlen(TEXTURE_PREFIX));
        g_autofree char *line = g_ascii_strdown(lines[i], -1);
        if (!*line || g_str_has_prefix(line, "comment") || g_str_has_prefix(line, "obj_info"))
            continue;
        g_auto(GStrv) tokens = g_strsplit(line, " ", -1);
        if (!read_declaration(ply, tokens))
            return REJECT_MODEL(error, "header line %zu is invalid: %.100s", i + 1, lines[i]);
    }
    return true;
}

static bool read_value(struct ply_parser *ply, struct ply_type type, double *value)
{
    if (!ply->is_binary) {
        while (ply->cursor < ply->end && (*ply->cursor == ' ' || *ply->cursor == '\t'))
            ply->cursor++;
        bool is_on_line = ply->cursor < ply->end && !g_ascii_isspace(*ply->cursor);
        ply->cursor = is_on_line ? number_parse_decimal(ply->cursor, ply->end, value) : NULL;
        return ply->cursor && (ply->cursor == ply->end || g_ascii_isspace(*ply->cursor));
    }
    if ((size_t)(ply->end - ply->cursor) < type.size)
        return false;
    uint8_t bytes[8];
    for (size_t i = 0; i < type.size; i++)
        bytes[i] = (uint8_t)ply->cursor[ply->is_big_endian ? type.size - 1 - i : i];
    ply->cursor += type.size;
    *value = import_load_number(bytes, type.kind, type.size);
    return true;
}

static bool read_record(struct ply_parser *ply, const struct ply_element *element)
{
    while (!ply->is_binary && ply->cursor < ply->end && g_ascii_isspace(*ply->cursor))
        ply->cursor++;
    for (int i = 0; i < 2; i++)
        if (ply->lists[i]->len)
            g_array_set_size(ply->lists[i], 0);
    for (size_t i = 0; i < element->property_count; i++) {
        const struct ply_property *property =
            &g_array_index(ply->properties, struct ply_property, element->first_property + i);
        double count = 1;
        if (property->count_type.size &&
            (!read_value(ply, property->count_type, &count) || !(count >= 0 && count <= UINT32_MAX)))
            return false;
        for (size_t k = 0; k < (size_t)count; k++) {
            double value;
            if (!read_value(ply, property->type, &value))
                return false;
            /* An integer color spans its type's range. */
            if (property->role >= ROLE_COLOR && property->role < ROLE_UV && property->type.kind != 'f')
                value /= property->type.size == 2 ? UINT16_MAX : UINT8_MAX;
            if (property->role < ROLE_INDICES)
                ply->scalars[property->role] = value;
            else if (property->role != ROLE_IGNORED)
                g_array_append_val(ply->lists[property->role - ROLE_INDICES], value);
        }
    }
    /* Undeclared values at the end of a line are ignored. */
    while (!ply->is_binary && ply->cursor < ply->end && *ply->cursor != '\n' && *ply->cursor != '\r')
        ply->cursor++;
    return true;
}

static bool has_role(const struct ply_element *element, enum ply_role role)
{
    return element->roles >> role & 1;
}

static void add_vertex(struct ply_parser *ply, const struct ply_element *element)
{
    const double *values = ply->scalars;
    g_array_append_vals(ply->positions, values + ROLE_POSITION, 1);
    bounds_add_point(&ply->box, values + ROLE_POSITION);
    if (has_role(element, ROLE_NORMAL))
        g_array_append_vals(ply->normals,
                            ((float[]){(float)values[ROLE_NORMAL], (float)values[ROLE_NORMAL + 1],
                                       (float)values[ROLE_NORMAL + 2]}),
                            1);
    if (has_role(element, ROLE_UV) && ply->texture != NO_INDEX)
        g_array_append_vals(ply->uvs, ((float[]){(float)values[ROLE_UV], (float)(1 - values[ROLE_UV + 1])}),
                            1);
    if (has_role(element, ROLE_COLOR))
        g_array_append_vals(ply->colors, &(uint32_t){cad_material_pack_vertex_color(values + ROLE_COLOR)}, 1);
}

/* Returns the elements of `source` for the face's vertices, or NULL unless every vertex has one. */
static void *gather_attribute(const struct ply_parser *ply, GArray *source, GArray *target)
{
    if (source->len != ply->positions->len)
        return NULL;
    size_t size = g_array_get_element_size(source);
    g_array_set_size(target, ply->face_ids->len);
    for (size_t i = 0; i < target->len; i++)
        memcpy(target->data + i * size, source->data + g_array_index(ply->face_ids, uint32_t, i) * size,
               size);
    return target->data;
}

static bool add_polygon(struct ply_parser *ply, const struct ply_element *element, const double *indices,
                        uint32_t count, struct error *error)
{
    uint32_t *ids = (uint32_t *)g_array_set_size(ply->face_ids, count)->data;
    for (size_t i = 0; i < count; i++) {
        if (!(indices[i] >= 0 && indices[i] < ply->positions->len))
            return REJECT_MODEL(error, "a face uses vertex %.0f, but the vertex count is %u", indices[i],
                                ply->positions->len);
        ids[i] = (uint32_t)indices[i];
    }
    struct surface_polygon polygon = {{gather_attribute(ply, ply->positions, ply->face_points), &count, 1},
                                      ply->material,
                                      NO_OBJECT,
                                      gather_attribute(ply, ply->normals, ply->face_normals),
                                      gather_attribute(ply, ply->uvs, ply->face_uvs),
                                      gather_attribute(ply, ply->colors, ply->face_colors),
                                      ids};
    /* Attributes of the face override those of its vertices, which then cannot be shared. */
    if (ply->texture != NO_INDEX && ply->lists[1]->len == 2 * (size_t)count) {
        float *uvs = (float *)g_array_set_size(ply->face_uvs, count)->data;
        for (size_t i = 0; i < ply->lists[1]->len; i++)
            uvs[i] = (float)(i % 2 ? 1 - g_array_index(ply->lists[1], double, i)
                                   : g_array_index(ply->lists[1], double, i));
        polygon.uvs = (void *)uvs;
        polygon.vertex_ids = NULL;
    }
    if (has_role(element, ROLE_COLOR)) {
        uint32_t *colors = (uint32_t *)g_array_set_size(ply->face_colors, count)->data;
        for (size_t i = 0; i < count; i++)
            colors[i] = cad_material_pack_vertex_color(ply->scalars + ROLE_COLOR);
        polygon.colors = colors;
        polygon.vertex_ids = NULL;
    }
    return surface_builder_add_polygon(ply->builder, &polygon, error);
}

/* The index -1 starts a new strip. */
static bool add_strips(struct ply_parser *ply, const struct ply_element *element, struct error *error)
{
    const double *indices = (double *)ply->lists[0]->data;
    for (size_t i = 0, length = 0; i < ply->lists[0]->len; i++) {
        length = indices[i] == -1 ? 0 : length + 1;
        size_t is_even = length % 2 == 0;
        if (length >= 3 &&
            !add_polygon(ply, element,
                         (double[]){indices[i - 2 + is_even], indices[i - 1 - is_even], indices[i]}, 3,
                         error))
            return false;
    }
    return true;
}

/* Reads the vertices if ply->builder is NULL, and otherwise the faces. */
static bool read_element(struct ply_parser *ply, const struct ply_element *element, struct error *error)
{
    for (size_t i = 0; i < element->count; i++) {
        if (element->property_count == 0 || !read_record(ply, element))
            return REJECT_MODEL(error,
                                "truncated or invalid at record %zu of the %zu that the header declares",
                                i + 1, element->count);
        if (!ply->builder && element->kind == ELEMENT_VERTEX)
            add_vertex(ply, element);
        if (ply->builder && element->kind == ELEMENT_STRIPS && !add_strips(ply, element, error))
            return false;
        if (ply->builder && element->kind == ELEMENT_FACE &&
            !add_polygon(ply, element, (double *)ply->lists[0]->data, ply->lists[0]->len, error))
            return false;
    }
    return true;
}

/* Faces may precede the vertices, so the first pass ends after the vertices and records each element's start.
 */
static bool read_body(struct ply_parser *ply, struct error *error)
{
    const struct ply_element *elements = (struct ply_element *)ply->elements->data;
    g_autofree const char **starts = g_new0(const char *, ply->elements->len + 1);
    bool has_colors = false;
    starts[0] = ply->cursor;
    for (size_t i = 0; i < ply->elements->len; i++) {
        has_colors |= elements[i].kind != ELEMENT_OTHER && has_role(&elements[i], ROLE_COLOR);
        if (ply->positions->len > 0)
            continue;
        if (!read_element(ply, &elements[i], error))
            return false;
        starts[i + 1] = ply->cursor;
    }
    struct cad_material material = CAD_DEFAULT_MATERIAL;
    material.texture = ply->texture;
    ply->material = cad_material_add_to_model(ply->file->import, material, has_colors);
    g_autoptr(surface_builder_t) builder =
        surface_builder_create(ply->file, SPACE_LOCAL, bounds_get_max_extent(&ply->box));
    ply->builder = builder;
    for (size_t i = 0; i < ply->elements->len; i++) {
        ply->cursor = starts[i] ? starts[i] : ply->cursor;
        if ((elements[i].kind != ELEMENT_VERTEX || !starts[i + 1]) && !read_element(ply, &elements[i], error))
            return false;
    }
    surface_builder_finish(builder, ply->file->instances);
    return ply->file->instances->len > 0 || ply->positions->len == 0 ||
           REJECT_MODEL(error,
                        NO_TRIANGLES_MESSAGE ": it is a point cloud; mesh it, for example with CloudCompare");
}

bool ply_read_file(struct model_file *file, struct error *error)
{
    size_t size;
    const char *data = text_skip_bom(file->bytes, &size);
    const char *end = data + size;
    const char *header_end = memmem(data, MIN(size, MAX_HEADER_BYTES), "end_header", strlen("end_header"));
    if (size < 3 || g_ascii_strncasecmp(data, "ply", 3) != 0 || !header_end)
        return REJECT_MODEL(error, "truncated, or not PLY: no header from \"ply\" to \"end_header\"");
    const char *body = header_end + strlen("end_header");
    while (body < end && *body == ' ')
        body++;
    body += body < end && *body == '\r';
    body += body < end && *body == '\n';

    struct ply_parser ply = {file, .cursor = body, .end = end, .texture = NO_INDEX, .box = EMPTY_BOUNDS};
    const struct {
        GArray **array;
        guint element_size;
    } arrays[] = {
        {&ply.elements, sizeof(struct ply_element)},
        {&ply.properties, sizeof(struct ply_property)},
        {&ply.positions, sizeof(double[3])},
        {&ply.face_points, sizeof(double[3])},
        {&ply.normals, sizeof(float[3])},
        {&ply.face_normals, sizeof(float[3])},
        {&ply.uvs, sizeof(float[2])},
        {&ply.face_uvs, sizeof(float[2])},
        {&ply.colors, sizeof(uint32_t)},
        {&ply.face_colors, sizeof(uint32_t)},
        {&ply.lists[0], sizeof(double)},
        {&ply.lists[1], sizeof(double)},
        {&ply.face_ids, sizeof(uint32_t)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        *arrays[i].array = g_array_new(FALSE, FALSE, arrays[i].element_size);
    bool ok = read_header(&ply, data, (size_t)(header_end - data), error) && read_body(&ply, error);
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(*arrays[i].array);
    g_autoptr(GBytes) comments = g_bytes_new_static(data, (size_t)(header_end - data));
    if (ok)
        mesh_frame_infer(file, comments);
    return ok;
}
