/* A surface that is made of many separate parts must stay opaque at every level of detail. */
#include "tests/support/preprocess_fixture.h"

#include "server/import/preprocess/oriented_box.h"

#define WALL_WIDTH 32
#define WALL_HEIGHT 16

struct wall {
    float width, height, thickness; /* of each part; a thickness of 0 gives a quad */
    float joint;
    float row_shift; /* of every second row */
};

static void add_quad(struct mesh_builder *builder, float x0, float y0, float x1, float y1)
{
    uint32_t last = 0;
    for (int k = 0; k < 4; k++)
        last = mesh_builder_add_vertex(builder, vec3_make(k & 1 ? x1 : x0, k & 2 ? y1 : y0, 0), NULL, GRAY);
    mesh_builder_add_triangle(builder, last - 3, last - 2, last);
    mesh_builder_add_triangle(builder, last - 3, last, last - 1);
}

/* Builds the wall in the plane z = 0, and rotates it by `angle` about `axis`. */
static struct scene *build_wall(struct wall wall, float angle, vec3s axis)
{
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    for (int row = 0; (float)row * wall.height < WALL_HEIGHT; row++)
        for (int column = 0; (float)column * wall.width < WALL_WIDTH; column++) {
            float x0 = (float)column * wall.width - (float)(row % 2) * wall.row_shift,
                  y0 = (float)row * wall.height;
            float x1 = x0 + wall.width - wall.joint, y1 = y0 + wall.height - wall.joint;
            if (wall.thickness > 0)
                mesh_builder_add_box(&fixture.builder, (struct ground_rect){x0, 0, x1, wall.thickness}, y0,
                                     y1, surface_style_make_solid(GRAY));
            else
                add_quad(&fixture.builder, x0, y0, x1, y1);
        }
    preprocess_fixture_rotate_part(preprocess_fixture_add_instances(&fixture, 1, 0)->parts, angle, axis);
    return preprocess_fixture_build_scene(&fixture);
}

static bool covers_point(const vec3s corners[3], vec3s point)
{
    int positive_count = 0, negative_count = 0;
    for (int k = 0; k < 3; k++) {
        float side =
            glms_vec3_cross(glms_vec3_sub(corners[(k + 1) % 3], corners[k]), glms_vec3_sub(point, corners[k]))
                .z;
        positive_count += side > 0;
        negative_count += side < 0;
    }
    return positive_count == 3 || negative_count == 3;
}

/* Returns the fraction of the wall's interior that `cut` covers, seen along the wall's normal. */
static double measure_coverage(GArray *cut, float angle, vec3s axis)
{
    enum { SAMPLE_COUNT = 200 };
    struct lod_cut_triangle *triangles = (struct lod_cut_triangle *)cut->data;
    for (guint i = 0; i < 3 * cut->len; i++)
        glm_vec3_rotate(triangles[i / 3].positions[i % 3].raw, -angle, axis.raw);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int covered_count = 0;
    for (int sample = 0; sample < SAMPLE_COUNT; sample++) {
        vec3s point = {0};
        point.x = (float)g_rand_double_range(random, 1, WALL_WIDTH - 1);
        point.y = (float)g_rand_double_range(random, 1, WALL_HEIGHT - 1);
        bool is_covered = false;
        for (guint i = 0; i < cut->len && !is_covered; i++)
            is_covered = covers_point(triangles[i].positions, point);
        covered_count += is_covered;
    }
    return (double)covered_count / SAMPLE_COUNT;
}

static void test_walls_of_panels_stay_opaque(G_GNUC_UNUSED void **state)
{
    static const struct wall walls[] = {
        {1, 0.5F, 0.25F, 0, 0.5F},  /* bricks in a running bond, which share edges */
        {1, 1, 1, 0, 0},            /* voxels */
        {1, 1, 0.05F, 0.005F, 0},   /* a curtain wall */
        {4, 0.25F, 0.03F, 0, 0},    /* siding */
        {0.5F, 0.5F, 0, 0.002F, 0}, /* quads */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(walls); i++) {
        float angle = 0.3F * (float)i;
        vec3s axis = vec3_make((float)(i % 2), 1, 0);
        struct scene *scene = build_wall(walls[i], angle, axis);
        assert_in_range(lod_cut_count_triangles(scene, 4), 12, lod_cut_count_triangles(scene, 0) / 4);
        for (int step = 0; step < 5; step++) {
            g_autoptr(GArray) cut = lod_cut_select(scene, ldexpf(0.5F, step));
            assert_near(measure_coverage(cut, angle, axis), 1, 0.025);
        }
        scene_close(scene);
    }
}

static void test_dense_rows_outlast_a_single_row(G_GNUC_UNUSED void **state)
{
    for (int pitch = 5; pitch <= 50; pitch *= 10) {
        struct preprocess_fixture fixture;
        preprocess_fixture_init(&fixture);
        for (int row = 0; row < 20; row++)
            for (int column = 0; column < 60; column++)
                mesh_builder_add_box(
                    &fixture.builder,
                    ground_rect_make_centered((float)column, (float)(pitch * row), 0.49F, 0.9F), 1, 1.04F,
                    surface_style_make_solid(GRAY));
        struct scene *scene = preprocess_fixture_build_scene(&fixture);
        assert_int_equal(lod_cut_count_triangles(scene, 8) > 0, pitch == 5);
        scene_close(scene);
    }
}

/* Its edges have four triangles each, as those between touching solids do. */
static void test_double_sided_solid_keeps_its_inner_faces(G_GNUC_UNUSED void **state)
{
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    mesh_builder_add_box(&fixture.builder, ground_rect_make_centered(0, 0, 1, 1), -1, 1,
                         surface_style_make_solid(GRAY));
    GArray *triangles = fixture.builder.parts[DEMO_MATERIAL_PLAIN].triangles;
    for (size_t i = 0; i < 12; i++) {
        const uint32_t *indices = (const uint32_t *)triangles->data + 3 * i;
        mesh_builder_add_triangle(&fixture.builder, indices[2], indices[1], indices[0]);
    }
    struct scene *scene = preprocess_fixture_build_scene(&fixture);
    g_autoptr(GArray) cut = lod_cut_select(scene, 0);
    int inward_count = 0;
    for (guint i = 0; i < cut->len; i++) {
        const vec3s *corners = g_array_index(cut, struct lod_cut_triangle, i).positions;
        inward_count += glms_vec3_dot(corners[0], glms_vec3_cross(corners[1], corners[2])) < 0;
    }
    assert_int_equal(cut->len, 24);
    assert_int_equal(inward_count, 12);
    scene_close(scene);
}

static void test_oriented_box_encloses_any_mesh(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    for (uint32_t round = 0; round < 500; round++) {
        struct mesh_vertex vertices[12] = {0};
        struct mesh_triangle triangles[4] = {0};
        struct indexed_mesh mesh = {vertices, triangles, 0, 3 * (1 + round % 4), 1 + round % 4};
        vec3s axis = vec3_make((float)g_rand_double(random), 1, (float)g_rand_double(random));
        for (uint32_t i = 0; i < mesh.vertex_count; i++) {
            for (uint32_t k = 0; k < (round % 3 ? 3 : 2); k++) /* every third mesh is flat */
                vertices[i].position.raw[k] = (float)g_rand_double_range(random, -1, 1);
            glm_vec3_rotate(vertices[i].position.raw, (float)round, axis.raw);
            triangles[i / 3].indices[i % 3] = i;
        }
        struct oriented_box box = oriented_box_fit(&mesh);
        assert_near(glms_mat3_det(box.axes), 1, 1e-4);
        assert_true(box.half_size.z == glms_vec3_min(box.half_size));
        assert_true(round % 3 || box.half_size.z < 1e-4F);
        box.half_size = glms_vec3_adds(box.half_size, 1e-5F);
        for (uint32_t i = 0; i < mesh.vertex_count; i++)
            assert_true(oriented_box_contains_point(&box, vertices[i].position));
        assert_false(oriented_box_contains_point(&box, oriented_box_get_point(&box, vec3_make(1.1F, 0, 0))));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_walls_of_panels_stay_opaque),
        cmocka_unit_test(test_dense_rows_outlast_a_single_row),
        cmocka_unit_test(test_double_sided_solid_keeps_its_inner_faces),
        cmocka_unit_test(test_oriented_box_encloses_any_mesh),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
