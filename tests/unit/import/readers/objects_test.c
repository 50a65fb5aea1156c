/* The ids, classes, attributes and glass of objects in BIM and CAD models. */
#include "tests/support/reader_fixture.h"

#include "server/import/readers/import_context.h"

#define TRIANGLE "v 0 0 0\nv 1 0 0\nv 0 1 0\nf -3 -2 -1\n"

static const struct model *get_elements_model(void)
{
    static const struct model *model;
    if (!model)
        model = read_model_text("elements.ifc", load_sample("../support/samples/elements.ifc"));
    return model;
}

/* Counts the triangles of the object `id` whose material has exactly `material_flags`. */
static size_t count_triangles(const struct model *model, const char *id, uint32_t material_flags)
{
    size_t count = 0;
    for (size_t i = 0; i < model->instances->len; i++) {
        const struct model_instance *instance = &g_array_index(model->instances, struct model_instance, i);
        if (g_str_equal(model_get_object(model, instance->object)->id, id) &&
            get_part_material(model, instance->mesh, 0)->flags == material_flags)
            count += get_model_part(model, instance->mesh, 0)->triangle_count;
    }
    return count;
}

static void test_ifc_products_have_related_attributes(void **state G_GNUC_UNUSED)
{
    assert_object_exists(get_elements_model(), "slab", OBJECT_BUILDING,
                         "{\"type\":\"IfcSlab\",\"predefined_type\":\"ROOF\",\"type_name\":\"Tiles\","
                         "\"parent_id\":\"roof\",\"parent_type\":\"IfcRoof\",\"parent_name\":\"Main roof\","
                         "\"container\":\"Level 2\",\"storey\":\"Level 2\",\"building\":\"House\","
                         "\"materials\":[\"Glass wool\"],\"Pset_SlabCommon.IsExternal\":false,"
                         "\"Pset_SlabCommon.PitchAngle\":22.5}");
    assert_object_exists(get_elements_model(), "table", OBJECT_BUILDING,
                         "\"container\":\"Kitchen\",\"storey\":\"Level 2\"");
}

static void test_ifc_glass_is_detected(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *id;
        size_t glass_count, opaque_count;
    } CASES[] = {{"unstyled window", 12, 24}, {"bay window", 12, 0}, {"opaque window", 0, 12},
                 {"glass plate", 12, 0},      {"slab", 0, 12},       {"table", 0, 12}};
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        assert_int_equal(count_triangles(get_elements_model(), CASES[i].id, MATERIAL_GLASS),
                         CASES[i].glass_count);
        assert_int_equal(count_triangles(get_elements_model(), CASES[i].id, 0), CASES[i].opaque_count);
    }
}

static void test_ifc_virtual_shapes_are_omitted(void **state G_GNUC_UNUSED)
{
    const struct model *model = get_elements_model();
    assert_int_equal(count_triangles(model, "door", 0), 12);
    assert_int_equal(count_triangles(model, "only reference", 0), 12);
    assert_int_equal(count_triangles(model, "only clearance", 0), 0);
    assert_int_equal(count_triangles(model, "void", 0), 0);
    assert_int_equal(count_triangles(model, "space", 0), 0);
    assert_near(measure_model(model, NO_INDEX).min[0], -2, 1e-4);
    assert_near(measure_model(model, NO_INDEX).max[2], 1.5, 1e-4);
    assert_report_contains(model, "\"warnings\":[]");
}

static void test_generic_ifc_elements_are_classified_by_name(void **state G_GNUC_UNUSED)
{
    const struct model *model = get_elements_model();
    assert_object_exists(model, "maple", OBJECT_VEGETATION, "");
    assert_object_exists(model, "toposolid", OBJECT_TERRAIN, "");
    assert_object_exists(model, "canopy", OBJECT_BUILDING, "");
    assert_object_exists(model, "lime", OBJECT_VEGETATION, "");
    assert_object_exists(model, "hill", OBJECT_TERRAIN, "");
}

static void test_gltf_nodes_inherit_from_groups(void **state G_GNUC_UNUSED)
{
    g_autofree char *text = g_strdelimit(
        g_strdup("{'asset':{'version':'2.0'},'nodes':["
                 "{'name':'House','extras':{'phase':1,'level':0},'children':[1]},"
                 "{'name':'Level 2','extras':{'level':2},'children':[2]},"
                 "{'name':'Wall','mesh':0,'extras':{'size':[1,2.5]}},{'mesh':0,'extras':{'row':7}}],"
                 "'meshes':[{'extras':{'maker':'x'},'primitives':[{'attributes':{'POSITION':0}}]}],"
                 "'accessors':[{'bufferView':0,'componentType':5126,'count':3,'type':'VEC3'}],"
                 "'bufferViews':[{'buffer':0,'byteLength':36}],'buffers':[{'uri':'a.bin','byteLength':36}]}"),
        "'", '"');
    write_scratch_file("a.bin", (float[]){0, 0, 0, 1, 0, 0, 0, 1, 0}, 9 * sizeof(float));
    const struct model *model = read_model_text("a.gltf", text);
    assert_object_exists(
        model, "Wall", OBJECT_BUILDING,
        "{\"phase\":1,\"level\":2,\"groups\":[\"House\",\"Level 2\"],\"maker\":\"x\",\"size\":[1,2.5]}");
    assert_object_exists(model, "node", OBJECT_OTHER, "\"row\":7");
}

static void test_obj_objects_inherit_from_groups(void **state G_GNUC_UNUSED)
{
    const struct model *model =
        read_model_text("a.obj", "g Site Trees\no a\n" TRIANGLE "o b\n" TRIANGLE "o c\ng Roofs\n" TRIANGLE
                                 "g Trees\ng\no d\n" TRIANGLE);
    assert_object_exists(model, "b", OBJECT_VEGETATION, "{\"groups\":[\"Site Trees\"]}");
    assert_object_exists(model, "c", OBJECT_OTHER, "{\"groups\":[\"Roofs\"]}");
    assert_object_exists(model, "d", OBJECT_OTHER, "");
}

static void test_fbx_user_properties_are_attributes(void **state G_GNUC_UNUSED)
{
    const char *text =
        replace_text(load_sample("assimp_input_seeds/hidden.fbx"), "\"bool\", \"\", \"\",0",
                     "\"bool\", \"\", \"\",1\nP: \"Storey\", \"KString\", \"\", \"U\", \"Level 2\"\n"
                     "P: \"DefaultAttributeIndex\", \"int\", \"Integer\", \"\",0\n"
                     "P: \"Width\", \"double\", \"Number\", \"U\",0.3");
    assert_object_exists(read_model_text("a.fbx", text), "m1", OBJECT_OTHER,
                         "{\"Storey\":\"Level 2\",\"Width\":0.3}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_ifc_products_have_related_attributes),
        cmocka_unit_test(test_ifc_glass_is_detected),
        cmocka_unit_test(test_ifc_virtual_shapes_are_omitted),
        cmocka_unit_test(test_generic_ifc_elements_are_classified_by_name),
        cmocka_unit_test(test_gltf_nodes_inherit_from_groups),
        cmocka_unit_test(test_obj_objects_inherit_from_groups),
        cmocka_unit_test(test_fbx_user_properties_are_attributes),
    };
    return cmocka_run_group_tests(tests, reader_fixture_set_up, reader_fixture_tear_down);
}
