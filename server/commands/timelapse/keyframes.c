#include "server/commands/timelapse/keyframes.h"

#include <math.h>

#include "common/base/datetime.h"
#include "common/base/dvec3.h"

/* A straight path between views whose headings differ by more than this passes over its target, where the
 * image would spin. */
#define MAX_STRAIGHT_TURN (100 * G_PI / 180)
#define VERTICAL_TOLERANCE 1e-3 /* radians */

/* The keyframes before, at the start of, at the end of and after one segment, and a position within it. */
struct path_segment {
    json_t *keyframes[4];
    double fraction;
};

static json_t *get_member(json_t *keyframe, const char *part, const char *group, const char *name)
{
    json_t *value = json_object_get(json_object_get(keyframe, part), group);
    return name ? json_object_get(value, name) : value;
}

bool keyframes_validate(json_t *keyframes, struct error *error)
{
    static const char *const fields[][2] = {{"scene", NULL}, {"camera", "projection"}};
    for (size_t i = 1; i < json_array_size(keyframes); i++) {
        for (size_t field = 0; field < G_N_ELEMENTS(fields); field++) {
            const char *group = fields[field][0], *name = fields[field][1];
            json_t *expected = get_member(json_array_get(keyframes, 0), "view", group, name);
            json_t *actual = get_member(json_array_get(keyframes, i), "view", group, name);
            if (!json_equal(expected, actual))
                return error_set(error, ERROR_PARAMS,
                                 "view %zu of the path has the %s \"%s\", but the first has \"%s\"", i + 1,
                                 name ? name : group, json_string_value(actual), json_string_value(expected));
        }
    }
    return true;
}

bool keyframes_use_scene(json_t *keyframes, const char *scene_name)
{
    json_auto_t *expected = json_string(scene_name);
    for (size_t i = 0; i < json_array_size(keyframes); i++) {
        json_t *keyframe = json_array_get(keyframes, i), *layer;
        if (json_equal(get_member(keyframe, "view", "scene", NULL), expected))
            return true;
        const char *layer_name;
        json_object_foreach(get_member(keyframe, "view", "layers", NULL), layer_name, layer)
        {
            if (json_equal(json_object_get(layer, "scene"), expected))
                return true;
        }
    }
    return false;
}

/* The harmonic mean of the neighboring slopes (Fritsch and Butland, 1984). The curve then never overshoots a
 * keyframe, so a camera that descends to street level stays above the ground. */
static double compute_tangent(double slope_before, double slope_after)
{
    return slope_before * slope_after > 0 ? 2 * slope_before * slope_after / (slope_before + slope_after) : 0;
}

/* A cubic Hermite curve from values[1] to values[2]. */
static double interpolate_monotone(const double values[4], double t)
{
    double slope = values[2] - values[1];
    double start_tangent = compute_tangent(values[1] - values[0], slope);
    double end_tangent = compute_tangent(slope, values[3] - values[2]);
    return values[1] + t * t * (3 - 2 * t) * slope +
           t * (1 - t) * ((1 - t) * start_tangent - t * end_tangent);
}

/* Takes the shorter arc between each pair of `values`, which it changes. */
static double interpolate_angle(double values[4], double period, double t)
{
    for (int i = 1; i < 4; i++)
        values[i] = values[i - 1] + remainder(values[i] - values[i - 1], period);
    return fmod(interpolate_monotone(values, t), period);
}

/* Interpolates a resolved number, or element `index` of a vector. It is an angle if `period` is not 0. */
static double interpolate_number(const struct path_segment *segment, const char *group, const char *name,
                                 size_t index, double period)
{
    double values[4];
    for (int i = 0; i < 4; i++) {
        json_t *value = get_member(segment->keyframes[i], "resolved", group, name);
        values[i] = json_number_value(json_is_array(value) ? json_array_get(value, index) : value);
    }
    return period > 0 ? interpolate_angle(values, period, segment->fraction)
                      : interpolate_monotone(values, segment->fraction);
}

static void read_vector(json_t *array, double vector[3])
{
    for (size_t axis = 0; axis < 3; axis++)
        vector[axis] = json_number_value(json_array_get(array, axis));
}

/* Computes the keyframe's camera vector `name` minus the other keyframe's `other_name`. */
static void subtract_vectors(json_t *keyframe, const char *name, json_t *other, const char *other_name,
                             double difference[3])
{
    double other_vector[3];
    read_vector(get_member(keyframe, "resolved", "camera", name), difference);
    read_vector(get_member(other, "resolved", "camera", other_name), other_vector);
    dvec3_add_scaled(difference, other_vector, -1, difference);
}

static double compute_displacement(const struct path_segment *segment, const char *name)
{
    double displacement[3];
    subtract_vectors(segment->keyframes[2], name, segment->keyframes[1], name, displacement);
    return dvec3_length(displacement);
}

/* On a segment with a large turn or a vertical view, interpolates the line of sight by heading, pitch and
 * length. The camera then orbits its target, or pans if its position moves less than the target. */
static void smooth_turn(const struct path_segment *segment, json_t *camera)
{
    double headings[4], pitches[4], distances[4];
    bool is_vertical[4];
    for (int i = 0; i < 4; i++) {
        double sight[3];
        subtract_vectors(segment->keyframes[i], "target", segment->keyframes[i], "position", sight);
        distances[i] = dvec3_length(sight);
        pitches[i] = atan2(sight[1], hypot(sight[0], sight[2]));
        is_vertical[i] = sight[1] < 0 && cos(pitches[i]) < VERTICAL_TOLERANCE;
        headings[i] = is_vertical[i] ? 0 : atan2(sight[0], -sight[2]); /* straight down has -Z at the top */
    }
    double t = segment->fraction, turn = fabs(remainder(headings[2] - headings[1], 2 * G_PI));
    if (t == 0 || (turn <= MAX_STRAIGHT_TURN && is_vertical[1] == is_vertical[2]))
        return;

    double heading = interpolate_angle(headings, 2 * G_PI, t), pitch = interpolate_monotone(pitches, t);
    double direction[3] = {sin(heading) * cos(pitch), sin(pitch), -cos(heading) * cos(pitch)};
    bool is_orbit = compute_displacement(segment, "target") < compute_displacement(segment, "position");
    double point[3], distance = interpolate_monotone(distances, t);
    read_vector(json_object_get(camera, is_orbit ? "target" : "position"), point);
    dvec3_add_scaled(point, direction, is_orbit ? -distance : distance, point);
    json_object_set_new(camera, is_orbit ? "position" : "target",
                        json_pack("[fff]", point[0], point[1], point[2]));
}

static void interpolate_camera(const struct path_segment *segment, json_t *camera)
{
    static const char *const names[] = {"position", "target", "up", "fov", "height"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        json_t *start = get_member(segment->keyframes[1], "resolved", "camera", names[i]);
        if (json_is_number(start))
            json_object_set_new(camera, names[i],
                                json_real(interpolate_number(segment, "camera", names[i], 0, 0)));
        if (!json_is_array(start))
            continue;
        json_t *vector = json_array();
        for (size_t axis = 0; axis < 3; axis++)
            json_array_append_new(vector,
                                  json_real(interpolate_number(segment, "camera", names[i], axis, 0)));
        json_object_set_new(camera, names[i], vector);
    }
    smooth_turn(segment, camera);
}

/* Between two times within a day the sun follows its real path. Otherwise its angles are interpolated. */
static void interpolate_sun(const struct path_segment *segment, json_t *sun)
{
    const char *start_text = json_string_value(get_member(segment->keyframes[1], "view", "sun", "time"));
    const char *end_text = json_string_value(get_member(segment->keyframes[2], "view", "sun", "time"));
    double start, end;
    json_auto_t *fields = NULL;
    if (start_text && end_text && datetime_parse_timestamp(start_text, &start) &&
        datetime_parse_timestamp(end_text, &end) && fabs(end - start) < SECONDS_PER_DAY) {
        g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
        g_autoptr(GDateTime) start_time = g_date_time_new_from_iso8601(start_text, utc);
        g_autofree char *time =
            datetime_format_timestamp(start + segment->fraction * (end - start),
                                      start_time ? g_date_time_get_timezone(start_time) : utc);
        fields = json_pack("{ss}", "time", time);
    } else {
        fields = json_pack("{sf sf sn}", "azimuth", interpolate_number(segment, "sun", "azimuth", 0, 360),
                           "elevation", interpolate_number(segment, "sun", "elevation", 0, 0), "time");
    }
    json_object_update(sun, fields);
}

json_t *keyframes_interpolate_view(json_t *keyframes, double fraction)
{
    int last_index = (int)json_array_size(keyframes) - 1, start_index = (int)(fraction * last_index);
    struct path_segment segment = {.fraction = fraction * last_index - start_index};
    for (int i = 0; i < 4; i++)
        segment.keyframes[i] = json_array_get(keyframes, CLAMP(start_index + i - 1, 0, last_index));

    json_t *view = json_deep_copy(json_object_get(segment.keyframes[1], "view"));
    json_object_set(view, "image", get_member(json_array_get(keyframes, 0), "view", "image", NULL));
    interpolate_camera(&segment, json_object_get(view, "camera"));
    interpolate_sun(&segment, json_object_get(view, "sun"));
    return view;
}
