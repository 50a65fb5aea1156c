/* Tests preprocessing other than LOD: metadata, batching, materials and limits. */
#include "tests/support/preprocess_fixture.h"

#define CLUSTER_AT(clusters, index) (&g_array_index(clusters, struct decoded_cluster, index))
#define GEOMETRY_FLAGS(cluster) ((cluster)->record->flags % (1U << CLUSTER_OBJECT_COUNT_SHIFT))

static void assert_sphere_contains(const float *outer, const float *inner)
{
    assert_true(glm_vec3_distance((float *)outer, (float *)inner) + inner[3] <= outer[3]);
}

/* Checks the invariants of the GPU records that scene_open does not validate. */
static void assert_well_formed(const struct scene *scene)
{
    g_autoptr(GArray) clusters = decode_all_clusters(scene);
    for (size_t c = 0; c < clusters->len; c++) {
        const struct Cluster *cluster = CLUSTER_AT(clusters, c)->record;
        const struct ClusterGroup *group = CLUSTER_AT(clusters, c)->group;
        const struct page_info *page = CLUSTER_AT(clusters, c)->page_info;
        assert_true((cluster->error == 0) == (cluster->level == 0));
        assert_true(page->min_error <= group->min_error && group->min_error <= cluster->error &&
                    cluster->error < cluster->parent_error &&
                    cluster->parent_error <= group->max_parent_error &&
                    group->max_parent_error <= page->max_parent_error);
        assert_sphere_contains(cluster->parent_sphere, cluster->lod_sphere);
        assert_sphere_contains(group->sphere, cluster->parent_sphere);
        assert_sphere_contains(page->sphere, cluster->parent_sphere);
        for (uint32_t i = 0; i < 3 * cluster->vertex_count; i++) {
            float coordinate =
                page_get_vertices(CLUSTER_AT(clusters, c)->page, cluster)[i / 3].position[i % 3];
            assert_true(fabsf(coordinate - cluster->center[i % 3]) <= cluster->extent[i % 3]);
            assert_true(fabsf(coordinate - group->center[i % 3]) <= group->extent[i % 3]);
            assert_true(fabsf(coordinate - page->center[i % 3]) <= page->extent[i % 3]);
        }
    }
}

static struct scene *preprocess_village(const double shift[3])
{
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    mesh_builder_add_sphere(&fixture.builder, vec3_make(0, 5, -10), 2, 6, 0.1F);
    preprocess_fixture_add_instances(&fixture, 5, 16);
    for (int i = 0; i < 100; i++) {
        mesh_builder_add_box(&fixture.builder,
                             ground_rect_make_centered(12 * (float)(i % 10), (float)(i - i % 10), 4, 3), 0, 8,
                             surface_style_make_solid(GRAY));
        preprocess_fixture_add_instances(&fixture, 1, 0);
    }
    for (guint i = 0; i < 3 * fixture.model.instances->len; i++)
        g_array_index(fixture.model.instances, struct model_instance, i / 3).world_from_mesh[i % 3][3] +=
            shift[i % 3];
    return preprocess_fixture_build_scene(&fixture);
}

static void test_batching_merges_unique_meshes_and_keeps_instances(G_GNUC_UNUSED void **state)
{
    struct scene *scene = preprocess_village((double[3]){0});
    assert_well_formed(scene);
    assert_int_equal(scene->models->model->mesh_count, 2);
    assert_int_equal(scene->models->model->instance_count, 6);
    assert_int_equal(scene->metadata->triangle_count, 100 * 12 + 5 * 4 * 6 * 6);
    size_t full = 0;
    g_autoptr(GArray) clusters = decode_all_clusters(scene);
    for (size_t i = 0; i < clusters->len; i++) {
        full += CLUSTER_AT(clusters, i)->record->level == 0;
        assert_int_equal(GEOMETRY_FLAGS(CLUSTER_AT(clusters, i)), CLUSTER_SOLID | CLUSTER_CLOSED);
    }
    assert_int_equal(full, 10 + 1);
    scene_close(scene);
}

static void test_records_are_translation_invariant(G_GNUC_UNUSED void **state)
{
    struct scene *original = preprocess_village((double[3]){0});
    struct scene *repeated = preprocess_village((double[3]){0});
    struct scene *translated = preprocess_village((double[3]){5e6, 300, -4e6});
    assert_string_equal(original->metadata->hash, repeated->metadata->hash);
    assert_string_not_equal(original->metadata->hash, translated->metadata->hash);
    assert_true(translated->metadata->bounds.min[0] == 5e6 - 4 && translated->metadata->bounds.max[1] == 308);
    g_autoptr(GArray) expected = decode_all_clusters(original);
    g_autoptr(GArray) actual = decode_all_clusters(translated);
    assert_int_equal(expected->len, actual->len);
    for (size_t i = 0; i < expected->len; i++)
        assert_memory_equal(CLUSTER_AT(expected, i)->page, CLUSTER_AT(actual, i)->page,
                            CLUSTER_AT(expected, i)->page_info->size);
    assert_memory_equal(original->models->model->instances, translated->models->model->instances,
                        6 * sizeof(struct Instance));
    scene_close(original);
    scene_close(repeated);
    scene_close(translated);
}

static float get_slope_height(float x, float z)
{
    return x / 4 + sinf(z / 5);
}

static void assert_ground_detection(struct preprocess_fixture *fixture, bool has_ground, double ground_height,
                                    double caster_height)
{
    struct scene *scene = preprocess_fixture_build_scene(fixture);
    assert_int_equal(scene->metadata->has_ground, has_ground);
    assert_near(scene->metadata->ground_height, ground_height, 0.01);
    assert_near(scene->metadata->caster_height, caster_height, 1.5);
    scene_close(scene);
}

static void test_ground_detection_excludes_buildings(G_GNUC_UNUSED void **state)
{
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    mesh_builder_add_box(&fixture.builder, ground_rect_make_centered(0, 0, 100, 100), -1, 0,
                         surface_style_make_solid(GRAY));
    mesh_builder_add_box(&fixture.builder, ground_rect_make_centered(0, 0, 10, 10), 0, 30,
                         surface_style_make_solid(GRAY));
    assert_ground_detection(&fixture, true, -1, 30);

    preprocess_fixture_init(&fixture);
    mesh_builder_add_heightfield(&fixture.builder, 40, get_slope_height);
    mesh_builder_add_box(&fixture.builder, ground_rect_make_centered(20, 20, 2, 2), 5, 15,
                         surface_style_make_solid(GRAY));
    assert_ground_detection(&fixture, true, -1, 11);

    /* A deck with nothing on it. */
    preprocess_fixture_init(&fixture);
    mesh_builder_add_box(&fixture.builder, ground_rect_make_centered(0, 0, 30, 30), 0, 0.4F,
                         surface_style_make_solid(GRAY));
    assert_ground_detection(&fixture, false, 0, 0.4);

    /* A tall wall on a narrow footing. */
    preprocess_fixture_init(&fixture);
    mesh_builder_add_box(&fixture.builder, ground_rect_make_centered(0, 0, 10, 1), 0, 0.05F,
                         surface_style_make_solid(GRAY));
    mesh_builder_add_box(&fixture.builder, ground_rect_make_centered(0, 0, 9, 0.2F), 0, 6,
                         surface_style_make_solid(GRAY));
    assert_ground_detection(&fixture, false, 0, 6);

    /* A house with a terrace at each end. */
    preprocess_fixture_init(&fixture);
    mesh_builder_add_box(&fixture.builder, ground_rect_make_centered(0, 0, 4.5F, 13), 0, 0.2F,
                         surface_style_make_solid(GRAY));
    mesh_builder_add_box(&fixture.builder, ground_rect_make_centered(0, 0, 4.3F, 9), 0, 7,
                         surface_style_make_solid(GRAY));
    assert_ground_detection(&fixture, false, 0, 7);

    /* A district in which one tower has a deep basement. */
    preprocess_fixture_init(&fixture);
    for (int i = 0; i < 25; i++)
        mesh_builder_add_box(&fixture.builder,
                             ground_rect_make_centered(40 * (float)(i % 5), 8 * (float)(i - i % 5), 10, 10),
                             i ? 2 : -3, i ? 14 : 80, surface_style_make_solid(GRAY));
    assert_ground_detection(&fixture, false, 2, 12);
}

static void test_ground_with_a_large_hole_needs_the_terrain_class(G_GNUC_UNUSED void **state)
{
    for (int is_terrain = 0; is_terrain < 2; is_terrain++) {
        /* A square of 100 m with a hole of 54 m, so that 71 % is covered. */
        struct preprocess_fixture fixture;
        preprocess_fixture_init(&fixture);
        for (int i = 0; i < 2; i++) {
            float side = i ? 1 : -1;
            mesh_builder_add_box(&fixture.builder, ground_rect_make_centered(38.5F * side, 0, 11.5F, 50), -1,
                                 0, surface_style_make_solid(GRAY));
            mesh_builder_add_box(&fixture.builder, ground_rect_make_centered(0, 38.5F * side, 50, 11.5F), -1,
                                 0, surface_style_make_solid(GRAY));
        }
        preprocess_fixture_add_instances(&fixture, 1, 0);
        g_array_index(fixture.model.instances, struct model_instance, 0).object =
            model_add_object(&fixture.model, "land", is_terrain ? OBJECT_TERRAIN : OBJECT_ROAD, NULL);
        mesh_builder_add_box(&fixture.builder, ground_rect_make_centered(40, 0, 5, 5), 0, 20,
                             surface_style_make_solid(GRAY));
        struct scene *scene = preprocess_fixture_build_scene(&fixture);
        assert_int_equal(scene->metadata->has_ground, is_terrain);
        scene_close(scene);
    }
}

static float get_rough_height(float x, float z)
{
    return 40 * sinf(x / 90) * cosf(z / 70) + 3 * sinf(x / 7 + z / 11) + 0.05F * sinf(1000 * x * z);
}

static void test_terrain_grid_takes_at_most_18_bytes_per_triangle(G_GNUC_UNUSED void **state)
{
    enum { CELL_COUNT = 96, TRIANGLE_COUNT = 2 * CELL_COUNT * CELL_COUNT };
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    mesh_builder_add_heightfield(&fixture.builder, CELL_COUNT, get_rough_height);
    struct scene *scene = preprocess_fixture_build_scene(&fixture);
    const struct prepared_model *model = scene->models[0].model;
    assert_in_range(model->file_size - model->table_bytes, 1, 18 * TRIANGLE_COUNT);
    assert_int_equal(lod_cut_count_triangles(scene, 0), TRIANGLE_COUNT);
    scene_close(scene);
}

static void test_solid_flag_requires_closed_opaque_surface(G_GNUC_UNUSED void **state)
{
    enum { OPEN, MISWOUND, GLASS, MIRRORED, KINDS };
    for (int kind = 0; kind < KINDS; kind++) {
        struct preprocess_fixture fixture;
        preprocess_fixture_init(&fixture);
        mesh_builder_add_box(&fixture.builder, ground_rect_make_centered(0, 0, 1, 1), -1, 1,
                             surface_style_make_solid(GRAY));
        struct model_part *part = preprocess_fixture_add_instances(&fixture, 1, 0)->parts;
        uint32_t *last = part->triangles[11];
        part->triangle_count -= kind == OPEN;
        if (kind == MISWOUND)
            memcpy(last, (uint32_t[]){last[1], last[0]}, 2 * sizeof *last);
        g_array_index(fixture.model.materials, struct model_material, 0).flags =
            kind == GLASS ? MATERIAL_GLASS : 0;
        g_array_index(fixture.model.instances, struct model_instance, 0).world_from_mesh[0][0] =
            kind == MIRRORED ? -1 : 1;
        struct scene *scene = preprocess_fixture_build_scene(&fixture);
        g_autoptr(GArray) clusters = decode_all_clusters(scene);
        assert_int_equal(GEOMETRY_FLAGS(CLUSTER_AT(clusters, 0)),
                         kind == MIRRORED ? CLUSTER_SOLID | CLUSTER_CLOSED : 0);
        scene_close(scene);
    }
}

static void test_solid_color_materials_convert_to_vertex_colors(G_GNUC_UNUSED void **state)
{
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    for (int i = 0; i < 40; i++) {
        mesh_builder_add_box(&fixture.builder, ground_rect_make_centered(10 * (float)i, 0, 1, 1), 0, 1,
                             surface_style_make_solid(0xffffff));
        preprocess_fixture_add_instances(&fixture, 1, 0)->parts->material =
            model_add_material(&fixture.model, model_make_solid_color_material(0.5F, (float)i / 40, 0));
    }
    struct scene *scene = preprocess_fixture_build_scene(&fixture);
    assert_int_equal(scene->models->model->material_count, 1);
    g_autoptr(GArray) clusters = decode_all_clusters(scene);
    assert_int_equal(clusters->len, 4);
    assert_int_equal(
        page_get_attributes(CLUSTER_AT(clusters, 0)->page, CLUSTER_AT(clusters, 0)->record, 0)->color &
            0xffff00ff,
        0xff0000bc);
    scene_close(scene);
}

static void test_mip_chain_preserves_alpha_coverage(G_GNUC_UNUSED void **state)
{
    enum { WIDTH = 100, HEIGHT = 64 };
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    struct model_texture texture = {WIDTH, HEIGHT, g_new(uint32_t, WIDTH * HEIGHT)};
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        texture.texels[i] = g_rand_double(random) < 0.3 ? 0xff00c000 : 0x00ff00ff;
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    g_array_append_val(fixture.model.textures, texture);
    struct model_material *leaves = &g_array_index(fixture.model.materials, struct model_material, 0);
    leaves->texture = 0;
    leaves->flags = MATERIAL_MASKED;
    mesh_builder_add_box(&fixture.builder, ground_rect_make_centered(0, 0, 1, 1), 0, 1,
                         surface_style_make_solid(GRAY));
    struct scene *scene = preprocess_fixture_build_scene(&fixture);

    const struct prepared_model *model = scene->models->model;
    g_autofree uint32_t *texels = g_new(uint32_t, model->texel_count);
    assert_true(prepared_model_read_texels(model, 0, model->texel_count, texels, &(struct error){0}));
    const struct Material *material = model->materials;
    assert_int_equal(material->mip_count, 7);
    assert_true(material->flags & MATERIAL_HAS_ALPHA_MASK);
    const uint32_t *texel = texels + material->first_texel;
    const uint32_t *alpha_mask = texel - ALPHA_MASK_WORD_COUNT(*material);
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        assert_int_equal(alpha_mask[i / 32] >> i % 32 & 1, texel[i] >> 31);
    for (int level = 0; level < 5; level++) {
        int count = (WIDTH >> level) * (HEIGHT >> level);
        int covered = 0;
        for (int i = 0; i < count; i++, texel++)
            if (*texel >> 24 >= 128) {
                covered++;
                assert_in_range(*texel >> 8 & 255, 0xb8, 0xc0);
            }
        assert_near((double)covered / count, 0.3, 0.08);
    }
    scene_close(scene);
}

static void assert_preprocess_fails(struct preprocess_fixture *fixture, const char *expected_message)
{
    struct error error;
    assert_null(preprocess_fixture_serialize(fixture, &error));
    assert_non_null(strstr(error.message, expected_message));
}

static void test_preprocess_rejects_invalid_models(G_GNUC_UNUSED void **state)
{
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    mesh_builder_add_triangle(&fixture.builder, 0, 0,
                              mesh_builder_add_vertex(&fixture.builder, vec3_make(1, 2, 3), NULL, GRAY));
    assert_preprocess_fails(&fixture, "collapsed");
    for (int i = 0; i < 2; i++) {
        preprocess_fixture_init(&fixture);
        mesh_builder_add_box(&fixture.builder, ground_rect_make_centered(0, 0, 1, 1), 0, 1,
                             surface_style_make_solid(GRAY));
        preprocess_fixture_add_instances(&fixture, 2, i == 0 ? 1e12 : NAN);
        assert_preprocess_fails(&fixture, i == 0 ? "check its unit" : "out of range");
    }
    preprocess_fixture_init(&fixture);
    mesh_builder_add_heightfield(&fixture.builder, 200, get_slope_height);
    preprocess_fixture_add_instances(&fixture, 1300000, 1);
    assert_preprocess_fails(&fixture,
                            "104000000000 triangles, including instances; the limit is 100000000000");
}

/* Random triangles on a small grid: duplicated, collinear, non-manifold, and at many scales. */
static void test_non_manifold_meshes_keep_all_triangles(G_GNUC_UNUSED void **state)
{
    for (guint seed = 0; seed < 24; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        struct preprocess_fixture fixture;
        preprocess_fixture_init(&fixture);
        float step = powf(10, (float)(seed % 8) * 2 - 9);
        uint32_t count = seed == 4 ? 4500 : 30 + 12 * seed;
        for (uint32_t i = 0; i < 3 * count; i++) {
            vec3s at = {0};
            for (guint k = 0; k <= seed % 3; k++)
                at.raw[k] = step * (float)(3 * g_rand_int_range(random, 0, 2 + (int)seed / 3) + (int)i % 3);
            if (mesh_builder_add_vertex(&fixture.builder, at, NULL,
                                        seed % 2 ? g_rand_int(random) >> 8 : GRAY) %
                    3 ==
                2)
                mesh_builder_add_triangle(&fixture.builder, i - 2, i - 1, i);
        }
        uint32_t copies = 1 + seed / 12;
        preprocess_fixture_add_instances(&fixture, (int)copies, step);
        struct scene *scene = preprocess_fixture_build_scene(&fixture);
        assert_well_formed(scene);
        assert_int_equal(lod_cut_count_triangles(scene, 0), copies * count);
        scene_close(scene);
    }
}

static void test_distant_layer_gives_warning(G_GNUC_UNUSED void **state)
{
    for (int is_distant = 0; is_distant < 2; is_distant++) {
        struct preprocess_fixture fixture;
        preprocess_fixture_init(&fixture);
        mesh_builder_add_sphere(&fixture.builder, vec3_make(0, 0, 0), 5, 4, 0);
        preprocess_fixture_add_instances(&fixture, 2, is_distant ? 400000 : 4000);
        g_array_index(fixture.model.instances, struct model_instance, 1).layer =
            model_add_layer(&fixture.model, "tower");
        struct scene *scene = preprocess_fixture_build_scene(&fixture);
        assert_int_equal(strstr(scene->models->model->report, "the layer tower lies") != NULL, is_distant);
        scene_close(scene);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_batching_merges_unique_meshes_and_keeps_instances),
        cmocka_unit_test(test_records_are_translation_invariant),
        cmocka_unit_test(test_ground_detection_excludes_buildings),
        cmocka_unit_test(test_terrain_grid_takes_at_most_18_bytes_per_triangle),
        cmocka_unit_test(test_ground_with_a_large_hole_needs_the_terrain_class),
        cmocka_unit_test(test_solid_flag_requires_closed_opaque_surface),
        cmocka_unit_test(test_solid_color_materials_convert_to_vertex_colors),
        cmocka_unit_test(test_mip_chain_preserves_alpha_coverage),
        cmocka_unit_test(test_preprocess_rejects_invalid_models),
        cmocka_unit_test(test_distant_layer_gives_warning),
        cmocka_unit_test(test_non_manifold_meshes_keep_all_triangles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
