/* Windows are textures, because mipmapping filters them at distances where geometry would alias. The vertex
 * color multiplies the texture. */
#include "server/import/demo/city.h"

#define BAY_TEXELS 32
#define TEXTURE_SIZE (BAY_TEXELS * FACADE_BAYS)

struct facade_window {
    int left, right, top, bottom; /* texel coordinates within a bay */
    uint32_t wall, frame, darkest, brightest;
};

static uint32_t compute_facade_color(const struct facade_window *window, int x, int y, float brightness)
{
    int outside = MAX(MAX(window->left - x, x - window->right), MAX(window->top - y, y - window->bottom));
    if (outside > 1)
        return y == BAY_TEXELS - 1 ? demo_mix_colors(window->wall, 0, 0.12F) : window->wall;
    if (outside == 1 || x == BAY_TEXELS / 2)
        return window->frame;
    float sky = 0.25F * (float)(window->bottom - y) / (float)(window->bottom - window->top);
    return demo_mix_colors(window->darkest, window->brightest, 0.75F * brightness + sky);
}

static uint32_t add_texture(struct demo_city *city, const struct facade_window *window)
{
    float brightness[FACADE_BAYS][FACADE_BAYS];
    for (int i = 0; i < FACADE_BAYS * FACADE_BAYS; i++)
        brightness[i / FACADE_BAYS][i % FACADE_BAYS] = powf(city_sample_uniform(city, 0, 1), 2);
    struct model_texture texture = {TEXTURE_SIZE, TEXTURE_SIZE,
                                    g_new(uint32_t, (size_t)TEXTURE_SIZE * TEXTURE_SIZE)};
    for (int y = 0; y < TEXTURE_SIZE; y++)
        for (int x = 0; x < TEXTURE_SIZE; x++)
            texture.texels[y * TEXTURE_SIZE + x] = demo_pack_color(compute_facade_color(
                window, x % BAY_TEXELS, y % BAY_TEXELS, brightness[y / BAY_TEXELS][x / BAY_TEXELS]));
    return g_array_append_val(city->model->textures, texture)->len - 1;
}

void city_add_materials(struct demo_city *city)
{
    static const struct facade_window windows[DEMO_MATERIAL_COUNT] = {
        [DEMO_MATERIAL_WINDOWS] = {10, 22, 7, 23, 0xf2f2f2, 0xffffff, 0x38485c, 0x8aa8c8},
        [DEMO_MATERIAL_RIBBONS] = {1, 31, 8, 21, 0xffffff, 0xb8bcc0, 0x34495e, 0x7c9cb8},
        [DEMO_MATERIAL_GLASS] = {1, 31, 2, 26, 0xc4ccd4, 0xf0f4f8, 0x7e9cb8, 0xbcd6ea},
    };
    for (int index = 0; index < DEMO_MATERIAL_COUNT; index++) {
        struct model_material material = model_make_solid_color_material(1, 1, 1);
        if (index != DEMO_MATERIAL_PLAIN)
            material.texture = add_texture(city, &windows[index]);
        model_add_material(city->model, material);
    }
}
