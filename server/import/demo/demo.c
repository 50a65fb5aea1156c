#include "server/import/demo/demo.h"

#include "server/import/demo/city.h"

#define SEED 7
#define CURB_HALF_SIZE 43.0F
#define SIDEWALK_WIDTH 5.0F
#define TERRAIN_MARGIN 450.0F

/* `column` and `row` are relative to the intersection at the origin. */
static void add_block(struct demo_city *city, int column, int row)
{
    float x = BLOCK_PITCH * ((float)column + 0.5F);
    float z = BLOCK_PITCH * ((float)row + 0.5F);
    if (fabsf(z - RIVER_Z) < 1)
        return;
    struct ground_rect curb = ground_rect_make_centered(x, z, CURB_HALF_SIZE, CURB_HALF_SIZE);
    struct ground_rect block = ground_rect_inset(curb, SIDEWALK_WIDTH);
    city_add_street(city, curb);

    float relative_distance =
        hypotf(x, z + BLOCK_PITCH) / city->half_size + city_sample_uniform(city, -0.1F, 0.1F);
    bool landmark = column == 0 && row == -1;
    struct mesh_builder builder;
    mesh_builder_init(&builder);
    if (landmark)
        city_add_landmark(&builder, block);
    else if (column == 1 && row == 1)
        city_add_church(&builder, block);
    else if ((column == -1 && row >= 0 && row <= 1) || (column == 0 && row == 1) ||
             city_sample_bernoulli(city, 0.05F))
        city_add_park(city, &builder, block);
    else if (relative_distance < 0.45F)
        city_add_towers(city, &builder, block, 190 * (1 - 1.7F * fmaxf(relative_distance, 0)));
    else if (relative_distance < 0.92F)
        city_add_courtyard(city, &builder, block);
    else
        city_add_houses(city, &builder, block);
    city_add_mesh(city, &builder, landmark ? LAYER_TOWER : LAYER_BUILDINGS, landmark ? "tower" : "block",
                  OBJECT_BUILDING);
}

static void generate_city(struct model *model, int blocks)
{
    static const char *const layers[LAYER_COUNT] = {"terrain", "streets", "buildings",
                                                    "tower",   "bridges", "trees"};
    for (int i = 0; i < LAYER_COUNT; i++)
        model_add_layer(model, layers[i]);
    model->has_site = true;
    model->site = (struct site){.latitude = 48, .longitude = 11};

    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    struct demo_city city = {.model = model, .random = random, .half_size = BLOCK_PITCH * (float)blocks / 2};
    city.terrain_half_size = city.half_size + TERRAIN_MARGIN;
    city_add_materials(&city);
    city_create_tree_meshes(&city);
    city_add_terrain(&city);
    city_add_roads(&city);
    for (int row = -blocks / 2; row < blocks / 2; row++)
        for (int column = -blocks / 2; column < blocks / 2; column++)
            add_block(&city, column, row);
}

static void generate_box(struct model *model)
{
    struct mesh_builder builder;
    mesh_builder_init(&builder);
    mesh_builder_add_box(&builder, ground_rect_make_centered(0, 0, 0.5F, 0.5F), 0, 1,
                         surface_style_make_solid(0xf0b060));
    model_add_material(model, model_make_solid_color_material(1, 1, 1));
    uint32_t mesh = mesh_builder_finish(&builder, model);
    struct model_instance instance =
        model_make_translated_instance(mesh, model_add_layer(model, "box"), (double[3]){0});
    instance.object = model_add_object(model, "box", OBJECT_BUILDING, NULL);
    model_add_instance(model, instance);
}

void demo_generate_model(struct model *model, const struct builtin_scene *definition)
{
    json_object_set_new(model->report, "format", json_string("built-in"));
    if (definition->blocks_per_side > 0)
        generate_city(model, definition->blocks_per_side);
    else
        generate_box(model);
}
