/* The in-memory model: the output of the readers and the demo generator, and the input of preprocessing. The
 * model owns every array, allocated with g_malloc. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/base/error.h"
#include "common/view/object_filter.h"
#include "common/view/scene_key.h"
#include "common/view/scene_metadata.h"

/* An object handle is 1 + an index into model.objects. */
#define NO_OBJECT 0U

/* What a user would call one thing: a city object with its parts, an IFC product, a feature, a named node. */
struct model_object {
    char *id; /* UTF-8, not empty; need not be unique */
    enum object_class object_class;
    uint16_t archive_member;
    bool is_glazing;  /* its file says that it is a window or the like, so it is not a massing model */
    char *attributes; /* a JSON object as text, or NULL */
};

/* Indexed triangles of one material. Positions are relative to a nearby origin, for float precision. */
struct model_part {
    uint32_t material;
    size_t vertex_count, triangle_count;
    float (*positions)[3]; /* finite */
    float (*normals)[3];   /* or NULL, for flat shading */
    float (*uvs)[2];       /* or NULL; same convention as struct VertexAttributes */
    uint32_t *colors;      /* or NULL; packed as in struct VertexAttributes */
    uint32_t (*triangles)[3];
    uint32_t *objects; /* or NULL; an object handle or NO_OBJECT for each triangle */
};

struct model_mesh {
    struct model_part *parts;
    size_t part_count;
};

struct model_instance {
    uint32_t mesh, layer;
    double world_from_mesh[3][4]; /* row-major; world space is in meters with Y up */
    uint32_t object;              /* unless NO_OBJECT, it overrides the `objects` of every part */
};

struct model_material {
    float color[4]; /* linear */
    float alpha_cutoff;
    uint32_t flags;   /* MATERIAL_... */
    uint32_t texture; /* or NO_INDEX */
    uint32_t wrap_u, wrap_v;
};

struct model_texture {
    uint32_t width, height;
    uint32_t *texels; /* one level, top row first */
};

struct model {
    GArray *meshes;     /* struct model_mesh */
    GArray *instances;  /* struct model_instance */
    GArray *materials;  /* struct model_material */
    GArray *textures;   /* struct model_texture */
    GArray *objects;    /* struct model_object */
    GPtrArray *layers;  /* layer names; at least one */
    GPtrArray *sources; /* the path of every file that was read or was not found */
    /* For each layer, the height of the level ground on which its file says that it stands, or NAN. */
    double layer_ground_heights[SCENE_MAX_LAYERS];
    uint16_t archive_member; /* numbers the ZIP member that is being read; stops at UINT16_MAX */
    bool has_site;
    struct site site; /* with the next two, as in struct scene_metadata */
    bool is_north_stated;
    double first_layer_north;
    char crs[CRS_SIZE];          /* the coordinate reference system of world space, or empty */
    struct bounds source_bounds; /* of a tile, before its layer's `turn` and `scale`; otherwise zero */
    /* Where the first layer's placement moves the origin of world space. It is the same point of the scene
     * for all files of a layer. */
    double source_origin[3];
    /* The enum object_class of each object handle minus 1, once preprocessing has renumbered the handles. */
    GByteArray *object_classes;
    /* For a merged model only: its object handles run from 1 to merged_object_count and refer only to
     * `object_classes`, and its triangles are already base_lod_error meters from full detail. */
    uint32_t merged_object_count;
    float base_lod_error;
    json_t *plan;   /* set instead of any geometry; see common/protocol/importer_protocol.h */
    json_t *report; /* for scene.info: format, unit, up axis, which of them were assumed, warnings */
};

void model_init(struct model *model);
void model_destroy(struct model *model);

/* The model takes ownership of the argument. A uint32_t result is the new element's index. */
uint32_t model_add_layer(struct model *model, const char *name); /* copies the name */
uint32_t model_add_material(struct model *model, struct model_material material);
uint32_t model_add_mesh(struct model *model, struct model_mesh mesh);

void model_add_instance(struct model *model, struct model_instance instance);

/* Returns the new object's handle. Copies `id`, repaired to valid UTF-8 without control characters and
 * truncated to OBJECT_ID_MAX_BYTES; a NULL or empty `id` becomes "object". Serializes `attributes`, which is
 * a borrowed JSON object or NULL. Preprocessing drops objects without triangles, and assigns the triangles
 * without an object to one that is named after their layer. */
uint32_t model_add_object(struct model *model, const char *id, enum object_class object_class,
                          const json_t *attributes);
/* The result is valid until the next model_add_object. */
/* Whether a part has an object for each triangle. */
bool model_mesh_has_objects(const struct model_mesh *mesh);
uint32_t model_duplicate_object(struct model *model, uint32_t handle);
struct model_object *model_get_object(const struct model *model, uint32_t handle);
/* Copies `id`, as model_add_object does. */
void model_set_object_id(struct model *model, uint32_t handle, const char *id);

/* Returns an instance whose transform is a translation to `position`. */
struct model_instance model_make_translated_instance(uint32_t mesh, uint32_t layer, const double position[3]);

/* Returns an opaque, untextured material. The components are linear. */
struct model_material model_make_solid_color_material(float red, float green, float blue);

/* Takes ownership of the part's arrays, and may move them; see spill_file.h. A part without triangles is
 * discarded. */
void model_mesh_add_part(struct model_mesh *mesh, struct model_part part);
void model_part_destroy(struct model_part *part);

/* Packs linear RGBA components (0 to 1) into the color format of struct VertexAttributes. */
uint32_t model_pack_color(const float linear[4]);
uint32_t model_pack_srgb_color(const float encoded[4]); /* for sRGB-encoded components */
float model_decode_srgb(float encoded);

/* Returns the next mip level, max(1, size / 2) per axis, by an alpha-weighted box filter in linear space. */
struct model_texture model_texture_downsample(const struct model_texture *texture);

/* Appends a message to the report's "warnings", unless it is a duplicate. The text of `format` before the
 * first % identifies the kind. Warnings beyond a limit per kind are only counted, in "more_warnings". */
__attribute__((format(printf, 2, 3))) void model_add_warning(struct model *model, const char *format, ...);

struct model_read_options {
    const json_t *tile; /* NULL, or the settings of one file of a plan */
    enum up_axis up;
    double unit;      /* in meters; 0 selects the file's unit or the format's default */
    const char *root; /* if not NULL, no file outside this directory is opened */
    struct crs_conversion conversion;
};

/* Reads a model or scene manifest of any format into an initialized, empty `model`. On success it has a plan,
 * or at least one triangle, no mesh without parts, and no index out of range. On failure the error message
 * starts with the file name, and `sources` is still filled. */
bool model_read_file(struct model *model, const char *path, const struct model_read_options *options,
                     struct error *error);
