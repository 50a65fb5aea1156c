/* The encoder pool's codec for raw arrays, which are copied whole instead of in stripes. */
#include "common/view/view_schema.h"
#include "server/encode/encode_job.h"
#include "server/encode/npy.h"

static struct npy_array describe_array(const struct encode_request *request, const struct image *image,
                                       const char *name)
{
    enum pixel_layout layout = image->layout;
    return (struct npy_array){.name = name,
                              .type = layout == PIXELS_RGB      ? NPY_UINT8
                                      : layout == PIXELS_UINT32 ? NPY_UINT32
                                                                : NPY_FLOAT32,
                              .dimension_count = layout == PIXELS_RGB || layout == PIXELS_FLOAT3 ? 3 : 2,
                              .shape = {image->height, image->width, 3},
                              .data = image->planes[0],
                              .row_stride = image->strides[0],
                              .map_values = layout == PIXELS_UINT32 ? request->map_object_indices : NULL,
                              .owner = request->owner};
}

static struct shared_buffer *write_npy(const struct encode_job *job, G_GNUC_UNUSED const char *view)
{
    struct npy_array array = describe_array(&job->request, &job->request.image, NULL);
    return npy_write_array(&array);
}

static struct shared_buffer *write_npz(const struct encode_job *job, G_GNUC_UNUSED const char *view)
{
    struct npy_array arrays[OUTPUT_COUNT];
    size_t array_count = 0;
    for (int output = 0; output < OUTPUT_COUNT; output++)
        if (job->request.arrays[output].planes[0])
            arrays[array_count++] =
                describe_array(&job->request, &job->request.arrays[output], view_output_names[output]);
    return npz_write_archive(arrays, array_count);
}

const struct image_codec npy_codec = {.join_stripes = write_npy}, npz_codec = {.join_stripes = write_npz};
