/* A binary FBX is a tree of records, each with the offset of its end. Arrays may be deflated, so the file is
 * written again. */
#include <zlib.h>

#include "server/import/readers/precision_split.h"

#define FILE_HEADER 27
#define FIRST_WIDE_VERSION 7500 /* offsets and counts have 64 bits from it on */
#define ARRAY_HEADER 13         /* 'd', count, whether deflated, bytes */
#define DEFLATE_MAX_RATIO 1032
#define MAX_RECORD_DEPTH 32

struct fbx_rewriter {
    const uint8_t *in;
    size_t word; /* bytes of an offset */
    GString *out;
    bool changed;
};

static size_t load_word(const struct fbx_rewriter *fbx, size_t offset)
{
    size_t value = 0;
    memcpy(&value, fbx->in + offset, fbx->word);
    return value;
}

static void append_bytes(struct fbx_rewriter *fbx, const void *data, size_t size)
{
    g_string_append_len(fbx->out, data, (gssize)size);
}

static bool write_vertices(struct fbx_rewriter *fbx, const uint8_t *array, size_t size)
{
    size_t count = load_u32(array + 1);
    size_t stored = size - ARRAY_HEADER;
    uLongf bytes = count * sizeof(double);
    if (bytes > stored * DEFLATE_MAX_RATIO || fbx->out->len + bytes > UINT32_MAX)
        return false;
    g_autofree double *values = g_new0(double, count + 1);
    if (load_u32(array + 5) == 0)
        memcpy(values, array + ARRAY_HEADER, MIN(bytes, stored));
    else if (uncompress((Bytef *)values, &bytes, array + ARRAY_HEADER, stored) != Z_OK)
        return false;
    for (size_t i = 0; i < count; i++)
        fbx->changed |= precision_split_double(&values[i]);
    append_bytes(fbx, "d", 1);
    append_bytes(fbx, (uint32_t[]){(uint32_t)count, 0, (uint32_t)(count * sizeof(double))}, ARRAY_HEADER - 1);
    append_bytes(fbx, values, count * sizeof(double));
    return true;
}

/* A property that holds a point starts with its name, and ends with three doubles that each follow a 'D'. */
static void split_point(struct fbx_rewriter *fbx, char *values, size_t size)
{
    enum { TAGGED = 1 + sizeof(double), NAME_AT = 5 };
    if (size < NAME_AT + 3 * TAGGED || values[0] != 'S' || load_u32(values + 1) > size - NAME_AT)
        return;
    g_autofree char *name = g_strndup(values + NAME_AT, load_u32(values + 1));
    if (!g_str_has_suffix(name, "Translation") && !g_str_has_suffix(name, "Pivot") &&
        !g_str_has_suffix(name, "Offset"))
        return;
    for (char *tag = values + size - 3 * TAGGED; tag < values + size && *tag == 'D'; tag += TAGGED)
        fbx->changed |= precision_split_double(tag + 1);
}

static bool write_values(struct fbx_rewriter *fbx, const uint8_t *name, size_t size)
{
    const uint8_t *values = name + 1 + *name;
    if (*name == 8 && memcmp(name + 1, "Vertices", 8) == 0 && size >= ARRAY_HEADER && *values == 'd')
        return write_vertices(fbx, values, size);
    append_bytes(fbx, values, size);
    if (*name == 1 && name[1] == 'P')
        split_point(fbx, fbx->out->str + fbx->out->len - size, size);
    return true;
}

static bool write_records(struct fbx_rewriter *fbx, size_t offset, size_t end, int depth)
{
    size_t header = 3 * fbx->word + 1;
    while (end - offset >= header && load_word(fbx, offset) != 0) {
        size_t record_end = load_word(fbx, offset);
        size_t values_size = load_word(fbx, offset + 2 * fbx->word);
        const uint8_t *name = fbx->in + offset + header - 1;
        size_t values_at = offset + header + *name;
        if (depth > MAX_RECORD_DEPTH || record_end > end || values_at > record_end ||
            values_size > record_end - values_at)
            return false;
        size_t written_at = fbx->out->len;
        append_bytes(fbx, fbx->in + offset, values_at - offset);
        if (!write_values(fbx, name, values_size))
            return false;
        size_t new_size = fbx->out->len - written_at - (values_at - offset);
        if (!write_records(fbx, values_at + values_size, record_end, depth + 1))
            return false;
        memcpy(fbx->out->str + written_at, &fbx->out->len, fbx->word);
        memcpy(fbx->out->str + written_at + 2 * fbx->word, &new_size, fbx->word);
        offset = record_end;
    }
    append_bytes(fbx, fbx->in + offset, end - offset); /* the closing null record, or the footer */
    return true;
}

GBytes *precision_split_binary_fbx(GBytes *bytes)
{
    size_t size;
    const uint8_t *data = g_bytes_get_data(bytes, &size);
    if (size < FILE_HEADER)
        return NULL;
    g_autoptr(GString) out = g_string_new_len((const char *)data, FILE_HEADER);
    struct fbx_rewriter fbx = {data, load_u32(data + FILE_HEADER - 4) >= FIRST_WIDE_VERSION ? 8 : 4, out,
                               false};
    return write_records(&fbx, FILE_HEADER, size, 0) && fbx.changed
               ? g_string_free_to_bytes(g_steal_pointer(&out))
               : NULL;
}
