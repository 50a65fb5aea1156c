/* Resolves xlinks and appearances, selects each feature's highest LOD, and builds the meshes. */
#include "server/import/readers/citygml.h"
#include "server/import/readers/location_id.h"
#include "server/import/readers/object_classes.h"
#include "server/import/readers/surface_list.h"

#define MAX_LINK_DEPTH 32
#define MAX_VISITS_PER_ITEM 64 /* on average; bounds what nested xlinks expand to */
#define MIN_VISIT_BUDGET 1000000

struct citygml_builder {
    struct citygml_document *document;
    struct city_material_table material_table;
    GHashTable *templates; /* struct citygml_range, as a pointer, to a GArray of struct mesh_instance */
    uint32_t last_stamp;
    size_t remaining_visits;
    size_t unresolved_count;
    struct bounds reference_points; /* of the current object's implicit geometries */
};

/* The destination of an object's or a template's polygons. */
struct citygml_output {
    struct surface_list *surfaces;
    uint32_t object; /* NO_OBJECT in a template */
    uint32_t stamp;
    size_t shared_count; /* the polygons that were reached again */
};

/* What a geometry passes down to its items. */
struct citygml_traversal {
    const char *feature_type, *surface_type;
    bool is_reversed;
    int depth;
};

static struct citygml_item *get_item(const struct citygml_builder *builder, size_t index)
{
    return &g_array_index(builder->document->items, struct citygml_item, index);
}

static bool find_range(const struct citygml_document *document, citygml_id id, struct citygml_range *range)
{
    size_t position = GPOINTER_TO_UINT(g_hash_table_lookup(document->range_by_id, id));
    if (position > 0)
        *range = g_array_index(document->item_ranges, struct citygml_range, position - 1);
    return position > 0;
}

static bool reserve_visits(struct citygml_builder *builder, struct citygml_range range, struct error *error)
{
    if (range.end - range.first > builder->remaining_visits)
        return error_set(error, ERROR_LIMIT, "the xlinks expand to more than %d times the geometry",
                         MAX_VISITS_PER_ITEM);
    builder->remaining_visits -= range.end - range.first;
    return true;
}

static bool assign_materials(struct citygml_builder *builder, struct error *error)
{
    const GArray *targets = builder->document->material_targets;
    for (size_t i = 0; i < targets->len; i++) {
        const struct citygml_material_target *target =
            &g_array_index(targets, struct citygml_material_target, i);
        struct citygml_range range = {0, 0};
        find_range(builder->document, target->id, &range);
        if (!reserve_visits(builder, range, error))
            return false;
        for (uint32_t k = range.first; k < range.end; k++)
            if (get_item(builder, k)->material == 0)
                get_item(builder, k)->material = target->material;
    }
    return true;
}

static const struct citygml_ring_texture *find_texture(const struct citygml_document *document, uint32_t ring)
{
    citygml_id id = g_array_index(document->rings, struct citygml_ring, ring).id;
    return id ? g_hash_table_lookup(document->texture_by_ring, id) : NULL;
}

static void add_polygon(struct citygml_builder *builder, const struct citygml_item *item,
                        struct citygml_traversal traversal, struct surface_list *surfaces)
{
    const struct citygml_document *document = builder->document;
    struct city_appearance appearance = {traversal.feature_type, traversal.surface_type, .color = NULL};
    const struct citygml_ring_texture *outer_texture = find_texture(document, item->rings.first);
    if (outer_texture) {
        appearance.image = outer_texture->image;
        appearance.wrap_mode = outer_texture->wrap_mode;
    }
    if (item->material) {
        const struct citygml_material *material =
            &g_array_index(document->materials, struct citygml_material, item->material - 1);
        appearance.color = material->color;
        appearance.transparency = material->transparency;
    }
    surface_list_begin_surface(surfaces, city_get_or_add_material(&builder->material_table, &appearance));
    for (uint32_t r = item->rings.first; r < item->rings.end; r++) {
        struct citygml_range points = g_array_index(document->rings, struct citygml_ring, r).points;
        const struct citygml_ring_texture *texture = outer_texture ? find_texture(document, r) : NULL;
        size_t count = points.end - points.first;
        surface_list_begin_ring(surfaces);
        for (size_t i = 0; i < count; i++) {
            size_t k = traversal.is_reversed != item->is_reversed ? count - 1 - i : i;
            bool has_uv = texture && texture->uvs.first + k < texture->uvs.end;
            surface_list_add_point(surfaces, &g_array_index(document->points, double, 3 * (points.first + k)),
                                   has_uv ? &g_array_index(document->uvs, float, 2 * (texture->uvs.first + k))
                                          : NULL);
        }
    }
}

static bool add_items(struct citygml_builder *builder, struct citygml_range range,
                      struct citygml_traversal traversal, struct citygml_output *output, struct error *error);

/* Returns the template's struct mesh_instance array, which `builder` owns. */
static const GArray *get_or_build_template(struct citygml_builder *builder, struct citygml_range range,
                                           struct citygml_traversal traversal, struct error *error)
{
    if (range.end == range.first + 1 && get_item(builder, range.first)->kind == ITEM_LINK)
        find_range(builder->document, get_item(builder, range.first)->target, &range);
    void *key = GSIZE_TO_POINTER((size_t)range.first << 32 | range.end);
    GArray *meshes = g_hash_table_lookup(builder->templates, key);
    if (meshes)
        return meshes;
    struct model_file *file = builder->document->file;
    g_autoptr(surface_builder_t) mesh_builder = surface_builder_create(file, SPACE_LOCAL, 0);
    struct surface_list surfaces;
    surface_list_init(&surfaces);
    bool ok = add_items(builder, range, traversal,
                        &(struct citygml_output){&surfaces, NO_OBJECT, ++builder->last_stamp, 0}, error) &&
              surface_list_flush(&surfaces, file->import->model, mesh_builder, NO_OBJECT, error);
    surface_list_destroy(&surfaces);
    meshes = g_array_new(FALSE, FALSE, sizeof(struct mesh_instance));
    surface_builder_finish(mesh_builder, meshes);
    g_hash_table_insert(builder->templates, key, meshes);
    return ok ? meshes : NULL;
}

static bool add_implicit_geometry(struct citygml_builder *builder, const struct citygml_implicit *implicit,
                                  struct citygml_traversal traversal, uint32_t object, struct error *error)
{
    bounds_add_point(&builder->reference_points, implicit->reference_point);
    const GArray *meshes = get_or_build_template(builder, implicit->items, traversal, error);
    return meshes && import_add_template_instances(builder->document->file, meshes, implicit->matrix,
                                                   implicit->reference_point, object, error);
}

static bool follow_link(struct citygml_builder *builder, const struct citygml_item *link,
                        struct citygml_traversal traversal, struct citygml_output *output,
                        struct error *error)
{
    struct citygml_range target;
    traversal.is_reversed ^= link->is_reversed;
    if (++traversal.depth > MAX_LINK_DEPTH)
        return REJECT_MODEL(error, "xlinks are cyclic, or nested deeper than %d", MAX_LINK_DEPTH);
    if (find_range(builder->document, link->target, &target))
        return add_items(builder, target, traversal, output, error);
    builder->unresolved_count++;
    return true;
}

static bool add_items(struct citygml_builder *builder, struct citygml_range range,
                      struct citygml_traversal traversal, struct citygml_output *output, struct error *error)
{
    if (!reserve_visits(builder, range, error))
        return false;
    bool is_virtual = object_classes_is_virtual_type(traversal.surface_type);
    for (uint32_t i = range.first; i < range.end; i++) {
        struct citygml_item *item = get_item(builder, i);
        if (item->kind == ITEM_LINK) {
            if (!follow_link(builder, item, traversal, output, error))
                return false;
        } else if (item->kind == ITEM_IMPLICIT) {
            const struct citygml_implicit *implicit =
                &g_array_index(builder->document->implicits, struct citygml_implicit, item->implicit);
            if (output->object != NO_OBJECT &&
                !add_implicit_geometry(builder, implicit, traversal, output->object, error))
                return false;
            i = implicit->items.end - 1;
        } else if (item->visit_stamp == output->stamp) {
            output->shared_count++;
        } else {
            item->visit_stamp = output->stamp;
            if (!is_virtual && item->rings.first < item->rings.end)
                add_polygon(builder, item, traversal, output->surfaces);
        }
    }
    return true;
}

static const struct citygml_geometry *get_geometry(const struct citygml_builder *builder, uint32_t index)
{
    return index == NO_INDEX ? NULL
                             : &g_array_index(builder->document->geometries, struct citygml_geometry, index);
}

static const struct citygml_feature *get_feature(const struct citygml_builder *builder, uint32_t index)
{
    return index == NO_INDEX ? NULL
                             : &g_array_index(builder->document->features, struct citygml_feature, index);
}

static bool is_geometry_physical(const struct citygml_feature *feature,
                                 const struct citygml_geometry *geometry)
{
    return geometry->surface_type || !object_classes_is_virtual_type(feature->type);
}

/* Returns the highest LOD under `limit`, or -1 if the feature has no such geometry. */
static int find_highest_lod(const struct citygml_builder *builder, const struct citygml_feature *feature,
                            int limit)
{
    int lod = -1;
    for (const struct citygml_geometry *geometry = get_geometry(builder, feature->first_geometry); geometry;
         geometry = get_geometry(builder, geometry->next))
        if (is_geometry_physical(feature, geometry) && geometry->lod < limit)
            lod = MAX(lod, geometry->lod);
    return lod;
}

/* Thematic surfaces come first, because a solid usually refers to the same polygons or repeats them. */
static bool add_geometries(struct citygml_builder *builder, const struct citygml_feature *feature, int lod,
                           struct citygml_output *output, struct error *error)
{
    struct surface_range kept = {.first = output->surfaces->records->len};
    size_t representation_count = 0;
    for (int pass = 0; pass < 2; pass++) {
        for (const struct citygml_geometry *geometry = get_geometry(builder, feature->first_geometry);
             geometry; geometry = get_geometry(builder, geometry->next)) {
            if (geometry->lod != lod || (geometry->surface_type == NULL) != pass ||
                !is_geometry_physical(feature, geometry))
                continue;
            kept.end = output->surfaces->records->len;
            output->shared_count = 0;
            if (!add_items(builder, geometry->items,
                           (struct citygml_traversal){feature->type, geometry->surface_type, false, 0},
                           output, error))
                return false;
            if (pass == 1 && output->shared_count == 0 && representation_count++ < MAX_REPRESENTATIONS)
                surface_list_drop_duplicate(output->surfaces, kept);
        }
    }
    return true;
}

/* The recursion is bounded by XML_MAX_DEPTH. */
static bool add_feature(struct citygml_builder *builder, const struct citygml_feature *feature,
                        struct citygml_output *output, struct error *error)
{
    struct surface_range children = {.first = output->surfaces->records->len};
    int part_lod = -1;
    for (const struct citygml_feature *child = get_feature(builder, feature->first_child); child;
         child = get_feature(builder, child->next_sibling)) {
        if (!add_feature(builder, child, output, error))
            return false;
        /* CityGML 3.0 divides a road into sections and traffic spaces. */
        if (g_str_has_suffix(child->type, "Part") || g_str_has_suffix(child->type, "Space") ||
            g_str_has_suffix(child->type, "ection"))
            part_lod = MAX(part_lod, find_highest_lod(builder, child, INT_MAX));
    }
    children.end = output->surfaces->records->len;
    int lod = find_highest_lod(builder, feature, INT_MAX);
    if (!add_geometries(builder, feature, lod, output, error))
        return false;
    surface_list_drop_superseded(output->surfaces, children, part_lod, lod);

    /* A building's highest LOD may be only a facade or a roof. The lower one adds no instances. */
    int lower_lod = find_highest_lod(builder, feature, lod);
    struct surface_range detailed = {children.first, output->surfaces->records->len};
    if (lower_lod < 1 || detailed.end == children.end ||
        object_classes_classify_type(feature->type) != OBJECT_BUILDING)
        return true;
    if (!add_geometries(builder, feature, lower_lod,
                        &(struct citygml_output){output->surfaces, NO_OBJECT, ++builder->last_stamp, 0},
                        error))
        return false;
    surface_list_drop_superseded(output->surfaces, detailed, lod, lower_lod);
    return true;
}

static void assign_location_id(const struct citygml_builder *builder, const struct citygml_feature *feature,
                               const struct surface_list *surfaces)
{
    struct bounds bounds =
        surface_list_compute_bounds(surfaces, (struct surface_range){0, surfaces->records->len});
    bounds_merge(&bounds, &builder->reference_points);
    g_autofree char *id = location_id_create(feature->type, &bounds, 0);
    model_set_object_id(builder->document->file->import->model, feature->object, id);
}

static bool add_objects(struct citygml_builder *builder, struct surface_list *surfaces, struct error *error)
{
    struct model_file *file = builder->document->file;
    struct model *model = file->import->model;
    g_autoptr(surface_builder_t) mesh_builder = surface_builder_create(file, SPACE_MAP, 0);
    for (uint32_t i = 0; i < builder->document->features->len; i++) {
        const struct citygml_feature *feature = get_feature(builder, i);
        if (feature->object == NO_OBJECT)
            continue;
        struct citygml_output output = {surfaces, feature->object, ++builder->last_stamp, 0};
        builder->reference_points = EMPTY_BOUNDS;
        bool ok = add_feature(builder, feature, &output, error);
        if (ok && feature->needs_id)
            assign_location_id(builder, feature, surfaces);
        if (!ok || !surface_list_flush(surfaces, model, mesh_builder, feature->object, error))
            return FAIL_WITH_PREFIX(error, "object %s", model_get_object(model, feature->object)->id);
    }
    surface_builder_finish(mesh_builder, file->instances);
    if (builder->unresolved_count > 0)
        model_add_warning(model, "surfaces are missing: %zu xlinks refer to geometry that is not in the file",
                          builder->unresolved_count);
    return true;
}

bool citygml_build_meshes(struct citygml_document *document, struct error *error)
{
    g_autoptr(GHashTable) templates = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    struct citygml_builder builder = {document, .templates = templates,
                                      .remaining_visits = MIN_VISIT_BUDGET +
                                                          (size_t)MAX_VISITS_PER_ITEM * document->items->len};
    city_material_table_init(&builder.material_table, document->file);
    struct surface_list surfaces;
    surface_list_init(&surfaces);
    bool ok = assign_materials(&builder, error) && add_objects(&builder, &surfaces, error);
    surface_list_destroy(&surfaces);
    city_material_table_destroy(&builder.material_table);
    return ok;
}
