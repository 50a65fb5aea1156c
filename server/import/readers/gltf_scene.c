/* Traverses the node hierarchy, with EXT_mesh_gpu_instancing. */
#include "server/import/readers/gltf.h"
#include "server/import/readers/node_object.h"

struct gltf_traversal {
    struct gltf_context *gltf;
    bool *visited; /* by node index */
};

/* What a node inherits. */
struct gltf_node_state {
    struct affine transform;
    uint32_t object; /* of the nearest named node */
    int depth;
};

static bool read_node_transform(const json_t *node, struct affine *transform, struct error *error)
{
    double translation[3] = {0, 0, 0};
    double rotation[4] = {0, 0, 0, 1};
    double scale[3] = {1, 1, 1};
    double columns[16] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};
    if (!json_get_numbers(node, "translation", 3, translation, error) ||
        !json_get_numbers(node, "rotation", 4, rotation, error) ||
        !json_get_numbers(node, "scale", 3, scale, error) ||
        !json_get_numbers(node, "matrix", 16, columns, error))
        return false;
    *transform = json_is_array(json_object_get(node, "matrix"))
                     ? affine_from_columns(columns)
                     : affine_from_trs(translation, rotation, scale);
    return true;
}

/* With EXT_instance_features, each instance is an object. */
static bool read_instance_features(struct gltf_context *gltf, const json_t *attributes,
                                   const json_t *feature_set, size_t count, struct gltf_accessor *ids,
                                   struct error *error)
{
    size_t attribute;
    *ids = (struct gltf_accessor){0};
    if (!json_convert_to_size(json_object_get(feature_set, "attribute"), &attribute))
        return true;
    g_autofree char *name = g_strdup_printf("_FEATURE_ID_%zu", attribute);
    return gltf_read_accessor(gltf, attributes, name, 1, 1, ids, error) &&
           (!ids->data || ids->count >= count ||
            REJECT_MODEL(error, "instance attribute %s has count %zu, expected %zu", name, ids->count,
                         count));
}

static bool add_gpu_instances(struct gltf_context *gltf, const json_t *node, const json_t *attributes,
                              struct mesh_instance base, struct error *error)
{
    static const char *const NAMES[] = {"TRANSLATION", "ROTATION", "SCALE"};
    static const size_t WIDTHS[] = {3, 4, 3};
    struct gltf_accessor accessors[3];
    size_t count = ABSENT;
    for (int i = 0; i < 3; i++) {
        if (!gltf_read_accessor(gltf, attributes, NAMES[i], WIDTHS[i], WIDTHS[i], &accessors[i], error))
            return false;
        if (accessors[i].data && count != ABSENT && count != accessors[i].count)
            return REJECT_MODEL(error, "instance attribute %s has count %zu, expected %zu", NAMES[i],
                                accessors[i].count, count);
        count = accessors[i].data ? accessors[i].count : count;
    }
    if (count == ABSENT)
        return import_add_instance(gltf->file, base, error);
    if (accessors[0].stride + accessors[1].stride + accessors[2].stride == 0)
        count = MIN(count, 1); /* without buffer data all instances are identical */
    if (count > MAX_INSTANCES)
        return REJECT_INSTANCE_COUNT(error);
    const json_t *feature_set =
        json_array_get(json_object_get(gltf_get_extension(node, "EXT_instance_features"), "featureIds"), 0);
    struct gltf_accessor feature_ids;
    if (!read_instance_features(gltf, attributes, feature_set, count, &feature_ids, error))
        return false;

    for (size_t instance = 0; instance < count; instance++) {
        double parts[3][4] = {{0, 0, 0}, {0, 0, 0, 1}, {1, 1, 1}};
        for (int i = 0; i < 3; i++) {
            float values[4] = {0};
            if (accessors[i].data)
                gltf_accessor_read_floats(&accessors[i], instance, values);
            for (size_t k = 0; k < accessors[i].width; k++)
                parts[i][k] = values[k];
        }
        struct mesh_instance added = base;
        added.file_from_mesh =
            affine_compose(base.file_from_mesh, affine_from_trs(parts[0], parts[1], parts[2]));
        float id = (float)instance;
        if (feature_ids.data)
            gltf_accessor_read_floats(&feature_ids, instance, &id);
        if (feature_set && id >= 0 && id < (float)INT32_MAX)
            added.object = gltf_get_feature_object(gltf, feature_set, (size_t)id);
        if (!import_add_instance(gltf->file, added, error))
            return false;
    }
    return true;
}

/* A mesh outside any named node is named after itself, and is an object if it has a name or attributes. The
 * attributes are the "extras" of the mesh, overridden by those of the node. */
static uint32_t get_node_object(struct gltf_context *gltf, const json_t *node, uint32_t parent)
{
    if (gltf->content->object != NO_OBJECT)
        return gltf->content->object;
    const json_t *name = json_object_get(node, "name");
    if (json_string_length(name) == 0 && parent != NO_OBJECT)
        return parent;
    size_t mesh_index = ABSENT;
    json_convert_to_size(json_object_get(node, "mesh"), &mesh_index);
    const json_t *mesh = json_array_get(json_object_get(gltf->document, "meshes"), mesh_index);
    if (json_string_length(name) == 0)
        name = json_object_get(mesh, "name");
    json_t *extras = json_object_get(node, "extras");
    if (json_string_length(name) == 0 && !(mesh && json_object_size(extras) > 0))
        return NO_OBJECT;
    g_autoptr(json_t) attributes = json_object();
    json_object_update(attributes, json_object_get(mesh, "extras"));
    json_object_update(attributes, extras);
    return node_object_add(gltf->file->import->model,
                           json_string_length(name) > 0 ? json_string_value(name) : "node", attributes,
                           parent);
}

static bool add_node_mesh(struct gltf_context *gltf, const json_t *node, const struct gltf_node_state *state,
                          struct error *error)
{
    size_t index = ABSENT;
    uint32_t mesh = NO_INDEX;
    if (!json_get_size(node, "mesh", &index, error) ||
        (index != ABSENT && !gltf_read_mesh(gltf, index, json_object_get(node, "weights"), &mesh, error)))
        return false;
    if (mesh == NO_INDEX)
        return true;
    if (json_object_get(node, "skin"))
        model_add_warning(gltf->file->import->model, "skinned meshes are drawn in their bind pose");
    const json_t *instancing = gltf_get_extension(node, "EXT_mesh_gpu_instancing");
    bool has_features = import_get_mesh(gltf->file->import, mesh)->parts[0].objects != NULL;
    struct mesh_instance instance = {mesh, state->transform,
                                     .object = has_features ? NO_OBJECT : state->object};
    return instancing
               ? add_gpu_instances(gltf, node, json_object_get(instancing, "attributes"), instance, error)
               : import_add_instance(gltf->file, instance, error);
}

static bool traverse_nodes(struct gltf_traversal *traversal, const json_t *list,
                           const struct gltf_node_state *parent, struct error *error)
{
    if (parent->depth > MAX_NODE_DEPTH)
        return REJECT_NESTING_DEPTH(error);
    for (size_t i = 0; i < json_array_size(list); i++) {
        size_t index;
        if (!json_convert_to_size(json_array_get(list, i), &index))
            return REJECT_MODEL(error, "item %zu of a node list must be a non-negative integer", i);
        const json_t *node = gltf_get_item(traversal->gltf, "nodes", index, error);
        if (!node)
            return false;
        if (traversal->visited[index])
            return REJECT_MODEL(error, "nodes[%zu] has two parents, or is its own ancestor", index);
        traversal->visited[index] = true;
        if (json_is_false(json_object_get(gltf_get_extension(node, "KHR_node_visibility"), "visible")))
            continue;

        struct affine transform;
        json_t *children = NULL;
        if (!read_node_transform(node, &transform, error) ||
            !json_get_array(node, "children", &children, error))
            return FAIL_WITH_PREFIX(error, "nodes[%zu]", index);
        struct gltf_node_state state = {affine_compose(parent->transform, transform),
                                        get_node_object(traversal->gltf, node, parent->object),
                                        parent->depth + 1};
        if (!add_node_mesh(traversal->gltf, node, &state, error))
            return FAIL_WITH_PREFIX(error, "nodes[%zu]", index);
        if (children && !traverse_nodes(traversal, children, &state, error))
            return false;
    }
    return true;
}

/* Returns the nodes that have no parent, for a file without "scenes". */
static json_t *find_root_nodes(const json_t *nodes)
{
    size_t count = json_array_size(nodes);
    g_autofree bool *is_child = g_new0(bool, count + 1);
    for (size_t i = 0; i < count; i++) {
        const json_t *children = json_object_get(json_array_get(nodes, i), "children");
        for (size_t k = 0, child; k < json_array_size(children); k++)
            if (json_convert_to_size(json_array_get(children, k), &child) && child < count)
                is_child[child] = true;
    }
    json_t *roots = json_array();
    for (size_t i = 0; i < count; i++)
        if (!is_child[i])
            json_array_append_new(roots, json_integer((json_int_t)i));
    return roots;
}

bool gltf_read_scene(struct gltf_context *gltf, struct error *error)
{
    json_t *nodes = NULL;
    json_t *scenes = NULL;
    size_t index = 0;
    if (!json_get_array(gltf->document, "nodes", &nodes, error) ||
        !json_get_array(gltf->document, "scenes", &scenes, error) ||
        !json_get_size(gltf->document, "scene", &index, error))
        return false;
    g_autoptr(json_t) parentless = json_array_size(scenes) ? NULL : find_root_nodes(nodes);
    json_t *roots = parentless;
    if (!parentless) {
        const json_t *scene = gltf_get_item(gltf, "scenes", index, error);
        if (!scene || !json_get_array(scene, "nodes", &roots, error))
            return false;
    }
    g_autofree bool *visited = g_new0(bool, json_array_size(nodes) + 1);
    return traverse_nodes(&(struct gltf_traversal){gltf, visited}, roots,
                          &(struct gltf_node_state){AFFINE_IDENTITY, NO_OBJECT, 0}, error);
}
