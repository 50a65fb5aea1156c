#include "server/import/readers/back_faces.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Returns a hash table key that depends on the positions but not on their order, because some versions write
 * both sides with the same winding. */
static void *hash_triangle(const struct model_part *part, size_t triangle)
{
    uint64_t hash = 0;
    for (int i = 0; i < 3; i++)
        hash += XXH3_64bits(part->positions[part->triangles[triangle][i]], sizeof *part->positions);
    return GSIZE_TO_POINTER(hash);
}

/* Returns false, and leaves `part` unchanged, if no triangle would remain. */
static bool filter_part(struct model_part *part, GHashTable *kept)
{
    size_t count = 0;
    for (size_t i = 0; i < part->triangle_count; i++)
        if (g_hash_table_add(kept, hash_triangle(part, i)))
            memmove(part->triangles[count++], part->triangles[i], sizeof *part->triangles);
    part->triangle_count = count ? count : part->triangle_count;
    return count > 0;
}

enum mesh_state { MESH_UNVISITED, MESH_KEPT, MESH_REMOVED };

/* The instances from `first` up to `end` are one node's meshes, each of which has one part. */
static void filter_node(struct model_file *file, size_t first, size_t end, uint8_t *states)
{
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = first; i < end; i++) {
            uint32_t mesh = import_get_instance(file, i)->mesh;
            struct model_part *part = import_get_mesh(file->import, mesh)->parts;
            if (states[mesh] == MESH_UNVISITED && (pass == 1 || part->uvs))
                states[mesh] = filter_part(part, kept) ? MESH_KEPT : MESH_REMOVED;
        }
    }
}

static bool is_same_node(const struct mesh_instance *a, const struct mesh_instance *b)
{
    bool is_same = a->object == b->object;
    for (int i = 0; i < 12; i++)
        is_same &= a->file_from_mesh.m[i / 4][i % 4] == b->file_from_mesh.m[i / 4][i % 4];
    return is_same;
}

void back_faces_remove_all(struct model_file *file)
{
    g_autofree uint8_t *states = g_new0(uint8_t, file->import->model->meshes->len + 1);
    size_t count = file->instances->len;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (++end < count &&
               is_same_node(import_get_instance(file, first), import_get_instance(file, end)))
            ;
        filter_node(file, first, end, states);
    }
    size_t kept_count = 0;
    for (size_t i = 0; i < count; i++)
        if (states[import_get_instance(file, i)->mesh] == MESH_KEPT)
            *import_get_instance(file, kept_count++) = *import_get_instance(file, i);
    g_array_set_size(file->instances, kept_count);
}
