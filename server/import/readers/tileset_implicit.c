/* Implicit tiling: a quadtree or an octree whose tiles are listed in subtree files. */
#include "server/import/readers/file_resolver.h"
#include "server/import/readers/json_getters.h"
#include "server/import/readers/tileset.h"

#define SUBTREE_HEADER_BYTES 24
#define MAX_LEVEL_COUNT 62
#define MAX_SUBTREE_INDEX_BITS 48

struct implicit_tiling {
    struct tileset_reader *reader;
    const struct tile_state *root;
    const GPtrArray *content_uris;
    const char *subtree_uri;
    size_t dimension_count; /* 2 for a quadtree, 3 for an octree */
    size_t subtree_level_count, level_count;
};

struct tile_address {
    size_t level;
    uint64_t coordinates[3];
};

struct availability {
    GBytes *bits; /* or NULL, for the constant */
    bool constant;
};

struct subtree {
    size_t root_level;
    struct availability tiles, child_subtrees;
    struct availability *contents; /* parallel to content_uris */
};

static char *expand_template(const char *template, struct tile_address address)
{
    static const char *const VARIABLES[] = {"{x}", "{y}", "{z}", "{level}"};
    GString *uri = g_string_new(template);
    for (size_t i = 0; i < G_N_ELEMENTS(VARIABLES); i++) {
        char number[24];
        g_snprintf(number, sizeof number, "%" G_GUINT64_FORMAT,
                   i < 3 ? address.coordinates[i] : address.level);
        g_string_replace(uri, VARIABLES[i], number, 0);
    }
    return g_string_free(uri, FALSE);
}

static bool is_available(const struct availability *availability, uint64_t index)
{
    if (!availability->bits)
        return availability->constant;
    size_t size;
    const uint8_t *bits = g_bytes_get_data(availability->bits, &size);
    return index / 8 < size && bits[index / 8] >> index % 8 & 1;
}

/* The parts of a subtree file. */
struct subtree_source {
    struct import_context *import;
    const char *path;
    json_t *header;
    GBytes *binary_chunk; /* or NULL */
};

static bool read_availability(const struct subtree_source *source, const json_t *object,
                              struct availability *availability, struct error *error)
{
    size_t view_index = ABSENT, buffer_index = ABSENT, offset = 0, length = 0;
    availability->constant = json_number_value(json_object_get(object, "constant")) != 0;
    if (!json_get_size(object, "bufferView", &view_index, error) ||
        !json_get_size(object, "bitstream", &view_index, error))
        return false;
    if (view_index == ABSENT)
        return true;
    const json_t *view = json_array_get(json_object_get(source->header, "bufferViews"), view_index);
    if (!json_get_size(view, "buffer", &buffer_index, error) ||
        !json_get_size(view, "byteOffset", &offset, error) ||
        !json_get_size(view, "byteLength", &length, error))
        return false;
    const char *uri = json_string_value(
        json_object_get(json_array_get(json_object_get(source->header, "buffers"), buffer_index), "uri"));
    g_autofree char *path = uri ? file_resolver_resolve_uri(source->import, source->path, uri) : NULL;
    g_autoptr(GBytes) external = path ? file_resolver_open_file(source->import, path, error) : NULL;
    if (path && !external)
        return FAIL_WITH_PREFIX(error, "%s", uri);
    availability->bits =
        view ? tileset_slice_bytes(external ? external : source->binary_chunk, offset, length) : NULL;
    return availability->bits ||
           REJECT_MODEL(error, "bufferViews[%zu] is missing or exceeds its buffer", view_index);
}

static bool read_subtree(const struct implicit_tiling *tiling, const char *uri, struct subtree *subtree,
                         struct error *error)
{
    struct import_context *import = tiling->reader->file->import;
    g_autofree char *path = file_resolver_resolve_uri(import, tiling->root->path, uri);
    g_autoptr(GBytes) bytes = tileset_open_file(import, path, error);
    if (!bytes)
        return false;
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);
    bool is_binary = size >= SUBTREE_HEADER_BYTES && memcmp(data, "subt", 4) == 0;
    size_t json_length = is_binary ? load_u32(data + 8) : size;
    g_autoptr(GBytes) json = tileset_slice_bytes(bytes, is_binary ? SUBTREE_HEADER_BYTES : 0, json_length);
    if (!json)
        return REJECT_MODEL(error, "truncated: the JSON chunk of %zu bytes exceeds the file size %zu",
                            json_length, size);
    g_autoptr(GBytes) binary_chunk =
        is_binary ? tileset_slice_bytes(bytes, SUBTREE_HEADER_BYTES + json_length, load_u32(data + 16))
                  : NULL;
    g_autoptr(json_t) header = tileset_parse_json(json, error);
    struct subtree_source source = {import, path, header, binary_chunk};
    bool ok =
        header &&
        read_availability(&source, json_object_get(header, "tileAvailability"), &subtree->tiles, error) &&
        read_availability(&source, json_object_get(header, "childSubtreeAvailability"),
                          &subtree->child_subtrees, error);
    const json_t *contents = json_object_get(header, "contentAvailability");
    for (size_t i = 0; ok && i < tiling->content_uris->len; i++)
        ok = read_availability(&source, json_is_array(contents) ? json_array_get(contents, i) : contents,
                               &subtree->contents[i], error);
    return ok;
}

static bool add_subtree(const struct implicit_tiling *tiling, struct tile_address address,
                        struct error *error);

/* `morton_index` is within the tile's level of `subtree`. */
static bool add_tile(const struct implicit_tiling *tiling, const struct subtree *subtree,
                     struct tile_address address, uint64_t morton_index, struct error *error)
{
    size_t local_level = address.level - subtree->root_level;
    uint64_t child_count = UINT64_C(1) << tiling->dimension_count;
    if (local_level == tiling->subtree_level_count)
        return !is_available(&subtree->child_subtrees, morton_index) || add_subtree(tiling, address, error);
    uint64_t index =
        ((UINT64_C(1) << tiling->dimension_count * local_level) - 1) / (child_count - 1) + morton_index;
    if (!is_available(&subtree->tiles, index))
        return true;
    if (!tileset_count_tile(tiling->reader, tiling->root->depth + (int)address.level, error))
        return false;

    const GArray *instances = tiling->reader->file->instances;
    size_t previous_instance_count = instances->len;
    for (uint64_t child = 0; address.level + 1 < tiling->level_count && child < child_count; child++) {
        struct tile_address child_address = {.level = address.level + 1};
        for (size_t axis = 0; axis < tiling->dimension_count; axis++)
            child_address.coordinates[axis] = 2 * address.coordinates[axis] + (child >> axis & 1);
        if (!add_tile(tiling, subtree, child_address, morton_index * child_count + child, error))
            return false;
    }
    bool is_replaced = !tiling->root->is_additive && instances->len > previous_instance_count;
    struct tile_state state = *tiling->root;
    state.depth += (int)address.level;
    for (size_t i = 0; !is_replaced && i < tiling->content_uris->len; i++) {
        g_autofree char *uri = is_available(&subtree->contents[i], index)
                                   ? expand_template(tiling->content_uris->pdata[i], address)
                                   : NULL;
        if (uri && !tileset_add_content(tiling->reader, &state, uri, error))
            return false;
    }
    return true;
}

static bool add_subtree(const struct implicit_tiling *tiling, struct tile_address address,
                        struct error *error)
{
    g_autofree struct availability *contents = g_new0(struct availability, tiling->content_uris->len + 1);
    struct subtree subtree = {address.level, .contents = contents};
    g_autofree char *uri = expand_template(tiling->subtree_uri, address);
    bool ok = (read_subtree(tiling, uri, &subtree, error) || FAIL_WITH_PREFIX(error, "%s", uri)) &&
              add_tile(tiling, &subtree, address, 0, error);
    g_bytes_unref(subtree.tiles.bits);
    g_bytes_unref(subtree.child_subtrees.bits);
    for (size_t i = 0; i < tiling->content_uris->len; i++)
        g_bytes_unref(contents[i].bits);
    return ok;
}

bool tileset_add_implicit_tiles(struct tileset_reader *reader, const struct tile_state *root,
                                const json_t *object, const GPtrArray *uris, struct error *error)
{
    struct implicit_tiling tiling = {reader, root, .content_uris = uris};
    const char *scheme = "";
    size_t max_level = 0;
    if (!json_get_string(object, "subdivisionScheme", &scheme, error) ||
        !json_get_string(json_object_get(object, "subtrees"), "uri", &tiling.subtree_uri, error) ||
        !json_get_size(object, "subtreeLevels", &tiling.subtree_level_count, error) ||
        !json_get_size(object, "maximumLevel", &max_level, error))
        return false;
    tiling.level_count = max_level + 1;
    tiling.dimension_count = g_ascii_strcasecmp(scheme, "OCTREE") == 0 ? 3 : 2;
    if (!json_get_size(object, "availableLevels", &tiling.level_count, error))
        return false;
    if (!tiling.subtree_uri || tiling.subtree_level_count == 0 ||
        tiling.subtree_level_count * tiling.dimension_count > MAX_SUBTREE_INDEX_BITS ||
        tiling.level_count > MAX_LEVEL_COUNT)
        return REJECT_MODEL(error,
                            "\"implicitTiling\" requires a \"subtrees\" URI, \"subtreeLevels\" from 1 to %zu "
                            "and \"availableLevels\" of at most %d",
                            MAX_SUBTREE_INDEX_BITS / tiling.dimension_count, MAX_LEVEL_COUNT);
    return add_subtree(&tiling, (struct tile_address){0}, error);
}
