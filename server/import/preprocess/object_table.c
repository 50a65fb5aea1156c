#include "server/import/preprocess/object_table.h"

#include "server/import/model/spill_file.h"
#include "server/scene/object_id_table.h"
#include "server/scene/scene_builder.h"

/* Beyond this many triangles in all instances of a mesh, an instance's bounds are those of its transformed
 * box. */
#define EXACT_BOUNDS_MAX_TRIANGLES 1000000

struct object_extent {
    struct bounds bounds; /* empty without triangles */
    uint32_t layer;
};

struct object_context {
    struct model *model;
    const struct mesh_bounds *mesh_bounds;
    uint32_t default_objects[SCENE_MAX_LAYERS];
    bool *uses_triangle_objects;   /* for each mesh: some instance has no object of its own */
    struct object_extent *extents; /* by handle */
};

static struct model_mesh *get_mesh(const struct model *model, uint32_t index)
{
    return &g_array_index(model->meshes, struct model_mesh, index);
}

static void fill_triangle_objects(const struct model_mesh *mesh, uint32_t default_object)
{
    for (struct model_part *part = mesh->parts; part < mesh->parts + mesh->part_count; part++) {
        if (!part->objects)
            part->objects = g_new0(uint32_t, part->triangle_count);
        for (size_t i = 0; i < part->triangle_count; i++)
            part->objects[i] = part->objects[i] == NO_OBJECT ? default_object : part->objects[i];
    }
}

static void measure_triangles(const struct object_context *context, const struct model_instance *instance)
{
    const struct model_mesh *mesh = get_mesh(context->model, instance->mesh);
    for (const struct model_part *part = mesh->parts; part < mesh->parts + mesh->part_count; part++)
        for (size_t i = 0; i < part->triangle_count; i++) {
            struct object_extent *extent = &context->extents[part->objects[i]];
            extent->layer = instance->layer;
            for (int k = 0; k < 3; k++) {
                double point[3];
                model_instance_transform_point(instance, part->positions[part->triangles[i][k]],
                                               (double[3]){0}, point);
                bounds_add_point(&extent->bounds, point);
            }
        }
}

static void measure_instance(const struct object_context *context, const struct model_instance *instance)
{
    const struct mesh_bounds *mesh = &context->mesh_bounds[instance->mesh];
    struct object_extent *extent = &context->extents[instance->object];
    extent->layer = instance->layer;
    if (mesh->instance_count == 1 ||
        mesh->instance_count * mesh->triangle_count <= EXACT_BOUNDS_MAX_TRIANGLES) {
        model_bounds_add_instance(&extent->bounds, context->model, instance, mesh->box);
    } else {
        struct bounds box = model_instance_transform_box(instance, mesh->box);
        bounds_merge(&extent->bounds, &box);
    }
}

static void assign_and_measure(struct object_context *context, struct model_instance *instance)
{
    const struct model_mesh *mesh = get_mesh(context->model, instance->mesh);
    uint32_t default_object = context->default_objects[instance->layer];
    if (instance->object == NO_OBJECT && !model_mesh_has_objects(mesh))
        instance->object = default_object;
    if (instance->object != NO_OBJECT) {
        measure_instance(context, instance);
        return;
    }
    if (!context->uses_triangle_objects[instance->mesh])
        fill_triangle_objects(mesh, default_object);
    context->uses_triangle_objects[instance->mesh] = true;
    measure_triangles(context, instance);
}

static void append_object(struct model *model, const struct model_object *object,
                          const struct object_extent *extent, struct format_writer *writer, GString *stream)
{
    struct object_record record = {.details_offset = stream->len,
                                   .id_offset = writer->tables[TABLE_OBJECT_IDS]->len,
                                   .location_hash = object_id_hash_location(&extent->bounds),
                                   .layer = extent->layer,
                                   .object_class = object->object_class,
                                   .archive_member = object->archive_member};
    g_array_append_val(writer->tables[TABLE_OBJECTS], record);
    g_byte_array_append(model->object_classes, &(uint8_t){object->object_class}, 1);
    format_writer_add_string(writer, TABLE_OBJECT_IDS, object->id);
    g_string_append_len(stream, (const char *)&(struct format_object_details){extent->bounds},
                        sizeof(struct format_object_details));
    if (object->attributes && strlen(object->attributes) > OBJECT_ATTRIBUTES_MAX_BYTES)
        model_add_warning(model, "attributes omitted: those of object %s have %zu bytes; the limit is %d",
                          object->id, strlen(object->attributes), OBJECT_ATTRIBUTES_MAX_BYTES);
    else if (object->attributes)
        g_string_append(stream, object->attributes);
}

static void renumber_handles(const struct object_context *context, const uint32_t *remap)
{
    const struct model *model = context->model;
    for (uint32_t i = 0; i < model->instances->len; i++)
        model_get_instance(model, i)->object = remap[model_get_instance(model, i)->object];
    for (uint32_t m = 0; m < model->meshes->len; m++) {
        const struct model_mesh *mesh = get_mesh(model, m);
        for (struct model_part *part = mesh->parts; part < mesh->parts + mesh->part_count; part++) {
            if (!context->uses_triangle_objects[m])
                g_clear_pointer(&part->objects, spill_file_free_array);
            for (size_t i = 0; part->objects && i < part->triangle_count; i++)
                part->objects[i] = remap[part->objects[i]];
        }
    }
}

bool object_table_write(struct model *model, const struct mesh_bounds *mesh_bounds,
                        struct format_writer *writer, struct error *error)
{
    struct object_context context = {.model = model, .mesh_bounds = mesh_bounds};
    for (uint32_t i = 0; i < model->layers->len; i++)
        context.default_objects[i] = model_add_object(model, model->layers->pdata[i], OBJECT_OTHER, NULL);
    uint32_t handle_count = model->objects->len + 1;
    g_autofree bool *uses_triangle_objects = g_new0(bool, model->meshes->len);
    context.uses_triangle_objects = uses_triangle_objects;
    G_GNUC_UNUSED g_autofree struct object_extent *extents = context.extents =
        g_new(struct object_extent, handle_count);
    for (uint32_t handle = 0; handle < handle_count; handle++)
        extents[handle] = (struct object_extent){.bounds = EMPTY_BOUNDS};
    for (uint32_t i = 0; i < model->instances->len; i++)
        if (mesh_bounds[model_get_instance(model, i)->mesh].triangle_count > 0)
            assign_and_measure(&context, model_get_instance(model, i));

    g_autofree uint32_t *remap = g_new0(uint32_t, handle_count);
    g_autoptr(GString) stream = g_string_new(NULL);
    for (uint32_t handle = 1; handle < handle_count; handle++)
        if (extents[handle].bounds.min[0] <= extents[handle].bounds.max[0]) {
            append_object(model, model_get_object(model, handle), &extents[handle], writer, stream);
            remap[handle] = writer->tables[TABLE_OBJECTS]->len;
        }
    format_writer_add_stream(writer, TABLE_DETAIL_BLOCKS, stream->str, stream->len);
    writer->footer.detail_bytes = stream->len;
    renumber_handles(&context, remap);
    return scene_check_limits(0, writer->tables[TABLE_OBJECTS]->len, 0, error);
}
