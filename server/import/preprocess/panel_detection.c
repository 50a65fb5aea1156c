#include "server/import/preprocess/panel_detection.h"

#include "server/import/preprocess/bvh.h"
#include "server/import/preprocess/oriented_box.h"

#define MIN_FILL_FRACTION 0.85F  /* of the largest face of a panel's box; a sphere has 0.79 */
#define MAX_JOINT_FRACTION 0.08F /* of a panel's size across the joint */
#define THIN_RATIO 0.25F   /* a panel is thin if its thickness is at most this fraction of its other sizes */
#define PROBE_OFFSET 0.23F /* from the center of a face, where a running bond has a joint; in half sizes */
#define MIN_PARALLEL_COSINE 0.95F
#define MAX_AREA_RATIO 16.0F
#define MIN_SPAN_FRACTION 0.8F /* of an instanced mesh's diagonal */

struct panel_candidate {
    struct mesh_component *component;
    struct oriented_box box; /* thickened if it is thin, so that a curved surface contains the probes */
    bool is_thin;
};

static bool fills_box(const struct mesh_component *component, const struct oriented_box *box)
{
    const struct indexed_mesh *submesh = &component->submesh;
    float projected_area = 0;
    for (uint32_t i = 0; i < submesh->triangle_count; i++)
        projected_area +=
            fabsf(glms_vec3_dot(triangle_compute_normal(submesh, &submesh->triangles[i]), box->axes.col[2])) /
            2;
    /* A closed mesh covers its projection twice, and a single triangle covers half of its box. */
    float expected_ratio = component->boundary_hash == 0 ? 2 : submesh->triangle_count == 1 ? 0.5F : 1;
    return projected_area > MIN_FILL_FRACTION * expected_ratio * 4 * box->half_size.x * box->half_size.y;
}

static bool init_candidate(struct panel_candidate *candidate, struct mesh_component *component)
{
    struct oriented_box box = oriented_box_fit(&component->submesh);
    float max_thin_size = THIN_RATIO * glm_min(box.half_size.x, box.half_size.y);
    *candidate = (struct panel_candidate){component, box, .is_thin = box.half_size.z <= max_thin_size};
    candidate->box.half_size.z = glm_max(box.half_size.z, max_thin_size);
    return fills_box(component, &box);
}

static bool can_share_surface(const struct panel_candidate *panel, const struct panel_candidate *other)
{
    return other->component->area < MAX_AREA_RATIO * panel->component->area &&
           (!panel->is_thin ||
            fabsf(glms_vec3_dot(panel->box.axes.col[2], other->box.axes.col[2])) > MIN_PARALLEL_COSINE);
}

/* Whether a point just outside the face of `panel` at `sign` times `axis` is inside a neighbor. */
static bool has_neighbor_at_face(const struct panel_candidate *candidates, const struct bvh *tree,
                                 const struct panel_candidate *panel, int axis, float sign)
{
    vec3s coordinates = glms_vec3_fill(PROBE_OFFSET);
    coordinates.raw[axis] = sign * (1 + 2 * MAX_JOINT_FRACTION);
    vec3s probe = oriented_box_get_point(&panel->box, coordinates);
    struct bvh_query query;
    bvh_query_init(&query, tree, (struct aabb){probe, probe}, panel->is_thin ? panel->box.half_size.z : 0);
    for (uint32_t index; bvh_query_get_next_neighbor(&query, &index);)
        if (can_share_surface(panel, &candidates[index]) &&
            oriented_box_contains_point(&candidates[index].box, probe))
            return true;
    return false;
}

/* A thin panel has neighbors at two edges. A thick one has them above and below, or at one of those and two
 * sides, which excludes adjoining buildings. */
static bool is_panel(const struct panel_candidate *candidates, const struct bvh *tree,
                     const struct panel_candidate *panel)
{
    int neighbor_count = 0, stacked_count = 0;
    for (int face = 0; face < (panel->is_thin ? 4 : 6); face++)
        if (has_neighbor_at_face(candidates, tree, panel, face / 2, face % 2 ? -1 : 1)) {
            neighbor_count++;
            stacked_count += fabsf(panel->box.axes.col[face / 2].y) > 0.5F;
        }
    return panel->is_thin ? neighbor_count >= 2
                          : stacked_count >= 2 || (stacked_count == 1 && neighbor_count >= 3);
}

void panels_detect(struct mesh_component *components, const uint32_t *indices, uint32_t count,
                   const struct Material *materials, bool has_dense_instances)
{
    g_autofree struct panel_candidate *candidates = g_new(struct panel_candidate, count);
    g_autofree struct aabb *boxes = g_new(struct aabb, count);
    uint32_t candidate_count = 0;
    struct aabb mesh_box = EMPTY_AABB;
    for (uint32_t i = 0; i < count; i++) {
        struct mesh_component *component = &components[indices[i]];
        mesh_box = aabb_merge(mesh_box, component->box);
        if (!(triangle_get_material(component->submesh.triangles, materials)->flags & MATERIAL_MASKED) &&
            init_candidate(&candidates[candidate_count], component))
            boxes[candidate_count++] = component->box;
    }
    if (candidate_count == 0)
        return;
    struct bvh tree;
    bvh_init(&tree, boxes, candidate_count);
    for (uint32_t i = 0; i < candidate_count; i++) {
        const struct panel_candidate *candidate = &candidates[tree.order[i]];
        bool spans_mesh =
            aabb_get_diagonal(candidate->component->box) >= MIN_SPAN_FRACTION * aabb_get_diagonal(mesh_box);
        candidate->component->is_panel = (has_dense_instances && candidate->is_thin && spans_mesh) ||
                                         is_panel(candidates, &tree, candidate);
    }
    bvh_destroy(&tree);
}
