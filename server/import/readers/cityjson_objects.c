/* Groups city objects with their children, selects geometries by LOD, and instantiates geometry templates. */
#include "server/import/readers/cityjson.h"
#include "server/import/readers/object_classes.h"

#define NO_SURFACES (-1.0) /* the LOD of a geometry without surfaces */

struct cityjson_object {
    struct json_slice id, geometries, attributes, parent_id;
    char type[48];
    double lod;       /* the maximum over `geometries` */
    double lower_lod; /* the next lower one, or 0 */
    bool is_solid;    /* at `lod` */
    struct cityjson_object *first_child, *next_sibling;
    bool has_parent, is_visited;
};

/* A top-level object, while it and its descendants are read. */
struct cityjson_root {
    struct cityjson_context *city;
    const struct cityjson_arrays *lists;
    uint32_t handle;
};

static double parse_lod(const json_t *lod)
{
    double value =
        json_is_string(lod) ? g_ascii_strtod(json_string_value(lod), NULL) : json_number_value(lod);
    return value > 0 ? value : 0;
}

static const json_t *find_template(const struct cityjson_context *city, const json_t *index,
                                   struct error *error)
{
    size_t position;
    const json_t *template =
        json_convert_to_size(index, &position) ? json_array_get(city->templates, position) : NULL;
    if (!template)
        error_set(error, ERROR_MODEL, "\"template\" must be an index below the template count %zu",
                  json_array_size(city->templates));
    return template;
}

/* Does not parse "boundaries", because most geometries in a file with several LODs are skipped. */
struct geometry_summary {
    double lod;
    bool is_instance, is_solid;
};

static bool summarize_geometry(const struct cityjson_context *city, struct json_slice geometry,
                               struct geometry_summary *summary, struct error *error)
{
    struct json_slice members[3];
    if (!json_slice_get_members(geometry, (const char *[]){"type", "lod", "template", NULL}, members))
        return REJECT_MODEL(error, "a geometry is not a valid JSON object");
    bool is_instance = json_slice_equals_string(members[0], "GeometryInstance");
    g_autoptr(json_t) own_type = json_slice_parse(members[0], error);
    g_autoptr(json_t) detail = own_type ? json_slice_parse(members[is_instance ? 2 : 1], error) : NULL;
    const json_t *template = detail && is_instance ? find_template(city, detail, error) : NULL;
    if (!detail || (is_instance && !template))
        return false;
    const char *type = json_string_value(template ? json_object_get(template, "type") : own_type);
    int depth = cityjson_get_surface_depth(type);
    *summary = (struct geometry_summary){
        depth > 0 ? parse_lod(template ? json_object_get(template, "lod") : detail) : NO_SURFACES,
        is_instance, depth > 1};
    return depth >= 0 || REJECT_MODEL(error, "\"%.50s\" is not a geometry type", type ? type : "");
}

/* Returns the template's struct mesh_instance array, which `city` owns. */
static const GArray *get_or_build_template(struct cityjson_context *city, const json_t *template,
                                           const char *object_type, struct error *error)
{
    GArray *meshes = g_hash_table_lookup(city->built_templates, template);
    if (meshes)
        return meshes;
    struct model_file *file = city->material_table.file;
    g_autoptr(surface_builder_t) builder = surface_builder_create(file, SPACE_LOCAL, 0);
    struct surface_list surfaces;
    surface_list_init(&surfaces);
    bool ok = cityjson_add_surfaces(city, &surfaces, template, object_type, &city->template_lists, error) &&
              surface_list_flush(&surfaces, file->import->model, builder, NO_OBJECT, error);
    surface_list_destroy(&surfaces);
    meshes = g_array_new(FALSE, FALSE, sizeof(struct mesh_instance));
    surface_builder_finish(builder, meshes);
    g_hash_table_insert(city->built_templates, (void *)template, meshes);
    return ok ? meshes : NULL;
}

static bool add_template_instance(const struct cityjson_root *root, const json_t *instance,
                                  const char *object_type, struct error *error)
{
    const GArray *vertices = root->lists->vertices;
    const json_t *template = find_template(root->city, json_object_get(instance, "template"), error);
    double matrix[16] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};
    size_t vertex;
    if (!template || !json_get_numbers(instance, "transformationMatrix", 16, matrix, error))
        return false;
    if (!json_convert_to_size(json_array_get(json_object_get(instance, "boundaries"), 0), &vertex) ||
        vertex >= vertices->len)
        return REJECT_MODEL(error,
                            "an instance's \"boundaries\" must contain an index below the vertex count %u",
                            vertices->len);
    const GArray *meshes = get_or_build_template(root->city, template, object_type, error);
    if (!meshes)
        return FAIL_WITH_PREFIX(error, "template");
    return import_add_template_instances(root->city->material_table.file, meshes, matrix,
                                         &g_array_index(vertices, double, 3 * vertex), root->handle, error);
}

static bool has_appearance(struct json_slice geometry)
{
    struct json_slice members[3];
    json_slice_get_members(geometry, (const char *[]){"semantics", "material", "texture", NULL}, members);
    return members[0].length + members[1].length + members[2].length > 0;
}

/* Those with an appearance come first, so that they are kept if another one repeats them. */
static bool list_geometries(const struct cityjson_context *city, const struct cityjson_object *object,
                            double lod, GArray *geometries, struct error *error)
{
    size_t preferred_count = 0;
    for (struct json_scanner list = json_scan_array(object->geometries); json_scanner_advance(&list);) {
        struct geometry_summary summary = {0};
        if (!summarize_geometry(city, list.value, &summary, error))
            return false;
        if (summary.lod == lod && (lod == object->lod || !summary.is_instance))
            g_array_append_val(geometries, list.value);
    }
    struct json_slice *slices = (struct json_slice *)geometries->data;
    for (size_t i = 0; geometries->len > 1 && i < geometries->len; i++) {
        struct json_slice slice = slices[i];
        if (has_appearance(slice)) {
            slices[i] = slices[preferred_count];
            slices[preferred_count++] = slice;
        }
    }
    return true;
}

static bool add_geometries(const struct cityjson_root *root, const struct cityjson_object *object, double lod,
                           struct error *error)
{
    struct surface_list *surfaces = &root->city->surfaces;
    g_autoptr(GArray) geometries = g_array_new(FALSE, FALSE, sizeof(struct json_slice));
    if (!list_geometries(root->city, object, lod, geometries, error))
        return false;
    struct surface_range first = {surfaces->records->len, surfaces->records->len};
    for (size_t i = 0; i < geometries->len; i++) {
        g_autoptr(json_t) geometry = json_slice_parse(g_array_index(geometries, struct json_slice, i), error);
        if (!geometry)
            return FAIL_WITH_PREFIX(error, "a geometry");
        first.end = surfaces->records->len;
        bool is_instance =
            !g_strcmp0(json_string_value(json_object_get(geometry, "type")), "GeometryInstance");
        if (is_instance
                ? !add_template_instance(root, geometry, object->type, error)
                : !cityjson_add_surfaces(root->city, surfaces, geometry, object->type, root->lists, error))
            return false;
        if (i < MAX_REPRESENTATIONS)
            surface_list_drop_duplicate(surfaces, first);
    }
    return true;
}

/* Adds those that `parts`, which are the last surfaces, do not supersede. */
static bool add_own_geometries(const struct cityjson_root *root, const struct cityjson_object *object,
                               struct surface_range parts, double part_lod, struct error *error)
{
    struct surface_list *surfaces = &root->city->surfaces;
    if (!add_geometries(root, object, object->lod, error))
        return false;
    surface_list_drop_superseded(surfaces, parts, part_lod, object->lod);

    /* A building's highest LOD may be only a facade or a roof. */
    struct surface_range detailed = {parts.first, surfaces->records->len};
    if (object->lower_lod < 1 || object->is_solid || detailed.end == parts.end ||
        object_classes_classify_type(object->type) != OBJECT_BUILDING)
        return true;
    if (!add_geometries(root, object, object->lower_lod, error))
        return false;
    surface_list_drop_superseded(surfaces, detailed, object->lod, object->lower_lod);
    return true;
}

static bool add_subtree(const struct cityjson_root *root, struct cityjson_object *object, int depth,
                        struct error *error);

/* Adds either the parts of `object` or its other children. Raises `max_lod` to the highest LOD among them. */
static bool add_children(const struct cityjson_root *root, const struct cityjson_object *object,
                         bool are_parts, int depth, double *max_lod, struct error *error)
{
    for (struct cityjson_object *child = object->first_child; child; child = child->next_sibling) {
        if (child->is_visited || g_str_has_suffix(child->type, "Part") != are_parts)
            continue;
        if (!add_subtree(root, child, depth + 1, error))
            return false;
        *max_lod = MAX(*max_lod, child->lod);
    }
    return true;
}

static bool add_subtree(const struct cityjson_root *root, struct cityjson_object *object, int depth,
                        struct error *error)
{
    if (depth > MAX_NODE_DEPTH)
        return REJECT_NESTING_DEPTH(error);
    object->is_visited = true;
    struct surface_list *surfaces = &root->city->surfaces;
    struct surface_range parts = {.first = surfaces->records->len};
    double part_lod = NO_SURFACES;
    if (!add_children(root, object, true, depth, &part_lod, error))
        return false;
    parts.end = surfaces->records->len;
    bool is_footprint = object->lod < 1 && part_lod > object->lod;
    if (object->lod != NO_SURFACES && !is_footprint && !object_classes_is_virtual_type(object->type) &&
        !add_own_geometries(root, object, parts, part_lod, error))
        return FAIL_WITH_PREFIX(error, "object %.*s", (int)MIN(object->id.length, 100), object->id.text);
    return add_children(root, object, false, depth, &part_lod, error);
}

static bool add_root(struct cityjson_context *city, struct cityjson_object *object,
                     const struct cityjson_arrays *lists, struct error *error)
{
    struct model *model = city->material_table.file->import->model;
    g_autoptr(json_t) id = json_slice_parse(object->id, &(struct error){0});
    g_autoptr(json_t) source = json_slice_parse(object->attributes, &(struct error){0});
    g_autoptr(json_t) attributes =
        json_pack("{s:s*}", "type", g_utf8_validate(object->type, -1, NULL) ? object->type : NULL);
    json_copy_attributes(attributes, source);
    struct cityjson_root root = {city, lists,
                                 model_add_object(model, json_string_value(id),
                                                  object_classes_classify_type(object->type), attributes)};
    if (!add_subtree(&root, object, 0, error))
        return false;
    return surface_list_flush(&city->surfaces, model, city->builder, root.handle, error) ||
           FAIL_WITH_PREFIX(error, "object %.*s", (int)MIN(object->id.length, 100), object->id.text);
}

static bool scan_object(const struct cityjson_context *city, struct json_slice text,
                        struct cityjson_object *object, struct error *error)
{
    struct json_slice members[4];
    if (!json_slice_get_members(text, (const char *[]){"type", "geometry", "parents", "attributes", NULL},
                                members))
        return REJECT_MODEL(error, "not a valid JSON object");
    if (members[0].length > 2)
        memcpy(object->type, members[0].text + 1, MIN(members[0].length - 2, sizeof object->type - 1));
    object->geometries = members[1];
    object->attributes = members[3];
    struct json_scanner parents = json_scan_array(members[2]);
    if (json_scanner_advance(&parents))
        object->parent_id = parents.value;
    struct json_scanner list = json_scan_array(object->geometries);
    while (json_scanner_advance(&list)) {
        struct geometry_summary summary = {0};
        if (!summarize_geometry(city, list.value, &summary, error))
            return false;
        if (summary.lod != object->lod)
            object->lower_lod = MAX(object->lower_lod, MIN(summary.lod, object->lod));
        if (summary.lod >= object->lod)
            object->is_solid = summary.is_solid || (summary.lod == object->lod && object->is_solid);
        object->lod = MAX(object->lod, summary.lod);
    }
    return !list.malformed || REJECT_MODEL(error, "\"geometry\" is not a valid JSON array");
}

/* The members of a group remain objects of their own. */
static void link_children(struct cityjson_object *objects, size_t count)
{
    g_autoptr(GHashTable) by_id = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < count; i++)
        if (!g_str_equal(objects[i].type, "CityObjectGroup"))
            g_hash_table_insert(by_id, g_strndup(objects[i].id.text, objects[i].id.length), &objects[i]);
    for (size_t i = count; i-- > 0;) {
        g_autofree char *parent_id = g_strndup(objects[i].parent_id.text, objects[i].parent_id.length);
        struct cityjson_object *parent = parent_id ? g_hash_table_lookup(by_id, parent_id) : NULL;
        if (parent) {
            objects[i].has_parent = true;
            objects[i].next_sibling = parent->first_child;
            parent->first_child = &objects[i];
        }
    }
}

bool cityjson_add_objects(struct cityjson_context *city, struct json_slice text,
                          const struct cityjson_arrays *lists, struct error *error)
{
    g_autoptr(GArray) array = g_array_new(FALSE, FALSE, sizeof(struct cityjson_object));
    struct json_scanner members = json_scan_object(text);
    while (json_scanner_advance(&members)) {
        struct cityjson_object object = {.id = members.key, .lod = NO_SURFACES};
        if (!scan_object(city, members.value, &object, error))
            return FAIL_WITH_PREFIX(error, "object %.*s", (int)MIN(object.id.length, 100), object.id.text);
        g_array_append_val(array, object);
    }
    if (members.malformed)
        return REJECT_MODEL(error, "\"CityObjects\" is not a valid JSON object");
    struct cityjson_object *objects = (struct cityjson_object *)array->data;
    link_children(objects, array->len);
    /* The second pass finds the objects whose parents form a cycle. */
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < array->len; i++)
            if (!objects[i].is_visited && (pass == 1 || !objects[i].has_parent) &&
                !add_root(city, &objects[i], lists, error))
                return false;
    return true;
}
