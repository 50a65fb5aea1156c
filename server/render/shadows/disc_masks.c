#include "server/render/shadows/disc_masks.h"

#include <glib.h>
#include <math.h>

#define POINT_COUNT 64

static double get_bin_center(int index, int bin_count)
{
    return 2 * (index + 0.5) / bin_count - 1;
}

/* Projects the points of Vogel's spiral onto the normal of `angle_index`, and sets each point's rank in
 * descending order. */
static void rank_points(int angle_index, int ranks[POINT_COUNT])
{
    double normal_x = get_bin_center(angle_index, DISC_MASK_ANGLES), projections[POINT_COUNT];
    for (int i = 0; i < POINT_COUNT; i++) {
        double angle = i * G_PI * (3 - sqrt(5));
        projections[i] = sqrt(i + 0.5) * (normal_x * cos(angle) + (1 - fabs(normal_x)) * sin(angle));
    }
    for (int i = 0; i < POINT_COUNT; i++) {
        ranks[i] = 0;
        for (int k = 0; k < POINT_COUNT; k++)
            ranks[i] += projections[k] > projections[i];
    }
}

void disc_masks_compute(uint64_t masks[DISC_MASK_ANGLES][DISC_MASK_OFFSETS])
{
    for (int angle_index = 0; angle_index < DISC_MASK_ANGLES; angle_index++) {
        int ranks[POINT_COUNT];
        rank_points(angle_index, ranks);
        for (int offset_index = 0; offset_index < DISC_MASK_OFFSETS; offset_index++) {
            /* Selecting points by rank makes their count match the circular segment's area at every angle. */
            double offset = get_bin_center(offset_index, DISC_MASK_OFFSETS);
            double area_fraction = 0.5 + (offset * sqrt(1 - offset * offset) + asin(offset)) / G_PI;
            uint64_t mask = 0;
            for (int i = 0; i < POINT_COUNT; i++)
                mask |= (uint64_t)(ranks[i] + 0.5 < area_fraction * POINT_COUNT) << i;
            masks[angle_index][offset_index] = mask;
        }
    }
}
