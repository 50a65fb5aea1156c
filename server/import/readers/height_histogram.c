#include "server/import/readers/height_histogram.h"

#define BINS_PER_METER 100
#define AREA_TOLERANCE 1e-6 /* relative; keeps rounding from deciding between two halves of equal area */

struct height_bin {
    int64_t index; /* first, because it is the key */
    double area;
};

void height_histogram_init(struct height_histogram *histogram)
{
    *histogram =
        (struct height_histogram){.bins = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};
}

void height_histogram_destroy(struct height_histogram *histogram)
{
    g_hash_table_unref(histogram->bins);
}

void height_histogram_add_triangle(struct height_histogram *histogram, const struct world_triangle *triangle)
{
    double normal[3];
    double area = import_compute_triangle_area(triangle, normal);
    double plan_area = area * fabs(normal[1]);
    double centroid_height = (triangle->points[0][1] + triangle->points[1][1] + triangle->points[2][1]) / 3;
    if (!(plan_area > 0 && fabs(centroid_height) <= MAX_COORDINATE))
        return;
    int64_t index = llround(centroid_height * BINS_PER_METER);
    struct height_bin *bin = g_hash_table_lookup(histogram->bins, &index);
    if (!bin) {
        bin = g_memdup2(&(struct height_bin){index, 0}, sizeof *bin);
        g_hash_table_add(histogram->bins, bin);
    }
    bin->area += plan_area;
    histogram->total_area += plan_area;
}

static int compare_bins(const void *a, const void *b)
{
    const struct height_bin *first = a, *second = b;
    return (first->index > second->index) - (first->index < second->index);
}

double height_histogram_compute_median(const struct height_histogram *histogram)
{
    g_autoptr(GList) bins = g_list_sort(g_hash_table_get_keys(histogram->bins), compare_bins);
    double cumulative_area = 0;
    for (const GList *link = bins; link; link = link->next) {
        const struct height_bin *bin = link->data;
        cumulative_area += bin->area;
        if (cumulative_area >= histogram->total_area * (0.5 - AREA_TOLERANCE))
            return (double)bin->index / BINS_PER_METER;
    }
    return NAN;
}
