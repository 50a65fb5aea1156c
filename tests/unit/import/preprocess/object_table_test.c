/* Tests that objects survive batching and LOD, and that outliers and huge models get tiles of their own. */
#include "tests/support/preprocess_fixture.h"

#include "server/scene/mesh_triangles.h"
#include "server/scene/scene_objects.h"

#define PARCEL_SIZE 16
#define BOXES_PER_SIDE 24
#define BOX_PITCH 3.0F

static void add_box_object(struct preprocess_fixture *fixture, const char *id, float x, float z)
{
    mesh_builder_add_box(&fixture->builder, ground_rect_make_centered(x, z, 1, 1), 0, 2,
                         surface_style_make_solid(GRAY));
    preprocess_fixture_add_instances(fixture, 1, 0);
    GArray *instances = fixture->model.instances;
    g_array_index(instances, struct model_instance, instances->len - 1).object =
        model_add_object(&fixture->model, id, OBJECT_BUILDING, NULL);
}

static vec3s compute_centroid(const struct lod_cut_triangle *triangle)
{
    const vec3s *points = triangle->positions;
    return glms_vec3_divs(glms_vec3_add(glms_vec3_add(points[0], points[1]), points[2]), 3);
}

static float get_flat_height(G_GNUC_UNUSED float x, G_GNUC_UNUSED float z)
{
    return 0;
}

static uint32_t get_parcel_index(float x, float z)
{
    return 1 + (uint32_t)(x / PARCEL_SIZE) * 4 + (uint32_t)(z / PARCEL_SIZE);
}

/* A plane simplifies without geometric error, so only the seams keep its parcels apart. */
static void test_object_borders_survive_simplification(G_GNUC_UNUSED void **state)
{
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    mesh_builder_add_heightfield(&fixture.builder, 4 * PARCEL_SIZE, get_flat_height);
    struct model_part *part = preprocess_fixture_add_instances(&fixture, 1, 0)->parts;
    for (int i = 0; i < 16; i++)
        model_add_object(&fixture.model, "parcel", OBJECT_TERRAIN, NULL);
    part->objects = g_new(uint32_t, part->triangle_count);
    for (size_t i = 0; i < part->triangle_count; i++) {
        struct lod_cut_triangle triangle;
        for (int k = 0; k < 3; k++)
            memcpy(triangle.positions[k].raw, part->positions[part->triangles[i][k]], sizeof(vec3));
        part->objects[i] = get_parcel_index(compute_centroid(&triangle).x, compute_centroid(&triangle).z);
    }
    struct scene *scene = preprocess_fixture_build_scene(&fixture);

    g_autoptr(GArray) cut = lod_cut_select(scene, 0.05F);
    assert_in_range(cut->len, 32, scene->metadata->triangle_count / 4);
    for (guint i = 0; i < cut->len; i++) {
        const struct lod_cut_triangle *triangle = &g_array_index(cut, struct lod_cut_triangle, i);
        for (int k = 0; k < 3; k++) {
            vec3s inside = glms_vec3_lerp(triangle->positions[k], compute_centroid(triangle), 0.1F);
            assert_int_equal(triangle->object, get_parcel_index(inside.x, inside.z));
        }
    }
    scene_close(scene);
}

static void test_lod_limit_keeps_a_hidden_object_separate(G_GNUC_UNUSED void **state)
{
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    for (int row = 0; row < BOXES_PER_SIDE; row++)
        for (int column = 0; column < BOXES_PER_SIDE; column++)
            add_box_object(&fixture, "house", BOX_PITCH * (float)column, BOX_PITCH * (float)row);
    struct scene *scene = preprocess_fixture_build_scene(&fixture);
    assert_true(scene_tile_get_lod_limit(scene->tiles, 0, NULL) == FLT_MAX);

    for (uint32_t hidden = 1; hidden <= scene->metadata->object_count; hidden += 37) {
        g_autofree uint32_t *bits =
            scene_create_hidden_bits(scene, &(struct object_filter){.hidden = {&hidden, 1}});
        float limit = scene_tile_get_lod_limit(scene->tiles, 0, bits);
        assert_true(limit > 0 && limit < FLT_MAX);
        struct object_details details;
        assert_true(scene_read_object_details(scene, hidden, &details, &(struct error){0}));
        g_free(details.attributes);

        /* At the limit, the object's triangles stay in its grid cell, and no other's are at its center. */
        g_autoptr(GArray) cut = lod_cut_select(scene, limit);
        size_t own_count = 0;
        for (guint i = 0; i < cut->len; i++) {
            const struct lod_cut_triangle *triangle = &g_array_index(cut, struct lod_cut_triangle, i);
            vec3s centroid = compute_centroid(triangle);
            double distance = fmax(fabs(centroid.x - (details.bounds.min[0] + 1)),
                                   fabs(centroid.z - (details.bounds.min[2] + 1)));
            assert_true(triangle->object == hidden ? distance < BOX_PITCH / 2 : distance > 0.5);
            own_count += triangle->object == hidden;
        }
        assert_true(own_count > 0);
    }
    scene_close(scene);
}

static void test_object_set_range_query_matches_linear_search(G_GNUC_UNUSED void **state)
{
    struct object_set set = {(uint32_t[]){2, 3, 7, 12, 20}, 5};
    for (uint32_t first = 1; first < 24; first++)
        for (uint32_t count = 1; count < 24; count++) {
            bool expected = false;
            for (size_t i = 0; i < set.count; i++)
                expected |= set.indices[i] >= first && set.indices[i] < first + count;
            assert_int_equal(object_set_intersects_range(&set, first, count), expected);
        }
}

/* Trees stand between houses of the same material. */
static void test_classes_are_not_merged_with_each_other(G_GNUC_UNUSED void **state)
{
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    for (int row = 0; row < BOXES_PER_SIDE; row++)
        for (int column = 0; column < BOXES_PER_SIDE; column++) {
            add_box_object(&fixture, "box", BOX_PITCH * (float)column, BOX_PITCH * (float)row);
            model_get_object(&fixture.model, fixture.model.objects->len)->object_class =
                column % 2 ? OBJECT_VEGETATION : OBJECT_BUILDING;
        }
    struct scene *scene = preprocess_fixture_build_scene(&fixture);
    size_t min_triangle_count = SIZE_MAX;
    for (int threshold = 1; threshold < 16; threshold++) {
        g_autoptr(GArray) cut = lod_cut_select(scene, (float)threshold);
        min_triangle_count = cut->len > 0 ? MIN(min_triangle_count, cut->len) : min_triangle_count;
        for (guint i = 0; i < cut->len; i++) {
            const struct lod_cut_triangle *triangle = &g_array_index(cut, struct lod_cut_triangle, i);
            assert_int_equal((triangle->flags & CLUSTER_CLASS_MASK) >> CLUSTER_CLASS_SHIFT,
                             scene_get_object_class(scene, triangle->object));
        }
    }
    assert_true(min_triangle_count < scene->metadata->triangle_count / 4);
    scene_close(scene);
}

static void test_surface_of_several_objects_is_not_solid(G_GNUC_UNUSED void **state)
{
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    mesh_builder_add_box(&fixture.builder, ground_rect_make_centered(0, 0, 1, 1), 0, 2,
                         surface_style_make_solid(GRAY));
    struct model_part *part = preprocess_fixture_add_instances(&fixture, 1, 0)->parts;
    model_add_object(&fixture.model, "without triangles", OBJECT_OTHER, NULL);
    part->objects = g_new0(uint32_t, part->triangle_count);
    part->objects[0] = model_add_object(&fixture.model, "roof", OBJECT_OTHER, NULL);
    struct scene *scene = preprocess_fixture_build_scene(&fixture);
    assert_int_equal(scene->metadata->object_count, 2);
    assert_true(scene_find_object(scene, "roof", &(struct error){0}) == 1 &&
                scene_find_object(scene, "all", &(struct error){0}) == 2);
    g_autoptr(GArray) cut = lod_cut_select(scene, 0);
    assert_int_equal(g_array_index(cut, struct lod_cut_triangle, 0).flags & CLUSTER_SOLID, 0);
    scene_close(scene);
}

struct located_id {
    const char *source_id;
    float x; /* in units of BOX_PITCH */
};

/* Returns a scene of boxes, and sets `ids` to their ids, each of which must find its box. */
static struct scene *build_named_boxes(const struct located_id *boxes, uint32_t count, GStrv *ids)
{
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    for (size_t i = 0; i < count; i++)
        add_box_object(&fixture, boxes[i].source_id, BOX_PITCH * boxes[i].x, 0);
    struct scene *scene = preprocess_fixture_build_scene(&fixture);
    *ids = g_new0(char *, count + 1);
    for (uint32_t i = 0; i < count; i++) {
        (*ids)[i] = scene_copy_object_id(scene, i + 1);
        assert_int_equal(scene_find_object(scene, (*ids)[i], &(struct error){0}), i + 1);
    }
    return scene;
}

/* Saved views store these suffixes, so they must never change. */
#define FIRST_ID "a#46557dc7"
#define SECOND_ID "a#d2215922"

static void test_duplicate_ids_become_unique(G_GNUC_UNUSED void **state)
{
    static const struct located_id boxes[] = {{"a", 0}, {"a", 1}, {"", 2}, {"x\ny", 3},
                                              {"b", 4}, {"b", 4}, {"b", 4}};
    g_auto(GStrv) ids = NULL;
    struct scene *scene = build_named_boxes(boxes, G_N_ELEMENTS(boxes), &ids);
    static const char *const expected_ids[] = {FIRST_ID, SECOND_ID, "object", "x y"};
    for (size_t i = 0; i < G_N_ELEMENTS(expected_ids); i++)
        assert_string_equal(ids[i], expected_ids[i]);
    struct error error;
    assert_int_equal(scene_find_object(scene, "a", &error), 0);
    assert_non_null(strstr(error.message, "needs a suffix, as in \"" FIRST_ID "\""));
    assert_int_equal(scene_find_object(scene, "a#00000001", &error), 0);
    assert_non_null(strstr(error.message, "no object"));
    scene_close(scene);
}

static void test_suffix_names_one_location_whatever_else_is_in_the_scene(G_GNUC_UNUSED void **state)
{
    static const struct {
        struct located_id boxes[3];
        uint32_t first_index, second_index; /* 0 if the id is unknown */
    } cases[] = {
        {{{"a", 7}, {"a", 1}, {"a", 0}}, 3, 2},
        {{{"b", 0}, {"c", 5}, {"a", 1}}, 0, 3},
        {{{"a", 0}, {"a", 1}, {FIRST_ID, 2}}, 3, 2}, /* a file's own id has precedence */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(GStrv) ids = NULL;
        struct scene *scene = build_named_boxes(cases[i].boxes, G_N_ELEMENTS(cases[i].boxes), &ids);
        assert_int_equal(scene_find_object(scene, FIRST_ID, &(struct error){0}), cases[i].first_index);
        assert_int_equal(scene_find_object(scene, SECOND_ID, &(struct error){0}), cases[i].second_index);
        scene_close(scene);
    }
}

static void test_outlier_in_a_mesh_gets_its_own_tile(G_GNUC_UNUSED void **state)
{
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    mesh_builder_add_box(&fixture.builder, ground_rect_make_centered(0, 0, 0.123F, 1), 0, 2,
                         surface_style_make_solid(GRAY));
    uint32_t last = 0;
    for (int k = 0; k < 3; k++)
        last = mesh_builder_add_vertex(&fixture.builder, vec3_make(-5e5F + (float)k, (float)(k % 2), 5.7e6F),
                                       NULL, GRAY);
    mesh_builder_add_triangle(&fixture.builder, last - 2, last - 1, last);
    struct scene *scene = preprocess_fixture_build_scene(&fixture);
    const struct scene_metadata *metadata = scene->metadata;
    assert_true(scene->tile_count == 2 && metadata->triangle_count == 13);
    assert_true(metadata->bounds.min[0] == -5e5 && metadata->bulk_bounds.min[0] == -0.123F &&
                metadata->origin[2] == 0);
    assert_non_null(strstr(scene->report, "outliers"));

    struct mesh_triangles triangles;
    const struct scene_tile *tile = scene->tiles;
    assert_true(mesh_triangles_decode(&triangles, tile->model,
                                      tile->model->instances[tile->first_instance].mesh, &(struct error){0}));
    assert_int_equal(triangles.triangle_count, 12);
    for (size_t i = 0; i < triangles.vertex_count; i++)
        assert_true(fabsf(triangles.positions[i][0]) == 0.123F);
    mesh_triangles_clear(&triangles);
    scene_close(scene);
}

static void test_large_model_is_cut_into_tiles(G_GNUC_UNUSED void **state)
{
    enum { INSTANCE_COUNT = 100000 };
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    mesh_builder_add_sphere(&fixture.builder, vec3_make(0, 0, 0), 1, 4, 0);
    preprocess_fixture_add_instances(&fixture, INSTANCE_COUNT, 2);
    struct scene *scene = preprocess_fixture_build_scene(&fixture);
    assert_true(scene->tile_count == 2 && scene->models->model->mesh_count == 1);
    assert_int_equal(scene->tiles[0].instance_count + scene->tiles[1].instance_count, INSTANCE_COUNT);
    assert_near(scene->tiles[0].bounds.max[0], scene->tiles[1].bounds.min[0], 0.01);
    assert_true(scene->tiles[0].has_seams);
    scene_close(scene);
}

static void test_tiles_of_a_compact_model_share_their_origin(G_GNUC_UNUSED void **state)
{
    struct preprocess_fixture fixture;
    preprocess_fixture_init(&fixture);
    mesh_builder_add_sphere(&fixture.builder, vec3_make(0, 0, 0), 1, 5, 0);
    preprocess_fixture_add_instances(&fixture, 64000, 0.2);
    struct scene *scene = preprocess_fixture_build_scene(&fixture);
    assert_true(scene->tile_count == 2 && !scene->tiles[0].has_seams);
    assert_memory_equal(scene->tiles[0].origin, scene->tiles[1].origin, sizeof scene->tiles->origin);
    scene_close(scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_object_borders_survive_simplification),
        cmocka_unit_test(test_lod_limit_keeps_a_hidden_object_separate),
        cmocka_unit_test(test_object_set_range_query_matches_linear_search),
        cmocka_unit_test(test_classes_are_not_merged_with_each_other),
        cmocka_unit_test(test_surface_of_several_objects_is_not_solid),
        cmocka_unit_test(test_duplicate_ids_become_unique),
        cmocka_unit_test(test_suffix_names_one_location_whatever_else_is_in_the_scene),
        cmocka_unit_test(test_outlier_in_a_mesh_gets_its_own_tile),
        cmocka_unit_test(test_large_model_is_cut_into_tiles),
        cmocka_unit_test(test_tiles_of_a_compact_model_share_their_origin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
