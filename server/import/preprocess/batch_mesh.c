#include "server/import/preprocess/batch_mesh.h"

#include <cglm/struct/mat3.h>

struct vertex_transform {
    const struct model_instance *instance;
    const double *origin;
    mat3s normal_matrix;
    bool is_mirrored;
};

static struct vertex_transform make_vertex_transform(const struct model_instance *instance,
                                                     const double origin[3])
{
    vec3s axes[3];
    float max_element = FLT_MIN;
    for (int i = 0; i < 9; i++) {
        axes[i / 3].raw[i % 3] = (float)instance->world_from_mesh[i % 3][i / 3];
        max_element = glm_max(max_element, fabsf(axes[i / 3].raw[i % 3]));
    }

    /* Normals transform by the cofactor matrix. Dividing by max_element prevents overflow. */
    struct vertex_transform transform = {.instance = instance, .origin = origin};
    for (int i = 0; i < 3; i++)
        transform.normal_matrix.col[i] = glms_vec3_cross(glms_vec3_divs(axes[(i + 1) % 3], max_element),
                                                         glms_vec3_divs(axes[(i + 2) % 3], max_element));
    transform.is_mirrored = glms_vec3_dot(axes[0], transform.normal_matrix.col[0]) < 0;
    if (transform.is_mirrored)
        transform.normal_matrix = glms_mat3_scale(transform.normal_matrix, -1);
    return transform;
}

static uint32_t multiply_color(uint32_t packed, const float color[4])
{
    float linear[4] = {[3] = 1};
    for (int i = 0; i < 3; i++)
        linear[i] = color[i] * model_decode_srgb((float)(packed >> 8 * i & 255) / 255);
    return model_pack_color(linear);
}

static void append_vertices(struct indexed_mesh *mesh, const struct model_part *part,
                            const struct vertex_transform *transform, struct material_mapping mapping,
                            const float color[4], uint32_t object)
{
    uint32_t default_color = mapping.tinted ? multiply_color(PACKED_WHITE, color) : PACKED_WHITE;
    for (size_t i = 0; i < part->vertex_count; i++) {
        double position[3];
        model_instance_transform_point(transform->instance, part->positions[i], transform->origin, position);
        /* Positions are compared bitwise; adding 0 converts -0 to +0. */
        struct mesh_vertex vertex = {
            {{(float)position[0] + 0.0F, (float)position[1] + 0.0F, (float)position[2] + 0.0F}},
            0,
            {0, 0, default_color},
            object};
        if (part->normals)
            vertex.normal =
                normal_pack(glms_mat3_mulv(transform->normal_matrix, vec3_load(part->normals[i])));
        if (part->colors)
            vertex.attribute.color =
                mapping.tinted ? multiply_color(part->colors[i], color) : part->colors[i];
        if (part->uvs && mapping.textured) {
            vertex.attribute.u = part->uvs[i][0];
            vertex.attribute.v = part->uvs[i][1];
        }
        mesh->vertices[mesh->vertex_count++] = vertex;
    }
}

/* Makes the vertices of `triangle` belong to `object`, copying those that another object has claimed. */
static void assign_object(struct indexed_mesh *mesh, struct mesh_triangle *triangle, uint32_t object)
{
    for (int k = 0; k < 3; k++) {
        uint32_t owner = mesh->vertices[triangle->indices[k]].object;
        if (owner != NO_INDEX && owner != object) {
            mesh->vertices[mesh->vertex_count] = mesh->vertices[triangle->indices[k]];
            triangle->indices[k] = mesh->vertex_count++;
        }
        mesh->vertices[triangle->indices[k]].object = object;
    }
}

static void append_triangles(struct indexed_mesh *mesh, const struct model_part *part,
                             struct material_mapping mapping, bool mirrored, bool has_triangle_objects,
                             const GByteArray *object_classes)
{
    uint32_t first = mesh->vertex_count - (uint32_t)part->vertex_count;
    uint32_t material_key =
        mapping.material << MATERIAL_KEY_INDEX_SHIFT | (part->normals ? CLUSTER_HAS_NORMALS : 0) |
        (part->colors || mapping.tinted || mapping.textured ? MATERIAL_KEY_HAS_ATTRIBUTES : 0);
    for (size_t i = 0; i < part->triangle_count; i++) {
        const uint32_t *indices = part->triangles[i];
        struct mesh_triangle triangle = {
            {first + indices[0], first + indices[1], first + indices[2]}, material_key, 0};
        bool is_degenerate = false;
        for (int k = 0; k < 3; k++)
            is_degenerate |= glms_vec3_eqv(triangle_get_position(mesh, &triangle, k),
                                           triangle_get_position(mesh, &triangle, (k + 1) % 3));
        for (int k = 0; k < 3 && part->normals; k++)
            if (!isnormal(glms_vec3_norm2(vec3_load(part->normals[indices[k]]))))
                triangle.material_key &= ~CLUSTER_HAS_NORMALS;
        if (has_triangle_objects)
            assign_object(mesh, &triangle, part->objects[i] - 1);
        triangle.material_key |= object_classes->data[mesh->vertices[triangle.indices[0]].object]
                                 << CLUSTER_CLASS_SHIFT;
        if (mirrored)
            triangle_flip_winding(&triangle);
        if (!is_degenerate)
            mesh->triangles[mesh->triangle_count++] = triangle;
    }
}

static const struct model_mesh *get_mesh(const struct model *model, const struct model_instance *instance)
{
    return &g_array_index(model->meshes, struct model_mesh, instance->mesh);
}

static void append_instance(struct indexed_mesh *mesh, const struct model *model,
                            const struct model_instance *instance, const double origin[3],
                            const struct material_mapping *material_mappings)
{
    struct vertex_transform transform = make_vertex_transform(instance, origin);
    const struct model_mesh *source = get_mesh(model, instance);
    for (const struct model_part *part = source->parts; part < source->parts + source->part_count; part++) {
        const float *color = g_array_index(model->materials, struct model_material, part->material).color;
        bool has_triangle_objects = instance->object == NO_OBJECT && part->objects;
        /* A mesh without objects is only drawn by instances that override object 0. */
        uint32_t object = has_triangle_objects ? NO_INDEX : MAX(instance->object, 1) - 1;
        append_vertices(mesh, part, &transform, material_mappings[part->material], color, object);
        append_triangles(mesh, part, material_mappings[part->material], transform.is_mirrored,
                         has_triangle_objects, model->object_classes);
    }
}

struct indexed_mesh batch_mesh_build(const struct mesh_batch *batch, const struct model *model,
                                     const struct material_mapping *material_mappings)
{
    const uint32_t *indices = (const uint32_t *)batch->instances->data;
    uint32_t count = batch->tile ? batch->instances->len : 1;
    size_t vertex_capacity = 0;
    for (uint32_t i = 0; i < count; i++) {
        const struct model_mesh *source = get_mesh(model, model_get_instance(model, indices[i]));
        for (const struct model_part *part = source->parts; part < source->parts + source->part_count; part++)
            vertex_capacity += part->vertex_count + (part->objects ? 3 * part->triangle_count : 0);
    }

    struct indexed_mesh mesh = indexed_mesh_create(vertex_capacity, batch->triangle_count);
    if (batch->tile) {
        for (uint32_t i = 0; i < count; i++)
            append_instance(&mesh, model, model_get_instance(model, indices[i]), batch->tile->origin,
                            material_mappings);
    } else {
        const double zero[3] = {0};
        struct model_instance identity =
            model_make_translated_instance(model_get_instance(model, *indices)->mesh, 0, zero);
        append_instance(&mesh, model, &identity, zero, material_mappings);
    }
    return mesh;
}
