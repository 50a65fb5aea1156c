#include "server/import/preprocess/sliver_removal.h"

#include <glib.h>
#include <stdbool.h>

#include "common/gpu/scene_layout.h"

#define MAX_PASSES 12
#define SLIVER_QUALITY 0.004F /* threshold on compute_quality, whose maximum is 0.29 */

/* A half-edge is an offset into `indices`, and runs from that vertex to the next one of its triangle. */
struct half_edge_table {
    uint32_t *first_outgoing; /* list head for each vertex */
    uint32_t *next_outgoing;  /* for each half-edge, the next one from the same vertex */
    bool *stale;              /* vertices whose lists a flip has invalidated */
};

static uint32_t get_next_half_edge(uint32_t half_edge)
{
    return half_edge % 3 == 2 ? half_edge - 2 : half_edge + 1;
}

static uint32_t find_half_edge(const struct sliver_removal_params *params,
                               const struct half_edge_table *table, uint32_t from, uint32_t to)
{
    uint32_t half_edge = table->first_outgoing[from];
    while (half_edge != NO_INDEX && params->indices[get_next_half_edge(half_edge)] != to)
        half_edge = table->next_outgoing[half_edge];
    return half_edge;
}

static vec3s get_position(const struct sliver_removal_params *params, uint32_t vertex)
{
    return *(const vec3s *)((const char *)params->vertices + vertex * params->stride);
}

/* Returns twice the area projected along `normal`, divided by the sum of the squared edge lengths; negative
 * if the triangle is flipped. */
static float compute_quality(vec3s a, vec3s b, vec3s c, vec3s normal)
{
    return glms_vec3_dot(glms_vec3_cross(glms_vec3_sub(b, a), glms_vec3_sub(c, a)), normal) /
           (glms_vec3_distance2(a, b) + glms_vec3_distance2(b, c) + glms_vec3_distance2(c, a));
}

/* Whether to replace the triangles (a, b, c) and (b, a, d) with (c, a, d) and (d, b, c). */
static bool is_flip_beneficial(vec3s a, vec3s b, vec3s c, vec3s d, float tolerance)
{
    /* The quad's normal is perpendicular to both diagonals. */
    vec3s diagonal_cross = glms_vec3_cross(glms_vec3_sub(b, a), glms_vec3_sub(c, d));
    vec3s normal = glms_vec3_divs(diagonal_cross, glms_vec3_norm(diagonal_cross) + FLT_MIN);
    float current_quality = glm_min(compute_quality(a, b, c, normal), compute_quality(b, a, d, normal));
    if (!(current_quality < SLIVER_QUALITY))
        return false;

    /* The flip moves the surface by the distance between the diagonals. */
    float displacement = fabsf(glms_vec3_dot(glms_vec3_sub(c, a), normal));
    float flipped_quality = glm_min(compute_quality(c, a, d, normal), compute_quality(d, b, c, normal));
    return displacement <= tolerance && flipped_quality > current_quality + SLIVER_QUALITY / 16;
}

static bool try_flip_edge(const struct sliver_removal_params *params, struct half_edge_table *table,
                          uint32_t half_edge)
{
    uint32_t *indices = params->indices;
    uint32_t a = indices[half_edge];
    uint32_t b = indices[get_next_half_edge(half_edge)];
    uint32_t c = indices[get_next_half_edge(get_next_half_edge(half_edge))];
    /* Visit each edge once (a <= b), and skip triangles that this pass has modified. */
    uint32_t twin = a > b || table->stale[a] || table->stale[b] || table->stale[c]
                        ? NO_INDEX
                        : find_half_edge(params, table, b, a);
    if (twin == NO_INDEX)
        return false;

    /* The new edge (c, d) must not exist already, or the mesh would become non-manifold. */
    uint32_t d = indices[get_next_half_edge(get_next_half_edge(twin))];
    if (table->stale[d] || c == d ||
        !is_flip_beneficial(get_position(params, a), get_position(params, b), get_position(params, c),
                            get_position(params, d), params->tolerance) ||
        find_half_edge(params, table, c, d) != NO_INDEX || find_half_edge(params, table, d, c) != NO_INDEX)
        return false;
    indices[get_next_half_edge(half_edge)] = d;
    indices[get_next_half_edge(twin)] = c;
    table->stale[a] = table->stale[b] = table->stale[c] = table->stale[d] = true;
    return true;
}

void sliver_removal_flip_edges(const struct sliver_removal_params *params)
{
    g_autofree uint32_t *first_outgoing = g_new(uint32_t, params->vertex_count);
    g_autofree uint32_t *next_outgoing = g_new(uint32_t, params->index_count);
    g_autofree bool *stale = g_new(bool, params->vertex_count);
    struct half_edge_table table = {first_outgoing, next_outgoing, stale};
    bool has_flipped = true;
    for (int pass = 0; pass < MAX_PASSES && has_flipped; pass++) {
        /* Rebuild the adjacency lists. */
        memset(first_outgoing, 0xff, params->vertex_count * sizeof *first_outgoing);
        memset(stale, 0, params->vertex_count);
        for (uint32_t half_edge = 0; half_edge < params->index_count; half_edge++) {
            next_outgoing[half_edge] = first_outgoing[params->indices[half_edge]];
            first_outgoing[params->indices[half_edge]] = half_edge;
        }
        has_flipped = false;
        for (uint32_t half_edge = 0; half_edge < params->index_count; half_edge++)
            has_flipped |= try_flip_edge(params, &table, half_edge);
    }
}
