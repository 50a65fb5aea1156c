#include "server/import/readers/node_object.h"

#include "server/import/readers/json_getters.h"
#include "server/import/readers/object_classes.h"

/* These bound what a group adds to each of its descendants. */
#define MAX_INHERITED_BYTES 4096
#define MAX_GROUP_COUNT 8

/* Returns the attributes of `parent`, with its name appended to "groups". */
static json_t *inherit_attributes(const struct model_object *parent)
{
    bool is_inherited =
        parent->attributes && strnlen(parent->attributes, MAX_INHERITED_BYTES) < MAX_INHERITED_BYTES;
    json_t *attributes = is_inherited ? json_loads(parent->attributes, JSON_ALLOW_NUL, NULL) : NULL;
    attributes = attributes ? attributes : json_object();
    if (!json_is_array(json_object_get(attributes, "groups")))
        json_object_set_new(attributes, "groups", json_array());
    json_t *groups = json_object_get(attributes, "groups");
    json_array_append_new(groups, json_string(parent->id));
    if (json_array_size(groups) > MAX_GROUP_COUNT)
        json_array_remove(groups, 0);
    return attributes;
}

uint32_t node_object_add(struct model *model, const char *name, json_t *attributes, uint32_t parent)
{
    const struct model_object *group = parent != NO_OBJECT ? model_get_object(model, parent) : NULL;
    enum object_class object_class = object_classes_classify_node(name, attributes);
    if (group && object_class == OBJECT_OTHER)
        object_class = group->object_class;
    g_autoptr(json_t) merged = group ? inherit_attributes(group) : json_object();
    json_copy_attributes(merged, attributes);
    uint32_t handle = model_add_object(model, name, object_class, merged);
    model_get_object(model, handle)->is_glazing =
        object_classes_is_glazing_type(json_string_value(json_object_get(merged, "type")));
    return handle;
}
