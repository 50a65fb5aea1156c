/* Checks the LOD invariants by brute force on the triangles of LOD cuts. */
#include "tests/support/preprocess_fixture.h"

#define TRIANGLE(cut, i) (g_array_index(cut, struct lod_cut_triangle, i).positions)

static vec3s compute_normal(const vec3s c[3])
{
    return glms_vec3_cross(glms_vec3_sub(c[1], c[0]), glms_vec3_sub(c[2], c[0]));
}

static float compute_triangle_distance(vec3s p, const vec3s c[3])
{
    vec3s normal = glms_vec3_normalize(compute_normal(c));
    bool is_over_triangle = glms_vec3_norm2(normal) > 0;
    float nearest = INFINITY;
    for (int k = 0; k < 3; k++) {
        vec3s edge = glms_vec3_sub(c[(k + 1) % 3], c[k]);
        vec3s offset = glms_vec3_sub(p, c[k]);
        float along = glm_clamp_zo(glms_vec3_dot(offset, edge) / glms_vec3_norm2(edge));
        nearest = fminf(nearest, glms_vec3_distance(offset, glms_vec3_scale(edge, along)));
        is_over_triangle &= glms_vec3_dot(glms_vec3_cross(edge, offset), normal) > 0;
    }
    return is_over_triangle ? fabsf(glms_vec3_dot(glms_vec3_sub(p, c[0]), normal)) : nearest;
}

/* Returns the maximum distance to `to` from random samples of `from`. */
static float sample_max_distance(GArray *from, GArray *to, GRand *random)
{
    float largest = 0;
    for (int sample = 0; sample < 60; sample++) {
        const vec3s *c = TRIANGLE(from, g_rand_int_range(random, 0, (int)from->len));
        vec3s on_edge = glms_vec3_lerp(c[0], c[1], (float)g_rand_double(random));
        vec3s p = glms_vec3_lerp(on_edge, c[2], (float)g_rand_double(random));
        float nearest = INFINITY;
        for (guint i = 0; i < to->len && nearest > largest; i++)
            nearest = fminf(nearest, compute_triangle_distance(p, TRIANGLE(to, i)));
        largest = fmaxf(largest, nearest);
    }
    return largest;
}

static void assert_error_bounds_are_tight(const struct scene *scene, const float errors[3])
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GArray) full = lod_cut_select(scene, 0);
    for (int i = 0; i < 3; i++) {
        g_autoptr(GArray) cut = lod_cut_select(scene, errors[i]);
        float distance =
            fmaxf(sample_max_distance(full, cut, random), sample_max_distance(cut, full, random));
        assert_true(distance <= errors[i]);
        assert_true(distance >= errors[i] / 10);
    }
}

static int compare_edges(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(vec3s[2]));
}

/* Counts the half-edges that have no twin. */
static size_t count_open_edges(GArray *cut)
{
    g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(vec3s[2]));
    for (guint i = 0; i < 3 * cut->len; i++)
        g_array_append_vals(edges, (vec3s[]){TRIANGLE(cut, i / 3)[i % 3], TRIANGLE(cut, i / 3)[(i + 1) % 3]},
                            1);
    g_array_sort(edges, compare_edges);
    size_t open = 0;
    for (const vec3s *ends = (vec3s *)edges->data; ends < (vec3s *)edges->data + 2 * edges->len; ends += 2)
        open +=
            !bsearch((vec3s[]){ends[1], ends[0]}, edges->data, edges->len, sizeof(vec3s[2]), compare_edges);
    return open;
}

static double compute_volume(GArray *cut)
{
    double sum = 0;
    for (guint i = 0; i < cut->len; i++)
        sum += glms_vec3_dot(compute_normal(TRIANGLE(cut, i)), TRIANGLE(cut, i)[0]) / 6;
    return sum;
}

/* Returns the mean projected area along the three axes, within 8 m of the origin. */
static double compute_shadow_area(const struct scene *scene, float error)
{
    enum { CELLS = 128, CELLS_PER_METER = 8 };
    g_autoptr(GArray) cut = lod_cut_select(scene, error);
    g_autofree bool *is_shadowed = g_new0(bool, 3 * CELLS * CELLS);
    for (guint i = 0; i < 3 * cut->len; i++) {
        vec3s c[3];
        for (int k = 0; k < 3; k++) {
            const float *p = TRIANGLE(cut, i / 3)[k].raw;
            c[k] = glms_vec3_adds(glms_vec3_scale(vec3_make(p[i % 3], p[(i + 1) % 3], 0), CELLS_PER_METER),
                                  CELLS / 2.0F);
        }
        vec3s low = glms_vec3_minv(c[0], glms_vec3_minv(c[1], c[2]));
        vec3s high = glms_vec3_maxv(c[0], glms_vec3_maxv(c[1], c[2]));
        for (int y = MAX(0, (int)low.y); y <= MIN(CELLS - 1, (int)high.y); y++)
            for (int x = MAX(0, (int)low.x); x <= MIN(CELLS - 1, (int)high.x); x++)
                is_shadowed[(i % 3 * CELLS + y) * CELLS + x] |=
                    compute_triangle_distance(vec3_make((float)x, (float)y, c[0].z), c) == 0;
    }
    int count = 0;
    for (int i = 0; i < 3 * CELLS * CELLS; i++)
        count += is_shadowed[i];
    return count / (3.0 * CELLS_PER_METER * CELLS_PER_METER);
}

static float get_hill_height(float x, float z)
{
    return x < 30 ? 0 : (x - 30) / 12 * sinf(x / 7) * cosf(z / 9);
}

static void test_terrain_lod_bounds_error_without_cracks(G_GNUC_UNUSED void **state)
{
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    mesh_builder_add_heightfield(&fixture.builder, 96, get_hill_height);
    struct scene *scene = preprocess_fixture_build_scene(&fixture);
    assert_int_equal(lod_cut_count_triangles(scene, 0), 2 * 96 * 96);
    assert_in_range(lod_cut_count_triangles(scene, 1), 4 * 96, 2 * 96 * 96 / 6);
    assert_error_bounds_are_tight(scene, (float[]){0.06F, 0.3F, 1});
    for (int view = 0; view < 6; view++) {
        g_autoptr(GArray) cut = lod_cut_select_from_eye(scene, 0, vec3_make(20 * (float)view, 2, 0),
                                                        0.002F * (float)(1 + view * view));
        assert_int_equal(count_open_edges(cut), 4 * 96);
    }
    scene_close(scene);
}

/* Unwelds the last part, with geometric normals and inward winding, and splits it into two materials. */
static void convert_to_flat_shading(struct model *model, struct model_mesh *mesh)
{
    struct model_part old = mesh->parts[--mesh->part_count];
    for (uint32_t half = 0; half < 2; half++) {
        size_t count = old.triangle_count / 2;
        struct model_part part = {
            .material = model_add_material(model, model_make_solid_color_material((float)half, 0, 0)),
            .vertex_count = 3 * count,
            .triangle_count = count,
            .positions = g_malloc_n(3 * count, sizeof(vec3)),
            .normals = g_malloc_n(3 * count, sizeof(vec3)),
            .triangles = g_malloc_n(count, sizeof(uint32_t[3]))};
        for (uint32_t i = 0; i < 3 * count; i++) {
            part.triangles[i / 3][i % 3] = i;
            glm_vec3_copy(old.positions[old.triangles[half * count + i / 3][2 - i % 3]], part.positions[i]);
        }
        for (uint32_t i = 0; i < 3 * count; i++)
            glm_vec3_copy(glms_vec3_normalize(compute_normal((vec3s *)part.positions[i - i % 3])).raw,
                          part.normals[i]);
        model_mesh_add_part(mesh, part);
    }
    model_part_destroy(&old);
}

static void test_flat_shaded_solid_preserves_closure_and_volume(G_GNUC_UNUSED void **state)
{
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    mesh_builder_add_sphere(&fixture.builder, vec3_make(0, 0, 0), 1, 40, 0);
    convert_to_flat_shading(&fixture.model, preprocess_fixture_add_instances(&fixture, 1, 0));
    struct scene *scene = preprocess_fixture_build_scene(&fixture);
    assert_in_range(lod_cut_count_triangles(scene, 0.12F), 8, 400);
    assert_error_bounds_are_tight(scene, (float[]){0.01F, 0.04F, 0.12F});
    for (int view = 0; view < 6; view++) {
        g_autoptr(GArray) cut =
            lod_cut_select_from_eye(scene, 0, vec3_make(0, 0, 1 + (float)(view * view)), 0.01F);
        assert_int_equal(count_open_edges(cut), 0);
        assert_near(compute_volume(cut), 4.19, 0.5);
        for (guint i = 0; i < cut->len; i++)
            assert_int_equal(g_array_index(cut, struct lod_cut_triangle, i).flags & ~CLUSTER_CLOSED,
                             CLUSTER_SOLID);
    }
    scene_close(scene);
}

static void test_details_are_culled_below_error_threshold(G_GNUC_UNUSED void **state)
{
    enum { BUILDING_COUNT = 10 };
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    /* This beam's AABB contains all other components, but it is not their host. */
    mesh_builder_add_beam(&fixture.builder, vec3_make(-200, -200, -300), vec3_make(1200, 100, 300), 40, GRAY);
    for (int i = 0; i < BUILDING_COUNT; i++) {
        struct ground_rect wall = ground_rect_make_centered(100 * (float)i, 200, 10, 10);
        mesh_builder_add_box(&fixture.builder, wall, 0, 30, surface_style_make_solid(GRAY));
        mesh_builder_add_box(&fixture.builder, ground_rect_inset(wall, -0.2F), 10, 10.2F,
                             surface_style_make_solid(GRAY)); /* a ledge */
        mesh_builder_add_box(&fixture.builder, ground_rect_make_centered(wall.x0, 170, 0.25F, 0.25F), 0, 20,
                             surface_style_make_solid(GRAY)); /* a pole */
        mesh_builder_add_box(&fixture.builder, ground_rect_make_centered(wall.x0 + 9, wall.z1, 1, 0.05F), 3,
                             5, surface_style_make_solid(0xff0000)); /* a sign */
        mesh_builder_add_box(&fixture.builder, ground_rect_make_centered(wall.x0 + 40, 200, 10, 10), 5, 5.05F,
                             surface_style_make_solid(GRAY)); /* a canopy */
    }
    struct scene *scene = preprocess_fixture_build_scene(&fixture);
    const struct {
        float error;
        size_t kinds;
    } steps[] = {{0.25F, 5}, {0.3F, 4}, {0.65F, 4}, {0.75F, 3}, {1.9F, 3}, {3, 2}, {6, 2}};
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
        assert_int_equal(lod_cut_count_triangles(scene, steps[i].error),
                         12 * (1 + BUILDING_COUNT * steps[i].kinds));
    g_autoptr(GArray) far = lod_cut_select(scene, 6);
    double beam = 40 * 40 * glms_vec3_norm(vec3_make(1400, 300, 600));
    assert_near(compute_volume(far) - beam, BUILDING_COUNT * 20 * 20 * 30.05, 20);
    scene_close(scene);
}

static void test_proxy_mesh_preserves_shadow_area(G_GNUC_UNUSED void **state)
{
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    for (int i = 0; i < 10; i++)
        mesh_builder_add_sphere(
            &fixture.builder,
            vec3_make(1.5F * sinf((float)i), sinf(2.3F * (float)i), 1.5F * cosf(4.1F * (float)i)), 1.1F, 6,
            0.15F);
    preprocess_fixture_add_instances(&fixture, 2, 1000);
    struct scene *scene = preprocess_fixture_build_scene(&fixture);
    assert_int_equal(scene->models->model->instance_count, 2);
    assert_in_range(lod_cut_count_triangles(scene, 0.7F), 2 * 16, 2 * 130);
    assert_int_equal(lod_cut_count_triangles(scene, 8), 2 * 8);
    double full = compute_shadow_area(scene, 0);
    for (int step = 0; step < 6; step++)
        assert_near(compute_shadow_area(scene, ldexpf(0.25F, step)) / full, 1, 0.2);
    scene_close(scene);
}

/* A square of 30 x 30 instances of a sphere 8 m wide. */
static struct scene *build_forest(double spacing)
{
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    mesh_builder_add_sphere(&fixture.builder, vec3_make(0, 6, 0), 4, 6, 0);
    preprocess_fixture_add_instances(&fixture, 900, 0);
    for (guint i = 0; i < fixture.model.instances->len; i++) {
        struct model_instance *instance = &g_array_index(fixture.model.instances, struct model_instance, i);
        guint row = i / 30;
        instance->world_from_mesh[0][3] = spacing * (i % 30);
        instance->world_from_mesh[2][3] = spacing * row;
    }
    return preprocess_fixture_build_scene(&fixture);
}

static void test_dense_instances_are_culled_as_aggregate(G_GNUC_UNUSED void **state)
{
    struct scene *dense = build_forest(12), *sparse = build_forest(100);
    assert_int_equal(lod_cut_count_triangles(dense, 150), 900 * 8);
    assert_int_equal(lod_cut_count_triangles(dense, 400), 0);
    assert_int_equal(lod_cut_count_triangles(sparse, 50), 0);
    scene_close(dense);
    scene_close(sparse);
}

/* Returns whether `point` is inside a solid of `cut`, by the winding number from solid angles. */
static bool is_inside_solid(GArray *cut, vec3s point)
{
    double angle = 0;
    for (guint i = 0; i < cut->len; i++) {
        vec3s c[3];
        for (int k = 0; k < 3; k++)
            c[k] = glms_vec3_normalize(glms_vec3_sub(TRIANGLE(cut, i)[k], point));
        angle +=
            2 * atan2f(glms_vec3_dot(c[0], glms_vec3_cross(c[1], c[2])),
                       1 + glms_vec3_dot(c[0], c[1]) + glms_vec3_dot(c[1], c[2]) + glms_vec3_dot(c[2], c[0]));
    }
    return angle > 2 * G_PI;
}

/* Asserts that random points of `from` are inside `to` or within `error` of its surface. */
static void assert_solids_are_near(GArray *from, GArray *to, float error, GRand *random)
{
    for (int sample = 0; sample < 100; sample++) {
        const vec3s *c = TRIANGLE(from, g_rand_int_range(random, 0, (int)from->len));
        vec3s on_edge = glms_vec3_lerp(c[0], c[1], (float)g_rand_double(random));
        vec3s point = glms_vec3_lerp(on_edge, c[2], (float)g_rand_double(random));
        bool is_near = false;
        for (guint i = 0; i < to->len && !is_near; i++)
            is_near = compute_triangle_distance(point, TRIANGLE(to, i)) <= error;
        assert_true(is_near || is_inside_solid(to, point));
    }
}

/* Blocks of 2 by 2 buildings, on a street grid that is not aligned with the axes. */
static void test_buildings_merge_into_boxes_and_prisms(G_GNUC_UNUSED void **state)
{
    enum { SIDE = 20, FULL_TRIANGLE_COUNT = 12 * SIDE * SIDE };
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    for (int column = 0; column < SIDE; column++)
        for (int row = 0; row < SIDE; row++)
            mesh_builder_add_box(&fixture.builder,
                                 ground_rect_make_centered((float)(40 * column - 10 * (column % 2)),
                                                           (float)(40 * row - 10 * (row % 2)), 14, 14),
                                 0, 12 + 60 * powf((float)g_rand_double(random), 2.5F),
                                 surface_style_make_solid(GRAY));
    preprocess_fixture_rotate_part(preprocess_fixture_add_instances(&fixture, 1, 0)->parts, 0.5F,
                                   vec3_make(0, 1, 0));
    struct scene *scene = preprocess_fixture_build_scene(&fixture);

    g_autoptr(GArray) full = lod_cut_select(scene, 0);
    const struct {
        float error;
        size_t max_percent;
        double volume_tolerance;
    } levels[] = {{6, 80, 0.01}, {12, 60, 0.01}, {30, 40, 0.05}, {48, 25, 0.2}};
    for (size_t i = 0; i < G_N_ELEMENTS(levels); i++) {
        g_autoptr(GArray) cut = lod_cut_select(scene, levels[i].error);
        assert_in_range(cut->len, 8, FULL_TRIANGLE_COUNT * levels[i].max_percent / 100);
        assert_int_equal(count_open_edges(cut), 0);
        assert_near(compute_volume(cut) / compute_volume(full), 1, levels[i].volume_tolerance);
        assert_solids_are_near(full, cut, levels[i].error, random);
        assert_solids_are_near(cut, full, levels[i].error, random);
    }
    scene_close(scene);
}

static void test_open_cylinders_merge_into_proxy_mesh(G_GNUC_UNUSED void **state)
{
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    GArray *triangles = fixture.builder.parts[DEMO_MATERIAL_PLAIN].triangles;
    for (int i = 0; i < 8; i++) {
        mesh_builder_add_cylinder(&fixture.builder, vec3_make(2 * sinf((float)i), -3, 2 * cosf((float)i)), 6,
                                  (float[]){0.6F, 0.6F}, 24, surface_style_make_solid(GRAY));
        g_array_remove_range(triangles, 48 * (guint)i, 44); /* remove the caps */
    }
    /* Shear the cylinders, or their projection along y would have zero area. */
    struct model_part *part = preprocess_fixture_add_instances(&fixture, 2, 1000)->parts;
    for (size_t i = 0; i < part->vertex_count; i++)
        glm_vec3_muladds((vec3){0.6F, 0, 0.6F}, part->positions[i][1], part->positions[i]);
    struct scene *scene = preprocess_fixture_build_scene(&fixture);
    assert_int_equal(lod_cut_count_triangles(scene, 0), 2 * 8 * 48);
    assert_int_equal(lod_cut_count_triangles(scene, 5), 2 * 8);
    assert_near(compute_shadow_area(scene, 5) / compute_shadow_area(scene, 0), 1, 0.3);
    scene_close(scene);
}

static void test_card_merging_preserves_coverage(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    g_array_index(fixture.model.materials, struct model_material, 0).flags = MATERIAL_MASKED;
    for (int leaf = 0; leaf < 3000; leaf++) {
        vec3s v[3];
        for (int k = 0; k < 9; k++)
            v[k / 3].raw[k % 3] = (float)g_rand_double_range(random, -1, 1) * (k < 3 ? 3 : 0.25F);
        uint32_t last = 0;
        for (int k = 0; k < 4; k++)
            last = mesh_builder_add_vertex(
                &fixture.builder, glms_vec3_muladds(v[1], k & 1, glms_vec3_muladds(v[2], k >> 1, v[0])), NULL,
                GRAY);
        mesh_builder_add_triangle(&fixture.builder, last - 3, last - 2, last);
        mesh_builder_add_triangle(&fixture.builder, last - 3, last, last - 1);
    }
    struct scene *scene = preprocess_fixture_build_scene(&fixture);
    assert_in_range(lod_cut_count_triangles(scene, 3), 8, 6000 / 8);
    double full = compute_shadow_area(scene, 0);
    for (int step = 0; step < 4; step++)
        assert_near(compute_shadow_area(scene, ldexpf(0.375F, step)) / full, 1, 0.2);
    scene_close(scene);
}

static float get_flat_height(G_GNUC_UNUSED float x, G_GNUC_UNUSED float z)
{
    return 0;
}

static void test_simplification_preserves_vertex_colors(G_GNUC_UNUSED void **state)
{
    for (int painted = 0; painted < 2; painted++) {
        struct preprocess_fixture fixture;
        preprocess_fixture_init(&fixture);
        mesh_builder_add_heightfield(&fixture.builder, 40, get_flat_height);
        struct model_part *part = preprocess_fixture_add_instances(&fixture, 1, 0)->parts;
        for (size_t i = 0; painted && i < part->vertex_count; i += 7)
            part->colors[i] = demo_pack_color(0xffffff);
        struct scene *scene = preprocess_fixture_build_scene(&fixture);
        assert_in_range(lod_cut_count_triangles(scene, 0.05F), painted ? 3200 : 1, painted ? 3200 : 400);
        scene_close(scene);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_terrain_lod_bounds_error_without_cracks),
        cmocka_unit_test(test_flat_shaded_solid_preserves_closure_and_volume),
        cmocka_unit_test(test_details_are_culled_below_error_threshold),
        cmocka_unit_test(test_proxy_mesh_preserves_shadow_area),
        cmocka_unit_test(test_dense_instances_are_culled_as_aggregate),
        cmocka_unit_test(test_buildings_merge_into_boxes_and_prisms),
        cmocka_unit_test(test_open_cylinders_merge_into_proxy_mesh),
        cmocka_unit_test(test_card_merging_preserves_coverage),
        cmocka_unit_test(test_simplification_preserves_vertex_colors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
