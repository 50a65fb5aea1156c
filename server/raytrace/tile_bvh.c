#include "server/raytrace/tile_bvh.h"

#include <pthread.h>
#include <stdatomic.h>

#define BVH_BYTES_PER_TRIANGLE 70
#define BVH_BYTES_PER_INSTANCE 400
#define MAX_DECODE_THREADS 16

struct decode_context {
    struct tile_bvh *bvh;
    const struct scene_tile *tile;
    atomic_uint next_mesh;
    atomic_bool failed;
    struct error *error; /* written by the first thread that fails */
};

static void group_instances(struct tile_bvh *bvh, const struct scene_tile *tile)
{
    const struct Instance *instances = tile->model->instances + tile->first_instance;
    GArray *meshes = g_array_new(FALSE, TRUE, sizeof(struct bvh_mesh));
    bvh->instance_meshes = g_new(uint32_t, tile->instance_count);
    for (uint32_t i = 0; i < tile->instance_count; i++) {
        if (i == 0 || instances[i].mesh != instances[i - 1].mesh)
            g_array_append_val(meshes, ((struct bvh_mesh){.mesh = instances[i].mesh, .first_instance = i}));
        g_array_index(meshes, struct bvh_mesh, meshes->len - 1).instance_count++;
        bvh->instance_meshes[i] = meshes->len - 1;
    }
    bvh->mesh_count = meshes->len;
    bvh->meshes = (struct bvh_mesh *)g_array_free(meshes, FALSE);
}

static void *decode_meshes(void *argument)
{
    struct decode_context *context = argument;
    const struct scene_tile *tile = context->tile;
    for (uint32_t i; !context->failed && (i = context->next_mesh++) < context->bvh->mesh_count;) {
        struct bvh_mesh *mesh = &context->bvh->meshes[i];
        struct mesh_triangles triangles;
        struct error error;
        if (!mesh_triangles_decode(&triangles, tile->model, mesh->mesh, &error)) {
            if (!atomic_exchange(&context->failed, true))
                *context->error = error;
            break;
        }
        mesh->triangles = triangles;
        const struct Instance *instance =
            &tile->model->instances[tile->first_instance + mesh->first_instance];
        for (size_t vertex = 0; mesh->instance_count == 1 && vertex < triangles.vertex_count; vertex++)
            instance_transform_point(instance, triangles.positions[vertex], triangles.positions[vertex]);
    }
    return NULL;
}

static bool decode_meshes_in_parallel(struct tile_bvh *bvh, const struct scene_tile *tile,
                                      struct error *error)
{
    struct decode_context context = {.bvh = bvh, .tile = tile, .error = error};
    pthread_t threads[MAX_DECODE_THREADS];
    uint32_t max_count = MIN(MIN(g_get_num_processors(), bvh->mesh_count), MAX_DECODE_THREADS), count = 0;
    while (count + 1 < max_count && pthread_create(&threads[count], NULL, decode_meshes, &context) == 0)
        count++;
    decode_meshes(&context);
    while (count > 0)
        pthread_join(threads[--count], NULL);
    return !context.failed;
}

static bool load_alpha_tests(struct tile_bvh *bvh, const struct prepared_model *model,
                             const struct mesh_triangles *triangles, struct error *error)
{
    for (size_t i = 0; i < triangles->triangle_count; i++) {
        uint32_t index = triangles->materials[i];
        const struct Material *material = &model->materials[index];
        bvh->has_transparency |= (material->flags & (MATERIAL_MASKED | MATERIAL_GLASS)) != 0;
        if (!(material->flags & MATERIAL_MASKED) || bvh->alpha_tests[index])
            continue;
        struct alpha_test test;
        if (!alpha_test_load(&test, model, index, error))
            return false;
        bvh->alpha_tests[index] = g_memdup2(&test, sizeof test);
        bvh->byte_count += test.alphas ? (size_t)material->width * material->height : 0;
    }
    return true;
}

static RTCScene create_scene(RTCDevice device)
{
    RTCScene scene = rtcNewScene(device);
    /* A robust scene is watertight: no ray passes between two triangles that share an edge. */
    rtcSetSceneFlags(scene, RTC_SCENE_FLAG_ROBUST | EMBREE_SCENE_FLAG_QUERY_FILTER);
    return scene;
}

static void attach_geometry(RTCScene scene, RTCGeometry geometry, uint32_t id)
{
    rtcCommitGeometry(geometry);
    rtcAttachGeometryByID(scene, geometry, id);
    rtcReleaseGeometry(geometry);
}

static RTCGeometry create_triangle_geometry(RTCDevice device, const struct mesh_triangles *triangles)
{
    RTCGeometry geometry = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_TRIANGLE);
    rtcSetSharedGeometryBuffer(geometry, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3, triangles->positions,
                               0, sizeof *triangles->positions, triangles->vertex_count);
    rtcSetSharedGeometryBuffer(geometry, RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3, triangles->indices, 0,
                               sizeof *triangles->indices, triangles->triangle_count);
    return geometry;
}

static void attach_mesh(struct tile_bvh *bvh, RTCDevice device, const struct scene_tile *tile,
                        struct bvh_mesh *mesh)
{
    const struct mesh_triangles *triangles = &mesh->triangles;
    if (triangles->triangle_count == 0)
        return;
    bvh->byte_count +=
        triangles->triangle_count * (BVH_BYTES_PER_TRIANGLE + 5 * sizeof(uint32_t)) +
        triangles->vertex_count *
            (sizeof *triangles->positions + (triangles->attributes ? sizeof *triangles->attributes : 0)) +
        (size_t)mesh->instance_count * BVH_BYTES_PER_INSTANCE;
    if (mesh->instance_count == 1) {
        attach_geometry(bvh->scene, create_triangle_geometry(device, triangles), mesh->first_instance);
        return;
    }
    mesh->scene = create_scene(device);
    attach_geometry(mesh->scene, create_triangle_geometry(device, triangles), 0);
    rtcCommitScene(mesh->scene);
    for (uint32_t i = mesh->first_instance; i < mesh->first_instance + mesh->instance_count; i++) {
        RTCGeometry geometry = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_INSTANCE);
        rtcSetGeometryInstancedScene(geometry, mesh->scene);
        rtcSetGeometryTransform(geometry, 0, RTC_FORMAT_FLOAT3X4_ROW_MAJOR,
                                tile->model->instances[tile->first_instance + i].local_from_mesh);
        attach_geometry(bvh->scene, geometry, i);
    }
}

static bool build_scene(struct tile_bvh *bvh, RTCDevice device, const struct scene_tile *tile,
                        struct error *error)
{
    if (!decode_meshes_in_parallel(bvh, tile, error))
        return false;
    for (uint32_t i = 0; i < bvh->mesh_count; i++) {
        if (!load_alpha_tests(bvh, tile->model, &bvh->meshes[i].triangles, error))
            return false;
        attach_mesh(bvh, device, tile, &bvh->meshes[i]);
    }
    rtcCommitScene(bvh->scene);
    enum RTCError code = rtcGetDeviceError(device);
    return code == RTC_ERROR_NONE ||
           error_set(error, ERROR_SYSTEM, "cannot build the ray tracing BVH of a tile: Embree error %d%s",
                     code, code == RTC_ERROR_OUT_OF_MEMORY ? " (out of memory)" : "");
}

struct tile_bvh *tile_bvh_build(RTCDevice device, const struct scene_tile *tile, struct error *error)
{
    struct tile_bvh *bvh = g_new0(struct tile_bvh, 1);
    bvh->scene = create_scene(device);
    bvh->material_count = tile->model->material_count;
    bvh->alpha_tests = g_new0(struct alpha_test *, bvh->material_count);
    group_instances(bvh, tile);
    if (!build_scene(bvh, device, tile, error)) {
        tile_bvh_free(bvh);
        return NULL;
    }
    return bvh;
}

void tile_bvh_free(struct tile_bvh *bvh)
{
    rtcReleaseScene(bvh->scene);
    for (uint32_t i = 0; i < bvh->mesh_count; i++) {
        if (bvh->meshes[i].scene)
            rtcReleaseScene(bvh->meshes[i].scene);
        mesh_triangles_clear(&bvh->meshes[i].triangles);
    }
    for (uint32_t i = 0; i < bvh->material_count; i++) {
        if (bvh->alpha_tests[i])
            alpha_test_clear(bvh->alpha_tests[i]);
        g_free(bvh->alpha_tests[i]);
    }
    g_free(bvh->alpha_tests);
    g_free(bvh->instance_meshes);
    g_free(bvh->meshes);
    g_free(bvh);
}
