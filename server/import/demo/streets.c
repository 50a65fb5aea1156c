#include "server/import/demo/city.h"

#define ASPHALT 0x66686c
#define PAVING 0xbdb8ae
#define PAINT 0xeeeee6
#define ROADWAY 14.0F /* width between curbs */
#define QUAY 43.0F    /* distance from the river's centerline */

/* One side of a block: `along` is parallel to the curb, and `out` points into the street. */
struct block_side {
    vec3s start, along, out;
};

static vec3s get_side_position(struct block_side side, float along, float out, float y)
{
    vec3s position = glms_vec3_muladds(side.out, out, glms_vec3_muladds(side.along, along, side.start));
    return vec3_make(position.x, y, position.z);
}

static struct ground_rect get_side_rect(struct block_side side, float along, float out, float half_length,
                                        float half_width)
{
    vec3s position = get_side_position(side, along, out, 0);
    return side.along.x != 0 ? ground_rect_make_centered(position.x, position.z, half_length, half_width)
                             : ground_rect_make_centered(position.x, position.z, half_width, half_length);
}

static void add_car(struct demo_city *city, struct mesh_builder *builder, struct block_side side, float along)
{
    static const uint32_t colors[] = {0xe8e8e8, 0x30343a, 0xb83a32, 0x3a5f9a, 0x9aa0a6, 0xe8b838};
    mesh_builder_add_box(builder, get_side_rect(side, along, 1.4F, 2.15F, 0.9F), 0.25F, 0.95F,
                         surface_style_make_solid(CITY_PICK_RANDOM(city, colors)));
    mesh_builder_add_box(builder, get_side_rect(side, along - 0.2F, 1.4F, 1.15F, 0.8F), 0.05F, 1.45F,
                         surface_style_make_solid(0x39444f));
}

static void add_lamp(struct mesh_builder *builder, struct block_side side, float along)
{
    const uint32_t iron = 0x4a5054;
    mesh_builder_add_beam(builder, get_side_position(side, along, -0.6F, 0),
                          get_side_position(side, along, -0.6F, 8), 0.14F, iron);
    mesh_builder_add_beam(builder, get_side_position(side, along, -0.6F, 7.9F),
                          get_side_position(side, along, 1.8F, 8.3F), 0.12F, iron);
}

static void add_marking(struct mesh_builder *builder, struct ground_rect rect)
{
    uint32_t last = 0;
    for (int i = 0; i < 4; i++)
        last = mesh_builder_add_vertex(
            builder, vec3_make(i < 2 ? rect.x0 : rect.x1, 0.02F, i % 2 ? rect.z1 : rect.z0), NULL, PAINT);
    mesh_builder_add_triangle(builder, last - 3, last - 2, last);
    mesh_builder_add_triangle(builder, last - 3, last, last - 1);
}

void city_add_street(struct demo_city *city, struct ground_rect curb)
{
    const struct block_side sides[] = {
        {vec3_make(curb.x0, 0, curb.z0), vec3_make(1, 0, 0), vec3_make(0, 0, -1)},
        {vec3_make(curb.x0, 0, curb.z0), vec3_make(0, 0, 1), vec3_make(-1, 0, 0)},
        {vec3_make(curb.x1, 0, curb.z1), vec3_make(-1, 0, 0), vec3_make(0, 0, 1)},
        {vec3_make(curb.x1, 0, curb.z1), vec3_make(0, 0, -1), vec3_make(1, 0, 0)},
    };
    float length = curb.x1 - curb.x0;
    struct mesh_builder builder;
    mesh_builder_init(&builder);
    mesh_builder_add_box(&builder, curb, -0.1F, CURB_HEIGHT, surface_style_make_solid(PAVING));
    for (int s = 0; s < 4; s++) {
        for (int i = 0; i < 3; i++) {
            city_add_tree(city, get_side_position(sides[s], length * ((float)i + 0.5F) / 3, -1.5F, 0), false);
            if (i > 0)
                add_lamp(&builder, sides[s], length * (float)i / 3);
        }
        for (int i = 1; i < 10; i++) {
            if (city_sample_bernoulli(city, 0.3F))
                add_car(city, &builder, sides[s], length * (float)i / 10);
            if (s < 2)
                add_marking(&builder,
                            get_side_rect(sides[s], length * (float)i / 10, ROADWAY / 2, 1.8F, 0.1F));
        }
        for (int i = 0; i < 6; i++)
            add_marking(&builder, get_side_rect(sides[s], 2.5F, 1 + 1.1F * (float)i, 1.6F, 0.28F));
    }
    city_add_mesh(city, &builder, LAYER_STREETS, "street", OBJECT_ROAD);
}

static void add_bridge(struct mesh_builder *builder, float x)
{
    mesh_builder_add_box(builder, ground_rect_make_centered(x, RIVER_Z, ROADWAY / 2 + 1, QUAY + 0.5F), -1,
                         0.05F, (struct surface_style){DEMO_MATERIAL_PLAIN, PAVING, ASPHALT});
    for (int side = -1; side <= 1; side += 2) {
        float edge = x + (float)side * (ROADWAY / 2 + 0.7F);
        mesh_builder_add_beam(builder, vec3_make(edge, 1.1F, RIVER_Z - QUAY),
                              vec3_make(edge, 1.1F, RIVER_Z + QUAY), 0.1F, PAINT);
        for (int post = -14; post <= 14; post++) {
            float z = RIVER_Z + 3 * (float)post;
            mesh_builder_add_beam(builder, vec3_make(edge, 0, z), vec3_make(edge, 1.1F, z), 0.08F, PAINT);
        }
        if (x != 0)
            mesh_builder_add_box(
                builder, ground_rect_make_centered(x, RIVER_Z + 15 * (float)side, ROADWAY / 2 + 2, 1.5F), -6,
                -0.5F, surface_style_make_solid(PAVING));
    }
}

/* Adds the pylon and cables of the main street's cable-stayed bridge. */
static void add_pylon(struct mesh_builder *builder)
{
    const uint32_t red = 0xc8442e;
    const float height = 64;
    for (int side = -1; side <= 1; side += 2) {
        float edge = (float)side * (ROADWAY / 2 + 0.7F);
        mesh_builder_add_beam(builder, vec3_make(1.6F * edge, -6, RIVER_Z),
                              vec3_make(0.1F * edge, height, RIVER_Z), 2.2F, red);
        for (int cable = -7; cable <= 7; cable++)
            if (cable != 0)
                mesh_builder_add_beam(
                    builder, vec3_make(edge, 0, RIVER_Z + 6 * (float)cable),
                    vec3_make(0.15F * edge, height - 10 + 1.2F * (float)abs(cable), RIVER_Z), 0.18F, PAINT);
    }
}

static void add_boat(struct demo_city *city, struct mesh_builder *builder, float x)
{
    static const uint32_t hulls[] = {0x2e3c50, 0xf0f0ea, 0x8a3a2e};
    float z = RIVER_Z + city_sample_uniform(city, -22, 22);
    float half = city_sample_uniform(city, 6, 16);
    mesh_builder_add_box(
        builder, ground_rect_make_centered(x, z, half, 2.6F), WATER_LEVEL - 1, WATER_LEVEL + 1,
        (struct surface_style){DEMO_MATERIAL_PLAIN, CITY_PICK_RANDOM(city, hulls), 0xc4a878});
    mesh_builder_add_box(builder, ground_rect_make_centered(x - half / 4, z, half / 2, 2), WATER_LEVEL + 0.9F,
                         WATER_LEVEL + 3.4F,
                         (struct surface_style){DEMO_MATERIAL_RIBBONS, 0xffffff, 0xf0f0ea});
}

void city_add_roads(struct demo_city *city)
{
    float edge = city->half_size + ROADWAY / 2;
    struct mesh_builder builder;
    mesh_builder_init(&builder);
    struct surface_style quay = {DEMO_MATERIAL_PLAIN, 0xa8a090, ASPHALT};
    mesh_builder_add_box(&builder, (struct ground_rect){-edge, -edge, edge, RIVER_Z - QUAY}, -2, 0, quay);
    mesh_builder_add_box(&builder, (struct ground_rect){-edge, RIVER_Z + QUAY, edge, edge}, -2, 0, quay);
    city_add_mesh(city, &builder, LAYER_STREETS, "street", OBJECT_ROAD);

    mesh_builder_init(&builder);
    add_pylon(&builder);
    int last = (int)(city->half_size / BLOCK_PITCH);
    for (int street = -last; street < last; street++) {
        if (street % 4 == 0)
            add_bridge(&builder, BLOCK_PITCH * (float)street);
        if (city_sample_bernoulli(city, 0.5F))
            add_boat(city, &builder, BLOCK_PITCH * ((float)street + 0.5F));
    }
    city_add_mesh(city, &builder, LAYER_BRIDGES, "bridges", OBJECT_BRIDGE);
}
