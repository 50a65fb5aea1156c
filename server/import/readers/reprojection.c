/* Each instance gets the transformation's linearization at its mesh. The vertices of a mesh that has only one
 * instance are then corrected to their exact positions. */
#include "server/import/readers/reprojection.h"

#include "common/base/dvec3.h"

#define DEGREE_STEP 1e-5 /* about a meter */
#define CACHE_SIZE 256

struct reprojection_context {
    const struct crs *source, *target;
    PJ *transform;
    double height_offset;
    /* Adjacent faces repeat their horizontal positions, so most calls to PROJ can be skipped. */
    struct {
        double input[2];
        PJ_XY output;
    } cache[CACHE_SIZE];
};

static bool reproject_point(struct reprojection_context *context, const double input[3], double output[3])
{
    double point[3] = {input[0], input[1], input[2]};
    if (context->source->kind == CRS_GEOCENTRIC)
        crs_convert_geocentric_point(point);
    guint slot = (g_double_hash(&point[0]) * 2654435761U ^ g_double_hash(&point[1]) * 2246822519U) >> 24;
    double *cached_input = context->cache[slot].input;
    if (cached_input[0] != point[0] || cached_input[1] != point[1]) {
        memcpy(cached_input, point, sizeof context->cache[slot].input);
        context->cache[slot].output =
            proj_trans(context->transform, PJ_FWD, proj_coord(point[0], point[1], 0, HUGE_VAL)).xy;
    }
    output[0] = context->cache[slot].output.x * context->target->unit;
    output[1] = context->cache[slot].output.y * context->target->unit;
    output[2] = point[2] * context->source->vertical_unit + context->height_offset;
    return isfinite(output[0] + output[1] + output[2]);
}

/* Sets `result` to the affine transform that approximates the reprojection around `center`. */
static bool linearize_at_point(struct reprojection_context *context, const double center[3],
                               struct affine *result)
{
    double image[3];
    bool ok = reproject_point(context, center, image);
    for (int axis = 0; axis < 3; axis++) {
        double step = context->source->kind == CRS_GEOGRAPHIC && axis < 2 ? DEGREE_STEP : 1;
        double neighbor[3] = {center[0], center[1], center[2]};
        neighbor[axis] += step;
        ok &= reproject_point(context, neighbor, neighbor);
        for (int row = 0; row < 3; row++)
            result->m[row][axis] = (neighbor[row] - image[row]) / step;
    }
    for (int row = 0; row < 3; row++)
        result->m[row][3] = image[row] - dvec3_dot(result->m[row], center);
    return ok;
}

static bool correct_vertices(struct reprojection_context *context, struct model_mesh *mesh,
                             const struct affine *source_from_mesh, const struct affine *target_from_mesh)
{
    struct affine mesh_from_target = affine_invert(*target_from_mesh);
    if (!isfinite(mesh_from_target.m[0][3] + mesh_from_target.m[1][3] + mesh_from_target.m[2][3]))
        return true; /* a flattened instance keeps the linearization */
    for (struct model_part *part = mesh->parts; part < mesh->parts + mesh->part_count; part++) {
        for (size_t i = 0; i < part->vertex_count; i++) {
            double point[3];
            affine_transform_vertex(source_from_mesh, part->positions[i], point);
            if (!reproject_point(context, point, point))
                return false;
            affine_transform_point(&mesh_from_target, point, point);
            for (int axis = 0; axis < 3; axis++) {
                if (!(fabs(point[axis]) <= MAX_COORDINATE))
                    return false;
                part->positions[i][axis] = (float)point[axis];
            }
        }
    }
    return true;
}

static bool reproject_instance(struct reprojection_context *context, struct model_mesh *mesh,
                               struct mesh_instance *instance, bool is_mesh_shared)
{
    struct affine source_from_mesh = instance->file_from_mesh;
    double center[3];
    affine_transform_vertex(&source_from_mesh, mesh->parts[0].positions[mesh->parts[0].triangles[0][0]],
                            center);
    struct affine linearization;
    if (!linearize_at_point(context, center, &linearization))
        return false;
    instance->file_from_mesh = affine_compose(linearization, source_from_mesh);
    return is_mesh_shared || correct_vertices(context, mesh, &source_from_mesh, &instance->file_from_mesh);
}

bool reprojection_transform_file(struct model_file *file, const struct crs *source, const struct crs *target,
                                 double height_offset, struct error *error)
{
    g_autoptr(PJ) transform = crs_create_transform(source, target);
    if (!transform)
        return REJECT_MODEL(error, "PROJ has no transformation from %s to %s", source->name, target->name);
    struct reprojection_context context = {source, target, transform, .height_offset = height_offset};
    for (size_t i = 0; i < CACHE_SIZE; i++)
        context.cache[i].input[0] = NAN;
    g_autofree uint32_t *instance_counts = g_new0(uint32_t, file->import->model->meshes->len);
    for (size_t i = 0; i < file->instances->len; i++)
        instance_counts[import_get_instance(file, i)->mesh]++;
    for (size_t i = 0; i < file->instances->len; i++) {
        struct mesh_instance *instance = import_get_instance(file, i);
        if (!reproject_instance(&context, import_get_mesh(file->import, instance->mesh), instance,
                                instance_counts[instance->mesh] > 1))
            return REJECT_MODEL(error, "a vertex is outside the domain of the transformation from %s to %s",
                                source->name, target->name);
    }
    if (!reproject_point(&context, file->frame.origin, file->frame.origin))
        memset(file->frame.origin, 0, sizeof file->frame.origin);
    return true;
}
