#include "tests/support/prepared_file_editor.h"

#include <sys/mman.h>
#include <unistd.h>

#include "server/import/demo/mesh_builder.h"
#include "server/import/preprocess/preprocess.h"

const struct prepared_model *open_prepared_bytes(const void *bytes, size_t size, struct error *error)
{
    int file = memfd_create("model", 0);
    g_assert_true(write(file, bytes, size) == (ssize_t)size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    const struct prepared_model *model = prepared_model_open(path, error);
    close(file);
    return model;
}

static void add_cylinder(struct model *model, uint32_t material_index)
{
    struct model_material material = model_make_solid_color_material(1, 1, 1);
    material.texture = material_index == DEMO_MATERIAL_WINDOWS ? 0 : NO_INDEX;
    material.flags = material_index == DEMO_MATERIAL_WINDOWS ? MATERIAL_MASKED : 0;
    model_add_material(model, material);
    struct mesh_builder builder;
    mesh_builder_init(&builder);
    mesh_builder_add_cylinder(&builder, vec3_make(0, 0, 0), 1, (float[]){1, 1}, 3,
                              (struct surface_style){.material = material_index});
    uint32_t mesh = mesh_builder_finish(&builder, model);
    model_add_instance(model,
                       model_make_translated_instance(mesh, model_add_layer(model, "layer"), (double[3]){0}));
}

static GBytes *create_valid_file(void)
{
    struct model model;
    model_init(&model);
    g_array_append_vals(model.textures, &(struct model_texture){3, 2, g_new0(uint32_t, 6)}, 1);
    add_cylinder(&model, 0);
    add_cylinder(&model, 1);
    struct model_part *part = g_array_index(model.meshes, struct model_mesh, 0).parts;
    json_auto_t *attributes = json_pack("{si}", "floors", 3);
    part->objects = g_new0(uint32_t, part->triangle_count);
    part->objects[0] = model_add_object(&model, "house", OBJECT_OTHER, attributes);

    char *bytes = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&bytes, &size);
    g_assert_true(preprocess_model(&model, file, NULL, &(struct error){0}));
    fclose(file);
    model_destroy(&model);
    return g_bytes_new_take(bytes, size);
}

static GByteArray *allocate_bytes(size_t size)
{
    return g_byte_array_set_size(g_byte_array_new(), (guint)size);
}

void prepared_file_editor_init(struct prepared_file_editor *editor)
{
    static GBytes *valid_file;
    if (!valid_file)
        valid_file = create_valid_file();
    size_t size = 0;
    const char *bytes = g_bytes_get_data(valid_file, &size);
    struct format_footer footer;
    memcpy(&footer, bytes + size - sizeof footer, sizeof footer);
    for (int table = 0; table < TABLE_COUNT; table++)
        editor->tables[table] = g_array_append_vals(
            g_array_new(FALSE, FALSE, (guint)format_record_bytes[table]),
            bytes + footer.tables_offset + format_get_table_offset(&footer, table),
            table >= TABLE_PAGE_BLOCKS && table <= TABLE_DETAIL_BLOCKS ? 0 : (guint)footer.counts[table]);

    struct error error;
    const struct prepared_model *model = open_prepared_bytes(bytes, size, &error);
    editor->pages = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    for (uint32_t i = 0; i < model->page_count; i++) {
        GByteArray *page = allocate_bytes(model->pages[i].size);
        g_assert_true(prepared_model_read_page(model, i, page->data, &error));
        g_ptr_array_add(editor->pages, page);
    }
    editor->texels = allocate_bytes(model->texel_count * sizeof(uint32_t));
    editor->details = allocate_bytes(model->detail_bytes);
    g_assert_true(
        prepared_model_read_texels(model, 0, model->texel_count, (uint32_t *)editor->texels->data, &error));
    g_assert_true(prepared_model_read_details(model, 0, model->detail_bytes, editor->details->data, &error));
    prepared_model_release(model);
}

void prepared_file_editor_destroy(struct prepared_file_editor *editor)
{
    for (int table = 0; table < TABLE_COUNT; table++)
        g_array_unref(editor->tables[table]);
    g_ptr_array_unref(editor->pages);
    g_byte_array_unref(editor->texels);
    g_byte_array_unref(editor->details);
}

GBytes *prepared_file_editor_serialize(const struct prepared_file_editor *editor)
{
    char *bytes = NULL;
    size_t size = 0;
    struct format_writer writer;
    format_writer_init(&writer, open_memstream(&bytes, &size));
    for (int table = 0; table < TABLE_COUNT; table++)
        g_array_append_vals(writer.tables[table], editor->tables[table]->data, editor->tables[table]->len);
    for (guint i = 0; i < editor->pages->len; i++) {
        const GByteArray *page = editor->pages->pdata[i];
        format_writer_add_stream(&writer, TABLE_PAGE_BLOCKS, page->data, page->len);
    }
    format_writer_add_stream(&writer, TABLE_TEXEL_BLOCKS, editor->texels->data, editor->texels->len);
    format_writer_add_stream(&writer, TABLE_DETAIL_BLOCKS, editor->details->data, editor->details->len);
    writer.footer.texel_count = editor->texels->len / sizeof(uint32_t);
    writer.footer.detail_bytes = editor->details->len;
    g_assert_true(format_writer_finish(&writer, &(struct error){0}));
    fclose(writer.file);
    format_writer_destroy(&writer);
    return g_bytes_new_take(bytes, size);
}
