/* Tests that a damaged or malicious prepared file is rejected, naming the record, the field and its value. */
#include "tests/support/unit.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/support/prepared_file_editor.h"

#define FIRST_RECORD(editor, table, type) ((struct type *)(editor).tables[table]->data)

/* Opens the file and reads every block. */
static bool read_whole_file(const void *bytes, size_t size, struct error *error)
{
    const struct prepared_model *model = open_prepared_bytes(bytes, size, error);
    if (!model)
        return false;
    g_autofree void *buffer = g_malloc(PAGE_MAX_BYTES);
    bool succeeded = prepared_model_read_texels(model, 0, model->texel_count, buffer, error) &&
                     prepared_model_read_details(model, 0, model->detail_bytes, buffer, error);
    for (uint32_t i = 0; succeeded && i < model->page_count; i++)
        succeeded = prepared_model_read_page(model, i, buffer, error);
    assert_int_equal(prepared_model_is_up_to_date(model), succeeded);
    prepared_model_release(model);
    return succeeded;
}

/* Resets `editor` to a valid file. */
static void assert_rejected(struct prepared_file_editor *editor, const char *expected_message)
{
    struct error error;
    g_autoptr(GBytes) file = prepared_file_editor_serialize(editor);
    assert_false(read_whole_file(g_bytes_get_data(file, NULL), g_bytes_get_size(file), &error));
    if (!strstr(error.message, expected_message))
        fail_msg("expected \"%s\" in \"%s\"", expected_message, error.message);
    prepared_file_editor_destroy(editor);
    prepared_file_editor_init(editor);
}

static void test_table_errors_name_field_and_value(G_GNUC_UNUSED void **state)
{
    struct prepared_file_editor editor;
    prepared_file_editor_init(&editor);
    FIRST_RECORD(editor, TABLE_INSTANCES, Instance)->mesh = 9;
    assert_rejected(&editor, "instance 0: mesh 9 with count 1 exceeds the mesh count 2");
    FIRST_RECORD(editor, TABLE_INSTANCES, Instance)->object = 3;
    assert_rejected(&editor, "instance 0: object 3 with count 1 exceeds the object count 3");
    FIRST_RECORD(editor, TABLE_TILES, model_tile)->layer = 2;
    assert_rejected(&editor, "tile 0: layer 2 with count 1 exceeds the layer count 2");
    FIRST_RECORD(editor, TABLE_TILES, model_tile)->origin[1] = NAN;
    assert_rejected(&editor, "tile 0: origin has the value nan");
    FIRST_RECORD(editor, TABLE_MESHES, Mesh)->page_count = 2;
    assert_rejected(&editor, "mesh 1: first_page is 1, expected 2");
    FIRST_RECORD(editor, TABLE_PAGES, page_info)->size = 65552;
    assert_rejected(&editor, "page 0: size 65552 is outside the range 160 to 65536");
    FIRST_RECORD(editor, TABLE_MATERIALS, Material)[1].first_texel = 1000;
    assert_rejected(&editor, "material 1: first_texel 1000 with count 7 exceeds the texel count 8");
    FIRST_RECORD(editor, TABLE_OBJECTS, object_record)->object_class = 7;
    assert_rejected(&editor, "object 0: object_class 7 is outside the range 0 to 6");
    editor.tables[TABLE_OBJECT_IDS]->data[0] = (char)0xff;
    assert_rejected(&editor, "object 0: id is not valid UTF-8");
    FIRST_RECORD(editor, TABLE_SUMMARY, model_summary)->bounds.min[1] = 2;
    assert_rejected(&editor, "summary 0: bounds on axis 1, 2 to 1, are inverted");
    g_ptr_array_set_size(editor.pages, 1);
    assert_rejected(&editor, "footer: page block count is 1, expected 2");
    prepared_file_editor_destroy(&editor);
}

static uint32_t *get_first_page(const struct prepared_file_editor *editor)
{
    return (uint32_t *)((GByteArray *)editor->pages->pdata[0])->data;
}

static struct Cluster *get_first_cluster(const struct prepared_file_editor *editor)
{
    return (struct Cluster *)page_get_clusters(get_first_page(editor),
                                               FIRST_RECORD(*editor, TABLE_PAGES, page_info));
}

static void test_page_errors_name_field_and_value(G_GNUC_UNUSED void **state)
{
    struct prepared_file_editor editor;
    prepared_file_editor_init(&editor);
    struct Cluster valid = *get_first_cluster(&editor);
    get_first_cluster(&editor)->first_vertex = 9000;
    assert_rejected(&editor, "page 0: cluster 0: first_vertex is 9000, expected 10");
    get_first_cluster(&editor)->parent_error = INFINITY;
    assert_rejected(&editor, "cluster 0: parent_error has the non-finite value inf");
    get_first_cluster(&editor)->material = 2;
    assert_rejected(&editor, "cluster 0: material 2 with count 1 exceeds the material count 2");
    get_first_cluster(&editor)->triangle_count = 128;
    assert_rejected(&editor, "exceeds the page row count");
    get_first_page(&editor)[valid.first_triangle] = valid.vertex_count;
    assert_rejected(&editor, "cluster 0: triangle 0 is 0x000000");
    get_first_page(&editor)[valid.first_triangle + 1] = cluster_get_object_count(&valid) << 24;
    assert_rejected(&editor, "cluster 0: triangle 1 is 0x0");
    get_first_page(&editor)[valid.first_triangle + valid.triangle_count] = 3;
    assert_rejected(&editor, "cluster 0: object 3 with count 1 exceeds the object count 3");
    prepared_file_editor_destroy(&editor);
}

static uint8_t *create_valid_bytes(size_t *size)
{
    struct prepared_file_editor editor;
    prepared_file_editor_init(&editor);
    uint8_t *bytes = g_bytes_unref_to_data(prepared_file_editor_serialize(&editor), size);
    prepared_file_editor_destroy(&editor);
    return bytes;
}

static void test_every_truncation_and_bit_flip_is_detected(G_GNUC_UNUSED void **state)
{
    struct error error;
    size_t size = 0;
    g_autofree uint8_t *bytes = create_valid_bytes(&size);
    for (size_t offset = 0; offset < size; offset++) {
        assert_false(read_whole_file(bytes, offset, &error));
        bytes[offset] ^= 1U << offset % 8;
        assert_false(read_whole_file(bytes, size, &error));
        bytes[offset] ^= 1U << offset % 8;
    }
    assert_true(read_whole_file(bytes, size, &error));
}

static void test_truncation_of_an_open_file_is_an_error(G_GNUC_UNUSED void **state)
{
    struct error error;
    size_t size = 0;
    g_autofree uint8_t *bytes = create_valid_bytes(&size);
    int file = memfd_create("model", 0);
    assert_int_equal(write(file, bytes, size), size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    const struct prepared_model *model = prepared_model_open(path, &error);
    assert_true(prepared_model_is_up_to_date(model));

    assert_int_equal(ftruncate(file, 0), 0);
    assert_false(prepared_model_is_up_to_date(model));
    g_autofree void *page = g_malloc(PAGE_MAX_BYTES);
    assert_false(prepared_model_read_page(model, 0, page, &error));
    assert_non_null(strstr(error.message, "page 0: the file is truncated"));
    prepared_model_release(model);
    close(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_table_errors_name_field_and_value),
        cmocka_unit_test(test_page_errors_name_field_and_value),
        cmocka_unit_test(test_every_truncation_and_bit_flip_is_detected),
        cmocka_unit_test(test_truncation_of_an_open_file_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
