#include "tests/support/model_checks.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "server/import/readers/model_reader.h"

static const char QUAD[] =
    "{\"asset\":{\"version\":\"2.0\"},\"nodes\":[{\"mesh\":0}],"
    "\"meshes\":[{\"primitives\":[{\"attributes\":{\"POSITION\":0},\"mode\":6}]}],"
    "\"accessors\":[{\"bufferView\":0,\"componentType\":5121,\"type\":\"VEC3\",\"count\":4}],"
    "\"bufferViews\":[{\"buffer\":0,\"byteLength\":12}],\"buffers\":[{\"uri\":\"data:;base64,"
    "AAAAAgAAAgMAAAMA\"}]}";

static void check_part(const struct model *model, const struct model_part *part)
{
    g_assert(part->triangle_count > 0 && part->material < model->materials->len);
    for (size_t i = 0; i < 3 * part->triangle_count; i++)
        g_assert(part->triangles[i / 3][i % 3] < part->vertex_count);
    for (size_t i = 0; i < part->vertex_count; i++) {
        g_assert(isfinite(part->positions[i][0] + part->positions[i][1] + part->positions[i][2]));
        g_assert(!part->normals || isfinite(part->normals[i][2]));
        g_assert(!part->uvs || isfinite(part->uvs[i][1]));
    }
}

void check_model(const struct model *model)
{
    g_assert((model->plan || model->instances->len > 0) && model->layers->len <= SCENE_MAX_LAYERS);
    for (size_t i = 0; i < model->instances->len; i++) {
        const struct model_instance *instance = &g_array_index(model->instances, struct model_instance, i);
        g_assert(instance->mesh < model->meshes->len && instance->layer < model->layers->len);
        for (int k = 0; k < 12; k++)
            g_assert(isfinite(instance->world_from_mesh[k / 4][k % 4]));
    }
    for (size_t i = 0; i < model->meshes->len; i++) {
        const struct model_mesh *mesh = &g_array_index(model->meshes, struct model_mesh, i);
        g_assert(mesh->part_count > 0);
        for (size_t k = 0; k < mesh->part_count; k++)
            check_part(model, &mesh->parts[k]);
    }
    for (size_t i = 0; i < model->materials->len; i++) {
        const struct model_material *material = &g_array_index(model->materials, struct model_material, i);
        g_assert(material->texture == NO_INDEX || material->texture < model->textures->len);
        g_assert(material->flags <= MATERIAL_GLASS);
    }
}

bool read_and_check_model(struct model *model, const char *directory, const char *name, const void *data,
                          size_t size, struct error *error)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autoptr(GBytes) bytes = g_bytes_new(data, size);
    model_init(model);
    bool ok = model_read_bytes(model, path, bytes, &(struct model_read_options){.root = directory}, error);
    if (ok)
        check_model(model);
    else
        g_assert(g_str_has_prefix(error->message, name) && strlen(error->message) > strlen(name) + 8);
    return ok;
}

char *scratch_directory_create(void)
{
    char *directory = g_dir_make_tmp("shadecast-XXXXXX", NULL);
    g_autofree char *quad = g_build_filename(directory, "quad.gltf", NULL);
    g_assert(g_file_set_contents_full(quad, QUAD, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL));
    return directory;
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED, int kind G_GNUC_UNUSED,
                        struct FTW *walk G_GNUC_UNUSED)
{
    return remove(path);
}

void scratch_directory_remove(char *directory)
{
    nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    g_free(directory);
}

static char *fuzz_directory;

static void remove_fuzz_directory(void)
{
    scratch_directory_remove(fuzz_directory);
}

static const char *get_fuzz_directory(void)
{
    if (!fuzz_directory) {
        fuzz_directory = scratch_directory_create();
        atexit(remove_fuzz_directory);
    }
    return fuzz_directory;
}

void fuzz_write_dependency(const char *name, const uint8_t *data, size_t size)
{
    g_autofree char *path = g_build_filename(get_fuzz_directory(), name, NULL);
    unlink(path);
    g_assert(g_file_set_contents_full(path, (const char *)data, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600,
                                      NULL));
}

int fuzz_model_reader(const char *name, const uint8_t *data, size_t size)
{
    struct model model;
    struct error error;
    read_and_check_model(&model, get_fuzz_directory(), name, data, size, &error);
    model_destroy(&model);
    return 0;
}
