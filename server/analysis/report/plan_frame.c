#include "server/analysis/report/plan_frame.h"

#include "common/base/dvec3.h"
#include "server/scene/bounds.h"

#define ASPECT_RATIO (4.0 / 3)
#define MARGIN 1.12
/* Plans include a proposal's shadows up to this multiple of its height, which corresponds to a sun elevation
 * of 14 degrees. */
#define MAX_SHADOW_RATIO 4.0
#define MIN_PADDING 10.0 /* meters */

static void add_square(struct bounds *extent, double x, double z, double radius)
{
    bounds_merge(extent, &(struct bounds){{x - radius, 0, z - radius}, {x + radius, 0, z + radius}});
}

static void add_polygon(struct bounds *extent, const struct ground_polygon *polygon, double padding)
{
    add_square(extent, polygon->min[0], polygon->min[1], padding);
    add_square(extent, polygon->max[0], polygon->max[1], padding);
}

static void add_proposal(struct bounds *extent, const struct study *study,
                         const struct study_addition *addition)
{
    const double *position = addition->position;
    double radius = hypot(addition->size[0], addition->size[1]) / 2, height = addition->size[2];
    add_square(extent, position[0], position[2], radius + fmax(height, 2 * MIN_PADDING));
    for (guint i = 0; i < study->dates->len; i++) {
        struct error error;
        g_autoptr(GArray) timestamps = study_list_plan_times(study, study_get_date(study, i), &error);
        for (guint n = 0; n < timestamps->len; n++) {
            double direction[3];
            sun_get_direction(sun_compute_model_position(g_array_index(timestamps, double, n), &study->site),
                              direction);
            if (hypot(direction[0], direction[2]) <= MAX_SHADOW_RATIO * direction[1])
                add_square(extent, position[0] - height * direction[0] / direction[1],
                           position[2] - height * direction[2] / direction[1], radius);
        }
        if (timestamps->len == 0)
            add_square(extent, position[0], position[2], radius + MAX_SHADOW_RATIO / 2 * height);
    }
}

static struct plan_frame fit_extent(const struct bounds *extent, int width)
{
    double span =
        MARGIN * fmax(extent->max[0] - extent->min[0], ASPECT_RATIO * (extent->max[2] - extent->min[2]));
    return (struct plan_frame){{(extent->min[0] + extent->max[0]) / 2, (extent->min[2] + extent->max[2]) / 2},
                               span / width,
                               width,
                               (int)(width / ASPECT_RATIO)};
}

bool plan_frame_choose(struct plan_frame *frame, const struct study *study, struct error *error)
{
    const struct study_plans *plans = &study->document.plans;
    if (!isnan(plans->frame[0])) {
        *frame = (struct plan_frame){{plans->frame[0], 0 - plans->frame[1]},
                                     plans->frame[2] / plans->width,
                                     plans->width,
                                     (int)(plans->width / ASPECT_RATIO)};
        if (plans->frame[2] > 1e6)
            return error_set(error, ERROR_PARAMS, "the frame's width must be at most 1000 km, not %g m",
                             plans->frame[2]);
        return site_model_check_position(&study->scenarios[0].model, "the frame", frame->center[0],
                                         frame->center[1], true, error);
    }
    struct bounds extent = EMPTY_BOUNDS;
    for (size_t i = 1; i < study->scenario_count; i++)
        for (size_t n = 0; n < study->scenarios[i].addition_count; n++)
            add_proposal(&extent, study, &study->scenarios[i].additions[n]);
    bool has_proposal = isfinite(extent.min[0]);
    for (size_t i = 0; i < study->area_count; i++)
        add_polygon(&extent, &study->areas[i].polygon,
                    has_proposal ? MIN_PADDING
                                 : fmax(sqrt(study->areas[i].polygon.area) / 2, 3 * MIN_PADDING));
    for (size_t i = 0; i < study->window_count; i++)
        add_square(&extent, study->windows[i].sensor.position[0], study->windows[i].sensor.position[2],
                   (has_proposal ? 1 : 3) * MIN_PADDING);
    if (isinf(extent.min[0])) {
        const struct bounds *bounds = &study->task->scene->metadata->bulk_bounds;
        double padding = fmax((bounds->max[1] - bounds->min[1]) / 2, 1);
        add_square(&extent, bounds->min[0], bounds->min[2], padding);
        add_square(&extent, bounds->max[0], bounds->max[2], padding);
    }
    *frame = fit_extent(&extent, plans->width);
    return true;
}

struct plan_frame plan_frame_fit_polygon(const struct ground_polygon *polygon, int width)
{
    struct bounds extent = EMPTY_BOUNDS;
    add_polygon(&extent, polygon, sqrt(polygon->area) / 5);
    return fit_extent(&extent, width);
}

struct plan_frame plan_frame_resize(const struct plan_frame *frame, int width)
{
    double scale = (double)width / frame->width;
    return (struct plan_frame){{frame->center[0], frame->center[1]},
                               frame->cell_size / scale,
                               width,
                               (int)lround(frame->height * scale)};
}

struct camera plan_frame_get_camera(const struct plan_frame *frame, const struct study *study)
{
    double top = study->scenarios[0].model.resolved.params.ground_height;
    for (size_t i = 0; i < study->scenario_count; i++)
        top = fmax(top, study->scenarios[i].model.rays->bounds.max[1]);
    top = ceil(top) + 1;
    return (struct camera){.position = {frame->center[0], top, frame->center[1]},
                           .target = {frame->center[0], top - 1, frame->center[1]},
                           .up = {0, 0, -1},
                           .projection = PROJECTION_ORTHOGRAPHIC,
                           .fov = 50,
                           .height = frame->cell_size * frame->height};
}
