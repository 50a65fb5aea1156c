/* The maps of hours of sun, their GeoTIFFs, and the figures for the plan's open ground. */
#include "server/analysis/gis/geotiff.h"
#include "server/analysis/report/map_grid.h"
#include "server/analysis/report/report_state.h"
#include "server/draw/palette.h"

/* A map has a cell for this many pixels along each side, within these limits. */
#define PIXELS_PER_CELL 3
#define MIN_MAP_WIDTH 200
#define MAX_MAP_WIDTH 800
#define FLOAT_HOURS_TOLERANCE 1e-4

/* A fixed scale for all dates, narrow enough to show a loss of one hour. */
static const struct color_scale CHANGE_SCALE = {RAMP_DIVERGING, -4, 4, "h"};

struct hours_maps {
    struct report *report;
    struct plan_frame frame;
    size_t cell_count;
    bool *is_open; /* for each cell: in every scenario */
    struct map_grid *grids;
    float *existing_hours; /* by date, then cell */
};

struct hours_maps *hours_maps_create(struct report *report)
{
    const struct study *study = report->study;
    struct hours_maps *maps = g_new(struct hours_maps, 1);
    struct plan_frame frame = plan_frame_resize(
        &report->frame, 4 * (CLAMP(report->frame.width / PIXELS_PER_CELL, MIN_MAP_WIDTH, MAX_MAP_WIDTH) / 4));
    size_t count = (size_t)frame.width * frame.height;
    *maps = (struct hours_maps){report,
                                frame,
                                count,
                                memset(g_new(bool, count), true, count),
                                g_new0(struct map_grid, study->scenario_count),
                                g_new(float, count * study->dates->len)};
    for (size_t i = 0; i < study->scenario_count; i++) {
        if (!map_grid_init(&maps->grids[i], study->task, &study->scenarios[i].model, &frame,
                           study->document.plans.roofs)) {
            hours_maps_free(maps);
            return NULL;
        }
        for (size_t cell = 0; cell < count; cell++)
            maps->is_open[cell] &= maps->grids[i].cells[cell].kind == GROUND_OPEN &&
                                   fabs(maps->grids[i].cells[cell].sensor.position[1] -
                                        maps->grids[0].cells[cell].sensor.position[1]) < 1;
    }
    return maps;
}

void hours_maps_free(struct hours_maps *maps)
{
    for (size_t i = 0; i < maps->report->study->scenario_count; i++)
        map_grid_clear(&maps->grids[i]);
    g_free(maps->grids);
    g_free(maps->is_open);
    g_free(maps->existing_hours);
    g_free(maps);
}

static double compute_daylight_hours(const struct study *study, const struct study_date *date)
{
    g_autoptr(GArray) suns = study_sample_suns(study, date, 0, date->day_count, study->area_min_elevation);
    double hours = 0;
    for (guint i = 0; i < suns->len; i++)
        hours += g_array_index(suns, struct weighted_direction, i).weights[0];
    return hours;
}

static void measure_open_ground(const struct hours_maps *maps, const float *former_hours, const float *hours,
                                struct open_ground_result *result)
{
    double cell_area = maps->frame.cell_size * maps->frame.cell_size;
    double threshold = maps->report->study->area_hours - FLOAT_HOURS_TOLERANCE, count = 0;
    struct area_statistics sums = {.min = INFINITY};
    for (size_t i = 0; i < maps->cell_count; i++) {
        if (!maps->is_open[i])
            continue;
        count++;
        sums.mean += hours[i];
        sums.share += hours[i] >= threshold;
        sums.min = MIN(sums.min, hours[i]);
        sums.max = MAX(sums.max, hours[i]);
        result->area_losing_hour += former_hours[i] - hours[i] >= 1 - FLOAT_HOURS_TOLERANCE ? cell_area : 0;
        result->area_below_threshold += former_hours[i] >= threshold && hours[i] < threshold ? cell_area : 0;
    }
    result->statistics = (struct area_result){.measured_area = round_figure(count * cell_area, 1),
                                              .built_area = NAN,
                                              .mean_hours = round_figure(sums.mean / count, 2),
                                              .min_hours = round_figure(sums.min, 2),
                                              .max_hours = round_figure(sums.max, 2),
                                              .share_percent = round_down_figure(100 * sums.share / count, 1),
                                              .hours_lost = NAN};
}

struct map_figure {
    const struct surface_image *image;
    size_t scenario, date;
    const float *values;
    bool is_change;
};

static void fill_map(const struct hours_maps *maps, const struct map_figure *map,
                     const struct color_scale *scale, struct study_figure *figure)
{
    const struct map_grid *grid = &maps->grids[map->scenario];
    struct palette palette;
    palette_init(&palette, scale);
    g_autofree uint8_t *colors = g_malloc_n(maps->cell_count, 4);
    palette_map_values(&palette, map->values, (int)maps->cell_count, colors);
    for (size_t i = 0; i < map->image->pixel_count; i++) {
        size_t cell = map_grid_find_cell(grid, map->image, i);
        if (map->image->pixels[i].is_proposal && (!grid->on_top || map->is_change))
            figure_blend_pixel(figure, i, PROPOSAL_COLOR, 1);
        else if (!isnan(map->values[cell]))
            memcpy(figure->canvas.pixels + 4 * i, colors + 4 * cell, 4);
        else if (grid->cells[cell].kind != GROUND_NONE)
            figure_blend_pixel(figure, i, BUILDING_COLOR, 1);
    }
}

static json_t *create_map_view(const struct report *report, const struct map_figure *map)
{
    const struct study *study = report->study;
    const struct study_date *date = study_get_date(study, map->date);
    g_autofree char *start = datetime_format_timestamp(study_get_day(study, date, 0).start, study->zone);
    g_autofree char *end =
        datetime_format_timestamp(study_get_day(study, date, date->day_count - 1).end, study->zone);
    json_t *patch = json_pack("{ss s{ss ss sf} s{ss}}", "output", "sun_hours", "period", "start", start,
                              "end", end, "min_elevation", study->area_min_elevation, "camera", "surface",
                              study->document.plans.roofs ? "first" : "ground");
    if (map->is_change) {
        json_auto_t *proposed = view_to_json(&study->scenarios[map->scenario].view);
        json_object_set_new(patch, "compare",
                            json_pack("{ss s{sO sO}}", "mode", "difference", "with", "layers",
                                      json_object_get(proposed, "layers"), "objects",
                                      json_object_get(proposed, "objects")));
    }
    return report_create_view(report, map->is_change ? 0 : map->scenario, map->image, patch);
}

static bool add_geotiff(const struct hours_maps *maps, const char *stem, const float *values)
{
    const struct plan_frame *frame = &maps->frame;
    struct study *study = maps->report->study;
    struct map_raster raster = {values,
                                frame->width,
                                frame->height,
                                plan_frame_to_world(frame, 0, 0),
                                0 - plan_frame_to_world(frame, 1, 0),
                                frame->cell_size};
    GBytes *file = geotiff_write(&raster, &study->crs, &study->task->error);
    g_autofree char *name = g_strconcat(stem, ".tif", NULL);
    if (file)
        report_add_file(maps->report, name, "image/tiff", file);
    return file;
}

static bool draw_map(const struct hours_maps *maps, const struct map_figure *map, double daylight_hours)
{
    struct report *report = maps->report;
    const struct study *study = report->study;
    const struct study_date *date = study_get_date(study, map->date);
    struct color_scale scale =
        map->is_change ? CHANGE_SCALE
                       : (struct color_scale){RAMP_HEAT, 0, fmax(ceil(daylight_hours - 1e-6), 1), "h"};
    struct study_figure figure;
    figure_init(&figure, report->frame.width, report->frame.height, true, report->font);
    fill_map(maps, map, &scale, &figure);
    figure_draw_depth_edges(&figure, map->image->depths, report->frame.cell_size);

    bool on_top = study->document.plans.roofs;
    g_autofree char *title = g_strdup_printf("%s%s · %s", report_get_scenario_title(report, map->scenario),
                                             map->is_change ? ": change" : "", date->label);
    g_autofree char *subtitle = g_strdup_printf(
        "%s of direct sun%s %s", map->is_change ? "Change in hours" : "Hours",
        date->day_count > 1 ? " a day" : "", on_top ? "on roofs and ground" : "on the ground");
    struct figure_title_block title_block = {
        title,
        subtitle,
        &scale,
        {{BUILDING_COLOR, on_top ? NULL : "Built over"},
         {PROPOSAL_COLOR, map->scenario && (!on_top || map->is_change) ? "Proposal" : NULL}}};
    figure_annotate_plan(&figure, &title_block, &report->frame, study);

    g_autofree char *suffix = map->is_change && study->scenario_count == 2
                                  ? g_strdup("")
                                  : report_format_scenario_suffix(report, map->scenario);
    g_autofree char *name = g_strconcat("hours-", date->key, suffix, map->is_change ? "-change" : NULL, NULL);
    struct report_image entry = {SECTION_MAPS,
                                 map->date,
                                 map->scenario + (map->is_change ? study->scenario_count : 0),
                                 map->is_change || study->scenario_count == 1,
                                 title,
                                 NULL};
    return report_add_figure(report, &figure, name, create_map_view(report, map), entry) &&
           add_geotiff(maps, name, map->values);
}

bool hours_maps_draw(struct hours_maps *maps, const struct surface_image *image, size_t scenario)
{
    const struct study *study = maps->report->study;
    g_autofree float *proposed_hours = g_new(float, maps->cell_count);
    for (guint date = 0; date < study->dates->len; date++) {
        float *former_hours = maps->existing_hours + date * maps->cell_count,
              *hours = scenario ? proposed_hours : former_hours;
        if (!map_grid_compute_hours(&maps->grids[scenario], study, study_get_date(study, date), GROUND_OPEN,
                                    NULL, hours))
            return false;
        struct open_ground_result *results = &maps->report->open_ground[date * study->scenario_count];
        results[scenario].daylight_hours = compute_daylight_hours(study, study_get_date(study, date));
        measure_open_ground(maps, former_hours, hours, &results[scenario]);
        struct map_figure map = {image, scenario, date, hours, false};
        if (!draw_map(maps, &map, results[scenario].daylight_hours))
            return false;
        if (scenario == 0)
            continue;
        results[scenario].statistics.hours_lost =
            round_figure(results[0].statistics.mean_hours - results[scenario].statistics.mean_hours, 2);
        for (size_t i = 0; i < maps->cell_count; i++)
            hours[i] -= former_hours[i];
        map.is_change = true;
        if (!draw_map(maps, &map, 0))
            return false;
    }
    return true;
}
