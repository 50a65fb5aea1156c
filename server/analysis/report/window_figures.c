/* Marks the windows on elevations of their facades, and the facades on a key plan. */
#include "server/analysis/report/report_state.h"

#define MAX_FACADES 24 /* those with the most failures come first */
#define MAX_FIGURE_WIDTH 1000
#define MAX_AZIMUTH_DIFFERENCE 10.0
/* All in meters. */
#define MAX_PLANE_DISTANCE 1.5
#define MAX_FACADE_WIDTH 45.0
#define CAMERA_DISTANCE 2.0
#define FACADE_MARGIN 5.0

/* Indexed by enum verdict_status. */
static const struct legend_entry STATUS_LEGEND[] = {{0x8a929cffU, "No verdict"},
                                                    {0x1a8f4bffU, "Passes"},
                                                    {0xf2b01effU, "Under the target, as now"},
                                                    {0xc4161cffU, "Fails (diamond)"}};

struct facade {
    struct sensor plane;   /* of its first window */
    double right[3];       /* as seen from outside */
    double min[2], max[2]; /* of its windows, along `right` and up */
    GArray *windows;       /* of size_t */
    size_t failed_count;
};

static void get_facade_position(const struct facade *facade, const struct study_window *window,
                                double position[3])
{
    double offset[3];
    dvec3_add_scaled(window->sensor.position, facade->plane.position, -1, offset);
    position[0] = dvec3_dot(offset, facade->right);
    position[1] = offset[1];
    position[2] = dvec3_dot(offset, facade->plane.normal);
}

static bool add_to_facade(struct facade *facade, const struct study_window *window, size_t index)
{
    double position[3];
    get_facade_position(facade, window, position);
    if (dvec3_dot(window->sensor.normal, facade->plane.normal) < cos(RADIANS(MAX_AZIMUTH_DIFFERENCE)) ||
        fabs(position[2]) > MAX_PLANE_DISTANCE ||
        fmax(facade->max[0], position[0]) - fmin(facade->min[0], position[0]) > MAX_FACADE_WIDTH)
        return false;
    for (int axis = 0; axis < 2; axis++) {
        facade->min[axis] = fmin(facade->min[axis], position[axis]);
        facade->max[axis] = fmax(facade->max[axis], position[axis]);
    }
    g_array_append_val(facade->windows, index);
    return true;
}

static void clear_facade(void *facade)
{
    g_array_unref(((struct facade *)facade)->windows);
}

static int compare_failures(const void *first, const void *second)
{
    const struct facade *a = first, *b = second;
    return (a->failed_count < b->failed_count) - (a->failed_count > b->failed_count);
}

/* Returns a new array of struct facade, with the windows that `scenario` has. */
static GArray *group_windows(const struct study *study, size_t scenario, const enum verdict_status *statuses)
{
    GArray *facades = g_array_new(FALSE, FALSE, sizeof(struct facade));
    g_array_set_clear_func(facades, clear_facade);
    for (size_t i = 0; i < study->window_count; i++) {
        const struct study_window *window = &study->windows[i];
        if (isnan(study->window_values[METRIC_VSC][scenario * study->window_count + i]))
            continue;
        guint index = 0;
        for (;; index++) {
            if (index == facades->len)
                g_array_append_val(facades,
                                   ((struct facade){window->sensor,
                                                    {window->sensor.normal[2], 0, -window->sensor.normal[0]},
                                                    .windows = g_array_new(FALSE, FALSE, sizeof(size_t))}));
            if (add_to_facade(&g_array_index(facades, struct facade, index), window, i))
                break;
        }
        g_array_index(facades, struct facade, index).failed_count += statuses[i] == VERDICT_FAIL;
    }
    g_array_sort(facades, compare_failures);
    return facades;
}

/* A failure has another shape, so that it shows in a gray print. */
static void draw_marker(const struct study_figure *figure, struct canvas_point center, double radius,
                        enum verdict_status status)
{
    struct canvas plan = figure->canvas;
    plan.row_count = figure->plan_height;
    for (int pass = 0; pass < 2; pass++) {
        struct canvas_point corners[4];
        for (int i = 0; i < 4; i++) {
            double angle = M_PI / 2 * (i + (status == VERDICT_FAIL ? 0 : 0.5)),
                   length = radius * (pass ? 1 : 1.3);
            corners[i] =
                (struct canvas_point){center.x + length * cos(angle), center.y + length * sin(angle)};
        }
        canvas_fill_polygon(&plan, corners, 4, pass ? STATUS_LEGEND[status].color : BACKGROUND_COLOR);
    }
}

static struct figure_title_block create_title_block(const char *title, const char *subtitle)
{
    return (struct figure_title_block){title,
                                       subtitle,
                                       NULL,
                                       {STATUS_LEGEND[VERDICT_PASS], STATUS_LEGEND[VERDICT_FAIL],
                                        STATUS_LEGEND[VERDICT_UNCHANGED], STATUS_LEGEND[VERDICT_NONE]}};
}

/* Names are as large as the gaps between windows allow, and are left out if that is too small to read. */
static void mark_windows(const struct study *study, const struct study_figure *figure,
                         const struct facade *facade, const enum verdict_status *statuses, double cell_size)
{
    double em = figure_get_em(figure), text_size = 0.8 * em;
    g_autofree struct canvas_point *points = g_new(struct canvas_point, facade->windows->len);
    for (guint i = 0; i < facade->windows->len; i++) {
        const struct study_window *window = &study->windows[g_array_index(facade->windows, size_t, i)];
        double position[3], name_width = canvas_measure_text(&figure->canvas, em, window->name) / em + 0.7;
        get_facade_position(facade, window, position);
        points[i] = (struct canvas_point){
            figure->canvas.width / 2.0 + (position[0] - (facade->min[0] + facade->max[0]) / 2) / cell_size,
            figure->plan_height / 2.0 - (position[1] - (facade->min[1] + facade->max[1]) / 2) / cell_size};
        for (guint n = 0; n < i; n++)
            text_size = fmin(text_size, fmax(fabs(points[i].x - points[n].x) / name_width,
                                             fabs(points[i].y - points[n].y) / 3.2));
    }
    double radius = CLAMP(0.7 / cell_size, 0.25 * em, 0.6 * em);
    for (guint i = 0; i < facade->windows->len; i++) {
        size_t index = g_array_index(facade->windows, size_t, i);
        draw_marker(figure, points[i], radius, statuses[index]);
        if (text_size >= 0.35 * em)
            figure_draw_label(figure, (struct canvas_point){points[i].x, points[i].y - radius}, text_size,
                              study->windows[index].name);
    }
}

static bool draw_facade(struct report *report, size_t scenario, const struct facade *facade, guint index,
                        const enum verdict_status *statuses)
{
    const struct study *study = report->study;
    int width = MIN(report->frame.width, MAX_FIGURE_WIDTH), height = width * 5 / 8;
    double cell_size = fmax((facade->max[0] - facade->min[0] + FACADE_MARGIN) / width,
                            (facade->max[1] - facade->min[1] + 2 * FACADE_MARGIN) / height);
    struct camera camera = {
        .up = {0, 1, 0}, .projection = PROJECTION_ORTHOGRAPHIC, .height = cell_size * height};
    dvec3_add_scaled(facade->plane.position, facade->right, (facade->min[0] + facade->max[0]) / 2,
                     camera.target);
    camera.target[1] += (facade->min[1] + facade->max[1]) / 2;
    dvec3_add_scaled(camera.target, facade->plane.normal, CAMERA_DISTANCE, camera.position);
    struct surface_image image;
    bool succeeded = surface_image_render(&image, study, scenario, &camera, width, height);
    if (succeeded) {
        struct study_figure figure;
        report_draw_base_plan(report, &figure, &image);
        /* Fade what is far behind the facade. */
        for (size_t i = 0; i < image.pixel_count; i++)
            figure_blend_pixel(&figure, i, BACKGROUND_COLOR,
                               image.depths[i] > 4 * CAMERA_DISTANCE ? 0.65 : 0);
        figure_draw_depth_edges(&figure, image.depths, cell_size);
        mark_windows(study, &figure, facade, statuses, cell_size);
        const struct study_window *first = &study->windows[g_array_index(facade->windows, size_t, 0)];
        g_autofree char *title =
            g_strdup_printf("Facade %c · %s", 'A' + index, study->scenarios[scenario].name);
        g_autofree char *subtitle = g_strdup_printf("Facing %.0f° · %zu of %u windows fail", first->azimuth,
                                                    facade->failed_count, facade->windows->len);
        struct figure_title_block title_block = create_title_block(title, subtitle);
        figure_draw_title_block(&figure, &title_block, cell_size, NAN);
        g_autofree char *suffix = report_format_scenario_suffix(report, scenario);
        g_autofree char *name = g_strdup_printf("facade-%c%s", 'a' + index, suffix);
        succeeded = report_add_figure(report, &figure, name, NULL,
                                      (struct report_image){SECTION_WINDOWS, 0,
                                                            scenario * (MAX_FACADES + 1) + index + 1, false,
                                                            title, NULL});
    }
    surface_image_clear(&image);
    return succeeded;
}

static struct canvas_point project_to_plan(const struct plan_frame *frame, const double position[3])
{
    return (struct canvas_point){plan_frame_to_pixel(frame, 0, position[0]),
                                 plan_frame_to_pixel(frame, 1, position[2])};
}

static bool draw_key_plan(struct report *report, const struct surface_image *image, size_t scenario,
                          const GArray *facades, const enum verdict_status *statuses)
{
    const struct study *study = report->study;
    struct study_figure figure;
    report_draw_base_plan(report, &figure, image);
    figure_draw_depth_edges(&figure, image->depths, report->frame.cell_size);
    double em = figure_get_em(&figure);
    /* Where windows lie above each other, the worst is drawn last. */
    for (enum verdict_status status = VERDICT_NONE; status <= VERDICT_FAIL; status++)
        for (size_t i = 0; i < study->window_count; i++)
            if (statuses[i] == status)
                draw_marker(&figure, project_to_plan(&report->frame, study->windows[i].sensor.position),
                            0.17 * em, status);
    for (guint i = 0; i < MIN(facades->len, MAX_FACADES); i++) {
        const struct facade *facade = &g_array_index(facades, struct facade, i);
        double position[3];
        dvec3_add_scaled(facade->plane.position, facade->right, (facade->min[0] + facade->max[0]) / 2,
                         position);
        dvec3_add_scaled(position, facade->plane.normal, 0.8 * em * report->frame.cell_size, position);
        struct canvas_point point = project_to_plan(&report->frame, position);
        point.y += 0.6 * em;
        figure_draw_label(&figure, point, 0.6 * em, (char[]){(char)('A' + i), '\0'});
    }
    g_autofree char *title = g_strdup_printf("Windows · %s", study->scenarios[scenario].name);
    struct figure_title_block title_block =
        create_title_block(title, "The worst verdict at each position; letters name the facades");
    figure_annotate_plan(&figure, &title_block, &report->frame, study);
    g_autofree char *suffix = report_format_scenario_suffix(report, scenario);
    g_autofree char *name = g_strconcat("windows", suffix, NULL);
    return report_add_figure(
        report, &figure, name, NULL,
        (struct report_image){SECTION_WINDOWS, 0, scenario * (MAX_FACADES + 1), true, title, NULL});
}

bool report_draw_windows(struct report *report, const struct surface_image *image, size_t scenario)
{
    const struct study *study = report->study;
    if (study->window_count == 0)
        return true;
    g_autofree enum verdict_status *statuses = g_new0(enum verdict_status, study->window_count);
    for (guint i = 0; i < study->verdicts->len; i++) {
        const struct study_verdict *verdict = &g_array_index(study->verdicts, struct study_verdict, i);
        if (verdict->scenario == scenario && !criterion_is_for_areas(verdict->test->criterion))
            statuses[verdict->subject] = MAX(statuses[verdict->subject], verdict->judgment.status);
    }
    g_autoptr(GArray) facades = group_windows(study, scenario, statuses);
    report->omitted_facade_count += facades->len - MIN(facades->len, MAX_FACADES);
    for (guint i = 0; i < MIN(facades->len, MAX_FACADES); i++)
        if (!draw_facade(report, scenario, &g_array_index(facades, struct facade, i), i, statuses))
            return false;
    return draw_key_plan(report, image, scenario, facades, statuses);
}
