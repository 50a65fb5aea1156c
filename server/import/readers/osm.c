/* Follows the "Simple 3D Buildings" tagging scheme, with flat roofs. */
#include "server/import/readers/osm.h"

#include "common/base/compare.h"
#include "server/import/readers/city_materials.h"
#include "server/import/readers/extrusion.h"
#include "server/import/readers/gdal_feature.h"
#include "server/import/readers/json_getters.h"
#include "server/import/readers/xml_parser.h"

#define MIN_PART_COVERAGE 0.8 /* parts replace an outline that they cover this much */
#define CANOPY_THICKNESS 0.3  /* meters; of building=roof */
#define CANOPY_HEIGHT 4.0     /* meters; of one without a height */
#define CELLS_PER_DEGREE 1000
#define MAX_CELLS_PER_BUILDING 10000

static const char CONFIGURATION[] =
    "closed_ways_are_polygons=building,building:part\n"
    "attribute_name_laundering=no\n"
    "[points]\nother_tags=no\n[lines]\nother_tags=no\n[multilinestrings]\nother_tags=no\n[other_relations]"
    "\nother_tags=no\n"
    "[multipolygons]\nosm_id=yes\nother_tags=no\n"
    "attributes=name,building,building:part,height,min_height,building:levels,building:min_level,roof:levels,"
    "roof:shape,location,layer,addr:street,addr:housenumber\n";

struct osm_area {
    struct surface_range polygons;
    struct building_heights heights;
    uint32_t object; /* for a part, that of its building once it is known */
    double interior_point[2];
    bool is_assigned;
    bool is_open_below; /* a roof or a bridge */
    struct osm_area *next_in_cell;
};

struct osm_reader {
    struct model_file *file;
    struct surface_list polygons;
    GArray *buildings, *parts; /* struct osm_area */
    GHashTable *parts_by_cell; /* a grid cell, as a pointer, to its first part */
    GHashTable *deleted_ids;   /* a set of strings such as "way/1" */
    struct height_schema schema;
    uint32_t material;
    struct surface_builder *builder;
};

static bool on_xml_start(void *deleted_ids, const char *name, const char **attributes, size_t depth,
                         struct error *error G_GNUC_UNUSED)
{
    const char *id = xml_get_attribute(attributes, "id");
    if (depth == 1 && id &&
        (!g_strcmp0(xml_get_attribute(attributes, "action"), "delete") ||
         !g_strcmp0(xml_get_attribute(attributes, "visible"), "false")))
        g_hash_table_add(deleted_ids, g_strconcat(name, "/", id, NULL));
    return true;
}

static bool on_xml_end(void *context G_GNUC_UNUSED, const char *name G_GNUC_UNUSED, char *text G_GNUC_UNUSED,
                       size_t length G_GNUC_UNUSED, size_t depth G_GNUC_UNUSED,
                       struct error *error G_GNUC_UNUSED)
{
    return true;
}

/* An editor such as JOSM keeps deleted objects in its XML file, with an attribute that GDAL ignores. */
static bool find_deleted_ids(struct osm_reader *reader, struct error *error)
{
    GBytes *bytes = reader->file->bytes;
    g_autoptr(GMatchInfo) xml_start = text_find_match(bytes, "\\A\\s*<");
    g_autoptr(GMatchInfo) deletion =
        xml_start ? text_find_match(bytes, "action\\s*=\\s*.delete|visible\\s*=\\s*.false") : NULL;
    return !deletion || xml_parse_document(bytes, &(struct xml_handlers){on_xml_start, on_xml_end},
                                           reader->deleted_ids, error);
}

static bool is_underground(OGRFeatureH feature, struct building_heights heights)
{
    const char *layer = gdal_feature_get_text(feature, "layer");
    return (layer && *layer == '-' && heights.source == HEIGHT_ASSUMED) ||
           !g_strcmp0(gdal_feature_get_text(feature, "location"), "underground");
}

static char *create_object_id(OGRFeatureH feature)
{
    const char *way = gdal_feature_get_text(feature, "osm_way_id");
    return g_strconcat(way ? "way/" : "relation/", way ? way : gdal_feature_get_text(feature, "osm_id"),
                       NULL);
}

static uint32_t add_object(struct model *model, const char *id, OGRFeatureH feature)
{
    g_autoptr(json_t) attributes = gdal_feature_read_attributes(feature);
    json_object_del(attributes, "osm_id");
    json_object_del(attributes, "osm_way_id");
    return model_add_object(model, id, OBJECT_BUILDING, attributes);
}

/* The centroid of a triangle of the first polygon is inside even a concave one. */
static void find_interior_point(const struct surface_list *polygons, struct osm_area *area)
{
    struct polygon_rings rings = surface_list_get_rings(polygons, area->polygons.first);
    g_autoptr(GArray) indices = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    triangulate_polygon(&rings, indices);
    size_t first = (size_t)indices->len / 6 * 3;
    for (size_t i = first; i < MIN(first + 3, indices->len); i++)
        for (int axis = 0; axis < 2; axis++)
            area->interior_point[axis] += rings.points[g_array_index(indices, uint32_t, i)][axis] / 3;
}

static void add_area(struct osm_reader *reader, OGRFeatureH feature)
{
    bool is_building = gdal_feature_has_tag(feature, "building");
    if (!is_building && !gdal_feature_has_tag(feature, "building:part"))
        return;
    g_autofree char *id = create_object_id(feature);
    if (g_hash_table_contains(reader->deleted_ids, id))
        return;
    struct osm_area area = {.polygons.first = reader->polygons.records->len,
                            .heights = gdal_feature_read_heights(&reader->schema, feature)};
    if (is_underground(feature, area.heights))
        return;
    const char *type = gdal_feature_get_text(feature, is_building ? "building" : "building:part");
    area.is_open_below = g_strv_contains((const char *[]){"roof", "canopy", "carport", "bridge", NULL}, type);
    if (g_str_equal(type, "roof") && area.heights.bottom == 0) {
        area.heights.top = area.heights.source == HEIGHT_ASSUMED ? CANOPY_HEIGHT : area.heights.top;
        area.heights.bottom = fmax(0, area.heights.top - CANOPY_THICKNESS);
    }
    gdal_feature_collect_polygons(feature, &reader->polygons, reader->material);
    area.polygons.end = reader->polygons.records->len;
    if (area.polygons.first == area.polygons.end)
        return;
    area.object = add_object(reader->file->import->model, id, feature);
    if (!is_building)
        find_interior_point(&reader->polygons, &area);
    g_array_append_val(is_building ? reader->buildings : reader->parts, area);
}

static bool read_areas(struct osm_reader *reader, GDALDatasetH dataset, struct error *error)
{
    OGRLayerH areas = NULL;
    for (int i = 0; i < gdal.GDALDatasetGetLayerCount(dataset); i++)
        if (g_str_equal(gdal.OGR_L_GetName(gdal.GDALDatasetGetLayer(dataset, i)), "multipolygons"))
            areas = gdal.GDALDatasetGetLayer(dataset, i);
    if (!areas || !gdal_feature_find_height_fields(&reader->schema, gdal.OGR_L_GetLayerDefn(areas),
                                                   reader->file->options, 1, error))
        return areas ? false : REJECT_MODEL(error, "GDAL's OSM driver has no multipolygons layer");
    OGRLayerH table;
    for (OGRFeatureH feature; (feature = gdal.GDALDatasetGetNextFeature(dataset, &table, NULL, NULL, NULL));
         gdal.OGR_F_Destroy(feature))
        if (table == areas)
            add_area(reader, feature);
    return gdal_dataset_check_errors(error);
}

static int32_t get_cell_coordinate(double degrees)
{
    return fabs(degrees) <= 360 ? (int32_t)floor(degrees * CELLS_PER_DEGREE) : 0;
}

static void *get_cell_key(int32_t column, int32_t row)
{
    return GSIZE_TO_POINTER((size_t)(uint32_t)column * 1000003 + (uint32_t)row);
}

static void index_parts(struct osm_reader *reader)
{
    for (size_t i = 0; i < reader->parts->len; i++) {
        struct osm_area *part = &g_array_index(reader->parts, struct osm_area, i);
        void *key = get_cell_key(get_cell_coordinate(part->interior_point[0]),
                                 get_cell_coordinate(part->interior_point[1]));
        part->next_in_cell = g_hash_table_lookup(reader->parts_by_cell, key);
        g_hash_table_insert(reader->parts_by_cell, key, part);
    }
}

/* Assigns the parts inside `building` to it, and returns copies of them. A part without a height takes the
 * building's. */
static GArray *assign_parts(struct osm_reader *reader, const struct osm_area *building)
{
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(struct osm_area));
    struct bounds box = surface_list_compute_bounds(&reader->polygons, building->polygons);
    int32_t first_column = get_cell_coordinate(box.min[0]);
    int32_t first_row = get_cell_coordinate(box.min[1]);
    int64_t width = get_cell_coordinate(box.max[0]) - first_column + 1;
    int64_t cell_count = width * (get_cell_coordinate(box.max[1]) - first_row + 1);
    for (int64_t i = 0; i < MIN(cell_count, MAX_CELLS_PER_BUILDING); i++) {
        void *key = get_cell_key(first_column + (int32_t)(i % width), first_row + (int32_t)(i / width));
        for (struct osm_area *part = g_hash_table_lookup(reader->parts_by_cell, key); part;
             part = part->next_in_cell) {
            if (part->is_assigned ||
                !surface_list_contains_point(&reader->polygons, building->polygons, part->interior_point))
                continue;
            part->is_assigned = true;
            part->object = building->object;
            if (part->heights.source == HEIGHT_ASSUMED && building->heights.top > part->heights.bottom)
                part->heights = (struct building_heights){part->heights.bottom, building->heights.top,
                                                          building->heights.source};
            g_array_append_val(parts, *part);
        }
    }
    return parts;
}

static int compare_bottoms(const void *first, const void *second)
{
    return compare_doubles(&((const struct osm_area *)first)->heights.bottom,
                           &((const struct osm_area *)second)->heights.bottom);
}

/* Returns the lowest height at or below which enough of `sorted_parts` start to cover the plan of `building`,
 * or INFINITY. */
static double find_covered_height(struct surface_list *polygons, const struct osm_area *building,
                                  const GArray *sorted_parts)
{
    const struct osm_area *parts = (void *)sorted_parts->data;
    size_t polygon_count = polygons->records->len;
    double height = INFINITY;
    for (size_t i = 0; i < sorted_parts->len && isinf(height); i++) {
        surface_list_copy_range(polygons, parts[i].polygons);
        if (i + 1 < sorted_parts->len && parts[i + 1].heights.bottom == parts[i].heights.bottom)
            continue;
        struct surface_range cover = {polygon_count, polygons->records->len};
        if (surface_list_compute_coverage(polygons, building->polygons, cover) >= MIN_PART_COVERAGE)
            height = parts[i].heights.bottom;
    }
    surface_list_truncate(polygons, polygon_count);
    return height;
}

/* Returns the heights between which the outline of `building` is drawn; none if `top` is not above `bottom`.
 */
static struct building_heights clip_outline(struct surface_list *polygons, const struct osm_area *building,
                                            GArray *parts)
{
    struct building_heights heights = building->heights;
    g_array_sort(parts, compare_bottoms);
    double covered_height = find_covered_height(polygons, building, parts);
    if (isinf(covered_height))
        return heights;
    /* Parts that are stacked on the outline replace nothing of it. */
    if (heights.source != HEIGHT_ASSUMED && covered_height >= heights.top)
        return heights;
    /* If a part reaches the bottom, the lowest storey is mapped, and the space beside that part is a passage
     * or an overhang. Otherwise the outline is the only description of the storeys below the parts. */
    const struct building_heights *lowest = &g_array_index(parts, struct osm_area, 0).heights;
    heights.top =
        building->is_open_below || lowest->bottom <= heights.bottom ? heights.bottom : covered_height;
    heights.source = lowest->source;
    return heights;
}

static bool extrude_area(struct osm_reader *reader, const struct osm_area *area, struct error *error)
{
    gdal_feature_count_heights(&reader->schema, area->heights);
    struct extrusion extrusion = {area->heights.bottom, area->heights.top, area->object};
    return extrusion_add_prisms(reader->builder, &reader->polygons, area->polygons, extrusion, error);
}

static bool extrude_areas(struct osm_reader *reader, struct error *error)
{
    index_parts(reader);
    for (size_t i = 0; i < reader->buildings->len; i++) {
        struct osm_area *building = &g_array_index(reader->buildings, struct osm_area, i);
        g_autoptr(GArray) parts = assign_parts(reader, building);
        building->heights = clip_outline(&reader->polygons, building, parts);
        if (building->heights.top > building->heights.bottom && !extrude_area(reader, building, error))
            return false;
    }
    for (size_t i = 0; i < reader->parts->len; i++)
        if (!extrude_area(reader, &g_array_index(reader->parts, struct osm_area, i), error))
            return false;
    surface_builder_finish(reader->builder, reader->file->instances);
    gdal_feature_report_heights(&reader->schema, reader->file);
    return reader->file->instances->len > 0 ||
           REJECT_MODEL(error, NO_TRIANGLES_MESSAGE ": the file has no buildings");
}

bool osm_read_file(struct model_file *file, struct error *error)
{
    file->frame.crs = "EPSG:4326";
    file->frame.height_base = BASE_UNDER_OBJECT;
    g_autoptr(GArray) buildings = g_array_new(FALSE, FALSE, sizeof(struct osm_area));
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(struct osm_area));
    g_autoptr(GHashTable) parts_by_cell = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) deleted_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(surface_builder_t) builder = surface_builder_create(file, SPACE_MAP, 0);
    struct osm_reader reader = {file,
                                .buildings = buildings,
                                .parts = parts,
                                .parts_by_cell = parts_by_cell,
                                .deleted_ids = deleted_ids,
                                .material = city_add_type_material(file, "WallSurface"),
                                .builder = builder};
    surface_list_init(&reader.polygons);
    struct gdal_dataset dataset;
    bool ok = gdal_dataset_open(&dataset, file, CONFIGURATION, error) && find_deleted_ids(&reader, error) &&
              read_areas(&reader, dataset.handle, error);
    gdal_dataset_close(&dataset);
    ok = ok && extrude_areas(&reader, error);
    surface_list_destroy(&reader.polygons);
    return ok;
}
