/* Parses features, attributes and GML geometry. Elements are recognized by their local names, which are the
 * same in all versions, and so are those of most application domain extensions. */
#include "server/import/readers/citygml.h"
#include "server/import/readers/json_getters.h"
#include "server/import/readers/number_parser.h"
#include "server/import/readers/object_classes.h"
#include "server/import/readers/xml_parser.h"

#define MAX_ATTRIBUTES 128 /* of one object */
#define RELIEF_LOD 1

enum element_role {
    ROLE_OTHER,
    ROLE_MEMBER, /* its children are top-level features */
    ROLE_OBJECT, /* a top-level feature */
    ROLE_GEOMETRY_PROPERTY,
    ROLE_GENERIC_ATTRIBUTE,
    ROLE_POLYGON,
    ROLE_RING,
    ROLE_COORDINATES,
    ROLE_IMPLICIT,
};

enum element_scope { SCOPE_FEATURE, SCOPE_GEOMETRY, SCOPE_APPEARANCE };

/* An open element. It inherits the fields from `scope` on from its parent. */
struct element_state {
    enum element_role role;
    citygml_id id;
    uint32_t first_item;
    int lod;
    enum element_scope scope;
    uint32_t feature;         /* or NO_INDEX */
    const char *surface_type; /* interned, or NULL */
    json_t *attributes;       /* owned by the ROLE_OBJECT element; NULL where they are not collected */
    uint32_t implicit;        /* or NO_INDEX */
    int dimension;
    bool is_reversed, is_in_polygon, is_in_ring;
};

struct citygml_parser {
    struct citygml_document *document;
    struct element_state elements[XML_MAX_DEPTH];
    char *object_ids[XML_MAX_DEPTH];
    struct citygml_appearance_state appearance;
    GString *attribute_name;
    bool is_attribute_numeric;
};

#define LAST_ELEMENT(array, type) (&g_array_index(array, type, (array)->len - 1))

static struct citygml_feature *get_feature(const struct citygml_parser *parser, uint32_t index)
{
    return &g_array_index(parser->document->features, struct citygml_feature, index);
}

static bool has_any_suffix(const char *name, const char *const *suffixes)
{
    size_t length = strlen(name);
    for (; *suffixes; suffixes++)
        if (length >= strlen(*suffixes) && name[length - 1] == (*suffixes)[strlen(*suffixes) - 1] &&
            g_str_has_suffix(name, *suffixes))
            return true;
    return false;
}

/* The first srsName counts. OGC URNs and URLs, unlike "EPSG:n", mandate the authority's axis order.
 * Poland's national model has the easting first regardless, and both orders fit most of that country. */
static void read_reference_system(struct citygml_parser *parser, struct element_state *element,
                                  const char **attributes)
{
    struct file_frame *frame = &parser->document->file->frame;
    const char *name =
        frame->crs || element->implicit != NO_INDEX ? NULL : xml_get_attribute(attributes, "srsName");
    if (name && *name) {
        frame->crs = g_intern_string(name);
        frame->has_crs_axis_order = (strstr(name, "def:crs") || strstr(name, "def/crs")) &&
                                    !g_str_has_prefix(name, "urn:ogc:def:crs,crs:EPSG::2180,");
    }
}

static uint32_t add_feature(struct citygml_parser *parser, const char *type, uint32_t parent_index)
{
    GArray *features = parser->document->features;
    struct citygml_feature feature = {
        g_intern_string(type), NO_OBJECT, NO_INDEX, NO_INDEX, NO_INDEX, NO_INDEX, NO_INDEX, false};
    uint32_t index = g_array_append_val(features, feature)->len - 1;
    if (parent_index != NO_INDEX) {
        struct citygml_feature *parent = get_feature(parser, parent_index);
        *(parent->last_child == NO_INDEX ? &parent->first_child
                                         : &get_feature(parser, parent->last_child)->next_sibling) = index;
        parent->last_child = index;
    }
    return index;
}

static void start_object(struct citygml_parser *parser, const char *name, const char **attributes,
                         size_t depth)
{
    struct element_state *element = &parser->elements[depth];
    element->role = ROLE_OBJECT;
    element->feature = add_feature(parser, name, NO_INDEX);
    element->surface_type = NULL;
    element->attributes = json_pack("{s:s}", "type", name);
    const char *id = xml_get_attribute(attributes, "id");
    get_feature(parser, element->feature)->needs_id = !id;
    /* The row number only serves error messages, until the object's location is known. */
    parser->object_ids[depth] =
        id ? g_strdup(id)
           : g_strdup_printf("%s-%u", name, parser->document->file->import->model->objects->len + 1);
}

static void start_class_element(struct citygml_parser *parser, struct element_state *element,
                                const char *name)
{
    static const char *const SURFACE_SUFFIXES[] = {"Surface", "TrafficArea", "Window", "Door", NULL};
    static const char *const FEATURE_SUFFIXES[] = {"Part",    "Installation", "Room",         "Furniture",
                                                   "Element", "Relief",       "Space",        "Storey",
                                                   "Unit",    "Section",      "Intersection", NULL};
    if (has_any_suffix(name, SURFACE_SUFFIXES)) {
        element->surface_type = g_intern_string(name);
        element->attributes = NULL;
    } else if (has_any_suffix(name, FEATURE_SUFFIXES)) {
        element->feature = add_feature(parser, name, element->feature);
        element->surface_type = NULL;
        element->attributes = NULL;
    } else if (g_str_equal(name, "Envelope")) {
        element->attributes = NULL;
    }
}

static bool is_generic_attribute(const char *name)
{
    static const char *const TYPES[] = {"tringAttribute", "ntAttribute", "oubleAttribute", "easureAttribute",
                                        "ateAttribute",   "riAttribute", "odeAttribute",   NULL};
    return *name && g_strv_contains(TYPES, name + 1);
}

static void add_item(struct citygml_parser *parser, const struct element_state *element,
                     struct citygml_item item)
{
    item.is_reversed = element->is_reversed;
    g_array_append_val(parser->document->items, item);
}

static void add_link(struct citygml_parser *parser, const struct element_state *element,
                     const char **attributes)
{
    citygml_id target =
        element->is_in_polygon ? NULL : citygml_hash_id(xml_get_attribute(attributes, "href"));
    if (target)
        add_item(parser, element, (struct citygml_item){.target = target, .kind = ITEM_LINK});
}

/* Returns the LOD of a property that holds surfaces, or -1. */
static int get_property_lod(const char *name)
{
    static const char *const WITHOUT_SURFACES[] = {
        "TerrainIntersection", "Curve", "Network", "Point", "Type", NULL};
    if (name[0] == 'l' && name[1] == 'o' && name[2] == 'd' && g_ascii_isdigit(name[3]))
        return has_any_suffix(name, WITHOUT_SURFACES) ? -1 : name[3] - '0';
    return g_str_equal(name, "tin") ? RELIEF_LOD : -1;
}

static void start_feature_element(struct citygml_parser *parser, const char *name, const char **attributes,
                                  size_t depth)
{
    static const char *const MEMBERS[] = {"cityObjectMember", "featureMember", "featureMembers",
                                          "member",           "groupMember",   NULL};
    struct element_state *element = &parser->elements[depth];
    read_reference_system(parser, element, attributes);
    if (g_str_equal(name, "Appearance")) {
        element->scope = SCOPE_APPEARANCE;
    } else if (parser->elements[depth - 1].role == ROLE_MEMBER && !g_str_equal(name, "Role") &&
               !g_str_equal(name, "CityModel")) {
        start_object(parser, name, attributes, depth);
    } else if (strstr(name, "ember") && g_strv_contains(MEMBERS, name)) {
        element->role = ROLE_MEMBER;
    } else if (element->feature == NO_INDEX) {
        return;
    } else if ((element->lod = get_property_lod(name)) >= 0) {
        element->role = ROLE_GEOMETRY_PROPERTY;
        element->scope = SCOPE_GEOMETRY;
        add_link(parser, element, attributes);
    } else if (element->attributes && is_generic_attribute(name)) {
        const char *attribute_name = xml_get_attribute(attributes, "name");
        g_string_assign(parser->attribute_name, attribute_name ? attribute_name : "");
        parser->is_attribute_numeric = strchr("idm", g_ascii_tolower(*name)) && name[1] != 'a';
        element->role = ROLE_GENERIC_ATTRIBUTE;
    } else if (g_ascii_isupper(*name)) {
        start_class_element(parser, element, name);
    } else {
        parser->is_attribute_numeric |= xml_get_attribute(attributes, "uom") != NULL;
    }
}

static void start_implicit_geometry(struct citygml_parser *parser, struct element_state *element)
{
    struct citygml_document *document = parser->document;
    element->role = ROLE_IMPLICIT;
    element->implicit = document->implicits->len;
    add_item(parser, element, (struct citygml_item){.implicit = element->implicit, .kind = ITEM_IMPLICIT});
    struct citygml_implicit implicit = {{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1},
                                        .items.first = document->items->len};
    g_array_append_val(document->implicits, implicit);
}

static void start_polygon_element(struct citygml_parser *parser, struct element_state *element,
                                  const char *name)
{
    struct citygml_document *document = parser->document;
    if (!element->is_in_ring && (g_str_equal(name, "LinearRing") || g_str_equal(name, "Ring"))) {
        element->role = ROLE_RING;
        element->is_in_ring = true;
        struct citygml_ring ring = {element->id, {document->points->len, document->points->len}};
        g_array_append_val(document->rings, ring);
    }
    element->id = NULL;
}

static void start_geometry_element(struct citygml_parser *parser, struct element_state *element,
                                   const char *name, const char **attributes)
{
    static const char *const POLYGONS[] = {"Polygon", "Triangle", "PolygonPatch", "Rectangle", NULL};
    struct citygml_document *document = parser->document;
    if (*attributes) {
        const char *dimension = xml_get_attribute(attributes, "srsDimension");
        element->dimension = !dimension ? element->dimension : *dimension == '2' ? 2 : 3;
        element->id = citygml_hash_id(xml_get_attribute(attributes, "id"));
        element->is_reversed ^= g_strcmp0(xml_get_attribute(attributes, "orientation"), "-") == 0;
        read_reference_system(parser, element, attributes);
        add_link(parser, element, attributes);
    }
    if (g_str_equal(name, "posList") || g_str_equal(name, "pos") || g_str_equal(name, "coordinates")) {
        element->role = ROLE_COORDINATES;
    } else if (g_str_equal(name, "Appearance")) {
        element->scope = SCOPE_APPEARANCE;
    } else if (element->is_in_polygon) {
        start_polygon_element(parser, element, name);
    } else if (g_ascii_isupper(*name) && g_strv_contains(POLYGONS, name)) {
        element->role = ROLE_POLYGON;
        element->is_in_polygon = true;
        add_item(parser, element,
                 (struct citygml_item){.rings = {document->rings->len, document->rings->len},
                                       .kind = ITEM_POLYGON});
    } else if (element->implicit == NO_INDEX && g_str_equal(name, "ImplicitGeometry")) {
        start_implicit_geometry(parser, element);
    }
}

/* A WFS response has a FeatureCollection as its root. */
static bool start_root(struct citygml_parser *parser, const char *name, const char **attributes,
                       struct error *error)
{
    parser->elements[0] = (struct element_state){.feature = NO_INDEX, .implicit = NO_INDEX, .dimension = 3};
    bool is_citygml = g_str_equal(name, "CityModel");
    for (; *attributes; attributes += 2) {
        const char *path =
            g_str_has_prefix(attributes[0], "xmlns") ? strstr(attributes[1], "/citygml/") : NULL;
        if (path && g_ascii_isdigit(path[strlen("/citygml/")]))
            import_set_format_name(parser->document->file, "CityGML %c.0", path[strlen("/citygml/")]);
        is_citygml |= path != NULL;
    }
    return is_citygml || REJECT_MODEL(error,
                                      "not CityGML: the root element is %.50s, not CityModel; convert other "
                                      "GML with `ogr2ogr out.gpkg in.gml`",
                                      name);
}

static bool on_start(void *context, const char *name, const char **attributes, size_t depth,
                     struct error *error)
{
    struct citygml_parser *parser = context;
    if (depth == 0)
        return start_root(parser, name, attributes, error);
    struct element_state *element = &parser->elements[depth];
    *element = element[-1];
    element->role = ROLE_OTHER;
    element->id = NULL;
    element->first_item = parser->document->items->len;
    if (element->scope == SCOPE_GEOMETRY)
        start_geometry_element(parser, element, name, attributes);
    else if (element->scope == SCOPE_APPEARANCE)
        citygml_start_appearance_element(parser->document, &parser->appearance, name, attributes);
    else
        start_feature_element(parser, name, attributes, depth);
    return true;
}

/* Parses up to `capacity` numbers, advances `cursor` past them, and returns their count. */
static size_t parse_numbers(const char **cursor, const char *end, double *values, size_t capacity)
{
    size_t count = 0;
    for (const char *next; count < capacity && (next = number_parse_double(*cursor, end, &values[count]));
         count++) {
        if (next < end && !g_ascii_isspace(*next))
            break;
        *cursor = next;
    }
    return count;
}

static bool read_coordinates(struct citygml_parser *parser, const struct element_state *element,
                             const char *name, char *text, size_t length, struct error *error)
{
    struct citygml_document *document = parser->document;
    if (!element->is_in_ring && element->implicit == NO_INDEX)
        return true;
    size_t dimension = g_str_equal(name, "pos") ? 3 : (size_t)element->dimension;
    size_t min_dimension = g_str_equal(name, "pos") ? 2 : dimension;
    if (g_str_equal(name, "coordinates"))
        g_strdelimit(text, ",", ' ');
    for (const char *cursor = text; cursor < text + length;) {
        double point[3] = {0, 0, 0};
        if (parse_numbers(&cursor, text + length, point, dimension) < min_dimension)
            return REJECT_MODEL(
                error, "%s: expected %zu numbers with decimal points for each position, at \"%.30s\"", name,
                dimension, cursor);
        if (document->points->len >= MAX_GEOMETRY_COUNT)
            return error_set(error, ERROR_LIMIT, "the vertex count exceeds the limit of %u",
                             MAX_GEOMETRY_COUNT);
        if (element->is_in_ring)
            g_array_append_vals(document->points, point, 1);
        else if (g_str_equal(name, "pos") || g_str_equal(name, "coordinates"))
            memcpy(g_array_index(document->implicits, struct citygml_implicit, element->implicit)
                       .reference_point,
                   point, sizeof point);
    }
    return true;
}

static void end_ring(struct citygml_document *document)
{
    struct citygml_ring *ring = LAST_ELEMENT(document->rings, struct citygml_ring);
    const double(*points)[3] = (void *)document->points->data;
    uint32_t first = ring->points.first;
    uint32_t end = document->points->len;
    if (end > first + 1 && points[first][0] == points[end - 1][0] && points[first][1] == points[end - 1][1] &&
        points[first][2] == points[end - 1][2])
        g_array_set_size(document->points, --end);
    ring->points.end = end;
    LAST_ELEMENT(document->items, struct citygml_item)->rings.end = document->rings->len;
}

static void end_geometry_property(struct citygml_parser *parser, const struct element_state *element)
{
    struct citygml_document *document = parser->document;
    struct citygml_geometry geometry = {
        {element->first_item, document->items->len}, element->surface_type, NO_INDEX, element->lod};
    if (geometry.items.first == geometry.items.end)
        return;
    uint32_t index = g_array_append_val(document->geometries, geometry)->len - 1;
    struct citygml_feature *feature = get_feature(parser, element->feature);
    *(feature->last_geometry == NO_INDEX
          ? &feature->first_geometry
          : &g_array_index(document->geometries, struct citygml_geometry, feature->last_geometry).next) =
        index;
    feature->last_geometry = index;
}

static bool end_geometry_element(struct citygml_parser *parser, const struct element_state *element,
                                 const char *name, char *text, size_t length, struct error *error)
{
    struct citygml_document *document = parser->document;
    struct citygml_implicit *implicit =
        element->implicit == NO_INDEX
            ? NULL
            : &g_array_index(document->implicits, struct citygml_implicit, element->implicit);
    if (element->id) {
        struct citygml_range range = {element->first_item, document->items->len};
        g_hash_table_insert(document->range_by_id, element->id,
                            GUINT_TO_POINTER(g_array_append_val(document->item_ranges, range)->len));
    }
    if (element->role == ROLE_COORDINATES)
        return read_coordinates(parser, element, name, text, length, error);
    if (element->role == ROLE_RING)
        end_ring(document);
    else if (element->role == ROLE_GEOMETRY_PROPERTY)
        end_geometry_property(parser, element);
    else if (implicit && element->role == ROLE_IMPLICIT)
        implicit->items.end = document->items->len;
    else if (implicit && g_str_equal(name, "libraryObject"))
        model_add_warning(document->file->import->model,
                          "implicit geometry skipped: the library object %s is not read", text);
    else if (implicit && g_str_equal(name, "transformationMatrix"))
        return parse_numbers(&(const char *){text}, text + length, implicit->matrix, 16) == 16 ||
               REJECT_MODEL(error, "transformationMatrix must have 16 numbers");
    return true;
}

/* The first value of a name is kept. */
static void add_attribute(struct citygml_parser *parser, const struct element_state *element,
                          const char *name, const char *text, size_t length)
{
    if (element[-1].role == ROLE_GENERIC_ATTRIBUTE && g_str_equal(name, "name")) {
        g_string_assign(parser->attribute_name, text);
        return;
    }
    const char *key = element[-1].role == ROLE_GENERIC_ATTRIBUTE ? parser->attribute_name->str : name;
    double number;
    bool is_number = (parser->is_attribute_numeric || g_str_has_prefix(key, "storeys")) &&
                     number_parse_double(text, text + length, &number) == text + length;
    parser->is_attribute_numeric = false;
    if (json_object_size(element->attributes) < MAX_ATTRIBUTES && !json_object_get(element->attributes, key))
        json_object_set_new(element->attributes, key,
                            is_number ? json_make_number(number) : json_stringn(text, length));
}

static void end_object(struct citygml_parser *parser, const char *name, size_t depth)
{
    struct element_state *element = &parser->elements[depth];
    get_feature(parser, element->feature)->object =
        model_add_object(parser->document->file->import->model, parser->object_ids[depth],
                         object_classes_classify_type(name), element->attributes);
    g_clear_pointer(&parser->object_ids[depth], g_free);
    json_decref(element->attributes);
}

static bool on_end(void *context, const char *name, char *text, size_t length, size_t depth,
                   struct error *error)
{
    struct citygml_parser *parser = context;
    const struct element_state *element = &parser->elements[depth];
    if (element->scope == SCOPE_GEOMETRY)
        return end_geometry_element(parser, element, name, text, length, error);
    if (element->scope == SCOPE_APPEARANCE)
        citygml_end_appearance_element(parser->document, &parser->appearance, name, text, length);
    else if (element->role == ROLE_OBJECT)
        end_object(parser, name, depth);
    else if (element->attributes && length > 0)
        add_attribute(parser, element, name, text, length);
    return true;
}

bool citygml_parse_document(struct citygml_document *document, struct error *error)
{
    g_autoptr(GString) attribute_name = g_string_new(NULL);
    g_autoptr(GArray) pending_uvs = g_array_new(FALSE, FALSE, sizeof(struct citygml_range));
    struct citygml_parser parser = {document, .appearance.pending_uvs = pending_uvs,
                                    .attribute_name = attribute_name};
    bool ok =
        xml_parse_document(document->file->bytes, &(struct xml_handlers){on_start, on_end}, &parser, error);
    /* Objects that a syntax error left open. */
    for (size_t depth = 0; depth < XML_MAX_DEPTH; depth++) {
        if (parser.object_ids[depth])
            json_decref(parser.elements[depth].attributes);
        g_free(parser.object_ids[depth]);
    }
    return ok;
}
