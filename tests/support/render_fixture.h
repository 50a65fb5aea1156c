/* Runs the real renderer on small scenes that a test builds. Any error fails the test. */
#pragma once

#include "common/view/resolve.h"
#include "server/import/model/model.h"
#include "server/render/renderer.h"

/* cmocka group setup and teardown. There is one GL context, and renderers are created on demand. */
int fixture_set_up(void **state);
int fixture_tear_down(void **state);

struct test_scene {
    struct model model;
    GArray *vertices; /* float[3] in world space, three for each opaque triangle */
    struct scene *scene;
    struct page_cache *cache;
    struct gpu_scene *gpu_scene;
};

/* Starts with one layer, "base", and one plain material. New geometry uses the last layer and material. */
struct test_scene *test_scene_create(void);
void test_scene_add_part(struct test_scene *fixture, struct model_part part);
/* A single quad, whose texture coordinates are (0, 0) at the first vertex and (1, 0) at the second. */
struct model_part fixture_create_quad(float vertices[4][3]);
void test_scene_add_quad(struct test_scene *fixture, float vertices[4][3]);
/* Each box is x0, y0, z0, x1, y1, z1. */
void test_scene_add_boxes(struct test_scene *fixture, const float (*boxes)[6], size_t count);
#define TEST_SCENE_ADD_BOXES(set, ...)                                                                       \
    test_scene_add_boxes(set, (const float[][6]){__VA_ARGS__},                                               \
                         G_N_ELEMENTS(((const float[][6]){__VA_ARGS__})))
/* A flat box centered on the origin, with its top face at y = 0. */
void test_scene_add_ground(struct test_scene *fixture, float half_size);
/* Buildings with ledges, poles and masts on both sides of a street along x = 0. */
void test_scene_add_street(struct test_scene *fixture, uint32_t seed);
/* Gives a prepared scene an empty page cache. `max_bytes` is 0 for no limit. */
void test_scene_reset_cache(struct test_scene *fixture, size_t max_bytes);
void test_scene_free(struct test_scene *fixture);

struct test_image {
    struct resolved_view resolved;
    int width, height;
    float *values;   /* for scalar outputs */
    uint8_t *colors; /* RGBX, for the other outputs */
    struct render_stats stats;
};

struct device_profile fixture_get_profile(enum rasterizer_kind raster);
/* Replaces the renderer of `profile.raster`. */
struct renderer *fixture_create_renderer(struct device_profile profile);
/* For RASTER_AUTO, returns the renderer that was used last. */
struct renderer *fixture_get_renderer(enum rasterizer_kind raster);
/* Preprocesses and uploads the scene on first use. `view` is JSON with ' in place of ". */
struct resolved_view fixture_resolve_view(struct test_scene *fixture, const char *view);
/* Returns `patch` merged over `view`. The caller frees it. */
char *fixture_patch_view(const char *view, const char *patch);
void fixture_add_slice(struct render_job *job);
/* Creates `job`, which the caller destroys, and returns its result. */
const struct render_result *fixture_complete_job(enum rasterizer_kind raster,
                                                 const struct render_request *request,
                                                 struct render_job **job);
/* Runs a job to completion. Sets the params, comparison and scene of `request`. */
struct test_image fixture_run_job(struct test_scene *fixture, enum rasterizer_kind raster,
                                  struct render_request request, const char *view);
__attribute__((format(printf, 3, 4))) struct test_image
fixture_capture_image(struct test_scene *fixture, enum rasterizer_kind raster, const char *view_format, ...);
void assert_image_equal(const struct image *actual, const struct test_image *expected);
void test_image_clear(struct test_image *capture);
#define AUTO_TEST_IMAGE __attribute__((cleanup(test_image_clear))) struct test_image
