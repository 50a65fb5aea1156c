/* Traverses explicit tiles and external tilesets. */
#include "server/import/readers/tileset.h"

#include "common/base/dvec3.h"
#include "server/import/readers/archive.h"
#include "server/import/readers/file_resolver.h"
#include "server/import/readers/json_getters.h"
#include "server/import/readers/model_file.h"

#define MAX_TILE_COUNT 4000000
#define MIN_EARTH_RADIUS 6.3e6 /* meters; with a margin */
#define MAX_EARTH_RADIUS 6.4e6

static const struct affine Z_UP_FROM_X_UP = {{{0, 0, -1, 0}, {0, 1, 0, 0}, {1, 0, 0, 0}}};

GBytes *tileset_slice_bytes(GBytes *bytes, size_t offset, size_t length)
{
    bool fits = bytes && offset <= g_bytes_get_size(bytes) && length <= g_bytes_get_size(bytes) - offset;
    return fits ? g_bytes_new_from_bytes(bytes, offset, length) : NULL;
}

json_t *tileset_parse_json(GBytes *bytes, struct error *error)
{
    size_t length;
    const char *text = text_skip_bom(bytes, &length);
    while (length > 0 && (text[length - 1] == '\0' || text[length - 1] == ' '))
        length--;
    return length ? json_parse_text(text, length, 0, error) : json_object();
}

/* Tiles are often stored as their web server sends them: compressed with gzip, under their usual names. */
static GBytes *expand_if_compressed(struct import_context *import, GBytes *bytes, struct error *error)
{
    bool is_gzip = g_bytes_get_size(bytes) >= 2 && memcmp(g_bytes_get_data(bytes, NULL), "\x1f\x8b", 2) == 0;
    return is_gzip ? archive_expand_gzip(import, bytes, error) : g_bytes_ref(bytes);
}

GBytes *tileset_open_file(struct import_context *import, const char *path, struct error *error)
{
    g_autoptr(GBytes) bytes = file_resolver_open_file(import, path, error);
    return bytes ? expand_if_compressed(import, bytes, error) : NULL;
}

bool tileset_count_tile(struct tileset_reader *reader, int depth, struct error *error)
{
    if (depth > MAX_NODE_DEPTH)
        return REJECT_NESTING_DEPTH(error);
    return ++reader->tile_count <= MAX_TILE_COUNT ||
           error_set(error, ERROR_LIMIT, "the tile count exceeds the limit of %d", MAX_TILE_COUNT);
}

/* The result borrows its strings from `tile`. */
static GPtrArray *list_content_uris(const json_t *tile)
{
    GPtrArray *uris = g_ptr_array_new();
    const json_t *contents = json_object_get(tile, "contents");
    for (size_t i = 0; i < MAX(json_array_size(contents), 1); i++) {
        const json_t *content = contents ? json_array_get(contents, i) : json_object_get(tile, "content");
        const json_t *uri = json_object_get(content, json_object_get(content, "uri") ? "uri" : "url");
        if (json_is_string(uri))
            g_ptr_array_add(uris, (void *)json_string_value(uri));
    }
    return uris;
}

static bool add_tile(struct tileset_reader *reader, const json_t *tile, struct tile_state state,
                     struct error *error)
{
    double columns[16] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};
    const char *refine = NULL;
    json_t *children = NULL;
    if (!tileset_count_tile(reader, ++state.depth, error) ||
        !json_get_numbers(tile, "transform", 16, columns, error) ||
        !json_get_string(tile, "refine", &refine, error) ||
        !json_get_array(tile, "children", &children, error))
        return false;
    state.transform = affine_compose(state.transform, affine_from_columns(columns));
    state.is_additive = refine ? g_ascii_strcasecmp(refine, "ADD") == 0 : state.is_additive;
    g_autoptr(GPtrArray) uris = list_content_uris(tile);
    const json_t *tiling = json_object_get(tile, "implicitTiling");
    if (!tiling)
        tiling = json_object_get(json_object_get(tile, "extensions"), "3DTILES_implicit_tiling");
    if (tiling)
        return tileset_add_implicit_tiles(reader, &state, tiling, uris, error);

    size_t previous_instance_count = reader->file->instances->len;
    for (size_t i = 0; i < json_array_size(children); i++)
        if (!add_tile(reader, json_array_get(children, i), state, error))
            return false;
    /* With replacement, a tile's own content is a coarser version of its descendants'. */
    bool is_replaced = !state.is_additive && reader->file->instances->len > previous_instance_count;
    for (size_t i = 0; !is_replaced && i < uris->len; i++)
        if (!tileset_add_content(reader, &state, uris->pdata[i], error))
            return false;
    return true;
}

static bool add_tileset(struct tileset_reader *reader, const json_t *document, struct tile_state state,
                        struct error *error)
{
    const json_t *root = json_object_get(document, "root");
    if (!json_is_object(root))
        return REJECT_MODEL(error, "not a 3D Tiles tileset: \"root\" is missing");
    const char *up = json_string_value(json_object_get(json_object_get(document, "asset"), "gltfUpAxis"));
    state.z_up_from_gltf = !up || g_ascii_toupper(*up) == 'Y' ? Z_UP_FROM_Y_UP
                           : g_ascii_toupper(*up) == 'X'      ? Z_UP_FROM_X_UP
                                                              : AFFINE_IDENTITY;
    g_autofree char *path = g_canonicalize_filename(state.path, "/");
    if (g_hash_table_contains(reader->open_tilesets, path))
        return REJECT_MODEL(error, "the tileset references itself");
    g_hash_table_add(reader->open_tilesets, path);
    bool ok = add_tile(reader, root, state, error);
    g_hash_table_remove(reader->open_tilesets, path);
    return ok;
}

static bool add_content_bytes(struct tileset_reader *reader, struct tile_state tile, const char *path,
                              GBytes *bytes, struct error *error)
{
    size_t length;
    const char *text = text_skip_bom(bytes, &length);
    if (length > 0 && *text != '{' && !g_ascii_isspace(*text))
        return tileset_add_tile_format(reader, &tile, path, bytes, error);
    g_autoptr(json_t) document = tileset_parse_json(bytes, error);
    if (document && !json_object_get(document, "root"))
        return tileset_add_tile_format(reader, &tile, path, bytes, error);
    tile.path = path;
    return document && add_tileset(reader, document, tile, error);
}

bool tileset_add_content(struct tileset_reader *reader, const struct tile_state *tile, const char *uri,
                         struct error *error)
{
    if (strstr(uri, "://"))
        return REJECT_MODEL(error, "%.150s: only files are read; download the tiles first", uri);
    g_autofree char *name = g_strndup(uri, strcspn(uri, "?"));
    g_autofree char *path = file_resolver_resolve_uri(reader->file->import, tile->path, name);
    g_autoptr(GBytes) bytes = tileset_open_file(reader->file->import, path, error);
    return (bytes && add_content_bytes(reader, *tile, path, bytes, error)) ||
           FAIL_WITH_PREFIX(error, "%s", name);
}

/* A tileset is geocentric unless it is in a local frame, near the origin. */
static bool is_geocentric(const struct model_file *file)
{
    const struct mesh_instance *instance = import_get_instance(file, 0);
    const struct model_part *part = &import_get_mesh(file->import, instance->mesh)->parts[0];
    double point[3];
    affine_transform_vertex(&instance->file_from_mesh, part->positions[part->triangles[0][0]], point);
    return dvec3_length(point) > MIN_EARTH_RADIUS && dvec3_length(point) < MAX_EARTH_RADIUS;
}

bool tileset_read_file(struct model_file *file, struct error *error)
{
    g_autoptr(GBytes) bytes = expand_if_compressed(file->import, file->bytes, error);
    g_autoptr(json_t) document = bytes ? tileset_parse_json(bytes, error) : NULL;
    g_autoptr(GHashTable) open_tilesets = g_hash_table_new(g_str_hash, g_str_equal);
    struct tileset_reader reader = {file, 0, open_tilesets};
    if (!document ||
        !add_tileset(&reader, document, (struct tile_state){file->path, .transform = AFFINE_IDENTITY}, error))
        return false;
    const char *version = json_string_value(json_object_get(json_object_get(document, "asset"), "version"));
    if (version)
        import_set_format_name(file, "3D Tiles %s", version);
    file->frame.up = UP_Z;
    if (file->instances->len > 0 && is_geocentric(file))
        file->frame.crs = "EPSG:4978";
    return true;
}
