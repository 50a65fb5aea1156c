/* Triangulates polygons in double precision into meshes with one part per material. Polygons are grouped by
 * grid cell into meshes with their own origins, so that floats keep the precision at any distance. */
#pragma once

#include "server/import/readers/import_context.h"
#include "server/import/readers/triangulate.h"

enum surface_space {
    SPACE_LOCAL, /* any unit and up axis */
    SPACE_MAP,   /* Z up in file->frame.crs, which may be in degrees; no-data heights are repaired */
};

/* The vertex arrays are parallel to rings.points, and each may be NULL. */
struct surface_polygon {
    struct polygon_rings rings;
    uint32_t material, object;
    const float (*normals)[3];
    const float (*uvs)[2];
    const uint32_t *colors;
    const uint32_t *vertex_ids; /* small integers; polygons share the vertices that have the same id */
};

/* `extent` is the size of the geometry if known, or 0; it keeps the cells few for a model in millimeters. */
struct surface_builder *surface_builder_create(struct model_file *file, enum surface_space space,
                                               double extent);
void surface_builder_free(struct surface_builder *builder);

typedef struct surface_builder surface_builder_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(surface_builder_t, surface_builder_free)

bool surface_builder_add_polygon(struct surface_builder *builder, const struct surface_polygon *polygon,
                                 struct error *error);

/* Adds the meshes to the model, and appends a struct mesh_instance for each to `instances`. Call it once. */
void surface_builder_finish(struct surface_builder *builder, GArray *instances);
