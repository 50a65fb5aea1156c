#include "tests/support/reader_fixture.h"

#include <math.h>
#include <png.h>

#include "tests/support/model_checks.h"

static char *scratch_directory;
static GPtrArray *strings, *models;

static void free_model(void *model)
{
    model_destroy(model);
    g_free(model);
}

int reader_fixture_set_up(void **state G_GNUC_UNUSED)
{
    scratch_directory = scratch_directory_create();
    strings = g_ptr_array_new_with_free_func(g_free);
    models = g_ptr_array_new_with_free_func(free_model);
    return 0;
}

int reader_fixture_tear_down(void **state G_GNUC_UNUSED)
{
    scratch_directory_remove(scratch_directory);
    g_ptr_array_unref(strings);
    g_ptr_array_unref(models);
    return 0;
}

static const char *free_at_teardown(char *string)
{
    g_ptr_array_add(strings, string);
    return string;
}

const char *get_scratch_path(const char *name)
{
    return free_at_teardown(g_build_filename(scratch_directory, name, NULL));
}

const char *write_scratch_file(const char *name, const void *data, gssize size)
{
    const char *path = get_scratch_path(name);
    g_mkdir_with_parents(free_at_teardown(g_path_get_dirname(path)), 0700);
    assert_true(g_file_set_contents_full(path, data, size, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL));
    return path;
}

const char *load_sample(const char *name)
{
    char *text;
    assert_true(g_file_get_contents(free_at_teardown(g_build_filename("tests", "fuzz", name, NULL)), &text,
                                    NULL, NULL));
    return free_at_teardown(text);
}

const char *copy_seed_file(const char *name)
{
    g_autofree char *data = NULL;
    size_t size;
    assert_true(g_file_get_contents(free_at_teardown(g_build_filename("tests/fuzz/model_seeds", name, NULL)),
                                    &data, &size, NULL));
    return write_scratch_file(name, data, (gssize)size);
}

const char *replace_text(const char *text, const char *old, const char *new)
{
    GString *result = g_string_new(text);
    if (g_string_replace(result, old, new, 0) == 0)
        fail_msg("the text does not contain \"%s\"", old);
    return free_at_teardown(g_string_free(result, FALSE));
}

const char *write_scratch_png(const char *name, const uint32_t *texels, uint32_t width)
{
    const char *path = write_scratch_file(name, "", 0);
    png_image image = {.version = PNG_IMAGE_VERSION, .width = width, .height = 1, .format = PNG_FORMAT_RGBA};
    assert_true(png_image_write_to_file(&image, path, 0, texels, 0, NULL));
    return path;
}

static struct model *create_model(void)
{
    struct model *model = g_new(struct model, 1);
    model_init(model);
    g_ptr_array_add(models, model);
    return model;
}

const struct model *read_model_with_options(const char *path, struct model_read_options options)
{
    struct model *model = create_model();
    struct error error;
    if (!model_read_file(model, path, &options, &error))
        fail_msg("%s", error.message);
    check_model(model);
    return model;
}

const struct model *read_model_text(const char *name, const char *text)
{
    return read_model_with_options(write_scratch_file(name, text, -1), (struct model_read_options){0});
}

static void assert_contains(const char *text, const char *substring)
{
    if (!strstr(text, substring))
        fail_msg("%s\ndoes not contain\n%s", text, substring);
}

void assert_read_fails_with_options(const char *path, struct model_read_options options,
                                    const char *expected_message)
{
    struct error error;
    if (model_read_file(create_model(), path, &options, &error))
        fail_msg("reading %s succeeded; expected the error \"%s\"", path, expected_message);
    assert_true(g_str_has_prefix(error.message, free_at_teardown(g_path_get_basename(path))));
    assert_contains(error.message, expected_message);
}

void assert_read_fails(const char *name, const char *text, const char *expected_message)
{
    assert_read_fails_with_options(write_scratch_file(name, text, -1), (struct model_read_options){0},
                                   expected_message);
}

static void add_triangle(struct model_metrics *metrics, const double (*map)[4], const struct model_part *part,
                         size_t triangle)
{
    double p[3][3];
    for (int i = 0; i < 9; i++) {
        const float *local = part->positions[part->triangles[triangle][i / 3]];
        const double *row = map[i % 3];
        double world = p[i / 3][i % 3] = row[0] * local[0] + row[1] * local[1] + row[2] * local[2] + row[3];
        metrics->min[i % 3] = fmin(metrics->min[i % 3], world);
        metrics->max[i % 3] = fmax(metrics->max[i % 3], world);
    }
    double squares = 0;
    for (int u = 0, v = 1; u < 3; u++, v = (v + 1) % 3)
        squares +=
            pow((p[1][u] - p[0][u]) * (p[2][v] - p[0][v]) - (p[1][v] - p[0][v]) * (p[2][u] - p[0][u]), 2);
    metrics->area += sqrt(squares) / 2;
    metrics->triangles++;
}

struct model_metrics measure_model(const struct model *model, uint32_t layer)
{
    struct model_metrics metrics = {0, 0, {INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    for (size_t i = 0; i < model->instances->len; i++) {
        const struct model_instance *instance = &g_array_index(model->instances, struct model_instance, i);
        const struct model_mesh *mesh = &g_array_index(model->meshes, struct model_mesh, instance->mesh);
        for (size_t k = 0; (layer == NO_INDEX || layer == instance->layer) && k < mesh->part_count; k++)
            for (size_t triangle = 0; triangle < mesh->parts[k].triangle_count; triangle++)
                add_triangle(&metrics, instance->world_from_mesh, &mesh->parts[k], triangle);
    }
    return metrics;
}

void assert_metrics_equal(struct model_metrics actual, struct model_metrics expected)
{
    assert_int_equal(actual.triangles, expected.triangles);
    assert_near(actual.area, expected.area, 1e-3);
    for (int axis = 0; axis < 3; axis++) {
        assert_near(actual.min[axis], expected.min[axis], 1e-4);
        assert_near(actual.max[axis], expected.max[axis], 1e-4);
    }
}

void assert_report_contains(const struct model *model, const char *text)
{
    assert_contains(free_at_teardown(json_dumps(model->report, JSON_COMPACT | JSON_REAL_PRECISION(6))), text);
}

const struct model_part *get_model_part(const struct model *model, size_t mesh, size_t part)
{
    assert_true(mesh < model->meshes->len &&
                part < g_array_index(model->meshes, struct model_mesh, mesh).part_count);
    return &g_array_index(model->meshes, struct model_mesh, mesh).parts[part];
}

const struct model_material *get_part_material(const struct model *model, size_t mesh, size_t part)
{
    return &g_array_index(model->materials, struct model_material,
                          get_model_part(model, mesh, part)->material);
}

const struct model_texture *get_part_texture(const struct model *model, size_t mesh, size_t part)
{
    assert_int_not_equal(get_part_material(model, mesh, part)->texture, NO_INDEX);
    return &g_array_index(model->textures, struct model_texture,
                          get_part_material(model, mesh, part)->texture);
}

void assert_object_exists(const struct model *model, const char *id, enum object_class object_class,
                          const char *attributes)
{
    for (uint32_t handle = 1; handle <= model->objects->len; handle++) {
        const struct model_object *object = model_get_object(model, handle);
        if (g_str_equal(object->id, id)) {
            assert_int_equal(object->object_class, object_class);
            assert_contains(object->attributes ? object->attributes : "", attributes);
            return;
        }
    }
    fail_msg("no object has the id %s", id);
}
