#include "server/import/preprocess/ground_detection.h"

#define GRID_SIZE COVERAGE_GRID_SIZE
#define MAX_GROUND_THICKNESS 2.5F /* meters; separates slabs from buildings */
#define DISTRICT_SIZE 100         /* meters; a scene this wide is treated as buildings on uneven terrain */
#define MIN_SLAB_THICKNESS 0.05F  /* meters; a thinner cell has a single surface */
#define MIN_OPEN_TERRAIN_FRACTION 0.9 /* of the covered cells */

struct height_cell {
    float min_height, max_height; /* local space, where y >= 0; min_height > max_height if empty */
    float max_terrain_height;     /* of the surfaces whose class allows terrain, or -1 */
    bool is_ground;
    bool has_terrain_class;
};

struct coverage_grid {
    struct height_cell cells[GRID_SIZE][GRID_SIZE];
    vec3s size;
};

static bool is_covered(const struct height_cell *cell)
{
    return cell->min_height <= cell->max_height;
}

static int clamp_to_grid(float coordinate)
{
    return (int)glm_clamp(coordinate, 0, GRID_SIZE);
}

static bool can_be_terrain(enum object_class object_class)
{
    return object_class != OBJECT_BUILDING && object_class != OBJECT_BRIDGE &&
           object_class != OBJECT_VEGETATION;
}

/* Expands the height range of each covered cell. x and z are in cells, with centers at integers. */
static void rasterize_triangle(struct coverage_grid *grid, vec3s a, vec3s b, vec3s c,
                               enum object_class object_class)
{
    float area = (b.x - a.x) * (c.z - a.z) - (b.z - a.z) * (c.x - a.x);
    struct aabb box = aabb_add_point(aabb_add_point((struct aabb){a, a}, b), c);
    for (int z = clamp_to_grid(box.min.z + 0.999F); area != 0 && z < clamp_to_grid(box.max.z + 1); z++)
        for (int x = clamp_to_grid(box.min.x + 0.999F); x < clamp_to_grid(box.max.x + 1); x++) {
            /* Barycentric coordinates of the cell center. */
            float u = (((float)x - a.x) * (c.z - a.z) - ((float)z - a.z) * (c.x - a.x)) / area;
            float v = ((b.x - a.x) * ((float)z - a.z) - (b.z - a.z) * ((float)x - a.x)) / area;
            if (!(u >= -1e-4F && v >= -1e-4F && u + v <= 1.0001F))
                continue;
            float height = a.y + u * (b.y - a.y) + v * (c.y - a.y);
            struct height_cell *cell = &grid->cells[z][x];
            cell->min_height = glm_min(cell->min_height, height);
            cell->max_height = glm_max(cell->max_height, height);
            cell->has_terrain_class |= object_class == OBJECT_TERRAIN;
            if (can_be_terrain(object_class))
                cell->max_terrain_height = glm_max(cell->max_terrain_height, height);
        }
}

static void rasterize_cluster(struct coverage_grid *grid, const struct Instance *instance,
                              const struct indexed_mesh *mesh, const GByteArray *object_classes)
{
    vec3s points[CLUSTER_MAX_VERTICES];
    for (uint32_t i = 0; i < mesh->vertex_count; i++)
        for (int k = 0; k < 3; k++) {
            const float *row = instance->local_from_mesh[k];
            float local = glms_vec3_dot(vec3_load(row), mesh->vertices[i].position) + row[3];
            points[i].raw[k] = k == 1 ? local : (local / grid->size.raw[k] + 0.5F) * GRID_SIZE - 0.5F;
        }
    for (uint32_t i = 0; i < mesh->triangle_count; i++) {
        const uint32_t *indices = mesh->triangles[i].indices;
        uint32_t object = instance->object != NO_INDEX ? instance->object : mesh->vertices[indices[0]].object;
        rasterize_triangle(grid, points[indices[0]], points[indices[1]], points[indices[2]],
                           object_classes->data[object]);
    }
}

struct coverage_grid *coverage_grid_create(const struct bounds *bounds)
{
    struct coverage_grid *grid = g_new(struct coverage_grid, 1);
    for (int k = 0; k < 3; k++)
        grid->size.raw[k] = (float)(bounds->max[k] - bounds->min[k]);
    struct height_cell *cells = (struct height_cell *)grid->cells;
    for (int i = 0; i < GRID_SIZE * GRID_SIZE; i++)
        cells[i] = (struct height_cell){.min_height = FLT_MAX, .max_height = -1, .max_terrain_height = -1};
    return grid;
}

/* Rasterizes the LOD cut whose error is at most 1/16 of a cell. */
void coverage_grid_add_instance(struct coverage_grid *grid, const struct Instance *instance,
                                const GPtrArray *clusters, const GByteArray *object_classes)
{
    float min_extent = glm_min(grid->size.x, grid->size.z);
    float scale = FLT_MIN;
    for (int k = 0; k < 3; k++)
        scale = glm_max(scale, glms_vec3_norm(vec3_load(instance->local_from_mesh[k])));
    float error_threshold = min_extent / GRID_SIZE / 16 / scale;
    for (uint32_t i = 0; i < clusters->len && min_extent > 1e-6F; i++) {
        const struct lod_cluster *cluster = clusters->pdata[i];
        if (cluster->error <= error_threshold && cluster->parent_error > error_threshold)
            rasterize_cluster(grid, instance, &cluster->mesh, object_classes);
    }
}

/* A model's own ground may have a hole beneath each building, which the building's floor fills. */
static float get_terrain_top(const struct height_cell *cell, bool has_ground)
{
    bool has_floor = cell->max_height - cell->min_height > MAX_GROUND_THICKNESS;
    return cell->max_terrain_height <= -1 && has_ground && has_floor ? cell->min_height
                                                                     : cell->max_terrain_height;
}

void coverage_grid_downsample(const struct coverage_grid *grid, bool has_ground, int side, float *bottoms,
                              float *tops)
{
    for (int i = 0; i < side * side; i++)
        bottoms[i] = tops[i] = FLT_MAX;
    for (int z = 0; z < GRID_SIZE; z++)
        for (int x = 0; x < GRID_SIZE; x++) {
            int index = z * side / GRID_SIZE * side + x * side / GRID_SIZE;
            bottoms[index] = glm_min(bottoms[index], grid->cells[z][x].min_height);
            tops[index] = glm_min(tops[index], get_terrain_top(&grid->cells[z][x], has_ground));
        }
}

/* Marks the ground cells and returns their count. */
static size_t flood_fill_ground(struct coverage_grid *grid)
{
    float min_extent = glm_min(grid->size.x, grid->size.z);
    float thickness = glm_min(MAX_GROUND_THICKNESS, min_extent / 20);
    float max_seed_height = grid->size.y / 4 + glm_min(thickness, min_extent / 100);
    struct height_cell *cells = (struct height_cell *)grid->cells;
    g_autofree int *queue = g_new(int, GRID_SIZE *GRID_SIZE);
    size_t count = 0;

    /* Seed with thin cells in the lowest quarter of the scene. A building without a floor has them in its
     * roof, so a cell whose class excludes terrain must be at the very bottom. */
    for (int i = 0; i < GRID_SIZE * GRID_SIZE; i++)
        if (is_covered(&cells[i]) && cells[i].max_height - cells[i].min_height <= thickness &&
            cells[i].max_height <= max_seed_height &&
            (cells[i].max_terrain_height > -1 || cells[i].max_height <= thickness))
            cells[queue[count++] = i].is_ground = true;

    /* Breadth-first search over thin neighbors, up to a slope of 1/2. */
    for (size_t next = 0; next < count; next++)
        for (int side = 0; side < 4; side++) {
            int x = queue[next] % GRID_SIZE + (side == 0) - (side == 1);
            int z = queue[next] / GRID_SIZE + (side == 2) - (side == 3);
            if (x < 0 || x >= GRID_SIZE || z < 0 || z >= GRID_SIZE)
                continue;
            struct height_cell *cell = &grid->cells[z][x];
            float cell_size = (side < 2 ? grid->size.x : grid->size.z) / GRID_SIZE;
            if (!cell->is_ground && is_covered(cell) && cell->max_height - cell->min_height <= thickness &&
                fabsf(cell->max_height - cells[queue[next]].max_height) <= cell_size / 2)
                cells[queue[count++] = z * GRID_SIZE + x].is_ground = true;
        }
    return count;
}

static void get_coverage(const struct coverage_grid *grid, struct ground_coverage *coverage)
{
    for (int z = 0; z < GRID_SIZE; z++)
        for (int x = 0; x < GRID_SIZE; x++) {
            const struct height_cell *cell = &grid->cells[z][x];
            coverage->flags[z][x] = (is_covered(cell) ? COVERAGE_GEOMETRY : 0) |
                                    (cell->is_ground ? COVERAGE_GROUND : 0) |
                                    (cell->has_terrain_class ? COVERAGE_TERRAIN : 0);
        }
}

static int compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static float compute_quantile(GArray *values, double fraction)
{
    g_array_sort(values, compare_floats);
    return g_array_index(values, float, (size_t)(fraction * (values->len - 1)));
}

/* Returns the local height of the added ground plane. For a district this is the median base height, so that
 * one deep basement does not lower the plane beneath all other buildings. */
static float estimate_ground_height(const struct coverage_grid *grid, size_t covered_count)
{
    g_autoptr(GArray) base_heights = g_array_new(FALSE, FALSE, sizeof(float));
    const struct height_cell *cells = (const struct height_cell *)grid->cells;
    for (int i = 0; i < GRID_SIZE * GRID_SIZE; i++)
        if (cells[i].max_height - cells[i].min_height > MAX_GROUND_THICKNESS &&
            cells[i].min_height <= grid->size.y / 8)
            g_array_append_val(base_heights, cells[i].min_height);
    bool is_district =
        glm_min(grid->size.x, grid->size.z) >= DISTRICT_SIZE && 2 * base_heights->len > covered_count;
    return is_district ? glm_max(0, compute_quantile(base_heights, 0.5)) : 0;
}

/* Returns the median height of the shadow casters, weighted by footprint area. */
static float estimate_caster_height(const struct coverage_grid *grid, bool has_ground, float ground_height)
{
    g_autoptr(GArray) heights = g_array_new(FALSE, FALSE, sizeof(float));
    const struct height_cell *cells = (const struct height_cell *)grid->cells;
    for (int i = 0; i < GRID_SIZE * GRID_SIZE; i++) {
        float height =
            cells[i].max_height -
            (has_ground && cells[i].max_height > cells[i].min_height ? cells[i].min_height : ground_height);
        if (is_covered(&cells[i]) && !(has_ground && cells[i].is_ground) && height > grid->size.y / 100)
            g_array_append_val(heights, height);
    }
    return heights->len > 0 ? compute_quantile(heights, 0.5) : grid->size.y;
}

/* The scene has a ground if ground cells are common, span it in both axes, and it has few holes. */
static bool is_ground_present(const struct coverage_grid *grid, const struct ground_coverage *coverage,
                              size_t covered_count, size_t ground_count)
{
    const struct height_cell *cells = (const struct height_cell *)grid->cells;
    size_t open_count = 0;
    for (int i = 0; i < GRID_SIZE * GRID_SIZE; i++)
        open_count += is_covered(&cells[i]) && cells[i].max_height - cells[i].min_height < MIN_SLAB_THICKNESS;
    float width = glm_min(grid->size.x, grid->size.z);
    /* The floor of a wall or a tower is too narrow to receive its shadow. */
    if (ground_count == 0 || width < grid->size.y / 2 || !ground_coverage_has_few_holes(coverage))
        return false;
    /* A solid slab with nothing on it is an object, such as a deck or a fallen wall. */
    if (ground_count == covered_count && open_count < covered_count / 2 && width < DISTRICT_SIZE)
        return false;
    /* Mountains are too steep for the flood fill. */
    if (width >= DISTRICT_SIZE && (double)open_count >= MIN_OPEN_TERRAIN_FRACTION * (double)covered_count &&
        grid->size.y > DISTRICT_SIZE / 2.0F)
        return true;
    return ground_coverage_is_ground_widespread(coverage);
}

void coverage_grid_detect_ground(struct coverage_grid *grid, struct model_summary *summary)
{
    const struct height_cell *cells = (const struct height_cell *)grid->cells;
    size_t covered_count = 0;
    for (int i = 0; i < GRID_SIZE * GRID_SIZE; i++)
        covered_count += is_covered(&cells[i]);
    size_t ground_count = flood_fill_ground(grid);
    struct ground_coverage coverage;
    get_coverage(grid, &coverage);
    const int stride = GRID_SIZE / STORED_COVERAGE_SIZE;
    for (int z = 0; z < STORED_COVERAGE_SIZE; z++)
        for (int x = 0; x < STORED_COVERAGE_SIZE; x++)
            summary->coverage[z][x] = coverage.flags[z * stride + stride / 2][x * stride + stride / 2];
    summary->has_ground = is_ground_present(grid, &coverage, covered_count, ground_count);
    float ground_height = summary->has_ground ? 0 : estimate_ground_height(grid, covered_count);
    summary->ground_height = summary->bulk_bounds.min[1] + ground_height;
    summary->caster_height = estimate_caster_height(grid, summary->has_ground, ground_height);
}
