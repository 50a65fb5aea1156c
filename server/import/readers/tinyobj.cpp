#include "server/import/readers/tinyobj.h"

#include <istream>

/* The library is built with this definition, but its pkg-config file omits it. */
#define TINYOBJLOADER_USE_DOUBLE
#include <tiny_obj_loader.h>

namespace
{

/* Reads memory in place. */
struct memory_buffer : std::streambuf {
    memory_buffer(const char *text, size_t length)
    {
        char *start = const_cast<char *>(text);
        setg(start, start, start + length);
    }
};

struct parse_context {
    tinyobj_handlers handlers;
    std::vector<tinyobj_index> indices;
};

const tinyobj_handlers &get_handlers(void *context)
{
    return static_cast<parse_context *>(context)->handlers;
}

} // namespace

void tinyobj_parse_model(const char *text, size_t length, const tinyobj_handlers *handlers)
{
    tinyobj::callback_t callbacks;
    callbacks.vertex_cb = [](void *context, double x, double y, double z, double w) {
        get_handlers(context).on_position(get_handlers(context).context, x, y, z, w);
    };
    callbacks.normal_cb = [](void *context, double x, double y, double z) {
        get_handlers(context).on_normal(get_handlers(context).context, x, y, z);
    };
    callbacks.texcoord_cb = [](void *context, double u, double v, double w) {
        get_handlers(context).on_uv(get_handlers(context).context, u, v, w);
    };
    callbacks.index_cb = [](void *context, tinyobj::index_t *source, int count) {
        std::vector<tinyobj_index> &indices = static_cast<parse_context *>(context)->indices;
        indices.clear();
        for (int i = 0; i < count; i++)
            indices.push_back({source[i].vertex_index, source[i].normal_index, source[i].texcoord_index});
        get_handlers(context).on_face(get_handlers(context).context, indices.data(), indices.size());
    };
    callbacks.usemtl_cb = [](void *context, const char *name, int) {
        get_handlers(context).on_material(get_handlers(context).context, name);
    };
    callbacks.object_cb = [](void *context, const char *name) {
        get_handlers(context).on_object(get_handlers(context).context, name);
    };
    callbacks.group_cb = [](void *context, const char **names, int count) {
        std::string name;
        for (int i = 0; i < count; i++)
            name.append(i > 0 ? " " : "").append(names[i]);
        get_handlers(context).on_group(get_handlers(context).context, name.c_str());
    };
    memory_buffer buffer(text, length);
    std::istream stream(&buffer);
    parse_context context = {*handlers, {}};
    tinyobj::LoadObjWithCallback(stream, callbacks, &context);
}

void tinyobj_parse_library(const char *text, size_t length,
                           void (*on_material)(void *context, const tinyobj_material *material),
                           void *context)
{
    memory_buffer buffer(text, length);
    std::istream stream(&buffer);
    std::map<std::string, int> indices;
    std::vector<tinyobj::material_t> materials;
    std::string warnings;
    std::string errors;
    tinyobj::LoadMtl(&indices, &materials, &stream, &warnings, &errors);
    for (const tinyobj::material_t &source : materials) {
        tinyobj_material material = {
            source.name.c_str(),
            source.diffuse_texname.c_str(),
            source.alpha_texname.c_str(),
            {float(source.diffuse[0]), float(source.diffuse[1]), float(source.diffuse[2])},
            float(source.dissolve),
            source.diffuse_texopt.clamp};
        on_material(context, &material);
    }
}
