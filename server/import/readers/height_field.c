#include "server/import/readers/height_field.h"

#define TRIANGLES_PER_CELL 4
#define EDGE_TOLERANCE 1e-4       /* in barycentric coordinates */
#define MAX_CELLS_PER_TRIANGLE 32 /* on average; long triangles make the grid coarser */

typedef float field_triangle[3][3];

/* Inclusive, for x and z. */
struct cell_range {
    size_t first[2], last[2];
};

void height_field_init(struct height_field *field, struct bounds region)
{
    *field = (struct height_field){region, .triangles = g_array_new(FALSE, FALSE, sizeof(field_triangle))};
}

void height_field_destroy(struct height_field *field)
{
    g_array_unref(field->triangles);
    g_free(field->cell_starts);
    g_free(field->cell_triangles);
}

void height_field_add_triangle(struct height_field *field, const struct world_triangle *triangle)
{
    struct bounds box = EMPTY_BOUNDS;
    field_triangle local;
    for (int i = 0; i < 3; i++) {
        bounds_add_point(&box, triangle->points[i]);
        for (int axis = 0; axis < 3; axis++)
            local[i][axis] = (float)(triangle->points[i][axis] - (axis == 1 ? 0 : field->region.min[axis]));
    }
    for (int axis = 0; axis < 3; axis += 2)
        if (box.max[axis] < field->region.min[axis] || box.min[axis] > field->region.max[axis])
            return;
    g_array_append_vals(field->triangles, local, 1);
}

static size_t get_cell_coordinate(const struct height_field *field, int axis, double offset)
{
    double cell =
        offset / (field->region.max[axis] - field->region.min[axis]) * (double)field->cells_per_side;
    return cell > 0 ? (size_t)fmin(cell, (double)field->cells_per_side - 1) : 0;
}

static struct cell_range get_cell_range(const struct height_field *field, size_t index)
{
    const float(*points)[3] = g_array_index(field->triangles, field_triangle, index);
    struct cell_range range;
    for (int k = 0, axis = 0; k < 2; k++, axis += 2) {
        float a = points[0][axis], b = points[1][axis], c = points[2][axis];
        range.first[k] = get_cell_coordinate(field, axis, fminf(a, fminf(b, c)));
        range.last[k] = get_cell_coordinate(field, axis, fmaxf(a, fmaxf(b, c)));
    }
    return range;
}

static size_t count_entries(const struct height_field *field)
{
    size_t count = 0;
    for (size_t i = 0; i < field->triangles->len; i++) {
        struct cell_range range = get_cell_range(field, i);
        count += (range.last[0] - range.first[0] + 1) * (range.last[1] - range.first[1] + 1);
    }
    return count;
}

void height_field_build_index(struct height_field *field)
{
    size_t triangle_count = field->triangles->len;
    field->cells_per_side = (size_t)sqrt((double)triangle_count / TRIANGLES_PER_CELL) + 1;
    size_t entry_count;
    while ((entry_count = count_entries(field)) > MAX_CELLS_PER_TRIANGLE * triangle_count)
        field->cells_per_side /= 2;

    /* Counting sort: the first pass leaves the end of each cell, and the second decrements it to the start.
     */
    size_t cell_count = field->cells_per_side * field->cells_per_side;
    field->cell_starts = g_new0(size_t, cell_count + 1);
    field->cell_triangles = g_new(uint32_t, entry_count);
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; i < triangle_count; i++) {
            struct cell_range range = get_cell_range(field, i);
            for (size_t row = range.first[1]; row <= range.last[1]; row++) {
                for (size_t column = range.first[0]; column <= range.last[0]; column++) {
                    size_t *start = &field->cell_starts[row * field->cells_per_side + column];
                    if (pass == 0)
                        ++*start;
                    else
                        field->cell_triangles[--*start] = i;
                }
            }
        }
        for (size_t cell = 0; pass == 0 && cell < cell_count; cell++)
            field->cell_starts[cell + 1] += field->cell_starts[cell];
    }
}

double height_field_sample_point(const struct height_field *field, const double point[3])
{
    double x = point[0] - field->region.min[0];
    double z = point[2] - field->region.min[2];
    size_t cell = get_cell_coordinate(field, 2, z) * field->cells_per_side + get_cell_coordinate(field, 0, x);
    double height = NAN;
    for (size_t i = field->cell_starts[cell]; i < field->cell_starts[cell + 1]; i++) {
        const float(*points)[3] = g_array_index(field->triangles, field_triangle, field->cell_triangles[i]);
        const float *a = points[0], *b = points[1], *c = points[2];
        double area = (double)(b[0] - a[0]) * (c[2] - a[2]) - (double)(b[2] - a[2]) * (c[0] - a[0]);
        double u = ((x - a[0]) * (c[2] - a[2]) - (z - a[2]) * (c[0] - a[0])) / area;
        double v = ((b[0] - a[0]) * (z - a[2]) - (b[2] - a[2]) * (x - a[0])) / area;
        if (u >= -EDGE_TOLERANCE && v >= -EDGE_TOLERANCE && u + v <= 1 + EDGE_TOLERANCE)
            height = fmax(height, a[1] + u * (b[1] - a[1]) + v * (c[1] - a[1]));
    }
    return height;
}
