#include "server/import/demo/city.h"

#define CITY_LEVEL (-0.25F) /* just below the road surface */
#define MEANDER 150.0F
#define MAX_CELLS 640
#define TURBINES 7

/* Five octaves of sinusoidal noise, in about [-1, 1]. */
static float sample_noise(float x, float z)
{
    float sum = 0;
    float weight = 0.6F;
    for (int octave = 0; octave < 5; octave++) {
        sum += weight * sinf(x + 1.7F * (float)octave + sinf(0.7F * z)) * sinf(z + 2.9F * (float)octave);
        float rotated_x = 1.6F * x + 1.2F * z;
        z = 1.6F * z - 1.2F * x;
        x = rotated_x;
        weight *= 0.45F;
    }
    return sum;
}

static float compute_city_distance(const struct demo_city *city, float x, float z)
{
    return hypotf(fmaxf(0, fabsf(x) - city->half_size), fmaxf(0, fabsf(z) - city->half_size));
}

static float compute_river_distance(const struct demo_city *city, float x, float z)
{
    float out = fabsf(x) - city->half_size;
    return fabsf(z - RIVER_Z - copysignf(MEANDER, x) * glm_smoothstep(30, 330, out) * sinf(out / 140));
}

static float compute_terrain_height(const struct demo_city *city, float x, float z)
{
    float river = compute_river_distance(city, x, z);
    float hill_weight =
        glm_smoothstep(20, 420, compute_city_distance(city, x, z)) * glm_smoothstep(60, 380, river);
    float hills =
        65 + 80 * sample_noise(x / 260, z / 260) + 50 * glm_smoothstep(0, city->terrain_half_size, -z);
    return CITY_LEVEL + hill_weight * fmaxf(hills, 0) - 6 * (1 - glm_smoothstep(30, 50, river));
}

static float compute_forest_density(const struct demo_city *city, float x, float z)
{
    return glm_smoothstep(0.02F, 0.22F, sample_noise(z / 170 + 5, x / 170)) *
           glm_smoothstep(40, 140, compute_city_distance(city, x, z));
}

static uint32_t compute_terrain_color(const struct demo_city *city, vec3s position, vec3s normal)
{
    uint32_t color = demo_mix_colors(
        0x7a9a52, 0xa9ad66, glm_smoothstep(-0.4F, 0.5F, sample_noise(position.x / 90 + 9, position.z / 90)));
    color = demo_mix_colors(color, 0x557846, compute_forest_density(city, position.x, position.z));
    return demo_mix_colors(color, 0x97907c, 1 - glm_smoothstep(0.72F, 0.88F, normal.y));
}

static void add_terrain_mesh(struct demo_city *city)
{
    struct mesh_builder builder;
    mesh_builder_init(&builder);
    float cell =
        2 * city->terrain_half_size / (BLOCK_PITCH / 8) <= MAX_CELLS ? BLOCK_PITCH / 8 : BLOCK_PITCH / 4;
    uint32_t side = (uint32_t)lrintf(2 * city->terrain_half_size / cell) + 1;
    for (uint32_t row = 0; row < side; row++)
        for (uint32_t column = 0; column < side; column++) {
            float x = (float)column * cell - city->terrain_half_size;
            float z = (float)row * cell - city->terrain_half_size;
            vec3s position = vec3_make(x, compute_terrain_height(city, x, z), z);
            vec3s normal =
                glms_vec3_normalize(vec3_make(position.y - compute_terrain_height(city, x + 1, z), 1,
                                              position.y - compute_terrain_height(city, x, z + 1)));
            uint32_t current = mesh_builder_add_vertex(&builder, position, &normal,
                                                       compute_terrain_color(city, position, normal));
            if (row > 0 && column > 0) {
                mesh_builder_add_triangle(&builder, current - side - 1, current - 1, current);
                mesh_builder_add_triangle(&builder, current - side - 1, current, current - side);
            }
        }
    city_add_mesh(city, &builder, LAYER_TERRAIN, "terrain", OBJECT_TERRAIN);
}

static void add_turbine(struct mesh_builder *builder, vec3s base, float rotation)
{
    const uint32_t white = 0xf0f0ec;
    mesh_builder_add_cylinder(builder, vec3_make(base.x, base.y - 2, base.z), 72, (float[]){2.2F, 1.1F}, 12,
                              surface_style_make_solid(white));
    vec3s hub = glms_vec3_add(base, vec3_make(0, 71, 4));
    mesh_builder_add_beam(builder, hub, glms_vec3_add(hub, vec3_make(0, 0, -9)), 3, white);
    for (int blade = 0; blade < 3; blade++) {
        float angle = rotation + (float)blade * 2 * GLM_PIf / 3;
        mesh_builder_add_beam(
            builder, hub, glms_vec3_add(hub, vec3_make(34 * sinf(angle), 34 * cosf(angle), 1)), 1.3F, white);
    }
}

static void add_forests(struct demo_city *city)
{
    int attempt_count = (int)(city->terrain_half_size * city->terrain_half_size / 170);
    for (int i = 0; i < MIN(attempt_count, 60000); i++) {
        float x = city_sample_uniform(city, 10 - city->terrain_half_size, city->terrain_half_size - 10);
        float z = city_sample_uniform(city, 10 - city->terrain_half_size, city->terrain_half_size - 10);
        if (city_sample_bernoulli(city, compute_forest_density(city, x, z) + 0.015F) &&
            compute_city_distance(city, x, z) > 20 && compute_river_distance(city, x, z) > 55)
            city_add_tree(city, vec3_make(x, compute_terrain_height(city, x, z), z),
                          city_sample_bernoulli(city, 0.9F));
    }
}

void city_add_terrain(struct demo_city *city)
{
    add_terrain_mesh(city);
    struct mesh_builder builder;
    mesh_builder_init(&builder);
    mesh_builder_add_box(&builder,
                         ground_rect_make_centered(0, RIVER_Z, city->terrain_half_size - 0.5F, MEANDER + 60),
                         WATER_LEVEL - 0.1F, WATER_LEVEL, surface_style_make_solid(0x3f7492));
    city_add_mesh(city, &builder, LAYER_TERRAIN, "river", OBJECT_WATER);

    mesh_builder_init(&builder);
    for (int i = 0; i < TURBINES; i++) {
        float x = 190 * ((float)i - 2.5F);
        float z = -city->half_size - 330 - 50 * sinf((float)i);
        add_turbine(&builder, vec3_make(x, compute_terrain_height(city, x, z), z),
                    city_sample_uniform(city, 0, 2));
    }
    city_add_mesh(city, &builder, LAYER_TERRAIN, "turbines", OBJECT_OTHER);
    add_forests(city);
}
