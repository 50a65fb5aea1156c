/* Each input line is JSON. It is merged into the current view and passed as params to the sun methods. Seeds
 * are in view_seeds/. */
#include <glib.h>
#include <math.h>

#include "common/view/resolve.h"
#include "common/view/sun_methods.h"
#include "tests/support/view_fixture.h"

#define MAX_STEPS 200 /* longer periods add run time but no coverage */

static void check_round_trip(const struct view *view)
{
    json_t *json = view_to_json(view);
    char *text = json_dumps(json, 0);
    json_t *parsed = json_loads(text, 0, NULL);
    struct view round_tripped;
    struct error error;
    g_assert_true(view_merge_patch(&round_tripped, NULL, parsed, "another", &error));
    g_assert_true(view_is_equal(view, &round_tripped));
    view_clear(&round_tripped);
    json_decref(parsed);
    free(text);
    json_decref(json);
}

static void check_resolution(const struct view *view)
{
    struct resolved_view resolved;
    struct error error;
    bool checked = view_validate(view, get_town_metadata(), &error);
    const struct view_period *period = &view->period;
    /* Irradiation needs directions from a weather file. */
    if (view->output == OUTPUT_IRRADIATION ||
        period->end.timestamp - period->start.timestamp > MAX_STEPS * 60 * period->step_minutes)
        return;
    g_assert_true(view_resolve(&resolved, view, get_town_metadata(), &error) == checked);
    if (!checked)
        return;
    const struct render_params *params = &resolved.params;
    g_assert_true(isfinite(params->camera.position[0] + params->camera.height + params->sun.azimuth +
                           params->sun.elevation));
    g_assert_true(resolved.scale.low < resolved.scale.high);
    json_decref(resolved_view_to_json(&resolved, view, get_town_metadata(), "none"));
    resolved_view_clear(&resolved);
}

static void try_methods(json_t *params)
{
    struct error error;
    json_decref(sun_query_position(params, &error));
    json_decref(sun_query_day(params, &error));
}

static void try_patch(struct view *view, json_t *patch)
{
    struct view next;
    struct error error;
    if (!view_merge_patch(&next, view, patch, "town", &error)) {
        g_assert_true(error.code == ERROR_PARAMS && g_utf8_validate(error.message, -1, NULL));
        return;
    }
    view_clear(view);
    *view = next;
    check_round_trip(view);
    check_resolution(view);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct view view;
    struct error error;
    view_merge_patch(&view, NULL, NULL, "town", &error);
    for (size_t start = 0, end = 0; start < size; start = ++end) {
        while (end < size && data[end] != '\n')
            end++;
        json_t *json =
            json_loadb((const char *)data + start, end - start, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
        if (json) {
            try_patch(&view, json);
            try_methods(json);
        }
        json_decref(json);
    }
    view_clear(&view);
    return 0;
}
