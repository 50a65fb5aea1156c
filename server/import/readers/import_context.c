#include "server/import/readers/import_context.h"

#include "common/base/dvec3.h"
#include "server/import/readers/texture_set.h"

_Static_assert(G_BYTE_ORDER == G_LITTLE_ENDIAN, "binary formats are read in place");

void import_context_init(struct import_context *import, struct model *model)
{
    *import = (struct import_context){
        .model = model,
        .sources = g_hash_table_new(g_str_hash, g_str_equal),
        .textures = texture_set_create(),
        .archives = g_ptr_array_new(),
    };
}

void import_context_destroy(struct import_context *import)
{
    g_ptr_array_unref(import->archives);
    texture_set_free(import->textures);
    g_hash_table_unref(import->sources);
    g_free(import->root);
}

bool import_prefix_error(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *prefix = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return error_set(error, error->code, "%.150s: %s", prefix, error->message);
}

bool import_reserve_geometry(struct import_context *import, size_t vertex_count, size_t triangle_count,
                             struct error *error)
{
    if (vertex_count > MAX_GEOMETRY_COUNT || triangle_count > MAX_GEOMETRY_COUNT)
        return error_set(error, ERROR_LIMIT,
                         "the vertex or triangle count of one mesh exceeds the limit of %u",
                         MAX_GEOMETRY_COUNT);
    if (vertex_count > MAX_TOTAL_GEOMETRY_COUNT - import->vertex_count ||
        triangle_count > MAX_TOTAL_GEOMETRY_COUNT - import->triangle_count)
        return error_set(error, ERROR_LIMIT,
                         "the vertex or triangle count, without instancing, exceeds the limit of %u; split "
                         "the model into a directory of tiles",
                         MAX_TOTAL_GEOMETRY_COUNT);
    import->vertex_count += vertex_count;
    import->triangle_count += triangle_count;
    return true;
}

bool import_add_instance(struct model_file *file, struct mesh_instance instance, struct error *error)
{
    if (file->import->model->instances->len + file->instances->len >= MAX_INSTANCES)
        return REJECT_INSTANCE_COUNT(error);
    g_array_append_val(file->instances, instance);
    return true;
}

bool import_add_template_instances(struct model_file *file, const GArray *meshes, const double matrix[16],
                                   const double reference_point[3], uint32_t object, struct error *error)
{
    struct affine transform;
    memcpy(transform.m, matrix, sizeof transform.m);
    transform = affine_compose(affine_from_translation(reference_point), transform);
    for (size_t i = 0; i < meshes->len; i++) {
        const struct mesh_instance *mesh = &g_array_index(meshes, struct mesh_instance, i);
        struct mesh_instance instance = {mesh->mesh, affine_compose(transform, mesh->file_from_mesh), object,
                                         .is_template = true};
        if (!import_add_instance(file, instance, error))
            return false;
    }
    return true;
}

void import_set_format_name(struct model_file *file, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_object_set_new(file->report, "format", json_vsprintf(format, arguments));
    va_end(arguments);
}

struct world_triangle import_get_triangle(const struct affine *transform, uint32_t instance_object,
                                          const struct model_part *part, size_t index)
{
    struct world_triangle triangle;
    triangle.object = import_get_triangle_object(instance_object, part, index);
    for (int i = 0; i < 3; i++)
        affine_transform_vertex(transform, part->positions[part->triangles[index][i]], triangle.points[i]);
    return triangle;
}

double import_compute_triangle_area(const struct world_triangle *triangle, double normal[3])
{
    double edges[2][3];
    for (int i = 0; i < 2; i++)
        dvec3_add_scaled(triangle->points[i + 1], triangle->points[0], -1, edges[i]);
    dvec3_cross(edges[0], edges[1], normal);
    return dvec3_normalize(normal) / 2;
}

void import_record_source(struct import_context *import, const char *path)
{
    if (g_hash_table_contains(import->sources, path))
        return;
    char *copy = g_strdup(path);
    g_ptr_array_add(import->model->sources, copy);
    g_hash_table_add(import->sources, copy);
}

double import_load_number(const void *bytes, char kind, size_t size)
{
    union {
        uint64_t bits;
        float single;
        double real;
    } value = {0};
    memcpy(&value, bytes, size);
    if (kind == 'f')
        return size == sizeof(float) ? value.single : value.real;
    int shift = 64 - 8 * (int)size;
    return kind == 'i' ? (double)((int64_t)(value.bits << shift) >> shift) : (double)value.bits;
}
