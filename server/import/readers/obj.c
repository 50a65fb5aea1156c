#include "server/import/readers/obj.h"

#include "server/import/readers/cad_material.h"
#include "server/import/readers/mesh_frame.h"
#include "server/import/readers/node_object.h"
#include "server/import/readers/surface_builder.h"
#include "server/import/readers/tinyobj.h"

struct obj_face {
    uint32_t first_index, index_count;
    uint32_t material, object;
};

/* Faces are built after the parse, because they may precede their vertices. */
struct obj_model {
    struct model_file *file;
    GArray *positions, *normals, *uvs; /* double[3], float[3] and float[2] */
    GArray *colors;                    /* as in struct obj_summary */
    GArray *indices;                   /* struct tinyobj_index, made absolute */
    GArray *faces;
    GHashTable *materials, *objects; /* by name: 1 + a material index, and an object handle */
    uint32_t default_material, material, object;
    struct bounds box;
    char *pending_name; /* of an "o" that has no face yet, or NULL */
    uint32_t group;     /* the object handle of the current "g" */
};

/* The attributes of one face's vertices. */
struct obj_scratch {
    GArray *points, *normals, *uvs, *colors, *ids;
};

static void on_position(void *context, double x, double y, double z, double w G_GNUC_UNUSED)
{
    struct obj_model *obj = context;
    double point[3] = {x, y, z};
    g_array_append_vals(obj->positions, point, 1);
    bounds_add_point(&obj->box, point);
}

static void on_normal(void *context, double x, double y, double z)
{
    g_array_append_vals(((struct obj_model *)context)->normals, ((float[]){(float)x, (float)y, (float)z}), 1);
}

static void on_uv(void *context, double u, double v, double w G_GNUC_UNUSED)
{
    g_array_append_vals(((struct obj_model *)context)->uvs, ((float[]){(float)u, (float)(1 - v)}), 1);
}

static int make_index_absolute(int index, const GArray *values)
{
    return index < 0 ? (int)MAX((int64_t)values->len + 1 + index, 0) : index;
}

/* An object is in the group of its first face. A name that returns continues its object. */
static void begin_object(struct obj_model *obj)
{
    g_autofree char *name = g_steal_pointer(&obj->pending_name);
    obj->object = GPOINTER_TO_UINT(g_hash_table_lookup(obj->objects, name));
    if (obj->object == NO_OBJECT) {
        obj->object = node_object_add(obj->file->import->model, name, NULL, obj->group);
        g_hash_table_insert(obj->objects, g_steal_pointer(&name), GUINT_TO_POINTER(obj->object));
    }
}

static void on_face(void *context, const struct tinyobj_index *indices, size_t count)
{
    struct obj_model *obj = context;
    if (obj->pending_name)
        begin_object(obj);
    struct obj_face face = {obj->indices->len, (uint32_t)count, obj->material, obj->object};
    g_array_append_val(obj->faces, face);
    for (size_t i = 0; i < count; i++) {
        struct tinyobj_index index = {make_index_absolute(indices[i].position, obj->positions),
                                      make_index_absolute(indices[i].normal, obj->normals),
                                      make_index_absolute(indices[i].uv, obj->uvs)};
        g_array_append_val(obj->indices, index);
    }
}

static void on_material(void *context, const char *name)
{
    struct obj_model *obj = context;
    uint32_t position = GPOINTER_TO_UINT(g_hash_table_lookup(obj->materials, name));
    obj->material = position ? position - 1 : obj->default_material;
}

static void on_object(void *context, const char *name)
{
    struct obj_model *obj = context;
    g_free(obj->pending_name);
    obj->pending_name = g_strdup(name);
}

static void on_group(void *context, const char *name)
{
    struct obj_model *obj = context;
    bool is_default = !*name || g_str_equal(name, "default");
    obj->group = is_default ? NO_OBJECT : node_object_add(obj->file->import->model, name, NULL, NO_OBJECT);
}

/* Appends element `index`, counted from 1, if it exists. */
static bool append_element(GArray *target, GArray *source, int index)
{
    bool exists = index > 0 && (size_t)index <= source->len;
    if (exists)
        g_array_append_vals(target, source->data + (size_t)(index - 1) * g_array_get_element_size(source), 1);
    return exists;
}

static bool add_face(struct obj_model *obj, size_t face_index, const struct obj_scratch *scratch,
                     struct surface_builder *builder, struct error *error)
{
    const struct obj_face *face = &g_array_index(obj->faces, struct obj_face, face_index);
    bool is_textured =
        g_array_index(obj->file->import->model->materials, struct model_material, face->material).texture !=
        NO_INDEX;
    GArray *arrays[] = {scratch->points, scratch->normals, scratch->uvs, scratch->colors, scratch->ids};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_set_size(arrays[i], 0);
    for (size_t i = 0; i < face->index_count; i++) {
        struct tinyobj_index index = g_array_index(obj->indices, struct tinyobj_index, face->first_index + i);
        if (!append_element(scratch->points, obj->positions, index.position))
            return REJECT_MODEL(error,
                                "face %zu: the vertex index %d is out of range; the vertex count is %u",
                                face_index + 1, index.position, obj->positions->len);
        append_element(scratch->normals, obj->normals, index.normal);
        append_element(scratch->uvs, obj->uvs, is_textured ? index.uv : 0);
        append_element(scratch->colors, obj->colors, index.position);
        g_array_append_val(scratch->ids, index.position);
    }
    struct surface_polygon polygon = {
        {(void *)scratch->points->data, &face->index_count, 1},
        face->material,
        face->object,
        .normals = scratch->normals->len == face->index_count ? (void *)scratch->normals->data : NULL,
        .uvs = scratch->uvs->len == face->index_count ? (void *)scratch->uvs->data : NULL,
        .colors = scratch->colors->len == face->index_count ? (void *)scratch->colors->data : NULL,
    };
    polygon.vertex_ids = polygon.normals || polygon.uvs ? NULL : (void *)scratch->ids->data;
    return surface_builder_add_polygon(builder, &polygon, error);
}

static bool build_meshes(struct obj_model *obj, struct error *error)
{
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(double[3]));
    g_autoptr(GArray) normals = g_array_new(FALSE, FALSE, sizeof(float[3]));
    g_autoptr(GArray) uvs = g_array_new(FALSE, FALSE, sizeof(float[2]));
    g_autoptr(GArray) colors = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(surface_builder_t) builder =
        surface_builder_create(obj->file, SPACE_LOCAL, bounds_get_max_extent(&obj->box));
    for (size_t i = 0; i < obj->faces->len; i++)
        if (!add_face(obj, i, &(struct obj_scratch){points, normals, uvs, colors, ids}, builder, error))
            return false;
    surface_builder_finish(builder, obj->file->instances);
    return true;
}

/* Consumes `text`. */
static bool read_statements(struct model_file *file, GBytes *text, const struct obj_summary *summary,
                            struct error *error)
{
    g_autoptr(GArray) positions = g_array_new(FALSE, FALSE, sizeof(double[3]));
    g_autoptr(GArray) normals = g_array_new(FALSE, FALSE, sizeof(float[3]));
    g_autoptr(GArray) uvs = g_array_new(FALSE, FALSE, sizeof(float[2]));
    g_autoptr(GArray) indices = g_array_new(FALSE, FALSE, sizeof(struct tinyobj_index));
    g_autoptr(GArray) faces = g_array_new(FALSE, FALSE, sizeof(struct obj_face));
    g_autoptr(GHashTable) materials = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) objects = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bool has_colors = summary->colors->len > 0;
    uint32_t material = cad_material_add_to_model(file->import, CAD_DEFAULT_MATERIAL, has_colors);
    for (size_t i = 0; i < summary->library_names->len; i++)
        obj_read_material_library(file, summary->library_names->pdata[i], has_colors, materials);
    struct obj_model obj = {file,     positions, normals,      uvs,     summary->colors,
                            indices,  faces,     materials,    objects, material,
                            material, NO_OBJECT, EMPTY_BOUNDS, NULL,    NO_OBJECT};
    tinyobj_parse_model(g_bytes_get_data(text, NULL), g_bytes_get_size(text),
                        &(struct tinyobj_handlers){&obj, on_position, on_normal, on_uv, on_face, on_material,
                                                   on_object, on_group});
    g_free(obj.pending_name);
    g_bytes_unref(text);
    return build_meshes(&obj, error);
}

bool obj_read_file(struct model_file *file, struct error *error)
{
    g_autoptr(GArray) colors = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GPtrArray) library_names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) comments = g_string_new(NULL);
    struct obj_summary summary = {
        .colors = colors, .library_names = library_names, .header_comments = comments};
    GBytes *text = obj_normalize_text(file->bytes, &summary, error);
    if (!text || !read_statements(file, text, &summary, error))
        return false;
    g_autoptr(GBytes) header = g_bytes_new_static(comments->str, comments->len);
    mesh_frame_infer(file, header);
    return true;
}
