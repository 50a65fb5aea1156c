#include "server/encode/encoder.h"

#include "common/view/view_schema.h"

#define FULL_CHROMA_QUALITY 95

const char *const image_format_names[] = {"jpeg", "png", "npy", "npz", NULL};
const char *const image_format_types[] = {"image/jpeg", "image/png", "application/octet-stream",
                                          "application/octet-stream"};

bool encode_check_format(enum image_format format, enum render_output output, struct error *error)
{
    bool is_numeric = output_is_scalar(output) || output_is_surface(output);
    if (format == IMAGE_JPEG || format == IMAGE_PNG || is_numeric ||
        (format == IMAGE_NPZ && output == OUTPUT_COLOR))
        return true;
    return error_set(error, ERROR_PARAMS,
                     "format %s needs an output that is numbers, such as shadow or depth; output %s takes %s",
                     image_format_names[format], view_output_names[output],
                     output == OUTPUT_COLOR ? "jpeg, png or npz" : "jpeg or png");
}

bool encode_parse_outputs(enum image_format format, json_t *names, unsigned *outputs, struct error *error)
{
    if (format != IMAGE_NPZ)
        return error_set(error, ERROR_PARAMS, "outputs needs format npz, not %s", image_format_names[format]);
    if (json_array_size(names) == 0)
        return error_set(error, ERROR_PARAMS,
                         "outputs must be an array of names, such as [\"color\", \"depth\"]");
    static const struct field_descriptor name_field[] = {{.name = "outputs",
                                                          .type = FIELD_CHOICE,
                                                          .size = sizeof(int),
                                                          .choices = view_output_names,
                                                          .required = true},
                                                         {0}};
    *outputs = 0;
    for (size_t i = 0; i < json_array_size(names); i++) {
        json_auto_t *object = json_pack("{sO}", "outputs", json_array_get(names, i));
        int output;
        if (!fields_parse_params(name_field, &output, object, error))
            return false;
        if (*outputs & OUTPUT_BIT(output))
            return error_set(error, ERROR_PARAMS, "outputs has %s twice", view_output_names[output]);
        if (json_array_size(names) > 1 && !(OUTPUT_BIT(output) & ARRAY_OUTPUTS))
            return error_set(error, ERROR_PARAMS,
                             "outputs has %s, which needs a capture of its own; one render gives color, "
                             "shadow, depth, normal and object_index",
                             view_output_names[output]);
        *outputs |= OUTPUT_BIT(output);
    }
    return true;
}

size_t encode_estimate_size(enum image_format format, unsigned outputs, int width, int height)
{
    size_t pixel_count = (size_t)width * height;
    if (format == IMAGE_JPEG || format == IMAGE_PNG)
        return pixel_count * (format == IMAGE_JPEG ? 1 : 3) / 2;
    size_t pixel_bytes = 0;
    for (int output = 0; output < OUTPUT_COUNT; output++)
        if (outputs & OUTPUT_BIT(output))
            pixel_bytes += output == OUTPUT_COLOR ? 3 : output == OUTPUT_NORMAL ? 12 : 4;
    return pixel_count * pixel_bytes;
}

enum pixel_layout encode_get_pixel_layout(enum image_format format, int quality)
{
    if (format == IMAGE_JPEG)
        return quality >= FULL_CHROMA_QUALITY ? PIXELS_JPEG_444 : PIXELS_JPEG_420;
    return format == IMAGE_PNG ? PIXELS_RGBX : PIXELS_FLOAT;
}
