#include "server/scene/ground_coverage.h"

#include <glib.h>

#define MIN_GROUND_FRACTION 0.15 /* of the covered cells */
#define MIN_GROUND_SPAN 0.5
#define MIN_COVERED_FRACTION 0.8 /* of the footprint's cells */
/* A city model that has objects of the class terrain may have a more ragged outline. */
#define MIN_CLASSIFIED_COVERED_FRACTION 0.6
#define MIN_CLASSIFIED_TERRAIN_FRACTION 0.1 /* of the covered cells */

/* Sums over all rows, or over all columns. */
struct line_totals {
    int covered_count, ground_count, terrain_count;
    int footprint_count;   /* the cells from the first to the last covered one of each line */
    int ground_line_count; /* the lines in which ground is common */
};

static struct line_totals sum_lines(const struct ground_coverage *coverage, bool by_rows)
{
    struct line_totals totals = {0};
    for (int line = 0; line < COVERAGE_GRID_SIZE; line++) {
        int first = COVERAGE_GRID_SIZE, end = 0, covered_count = 0, ground_count = 0;
        for (int i = 0; i < COVERAGE_GRID_SIZE; i++) {
            uint8_t flags = by_rows ? coverage->flags[line][i] : coverage->flags[i][line];
            if (!(flags & COVERAGE_GEOMETRY))
                continue;
            first = MIN(first, i);
            end = i + 1;
            covered_count++;
            ground_count += (flags & COVERAGE_GROUND) != 0;
            totals.terrain_count += (flags & COVERAGE_TERRAIN) != 0;
        }
        totals.covered_count += covered_count;
        totals.ground_count += ground_count;
        totals.footprint_count += MAX(0, end - first);
        totals.ground_line_count += ground_count > MIN_GROUND_FRACTION * covered_count;
    }
    return totals;
}

bool ground_coverage_has_few_holes(const struct ground_coverage *coverage)
{
    struct line_totals rows = sum_lines(coverage, true), columns = sum_lines(coverage, false);
    bool is_classified = rows.terrain_count >= MIN_CLASSIFIED_TERRAIN_FRACTION * rows.covered_count;
    return rows.covered_count >= (is_classified ? MIN_CLASSIFIED_COVERED_FRACTION : MIN_COVERED_FRACTION) *
                                     MIN(rows.footprint_count, columns.footprint_count);
}

/* The span is low for a house with a terrace at each end. */
bool ground_coverage_is_ground_widespread(const struct ground_coverage *coverage)
{
    struct line_totals rows = sum_lines(coverage, true), columns = sum_lines(coverage, false);
    return rows.ground_count > MIN_GROUND_FRACTION * rows.covered_count &&
           MIN(rows.ground_line_count, columns.ground_line_count) >= MIN_GROUND_SPAN * COVERAGE_GRID_SIZE;
}
