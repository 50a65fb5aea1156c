#include "server/import/readers/draco.h"

#include <draco/compression/decode.h>

#include <list>

struct draco_mesh {
    std::unique_ptr<draco::Mesh> decoded;
    std::vector<uint32_t> indices;
    std::list<std::vector<float>> attributes;
};

draco_mesh *draco_decode_mesh(const void *data, size_t size)
{
    try {
        draco::DecoderBuffer buffer;
        buffer.Init(static_cast<const char *>(data), size);
        auto result = draco::Decoder().DecodeMeshFromBuffer(&buffer);
        return result.ok() ? new draco_mesh{std::move(result).value(), {}, {}} : nullptr;
    } catch (const std::exception &) { /* a corrupt count makes an allocation fail */
        return nullptr;
    }
}

void draco_free_mesh(draco_mesh *mesh)
{
    delete mesh;
}

const uint32_t *draco_get_indices(draco_mesh *mesh, size_t *count)
{
    mesh->indices.clear();
    for (draco::FaceIndex face(0); face < mesh->decoded->num_faces(); ++face)
        for (draco::PointIndex corner : mesh->decoded->face(face))
            mesh->indices.push_back(corner.value());
    *count = mesh->indices.size();
    return mesh->indices.data();
}

const float *draco_get_attribute(draco_mesh *mesh, size_t id, size_t width, float divisor, size_t *count)
{
    const draco::PointAttribute *attribute = mesh->decoded->GetAttributeByUniqueId(static_cast<uint32_t>(id));
    if (!attribute || id > UINT32_MAX)
        return nullptr;
    /* Normalization is specified by the glTF accessor, not by the stream. */
    const_cast<draco::PointAttribute *>(attribute)->set_normalized(false);
    if (!draco::IsDataTypeIntegral(attribute->data_type()))
        divisor = 1;

    *count = mesh->decoded->num_points();
    std::vector<float> &values = mesh->attributes.emplace_back(*count * width);
    for (draco::PointIndex point(0); point < mesh->decoded->num_points(); ++point) {
        draco::AttributeValueIndex index = attribute->mapped_index(point);
        if (index.value() >= attribute->size() ||
            !attribute->ConvertValue(index, static_cast<int8_t>(width), &values[point.value() * width]))
            return nullptr;
    }
    for (float &value : values)
        value /= divisor;
    return values.data();
}
