/* Reader for 3D Tiles 1.0 and 1.1 on disk, at full detail. */
#pragma once

#include "server/import/readers/import_context.h"

bool tileset_read_file(struct model_file *file, struct error *error);

/* The rest is private to the tileset*.c files. */

struct tileset_reader {
    struct model_file *file; /* the root tileset, which receives all instances */
    size_t tile_count;
    GHashTable *open_tilesets; /* the canonical paths of the tilesets being traversed */
};

/* What a tile inherits. */
struct tile_state {
    const char *path; /* of its tileset */
    struct affine transform;
    struct affine z_up_from_gltf;
    bool is_additive;
    int depth;
};

/* Fails if the count or the depth of the tiles exceeds its limit. */
bool tileset_count_tile(struct tileset_reader *reader, int depth, struct error *error);

/* Adds the tile content or the external tileset at `uri`. */
bool tileset_add_content(struct tileset_reader *reader, const struct tile_state *tile, const char *uri,
                         struct error *error);

/* Adds b3dm, i3dm, cmpt or glTF content, whose path is `path`. */
bool tileset_add_tile_format(struct tileset_reader *reader, const struct tile_state *tile, const char *path,
                             GBytes *bytes, struct error *error);

/* Traverses the subtrees of a tile with "implicitTiling". `uris` has the templates of its contents. */
bool tileset_add_implicit_tiles(struct tileset_reader *reader, const struct tile_state *root,
                                const json_t *object, const GPtrArray *uris, struct error *error);

/* As file_resolver_open_file, and expands gzip. */
GBytes *tileset_open_file(struct import_context *import, const char *path, struct error *error);

/* Returns a new reference to `length` bytes at `offset`, or NULL if `bytes` is NULL or too short. */
GBytes *tileset_slice_bytes(GBytes *bytes, size_t offset, size_t length);
/* Parses a JSON header, which may be empty or padded. */
json_t *tileset_parse_json(GBytes *bytes, struct error *error);
