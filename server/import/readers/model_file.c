#include "server/import/readers/model_file.h"

#include <math.h>

#include "server/import/readers/file_resolver.h"
#include "server/import/readers/georeference.h"
#include "server/import/readers/reader_table.h"

struct recentered_bounds {
    float corners[2][3]; /* min and max, before recentering */
    double offset[3];
};

static void zero_non_finite_values(float *values, size_t count)
{
    for (size_t i = 0; values && i < count; i++)
        values[i] = isfinite(values[i]) ? values[i] : 0;
}

static bool check_part(struct model_part *part, float low[3], float high[3], struct error *error)
{
    bool in_range = true;
    for (size_t i = 0; i < part->vertex_count; i++) {
        for (int axis = 0; axis < 3; axis++) {
            float value = part->positions[i][axis];
            in_range &= fabsf(value) <= (float)MAX_COORDINATE;
            low[axis] = MIN(low[axis], value);
            high[axis] = MAX(high[axis], value);
        }
    }
    zero_non_finite_values((float *)part->normals, 3 * part->vertex_count);
    zero_non_finite_values((float *)part->uvs, 2 * part->vertex_count);
    return in_range ||
           REJECT_MODEL(error, "a vertex coordinate is NaN or exceeds the limit of %g", MAX_COORDINATE);
}

/* Validates a mesh and recenters it on each axis on which it is far from the origin. The subtraction is
 * exact, because the two floats are within a factor of two (Sterbenz lemma). */
static bool recenter_mesh(struct model_mesh *mesh, struct recentered_bounds *extent, struct error *error)
{
    *extent = (struct recentered_bounds){
        .corners = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}}};
    float *low = extent->corners[0];
    float *high = extent->corners[1];
    for (size_t i = 0; i < mesh->part_count; i++)
        if (!check_part(&mesh->parts[i], low, high, error))
            return false;
    for (int axis = 0; axis < 3; axis++) {
        float center = (low[axis] + high[axis]) / 2;
        if (fabsf(center) < fmaxf(FAR_FROM_ORIGIN, high[axis] - low[axis]))
            continue;
        extent->offset[axis] = center;
        for (size_t i = 0; i < mesh->part_count; i++)
            for (size_t vertex = 0; vertex < mesh->parts[i].vertex_count; vertex++)
                mesh->parts[i].positions[vertex][axis] -= center;
    }
    return true;
}

static bool recenter_meshes(struct model_file *file, size_t first, struct error *error)
{
    GArray *meshes = file->import->model->meshes;
    g_autofree struct recentered_bounds *extents = g_new(struct recentered_bounds, meshes->len - first);
    for (size_t i = first; i < meshes->len; i++)
        if (!recenter_mesh(&g_array_index(meshes, struct model_mesh, i), &extents[i - first], error))
            return false;
    file->box = EMPTY_BOUNDS;
    for (size_t i = 0; i < file->instances->len; i++) {
        struct mesh_instance *instance = &g_array_index(file->instances, struct mesh_instance, i);
        const struct recentered_bounds *extent = &extents[instance->mesh - first];
        for (int k = 0; k < 8; k++) {
            float corner[3] = {extent->corners[k & 1][0], extent->corners[k >> 1 & 1][1],
                               extent->corners[k >> 2][2]};
            affine_extend_bounds(&instance->file_from_mesh, corner, &file->box);
        }
        instance->file_from_mesh =
            affine_compose(instance->file_from_mesh, affine_from_translation(extent->offset));
    }
    return true;
}

struct model_file *model_file_create(struct import_context *import, const char *path, GBytes *bytes,
                                     const struct layer_options *options)
{
    struct model_file *file = g_new(struct model_file, 1);
    *file = (struct model_file){
        .import = import,
        .options = options,
        .path = path,
        .bytes = bytes,
        .report = json_object(),
        .frame = {.up = UP_Y, .unit = 1},
        .instances = g_array_new(FALSE, FALSE, sizeof(struct mesh_instance)),
    };
    return file;
}

static bool read_into_world(struct model_file *file, struct error *error)
{
    struct model *model = file->import->model;
    size_t first_mesh = model->meshes->len;
    uint32_t first_object = model->objects->len + 1;
    const struct format_reader *reader = reader_table_find_reader(file, error);
    if (!reader || !reader->read(file, error))
        return false;
    if (file->instances->len == 0)
        return REJECT_MODEL(error, NO_TRIANGLES_MESSAGE);
    for (uint32_t object = first_object; file->options->has_class && object <= model->objects->len; object++)
        model_get_object(model, object)->object_class = file->options->object_class;
    return reader->is_container ||
           (recenter_meshes(file, first_mesh, error) && georeference_convert_to_world(file, error));
}

/* Gives the triangles without an object one that has the layer's class. */
static void add_default_object(struct model_file *file)
{
    g_autofree char *name = model_get_scene_name(file->path);
    uint32_t object = model_add_object(file->import->model, name, file->options->object_class, NULL);
    for (size_t i = 0; i < file->instances->len; i++) {
        struct mesh_instance *instance = import_get_instance(file, i);
        const struct model_mesh *mesh = import_get_mesh(file->import, instance->mesh);
        if (instance->object == NO_OBJECT && !model_mesh_has_objects(mesh))
            instance->object = object;
    }
}

struct model_file *model_file_read(struct import_context *import, const char *path, GBytes *input_bytes,
                                   const struct layer_options *options, struct error *error)
{
    g_autoptr(GBytes) bytes =
        input_bytes ? g_bytes_ref(input_bytes) : file_resolver_open_file(import, path, error);
    g_autoptr(model_file_t) file = bytes ? model_file_create(import, path, bytes, options) : NULL;
    if (!file || !read_into_world(file, error))
        return NULL;
    if (options->has_class)
        add_default_object(file);
    file->options = NULL;
    file->path = NULL;
    file->bytes = NULL;
    return g_steal_pointer(&file);
}

void model_file_free(struct model_file *file)
{
    g_array_unref(file->instances);
    g_clear_pointer(&file->uncertain_bases, g_array_unref);
    json_decref(file->report);
    g_free(file);
}

void model_file_transform(struct model_file *file, struct affine transform)
{
    for (size_t i = 0; i < file->instances->len; i++) {
        struct affine *file_from_mesh = &import_get_instance(file, i)->file_from_mesh;
        *file_from_mesh = affine_compose(transform, *file_from_mesh);
    }
    affine_transform_point(&transform, file->frame.origin, file->frame.origin);
}

bool model_file_add_instances(struct model_file *file, const struct model_file *source,
                              struct affine transform, struct error *error)
{
    for (size_t i = 0; i < source->instances->len; i++) {
        struct mesh_instance instance = *import_get_instance(source, i);
        instance.file_from_mesh = affine_compose(transform, instance.file_from_mesh);
        if (!import_add_instance(file, instance, error))
            return false;
    }
    return true;
}

void model_file_visit_triangles(const struct model_file *file, struct affine transform,
                                triangle_visitor *visit, void *context)
{
    for (size_t i = 0; i < file->instances->len; i++) {
        const struct mesh_instance *instance = import_get_instance(file, i);
        const struct model_mesh *mesh = import_get_mesh(file->import, instance->mesh);
        struct affine mesh_transform = affine_compose(transform, instance->file_from_mesh);
        for (const struct model_part *part = mesh->parts; part < mesh->parts + mesh->part_count; part++) {
            for (size_t k = 0; k < part->triangle_count; k++) {
                struct world_triangle triangle =
                    import_get_triangle(&mesh_transform, instance->object, part, k);
                visit(context, &triangle);
            }
        }
    }
}

static void add_triangle_to_bounds(void *box, const struct world_triangle *triangle)
{
    for (int i = 0; i < 3; i++)
        bounds_add_point(box, triangle->points[i]);
}

struct bounds model_file_compute_bounds(const struct model_file *file, struct affine transform)
{
    struct bounds box = EMPTY_BOUNDS;
    model_file_visit_triangles(file, transform, add_triangle_to_bounds, &box);
    return box;
}
