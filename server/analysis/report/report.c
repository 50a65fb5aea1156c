#include "server/analysis/report/report.h"

#include "server/analysis/report/report_state.h"
#include "server/encode/encoder.h"

#define WEATHER_FILE_NAME "study-weather.epw"

#define JPEG_QUALITY 85
#define ENCODER_THREAD_COUNT 2

void report_add_file(struct report *report, const char *name, const char *media_type, GBytes *content)
{
    json_array_append_new(report->files, json_pack("{ss ss}", "name", name, "media_type", media_type));
    g_ptr_array_add(report->contents, content);
}

bool report_add_figure(struct report *report, struct study_figure *figure, const char *name, json_t *view,
                       struct report_image image)
{
    struct encode_request request = {
        .image = figure_get_image(figure), .format = IMAGE_JPEG, .quality = JPEG_QUALITY};
    image.jpeg = encoder_run(report->encoder, &request);
    image.description = g_strdup(image.description);
    g_array_append_val(report->images, image);
    request.format = IMAGE_PNG;
    request.view = view;
    struct shared_buffer *png = encoder_run(report->encoder, &request);
    g_autofree char *file_name = g_strconcat(name, ".png", NULL);
    if (png)
        report_add_file(report, file_name, "image/png", g_bytes_new(png->data, png->size));
    bool is_encoded = png && image.jpeg;
    shared_buffer_unref(png);
    json_decref(view);
    figure_clear(figure);
    return is_encoded ||
           error_set(&report->study->task->error, ERROR_SYSTEM, "out of memory for %s", file_name);
}

char *report_format_scenario_suffix(const struct report *report, size_t scenario)
{
    size_t count = report->study->scenario_count;
    return count > 2 && scenario > 0 ? g_strdup_printf("-proposed-%zu", scenario)
                                     : g_strdup(count == 1      ? ""
                                                : scenario == 0 ? "-existing"
                                                                : "-proposed");
}

const char *report_get_scenario_title(const struct report *report, size_t scenario)
{
    return report->study->scenario_count == 1 ? report->study->view.scene
                                              : report->study->scenarios[scenario].name;
}

json_t *report_create_view(const struct report *report, size_t scenario, const struct surface_image *image,
                           json_t *patch)
{
    const struct camera *camera = &image->rays.camera;
    json_t *view = view_to_json(&report->study->scenarios[scenario].view);
    bool is_orthographic = camera->projection == PROJECTION_ORTHOGRAPHIC;
    json_auto_t *framing =
        json_pack("{s{so so sf ss so} s{si si}}", "camera", "position", vector_to_json(camera->position),
                  "target", vector_to_json(camera->target), "fov", camera->fov, "projection",
                  is_orthographic ? "orthographic" : "perspective", "height",
                  number_to_json(is_orthographic ? camera->height : NAN), "image", "width", image->rays.width,
                  "height", image->rays.height);
    json_object_update_recursive(view, framing);
    json_object_update_recursive(view, patch);
    json_decref(patch);
    return view;
}

void report_draw_base_plan(const struct report *report, struct study_figure *figure,
                           const struct surface_image *image)
{
    figure_init(figure, image->rays.width, image->rays.height, true, report->font);
    figure_fill_desaturated(figure, image->colors);
    for (size_t i = 0; i < image->pixel_count; i++)
        if (image->pixels[i].is_proposal)
            figure_tint_pixel(figure, i, PROPOSAL_COLOR, 0.9);
}

static bool draw_scenarios(struct report *report, struct hours_maps *maps, double progress_start)
{
    const struct study *study = report->study;
    struct camera camera = plan_frame_get_camera(&report->frame, study);
    struct surface_image images[2] = {0}; /* the existing site, and one proposal at a time */
    double step = (1 - progress_start) / (double)study->scenario_count;
    bool succeeded = true;
    for (size_t i = 0; succeeded && i < study->scenario_count; i++) {
        struct surface_image *image = &images[i > 0];
        double start = progress_start + (double)i * step;
        analysis_task_set_progress_range(study->task, start, start + 0.2 * step);
        surface_image_clear(image);
        succeeded = surface_image_render(image, study, i, &camera, report->frame.width, report->frame.height);
        analysis_task_set_progress_range(study->task, start + 0.3 * step, start + 0.4 * step);
        succeeded = succeeded && report_draw_shadow_plans(report, &images[0], image, i);
        analysis_task_set_progress_range(study->task, start + 0.7 * step, start + 0.8 * step);
        succeeded = succeeded && hours_maps_draw(maps, image, i) &&
                    (i < study_get_first_judged_scenario(study) || report_draw_windows(report, image, i));
    }
    surface_image_clear(&images[0]);
    surface_image_clear(&images[1]);
    return succeeded;
}

/* The document names a copy of the request's weather file, so that it gives the same verdicts again. */
static void add_document(struct report *report)
{
    const struct shared_buffer *weather = report->study->weather_file;
    json_auto_t *document = json_copy(report->study->json);
    if (weather) {
        json_object_set_new(document, "weather", json_string(WEATHER_FILE_NAME));
        report_add_file(report, WEATHER_FILE_NAME, "text/plain", g_bytes_new(weather->data, weather->size));
    }
    char *text = json_dumps(document, JSON_INDENT(1) | JSON_REAL_PRECISION(15));
    report_add_file(report, "study.json", "application/json",
                    g_bytes_new_with_free_func(text, strlen(text), free, text));
}

static bool create_contents(struct report *report, double progress_start)
{
    struct study *study = report->study;
    analysis_task_set_progress_range(study->task, progress_start, progress_start);
    if (!plan_frame_choose(&report->frame, study, &study->task->error) || !report_draw_overview(report) ||
        !report_draw_area_tests(report))
        return false;
    struct hours_maps *maps = hours_maps_create(report);
    bool succeeded = maps && draw_scenarios(report, maps, progress_start);
    g_clear_pointer(&maps, hours_maps_free);
    if (!succeeded)
        return false;
    report_add_tables(report);
    report_add_geojson(report);
    report_add_html(report);
    add_document(report);
    return true;
}

static struct shared_buffer *concatenate_files(struct report *report)
{
    size_t size = 0;
    for (guint i = 0; i < report->contents->len; i++) {
        size_t file_size = g_bytes_get_size(report->contents->pdata[i]);
        json_object_update_new(
            json_array_get(report->files, i),
            json_pack("{sI sI}", "offset", (json_int_t)size, "size", (json_int_t)file_size));
        size += file_size;
    }
    struct shared_buffer *payload = shared_buffer_new(size, "application/octet-stream");
    if (!payload) {
        error_set(&report->study->task->error, ERROR_SYSTEM,
                  "out of memory for the study's %zu bytes of files", size);
        return NULL;
    }
    uint8_t *cursor = payload->data;
    for (guint i = 0; i < report->contents->len; i++)
        cursor = mempcpy(cursor, g_bytes_get_data(report->contents->pdata[i], NULL),
                         g_bytes_get_size(report->contents->pdata[i]));
    return payload;
}

static void clear_image(void *element)
{
    struct report_image *image = element;
    shared_buffer_unref(image->jpeg);
    g_free(image->description);
}

json_t *report_create_files(struct study *study, double progress_start, struct shared_buffer **payload)
{
    struct encoder *encoder = encoder_create(ENCODER_THREAD_COUNT, &study->task->error);
    if (!encoder)
        return NULL;
    g_autoptr(GArray) images = g_array_new(FALSE, FALSE, sizeof(struct report_image));
    g_autoptr(GArray) plans = g_array_new(FALSE, FALSE, sizeof(struct plan_result));
    g_autoptr(GPtrArray) contents = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_autofree struct open_ground_result *open_ground =
        g_new0(struct open_ground_result, study->dates->len * study->scenario_count);
    json_auto_t *files = json_array();
    g_array_set_clear_func(images, clear_image);
    struct report report = {study,          encoder,
                            font_create(),  .images = images,
                            .plans = plans, .open_ground = open_ground,
                            .files = files, .contents = contents};
    *payload = create_contents(&report, progress_start) ? concatenate_files(&report) : NULL;
    font_free(report.font);
    encoder_destroy(encoder);
    return *payload ? json_incref(files) : NULL;
}
