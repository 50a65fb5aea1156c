/* Converts Assimp's materials and finds their textures. */
#include <assimp/material.h>

#include "server/import/readers/assimp.h"
#include "server/import/readers/cad_material.h"
#include "server/import/readers/texture_set.h"

static const char *get_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *backslash = strrchr(slash ? slash : path, '\\');
    const char *last = backslash ? backslash : slash;
    return last ? last + 1 : path;
}

static uint32_t find_texture(struct model_file *file, assimp_scene *scene, const char *name)
{
    for (size_t i = 0; i < scene->mNumTextures; i++) {
        const struct aiTexture *embedded = scene->mTextures[i];
        bool name_matches = *name == '*'
                                ? g_ascii_strtoull(name + 1, NULL, 10) == i
                                : g_str_equal(get_basename(name), get_basename(embedded->mFilename.data));
        if (name_matches && embedded->mHeight == 0) { /* mWidth is then the encoded image's size in bytes */
            g_autoptr(GBytes) encoded = g_bytes_new(embedded->pcData, embedded->mWidth);
            return texture_set_add_image(file->import, name, encoded);
        }
    }
    return texture_set_add_file(file, name);
}

static uint32_t convert_wrap_mode(enum aiTextureMapMode mode)
{
    if (mode == aiTextureMapMode_Mirror)
        return WRAP_MIRROR;
    return mode == aiTextureMapMode_Wrap ? WRAP_REPEAT : WRAP_CLAMP;
}

static void read_textures(struct model_file *file, assimp_scene *scene, const struct aiMaterial *source,
                          struct cad_material *material, struct assimp_appearance *appearance)
{
    struct aiString name = {0};
    struct aiString mask_name = {0};
    enum aiTextureMapMode modes[3] = {aiTextureMapMode_Wrap, aiTextureMapMode_Wrap};
    aiGetMaterialTexture(source, aiTextureType_DIFFUSE, 0, &name, NULL, &appearance->uv_set, NULL, NULL,
                         modes, NULL);
    aiGetMaterialTexture(source, aiTextureType_OPACITY, 0, &mask_name, NULL, NULL, NULL, NULL, NULL, NULL);
    aiGetMaterialUVTransform(source, AI_MATKEY_UVTRANSFORM_DIFFUSE(0), &appearance->uv_transform);
    material->wrap_u = convert_wrap_mode(modes[0]);
    material->wrap_v = convert_wrap_mode(modes[1]);
    material->texture = name.length ? find_texture(file, scene, name.data) : NO_INDEX;
    material->mask = mask_name.length ? find_texture(file, scene, mask_name.data) : NO_INDEX;
}

struct assimp_appearance assimp_convert_material(struct model_file *file, assimp_scene *scene,
                                                 const struct aiMaterial *source, bool has_vertex_colors)
{
    struct cad_material material = CAD_DEFAULT_MATERIAL;
    struct aiString name = {0};
    struct aiColor4D color = {0};
    aiGetMaterialString(source, AI_MATKEY_NAME, &name);
    bool has_color = name.length && !g_str_equal(name.data, AI_DEFAULT_MATERIAL_NAME) &&
                     aiGetMaterialColor(source, AI_MATKEY_COLOR_DIFFUSE, &color) == aiReturn_SUCCESS;
    const float components[] = {color.r, color.g, color.b};
    material.color = has_color ? components : NULL;
    aiGetMaterialFloatArray(source, AI_MATKEY_OPACITY, &material.opacity, NULL);
    struct assimp_appearance appearance = {.uv_transform = {.mScaling = {1, 1}}};
    read_textures(file, scene, source, &material, &appearance);
    appearance.textured = material.texture != NO_INDEX || material.mask != NO_INDEX;
    appearance.material = cad_material_add_to_model(file->import, material, has_vertex_colors);
    return appearance;
}
