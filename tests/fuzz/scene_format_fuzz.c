/* Fuzzes the validation of prepared files. The input is a list of mutations to a valid file's tables and
 * decoded blocks, which are then written with correct checksums. An accepted file is read through every
 * accessor, with each page in an allocation of its exact size. */
#include "server/scene/mesh_triangles.h"
#include "server/scene/scene_builder.h"
#include "server/scene/scene_objects.h"
#include "tests/support/prepared_file_editor.h"

#define MUTATION_BYTES 4

volatile size_t fuzz_sum; /* keeps the reads from being optimized out */

/* A mutation is a target (a table, a page or the object details), a 16-bit offset and the new byte. */
static void apply_mutation(struct prepared_file_editor *editor, const uint8_t mutation[MUTATION_BYTES])
{
    size_t target = mutation[0] % (TABLE_COUNT + editor->pages->len + 1);
    uint8_t *bytes = editor->details->data;
    size_t size = editor->details->len;
    if (target < TABLE_COUNT) {
        bytes = (uint8_t *)editor->tables[target]->data;
        size = editor->tables[target]->len * format_record_bytes[target];
    } else if (target - TABLE_COUNT < editor->pages->len) {
        const GByteArray *page = editor->pages->pdata[target - TABLE_COUNT];
        bytes = page->data;
        size = page->len;
    }
    if (size > 0)
        bytes[(size_t)(mutation[1] | mutation[2] << 8) % size] = mutation[3];
}

static void read_page(const struct prepared_model *model, uint32_t index)
{
    const struct page_info *info = &model->pages[index];
    g_autofree void *page = g_malloc(info->size);
    if (!prepared_model_read_page(model, index, page, &(struct error){0}))
        return;
    for (uint32_t i = 0; i < info->cluster_count; i++) {
        const struct Cluster *cluster = page_get_clusters(page, info) + i;
        for (uint32_t k = 0; k < 3 * cluster->triangle_count; k++) {
            uint32_t packed = page_get_triangles(page, cluster)[k / 3], vertex = packed >> 8 * (k % 3) & 255;
            g_assert_true(vertex < cluster->vertex_count);
            g_assert_true(page_get_objects(page, cluster)[packed >> 24] < model->object_count);
            fuzz_sum += page_get_vertices(page, cluster)[vertex].normal;
            if (cluster->first_attribute != NO_INDEX)
                fuzz_sum += page_get_attributes(page, cluster, vertex)->color;
        }
    }
}

static void read_instance(const struct scene *scene, const struct scene_tile *tile,
                          const struct Instance *instance)
{
    struct error error;
    g_autofree uint32_t *hidden_bits =
        scene_create_hidden_bits(scene, &(struct object_filter){.hidden_classes = 1});
    fuzz_sum += scene_tile_get_lod_limit(tile, instance->mesh, hidden_bits) > 0;
    struct mesh_triangles triangles;
    if (!mesh_triangles_decode(&triangles, tile->model, instance->mesh, &error))
        return;
    for (size_t i = 0; i < triangles.triangle_count; i++) {
        fuzz_sum +=
            hidden_bits_contain(hidden_bits, scene_tile_get_object(tile, instance, triangles.objects[i]));
        struct alpha_test test;
        if (alpha_test_load(&test, tile->model, triangles.materials[i], &error))
            fuzz_sum += alpha_test_is_opaque(&test, &triangles, i, 0.25F, 0.5F);
        alpha_test_clear(&test);
    }
    mesh_triangles_clear(&triangles);
}

static void read_scene(const struct scene *scene)
{
    for (const struct scene_tile *tile = scene->tiles; tile < scene->tiles + scene->tile_count; tile++)
        for (uint32_t i = 0; i < tile->instance_count; i++)
            read_instance(scene, tile, &tile->model->instances[tile->first_instance + i]);
    for (uint32_t index = 1; index <= scene->metadata->object_count; index++) {
        g_autofree char *id = scene_copy_object_id(scene, index);
        g_assert_true(scene_find_object(scene, id, &(struct error){0}) == index);
        json_decref(scene_describe_object(scene, index, &(struct error){0}));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct prepared_file_editor editor;
    prepared_file_editor_init(&editor);
    for (size_t i = 0; i + MUTATION_BYTES <= size; i += MUTATION_BYTES)
        apply_mutation(&editor, data + i);
    g_autoptr(GBytes) file = prepared_file_editor_serialize(&editor);
    prepared_file_editor_destroy(&editor);

    struct error error;
    const struct prepared_model *model =
        open_prepared_bytes(g_bytes_get_data(file, NULL), g_bytes_get_size(file), &error);
    if (!model)
        return 0;
    for (uint32_t i = 0; i < model->page_count; i++)
        read_page(model, i);
    struct scene *scene = scene_create_from_model(model, &error);
    if (scene)
        read_scene(scene);
    scene_close(scene);
    prepared_model_release(model);
    return 0;
}
