/* Shared declarations of the procedural city generator. Units are meters; streets are at y = 0. */
#pragma once

#include "server/import/demo/mesh_builder.h"

#define BLOCK_PITCH 100.0F /* distance between parallel streets */
#define CURB_HEIGHT 0.15F
#define RIVER_Z 250.0F /* the river replaces one row of blocks */
#define WATER_LEVEL (-2.6F)

enum demo_layer {
    LAYER_TERRAIN,
    LAYER_STREETS,
    LAYER_BUILDINGS,
    LAYER_TOWER,
    LAYER_BRIDGES,
    LAYER_TREES,
    LAYER_COUNT
};
enum tree_species { SPECIES_BROADLEAF_KINDS = 5, SPECIES_CONIFER = SPECIES_BROADLEAF_KINDS, SPECIES_COUNT };

struct demo_city {
    struct model *model;
    GRand *random;
    float half_size;         /* from the origin to the outermost street */
    float terrain_half_size; /* from the origin to the terrain's edge */
    uint32_t tree_meshes[SPECIES_COUNT];
};

static inline float city_sample_uniform(struct demo_city *city, float low, float high)
{
    return (float)g_rand_double_range(city->random, low, high);
}

static inline bool city_sample_bernoulli(struct demo_city *city, float probability)
{
    return city_sample_uniform(city, 0, 1) < probability;
}

#define CITY_PICK_RANDOM(city, choices)                                                                      \
    ((choices)[g_rand_int_range((city)->random, 0, G_N_ELEMENTS(choices))])

/* Returns a new object, whose id is `kind` and a number that counts the objects of the model. */
static inline uint32_t city_add_object(struct demo_city *city, const char *kind,
                                       enum object_class object_class)
{
    g_autofree char *id = g_strdup_printf("%s-%u", kind, city->model->objects->len + 1);
    return model_add_object(city->model, id, object_class, NULL);
}

/* Finishes `builder` and adds one instance of its mesh with the identity transform, as a new object. */
static inline void city_add_mesh(struct demo_city *city, struct mesh_builder *builder, enum demo_layer layer,
                                 const char *kind, enum object_class object_class)
{
    struct model_instance instance =
        model_make_translated_instance(mesh_builder_finish(builder, city->model), layer, (double[3]){0});
    instance.object = city_add_object(city, kind, object_class);
    model_add_instance(city->model, instance);
}

/* Adds one material per enum demo_material. */
void city_add_materials(struct demo_city *city);

void city_create_tree_meshes(struct demo_city *city);
void city_add_tree(struct demo_city *city, vec3s base, bool conifer);

/* Adds the terrain, river, forests and wind turbines. */
void city_add_terrain(struct demo_city *city);

/* Each function fills `block`, the area inside the sidewalk. */
void city_add_towers(struct demo_city *city, struct mesh_builder *builder, struct ground_rect block,
                     float max_height);
void city_add_courtyard(struct demo_city *city, struct mesh_builder *builder, struct ground_rect block);
void city_add_houses(struct demo_city *city, struct mesh_builder *builder, struct ground_rect block);
void city_add_park(struct demo_city *city, struct mesh_builder *builder, struct ground_rect block);
void city_add_church(struct mesh_builder *builder, struct ground_rect block);
void city_add_landmark(struct mesh_builder *builder, struct ground_rect block);

/* Adds a block's sidewalk, trees and lamps, and the cars and markings of the adjacent streets. */
void city_add_street(struct demo_city *city, struct ground_rect curb);
/* Adds the road surface under all blocks, the quays and the bridges. */
void city_add_roads(struct demo_city *city);
