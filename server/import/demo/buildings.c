#include "server/import/demo/city.h"

#define LAWN 0x7ba355
#define LAWN_LEVEL (CURB_HEIGHT + 0.1F)
#define METAL 0xb4b8bc
#define STONE 0xd9cdb4
#define COPPER 0x6aa592

static const uint32_t PLASTERS[] = {0xefe2c6, 0xe6c79a, 0xd9a184, 0xf2eee4,
                                    0xc9d2c4, 0xb87a62, 0xe8d28c, 0xc4cfd8};
static const uint32_t TILES[] = {0xb4583c, 0xa34e3a, 0xc26d48, 0x8e4636, 0x5c6068, 0xb8623f};
static const uint32_t FLAT_ROOFS[] = {0x8c8e90, 0xa5a29a, 0x777c82, 0xb9b7b0, 0x7f9668};

static vec3s sample_position(struct demo_city *city, struct ground_rect rect, float y)
{
    float x = city_sample_uniform(city, rect.x0, rect.x1);
    return vec3_make(x, y, city_sample_uniform(city, rect.z0, rect.z1));
}

/* Returns cell `index` of a `count` x `count` subdivision of `block`. */
static struct ground_rect get_lot(struct ground_rect block, int count, int index)
{
    int row = index / count;
    float width = (block.x1 - block.x0) / (float)count;
    float x = block.x0 + width * (float)(index % count);
    float z = block.z0 + width * (float)row;
    return (struct ground_rect){x, z, x + width, z + width};
}

static void add_lawn(struct mesh_builder *builder, struct ground_rect rect)
{
    mesh_builder_add_box(builder, rect, 0, LAWN_LEVEL, surface_style_make_solid(LAWN));
}

/* Adds a parapet and equipment boxes. */
static void add_roof_details(struct demo_city *city, struct mesh_builder *builder, struct ground_rect roof,
                             float y, uint32_t color)
{
    vec3s corners[] = {vec3_make(roof.x0, y, roof.z0), vec3_make(roof.x1, y, roof.z0),
                       vec3_make(roof.x1, y, roof.z1), vec3_make(roof.x0, y, roof.z1)};
    for (int i = 0; i < 4; i++) {
        mesh_builder_add_beam(builder, corners[i], corners[(i + 1) % 4], i % 2 ? 0.6F : 0.64F, color);
        vec3s position = sample_position(city, ground_rect_inset(roof, 3.5F), y);
        float size = city_sample_uniform(city, 0.5F, 2.2F);
        mesh_builder_add_box(builder, ground_rect_make_centered(position.x, position.z, size, 0.7F * size),
                             y - 0.1F, y + 1.3F * size, surface_style_make_solid(METAL));
    }
}

static void add_tower(struct demo_city *city, struct mesh_builder *builder, struct ground_rect lot,
                      float height)
{
    static const uint32_t glasses[] = {0xd8ecff, 0xb8dcd8, 0x9cb4d4, 0xffffff, 0xe8d4b0, 0x8898a8};
    static const uint32_t claddings[] = {0xf0ece2, 0xd8c8ac, 0xc8ccd0, 0xb89078, 0xe4e4e4};
    struct surface_style style = {DEMO_MATERIAL_GLASS, CITY_PICK_RANDOM(city, glasses), FLAT_ROOFS[0]};
    if (city_sample_bernoulli(city, 0.55F)) {
        style.material = city_sample_bernoulli(city, 0.5F) ? DEMO_MATERIAL_RIBBONS : DEMO_MATERIAL_WINDOWS;
        style.side_color = CITY_PICK_RANDOM(city, claddings);
    }
    style.cap_color = CITY_PICK_RANDOM(city, FLAT_ROOFS);
    float top = 3 * STORY_HEIGHT;
    mesh_builder_add_box(
        builder, lot, 0, top,
        (struct surface_style){DEMO_MATERIAL_RIBBONS, CITY_PICK_RANDOM(city, claddings), style.cap_color});
    struct ground_rect shaft = ground_rect_inset(lot, city_sample_uniform(city, 1.5F, 5));
    if (height > 60 && city_sample_bernoulli(city, 0.2F)) {
        float radius = (shaft.x1 - shaft.x0) / 2;
        mesh_builder_add_cylinder(builder, ground_rect_get_center(shaft, top - 0.1F), height,
                                  (float[]){radius, radius}, 24, style);
        top += height;
        mesh_builder_add_cylinder(builder, ground_rect_get_center(shaft, top - 0.2F), 5,
                                  (float[]){radius - 3, radius - 5}, 24, surface_style_make_solid(METAL));
    } else {
        int tiers = height > 60 ? g_rand_int_range(city->random, 1, 4) : 1;
        for (int tier = 0; tier < tiers; tier++) {
            float rise = STORY_HEIGHT * roundf(height *
                                               (tiers == 1  ? 1
                                                : tier == 0 ? 0.66F
                                                            : 0.2F) /
                                               STORY_HEIGHT);
            shaft = ground_rect_inset(shaft, tier > 0 ? 2.8F : 0);
            mesh_builder_add_box(builder, shaft, top - 0.1F, top + rise, style);
            top += rise;
        }
        add_roof_details(city, builder, shaft, top, demo_mix_colors(style.side_color, METAL, 0.5F));
    }
    if (height > 80)
        mesh_builder_add_cylinder(builder, ground_rect_get_center(shaft, top - 1),
                                  city_sample_uniform(city, 12, 30), (float[]){0.4F, 0.1F}, 4,
                                  surface_style_make_solid(METAL));
}

void city_add_towers(struct demo_city *city, struct mesh_builder *builder, struct ground_rect block,
                     float max_height)
{
    for (int i = 0; i < 4; i++) {
        float height = 14 + max_height * powf(city_sample_uniform(city, 0.1F, 1), 2);
        add_tower(city, builder, ground_rect_inset(get_lot(block, 2, i), 1.5F), height);
    }
}

/* Adds balconies to the two long sides of `house`. */
static void add_balconies(struct mesh_builder *builder, struct ground_rect house, int story_count,
                          uint32_t color)
{
    bool along_x = house.x1 - house.x0 > house.z1 - house.z0;
    vec3s center = ground_rect_get_center(house, 0);
    for (int i = 2; i < 2 * story_count; i++) {
        int story = i / 2;
        float y = STORY_HEIGHT * (float)story;
        struct ground_rect balcony =
            along_x ? ground_rect_make_centered(center.x, i % 2 ? house.z0 : house.z1, STORY_HEIGHT, 1.2F)
                    : ground_rect_make_centered(i % 2 ? house.x0 : house.x1, center.z, 1.2F, STORY_HEIGHT);
        mesh_builder_add_box(builder, balcony, y, y + 1, surface_style_make_solid(color));
    }
}

static void add_town_house(struct demo_city *city, struct mesh_builder *builder, struct ground_rect house)
{
    int story_count = g_rand_int_range(city->random, 4, 8);
    float eaves = STORY_HEIGHT * (float)story_count;
    uint32_t plaster = CITY_PICK_RANDOM(city, PLASTERS);
    mesh_builder_add_box(
        builder, house, 0, eaves,
        (struct surface_style){DEMO_MATERIAL_WINDOWS, plaster, CITY_PICK_RANDOM(city, FLAT_ROOFS)});
    if (city_sample_bernoulli(city, 0.55F))
        add_balconies(builder, house, story_count, demo_mix_colors(plaster, 0xffffff, 0.5F));
    if (city_sample_bernoulli(city, 0.25F)) {
        add_roof_details(city, builder, ground_rect_inset(house, 0.2F), eaves, plaster);
        return;
    }
    mesh_builder_add_roof(builder, ground_rect_inset(house, -0.4F), eaves - 0.05F, 4.5F,
                          CITY_PICK_RANDOM(city, TILES), plaster);
    for (int i = 0; i < 2; i++) {
        vec3s position = sample_position(city, ground_rect_inset(house, 4), 0);
        mesh_builder_add_box(builder, ground_rect_make_centered(position.x, position.z, 0.4F, 0.4F), eaves,
                             eaves + 5.6F, surface_style_make_solid(0x8a5a48));
    }
}

void city_add_courtyard(struct demo_city *city, struct mesh_builder *builder, struct ground_rect block)
{
    const float depth = 12;
    for (int i = 0; i < 8; i++) {
        float step = (block.x1 - block.x0) / 4;
        float x = block.x0 + step * (float)(i % 4);
        float z = i < 4 ? block.z0 : block.z1 - depth;
        add_town_house(city, builder,
                       ground_rect_inset((struct ground_rect){x, z, x + step, z + depth},
                                         city_sample_uniform(city, 0.02F, 0.3F)));
    }
    for (int i = 0; i < 6; i++) {
        float step = (block.z1 - block.z0 - 2 * depth) / 3;
        float x = i < 3 ? block.x0 : block.x1 - depth;
        float z = block.z0 + depth + step * (float)(i % 3);
        add_town_house(city, builder,
                       ground_rect_inset((struct ground_rect){x, z, x + depth, z + step},
                                         city_sample_uniform(city, 0.02F, 0.3F)));
    }
    add_lawn(builder, ground_rect_inset(block, depth + 3));
    for (int i = 0; i < 3; i++)
        city_add_tree(city, sample_position(city, ground_rect_inset(block, depth + 8), 0), false);
}

void city_add_houses(struct demo_city *city, struct mesh_builder *builder, struct ground_rect block)
{
    add_lawn(builder, block);
    for (int i = 0; i < 9; i++) {
        struct ground_rect lot = get_lot(block, 3, i);
        mesh_builder_add_beam(builder, vec3_make(lot.x0, 0.6F, lot.z0), vec3_make(lot.x1 - 5, 0.6F, lot.z0),
                              1, 0x4c7840);
        if (i % 2 == 0)
            city_add_tree(city, vec3_make(lot.x1 - 3, 0, lot.z1 - 3), city_sample_bernoulli(city, 0.2F));
        vec3s position = sample_position(city, ground_rect_inset(lot, 10.5F), 0);
        float length = city_sample_uniform(city, 5.5F, 8);
        struct ground_rect house = city_sample_bernoulli(city, 0.5F)
                                       ? ground_rect_make_centered(position.x, position.z, length, 4.8F)
                                       : ground_rect_make_centered(position.x, position.z, 4.8F, length);
        float eaves = STORY_HEIGHT * (city_sample_bernoulli(city, 0.7F) ? 2 : 1);
        uint32_t plaster = CITY_PICK_RANDOM(city, PLASTERS);
        mesh_builder_add_box(builder, house, 0, eaves,
                             (struct surface_style){DEMO_MATERIAL_WINDOWS, plaster, plaster});
        mesh_builder_add_roof(builder, ground_rect_inset(house, -0.6F), eaves - 0.05F, 3.8F,
                              CITY_PICK_RANDOM(city, TILES), plaster);
        mesh_builder_add_box(builder,
                             ground_rect_make_centered(position.x + 2, position.z + 1.5F, 0.35F, 0.35F),
                             eaves, eaves + 4.6F, surface_style_make_solid(0x8a5a48));
    }
}

/* Two paths that cross at a pond, and a pergola. */
void city_add_park(struct demo_city *city, struct mesh_builder *builder, struct ground_rect block)
{
    const uint32_t gravel = 0xd8c9a4;
    vec3s center = ground_rect_get_center(block, 0);
    float half_size = (block.x1 - block.x0) / 2;
    add_lawn(builder, ground_rect_inset(block, 0.1F));
    mesh_builder_add_box(builder, ground_rect_make_centered(center.x, center.z, half_size, 2), 0,
                         LAWN_LEVEL + 0.05F, surface_style_make_solid(gravel));
    mesh_builder_add_box(builder, ground_rect_make_centered(center.x, center.z, 2, half_size), 0,
                         LAWN_LEVEL + 0.08F, surface_style_make_solid(gravel));
    mesh_builder_add_cylinder(builder, center, 0.45F, (float[]){12, 12}, 24, surface_style_make_solid(STONE));
    mesh_builder_add_cylinder(builder, center, 0.55F, (float[]){10, 10}, 24,
                              surface_style_make_solid(0x5a96b4));
    mesh_builder_add_cylinder(builder, center, 11, (float[]){1, 0.4F}, 4, surface_style_make_solid(STONE));
    for (int i = 0; i < 12; i++) {
        float x = center.x + 15 + 1.6F * (float)i;
        mesh_builder_add_beam(builder, vec3_make(x, 3.2F, center.z - 3), vec3_make(x, 3.2F, center.z + 3),
                              0.2F, 0xf0ece0);
        for (int side = -1; side <= 1 && i % 2 == 0; side += 2)
            mesh_builder_add_cylinder(builder, vec3_make(x, 0, center.z + 2.5F * (float)side), 3.2F,
                                      (float[]){0.15F, 0.15F}, 4, surface_style_make_solid(0xf0ece0));
    }
    for (int i = 0; i < 30; i++) {
        vec3s position = sample_position(city, ground_rect_inset(block, 3), 0);
        if (fminf(fabsf(position.x - center.x), fabsf(position.z - center.z)) > 6 &&
            glms_vec3_distance(position, center) > 18)
            city_add_tree(city, position, false);
    }
}

void city_add_church(struct mesh_builder *builder, struct ground_rect block)
{
    vec3s center = ground_rect_get_center(block, 0);
    add_lawn(builder, ground_rect_inset(block, 4));
    struct ground_rect halls[] = {ground_rect_make_centered(center.x + 3, center.z, 28, 9),
                                  ground_rect_make_centered(center.x + 14, center.z, 8, 21)};
    for (int i = 0; i < 2; i++) {
        mesh_builder_add_box(builder, halls[i], 0, 20, surface_style_make_solid(STONE));
        mesh_builder_add_roof(builder, ground_rect_inset(halls[i], -0.5F), 19.9F, 11 - (float)i, COPPER,
                              STONE);
    }
    for (int side = -1; side <= 1; side += 2) {
        vec3s base = vec3_make(center.x - 27, 0, center.z + 8.5F * (float)side);
        mesh_builder_add_box(builder, ground_rect_make_centered(base.x, base.z, 5, 5), 0, 46,
                             surface_style_make_solid(STONE));
        mesh_builder_add_cylinder(builder, vec3_make(base.x, 45.9F, base.z), 30, (float[]){5.2F, 0.1F}, 8,
                                  surface_style_make_solid(COPPER));
        for (int i = 0; i < 4; i++) {
            float x = center.x - 16 + 6 * (float)i;
            mesh_builder_add_beam(builder, vec3_make(x, -0.5F, center.z + 15 * (float)side),
                                  vec3_make(x, 17, center.z + 8.5F * (float)side), 1.2F, STONE);
        }
    }
}

/* The tallest tower: tapered octagonal tiers and a mast. */
void city_add_landmark(struct mesh_builder *builder, struct ground_rect block)
{
    float y = 0;
    float radius = 27;
    for (int tier = 0; tier < 4; tier++) {
        float rise = STORY_HEIGHT * (float)(26 - 6 * tier);
        mesh_builder_add_cylinder(builder, ground_rect_get_center(block, y), rise,
                                  (float[]){radius, radius - 2.5F}, 8,
                                  (struct surface_style){DEMO_MATERIAL_GLASS, 0xdcf0ff, METAL});
        y += rise;
        mesh_builder_add_cylinder(builder, ground_rect_get_center(block, y - 1), 2,
                                  (float[]){radius - 1.5F, radius - 1.5F}, 8,
                                  surface_style_make_solid(0xf0f0f0));
        radius -= 5;
    }
    mesh_builder_add_cylinder(builder, ground_rect_get_center(block, y), 48, (float[]){2, 0.15F}, 8,
                              surface_style_make_solid(0xf0f0f0));
}
