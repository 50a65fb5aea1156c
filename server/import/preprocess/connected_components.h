/* Finds and measures a mesh's connected components. */
#pragma once

#include "server/import/preprocess/indexed_mesh.h"

#define SMALL_COMPONENT_MAX_TRIANGLES 32 /* a component of up to this size is not split across clusters */

/* Selects how a component is simplified. */
enum component_kind {
    COMPONENT_MINIMAL, /* never simplified, only culled */
    COMPONENT_CARD,    /* small and open, such as a leaf; may replace its neighbors */
    COMPONENT_SMALL,   /* at most SMALL_COMPONENT_MAX_TRIANGLES triangles */
    COMPONENT_LARGE,   /* more than that */
};

struct mesh_component {
    struct indexed_mesh submesh;
    struct aabb box;
    uint64_t boundary_hash; /* from indexed_mesh_hash_boundary */
    float area;
    float width;      /* diameter perpendicular to the principal axis */
    float cull_error; /* the LOD error above which it is not drawn */
    enum component_kind kind;
    bool is_volumetric; /* opaque and not planar, so a proxy mesh can replace it */
    bool is_panel;      /* see panel_detection.h */
};

/* Labels and normalizes `mesh`, and returns an array of struct mesh_component with the fields up to `width`
 * set. Closed, opaque components get CLUSTER_SOLID and outward winding. Flat-shaded components lose their
 * normals. */
GArray *components_find(struct indexed_mesh *mesh, const struct Material *materials);

/* Returns the `width` of the union of `components`. */
float components_compute_width(const struct mesh_component *const *components, size_t count);
