/* Reader for CityGML 1.0 to 3.0. One streaming pass collects the geometry and appearances into compact
 * arrays. Meshes are built afterwards, because an xlink or a texture may refer forward or backward. */
#pragma once

#include "server/import/readers/city_materials.h"

bool citygml_read_file(struct model_file *file, struct error *error);

/* The rest is private to the citygml*.c files. */

/* The 64-bit hash of a gml:id, as a hash table key. NULL means no id. */
typedef void *citygml_id;

/* `text` may be an id or a reference such as "#id". */
citygml_id citygml_hash_id(const char *text);

/* Array elements from `first` up to but excluding `end`. */
struct citygml_range {
    uint32_t first, end;
};

struct citygml_ring {
    citygml_id id;
    struct citygml_range points; /* without the closing point */
};

enum citygml_item_kind { ITEM_POLYGON, ITEM_LINK, ITEM_IMPLICIT };

/* A leaf of a geometry. Items are in document order, so each geometry element is a range of them. */
struct citygml_item {
    union {
        struct citygml_range rings; /* ITEM_POLYGON */
        citygml_id target;          /* ITEM_LINK */
        uint32_t implicit;          /* ITEM_IMPLICIT: an index into `implicits` */
    };
    uint32_t material;    /* 1 + an index into `materials`, or 0 */
    uint32_t visit_stamp; /* of the last object or template that included it */
    uint8_t kind;         /* enum citygml_item_kind */
    bool is_reversed;
};

struct citygml_implicit {
    double matrix[16], reference_point[3];
    struct citygml_range items; /* the template, which directly follows the ITEM_IMPLICIT */
};

/* The value of a property such as lod2Solid. */
struct citygml_geometry {
    struct citygml_range items;
    const char *surface_type; /* interned; NULL unless it belongs to a thematic surface */
    uint32_t next;            /* in its feature, or NO_INDEX */
    int lod;
};

/* A top-level city object, or one of its parts, installations or rooms. */
struct citygml_feature {
    const char *type; /* interned */
    uint32_t object;  /* a handle for a top-level feature, and otherwise NO_OBJECT */
    uint32_t first_child, last_child, next_sibling;
    uint32_t first_geometry, last_geometry;
    bool needs_id; /* a top-level feature without a gml:id */
};

struct citygml_material {
    double color[3], transparency;
};

struct citygml_material_target {
    citygml_id id;
    uint32_t material; /* as in struct citygml_item */
};

struct citygml_ring_texture {
    const char *image, *wrap_mode; /* in `strings` */
    struct citygml_range uvs;
};

struct citygml_document {
    struct model_file *file;
    GArray *points; /* double[3] */
    GArray *rings, *items, *implicits, *geometries, *features;
    GArray *item_ranges;     /* struct citygml_range, of each geometry element that has an id */
    GHashTable *range_by_id; /* citygml_id to 1 + an index into `item_ranges` */
    GArray *materials, *material_targets;
    GArray *uvs;                 /* float[2] */
    GHashTable *texture_by_ring; /* citygml_id to struct citygml_ring_texture */
    GStringChunk *strings;
};

/* The state within an app:Appearance's surface data element. */
struct citygml_appearance_state {
    enum { SURFACE_DATA_NONE, SURFACE_DATA_MATERIAL, SURFACE_DATA_TEXTURE } kind;
    const char *image, *wrap_mode;
    citygml_id ring;       /* the "ring" attribute of CityGML 1.0 and 2.0 */
    GArray *pending_uvs;   /* struct citygml_range; CityGML 3.0 lists the rings after their coordinates */
    size_t assigned_count; /* of `pending_uvs` */
};

void citygml_start_appearance_element(struct citygml_document *document,
                                      struct citygml_appearance_state *state, const char *name,
                                      const char **attributes);
void citygml_end_appearance_element(struct citygml_document *document, struct citygml_appearance_state *state,
                                    const char *name, const char *text, size_t length);

bool citygml_parse_document(struct citygml_document *document, struct error *error);
bool citygml_build_meshes(struct citygml_document *document, struct error *error);
