/* State shared by all readers: the output model, the limits, and the current file. Single-threaded. */
#pragma once

#include "common/base/model_formats.h"
#include "server/import/model/model.h"
#include "server/import/readers/affine.h"
#include "server/import/readers/layer_options.h"
#include "server/import/readers/text.h"

#define MAX_FILE_BYTES (UINT64_C(8) << 30)
/* For vertices and for triangles, without instancing: in one array, and in one import. */
#define MAX_GEOMETRY_COUNT SCENE_MAX_RECORDS
#define MAX_TOTAL_GEOMETRY_COUNT (4 * MAX_GEOMETRY_COUNT)
#define MAX_INSTANCES 8000000U
#define MAX_NODE_DEPTH 1000
#define FAR_FROM_ORIGIN 8192 /* beyond this a float's ULP is about 0.001 or more */
#define MAX_COORDINATE 1e12  /* both in file units and in meters */

/* Why a file is read. Only for drawing is it placed on the terrain. */
enum read_purpose {
    READ_FOR_DRAWING,
    READ_FOR_BOUNDS,
    READ_FOR_TERRAIN, /* only absolute heights are needed, so a reader may skip other geometry */
    READ_FOR_EXTENT,  /* only the horizontal bounds are needed, so a raster skips its cells */
};

/* The state of one model_read_file call. */
struct import_context {
    struct model *model;
    char *root;          /* a canonical path, or NULL */
    GHashTable *sources; /* model->sources as a set */
    struct texture_set *textures;
    size_t vertex_count, triangle_count; /* running totals */
    GPtrArray *archives;                 /* struct archive, outermost first: those that are being read */
    uint64_t expanded_bytes;             /* running total since the outermost archive was opened */
    /* Where terrain is searched for. Each may be NULL. */
    const char *manifest_path;
    const json_t *other_layers; /* an array of the scene file's other layers */
    const char *layer_model;    /* the current layer's "model", if its files depend on each other */
    const json_t *layer_survey, *other_surveys; /* of those layers; see terrain_search.h */
    const GPtrArray *archive_members;           /* the paths that are read from the current archive */
    enum up_axis default_up; /* with `default_unit`, for the other layers that state none */
    double default_unit;
    /* The point about which the current layer is placed, if that was needed to find the terrain under it. */
    bool has_layer_pivot;
    double layer_pivot[3];
    /* If model->crs is not the scene's own CRS: that one, which its layers without a CRS are in. Else NULL.
     */
    const char *source_crs;
    enum read_purpose purpose;
    enum glass_mode glass_modes[SCENE_MAX_LAYERS];
};

struct mesh_instance {
    uint32_t mesh;
    struct affine file_from_mesh;
    uint32_t object;  /* as in struct model_instance */
    bool is_template; /* the linear part gives meters east, north and up, even if the CRS is in degrees */
    bool has_absolute_height; /* whatever its file's height_base */
    bool is_above_ground;     /* its file's height_base is not BASE_DATUM; an archive may have both kinds */
};

/* What a file's heights are measured from. */
enum height_base {
    BASE_DATUM,        /* absolute heights */
    BASE_UNDER_OBJECT, /* the lowest terrain under each object */
    BASE_UNDER_VERTEX, /* the terrain under each vertex */
    BASE_UNDER_ORIGIN, /* the terrain under the file's origin */
};

/* The coordinate system of a model file. */
struct file_frame {
    enum up_axis up;
    double unit; /* meters */
    bool up_assumed, unit_assumed;
    bool has_site;
    struct site site; /* `north` is also valid with only is_north_stated */
    bool is_north_stated;
    const char *crs;         /* an interned string that crs_open accepts, or NULL */
    bool has_crs_axis_order; /* the file declares that coordinates follow the CRS's axis order */
    bool is_projected;       /* it has been converted from a CRS to a projected one */
    enum height_base height_base;
    /* The heights are above the ground and no terrain was found, so the ground is a plane at `ground_height`.
     */
    bool has_level_ground;
    double ground_height;
    double origin[3]; /* the point that a layer's "origin" refers to */
};

/* One model file. Its reader adds meshes, materials and objects to the model, and fills `frame` and
 * `instances` in the file's coordinates. */
struct model_file {
    struct import_context *import;
    const struct layer_options *options; /* `options`, `path` and `bytes` are valid only during the read */
    const char *path;
    GBytes *bytes;
    enum model_format format;
    json_t *report; /* how the file was read; a reader may refine "format" and add fields */
    struct file_frame frame;
    GArray *instances;       /* struct mesh_instance */
    GArray *uncertain_bases; /* see terrain_add_uncertain_base; NULL if there is none */
    struct bounds box;       /* contains the instances; valid after the reader has run */
};

void import_context_init(struct import_context *import, struct model *model);
void import_context_destroy(struct import_context *import);

/* Adds `path` to model->sources, unless it is there. */
void import_record_source(struct import_context *import, const char *path);

/* Sets ERROR_MODEL and evaluates to false. The caller adds the file name. */
#define REJECT_MODEL(error, ...) (error_set(error, ERROR_MODEL, __VA_ARGS__), false)

/* Prepends the formatted location to error->message, and returns false. */
__attribute__((format(printf, 2, 3))) bool import_prefix_error(struct error *error, const char *format, ...);
#define FAIL_WITH_PREFIX(error, ...) (import_prefix_error(error, __VA_ARGS__), false)

/* Adds to the geometry totals, and fails if a count or a total exceeds its limit. Call it before allocating.
 */
bool import_reserve_geometry(struct import_context *import, size_t vertex_count, size_t triangle_count,
                             struct error *error);

/* The start of the error message for a valid file that has nothing to draw. */
#define NO_TRIANGLES_MESSAGE "the model has no triangles"

#define REJECT_NESTING_DEPTH(error)                                                                          \
    (error_set(error, ERROR_LIMIT, "node depth exceeds the limit of %d", MAX_NODE_DEPTH), false)
#define REJECT_INSTANCE_COUNT(error)                                                                         \
    (error_set(error, ERROR_LIMIT, "instance count exceeds the limit of %u", MAX_INSTANCES), false)

bool import_add_instance(struct model_file *file, struct mesh_instance instance, struct error *error);

/* Adds an instance of each struct mesh_instance in `meshes`, as CityGML and CityJSON place a template: by the
 * row-major 4 x 4 `matrix`, and then by a translation to `reference_point`. */
bool import_add_template_instances(struct model_file *file, const GArray *meshes, const double matrix[16],
                                   const double reference_point[3], uint32_t object, struct error *error);

/* Replaces the report's "format", to add a version. */
__attribute__((format(printf, 2, 3))) void import_set_format_name(struct model_file *file, const char *format,
                                                                  ...);

static inline struct mesh_instance *import_get_instance(const struct model_file *file, size_t index)
{
    return &g_array_index(file->instances, struct mesh_instance, index);
}

static inline struct model_mesh *import_get_mesh(const struct import_context *import, uint32_t index)
{
    return &g_array_index(import->model->meshes, struct model_mesh, index);
}

static inline uint32_t import_get_triangle_object(uint32_t instance_object, const struct model_part *part,
                                                  size_t triangle)
{
    return instance_object != NO_OBJECT || !part->objects ? instance_object : part->objects[triangle];
}

struct world_triangle {
    double points[3][3];
    uint32_t object;
};

struct world_triangle import_get_triangle(const struct affine *transform, uint32_t instance_object,
                                          const struct model_part *part, size_t index);
/* Sets `normal` to the unit normal, or to zero for a degenerate triangle, and returns the area. */
double import_compute_triangle_area(const struct world_triangle *triangle, double normal[3]);

/* Loads a little-endian number of 1 to 8 bytes. `kind` is 'i' or 'u' for a signed or unsigned integer, and
 * 'f' for a float or a double. */
double import_load_number(const void *bytes, char kind, size_t size);

/* Loads an unaligned little-endian value. */
static inline uint32_t load_u32(const void *bytes)
{
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}
