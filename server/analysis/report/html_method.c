/* The report's account of the standard, the inputs, the assumptions and the method. */
#include "common/base/version.h"
#include "server/analysis/report/html.h"

#define MAX_LISTED_VERTICES 24
#define MAX_LISTED_OBJECTS 50

static void append_criterion(GString *html, const struct study *study, const struct criterion *criterion)
{
    html_append(html, "<li>%s", criterion->title);
    const struct study_test *test = NULL;
    for (guint i = 0; i < study->tests->len; i++) {
        if (study_get_test(study, i)->criterion != criterion)
            continue;
        if (study_get_test(study, i)->date.day_count)
            html_append(html, "%s%s", test ? ", " : " on ", study_get_test(study, i)->date.label);
        test = study_get_test(study, i);
    }
    if (test && !isnan(criterion->target))
        html_append(html, ". %s: at least %g %s", test->quantity, criterion->target, test->unit);
    if (!isnan(criterion->min_ratio))
        html_append(html, ". A lower value is adverse if it is under %g times the former value",
                    criterion->min_ratio);
    if (!isnan(criterion->min_ratio + criterion->min_annual_loss))
        html_append(html, " and the annual loss is over %g points", criterion->min_annual_loss);
    if (!isnan(criterion->max_facing))
        html_append(html, ". Only for windows that face within %g° of %s", criterion->max_facing,
                    study->site.latitude < 0 ? "north" : "south");
    if (criterion->min_elevation > 0)
        html_append(html, ". A sun lower than %g° does not count", criterion->min_elevation);
    if (criterion->margin_hours > 0)
        html_append(html, ", from %g h after sunrise to %g h before sunset", criterion->margin_hours,
                    criterion->margin_hours);
    html_append(html, "%s.</li>\n", criterion->standard_time ? ", in standard time" : "");
}

static void append_standard(GString *html, const struct study *study)
{
    const struct standard *standard = &study->standard;
    html_append(html, "<h2 id=\"standard\">Standard</h2>\n");
    if (standard->json)
        html_append(html, "<p>%s. %s", standard->title, standard->source);
    else
        html_append(html, "<p>No standard was chosen. This test is made on every date; local rules say which "
                          "date counts, and many take 21 March.");
    html_append(html, " This report is not a certification.</p>\n<ul>\n");
    for (size_t i = 0; i < standard->count; i++)
        append_criterion(html, study, &standard->items[i]);
    html_append(html, "</ul>\n");
}

static void append_notes(GString *html, const char *id, const char *title, json_t *notes)
{
    if (json_array_size(notes) == 0)
        return;
    html_append(html, "<h2 id=\"%s\">%s</h2>\n<ul>\n", id, title);
    for (size_t i = 0; i < json_array_size(notes); i++)
        html_append(html, "<li>%s</li>\n", json_string_value(json_array_get(notes, i)));
    html_append(html, "</ul>\n");
}

static void append_ids(GString *html, const char *verb, json_t *ids)
{
    size_t count = json_array_size(ids);
    for (size_t i = 0; i < MIN(count, MAX_LISTED_OBJECTS); i++)
        html_append(html, "%s%s", i ? ", " : verb, json_string_value(json_array_get(ids, i)));
    if (count > 0)
        html_append(html, count > MAX_LISTED_OBJECTS ? " and %zu more. " : ". ", count - MAX_LISTED_OBJECTS);
}

static void append_model(GString *html, const struct study *study)
{
    const struct scene_metadata *metadata = study->task->scene->metadata;
    html_append(html, "<dt>Model</dt><dd>%s (content hash %s). ", study->view.scene, metadata->hash);
    json_auto_t *view = view_to_json(&study->view);
    append_ids(html, "Left out of every case: ", json_object_get(json_object_get(view, "objects"), "hidden"));
    append_ids(html, "Classes left out of every case: ",
               json_object_get(json_object_get(view, "objects"), "hidden_classes"));
    json_t *layers = json_object_get(study->document.view, "layers"),
           *model = json_object_get(study->document.view, "model");
    if (json_object_size(layers) > 0 || !isnan(study->view.model.unit) ||
        study->view.model.up != FIELD_UNSET) {
        json_auto_t *settings = json_pack("{sO* sO*}", "model", model, "layers", layers);
        g_autofree char *text = json_dumps(settings, JSON_REAL_PRECISION(10));
        html_append(html, "Settings: %s", text);
    }
    html_append(html, "</dd>\n<dt>Reference system</dt><dd>");
    if (*metadata->crs)
        html_append(html, "%s%s%s. ", metadata->crs, *study->crs.name ? ", " : "", study->crs.name);
    else
        html_append(html, "None: positions are the model&#39;s own. ");
    html_append(html, "%s</dd>\n",
                study->crs.meters_per_unit == 1
                    ? "Eastings, northings and heights are in metres."
                    : "Eastings and northings are in its own unit, and heights in metres.");
}

static void append_inputs(GString *html, const struct report *report)
{
    const struct study *study = report->study;
    double scale = 1 / study->crs.meters_per_unit;
    append_model(html, study);
    for (const struct study_scenario *scenario = study->scenarios + 1;
         scenario < study->scenarios + study->scenario_count; scenario++) {
        html_append(html, "<dt>Proposal</dt><dd>%s: ", scenario->name);
        append_ids(html, "removes ", scenario->remove);
        for (const struct study_addition *addition = scenario->additions;
             addition < scenario->additions + scenario->addition_count; addition++)
            html_append(html,
                        "%s, with the middle of its floor at easting %.2f, northing %.2f, height %.2f, "
                        "turned %g° %sclockwise. ",
                        addition->name, scale * addition->position[0], 0 - scale * addition->position[2],
                        addition->position[1], fabs(remainder(addition->turn, 360)),
                        remainder(addition->turn, 360) < 0 ? "anti" : "");
        html_append(html, "</dd>\n");
    }
    for (const struct study_area *area = study->areas; area < study->areas + study->area_count; area++) {
        html_append(html, "<dt>Area</dt><dd>%s: %.1f m², measured in cells of %.2g m. ", area->name,
                    area->polygon.area, area->cell_size);
        bool is_listed = area->polygon.edge_count <= MAX_LISTED_VERTICES;
        html_append(html, is_listed ? "Corners (easting, northing):" : "Its corners are in areas.geojson");
        for (size_t i = 0; is_listed && i < area->polygon.edge_count; i++)
            html_append(html, " (%.2f, %.2f)", scale * area->polygon.edges[i].from[0],
                        0 - scale * area->polygon.edges[i].from[1]);
        html_append(html, ".</dd>\n");
    }
    if (study->weather)
        html_append(html, "<dt>Weather</dt><dd>%s, at latitude %g, longitude %g.</dd>\n",
                    study->weather->location, study->weather->latitude, study->weather->longitude);
    const struct plan_frame *frame = &report->frame;
    double north = remainder(study->site.north, 360);
    html_append(html,
                "<dt>Plans</dt><dd>%.0f m by %.0f m around easting %.0f, northing %.0f, at %.2g m a pixel. "
                "True north, which the arrow "
                "shows, is %.2f° %s from the top of each plan.</dd>\n",
                frame->width * frame->cell_size, frame->height * frame->cell_size,
                round_figure(scale * frame->center[0], 0), round_figure(-scale * frame->center[1], 0),
                frame->cell_size, fabs(north), north < 0 ? "anticlockwise" : "clockwise");
}

static void append_computation(GString *html, const struct study *study)
{
    html_append(html,
                "<dt>Sun</dt><dd>Rays to its apparent centre, with refraction, against the model at full "
                "detail, in steps of %g minutes. The "
                "sky is clear, and the sun counts above %g°",
                study->view.period.step_minutes, study->view.period.min_elevation);
    if (study->area_count > 0 && study->area_min_elevation > study->view.period.min_elevation)
        html_append(html, " (for areas and maps, %g°)", study->area_min_elevation);
    if (study->document.time_range)
        html_append(html, ", from %s to %s", json_string_value(json_array_get(study->document.time_range, 0)),
                    json_string_value(json_array_get(study->document.time_range, 1)));
    html_append(html, ".</dd>\n<dt>Ground</dt><dd>The lowest surface that is outdoors, so beneath trees and "
                      "bridges. Areas are measured in plan. "
                      "Added shadow is timed to the minute, and measured in the plans on roofs and ground "
                      "together.</dd>\n");
    if (study->window_count > 0)
        html_append(html, "<dt>Windows</dt><dd>Each is one point on a vertical plane. The vertical sky "
                          "component uses the CIE overcast sky. "
                          "Probable sunlight hours are the weather file&#39;s hours with at least 120 W/m² "
                          "of direct sun.</dd>\n");
    html_append(
        html,
        "<dt>Rounding</dt><dd>A tested value is rounded down, and the ratio and the verdict follow from the "
        "values as printed.</dd>\n"
        "<dt>Limits</dt><dd>Only what is in the model casts shadows: trees, hills and buildings outside it "
        "do not, nor does an assumed ground. Nothing is "
        "reflected, and glass lets all light through.</dd>\n<dt>Made with</dt><dd>shadecast %s+%s.</dd>\n",
        shadecast_version, shadecast_build);
}

void html_append_method(GString *html, const struct report *report)
{
    html_append(html, "<section>");
    append_standard(html, report->study);
    append_notes(html, "warnings", "Warnings", report->study->warnings);
    append_notes(html, "assumptions", "Assumptions", report->study->assumptions);
    html_append(html, "<h2>Inputs and method</h2>\n<dl>\n");
    append_inputs(html, report);
    append_computation(html, report->study);
    html_append(html, "</dl></section>\n");
}
