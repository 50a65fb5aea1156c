#include "server/import/readers/mesh_frame.h"

#include "server/import/readers/model_file.h"
#include "server/import/readers/units.h"

#define MAP_DISTANCE 1e4 /* coordinates beyond this are taken as map coordinates */
#define AZIMUTH_BIN_COUNT 72
#define MAX_WALL_TILT 0.002 /* the normal's component along the up axis */
#define MIN_OBLIQUITY 0.02  /* the smaller of its other components */
#define MIN_DISTRICT_AZIMUTH_COUNT 12
#define MIN_DISTRICT_SIZE 100
#define MAX_DISTRICT_HEIGHT_RATIO 0.15
#define MIN_DISTRICT_TRIANGLE_COUNT 200

/* For the candidates Y and Z: the faces that are parallel to the axis and oblique to the other two. Walls
 * face any azimuth, whereas floors and roofs that are taken for walls do not. */
struct face_statistics {
    struct bounds box;
    size_t triangle_count;
    double area;
    double oblique_areas[2][AZIMUTH_BIN_COUNT];
};

static void add_triangle(void *context, const struct world_triangle *triangle)
{
    struct face_statistics *statistics = context;
    double normal[3];
    double area = import_compute_triangle_area(triangle, normal);
    statistics->triangle_count++;
    statistics->area += area;
    for (int i = 0; i < 3; i++)
        bounds_add_point(&statistics->box, triangle->points[i]);
    for (int up = 1; up <= 2; up++) {
        if (fabs(normal[up]) < MAX_WALL_TILT && fmin(fabs(normal[0]), fabs(normal[3 - up])) > MIN_OBLIQUITY) {
            int bin = (int)((atan2(normal[3 - up], normal[0]) / (2 * G_PI) + 0.5) * AZIMUTH_BIN_COUNT);
            statistics->oblique_areas[up - 1][bin % AZIMUTH_BIN_COUNT] += area;
        }
    }
}

/* Returns the fraction of the area in oblique walls around the axis `up`, counting only as much as faces
 * every quadrant, which the two slopes of a roof do not. */
static double compute_wall_fraction(const struct face_statistics *statistics, int up, int *azimuth_count)
{
    double quadrants[4] = {0};
    *azimuth_count = 0;
    for (int bin = 0; bin < AZIMUTH_BIN_COUNT; bin++) {
        quadrants[bin * 4 / AZIMUTH_BIN_COUNT] += statistics->oblique_areas[up - 1][bin];
        *azimuth_count += statistics->oblique_areas[up - 1][bin] > 1e-4 * statistics->area;
    }
    return 4 * fmin(fmin(quadrants[0], quadrants[1]), fmin(quadrants[2], quadrants[3])) / statistics->area;
}

static bool is_floor_at_zero(const struct bounds *box, int axis)
{
    return fabs(box->min[axis]) <= 1e-3 * (box->max[axis] - box->min[axis]);
}

/* `up` is 1 for Y or 2 for Z. True only if the geometry leaves little doubt. */
static bool is_evidently_up(const struct face_statistics *statistics, int up)
{
    const struct bounds *box = &statistics->box;
    double height = box->max[up] - box->min[up];
    double width = fmin(box->max[0] - box->min[0], box->max[3 - up] - box->min[3 - up]);
    int azimuth_count;
    double other_fraction = compute_wall_fraction(statistics, 3 - up, &azimuth_count);
    double wall_fraction = compute_wall_fraction(statistics, up, &azimuth_count);
    bool has_walls = wall_fraction > 0.05 && wall_fraction > 3 * other_fraction;
    bool is_district = has_walls && azimuth_count >= MIN_DISTRICT_AZIMUTH_COUNT && height < width;
    bool is_building = has_walls && is_floor_at_zero(box, up) && !is_floor_at_zero(box, 3 - up);
    bool is_flat = height > 0 && height < MAX_DISTRICT_HEIGHT_RATIO * width && width >= MIN_DISTRICT_SIZE &&
                   statistics->triangle_count >= MIN_DISTRICT_TRIANGLE_COUNT && other_fraction < 0.05;
    return is_district || is_building || is_flat;
}

static double compute_origin_distance(const struct bounds *box, int axis)
{
    return fmax(0, fmax(box->min[axis], -box->max[axis]));
}

/* Detects Z-up map coordinates: northings are large and heights are small. Grids whose eastings are near zero
 * have much larger northings. */
static bool has_map_coordinates(const struct bounds *box)
{
    double north = compute_origin_distance(box, 1);
    return north >= (compute_origin_distance(box, 0) >= MAP_DISTANCE ? MAP_DISTANCE : 10 * MAP_DISTANCE) &&
           north > 2 * fmax(-box->min[2], box->max[2]);
}

/* Returns the name of an exporter that writes this format with Z up, or NULL. Free it with g_free. */
static char *find_z_up_exporter(const struct model_file *file, GBytes *comments)
{
    g_autoptr(GMatchInfo) match = text_find_match(
        comments, file->format == FORMAT_PLY ? "\\b(Rhino|Blender|CloudCompare|Agisoft|Pix4D|PDAL)"
                                             : "\\b(Rhino|CloudCompare|Agisoft|Pix4D|IfcOpenShell|FreeCAD)");
    return match ? g_match_info_fetch(match, 1) : NULL;
}

static void infer_up_axis(struct model_file *file, GBytes *comments)
{
    struct face_statistics statistics = {.box = EMPTY_BOUNDS};
    model_file_visit_triangles(file, AFFINE_IDENTITY, add_triangle, &statistics);
    enum up_axis usual = file->format == FORMAT_STL ? UP_Z : UP_Y;
    g_autofree char *exporter = find_z_up_exporter(file, comments);
    bool is_y_up = is_evidently_up(&statistics, 1);
    const char *reason = exporter ? "the exporter" : "the format";
    file->frame.up = exporter ? UP_Z : usual;
    if (has_map_coordinates(&statistics.box)) {
        file->frame.up = usual = UP_Z;
        reason = "map coordinates";
    } else if (is_y_up != is_evidently_up(&statistics, 2)) {
        file->frame.up = is_y_up ? UP_Y : UP_Z;
        reason = "the geometry";
    }
    json_object_set_new(file->report, "up_from", json_string(reason));
    if (file->frame.up != usual)
        model_add_warning(file->import->model,
                          "the up axis is assumed to be %s, from %s of %s; set \"up\" if that is wrong",
                          file->frame.up == UP_Y ? "y" : "z", reason, file->options->name);
}

/* Matches, for example, "File units = inches", "UNITS=mm" and "This file uses centimeters as units". */
static double find_stated_unit(GBytes *comments)
{
    g_autoptr(GMatchInfo) match = text_find_match(
        comments,
        "(?|\\bunits?(?:[ \\t]*[:=][ \\t]*|[ \\t]+(?:are |is |in )?)([a-z]+)\\b|\\buses ([a-z]+) as units)");
    g_autofree char *name = match ? g_match_info_fetch(match, 1) : NULL;
    return name ? units_parse_name(name) : 0;
}

void mesh_frame_infer(struct model_file *file, GBytes *comments)
{
    double unit = find_stated_unit(comments);
    file->frame.unit = unit > 0 ? unit : 1;
    file->frame.unit_assumed = unit == 0;
    file->frame.up_assumed = true;
    if (file->options->up == UP_AUTOMATIC)
        infer_up_axis(file, comments);
}
