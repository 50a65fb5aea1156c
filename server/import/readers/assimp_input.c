#include "server/import/readers/assimp_input.h"

#include "server/import/readers/precision_split.h"

#define MAX_ASSIMP_BYTES                                                                                     \
    (UINT64_C(2) << 30) /* Assimp uses 32-bit sizes and 10 times the file's size in memory */
#define MAX_INPUT_OFFSET 64

static GBytes *split_text_precision(enum model_format format, GBytes *bytes)
{
    size_t length = g_bytes_get_size(bytes);
    g_autofree char *text = g_memdup2(g_bytes_get_data(bytes, NULL), length);
    return text && precision_split_text(format, text, length)
               ? g_bytes_new_take(g_steal_pointer(&text), length)
               : NULL;
}

/* Assimp drops properties of the type "Visibility". This gives them the type "Number", padded to the same
 * length, so that they reach the node's metadata. Consumes `bytes`. */
static GBytes *expose_fbx_visibility(GBytes *bytes)
{
    static const char BINARY[2][26] = {"VisibilityS\x0a\0\0\0Visibility",
                                       "VisibilityS\x0a\0\0\0Number\0\0\0\0"};
    static const char TEXT[2][26] = {"Visibility\", \"Visibility\"", "Visibility\", \"Number\"    "};
    const char(*forms)[26] = text_has_prefix(bytes, "Kaydara FBX Binary") ? BINARY : TEXT;
    size_t form_length = sizeof *forms - 1;
    size_t size;
    char *data = g_bytes_unref_to_data(bytes, &size);
    for (char *match = data;
         match && (match = memmem(match, size - (size_t)(match - data), forms[0], form_length));)
        memcpy(match, forms[1], form_length);
    return g_bytes_new_take(data, size);
}

/* Returns the number of indices for each vertex, from the <input> elements in `header`. */
static size_t count_collada_offsets(const char *header, const char *end)
{
    size_t count = 1;
    while ((header = memmem(header, (size_t)(end - header), "offset=", strlen("offset=")))) {
        header += strlen("offset=");
        size_t offset = g_ascii_strtoull(header + (header < end), NULL, 10);
        count = MAX(count, MIN(offset, MAX_INPUT_OFFSET) + 1);
    }
    return count;
}

/* Appends the rings of a <ph> element as one <p>, each closed by its first vertex. */
static void append_collada_rings(GString *out, const char *cursor, const char *end, size_t indices_per_vertex)
{
    g_string_append(out, "<p>");
    while ((cursor = memchr(cursor, '>', (size_t)(end - cursor)))) {
        const char *ring = ++cursor;
        cursor += strcspn(cursor, "<");
        const char *first_vertex_end = ring;
        for (size_t i = 0; i < indices_per_vertex; i++) {
            first_vertex_end += strspn(first_vertex_end, " \t\r\n");
            first_vertex_end += strspn(first_vertex_end, "0123456789");
        }
        g_string_append_c(g_string_append_len(out, ring, cursor - ring), ' ');
        g_string_append_c(g_string_append_len(out, ring, first_vertex_end - ring), ' ');
    }
    g_string_append(out, "</p>");
}

/* Assimp refuses polygons with holes. assimp_mesh.c separates the rings again. */
static GBytes *join_collada_rings(GBytes *bytes)
{
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);
    if (!memmem(data, size, "<ph>", strlen("<ph>")))
        return g_bytes_ref(bytes);
    g_autofree char *text = g_strndup(data, size);
    GString *out = g_string_new(NULL);
    size_t indices_per_vertex = 1;
    const char *cursor = text;
    for (const char *start, *end; (start = strstr(cursor, "<ph>")) && (end = strstr(start, "</ph>"));
         cursor = end + strlen("</ph>")) {
        const char *header = g_strrstr_len(cursor, start - cursor, "<polygons");
        if (header)
            indices_per_vertex = count_collada_offsets(header, start);
        g_string_append_len(out, cursor, start - cursor);
        append_collada_rings(out, start, end, indices_per_vertex);
    }
    return g_string_free_to_bytes(g_string_append(out, cursor));
}

bool assimp_input_prepare(enum model_format format, GBytes *bytes, struct assimp_input *input,
                          struct error *error)
{
    *input = (struct assimp_input){0};
    if (g_bytes_get_size(bytes) > MAX_ASSIMP_BYTES)
        return error_set(
            error, ERROR_LIMIT,
            "file size %zu exceeds this format's limit of %d GiB; export GLB, or split the model",
            g_bytes_get_size(bytes), (int)(MAX_ASSIMP_BYTES >> 30));
    bool is_binary = format == FORMAT_FBX && text_has_prefix(bytes, "Kaydara FBX Binary");
    if (format == FORMAT_COLLADA)
        input->plain = join_collada_rings(bytes);
    else
        input->plain = expose_fbx_visibility(is_binary ? g_bytes_ref(bytes) : text_normalize_file(bytes));
    input->folded =
        is_binary ? precision_split_binary_fbx(input->plain) : split_text_precision(format, input->plain);
    return true;
}

void assimp_input_clear(struct assimp_input *input)
{
    g_clear_pointer(&input->plain, g_bytes_unref);
    g_clear_pointer(&input->folded, g_bytes_unref);
}
