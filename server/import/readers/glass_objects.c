#include "server/import/readers/glass_objects.h"

#define MIN_VOLUME_HEIGHT 2    /* meters */
#define MIN_ROOF_AREA 4        /* square meters */
#define MIN_ROOF_FRACTION 0.1  /* of the area of the bounds in plan */
#define MIN_WALL_FRACTION 0.02 /* of the object's area */
#define MAX_WALL_NORMAL_Y 0.2

struct glass_extent {
    struct bounds box;
    double roof_area; /* in plan, of the faces that are not walls */
    double wall_area, area;
};

/* Indexed by object handle; triangles without an object follow, with one slot for each layer. */
struct glass_context {
    struct model *model;
    bool *has_other_material;
    struct glass_extent **extents; /* NULL without glass */
    uint32_t *opaque_materials;    /* by glass material; 0 until it is created */
};

static bool is_glass(const struct model *model, const struct model_part *part)
{
    return g_array_index(model->materials, struct model_material, part->material).flags == MATERIAL_GLASS;
}

static size_t get_slot(const struct model *model, const struct model_instance *instance,
                       const struct model_part *part, size_t triangle)
{
    uint32_t object = import_get_triangle_object(instance->object, part, triangle);
    return object != NO_OBJECT ? object : model->objects->len + 1 + instance->layer;
}

static void measure_part(struct glass_context *context, const struct model_instance *instance,
                         const struct model_part *part)
{
    if (!is_glass(context->model, part)) {
        size_t count = part->objects && instance->object == NO_OBJECT ? part->triangle_count : 1;
        for (size_t i = 0; i < count; i++)
            context->has_other_material[get_slot(context->model, instance, part, i)] = true;
        return;
    }
    struct affine transform;
    memcpy(transform.m, instance->world_from_mesh, sizeof transform.m);
    for (size_t i = 0; i < part->triangle_count; i++) {
        struct glass_extent **extent = &context->extents[get_slot(context->model, instance, part, i)];
        if (!*extent)
            *extent = g_memdup2(&(struct glass_extent){.box = EMPTY_BOUNDS}, sizeof **extent);
        struct world_triangle triangle = import_get_triangle(&transform, instance->object, part, i);
        double normal[3];
        double area = import_compute_triangle_area(&triangle, normal);
        for (int k = 0; k < 3; k++)
            bounds_add_point(&(*extent)->box, triangle.points[k]);
        (*extent)->area += area;
        if (fabs(normal[1]) < MAX_WALL_NORMAL_Y)
            (*extent)->wall_area += area;
        else
            (*extent)->roof_area += area * fabs(normal[1]);
    }
}

/* A volume has walls and a roof, which a pane, a curtain wall or a skylight does not. */
static bool is_translucent_volume(const struct glass_context *context, size_t slot)
{
    const struct glass_extent *extent = context->extents[slot];
    if (!extent || context->has_other_material[slot])
        return false;
    if (slot <= context->model->objects->len && model_get_object(context->model, (uint32_t)slot)->is_glazing)
        return false;
    const struct bounds *box = &extent->box;
    double plan_area = (box->max[0] - box->min[0]) * (box->max[2] - box->min[2]);
    return box->max[1] - box->min[1] >= MIN_VOLUME_HEIGHT &&
           extent->wall_area >= MIN_WALL_FRACTION * extent->area &&
           extent->roof_area >= fmax(MIN_ROOF_AREA, MIN_ROOF_FRACTION * plan_area);
}

static uint32_t get_opaque_material(struct glass_context *context, uint32_t glass)
{
    if (context->opaque_materials[glass] == 0) {
        struct model_material material =
            g_array_index(context->model->materials, struct model_material, glass);
        material.flags = 0;
        material.color[3] = 1;
        context->opaque_materials[glass] = model_add_material(context->model, material);
    }
    return context->opaque_materials[glass];
}

static struct model_part copy_part(const struct model_part *part)
{
    struct model_part copy = *part;
    copy.positions = g_memdup2(part->positions, part->vertex_count * sizeof *part->positions);
    copy.normals = g_memdup2(part->normals, part->vertex_count * sizeof *part->normals);
    copy.uvs = g_memdup2(part->uvs, part->vertex_count * sizeof *part->uvs);
    copy.colors = g_memdup2(part->colors, part->vertex_count * sizeof *part->colors);
    copy.triangles = g_memdup2(part->triangles, part->triangle_count * sizeof *part->triangles);
    copy.objects = g_memdup2(part->objects, part->triangle_count * sizeof *part->objects);
    return copy;
}

/* Keeps the triangles whose element of `flags` equals `kept_flag`. `part` must have `objects`. */
static void filter_triangles(struct model_part *part, const bool *flags, bool kept_flag)
{
    size_t count = 0;
    for (size_t i = 0; i < part->triangle_count; i++) {
        if (flags[i] == kept_flag) {
            memmove(part->triangles[count], part->triangles[i], sizeof *part->triangles);
            part->objects[count++] = part->objects[i];
        }
    }
    part->triangle_count = count;
}

static void make_volumes_opaque(struct glass_context *context, const struct model_instance *instance,
                                struct model_mesh *mesh, size_t part_index, enum glass_mode mode)
{
    struct model_part *part = &mesh->parts[part_index];
    g_autofree bool *is_opaque = g_new(bool, part->triangle_count);
    size_t opaque_count = 0;
    for (size_t i = 0; i < part->triangle_count; i++) {
        is_opaque[i] = mode == GLASS_OPAQUE ||
                       is_translucent_volume(context, get_slot(context->model, instance, part, i));
        opaque_count += is_opaque[i];
    }
    if (opaque_count == 0)
        return;
    if (mode == GLASS_AUTOMATIC)
        model_add_warning(
            context->model,
            "objects that are translucent throughout are drawn opaque and cast shadows in %s; set "
            "\"glass\": \"clear\" on the layer to keep them as glass",
            (const char *)context->model->layers->pdata[instance->layer]);
    if (opaque_count == part->triangle_count) {
        part->material = get_opaque_material(context, part->material);
        return;
    }
    struct model_part opaque = copy_part(part);
    opaque.material = get_opaque_material(context, part->material);
    filter_triangles(&opaque, is_opaque, true);
    filter_triangles(part, is_opaque, false);
    model_mesh_add_part(mesh, opaque);
}

static bool has_glass(const struct model *model)
{
    for (size_t i = 0; i < model->materials->len; i++)
        if (g_array_index(model->materials, struct model_material, i).flags == MATERIAL_GLASS)
            return true;
    return false;
}

void glass_objects_resolve_all(struct import_context *import)
{
    struct model *model = import->model;
    if (!has_glass(model))
        return;
    size_t slot_count = model->objects->len + 1 + model->layers->len;
    g_autofree bool *has_other_material = g_new0(bool, slot_count);
    g_autofree uint32_t *opaque_materials = g_new0(uint32_t, model->materials->len);
    g_autoptr(GPtrArray) extents = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(extents, (int)slot_count);
    struct glass_context context = {model, has_other_material, (struct glass_extent **)extents->pdata,
                                    opaque_materials};
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < model->instances->len; i++) {
            const struct model_instance *instance =
                &g_array_index(model->instances, struct model_instance, i);
            enum glass_mode mode = import->glass_modes[instance->layer];
            struct model_mesh *mesh = import_get_mesh(import, instance->mesh);
            for (size_t k = 0; mode != GLASS_CLEAR && k < mesh->part_count; k++) {
                if (pass == 0)
                    measure_part(&context, instance, &mesh->parts[k]);
                else if (is_glass(model, &mesh->parts[k]))
                    make_volumes_opaque(&context, instance, mesh, k, mode);
            }
        }
    }
}
