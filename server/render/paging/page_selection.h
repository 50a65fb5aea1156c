/* Selects the pages from which a pass may draw clusters: those at the right level of detail that are in the
 * frustum or can cast a shadow into it. The GPU then culls only those. The result depends on the view alone,
 * and is in scene order, so neither residency nor thread order can change an image. No GL calls. */
#pragma once

#include "common/gpu/pass_layout.h"
#include "common/view/render_params.h"
#include "server/render/paging/gpu_scene.h"

/* All in the eye space of common/gpu/pass_layout.h. */
struct selection_view {
    double eye_local[3];
    float planes[4][4]; /* the frustum's sides, with unit normals that point inward; all zero selects all */
    float pixel_base, pixel_slope; /* as in struct CameraUniforms */
    float lod_error;               /* in pixels */
    float min_footprint;           /* the least size of a pixel on a surface, relative to the above */
    bool has_shadows;
    float sun_direction[3], sun_tangent;
    float min_receiver_height;
};

struct selected_tile {
    struct gpu_tile *tile;
    struct TileDraw draw; /* without first_material */
};

struct selected_page {
    uint32_t tile_index;
    uint32_t page;                           /* in the tile's model */
    uint32_t first_instance, instance_count; /* in the tile's model */
    uint32_t mesh, group_count;
    float lod_limit;
    float min_pixel_size; /* in mesh units; set only if the model has textures */
};

/* Boxes are the minimum and the maximum in eye space. They are inverted if empty. */
struct selection_bounds {
    vec3 receivers[2];    /* of the tiles in the frustum; independent of the sun */
    vec3 casters[2];      /* of the tiles that have selected pages */
    float max_tile_size;  /* the greatest distance of a receiver from its tile's origin */
    float near_tile_size; /* the greatest of (that distance - TILE_SIZE_SLOPE * the tile's distance from the
                             eye) */
};

struct page_selection {
    GArray *tiles, *pages;
    struct object_mask *mask; /* or NULL */
    size_t group_instance_count, cluster_instance_count;
    struct selection_bounds bounds;
};

void page_selection_init(struct page_selection *selection);
/* Also accepts a zeroed selection. */
void page_selection_destroy(struct page_selection *selection);

/* Places the layers and hides the objects of `params`. The LOD also respects the objects that `other_params`
 * hides, so that the two selections of a comparison have the same triangles. */
void page_selection_compute(struct page_selection *selection, struct gpu_scene *scene,
                            const struct selection_view *view, const struct render_params *params,
                            const struct render_params *other_params);
