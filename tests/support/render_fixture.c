#include "tests/support/unit.h"

#include "tests/support/render_fixture.h"

#include <glib/gstdio.h>

#include "server/gl/context.h"
#include "server/import/preprocess/preprocess.h"
#include "tests/support/view_fixture.h"

static struct gl_context *context;
/* One for each rasterizer, because a new renderer compiles its programs again, which takes seconds. */
static struct renderer *renderers[RASTER_FIXED + 1];
static struct renderer *current_renderer; /* the last one used */

static void assert_succeeded(bool succeeded, const struct error *error)
{
    if (!succeeded)
        fail_msg("%s", error->message);
}

int fixture_set_up(void **state)
{
    (void)state;
    struct error error;
    context = gl_context_create(&(struct gl_context_options){0}, &error);
    assert_succeeded(context, &error);
    return 0;
}

int fixture_tear_down(void **state)
{
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(renderers); i++)
        g_clear_pointer(&renderers[i], renderer_destroy);
    gl_context_destroy(context);
    return 0;
}

struct renderer *fixture_get_renderer(enum rasterizer_kind raster)
{
    if (raster != RASTER_AUTO)
        current_renderer = renderers[raster];
    return current_renderer ? current_renderer : fixture_create_renderer(fixture_get_profile(raster));
}

struct device_profile fixture_get_profile(enum rasterizer_kind raster)
{
    struct device_profile profile =
        device_select_profile(device_query_identity(gl_context_get_info(context)->software), raster);
    /* As on the accelerators. The tests' scenes are small enough for any storage block. */
    profile.has_large_storage_blocks = profile.has_copy_engine = true;
    return profile;
}

struct renderer *fixture_create_renderer(struct device_profile profile)
{
    g_clear_pointer(&renderers[profile.raster], renderer_destroy);
    struct error error;
    current_renderer = renderers[profile.raster] = renderer_create(profile, &error);
    assert_succeeded(current_renderer, &error);
    return current_renderer;
}

struct test_scene *test_scene_create(void)
{
    struct test_scene *fixture = g_new0(struct test_scene, 1);
    model_init(&fixture->model);
    model_add_layer(&fixture->model, "base");
    model_add_material(&fixture->model, model_make_solid_color_material(0.6F, 0.6F, 0.6F));
    fixture->vertices = g_array_new(FALSE, FALSE, sizeof(float[3]));
    return fixture;
}

void test_scene_add_part(struct test_scene *fixture, struct model_part part)
{
    part.material = fixture->model.materials->len - 1;
    if (!g_array_index(fixture->model.materials, struct model_material, part.material).flags)
        for (size_t i = 0; i < 3 * part.triangle_count; i++)
            g_array_append_vals(fixture->vertices, part.positions[part.triangles[i / 3][i % 3]], 1);
    struct model_mesh mesh = {0};
    model_mesh_add_part(&mesh, part);
    uint32_t index = model_add_mesh(&fixture->model, mesh);
    model_add_instance(&fixture->model,
                       model_make_translated_instance(index, fixture->model.layers->len - 1, (double[3]){0}));
}

struct model_part fixture_create_quad(float vertices[4][3])
{
    static const float uvs[4][2] = {{0, 0}, {1, 0}, {1, 1}, {0, 1}};
    static const uint32_t triangles[2][3] = {{0, 1, 2}, {0, 2, 3}};
    return (struct model_part){.vertex_count = 4,
                               .triangle_count = 2,
                               .positions = g_memdup2(vertices, 4 * sizeof *vertices),
                               .uvs = g_memdup2(uvs, sizeof uvs),
                               .triangles = g_memdup2(triangles, sizeof triangles)};
}

void test_scene_add_quad(struct test_scene *fixture, float vertices[4][3])
{
    test_scene_add_part(fixture, fixture_create_quad(vertices));
}

void test_scene_add_boxes(struct test_scene *fixture, const float (*boxes)[6], size_t count)
{
    static const uint32_t quads[6][4] = {{0, 4, 6, 2}, {1, 3, 7, 5}, {0, 1, 5, 4},
                                         {2, 6, 7, 3}, {0, 2, 3, 1}, {4, 5, 7, 6}};
    struct model_part part = {.vertex_count = 8 * count, .triangle_count = 12 * count};
    part.positions = g_malloc_n(part.vertex_count, sizeof *part.positions);
    part.triangles = g_malloc_n(part.triangle_count, sizeof *part.triangles);
    for (size_t i = 0; i < 3 * part.vertex_count; i++)
        part.positions[i / 3][i % 3] = boxes[i / 24][i % 3 + 3 * (i / 3 >> i % 3 & 1)];
    for (size_t i = 0; i < part.triangle_count; i++)
        for (size_t vertex = 0; vertex < 3; vertex++)
            part.triangles[i][vertex] = 8 * (i / 12) + quads[i / 2 % 6][vertex ? vertex + i % 2 : 0];
    test_scene_add_part(fixture, part);
}

void test_scene_add_ground(struct test_scene *fixture, float half_size)
{
    TEST_SCENE_ADD_BOXES(fixture, {-half_size, -1, -half_size, half_size, 0, half_size});
}

void test_scene_add_street(struct test_scene *fixture, uint32_t seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    test_scene_add_ground(fixture, 400);
    for (int building = 0; building < 40; building++) {
        int row = building / 4;
        float x = (float[]){-75, -35, 10, 50}[building % 4], z = 40 * (float)row - 300;
        float height = (float)g_rand_double_range(random, 8, 60),
              boxes[24][6] = {
                  {x, 0, z, x + 25, height, z + 28},
                  {x + 3, height, z + 3, x + 3.3F, height + 9, z + 3.3F},
                  {x - 3, 0, z + 5, x - 2.8F, 8, z + 5.2F},
              };
        size_t count = 3;
        for (int floor = 1; 4 * (float)floor < height; floor++)
            memcpy(boxes[count++],
                   (float[]){x - 0.4F, 4 * (float)floor, z - 0.4F, x + 25.4F, 4 * (float)floor + 0.25F,
                             z + 28.4F},
                   sizeof *boxes);
        test_scene_add_boxes(fixture, (const float(*)[6])boxes, count);
    }
}

void test_scene_free(struct test_scene *fixture)
{
    g_clear_pointer(&fixture->gpu_scene, gpu_scene_destroy);
    g_clear_pointer(&fixture->cache, page_cache_destroy);
    g_clear_pointer(&fixture->scene, scene_close);
    g_array_unref(fixture->vertices);
    model_destroy(&fixture->model);
    g_free(fixture);
}

void test_scene_reset_cache(struct test_scene *fixture, size_t max_bytes)
{
    g_clear_pointer(&fixture->gpu_scene, gpu_scene_destroy);
    g_clear_pointer(&fixture->cache, page_cache_destroy);
    fixture->cache = page_cache_create((struct page_cache_options){.max_bytes = max_bytes});
    fixture->gpu_scene = gpu_scene_create(fixture->cache, fixture->scene);
}

static void upload_test_scene(struct test_scene *fixture)
{
    struct error error;
    g_autofree char *path = NULL;
    FILE *file = fdopen(g_file_open_tmp("shadecast-set-XXXXXX", &path, NULL), "wb");
    assert_succeeded(preprocess_model(&fixture->model, file, NULL, &error), &error);
    assert_int_equal(fclose(file), 0);
    fixture->scene = scene_open(path, &error);
    assert_succeeded(fixture->scene, &error);
    g_unlink(path);
    test_scene_reset_cache(fixture, 0);
}

struct resolved_view fixture_resolve_view(struct test_scene *fixture, const char *view_text)
{
    if (!fixture->scene)
        upload_test_scene(fixture);
    json_t *patch = parse_quoted_json(view_text);
    struct error error;
    struct view view;
    struct resolved_view resolved;
    assert_succeeded(view_merge_patch(&view, NULL, patch, "set", &error), &error);
    assert_succeeded(view_resolve(&resolved, &view, fixture->scene->metadata, &error), &error);
    view_clear(&view);
    json_decref(patch);
    return resolved;
}

char *fixture_patch_view(const char *view, const char *patch)
{
    json_t *merged = parse_quoted_json(view), *overrides = parse_quoted_json(patch);
    json_object_update_recursive(merged, overrides);
    char *text = json_dumps(merged, 0);
    json_decref(merged);
    json_decref(overrides);
    return text;
}

void fixture_add_slice(struct render_job *job)
{
    struct error error;
    for (enum load_status status; (status = render_job_add_slice(job, &error)) != LOAD_COMPLETE;)
        assert_succeeded(status != LOAD_FAILED, &error);
}

const struct render_result *fixture_complete_job(enum rasterizer_kind raster,
                                                 const struct render_request *request,
                                                 struct render_job **job)
{
    struct error error;
    struct renderer *renderer = fixture_get_renderer(raster);
    *job = render_job_create(renderer, request, &error);
    assert_succeeded(*job, &error);
    struct render_slice slice = {0};
    while (!slice.result) {
        fixture_add_slice(*job);
        renderer_submit_batch(renderer);
        assert_true(renderer_collect_slice(renderer, UINT64_MAX, &slice));
    }
    return slice.result;
}

struct test_image fixture_run_job(struct test_scene *fixture, enum rasterizer_kind raster,
                                  struct render_request request, const char *view)
{
    struct test_image capture = {.resolved = fixture_resolve_view(fixture, view)};
    request.scene = fixture->gpu_scene;
    request.params = &capture.resolved.params;
    request.comparison = &capture.resolved.comparison;
    struct render_job *job;
    const struct render_result *result = fixture_complete_job(raster, &request, &job);

    const struct image *image = &result->image;
    size_t row_bytes = 4 * (size_t)image->width;
    uint8_t *pixels = g_malloc(row_bytes * image->height);
    for (int y = 0; y < image->height; y++)
        memcpy(pixels + y * row_bytes, image->planes[0] + y * image->strides[0], row_bytes);
    capture.width = image->width;
    capture.height = image->height;
    capture.colors = pixels;
    capture.values = (float *)pixels;
    capture.stats = result->stats;
    render_job_destroy(job);
    return capture;
}

struct test_image fixture_capture_image(struct test_scene *fixture, enum rasterizer_kind raster,
                                        const char *view_format, ...)
{
    va_list arguments;
    va_start(arguments, view_format);
    g_autofree char *view = g_strdup_vprintf(view_format, arguments);
    va_end(arguments);
    return fixture_run_job(fixture, raster, (struct render_request){.layout = PIXELS_RGBX}, view);
}

void test_image_clear(struct test_image *capture)
{
    resolved_view_clear(&capture->resolved);
    g_free(capture->colors);
}

void assert_image_equal(const struct image *actual, const struct test_image *expected)
{
    size_t row_bytes = 4 * (size_t)expected->width;
    for (int y = 0; y < expected->height; y++)
        assert_memory_equal(actual->planes[0] + y * actual->strides[0], expected->colors + y * row_bytes,
                            row_bytes);
}
