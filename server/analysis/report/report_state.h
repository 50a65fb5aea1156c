/* The state that the parts of a report share. Functions that return false set study->task->error. */
#pragma once

#include "server/analysis/report/figure.h"
#include "server/analysis/report/surface_image.h"

enum report_section { SECTION_OVERVIEW, SECTION_AREA_TESTS, SECTION_WINDOWS, SECTION_PLANS, SECTION_MAPS };

/* A figure as the HTML shows it. */
struct report_image {
    enum report_section section;
    size_t date, order; /* images of one section and date are shown in ascending order */
    bool is_wide;
    char *description;
    struct shared_buffer *jpeg;
};

struct plan_result {
    double timestamp;
    size_t scenario;
    double added_shadow; /* square meters; NaN without a proposal */
    bool is_clipped;     /* the added shadow reaches the edge of the plan */
};

/* For one date and scenario, over the ground of the plan that is open in every scenario. */
struct open_ground_result {
    struct area_result statistics;
    double daylight_hours;
    double area_losing_hour, area_below_threshold; /* square meters */
};

struct report {
    struct study *study;
    struct encoder *encoder;
    struct font *font;
    struct plan_frame frame;
    double overview_timestamp;
    GArray *images, *plans;                 /* of struct report_image and struct plan_result */
    struct open_ground_result *open_ground; /* by date, then scenario */
    size_t omitted_facade_count;
    json_t *files;
    GPtrArray *contents; /* of GBytes, for each of `files` */
};

/* Takes ownership of `content`. */
void report_add_file(struct report *report, const char *name, const char *media_type, GBytes *content);
/* Adds NAME.png and `image`, whose description is copied, and clears `figure`. `view` is the PNG's metadata;
 * it may be NULL, and is released. */
bool report_add_figure(struct report *report, struct study_figure *figure, const char *name, json_t *view,
                       struct report_image image);
/* Returns "-existing", "-proposed" or "-proposed-2", or "" without a proposal. Free it with g_free. */
char *report_format_scenario_suffix(const struct report *report, size_t scenario);
const char *report_get_scenario_title(const struct report *report, size_t scenario);
/* Returns a new view of `scenario` as `image` shows it, patched by `patch`, which is released. */
json_t *report_create_view(const struct report *report, size_t scenario, const struct surface_image *image,
                           json_t *patch);

/* The site from above, with the proposal tinted. */
void report_draw_base_plan(const struct report *report, struct study_figure *figure,
                           const struct surface_image *image);

bool report_draw_overview(struct report *report);
/* `existing` and `image` are the plans of scenario 0 and of `scenario`. */
bool report_draw_shadow_plans(struct report *report, const struct surface_image *existing,
                              const struct surface_image *image, size_t scenario);
bool report_draw_windows(struct report *report, const struct surface_image *image, size_t scenario);
bool report_draw_area_tests(struct report *report);

/* The grids of the maps of hours, for every scenario. Returns NULL on failure. */
struct hours_maps *hours_maps_create(struct report *report);
/* Call it for scenario 0 first. */
bool hours_maps_draw(struct hours_maps *maps, const struct surface_image *image, size_t scenario);
void hours_maps_free(struct hours_maps *maps);

void report_add_tables(struct report *report);
void report_add_geojson(struct report *report);
void report_add_html(struct report *report);
