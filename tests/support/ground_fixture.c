#include "tests/support/ground_fixture.h"

#include "server/scene/ground_relief.h"

void add_box(struct preprocess_fixture *fixture, struct ground_rect rect, float bottom, float top)
{
    mesh_builder_add_box(&fixture->builder, rect, bottom, top, surface_style_make_solid(GRAY));
}

double get_ground_height(const struct scene *scene, double x, double z)
{
    const struct scene_metadata *metadata = scene->metadata;
    assert_false(metadata->has_ground);
    return metadata->ground_relief ? ground_relief_get_height(metadata->ground_relief, x, z)
                                   : metadata->ground_height;
}

void assert_level_ground(struct scene *scene, double expected_height)
{
    assert_false(scene->metadata->has_ground);
    assert_null(scene->metadata->ground_relief);
    assert_near(scene->metadata->ground_height, expected_height, 1e-3);
    scene_close(scene);
}

void finish_object(struct preprocess_fixture *fixture, enum object_class object_class)
{
    preprocess_fixture_add_instances(fixture, 1, 0);
    GArray *instances = fixture->model.instances;
    g_array_index(instances, struct model_instance, instances->len - 1).object =
        model_add_object(&fixture->model, "object", object_class, NULL);
}

void add_tree(struct preprocess_fixture *fixture, float x, float base_height, float z)
{
    add_box(fixture, ground_rect_make_centered(x, z, 0.2F, 0.2F), base_height, base_height + 4);
    mesh_builder_add_sphere(&fixture->builder, vec3_make(x, base_height + 6, z), 3, 4, 0);
    finish_object(fixture, OBJECT_VEGETATION);
}
