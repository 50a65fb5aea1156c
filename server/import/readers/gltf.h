/* Reader for glTF 2.0 and GLB. Objects are loaded lazily from the default scene, so unreferenced ones cost
 * nothing and cause no errors. */
#pragma once

#include "server/import/readers/json_getters.h"

bool gltf_read_file(struct model_file *file, struct error *error);

/* For a format that embeds glTF. */
struct gltf_content {
    json_t *batch_table;  /* input: NULL, or the per-feature arrays that the _BATCHID attribute indexes */
    uint32_t object;      /* input: unless NO_OBJECT, nodes are not objects, and belong to this one */
    double rtc_center[3]; /* output, if the file has CESIUM_RTC */
};

bool gltf_read_content(struct model_file *file, struct gltf_content *content, struct error *error);

/* Adds the object for row `row` of the per-feature arrays of `table`, which may be NULL. */
uint32_t gltf_add_batch_object(struct model_file *file, json_t *table, size_t row);

/* The rest is private to the gltf_*.c files. */

struct gltf_context {
    struct model_file *file;
    struct gltf_content *content;
    json_t *document;
    GBytes *binary_chunk;
    /* Caches, keyed by the json_t pointer of the glTF object. */
    GHashTable *bytes;                       /* buffers, views and sparse accessors, to GBytes */
    GHashTable *indices;                     /* meshes, materials and images, to their index in the model */
    GHashTable *feature_objects;             /* property table and feature id, to struct gltf_feature */
    size_t loaded_bytes, decompressed_bytes; /* read from files, and produced by decompression */
};

enum gltf_component {
    GLTF_I8 = 5120,
    GLTF_U8 = 5121,
    GLTF_I16 = 5122,
    GLTF_U16 = 5123,
    GLTF_U32 = 5125,
    GLTF_FLOAT = 5126,
};

/* A strided view of borrowed memory. `data` is NULL for an absent attribute. */
struct gltf_accessor {
    const uint8_t *data;
    size_t count, stride;
    size_t component; /* enum gltf_component */
    size_t width;     /* components per element */
    bool normalized;
};

/* The UV set and transform of a material's texture. */
struct gltf_uv_mapping {
    size_t set; /* ABSENT without a texture */
    double matrix[2][3];
};

/* Returns item `index` of the top-level `array`, or NULL if that is not an object. */
json_t *gltf_get_item(const struct gltf_context *gltf, const char *array, size_t index, struct error *error);
json_t *gltf_get_extension(const json_t *object, const char *name);
bool gltf_lookup_index(const struct gltf_context *gltf, const json_t *object, uint32_t *index);
void gltf_cache_index(struct gltf_context *gltf, const json_t *object, uint32_t index);

/* Returns the content of a data URI or a file. The caller owns the reference. */
GBytes *gltf_load_uri(struct gltf_context *gltf, const char *uri, struct error *error);
/* Returns a buffer view's decompressed bytes. `gltf` owns the reference. */
GBytes *gltf_get_buffer_view(struct gltf_context *gltf, size_t index, struct error *error);
/* Allocates `count` zeroed elements of `size` bytes. Fails if the total exceeds the decompression limit. */
void *gltf_allocate_decompressed(struct gltf_context *gltf, size_t count, size_t size, struct error *error);

/* Reads the accessor whose index is member `key` of `owner`, if present. It must have `min_width` to
 * `max_width` components. */
bool gltf_read_accessor(struct gltf_context *gltf, const json_t *owner, const char *key, size_t min_width,
                        size_t max_width, struct gltf_accessor *accessor, struct error *error);
void gltf_accessor_read_floats(const struct gltf_accessor *accessor, size_t element, float *result);
bool gltf_accessor_is_index_type(const struct gltf_accessor *accessor);
uint32_t gltf_accessor_read_index(const struct gltf_accessor *accessor, size_t element);

/* `index` may be ABSENT, for the default material. */
bool gltf_read_material(struct gltf_context *gltf, size_t index, uint32_t *material,
                        struct gltf_uv_mapping *mapping, struct error *error);
/* Sets `mesh` to NO_INDEX for a mesh without triangles. `weights` is NULL or a node's morph target weights.
 */
bool gltf_read_mesh(struct gltf_context *gltf, size_t index, const json_t *weights, uint32_t *mesh,
                    struct error *error);
bool gltf_read_scene(struct gltf_context *gltf, struct error *error);

/* Returns the object of a feature, and adds it on first use. `feature_set` is an element of "featureIds", or
 * NULL for a batch id. Returns NO_OBJECT for the null feature. */
uint32_t gltf_get_feature_object(struct gltf_context *gltf, const json_t *feature_set, size_t feature_id);
