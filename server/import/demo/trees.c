#include "server/import/demo/city.h"

#define MERIDIANS 8
#define PARALLELS 4
#define FOLIAGE_SPHERES 5
#define BARK 0x5e4a3a

static void add_foliage_sphere(struct demo_city *city, struct mesh_builder *builder, vec3s center,
                               float radius, uint32_t color)
{
    uint32_t first = 0;
    for (uint32_t i = 0; i < MERIDIANS * PARALLELS + 2; i++) {
        /* The ring vertices come first, then the two poles. */
        uint32_t ring = i / MERIDIANS;
        float polar_fraction = ring < PARALLELS ? (float)(ring + 1) / (PARALLELS + 1) : (float)(i % 2);
        float azimuth = 2 * GLM_PIf * ((float)i + (float)ring / 2) / MERIDIANS;
        vec3s direction =
            vec3_make(sinf(GLM_PIf * polar_fraction) * cosf(azimuth), cosf(GLM_PIf * polar_fraction),
                      sinf(GLM_PIf * polar_fraction) * sinf(azimuth));
        vec3s position =
            glms_vec3_muladds(direction, radius * city_sample_uniform(city, 0.85F, 1.15F), center);
        first = mesh_builder_add_vertex(builder, position, &direction, color) - i;
    }
    uint32_t poles = first + MERIDIANS * PARALLELS;
    for (uint32_t i = 0; i < MERIDIANS; i++) {
        uint32_t current = first + i;
        uint32_t next = first + (i + 1) % MERIDIANS;
        mesh_builder_add_triangle(builder, poles, next, current);
        for (int ring = 1; ring < PARALLELS; ring++, current += MERIDIANS, next += MERIDIANS) {
            mesh_builder_add_triangle(builder, current, next, current + MERIDIANS);
            mesh_builder_add_triangle(builder, next, next + MERIDIANS, current + MERIDIANS);
        }
        mesh_builder_add_triangle(builder, poles + 1, current, next);
    }
}

static uint32_t create_broadleaf_mesh(struct demo_city *city, uint32_t leaves)
{
    struct mesh_builder builder;
    mesh_builder_init(&builder);
    mesh_builder_add_cylinder(&builder, vec3_make(0, -0.5F, 0), 5.5F, (float[]){0.28F, 0.16F}, 6,
                              surface_style_make_solid(BARK));
    /* A builder needs normals for all vertices or none, so add radial normals for the trunk. */
    GArray *trunk = builder.parts[DEMO_MATERIAL_PLAIN].positions;
    for (guint i = 0; i < trunk->len; i++) {
        vec3s vertex = g_array_index(trunk, vec3s, i);
        g_array_append_vals(builder.parts[DEMO_MATERIAL_PLAIN].normals, vec3_make(vertex.x, 0, vertex.z).raw,
                            1);
    }
    add_foliage_sphere(city, &builder, vec3_make(0, 7.2F, 0), 2.5F, leaves);
    for (int i = 1; i < FOLIAGE_SPHERES; i++) {
        float angle = 2 * GLM_PIf * ((float)i + city_sample_uniform(city, 0, 0.5F)) / (FOLIAGE_SPHERES - 1);
        vec3s center =
            vec3_make(1.8F * cosf(angle), city_sample_uniform(city, 4.8F, 6.2F), 1.8F * sinf(angle));
        float radius = city_sample_uniform(city, 1.6F, 2.2F);
        add_foliage_sphere(city, &builder, center, radius,
                           demo_mix_colors(leaves, 0x203818, city_sample_uniform(city, 0, 0.2F)));
    }
    return mesh_builder_finish(&builder, city->model);
}

static uint32_t create_conifer_mesh(struct demo_city *city)
{
    struct mesh_builder builder;
    mesh_builder_init(&builder);
    mesh_builder_add_cylinder(&builder, vec3_make(0, -1, 0), 4, (float[]){0.3F, 0.25F}, 4,
                              surface_style_make_solid(BARK));
    for (int tier = 0; tier < 3; tier++)
        mesh_builder_add_cylinder(&builder, vec3_make(0, 2 + 3.4F * (float)tier, 0), 6.5F,
                                  (float[]){3.6F - 0.8F * (float)tier, 0.05F}, 7,
                                  surface_style_make_solid(0x35603a));
    return mesh_builder_finish(&builder, city->model);
}

void city_create_tree_meshes(struct demo_city *city)
{
    static const uint32_t leaves[SPECIES_BROADLEAF_KINDS] = {0x5a8a3c, 0x6f9a40, 0x4a7c3a, 0x86a046,
                                                             0xc08a38};
    for (int i = 0; i < SPECIES_BROADLEAF_KINDS; i++)
        city->tree_meshes[i] = create_broadleaf_mesh(city, leaves[i]);
    city->tree_meshes[SPECIES_CONIFER] = create_conifer_mesh(city);
}

void city_add_tree(struct demo_city *city, vec3s base, bool conifer)
{
    static const uint32_t kinds[] = {0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 4};
    uint32_t mesh = city->tree_meshes[conifer ? SPECIES_CONIFER : CITY_PICK_RANDOM(city, kinds)];
    float size = city_sample_uniform(city, 0.85F, conifer ? 1.9F : 1.3F);
    float rotation = city_sample_uniform(city, 0, 2 * GLM_PIf);
    double across = size * cosf(rotation);
    double along = size * sinf(rotation);
    model_add_instance(city->model,
                       (struct model_instance){
                           mesh,
                           LAYER_TREES,
                           {{across, 0, along, base.x}, {0, size, 0, base.y}, {-along, 0, across, base.z}},
                           city_add_object(city, "tree", OBJECT_VEGETATION)});
}
