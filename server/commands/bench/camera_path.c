#include "server/commands/bench/camera_path.h"

#include <glib.h>
#include <math.h>

#include "common/view/view.h"

enum { PATH_VIEW_COUNT = 600 };

#define GOLDEN_RATIO_CONJUGATE                                                                               \
    0.6180339887498949 /* its multiples modulo 1 are a low-discrepancy sequence                              \
                        */

static double get_bound(json_t *bounds, const char *key, size_t axis)
{
    return json_number_value(json_array_get(json_object_get(bounds, key), axis));
}

json_t *camera_path_create_orbit(json_t *bounds, json_t *base)
{
    double center[3], half_extent[3];
    for (size_t axis = 0; axis < 3; axis++) {
        center[axis] = (get_bound(bounds, "max", axis) + get_bound(bounds, "min", axis)) / 2;
        half_extent[axis] = (get_bound(bounds, "max", axis) - get_bound(bounds, "min", axis)) / 2;
    }
    double max_half_extent = MAX(MAX(half_extent[0], half_extent[2]), half_extent[1]);
    json_t *camera_path = json_array();
    for (int i = 0; i < PATH_VIEW_COUNT; i++) {
        double angle = 2 * G_PI * i / PATH_VIEW_COUNT;
        /* 0 at roof level and 1 in the overview, twice per orbit. The exponent keeps most views low. */
        double altitude_factor = pow(sin(angle), 4);
        double radius = max_half_extent * (0.35 + 0.75 * altitude_factor);
        json_auto_t *patch = json_pack(
            "{s{s[fff] s[fff]} s{sf sf}}", "camera", "position", center[0] + radius * sin(angle),
            center[1] + max_half_extent * (0.01 + 0.6 * altitude_factor), center[2] + radius * cos(angle),
            "target", center[0], center[1] - half_extent[1], center[2], "sun", "azimuth",
            90 + 180.0 * i / PATH_VIEW_COUNT, "elevation", 10 + 50 * sin(angle / 2));
        json_t *view = json_deep_copy(base);
        view_update_json(view, patch);
        json_array_append_new(camera_path, view);
    }
    return camera_path;
}

json_t *camera_path_get_view(json_t *camera_path, size_t frame_index, const char *technique)
{
    double phase = fmod((double)frame_index * GOLDEN_RATIO_CONJUGATE, 1);
    json_t *view =
        json_deep_copy(json_array_get(camera_path, (size_t)(phase * (double)json_array_size(camera_path))));
    json_t *sun = json_object_get(view, "sun");
    json_t *azimuth = json_object_get(sun, "azimuth");
    if (json_is_number(azimuth))
        json_object_set_new(sun, "azimuth", json_real(fmod(json_number_value(azimuth) + phase, 360)));
    if (technique) {
        json_auto_t *patch = json_pack("{s{ss}}", "shadow", "technique", technique);
        json_object_update_recursive(view, patch);
    }
    return view;
}
