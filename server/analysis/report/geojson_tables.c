/* GeoJSON in the scene's reference system, with one feature for each subject and scenario, and for areas each
 * date. It names that system as the 2008 specification does, which GDAL and QGIS read. */
#include "server/analysis/report/report_state.h"

static json_t *create_position(const struct study *study, double easting, double northing)
{
    return json_pack("[ff]", round_figure(easting / study->crs.meters_per_unit, 3),
                     round_figure(northing / study->crs.meters_per_unit, 3));
}

static void read_vertex(json_t *ring, size_t index, double point[2])
{
    json_unpack(json_array_get(ring, index % json_array_size(ring)), "[FF]", &point[0], &point[1]);
}

static json_t *create_closed_ring(const struct study *study, json_t *ring)
{
    json_t *positions = json_array();
    for (size_t i = 0; i <= json_array_size(ring); i++) {
        double point[2];
        read_vertex(ring, i, point);
        json_t *position = create_position(study, point[0], point[1]);
        if (json_equal(position, json_array_get(positions, json_array_size(positions) - 1)))
            json_decref(position);
        else
            json_array_append_new(positions, position);
    }
    return positions;
}

/* Whether most of up to 9 vertices of `inner` are inside `outer`. Rings may touch, but do not cross. */
static bool is_ring_inside(json_t *inner, json_t *outer)
{
    int inside_count = 0, count = (int)MIN(json_array_size(inner), 9);
    for (int i = 0; i < count; i++) {
        double point[2];
        read_vertex(inner, i * json_array_size(inner) / count, point);
        inside_count += polygon_ring_contains(outer, point);
    }
    return inner != outer && 2 * inside_count > count;
}

/* A ring inside an odd number of others is a hole of the one among them that is nested one level less. */
static json_t *create_area_geometry(const struct study *study, json_t *rings)
{
    size_t count = json_array_size(rings);
    g_autofree int *depths = g_new0(int, count);
    for (size_t i = 0; i < count * count; i++)
        depths[i / count] +=
            is_ring_inside(json_array_get(rings, i / count), json_array_get(rings, i % count));
    json_t *polygons = json_array();
    for (size_t i = 0; i < count; i++) {
        if (depths[i] % 2)
            continue;
        json_t *polygon = json_pack("[o]", create_closed_ring(study, json_array_get(rings, i)));
        for (size_t n = 0; n < count; n++)
            if (depths[n] == depths[i] + 1 &&
                is_ring_inside(json_array_get(rings, n), json_array_get(rings, i)))
                json_array_append_new(polygon, create_closed_ring(study, json_array_get(rings, n)));
        json_array_append_new(polygons, polygon);
    }
    return json_pack("{ss so}", "type", "MultiPolygon", "coordinates", polygons);
}

static void append_feature(json_t *features, json_t *geometry, json_t *properties)
{
    json_array_append_new(
        features, json_pack("{ss so sO}", "type", "Feature", "properties", properties, "geometry", geometry));
}

/* Gives each feature the worst of its verdicts. */
static void add_verdicts(const struct study *study, bool for_areas, json_t *features)
{
    g_autofree enum verdict_status *statuses = g_new0(enum verdict_status, json_array_size(features));
    for (guint i = 0; i < study->verdicts->len; i++) {
        const struct study_verdict *verdict = &g_array_index(study->verdicts, struct study_verdict, i);
        if (criterion_is_for_areas(verdict->test->criterion) != for_areas)
            continue;
        size_t index = (for_areas ? verdict->subject * study->dates->len + verdict->test->date_index
                                  : verdict->subject) *
                           study->scenario_count +
                       verdict->scenario;
        if (verdict->judgment.status <= statuses[index])
            continue;
        statuses[index] = verdict->judgment.status;
        json_object_update_new(
            json_object_get(json_array_get(features, index), "properties"),
            json_pack("{ss ss}", "status", verdict_status_names[statuses[index]], "verdict", verdict->text));
    }
}

/* `subjects` is from study_results_to_json. */
static void add_collection(struct report *report, const char *name, json_t *subjects, bool for_areas)
{
    const struct study *study = report->study;
    json_t *features = json_array();
    for (size_t i = 0; i < json_array_size(subjects); i++) {
        json_t *subject = json_array_get(subjects, i), *results = json_object_get(subject, "results");
        json_auto_t *geometry = for_areas ? create_area_geometry(study, study->areas[i].rings) : NULL;
        if (!for_areas) {
            json_t *position =
                create_position(study, study->windows[i].position[0], study->windows[i].position[1]);
            json_array_append_new(position, json_real(study->windows[i].position[2]));
            geometry = json_pack("{ss so}", "type", "Point", "coordinates", position);
        }
        for (size_t n = 0; n < json_array_size(results); n++) {
            json_t *properties = json_pack("{sO sO*}", "name", json_object_get(subject, "name"), "azimuth",
                                           json_object_get(subject, "azimuth")),
                   *hours;
            json_object_update(properties, json_array_get(results, n));
            const char *date;
            json_object_foreach(json_object_get(json_array_get(results, n), "sun_hours"), date, hours)
            {
                g_autofree char *key = g_strconcat("sun_hours_", date, NULL);
                json_object_set(properties, key, hours);
            }
            json_object_del(properties, "sun_hours");
            json_object_del(properties, "shadow");
            append_feature(features, geometry, properties);
        }
    }
    add_verdicts(study, for_areas, features);
    json_auto_t *collection = json_pack("{ss}", "type", "FeatureCollection");
    if (study->crs.epsg_code)
        json_object_set_new(collection, "crs",
                            json_pack("{ss s{so}}", "type", "name", "properties", "name",
                                      json_sprintf("urn:ogc:def:crs:EPSG::%d", study->crs.epsg_code)));
    json_object_set_new(collection, "features", features);
    char *text = json_dumps(collection, JSON_COMPACT | JSON_REAL_PRECISION(15));
    report_add_file(report, name, "application/geo+json",
                    g_bytes_new_with_free_func(text, strlen(text), free, text));
}

void report_add_geojson(struct report *report)
{
    json_auto_t *results = study_results_to_json(report->study);
    if (report->study->area_count > 0)
        add_collection(report, "areas.geojson", json_object_get(results, "areas"), true);
    if (report->study->window_count > 0)
        add_collection(report, "windows.geojson", json_object_get(results, "windows"), false);
}
