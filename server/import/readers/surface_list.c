#include "server/import/readers/surface_list.h"

#define SAMPLES_PER_SIDE 8
#define MIN_SUPERSEDING_COVERAGE 0.6
#define MIN_DUPLICATE_COVERAGE 0.9
#define DUPLICATE_BOUNDS_TOLERANCE 0.02 /* of the extent */

void surface_list_init(struct surface_list *list)
{
    *list = (struct surface_list){
        g_array_new(FALSE, FALSE, sizeof(struct surface_record)), g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        g_array_new(FALSE, FALSE, sizeof(double[3])), g_array_new(FALSE, FALSE, sizeof(float[2]))};
}

void surface_list_destroy(struct surface_list *list)
{
    g_array_unref(list->records);
    g_array_unref(list->ring_sizes);
    g_array_unref(list->points);
    g_array_unref(list->uvs);
}

static struct surface_record *get_record(const struct surface_list *list, size_t index)
{
    return &g_array_index(list->records, struct surface_record, index);
}

static size_t get_first_point(const struct surface_list *list, size_t index)
{
    return index < list->records->len ? get_record(list, index)->first_point : list->points->len;
}

void surface_list_truncate(struct surface_list *list, size_t record_count)
{
    if (record_count >= list->records->len)
        return;
    const struct surface_record *first_removed = get_record(list, record_count);
    g_array_set_size(list->ring_sizes, first_removed->first_ring);
    g_array_set_size(list->points, first_removed->first_point);
    g_array_set_size(list->uvs, first_removed->first_point);
    g_array_set_size(list->records, record_count);
}

void surface_list_begin_surface(struct surface_list *list, uint32_t material)
{
    struct surface_record record = {list->points->len, list->ring_sizes->len, 0, material};
    g_array_append_val(list->records, record);
}

void surface_list_begin_ring(struct surface_list *list)
{
    get_record(list, list->records->len - 1)->ring_count++;
    g_array_append_vals(list->ring_sizes, &(uint32_t){0}, 1);
}

void surface_list_add_point(struct surface_list *list, const double point[3], const float uv[2])
{
    g_array_index(list->ring_sizes, uint32_t, list->ring_sizes->len - 1)++;
    g_array_append_vals(list->points, point, 1);
    g_array_append_vals(list->uvs, uv ? uv : (float[]){0, 0}, 1);
}

void surface_list_copy_range(struct surface_list *list, struct surface_range range)
{
    for (size_t i = range.first; i < range.end; i++) {
        struct surface_record record = *get_record(list, i);
        surface_list_begin_surface(list, record.material);
        for (size_t ring = record.first_ring, next = record.first_point;
             ring < record.first_ring + record.ring_count; ring++) {
            surface_list_begin_ring(list);
            for (size_t k = 0; k < g_array_index(list->ring_sizes, uint32_t, ring); k++) {
                double point[3]; /* appending may move the array */
                memcpy(point, &g_array_index(list->points, double, 3 * next++), sizeof point);
                surface_list_add_point(list, point, NULL);
            }
        }
    }
}

struct polygon_rings surface_list_get_rings(const struct surface_list *list, size_t index)
{
    const struct surface_record *record = get_record(list, index);
    if (record->first_point == list->points->len)
        return (struct polygon_rings){0};
    return (struct polygon_rings){
        (void *)&g_array_index(list->points, double, 3 * (size_t)record->first_point),
        &g_array_index(list->ring_sizes, uint32_t, record->first_ring), record->ring_count};
}

struct bounds surface_list_compute_bounds(const struct surface_list *list, struct surface_range range)
{
    struct bounds box = EMPTY_BOUNDS;
    for (size_t i = get_first_point(list, range.first); i < get_first_point(list, range.end); i++)
        bounds_add_point(&box, &g_array_index(list->points, double, 3 * i));
    return box;
}

/* The even-odd rule, with a ray toward +x. */
static bool is_point_in_polygon(struct polygon_rings polygon, const double point[2])
{
    bool is_inside = false;
    const double(*ring)[3] = polygon.points;
    for (size_t r = 0; r < polygon.ring_count; ring += polygon.ring_sizes[r++]) {
        for (size_t i = 0, previous = polygon.ring_sizes[r] - 1; i < polygon.ring_sizes[r]; previous = i++) {
            const double *a = ring[previous], *b = ring[i];
            if ((a[1] > point[1]) != (b[1] > point[1]))
                is_inside ^= point[0] < a[0] + (point[1] - a[1]) / (b[1] - a[1]) * (b[0] - a[0]);
        }
    }
    return is_inside;
}

bool surface_list_contains_point(const struct surface_list *list, struct surface_range range,
                                 const double point[2])
{
    for (size_t i = range.first; i < range.end; i++)
        if (is_point_in_polygon(surface_list_get_rings(list, i), point))
            return true;
    return false;
}

double surface_list_compute_coverage(const struct surface_list *list, struct surface_range range,
                                     struct surface_range cover)
{
    struct bounds box = surface_list_compute_bounds(list, range);
    int inside_count = 0;
    int covered_count = 0;
    for (int i = 0; i < SAMPLES_PER_SIDE * SAMPLES_PER_SIDE; i++) {
        /* The offsets differ, so that no sample lies on a diagonal. */
        int row = i / SAMPLES_PER_SIDE;
        double point[2] = {box.min[0] +
                               (i % SAMPLES_PER_SIDE + 0.47) / SAMPLES_PER_SIDE * (box.max[0] - box.min[0]),
                           box.min[1] + (row + 0.51) / SAMPLES_PER_SIDE * (box.max[1] - box.min[1])};
        if (surface_list_contains_point(list, range, point)) {
            inside_count++;
            covered_count += surface_list_contains_point(list, cover, point);
        }
    }
    return inside_count ? (double)covered_count / inside_count : 0;
}

void surface_list_drop_duplicate(struct surface_list *list, struct surface_range kept)
{
    struct surface_range added = {kept.end, list->records->len};
    if (kept.first == kept.end || added.first == added.end)
        return;
    struct bounds a = surface_list_compute_bounds(list, kept);
    struct bounds b = surface_list_compute_bounds(list, added);
    for (int axis = 0; axis < 3; axis++)
        if (fmax(fabs(a.min[axis] - b.min[axis]), fabs(a.max[axis] - b.max[axis])) >
            DUPLICATE_BOUNDS_TOLERANCE * (a.max[axis] - a.min[axis]))
            return;
    if (surface_list_compute_coverage(list, added, kept) >= MIN_DUPLICATE_COVERAGE)
        surface_list_truncate(list, kept.end);
}

void surface_list_drop_superseded(struct surface_list *list, struct surface_range detailed,
                                  double detailed_lod, double own_lod)
{
    struct surface_range own = {detailed.end, list->records->len};
    if (detailed_lod <= own_lod || detailed.first == detailed.end || own.first == own.end)
        return;
    struct bounds box = surface_list_compute_bounds(list, own);
    bool is_beneath = box.min[2] < box.max[2] &&
                      surface_list_compute_bounds(list, detailed).min[2] > (box.min[2] + box.max[2]) / 2;
    if (own_lod < 1 ||
        (!is_beneath && surface_list_compute_coverage(list, own, detailed) >= MIN_SUPERSEDING_COVERAGE))
        surface_list_truncate(list, detailed.end);
}

bool surface_list_flush(struct surface_list *list, const struct model *model, struct surface_builder *builder,
                        uint32_t object, struct error *error)
{
    for (size_t i = 0; i < list->records->len; i++) {
        const struct surface_record *record = get_record(list, i);
        struct surface_polygon polygon = {surface_list_get_rings(list, i), record->material, object,
                                          .uvs = NULL};
        if (polygon.rings.ring_count > 0 &&
            g_array_index(model->materials, struct model_material, record->material).texture != NO_INDEX)
            polygon.uvs = (void *)&g_array_index(list->uvs, float, 2 * (size_t)record->first_point);
        if (!surface_builder_add_polygon(builder, &polygon, error))
            return false;
    }
    surface_list_truncate(list, 0);
    return true;
}
