/* A prepared model: the cache file of one source file. Its tables are in memory, and its pages are read on
 * demand. It is immutable and atomically reference-counted, so every function is thread-safe.
 *
 * A read fails with ERROR_SYSTEM if the file was truncated or modified. The model is then no longer up to
 * date, so the registry imports it again. */
#pragma once

#include <jansson.h>
#include <stddef.h>

#include "common/base/error.h"
#include "common/view/object_filter.h"
#include "common/view/scene_metadata.h"
#include "server/scene/ground_coverage.h"

#define OUTDOOR_GRID_SIZE 64
#define TEXELS_PER_PAGE (PAGE_MAX_BYTES / 4)

struct model_summary {
    struct bounds bounds;
    struct bounds bulk_bounds;   /* without outliers */
    struct bounds source_bounds; /* before a scene file's `turn` and `scale` */
    double source_origin[3];     /* see model.source_origin */
    uint64_t triangle_count;     /* every instance, at full detail */
    double caster_height, ground_height;
    struct site site; /* with first_layer_north and is_north_stated, as in struct scene_metadata */
    double first_layer_north;
    uint32_t has_ground, has_site, has_attributes, is_north_stated, unused;
    /* Nonzero for a merged model, which has no objects of its own: the count of those of the models it
     * replaces. */
    uint32_t merged_object_count;
    char crs[CRS_SIZE];
    uint8_t coverage[STORED_COVERAGE_SIZE][STORED_COVERAGE_SIZE]; /* of bulk_bounds; enum coverage_flag */
};

struct model_layer {
    char name[NAME_SIZE];
};

/* A spatially compact part of one layer, with its own origin. */
struct model_tile {
    double origin[3]; /* of tile space, in the model's world space */
    struct bounds bounds;
    uint64_t triangle_count;
    uint32_t first_instance, instance_count;
    uint32_t layer;
    uint32_t unused;
};

/* The first five members bound those of the page's cluster groups. */
struct page_info {
    float sphere[4];
    float center[3];
    float min_error;
    float extent[3];
    float max_parent_error;
    uint32_t size; /* decoded bytes: a multiple of 16, at most PAGE_MAX_BYTES */
    uint16_t group_count, cluster_count;
};

/* From `error` upward, the triangles of `object` are merged with those of other objects. */
struct merged_object {
    uint32_t object;
    float error;
};

struct object_record {
    uint64_t details_offset; /* of its bounds and attributes, in the stream of object details */
    uint32_t id_offset;      /* into object_ids */
    uint32_t location_hash;  /* of its bounds; see object_id_table.h */
    uint32_t layer;
    uint16_t object_class;
    uint16_t archive_member; /* see model.archive_member */
};

/* A point at which a wall or a trunk meets the ground, relative to the minimum of the model's bulk_bounds. */
struct wall_base {
    float position[3];
};

struct prepared_model {
    uint64_t serial; /* unique in this process */
    char hash[33];   /* hexadecimal, of the content */
    const struct model_summary *summary;
    const char *report;   /* a JSON object, with the importer's assumptions and warnings */
    const char *manifest; /* of a scene file, which has no geometry: a JSON object. Otherwise NULL */
    const struct model_layer *layers;
    const struct model_tile *tiles;
    const struct Instance *instances;
    const struct Mesh *meshes;
    const struct page_info *pages;
    const struct Material *materials;
    const struct merged_object *merged_objects;
    const struct object_record *objects;
    const struct wall_base *wall_bases, *trunk_bases; /* none if the model has a ground */
    const uint8_t *built_mask; /* empty if the model has a ground; see ground_built_mask.h */
    /* NULL, or OUTDOOR_GRID_SIZE rows and columns over bulk_bounds: the height of the outdoor ground above
     * their minimum, or a negative value. See import/preprocess/outdoor_level.h. */
    const float *outdoor_levels;
    const char *object_ids; /* NUL-terminated strings */
    uint32_t layer_count, tile_count, instance_count, mesh_count, page_count, material_count, object_count;
    uint32_t
        object_index_count; /* bounds the object indices: object_count, or summary->merged_object_count */
    uint32_t texel_count, wall_base_count, trunk_base_count, built_mask_bytes;
    bool has_attributes; /* some cluster has vertex attributes */
    uint64_t detail_bytes, file_size;
    uint64_t table_bytes; /* in memory */
};

/* Reads and validates the tables. Returns one reference, or NULL: ERROR_NOT_FOUND if there is no file. */
const struct prepared_model *prepared_model_open(const char *path, struct error *error);
const struct prepared_model *prepared_model_retain(const struct prepared_model *model);
void prepared_model_release(const struct prepared_model *model);

/* A deleted file stays readable, and occupies the disk until its model is released. */
enum prepared_file_state { PREPARED_FILE_INTACT, PREPARED_FILE_DELETED, PREPARED_FILE_DAMAGED };
enum prepared_file_state prepared_model_get_file_state(const struct prepared_model *model);

/* Borrowed, and read-only. */
int prepared_model_get_descriptor(const struct prepared_model *model);

/* True if no source file has changed and the prepared file is not damaged. Blocks. */
bool prepared_model_is_up_to_date(const struct prepared_model *model);

/* A GHashFunc and a GEqualFunc for models. Two are equal if they have the same instances and pages at the
 * same source coordinates, whatever their names and attributes. */
unsigned prepared_model_hash_geometry(const void *model);
int prepared_model_has_same_geometry(const void *model, const void *other_model);

/* Reads every page and texel. Returns false, and marks the file as damaged, if one is invalid. */
bool prepared_model_verify_blocks(const struct prepared_model *model);

/* Decodes and validates a geometry page (see common/gpu/scene_layout.h). `output` has pages[page].size bytes,
 * is aligned to 16, and is also read, so it should not be write-combined memory. */
bool prepared_model_read_page(const struct prepared_model *model, uint32_t page, void *output,
                              struct error *error);

/* Reads texels [first, first + count), which must exist. Whole pages of TEXELS_PER_PAGE are the fastest. */
bool prepared_model_read_texels(const struct prepared_model *model, size_t first, size_t count,
                                uint32_t *output, struct error *error);

/* Reads a range of the stream of object details; see scene_objects.h for their content. */
bool prepared_model_read_details(const struct prepared_model *model, size_t offset, size_t size, void *output,
                                 struct error *error);

/* The layout of a decoded page. */

static inline uint32_t page_get_header_bytes(const struct page_info *info)
{
    return (uint32_t)(info->group_count * sizeof(struct ClusterGroup) +
                      info->cluster_count * sizeof(struct Cluster));
}

static inline uint32_t cluster_get_object_count(const struct Cluster *cluster)
{
    return cluster->flags >> CLUSTER_OBJECT_COUNT_SHIFT;
}

/* The class of `object`, which `cluster` draws. A merged model has no object records. */
static inline enum object_class prepared_model_get_object_class(const struct prepared_model *model,
                                                                const struct Cluster *cluster,
                                                                uint32_t object)
{
    return object < model->object_count ? model->objects[object].object_class
                                        : (cluster->flags & CLUSTER_CLASS_MASK) >> CLUSTER_CLASS_SHIFT;
}

/* Lays out the arrays of `cluster`, whose counts must be set, from `first_row`. Returns the next free row. */
static inline uint32_t cluster_assign_offsets(struct Cluster *cluster, uint32_t first_row,
                                              bool has_attributes)
{
    const uint32_t words_per_row = PAGE_ROW_BYTES / 4;
    uint32_t triangle_row = first_row + (has_attributes ? 2 : 1) * cluster->vertex_count;
    cluster->first_vertex = first_row;
    cluster->first_attribute = has_attributes ? first_row + cluster->vertex_count : NO_INDEX;
    cluster->first_triangle = triangle_row * words_per_row;
    return triangle_row +
           (cluster->triangle_count + cluster_get_object_count(cluster) + words_per_row - 1) / words_per_row;
}

static inline const struct Cluster *page_get_clusters(const void *page, const struct page_info *info)
{
    return (const struct Cluster *)((const struct ClusterGroup *)page + info->group_count);
}

static inline const struct Vertex *page_get_vertices(const void *page, const struct Cluster *cluster)
{
    return (const struct Vertex *)page + cluster->first_vertex;
}

/* `cluster` must have attributes. */
static inline const struct VertexAttributes *page_get_attributes(const void *page,
                                                                 const struct Cluster *cluster, size_t vertex)
{
    return (const void *)((const char *)page + (cluster->first_attribute + vertex) * PAGE_ROW_BYTES);
}

static inline const uint32_t *page_get_triangles(const void *page, const struct Cluster *cluster)
{
    return (const uint32_t *)page + cluster->first_triangle;
}

static inline const uint32_t *page_get_objects(const void *page, const struct Cluster *cluster)
{
    return page_get_triangles(page, cluster) + cluster->triangle_count;
}
