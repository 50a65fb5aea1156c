#include "tests/support/preprocess_fixture.h"

#include <sys/mman.h>
#include <unistd.h>

#include "server/import/preprocess/preprocess.h"
#include "server/scene/scene_objects.h"

void preprocess_fixture_init(struct preprocess_fixture *fixture)
{
    model_init(&fixture->model);
    model_add_layer(&fixture->model, "all");
    model_add_material(&fixture->model, model_make_solid_color_material(1, 1, 1));
    mesh_builder_init(&fixture->builder);
}

struct model_mesh *preprocess_fixture_add_instances(struct preprocess_fixture *fixture, int count,
                                                    double step)
{
    uint32_t mesh = mesh_builder_finish(&fixture->builder, &fixture->model);
    mesh_builder_init(&fixture->builder);
    for (int i = 0; i < count; i++)
        model_add_instance(&fixture->model, model_make_translated_instance(mesh, 0, (double[3]){step * i}));
    return &g_array_index(fixture->model.meshes, struct model_mesh, mesh);
}

void preprocess_fixture_rotate_part(struct model_part *part, float angle, vec3s axis)
{
    for (size_t i = 0; i < part->vertex_count; i++) {
        glm_vec3_rotate(part->positions[i], angle, axis.raw);
        if (part->normals)
            glm_vec3_rotate(part->normals[i], angle, axis.raw);
    }
}

GBytes *preprocess_fixture_serialize(struct preprocess_fixture *fixture, struct error *error)
{
    uint32_t last = mesh_builder_finish(&fixture->builder, &fixture->model);
    model_add_instance(&fixture->model, model_make_translated_instance(last, 0, (double[3]){0}));
    char *bytes = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&bytes, &size);
    bool succeeded = preprocess_model(&fixture->model, file, NULL, error);
    fclose(file);
    model_destroy(&fixture->model);
    g_autoptr(GBytes) result = g_bytes_new_take(bytes, size);
    return succeeded ? g_steal_pointer(&result) : NULL;
}

struct scene *preprocess_fixture_open_bytes(const void *bytes, size_t size, struct error *error)
{
    int file = memfd_create("scene", 0);
    assert_int_equal(write(file, bytes, size), size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    struct scene *scene = scene_open(path, error);
    close(file);
    return scene;
}

struct scene *preprocess_fixture_build_scene(struct preprocess_fixture *fixture)
{
    struct error error = {0};
    g_autoptr(GBytes) bytes = preprocess_fixture_serialize(fixture, &error);
    assert_string_equal(error.message, "");
    struct scene *scene =
        preprocess_fixture_open_bytes(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), &error);
    assert_string_equal(error.message, "");
    return scene;
}

/* Triangulates a `rows` x `columns` vertex grid whose final vertex has the index `last`. */
static void triangulate_grid(struct mesh_builder *builder, uint32_t last, uint32_t rows, uint32_t columns)
{
    for (uint32_t row = 0; row + 1 < rows; row++)
        for (uint32_t column = 0; column + 1 < columns; column++) {
            uint32_t current = last - row * columns - column;
            mesh_builder_add_triangle(builder, current, current - 1, current - columns - 1);
            mesh_builder_add_triangle(builder, current, current - columns - 1, current - columns);
        }
}

/* The seam and the poles have coincident vertices, as in real files. */
void mesh_builder_add_sphere(struct mesh_builder *builder, vec3s center, float radius, int rings,
                             float roughness)
{
    uint32_t last = 0;
    for (int ring = 0; ring <= rings; ring++)
        for (int step = 0; step <= 2 * rings; step++) {
            float polar_angle = GLM_PIf * (float)ring / (float)rings;
            float azimuth =
                ring == 0 || ring == rings || step == 2 * rings ? 0 : GLM_PIf * (float)step / (float)rings;
            vec3s direction = vec3_make(sinf(polar_angle) * cosf(azimuth), cosf(polar_angle),
                                        sinf(polar_angle) * sinf(azimuth));
            float bump = roughness * sinf(91 * polar_angle + 57 * azimuth + center.x);
            last = mesh_builder_add_vertex(builder, glms_vec3_muladds(direction, radius * (1 + bump), center),
                                           NULL, GRAY);
        }
    triangulate_grid(builder, last, (uint32_t)rings + 1, 2 * (uint32_t)rings + 1);
}

void mesh_builder_add_heightfield(struct mesh_builder *builder, int cells, float (*height)(float, float))
{
    uint32_t last = 0;
    for (int x = 0; x <= cells; x++)
        for (int z = 0; z <= cells; z++)
            last = mesh_builder_add_vertex(builder, vec3_make((float)x, height((float)x, (float)z), (float)z),
                                           NULL, GRAY);
    triangulate_grid(builder, last, (uint32_t)cells + 1, (uint32_t)cells + 1);
}

static void clear_decoded_cluster(void *item)
{
    struct decoded_cluster *cluster = item;
    if (cluster->is_first)
        g_free(cluster->page);
}

static void decode_page(GArray *clusters, const struct prepared_model *model, uint32_t mesh, uint32_t index)
{
    struct error error;
    const struct page_info *info = &model->pages[index];
    struct ClusterGroup *page = g_malloc(info->size);
    if (!prepared_model_read_page(model, index, page, &error))
        fail_msg("%s", error.message);
    for (const struct ClusterGroup *group = page; group < page + info->group_count; group++)
        for (uint32_t i = group->first_cluster; i < group->first_cluster + group->cluster_count; i++) {
            struct decoded_cluster cluster = {page, i == 0, mesh,
                                              info, group,  page_get_clusters(page, info) + i};
            g_array_append_val(clusters, cluster);
        }
}

GArray *decode_all_clusters(const struct scene *scene)
{
    const struct prepared_model *model = scene->models->model;
    GArray *clusters = g_array_new(FALSE, FALSE, sizeof(struct decoded_cluster));
    g_array_set_clear_func(clusters, clear_decoded_cluster);
    for (uint32_t mesh = 0; mesh < model->mesh_count; mesh++)
        for (uint32_t i = 0; i < model->meshes[mesh].page_count; i++)
            decode_page(clusters, model, mesh, model->meshes[mesh].first_page + i);
    return clusters;
}

static vec3s transform_to_world(const struct scene_tile *tile, const struct Instance *instance,
                                const float *p)
{
    vec3s world;
    for (int k = 0; k < 3; k++) {
        const float *row = instance->local_from_mesh[k];
        world.raw[k] = row[0] * p[0] + row[1] * p[1] + row[2] * p[2] + row[3] + (float)tile->origin[k];
    }
    return world;
}

static void add_cluster(GArray *cut, const struct scene_tile *tile, const struct Instance *instance,
                        const struct decoded_cluster *cluster)
{
    const struct Vertex *vertices = page_get_vertices(cluster->page, cluster->record);
    for (uint32_t i = 0; i < cluster->record->triangle_count; i++) {
        uint32_t packed = page_get_triangles(cluster->page, cluster->record)[i];
        uint32_t object = page_get_objects(cluster->page, cluster->record)[packed >> 24];
        struct lod_cut_triangle triangle = {.flags =
                                                cluster->record->flags % (1U << CLUSTER_OBJECT_COUNT_SHIFT),
                                            .object = scene_tile_get_object(tile, instance, object)};
        for (int k = 0; k < 3; k++)
            triangle.positions[k] =
                transform_to_world(tile, instance, vertices[packed >> 8 * k & 255].position);
        g_array_append_val(cut, triangle);
    }
}

GArray *lod_cut_select_from_eye(const struct scene *scene, float error, vec3s eye, float error_per_meter)
{
    g_autoptr(GArray) clusters = decode_all_clusters(scene);
    GArray *cut = g_array_new(FALSE, FALSE, sizeof(struct lod_cut_triangle));
    for (const struct scene_tile *tile = scene->tiles; tile < scene->tiles + scene->tile_count; tile++)
        for (size_t i = 0; i < (size_t)tile->instance_count * clusters->len; i++) {
            const struct Instance *instance =
                &tile->model->instances[tile->first_instance + i / clusters->len];
            const struct decoded_cluster *cluster =
                &g_array_index(clusters, struct decoded_cluster, i % clusters->len);
            float thresholds[2];
            for (int k = 0; k < 2; k++) {
                const float *sphere = k == 0 ? cluster->record->lod_sphere : cluster->record->parent_sphere;
                float distance =
                    glms_vec3_distance(eye, transform_to_world(tile, instance, sphere)) - sphere[3];
                thresholds[k] = error + error_per_meter * fmaxf(0, distance);
            }
            if (cluster->mesh == instance->mesh && cluster->record->error <= thresholds[0] &&
                cluster->record->parent_error > thresholds[1])
                add_cluster(cut, tile, instance, cluster);
        }
    return cut;
}

GArray *lod_cut_select(const struct scene *scene, float error)
{
    return lod_cut_select_from_eye(scene, error, vec3_make(0, 0, 0), 0);
}

size_t lod_cut_count_triangles(const struct scene *scene, float error)
{
    g_autoptr(GArray) cut = lod_cut_select(scene, error);
    return cut->len;
}
